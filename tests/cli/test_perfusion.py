"""`solve perfusion`: outside values, a NumPy implementation of each method, users' files and bad input."""

import csv
import gzip
import struct

import numpy as np
import pytest

MAPS = ("cbf", "cbv", "mtt", "tmax")
DATATYPES = {"u1": 2, "i2": 4, "i4": 8, "f4": 16, "f8": 64, "u2": 512}
GEOMETRY = slice(252, 328)

# Of the 14 OSIPI rows, in double precision. CBV is also what OSIPI itself records.
OSIPI_CBV = (
    "4.1241 4.1588 4.3237 4.4711 4.5103 4.7131 4.7545 1.9254 2.1372 2.0918 2.3096 2.1891 2.3032 2.3596"
)
OSIPI_CBF = {
    "ssvd": "9.7654 18.7928 27.0965 35.5687 43.7123 51.7211 58.0239 "
    "5.5682 9.5800 13.7776 18.8384 22.1788 25.5809 28.5604",
    "csvd": "8.9798 19.3469 25.6672 31.2119 39.7873 45.6162 48.9391 "
    "6.4528 9.3610 13.7142 17.9412 19.5154 22.8527 24.3758",
}
OSIPI_CSVD_LAGS = "2 2 1 1 1 1 1 2 2 1 1 1 1 1"


def numbers(text):
    return np.array(text.split(), float)


def nifti(values, dtype="<f4", interval=1.5, units=2 | 8, spacing=(2, 3, 5), scale=(0, 0), version=1):
    order = dtype[0]
    dim = (values.ndim, *values.shape, *[1] * (7 - values.ndim))
    pixdim = (-1, *spacing, interval, 1, 1, 1)
    kind = (DATATYPES[dtype[1:]], 8 * int(dtype[2]))
    header = bytearray(368 if version == 1 else 544)
    if version == 1:
        fields = [(0, "i", 348), (40, "8h", *dim), (70, "2h", *kind), (76, "11f", *pixdim, 368, *scale)]
        fields += [(123, "B", units), (252, "2h18f", 1, 2, *np.linspace(0, 0.5, 18)), (344, "4s", b"n+1")]
    else:
        fields = [(0, "i8s2h8q", 540, b"n+2\0\r\n\x1a\n", *kind, *dim), (104, "8dq2d", *pixdim, 544, *scale)]
        fields += [(500, "i", units)]
    for offset, layout, *content in fields:
        struct.pack_into(order + layout, header, offset, *content)
    return bytes(header) + values.astype(dtype).tobytes("F")


def read_map(path):
    if path.suffix == ".npy":
        return np.load(path)
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if struct.unpack_from("i", content) == (348,):
        dim, offset = struct.unpack_from("4h", content, 40), int(*struct.unpack_from("f", content, 108))
    else:
        dim, (offset,) = struct.unpack_from("4q", content, 16), struct.unpack_from("q", content, 168)
    assert dim[0] == 3
    return np.frombuffer(content, "f4", offset=offset).reshape(dim[1:], order="F")


@pytest.fixture
def solve(warpmark, tmp_path):
    """Gives the document, with the maps beside its keys. Arrays are saved as .npy first."""

    def path_of(name, value):
        if not isinstance(value, np.ndarray):
            return value
        np.save(tmp_path / f"{name}.npy", value)
        return f"{name}.npy"

    def run(scan, variant="cpu", refused=False, **settings):
        options = ["--input", path_of("scan", scan), "--variant", variant, "--output", "maps"]
        for key, value in settings.items():
            options += ["--set", f"{key}={path_of(key, value)}"]
        for old in tmp_path.glob("maps/*"):
            old.unlink()
        if refused:
            return warpmark.refusal("solve perfusion", *options)
        document = warpmark.json("solve perfusion", *options)
        maps = {path.name.split(".")[0]: read_map(path) for path in (tmp_path / "maps").iterdir()}
        assert set(maps) == set(MAPS)
        assert all(np.isfinite(each).all() for each in maps.values())
        return document | maps

    return run


def bolus(frames, onset):
    time = np.maximum(np.arange(frames) - np.asarray(onset)[..., None], 0) / 1.2
    return 20 * time**3 * np.exp(-time)


