// The best-fit line through each image of a set, by its colours or by its shape.
#include <fmt/ranges.h>

#include <cstring>
#include <limits>

#include "datasets/image_set.hpp"
#include "datasets/npy.hpp"
#include "harness/workload.hpp"
#include "kernels/line_fit/line_fit.hpp"
#include "workloads/linreg_image_figure.hpp"

namespace warpmark {
namespace {

using datasets::NamedImage;
using line_fit::Extent;
using line_fit::Line;
using line_fit::Points;

Points points_of(const Request& request) {
  return request.is("points", "shape") ? Points::shape : Points::colour;
}

/// Relative to the largest eigenvalue. A direction's error grows as this shrinks.
double leading_gap(const Line& line) {
  return line.eigenvalues[0] > 0 ? 1 - line.eigenvalues[1] / line.eigenvalues[0] : 0;
}

bool has_direction(const Line& line) { return leading_gap(line) > 1e-9; }

double error_of(const Line& got, const Line& expected) {
  if (got.sums != expected.sums) return std::numeric_limits<double>::infinity();
  double worst = 0;
  const auto compare = [&](const line_fit::Vector& values, const line_fit::Vector& wanted, double scale) {
    for (int i = 0; i < 3; ++i) {
      const double error = values[i] == wanted[i] ? 0 : std::abs(values[i] - wanted[i]) / scale;
      worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
    }
  };
  compare(got.mean, expected.mean, std::ranges::max(expected.mean));
  for (int i = 0; i < 3; ++i) compare(got.covariance[i], expected.covariance[i], expected.eigenvalues[0]);
  compare(got.eigenvalues, expected.eigenvalues, expected.eigenvalues[0]);
  if (has_direction(expected)) compare(got.direction, expected.direction, 1 / leading_gap(expected));
  return worst;
}

/// Writes lines as `result` and `--output` give them.
class LineWriter {
 public:
  explicit LineWriter(Points points) : axes_(points == Points::colour ? "rgb" : "xy") {}

  [[nodiscard]] Json describe(const std::string& name, const Line& line) const {
    const std::uint64_t count = line.sums[line_fit::kCount];
    const auto listed = [this](const line_fit::Vector& values) {
      return Json(std::span(values).first(axes_.size()));
    };
    Json covariance;
    for (std::size_t i = 0; i < axes_.size() && count > 1; ++i)
      covariance.push_back(listed(line.covariance[i]));
    const char* const note =
        count < 2 ? "no line: fewer than 2 points" : "no line: the leading eigenvalues are equal";
    return {{"name", name},
            {"points", count},
            {"mean", count > 0 ? listed(line.mean) : Json()},
            {"covariance", std::move(covariance)},
            {"eigenvalues", count > 1 ? listed(line.eigenvalues) : Json()},
            {"eigenvalue", count > 1 ? Json(line.eigenvalues[0]) : Json()},
            {"direction", has_direction(line) ? listed(line.direction) : Json()},
            {"note", has_direction(line) ? Json() : Json(note)}};
  }

  /// `images` come from `describe`.
  void write(const Json& images, Output& output) const {
    const std::vector<std::string> names = column_names();
    OutputFile& file = output.file();
    file.write(output.is_npy() ? datasets::npy_header<double>({images.size(), names.size()})
                               : fmt::format("name,{}\n", fmt::join(names, ",")));
    for (const Json& image : images) {
      const std::vector<double> cells = row_of(image);
      if (output.is_npy()) {
        file.write(datasets::as_text(std::span(cells)));
        continue;
      }
      file.write(csv_cell(plain_text(image["name"])));
      for (const double cell : cells)
        std::isnan(cell) ? file.write(",") : file.print(FMT_COMPILE(",{}"), cell);
      file.write("\n");
    }
  }

