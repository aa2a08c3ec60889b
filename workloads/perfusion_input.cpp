#include "workloads/perfusion_input.hpp"

#include <numeric>

#include "datasets/number_table.hpp"
#include "datasets/phantom.hpp"
#include "kernels/perfusion/arteries.hpp"

namespace warpmark::perfusion {
namespace {

using datasets::Series;
using datasets::shape_text;

constexpr double kPhantomField = 240;
constexpr double kPhantomThickness = 5;
constexpr double kPhantomEchoTime = 0.03;
/// In Hounsfield units, between air and fat.
constexpr double kCtBackground = -500;

struct Opened {
  std::optional<Series> scan;
  /// An AIF file gives one or the other.
  std::vector<float> shared_aif;
  std::optional<Series> aif_field;
};

Signal signal_of(const Request& request) {
  return request.is("signal", "mr")   ? Signal::mr
         : request.is("signal", "ct") ? Signal::ct
                                      : Signal::concentration;
}

/// What a scan says about the parameters that were not given.
struct Overview {
  explicit Overview(const Series& series) : mean_curve(series.frames()) {
    const std::size_t frames = series.frames();
    std::vector<float> first_frame;
    series.for_each_block([&](std::size_t /*first*/, std::span<const float> curves) {
      for (std::size_t start = 0; start < curves.size(); start += frames) {
        first_frame.push_back(curves[start]);
        for (std::size_t n = 0; n < frames; ++n) mean_curve[n] += curves[start + n];
      }
    });
    for (double& sum : mean_curve) sum /= static_cast<double>(series.voxels());
    const float bar = std::min(static_cast<float>(mean_curve[0]), std::ranges::max(first_frame));
    std::erase_if(first_frame, [bar](float sample) { return sample < bar; });
    tissue_level = std::accumulate(first_frame.begin(), first_frame.end(), 0.0) /
                   static_cast<double>(first_frame.size());
  }

  std::vector<double> mean_curve;
  /// The mean of the first frame's brighter voxels.
  double tissue_level;
};

/// The first frame of the rise to the peak that is over 5% of the way there; none if nothing rises.
std::optional<int> find_onset(std::vector<double> curve, Signal signal) {
  if (signal == Signal::mr) std::ranges::transform(curve, curve.begin(), std::negate{});
  auto onset = std::ranges::max_element(curve) - curve.begin();
  if (onset == 0) return std::nullopt;
  std::vector<double> early(curve.begin(), curve.begin() + onset / 2 + 1);
  std::ranges::sort(early);
  const double level = early[(early.size() - 1) / 2];
  const double bar = level + 0.05 * (curve[onset] - level);
  while (onset > 1 && curve[onset - 1] > bar) --onset;
  return static_cast<int>(onset);
}

int find_baseline(const Opened& opened, const Overview& overview, const std::string& name, Signal signal) {
  // Arteries fill a little before the mean voxel does.
  constexpr int kLead = 2;
  std::optional<int> onset = find_onset(overview.mean_curve, signal);
  if (!onset) {
    throw InputError(
        "{}: the mean signal never {} its first frame, so there is no bolus; check signal=, or "
        "give the frames before the bolus with --set baseline=N",
        name, signal == Signal::mr ? "falls below" : "rises above");
  }
  std::vector<double> aif(opened.shared_aif.begin(), opened.shared_aif.end());
  if (opened.aif_field) aif = Overview(*opened.aif_field).mean_curve;
  if (!aif.empty()) onset = std::min(*onset, find_onset(aif, signal).value_or(*onset));
  return std::max(1, *onset - kLead);
}

void settle_conversion(Request& request, const Series& scan, const Opened& opened) {
  Json& params = request.params;
  if (!params.contains("signal")) {
    const std::vector<double> mean = Overview(scan).mean_curve;
    const auto [low, high] = std::ranges::minmax(mean);
    if (std::abs(mean[0]) > (high - low) / 2) {
      throw InputError(
          "{}: its mean starts at {:.4g}, where a concentration would be near 0; say what it holds "
          "with --set signal=ct, mr or concentration",
          scan.name(), mean[0]);
    }
    params["signal"] = "concentration";
  }
  const Signal signal = signal_of(request);
  if (signal == Signal::concentration) return;
  if (signal == Signal::mr && !params.contains("te")) {
    throw InputError("{}: the file does not hold the echo time; give it with --set te=SECONDS", scan.name());
  }
  if (signal == Signal::ct && !params.contains("background")) params["background"] = kCtBackground;
  if (params.contains("baseline") && params.contains("background")) return;
  const Overview overview(scan);
  if (!params.contains("background")) {
    params["background"] = Json::parse(fmt::format("{:.3g}", std::max(0.0, overview.tissue_level / 10)));
  }
  if (!params.contains("baseline")) params["baseline"] = find_baseline(opened, overview, scan.name(), signal);
}

void settle_interval(Request& request, const Series& scan) {
  constexpr double kShortest = 0.05;
  constexpr double kLongest = 30;
  if (request.params.contains("dt")) return;
  const std::optional<double> interval = scan.nifti() != nullptr ? scan.nifti()->interval() : std::nullopt;
  if (!interval) {
    throw InputError("{}: the file gives no frame interval; give it with --set dt=SECONDS", scan.name());
  }
  if (std::isnan(*interval) || *interval < kShortest || *interval > kLongest) {
    throw InputError(
        "{}: the frame interval in pixdim[4] is {:g} s, which is implausible; give it with --set "
        "dt=SECONDS",
        scan.name(), *interval);
  }
  // The header holds a float32, whose further digits are noise.
  request.params["dt"] = std::round(*interval * 1e6) / 1e6;
}

void settle_grid(Request& request, const Series& scan) {
  constexpr double kUsualSpacing = 2;
  const datasets::Shape volume = scan.volume();
  Grid grid;
  if (scan.nifti() != nullptr) {
    std::ranges::copy(volume, grid.extent.begin());
    grid.spacing = scan.nifti()->spacing();
  } else {
    std::ranges::reverse_copy(volume, grid.extent.begin());
    if (request.is("aif", "local") && !request.params.contains("spacing"))
      request.params["spacing"] = kUsualSpacing;
  }
  if (request.params.contains("spacing")) grid.spacing.fill(request.real("spacing"));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid.extent[axis] == 1 || !request.is("aif", "local")) grid.spacing[axis] = 1;
    if (grid.spacing[axis] >= 1e-3 && grid.spacing[axis] <= 1e3) continue;
    throw InputError(
        "{}: the voxel size in pixdim[{}] is {:g} mm, which is implausible; give it with --set "
        "spacing=MM",
        scan.name(), axis + 1, grid.spacing[axis]);
  }
  request.facts["extent"] = grid.extent;
  request.facts["spacing"] = grid.spacing;
}

