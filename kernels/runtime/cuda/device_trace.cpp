// The card's own record of its kernels and copies, from CUPTI's activity interface.
#include "kernels/runtime/trace_recorder.hpp"
#include "kernels/runtime/unavailable.hpp"

#if defined(WARPMARK_CUPTI_DIR) && __has_include(<cupti.h>)

#include <cupti.h>
#include <cxxabi.h>
#include <fmt/format.h>

#include <memory>
#include <mutex>
#include <utility>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/shared_library.hpp"

namespace warpmark {
namespace {

// Later versions of these records only add members, so the ones of CUDA 12.0 serve all.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using FillRecord = CUpti_ActivityMemset4;

/// A toolkit often keeps CUPTI off the loader's path.
SharedLibrary load_cupti() {
  const std::string name = fmt::format("libcupti.so.{}", CUDART_VERSION / 1000);
  if (const char* chosen = std::getenv("WARPMARK_CUPTI")) return SharedLibrary(chosen);
  for (const char* folder :
       {"", WARPMARK_CUPTI_DIR "/", "/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"}) {
    try {
      return SharedLibrary(folder + name);
    } catch (const Unavailable&) {
      continue;
    }
  }
  throw Unavailable(fmt::format("{} was not found; give its path in WARPMARK_CUPTI", name));
}

const SharedLibrary& cupti() {
  static const SharedLibrary library = load_cupti();
  return library;
}

void check(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  WARPMARK_IMPORT(cupti(), cuptiGetResultString)(status, &text);
  throw Unavailable(fmt::format("CUPTI failed with {}", text));
}

/// Without its parameters, its return type and the project's namespaces.
std::string readable_name(const char* symbol) {
  if (symbol == nullptr) return "kernel";
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  std::string name = plain ? plain.get() : symbol;
  for (const std::string_view noise : {"(anonymous namespace)::", "warpmark::"}) {
    for (std::size_t at = name.find(noise); at != std::string::npos; at = name.find(noise, at))
      name.erase(at, noise.size());
  }
  // The launcher of element-wise loops is a template on the body, whose name says more.
  if (const std::size_t body = name.find("&("); body != std::string::npos && name.find("run_body<") < body)
    return name.substr(body + 2, name.find('(', body + 2) - body - 2);
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  for (int depth = 0; name.ends_with(')') || depth > 0; name.pop_back()) {
    depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
    if (depth == 0) return name.substr(0, name.size() - 1);
  }
  return name;
}

const char* copy_name(unsigned kind) {
  if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD) return "host to device";
  if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH) return "device to host";
  return kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD ? "device to device" : "copy";
}

TraceEvent event_of(const auto& record, const std::string& name, const char* kind, std::uint64_t bytes) {
  return {.name = name,
          .kind = kind,
          .begin = static_cast<std::int64_t>(record.start),
          .end = static_cast<std::int64_t>(record.end),
          .stream = record.streamId,
          .amount = bytes};
}

/// CUPTI delivers on a thread of its own.
struct Inbox {
  std::mutex mutex;
  std::vector<TraceEvent> events;

  void add(const CUpti_Activity* record) {
    if (events.size() >= kMostTraceEvents) return;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& kernel = *reinterpret_cast<const KernelRecord*>(record);
      events.push_back(event_of(kernel, readable_name(kernel.name), "kernel", 0));
      events.back().detail =
          fmt::format("{} x {} x {} blocks of {} x {} x {} threads", +kernel.gridX, +kernel.gridY,
                      +kernel.gridZ, +kernel.blockX, +kernel.blockY, +kernel.blockZ);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<const CopyRecord*>(record);
      events.push_back(event_of(copy, copy_name(copy.copyKind), "copy", copy.bytes));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto& fill = *reinterpret_cast<const FillRecord*>(record);
      events.push_back(event_of(fill, "fill", "fill", fill.bytes));
    }
  }
};

/// Never destroyed, since CUPTI may deliver while the process exits.
Inbox& inbox() {
  static auto* const instance = new Inbox;
  return *instance;
}

void lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *bytes = std::size_t{1} << 20;
  *buffer = new std::uint8_t[*bytes];
  *most_records = 0;
}

void read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*bytes*/,
                 std::size_t used) {
  const std::unique_ptr<std::uint8_t[]> owner(buffer);
  const std::scoped_lock lock(inbox().mutex);
  const auto next = WARPMARK_IMPORT(cupti(), cuptiActivityGetNextRecord);
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) inbox().add(record);
}

void enable_activities() {
  check(WARPMARK_IMPORT(cupti(), cuptiActivityRegisterTimestampCallback)(
      [] { return static_cast<std::uint64_t>(trace_clock()); }));
  check(WARPMARK_IMPORT(cupti(), cuptiActivityRegisterCallbacks)(lend_buffer, read_buffer));
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET}) {
    check(WARPMARK_IMPORT(cupti(), cuptiActivityEnable)(kind));
  }
}

}  // namespace

void start_device_trace() {
  static std::once_flag enabled;
  std::call_once(enabled, enable_activities);
}

std::vector<TraceEvent> take_device_events() {
  gpu::wait_for_device();
  check(WARPMARK_IMPORT(cupti(), cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  const std::scoped_lock lock(inbox().mutex);
  // A record that CUPTI could not time has zeros.
  std::erase_if(inbox().events,
                [](const TraceEvent& event) { return event.begin == 0 || event.end < event.begin; });
  return std::exchange(inbox().events, {});
}

}  // namespace warpmark

#else

namespace warpmark {

void start_device_trace() { throw Unavailable("the toolkit that built this program has no CUPTI"); }
std::vector<TraceEvent> take_device_events() { return {}; }

}  // namespace warpmark

#endif
