cmake_minimum_required(VERSION 3.25)
project(warpmark VERSION 0.1.0 LANGUAGES CXX)

option(WARPMARK_CUDA "Build the GPU variants if a CUDA toolkit is found" ON)
option(WARPMARK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPMARK_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Program.cmake)

find_package(fmt 9 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
# Debian ships OpenCV's CMake package only with all of OpenCV, which is many times what is used here.
find_path(OPENCV_INCLUDE_DIR opencv2/core.hpp PATH_SUFFIXES opencv4)
foreach(part IN ITEMS core imgproc imgcodecs)
  find_library(OPENCV_${part} opencv_${part})
endforeach()

add_subdirectory(kernels)
add_subdirectory(datasets)
add_subdirectory(harness)
add_subdirectory(workloads)
add_subdirectory(plots)

if(WARPMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
