"""Broken variants are caught, known durations are timed right, and workers never outlive a run."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest


def by_variant(document):
    return {case["variant"]: case for case in document["cases"]}


def assert_outcomes(cases, outcomes):
    for variant, (status, reason) in outcomes.items():
        case = cases[variant]
        assert case["status"] == status, case
        assert reason in case["reason"], case
        assert case["seconds"]["total"] is None
        assert case["speedup"]["total"] is None


def test_each_broken_cpu_variant_is_caught_and_the_run_goes_on(faulty):
    cases = by_variant(faulty.json("run broken --threads 1 --timeout 2", status=3))
    assert_outcomes(
        cases,
        {
            "writes-nothing": ("wrong", "256 of 256 elements wrong"),
            "skips-output": ("wrong", "marks[0]"),
            "one-wrong": ("wrong", "values[77] is 78.001, expected 78; 1 of 256"),
            "nan": ("wrong", "values[255] is nan"),
            "right-only-once": ("wrong", "values[0]"),
            "crash": ("failed", "signal 11"),
            "exits": ("failed", "exited"),
            "killed": ("failed", "memory"),
            "out-of-memory": ("failed", "out of host memory"),
            "throws": ("failed", "gave up"),
            "hang": ("failed", "timed out"),
        },
    )
    assert cases["cpu"]["status"] == cases["chatty"]["status"] == "ok"
    assert cases["cpu"]["result"]["last"] == 256


def test_each_broken_gpu_variant_is_caught_and_the_run_goes_on(faulty, gpu):
    cases = by_variant(faulty.json("run broken-gpu --transfer pinned --timeout 6 --rounds 1", status=3))
    assert_outcomes(
        cases,
        {
            "cuda-writes-nothing": ("wrong", "256 of 256"),
            "cuda-one-wrong": ("wrong", "values[77]"),
            "cuda-nan": ("wrong", "nan"),
            "cuda-corrupts-context": ("failed", "illegal memory access"),
            "cuda-out-of-memory": ("failed", "out of memory"),
            "cuda-hang": ("failed", "timed out"),
        },
    )
    assert cases["cuda"]["status"] == "ok"
    assert cases["cuda"]["speedup"]["total"] is None


def test_a_crashing_reference_fails_only_its_own_problem(faulty):
    cases = faulty.json("run broken-reference timed --variant cpu --threads 1", status=3)["cases"]
    assert [case["status"] for case in cases] == ["failed", "ok"]
    assert "making the expected output failed: crashed" in cases[0]["reason"]


def test_workers_keep_all_cores_when_openmp_binds_threads(faulty):
    case = faulty.json("run timed --variant cpu --rounds 1", env={"OMP_PROC_BIND": "true"})["cases"][0]
    assert case["result"]["cores"] == len(os.sched_getaffinity(0))


def test_cpu_work_of_known_duration_is_timed_right(faulty):
    case = faulty.json("run timed --variant cpu --threads 1 --set microseconds=500")["cases"][0]
    assert 500e-6 <= case["seconds"]["total"] == case["seconds"]["compute"] < 550e-6


def test_a_short_kernel_is_timed_without_launch_latency(faulty, gpu):
    case = by_variant(
        faulty.json("run timed --variant cuda --transfer pinned --set microseconds=20 --rounds 1")
    )["cuda"]
    assert case["sampling"]["timer"] == "gated events"
    assert 19e-6 < case["seconds"]["compute"] < 26e-6


def test_variants_that_wait_allocate_or_use_their_own_streams_are_timed_right(faulty, gpu):
    cases = faulty.json(
        "run timed --set microseconds=2000 --transfer pageable,pinned,zero-copy,managed --rounds 1"
    )["cases"]
    assert len({case["variant"] for case in cases if case["transfer"]}) == 6
    for case in (case for case in cases if case["transfer"]):
        known = 6e-3 if case["variant"] == "cuda-roundtrip" else 2e-3
        allowance = 1.5 if case["variant"] == "cuda-allocates" else 1.05
        assert 0.999 * known < case["seconds"]["compute"] < allowance * known, case["name"]
        assert case["seconds"]["total"] > 0.999 * known, case["name"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def processes():
    """The state and the parent of each process, by id."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = entry.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        found[int(entry.parent.name)] = (state, int(parent))
    return found


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_finished_cases_and_leaves_no_worker(faulty, interruption):
    def stored():
        done = subprocess.run(faulty.command("export"), cwd=faulty.folder, capture_output=True)
        return json.loads(done.stdout) if done.returncode == 0 else None

    parent = faulty.start("run broken --variant hang --threads 1")
    try:
        wait_until(stored)
        workers = wait_until(lambda: [pid for pid, (_, owner) in processes().items() if owner == parent.pid])
        parent.send_signal(interruption)
        assert parent.wait(30) == -interruption
    finally:
        parent.kill()
    wait_until(lambda: all(processes().get(pid, "Z")[0] == "Z" for pid in workers))
    document = stored()
    assert [(case["variant"], case["status"]) for case in document["cases"]] == [("cpu", "ok")]
    assert document["run"]["finished"] is None
    assert len(document["run"]["planned"]) == 2
