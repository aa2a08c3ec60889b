#include "harness/store/ceilings.hpp"

namespace warpmark {

Ceilings stored_ceilings(Store& store, const std::string& machine) {
  Ceilings ceilings;
  for (const Json& each : store.newest_probes(machine)) note_ceiling(ceilings, each);
  return ceilings;
}

}  // namespace warpmark
