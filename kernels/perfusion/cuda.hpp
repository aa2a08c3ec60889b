// The GPU variants, and the steps that they share. All pointers are to memory that the device can read.
#pragma once

#include <memory>
#include <span>

#include "kernels/perfusion/arteries.hpp"
#include "kernels/perfusion/rational_cut.hpp"

namespace warpmark::perfusion {

/// Device scratch for one call. Calls that may run at the same time need one each.
class Workspace {
 public:
  /// With room for `voxels` to be worked on at once, within a limit.
  static std::size_t bytes_for(int frames, std::size_t voxels) {
    constexpr std::size_t kMostBulk = std::size_t{128} << 20;
    const std::size_t bulk = std::max<std::size_t>(voxels, frames) * bytes_per_factorisation(frames);
    return bulk_offset(frames) + aligned(std::min(kMostBulk, bulk));
  }

  /// A complex multiplier and unknown for each pole and frame, and a matrix too large for shared memory.
  WARPMARK_SHARED static std::size_t bytes_per_factorisation(std::size_t frames) {
    return sizeof(double) * frames * (4 * std::size_t{kPoles} + round_up<std::size_t>(frames + 1, 2));
  }

  Workspace(std::span<std::byte> memory, int frames) : memory_(memory), frames_(frames) {}

  /// The shared AIF as concentrations.
  [[nodiscard]] float* aif() const { return at<float>(0); }
  /// The shared AIF's pseudo-inverse: a row of lags for each frame.
  [[nodiscard]] float* inverse() const { return at<float>(inverse_offset(frames_)); }
  /// Matrices in the order that the tensor cores take them.
  template <class Fragment>
  [[nodiscard]] Fragment* fragments() const {
    return at<Fragment>(fragments_offset(frames_));
  }
  [[nodiscard]] std::span<std::byte> bulk() const { return memory_.subspan(bulk_offset(frames_)); }

 private:
  static std::size_t aligned(std::size_t bytes) { return round_up<std::size_t>(bytes, 512); }
  static std::size_t inverse_offset(std::size_t frames) { return aligned(sizeof(float) * frames); }
  static std::size_t fragments_offset(std::size_t frames) {
    return inverse_offset(frames) + aligned(sizeof(float) * frames * 2 * frames);
  }
  /// No kernel needs more than four matrices of 16 by 8 tiles, with this much padding.
  static std::size_t bulk_offset(std::size_t frames) {
    constexpr std::size_t kTileBytes = 512;
    return fragments_offset(frames) + 4 * kTileBytes * (frames / 16 + 4) * (frames / 8 + 8);
  }

  template <class T>
  [[nodiscard]] T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(memory_.data() + offset);
  }

  std::span<std::byte> memory_;
  int frames_;
};

/// AIFs as plain concentrations. `stride` is the number of frames, or zero if one curve is shared.
struct ReadyAifs {
  const float* curves;
  std::size_t stride;

  [[nodiscard]] WARPMARK_SHARED const float* curve(std::size_t voxel) const {
    return curves + voxel * stride;
  }
};

struct Job {
  Scan scan;
  ReadyAifs aifs;
  Maps maps;
};

/// Whether `cuda_prepare_aifs` needs its `field`.
inline bool needs_field(const Aifs& aifs) {
  const bool changes = aifs.smooth || aifs.conversion.signal != Signal::concentration;
  return aifs.supply == Supply::blended || (aifs.supply == Supply::per_voxel && changes);
}

/// Device scratch for the search of one region: a histogram for each byte of the peaks, and the best so far.
struct Tally {
  unsigned counts[4][256];
  Picks picks;
};

void cuda_picks(const Scan& scan, Traits* traits, Tally* tallies, std::span<Picks> picks, Stream stream);

/// Converts, smooths or blends the AIFs as need be. `field` has room for a curve for each voxel.
ReadyAifs cuda_prepare_aifs(const Scan& scan, const Aifs& aifs, float* field, const Workspace& workspace,
                            Stream stream);

/// Fills `workspace.inverse()` from a shared AIF, for `ssvd` or `csvd`.
void cuda_invert(const Model& model, const float* aif, const Workspace& workspace, Stream stream);
void cuda_invert_triangular(const Model& model, const float* aif, const Workspace& workspace, Stream stream);

/// `ssvd` or `csvd` with a shared AIF.
void cuda_product(const Job& job, const Workspace& workspace, Stream stream);
/// `csvd` or `osvd` with any AIFs.
void cuda_spectral(const Job& job, const Workspace& workspace, Stream stream);
/// `ssvd` with any AIFs.
void cuda_triangular(const Job& job, const Workspace& workspace, Stream stream);

inline auto fastest_cuda(Method method, Supply supply) {
  if (supply == Supply::shared && method != Method::osvd) return cuda_product;
  return method == Method::ssvd ? cuda_triangular : cuda_spectral;
}

/// A variant built on a library, with the library's handle or plans.
class Baseline {
 public:
  Baseline() = default;
  Baseline(const Baseline&) = delete;
  Baseline& operator=(const Baseline&) = delete;
  virtual ~Baseline() = default;

  virtual void run(const Job& job, const Workspace& workspace, Stream stream) const = 0;
};

/// `ssvd` or `csvd` with a shared AIF.
std::unique_ptr<Baseline> make_cublas_baseline();
/// `csvd` with any AIFs, for jobs of this shape.
std::unique_ptr<Baseline> make_cufft_baseline(const Scan& scan, const Workspace& workspace);

// The baselines' own kernels, which work on `count` voxels from `first`.

/// What `cuda_pad` learns of a voxel.
struct Summary {
  float area;
  Status status;
};

/// Writes curves as concentrations, in rows of `length` that end in zeros.
void cuda_pad(const Conversion& conversion, const float* curves, int frames, std::size_t count, int length,
              float* rows, Summary* summaries, Stream stream);
/// Divides each of `count` spectra by its AIF's and by the transform's length, or zeroes the bins that are
/// cut.
void cuda_divide_spectra(const Model& model, float* spectra, const float* aif_spectra, bool shared,
                         std::size_t count, Stream stream);
/// Stores the maps of `count` voxels from `first`, given their k.
void cuda_store_peaks(const Job& job, std::size_t first, std::size_t count, const float* residues,
                      const Summary* tissues, const Summary* aifs, Stream stream);

}  // namespace warpmark::perfusion
