// `ssvd` with an AIF for each voxel, in double precision, by the method of rational_cut.hpp.
//
// A block takes one voxel at a time, with a thread for each column of G = A'A. It reduces G to tridiagonal
// form by Householder reflections, in shared memory if G fits. Every thread then tries one point of a search
// for the largest eigenvalue, and the first warp solves for the 32 poles, one to a lane.
#include "kernels/perfusion/cuda.hpp"
#include "kernels/perfusion/team.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::perfusion {
namespace {

static_assert(kPoles == 32);

/// Odd, so that rows and columns alike spread over the banks.
__host__ __device__ int pitch_of(int frames) { return frames | 1; }

constexpr int kMostWarps = kMostFrames / 32;

/// Shared memory without the matrix, in doubles.
__host__ __device__ int vector_doubles(int frames) { return kMostWarps + 9 * frames; }

/// Reciprocal to about 1e-15, for numbers that are far from overflow and underflow.
__device__ __forceinline__ double reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}

template <bool InShared>
class Solver {
 public:
  __device__ Solver(int frames, double* shared, std::byte* scratch)
      : frames_(frames),
        pitch_(pitch_of(frames)),
        partial_(shared),
        pairs_(reinterpret_cast<double2*>(shared + kMostWarps)),
        band_(pairs_ + 2 * frames),
        beta_(reinterpret_cast<double*>(band_ + frames)),
        aif_(beta_ + frames),
        vector_(aif_ + frames),
        steps_(reinterpret_cast<double2*>(scratch)),
        matrix_(InShared ? vector_ + frames : reinterpret_cast<double*>(steps_ + 2 * kPoles * frames)) {}

  /// For the whole block.
  __device__ void factorise(const float* aif, double threshold) {
    double size = 0;
    for (int n = threadIdx.x % 32; n < frames_; n += 32) size += fabs(aif[n]);
    scale_ = 1 / team_sum<32>(size);
    __syncthreads();
    if (threadIdx.x < frames_) aif_[threadIdx.x] = aif[threadIdx.x] * scale_;
    __syncthreads();
    // Each diagonal of G is a running sum, from its lower end.
    double entry = 0;
    for (int n = 0, offset = threadIdx.x; n + offset < frames_; ++n) {
      entry += aif_[n] * aif_[n + offset];
      const int j = frames_ - 1 - n;
      matrix_[j * pitch_ + j - offset] = matrix_[(j - offset) * pitch_ + j] = entry;
    }
    tridiagonalise();
    const double wanted = threshold * threshold * top_eigenvalue();
    if (threadIdx.x < 32) cut_ = place_cut(wanted);
  }

  /// For the first warp. Returns k, of which a lane may read the lags that equal it modulo 32.
  __device__ const double* solve(auto&& tissue_at, const Pole& pole) {
    double* tissue = &pairs_->x;
    for (int n = threadIdx.x; n < frames_; n += 32) tissue[n] = tissue_at(n) * scale_;
    __syncwarp();
    for (int i = threadIdx.x; i < frames_; i += 32) {
      double sum = 0;
      for (int n = 0; n + i < frames_; ++n) sum += aif_[n] * tissue[n + i];
      vector_[i] = sum;
    }
    for (int k = 0; k + 1 < frames_; ++k) reflect(k);
    __syncwarp();
    sum_poles(pole);
    for (int k = frames_ - 2; k >= 0; --k) reflect(k);
    return vector_;
  }

 private:
  /// A reflection takes v w' + p v' from the matrix, where w differs from p by a multiple of v.
  struct Update {
    /// Every row's v and p.
    const double2* pairs;
    /// Of the thread's column.
    double v, w;

    __device__ __forceinline__ double apply(int row, double entry) const {
      const double2 pair = pairs[row];
      return fma(-pair.x, w, fma(-pair.y, v, entry));
    }
  };

