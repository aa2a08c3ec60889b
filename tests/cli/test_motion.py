"""`solve motion`: FFmpeg's vectors, long clips and compressed video."""

import csv
import itertools
import random
import resource
import shutil
import subprocess

import numpy as np
import pytest


def vectors(rows):
    return [[row[key] for key in ("x", "y", "dx", "dy", "sad")] for row in rows]


def test_vectors_equal_ffmpegs(warpmark, data, variant):
    rows = csv.DictReader((data / "motion/expected_mv_frame1.csv").read_text().splitlines())
    compared = 0
    for key, group in itertools.groupby(
        rows, lambda row: (row["clip"], row["method"], row["block"], row["range"])
    ):
        clip, method, block, reach = key
        expected = list(group)
        settings = (
            f"--set search={'full' if method == 'esa' else 'diamond'} --set block={block} --set range={reach}"
        )
        line = f"solve motion --variant {variant} {settings} --output out.csv --input"
        total_sad = warpmark.json(line, data / f"motion/{clip}.y4m")["result"]["total_sad"]
        written = csv.DictReader((warpmark.folder / "out.csv").read_text().splitlines())
        assert vectors(row for row in written if row["frame"] == "1") == vectors(expected), key
        assert total_sad[0] == sum(int(row["sad"]) for row in expected)
        compared += len(expected)
    assert compared == 20421


def test_a_long_clip_streams_in_bounded_memory(warpmark, tmp_path):
    side, frames, memory = 1024, 260, 200 << 20
    levels = random.Random(1).choices(range(256), k=frames)
    with (tmp_path / "long.y4m").open("wb") as clip:
        clip.write(f"YUV4MPEG2 W{side} H{side} Cmono\n".encode())
        for level in levels:
            clip.write(b"FRAME\n" + bytes([level]) * side**2)

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    line = "solve motion --input long.y4m --set block=32 --set range=1 --variant cpu --threads 2 -o out.csv"
    total_sad = warpmark.json(line, preexec_fn=limit_memory)["result"]["total_sad"]
    assert total_sad == [abs(a - b) * side**2 for a, b in itertools.pairwise(levels)]
    assert (tmp_path / "out.csv").read_text().splitlines()[-1].startswith(f"{frames - 1},992,992,0,0,")
    assert warpmark.json(line, "--set", "frames=33")["result"]["total_sad"] == total_sad[:32]
    (tmp_path / "long.y4m").unlink()


def test_too_few_frames_are_refused(warpmark, tmp_path):
    frame = b"FRAME\n" + bytes(256)
    (tmp_path / "one.y4m").write_bytes(b"YUV4MPEG2 W16 H16 Cmono\n" + frame)
    (tmp_path / "two.y4m").write_bytes(b"YUV4MPEG2 W16 H16 Cmono\n" + 2 * frame)
    for command in ("run", "solve"):
        assert "at least 2 frames" in warpmark.refusal(f"{command} motion --input one.y4m")
        assert "the clip has 2" in warpmark.refusal(f"{command} motion --input two.y4m --set frames=3")


@pytest.fixture
def ffmpeg(checks, tmp_path):
    if checks["compressed video"]["status"] != "ok" or not shutil.which("ffmpeg"):
        pytest.skip("needs the video module and the ffmpeg program")
    return lambda line: subprocess.run(["ffmpeg", "-v", "error", *line.split()], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "encoding",
    [
        "-c:v libx264 clip.mp4",
        "-c:v libx264 -movflags faststart clip.mov",
        "-c:v ffv1 clip.mkv",
        "-c:v mpeg4 clip.avi",
    ],
)
def test_compressed_video_equals_its_y4m_and_is_refused_if_truncated(warpmark, ffmpeg, tmp_path, encoding):
    name = encoding.split()[-1]
    ffmpeg(f"-f lavfi -i testsrc2=size=202x122 -frames:v 30 -pix_fmt yuv420p {encoding}")
    ffmpeg(f"-i {name} decoded.y4m")
    result = warpmark.json("solve motion --input decoded.y4m")["result"]
    assert len(result["total_sad"]) == 29
    assert warpmark.json("solve motion --input", name)["result"] == result
    assert warpmark.json("run motion --variant cpu --rounds 1 --input", name)["cases"][0]["result"] == result

    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    assert "truncated" in warpmark.refusal("solve motion --input", name)


@pytest.mark.parametrize("pixels", ["bgr0", "yuv420p10le", "gray"])
def test_other_pixel_formats_become_8_bit_luma(warpmark, ffmpeg, pixels):
    ffmpeg(f"-f lavfi -i testsrc2=size=96x64 -frames:v 3 -pix_fmt {pixels} -c:v ffv1 clip.mkv")
    ffmpeg(f"-i clip.mkv -pix_fmt {'gray' if pixels == 'gray' else 'yuv420p'} decoded.y4m")
    expected = warpmark.json("solve motion --input decoded.y4m")["result"]["total_sad"]
    assert warpmark.json("solve motion --input clip.mkv")["result"]["total_sad"] == pytest.approx(
        expected, rel=0.02
    )


def test_text_is_not_taken_for_video(warpmark, tmp_path):
    (tmp_path / "edges.txt").write_text("30\t1412\r\n" * 5000)
    assert "edges.txt" in warpmark.refusal("solve motion --input edges.txt")


def test_clips_and_vectors_as_npy(warpmark, tmp_path):
    texture = np.random.default_rng(1).integers(0, 256, (60, 70), np.uint8)
    np.save(tmp_path / "clip.npy", [texture[i : i + 50, 2 * i : 2 * i + 50] for i in range(3)])
    for name in ("vectors.npy", "vectors.csv"):
        warpmark("solve motion --input clip.npy --output", name)
    vectors = np.load(tmp_path / "vectors.npy")
    assert vectors.shape == (18, 6)
    assert list(vectors[9]) == [2, 0, 0, 2, 1, 0]
    assert np.array_equal(vectors, np.loadtxt(tmp_path / "vectors.csv", delimiter=",", skiprows=1))
    np.save(tmp_path / "clip.npy", np.full((2, 16, 16), 0.5))
    assert "element [0, 0, 0] must be a whole number" in warpmark.refusal("run motion --input clip.npy")
