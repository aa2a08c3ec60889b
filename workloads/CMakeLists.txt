# Every file here is a workload, and registers itself.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpmark_workloads OBJECT ${sources})
target_link_libraries(warpmark_workloads PUBLIC warpmark::harness warpmark::kernels warpmark::datasets)

warpmark_add_program(warpmark)
target_link_libraries(warpmark PRIVATE warpmark_workloads)
set(gbench ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/warpmark-gbench)
add_custom_command(TARGET warpmark POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink warpmark ${gbench})
install(TARGETS warpmark DESTINATION bin COMPONENT program)
install(FILES ${gbench} DESTINATION bin COMPONENT program)
