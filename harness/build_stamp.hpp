#pragma once

#include <string_view>

namespace warpmark {

/// The state of the workloads' source when the program was built. Strings are empty where unknown.
struct BuildStamp {
  std::string_view commit;
  std::string_view branch;
  bool dirty = false;
  std::string_view build_type;
  std::string_view compiler;
  std::string_view cuda_compiler;
};

/// Defined by a source file that `warpmark_add_program` generates.
const BuildStamp& build_stamp();

}  // namespace warpmark
