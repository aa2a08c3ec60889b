// The scheme as it is usually stated: a plain loop for each stage, with ghost cells, roots and divisions. It
// shares no equation with the other variants.
#include "kernels/hydro/hydro.hpp"

namespace warpmark::hydro {
namespace {

constexpr double kSmall = 1e-16;

/// A field seen along x, or transposed.
struct View {
  double* origin;
  Index a_stride;
  Index b_stride;

  double& operator()(int a, int b) const { return origin[a * a_stride + b * b_stride]; }
  [[nodiscard]] View transposed() const { return {origin, b_stride, a_stride}; }
};

/// How a field continues beyond the walls of one axis.
enum class Reflection : std::uint8_t { cell, shifted_cell, even_node, odd_node };

double van_leer(double upwind, double donor, double downwind, double share) {
  const double a = donor - upwind;
  const double b = downwind - donor;
  if (a * b <= 0) return 0;
  const double blend = ((1 + share) * std::abs(a) + (2 - share) * std::abs(b)) / 6;
  return std::copysign(std::min({std::abs(a), std::abs(b), blend}), b);
}

/// Fills the ghosts along the first axis, for `b` from `first` to `last`.
void reflect(View f, Reflection kind, int cells, int first, int last) {
  const bool on_nodes = kind >= Reflection::even_node;
  const int end = on_nodes ? cells : cells - 1;
  const double sign = kind == Reflection::odd_node ? -1 : 1;
  for (int m = 1; m <= Grid::kGhosts; ++m) {
    const int depth = std::min(kind == Reflection::cell ? m - 1 : m, end);
    for (int b = first; b <= last; ++b) {
      f(-m, b) = sign * f(depth, b);
      f(end + m, b) = sign * f(end - depth, b);
    }
  }
}

/// Calls `visit(i, j)` over a window, in the order of memory.
void for_each(const FieldWindow& window, auto visit) {
  const int first_i = static_cast<int>(window.first % window.pitch) - Grid::kGhosts;
  const int first_j = static_cast<int>(window.first / window.pitch) - Grid::kGhosts;
  for (int j = first_j; j < first_j + static_cast<int>(window.rows); ++j) {
    for (int i = first_i; i < first_i + static_cast<int>(window.columns); ++i) visit(i, j);
  }
}

class Reference {
 public:
  Reference(const Simulation& simulation, Context& context) : simulation_(simulation), context_(context) {}

  void run() {
    const std::span<double> record = context_[simulation_.clock];
    Clock clock = simulation_.start();
    for (step_ = 1; clock.is_over == 0; ++step_) {
      find_pressure();
      find_viscosity();
      clock.choose_step(simulation_.limits, allowed_timestep());
      std::ranges::copy(values_of(clock), record.begin());
      context_.reached(step_, "timestep", {simulation_.timestep()});
      clock = clock_in(record);
      if (clock.is_over != 0) return;
      predict(clock.dt);
      accelerate(clock.dt);
      find_volume_fluxes(clock.dt);
      correct();
      for (const int turn : {0, 1}) {
        const SweepShape shape(grid_, step_, turn);
        shape.is_along_y ? sweep<true>(shape) : sweep<false>(shape);
      }
      clock.count_step(simulation_.limits);
    }
    std::ranges::copy(values_of(clock), record.begin());
  }

 private:
  [[nodiscard]] View view(Array<double> array) const {
    return {context_[array].data() + grid_.at(0, 0), 1, grid_.pitch()};
  }

  void fill_ghosts(View f, Reflection along_x = Reflection::cell,
                   Reflection along_y = Reflection::cell) const {
    reflect(f.transposed(), along_y, grid_.ny, 0, along_x >= Reflection::even_node ? grid_.nx : grid_.nx - 1);
    reflect(f, along_x, grid_.nx, -Grid::kGhosts,
            (along_y >= Reflection::even_node ? grid_.ny : grid_.ny - 1) + Grid::kGhosts);
  }

  void fill_flux_ghosts(View flux, bool is_along_y) const {
    const Reflection beside_wall =
        simulation_.walls == Walls::mirror ? Reflection::cell : Reflection::shifted_cell;
    is_along_y ? fill_ghosts(flux, beside_wall, Reflection::odd_node)
               : fill_ghosts(flux, Reflection::odd_node, beside_wall);
  }

