// A workload that names its stages, with variants that round differently and a choice of planted bugs.
#include <cmath>

#include "harness/workload.hpp"
#include "tests/faulty/kernels.hpp"

namespace warpmark::faulty {
namespace {

constexpr std::size_t kColumns = 7;
constexpr std::size_t kRows = 5;
constexpr std::size_t kCells = kColumns * kRows;
/// Column 3 of row 2.
constexpr std::size_t kVictim = 2 * kColumns + 3;
constexpr std::size_t kPlantedStep = 4;

constexpr FieldWindow kPlain{.columns = kColumns, .rows = kRows, .pitch = kColumns};
constexpr FieldWindow kPadded{.first = 5, .columns = kColumns, .rows = kRows, .pitch = 20, .stride = 2};

/// Cells mix with their neighbours under a chaotic map, so rounding grows unless it is taken out at each
/// stage.
struct Staged : Problem {
  explicit Staged(const Request& request)
      : steps(request.integer<std::size_t>("steps")),
        bug(plain_text(request.params.at("bug"))),
        planted_in(plain_text(request.params.at("in"))),
        unit(request.real("unit")) {}

  std::size_t steps;
  std::string bug;
  std::string planted_in;
  double unit;
  Array<double> level = layout.state<double>("level", kCells);
  Array<const double> sources = layout.input<double>("sources", kCells);
  Array<float> age = layout.state<float>("age", kCells);
  Array<double> work_plain = layout.scratch<double>("plain", kCells);
  Array<double> work_padded = layout.scratch<double>("padded", 6 * kPadded.pitch);
  Array<float> work_single = layout.scratch<float>("single", 6 * kPadded.pitch);
  Array<double> balance = layout.scratch<double>("balance", kCells);
  Array<double> zero = layout.scratch<double>("zero", kCells);
  Array<double> limit = layout.scratch<double>("limit", kCells);
  Array<std::int32_t> visits = layout.scratch<std::int32_t>("visits", kCells);

  void fill(const Request& /*request*/, HostArrays& arrays) const override {
    for (std::size_t i = 0; i < kCells; ++i) arrays[level][i] = unit * (0.3 + 0.013 * static_cast<double>(i));
    std::ranges::fill(arrays[sources], unit);
    std::ranges::fill(arrays[age], 1.0F);
  }
  [[nodiscard]] Work work() const override { return {1, 1, 1}; }
  [[nodiscard]] Json result(const HostArrays& arrays) const override { return {{"age", arrays[age][0]}}; }
  /// Only the age can be foretold.
  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double /*tolerance*/) const override {
    return std::ranges::equal(got[age], expected[age]) ? Verdict{} : Verdict{.fault = "the ages differ"};
  }
};

enum class Style : std::uint8_t { reference, reordered, fused };

template <class Real>
class Simulation {
 public:
  Simulation(const Staged& problem, Context& context, Style style, Array<Real> mixed)
      : problem_(problem),
        context_(context),
        style_(style),
        mixed_(mixed),
        window_(style == Style::reference ? kPlain : kPadded) {}

  void run() {
    const std::size_t steps = problem_.steps + (has("runs-on") ? 1 : 0) - (has("ends-early") ? 1 : 0);
    for (step_ = 1; step_ <= steps; ++step_) {
      mix();
      grow();
      mix();
      weigh();
      count();
    }
    if (has("after-last-stage")) context_[problem_.age][kVictim] += 1;
  }

 private:
  [[nodiscard]] bool has(std::string_view bug) const {
    return style_ != Style::reference && problem_.bug == bug;
  }
  [[nodiscard]] bool is_due(std::string_view stage) const {
    return step_ == kPlantedStep && problem_.planted_in == stage;
  }

  Real& mixed(std::size_t cell) {
    return context_[mixed_]
                   [window_.first + cell % kColumns * window_.stride + cell / kColumns * window_.pitch];
  }

  void finish(std::string_view stage, auto& victim, std::initializer_list<Field> written) {
    if (is_due(stage)) {
      using Value = std::remove_reference_t<decltype(victim)>;
      if (has("small"))
        victim = static_cast<Value>(victim + (std::is_integral_v<Value> ? 1 : 1e-9 * problem_.unit));
      if (has("large")) victim = static_cast<Value>(victim + 1e-3 * problem_.unit);
      if (has("nan") && !std::is_integral_v<Value>) victim = std::numeric_limits<Value>::quiet_NaN();
      if (has("throws")) throw std::runtime_error("gave up");
      if (has("renamed")) stage = "novel";
      if (has("reshaped")) return context_.reached(step_, stage, {{"level", problem_.level, {.columns = 3}}});
      if (has("outside")) return context_.reached(step_, stage, {{"level", problem_.level, kPadded}});
      if (has("extra-field"))
        return context_.reached(step_, stage, {{"private", problem_.level}, *written.begin()});
      if (style_ == Style::reference && problem_.bug == "bad-input") throw InputError("the input explodes");
    }
    if (style_ != Style::fused) return context_.reached(step_, stage, written);
    if (stage == "count")
      context_.reached(step_, stage, {{"level", problem_.level, kPlain}, {"visits", problem_.visits}});
  }

