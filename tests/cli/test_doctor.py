import os
import subprocess
import time

import pytest


def about_gpu(warnings):
    return [each for each in warnings if "GPU" in each]


def test_more_threads_than_cores_are_warned_of_and_recorded(warpmark):
    threads = os.cpu_count() + 1
    (warning,) = (
        each for each in warpmark.json("doctor --threads", threads)["warnings"] if "threads" in each
    )
    assert f"{threads} threads" in warning
    run = warpmark.json("run dijkstra --size small --variant cpu --rounds 1 --threads", threads)["run"]
    assert warning in run["warnings"]
    assert not any("threads" in each for each in warpmark.json("doctor --threads 1")["warnings"])


@pytest.mark.usefixtures("gpu")
def test_a_busy_gpu_is_noticed(warpmark, faulty):
    hog = subprocess.Popen(faulty.command("solve timed --variant cuda --set microseconds=20000000"))
    try:
        deadline = time.monotonic() + 15
        while not any("busy" in each for each in about_gpu(warpmark.json("doctor")["warnings"])):
            assert time.monotonic() < deadline
        run = warpmark.json("run triad --size small --variant cpu --threads 1 --rounds 1")["run"]
        assert any("busy" in each for each in about_gpu(run["warnings"]))
    finally:
        hog.kill()
        hog.wait()