  void find_pressure() {
    for_each(cells_, [&](int i, int j) { p_(i, j) = (1.4 - 1) * rho_(i, j) * e_(i, j); });
    context_.reached(step_, "gas", {{"pressure", arrays_.pressure, cells_}});
    fill_ghosts(p_);
    fill_ghosts(rho_);
  }

  void find_viscosity() {
    for_each(cells_, [&](int i, int j) {
      const double du = (u_(i + 1, j) + u_(i + 1, j + 1)) - (u_(i, j) + u_(i, j + 1));
      const double dv = (v_(i, j + 1) + v_(i + 1, j + 1)) - (v_(i, j) + v_(i + 1, j));
      const double shear = ((u_(i, j + 1) + u_(i + 1, j + 1)) - (u_(i, j) + u_(i + 1, j))) / (2 * dy_) +
                           ((v_(i + 1, j) + v_(i + 1, j + 1)) - (v_(i, j) + v_(i, j + 1))) / (2 * dx_);
      const double px = (p_(i + 1, j) - p_(i - 1, j)) / (2 * dx_);
      const double py = (p_(i, j + 1) - p_(i, j - 1)) / (2 * dy_);
      const double limiter = (du * px * px / (2 * dx_) + dv * py * py / (2 * dy_) + shear * px * py) /
                             std::max(px * px + py * py, kSmall);
      q_(i, j) = 0;
      if (limiter > 0 || dx_ * du >= -dy_ * dv) return;
      const double ax = std::max(std::abs(px), kSmall);
      const double ay = std::max(std::abs(py), kSmall);
      const double gradient = std::sqrt(ax * ax + ay * ay);
      const double width = std::min(dx_ * gradient / ax, dy_ * gradient / ay);
      q_(i, j) = 2 * rho_(i, j) * width * width * limiter * limiter;
    });
    context_.reached(step_, "viscosity", {{"viscosity", arrays_.viscosity, cells_}});
    fill_ghosts(q_);
  }

  /// Twice the volume that passes each side of a cell in unit time.
  struct Flows {
    double west, east, south, north;
    [[nodiscard]] double net() const { return (east - west) + (north - south); }
  };

  [[nodiscard]] Flows flows(int i, int j) const {
    return {dy_ * (u_(i, j) + u_(i, j + 1)), dy_ * (u_(i + 1, j) + u_(i + 1, j + 1)),
            dx_ * (v_(i, j) + v_(i + 1, j)), dx_ * (v_(i, j + 1) + v_(i + 1, j + 1))};
  }

  [[nodiscard]] double allowed_timestep() const {
    double least = HUGE_VAL;
    for_each(cells_, [&](int i, int j) {
      const Flows f = flows(i, j);
      const double signal = std::sqrt(1.4 * p_(i, j) / rho_(i, j) + 2 * q_(i, j) / rho_(i, j));
      const double divergence = f.net() / (2 * volume_);
      const double fastest = std::max(
          {std::abs(f.west), std::abs(f.east), std::abs(f.south), std::abs(f.north), kSmall * volume_});
      least = std::min({least, 0.7 * std::min(dx_, dy_) / std::max(signal, kSmall), volume_ / fastest});
      if (divergence < -kSmall) least = std::min(least, -0.7 / divergence);
      if (!std::isfinite(signal + divergence) || rho_(i, j) <= 0 || e_(i, j) < 0)
        least = allowed_step(HYDRO_BROKEN_RATE);
    });
    return least;
  }

  void predict(double dt) {
    for_each(cells_, [&](int i, int j) {
      const double change = dt / 4 * flows(i, j).net();
      const double energy = e_(i, j) - (p_(i, j) + q_(i, j)) * change / (rho_(i, j) * volume_);
      p_(i, j) = (1.4 - 1) * (rho_(i, j) * volume_ / (volume_ + change)) * energy;
    });
    context_.reached(step_, "predictor", {{"pressure", arrays_.pressure, cells_}});
    fill_ghosts(p_);
  }

