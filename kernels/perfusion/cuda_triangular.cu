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
__host__ __device__ int vector_doubles(int frames) { return 2 * kMostWarps + 6 * frames; }

/// Reciprocal to about 1e-15, for numbers that are far from overflow and underflow.
__device__ __forceinline__ double reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
}

__device__ __forceinline__ void subtract_outer(double* __restrict__ column, const double2* __restrict__ pairs,
                                               int first, int frames, double v, double w) {
  const int pitch = pitch_of(frames);
#pragma unroll 8
  for (int j = first; j < frames; ++j)
    column[j * pitch] = fma(-pairs[j].x, w, fma(-pairs[j].y, v, column[j * pitch]));
}

template <bool InShared>
class Solver {
 public:
  __device__ Solver(int frames, double* shared, std::byte* scratch)
      : frames_(frames),
        pitch_(pitch_of(frames)),
        partial_(reinterpret_cast<double2*>(shared)),
        pairs_(partial_ + kMostWarps),
        band_(pairs_ + frames),
        beta_(reinterpret_cast<double*>(band_ + frames)),
        vector_(beta_ + frames),
        steps_(reinterpret_cast<double2*>(scratch)),
        matrix_(InShared ? vector_ + frames : reinterpret_cast<double*>(steps_ + 2 * kPoles * frames)) {}

  /// Each thread gives its own frame of both curves, or zeros. Only the first warp may read `residue` after.
  __device__ void solve(double aif, double tissue, double threshold, const Poles& poles) {
    const double scale = 1 / block_sum(fabs(aif), 0).x;
    __syncthreads();
    tridiagonalise(form_normal_equations(aif * scale, tissue * scale));
    const double cut = place_cut(threshold * threshold * top_eigenvalue());
    if (threadIdx.x >= 32) return;
    sum_poles(cut, poles[threadIdx.x]);
    reflect_back();
  }

  __device__ double residue(int lag) const { return vector_[lag]; }

