# The program looks for this package at ../share/warpmark/plots.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py *.jinja *.css *.js)
foreach(source IN LISTS sources)
  configure_file(${source} ${PROJECT_BINARY_DIR}/share/warpmark/plots/${source} COPYONLY)
endforeach()
install(FILES ${sources} DESTINATION share/warpmark/plots COMPONENT program)