 private:
  [[nodiscard]] std::vector<std::string> column_names() const {
    std::vector<std::string> names{"points"};
    for (const char axis : axes_) names.push_back(fmt::format("mean_{}", axis));
    for (const char axis : axes_) names.push_back(fmt::format("direction_{}", axis));
    for (std::size_t i = 0; i < axes_.size(); ++i) names.push_back(fmt::format("eigenvalue_{}", i + 1));
    for (const char row : axes_) {
      for (const char column : axes_) names.push_back(fmt::format("covariance_{}{}", row, column));
    }
    return names;
  }

  [[nodiscard]] std::vector<double> row_of(const Json& image) const {
    std::vector<double> cells{image["points"].get<double>()};
    const auto add = [&](const Json& values) {
      for (std::size_t i = 0; i < axes_.size(); ++i)
        cells.push_back(values.is_null() ? std::nan("") : values[i].get<double>());
    };
    for (const char* key : {"mean", "direction", "eigenvalues"}) add(image[key]);
    const Json& covariance = image["covariance"];
    for (std::size_t i = 0; i < axes_.size(); ++i) add(covariance.is_null() ? covariance : covariance[i]);
    return cells;
  }

  std::string_view axes_;
};

/// Splits by image where all are of one size.
class LineFit : public Problem {
 public:
  explicit LineFit(const Request& request)
      : points(points_of(request)), names_(member(request.facts, "names")) {
    if (names_.is_null()) {
      const auto count = request.integer<std::size_t>("images");
      const Extent each = extent_of(request.integer("width"), request.integer("height"));
      require_host_memory(static_cast<double>(count) * sizeof(Line), "linreg-image");
      for (std::size_t i = 0; i < count; ++i) append(each);
    } else {
      for (const Json& size : request.facts["sizes"]) append(extent_of(size[0], size[1]));
    }
    const auto groups = [](const Extent& image) { return image.end_group() - image.first_group; };
    const std::size_t bytes = line_fit::group_bytes(points);
    const auto declare = [this](auto pixel_count, auto image_count) {
      pixels = layout.input<std::uint8_t>("pixels", pixel_count);
      images = layout.input<Extent>("images", image_count);
      lines = layout.output<Line>("lines", image_count);
      sums = layout.device_scratch<line_fit::Sums>("sums", image_count);
    };
    const auto [least, most] = std::ranges::minmax(extents_, {}, groups);
    if (groups(least) == groups(most) && extents_.size() > 1) {
      layout = Layout(extents_.size());
      declare(PerItem{groups(most) * bytes}, PerItem{1});
    } else {
      declare(extents_.back().end_group() * bytes, extents_.size());
    }
  }

  void fill(const Request& request, HostArrays& arrays) const override {
    std::ranges::copy(extents_, arrays[images].begin());
    const auto* const files = std::any_cast<std::vector<NamedImage>>(&request.opened);
    const std::size_t channels = line_fit::channels_of(points);
    constexpr std::size_t kEnoughToShare = 32;
#pragma omp parallel for schedule(dynamic) if (extents_.size() >= kEnoughToShare)
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      const datasets::Image image = files != nullptr
                                        ? (*files)[i].image
                                        : datasets::Image{request.integer("width"), request.integer("height"),
                                                          static_cast<int>(channels)};
      const std::size_t bytes = line_fit::group_bytes(points);
      std::uint8_t* const first = &arrays[pixels][extents_[i].first_group * bytes];
      const std::size_t row_bytes =
          points == Points::shape ? extents_[i].row_groups * bytes : image.width * channels;
      // The padding is the end of each row's last group, or of the image's.
      for (std::size_t row = points == Points::shape ? 0 : extents_[i].rows - 1; row < extents_[i].rows;
           ++row) {
        std::memset(first + ((row + 1) * extents_[i].row_groups - 1) * bytes, 0, bytes);
      }
      files != nullptr ? datasets::copy_image(image, channels, first, row_bytes)
                       : datasets::generate_image(request.seed(), i, image, first, row_bytes);
    }
  }

