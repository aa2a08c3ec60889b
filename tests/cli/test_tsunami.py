"""`solve tsunami`: exact solutions, the Monai valley tank, users' meshes and grids, and bad input."""

import re

import numpy as np
import pytest

# Steps and errors from a separate float64 program, whose steps ANUGA 4.0.0 confirmed.
EXACT = [
    ("stoker", 200, "de0", 362, 2.724e-3),
    ("stoker", 200, "de1", 327, 1.347e-3),
    ("ritter", 200, "de0", 482, 3.586e-3),
    ("ritter", 200, "de1", 441, 1.473e-3),
    ("thacker", 50, "de0", 189, 2.630e-2),
    ("thacker", 50, "de1", 171, 2.256e-2),
]
STAGED = ["cuda-naive", "cuda-roundtrip"]
SQUARE = [(0, 0, -1), (4, 0, -1), (4, 4, -2), (0, 4, -1), (2, 1, -0.5)]
FAN = [(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
GRID = "ncols 5\nnrows 3\nxllcorner 10\nyllcorner 20\ncellsize 2\nNODATA_value -9999\n"
GRID += "-3 -2 -1 0 1\n-4 -3 -2 -1 0\n-5 -4 -3 -2 -1\n"
WAVE = "0 0\n0.5 0.3\n2 0\n"


def answer(warpmark, line, *more):
    return warpmark.json(f"solve tsunami {line}", *more)["result"]


def refusal(warpmark, line):
    return " ".join(warpmark.refusal(f"solve tsunami {line}").split())


def tsh(vertices=SQUARE, triangles=FAN):
    rows = [f"{len(vertices)} 1 # vertices", *(f"{i} {x} {y} {z}" for i, (x, y, z) in enumerate(vertices))]
    rows += ["# attribute titles", "elevation", f"{len(triangles)} # triangles"]
    rows += [f"{i} {a} {b} {c} -1 -1 -1" for i, (a, b, c) in enumerate(triangles)]
    return "\n".join([*rows, "2 # segments", "0 3 0 open", "1 0 1 sea wall", ""])


def read_frame(path):
    data = path.read_bytes()
    count = int(re.search(rb"CELL_DATA (\d+)", data)[1])

    def numbers(header, length, kind=">f8"):
        return np.frombuffer(data, kind, length, re.search(header, data).end())

    points = int(re.search(rb"POINTS (\d+)", data)[1])
    frame = {
        name: numbers(name.encode() + rb" double 1\n.*\n", count) for name in ("stage", "elevation", "depth")
    }
    frame["momentum"] = numbers(rb"momentum double\n", 3 * count).reshape(-1, 3)
    corners = numbers(rb"(CELLS|POLYGONS) .*\n", 4 * count, ">i4").reshape(-1, 4)[:, 1:]
    frame["centroid"] = numbers(rb"POINTS .*\n", 3 * points).reshape(-1, 3)[corners].mean(1)
    return frame


@pytest.fixture
def files(tmp_path):
    texts = {"mesh.tsh": tsh(), "grid.asc": GRID, "wave.txt": WAVE, "gauges.csv": "name,x,y\nbay,12.3,21.1\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)


@pytest.fixture(params=["reference", "cpu", "cuda", *STAGED])
def any_variant(request):
    if request.param.startswith("cuda"):
        request.getfixturevalue("gpu")
    return request.param


@pytest.mark.parametrize(("case", "columns", "scheme", "steps", "error"), EXACT)
def test_exact_solutions(warpmark, variant, case, columns, scheme, steps, error):
    found = answer(
        warpmark, f"--variant {variant} --set case={case} --set columns={columns} --set scheme={scheme}"
    )
    assert found["steps"] == steps
    assert found["error"] == pytest.approx(error, rel=4e-4)
    assert found["volume"] == pytest.approx(found["initial_volume"], rel=1e-14)


@pytest.mark.parametrize(("scheme", "steps"), [("de0", 355), ("de1", 320)])
def test_friction_slows_a_dam_break(warpmark, variant, scheme, steps):
    line = f"--variant {variant} --set case=stoker --set columns=200 --set manning=0.03 --set scheme={scheme}"
    assert answer(warpmark, line)["steps"] == steps


@pytest.mark.parametrize(("scheme", "steps"), [("de0", 209), ("de1", 188)])
def test_a_lake_stays_at_rest(warpmark, tmp_path, variant, scheme, steps):
    line = f"--variant {variant} --set case=lake --set columns=20 --set scheme={scheme} --output out"
    assert answer(warpmark, line)["steps"] == steps
    end = read_frame(tmp_path / "out/frame_0001.vtk")
    assert (end["depth"] == 0).sum() > 20
    assert np.abs(end["momentum"]).max() < 1e-14
    assert np.abs(end["stage"] - np.maximum(end["elevation"], 0)).max() < 1e-14


@pytest.mark.parametrize(
    ("runner", "mesh"), [("cpu", "--set columns=98"), ("cuda", "--set columns=98"), ("cuda", "")]
)
def test_monai_valley_matches_the_laboratory(warpmark, request, tmp_path, data, runner, mesh):
    if runner == "cuda":
        request.getfixturevalue("gpu")
    folder = data / "shallow_water"
    (tmp_path / "g.csv").write_text("4.521,1.196\n4.521,1.696\n4.521,2.196\n")
    found = answer(
        warpmark,
        f"--variant {runner} {mesh} --set gauges=g.csv --set manning=0.0025 --output out",
        *("--input", folder / "Benchmark_2_Bathymetry.asc", f"--set=wave={folder / 'Benchmark_2_input.txt'}"),
    )
    measured = np.loadtxt(folder / "output_ch5-7-9.txt", skiprows=1)[:451]
    series = np.loadtxt(tmp_path / "out/gauges.csv", delimiter=",", skiprows=1)
    assert series[:, 0] == pytest.approx(measured[:, 0])
    assert np.sqrt(np.mean((100 * series[:, 1:] - measured[:, 1:]) ** 2, 0)).max() <= 0.45
    peaks = [100 * gauge["peak"] for gauge in found["gauges"]]
    assert peaks == pytest.approx([3.694, 3.895, 4.535], rel=0.1)
    assert [gauge["peak_time"] for gauge in found["gauges"]] == pytest.approx([18.35, 17, 16.85], abs=0.35)
    if mesh:
        # ANUGA's values on this mesh.
        assert found["steps"] == 3460
        assert peaks == pytest.approx([3.52, 4.12, 4.40], abs=0.01)


def test_merimbula_rests_and_then_fills_with_the_tide(warpmark, tmp_path, data, variant):
    mesh = ("--input", data / "shallow_water/merimbula_10785_1.tsh")
    rest = answer(warpmark, f"--variant {variant} --set steps=20 --output rest", *mesh)
    assert rest["triangles"] == 10785
    assert rest["volume"] == pytest.approx(rest["initial_volume"], rel=1e-14)
    assert np.abs(read_frame(tmp_path / "rest/frame_0001.vtk")["momentum"]).max() < 1e-11
    (tmp_path / "tide.txt").write_text("0 0\n30 0.5\n")
    tide = answer(warpmark, f"--variant {variant} --set wave=tide.txt --output tide", *mesh)
    assert tide["volume"] > tide["initial_volume"] + 1e4
    assert read_frame(tmp_path / "tide/frame_0001.vtk")["depth"].min() >= 0


def test_results_keep_the_users_numbering(warpmark, tmp_path, variant):
    line = f"--variant {variant} --set columns=9 --set rows=7 --set time=300 --set frames=3 --set interval=50"
    orders = ("input", "shuffled", "hilbert")
    for order in orders:
        answer(warpmark, f"{line} --set order={order} --output {order}")
    names = sorted(path.name for path in (tmp_path / "input").iterdir())
    assert names == [*(f"frame_000{i}.vtk" for i in range(4)), "gauges.csv"]
    for order in orders[1:]:
        for name in names:
            assert (tmp_path / order / name).read_bytes() == (tmp_path / "input" / name).read_bytes()
    series = np.loadtxt(tmp_path / "input/gauges.csv", delimiter=",", skiprows=1)
    assert list(series[:, 0]) == list(range(0, 301, 50))
    assert series[4, 1] in read_frame(tmp_path / "hilbert/frame_0002.vtk")["stage"]


@pytest.mark.usefixtures("files")
def test_a_grid_is_north_up_and_bilinear(warpmark, tmp_path):
    for setting, shift in (("", 0), ("--set corner=cell", 1)):
        answer(
            warpmark,
            f"--input grid.asc --set steps=1 --set columns=7 --set level=-1.5 {setting} --output out",
        )
        start = read_frame(tmp_path / "out/frame_0000.vtk")
        x, y, _ = start["centroid"].T
        assert start["elevation"] == pytest.approx(-5 + (x - 10 - shift + y - 20 - shift) / 2)
        assert np.array_equal(start["stage"], np.maximum(start["elevation"], -1.5))


@pytest.mark.usefixtures("files")
def test_the_wave_enters_by_the_named_side(warpmark, tmp_path):
    for side, axis, sign in (("west", 0, -1), ("East", 0, 1), ("south", 1, -1), ("north", 1, 1)):
        line = f"--input grid.asc --set columns=16 --set wave=wave.txt --set time=0.1 --set inlet={side}"
        answer(warpmark, f"{line} --output out")
        end = read_frame(tmp_path / "out/frame_0001.vtk")
        place = end["centroid"][np.argmax(end["stage"] - np.maximum(end["elevation"], 0))] - (14, 22, 0)
        assert sign * place[axis] > (3.5, 1.5)[axis]


@pytest.mark.usefixtures("files")
def test_direction_and_origin_do_not_matter(warpmark, tmp_path, any_variant):
    line = f"--variant {any_variant} --set wave=wave.txt --set gauges=g.txt --input"
    (tmp_path / "g.txt").write_text("3 2\n")
    near = answer(warpmark, f"{line} mesh.tsh")
    far = tsh([(x + 757000, y + 5913700, z) for x, y, z in SQUARE], [(0, 4, 1), *FAN[1:3], (4, 0, 3)])
    (tmp_path / "far.tsh").write_text(far)
    (tmp_path / "g.txt").write_text("757003 5913702\n")
    found = answer(warpmark, f"{line} far.tsh")
    assert near["gauges"][0]["peak"] > 0.05
    assert found["steps"] == near["steps"]
    assert found["gauges"][0]["peak"] == pytest.approx(near["gauges"][0]["peak"], rel=1e-12)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTide gauges\r\n\r\nName;X (m);Y (m)\r\n=the bay;12,3;21,1\r\n",
        "northing, easting, name, elevation\n21.1, 12.3, =the bay, -3\n",
        '# name x y\n"=the bay" 12.3 21.1\n',
        "12.3\t21.1\t=the bay\n",
    ],
)
def test_gauges_as_people_save_them(warpmark, tmp_path, text):
    line = "--input grid.asc --set wave=wave.txt --set gauges=gauges.csv --output out"
    [plain] = answer(warpmark, line)["gauges"]
    (tmp_path / "gauges.csv").write_bytes(text.encode())
    assert answer(warpmark, line)["gauges"] == [plain | {"name": "=the bay"}]
    assert "'=the bay" in (tmp_path / "out/gauges.csv").read_text().splitlines()[0]


@pytest.mark.usefixtures("files")
def test_a_grid_as_people_save_it(warpmark, tmp_path):
    plain = answer(warpmark, "--input grid.asc --set wave=wave.txt")
    wrapped = (
        GRID.replace(" -1 0 1\n", "\n-1 0 1 ").replace("corner", "center").replace("cellsize 2", "dx 2\ndy 2")
    )
    for text in ("\ufeff" + GRID.upper().replace("\n", "\r\n\r\n"), GRID.replace(" ", ","), wrapped):
        (tmp_path / "other.txt").write_bytes(text.encode())
        assert answer(warpmark, "--input other.txt --set wave=wave.txt") == plain


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mesh.tsh", tsh(triangles=[*FAN[:2], (2, 3, 3)]), "line 12: triangle 2 is degenerate"),
        (
            "mesh.tsh",
            tsh([(757000.1 + i, 5913700.1 + 0.3 * i, 0) for i in range(5)]),
            "line 10: triangle 0 is deg",
        ),
        ("mesh.tsh", tsh(triangles=[*FAN, (1, 4, 3)]), "line 14: triangle 4 is the third on the edge"),
        ("mesh.tsh", tsh(triangles=[FAN[0], (0, 1, 2)]), "line 11: triangle 1 overlaps triangle 0"),
        ("mesh.tsh", tsh(triangles=[(0, 1, 5)]), "line 10: there is no vertex 5"),
        ("mesh.tsh", tsh().replace("-0.5", "nan"), "line 6: an attribute should be a finite number"),
        ("mesh.tsh", tsh().replace("5 1 #", "4000000000 1 #"), "line 1: this file cannot hold"),
        ("mesh.tsh", tsh().split("2 2 3 4")[0], "ends after 2 of 4 triangle rows"),
        ("mesh.tsh", tsh().replace("elevation", "friction"), "no attribute called elevation"),
        (
            "grid.asc",
            GRID.replace("-4 -3 -2 -1 0", "-4 -3 -9999.0 -1 0"),
            "line 8: row 2, column 3 is NODATA",
        ),
        ("grid.asc", GRID.replace("-4 -3 -2 -1 0", "-4 -3 -1 0"), "line 8: this row has 4 values"),
        ("grid.asc", GRID + "1 2 3 4 5\n", "line 10: more values"),
        ("grid.asc", GRID.replace("nrows 3", "nrows 4"), "ends after 15 of its 20 values"),
        ("grid.asc", GRID.replace("nrows 3", "nrows 200000000"), "too short"),
        ("grid.asc", GRID.replace("cellsize 2", "cellsize 0"), "line 5: the size of a cell must be positive"),
        ("grid.asc", GRID.replace("cellsize 2\n", ""), "expected cellsize"),
        ("grid.asc", GRID.replace("cellsize 2", "cellsize 0.004167"), "if those are degrees"),
        ("grid.asc", "x,y,z\n1,2,3\n", "neither an ESRI ASCII grid"),
        (
            "gauges.csv",
            "name,x,y\nin,12,21\n\nout,12,25\n",
            'line 4: gauge "out" at (12, 25) is outside the mesh',
        ),
        ("gauges.csv", "5 12 21\n", "line 1: which of these 3 cells are x and y"),
        ("gauges.csv", "a,12,21\nb,12,east\n", "line 2: y should be a finite number"),
        ("gauges.csv", "a,12,21\na,13,21\n", "line 2: the name"),
        ("wave.txt", "0 0\n2 1\n1 0\n", "1 follows 2"),
        ("wave.txt", "0 0 0\n1 1 1\n", "rows of time (s) and stage (m)"),
    ],
)
def test_a_bad_file_is_named(warpmark, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    source = "mesh.tsh" if name == "mesh.tsh" else "grid.asc --set gauges=gauges.csv"
    said = refusal(warpmark, f"--set wave=wave.txt --input {source}")
    assert f"{name}: " in said
    assert message in said


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--input grid.asc", "how long to run"),
        ("--input mesh.tsh --set wave=wave.txt --set inlet=river", "can be open, sea wall"),
        ("--input mesh.tsh --set time=1 --set columns=9", "applies to a grid"),
        ("--input grid.asc --set time=1 --set inlet=east", "needs a wave"),
        ("--set steps=5 --set frames=2", "ends at a time"),
        ("--set time=10 --set interval=5 --set frames=3", "3 frames need an interval"),
        ("--set time=1e9 --set interval=1e-3", "samples"),
        ("--set columns=60000", "more than 268435456 triangles"),
    ],
)
def test_settings_that_cannot_work_are_refused(warpmark, line, message):
    assert message in refusal(warpmark, line)


