# Every file here is a workload, and registers itself.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpmark_workloads OBJECT ${sources})
target_link_libraries(warpmark_workloads PUBLIC warpmark::harness warpmark::kernels warpmark::datasets)

warpmark_add_program(warpmark)
warpmark_add_program(warpmark-gbench GBENCH)
foreach(program IN ITEMS warpmark warpmark-gbench)
  target_link_libraries(${program} PRIVATE warpmark_workloads)
  install(TARGETS ${program} DESTINATION bin COMPONENT program)
endforeach()