Series open_scan(const std::filesystem::path& path) {
  Series scan(path);
  const std::size_t rank = scan.shape().size();
  if (rank != 4 && (rank != 2 || scan.nifti() != nullptr)) {
    throw InputError("{}: it is {}-D ({}), and a 4-D series with time last is needed{}", scan.name(), rank,
                     shape_text(scan.shape()), scan.nifti() != nullptr ? "" : ", or else voxels x frames");
  }
  if (scan.frames() < kLeastFrames || scan.frames() > kMostFrames) {
    throw InputError("{}: it has {} frames on its last axis, and {} to {} are needed", scan.name(),
                     scan.frames(), kLeastFrames, kMostFrames);
  }
  return scan;
}

void open_aif(const std::filesystem::path& path, const datasets::Shape& scan_shape, Opened& opened) {
  const std::size_t frames = scan_shape.back();
  datasets::Shape shape;
  if (datasets::is_npy(path) || datasets::is_nifti(path)) {
    const Series series(path);
    shape = series.shape();
    if (series.voxels() * series.frames() == frames && std::ranges::max(shape) == frames) {
      opened.shared_aif.resize(frames);
      return series.read(opened.shared_aif);
    }
    if (shape == scan_shape) {
      opened.aif_field = series;
      return;
    }
  } else {
    const datasets::NumberTable table(path);
    shape = {table.rows(), table.columns()};
    if (shape[0] * shape[1] == frames && std::ranges::max(shape) == frames) {
      std::vector<double> cells(frames);
      table.copy_to(cells);
      return opened.shared_aif.assign(cells.begin(), cells.end());
    }
  }
  throw InputError("{}: it is {}, and an AIF must be one curve of {} frames, or {} as the scan is",
                   path.string(), shape_text(shape), frames, shape_text(scan_shape));
}

/// Null if the curve will do.
const char* fault_of_aif(Conversion conversion, std::span<const float> samples) {
  conversion.background = -HUGE_VALF;
  const Curve curve(conversion, samples);
  if (curve.status == Status::flat) return "is flat";
  if (curve.status == Status::dropout)
    return "has a sample of 0 or less; with signal=mr it must be an MR signal too";
  if (!curve.has_bolus()) return "has no positive area, so it holds no bolus";
  // Only text can hold such a number by now.
  return std::ranges::max(samples) > datasets::kLargestSample ? "is out of range" : nullptr;
}

/// A masked voxel needs no AIF.
void check_aif_field(const Model& model, std::span<const float> signal, std::span<const float> aifs,
                     const Series& field, const Series& order) {
  const std::size_t frames = model.frames;
  const auto fault_at = [&](std::size_t voxel) {
    return fault_of_aif(model.conversion, aifs.subspan(voxel * frames, frames));
  };
  std::size_t first = order.voxels();
#pragma omp parallel for schedule(static) reduction(min : first)
  for (std::size_t voxel = 0; voxel < order.voxels(); ++voxel) {
    if (fault_at(voxel) != nullptr &&
        status_of(model.conversion, signal.subspan(voxel * frames, frames)) == Status::valid) {
      first = std::min(first, voxel);
    }
  }
  if (first == order.voxels()) return;
  throw InputError("{}: the AIF of voxel {} {}", field.name(), order.place_of(first), fault_at(first));
}

