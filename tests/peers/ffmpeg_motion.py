#!/usr/bin/env python3
"""Time FFmpeg's mestimate filter beside warpmark's `cpu` motion search, each on one thread.

    python3 ffmpeg_motion.py build/release/bin/warpmark CLIP.y4m...

FFmpeg's figure is its time with the filter less its time without, per frame and per direction: it searches
both the previous and the next frame. The clip is looped, forwards and back so that no pair is a cut.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

LOOPS = {"full": 2, "diamond": 20}
METHODS = {"full": "esa", "diamond": "ds"}


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True).stdout


def ffmpeg_seconds(clip, filters):
    samples = []
    for _ in range(5):
        start = time.perf_counter()
        run("ffmpeg", "-threads", 1, "-filter_threads", 1, "-i", clip, "-vf", filters, "-f", "null", "-")
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def write_looped(clip, loops, path):
    back_and_forth = (
        "split[a][b];[b]reverse,trim=start_frame=1,reverse,trim=start_frame=1,reverse[r];[a][r]concat"
    )
    filters = f"{back_and_forth},loop={loops - 1}:32767,setpts=N/FRAME_RATE/TB"
    run("ffmpeg", "-y", "-i", clip, "-filter_complex", filters, "-fps_mode", "passthrough", path)


def compare(program, clip, search, reach, folder):
    looped = folder / "looped.y4m"
    write_looped(clip, LOOPS[search], looped)
    options = f"--variant cpu --threads 1 --set search={search} --set range={reach} --json".split()
    case = json.loads(run(program, "run", "motion", "--input", looped, "--db", folder / "db", *options))[
        "cases"
    ][0]
    pairs = case["params"]["frames"] - 1
    ours = case["seconds"]["total"] / pairs
    searching = ffmpeg_seconds(looped, f"mestimate=method={METHODS[search]}:mb_size=16:search_param={reach}")
    # The first frame is compared with itself, which ends at once.
    theirs = (searching - ffmpeg_seconds(looped, "null")) / (2 * pairs - 1)
    print(
        f"{clip.name:28}{search:8} range {reach:<3} FFmpeg {1e3 * theirs:8.3f} ms  "
        f"warpmark {1e3 * ours:7.3f} ms  {theirs / ours:6.1f}x",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("clips", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for clip in arguments.clips:
            for search in METHODS:
                for reach in (7, 16):
                    compare(arguments.program, clip, search, reach, Path(folder))


if __name__ == "__main__":
    main()
