#include "workloads/snn_input.hpp"

#include <algorithm>
#include <cmath>

#include "datasets/glyphs.hpp"
#include "datasets/npy.hpp"
#include "datasets/random.hpp"

namespace warpmark::snn {
namespace {

using datasets::Glyphs;

struct Recognition {
  Glyphs image;
  Glyphs templates;
};

void open_image(Request& request, const std::filesystem::path& path) {
  std::optional<datasets::Ink> ink;
  if (!request.is("ink", "auto"))
    ink = request.is("ink", "dark") ? datasets::Ink::dark : datasets::Ink::light;
  Glyphs image = datasets::read_glyph(path, ink, kMostNeurons);
  const auto file = request.files.find("templates");
  Glyphs templates = file == request.files.end()
                         ? datasets::draw_templates(image)
                         : datasets::read_templates(file->second, image, kMostClasses);
  const ModelSettings& model = model_of(request);
  if (!request.params.contains("steps")) {
    request.params["steps"] =
        std::lround(model.recognition_steps * std::max(1.0, model.dt / time_step_of(request)));
  }
  request.params["neurons"] = image.pixels();
  request.params["classes"] = templates.count;
  request.facts = {{"ink", image.ink == datasets::Ink::dark ? "dark" : "light"},
                   {"drawn", file == request.files.end()}};
  request.opened = Recognition{std::move(image), std::move(templates)};
}

/// The arrays' shapes set the size of the network.
void open_arrays(Request& request) {
  const auto currents = request.files.find("currents");
  if (currents != request.files.end()) {
    const std::size_t neurons = datasets::NpyFile(currents->second).size();
    if (neurons > kMostNeurons) {
      throw InputError("{}: {} currents are more than the limit of {}", currents->second.string(), neurons,
                       kMostNeurons);
    }
    request.params["neurons"] = neurons;
  }
  const auto weights = request.files.find("weights");
  if (weights == request.files.end()) return;
  const datasets::Shape shape = datasets::NpyFile(weights->second).shape();
  if (shape.size() != 2 || shape[0] > kMostNeurons || shape[1] > kMostClasses) {
    throw InputError("{}: its shape is {}, but weights are neurons x classes, at most {} x {}",
                     weights->second.string(), datasets::shape_text(shape), kMostNeurons, kMostClasses);
  }
  if (currents != request.files.end() && shape[0] != request.integer<std::size_t>("neurons")) {
    throw InputError("{}: it has weights for {} neurons, but {} has currents for {}",
                     weights->second.string(), shape[0], currents->second.string(),
                     request.integer("neurons"));
  }
  request.params["neurons"] = shape[0];
  request.params["classes"] = shape[1];
}

void fill_from_glyphs(const Recognition& glyphs, float current, std::span<float> currents,
                      std::span<std::int8_t> weights) {
  const Glyphs& image = glyphs.image;
  const Glyphs& templates = glyphs.templates;
  const auto classes = static_cast<std::size_t>(templates.count);
  const std::size_t scale = image.width / templates.width;
  const std::size_t row_length = image.width * classes;
  std::ranges::transform(image.on, currents.begin(),
                         [current](std::uint8_t on) { return on != 0 ? current : 0; });
#pragma omp parallel for schedule(static)
  for (int y = 0; y < templates.height; ++y) {
    const auto width = static_cast<std::size_t>(templates.width);
    std::int8_t* row = &weights[y * scale * row_length];
    for (std::size_t c = 0; c < classes; ++c) {
      const std::uint8_t* on = &templates[static_cast<int>(c)][y * width];
      for (std::size_t x = 0; x < width; ++x)
        row[x * scale * classes + c] = static_cast<std::int8_t>(2 * on[x] - 1);
    }
    // Each pixel of the templates covers a square of the image.
    for (std::size_t x = 0; x < width && scale > 1; ++x) {
      std::int8_t* first = row + x * scale * classes;
      for (std::size_t copy = 1; copy < scale; ++copy) std::copy_n(first, classes, first + copy * classes);
    }
    for (std::size_t copy = 1; copy < scale; ++copy) std::copy_n(row, row_length, row + copy * row_length);
  }
}

void generate_currents(std::uint64_t seed, float highest, std::span<float> currents) {
  datasets::fill_uniform(currents, datasets::RandomField(seed, 0));
  for (float& current : currents) current = (current - 1) * highest;
}

/// The lowest weight of a class is -128 to -33, so that some classes are driven hard and some hardly at all.
void generate_weights(std::uint64_t seed, std::size_t classes, std::span<std::int8_t> weights) {
  const datasets::RandomField field(seed, 1);
  std::vector<int> lowest(classes);
  for (std::size_t c = 0; c < classes; ++c) lowest[c] = datasets::RandomField(seed, 2).between(c, -128, -33);
#pragma omp parallel for schedule(static)
  for (std::size_t first = 0; first < weights.size(); first += classes) {
    for (std::size_t c = 0; c < classes; ++c)
      weights[first + c] = static_cast<std::int8_t>(field.between(first + c, lowest[c], 127));
  }
}

void read_currents(const std::filesystem::path& path, const ModelSettings& model, std::span<float> currents) {
  const datasets::NpyFile file(path);
  file.read(currents);
  const float limit = 100 * model.current;
  for (std::size_t i = 0; i < currents.size(); ++i) {
    if (std::abs(currents[i]) <= limit) continue;
    throw InputError("{}: element {} is {}, but a current for {} is from -{} to {}", path.string(),
                     datasets::index_text(file.shape(), i), currents[i], model.name, limit, limit);
  }
}

void read_weights(const std::filesystem::path& path, std::size_t classes, std::span<std::int8_t> weights) {
  constexpr std::size_t kNeuronsAtOnce = 1 << 14;
  const datasets::NpyFile file(path);
  std::vector<std::int32_t> part;
  for (std::size_t first = 0; first < weights.size(); first += part.size()) {
    part.resize(std::min(kNeuronsAtOnce * classes, weights.size() - first));
    file.read(std::span(part), first / classes);
    for (std::size_t i = 0; i < part.size(); ++i) {
      weights[first + i] = static_cast<std::int8_t>(part[i]);
      if (weights[first + i] == part[i]) continue;
      throw InputError("{}: element {} is {}, but a weight is from -128 to 127", path.string(),
                       datasets::index_text(file.shape(), first + i), part[i]);
    }
  }
}

/// A class's positive weights together carry the charge. For a template they number its pixels with ink.
void set_gains(const Request& request, std::span<const std::int8_t> weights, std::span<double> gains) {
  const std::size_t classes = gains.size();
  // So many neurons' weights sum in 16 bits, which takes a quarter of the vectors.
  const std::size_t part = 256 * classes;
  std::vector<std::int64_t> totals(2 * classes);
  std::int64_t* of_sign = totals.data();
#pragma omp parallel for schedule(static) reduction(+ : of_sign[ : 2 * classes])
  for (std::size_t first = 0; first < weights.size(); first += part) {
    std::vector<std::uint16_t> partial(2 * classes);
    for (std::size_t row = first; row < std::min(first + part, weights.size()); row += classes) {
#pragma omp simd
      for (std::size_t c = 0; c < classes; ++c) {
        partial[c] += std::max<int>(weights[row + c], 0);
        partial[classes + c] += std::max(-weights[row + c], 0);
      }
    }
    for (std::size_t i = 0; i < partial.size(); ++i) of_sign[i] += partial[i];
  }
  for (std::size_t c = 0; c < classes; ++c) {
    // Only a file's weights can be this lopsided.
    if (std::max(totals[c], totals[classes + c]) > std::numeric_limits<std::int32_t>::max()) {
      throw InputError("{}: the weights of one sign in column {} sum to 2^31 or more",
                       request.files.at("weights").string(), c);
    }
    gains[c] = charge_of(request) / time_step_of(request) / std::max(static_cast<double>(totals[c]), 1.0);
  }
}

}  // namespace

const ModelSettings& model_of(const Request& request) {
  return *std::ranges::find_if(kModels,
                               [&](const ModelSettings& model) { return request.is("model", model.name); });
}

double time_step_of(const Request& request) {
  const ModelSettings& model = model_of(request);
  const double dt = request.params.value("dt", model.dt);
  if (dt <= model.longest_dt) return dt;
  throw InputError("dt={} is unstable for {}: forward Euler needs a time step of at most {} ms", dt,
                   model.name, model.longest_dt);
}

double charge_of(const Request& request) {
  // Spikes that are spread in time, or a font that differs from the image's, deliver only a part of it.
  constexpr double kPartialMatch = 4;
  return request.params.value(
      "charge", model_of(request).charge * (request.params.contains("templates") ? 1 : kPartialMatch));
}

void open_files(Request& request) {
  request.input ? open_image(request, *request.input) : open_arrays(request);
}

void fill_network(const Request& request, std::span<float> currents, std::span<std::int8_t> weights,
                  std::span<double> gains) {
  const ModelSettings& model = model_of(request);
  if (const auto* glyphs = std::any_cast<Recognition>(&request.opened)) {
    fill_from_glyphs(*glyphs, model.current, currents, weights);
  } else {
    request.files.contains("currents") ? read_currents(request.files.at("currents"), model, currents)
                                       : generate_currents(request.seed(), 2 * model.current, currents);
    request.files.contains("weights") ? read_weights(request.files.at("weights"), gains.size(), weights)
                                      : generate_weights(request.seed(), gains.size(), weights);
  }
  set_gains(request, weights, gains);
}

}  // namespace warpmark::snn
