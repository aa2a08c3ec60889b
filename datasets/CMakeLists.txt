find_package(ZLIB REQUIRED)
# Debian's CMake package for niftilib names files that it does not install.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_library(ZNZ_LIBRARY znz REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/compressed_[a-z]*.cpp$")
add_library(warpmark_datasets STATIC ${sources})
add_library(warpmark::datasets ALIAS warpmark_datasets)
target_link_libraries(warpmark_datasets PUBLIC warpmark_runtime PRIVATE ${NIFTI_LIBRARY} ${ZNZ_LIBRARY} ZLIB::ZLIB)
target_include_directories(warpmark_datasets SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})
# znzlib.h changes its structures by this macro.
target_compile_definitions(warpmark_datasets PRIVATE HAVE_ZLIB)

# Decoders are large and slow to load, so they are modules that can be left out.
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(FFMPEG IMPORTED_TARGET libavformat>=59 libavcodec libavutil libswscale)
endif()
if(FFMPEG_FOUND)
  warpmark_add_module(warpmark_video compressed_video.cpp decoders PkgConfig::FFMPEG fmt::fmt)
endif()
if(OPENCV_INCLUDE_DIR AND OPENCV_imgcodecs)
  warpmark_add_module(warpmark_images compressed_image.cpp decoders ${OPENCV_core} ${OPENCV_imgcodecs})
  target_include_directories(warpmark_images SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
endif()
