# warpmark_add_program(NAME SOURCE...) builds an executable with every command, over the workloads that its
# sources register. It is stamped with the git state of the calling project each time it is built.
function(warpmark_add_program name)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${name}_stamp.cpp)
  set(cuda_compiler "")
  if(WARPMARK_HAS_CUDA)
    set(cuda_compiler "nvcc ${CMAKE_CUDA_COMPILER_VERSION}")
  endif()
  add_custom_target(${name}-stamp
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${stamp} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD_TYPE=$<CONFIG>
            "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" "-DCUDA_COMPILER=${cuda_compiler}"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Stamp.cmake
    BYPRODUCTS ${stamp}
    VERBATIM)
  add_executable(${name} ${ARGN} ${stamp})
  target_link_libraries(${name} PRIVATE warpmark::main)
  get_property(modules GLOBAL PROPERTY WARPMARK_MODULES)
  add_dependencies(${name} ${name}-stamp ${modules})
  # On-demand modules, and a bundle's libraries, are found beside the program.
  set_target_properties(${name} PROPERTIES BUILD_RPATH "$ORIGIN/../lib" INSTALL_RPATH "$ORIGIN/../lib")
endfunction()

# warpmark_add_module(NAME SOURCE COMPONENT LIBRARY...) builds a library that programs load only when they need it.
function(warpmark_add_module name source component)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE WARPMARK_HAS_CUDA=0)
  target_link_libraries(${name} PRIVATE ${ARGN})
  # Unlike the newer kind of run path, this one also serves the libraries' own libraries in a bundle.
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${name} DESTINATION lib COMPONENT ${component})
  set_property(GLOBAL APPEND PROPERTY WARPMARK_MODULES ${name})
endfunction()
