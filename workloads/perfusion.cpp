// Brain perfusion maps from a CT or MR bolus series, by deconvolution.
#include <fmt/ranges.h>

#include <numeric>

#include "datasets/random.hpp"
#include "kernels/perfusion/cuda.hpp"
#include "kernels/perfusion/reference.hpp"
#include "workloads/perfusion_figure.hpp"
#include "workloads/perfusion_input.hpp"

namespace warpmark::perfusion {
namespace {

constexpr double kTolerance = 1e-4;
constexpr std::size_t kMostCubes = 1 << 14;
constexpr std::array<const char*, 4> kMapNames{"cbf", "cbv", "mtt", "tmax"};

/// Under `overlapped` two chunks are in flight, so a GPU variant's calls take two slots in turn.
constexpr std::size_t kSlots = 2;
struct Calls {
  std::size_t count = 0;
};
using Baselines = std::array<std::unique_ptr<Baseline>, kSlots>;

struct Launch {
  Job job;
  Workspace workspace;
  std::size_t slot;
};

/// Of the voxels that are not masked; null if all are.
Json median_of(std::span<const float> map, std::span<const Status> status) {
  std::vector<float> values;
  for (std::size_t voxel = 0; voxel < map.size(); ++voxel) {
    if (status[voxel] < Status::background) values.push_back(map[voxel]);
  }
  if (values.empty()) return nullptr;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  const float below = values.size() % 2 == 1 ? *middle : *std::max_element(values.begin(), middle);
  return Json::parse(fmt::to_string(std::midpoint(below, *middle)));
}

class Perfusion : public Problem {
 public:
  explicit Perfusion(const Request& request)
      : scan_(scan_of(request)),
        supply_(supply_of(request)),
        searches_(request.is("aif", "auto") || request.is("aif", "local")),
        smooth_(request.is("smooth", "yes")),
        name_(request.facts.value("name", "the phantom")) {
    // A search for arteries needs the whole scan, so it does not split.
    if (!searches_) layout = Layout(scan_.voxels);
    const auto per_voxel = [&](std::size_t count, auto declare) {
      return searches_ ? declare(count * scan_.voxels) : declare(PerItem{count});
    };
    const std::size_t frames = scan_.model.frames;
    signal_ = per_voxel(frames, [&](auto length) { return layout.input<float>("signal", length); });
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      maps_[i] = per_voxel(1, [&](auto length) { return layout.output<float>(kMapNames[i], length); });
    }
    status_ = per_voxel(1, [&](auto length) { return layout.output<Status>("status", length); });
    if (searches_) {
      declare_search();
    } else {
      aifs_ = supply_ == Supply::shared ? layout.input<float>("aif", frames)
                                        : layout.input<float>("aif", PerItem{frames});
    }
    if (needs_field({supply_, nullptr, scan_.model.conversion, smooth_})) {
      field_ = per_voxel(frames, [&](auto length) { return layout.device_scratch<float>("field", length); });
    }
    workspace_ = layout.device_scratch<std::byte>(
        "workspace", kSlots * Workspace::bytes_for(scan_.model.frames, scan_.voxels));
  }

  void fill(const Request& request, HostArrays& arrays) const override {
    fill_curves(request, arrays[signal_], searches_ ? std::span<float>() : arrays[aifs_]);
  }

  /// Operations are those of the plain method: a product, three FFTs, or a reduction to tridiagonal form.
  [[nodiscard]] Work work() const override {
    const Model& model = scan_.model;
    const double frames = model.frames;
    const double lags = model.lags();
    const double fft = 2.5 * lags * std::log2(lags);
    double operations = model.method == Method::osvd   ? (2 + model.rungs()) * fft
                        : supply_ == Supply::shared    ? 2 * frames * lags
                        : model.method == Method::csvd ? 3 * fft
                                                       : 4 * frames * frames * frames / 3;
    if (supply_ == Supply::blended) operations += 2 * frames * static_cast<double>(count_cubes(scan_.grid));
    const auto voxels = static_cast<double>(scan_.voxels);
    // The products run on tensor cores, whose rate for halves is that for bfloat16.
    const bool decomposes = model.method == Method::ssvd && supply_ != Supply::shared;
    return {.bytes = static_cast<double>(layout.bytes()),
            .operations = voxels * operations,
            .units = voxels,
            .arithmetic = decomposes ? "fp32" : "gemm_bf16"};
  }

  void run_on_host(Context& context, auto pick, auto deconvolve) const {
    if (searches_) {
      pick(scan(context), context[traits_].data(), context[picks_]);
      average(context);
    }
    deconvolve(scan(context), aifs(context, context, host_sites(context)), maps<Maps>(context));
  }