def study(shape=(5, 4, 3), frames=45):
    """Tissue curves and each one's AIF, as concentrations."""
    draw = np.random.default_rng(1)
    aifs = bolus(frames, draw.uniform(9, 12, shape))
    residues = draw.uniform(0.003, 0.02, (*shape, 1)) * np.exp(-np.arange(frames) / 3)
    tissue = np.fft.irfft(np.fft.rfft(aifs, 2 * frames) * np.fft.rfft(residues, 2 * frames))[..., :frames]
    return (tissue + draw.normal(0, 0.02, tissue.shape)).astype("f4"), aifs.astype("f4")


def area(curves):
    return curves.sum(-1) - (curves[..., 0] + curves[..., -1]) / 2


def by_numpy(tissue, aifs, method, dt):
    """Forms each matrix and takes its SVD, which warpmark never does."""
    frames = tissue.shape[-1]
    size = frames if method == "ssvd" else 2 * frames
    aifs = np.broadcast_to(aifs, tissue.shape).astype(float)
    offsets = np.subtract.outer(np.arange(size), np.arange(size)) % (2 * frames)
    u, s, vt = np.linalg.svd(dt * np.concatenate([aifs, 0 * aifs], -1)[..., offsets])
    projected = np.einsum("...ni,...n->...i", u[..., :frames, :], tissue)
    k = None
    for cut in {"ssvd": [0.2], "csvd": [0.1], "osvd": 0.05 * np.arange(19, 0, -1)}[method]:
        trial = np.einsum("...in,...i->...n", vt, projected / np.where(s >= cut * s[..., :1], s, np.inf))
        calm = abs(np.diff(trial, 2)).sum(-1) < 0.035 * size * trial.max(-1)
        k = trial if k is None else np.where(calm[..., None], trial, k)
    cbf, cbv, lag = 6000 * k.max(-1), 100 * area(tissue.astype(float)) / area(aifs), k.argmax(-1)
    return {
        "cbf": cbf,
        "cbv": cbv,
        "mtt": 60 * cbv / cbf,
        "tmax": dt * np.where(lag < frames, lag, lag - size),
    }


def assert_same_maps(got, expected, rtol=1e-4):
    for name in MAPS:
        np.testing.assert_allclose(got[name], expected[name], rtol=rtol, err_msg=name)


@pytest.fixture
def osipi(data):
    rows = list(csv.DictReader((data / "perfusion/dsc_data.csv").read_text().splitlines()))
    return {key: np.array([numbers(row[key]) for row in rows]) for key in ("C_tis", "C_aif", "cbf")}


@pytest.mark.parametrize("method", ["ssvd", "csvd"])
def test_osipi_rows_match_outside_values(solve, osipi, variant, method):
    for aif in (osipi["C_aif"][0], osipi["C_aif"]):
        maps = solve(osipi["C_tis"], variant, method=method, aif=aif, dt=1.243)
        assert maps["cbf"] == pytest.approx(numbers(OSIPI_CBF[method]), abs=1e-4)
        assert maps["cbv"] == pytest.approx(numbers(OSIPI_CBV), abs=1e-4)
        if method == "csvd":
            assert maps["tmax"] == pytest.approx(1.243 * numbers(OSIPI_CSVD_LAGS))


@pytest.mark.parametrize(
    ("method", "threshold", "worst", "bias"),
    [("osvd", 0.035, 0.69, -0.14), ("osvd", 0.095, 0.69, -0.08), ("ssvd", 0.01, 1.74, 0.93)],
)
def test_osipi_errors_are_the_known_ones(solve, osipi, variant, method, threshold, worst, bias):
    cbf = solve(osipi["C_tis"], variant, method=method, threshold=threshold, aif=osipi["C_aif"][0], dt=1.243)[
        "cbf"
    ]
    truth = osipi["cbf"][:, 0]
    assert max(abs(cbf - truth) / (15 + 0.1 * truth)) == pytest.approx(worst, abs=0.005)
    assert np.mean(cbf / truth - 1) == pytest.approx(bias, abs=0.005)


def test_only_the_circulant_method_ignores_a_delay(solve, osipi):
    tissue = np.array([np.roll(osipi["C_tis"][row], shift) for shift in (0, 3, -3) for row in (0, 6)])
    cbf = {
        method: solve(tissue, method=method, threshold=0.1, aif=osipi["C_aif"][0], dt=1.243)["cbf"].reshape(
            3, 2
        )
        for method in ("ssvd", "csvd")
    }
    assert cbf["csvd"] / cbf["csvd"][0] == pytest.approx(1, abs=0.01)
    assert cbf["ssvd"][1] / cbf["ssvd"][0] == pytest.approx(0.75, abs=0.05)
    assert cbf["ssvd"][2] / cbf["ssvd"][0] == pytest.approx(2.5, abs=0.25)


