"""`ab` and `bisect`."""

import signal
import time

import pytest

SLOW_CASE = "wait/(slow)/iterations:2/manual_time"
BISECT = [
    "--build",
    "cp source program && chmod +x program && echo built >>notes",
    "--program",
    "program",
    "--case",
    SLOW_CASE,
]


def script(folder, name, text):
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)
    return name


@pytest.mark.parametrize(
    ("factor", "verdict", "status"), [(2, "slower", 1), (0.5, "faster", 0), (0, "broken", 3)]
)
def test_ab_on_google_benchmark_executables(warpmark, tmp_path, spinner_script, factor, verdict, status):
    programs = [script(tmp_path, name, spinner_script(each)) for name, each in (("old", 1), ("new", factor))]
    steady, changed = warpmark.json("ab --min-effect 20 --budget 20", *programs, status=status)["cases"]
    assert (steady["verdict"], changed["name"], changed["verdict"]) == ("same", SLOW_CASE, verdict)
    assert changed["ratio"] == (pytest.approx(factor, rel=0.2) if factor else None)


def test_ab_on_warpmark_builds(faulty, tmp_path):
    new = script(tmp_path, "new", f'#!/bin/sh\nSLOWER_300=1.5 exec "{faulty.path}" "$@"\n')
    selection = ["--", "timed", "--variant", "cpu", "--threads", "1", "--set", "microseconds=200,300"]
    done = faulty("ab --min-effect 10 --junit out.xml", faulty.path, new, *selection, status=1)
    assert "1 slower, 1 same" in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "out.xml"]
    assert "did you mean 'timed'" in faulty.refusal("ab", faulty.path, new, "--", "tmed")
    assert "not a warpmark build" in faulty.refusal("ab", faulty.path, "absent")


def test_a_case_can_be_run_by_its_name(warpmark, tmp_path):
    (tmp_path / "a.wel").write_text("0 1 5\n")
    name = warpmark.json("run dijkstra --input a.wel --variant cpu --threads 2 --rounds 1")["cases"][0][
        "name"
    ]
    names = [name, "triad/n=9,seed=1/cuda/pinned"]
    cases = warpmark.json("run --rounds 1 --input a.wel --case", names[0], "--case", names[1])["cases"]
    assert [case["name"] for case in cases] == names
    assert "give it with --input" in warpmark.refusal("run --case", name)
    assert "those parameters make triad/n=9,seed=1" in warpmark.refusal("run --case triad/n=9/cpu")


def plant(git, spinner_script, factors):
    """A commit for each factor; None does not build."""
    return [
        git.commit({"source": factor and spinner_script(factor), "notes": str(i)})
        for i, factor in enumerate(factors)
    ]


def test_bisect_skips_what_does_not_build_and_leaves_the_checkout_alone(
    warpmark, git, spinner_script, tmp_path
):
    commits = plant(git, spinner_script, [1, 1, 1, None, None, 1, 2, 2])
    (tmp_path / "notes").write_text("unsaved work")

    def state():
        return [
            git("status", "--short", "--branch"),
            git("worktree", "list"),
            git("for-each-ref"),
            git("reflog"),
        ]

    before = state()
    found = warpmark.json("bisect --good", commits[0], "--bad", "HEAD", *BISECT)
    assert found["first_bad"] == commits[6]
    assert "skip" in [step["verdict"] for step in found["steps"]]
    assert state() == before
    assert (tmp_path / "notes").read_text() == "unsaved work"


def test_bisect_takes_a_time_out_for_slow_and_admits_what_it_cannot_tell(warpmark, git, spinner_script):
    commits = plant(git, spinner_script, [1, 1, None, *[1e6] * 9])
    found = warpmark.json("bisect --timeout 0.7 --good", commits[0], "--bad", "HEAD", *BISECT)
    assert found["first_bad"] is None
    assert {each["commit"] for each in found["candidates"]} == set(commits[2:4])
    assert len(found["steps"]) < 8
    assert "not shown to be slower" in warpmark.refusal(
        "bisect --min-effect 30 --good", commits[0], "--bad", commits[1], *BISECT
    )
    assert "ancestor" in warpmark.refusal("bisect --good HEAD --bad", commits[0], *BISECT)


def test_an_interrupted_bisect_removes_its_worktrees(warpmark, git, spinner_script, tmp_path):
    plant(git, spinner_script, [1, 2])
    script(tmp_path, "build", f"#!/bin/sh\ntouch {tmp_path}/started\nsleep 60\n")
    search = warpmark.start(f"bisect --good HEAD~1 --bad HEAD --case any --build {tmp_path}/build")
    while not (tmp_path / "started").exists():
        assert search.poll() is None
        time.sleep(0.01)
    search.terminate()
    assert search.wait(20) == -signal.SIGTERM
    assert len(git("worktree", "list").splitlines()) == 1