@pytest.mark.usefixtures("files")
def test_a_run_that_breaks_down_says_when_and_where(warpmark, tmp_path, any_variant):
    line = f"--variant {any_variant} --input mesh.tsh --set wave=wave.txt --set interval=0.25 --output out"
    for height, scheme, what in (
        ("1e14", "de0", "time step collapsed"),
        ("1e200", "de1", "stopped being finite"),
    ):
        (tmp_path / "wave.txt").write_text(f"0 0\n0.49 0\n0.5 {height}\n1 {height}\n")
        said = refusal(warpmark, f"{line} --set scheme={scheme}")
        assert what in said
        assert "in step 7, at 0.5 s, in triangle 3 at (0.6666666667, 1.666666667)" in said
        assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("files")
def test_run_counts_the_steps_that_were_taken_and_fails_a_breakdown(warpmark):
    line = "run tsunami --variant cpu --threads 1 --input mesh.tsh --set wave=wave.txt --rounds 1"
    [case] = warpmark.json(line)["cases"]
    stages = case["throughput"]["total"] * case["seconds"]["total"]
    assert stages == pytest.approx(4 * case["result"]["steps"])
    [case] = warpmark.json(f"{line} --set least_dt=1", status=3)["cases"]
    assert "collapsed" in case["reason"]


@pytest.mark.parametrize(
    "problem", ["case=thacker --set scheme=de1", "case=ritter --set columns=60", "case=lake"]
)
def test_debug_finds_no_difference(warpmark, any_variant, problem):
    done = warpmark(f"debug tsunami --size small --variant {any_variant} --set {problem}")
    assert "values agree" in " ".join(done.stdout.split())


@pytest.mark.usefixtures("files")
def test_the_plot_shows_the_surface_and_the_gauges(warpmark, tmp_path):
    pytest.importorskip("matplotlib")
    warpmark("solve tsunami --input grid.asc --set wave=wave.txt --set gauges=gauges.csv --plot p.svg")
    picture = (tmp_path / "p.svg").read_text()
    assert all(words in picture for words in ("Surface at 2 s", "Gauges", "bay"))