datasets::Phantom phantom_of(const Request& request, const Scan& scan) {
  constexpr std::array kContrasts{datasets::Contrast::concentration, datasets::Contrast::ct,
                                  datasets::Contrast::mr};
  return {request.seed(), scan.grid.extent, scan.model.frames,
          kContrasts[static_cast<std::size_t>(signal_of(request))]};
}

Grid grid_of(const Request& request) {
  if (request.facts.contains("extent")) return {request.facts["extent"], request.facts["spacing"]};
  const auto side = [&](const char* name) { return request.integer<std::size_t>(name); };
  return {{side("width"), side("height"), side("slices")},
          {kPhantomField / request.real("width"), kPhantomField / request.real("height"), kPhantomThickness}};
}

}  // namespace

Scan scan_of(const Request& request) {
  const Json& params = request.params;
  const Signal signal = signal_of(request);
  const int frames = request.integer("frames");
  const int baseline =
      signal == Signal::concentration ? 1 : params.value("baseline", datasets::Phantom::baseline(frames));
  if (baseline >= frames)
    throw InputError("a baseline of {} leaves none of the {} frames for the bolus", baseline, frames);
  const Method method = request.is("method", "ssvd")   ? Method::ssvd
                        : request.is("method", "csvd") ? Method::csvd
                                                       : Method::osvd;
  constexpr std::array kUsualThresholds{0.2, 0.1, 0.035};
  const Grid grid = grid_of(request);
  return {
      .model = {.frames = frames,
                .conversion = {signal, baseline, params.value("background", 0.0F),
                               params.value("te", kPhantomEchoTime)},
                .method = method,
                .threshold = params.value("threshold", kUsualThresholds[static_cast<std::size_t>(method)]),
                .interval = params.value("dt", 1.0F),
                .k = params.at("k")},
      .grid = grid,
      .voxels = grid.voxels()};
}

Supply supply_of(const Request& request) {
  if (request.is("aif", "local")) return Supply::blended;
  return request.is("aif", "phantom-local") || request.facts.contains("aif_field") ? Supply::per_voxel
                                                                                   : Supply::shared;
}

void open_files(Request& request) {
  Opened opened;
  if (request.input) {
    if (request.is("aif", "phantom") || request.is("aif", "phantom-local")) {
      throw InputError("the phantom's AIFs do not go with --input; set aif to auto, local or a file");
    }
    opened.scan = open_scan(*request.input);
    request.params["frames"] = opened.scan->frames();
    request.facts["name"] = opened.scan->name();
    settle_interval(request, *opened.scan);
    settle_grid(request, *opened.scan);
  }
  if (const auto file = request.files.find("aif"); file != request.files.end()) {
    const auto [width, height, slices] = grid_of(request).extent;
    const datasets::Shape phantom{slices, height, width, request.integer<std::size_t>("frames")};
    open_aif(file->second, opened.scan ? opened.scan->shape() : phantom, opened);
    if (opened.aif_field) request.facts["aif_field"] = true;
  }
  if (opened.scan) settle_conversion(request, *opened.scan, opened);
  if (!opened.shared_aif.empty()) {
    if (const char* fault = fault_of_aif(scan_of(request).model.conversion, opened.shared_aif)) {
      throw InputError("{}: the AIF {}", request.files.at("aif").string(), fault);
    }
  }
  request.params["threshold"] = scan_of(request).model.threshold;
  request.opened = std::move(opened);
}

const Series* input_series(const Request& request) {
  const auto* opened = std::any_cast<Opened>(&request.opened);
  return opened != nullptr && opened->scan ? &*opened->scan : nullptr;
}

void fill_curves(const Request& request, std::span<float> signal, std::span<float> aifs) {
  const Scan scan = scan_of(request);
  const Series* input = input_series(request);
  input != nullptr ? input->read(signal) : phantom_of(request, scan).fill_tissue(signal);
  if (request.is("aif", "phantom")) phantom_of(request, scan).fill_global_aif(aifs);
  if (request.is("aif", "phantom-local")) phantom_of(request, scan).fill_local_aifs(aifs);

  const auto* opened = std::any_cast<Opened>(&request.opened);
  if (opened == nullptr) return;
  std::ranges::copy(opened->shared_aif, aifs.begin());
  if (!opened->aif_field) return;
  const Series& field = *opened->aif_field;
  const bool scan_is_nifti = input != nullptr && input->nifti() != nullptr;
  (field.nifti() != nullptr) == scan_is_nifti ? field.read(aifs) : field.read_reversing_axes(aifs);
  check_aif_field(scan.model, signal, aifs, field, input != nullptr ? *input : field);
}

}  // namespace warpmark::perfusion
