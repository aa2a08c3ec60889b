// Householder QR of the terms, with the target as the last column. Each half of the rows is reduced to a
// triangle and the two triangles to one, so memory stays small and rounding errors grow only with the
// logarithm of the number of rows.
#include <vector>

#include "kernels/linreg/factors.hpp"
#include "kernels/linreg/host_team.hpp"

namespace warpmark::linreg {
namespace {

struct Matrix {
  Matrix(int height, int width) : rows(height), columns(width), cells(std::size_t{1} * height * width) {}

  double* operator[](int row) { return cells.data() + std::ptrdiff_t{row} * columns; }

  double squared_length(int column, int first_row) {
    double sum = 0;
    for (int row = first_row; row < rows; ++row) sum += (*this)[row][column] * (*this)[row][column];
    return sum;
  }

  int rows;
  int columns;
  std::vector<double> cells;
};

/// Reflects the rows from `top` on so that `column` is zero below `top`.
void reflect(Matrix& a, int top, int column) {
  // What is left of a dependent column shrinks with every reflection, until its square would underflow.
  constexpr double kNegligible = 1e-290;
  const double squared_length = a.squared_length(column, top);
  if (squared_length < kNegligible) return;
  const double diagonal = -std::copysign(std::sqrt(squared_length), a[top][column]);
  a[top][column] -= diagonal;
  const double factor = 1 / (diagonal * a[top][column]);
  std::vector<double> projection(a.columns);
  for (int row = top; row < a.rows; ++row) {
    const double v = a[row][column];
    for (int j = column + 1; j < a.columns; ++j) projection[j] += v * a[row][j];
  }
  for (int row = top; row < a.rows; ++row) {
    const double v = a[row][column] * factor;
    for (int j = column + 1; j < a.columns; ++j) a[row][j] += v * projection[j];
    a[row][column] = row == top ? diagonal : 0;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the number of rows.
Matrix triangle_of(const Table& table, const Term* terms, std::int64_t first, std::int64_t rows) {
  const int order = table.terms();
  Matrix a(0, order);
  if (rows <= std::max(256, 8 * order)) {
    a = Matrix(std::max(static_cast<int>(rows), order), order);
    for (int row = 0; row < rows; ++row) {
      const double* cells = table.cells + (first + row) * table.columns;
      for (int j = 0; j < order; ++j) a[row][j] = terms[j].at(cells[terms[j].column]);
    }
  } else {
#pragma omp task shared(a, table)
    a = triangle_of(table, terms, first, rows / 2);
    const Matrix lower = triangle_of(table, terms, first + rows / 2, rows - rows / 2);
#pragma omp taskwait
    a.cells.insert(a.cells.end(), lower.cells.begin(), lower.cells.end());
    a.rows += lower.rows;
  }
  for (int j = 0; j < order; ++j) reflect(a, j, j);
  Matrix triangle(order, order);
  std::copy_n(a[0], triangle.cells.size(), triangle[0]);
  return triangle;
}

/// Triangulates `r` again without its dependent columns, and finds the weights by back substitution.
void find_weights(const Model& model, Matrix& r, const Factors& factors) {
  std::vector<int> kept;
  for (int j = 0; j < model.terms(); ++j) {
    const int rank = static_cast<int>(kept.size());
    double* weights = factors.weights[j];
    weights[j] = 1;
    for (int row = rank - 1; row >= 0; --row) {
      double sum = 0;
      for (int i = kept[row] + 1; i <= j; ++i) sum += r[row][i] * weights[i];
      weights[kept[row]] = -sum / r[row][kept[row]];
    }
    double cancelled = 0;
    for (int i = 0; i <= j; ++i) {
      cancelled += weights[i] * weights[i] * factors.terms[i].magnitude(factors.gram[i][i], model.rows);
    }
    const double left = r.squared_length(j, rank);
    const bool follows_dropped = factors.terms[j].power > 1 && factors.pivots[j - 1] == 0;
    if (j < model.unknowns() && (follows_dropped || left <= kRankCutoff * kRankCutoff * cancelled)) continue;
    factors.pivots[j] = left;
    reflect(r, rank, j);
    kept.push_back(j);
  }
}

}  // namespace

void reference(const Table& table, const Fit& fit) {
  const int order = table.terms();
  std::vector<Term> terms(order);
  for (int j = 0; j < order; ++j) terms[j] = choose_term(table, j);
  Matrix r = triangle_of(table, terms.data(), 0, table.rows);

  Matrix gram(order, order);
  Matrix weights(order, order);
  Matrix work(order, order);
  Matrix vectors(2, order);
  for (int j = 0; j < order; ++j) {
    gram[j][0] = r[0][0] * r[0][j];
    gram[j][j] = r.squared_length(j, 0);
    if (!std::isfinite(gram[j][j])) return report_overflow(HostTeam{}, table, fit);
  }
  const Factors factors{.terms = terms.data(),
                        .gram = {gram[0], order},
                        .weights = {weights[0], order},
                        .pivots = vectors[0],
                        .work = {work[0], order},
                        .notes = vectors[1]};
  find_weights(table, r, factors);
  report(HostTeam{}, table, factors, 1, fit);
}

void reference_in_parallel(const Table& table, const Fit& fit) {
#pragma omp parallel
#pragma omp single
  reference(table, fit);
}

}  // namespace warpmark::linreg
