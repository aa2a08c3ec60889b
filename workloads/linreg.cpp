// Ordinary least squares with standard errors, on a generated table or the user's own.
#include "kernels/linreg/linreg.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "datasets/number_table.hpp"
#include "datasets/regression_generator.hpp"
#include "harness/formats/picture.hpp"
#include "harness/names.hpp"
#include "harness/workload.hpp"
#include "kernels/linreg/device_scratch.hpp"

namespace warpmark {
namespace {

using linreg::Estimate;
using linreg::Summary;
using OpenedTable = std::shared_ptr<const datasets::NumberTable>;

linreg::Model model_of(const Request& request) {
  const int predictors = request.integer("predictors");
  const std::string intercept = plain_text(request.params.at("intercept"));
  const linreg::Model model{.rows = request.integer<std::int64_t>("rows"),
                            .columns = predictors + 1,
                            .target = request.facts.value("target_position", predictors),
                            .degree = request.integer("degree"),
                            .intercept = intercept == "true" || intercept == "yes" || intercept == "1"};
  const std::string source = request.facts.value("source", "the generated table");
  if (std::int64_t{predictors} * model.degree > linreg::kMostUnknowns) {
    throw InputError(
        "{}: {} predictors at degree {} are too many; the limit is {} terms beside the intercept", source,
        predictors, model.degree, linreg::kMostUnknowns);
  }
  if (model.rows < model.unknowns()) {
    throw InputError("{}: fewer rows ({}) than unknowns ({}); add rows, remove columns or lower the degree",
                     source, model.rows, model.unknowns());
  }
  return model;
}

class LeastSquares : public Problem {
 public:
  explicit LeastSquares(const Request& request)
      : model_(model_of(request)),
        facts_(request.facts),
        cells_(layout.input<double>("table", static_cast<std::size_t>(model_.rows) * model_.columns)),
        estimates_(layout.output<Estimate>("estimates", static_cast<std::size_t>(model_.unknowns()))),
        summary_(layout.output<Summary>("summary", std::size_t{1})),
        scratch_(layout.device_scratch<double>("scratch", linreg::DeviceScratch(model_).length)) {}

  linreg::Table table(Context& context) const { return {model_, context[cells_].data()}; }
  linreg::Fit fit(Context& context) const { return {context[estimates_].data(), context[summary_].data()}; }
  double* scratch(Context& context) const { return context[scratch_].data(); }

  void fill(const Request& request, HostArrays& arrays) const override {
    if (const auto* file = std::any_cast<OpenedTable>(&request.opened))
      return (*file)->copy_to(arrays[cells_]);
    using enum datasets::Conditioning;
    datasets::generate_regression(request.seed(), request.is("conditioning", "ill") ? ill : well,
                                  model_.columns - 1, arrays[cells_]);
  }

  [[nodiscard]] Work work() const override {
    const auto rows = static_cast<double>(model_.rows);
    return {.bytes = rows * model_.columns * sizeof(double),
            .operations = rows * model_.terms() * model_.terms(),
            .units = rows,
            .arithmetic = "gemm_fp64"};
  }

  std::optional<std::string> expect_quickly(Context& context) const override {
    linreg::reference_in_parallel(table(context), fit(context));
    return "the reference, on all threads";
  }

  /// A fixed number of digits would be too few for a well-conditioned table and out of reach for another, so
  /// errors are measured against each number's sensitivity to rounding, as the reference found it.
  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double tolerance) const override {
    Verdict verdict;
    const auto compare = [&](std::string_view what, int unknown, double value, double truth,
                             double sensitivity) {
      const double error = value == truth ? 0 : std::abs(value - truth) / sensitivity;
      if (std::isfinite(error)) verdict.error = std::max(verdict.error, error);
      if (error <= tolerance || verdict.fault) return;
      verdict.fault =
          fmt::format("{}{} is {}, not {}", what, unknown < 0 ? "" : name_of(unknown), value, truth);
    };
    const Summary& summary = got[summary_][0];
    const Summary& wanted = finite_summary(expected);
    compare("the rank", -1, summary.rank, wanted.rank, 0);
    for (int i = 0; i < model_.unknowns(); ++i) {
      const Estimate& estimate = got[estimates_][i];
      const Estimate& truth = expected[estimates_][i];
      compare("the mark of dependence of ", i, estimate.is_dependent, truth.is_dependent, 0);
      compare("the coefficient of ", i, estimate.value, truth.value, truth.sensitivity);
      compare("the standard error of ", i, estimate.standard_error, truth.standard_error,
              truth.sensitivity / std::sqrt(static_cast<double>(std::max<std::int64_t>(1, freedom(wanted)))));
    }
    compare("the residual deviation", -1, summary.residual_deviation, wanted.residual_deviation,
            wanted.deviation_sensitivity);
    compare("R squared", -1, summary.r_squared, wanted.r_squared, wanted.r_squared_sensitivity);
    return verdict;
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    const Summary& summary = finite_summary(arrays);
    const auto given = [](bool applies, double value) { return applies ? Json(value) : Json(); };
    Names terms;
    Names dependent;
    Json coefficients = Json::array();
    Json errors = Json::array();
    for (int i = 0; i < model_.unknowns(); ++i) {
      const Estimate& estimate = arrays[estimates_][i];
      terms.push_back(name_of(i));
      if (estimate.is_dependent != 0) dependent.push_back(terms.back());
      coefficients.push_back(given(estimate.is_dependent == 0, estimate.value));
      errors.push_back(given(estimate.is_dependent == 0 && freedom(summary) > 0, estimate.standard_error));
    }
    Json answer = {{"target", column_name(model_.target)},
                   {"terms", terms},
                   {"coefficients", coefficients},
                   {"standard_errors", errors},
                   {"r_squared", given(summary.r_squared >= 0, summary.r_squared)},
                   {"residual_deviation", given(freedom(summary) > 0, summary.residual_deviation)},
                   {"rank", summary.rank},
                   {"dependent", dependent},
                   {"passes", summary.passes}};
    if (!dependent.empty()) {
      answer["warning"] =
          fmt::format("rank deficient: left out of the fit for depending on earlier terms: {}",
                      fmt::join(dependent, ", "));
    }
    return answer;
  }

