find_package(benchmark 1.7 REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.35 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp analysis/*.cpp debug/*.cpp formats/*.cpp measure/*.cpp regression/*.cpp store/*.cpp)
add_library(warpmark_harness STATIC ${sources})
add_library(warpmark::harness ALIAS warpmark_harness)
target_include_directories(warpmark_harness SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(warpmark_harness PUBLIC WARPMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpmark_harness
  PUBLIC warpmark_runtime nlohmann_json::nlohmann_json SQLite::SQLite3
  PRIVATE warpmark::datasets Boost::headers)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
file(GLOB report_sources CONFIGURE_DEPENDS report/*.cpp)
add_library(warpmark_main STATIC ${sources} ${report_sources})
add_library(warpmark::main ALIAS warpmark_main)
target_link_libraries(warpmark_main PUBLIC warpmark_harness PRIVATE benchmark::benchmark CLI11::CLI11)

# Nothing that is timed lives here, and heavy templates compile sooner and smaller at this level.
foreach(library IN ITEMS warpmark_harness warpmark_main)
  target_compile_options(${library} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
# These loop over whole arrays or histories.
set_source_files_properties(
  analysis/gate.cpp analysis/statistics.cpp analysis/steps.cpp debug/field_values.cpp digest.cpp
  formats/history_csv.cpp formats/picture.cpp measure/check.cpp regression/history.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(${report_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
