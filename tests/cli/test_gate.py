"""`check`, `compare` and the decisions, on runs that are written out here and on real ones."""

import csv
import itertools
import json
import random
import shutil
import socket
import subprocess
import xml.etree.ElementTree as ET

import pytest


class Lab:
    """Imports made-up nights. A case is its time, a pair of total and compute, or a status."""

    def __init__(self, warpmark):
        self.warpmark = warpmark
        self.numbers = itertools.count()
        self.random = random.Random(1)

    def case(self, name, value, contended):
        case = {"name": name, "workload": "w", "variant": "v", "transfer": "pinned"}
        if isinstance(value, str):
            return case | {"status": value, "reason": "planted"}
        times = value if isinstance(value, tuple) else (value,)
        medians = [[t * self.random.gauss(1, 0.003) for _ in range(5)] for t in times]
        medians = {"total": medians[0], "compute": medians[-1]}
        seconds = {figure: sorted(values)[2] for figure, values in medians.items()}
        return case | {
            "status": "ok",
            "seconds": seconds,
            "medians": medians,
            "sampling": {"contended": contended},
        }

    def nights(self, count, cases, contended=False, driver="580", machine="lab", **more):
        runs = []
        for night in itertools.islice(self.numbers, count):
            run = {
                "id": f"night{night:03}",
                "started": f"2026-01-01T{night // 60:02}:{night % 60:02}:00Z",
                "suite": "nightly",
                "commit": f"c{night}",
                "branch": "main",
                "machine": {"name": machine, "gpu": {"driver": driver}},
            }
            runs.append({"run": run | more, "cases": [self.case(*item, contended) for item in cases.items()]})
        (self.warpmark.folder / "in.json").write_text(
            json.dumps({"format": 1, "earlier_runs": runs[:-1]} | runs[-1])
        )
        self.warpmark("import in.json")

    def verdicts(self, line="check", status=0):
        return {case["name"]: case["verdict"] for case in self.warpmark.json(line, status=status)["cases"]}


@pytest.fixture
def lab(warpmark):
    return Lab(warpmark)


def test_a_gate_without_a_history_is_not_green(lab):
    lab.nights(1, {"a": 1})
    assert lab.verdicts(status=3) == lab.verdicts("check --allow-new") == {"a": "new"}
    lab.nights(1, {"a": 1, "b": 1})
    lab.nights(1, {"a": 9}, suite=None)
    assert lab.verdicts() == {"a": "same", "b": "new"}
    lab.nights(1, {"a": 1}, machine="other")
    assert lab.verdicts(status=3) == {"a": "new"}


def test_a_slowdown_is_explained_and_stays_red_until_accepted(lab, warpmark):
    lab.nights(20, {"kernel": (2, 1), "link": (2, 1), "steady": 1})
    slow = {"kernel": (2.2, 1.2), "link": (2.4, 1), "steady": 1}
    for count in (3, 30):
        lab.nights(count, slow, driver="590")
        kernel, link, _ = warpmark.json("check", status=1)["cases"]
        assert (kernel["moved"], link["moved"]) == ("compute", "copies")
        assert (link["last_good"], link["first_bad"], link["changed"]) == (
            "c19",
            "c20",
            {"driver": ["580", "590"]},
        )
        assert link["ratio"] == pytest.approx(1.2, abs=0.02)
        assert link["bisect"] == "warpmark bisect --good 'c19' --bad 'c20' --case 'link'"
    assert "--reason" in warpmark.refusal("accept link")
    assert len(warpmark.json("accept * --reason wanted")["decisions"]) == 2
    lab.verdicts()
    warpmark("export --output all.json")
    warpmark("import all.json --db moved.db")
    warpmark("check --db moved.db")
    warpmark("accept link --undo")
    assert lab.verdicts(status=1) == {"kernel": "same", "link": "slower", "steady": "same"}
    lab.nights(1, slow | {"link": (2, 1)})
    assert lab.verdicts()["link"] == "same"
    lab.nights(3, slow | {"link": (2, 1), "kernel": (2.4, 1.4)})
    assert lab.verdicts(status=1)["kernel"] == "slower"