  void run_cuda(Context& context) const {
    const Launch launch = start_on_device(context);
    fastest_cuda(scan_.model.method, supply_)(launch.job, launch.workspace, context.stream());
  }

  void run_cublas(Context& context) const {
    if (supply_ != Supply::shared || scan_.model.method == Method::osvd) {
      throw Unavailable("a matrix product covers only ssvd and csvd with one AIF");
    }
    run_baseline(context, [](const Launch& /*launch*/) { return make_cublas_baseline(); });
  }

  void run_cufft(Context& context) const {
    if (scan_.model.method != Method::csvd) throw Unavailable("the FFT baseline covers only csvd");
    run_baseline(context,
                 [](const Launch& launch) { return make_cufft_baseline(launch.job.scan, launch.workspace); });
  }

  std::optional<std::string> expect_quickly(Context& context) const override {
    constexpr double kMostReferenceOperations = 2e9;
    const double frames = scan_.model.frames;
    const bool factorises = scan_.model.method == Method::ssvd && supply_ != Supply::shared;
    const double each = frames * (frames * (factorises ? 10 * frames : 30 * scan_.model.rungs()) +
                                  2 * static_cast<double>(host_sites(context).size()));
    const auto samples = std::max<std::size_t>(64, static_cast<std::size_t>(kMostReferenceOperations / each));
    if (scan_.voxels <= samples) return std::nullopt;
    run_on_host(context, cpu_picks, cpu);
    const datasets::RandomField choice(0, 0);
    std::vector<std::size_t> voxels(samples);
    for (std::size_t i = 0; i < samples; ++i) voxels[i] = choice.bits(i) % scan_.voxels;
    // If `cpu` is wrong, the whole reference has to judge after all.
    if (searches_ && !traits_agree(scan(context), context[traits_].data(), voxels)) return std::nullopt;
    const Aifs used = aifs(context, context, host_sites(context));
    if (judge_voxels(scan(context), used, maps<ConstMaps>(context), voxels, kTolerance / 2).fault)
      return std::nullopt;
    return fmt::format(
        "the cpu variant, which matches the reference on a seeded sample of {} voxels; the "
        "reference judges every voxel that differs from it",
        samples);
  }

  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double tolerance) const override {
    if (searches_ && !(std::ranges::equal(got[picks_], expected[picks_]) &&
                       std::ranges::equal(got[arteries_], expected[arteries_]))) {
      return {.error = HUGE_VAL, .fault = "other voxels were taken for arteries than the reference takes"};
    }
    const std::span<const Site> sites = sites_ ? expected[*sites_] : std::span<const Site>();
    const Judgement judgement = judge(scan(got), aifs(got, expected, sites), maps<ConstMaps>(got),
                                      maps<ConstMaps>(expected), tolerance);
    return {.error = judgement.error, .fault = judgement.fault, .ties = judgement.ties};
  }

  [[nodiscard]] Json recorded_result(const HostArrays& arrays) const override {
    const auto count = [&](Status status) { return std::ranges::count(arrays[status_], status); };
    const std::array masked{count(Status::background), count(Status::flat), count(Status::dropout)};
    return {{"voxels", scan_.voxels},  {"masked", masked[0] + masked[1] + masked[2]},
            {"background", masked[0]}, {"flat", masked[1]},
            {"dropout", masked[2]},    {"no_flow", count(Status::no_flow)}};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    Json result = recorded_result(arrays);
    std::array<Json, kMapNames.size()> medians;
#pragma omp parallel for
    for (std::size_t i = 0; i < maps_.size(); ++i) medians[i] = median_of(arrays[maps_[i]], arrays[status_]);
    for (std::size_t i = 0; i < maps_.size(); ++i)
      result[fmt::format("median_{}", kMapNames[i])] = medians[i];
    if (searches_) {
      result["aif"] =
          Json::parse(fmt::format("[{}]", fmt::join(arrays[arteries_].first(scan_.model.frames), ",")));
    }
    return result;
  }

