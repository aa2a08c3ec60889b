# Languages, flags and the layout of the build tree, which mirrors an installed one.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WARPMARK_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

function(warpmark_accept_nvcc verdict nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE text)
  if(text MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 LESS 12)
    message(WARNING "${nvcc} is passed over: the GPU variants need CUDA 12 or later.")
    set(${verdict} FALSE PARENT_SCOPE)
  endif()
endfunction()

set(WARPMARK_HAS_CUDA OFF)
if(WARPMARK_CUDA)
  if(NOT DEFINED ENV{CUDACXX})
    find_program(CMAKE_CUDA_COMPILER nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin
                 VALIDATOR warpmark_accept_nvcc)
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Later cards compile the PTX that comes with 90.
      set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "CUDA architectures")
    endif()
    enable_language(CUDA)
    # Debian 12's CMake 3.25.1 is one patch release too old to know this flag.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_STANDARD_REQUIRED ON)
    find_package(CUDAToolkit 12 REQUIRED)
    set(WARPMARK_HAS_CUDA ON)
  endif()
endif()
message(STATUS "warpmark GPU variants: ${WARPMARK_HAS_CUDA}")

# Without trapping maths, loops that compare floats can be vectorised. No result changes.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all;-Xcompiler=-Wall,-Wextra>"
  # Line tables would nearly double the kernels' size. Profile a RelWithDebInfo build to have them.
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<NOT:$<CONFIG:Release>>>:-lineinfo>")
add_link_options(LINKER:--gc-sections)