  [[nodiscard]] Work work() const override {
    double count = 0;
    for (const Extent& image : extents_) count += static_cast<double>(image.pixels);
    return {.bytes = count * static_cast<double>(line_fit::channels_of(points)),
            .operations = count * (points == Points::colour ? 15 : 4),
            .units = count,
            .arithmetic = "int32"};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    return first_results(arrays, extents_.size());
  }

  [[nodiscard]] Json recorded_result(const HostArrays& arrays) const override {
    constexpr std::size_t kMostRecorded = 16;
    return first_results(arrays, std::min(kMostRecorded, extents_.size()));
  }

  void write(const Request& /*request*/, const HostArrays& arrays, Output& output) const override {
    LineWriter(points).write(result(arrays)["images"], output);
  }

  void draw(const Request& request, const HostArrays& arrays, Picture& picture) const override {
    line_fit::LineFigure figure(points, picture);
    add_to(figure, request, arrays);
  }

  void add_to(line_fit::LineFigure& figure, const Request& request, const HostArrays& arrays) const {
    for (std::size_t i = 0; i < extents_.size() && !figure.is_full(); ++i) {
      const Json size = names_.is_null() ? Json{request.params["width"], request.params["height"]}
                                         : request.facts["sizes"][i];
      figure.add(name_of(i), {size[0].get<std::size_t>(), size[1].get<std::size_t>()},
                 &arrays[pixels][extents_[i].first_group * line_fit::group_bytes(points)], arrays[lines][i],
                 has_direction(arrays[lines][i]));
    }
  }

  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double tolerance) const override {
    Verdict verdict;
    for (std::size_t i = 0; i < extents_.size() && !verdict.fault; ++i) {
      const Line& found = got[lines][i];
      const Line& wanted = expected[lines][i];
      verdict.error = std::max(verdict.error, error_of(found, wanted));
      if (verdict.error <= tolerance) continue;
      verdict.fault =
          found.sums == wanted.sums
              ? fmt::format("the line of image {} is off by {:.3g}", i, verdict.error)
              : fmt::format("the sums of image {} are {}, expected {}", i, found.sums, wanted.sums);
    }
    return verdict;
  }

  line_fit::Batch batch(Context& context) const { return {points, context[pixels], context[images]}; }

  Points points;
  Array<const std::uint8_t> pixels;
  Array<const Extent> images;
  Array<Line> lines;
  Array<line_fit::Sums> sums;

 private:
  [[nodiscard]] Extent extent_of(std::uint32_t width, std::uint32_t height) const {
    const std::uint64_t area = std::uint64_t{width} * height;
    const auto groups = [](std::uint64_t count) {
      return static_cast<std::uint32_t>(divide_up(count, line_fit::kGroupPixels));
    };
    return points == Points::shape ? Extent{0, groups(width), height, area}
                                   : Extent{0, 1, groups(area), area};
  }

  void append(Extent image) {
    image.first_group = extents_.empty() ? 0 : extents_.back().end_group();
    extents_.push_back(image);
  }

  [[nodiscard]] std::string name_of(std::size_t image) const {
    return names_.is_null() ? std::to_string(image) : plain_text(names_[image]);
  }

  [[nodiscard]] Json first_results(const HostArrays& arrays, std::size_t count) const {
    Json described = Json::array();
    for (std::size_t i = 0; i < count; ++i) {
      described.push_back(LineWriter(points).describe(name_of(i), arrays[lines][i]));
    }
    Json answer;
    answer["images"] = std::move(described);
    return answer;
  }

  Json names_;
  std::vector<Extent> extents_;
};

void adopt(Request& request, std::vector<NamedImage> images) {
  request.facts = {{"names", Json::array()}, {"sizes", Json::array()}};
  for (const auto& [name, image] : images) {
    const bool fits = points_of(request) == Points::shape
                          ? std::max(image.width, image.height) <= line_fit::kMostShapeSide
                          : image.area() <= std::uint64_t{1} << 32;
    if (!fits) {
      throw InputError("{}: {} x {} pixels; the limit is 65,536 a side for shape, and 2^32 in all for colour",
                       name, image.width, image.height);
    }
    request.facts["names"].push_back(name);
    request.facts["sizes"].push_back({image.width, image.height});
  }
  request.opened = std::move(images);
}

