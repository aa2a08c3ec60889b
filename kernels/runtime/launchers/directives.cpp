// The program's side of OpenACC and OpenMP target. Their loops work on CUDA's memory, in order with its
// queues.
#include "kernels/runtime/launchers/directives.hpp"

#include <fmt/format.h>

#include <cstring>
#include <map>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/launchers/grid_launcher.hpp"
#include "kernels/runtime/launchers/launchers.hpp"
#include "kernels/runtime/models.hpp"
#include "kernels/runtime/shared_library.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark {
namespace {

const DirectiveModule& load_module(ProgrammingModel model) {
  // This also loads libgomp's plug-in, which libgomp would not look for in a bundle.
  if (const auto reason = why_not_installed(model, true)) throw Unavailable(*reason);
  return *WARPMARK_IMPORT(SharedLibrary(module_of(model)), warpmark_directive_module)();
}

/// The driver compiles a module once in a process, but every case would need that by itself.
double first_load_seconds(const std::string& module, const Stopwatch& loading) {
  static std::map<std::string, double> first;
  return std::max(first.emplace(module, loading.seconds()).first->second, loading.seconds());
}

class DirectiveLauncher final : public GridLauncher {
 public:
  DirectiveLauncher(Backend& backend, QueueSource queue, ProgrammingModel model, Stream stream,
                    const DirectiveModule& module)
      : GridLauncher(backend, std::move(queue), module.most_groups), model_(model), module_(module) {
    const Stopwatch starting;
    device_slot_ = static_cast<std::byte*>(module.start(gpu::current_device(), stream));
    if (device_slot_ == nullptr) {
      throw Unavailable(
          fmt::format("libgomp does not reach the GPU, so {} would run on the host", name_of(model)));
    }
    // The executor counts the time of this constructor.
    setup_seconds_ = first_load_seconds(module_of(model), starting) - starting.seconds();
  }

 private:
  void run(std::string_view body, const void* arguments, std::size_t bytes, const LoopGrid& grid) override {
    slot_.grid = grid;
    std::memcpy(slot_.arguments, arguments, bytes);
    // CUDA has read pageable memory by the time that the call returns.
    const Bytes used =
        std::as_writable_bytes(std::span(&slot_, 1)).first(offsetof(LoopSlot, arguments) + bytes);
    Queue& queue = queue_();
    queue.copy(used, {device_slot_, used.size()}, Direction::to_device);
    if (!module_.uses_stream) queue.wait();
    module_.run(body, grid.groups);
  }

  void invoke(Routine<void> routine, const void* arguments, std::size_t /*bytes*/,
              WorkGroups /*groups*/) override {
    const std::string file = module_of(model_, routine.name.substr(0, routine.name.find('_')));
    CallRoutine*& call = own_modules_[file];
    if (call == nullptr) {
      const Stopwatch loading;
      call = reinterpret_cast<CallRoutine*>(SharedLibrary(file).symbol("warpmark_call_routine"));
      setup_seconds_ += first_load_seconds(file, loading);
    }
    queue_().wait();
    call(routine.name, arguments);
  }

  using CallRoutine = void(std::string_view name, const void* arguments);

  ProgrammingModel model_;
  const DirectiveModule& module_;
  std::map<std::string, CallRoutine*> own_modules_;
  std::byte* device_slot_ = nullptr;
  LoopSlot slot_{};
};

}  // namespace

std::unique_ptr<Launcher> make_directive_launcher(Backend& backend, QueueSource queue, ProgrammingModel model,
                                                  Stream stream) {
  return std::make_unique<DirectiveLauncher>(backend, std::move(queue), model, stream, load_module(model));
}

}  // namespace warpmark