  /// Updates `Rows` rows of the thread's column, and adds to x'x and to x' times the column. All loads come
  /// first, because the compiler cannot tell that a store leaves them alone.
  template <int Rows>
  __device__ __forceinline__ void update_rows(int first, const Update& update, const double* x,
                                              double2 (&sums)[2]) {
    double* column = matrix_ + first * pitch_ + threadIdx.x;
    double entries[Rows];
#pragma unroll
    for (int j = 0; j < Rows; ++j) {
      entries[j] = update.apply(first + j, column[j * pitch_]);
      sums[j % 2] = {fma(x[first + j], x[first + j], sums[j % 2].x),
                     fma(x[first + j], entries[j], sums[j % 2].y)};
    }
#pragma unroll
    for (int j = 0; j < Rows; ++j) column[j * pitch_] = entries[j];
  }

  /// Leaves the reflections I - beta v v' in the rows. One pass applies a reflection and multiplies by the
  /// next.
  __device__ void tridiagonalise() {
    const int i = threadIdx.x;
    if (i < frames_) pairs_[i] = {};
    Update update{pairs_, 0, 0};
    __syncthreads();
    for (int k = 0; k < frames_; ++k) {
      double* row = matrix_ + k * pitch_;
      double2* next_pairs = pairs_ + (k + 1) % 2 * frames_;
      if (i >= k && i < frames_) row[i] = update.apply(k, row[i]);
      if (i == k) band_[k] = {row[k], 0};
      __syncthreads();
      double v = 0;
      double p = 0;
      double beta = 0;
      if (i > k && i < frames_) {
        double2 sums[2]{};
        int j = k + 1;
        for (; j + 8 <= frames_; j += 8) update_rows<8>(j, update, row, sums);
        if (j + 4 <= frames_) update_rows<4>(j, update, row, sums), j += 4;
        if (j + 2 <= frames_) update_rows<2>(j, update, row, sums), j += 2;
        if (j < frames_) update_rows<1>(j, update, row, sums);
        const double square = sums[0].x + sums[1].x;
        const double norm = square > kNegligible ? copysign(square * rsqrt(square), row[k + 1]) : 0;
        beta = square > kNegligible ? reciprocal(fma(norm, row[k + 1], square)) : 0;
        v = row[i] + (i == k + 1 ? norm : 0);
        p = beta * fma(norm, row[pitch_ + i], sums[0].y + sums[1].y);
        next_pairs[i] = {v, p};
        if (i == k + 1) band_[k].y = -norm, beta_[k] = beta;
      }
      if (i / 32 >= k / 32) {
        const double of_warp = team_sum<32>(v * p);
        if (i % 32 == 0) partial_[i / 32] = of_warp;
      }
      __syncthreads();
      double dot = 0;
      for (unsigned warp = k / 32; warp < blockDim.x / 32; ++warp) dot += partial_[warp];
      if (i == k + 1 && i < frames_) row[i] = v;
      update = {next_pairs, v, p - beta * dot * v};
    }
  }

  /// Sturm's count of the eigenvalues below `x`.
  __device__ int count_below(double x) const {
    int count = 0;
    double coupling = 0;
    double pivot = 1;
    for (int n = 0; n < frames_; ++n) {
      const double2 entry = band_[n];
      pivot = fma(-coupling, reciprocal(pivot), entry.x - x);
      if (fabs(pivot) < kNegligible) pivot = -kNegligible;
      count += pivot < 0;
      coupling = entry.y * entry.y;
    }
    return count;
  }

  __device__ double top_eigenvalue() const {
    // With an AIF of one sign it is close to the upper bound, which the AIF's scale makes 1.
    double low = 0;
    double width = 1 + kTopAccuracy;
    // The largest eigenvalue is at least 1 / frames, which ends the search even if the input is not finite.
    while (width > kTopAccuracy * max(low, 1.0 / frames_)) {
      width /= blockDim.x + 1;
      low += width * __syncthreads_count(count_below(low + width * (threadIdx.x + 1)) < frames_);
    }
    return low + width / 2;
  }