def test_measured_mr_curves_match_outside_values(solve, data, variant):
    table = np.genfromtxt(data / "perfusion/invivo_dual_echo.csv", delimiter=",", names=True)
    curves = np.array([table["nawm_te2"], table["tumor_te2"]])
    maps = solve(curves, variant, signal="mr", te=0.03, dt=1.5, baseline=30, aif=table["aif_te2"].copy())
    assert [maps[name][0] for name in ("cbf", "cbv", "tmax")] == pytest.approx(
        [245.733, 28.935, 4.5], abs=1e-3
    )
    assert maps["cbv"][1] < 0


@pytest.mark.parametrize(
    ("delay", "cbf", "tmax"),
    [("0_lvl_high", 48.09, 1.243), ("1_lvl_medium", 47.60, 3.729), ("1_lvl_high", 47.69, 7.458)],
)
def test_simulated_nifti_series_match_outside_values(solve, data, delay, cbf, tmax):
    [path] = (data / "perfusion/sim_nifti_gpl").glob(f"St_*_delay_{delay}_*.nii")
    time = np.maximum(1.243 * np.arange(161) - 20, 0)
    aif = 100 * np.exp(-0.029 * 7.0281 * time**3 * np.exp(-time / 1.5))
    settings = {"signal": "mr", "te": 0.029, "k": 7.0281 / 130.8347}
    result = solve(path, aif=aif, dt=1.243, baseline=15, **settings)["result"]
    assert (result["median_cbf"], result["median_tmax"]) == pytest.approx((cbf, tmax), abs=0.006)

    found = solve(path, aif=path.with_name("aif.nii"), dt=1.243, **settings)
    assert 12 <= found["params"]["baseline"] <= 16
    assert found["result"]["median_cbf"] == pytest.approx(cbf, rel=0.15)
    assert "no frame interval" in solve(path, refused=True, **settings)


def test_real_nifti_files_are_read_or_refused(solve, data):
    folder = data / "perfusion/nifti_format"
    assert "is 3-D (33 x 41 x 25)" in solve(folder / "anatomical.nii", refused=True)
    assert "has 2 frames" in solve(folder / "example4d.nii.gz", refused=True)
    # Against an AIF of area 1, CBV is 100 times the area of the scaled samples.
    impulse = np.eye(20)[1]
    cbv = solve(folder / "functional.nii", signal="concentration", aif=impulse)["cbv"]
    assert cbv.shape == (17, 21, 3)
    assert cbv.mean(dtype=float) / 100 / 19 == pytest.approx(3637.408514, rel=2e-4)


@pytest.mark.parametrize("method", ["ssvd", "csvd", "osvd"])
def test_methods_match_numpy(solve, variant, method):
    tissue, aifs = study((3, 4, 2), 33)
    for aif in (aifs[0, 0, 0], aifs):
        assert_same_maps(
            solve(tissue, variant, method=method, aif=aif, dt=1.5), by_numpy(tissue, aif, method, 1.5)
        )


@pytest.mark.parametrize("variant", ["cpu", "cuda"], indirect=True)
def test_awkward_curves_pass_the_check(warpmark, tmp_path, variant):
    """Noise, negative tissue, AIFs with repeated singular values, and twelve orders of magnitude."""
    draw = np.random.default_rng(1)
    aifs = draw.random((200, 37))
    aifs[::3] = np.arange(37) >= draw.integers(1, 30, (67, 1))
    aifs[::7] = np.eye(37)[5]
    tissue = draw.normal(size=aifs.shape)
    tissue[::2] = aifs[::2] * draw.normal(size=(100, 1)) + tissue[::2] / 100
    for name, curves in (("scan", tissue), ("aifs", aifs)):
        np.save(tmp_path / name, curves * 10.0 ** draw.integers(-6, 6, (200, 1)))
    cases = warpmark.json(
        f"run perfusion --input scan.npy --variant {variant} --transfer pinned --threads 1 --rounds 1 "
        "--set aif=aifs.npy --set signal=concentration --set dt=1 --set method=ssvd,csvd,osvd"
    )["cases"]
    checks = [case["check"] for case in cases if case["variant"] == variant and case["status"] == "ok"]
    assert len(checks) == 3
    assert all(check["against"] == "the reference" and check["tied"] < 10 for check in checks)


