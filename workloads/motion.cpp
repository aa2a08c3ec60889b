// Block-matching motion estimation: each frame against the one before it.
#include "kernels/motion/motion.hpp"

#include "datasets/npy.hpp"
#include "datasets/random.hpp"
#include "datasets/video.hpp"
#include "harness/formats/picture.hpp"
#include "harness/workload.hpp"

namespace warpmark {
namespace {

using motion::Match;
using motion::Search;

motion::Geometry geometry_of(const Request& request) {
  const int block = request.integer("block");
  const int width = request.integer("width");
  const int height = request.integer("height");
  if (std::min(width, height) < block) {
    throw InputError("{}frames of {}x{} hold no whole block of {}",
                     request.input ? request.input->string() + ": " : "", width, height, block);
  }
  return {block, request.integer("range"), width / block, height / block};
}

std::string header_for(const Output& output, std::size_t rows) {
  return output.is_npy() ? datasets::npy_header<std::int32_t>({rows, 6}) : "frame,x,y,dx,dy,sad\n";
}

/// Splits by pairs of frames; neighbouring pairs share one, which is the halo.
struct Motion : Problem {
  explicit Motion(const Request& request)
      : Problem(Layout(request.integer<std::size_t>("frames") - 1)),
        geometry(geometry_of(request)),
        search(request.is("search", "full") ? Search::full : Search::diamond) {
    if (search == Search::full)
      keys = layout.device_scratch<std::uint64_t>("keys", PerItem{geometry.blocks()});
  }

  motion::Geometry geometry;
  Search search;
  Array<const std::uint8_t> frames =
      layout.input<std::uint8_t>("frames", PerItem{geometry.pixels(), geometry.pixels()});
  Array<Match> matches = layout.output<Match>("matches", PerItem{geometry.blocks()});
  Array<std::uint64_t> keys;

  [[nodiscard]] datasets::LumaPlane plane(std::span<std::uint8_t> pixels, std::size_t frame) const {
    return {&pixels[frame * geometry.pixels()], geometry.width(), geometry.height()};
  }

  void fill(const Request& request, HostArrays& arrays) const override {
    if (!request.input)
      return datasets::generate_clip(request.seed(), geometry.width(), geometry.height(), arrays[frames]);
    const auto video = datasets::open_video(*request.input);
    for (std::size_t frame = 0; frame <= layout.items(); ++frame) {
      if (!video->read(plane(arrays[frames], frame)))
        throw InputError("{}: the file changed", request.input->string());
    }
  }

  /// Diamond search depends on the content; 13 points is what a block costs if it does not move.
  [[nodiscard]] Work work() const override {
    const auto candidates = [](int count, auto reach) {
      double sum = 0;
      for (int i = 0; i < count; ++i) sum += reach(i).high - reach(i).low + 1;
      return sum;
    };
    const double points = search == Search::diamond
                              ? 13.0 * static_cast<double>(geometry.blocks())
                              : candidates(geometry.columns, [&](int i) { return geometry.reach_x(i); }) *
                                    candidates(geometry.rows, [&](int i) { return geometry.reach_y(i); });
    const auto pairs = static_cast<double>(layout.items());
    return {.bytes = static_cast<double>(layout.arrays()[frames.index].bytes() +
                                         layout.arrays()[matches.index].bytes()),
            .operations = pairs * points * geometry.block * geometry.block,
            .units = pairs,
            .arithmetic = "byte_sad"};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    std::vector<std::uint64_t> totals(layout.items());
    for (std::size_t pair = 0; pair < totals.size(); ++pair) {
      for (const Match& match : arrays[matches].subspan(pair * geometry.blocks(), geometry.blocks())) {
        totals[pair] += match.sad;
      }
    }
    return {{"total_sad", totals}};
  }

  void write(const Request& /*request*/, const HostArrays& arrays, Output& output) const override {
    output.file().write(header_for(output, arrays[matches].size()));
    write_rows(arrays, 1, output);
  }

  void write_rows(const HostArrays& arrays, std::size_t first_frame, Output& output) const {
    const bool is_npy = output.is_npy();
    const Match* match = arrays[matches].data();
    for (std::size_t frame = first_frame; frame < first_frame + layout.items(); ++frame) {
      for (int y = 0; y < geometry.height(); y += geometry.block) {
        for (int x = 0; x < geometry.width(); x += geometry.block, ++match) {
          if (is_npy) {
            const std::array<std::int32_t, 6> row{
                static_cast<std::int32_t>(frame),     x, y, match->dx, match->dy,
                static_cast<std::int32_t>(match->sad)};
            output.file().write(datasets::as_text<const std::int32_t>(row));
          } else {
            output.file().print(FMT_COMPILE("{},{},{},{},{},{}\n"), frame, x, y, match->dx, match->dy,
                                match->sad);
          }
        }
      }
    }
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    const std::size_t pair = layout.items() / 2;
    draw_vectors(arrays, pair, pair + 1, picture);
    draw_differences(result(arrays)["total_sad"], picture);
  }

