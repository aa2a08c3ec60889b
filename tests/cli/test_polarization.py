import csv
import resource
import shutil
import subprocess

import numpy as np
import pytest

# Computed in double precision, apart from this project. The last two are at column 700, row 501.
PINNED = {
    "polarizer": (199.969332, 0.096247, 584612, (123, 124, 125, 127), (0.014451, 2.062193)),
    "fruits": (141.734119, 0.090892, 61293, (78, 70, 37, 47), (0.405264, 0.255615)),
}
IMAGES = ("s0", "s1", "s2", "dolp", "aolp", "colour")


def pgm(frame, white=None):
    header = b"P5 %d %d %d\n" % (*frame.shape[::-1], white or np.iinfo(frame.dtype).max)
    return header + frame.astype(frame.dtype.newbyteorder(">")).tobytes()


def frames(dtype, shape=(3, 21, 34)):
    return np.random.default_rng(5).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def by_numpy(raw, demosaic):
    height, width = raw.shape[1:]

    def behind(row, column):
        if demosaic == "superpixel":
            return raw[:, row : height // 2 * 2 : 2, column : width // 2 * 2 : 2].astype(float)
        alone = np.zeros(raw.shape)
        alone[:, row::2, column::2] = raw[:, row::2, column::2]
        across = alone[:, :, :-2] + 2 * alone[:, :, 1:-1] + alone[:, :, 2:]
        inner = (across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:] + 2) // 4
        return np.pad(inner, ((0, 0), (1, 1), (1, 1)), "edge")

    i90, i45, i135, i0 = (behind(row, column) for row in (0, 1) for column in (0, 1))
    s0, s1, s2 = (i0 + i45 + i90 + i135) / 2, i0 - i90, i45 - i135
    dolp, aolp = np.hypot(s1, s2) / s0, np.arctan2(s2, s1) / 2 % np.pi
    k = (6 * aolp[..., None] / np.pi + [5, 3, 1]) % 6
    colour = 255 * (1 - np.minimum(dolp, 1)[..., None] * np.clip(np.minimum(k, 4 - k), 0, 1))
    return dict(zip(IMAGES, (s0, s1, s2, dolp, aolp, colour), strict=True))


def solve(warpmark, path, *more):
    result = warpmark.json("solve polarization --output out --input", path, *more)["result"]
    return result, {name: np.load(warpmark.folder / f"out/{name}.npy") for name in IMAGES}


@pytest.fixture
def decoder(checks):
    if checks["compressed images"]["status"] != "ok":
        pytest.skip(checks["compressed images"]["detail"])