  void write(const Request& request, const HostArrays& arrays, Output& output) const override {
    constexpr std::array kDescriptions{"CBF, ml/100 ml/min", "CBV, ml/100 ml", "MTT, s", "Tmax, s"};
    const datasets::Series* input = input_series(request);
    const auto [width, height, slices] = scan_.grid.extent;
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      if (const datasets::NiftiFile* nifti = input != nullptr ? input->nifti() : nullptr) {
        output.file(fmt::format("{}{}", kMapNames[i], nifti->extension()))
            .write(nifti->encode_map(arrays[maps_[i]], kDescriptions[i]));
      } else {
        datasets::write_npy(output.file(fmt::format("{}.npy", kMapNames[i])), arrays[maps_[i]],
                            input != nullptr ? input->volume() : datasets::Shape{slices, height, width});
      }
    }
  }

  void draw(const Request& request, const HostArrays& arrays, Picture& picture) const override {
    const datasets::Series* input = input_series(request);
    draw_maps(scan_.grid, input != nullptr && input->nifti() != nullptr,
              {arrays[maps_[0]], arrays[maps_[1]], arrays[maps_[2]], arrays[maps_[3]]}, arrays[status_],
              picture);
    if (searches_) draw_aif(arrays[arteries_].first(scan_.model.frames), scan_.model.interval, picture);
  }

 private:
  void declare_search() {
    const std::size_t cubes = supply_ == Supply::blended ? count_cubes(scan_.grid) : 0;
    if (cubes > kMostCubes) {
      throw InputError(
          "{}: it takes {} cubes of {} mm to tile it, and aif=local allows {}; check the voxel size", name_,
          cubes, kCubeSide, kMostCubes);
    }
    if (scan_.voxels >= kMostRankedVoxels)
      throw InputError("{}: it is too large to search; give --set aif=FILE", name_);
    traits_ = layout.scratch<Traits>("traits", scan_.voxels);
    tallies_ = layout.device_scratch<Tally>("tallies", cubes + 1);
    picks_ = layout.output<Picks>("picks", cubes + 1);
    arteries_ = layout.output<float>("arteries", (cubes + 1) * artery_pitch(scan_.model.frames));
    if (cubes > 0) sites_ = layout.output<Site>("sites", cubes);
  }

  [[nodiscard]] std::span<Site> host_sites(Context& context) const {
    return sites_ ? context.host(*sites_) : std::span<Site>();
  }

  [[nodiscard]] Scan scan(auto& arrays) const {
    const std::span<const float> signal = arrays[signal_];
    return {scan_.model, scan_.grid, signal.data(), signal.size() / scan_.model.frames};
  }

  template <class AnyMaps>
  [[nodiscard]] AnyMaps maps(auto& arrays) const {
    return {arrays[maps_[0]].data(), arrays[maps_[1]].data(), arrays[maps_[2]].data(),
            arrays[maps_[3]].data(), arrays[status_].data()};
  }

  /// `sites` is on the host.
  [[nodiscard]] Aifs aifs(auto& given, auto& found, std::span<const Site> sites) const {
    if (!searches_) return {supply_, given[aifs_].data(), scan_.model.conversion, smooth_};
    if (!sites_) return {supply_, found[arteries_].data()};
    return {.supply = supply_,
            .curves = found[arteries_].data() + artery_pitch(scan_.model.frames),
            .sites = found[*sites_].data(),
            .site_count = static_cast<int>(
                std::ranges::count_if(sites, [](const Site& site) { return site.share > 0; }))};
  }

  void average(Context& context) const {
    Scan on_host = scan_;
    on_host.signal = context.host(signal_).data();
    if (average_arteries(on_host, smooth_, context.host(picks_), context.host(arteries_),
                         host_sites(context)))
      return;
    throw InputError("{}: no voxel's curve looks like an artery's; check signal=, or give --set aif=FILE",
                     name_);
  }

  Launch start_on_device(Context& context) const {
    if (searches_) {
      cuda_picks(scan(context), context[traits_].data(), context[tallies_].data(), context[picks_],
                 context.stream());
      context.to_host(picks_);
      context.stage("arteries", [&] { average(context); });
      context.to_device(arteries_);
      if (sites_) context.to_device(*sites_);
    }
    const std::size_t slot = context.once<Calls>([] { return Calls{}; }).count++ % kSlots;
    const std::size_t bytes = context[workspace_].size() / kSlots;
    const Workspace workspace(context[workspace_].subspan(slot * bytes, bytes), scan_.model.frames);
    const ReadyAifs ready =
        cuda_prepare_aifs(scan(context), aifs(context, context, host_sites(context)),
                          field_ ? context[*field_].data() : nullptr, workspace, context.stream());
    return {{scan(context), ready, maps<Maps>(context)}, workspace, slot};
  }

  void run_baseline(Context& context, auto make) const {
    const Launch launch = start_on_device(context);
    const auto& baselines = context.once<Baselines>([&] { return Baselines{make(launch), make(launch)}; });
    baselines[launch.slot]->run(launch.job, launch.workspace, context.stream());
  }

  Scan scan_;
  Supply supply_;
  bool searches_;
  bool smooth_;
  std::string name_;
  Array<const float> signal_, aifs_;
  std::array<Array<float>, kMapNames.size()> maps_;
  Array<Status> status_;
  Array<Traits> traits_;
  Array<Tally> tallies_;
  Array<Picks> picks_;
  Array<float> arteries_;
  std::optional<Array<Site>> sites_;
  std::optional<Array<float>> field_;
  Array<std::byte> workspace_;
};

