// The CUB baseline. It has no strided reduction, so strided folds go through an iterator.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "kernels/reduction/reduction.hpp"
#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark::reduction {
namespace {

struct SegmentStart {
  __host__ __device__ unsigned operator()(unsigned segment) const { return segment * length; }

  unsigned length;
};

/// A fold's elements, result by result.
struct Transposed {
  __host__ __device__ float operator()(unsigned i) const {
    const unsigned result = i / length;
    return values[(result / inner * length + i % length) * inner + result % inner];
  }

  const float* values;
  unsigned length;
  unsigned inner;
};

auto numbered(auto function) {
  return thrust::make_transform_iterator(thrust::counting_iterator<unsigned>(0), function);
}

cudaError_t sum(Level level, Fold fold, const float* from, float* to, std::span<std::byte> storage,
                Stream stream) {
  std::size_t bytes = storage.size();
  const auto length = static_cast<unsigned>(fold.length);
  if (level == Level::all) return ::cub::DeviceReduce::Sum(storage.data(), bytes, from, to, length, stream);
  const auto starts = numbered(SegmentStart{length});
  const auto sum_segments = [&](auto values) {
    return ::cub::DeviceSegmentedReduce::Sum(storage.data(), bytes, values, to,
                                             static_cast<int>(fold.results()), starts, starts + 1, stream);
  };
  return fold.inner == 1
             ? sum_segments(from)
             : sum_segments(numbered(Transposed{from, length, static_cast<unsigned>(fold.inner)}));
}

}  // namespace

void cub(const Job& job, std::span<std::byte> storage, Stream stream) {
  // Each further operation or type would make the program about 0.1 MB larger.
  if (job.operation != Operation::sum || job.type != Type::float32)
    throw Unavailable("it is built only for sums of floats");
  const std::vector<Fold> folds = job.folds();
  const auto* from = static_cast<const float*>(job.values);
  for (const Fold& fold : folds) {
    auto* const to = static_cast<float*>(&fold == &folds.back() ? job.totals : job.scratch);
    gpu::check(sum(job.level, fold, from, to, storage, stream), "calling CUB");
    from = to;
  }
}

}  // namespace warpmark::reduction
