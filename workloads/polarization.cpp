// A polarisation camera's raw frames to Stokes parameters, degree and angle of polarisation, and false
// colour.
#include "kernels/polarization/polarization.hpp"

#include <numbers>

#include "datasets/mosaic.hpp"
#include "harness/formats/picture.hpp"
#include "harness/workload.hpp"
#include "kernels/polarization/judge.hpp"

namespace warpmark {
namespace {

using datasets::NamedImage;
using polarization::Batch;
using polarization::Format;

/// A file's frames take the place of these parameters.
int extent(const Request& request, const char* name) {
  return (request.facts.contains(name) ? request.facts : request.params).at(name).get<int>();
}

Format format_of(const Request& request) {
  const int width = extent(request, "width");
  const int height = extent(request, "height");
  const bool is_bilinear = request.is("demosaic", "bilinear");
  const int least = is_bilinear ? 3 : 2;
  if (std::min(width, height) < least || std::max(width, height) > polarization::kMostSide) {
    throw InputError("{}frames are {}x{}, but {} demosaicing takes {} to {} pixels a side",
                     request.input ? request.input->string() + ": " : "", width, height,
                     plain_text(request.params["demosaic"]), least, polarization::kMostSide);
  }
  const int corner = request.integer("corner");
  return {.width = width,
          .height = height,
          .columns = is_bilinear ? width : width / 2,
          .rows = is_bilinear ? height : height / 2,
          .is_wide = extent(request, "bits") == 16 ? 1 : 0,
          .is_bilinear = is_bilinear ? 1 : 0,
          .column_phase = corner == 45 || corner == 0 ? 1 : 0,
          .row_phase = corner == 135 || corner == 0 ? 1 : 0};
}

struct FrameMeans {
  double s0 = 0;
  double dolp = 0;
};

Json summary(const Format& format, const std::vector<FrameMeans>& frames) {
  FrameMeans sum;
  for (const FrameMeans& frame : frames) sum = {sum.s0 + frame.s0, sum.dolp + frame.dolp};
  const auto count = static_cast<double>(frames.size());
  return {{"frames", frames.size()},
          {"columns", format.columns},
          {"rows", format.rows},
          {"mean_s0", sum.s0 / count},
          {"mean_dolp", sum.dolp / count}};
}

/// By rows, so that the rounding does not depend on the threads.
std::vector<FrameMeans> means_of(const Batch& batch) {
  const Index columns = batch.format.columns;
  std::vector<FrameMeans> lines(batch.frames * batch.format.rows);
#pragma omp parallel for schedule(static) if (batch.pixels() > (1 << 16))
  for (Index line = 0; line < std::ssize(lines); ++line) {
    double s0 = 0;
    double dolp = 0;
#pragma omp simd reduction(+ : s0, dolp)
    for (Index i = line * columns; i < (line + 1) * columns; ++i) {
      s0 += batch.s0[i];
      dolp += batch.dolp[i];
    }
    lines[line] = {s0, dolp};
  }
  std::vector<FrameMeans> frames(batch.frames);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    FrameMeans& frame = frames[line / batch.format.rows];
    frame = {frame.s0 + lines[line].s0, frame.dolp + lines[line].dolp};
  }
  const auto pixels = static_cast<double>(batch.frame_pixels());
  for (FrameMeans& frame : frames) frame = {frame.s0 / pixels, frame.dolp / pixels};
  return frames;
}

/// The files of `--output`, which grow a batch at a time.
class ImageWriter {
 public:
  explicit ImageWriter(Output& output) : table_(output.file("frames.csv")), film_(output.file("colour.ppm")) {
    for (const char* name : {"s0.npy", "s1.npy", "s2.npy", "dolp.npy", "aolp.npy", "colour.npy"})
      arrays_.push_back(&output.file(name));
    table_.write("frame,name,mean_s0,mean_dolp\n");
  }

