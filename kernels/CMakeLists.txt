find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(hwy 1.0 REQUIRED)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB opencv_sources CONFIGURE_DEPENDS */opencv.cpp)
list(REMOVE_ITEM kernel_sources ${runtime_sources} ${opencv_sources})
list(FILTER kernel_sources EXCLUDE REGEX "/(openacc|omp_target)(-[a-z]+)?[.]cpp$")
if(WARPMARK_HAS_CUDA)
  file(GLOB cuda_runtime_sources CONFIGURE_DEPENDS runtime/cuda/*.cpp runtime/cuda/*.cu)
  file(GLOB cuda_kernel_sources CONFIGURE_DEPENDS */*.cu)
  list(FILTER runtime_sources EXCLUDE REGEX "without_cuda.cpp$")
endif()

add_library(warpmark_runtime STATIC ${runtime_sources} ${cuda_runtime_sources})
target_include_directories(warpmark_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(warpmark_runtime PUBLIC WARPMARK_HAS_CUDA=$<BOOL:${WARPMARK_HAS_CUDA}>)
target_link_libraries(warpmark_runtime PUBLIC fmt::fmt OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
if(WARPMARK_HAS_CUDA)
  # The static runtime lets the program start where there is no driver.
  target_link_libraries(warpmark_runtime PUBLIC CUDA::cudart_static)
  set_source_files_properties(runtime/cuda/libraries.cpp PROPERTIES
    COMPILE_DEFINITIONS WARPMARK_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  if(TARGET CUDA::cupti)
    # Only its headers are used here. The library is loaded when a trace is asked for.
    target_include_directories(warpmark_runtime SYSTEM PRIVATE
      $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
    set_source_files_properties(runtime/cuda/device_trace.cpp PROPERTIES
      COMPILE_DEFINITIONS WARPMARK_CUPTI_DIR="$<TARGET_FILE_DIR:CUDA::cupti>")
  endif()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Models.cmake)

add_library(warpmark_kernels STATIC ${kernel_sources} ${cuda_kernel_sources})
add_library(warpmark::kernels ALIAS warpmark_kernels)
target_link_libraries(warpmark_kernels PUBLIC warpmark_runtime PRIVATE Eigen3::Eigen hwy::hwy)
set_source_files_properties(probes/cuda_link.cu PROPERTIES COMPILE_OPTIONS -Xcompiler=${OpenMP_CXX_FLAGS})
# The check replays level 2 on the host, and a neuron under sparse, strong input amplifies any other rounding.
set_source_files_properties(snn/cuda_level2.cu PROPERTIES COMPILE_OPTIONS -fmad=false)
set_source_files_properties(snn/host_level2.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# The kernels decide for themselves what runs in parallel.
target_compile_definitions(warpmark_kernels PRIVATE EIGEN_DONT_PARALLELIZE)
# These let its roots, minima and maxima be single vector instructions. Its values are all finite.
set_source_files_properties(polarization/cpu.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-ffinite-math-only;-fno-signed-zeros")

if(OPENCV_INCLUDE_DIR AND OPENCV_imgproc)
  warpmark_add_module(warpmark_opencv "${opencv_sources}" program ${OPENCV_core} ${OPENCV_imgproc})
  target_include_directories(warpmark_opencv SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
endif()
