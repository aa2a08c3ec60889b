"""Other tools' results in and out."""

import csv
import json
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest


def row(name, real_time, **more):
    return {"name": name, "run_type": "iteration", "real_time": real_time, "time_unit": "ns"} | more


def aggregate(name, kind, real_time):
    return row(f"{name}_{kind}", real_time, run_type="aggregate", run_name=name, aggregate_name=kind)


def imported(warpmark, path, *more):
    warpmark("import", path, *more)
    return {case["name"]: case for case in warpmark.json("export")["cases"]}


def seconds(case):
    return case["seconds"]["total"]


def test_google_benchmark_quirks(warpmark, tmp_path):
    old = [
        {"name": f"old{suffix}", "real_time": t}
        for suffix, t in (("", 5), ("", 7), ("_mean", 6), ("_stddev", 1))
    ]
    rows = [
        row("units", 2, time_unit="us"),
        row("units", 4000),
        row("units", 0.003, time_unit="ms", cpu_time=7e8),
        aggregate("units", "cv", 0.3),
        *(aggregate("summary", kind, t) for kind, t in (("mean", 12), ("median", 10), ("stddev", 3))),
        row("failing", 0, error_occurred=True, error_message="out of memory"),
        row("skipped", 0, skipped=True, skip_message="no device"),
        row("negative", -1),
        row("not a number", float("nan"), counter=float("-inf"), label="NaN inf"),
        row("repeated", 8, counter="REPEAT"),
        {"name": "fit_BigO", "run_type": "aggregate", "big_o": "N", "time_unit": "ns"},
        {"name": "fit_RMS", "rms": 0.01},
        *old,
        {"name": "running_mean", "real_time": 9},
    ]
    text = json.dumps({"context": {"date": "2018-06-25 12:43:51"}, "benchmarks": rows})
    (tmp_path / "b.json").write_text(text.replace('"REPEAT"', '-nan, "real_time": 99'))
    cases = imported(warpmark, "b.json", "--machine", "lab")
    timed = {name: seconds(case) * 1e9 for name, case in cases.items() if case["status"] == "ok"}
    assert timed == pytest.approx({"units": 3000, "summary": 10, "repeated": 8, "old": 6, "running_mean": 9})
    assert "samples" not in cases["summary"]
    assert {name: case["status"] for name, case in cases.items() if name not in timed} == {
        "failing": "failed",
        "skipped": "skipped",
        "negative": "failed",
        "not a number": "failed",
    }
    run = warpmark.json("export")["run"]
    assert (run["machine"]["name"], run["started"]) == ("lab", "2018-06-25T12:43:51Z")
    assert warpmark.json("import b.json --machine lab")["runs"][0]["outcome"] == "already stored"


def test_nvbench_quirks(warpmark, tmp_path):
    def state(name, device, tag=None, value=None, **more):
        summaries = tag and [{"tag": tag, "data": [{"name": "value", "value": value}]}]
        return {"name": name, "device": device, "axis_values": None, "summaries": summaries} | more

    states = [
        state("Device=3 N=1", 3, "nv/cold/time/gpu/mean", "0.002"),
        state("Device=3 N=2", 3, "nv/batch/time/gpu/mean", "1e-3"),
        state("Device=3 N=3", 3, "nv/cold/time/gpu/mean", "inf"),
        state("Device=3 N=4", 3, is_skipped=True, skip_reason="Unexpected error: bad_alloc"),
        state("Device=3 N=5", 3, is_skipped=True, skip_reason="too large"),
        state("Device=5 N=1", 5, "nv/cpu_only/time/cpu/mean", "0.5"),
    ]
    devices = [{"id": 3, "name": "A100"}, {"id": 5, "name": "T4"}]
    (tmp_path / "n.json").write_text(
        json.dumps({"devices": devices, "benchmarks": [{"name": "copy", "axes": None, "states": states}]})
    )
    warpmark("import n.json")

    def found(card):
        return [(c["name"], seconds(c) or c["status"]) for c in warpmark.json("export", card)["cases"]]

    assert found("A100") == list(
        zip((f"copy/N={n}" for n in range(1, 6)), (0.002, 0.001, "failed", "failed", "skipped"), strict=True)
    )
    assert found("T4") == [("copy/N=1", 0.5)]


