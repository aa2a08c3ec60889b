# Compiles every family's element-wise bodies once for each launcher.
set(launchers ${CMAKE_CURRENT_SOURCE_DIR}/runtime/launchers)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB bodies CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} */bodies.h)
if(WARPMARK_TESTS)
  list(APPEND bodies tests/support/bodies.h)
endif()
list(TRANSFORM bodies REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT ${generated}/all_bodies.h CONTENT "${includes}")

set(built_in ${launchers}/host.cpp)
if(WARPMARK_HAS_CUDA)
  list(APPEND built_in ${launchers}/cuda.cu)
endif()
target_sources(warpmark_runtime PRIVATE ${built_in})
set_source_files_properties(${built_in} PROPERTIES INCLUDE_DIRECTORIES ${generated})
# Bodies never read errno, and setting it would keep their square roots out of vector registers.
set_source_files_properties(${launchers}/host.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