  /// `frame` is the number in the whole clip of the pair's later frame.
  void draw_vectors(const HostArrays& arrays, std::size_t pair, std::size_t frame, Picture& picture) const {
    const auto luma = arrays[frames].subspan((pair + 1) * geometry.pixels());
    const auto found = arrays[matches].subspan(pair * geometry.blocks());
    const plot::Raster pixels{static_cast<std::size_t>(geometry.width()),
                              static_cast<std::size_t>(geometry.height())};
    const plot::Raster blocks{static_cast<std::size_t>(geometry.columns),
                              static_cast<std::size_t>(geometry.rows), pixels.cell_bounds()};
    const auto vector = [&](std::size_t column, std::size_t row) {
      const Match& match = found[row * blocks.columns + column];
      return plot::Point{static_cast<double>(match.dx), static_cast<double>(match.dy)};
    };
    picture.columns = 1;
    picture
        .panel(fmt::format("Frame {}: from each block to its match in frame {}", frame, frame - 1),
               "x (pixels)", "y (pixels)")
        .image(pixels, [&](std::size_t x, std::size_t y) { return luma[y * pixels.columns + x]; },
               {.palette = plot::Palette::grey, .low = 0, .high = 255})
        .arrows(blocks, vector, "px");
  }

  void draw_differences(const Json& totals, Picture& picture) const {
    if (totals.size() < 2) return;
    picture.panel("What the matches leave unexplained", "frame", "SAD per pixel (grey levels)")
        .line(totals.size(), [&](std::size_t pair) {
          return plot::Point{static_cast<double>(pair + 1),
                             totals[pair].get<double>() / static_cast<double>(geometry.pixels())};
        });
  }

  std::optional<std::string> expect_quickly(Context& context) const override {
    constexpr double kMostReferenceOperations = 4e9;
    const double operations = work().operations;
    if (operations <= kMostReferenceOperations) return std::nullopt;
    run_cpu(context);
    const motion::Clip whole = clip(context);
    const auto samples =
        static_cast<std::size_t>(static_cast<double>(whole.blocks()) * kMostReferenceOperations / operations);
    const datasets::RandomField choice(0, 0);
    bool agrees = true;
#pragma omp parallel for reduction(&& : agrees)
    for (std::size_t i = 0; i < samples; ++i) {
      const std::size_t index = choice.bits(i) % whole.blocks();
      agrees =
          agrees && context[matches][index] == motion::reference_match(geometry, whole.block(index), search);
    }
    // If `cpu` is wrong, the whole reference has to judge after all.
    if (!agrees) return std::nullopt;
    return fmt::format("the cpu variant, which equals the reference on a seeded sample of {} blocks",
                       samples);
  }

  motion::Clip clip(Context& context) const {
    return {geometry, context[frames].data(), context[matches].size() / geometry.blocks()};
  }

