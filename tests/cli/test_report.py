"""What `report` finds, selects and writes. `test_report_page.py` looks at what it draws."""

import csv
import math
import shutil
import sqlite3

import pytest
from simulated import (
    commit_of,
    make_case,
    make_run,
    nights,
    probe_cases,
    reduction_cases,
    searches,
    store,
    workload_cases,
)

# An interpreter that draws nothing leaves the data and the CSV files, in a hundredth of the time.
UNDRAWN = {"WARPMARK_PYTHON": shutil.which("true")}


def report(warpmark, line="", *more):
    return warpmark.json(f"report {line}", *more, env=UNDRAWN)


def finding(document, topic, key="text"):
    return next(each for each in document["findings"] if each["topic"] == topic and key in each)


def sentences(document):
    return " ".join(each["text"] for each in document["findings"])


def pair(workload, cpu, total, compute, **more):
    return [
        make_case(workload, "cpu", None, cpu, **more),
        make_case(workload, "cuda", "pinned", total, compute, **more),
    ]


def test_speedups_are_those_of_the_best_case_at_the_largest_size(warpmark):
    cases = pair("a", 8, 2, 1, size="large", params={"n": 9}) + pair(
        "a", 1, 5, 4, size="small", params={"n": 1}
    )
    cases += [make_case("a", "cuda", "pageable", 4, 1, size="large", params={"n": 9})]
    cases += pair("b", 1, 4, 0.5) + pair("c", 1.01, 1, 1, scatter=0.1)
    store(warpmark, make_run(cases))
    document = report(warpmark)
    winners = {each["workload"]: each["winner"] for each in finding(document, "speedup")["workloads"]}
    assert winners == {"a": "gpu", "b": "cpu", "c": "undecided"}
    assert "faster than the CPU on 1 of 3 workloads: a (4.0x)" in sentences(document)
    mean = finding(document, "speedup", "total")
    assert mean["total"] == pytest.approx((4 * 0.25 * 1.01) ** (1 / 3))
    assert mean["compute"] == pytest.approx((8 * 2 * 1.01) ** (1 / 3))

    (row,) = (row for row in document["figures"]["speedup"]["rows"] if row["problem"] == "a, large")
    assert (row["transfer"], row["speedup_total"], row["speedup_compute"]) == ("pinned", 4, 8)
    # Welch's interval for two medians of 3 processes that scatter by 1%: t is 2.776 at 4 degrees of freedom.
    assert row["speedup_total_high"] == pytest.approx(
        4 * math.exp(2.776 * 0.01 * math.sqrt(math.pi / 3)), rel=1e-4
    )


def test_the_newest_result_of_each_case_comes_from_any_run(warpmark):
    first = make_run(pair("a", 8, 2, 1) + pair("b", 8, 2, 1) + pair("c", 8, 2, 1), night=0)
    second = make_run(
        pair("a", 8, 4, 1) + pair("b", 8, "skipped", None) + pair("c", 8, "wrong", None), night=1
    )
    excluded = make_run(pair("a", 8, 7, 1), night=2)
    store(warpmark, first, second, excluded)
    warpmark("exclude latest --reason backup")

    def gpu_times(line=""):
        rows = report(warpmark, line)["tables"]["cases"]
        return {row["workload"]: row["total"] or row["status"] for row in rows if row["transfer"]}

    assert gpu_times() == {"a": 4, "b": 2, "c": "wrong"}
    assert gpu_times(f"--run {commit_of(0)} --workload a,C") == {"a": 2, "c": 2}
    assert gpu_times("--run latest,latest~1") == {"a": 7, "b": "skipped", "c": "wrong"}
    assert finding(report(warpmark), "cases")["text"] == "1 case gave a wrong answer: c (cuda)."