void open_all(Request& request) {
  const std::filesystem::path path = request.input.value_or("");
  datasets::ImageSet set(path);
  // The decoded images, the shared input and a worker's copy.
  adopt(request, set.read_next(static_cast<std::size_t>(available_host_memory() / 3)));
  if (set.share_read() < 1) {
    throw InputError("{}: the decoded images do not fit in host memory; `solve` takes any number",
                     path.string());
  }
}

Json solve_in_batches(Request& request, PartSolver& solver, Output* output, Picture* picture) {
  constexpr std::size_t kBatchBytes = std::size_t{32} << 20;
  datasets::ImageSet set(request.input.value_or(""));
  Json answer{{"images", Json::array()}, {"other_files", set.other_files()}};
  std::optional<line_fit::LineFigure> figure;
  if (picture != nullptr) figure.emplace(points_of(request), *picture);
  while (set.share_read() < 1) {
    adopt(request, set.read_next(kBatchBytes));
    const LineFit part(request);
    HostArrays given = allocate_given(part.layout);
    part.fill(request, given);
    request.opened.reset();
    const HostArrays solved = solver.solve(part, given, 1 / set.share_read());
    if (figure) part.add_to(*figure, request, solved);
    Json found = part.result(solved);
    for (Json& image : found["images"]) answer["images"].push_back(std::move(image));
  }
  if (output != nullptr) LineWriter(points_of(request)).write(answer["images"], *output);
  return answer;
}

Variant on_host(std::string name, void (*fit)(const line_fit::Batch&, Line*)) {
  return cpu_variant<LineFit>(std::move(name),
                              [fit](const LineFit& p, Context& c) { fit(p.batch(c), c[p.lines].data()); });
}

Parameter side(std::string name, std::vector<Json> sizes) {
  return {.name = std::move(name),
          .help = "of each generated image",
          .sizes = std::move(sizes),
          .most = line_fit::kMostShapeSide,
          .applies = Applies::to_generated};
}

const Registration registration({
    .name = "linreg-image",
    .summary = "mean, covariance and best-fit line of each image in a set",
    .unit = "pixels",
    .accuracy = {.precision = "exact integer sums, then float64",
                 .tolerance = 1e-13,
                 .ties = "equal leading eigenvalues leave the direction open"},
    .parameters = {{.name = "points",
                    .help = "every pixel's red, green and blue, or the place of each pixel of 128 or more",
                    .fallback = "colour",
                    .choices = {"colour", "shape"},
                    .swept = true},
                   {.name = "images",
                    .help = "generated images",
                    .sizes = {4, 32, 64},
                    .most = 1 << 24,
                    .applies = Applies::to_generated},
                   side("width", {256, 1920, 2048}),
                   side("height", {256, 1080, 2048})},
    .make = make_problem<LineFit>,
    .variants = {on_host("reference", line_fit::reference), on_host("cpu", line_fit::cpu),
                 on_host("opencv", line_fit::opencv),
                 gpu_variant<LineFit>("cuda",
                                      [](const LineFit& p, Context& c) {
                                        line_fit::cuda(p.batch(c), c[p.sums].data(), c[p.lines].data(),
                                                       c.stream());
                                      })},
    .reads = "an 8-bit image (Netpbm, PNG, JPEG, TIFF, .npy and others), or a folder of them",
    .writes = "CSV or .npy: a row for each image",
    .draws = "the first four images, each with its line",
    .open = open_all,
    .solve_in_parts = solve_in_batches,
    .dependencies = {{"compressed images", datasets::why_no_image_decoder}},
});

}  // namespace
}  // namespace warpmark