def test_signals_are_converted_and_the_baseline_is_found(solve):
    tissue, aifs = study()
    for signal, encode, decode in (
        ("ct", lambda c: 35 + c, lambda s, level: s - level),
        ("mr", lambda c: 800 * np.exp(-0.03 * c), lambda s, level: -np.log(s / level) / 0.03),
    ):
        stored = [encode(tissue), encode(aifs)]
        maps = solve(stored[0], signal=signal, te=0.03, aif=stored[1], dt=2, k=0.5, smooth="yes")
        baseline = maps["params"]["baseline"]
        assert 7 <= baseline <= 10
        c, a = (decode(s.astype(float), s[..., :baseline].mean(-1, float, keepdims=True)) for s in stored)
        a[..., 1:-1] = (a[..., :-2] + 4 * a[..., 1:-1] + a[..., 2:]) / 6
        assert_same_maps(maps, by_numpy(c / 2, a, "csvd", 2))


def test_arteries_are_found_as_documented(solve, tmp_path, variant):
    tissue, aifs = study((20, 11, 6), 24)
    tissue[::4, ::3, ::2] = aifs[::4, ::3, ::2]
    tissue[0, 1, 0] = 0
    # The best score of all, on a peak that is too low.
    tissue[1, 1, 1] = [0.3, 0.01, *[0] * 22]
    (tmp_path / "scan.nii").write_bytes(nifti(tissue))
    curves = tissue.reshape(-1, 24, order="F").astype(float)
    places = np.indices(tissue.shape[:3]).reshape(3, -1, order="F").T * (2, 3, 5)
    live = np.flatnonzero(curves.any(1))

    def arteries(voxels):
        peak, positive = curves[voxels].max(1), np.maximum(curves[voxels], 0)
        score = peak * positive.sum(1) / (positive @ np.arange(24))
        eligible = (peak >= np.percentile(peak, 90)) & (curves[voxels].sum(1) > 0)
        best = voxels[eligible][np.argsort(-score[eligible], kind="stable")[:3]]
        return curves[best].mean(0), places[best].mean(0)

    shared, _ = arteries(live)
    assert solve("scan.nii", variant)["result"]["aif"] == pytest.approx(shared, rel=1e-6)

    cubes = places[live] // 24 @ (1, 10, 100)
    found, sites = map(
        np.array, zip(*(arteries(live[cubes == cube]) for cube in np.unique(cubes)), strict=True)
    )
    field = np.exp(-((places[:, None] - sites) ** 2).sum(2) / (2 * 24**2)) @ found
    field *= area(shared) / area(field)[:, None]
    expected = solve("scan.nii", aif=field.reshape(tissue.shape, order="F"))
    assert_same_maps(solve("scan.nii", variant, aif="local"), expected)


def test_masked_voxels_are_counted_and_zero(solve, variant):
    tissue, aifs = study()
    signal, aif = 500 * np.exp(-0.03 * tissue), 500 * np.exp(-0.03 * aifs)
    signal[0, 0], aif[0, 0] = 0, 0
    signal[1, 0, 0] = np.arange(45) % 7 + 1
    signal[2, 0, :2] = 500.1
    signal[3, 0, 0, 14] = -1
    for method in ("ssvd", "osvd"):
        maps = solve(signal, variant, method=method, signal="mr", te=0.03, dt=1, aif=aif)
        counts = {"voxels": 60, "masked": 7, "background": 4, "flat": 2, "dropout": 1, "no_flow": 0}
        assert counts.items() <= maps["result"].items()
        assert (maps["cbf"] > 0).sum() == 53
        assert not any(maps[name][maps["cbf"] == 0].any() for name in MAPS)


def test_nifti_in_every_form_gives_the_same_maps_in_that_form(solve, tmp_path):
    tissue, aifs = study()
    stored = np.round(tissue * 1024 + 1024)
    tissue = stored / 1024 - 1
    expected = solve(tissue, aif=aifs, dt=1.5)
    plain = nifti(tissue)
    (tmp_path / "aifs.nii").write_bytes(nifti(aifs))
    for name, content, aif in (
        ("swapped.nii", nifti(stored, ">i2", scale=(1 / 1024, -1)), aifs),
        ("milliseconds.nii", nifti(tissue, "<f8", interval=1500, units=16), "aifs.nii"),
        ("second.nii", nifti(tissue, ">f4", version=2), aifs),
        ("members.nii.gz", gzip.compress(plain[:999]) + gzip.compress(plain[999:]), "aifs.nii"),
        ("plain.nii", plain, aifs),
    ):
        (tmp_path / name).write_bytes(content)
        assert_same_maps(solve(name, aif=aif), expected, rtol=0)
        assert (tmp_path / "maps" / f"cbf.{name.split('.', 1)[1]}").exists()
    written = (tmp_path / "maps/tmax.nii").read_bytes()
    assert (written[GEOMETRY], written[76:92]) == (plain[GEOMETRY], plain[76:92])
    assert_same_maps(solve(np.asfortranarray(tissue), aif="aifs.nii", dt=1.5), expected, rtol=0)