def test_old_versions_and_retired_cases_are_left_out(warpmark):
    old = [make_case("a", "cuda", "managed", 1), make_case("gone", "cpu", None, 1)]
    store(
        warpmark, make_run(old), make_run(pair("a", 8, 2, 1, version={"workload": 2, "timing": 1}), night=1)
    )
    warpmark("accept gone/n=4/cpu --retire --reason removed")
    document = report(warpmark)
    assert [row["case"] for row in document["tables"]["cases"]] == ["a/n=4/cpu", "a/n=4/cuda/pinned"]
    assert "1 case last measured under an earlier version" in sentences(document)


def test_machines_are_compared_by_absolute_times_of_shared_cases(warpmark):
    def cases(cpu, single, double, joules):
        def more(arithmetic):
            return {"work": {"arithmetic": arithmetic}, "energy": {"joules": joules}}

        return pair("single", cpu, *single, **more("fp32")) + pair("double", cpu, *double, **more("fp64"))

    old = cases(1, (8, 4), (8, 4), 30) + pair("only-here", 1, 1, 1) + pair("broken-there", 1, 1, 1)
    # Neither a faster CPU nor a case that the other machine lacks may move the ratio of the GPUs.
    new = cases(0.1, (4, 1), (1, 0.25), 10) + pair("broken-there", 0.1, "failed", None)
    new += [make_case("single", "cuda", "system", 0.01), *probe_cases(speed=2)]
    store(warpmark, make_run(old + probe_cases(), "old, 8 cores"), make_run(new, "new, 8 cores", night=1))
    document = report(warpmark, "--price old=1000,new=8000")

    overall = {
        row["precision"]: row
        for row in document["tables"]["overall"]
        if row["side"] == "gpu" and row["machine"] != row["reference"]
    }
    ratios = {key: (row["speedup_total"], row["speedup_compute"]) for key, row in overall.items()}
    assert ratios == {
        "all": pytest.approx((4, 8)),
        "fp32": pytest.approx((2, 4)),
        "fp64": pytest.approx((8, 16)),
    }
    assert [overall["all"][key] for key in ("total", "per_joule_ratio", "per_money_ratio")] == pytest.approx(
        [2, 3, 0.5]
    )
    assert "new, 8 cores runs at 4.0x the speed of old, 8 cores end to end" in sentences(document)
    assert {(row["machine"][:3], row["case"], row["why"]) for row in document["tables"]["left-out"]} == {
        ("new", "only-here/n=4/cuda/pinned", "not run"),
        ("new", "only-here/n=4/cpu", "not run"),
        ("new", "broken-there/n=4/cuda/pinned", "failed: <i>made failed</i>"),
        ("old", "single/n=4/cuda/system", "not run"),
    }
    memory = [row["speedup"] for row in document["tables"]["ceilings"] if row["ceiling"] == "gpu.memory"]
    assert memory == [None, pytest.approx(2**1.3)]

    turned = report(warpmark, "--machine", "new, 8 cores", "--machine", "old")
    assert finding(turned, "machines")["speedup_total"] == pytest.approx(0.25)


def test_a_machine_that_shares_nothing_does_not_spoil_the_comparison(warpmark):
    other_version = pair("a", 1, 1, 1, version={"workload": 2, "timing": 1})
    machines = {"one": pair("a", 1, 4, 4), "odd": other_version, "two": pair("a", 1, 2, 2)}
    store(warpmark, *(make_run(cases, name, night) for night, (name, cases) in enumerate(machines.items())))
    text = sentences(report(warpmark))
    assert "two runs at 2.0x the speed of one" in text
    assert "for lack of a GPU case in common: odd." in text