def test_real_files(warpmark, data):
    results = data / "results"
    cases = imported(warpmark, results / "gbench_2018_memcpy_pinned_to_gpu.json")
    assert all(len(case["samples"]["total"][0]) == 5 and seconds(case) < 0.5 for case in cases.values())
    warpmark("import", *results.glob("[gn]*.json"), *results.glob("quirks/quirks*.json"))
    assert "not closed" in warpmark.refusal("import", results / "quirks/truncated.json")
    assert "filter matches nothing" in warpmark.refusal("import", results / "quirks/empty.json")
    units = warpmark.json(
        "compare", results / "quirks/quirks_ns.json", results / "quirks/quirks_us.json", "--min-effect", 500
    )
    assert all(0.1 < case["ratio"] < 10 for case in units["cases"])
    cards = warpmark.json(
        "compare", *(results / f"nvbench_2022_{side}_excerpt.json" for side in ("ref", "cmp"))
    )
    assert [case["verdict"] for case in cards["cases"]] == ["same"] * 48


def test_a_real_history_shows_its_step(warpmark, data):
    warpmark("import", data / "history/django.csv")
    series = warpmark.json("history")["series"]
    assert [each["points"] for each in series] == [200] * 12
    large = [change for each in series for change in each["changes"] if change["ratio"] > 2]
    assert [(change["index"], change["commit"]) for change in large] == [(179, "cef2346abf8d")] * 2


@pytest.mark.parametrize(
    "text",
    [
        "series,date,commit,value\nf,2024-01-02,b,2.5\nf,2024-01-13,c,3\nf,2024-01-01,a,1\n",
        "\ufeffNightly times;;;\r\n\r\nValue;Commit;DATE;Series\r\n"
        "1;a;01.01.2024;f\r\n2,5;b;2.1.2024;f\r\n;;;\r\n3;c;13.01.2024;f",
        'series\tdate\tcommit\tvalue\n"f"\t1/1/2024\ta\t1\nf\t1/2/2024\tb\t2.5\nf\t1/13/2024\tc\t3\n',
        "series,date,commit,value\nf,2024-01-01,a,1\nf,2024-01-02,b,2.5\nf,2024-01-03,x,0\nf,2024-01-04,x,-1\n"
        "f,2024-01-05,x,\nf,2024-01-06,x,NaN\nf,2024-01-13,c,3\n",
    ],
)
def test_a_history_reads_the_same_however_it_is_saved(warpmark, tmp_path, text):
    (tmp_path / "h.csv").write_text(text, newline="")
    warpmark("import h.csv")
    rows = csv.DictReader(warpmark("export --format csv").stdout.splitlines())
    assert [(r["series"], r["date"][:10], r["commit"], float(r["value"])) for r in rows] == [
        ("f", "2024-01-01", "a", 1),
        ("f", "2024-01-02", "b", 2.5),
        ("f", "2024-01-13", "c", 3),
    ]


def test_rows_of_one_date_keep_their_order_and_a_longer_file_adds_only_the_new(warpmark, tmp_path):
    lines = [f"f,2024-01-01,{'zyx'[i % 3]},{1 if i < 12 else 2}\n" for i in range(20)]
    for count, added in ((15, 15), (20, 5)):
        (tmp_path / "h.csv").write_text("series,date,commit,value\n" + "".join(lines[:count]))
        assert warpmark.json("import h.csv")["histories"][0]["added"] == added
    [series] = warpmark.json("history")["series"]
    assert [(c["index"], c["commit"], c["ratio"]) for c in series["changes"]] == [(12, "z", pytest.approx(2))]
    for name in ("all.json", "all.csv"):
        warpmark("export --output", name)
        warpmark(f"import {name} --db {name}.db")
        assert warpmark.json(f"history --db {name}.db")["series"] == [series]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("f,2024-01-01,a,1\nf,2024-01-02,b,fast", "line 3: the value should be a finite number"),
        ("f,2024-01-01,a,1\nf,2024-13-01,b,1", 'line 3: "2024-13-01" is not a date'),
        ("f,01/01/2024,a,1\nf,01/02/2024,b,1", 'line 3: in "01/02/2024" either the day or the month'),
        ("f,2024-01-01,a,1,5", "line 2: this row has 5 cells"),
        ('f,2024-01-01,"a\nb",1', "line 2: a quote is not closed"),
        (",2024-01-01,a,1", "line 2: the series has no name"),
        ("", "no row has a time"),
    ],
)
def test_a_bad_history_names_its_line_and_stores_nothing(warpmark, tmp_path, rows, message):
    (tmp_path / "good.csv").write_text("series,date,commit,value\ng,2024-01-01,a,1\n")
    (tmp_path / "bad.csv").write_text("series,date,commit,value\n" + rows)
    refusal = warpmark.refusal("import good.csv bad.csv")
    assert "bad.csv: " in refusal
    assert message in refusal
    assert not (tmp_path / "warpmark.db").exists()


