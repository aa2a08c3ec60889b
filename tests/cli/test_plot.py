import json
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest


def texts_of(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def plot(warpmark, line, *more):
    result = warpmark.json(f"solve {line} --plot figure.svg", *more)["result"]
    return result, texts_of(warpmark.folder / "figure.svg")


@pytest.fixture
def spy(tmp_path):
    """Stands in for Python, and gives the panels that it was asked to draw, with their arrays."""
    script = tmp_path / "spy"
    script.write_text('#!/bin/sh\n[ "$2" = --probe ] || { cat "$3" >panels.json; cat "$4" >numbers; }\n')
    script.chmod(0o755)

    def panels(warpmark, line, *more):
        def load(entry):
            if set(entry) != {"first", "shape"}:
                return entry
            return numbers[entry["first"] :][: np.prod(entry["shape"])].reshape(entry["shape"])

        warpmark(f"solve {line} --plot figure.png", *more, env={"WARPMARK_PYTHON": str(script)})
        numbers = np.fromfile(tmp_path / "numbers")
        return json.loads((tmp_path / "panels.json").read_text(), object_hook=load)["panels"]

    return panels


@pytest.mark.parametrize(("name", "magic"), [("a.png", b"\x89PNG"), ("b.PDF", b"%PDF")])
def test_the_extension_chooses_the_format(warpmark, tmp_path, name, magic):
    warpmark(f"solve sssp --size small --plot {name}")
    assert (tmp_path / name).read_bytes().startswith(magic)


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("motion", "SAD per pixel (grey levels)"),
        ("perfusion --set aif=auto", "CBF (ml/100 ml/min)"),
        ("snn", "time (ms)"),
        ("linreg-image --set images=1", "green (0 to 255)"),
    ],
)
def test_every_kind_of_layer_is_drawn(warpmark, line, label):
    assert label in plot(warpmark, f"{line} --size small")[1]


def test_names_are_shown_as_typed(warpmark, tmp_path):
    (tmp_path / "t.csv").write_text("$x_1$ <b>&,$\\bad{$ 東京\n1,2\n2,4\n3,7\n")
    assert {"$x_1$ <b>&", "$\\bad{$ 東京"} <= set(plot(warpmark, "linreg --input t.csv")[1])


def test_motion_shows_the_middle_frame_and_its_vectors(warpmark, spy, tmp_path):
    scene = np.random.default_rng(1).integers(0, 256, (80, 120), np.uint8)
    frames = np.array([scene[2 * i :][:64, 3 * i :][:, :96] for i in range(5)])
    np.save(tmp_path / "clip.npy", frames)
    image, arrows = spy(warpmark, "motion --input clip.npy")[0]["layers"]
    assert np.array_equal(image["values"], frames[3])
    assert arrows["points"][7].tolist() == [23.5, 23.5]
    assert arrows["vectors"][7].tolist() == [3, 2]


def test_the_raster_has_each_spike_at_its_time(warpmark, spy, tmp_path):
    panels = spy(warpmark, "snn --size small --set dt=0.2 --set steps=300 --output spikes.npy")
    spikes = np.load(tmp_path / "spikes.npy")
    for level, panel in enumerate(panels, 1):
        assert np.allclose(panel["layers"][0]["points"], spikes[spikes[:, 0] == level][:, [2, 1]] * [0.2, 1])


def test_perfusion_shows_a_slice_of_the_maps(warpmark, spy, tmp_path):
    panels = spy(warpmark, "perfusion --size small --set slices=1 --set height=12 --output maps")
    for name, panel in zip(("cbf", "cbv", "mtt", "tmax"), panels, strict=True):
        shown = np.nan_to_num(panel["layers"][0]["values"])
        assert np.array_equal(shown, np.load(tmp_path / f"maps/{name}.npy")[0])


def test_one_predictor_gets_its_curve_and_several_get_fitted_values(warpmark, spy, tmp_path):
    table = np.random.default_rng(2).normal(size=(12, 3))
    x, _, y = table.T
    np.save(tmp_path / "one.npy", table[:, [2, 0]])
    fit, residuals = spy(warpmark, "linreg --input one.npy --set degree=3 --set target=1")
    curve = np.polynomial.Polynomial.fit(x, y, 3)
    at, fitted = fit["layers"][1]["points"].T
    assert np.allclose(fitted, curve(at))
    assert np.allclose(residuals["layers"][0]["points"], np.c_[x, y - curve(x)])

    np.save(tmp_path / "two.npy", table)
    fit, _ = spy(warpmark, "linreg --input two.npy --set intercept=no")
    fitted = table[:, :2] @ np.linalg.lstsq(table[:, :2], y, rcond=None)[0]
    assert np.allclose(fit["layers"][0]["points"], np.c_[fitted, y])


def test_a_shape_gets_its_line(warpmark, spy, tmp_path):
    image = np.zeros((20, 45), np.uint8)
    image[np.arange(20), 2 * np.arange(20) + 1] = 255
    np.save(tmp_path / "streak.npy", image)
    shown, line, _ = spy(warpmark, "linreg-image --input streak.npy --set points=shape")[0]["layers"]
    assert np.array_equal(shown["values"], image)
    assert np.allclose(line["points"][:, 0], 2 * line["points"][:, 1] + 1)


@pytest.mark.parametrize("workload", ["sssp", "dijkstra"])
def test_distances_are_counted(warpmark, spy, tmp_path, workload):
    (tmp_path / "g.gr").write_text("p sp 5 3\na 1 2 1\na 1 3 1\na 3 4 2\n")
    at, within = (panel["layers"][0]["points"] for panel in spy(warpmark, f"{workload} --input g.gr"))
    assert at[1::2].tolist() == [[-0.5, 1], [0.5, 2], [1.5, 0], [2.5, 1]]
    assert within[-1, 1] == 4


def test_what_cannot_be_plotted_is_refused_before_the_input_is_read(warpmark, tmp_path):
    (tmp_path / "in.png").write_text("not an image")
    line = "solve linreg-image --input in.png --plot"
    assert ".png, .svg or .pdf" in warpmark.refusal(line, "a.jpg")
    assert "cannot be written" in warpmark.refusal(line, "nowhere/a.png")
    assert "would replace" in warpmark.refusal(line, "in.png")
    assert "two outputs" in warpmark.refusal(line, "a.png", "--output", "a.png")
    assert "matplotlib" in warpmark.refusal(line, "a.png", env={"WARPMARK_PYTHON": "/bin/false"})
    assert "has no --plot" in warpmark.refusal("solve triad --plot a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["in.png"]


def test_a_failed_drawing_keeps_the_old_file(warpmark, tmp_path):
    script = tmp_path / "python"
    script.write_text('#!/bin/sh\n[ "$2" = --probe ] || { echo half >"$6"; echo broke >&2; exit 1; }\n')
    script.chmod(0o755)
    (tmp_path / "a.png").write_text("old")
    assert "broke" in warpmark.refusal(
        "solve snn --size small --plot a.png", env={"WARPMARK_PYTHON": str(script)}
    )
    assert [(path.name, path.read_text()) for path in tmp_path.glob("a.png*")] == [("a.png", "old")]