  void accelerate(double dt) {
    const auto stress = [&](int i, int j) { return p_(i, j) + q_(i, j); };
    for_each(nodes_, [&](int i, int j) {
      const double mass = volume_ * (rho_(i - 1, j - 1) + rho_(i, j - 1) + rho_(i - 1, j) + rho_(i, j)) / 4;
      const double x_push = (stress(i, j) - stress(i - 1, j)) + (stress(i, j - 1) - stress(i - 1, j - 1));
      const double y_push = (stress(i, j) - stress(i, j - 1)) + (stress(i - 1, j) - stress(i - 1, j - 1));
      new_u_(i, j) = u_(i, j) - dt * dy_ * x_push / (2 * mass);
      new_v_(i, j) = v_(i, j) - dt * dx_ * y_push / (2 * mass);
    });
    context_.reached(step_, "acceleration",
                     {{"new_xvel", arrays_.new_xvel, nodes_}, {"new_yvel", arrays_.new_yvel, nodes_}});
  }

  void find_volume_fluxes(double dt) {
    const FieldWindow x_faces = window_of(grid_, 1, 0);
    const FieldWindow y_faces = window_of(grid_, 0, 1);
    for_each(x_faces, [&](int i, int j) {
      x_flux_(i, j) = dt / (4 * dx_) * (u_(i, j) + u_(i, j + 1) + new_u_(i, j) + new_u_(i, j + 1));
    });
    for_each(y_faces, [&](int i, int j) {
      y_flux_(i, j) = dt / (4 * dy_) * (v_(i, j) + v_(i + 1, j) + new_v_(i, j) + new_v_(i + 1, j));
    });
    context_.reached(step_, "volume_flux",
                     {{"x_flux", arrays_.x_flux, x_faces}, {"y_flux", arrays_.y_flux, y_faces}});
    fill_flux_ghosts(x_flux_, false);
    fill_flux_ghosts(y_flux_, true);
  }

  void correct() {
    for_each(cells_, [&](int i, int j) {
      const double change = x_flux_(i + 1, j) - x_flux_(i, j) + y_flux_(i, j + 1) - y_flux_(i, j);
      e_(i, j) -= (p_(i, j) + q_(i, j)) * change / rho_(i, j);
      rho_(i, j) /= 1 + change;
    });
    finish_cells("corrector");
  }

  void finish_cells(std::string_view stage) {
    context_.reached(step_, stage,
                     {{"density", arrays_.gas.density, cells_}, {"energy", arrays_.gas.energy, cells_}});
    fill_ghosts(rho_);
    fill_ghosts(e_);
  }

