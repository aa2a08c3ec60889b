# Writes the definition of build_stamp(). The file changes only when its content does.
function(ask_git variable)
  execute_process(COMMAND git --no-optional-locks -C ${SOURCE} ${ARGN}
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    set(answer "")
  endif()
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

ask_git(COMMIT rev-parse --verify HEAD)
ask_git(BRANCH symbolic-ref --short HEAD)
ask_git(bisection rev-parse --verify --quiet refs/bisect/bad)
if(bisection)
  set(BRANCH "(bisecting)")
endif()
ask_git(changes status --porcelain --untracked-files=no)
ask_git(new_sources ls-files --others --exclude-standard *.cpp *.cu)
set(DIRTY true)
if("${changes}${new_sources}" STREQUAL "")
  set(DIRTY false)
endif()

file(CONFIGURE OUTPUT ${OUTPUT} ESCAPE_QUOTES @ONLY CONTENT [[
#include "harness/build_stamp.hpp"

const warpmark::BuildStamp& warpmark::build_stamp() {
  static constexpr BuildStamp kStamp{"@COMMIT@", "@BRANCH@", @DIRTY@, "@BUILD_TYPE@", "@COMPILER@", "@CUDA_COMPILER@"};
  return kStamp;
}
]])