def test_broken_and_missing_cases_outrank_any_number_of_regressions(lab, warpmark):
    many = [f"case{i}" for i in range(256)]
    rest = {"dropped": 1, "renamed": 1, "skipped": 1, "wrong": 1, "cut": 1}
    lab.nights(5, dict.fromkeys(many, 1) | rest)
    lab.nights(1, dict.fromkeys(many, 2) | rest)
    assert list(lab.verdicts(status=1).values()).count("slower") == 256
    lab.nights(
        1,
        dict.fromkeys(many, 2) | {"fresh": 1, "skipped": "skipped", "wrong": "wrong"},
        planned=["cut"],
        finished=None,
    )
    expected = {"fresh": "new", "wrong": "broken"} | dict.fromkeys(
        ("dropped", "renamed", "skipped", "cut"), "missing"
    )
    for line in ("check", "compare latest~1 latest"):
        assert lab.verdicts(line, status=3).items() >= expected.items()
    warpmark("accept dropped --retire --reason gone")
    warpmark("accept renamed --rename fresh --reason clearer")
    verdicts = lab.verdicts(status=3)
    assert verdicts["fresh"] == "same"
    assert not {"dropped", "renamed"} & set(verdicts)


@pytest.mark.parametrize(
    "flaw",
    [
        {"dirty": True},
        {"software": {"build_type": "Debug"}},
        {"branch": "(bisecting)"},
        {"contended": True},
        {},
    ],
)
def test_flawed_or_excluded_runs_enter_no_baseline(lab, warpmark, flaw):
    lab.nights(5, {"a": 1})
    lab.nights(8, {"a": 0.5}, **flaw)
    if "contended" in flaw:
        assert lab.verdicts(status=3) == {"a": "inconclusive"}
    lab.nights(4, {"a": 1})
    if not flaw:
        lab.verdicts(status=1)
        warpmark("exclude --reason", "wrong clocks", *(f"c{night}" for night in range(5, 13)))
    assert lab.verdicts() == {"a": "same"}
    assert warpmark.json("history")["series"][0]["points"] == 9
    if not flaw:
        warpmark("exclude --undo night005")
        assert warpmark.json("history")["series"][0]["points"] == 10
        assert len(warpmark.json("exclude --list")["decisions"]) == 8


def test_a_branch_inherits_up_to_its_merge_base_and_leaves_the_base_alone(lab, warpmark, git):
    old = git.commit({"file": "old"})
    faster = git.commit({"file": "faster"})
    git("checkout", "-q", "-b", "feature", old)
    feature = git.commit({"other": "change"})
    lab.nights(6, {"a": 1}, commit=old)
    lab.nights(6, {"a": 0.5}, commit=faster)
    lab.nights(1, {"a": 1}, commit=feature, branch="feature")
    assert lab.verdicts() == lab.verdicts("check --base main") == {"a": "same"}
    git("merge", "-q", "--no-edit", "main")
    lab.nights(9, {"a": 1}, commit=git("rev-parse", "HEAD"), branch="feature")
    assert lab.verdicts("check --base origin/main", status=1) == {"a": "slower"}
    assert "--base nowhere" in warpmark.refusal("check --base nowhere")
    assert lab.verdicts("check --branch main") == {"a": "same"}
    assert [
        warpmark.json(f"history {option}")["series"][0]["points"] for option in ("", "--branch feature")
    ] == [12, 22]


def test_compare_takes_any_name_for_a_run_and_says_when_it_cannot_tell(lab, warpmark):
    lab.nights(1, {"slow": 1, "quick": 1, "slight": 1, "same": 1}, machine="NVIDIA A100")
    warpmark("export --output first.json")
    lab.nights(1, {"slow": 1.1, "quick": 0.5, "slight": 1.018, "same": 1}, machine="NVIDIA H100")
    for names in ("night000 night001", "c0 latest", "a100 h100", "first.json c1"):
        assert lab.verdicts("compare " + names, status=1) == {
            "slow": "slower",
            "quick": "faster",
            "slight": "inconclusive",
            "same": "same",
        }
    assert lab.verdicts("compare c0 c1 --min-effect 15")["slow"] == "same"
    assert [case["run"] for case in warpmark.json("compare c0 c1 c0", status=1)["cases"]] == [
        "night001"
    ] * 4 + ["night000"] * 4
    assert "could mean" in warpmark.refusal("compare nvidia c1")


