// Runs bodies as OpenCL kernels. A family is compiled when one of its bodies is first needed.
#include <fmt/format.h>

#include <cstring>
#include <map>
#include <set>

#include "kernels/runtime/launchers/grid_launcher.hpp"
#include "kernels/runtime/launchers/table.hpp"
#include "kernels/runtime/opencl/device.hpp"
#include "kernels/runtime/opencl/sources.hpp"

namespace warpmark::opencl {
namespace {

/// Every kernel takes this many bytes, the most that all devices must accept, whatever it uses of them.
using Parameters = std::array<std::byte, 1024>;

/// The header that holds a body.
using Home = Entry<const char*>;

struct Program {
  cl_program handle = nullptr;
  double build_seconds = 0;
};

Program build(const Device& device, std::string_view path, std::string_view options) {
  const cl_icd_dispatch& api = *device.api;
  const Stopwatch building;
  const std::string text = program_text(path);
  const char* start = text.c_str();
  cl_int status = CL_SUCCESS;
  cl_program program = api.clCreateProgramWithSource(device.context, 1, &start, nullptr, &status);
  check(status, "creating a program");
  const std::string flags =
      fmt::format("-w -DWARPMARK_WORDS={} {}", sizeof(Parameters) / sizeof(cl_ulong), options);
  if (api.clBuildProgram(program, 1, &device.id, flags.c_str(), nullptr, nullptr) == CL_SUCCESS)
    return {program, building.seconds()};
  const std::string log = read_text(api.clGetProgramBuildInfo, program, device.id, CL_PROGRAM_BUILD_LOG);
  api.clReleaseProgram(program);
  throw std::runtime_error(fmt::format("OpenCL could not compile {} for {}:\n{}", path, device.name(), log));
}

class OpenClLauncher final : public GridLauncher {
 public:
  OpenClLauncher(const Device& device, Backend& backend, QueueSource queue)
      : GridLauncher(backend, std::move(queue)), device_(device), api_(*device.api) {}

 private:
  void run(std::string_view body, const void* arguments, std::size_t bytes, const LoopGrid& grid) override {
    std::memcpy(parameters_.data(), &grid, sizeof grid);
    std::memcpy(&parameters_[sizeof grid], arguments, bytes);
    enqueue(kernel_for({body}, true), {grid.groups, WARPMARK_LANES});
  }

  void invoke(Routine<void> routine, const void* arguments, std::size_t bytes, WorkGroups groups) override {
    if (bytes > parameters_.size()) throw std::length_error("a routine's arguments are too large for OpenCL");
    std::memcpy(parameters_.data(), arguments, bytes);
    if (groups.count > 0) enqueue(kernel_for(routine, false), groups);
  }

  cl_kernel kernel_for(Routine<void> routine, bool is_body) {
    Shared<cl_kernel>& kernel = kernels_[fmt::format("{} {}", routine.name, routine.options)];
    if (kernel) return kernel.get();
    cl_program program =
        program_for(is_body ? Home::named(routine.name) : file_of_routine(routine.name), routine.options);
    cl_int status = CL_SUCCESS;
    cl_kernel created = api_.clCreateKernel(
        program, fmt::format("{}{}", routine.name, is_body ? "_kernel" : "").c_str(), &status);
    check(status, "finding a kernel");
    kernel.reset(created, api_.clReleaseKernel);
    return created;
  }

  /// A process builds a program once, but every case would need that by itself, so each counts it as setup.
  cl_program program_for(std::string_view path, std::string_view options) {
    static std::map<std::string, Program> built;
    Program& program = built[fmt::format("{} {}", path, options)];
    if (program.handle == nullptr) program = build(device_, path, options);
    if (counted_.insert(program.handle).second) setup_seconds_ += program.build_seconds;
    return program.handle;
  }

  void enqueue(cl_kernel kernel, WorkGroups groups) {
    check(api_.clSetKernelArg(kernel, 0, parameters_.size(), parameters_.data()),
          "setting a kernel's arguments");
    if (lists_memory_ && !device_.allocations.empty()) {
      check(api_.clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                     std::span(device_.allocations).size_bytes(),
                                     static_cast<const void*>(device_.allocations.data())),
            "naming a kernel's memory");
    }
    const auto size = static_cast<std::size_t>(groups.size);
    const std::size_t threads = size * static_cast<std::size_t>(groups.count);
    check(api_.clEnqueueNDRangeKernel(handle_of(queue_()), kernel, 1, nullptr, &threads, &size, 0, nullptr,
                                      nullptr),
          "launching a kernel");
  }

  static constexpr cl_uint kNvidia = 0x10de;

  const Device& device_;
  const cl_icd_dispatch& api_;
  /// The standard wants a list of all that a kernel's pointers may reach. NVIDIA's driver keeps that memory
  /// on the card anyway, and with the list takes twice as long to launch.
  bool lists_memory_ = device_.info<cl_uint>(CL_DEVICE_VENDOR_ID) != kNvidia;
  Parameters parameters_{};
  std::map<std::string, Shared<cl_kernel>> kernels_;
  std::set<cl_program> counted_;
};

}  // namespace

std::unique_ptr<Launcher> make_launcher(const Device& device, Backend& backend, QueueSource queue) {
  return std::make_unique<OpenClLauncher>(device, backend, std::move(queue));
}

}  // namespace warpmark::opencl

#define WARPMARK_LOOP(body, Arguments)                                                          \
  static_assert(sizeof(LoopGrid) + sizeof(Arguments) <= sizeof(warpmark::opencl::Parameters) && \
                sizeof(LoopGrid) % alignof(Arguments) == 0);                                    \
  static const warpmark::opencl::Home body##_entry(#body, WARPMARK_BODIES);
#define WARPMARK_MINIMUM WARPMARK_LOOP
#include "all_bodies.h"
