from pathlib import Path

import numpy as np
import pytest

BACKGROUND = "state 1 density=0.2 energy=1.0"
SQUARE = "state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=5.0"
SETTINGS = "xmax=10 ymax=10 initial_timestep=0.04 max_timestep=0.04 end_time=3"


def deck(folder: Path, *lines: str) -> Path:
    path = folder / "deck.in"
    path.write_text("\n".join(["*clover", *lines, "*endclover", ""]))
    return path


def solve(warpmark, line: str, *more: object, threads: int = 1) -> dict[str, float]:
    return dict(warpmark.json(f"solve hydro --threads {threads} {line}", *more)["result"])


def read_vtk(path: Path) -> tuple[list[str], dict[str, np.ndarray]]:
    """The lines of text and the arrays of a binary legacy file."""
    lines, arrays, count = [], {}, 1
    with path.open("rb") as file:
        while line := file.readline().decode():
            lines.append(line.strip())
            match line.split():
                case ["CELL_DATA" | "POINT_DATA", number]:
                    count = int(number)
                case ["TIME" as name, *_] | ["SCALARS" | "VECTORS", name, *_]:
                    if line.startswith("SCALARS"):
                        assert file.readline() == b"LOOKUP_TABLE default\n"
                    width = 3 if line.startswith("VECTORS") else 1
                    arrays[name] = np.frombuffer(file.read(8 * count * width), ">f8")
    return lines, arrays


@pytest.mark.parametrize("walls", ["mirror", "cloverleaf"])
def test_published_test_1(warpmark, data, variant, walls):
    result = solve(
        warpmark, f"--variant {variant} --set walls={walls} --input", data / "hydro/clover_sodx.in"
    )
    assert result["steps"] == 75
    assert result["kinetic_energy"] == pytest.approx(1.82280367310258, rel=1e-12)


def test_published_test_2(warpmark):
    result = solve(warpmark, "--set x_cells=960 --set steps=87 --variant cpu", threads=2)
    expected = {"steps": 87, "time": 0.502972356833, "mass": 28, "internal_energy": 41.785318456401}
    assert result == pytest.approx(expected | {"kinetic_energy": 1.19316898756307}, rel=1e-10)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    ("name", "walls", "energy"),
    [("bm_short", "mirror", 1.19316898756307), ("bm16_short", "cloverleaf", 0.307475452287895)],
)
def test_published_tests_2_and_4_on_the_gpu(warpmark, data, name, walls, energy):
    result = solve(warpmark, f"--variant cuda --set walls={walls} --input", data / f"hydro/clover_{name}.in")
    assert result["steps"] == 87
    assert result["kinetic_energy"] == pytest.approx(energy, rel=1e-10)


@pytest.mark.parametrize(
    ("settings", "cloverleaf", "mirror"),
    [
        (None, (7.73137269005512, 39.999999917954), (7.72967041547358, 40)),
        ("x_cells=96", (5.26767879678379, 28.333333328389), (5.26767436129374, 85 / 3)),
        ("x_cells=120 y_cells=60", (5.02153757182216, 27.999999999988), (5.02157978489654, 28)),
        ("x_cells=96 steps=500", (0.83035731739740, 28.332269876777), (0.82994039255945, 85 / 3)),
    ],
)
def test_cases_that_tell_the_walls_apart(warpmark, tmp_path, variant, settings, cloverleaf, mirror):
    problem = " ".join(f"--set {each}" for each in settings.split()) if settings else "--input deck.in"
    deck(tmp_path, BACKGROUND, SQUARE, SETTINGS)
    for walls, (energy, mass) in {"cloverleaf": cloverleaf, "mirror": mirror}.items():
        result = solve(warpmark, f"{problem} --variant {variant} --set walls={walls}")
        assert result["kinetic_energy"] == pytest.approx(energy, rel=1e-11)
        assert result["mass"] == pytest.approx(mass, rel=1e-13)