def test_an_aif_can_be_a_column_or_a_row_of_text(solve, tmp_path):
    tissue, aifs = study()
    aif = aifs[0, 0, 0].astype(float)
    expected = solve(tissue, aif=aif, dt=1)
    for text in ("aif\n" + "\n".join(map(str, aif)), ",".join(map(str, aif))):
        (tmp_path / "aif.csv").write_text(text + "\n")
        assert_same_maps(solve(tissue, aif="aif.csv", dt=1), expected, rtol=0)


def test_damaged_nifti_is_refused(solve, tmp_path):
    tissue, _ = study()
    good, packed = nifti(tissue), gzip.compress(nifti(tissue))
    holed = tissue.copy()
    holed[4, 1, 2, 7] = np.nan
    for content, message in (
        (good[:-1], "truncated, with 10799 of its 10800 bytes"),
        (good[:200], "truncated within its header"),
        (packed[:4000], "truncated"),
        (packed[:-3], "truncated"),
        (packed[:-8] + bytes(4) + packed[-4:], "damaged"),
        (b"x" * 400, "NIfTI header"),
        (good[:344] + b"ni1\0" + good[348:], "single-file"),
        (good[:42] + struct.pack("h", -5) + good[44:], "dim[1] of -5"),
        (good[:70] + struct.pack("h", 32) + good[72:], "datatype 32"),
        (nifti(tissue[..., 0]), "is 3-D (5 x 4 x 3)"),
        (nifti(tissue, interval=2000), "2000 s, which is implausible"),
        (nifti(tissue, interval=0), "0 s, which is implausible"),
        (nifti(tissue, interval=1, units=0), "no frame interval"),
        (nifti(holed), "voxel [4, 1, 2], frame 7 is NaN"),
    ):
        (tmp_path / "bad.nii").write_bytes(content)
        refusal = solve("bad.nii", refused=True)
        assert "bad.nii: " in refusal
        assert message in refusal
    assert not (tmp_path / "maps").exists()


def test_unusable_settings_and_aifs_are_refused(solve):
    tissue, aifs = study()
    holed = aifs.copy()
    holed[3, 2, 1] = 0
    for scan, settings, message in (
        (tissue, {"aif": np.ones(45)}, "aif.npy: the AIF is flat"),
        (tissue, {"aif": -aifs[0, 0, 0]}, "aif.npy: the AIF has no positive area"),
        (tissue, {"aif": holed}, "aif.npy: the AIF of voxel [3, 2, 1] is flat"),
        (tissue, {"aif": np.ones(44)}, "one curve of 45 frames"),
        (tissue, {"aif": "phantom"}, "do not go with --input"),
        (
            tissue + 100,
            {"aif": aifs[0, 0, 0], "signal": "mr", "te": 0.03, "baseline": 5},
            "must be an MR signal",
        ),
        (tissue + 100, {}, "--set signal="),
        (tissue + 100, {"signal": "mr"}, "--set te="),
        (tissue + 100, {"signal": "mr", "te": 30}, "te must be a number from"),
        (tissue + 100, {"signal": "ct", "baseline": 45}, "leaves none"),
        (0 * tissue, {}, "scan.npy: no voxel's curve looks like an artery's"),
        (0 * tissue, {"signal": "ct"}, "no bolus"),
        (tissue[0], {}, "is 3-D"),
        (np.ones((2, 513)), {}, "513 frames"),
    ):
        assert message in solve(scan, refused=True, dt=1, **settings)
    assert "--set dt=" in solve(tissue, refused=True)


def test_the_phantom_is_the_same_on_any_threads_and_plausible(warpmark):
    results = [
        warpmark.json(
            f"solve perfusion --size small --set signal=mr --set aif=phantom-local --threads {threads}"
        )["result"]
        for threads in (1, 3)
    ]
    assert results[0] == results[1]
    assert 20 < results[0]["median_cbf"] < 60
