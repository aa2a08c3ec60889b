find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp datasets/*.cpp harness/*.cpp workloads/*.cpp)
warpmark_add_program(warpmark-tests ${sources})
find_package(hwy REQUIRED)
target_link_libraries(warpmark-tests PRIVATE warpmark_workloads GTest::gmock hwy::hwy)

# The same harness around workloads that misbehave on purpose.
warpmark_add_program(warpmark-faulty faulty/staged.cpp faulty/workloads.cpp)
if(WARPMARK_HAS_CUDA)
  target_sources(warpmark-faulty PRIVATE faulty/kernels.cu)
endif()

# A stand-in for a team's own Google Benchmark executable.
find_package(benchmark REQUIRED)
add_executable(warpmark-test-spinner faulty/spinner.cpp)
target_link_libraries(warpmark-test-spinner PRIVATE benchmark::benchmark)

foreach(program IN ITEMS warpmark-tests warpmark-faulty)
  target_compile_options(${program} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
endforeach()

install(TARGETS warpmark-tests warpmark-faulty warpmark-test-spinner DESTINATION bin COMPONENT tests)
install(DIRECTORY . DESTINATION share/warpmark/tests COMPONENT tests FILES_MATCHING PATTERN "*.py" PATTERN "*_boost.cpp" PATTERN __pycache__ EXCLUDE)
install(PROGRAMS run sanitize DESTINATION share/warpmark/tests COMPONENT tests)
