# Compiles every family's element-wise bodies once for each programming model. All but CUDA's are optional.
option(WARPMARK_DIRECTIVES "Build the OpenACC and OpenMP target variants if GCC can offload" ON)
option(WARPMARK_OPENCL "Build the OpenCL variants if its headers are found" ON)

set(runtime ${CMAKE_CURRENT_SOURCE_DIR}/runtime)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(families ${CMAKE_CURRENT_SOURCE_DIR}/*)
if(WARPMARK_TESTS)
  list(APPEND families ${PROJECT_SOURCE_DIR}/tests/support)
endif()

# warpmark_family_files(VARIABLE PATTERN...) finds the files of every family that match.
function(warpmark_family_files variable)
  foreach(pattern IN LISTS ARGN)
    list(TRANSFORM families APPEND /${pattern} OUTPUT_VARIABLE each)
    list(APPEND patterns ${each})
  endforeach()
  file(GLOB found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# warpmark_generate(SOURCE SCRIPT FILE...) has a script of this folder make a source of the runtime from the files.
function(warpmark_generate source script)
  add_custom_command(OUTPUT ${generated}/${source}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/${source} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${ARGN}"
            -DCLOC=${CLOC} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${script}
    DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${script} ${ARGN}
    VERBATIM)
  target_sources(warpmark_runtime PRIVATE ${generated}/${source})
endfunction()

function(warpmark_add_offload_module name flag source)
  warpmark_add_module(${name} ${source} program)
  # A body that is not inlined does not reach the card, so even a debug build optimises. The card's code is
  # made at link time, as PTX that the driver compiles for any card from Turing on.
  set(options ${flag} -O3 -fno-math-errno -foffload=nvptx-none
              -foffload-options=-lm -foffload-options=nvptx-none=-misa=sm_75)
  target_compile_options(${name} PRIVATE ${options} -fvisibility=hidden -fno-strict-aliasing)
  target_include_directories(${name} PRIVATE ${generated})
  # Nothing refers to the tables of offloaded functions, and GCC leaves relocations in them.
  target_link_options(${name} PRIVATE ${options} LINKER:--no-gc-sections LINKER:-z,notext)
  # Clang's tools understand none of these options.
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

warpmark_family_files(bodies bodies.h)
set(includes "")
foreach(header IN LISTS bodies)
  file(RELATIVE_PATH header ${PROJECT_SOURCE_DIR} ${header})
  string(APPEND includes "#define WARPMARK_BODIES \"${header}\"\n#include WARPMARK_BODIES\n#undef WARPMARK_BODIES\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/all_bodies.h CONTENT "${includes}")

# Bodies never read errno, and setting it would make a call of each square root.
set(built_in ${runtime}/launchers/host.cpp)
set_source_files_properties(${built_in} PROPERTIES COMPILE_OPTIONS -fno-math-errno)
if(WARPMARK_HAS_CUDA)
  list(APPEND built_in ${runtime}/launchers/cuda.cu ${runtime}/launchers/directives.cpp)
endif()

set(has_opencl 0)
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h)
if(WARPMARK_OPENCL AND OPENCL_INCLUDE_DIR)
  set(has_opencl 1)
  file(GLOB opencl_sources CONFIGURE_DEPENDS ${runtime}/opencl/*.cpp)
  list(APPEND built_in ${opencl_sources} ${runtime}/launchers/opencl.cpp)
  target_include_directories(warpmark_runtime SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
  warpmark_family_files(embedded *.h *.cl launchers/*.h launchers/*.cl)
  warpmark_generate(embedded_sources.cpp Embed.cmake ${embedded})
endif()
set_source_files_properties(${runtime}/models.cpp PROPERTIES COMPILE_DEFINITIONS WARPMARK_HAS_OPENCL=${has_opencl})
target_sources(warpmark_runtime PRIVATE ${built_in})
set_source_files_properties(${built_in} PROPERTIES INCLUDE_DIRECTORIES ${generated})

set(has_directives 0)
if(WARPMARK_DIRECTIVES AND WARPMARK_HAS_CUDA AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-prog-name=accel/nvptx-none/mkoffload
    OUTPUT_VARIABLE offloader OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_library(GOMP_PLUGIN libgomp-plugin-nvptx.so.1)
  if(IS_ABSOLUTE "${offloader}" AND GOMP_PLUGIN)
    set(has_directives 1)
  endif()
endif()
if(has_directives)
  set(models openacc omp_target)
  set(flags -fopenacc -fopenmp)
  foreach(model flag IN ZIP_LISTS models flags)
    warpmark_add_offload_module(warpmark_${model} ${flag} ${runtime}/launchers/${model}.cpp)
    # The driver compiles a whole module when it is loaded, so each of a family's own sources has its own.
    warpmark_family_files(own_sources ${model}.cpp ${model}-*.cpp)
    foreach(source IN LISTS own_sources)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME family)
      cmake_path(GET source STEM stem)
      string(REPLACE ${model} "" part ${stem})
      warpmark_add_offload_module(warpmark_${model}_${family}${part} ${flag} ${source})
    endforeach()
  endforeach()
  file(REAL_PATH ${GOMP_PLUGIN} plugin)
  file(COPY ${GOMP_PLUGIN} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} FOLLOW_SYMLINK_CHAIN)
  install(FILES ${plugin} DESTINATION lib RENAME libgomp-plugin-nvptx.so.1 COMPONENT program)
endif()
message(STATUS "warpmark OpenACC and OpenMP target: ${has_directives}, OpenCL: ${has_opencl}")

find_program(CLOC cloc)
file(GLOB counted CONFIGURE_DEPENDS */*.h */*.cu */*.cuh */cuda*.hpp */directives* */openacc* */omp_target* */opencl*.cl
     ${runtime}/launchers/*)
warpmark_generate(model_lines.cpp ModelLines.cmake ${counted})