  /// A place is `a` along the sweep and `b` across it.
  template <bool kAlongY>
  void sweep(const SweepShape& shape) {
    const auto turned = [](View f) { return kAlongY ? f.transposed() : f; };
    const auto over = [&](const FieldWindow& window, auto visit) {
      for_each(window, [&](int i, int j) { kAlongY ? visit(j, i) : visit(i, j); });
    };
    const View rho = turned(rho_);
    const View e = turned(e_);
    const View along = turned(kAlongY ? y_flux_ : x_flux_);
    const View across = turned(kAlongY ? x_flux_ : y_flux_);
    const View mass_flux = turned(view(arrays_.mass_flux()));
    const View energy_flux = turned(view(arrays_.energy_flux()));
    const View node_flux = turned(view(arrays_.node_flux));
    const View node_mass = turned(view(arrays_.node_mass));
    const auto after = [&](int a, int b) { return shape.is_first ? 1 + across(a, b + 1) - across(a, b) : 1; };
    const auto before = [&](int a, int b) { return after(a, b) + along(a + 1, b) - along(a, b); };

    over(shape.faces(), [&](int a, int b) {
      const auto [up, donor, down] =
          along(a, b) > 0 ? std::array{a - 2, a - 1, a} : std::array{a + 1, a, a - 1};
      const double share = std::abs(along(a, b)) / before(donor, b);
      const double mass = along(a, b) * (rho(donor, b) + (1 - share) * van_leer(rho(up, b), rho(donor, b),
                                                                                rho(down, b), share));
      const double mass_share = std::abs(mass) / (rho(donor, b) * before(donor, b));
      mass_flux(a, b) = mass;
      energy_flux(a, b) =
          mass * (e(donor, b) + (1 - mass_share) * van_leer(e(up, b), e(donor, b), e(down, b), share));
    });
    context_.reached(step_, shape.cell_flux,
                     {{"mass_flux", arrays_.mass_flux(), shape.faces()},
                      {"energy_flux", arrays_.energy_flux(), shape.faces()}});
    fill_flux_ghosts(view(arrays_.mass_flux()), kAlongY);

    over(cells_, [&](int a, int b) {
      const double old_mass = rho(a, b) * before(a, b);
      const double mass = old_mass + mass_flux(a, b) - mass_flux(a + 1, b);
      e(a, b) = (e(a, b) * old_mass + energy_flux(a, b) - energy_flux(a + 1, b)) / mass;
      rho(a, b) = mass / after(a, b);
    });
    finish_cells(shape.cell_update);

    over(shape.node_fluxes(), [&](int a, int b) {
      node_flux(a, b) =
          (mass_flux(a, b - 1) + mass_flux(a, b) + mass_flux(a + 1, b - 1) + mass_flux(a + 1, b)) / 4;
    });
    over(shape.node_masses(), [&](int a, int b) {
      const auto mass = [&](int c, int d) { return rho(c, d) * after(c, d); };
      node_mass(a, b) = (mass(a - 1, b - 1) + mass(a, b - 1) + mass(a - 1, b) + mass(a, b)) / 4;
    });
    context_.reached(step_, shape.node_flux,
                     {{"node_flux", arrays_.node_flux, shape.node_fluxes()},
                      {"node_mass", arrays_.node_mass, shape.node_masses()}});

    const View old_u = shape.is_first ? new_u_ : u_;
    const View old_v = shape.is_first ? new_v_ : v_;
    fill_ghosts(old_u, Reflection::odd_node, Reflection::even_node);
    fill_ghosts(old_v, Reflection::even_node, Reflection::odd_node);
    const auto old_mass = [&](int a, int b) {
      return node_mass(a, b) - node_flux(a - 1, b) + node_flux(a, b);
    };
    const auto find_flux = [&](View w, View flux) {
      over(shape.momentum_fluxes(), [&](int a, int b) {
        const auto [up, donor, down] =
            node_flux(a, b) < 0 ? std::array{a + 2, a + 1, a} : std::array{a - 1, a, a + 1};
        const double share = std::abs(node_flux(a, b)) / old_mass(donor, b);
        flux(a, b) = node_flux(a, b) *
                     (w(donor, b) + (1 - share) * van_leer(w(up, b), w(donor, b), w(down, b), share));
      });
    };
    const View u_flux = turned(view(arrays_.xvel_flux()));
    const View v_flux = turned(view(arrays_.yvel_flux()));
    find_flux(turned(old_u), u_flux);
    find_flux(turned(old_v), v_flux);
    context_.reached(step_, shape.momentum_flux,
                     {{"xvel_flux", arrays_.xvel_flux(), shape.momentum_fluxes()},
                      {"yvel_flux", arrays_.yvel_flux(), shape.momentum_fluxes()}});

    const auto update = [&](View old, View flux, View w) {
      over(nodes_, [&](int a, int b) {
        w(a, b) = (old(a, b) * old_mass(a, b) + flux(a - 1, b) - flux(a, b)) / node_mass(a, b);
      });
    };
    update(turned(old_u), u_flux, turned(u_));
    update(turned(old_v), v_flux, turned(v_));
    context_.reached(step_, shape.momentum_update,
                     {{"xvel", arrays_.gas.xvel, nodes_}, {"yvel", arrays_.gas.yvel, nodes_}});
  }

  const Simulation& simulation_;
  Context& context_;
  std::size_t step_ = 0;
  const Arrays& arrays_ = simulation_.arrays;
  const Grid grid_ = simulation_.grid;
  const double dx_ = grid_.dx;
  const double dy_ = grid_.dy;
  const double volume_ = dx_ * dy_;
  const FieldWindow cells_ = window_of(grid_);
  const FieldWindow nodes_ = window_of(grid_, 1, 1);
  const View rho_ = view(arrays_.gas.density);
  const View e_ = view(arrays_.gas.energy);
  const View u_ = view(arrays_.gas.xvel);
  const View v_ = view(arrays_.gas.yvel);
  const View p_ = view(arrays_.pressure);
  const View q_ = view(arrays_.viscosity);
  const View new_u_ = view(arrays_.new_xvel);
  const View new_v_ = view(arrays_.new_yvel);
  const View x_flux_ = view(arrays_.x_flux);
  const View y_flux_ = view(arrays_.y_flux);
};

}  // namespace

void reference(const Simulation& simulation, Context& context) { Reference(simulation, context).run(); }

}  // namespace warpmark::hydro
