import csv
import shutil
import subprocess

import numpy as np
import pytest

# Computed in double precision, apart from this project: points, mean, largest eigenvalue, direction.
PINNED = {
    ("camera.pgm", "shape"): (168559, [309.72816047, 231.76891178], 27824.78753291, [0.48828976, 0.87268156]),
    ("coins.pgm", "shape"): (34469, [201.19562505, 151.39615307], 11744.63211498, [0.97265952, 0.23223580]),
    ("text.pgm", "shape"): (51762, [242.34461574, 98.11726749], 17142.03666786, [0.99803792, -0.06261238]),
    ("chelsea.ppm", "colour"): (
        135300,
        [147.67308943, 111.44447894, 86.79785661],
        3223.55952089,
        [0.53107082, 0.56600706, 0.63055515],
    ),
    ("coffee.ppm", "colour"): (
        240000,
        [158.5690875, 85.794025, 51.48475],
        9309.56632777,
        [0.59773838, 0.62254784, 0.50511683],
    ),
}


def write_ppm(path, pixels):
    path.write_bytes(b"P6 %d %d 255\n" % pixels.shape[1::-1] + pixels.tobytes())


@pytest.fixture
def pixels():
    return np.random.default_rng(3).integers(0, [256, 200, 90], (3, 40, 50, 3)).astype(np.uint8)


def fit(warpmark, path, *more):
    return warpmark.json("solve linreg-image --input", path, *more)["result"]["images"]


@pytest.mark.parametrize("points", ["colour", "shape"])
def test_real_images_match_the_pinned_values(warpmark, data, variant, points):
    images = fit(warpmark, data / "regression/images", "--set", f"points={points}", "--variant", variant)
    by_name = {image["name"]: image for image in images}
    assert list(by_name) == sorted(name for name, _ in PINNED)
    for (name, mode), expected in PINNED.items():
        if mode == points:
            for key, value in zip(("points", "mean", "eigenvalue", "direction"), expected, strict=True):
                assert by_name[name][key] == pytest.approx(value, abs=1e-8)


def test_a_stack_matches_numpy(warpmark, tmp_path, pixels, variant):
    np.save(tmp_path / "stack.npy", np.asfortranarray(pixels))
    images = fit(warpmark, "stack.npy", "--variant", variant, "--output", "lines.npy")
    rows = np.load(tmp_path / "lines.npy")
    assert [image["name"] for image in images] == [f"stack.npy[{i}]" for i in range(3)]
    for image, row, colours in zip(images, rows, pixels.reshape(3, -1, 3), strict=True):
        values, vectors = np.linalg.eigh(np.cov(colours.T))
        direction = vectors[:, 2] * np.sign(vectors[0, 2])
        assert image["direction"] == pytest.approx(direction, abs=1e-12)
        assert row == pytest.approx(
            [2000, *colours.mean(0), *direction, *values[::-1], *np.cov(colours.T).flat]
        )


def test_images_without_a_line_are_flagged(warpmark, tmp_path):
    stack = np.zeros((4, 8, 8), bool)
    stack[1, 2, 5] = stack[2] = stack[3, range(8), range(8)] = True
    np.save(tmp_path / "few.npy", stack)
    black, dot, square, diagonal = fit(warpmark, "few.npy", "--set", "points=shape")
    assert (black["mean"], dot["mean"], dot["eigenvalue"]) == (None, [5, 2], None)
    assert "fewer than 2" in dot["note"]
    assert "equal" in square["note"]
    assert square["direction"] is None
    assert diagonal["direction"] == pytest.approx([0.5**0.5] * 2)


def test_a_folder_lists_what_it_leaves_out_and_names_stay_text(warpmark, tmp_path, pixels):
    (tmp_path / "set").mkdir()
    write_ppm(tmp_path / 'set/=1+1,"x".PPM', pixels[0])
    (tmp_path / "set/notes.txt").write_text("not an image")
    result = warpmark.json("solve linreg-image --input set --output lines.csv")["result"]
    assert result["other_files"] == ["notes.txt"]
    [row] = csv.DictReader((tmp_path / "lines.csv").read_text().splitlines())
    assert row["name"] == '\'=1+1,"x".PPM'
    assert float(row["mean_g"]) == pytest.approx(pixels[0, ..., 1].mean())
    cases = warpmark.json("run linreg-image --input set --variant cpu --rounds 1")["cases"]
    assert cases[0]["result"]["images"] == result["images"]


def test_a_corrupt_image_in_a_folder_is_named(warpmark, tmp_path, pixels):
    (tmp_path / "set").mkdir()
    assert "no file directly in this folder" in warpmark.refusal("solve linreg-image --input set")
    write_ppm(tmp_path / "set/a.ppm", pixels[0])
    (tmp_path / "set/b.ppm").write_bytes((tmp_path / "set/a.ppm").read_bytes()[:-1])
    for command in ("solve linreg-image --input set --output out.csv", "run linreg-image --input set"):
        assert "set/b.ppm: byte 13: the file is truncated" in warpmark.refusal(command)
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


@pytest.mark.parametrize("suffix", ["png", "bmp", "tiff", "jpg"])
def test_compressed_images(warpmark, checks, tmp_path, pixels, suffix):
    if checks["compressed images"]["status"] != "ok" or not shutil.which("ffmpeg"):
        pytest.skip("needs the image decoder module and ffmpeg")
    write_ppm(tmp_path / "a.ppm", pixels[0])
    path = tmp_path / f"a.{suffix}"
    subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "a.ppm", path], check=True)
    [image] = fit(warpmark, path)
    assert image["mean"] == pytest.approx(pixels[0].mean((0, 1)), abs=3 if suffix == "jpg" else 1e-9)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert f"a.{suffix}: " in warpmark.refusal("solve linreg-image --input", path)