  /// The first of a falling series of cuts that has no eigenvalue within the gap.
  __device__ double place_cut(double wanted) const {
    const int count = count_below(wanted * (1 + kCutGap - 2 * kCutGap * threadIdx.x));
    const unsigned clear = __ballot_sync(kWholeWarp, count == __shfl_down_sync(kWholeWarp, count, 1));
    return wanted * (1 - 2 * kCutGap * (__ffs(clear) - 1));
  }

  /// Each lane solves (T - cut * pole) x = b by elimination. Pivots keep the sign of their imaginary part, so
  /// none vanishes.
  __device__ void sum_poles(const Pole& pole) {
    double2* steps = steps_ + threadIdx.x;
    double2 m{};
    double2 y{};
    double above = 0;
    for (int n = 0; n < frames_; ++n) {
      const double2 entry = band_[n];
      const double2 pivot{entry.x - cut_ * pole.real - above * m.x, -cut_ * pole.imaginary - above * m.y};
      const double scale = reciprocal(pivot.x * pivot.x + pivot.y * pivot.y);
      const double2 inverse{pivot.x * scale, -pivot.y * scale};
      const double2 rest{vector_[n] - above * y.x, -above * y.y};
      y = {rest.x * inverse.x - rest.y * inverse.y, rest.x * inverse.y + rest.y * inverse.x};
      m = {entry.y * inverse.x, entry.y * inverse.y};
      above = entry.y;
      steps[2 * n * kPoles] = m;
      steps[(2 * n + 1) * kPoles] = y;
    }
    __syncwarp();
    constexpr int kBatch = 8;
    double2 x{};
    for (int last = frames_ - 1; last >= 0; last -= kBatch) {
      double real[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        m = steps[2 * max(last - i, 0) * kPoles];
        y = steps[(2 * max(last - i, 0) + 1) * kPoles];
        x = {y.x - m.x * x.x + m.y * x.y, y.y - m.x * x.y - m.y * x.x};
        real[i] = pole.weight * x.x;
      }
      // At each step a lane passes on half of its sums, so eight of them take nine shuffles, not forty.
#pragma unroll
      for (int kept = kBatch / 2; kept > 0; kept /= 2) {
        const bool upper = (threadIdx.x & (4 * kept)) != 0;
#pragma unroll
        for (int i = 0; i < kept; ++i) {
          real[i] = (upper ? real[i + kept] : real[i]) +
                    __shfl_xor_sync(kWholeWarp, upper ? real[i] : real[i + kept], 4 * kept);
        }
      }
      const double sum = team_sum<4>(real[0]);
      if (const int n = last - static_cast<int>(threadIdx.x / 4); n >= 0 && threadIdx.x % 4 == 0)
        vector_[n] = sum;
    }
    __syncwarp();
  }

  /// A lane touches only the elements that equal it modulo 32.
  __device__ void reflect(int k) {
    const double* v = matrix_ + k * pitch_;
    const int first = k + 1 + ((threadIdx.x - k - 1) & 31);
    double dot = 0;
#pragma unroll 1
    for (int i = first; i < frames_; i += 32) dot += v[i] * vector_[i];
    dot = beta_[k] * team_sum<32>(dot);
#pragma unroll 1
    for (int i = first; i < frames_; i += 32) vector_[i] -= dot * v[i];
  }

  int frames_, pitch_;
  double scale_ = 0, cut_ = 0;
  double* partial_;
  double2* pairs_;
  /// The diagonal, and the element after it.
  double2* band_;
  double* beta_;
  double* aif_;
  double* vector_;
  double2* steps_;
  double* matrix_;
};

