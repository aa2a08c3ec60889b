// The GPU interface of a build that has no CUDA toolkit: there is never a device.
#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/device_condition.hpp"
#include "kernels/runtime/trace_recorder.hpp"

namespace warpmark {
namespace {

[[noreturn]] void refuse() { throw NoDevice("no GPU: this program was built without the CUDA toolkit"); }

}  // namespace

void select_device(int /*index*/) { refuse(); }

DeviceInfo describe_device() { refuse(); }

std::optional<DeviceClocks> read_device_clocks() { refuse(); }
std::optional<double> read_device_joules() { refuse(); }
DeviceCondition examine_device() { refuse(); }
unsigned count_other_processes() { return 0; }
bool is_device_contended() { return false; }

void start_device_trace() { refuse(); }
std::vector<TraceEvent> take_device_events() { return {}; }

std::optional<CardIdentity> selected_card() { return std::nullopt; }

Backend& cuda_backend(ProgrammingModel /*model*/) { refuse(); }

}  // namespace warpmark