def test_disturbed_and_emulated_times_are_never_ranked(warpmark):
    cases = [
        *pair("a", 8, 4, 2),
        make_case("a", "cuda", "managed", 1, sampling={"contended": True}),
        make_case("a", "opencl", "pinned", 1, model="opencl", device={"kind": "cpu", "name": "PoCL"}),
    ]
    store(warpmark, make_run(cases))
    document = report(warpmark)
    drawn = {row["case"] for figure in document["figures"].values() for row in figure["rows"]}
    assert drawn == {"a/n=4/cpu", "a/n=4/cuda/pinned"}
    contended, emulated = document["tables"]["cases"][2:]
    assert "another process" in contended["notes"]
    assert (emulated["device"], emulated["speedup_total"], emulated["notes"]) == (
        "cpu",
        None,
        "ran on a CPU device",
    )


def test_three_runs_make_one_report_even_if_the_probe_came_last(warpmark):
    cases = workload_cases(["triad", "hydro"]) + reduction_cases(["product"], ["cuda", "openacc"])
    found = searches(["triad", "hydro"])
    store(
        warpmark, make_run(cases), make_run([], night=1, break_even=found), make_run(probe_cases(), night=2)
    )
    document = report(warpmark)
    figures = document["figures"]
    assert {figure["kind"] for figure in figures.values()} == {
        "speedup",
        "breakdown",
        "sizes",
        "link",
        "roofline",
        "cpu-roofline",
        "energy",
        "models",
        "reductions",
    }
    assert not any(row["workload"].startswith("probe") for row in figures["speedup"]["rows"])

    def row_of(figure, **wanted):
        return next(row for row in figures[figure]["rows"] if wanted.items() <= row.items())

    assert row_of("roofline", problem="hydro, large")["share"] == pytest.approx(0.35, rel=1e-3)
    energy = row_of("energy", problem="hydro, large")
    assert energy["per_joule"] == pytest.approx(2e6 / energy["joules"])
    openacc = row_of("models", problem="hydro, large", variant="openacc")
    assert [openacc[key] for key in ("over_naive", "over_tuned", "lines")] == pytest.approx([1.55, 3.1, 0])
    assert row_of("reductions", model="openacc", level="worker")["status"] == "wrong"
    assert row_of("reductions", model="cuda", level="worker")["bytes_per_second"] == pytest.approx(
        2**30 / 4e-4
    )
    assert "broken under openacc (3 wrong of 21)" in sentences(document)
    assert "from these sizes on: hydro (16.4 kB)" in sentences(document)
    assert "repays the copy: triad (3 uses)" in sentences(document)
    latency = next(
        row for row in document["tables"]["ceilings"] if row["ceiling"] == "link.pinned.h2d.latency"
    )
    assert latency["latency"] == pytest.approx(8e-6, rel=1e-3)


def test_history_names_the_commits_and_ends_at_a_chosen_run(warpmark):
    store(warpmark, *nights(pair("a", 8, 2, 1), 48))
    document = report(warpmark)
    changes = [(row["case"], row["commit"]) for row in document["tables"]["changes"]]
    assert changes == [("a/n=4/cpu", commit_of(16)), ("a/n=4/cpu", commit_of(36))]
    assert f"slowdown came on 2026-01-17 with commit {commit_of(16)[:8]}" in sentences(document)
    levels = [row["level"] for row in document["figures"]["history"]["rows"][:48]]
    assert [levels[night] for night in (15, 16, 47)] == pytest.approx([8, 8 * 1.15, 8 * 1.15 * 0.8], rel=0.02)
    earlier = report(warpmark, f"--run {commit_of(30)}")["tables"]
    assert ([row["points"] for row in earlier["series"]], len(earlier["changes"])) == ([31, 31], 1)


def test_optional_keys_may_hold_anything(warpmark):
    keys = (
        "probe",
        "energy",
        "device",
        "model",
        "work",
        "throughput",
        "check",
        "sampling",
        "size",
        "input",
        "threads",
    )
    for number, junk in enumerate(("text", -1, [1, "a"], {"bytes": "x", "joules": [], "rate": {}})):
        cases = [
            case | dict.fromkeys((*keys, "interval", "medians", "version"), junk)
            for case in pair("a", 8, 2, 1)
        ]
        search = {"workload": "a", "points": junk, "steady": junk, "reuses": junk, "problem": junk}
        more = {"software": junk, "warnings": junk, "break_even": [junk, search]}
        store(warpmark, make_run(cases + probe_cases(), f"machine {number}", **more))
    assert len(report(warpmark)["machines"]) == 4