/// If `inverse` is given, the voxels are unit impulses, and their k are the rows of the pseudo-inverse.
template <bool InShared>
__global__ void __launch_bounds__(kMostFrames)
    deconvolve(Job job, float* inverse, const __grid_constant__ Poles poles, std::byte* scratch) {
  extern __shared__ double2 shared[];
  const Model& model = job.scan.model;
  const int frames = model.frames;
  const int lane = threadIdx.x % 32;
  const Pole pole = poles[lane];
  Solver<InShared> solver(frames, &shared->x,
                          scratch + blockIdx.x * Workspace::bytes_per_factorisation(frames));
  if (job.aifs.stride == 0) solver.factorise(job.aifs.curves, model.threshold);
  for (std::size_t voxel = blockIdx.x; voxel < job.scan.voxels; voxel += gridDim.x) {
    const float* curve = inverse != nullptr ? job.aifs.curves : job.scan.curve(voxel);
    const float* aif = job.aifs.curve(voxel);
    const auto survey = Survey<double>::of<32>(model.conversion, curve, frames, lane);
    if (inverse == nullptr && survey.status() != Status::valid) {
      if (threadIdx.x == 0) store_voxel(model, job.maps, voxel, survey.status(), 0, 0, 0);
      continue;
    }
    if (job.aifs.stride != 0) solver.factorise(aif, model.threshold);
    if (threadIdx.x >= 32) continue;

    const Converter<double> converter = survey.converter();
    double tissue_area = 0;
    double aif_area = 0;
    const auto tissue_at = [&](int n) {
      const double c = inverse == nullptr ? converter(curve[n]) : n == static_cast<int>(voxel);
      tissue_area += trapezoid_weight(n, frames) * c;
      aif_area += trapezoid_weight(n, frames) * aif[n];
      return c;
    };
    const double* k = solver.solve(tissue_at, pole);
    Peak peak;
    for (int lag = lane; lag < frames; lag += 32) {
      if (inverse != nullptr) inverse[voxel * frames + lag] = static_cast<float>(k[lag]);
      peak.offer(static_cast<float>(k[lag]), lag);
    }
    peak = peak.of_team<32>();
    const auto area_ratio = static_cast<float>(team_sum<32>(tissue_area) / team_sum<32>(aif_area));
    if (inverse == nullptr && lane == 0)
      store_voxel(model, job.maps, voxel, Status::valid, peak.value, peak.lag, area_ratio);
  }
}

void launch(const Job& job, float* inverse, const Workspace& workspace, Stream stream) {
  const int frames = job.scan.model.frames;
  const int threads = round_up(frames, 32);
  const int most_shared = gpu::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const int vector_bytes = static_cast<int>(sizeof(double)) * vector_doubles(frames);
  const int all_bytes = vector_bytes + static_cast<int>(sizeof(double)) * frames * pitch_of(frames);
  const bool fits = all_bytes <= most_shared;
  const auto kernel = fits ? deconvolve<true> : deconvolve<false>;
  const int bytes = fits ? all_bytes : vector_bytes;
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared),
             "raising the limit on shared memory");
  int resident = 0;
  gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, bytes),
             "sizing a grid");
  const std::size_t blocks =
      std::min({job.scan.voxels, workspace.bulk().size() / Workspace::bytes_per_factorisation(frames),
                static_cast<std::size_t>(resident * gpu::device_attribute(cudaDevAttrMultiProcessorCount))});
  kernel<<<static_cast<unsigned>(blocks), threads, bytes, stream>>>(job, inverse, cut_poles(),
                                                                    workspace.bulk().data());
  gpu::check_launch();
}

}  // namespace

void cuda_triangular(const Job& job, const Workspace& workspace, Stream stream) {
  launch(job, nullptr, workspace, stream);
}

void cuda_invert_triangular(const Model& model, const float* aif, const Workspace& workspace, Stream stream) {
  const Scan impulses{.model = model, .grid = {}, .voxels = static_cast<std::size_t>(model.frames)};
  launch({impulses, {aif, 0}, {}}, workspace.inverse(), workspace, stream);
}

}  // namespace warpmark::perfusion
