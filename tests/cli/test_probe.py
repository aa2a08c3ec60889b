import json

import pytest

HOST = "probe host-memory,host-arithmetic --rounds 1"


def rates(document):
    return {c["probe"]["ceiling"]: c["probe"]["rate"] for c in document["cases"] if c["probe"]}


def test_probes_give_later_runs_their_roofline(warpmark):
    assert warpmark.json("run triad --variant cpu --size small --rounds 1")["cases"][0]["roofline"] is None
    probed = warpmark.json(HOST)
    assert probed["run"]["suite"] == "probe"
    ceilings = rates(probed)
    assert {"cpu.memory", "cpu.copy", "cpu.fp32", "cpu.fp64", "cpu.int32", "cpu.byte_sad"} <= set(ceilings)
    assert all(case["speedup"]["total"] is None for case in probed["cases"])

    case = warpmark.json("run triad --variant cpu --size small --rounds 1")["cases"][0]
    roofline = case["roofline"]
    assert roofline["bound"] in ("cpu.memory", "cpu.copy")
    assert roofline["share"] == pytest.approx(
        12 * 2**16 / case["seconds"]["compute"] / ceilings[roofline["bound"]]
    )
    assert roofline["fits_in_cache"]
    assert "roofline: cpu" in warpmark("run triad --variant cpu --size small --rounds 1").stdout
    other = warpmark.json("run triad --variant cpu --size small --rounds 1 --machine other")
    assert other["cases"][0]["roofline"] is None


def test_a_probe_of_another_size_sets_no_ceiling(warpmark):
    assert list(rates(warpmark.json("probe host-memory --set bytes=2^20 --rounds 1"))) == [None]


def test_storage_is_probed_in_each_folder_and_leaves_nothing(warpmark, tmp_path):
    folders = [tmp_path / "a disk", tmp_path / "b=$(c)"]
    for folder in folders:
        folder.mkdir()
    options = ["--folder", folders[0], "--folder", folders[1].name]
    cases = warpmark.json("probe storage --set bytes=2^20 --rounds 1 --commit a1", *options)["cases"]
    assert [(c["params"]["folder"], c["params"]["access"], c["status"]) for c in cases] == [
        (str(folder), access, "ok") for folder in folders for access in ("read", "write")
    ]
    assert not [file for folder in folders for file in folder.iterdir()]
    assert warpmark.json("run --rounds 1 --case", cases[3]["name"])["cases"][0]["status"] == "ok"
    assert len(warpmark.json("history --suite probe")["series"]) == 4
    assert "--folder" in warpmark.json("probe storage")["cases"][0]["reason"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("probe --folder absent", "absent: not a folder"),
        ("probe --folder a,b", "comma"),
        ("probe memroy", "did you mean 'probe-memory'"),
        ("probe link --set bytes=6", "multiple of 4"),
        ("run triad --suite probe", "not a probe"),
        ("solve probe-memory", "warpmark probe"),
        ("run triad --fraction 60", "--fraction"),
        ("run triad --vary n", "--break-even"),
        ("run motion --break-even --vary search", "not a count"),
        ("run --break-even --case triad/n=4,seed=1/cpu", "baseline"),
    ],
)
def test_bad_requests_are_refused_before_the_store_is_made(warpmark, tmp_path, line, message):
    assert message in warpmark.refusal(line)
    assert not list(tmp_path.iterdir())


def test_fraction_applies_amdahls_law(warpmark):
    for case in warpmark.json("run triad --size small --variant reference --fraction 0.6 --rounds 1")[
        "cases"
    ]:
        speedup = case["speedup"]
        assert speedup["program"]["total"] == pytest.approx(1 / (0.4 + 0.6 / speedup["total"]))
        assert case["energy"] is None


def test_break_even_without_a_device_case_says_so(warpmark):
    assert (
        "No break-even was searched" in warpmark("run triad --break-even --size small --variant cpu").stdout
    )


def test_gpu_link_is_probed_for_every_memory_and_direction(warpmark, gpu):
    cases = warpmark.json("probe link --set bytes=4,1000004 --rounds 1")["cases"]
    assert [case["status"] for case in cases] == ["ok"] * 24


def test_gpu_energy_is_measured_over_a_window(warpmark, gpu):
    line = "run triad --variant cuda --transfer pinned --rounds 1"
    case = warpmark.json(line)["cases"][-1]
    if case["energy"] is None:
        pytest.skip("this card has no energy counter")
    energy = case["energy"]
    assert 0 < energy["watts"] < 1.2 * energy["power_limit_watts"]
    assert energy["window_seconds"] >= 0.19
    assert warpmark.json(line + " --no-energy")["cases"][-1]["energy"] is None


def test_gpu_break_even_agrees_with_its_own_points(warpmark, gpu):
    line = "run snn --break-even --size small --transfer pinned --rounds 1 --budget 3 --no-energy"
    (entry,) = warpmark.json(line)["run"]["break_even"]
    check_entry(entry)
    assert json.loads(warpmark("export").stdout)["run"]["break_even"] == [entry]


def test_break_even_searches_both_ways_within_its_budget(warpmark, checks):
    if checks["opencl"]["status"] != "ok":
        pytest.skip(checks["opencl"]["detail"])
    line = "run triad --break-even --set n=4096 --variant opencl --transfer pageable --rounds 1 --budget 3"
    (entry,) = warpmark.json(line)["run"]["break_even"]
    check_entry(entry)
    sizes = [point["params"]["n"] for point in entry["points"]]
    assert {64, 256, 1024, 4096} <= set(sizes)
    assert entry["limit"] == "time"
    assert entry["reuses_at_bytes"] == 12 * 4096


def check_entry(entry):
    points = entry["points"]
    assert [p["bytes"] for p in points] == sorted({p["bytes"] for p in points})
    assert entry["largest_bytes"] == points[-1]["bytes"]
    for key, gpu, cpu in (("steady", "total", "cpu"), ("first_call", "first_call", "cpu_first_call")):
        losing = [p["bytes"] for p in points if p[gpu] >= p[cpu]]
        if entry[key] is None:
            assert losing[-1] == entry["largest_bytes"]
            assert entry["limit"]
        else:
            assert entry[key]["loses_at_bytes"] == max(losing, default=None)
    assert all(p["first_call"] > entry["start_seconds"] > 0 for p in points)