def test_names_stay_text(lab, warpmark, tmp_path):
    name = "=1+1|<b>&\"x\", [a](b) @all 'y'\x01"
    lab.nights(5, {name: 1})
    lab.nights(1, {name: 2})
    [case] = warpmark.json("check --markdown out.md --junit out.xml", status=1)["cases"]
    assert (
        subprocess.check_output(["sh", "-c", "printf %s " + case["bisect"].split("--case ")[1]], text=True)
        == name
    )
    testcase = ET.parse(tmp_path / "out.xml").find("testsuite/testcase")
    assert testcase.get("name") == name.replace("\x01", " ")
    assert testcase.find("failure") is not None
    assert r"| =1+1\|\<b\>\&" + '"x"' + r", \[a\](b) @&#8203;all" in (tmp_path / "out.md").read_text()
    warpmark("export --output out.csv")
    assert next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))["series"] == "'" + name
    warpmark("import out.csv --db again.db")
    assert warpmark.json("history --db again.db")["series"][0]["name"] == name


def test_imported_series_are_each_judged_at_their_newest_point(warpmark, tmp_path):
    rows = [f"early,2024-01-{day:02},e{day},{1 if day < 16 else 1.3}\n" for day in range(1, 21)]
    rows += [f"late,2024-02-{day:02},l{day},1\n" for day in range(1, 21)]
    (tmp_path / "h.csv").write_text("series,date,commit,value\n" + "".join(rows))
    warpmark("import h.csv")
    early, late = warpmark.json("check", status=1)["cases"]
    assert (early["verdict"], early["first_bad"], late["verdict"]) == ("slower", "e16", "same")
    warpmark("accept early --retire --reason gone")
    warpmark("check")


NIGHT = "run timed --suite quick --variant cpu --threads 1 --set microseconds=200,300 --branch main --commit"
CHECK = "check --suite quick --min-effect 5"
SLOW = {"SLOWER_300": "1.3"}


def test_a_suspect_is_measured_again_beside_a_control(faulty):
    for commit in "abc":
        faulty(NIGHT, commit)
    faulty(NIGHT, "spike", env=SLOW)
    assert [case["verdict"] for case in faulty.json(CHECK)["cases"]] == ["same", "same"]

    faulty(NIGHT, "d")
    faulty(NIGHT, "machine", env=SLOW)
    assert faulty.json(CHECK, env=SLOW | {"SLOWER_200": "1.3"})["cases"][1]["verdict"] == "inconclusive"

    faulty(NIGHT, "e")
    for commit in "fg":
        faulty(NIGHT, commit, env=SLOW)
        case = faulty.json(CHECK, env=SLOW, status=1)["cases"][1]
        assert (case["last_good"], case["first_bad"]) == ("e", "f")
        assert any("control timed/microseconds=200" in note for note in case["notes"])
    # The verdict stands, although measuring again now would clear it.
    faulty(CHECK, status=1)
    faulty(NIGHT, "fixed")
    faulty(CHECK)


def test_history_survives_runners_that_are_thrown_away(faulty, tmp_path):
    as_host = ["unshare", "--user", "--map-root-user", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*as_host, "probe", "true"]).returncode != 0:
        pytest.skip("a host name of the test's own needs user namespaces")
    for host, status in (("runner-1", 3), ("runner-2", 0)):
        folder = tmp_path / host
        folder.mkdir()
        if (tmp_path / "cache.db").exists():
            shutil.copy(tmp_path / "cache.db", folder / "warpmark.db")
        subprocess.run([*as_host, host, *faulty.command(NIGHT, host)], cwd=folder, check=True)
        assert subprocess.run([*as_host, host, *faulty.command(CHECK)], cwd=folder).returncode == status
        shutil.move(folder / "warpmark.db", tmp_path / "cache.db")
        shutil.rmtree(folder)
    assert faulty.json("export --db cache.db")["run"]["node"] == "runner-2" != socket.gethostname()


def test_a_busy_gpu_is_noticed(faulty, gpu):
    line = "run timed --variant cuda --transfer pinned --threads 1 --set microseconds=200 --rounds 2"
    assert faulty.json(line)["cases"][-1]["sampling"]["contended"] is False
    hog = faulty.start("solve timed --variant cuda --set microseconds=30000000")
    try:
        faulty(line)
        assert faulty.json(line)["cases"][-1]["sampling"]["contended"] is True
    finally:
        hog.kill()
        hog.wait()