std::vector<Parameter> parameters() {
  const auto real = [](const char* name, const char* help, double low, double high,
                       Applies applies = Applies::always) {
    return Parameter{
        .name = name, .help = help, .applies = applies, .takes = Takes::real, .range = {low, high}};
  };
  const auto side = [](const char* name, const char* help, std::vector<Json> sizes) {
    return Parameter{.name = name,
                     .help = help,
                     .sizes = std::move(sizes),
                     .most = 1 << 16,
                     .applies = Applies::to_generated};
  };
  return {{.name = "method",
           .help = "truncated, block-circulant or oscillation-index SVD",
           .fallback = "csvd",
           .choices = {"ssvd", "csvd", "osvd"}},
          {.name = "aif",
           .help = "the arterial input: the phantom's own, found in the scan, or a file of one curve or one "
                   "per voxel",
           .fallback = "auto",
           .sizes = {"phantom", "phantom", "phantom"},
           .choices = {"phantom", "phantom-local", "auto", "local"},
           .swept = true,
           .takes = Takes::file},
          {.name = "signal",
           .help = "what the samples are; by default concentrations",
           .sizes = {"concentration", "concentration", "concentration"},
           .choices = {"ct", "mr", "concentration"}},
          real("threshold", "the cut for ssvd (0.2) and csvd (0.1); the oscillation index for osvd (0.035)",
               1e-3, 1),
          real("dt", "seconds between frames; by default the header's", 1e-3, 3600),
          real("te", "echo time in seconds, for mr", 1e-4, 1),
          {.name = "k",
           .help = "the constant K that multiplies CBF and CBV",
           .fallback = 1.0,
           .takes = Takes::real,
           .range = {1e-6, 1e3}},
          {.name = "smooth",
           .help = "whether the AIF is smoothed by (1 4 1) / 6",
           .fallback = "no",
           .choices = {"no", "yes"}},
          {.name = "baseline",
           .help = "frames before the bolus, for ct and mr; by default found in the scan",
           .most = kMostFrames - 1},
          real("background", "masks ct or mr voxels whose baseline reaches down to this", -1e12, 1e12),
          real("spacing", "voxel size in mm, for aif=local; by default the header's, or 2", 1e-3, 1e3,
               Applies::to_files),
          side("width", "the phantom's voxels across", {16, 256, 512}),
          side("height", "the phantom's voxels down", {16, 256, 512}),
          side("slices", "the phantom's slices", {2, 8, 16}),
          {.name = "frames",
           .help = "the phantom's frames",
           .sizes = {64, 64, 64},
           .least = kLeastFrames,
           .most = kMostFrames,
           .applies = Applies::to_generated}};
}

const Registration registration({
    .name = "perfusion",
    .summary = "brain perfusion maps by SVD deconvolution",
    .unit = "voxels",
    .accuracy = {.precision = "float32; float64 to factorise for ssvd",
                 .tolerance = kTolerance,
                 .ties = "a cut or a peak within rounding of a tie may go either way"},
    .parameters = parameters(),
    .make = make_problem<Perfusion>,
    .variants = {cpu_variant<Perfusion>("reference",
                                        [](const Perfusion& p, Context& c) {
                                          p.run_on_host(c, reference_picks, reference);
                                        }),
                 cpu_variant<Perfusion>("cpu", [](const Perfusion& p,
                                                  Context& c) { p.run_on_host(c, cpu_picks, cpu); }),
                 gpu_variant<Perfusion>("cuda", [](const auto& p, Context& c) { p.run_cuda(c); }),
                 gpu_variant<Perfusion>("cublas", [](const auto& p, Context& c) { p.run_cublas(c); }),
                 gpu_variant<Perfusion>("cufft", [](const auto& p, Context& c) { p.run_cufft(c); })},
    .reads = "a 4-D NIfTI series (.nii, .nii.gz), or .npy with time last",
    .writes = "a folder of maps in the input's format: cbf, cbv, mtt, tmax",
    .writes_folder = true,
    .draws = "one slice of the four maps, and an AIF that was found",
    .open = open_files,
});

}  // namespace
}  // namespace warpmark::perfusion
