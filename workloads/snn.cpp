// A two-level spiking network that recognises characters: the study of keeping state on the chip.
#include <bit>

#include "datasets/glyphs.hpp"
#include "datasets/npy.hpp"
#include "datasets/random.hpp"
#include "harness/formats/picture.hpp"
#include "kernels/snn/staged.hpp"
#include "kernels/snn/verify.hpp"
#include "workloads/snn_input.hpp"

namespace warpmark::snn {
namespace {

constexpr int kTimedSteps = 1024;

/// Calls `visit(neuron, step)` for each spike, with steps counted from 1, in the order of steps and then
/// neurons.
void for_each_spike(std::span<const SpikeWord> spikes, std::size_t neurons, auto visit) {
  std::array<std::vector<int>, kStepsPerWord> of_step;
  for (std::size_t word = 0; word < spikes.size() / neurons; ++word) {
    for (std::size_t neuron = 0; neuron < neurons; ++neuron) {
      for (SpikeWord rest = spikes[word * neurons + neuron]; rest != 0; rest &= rest - 1) {
        of_step[std::countr_zero(rest)].push_back(static_cast<int>(neuron));
      }
    }
    for (int bit = 0; bit < kStepsPerWord; ++bit) {
      for (const int neuron : of_step[bit]) visit(neuron, static_cast<int>(word) * kStepsPerWord + bit + 1);
      of_step[bit].clear();
    }
  }
}

std::size_t count_spikes(std::span<const SpikeWord> spikes) {
  std::size_t count = 0;
#pragma omp parallel for schedule(static) reduction(+ : count)
  for (const SpikeWord word : spikes) count += word == 0 ? 0 : std::popcount(word);
  return count;
}

class Snn : public Problem {
 public:
  explicit Snn(const Request& request)
      : model_(model_of(request)),
        shape_{model_.model, time_step_of(request), request.integer("steps"), request.integer("neurons"),
               request.integer("classes")},
        charge_(charge_of(request)),
        seed_(request.params.value("seed", std::uint64_t{1})),
        image_facts_(request.facts),
        neurons_(shape_.neurons),
        classes_(shape_.classes) {}

  [[nodiscard]] Network network(auto& arrays) const {
    Network network = shape_;
    network.currents = arrays[currents_].data();
    network.weights = arrays[weights_].data();
    network.gains = arrays[gains_].data();
    return network;
  }
  Level1 level1(Context& context) const { return results().level1(context); }
  Level2 level2(Context& context) const { return results().level2(context); }
  float* states(Context& context) const { return context[states_].data(); }
  std::int32_t* sums(Context& context) const { return context[sums_].data(); }

  void run_reference(Context& context) const {
    if (context.is_watched()) return staged_reference(network(context), results(), exact_states_, context);
    reference(network(context), level1(context), level2(context));
  }
  void run_portable(Context& context) const {
    portable(network(context), results(), states_, partial_sums_, context);
  }

  /// The device takes a step of level 1, its spikes cross over, and the host takes that step of level 2.
  void round_trip(auto& context) const {
    Network on_host = shape_;
    on_host.weights = context.host(weights_).data();
    on_host.gains = context.host(gains_).data();
    const auto step_level2 =
        stepwise_level2(on_host, {context.host(level2_input_).data(), context.host(level2_spikes_).data(),
                                  context.host(level2_voltages_).data()});
    for (int step = 0; step < shape_.steps; ++step) {
      cuda_level1_step(network(context), step, level1(context), states(context), context[fired_].data(),
                       context.stream());
      const std::span<const std::uint32_t> fired = context.to_host(fired_);
      context.stage("level 2", [&] { step_level2(fired); });
    }
  }

  void fill(const Request& request, HostArrays& arrays) const override {
    fill_network(request, arrays[currents_], arrays[weights_], arrays[gains_]);
  }

  [[nodiscard]] Work work() const override {
    const double updates = static_cast<double>(neurons_) * shape_.steps;
    return {.bytes = static_cast<double>(layout.bytes()),
            .operations = updates * model_.operations,
            .units = updates};
  }