  void write(const Request& /*request*/, const HostArrays& arrays, Output& output) const override {
    const Json answer = result(arrays);
    std::vector<double> numbers;
    std::string text = "term,coefficient,standard_error\n";
    for (int i = 0; i < model_.unknowns(); ++i) {
      text += csv_cell(name_of(i));
      for (const Json& number : {answer["coefficients"][i], answer["standard_errors"][i]}) {
        numbers.push_back(number.is_null() ? NAN : number.get<double>());
        text += fmt::format(",{}", number.is_null() ? "" : number.dump());
      }
      text += '\n';
    }
    if (!output.is_npy()) return output.file().write(text);
    datasets::write_npy(output.file(), std::span<const double>(numbers), {numbers.size() / 2, 2});
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    const auto rows = static_cast<std::size_t>(model_.rows);
    const auto cells = [&](std::size_t row) { return &arrays[cells_][row * model_.columns]; };
    const auto observed = [&](std::size_t row) { return cells(row)[model_.target]; };
    std::vector<double> fitted(rows);
#pragma omp parallel for schedule(static)
    for (std::size_t row = 0; row < rows; ++row) fitted[row] = predict(arrays[estimates_], cells(row));

    // A lone predictor is the x axis. With several, the fitted value takes its place.
    const bool is_lone = model_.columns == 2;
    const int predictor = model_.target == 0 ? 1 : 0;
    const auto x = [&](std::size_t row) { return is_lone ? cells(row)[predictor] : fitted[row]; };
    std::array span{x(0), x(0)};
    for (std::size_t row = 0; row < rows; ++row)
      span = {std::min(span[0], x(row)), std::max(span[1], x(row))};
    constexpr std::size_t kCurvePoints = 400;
    const auto curve = [&](std::size_t i) {
      const double at = std::lerp(span[0], span[1], static_cast<double>(i) / (kCurvePoints - 1));
      return plot::Point{at, is_lone ? predict(arrays[estimates_], std::array{at, at}.data()) : at};
    };

    const std::string target = column_name(model_.target);
    const std::string x_label = is_lone ? column_name(predictor) : fmt::format("fitted {}", target);
    const Summary& summary = arrays[summary_][0];
    picture
        .panel(summary.r_squared >= 0 ? fmt::format("Fit, R² = {:.7g}", summary.r_squared) : "Fit", x_label,
               target)
        .scatter(rows, [&](std::size_t row) { return plot::Point{x(row), observed(row)}; },
                 {.label = "observed"})
        .line(kCurvePoints, curve, {.label = "fitted"});
    picture.panel("Residuals", x_label, fmt::format("observed less fitted {}", target))
        .scatter(rows, [&](std::size_t row) { return plot::Point{x(row), observed(row) - fitted[row]}; })
        .line(2, [&](std::size_t end) { return plot::Point{span[end], 0}; });
  }

 private:
  /// The terms of a high-degree polynomial cancel, so they are summed with more digits.
  [[nodiscard]] double predict(std::span<const Estimate> estimates, const double* row) const {
    long double sum = model_.intercept ? estimates[0].value : 0;
    for (int first = model_.intercept ? 1 : 0; first < model_.unknowns(); first += model_.degree) {
      const double x = row[model_.column_of(first)];
      long double terms = 0;
      for (int i = first + model_.degree - 1; i >= first; --i) terms = (terms + estimates[i].value) * x;
      sum += terms;
    }
    return static_cast<double>(sum);
  }

  [[nodiscard]] std::int64_t freedom(const Summary& summary) const { return model_.rows - summary.rank; }

  [[nodiscard]] std::string column_name(int column) const {
    if (facts_.contains("names")) return facts_["names"][column];
    return column == model_.target ? "y" : fmt::format("x{}", column + 1);
  }

