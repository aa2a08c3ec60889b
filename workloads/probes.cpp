// The probes: each measures one limit of the machine.
#include <bit>
#include <cmath>
#include <filesystem>

#include "workloads/probe.hpp"

namespace warpmark {
namespace {

using namespace probes;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kMiB = 1 << 20;
constexpr std::int64_t kGiB = 1 << 30;

struct Definition {
  const char* name;
  const char* summary;
  int version = 1;
  const char* unit;
  const char* variant;
  bool on_gpu = true;
  std::vector<Parameter> parameters{};
  std::unique_ptr<Problem> (*make)(const Request&) = nullptr;
  ProbePlan plan{{{}}};
};

Registration add(const Definition& probe) {
  return Registration({.name = probe.name,
                       .summary = probe.summary,
                       .version = probe.version,
                       .unit = probe.unit,
                       .accuracy = kProbeAccuracy,
                       .parameters = probe.parameters,
                       .make = probe.make,
                       .variants = {probe_variant(probe.variant, probe.on_gpu)},
                       .probe = probe.plan});
}

Sweep sweep_of(const Request& request, std::size_t passes) {
  return {multiple_of(kSweepGrain, request, "bytes"), passes, request.seed()};
}

/// A copy reads and writes each byte, and both count.
Work sweep_work(const Request& request, const Sweep& sweep, std::size_t usual_bytes) {
  const bool copies = request.is("access", "copy");
  const std::string_view ceiling = copies ? "copy" : request.is("access", "l2") ? "l2" : "memory";
  return moving(static_cast<double>(sweep.bytes * sweep.passes * (copies ? 2 : 1)),
                ceiling_if(sweep.bytes == usual_bytes, ceiling));
}

const Registration host_memory = add({
    .name = "probe-host-memory",
    .summary = "bandwidth of host memory",
    .unit = "GB",
    .variant = "cpu",
    .on_gpu = false,
    .parameters = {choice("access", "what is done to every byte", {"read", "copy"}),
                   amount("bytes", "of the buffer", kMiB, kGiB)},
    .make =
        [](const Request& request) {
          const Sweep sweep = sweep_of(request, 1);
          require_host_memory(2 * static_cast<double>(sweep.bytes), "probe-host-memory");
          return host_probe(
              sweep_work(request, sweep, kGiB),
              [sweep, trial = request.is("access", "copy") ? host_copy : host_read] { return trial(sweep); });
        },
});

const Registration device_memory = add({
    .name = "probe-memory",
    .summary = "bandwidth of device memory and of its L2 cache",
    .unit = "GB",
    .variant = "cuda",
    .parameters = {choice("access", "what is done to every byte", {"read", "copy", "l2"}),
                   amount("bytes", "of each of 4 passes", kMiB, 2 * kGiB)},
    .make =
        [](const Request& request) {
          const Sweep sweep = sweep_of(request, 4);
          return device_probe(
              sweep_work(request, sweep, 2 * kGiB),
              [sweep, copies = request.is("access", "copy"), cached = request.is("access", "l2")] {
                return (copies ? device_copy : cached ? device_cache_read : device_read)(sweep);
              });
        },
});

constexpr std::int64_t kHostGrains = 1 << 8;
constexpr std::int64_t kDeviceGrains = 1 << 15;

std::vector<Parameter> arithmetic_parameters(std::int64_t usual_grains) {
  return {choice("arithmetic", "the operation", kArithmetics),
          amount("pieces", "pieces of work, of 12.6 million operations each", 4, usual_grains, 1 << 24)};
}

struct Calculation {
  explicit Calculation(const Request& request)
      : arithmetic(chosen<Arithmetic>(request, "arithmetic", kArithmetics)),
        operations(request.integer<std::uint64_t>("pieces") * kArithmeticGrain) {}

  [[nodiscard]] Work work(std::uint64_t usual_grains) const {
    return computing(static_cast<double>(operations), kArithmetics[static_cast<std::size_t>(arithmetic)],
                     operations == usual_grains * kArithmeticGrain);
  }