  std::optional<std::string> expect_quickly(Context& context) const override {
    const std::vector<int> chosen = sample();
    const Network whole = network(context);
    const Level1 expected = level1(context);
#pragma omp parallel for schedule(static)
    for (const int neuron : chosen) reference_neuron(whole, neuron, expected);
    return fmt::format(
        "the reference on {} level-1 neurons, exact sums of all spikes, and a replay of level 2",
        chosen.size());
  }

  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double tolerance) const override {
    constexpr double kLevel2Tolerance = 1e-8;
    const Network whole = network(got);
    const Activity run = activity(got);
    if (const Fault runaway = instability(run)) return {.fault = runaway};
    const double unit = model_.hundred_millivolts;
    // A longer time step covers the same stretch of the neurons' lives in fewer steps.
    const auto exact_steps = static_cast<int>(kTimedSteps * std::min(1.0, model_.dt / shape_.dt));
    auto [error, fault] = compare_sample(whole, sample(), exact_steps, run,
                                         {expected[spikes_], expected[voltages_]}, tolerance * unit);
    if (!fault) fault = check_sums(whole, run);
    if (!fault) fault = check_level2(whole, run, kLevel2Tolerance * unit);
    return {error / unit, fault};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    const Activity run = activity(arrays);
    if (const Fault runaway = instability(run)) throw InputError("{}", *runaway);
    int winner = -1;
    int first_step = 0;
    for_each_spike(run.level2_spikes, classes_, [&](int c, int step) {
      if (winner >= 0 &&
          (step > first_step || run.level2_voltages[c].first_peak <= run.level2_voltages[winner].first_peak))
        return;
      winner = c;
      first_step = step;
    });

    Json result{{"character", nullptr}, {"step", nullptr}};
    if (winner >= 0) result = {{"character", winner}, {"step", first_step}};
    if (!image_facts_.empty()) {
      result["recognised"] = winner >= 0;
      if (image_facts_.at("drawn"))
        result["label"] = winner < 0 ? Json() : Json(datasets::kDrawnCharacters.substr(winner, 1));
      result["match"] = winner < 0 ? Json() : Json(match(arrays, winner));
      result["ink"] = image_facts_.at("ink");
    }
    result["level1_spikes"] = count_spikes(run.spikes);
    result["level2_spikes"] = count_spikes(run.level2_spikes);
    return result;
  }

  void write(const Request& request, const HostArrays& arrays, Output& output) const override {
    const Activity run = activity(arrays);
    if (request.is("write", "level2-input")) return write_level2_input(run, output);
    if (request.is("write", "voltages")) return write_voltages(run, output);
    write_spikes(run, output);
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    picture.columns = 1;
    draw_raster(1, arrays[spikes_], neurons_, "", picture);
    const Json answer = result(arrays);
    const Json& winner = answer["character"];
    const std::string note = winner.is_null() ? ""
                                              : fmt::format("; the ring is the winner, {}",
                                                            text_in(answer, "label", winner.dump()));
    plot::Panel& level2 = draw_raster(2, arrays[level2_spikes_], classes_, note, picture);
    if (!winner.is_null())
      level2.markers({{answer["step"].get<double>() * shape_.dt, winner.get<double>(), ""}});
  }

 private:
  /// Of many neurons it takes a sample, with every spike of each.
  plot::Panel& draw_raster(int level, std::span<const SpikeWord> spikes, std::size_t neurons,
                           const std::string& note, Picture& picture) const {
    constexpr std::size_t kMostRows = 600;
    const std::vector<int> chosen = sample(neurons, kMostRows);
    std::vector<SpikeWord> shown;
    for (std::size_t first = 0; first < spikes.size(); first += neurons) {
      for (const int neuron : chosen) shown.push_back(spikes[first + neuron]);
    }
    std::vector<plot::Point> dots;
    for_each_spike(shown, chosen.size(), [&](int row, int step) {
      dots.push_back({step * shape_.dt, static_cast<double>(chosen[row])});
    });
    const std::string title =
        fmt::format("Level {}: {} spikes of {} neurons{}{}", level, count_spikes(spikes), neurons,
                    neurons > kMostRows ? fmt::format(", of which {} are shown", kMostRows) : "", note);
    const auto last = static_cast<double>(neurons - 1);
    const double margin = 0.5 + 0.02 * last;
    return picture.panel(title, "time (ms)", "neuron")
        .scatter(dots.size(), [&](std::size_t i) { return dots[i]; }, {.colour = level - 1})
        .limits({0, 1.01 * shape_.steps * shape_.dt, -margin, last + margin});
  }

  [[nodiscard]] Results results() const {
    return {spikes_, voltages_, level2_input_, level2_spikes_, level2_voltages_};
  }

