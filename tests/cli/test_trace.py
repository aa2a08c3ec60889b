import json
import signal
import time
from collections import defaultdict
from dataclasses import dataclass

import pytest


@dataclass
class Slice:
    name: str
    kind: str
    track: str
    begin: int
    end: int
    args: dict

    def holds(self, other, slack=0):
        return self.begin - slack <= other.begin and other.end <= self.end + slack

    def overlaps(self, other):
        return self.begin < other.end and other.begin < self.end


def read_trace(path):
    """Each process's slices, once the file has passed the Trace Event Format's rules."""
    events = json.loads(path.read_text())["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    processes, open_on_track = defaultdict(list), defaultdict(list)
    for event in (each for each in events if each["ph"] != "M"):
        pid, tid = event["pid"], event["tid"]
        assert event["ph"] == "X"
        assert min(event["ts"], event["dur"]) >= 0
        begin = round(1000 * event["ts"])
        end = begin + round(1000 * event["dur"])
        found = Slice(event["name"], event["cat"], names["thread_name", pid, tid], begin, end, event["args"])
        stack = open_on_track[tid]
        while stack and stack[-1].end <= begin:
            stack.pop()
        assert not stack or stack[-1].holds(found), "the slices of a track must nest"
        stack.append(found)
        processes[names["process_name", pid, pid]].append(found)
    return processes


def named(slices, name):
    return [each for each in slices if each.name == name]


def work_of_sample(slices, kind):
    """The card's clock is matched to the host's only to within microseconds."""
    (sample,) = named(slices, "sample")
    return [each for each in slices if each.kind == kind and sample.holds(each, slack=50_000)]


def test_run_traces_one_checked_sample_of_each_case(faulty, tmp_path):
    line = "run timed --variant cpu --set microseconds=1000,3000 --threads 1 --rounds 1 --trace t.json --json"
    done = faulty(line, env={"CUDA_VISIBLE_DEVICES": ""})
    cases = json.loads(done.stdout)["cases"]
    trace = read_trace(tmp_path / "t.json")
    assert set(trace) == {case["name"] for case in cases}
    for case in cases:
        reset, sample, check = trace[case["name"]]
        assert [reset.name, sample.name, check.name] == ["reset", "sample", "check"]
        assert sample.end - sample.begin >= 1000 * case["params"]["microseconds"]
    assert len({named(slices, "sample")[0].begin for slices in trace.values()}) == 1
    assert "trace: it holds host phases only; no GPU" in done.stderr


def test_broken_cases_are_left_out(faulty, tmp_path):
    faulty("run broken --variant one-wrong,crash --threads 1 --rounds 1 --trace t.json", status=3)
    assert [name.split("/")[2] for name in read_trace(tmp_path / "t.json")] == ["cpu"]


@pytest.mark.parametrize("name", ["cpu", "team"])
def test_solve_shows_its_phases_and_every_stage(faulty, tmp_path, name):
    done = faulty(f"solve staged --variant {name} --set steps=3 --trace t.json")
    (slices,) = read_trace(tmp_path / "t.json").values()
    assert [s.name for s in slices if s.kind == "phase"] == ["load", "setup", "reset", "sample", "answer"]
    stages = [(each.args["step"], each.name) for each in work_of_sample(slices, "stage")]
    order = ["mix", "grow", "mix", "weigh", "limit", "count"]
    assert stages == [(step, stage) for step in (1, 2, 3) for stage in order]
    assert "no GPU work to show" in done.stderr


def test_a_long_run_is_cut_and_says_so(faulty, tmp_path):
    done = faulty("solve staged --variant reference --set steps=34000 --trace t.json")
    assert "only the first 200000 events" in done.stderr
    assert '"name":"sample"' in (tmp_path / "t.json").read_text()


def test_a_bad_place_is_refused_before_any_work(warpmark, tmp_path):
    (tmp_path / "table.csv").write_text("1,2\n2,4\n3,7\n")
    assert "cannot be written" in warpmark.refusal("run triad --trace nowhere/t.json")
    assert "would replace" in warpmark.refusal("run triad --trace ./warpmark.db")
    for command in ("run", "solve"):
        assert "would replace" in warpmark.refusal(f"{command} linreg --input table.csv --trace table.csv")
    assert "two outputs" in warpmark.refusal("solve linreg --output same --trace ./same")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_a_killed_run_leaves_no_file(faulty, tmp_path):
    process = faulty.start("run broken --variant hang --trace t.json")
    deadline = time.monotonic() + 60
    while not (tmp_path / "warpmark.db").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert not list(tmp_path.glob("t.json*"))


@pytest.mark.usefixtures("gpu")
def test_overlapped_overlaps_and_pinned_does_not(warpmark, tmp_path):
    line = "run triad --set n=2^24 --variant cuda --transfer pinned,overlapped --threads 8 --rounds 1"
    cases = warpmark.json(f"{line} --no-energy --trace t.json")["cases"]
    trace = read_trace(tmp_path / "t.json")
    for case in (each for each in cases if each["transfer"]):
        slices = trace[case["name"]]
        kernels, copies = work_of_sample(slices, "kernel"), work_of_sample(slices, "copy")
        uploads, downloads = named(copies, "host to device"), named(copies, "device to host")
        assert sum(copy.args["bytes"] for copy in uploads) == 2 * sum(c.args["bytes"] for c in downloads)
        assert all("triad" in kernel.name for kernel in kernels)
        hidden = [each for each in kernels + downloads if any(map(each.overlaps, uploads))]
        streams = {each.track for each in kernels + copies}
        if case["transfer"] == "pinned":
            assert (len(kernels), len(hidden), len(streams)) == (1, 0, 1)
        else:
            assert len(streams) == 4
            assert len(hidden) > len(kernels)


@pytest.mark.usefixtures("gpu")
def test_solve_shows_the_kernels_own_times_around_a_host_stage(faulty, tmp_path):
    faulty("solve timed --variant cuda-roundtrip --set microseconds=2000 --trace t.json")
    (slices,) = read_trace(tmp_path / "t.json").values()
    first, second = work_of_sample(slices, "kernel")
    (stage,) = named(slices, "adjust")
    assert first.name == "faulty::add_one_slowly"
    assert first.end - first.begin >= 1_990_000
    assert first.begin < stage.begin < second.begin
    assert len(named(slices, "to_host")) == len(named(slices, "to_device")) == 1


@pytest.mark.usefixtures("gpu")
def test_without_cupti_the_host_phases_remain(faulty, tmp_path):
    done = faulty("solve timed --variant cuda --trace t.json", env={"WARPMARK_CUPTI": "/absent/libcupti.so"})
    (slices,) = read_trace(tmp_path / "t.json").values()
    assert {each.track for each in slices} == {"host"}
    assert named(slices, "send inputs")
    assert "kernels and copies are missing: /absent/libcupti.so" in done.stderr
