"""`run`: its selection, its record and its table."""

import os
import shutil

import pytest

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
TRANSFERS = ["pageable", "pinned", "zero-copy", "managed", "overlapped", "system"]


def is_probe(name):
    return name.startswith("probe-")


def test_quick_suite_verifies_every_variant(warpmark):
    document = warpmark.json("run --suite quick")
    listed = {(w["name"], v["name"]) for w in warpmark.json("list")["workloads"] for v in w["variants"]}
    assert document["format"] == 1
    assert {(case["workload"], case["variant"]) for case in document["cases"]} == listed
    assert [case["name"] for case in document["cases"]] == document["run"]["planned"]
    for case in document["cases"]:
        assert case["size"] == "small"
        if case["status"] == "skipped":
            assert case["transfer"] in TRANSFERS or case["variant"] == "opencv" or is_probe(case["workload"])
            assert case["reason"]
            assert case["seconds"]["total"] is None
        else:
            assert case["status"] == "ok"
            assert len(case["samples"]["total"]) == 3
            assert case["interval"]["total"][0] <= case["seconds"]["total"] <= case["interval"]["total"][1]
            assert case["check"]["error"] <= case["check"]["tolerance"]


def test_table_fits_and_names_a_winner_for_each_workload(warpmark):
    lines = warpmark("run --rounds 1").stdout.splitlines()
    assert max(map(len, lines)) <= 120
    assert {line.split()[0] for line in lines if "wins end to end" in line} == {
        workload["name"] + ":"
        for workload in warpmark.json("list")["workloads"]
        if not is_probe(workload["name"])
    }


def test_without_a_gpu_its_cases_are_skipped_unless_it_is_required(warpmark):
    line = "run triad --size small --rounds 1"
    cases = [case for case in warpmark.json(line, env=NO_GPU)["cases"] if case["variant"] == "cuda"]
    assert [case["transfer"] for case in cases] == TRANSFERS
    assert all(case["status"] == "skipped" and "no GPU" in case["reason"] for case in cases)
    assert "no GPU" in warpmark(line, "--require", "gpu", env=NO_GPU, status=3).stderr
    assert "no GPU" in warpmark.refusal("solve triad --size small --variant cuda", env=NO_GPU)


def test_baseline_is_measured_under_variant_and_is_the_fastest_cpu_case(warpmark):
    cases = warpmark.json("run triad --set n=1000 --variant cuda --transfer pinned --rounds 1")["cases"]
    cpu = [case for case in cases if case["transfer"] is None]
    assert {case["threads"] for case in cpu} >= {1}
    best = min(cpu, key=lambda case: case["seconds"]["total"])
    for case in cpu:
        assert case["speedup"]["baseline"] == {
            "name": best["name"],
            "variant": "cpu",
            "threads": best["threads"],
        }
        assert case["speedup"]["total"] == pytest.approx(best["seconds"]["total"] / case["seconds"]["total"])


def test_lists_sweep(warpmark):
    cases = warpmark.json("run --set n=2^4,1e2,16 --variant CPU --threads 1,3 triad --rounds 1")["cases"]
    assert [case["name"] for case in cases] == [
        f"triad/n={n},seed=1/cpu/threads={threads}" for n in (16, 100) for threads in (1, 3)
    ]


def test_usable_cores_follow_the_affinity_mask(warpmark):
    def use_one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    document = warpmark.json("run triad --set n=9 --variant cpu --rounds 1", preexec_fn=use_one_core)
    assert document["run"]["machine"]["cpu"]["usable_cores"] == 1
    assert [(case["name"], case["threads"]) for case in document["cases"]] == [("triad/n=9,seed=1/cpu", 1)]


def test_a_file_is_identified_by_its_content(warpmark, tmp_path):
    (tmp_path / "a.wel").write_text("0 1 5\n")
    shutil.copy(tmp_path / "a.wel", tmp_path / "b é.wel")
    (tmp_path / "c.wel").write_text("0 1 6\n")
    names = [
        warpmark.json("run dijkstra --variant cpu --rounds 1 --input", name)["cases"][0]["name"]
        for name in ("a.wel", "b é.wel", "c.wel")
    ]
    assert names[0] == names[1] != names[2]