  void run_cpu(Context& context) const {
    (search == Search::full ? motion::cpu_full : motion::cpu_diamond)(clip(context), context[matches].data());
  }
};

/// Returns the video, and how many frames of it are wanted at most.
std::pair<std::unique_ptr<datasets::Video>, std::size_t> open_clip(Request& request) {
  auto video = datasets::open_video(request.input.value_or(""));
  request.params["width"] = video->width();
  request.params["height"] = video->height();
  return {std::move(video), request.params.value("frames", std::numeric_limits<std::size_t>::max())};
}

void require_frames(const Request& request, std::size_t found, std::size_t wanted) {
  const std::string name = request.input.value_or("").string();
  if (found < 2) throw InputError("{}: motion needs at least 2 frames, and the clip has {}", name, found);
  if (wanted != std::numeric_limits<std::size_t>::max() && found < wanted) {
    throw InputError("{}: {} frames were asked for, but the clip has {}", name, wanted, found);
  }
}

void count_frames(Request& request) {
  const auto [video, wanted] = open_clip(request);
  std::size_t found = std::min(wanted, video->frames());
  // A timed sample starts with all of its input in memory, and a worker holds a second copy.
  require_host_memory(2 * static_cast<double>(found) * video->width() * video->height(),
                      request.input.value_or("").string() + " (time fewer frames with --set frames=N)");
  if (!video->is_count_exact()) {
    for (found = 0; found < wanted && video->read({});) ++found;
  }
  require_frames(request, found, wanted);
  request.params["frames"] = found;
}

/// Takes a window of frames at a time, each starting with the last frame of the one before.
Json solve_in_windows(Request& request, PartSolver& solver, Output* output, Picture* picture) {
  constexpr std::size_t kWindowPixels = std::size_t{32} << 20;
  const auto [video, wanted] = open_clip(request);
  require_frames(request, video->frames(), wanted);
  const std::size_t expected = std::min(wanted, video->frames());
  const std::size_t pixels = geometry_of(request).pixels();
  const std::size_t window = std::clamp<std::size_t>(kWindowPixels / pixels, 2, expected);
  request.params["frames"] = window;
  const Motion whole_window(request);
  HostArrays given = allocate_given(whole_window.layout);
  const std::span<std::uint8_t> frames = given[whole_window.frames];

  Json totals = Json::array();
  if (output != nullptr) output->file().write(header_for(*output, 0));
  for (std::size_t held = 0;; held = 1) {
    while (held < window && totals.size() + held < wanted && video->read(whole_window.plane(frames, held)))
      ++held;
    if (held < 2) break;
    request.params["frames"] = held;
    const Motion part(request);
    given.buffers[part.frames.index].bytes = std::as_writable_bytes(frames.first(held * pixels));
    const HostArrays solved =
        solver.solve(part, given, static_cast<double>(expected) / static_cast<double>(window));
    if (output != nullptr) part.write_rows(solved, totals.size() + 1, *output);
    const std::size_t middle = (expected - 1) / 2;
    if (picture != nullptr && middle >= totals.size() && middle < totals.size() + held - 1)
      part.draw_vectors(solved, middle - totals.size(), middle + 1, *picture);
    const Json result = part.result(solved);
    totals.insert(totals.end(), result["total_sad"].begin(), result["total_sad"].end());
    std::ranges::copy(frames.subspan((held - 1) * pixels, pixels), frames.begin());
  }
  request.params["frames"] = totals.size() + 1;
  require_frames(request, totals.size() + 1, wanted);
  if (output != nullptr && output->is_npy()) {
    output->file().rewrite_start(header_for(*output, totals.size() * whole_window.geometry.blocks()));
  }
  if (picture != nullptr) whole_window.draw_differences(totals, *picture);
  return {{"total_sad", totals}};
}

const Registration registration({
    .name = "motion",
    .summary = "block-matching motion estimation on 8-bit luma",
    .unit = "frames",
    .accuracy = {.precision = "exact integers", .ties = "the zero vector, then the candidate tried first"},
    .parameters = {{.name = "search",
                    .help = "method",
                    .fallback = "full",
                    .choices = {"full", "diamond"},
                    .swept = true},
                   {.name = "block", .help = "side of a block", .fallback = 16, .choices = {8, 16, 32}},
                   {.name = "range",
                    .help = "largest displacement",
                    .fallback = 7,
                    .sizes = {7, 32, 32},
                    .least = 0,
                    .most = motion::kMostRange},
                   {.name = "width",
                    .help = "frame width",
                    .sizes = {352, 1280, 1920},
                    .most = datasets::kMostFrameSide,
                    .applies = Applies::to_generated},
                   {.name = "height",
                    .help = "frame height",
                    .sizes = {288, 720, 1088},
                    .most = datasets::kMostFrameSide,
                    .applies = Applies::to_generated},
                   {.name = "frames",
                    .help = "frames; of a file, the first so many, and by default all",
                    .sizes = {4, 33, 33},
                    .least = 2,
                    .most = 1 << 30}},
    .make = make_problem<Motion>,
    .variants = {cpu_variant<Motion>("reference",
                                     [](const Motion& p, Context& c) {
                                       motion::reference(p.clip(c), p.search, c[p.matches].data());
                                     }),
                 cpu_variant<Motion>("cpu", [](const Motion& p, Context& c) { p.run_cpu(c); }),
                 gpu_variant<Motion>("cuda",
                                     [](const Motion& p, Context& c) {
                                       if (p.search == Search::diamond) {
                                         motion::cuda_diamond(p.clip(c), c[p.matches].data(), c.stream());
                                       } else {
                                         motion::cuda_full(p.clip(c), c[p.keys].data(), c[p.matches].data(),
                                                           c.stream());
                                       }
                                     })},
    .reads = "Y4M, .npy, or any video that FFmpeg's libraries decode",
    .writes = "CSV or .npy: frame, x, y, dx, dy, sad",
    .draws = "the middle frame with its vectors, and each frame's SAD",
    .open = count_frames,
    .solve_in_parts = solve_in_windows,
    .dependencies = {{"compressed video", datasets::why_no_video_decoder}},
});

}  // namespace
}  // namespace warpmark
