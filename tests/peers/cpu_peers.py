#!/usr/bin/env python3
"""Time warpmark's `cpu` variants beside NumPy, SciPy, OpenCV, Boost Graph and Brian2, on the same threads.

    python3 cpu_peers.py build/release/bin/warpmark [WORKLOAD...] [--threads N] [--scale 0.3]

It needs the packages of requirements.txt. Where a problem is written several ways, the fastest is the peer.
"""

import argparse
import importlib
import json
import os
import pkgutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cpu
from cpu.comparison import Comparison, Seconds, Setting


def median_seconds(run: Callable[[], object]) -> float:
    """Of up to five runs after the first, and of fewer if they are long."""
    samples: list[float] = []
    while len(samples) < 2 or (len(samples) < 6 and sum(samples) < 3):
        start = time.perf_counter()
        answer = run()
        samples.append(answer.value if isinstance(answer, Seconds) else time.perf_counter() - start)
    return statistics.median(samples[1:])


def compare(program: str, comparison: Comparison, setting: Setting) -> None:
    options = ["--variant", "cpu", "--threads", str(setting.threads), "--db", str(setting.folder / "db")]
    done = subprocess.run(
        [program, "run", *comparison.arguments, *options, "--json"], capture_output=True, text=True
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr + done.stdout)
    [case] = json.loads(done.stdout)["cases"]
    ours = case["seconds"]["total"]
    print(comparison.title)
    print(f"{1e3 * ours:12.3f} ms           warpmark, {case['work']['bytes'] / ours / 1e9:.1f} GB/s")
    for name, run in comparison.peers.items():
        try:
            theirs = median_seconds(run)
            print(f"{1e3 * theirs:12.3f} ms {theirs / ours:8.1f}x {name}", flush=True)
        except ImportError as error:
            print(f"{'skipped':>15}           {name}: {error}")


def main() -> None:
    names = [each.name.replace("_", "-") for each in pkgutil.iter_modules(cpu.__path__)]
    names.remove("comparison")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("workloads", nargs="*", help=" ".join(names))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    # The libraries read these when they are first imported.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    for name in arguments.workloads or names:
        module = importlib.import_module("cpu." + name.replace("-", "_"))
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(arguments.threads, arguments.scale, Path(folder))
            for comparison in module.comparisons(setting):
                compare(arguments.program, comparison, setting)


if __name__ == "__main__":
    main()