  /// Generated frames have no `sources`.
  void append(const Batch& batch, const std::vector<FrameMeans>& means,
              const std::vector<NamedImage>* sources) {
    const auto pixels = static_cast<std::size_t>(batch.frame_pixels());
    const datasets::Shape shape{frames_ + means.size(), static_cast<std::size_t>(batch.format.rows),
                                static_cast<std::size_t>(batch.format.columns)};
    auto file = arrays_.begin();
    const auto extend = [&]<class T>(const T* values, const datasets::Shape& whole, std::size_t count) {
      const std::string header = datasets::npy_header<T>(whole);
      frames_ == 0 ? (*file)->write(header) : (*file)->rewrite_start(header);
      (*file++)->write(datasets::as_text(std::span(values, count)));
    };
    for (const float* image : {batch.s0, batch.s1, batch.s2, batch.dolp, batch.aolp})
      extend(image, shape, means.size() * pixels);
    extend(batch.colour, {shape[0], shape[1], shape[2], 3}, means.size() * pixels * 3);

    for (std::size_t i = 0; i < means.size(); ++i) {
      film_.print(FMT_COMPILE("P6\n{} {}\n255\n"), shape[2], shape[1]);
      film_.write(datasets::as_text(std::span(batch.colour + 3 * pixels * i, 3 * pixels)));
      table_.write(fmt::format("{},{},{},{}\n", frames_++,
                               sources != nullptr ? csv_cell((*sources)[i].name) : "", means[i].s0,
                               means[i].dolp));
    }
  }

 private:
  OutputFile& table_;
  OutputFile& film_;
  std::vector<OutputFile*> arrays_;
  std::size_t frames_ = 0;
};

/// Splits by frame.
struct Polarization : Problem {
  explicit Polarization(const Request& request)
      : Problem(Layout(extent(request, "frames"))), format(format_of(request)) {}

  Format format;
  datasets::Image raw_frame{
      .width = format.width, .height = format.height, .sample_bytes = 1 + format.is_wide};
  std::size_t pixels = static_cast<std::size_t>(format.columns) * format.rows;
  Array<const std::uint8_t> raw = layout.input<std::uint8_t>("raw", PerItem{raw_frame.bytes()});
  Array<float> s0 = layout.output<float>("s0", PerItem{pixels});
  Array<float> s1 = layout.output<float>("s1", PerItem{pixels});
  Array<float> s2 = layout.output<float>("s2", PerItem{pixels});
  Array<float> dolp = layout.output<float>("dolp", PerItem{pixels});
  Array<float> aolp = layout.output<float>("aolp", PerItem{pixels});
  Array<std::uint8_t> colour = layout.output<std::uint8_t>("colour", PerItem{3 * pixels});

  /// Of a `Context`, or of a copy of `HostArrays`, which shares their memory.
  Batch batch(auto&& arrays) const {
    return {{arrays[raw].data(), arrays[s0].data(), arrays[s1].data(), arrays[s2].data(), arrays[dolp].data(),
             arrays[aolp].data(), arrays[colour].data(), format},
            static_cast<Index>(arrays[s0].size() / pixels)};
  }

  void fill(const Request& request, HostArrays& arrays) const override {
    const auto* const frames = std::any_cast<std::vector<NamedImage>>(&request.opened);
    if (frames == nullptr) return datasets::generate_mosaics(request.seed(), raw_frame, arrays[raw]);
    auto next = arrays[raw].begin();
    for (const NamedImage& frame : *frames) next = std::ranges::copy(frame.image.pixels, next).out;
  }

  /// The operations are those of `bodies.h` in floating point, with a root or a division as one.
  [[nodiscard]] Work work() const override {
    const auto frames = static_cast<double>(layout.items());
    return {.bytes = static_cast<double>(layout.bytes()),
            .operations = 45 * frames * static_cast<double>(pixels),
            .units = frames};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    return summary(format, means_of(batch(HostArrays(arrays))));
  }