  [[nodiscard]] Activity activity(const HostArrays& arrays) const {
    return {arrays[spikes_], arrays[voltages_], arrays[level2_input_], arrays[level2_spikes_],
            arrays[level2_voltages_]};
  }

  /// The neurons that are compared with the reference.
  [[nodiscard]] std::vector<int> sample() const {
    constexpr std::size_t kMostSampled = 8192;
    return sample(neurons_, kMostSampled);
  }

  /// One from each of so many equal parts.
  [[nodiscard]] std::vector<int> sample(std::size_t neurons, std::size_t most) const {
    const datasets::RandomField field(seed_, 3);
    std::vector<int> chosen(std::min(neurons, most));
    const auto start_of = [&](std::size_t part) { return static_cast<int>(part * neurons / chosen.size()); };
    for (std::size_t i = 0; i < chosen.size(); ++i)
      chosen[i] = field.between(i, start_of(i), start_of(i + 1) - 1);
    return chosen;
  }

  [[nodiscard]] Fault instability(const Activity& run) const {
    const Fault runaway = find_runaway(run, 10 * model_.hundred_millivolts);
    if (!runaway) return std::nullopt;
    return fmt::format("{}: dt={} is unstable for {} at these currents and this charge", *runaway, shape_.dt,
                       model_.name);
  }

  /// The most input that a class had in one step, as a share of the most that it could have.
  [[nodiscard]] double match(const HostArrays& arrays, std::size_t c) const {
    std::int32_t most = 0;
    for (std::size_t at = c; at < shape_.inputs(); at += classes_)
      most = std::max(most, arrays[level2_input_][at]);
    return std::round(1000 * most * arrays[gains_][c] * shape_.dt / charge_) / 1000;
  }

  void write_spikes(const Activity& run, Output& output) const {
    OutputFile& file = output.file();
    const bool npy = output.is_npy();
    file.write(npy ? datasets::npy_header<std::int32_t>(
                         {count_spikes(run.spikes) + count_spikes(run.level2_spikes), 3})
                   : "level,neuron,step\n");
    for (const int level : {1, 2}) {
      for_each_spike(level == 1 ? run.spikes : run.level2_spikes, level == 1 ? neurons_ : classes_,
                     [&](int neuron, int step) {
                       const std::array<std::int32_t, 3> row{level, neuron, step};
                       npy ? file.write(datasets::as_text(std::span<const std::int32_t>(row)))
                           : file.print(FMT_COMPILE("{},{},{}\n"), level, neuron, step);
                     });
    }
  }

  void write_level2_input(const Activity& run, Output& output) const {
    OutputFile& file = output.file();
    if (output.is_npy())
      return datasets::write_npy(file, run.level2_input, {shape_.inputs() / classes_, classes_});
    file.write("step,neuron,input\n");
    for (std::size_t at = 0; at < shape_.inputs(); ++at) {
      file.print(FMT_COMPILE("{},{},{}\n"), at / classes_ + 1, at % classes_, run.level2_input[at]);
    }
  }

  void write_voltages(const Activity& run, Output& output) const {
    OutputFile& file = output.file();
    if (output.is_npy()) return datasets::write_npy(file, run.voltages, {neurons_});
    file.write("neuron,voltage\n");
    for (std::size_t i = 0; i < neurons_; ++i) file.print(FMT_COMPILE("{},{}\n"), i, run.voltages[i]);
  }

  const ModelSettings& model_;
  /// Without its arrays.
  Network shape_;
  double charge_;
  std::uint64_t seed_;
  /// Empty without an image.
  Json image_facts_;
  std::size_t neurons_;
  std::size_t classes_;