  [[nodiscard]] std::string name_of(int unknown) const {
    const int power = model_.power_of(unknown);
    if (power == 0) return "intercept";
    const std::string name = column_name(model_.column_of(unknown));
    return power == 1 ? name : fmt::format("{}^{}", name, power);
  }

  [[nodiscard]] const Summary& finite_summary(const HostArrays& arrays) const {
    const Summary& summary = arrays[summary_][0];
    const auto is_finite = [](const Estimate& e) { return std::isfinite(e.value + e.standard_error); };
    if (summary.passes == 0 || !std::ranges::all_of(arrays[estimates_], is_finite)) {
      throw InputError("{}: the fit overflows float64; rescale the largest columns or lower the degree",
                       facts_.value("source", "the generated table"));
    }
    return summary;
  }

  linreg::Model model_;
  Json facts_;
  Array<const double> cells_;
  Array<Estimate> estimates_;
  Array<Summary> summary_;
  Array<double> scratch_;
};

/// A name comes before a number, and one in the same letter case before any other.
std::size_t find_column(const std::string& wanted, const Names& names, const std::string& source) {
  const auto namesakes = std::ranges::count(names, wanted);
  if (namesakes > 1) {
    throw InputError("{}: {} columns are named '{}'; give the target's number", source, namesakes, wanted);
  }
  if (namesakes == 1) return std::ranges::find(names, wanted) - names.begin();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(wanted.data(), wanted.data() + wanted.size(), number);
  if (error == std::errc() && end == wanted.data() + wanted.size()) {
    if (number >= 1 && number <= std::ssize(names)) return number - 1;
    throw InputError("{}: target {} is not a column; they are numbered 1 to {}", source, number,
                     names.size());
  }
  try {
    return index_by_name(wanted, names, "target column");
  } catch (const InputError& unknown) {
    throw InputError("{}: {}", source, unknown.what());
  }
}

void open_table(Request& request) {
  const std::string source = request.input.value_or("").string();
  const auto table = std::make_shared<const datasets::NumberTable>(source);
  if (table->columns() < 2) {
    throw InputError("{}: has only one column, and a fit needs a predictor and a target", source);
  }
  const std::size_t target = request.params.contains("target")
                                 ? find_column(request.params["target"], table->names(), source)
                                 : table->response_column();
  request.params["target"] = target + 1;
  request.params["rows"] = table->rows();
  request.params["predictors"] = table->columns() - 1;
  request.facts = {{"source", source}, {"names", table->names()}, {"target_position", target}};
  request.opened = table;
}

const Registration registration({
    .name = "linreg",
    .summary = "Least squares with standard errors, in one pass where the conditioning allows",
    .unit = "rows",
    .accuracy = {.precision = "float64",
                 .tolerance = 1e-11,
                 .ties = "of columns that depend on each other, the last is left out"},
    .parameters = {{.name = "rows",
                    .help = "rows of the generated table",
                    .sizes = {1 << 13, 1 << 20, 1 << 23},
                    .most = std::int64_t{1} << 40,
                    .applies = Applies::to_generated},
                   {.name = "predictors",
                    .help = "its columns, beside the target",
                    .fallback = 32,
                    .most = linreg::kMostUnknowns,
                    .applies = Applies::to_generated},
                   {.name = "conditioning",
                    .help = "ill makes its predictors nearly equal, so that one pass is not enough",
                    .fallback = "well",
                    .choices = {"well", "ill"},
                    .applies = Applies::to_generated,
                    .swept = true},
                   {.name = "target",
                    .help = "the column to predict, by name or counted from 1; by default the last",
                    .applies = Applies::to_files,
                    .takes = Takes::text},
                   {.name = "degree",
                    .help = "highest power of each predictor",
                    .fallback = 1,
                    .most = linreg::kMostDegree},
                   {.name = "intercept",
                    .help = "whether the model has a constant term",
                    .fallback = "true",
                    .choices = {"true", "false", "yes", "no", "1", "0"}}},
    .make = make_problem<LeastSquares>,
    .variants = {cpu_variant<LeastSquares>(
                     "reference", [](const auto& p, Context& c) { linreg::reference(p.table(c), p.fit(c)); }),
                 cpu_variant<LeastSquares>("cpu", [](const auto& p,
                                                     Context& c) { linreg::cpu(p.table(c), p.fit(c)); }),
                 gpu_variant<LeastSquares>("cuda",
                                           [](const auto& p, Context& c) {
                                             linreg::cuda(p.table(c), p.fit(c), p.scratch(c), c.stream());
                                           }),
                 gpu_variant<LeastSquares>("cublas",
                                           [](const auto& p, Context& c) {
                                             linreg::cublas(p.table(c), p.fit(c), p.scratch(c), c);
                                           })},
    .reads = "CSV, a NIST StRD data file, or a 2-D .npy array",
    .writes = "CSV or .npy: term, coefficient, standard_error",
    .draws = "the data with the fitted line, and the residuals",
    .open = open_table,
});

}  // namespace
}  // namespace warpmark