  void write(const Request& /*request*/, const HostArrays& arrays, Output& output) const override {
    const Batch solved = batch(HostArrays(arrays));
    ImageWriter(output).append(solved, means_of(solved), nullptr);
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    const plot::Raster raster{static_cast<std::size_t>(format.columns),
                              static_cast<std::size_t>(format.rows)};
    const auto show = [&](const char* title, Array<float> image, double factor,
                          const plot::ColourScale& scale) {
      picture.panel(title, "column", "row")
          .image(
              raster,
              [&, values = arrays[image]](std::size_t x, std::size_t y) {
                return factor * values[y * raster.columns + x];
              },
              scale);
    };
    picture.columns = 2;
    show("Intensity", s0, 1, {.label = "S0 (counts)", .palette = plot::Palette::grey, .low = 0});
    show("Degree of linear polarisation", dolp, 1, {.label = "DoLP", .low = 0, .high = 1});
    show("Angle of linear polarisation", aolp, 180 / std::numbers::pi,
         {.label = "AoLP (degrees)", .palette = plot::Palette::cyclic, .low = 0, .high = 180});
    picture.panel("Hue by angle, saturation by degree", "column", "row")
        .rgb(raster, [&, values = arrays[colour]](std::size_t x, std::size_t y) {
          const std::uint8_t* const rgb = &values[3 * (y * raster.columns + x)];
          return plot::Panel::Colour{rgb[0] / 255.0, rgb[1] / 255.0, rgb[2] / 255.0};
        });
  }

  std::optional<std::string> expect_quickly(Context& context) const override {
    const Batch whole = batch(context);
    if (whole.pixels() < (1 << 20)) return std::nullopt;
#pragma omp parallel for collapse(2) schedule(static)
    for (Index frame = 0; frame < whole.frames; ++frame) {
      for (int row = 0; row < format.rows; ++row) polarization::reference_row(whole, frame, row);
    }
    return "the reference, with its rows shared among threads";
  }

  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double tolerance) const override {
    const auto [error, fault, ties] =
        polarization::judge(batch(HostArrays(got)), batch(HostArrays(expected)), tolerance);
    return {error, fault, ties};
  }

  void report_stages(Context& context) const {
    const auto columns = static_cast<std::size_t>(format.columns);
    const FieldWindow image{.columns = columns, .rows = layout.items() * format.rows, .pitch = columns};
    context.reached(1, "stokes", {{"s0", s0, image}, {"s1", s1, image}, {"s2", s2, image}});
    context.reached(1, "degree", {{"dolp", dolp, image}});
    context.reached(1, "angle", {{"aolp", aolp, image}});
  }
};

void adopt(Request& request, std::vector<NamedImage> frames) {
  const datasets::Image& first = frames[0].image;
  request.facts = {{"width", first.width},
                   {"height", first.height},
                   {"bits", 8 * first.sample_bytes},
                   {"frames", frames.size()}};
  request.opened = std::move(frames);
}

void open_all(Request& request) {
  const std::filesystem::path path = request.input.value_or("");
  datasets::MosaicFiles files(path);
  // Superpixels have the fewest bytes of results for a raw one. A case holds them, and the expected ones.
  constexpr double kLeastGrowth = 2.0 * polarization::kResultBytesPerPixel / 8;
  std::vector<NamedImage> frames =
      files.read_next(static_cast<std::size_t>(available_host_memory() / kLeastGrowth));
  if (!files.is_finished() || frames.size() > polarization::kMostFrames) {
    throw InputError(
        "{}: `run` takes up to {} frames whose results fit in host memory; `solve` takes any number",
        path.string(), polarization::kMostFrames);
  }
  adopt(request, std::move(frames));
}