def test_csv_cells_stay_text(warpmark):
    store(warpmark, make_run(pair('=1+1,"a"', 8, 2, 1), "@lab"))
    report(warpmark)
    with (warpmark.folder / "report/cases.csv").open() as file:
        row = list(csv.DictReader(file))[1]
    assert (row["machine"], row["workload"], row["total"], row["speedup_total"]) == (
        "'@lab",
        '\'=1+1,"a"',
        "2",
        "4",
    )


def test_a_report_touches_only_its_own_files(warpmark):
    store(warpmark, make_run(workload_cases(["triad"]) + pair("a", 8, 2, 1)))
    folder = warpmark.folder / "report"
    folder.mkdir()
    for name in ("notes.txt", "speedup.csv"):
        (folder / name).write_text("mine")
    assert "speedup.csv would be replaced" in warpmark.refusal("report", env=UNDRAWN)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "notes.txt": "mine",
        "speedup.csv": "mine",
    }

    (folder / "speedup.csv").unlink()
    assert "report/models.csv" in report(warpmark)["files"]
    (folder / "energy.csv").write_text("edited")
    written = {name.removeprefix("report/") for name in report(warpmark, "--workload a")["files"]}
    assert "models.csv" not in written
    assert {path.name for path in folder.iterdir()} == written | {
        "notes.txt",
        "energy.csv",
        ".warpmark-report",
    }
    assert "energy.csv would be replaced" in warpmark.refusal("report", env=UNDRAWN)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--workload triat", "did you mean 'triad'"),
        ("--machine elsewhere", "no stored run"),
        ("--machine two --run latest~1", "none of the chosen runs"),
        ("--price one", "MACHINE=AMOUNT"),
        ("--price one=25,000", "plain number"),
        ("--price one=0", "above zero"),
        ("--price one=nan", "above zero"),
        ("--price one=1,one=2", "twice"),
        ("--output warpmark.db", "not a folder"),
    ],
)
def test_bad_choices_are_refused(warpmark, line, message):
    store(warpmark, make_run(pair("triad", 8, 2, 1), "one"), make_run(pair("triad", 8, 2, 1), "two", night=1))
    assert message in warpmark.refusal(f"report {line}", env=UNDRAWN)
    assert not (warpmark.folder / "report").exists()


def test_an_empty_store_gives_a_page_that_says_what_to_run(warpmark):
    store(warpmark, make_run([]))
    with sqlite3.connect(warpmark.folder / "warpmark.db") as database:
        database.execute("DELETE FROM runs")
    assert warpmark.json("report")["files"] == ["report/index.html"]
    page = (warpmark.folder / "report/index.html").read_text()
    assert "No results yet" in page
    assert "<code>warpmark probe</code>" in page


def test_a_run_without_a_gpu_shows_its_times(warpmark):
    warpmark("run triad --size small --variant cpu --rounds 2")
    assert "No GPU case has a time" in warpmark("report").stdout
    assert (warpmark.folder / "report/times.png").read_bytes().startswith(b"\x89PNG")


def test_other_tools_results_are_compared_and_followed(warpmark, data):
    warpmark("import", data / "results/nvbench_2022_ref_excerpt.json", data / "history/otel_cpp.csv")
    document = report(warpmark)
    assert {"imported-machines", "times-imported", "history-imported"} <= set(document["figures"])
    assert "12 times came from other tools, unverified" in sentences(document)


def test_a_missing_python_is_explained(warpmark):
    store(warpmark, make_run([]))
    assert "python3-matplotlib" in warpmark.refusal("report", env={"WARPMARK_PYTHON": "/absent"})
