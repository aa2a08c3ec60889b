// Turns a case's name back into the request that makes it.
#pragma once

#include <map>

#include "harness/measure/requests.hpp"
#include "kernels/runtime/transfer.hpp"

namespace warpmark {

/// A name holds only the digest of a file. This says where each file is.
using PathsByDigest = std::map<std::string, std::string>;

struct NamedCase {
  const Workload* workload = nullptr;
  /// Its files are not opened yet.
  Request request{};
  std::string problem{};
  const Variant* variant = nullptr;
  /// A GPU case has a transfer, and a CPU case may have a thread count.
  std::optional<Transfer> transfer{};
  std::optional<int> threads{};
};

NamedCase parse_case_name(const std::string& name, const PathsByDigest& paths);

}  // namespace warpmark