  void mix() {
    const std::span<const double> level = context_[problem_.level];
    for (std::size_t i = 0; i < kCells; ++i) {
      const double next = level[(i + 1) % kCells];
      mixed(i) = static_cast<Real>(style_ == Style::reference ? 0.9 * level[i] + 0.1 * next
                                                              : level[i] + (next - level[i]) / 10);
    }
    finish("mix", mixed(kVictim), {{"mixed", mixed_, window_}});
  }

  void grow() {
    const std::span<double> level = context_[problem_.level];
    if (!(has("skipped") && is_due("grow"))) {
      for (std::size_t i = 0; i < kCells; ++i) level[i] = 3.99 * mixed(i) * (1 - mixed(i) / problem_.unit);
    }
    finish("grow", level[kVictim], {{"level", problem_.level, kPlain}});
  }

  /// `balance` and `zero` cancel everywhere, the second whatever the inputs, and `limit` is mostly a huge
  /// constant.
  void weigh() {
    const std::span<const double> level = context_[problem_.level];
    const std::span<double> balance = context_[problem_.balance];
    const std::span<double> zero = context_[problem_.zero];
    const std::span<double> limit = context_[problem_.limit];
    for (std::size_t i = 0; i < kCells; ++i) {
      const double slope = level[i] / 3;
      const double source = context_[problem_.sources][i];
      balance[i] = style_ == Style::reference ? (slope + source) - (slope + problem_.unit)
                                              : std::fma(level[i], 1.0 / 3, -slope);
      zero[i] = style_ == Style::reference ? 0 : balance[i];
      limit[i] = i % 4 == kVictim % 4 ? level[i] / 2 : 1e30;
    }
    finish("weigh", balance[kVictim], {{"balance", problem_.balance}, {"zero", problem_.zero}});
    finish("limit", limit[kVictim], {{"limit", problem_.limit}});
  }

  void count() {
    std::ranges::fill(context_[problem_.visits], static_cast<std::int32_t>(step_));
    for (float& age : context_[problem_.age]) age += 1;
    finish("count", context_[problem_.visits][kVictim], {{"visits", problem_.visits}, {"age", problem_.age}});
  }

  const Staged& problem_;
  Context& context_;
  Style style_;
  Array<Real> mixed_;
  FieldWindow window_;
  std::size_t step_ = 0;
};

template <class Real>
Variant on_host(std::string name, Style style, Array<Real> Staged::* mixed) {
  return cpu_variant<Staged>(std::move(name), [style, mixed](const Staged& problem, Context& context) {
    Simulation(problem, context, style, problem.*mixed).run();
  });
}

/// The stages are named from inside a parallel region, which no exception may leave.
void run_in_team(const Staged& problem, Context& context) {
#pragma omp parallel num_threads(2)
#pragma omp single
  Simulation(problem, context, Style::reordered, problem.work_padded).run();
}

/// Only ages the cells.
void run_on_device(const auto& problem, auto& context) {
  for (std::size_t step = 1; step <= problem.steps; ++step) {
    add_one(context[problem.age], 0, context.stream());
    if (problem.bug == "small" && step == kPlantedStep)
      add_one(context[problem.age].subspan(kVictim, 1), 0, context.stream());
    context.reached(step, "count", {{"age", problem.age}});
  }
}

const Registration staged({
    .name = "staged",
    .summary = "for tests",
    .unit = "runs",
    .accuracy = {.precision = "float64"},
    .parameters = {{.name = "steps", .help = "steps", .fallback = 200},
                   {.name = "unit",
                    .help = "of the level",
                    .fallback = 1.0,
                    .takes = Takes::real,
                    .range = {1e-30, 1e30}},
                   {.name = "bug", .help = "what goes wrong", .fallback = "none", .takes = Takes::text},
                   {.name = "in", .help = "the stage", .fallback = "grow", .takes = Takes::text}},
    .make = make_problem<Staged>,
    .variants = {on_host("reference", Style::reference, &Staged::work_plain),
                 on_host("cpu", Style::reordered, &Staged::work_padded),
                 on_host("fused", Style::fused, &Staged::work_padded),
                 on_host("single", Style::reordered, &Staged::work_single),
                 cpu_variant<Staged>("team", run_in_team),
                 gpu_variant<Staged>("cuda", [](const auto& problem,
                                                auto& context) { run_on_device(problem, context); })},
});

}  // namespace
}  // namespace warpmark::faulty