def test_commit_branch_and_machine_can_be_named(warpmark):
    run = warpmark.json("run triad --set n=1 --variant cpu --commit abc --branch x --machine lab")["run"]
    assert (run["commit"], run["branch"], run["dirty"], run["machine"]["name"]) == ("abc", "x", False, "lab")


def test_a_large_search_says_that_its_reference_is_a_sample(warpmark):
    cases = warpmark.json("run motion --set frames=4 --variant cpu --threads 2 --rounds 1")["cases"]
    assert cases[0]["status"] == "ok"
    assert "seeded sample" in cases[0]["check"]["against"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rn", "did you mean 'run'"),
        ("run dijksta", "did you mean 'dijkstra'"),
        ("run triad --sise small", "did you mean '--size'"),
        ("run triad --size smal", "did you mean 'small'"),
        ("run --suite nighty", "did you mean 'nightly'"),
        ("run motion --set rnage=4", "did you mean 'range'"),
        ("run motion --set search=dimond", "did you mean 'diamond'"),
        ("run dijkstra --variant cuda-round", "did you mean 'cuda-roundtrip'"),
        ("run triad --transfer zerocopy", "did you mean 'zero-copy'"),
        ("run triad --require gup", "did you mean 'gpu'"),
        ("run motion --set block=12", "Valid: 8, 16, 32"),
        ("run motion --set range=129", "from 0 to 128"),
        ("run motion --set width=15", "no whole block"),
        ("run triad --set n=1.5", "whole number"),
        ("run triad --set n=2^64", "whole number"),
        ("run triad --set n", "KEY=VALUE"),
        ("run triad --threads 0", "--threads"),
        ("run triad --set n=1000,2^44", "of host memory"),
        ("solve dijkstra --set vertices=3e6", "of host memory"),
        ("run dijkstra --set source=-1", "not a vertex"),
        ("run dijkstra --input absent.gr", "absent.gr: No such file"),
        ("run dijkstra --input .", "not a regular file"),
        ("run dijkstra --input x --set vertices=3", "only without --input"),
        ("run triad --input x", "takes no --input"),
        ("run --input x", "exactly one workload"),
        ("solve triad --set n=1,2", "one value"),
        ("solve dijkstra --output absent/out.csv", "cannot be written"),
        ("report", "no results"),
        ("export", "no results"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing_behind(warpmark, tmp_path, line, message):
    assert message in warpmark.refusal(line)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("workload", "result", "pinned"),
    [
        ("triad", "sum", pytest.approx(127912.8602, rel=1e-8)),
        ("dijkstra", "distance_sum", 712424),
        ("motion", "total_sad", [799177, 852840, 862684]),
    ],
)
def test_generated_inputs_depend_on_the_seed_alone(warpmark, workload, result, pinned):
    """If a pinned value has to change, the workload's version has to be raised."""
    line = f"solve {workload} --size small --variant reference"
    for threads in (1, 3):
        assert warpmark.json(line, "--threads", threads)["result"][result] == pinned
    assert warpmark.json(line, "--set", "seed=2")["result"][result] != pinned


def test_copies_are_counted_under_each_transfer(warpmark, gpu):
    n = 64
    cases = warpmark.json(f"run dijkstra --set vertices={n} --set matrix=transfer,device --rounds 1")["cases"]
    for case in (case for case in cases if case["transfer"] and case["status"] == "ok"):
        staged = case["transfer"] in ("pageable", "pinned")
        uploads = int(staged and case["params"]["matrix"] == "transfer")
        downloads = staged * (n + 1 if case["variant"] == "cuda-roundtrip" else 2)
        assert case["copies"]["h2d"] == {"count": uploads, "bytes": uploads * 4 * n * n}
        assert case["copies"]["d2h"] == {"count": downloads, "bytes": downloads * 4 * n}
        assert (case["seconds"]["d2h"] > 0) == staged
    assert sum(case["status"] == "ok" and case["transfer"] is not None for case in cases) >= 16


def test_overlapped_sends_each_frame_once(warpmark, gpu):
    case = warpmark.json("run motion --size small --variant cuda --transfer overlapped --rounds 1")["cases"][
        -1
    ]
    assert case["copies"]["h2d"]["count"] > 1
    assert case["copies"]["h2d"]["bytes"] == 4 * 352 * 288