  /// Holds one barrier, and needs another before the next call.
  __device__ double2 block_sum(double x, double y) const {
    const double2 of_warp{team_sum<32>(x), team_sum<32>(y)};
    if (threadIdx.x % 32 == 0) partial_[threadIdx.x / 32] = of_warp;
    __syncthreads();
    double2 sum = partial_[0];
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp)
      sum = {sum.x + partial_[warp].x, sum.y + partial_[warp].y};
    return sum;
  }

 private:
  /// Each diagonal of G is a running sum, from its lower end. Returns the thread's element of A'c.
  __device__ double form_normal_equations(double aif, double tissue) {
    const int i = threadIdx.x;
    if (i < frames_) pairs_[i] = {aif, tissue};
    __syncthreads();
    double entry = 0;
    double right = 0;
    for (int n = 0; n + i < frames_; ++n) {
      entry += pairs_[n].x * pairs_[n + i].x;
      right += pairs_[n].x * pairs_[n + i].y;
      const int j = frames_ - 1 - n;
      matrix_[j * pitch_ + j - i] = matrix_[(j - i) * pitch_ + j] = entry;
    }
    __syncthreads();
    return right;
  }

  /// Leaves the reflections I - beta v v' in the rows of the matrix, and the reflected `right` in `vector_`.
  __device__ void tridiagonalise(double right) {
    const int i = threadIdx.x;
    for (int k = 0; k + 1 < frames_; ++k) {
      double* row = matrix_ + k * pitch_;
      const bool active = i > k && i < frames_;
      double v = 0;
      double p = 0;
      double beta = 0;
      if (active) {
        double2 even{};
        double2 odd{};
        int j = k + 1;
#pragma unroll 4
        for (; j + 1 < frames_; j += 2) {
          even = {fma(row[j], row[j], even.x), fma(row[j], matrix_[j * pitch_ + i], even.y)};
          odd = {fma(row[j + 1], row[j + 1], odd.x), fma(row[j + 1], matrix_[(j + 1) * pitch_ + i], odd.y)};
        }
        if (j < frames_) even = {fma(row[j], row[j], even.x), fma(row[j], matrix_[j * pitch_ + i], even.y)};
        const double square = even.x + odd.x;
        const double norm = square > kNegligible ? copysign(square * rsqrt(square), row[k + 1]) : 0;
        beta = square > kNegligible ? reciprocal(fma(norm, row[k + 1], square)) : 0;
        v = row[i] + (i == k + 1 ? norm : 0);
        p = beta * fma(norm, row[pitch_ + i], even.y + odd.y);
        pairs_[i] = {v, p};
        if (i == k + 1) band_[k] = {row[k], -norm}, beta_[k] = beta;
      }
      const double2 dots = block_sum(v * p, v * right);
      if (active) {
        right -= beta * dots.y * v;
        if (i == k + 1) row[i] = v;
        subtract_outer(matrix_ + i, pairs_, k + 1, frames_, v, p - beta * dots.x * v);
      }
      __syncthreads();
    }
    if (i == frames_ - 1) band_[i] = {matrix_[i * pitch_ + i], 0};
    if (i < frames_) vector_[i] = right;
    __syncthreads();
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

  /// The first of a falling series of cuts that has no eigenvalue within the gap. Only for the first warp.
  __device__ double place_cut(double wanted) const {
    if (threadIdx.x >= 32) return 0;
    const int count = count_below(wanted * (1 + kCutGap - 2 * kCutGap * threadIdx.x));
    const unsigned clear = __ballot_sync(kWholeWarp, count == __shfl_down_sync(kWholeWarp, count, 1));
    return wanted * (1 - 2 * kCutGap * (__ffs(clear) - 1));
  }

  /// Each lane solves (T - cut * pole) x = b by elimination. Pivots keep the sign of their imaginary part, so
  /// none vanishes.
  __device__ void sum_poles(double cut, const Pole& pole) {
    double2* steps = steps_ + threadIdx.x;
    double2 m{};
    double2 y{};
    double above = 0;
    for (int n = 0; n < frames_; ++n) {
      const double2 entry = band_[n];
      const double2 pivot{entry.x - cut * pole.real - above * m.x, -cut * pole.imaginary - above * m.y};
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

  __device__ void reflect_back() {
    for (int k = frames_ - 2; k >= 0; --k) {
      const double* v = matrix_ + k * pitch_;
      const int first = k + 1 + ((threadIdx.x - k - 1) & 31);
      double dot = 0;
      for (int i = first; i < frames_; i += 32) dot += v[i] * vector_[i];
      dot = beta_[k] * team_sum<32>(dot);
      for (int i = first; i < frames_; i += 32) vector_[i] -= dot * v[i];
    }
    __syncwarp();
  }

  int frames_, pitch_;
  double2* partial_;
  double2* pairs_;
  /// The diagonal, and the element after it.
  double2* band_;
  double* beta_;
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
  const int frame = threadIdx.x;
  Solver<InShared> solver(frames, &shared->x,
                          scratch + blockIdx.x * Workspace::bytes_per_factorisation(frames));
  for (std::size_t voxel = blockIdx.x; voxel < job.scan.voxels; voxel += gridDim.x) {
    const double aif = frame < frames ? job.aifs.curve(voxel)[frame] : 0;
    double tissue = voxel == threadIdx.x ? 1 : 0;
    if (inverse == nullptr) {
      const float* curve = job.scan.curve(voxel);
      Survey<double> survey(model.conversion, curve[0]);
      survey.take_all<32>(curve, frames, frame % 32);
      if (const Status status = survey.status<32>(); status != Status::valid) {
        if (frame == 0) store_voxel(model, job.maps, voxel, status, 0, 0, 0);
        continue;
      }
      const Converter<double> converter = survey.converter<32>();
      tissue = frame < frames ? converter(curve[frame]) : 0;
    }
    const double weight = trapezoid_weight(frame, frames);
    const double2 areas = solver.block_sum(weight * tissue, weight * aif);
    __syncthreads();
    solver.solve(aif, tissue, model.threshold, poles);
    if (frame >= 32) continue;
    Peak peak;
    for (int lag = frame; lag < frames; lag += 32) {
      const auto k = static_cast<float>(solver.residue(lag));
      if (inverse != nullptr) inverse[voxel * frames + lag] = k;
      peak.offer(k, lag);
    }
    peak = peak.of_team<32>();
    if (inverse == nullptr && frame == 0) {
      store_voxel(model, job.maps, voxel, Status::valid, peak.value, peak.lag,
                  static_cast<float>(areas.x / areas.y));
    }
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