Json solve_in_batches(Request& request, PartSolver& solver, Output* output, Picture* picture) {
  // Frames have at least 4 bytes, so a part never has too many of them.
  constexpr std::size_t kPartBytes = 4 * polarization::kMostFrames;
  datasets::MosaicFiles files(request.input.value_or(""));
  std::optional<ImageWriter> writer;
  if (output != nullptr) writer.emplace(*output);
  std::vector<FrameMeans> all;
  while (!files.is_finished()) {
    adopt(request, files.read_next(kPartBytes));
    const Polarization part(request);
    require_host_memory(static_cast<double>(part.layout.host_bytes()), request.input.value_or("").string());
    HostArrays given = allocate_given(part.layout);
    part.fill(request, given);
    // Copying the results costs more than computing them, so the length of the input decides nothing.
    HostArrays solved = solver.solve(part, given, 1);
    const std::vector<FrameMeans> means = means_of(part.batch(solved));
    if (writer)
      writer->append(part.batch(solved), means, std::any_cast<std::vector<NamedImage>>(&request.opened));
    if (picture != nullptr && all.empty()) part.draw(request, solved, *picture);
    all.insert(all.end(), means.begin(), means.end());
  }
  Json answer = summary(format_of(request), all);
  answer["other_files"] = files.other_files();
  return answer;
}

/// Every variant computes all of its stages in one go.
auto staged(void (*compute)(const Batch&, Context&)) {
  return [compute](const Polarization& p, Context& c) {
    compute(p.batch(c), c);
    p.report_stages(c);
  };
}

Parameter generated(std::string name, std::string help, std::vector<Json> sizes, int most) {
  return {.name = std::move(name),
          .help = std::move(help),
          .sizes = std::move(sizes),
          .most = most,
          .applies = Applies::to_generated};
}

const Registration registration({
    .name = "polarization",
    .summary = "a polarisation camera's raw frames to Stokes, DoLP, AoLP and false colour",
    .unit = "frames",
    // In radians of the angle. It admits OpenCV's arc tangent; the other variants are within 1e-6.
    .accuracy = {.precision = "exact integers, then float32",
                 .tolerance = 1e-4,
                 .ties = "a colour halfway between two levels may take either"},
    .parameters = {{.name = "demosaic",
                    .help = "interpolate every pixel, or make one of each 2x2 cell",
                    .fallback = "bilinear",
                    .choices = {"bilinear", "superpixel"}},
                   {.name = "corner",
                    .help = "angle of the top left pixel's polariser; a crop at an odd offset changes it",
                    .fallback = 90,
                    .least = 0,
                    .choices = {90, 45, 135, 0}},
                   {.name = "bits",
                    .help = "of a generated pixel",
                    .fallback = 8,
                    .choices = {8, 16},
                    .applies = Applies::to_generated},
                   generated("frames", "generated frames", {2, 4, 16}, polarization::kMostFrames),
                   generated("width", "of a generated frame", {306, 2448, 2448}, polarization::kMostSide),
                   generated("height", "of a generated frame", {256, 2048, 2048}, polarization::kMostSide)},
    .make = make_problem<Polarization>,
    .variants = {cpu_variant<Polarization>("reference", staged([](const Batch& b, Context&) {
                                             polarization::reference(b);
                                           })),
                 cpu_variant<Polarization>("cpu",
                                           staged([](const Batch& b, Context&) { polarization::cpu(b); })),
                 cpu_variant<Polarization>("opencv",
                                           staged([](const Batch& b, Context&) { polarization::opencv(b); })),
                 gpu_variant<Polarization>("cuda",
                                           [](const Polarization& p, Context& c) {
                                             polarization::cuda(p.batch(c), c.stream());
                                             p.report_stages(c);
                                           })},
    .portable = computation<Polarization>(staged([](const Batch& b, Context& c) {
      c.loops().for_each<PolarizationArguments>(polarization_pixel_loop, b,
                                                {b.format.columns, b.frames * b.format.rows});
    })),
    .reads =
        "8-bit or 16-bit raw frames: an image (PGM, PNG, TIFF and others), a .npy stack, or a folder of them",
    .writes = "a folder: s0, s1, s2, dolp, aolp and colour as .npy, colour.ppm and frames.csv",
    .writes_folder = true,
    .draws = "the first frame's intensity, degree, angle and false colour",
    .open = open_all,
    .solve_in_parts = solve_in_batches,
    .dependencies = {{"compressed images", datasets::why_no_image_decoder}},
});

}  // namespace
}  // namespace warpmark