def test_the_exact_shock_tube(warpmark, tmp_path, variant):
    line = "--set setup=tube --set x_cells=1000 --set y_cells=2 --set steps=9999 --set end_time=2"
    time = solve(warpmark, f"{line} --variant {variant} --output tube.vtk")["time"]
    _, arrays = read_vtk(tmp_path / "tube.vtk")
    speed = (np.arange(1000) / 100 + 0.005 - 5) / time
    density, pressure, velocity = (
        arrays["density"][:1000],
        arrays["pressure"][:1000],
        arrays["velocity"][:3000:3],
    )
    contact, shock = 0.868722569, 1.433200868
    for low, high, exact in [(0, contact - 0.1, 0.452012140), (contact + 0.1, shock - 0.1, 0.507796622)]:
        plateau = (low < speed) & (speed < high)
        assert density[plateau] == pytest.approx(exact, rel=0.01)
        assert pressure[plateau] == pytest.approx(0.329010788, rel=0.01)
        assert velocity[plateau] == pytest.approx(contact, rel=0.01)
    assert speed[density > 0.35].max() == pytest.approx(shock, rel=0.01)
    fan = (speed > -1.1) & (speed < -0.25)
    assert density[fan] == pytest.approx((5 / 6 - speed[fan] / (6 * 1.4**0.5)) ** 5, rel=0.01)


def test_vtk_holds_the_grid_and_the_summarised_gas(warpmark, tmp_path):
    circle = "state 2 density=1 energy=2 xvel=0.3 yvel=-0.1 geometry=circle xmin=0 ymin=3 radius=1"
    path = deck(tmp_path, BACKGROUND, circle, "xmin=-2 xmax=4 ymin=1 ymax=5 x_cells=12 y_cells=16 end_step=5")
    result = solve(warpmark, "--output gas.vtk --input", path)
    lines, arrays = read_vtk(tmp_path / "gas.vtk")
    assert {"DATASET STRUCTURED_POINTS", "DIMENSIONS 13 17 1", "ORIGIN -2 1 0", "SPACING 0.5 0.25 1"} < set(
        lines
    )
    assert arrays["TIME"] == [result["time"]]
    x, y = np.meshgrid(np.arange(12) / 2 - 1.755, np.arange(16) / 4 - 1.8775)
    assert result["mass"] == pytest.approx(np.where(np.hypot(x, y) <= 1, 1, 0.2).sum() / 8, rel=1e-13)
    assert arrays["pressure"] == pytest.approx(0.4 * arrays["density"] * arrays["energy"])
    assert arrays["pressure"].sum() / 0.4 / 8 == pytest.approx(result["internal_energy"])
    squares = (arrays["velocity"].reshape(17, 13, 3) ** 2).sum(axis=2)
    corners = squares[1:, 1:] + squares[1:, :-1] + squares[:-1, 1:] + squares[:-1, :-1]
    assert (arrays["density"] * corners.ravel()).sum() / 64 == pytest.approx(result["kinetic_energy"])


def test_mirrors_hold_gas_that_starts_towards_them(warpmark, tmp_path):
    path = deck(tmp_path, BACKGROUND, f"{SQUARE} xvel=-0.5 yvel=0.2", SETTINGS)
    assert solve(warpmark, "--input", path)["mass"] == pytest.approx(40, rel=1e-13)
    assert solve(warpmark, "--set walls=cloverleaf --input", path)["mass"] != pytest.approx(40, rel=1e-3)


def test_a_deck_as_people_save_it(warpmark, tmp_path):
    clean = solve(warpmark, "--input", deck(tmp_path, BACKGROUND, SQUARE, SETTINGS))
    lines = ["\ufeffMy run", "*CLOVER ! start", SQUARE.upper().replace(" ", ",\t"), "", "; note"]
    lines += [
        "State 1 Density 2.0d-1 energy = 1",
        SETTINGS,
        "profiler_on test_problem 9",
        "*EndClover",
        "notes",
    ]
    (tmp_path / "saved.in").write_text("\r\n".join(lines))
    assert solve(warpmark, "--input saved.in") == clean


def test_parameters_override_a_deck_and_an_idle_state_is_named(warpmark, tmp_path):
    deck(tmp_path, BACKGROUND, "state 2 density=1 energy=1 geometry=point xmin=1 ymin=1", SETTINGS)
    done = warpmark("solve hydro --input deck.in --set steps=3")
    assert "steps: 3" in done.stdout
    assert "deck.in: state 2 covers no cell" in done.stderr