@pytest.mark.parametrize("name", PINNED)
@pytest.mark.parametrize("variant", ["cpu", "cuda"], indirect=True)
def test_real_frames_match_the_pinned_values(warpmark, data, decoder, variant, name):
    path = data / f"polarization/{name}_IMX250MZR.png"
    result, images = solve(warpmark, path, "--variant", variant)
    mean_s0, mean_dolp, unpolarised, (i0, i45, i90, i135), polarisation = PINNED[name]
    assert (result["mean_s0"], result["mean_dolp"]) == pytest.approx((mean_s0, mean_dolp), abs=5e-7)
    assert np.count_nonzero((images["s1"] == 0) & (images["s2"] == 0)) == unpolarised
    expected = [(i0 + i45 + i90 + i135) / 2, i0 - i90, i45 - i135, *polarisation]
    assert [images[image][0, 501, 700] for image in IMAGES[:5]] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("demosaic", ["bilinear", "superpixel"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_stack_matches_numpy(warpmark, tmp_path, variant, dtype, demosaic):
    np.save(tmp_path / "raw.npy", frames(dtype))
    result, images = solve(warpmark, "raw.npy", "--variant", variant, "--set", f"demosaic={demosaic}")
    expected = by_numpy(frames(dtype), demosaic)
    for name in IMAGES:
        np.testing.assert_allclose(images[name], expected[name], 0, 0.501 if name == "colour" else 1e-6)
    assert result["mean_s0"] == pytest.approx(expected["s0"].mean(), rel=1e-12)
    assert result["mean_dolp"] == pytest.approx(expected["dolp"].mean(), rel=1e-7)


@pytest.mark.parametrize(("corner", "row", "column"), [(45, 0, 1), (135, 1, 0), (0, 1, 1)])
def test_a_crop_at_an_odd_offset_is_named_by_its_corner(warpmark, tmp_path, corner, row, column):
    np.save(tmp_path / "crop.npy", frames(np.uint8)[:, row:, column:])
    _, images = solve(warpmark, "crop.npy", "--set", f"corner={corner}")
    whole = by_numpy(frames(np.uint8), "bilinear")
    for name in ("s1", "s2"):
        assert np.array_equal(images[name][:, 1:, 1:], whole[name][:, row + 1 :, column + 1 :])


def test_every_way_to_save_twelve_bits_gives_the_same_counts(warpmark, tmp_path):
    raw = frames(np.uint16, (5, 200, 330)) >> 4
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/=a.pgm").write_bytes(pgm(raw[0], 4095) + pgm(raw[1], 4095))
    (tmp_path / "folder/b.PGM").write_text("P2 330 200 4095\r\n" + " ".join(map(str, raw[2].flat)))
    np.save(tmp_path / "folder/c.npy", raw[3:].astype(">f4"))
    (tmp_path / "folder/notes.txt").write_text("not an image")
    np.save(tmp_path / "grey.npy", np.asfortranarray(np.stack([raw, raw, raw, raw * 0], -1)))
    expected = by_numpy(raw, "bilinear")
    for path in ("grey.npy", "folder"):
        result, images = solve(warpmark, path)
        assert np.array_equal(images["s0"], expected["s0"])
    assert (result["frames"], result["other_files"]) == (5, ["notes.txt"])
    rows = list(csv.DictReader((tmp_path / "out/frames.csv").read_text().splitlines()))
    assert [row["name"] for row in rows] == ["'=a.pgm[0]", "'=a.pgm[1]", "b.PGM", "c.npy[0]", "c.npy[1]"]
    assert [float(row["mean_dolp"]) for row in rows] == pytest.approx(expected["dolp"].mean((1, 2)))
    film = b"".join(b"P6\n330 200\n255\n" + image.tobytes() for image in images["colour"])
    assert (tmp_path / "out/colour.ppm").read_bytes() == film
    [case] = warpmark.json("run polarization --input folder --variant cpu --threads 1 --rounds 1")["cases"]
    assert case["result"]["mean_dolp"] == result["mean_dolp"]


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_compressed_frames_keep_sixteen_bits(warpmark, decoder, tmp_path, suffix):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    raw = frames(np.uint16)[:1]
    (tmp_path / "a.pgm").write_bytes(pgm(raw[0]))
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.pgm", f"a.{suffix}", "a.jpg"], cwd=tmp_path, check=True)
    assert np.array_equal(solve(warpmark, f"a.{suffix}")[1]["s1"], by_numpy(raw, "bilinear")["s1"])
    assert "a.jpg: JPEG does not keep" in warpmark.refusal("solve polarization --input a.jpg")


def test_every_page_of_a_tiff_is_a_frame(warpmark, decoder, tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    first, *rest = map(pillow.fromarray, frames(np.uint8))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    assert np.array_equal(solve(warpmark, "a.tif")[1]["s2"], by_numpy(frames(np.uint8), "bilinear")["s2"])
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-200])
    assert "damaged" in warpmark.refusal("solve polarization --input a.tif")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pgm(np.ones((9, 2), np.uint8)), "frames are 2x9, but bilinear demosaicing takes 3 to 32768"),
        (pgm(np.ones((3, 40000), np.uint8)), "frames are 40000x3"),
        (pgm(np.ones((4, 4), np.uint16))[:-1], "truncated"),
        (b"P6 2000000000 2000000000 65535\nabc", "truncated"),
        (pgm(np.full((4, 4), 4096, np.uint16), 4095), "a pixel is above 4095"),
        (pgm(np.ones((4, 4), np.uint16), 255), "more pixels than the header declares"),
        (pgm(np.ones((4, 4), np.uint8)) + pgm(np.ones((4, 4), np.uint16)), "bad[1] is 4x4 in 16 bits, but"),
        (b"P6 3 3 255\n" + bytes(26) + b"\1", "column 2, row 2 has a colour"),
        (np.full((2, 5, 5), 0.5), "element [0, 0, 0] must be a whole number from 0 to 65535"),
        (np.ones(9), "the array is 9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_frames_are_refused_and_leave_no_output(warpmark, tmp_path, content, cause):
    with (tmp_path / "bad").open("wb") as file:
        file.write(content) if isinstance(content, bytes) else np.save(file, content)
    for command in ("solve polarization --input bad --output out", "run polarization --input bad"):
        message = warpmark.refusal(command)
        assert "bad" in message
        assert cause in " ".join(message.split())
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]


def test_a_long_stack_streams(warpmark, tmp_path):
    stack = np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.uint8, (400, 500, 500))
    stack[-1] = 100
    stack.flush()
    result = warpmark.json(
        "solve polarization --input long.npy --set demosaic=superpixel --variant cpu --threads 1",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (stack.nbytes // 2,) * 2),
    )["result"]
    assert (result["frames"], result["mean_s0"]) == (400, 200 / 400)


def test_debug_compares_every_stage(warpmark):
    report = warpmark.json("debug polarization --variant cpu --size small")
    assert (report["verdict"], report["uncompared"]) == ("same", [])


def test_plot_shows_four_panels(warpmark, tmp_path):
    pytest.importorskip("matplotlib")
    np.save(tmp_path / "raw.npy", frames(np.uint8))
    warpmark("solve polarization --input raw.npy --plot figure.svg")
    assert "AoLP (degrees)" in (tmp_path / "figure.svg").read_text()
