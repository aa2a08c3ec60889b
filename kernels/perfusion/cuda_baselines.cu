// The obvious pipelines on cuBLAS and cuFFT. They store k in full, so they take the voxels in batches.
#include "kernels/perfusion/cuda.hpp"
#include "kernels/runtime/cuda/libraries.hpp"

namespace warpmark::perfusion {
namespace {

/// Hands out consecutive arrays from a workspace's bulk.
class Carver {
 public:
  /// How many voxels fit, if each takes `floats` and the summaries of two curves.
  static std::size_t batch(const Scan& scan, const Workspace& workspace, std::size_t floats) {
    const std::size_t room = workspace.bulk().size() - kMostArrays * kAlignment;
    return std::min(scan.voxels, room / (floats * sizeof(float) + 2 * sizeof(Summary)));
  }

  explicit Carver(const Workspace& workspace) : next_(workspace.bulk().data()) {}

  template <class T>
  T* take(std::size_t count) {
    T* array = reinterpret_cast<T*>(next_);
    next_ += round_up(count * sizeof(T), kAlignment);
    return array;
  }

 private:
  static constexpr std::size_t kAlignment = 256;
  static constexpr std::size_t kMostArrays = 5;

  std::byte* next_;
};

class CublasBaseline final : public Baseline {
 public:
  void run(const Job& job, const Workspace& workspace, Stream stream) const override {
    const Model& model = job.scan.model;
    const int frames = model.frames;
    const int lags = model.lags();
    cuda_invert(model, job.aifs.curves, workspace, stream);
    const std::size_t batch = Carver::batch(job.scan, workspace, frames + lags);
    Carver carver(workspace);
    auto* curves = carver.take<float>(batch * frames);
    auto* residues = carver.take<float>(batch * lags);
    auto* tissues = carver.take<Summary>(batch);
    auto* aif = carver.take<Summary>(1);
    cuda_pad({}, job.aifs.curves, frames, 1, frames, curves, aif, stream);
    const float one = 1;
    const float zero = 0;
    for (std::size_t first = 0; first < job.scan.voxels; first += batch) {
      const std::size_t count = std::min(batch, job.scan.voxels - first);
      cuda_pad(model.conversion, job.scan.curve(first), frames, count, frames, curves, tissues, stream);
      gpu::check(WARPMARK_IMPORT(gpu::cublas_library(), cublasSgemm_v2)(
                     cublas_.on(stream), CUBLAS_OP_N, CUBLAS_OP_N, lags, static_cast<int>(count), frames,
                     &one, workspace.inverse(), lags, curves, frames, &zero, residues, lags),
                 "multiplying by the pseudo-inverse");
      cuda_store_peaks(job, first, count, residues, tissues, aif, stream);
    }
  }

 private:
  gpu::Cublas cublas_;
};

class Transform : public gpu::CufftPlan {
 public:
  using CufftPlan::CufftPlan;

  void forward(float* rows, float* spectra, Stream stream) const {
    gpu::check(WARPMARK_IMPORT(gpu::cufft_library(), cufftExecR2C)(on(stream), rows,
                                                                   reinterpret_cast<cufftComplex*>(spectra)),
               "transforming curves");
  }

  void inverse(float* spectra, float* rows, Stream stream) const {
    gpu::check(WARPMARK_IMPORT(gpu::cufft_library(), cufftExecC2R)(
                   on(stream), reinterpret_cast<cufftComplex*>(spectra), rows),
               "transforming spectra");
  }
};

/// A short last batch is transformed whole, and its spare rows are ignored.
class CufftBaseline final : public Baseline {
 public:
  CufftBaseline(const Scan& scan, const Workspace& workspace)
      : lags_(scan.model.lags()),
        batch_(Carver::batch(scan, workspace, 3 * lags_ + 4)),
        forward_one_(lags_, CUFFT_R2C, 1),
        forward_(lags_, CUFFT_R2C, batch_),
        inverse_(lags_, CUFFT_C2R, batch_) {}

  void run(const Job& job, const Workspace& workspace, Stream stream) const override {
    const Model& model = job.scan.model;
    const bool shared = job.aifs.stride == 0;
    Carver carver(workspace);
    auto* rows = carver.take<float>(batch_ * lags_);
    auto* spectra = carver.take<float>(batch_ * (lags_ + 2));
    auto* aif_spectra = carver.take<float>(batch_ * (lags_ + 2));
    auto* tissues = carver.take<Summary>(batch_);
    auto* aifs = carver.take<Summary>(batch_);
    for (std::size_t first = 0; first < job.scan.voxels; first += batch_) {
      const std::size_t count = std::min(batch_, job.scan.voxels - first);
      if (!shared || first == 0) {
        cuda_pad({}, job.aifs.curve(first), model.frames, shared ? 1 : count, lags_, rows, aifs, stream);
        (shared ? forward_one_ : forward_).forward(rows, aif_spectra, stream);
      }
      cuda_pad(model.conversion, job.scan.curve(first), model.frames, count, lags_, rows, tissues, stream);
      forward_.forward(rows, spectra, stream);
      cuda_divide_spectra(model, spectra, aif_spectra, shared, count, stream);
      inverse_.inverse(spectra, rows, stream);
      cuda_store_peaks(job, first, count, rows, tissues, aifs, stream);
    }
  }

 private:
  int lags_;
  std::size_t batch_;
  Transform forward_one_, forward_, inverse_;
};

}  // namespace

std::unique_ptr<Baseline> make_cublas_baseline() { return std::make_unique<CublasBaseline>(); }

std::unique_ptr<Baseline> make_cufft_baseline(const Scan& scan, const Workspace& workspace) {
  return std::make_unique<CufftBaseline>(scan, workspace);
}

}  // namespace warpmark::perfusion