  Arithmetic arithmetic;
  std::uint64_t operations;
};

const Registration host_rates = add({
    .name = "probe-host-arithmetic",
    .summary = "the CPU's vector arithmetic",
    .version = 2,
    .unit = "Gop",
    .variant = "cpu",
    .on_gpu = false,
    .parameters = arithmetic_parameters(kHostGrains),
    .make =
        [](const Request& request) {
          const Calculation sums(request);
          return host_probe(sums.work(kHostGrains),
                            [sums] { return host_arithmetic(sums.arithmetic, sums.operations); });
        },
});

const Registration device_rates = add({
    .name = "probe-arithmetic",
    .summary = "the GPU's arithmetic, without tensor cores",
    .unit = "Gop",
    .variant = "cuda",
    .parameters = arithmetic_parameters(kDeviceGrains),
    .make =
        [](const Request& request) {
          const Calculation sums(request);
          return device_probe(sums.work(kDeviceGrains),
                              [sums] { return device_arithmetic(sums.arithmetic, sums.operations); });
        },
});

const Names kGemmPrecisions{"fp64", "fp32", "tf32", "bf16"};
constexpr int kGemmSide = 8192;

const Registration gemm = add({
    .name = "probe-gemm",
    .summary = "cuBLAS's product of square matrices",
    .unit = "Gop",
    .variant = "cublas",
    .parameters = {choice("precision", "of the factors", kGemmPrecisions),
                   amount("side", "of the matrices", 128, kGemmSide, kLargestGemm)},
    .make =
        [](const Request& request) {
          static const Names ceilings =
              names_of(kGemmPrecisions, [](const std::string& name) { return "gemm_" + name; });
          const auto precision = chosen<Gemm>(request, "precision", kGemmPrecisions);
          const int side = request.integer("side");
          return device_probe(
              computing(2 * std::pow(side, 3), ceilings[static_cast<std::size_t>(precision)],
                        side == kGemmSide),
              [precision, side, salt = request.seed()] { return cublas_gemm(precision, side, salt); });
        },
});

constexpr int kFftLength = 4096;
constexpr int kFftRows = 1 << 15;

const Registration fft = add({
    .name = "probe-fft",
    .summary = "cuFFT's single-precision complex transform, at 5 n log2 n operations a row",
    .unit = "Gop",
    .variant = "cufft",
    .parameters =
        {{.name = "length", .help = "of a row", .fallback = kFftLength, .least = 2, .most = 1 << 24},
         amount("rows", "transformed at once", 16, kFftRows, 1 << 24)},
    .make =
        [](const Request& request) {
          const int length = request.integer("length");
          const int rows = request.integer("rows");
          return device_probe(
              computing(5 * std::log2(length) * length * rows, "fft",
                        length == kFftLength && rows == kFftRows),
              [length, rows, salt = request.seed()] { return cufft_batch(length, rows, salt); });
        },
});

const Registration launch = add({
    .name = "probe-launch",
    .summary = "launching a kernel and waiting for it",
    .unit = "launch",
    .variant = "cuda",
    .make =
        [](const Request& /*request*/) {
          return device_probe({.units = 1, .ceiling = "launch"}, [] { return launch_and_wait(); });
        },
});

const Names kHostMemories{"pageable", "pinned", "zero-copy", "managed"};
const Names kDirections{"h2d", "d2h", "both"};

const Registration link = add({
    .name = "probe-link",
    .summary = "one transfer between host and device, to its completion",
    .unit = "GB",
    .variant = "cuda",
    .parameters = {{.name = "memory",
                    .help = "on the host",
                    .fallback = "pinned",
                    .choices = {kHostMemories.begin(), kHostMemories.end()}},
                   choice("direction", "both counts the bytes of each", kDirections),
                   {.name = "bytes", .help = "each way", .sizes = {4, 64 * kMiB, kGiB}, .most = 64 * kGiB}},
    .make =
        [](const Request& request) {
          const auto memory = chosen<HostMemory>(request, "memory", kHostMemories);
          const auto direction = chosen<Direction>(request, "direction", kDirections);
          const std::size_t bytes = multiple_of(4, request, "bytes");
          const auto moved = static_cast<double>(direction == Direction::both ? 2 * bytes : bytes);
          if (moved > 2 * kGiB) require_host_memory(moved, "probe-link");
          return device_probe(moving(moved), [=, salt = request.seed()] {
            return link_transfer(memory, direction, bytes, salt);
          });
        },
    .plan = {{{"memory=pageable,pinned,zero-copy,managed",
               "bytes=4,2^6,2^10,2^14,2^16,2^18,2^20,2^22,2^24,2^26,2^30"}}},
});

const Names kLockings{"allocate", "register"};

const Registration locking = add({
    .name = "probe-locking",
    .summary = "making host memory page-locked",
    .unit = "GB",
    .variant = "cuda",
    .parameters = {choice("call", "for new memory, or for memory in use", kLockings),
                   amount("bytes", "locked", 4096, 64 * kMiB)},
    .make =
        [](const Request& request) {
          const auto bytes = request.integer<std::size_t>("bytes");
          require_host_memory(static_cast<double>(bytes), "probe-locking");
          return device_probe(moving(static_cast<double>(bytes)),
                              [bytes, call = chosen<Locking>(request, "call", kLockings)] {
                                return page_locking(call, bytes);
                              });
        },
});

const Registration bouncing = add({
    .name = "probe-bouncing",
    .summary = "managed pages that the device and the host write in turn",
    .unit = "GB",
    .variant = "cuda",
    .parameters = {amount("bytes", "of managed memory", 4096, 16 * kMiB, kGiB),
                   {.name = "trips", .help = "to the device and back", .fallback = 2, .most = 1000}},
    .make =
        [](const Request& request) {
          const std::size_t bytes = multiple_of(4096, request, "bytes");
          const auto trips = request.integer<unsigned>("trips");
          return device_probe(moving(2.0 * trips * static_cast<double>(bytes)),
                              [bytes, trips] { return page_bouncing(bytes, trips); });
        },
});

const Registration sharing = add({
    .name = "probe-false-sharing",
    .summary = "threads that each increment a counter, in a shared cache line or their own",
    .unit = "increment",
    .variant = "threads",
    .on_gpu = false,
    .parameters = {choice("line", "counters are 8 or 256 bytes apart", {"shared", "own"}),
                   amount("increments", "by each thread", 1 << 10, 1 << 17)},
    .make =
        [](const Request& request) {
          const auto increments = request.integer<std::uint64_t>("increments");
          return host_probe({.units = static_cast<double>(increments)},
                            [increments, spacing = request.is("line", "shared") ? 8U : 256U] {
                              return false_sharing(spacing, increments);
                            });
        },
    .plan = {.surveys = {{}}, .is_nightly = false},
});

const Registration storage = add({
    .name = "probe-storage",
    .summary = "reading and writing a file",
    .unit = "GB",
    .variant = "file",
    .on_gpu = false,
    .parameters = {{.name = "folder", .help = "where the file goes", .takes = Takes::text},
                   choice("access", "a write includes the flush", {"read", "write"}),
                   amount("bytes", "of the file", kMiB, 256 * kMiB)},
    .make =
        [](const Request& request) {
          const std::string folder = text_in(request.params, "folder");
          if (std::error_code absent;
              request.params.contains("folder") && !std::filesystem::is_directory(folder, absent))
            throw InputError("{}: not a folder", folder);
          const std::size_t bytes = multiple_of(8, request, "bytes");
          require_host_memory(static_cast<double>(bytes), "probe-storage");
          return host_probe(moving(static_cast<double>(bytes)),
                            [folder, bytes, salt = request.seed(),
                             trial = request.is("access", "read") ? storage_read : storage_write] {
                              return trial(folder, bytes, salt);
                            });
        },
    .plan = {.surveys = {{}}, .is_nightly = false},
});

}  // namespace
}  // namespace warpmark