@pytest.mark.parametrize("mishap", ["full disk", "kill"])
def test_a_failed_write_leaves_the_earlier_history_whole(warpmark, tmp_path, mishap):
    (tmp_path / "first.csv").write_text("series,date,commit,value\nf,2024-01-01,a,1\n")
    warpmark("import first.csv")
    before = warpmark.json("export")
    rows = (
        f"s{i},{1700000000 + night},c,{random.random() + 1}\n" for night in range(800) for i in range(800)
    )
    (tmp_path / "large.csv").write_text("series,date,commit,value\n" + "".join(rows))
    if mishap == "full disk":

        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

        assert "warpmark.db" in warpmark.refusal("import large.csv", preexec_fn=limit_files)
    else:
        importer = warpmark.start("import large.csv")
        while (tmp_path / "warpmark.db").stat().st_size < 200_000:
            time.sleep(0.001)
        importer.kill()
        assert importer.wait() == -signal.SIGKILL
    assert warpmark.json("export") == before


def test_pruning_keeps_summaries(warpmark):
    for _ in range(2):
        warpmark("run triad --set n=100 --variant cpu --threads 1 --rounds 3")
    warpmark("export --output whole.json")
    line = "compare latest~1 latest --min-effect 900"
    verdicts = warpmark.json(line)
    assert warpmark.json("prune --keep 1") == {"cases": 1}
    document = warpmark.json("export")
    assert "samples" in document["cases"][0]
    assert "samples" not in document["earlier_runs"][0]["cases"][0]
    assert warpmark.json(line) == verdicts
    warpmark("import whole.json")


def test_google_benchmarks_compare_reads_an_export(faulty):
    tool = Path("/usr/share/benchmark/compare.py")
    if not tool.exists():
        pytest.skip("Google Benchmark's compare.py is not installed")
    for name, factor in (("old.json", "1"), ("new.json", "2")):
        faulty(
            "run timed broken --variant cpu,throws --threads 1 --set microseconds=300 --rounds 3",
            env={"SLOWER_300": factor},
            status=3,
        )
        faulty("export --format gbench --output", name)
    command = [
        sys.executable,
        "-B",
        tool,
        "--dump_to_json",
        "diff.json",
        "benchmarks",
        "old.json",
        "new.json",
    ]
    subprocess.run(command, cwd=faulty.folder, check=True)
    changes = {
        each["name"]: each["measurements"] for each in json.loads((faulty.folder / "diff.json").read_text())
    }
    assert changes["timed/microseconds=300,seed=1/cpu/threads=1"][0]["time"] == pytest.approx(1, abs=0.1)
    assert not any("throws" in name for name in changes)


def test_every_case_is_a_google_benchmark(warpmark, gbench):
    names = gbench("--benchmark_list_tests=true").stdout.split()
    cases = warpmark.json("run triad motion --suite quick --rounds 1")["cases"]
    assert {case["name"] + "/manual_time" for case in cases if case["status"] == "ok"} <= set(names)
    gbench("--benchmark_filter=^triad/n=65536, --benchmark_min_time=0.001 --benchmark_out=out.json")
    assert (
        seconds(
            imported(warpmark, "out.json", "--date", "2099-01-01")["triad/n=65536,seed=1/cpu/manual_time"]
        )
        > 0
    )
    gbench("--benchmark_filter=nothing", status=2)