@pytest.mark.parametrize(
    ("lines", "line", "complaint"),
    [
        ([BACKGROUND, "x_cell=10"], 3, 'unknown word "x_cell"'),
        ([f"{BACKGROUND} colour=3"], 2, 'unknown word "colour" in state 1'),
        (["x_cells=10"], 3, "without state 1"),
        ([SQUARE], 2, "state 1 is missing"),
        ([BACKGROUND, SQUARE.replace("state 2", "state 3")], 3, "state 2 is missing"),
        ([BACKGROUND, BACKGROUND], 3, "state 1 is defined twice"),
        (["state 1 density=1"], 2, "state 1 has no energy"),
        ([BACKGROUND, SQUARE.replace("xmax=5.0", "")], 3, "state 2 has no xmax"),
        ([BACKGROUND, SQUARE.replace("rectangle", "oval")], 3, "geometry must be"),
        (["state 1 density=-1 energy=1"], 2, "density must be positive"),
        (["state 1 density=nan energy=1"], 2, "density must be a finite number"),
        ([BACKGROUND, "x_cells=1e12"], 3, "x_cells must be a whole number"),
        ([BACKGROUND, "end_time="], 3, "end_time has no value"),
        ([BACKGROUND, "", "xmax=-1"], 4, "xmax must be greater than xmin"),
    ],
)
def test_a_bad_deck_is_refused_by_its_line(warpmark, tmp_path, lines, line, complaint):
    message = warpmark.refusal("solve hydro --input", deck(tmp_path, *lines))
    assert f"line {line}:" in message
    assert complaint in message


def test_files_that_are_not_whole_decks_or_too_large(warpmark, tmp_path):
    (tmp_path / "cut.in").write_text(f"*clover\n{BACKGROUND}\n")
    assert "line 2: the deck ends without *endclover" in warpmark.refusal("solve hydro --input cut.in")
    (tmp_path / "other.in").write_text("*tea\n")
    assert "no line starts with *clover" in warpmark.refusal("solve hydro --input other.in")
    huge = deck(tmp_path, BACKGROUND, "x_cells=1000000 y_cells=1000000")
    assert "memory" in warpmark.refusal("solve hydro --input", huge)


FAILURES = {
    "density=1 energy=1e20": "at step 1 the time step collapsed to 9.35e-11, below 1e-07, in cell (3, 6)",
    "density=1e305 energy=1e8": "step 1 starts from a value that is not finite in cell (3, 6)",
    "density=1e200 energy=10": "step 1 left a value that is not finite in cell",
    "density=1 energy=0 xvel=30": "step 21 left a negative density or energy in cell",
}


@pytest.mark.parametrize("state", FAILURES)
def test_a_run_that_fails_says_when_and_where(warpmark, tmp_path, variant, state):
    cell = "geometry=rectangle xmin=3 xmax=5 ymin=6 ymax=8"
    path = deck(tmp_path, BACKGROUND, f"state 2 {state} {cell}", "xmax=10 ymax=10")
    assert FAILURES[state] in warpmark.refusal(
        f"solve hydro --variant {variant} --output gas.vtk --input", path
    )
    assert not (tmp_path / "gas.vtk").exists()


def test_throughput_counts_the_steps_that_were_taken(warpmark, tmp_path):
    path = deck(tmp_path, BACKGROUND, SQUARE, "xmax=10 ymax=10 initial_timestep=0.001 end_time=3")
    case = warpmark.json("run hydro --variant cpu --threads 1 --rounds 1 --input", path)["cases"][0]
    assert case["throughput"]["total"] * case["seconds"]["total"] == pytest.approx(
        100 * case["result"]["steps"]
    )


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", ["cuda", "cuda-naive", "cuda-roundtrip"])
def test_gpu_variants_are_clean_under_debug(warpmark, name):
    assert "same" in warpmark(f"debug hydro --variant {name} --set setup=blasts --set x_cells=130").stdout


def test_plot(warpmark, tmp_path):
    warpmark("solve hydro --size small --plot density.png")
    assert (tmp_path / "density.png").read_bytes().startswith(b"\x89PNG")