  Array<const float> currents_ = layout.input<float>("currents", neurons_);
  Array<const std::int8_t> weights_ = layout.input<std::int8_t>("weights", neurons_* classes_);
  Array<const double> gains_ = layout.input<double>("gains", classes_);
  Array<SpikeWord> spikes_ = layout.output<SpikeWord>("spikes", shape_.words() * neurons_);
  Array<float> voltages_ = layout.output<float>("voltages", neurons_);
  Array<std::int32_t> level2_input_ = layout.output<std::int32_t>("level2_input", shape_.inputs());
  Array<SpikeWord> level2_spikes_ = layout.output<SpikeWord>("level2_spikes", shape_.words() * classes_);
  Array<Level2Voltages> level2_voltages_ = layout.output<Level2Voltages>("level2_voltages", classes_);
  /// Only `cuda-roundtrip` uses it. It is an output so that it has a host side.
  Array<std::uint32_t> fired_ = layout.output<std::uint32_t>("fired", divide_up<std::size_t>(neurons_, 32));
  Array<float> states_ = layout.scratch<float>("states", kMostVariables* neurons_);
  Array<double> exact_states_ = layout.host_scratch<double>("exact_states", kMostVariables* neurons_);
  Array<std::int32_t> partial_sums_ =
      layout.scratch<std::int32_t>("partial_sums", partial_sums_length(shape_));
  Array<std::int32_t> sums_ = layout.device_scratch<std::int32_t>("sums", sums_length(shape_));
};

std::vector<Json> model_names() {
  std::vector<Json> names;
  names.reserve(kModels.size());
  for (const ModelSettings& model : kModels) names.emplace_back(model.name);
  return names;
}

const Registration registration({
    .name = "snn",
    .summary = "A two-level spiking network that recognises characters",
    .unit = "updates",
    .accuracy =
        {.precision = "float32 in level 1, exact int32 sums, float64 in level 2",
         .tolerance = 1e-3,
         .ties = "0.2% of level-1 spike trains may differ; the higher voltage, then the lower index, wins"},
    .parameters =
        {{.name = "model",
          .help = "the neurons' equations",
          .fallback = kModels[0].name,
          .choices = model_names(),
          .swept = true},
         {.name = "neurons",
          .help = "neurons of level 1",
          .sizes = {24 * 24, 552 * 552, 3120 * 3120},
          .most = kMostNeurons,
          .applies = Applies::to_generated},
         {.name = "classes",
          .help = "neurons of level 2",
          .fallback = 48,
          .most = kMostClasses,
          .applies = Applies::to_generated},
         {.name = "steps",
          .help = "time steps; for an image, by default enough to recognise it",
          .sizes = {kTimedSteps, kTimedSteps, kTimedSteps},
          .most = kMostSteps},
         {.name = "dt",
          .help = "time step in ms; by default the model's own",
          .takes = Takes::real,
          .range = {1e-3, 1e3}},
         {.name = "charge",
          .help = "what a perfect match gives a level-2 neuron; more forgives more noise",
          .takes = Takes::real,
          .range = {1e-3, 1e6}},
         {.name = "templates",
          .help = "the characters to choose from, stacked top to bottom; by default A-Z, 0-9 and 12 signs",
          .applies = Applies::to_files,
          .takes = Takes::file},
         {.name = "ink",
          .help = "the character's shade in the image; auto takes the border as background",
          .fallback = "auto",
          .choices = {"auto", "dark", "light"},
          .applies = Applies::to_files},
         {.name = "currents",
          .help = ".npy with a current for each level-1 neuron",
          .applies = Applies::to_generated,
          .takes = Takes::file},
         {.name = "weights",
          .help = ".npy of neurons x classes whole numbers from -128 to 127",
          .applies = Applies::to_generated,
          .takes = Takes::file},
         {.name = "write",
          .help = "what --output holds; by default spikes",
          .choices = {"spikes", "level2-input", "voltages"}}},
    .make = make_problem<Snn>,
    .variants = {cpu_variant<Snn>("reference", [](const Snn& p, Context& c) { p.run_reference(c); }),
                 cpu_variant<Snn>("cpu", [](const Snn& p,
                                            Context& c) { cpu(p.network(c), p.level1(c), p.level2(c)); }),
                 gpu_variant<Snn>("cuda",
                                  [](const auto& p, Context& c) {
                                    cuda(p.network(c), p.level1(c), p.level2(c), p.sums(c), c.stream());
                                  }),
                 gpu_variant<Snn>("cuda-naive",
                                  [](const auto& p, Context& c) {
                                    cuda_naive(p.network(c), p.level1(c), p.level2(c), p.states(c), p.sums(c),
                                               c.stream());
                                  }),
                 gpu_variant<Snn>("cuda-roundtrip", [](const auto& p, Context& c) { p.round_trip(c); })},
    .portable = computation<Snn>([](const Snn& p, Context& c) { p.run_portable(c); }),
    .reads = "an image of one character: Netpbm, PNG, JPEG or .npy",
    .writes = "CSV or .npy: level, neuron and step of each spike",
    .draws = "a spike raster of each level",
    .open = open_files,
});

}  // namespace
}  // namespace warpmark::snn
