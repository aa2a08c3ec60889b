import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BIN = Path(os.environ.get("WARPMARK_BIN", Path(__file__).parents[2] / "build/release/bin"))


class Program:
    """Runs a warpmark executable in a test's own folder."""

    def __init__(self, name, folder):
        self.path = BIN / name
        self.folder = folder

    def command(self, line, *more):
        return [str(self.path), *line.split(), *map(str, more)]

    def __call__(self, line, *more, status=0, env=None, **options):
        done = subprocess.run(
            self.command(line, *more),
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )
        assert done.returncode == status, done.stderr + done.stdout
        return done

    def json(self, line, *more, **options):
        return json.loads(self(line, *more, "--json", **options).stdout)

    def refusal(self, line, *more, **options):
        done = self(line, *more, status=2, **options)
        assert done.stdout == ""
        return done.stderr

    def start(self, line):
        return subprocess.Popen(
            self.command(line), cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )


@pytest.fixture
def warpmark(tmp_path):
    return Program("warpmark", tmp_path)


@pytest.fixture
def faulty(tmp_path):
    return Program("warpmark-faulty", tmp_path)


@pytest.fixture
def gbench(tmp_path):
    return Program("warpmark-gbench", tmp_path)


@pytest.fixture
def spinner_script():
    """A script that runs the stand-in Google Benchmark executable, with one case so many times as long."""
    return lambda factor: f'#!/bin/sh\nSLOWER={factor} exec "{BIN}/warpmark-test-spinner" "$@"\n'


@pytest.fixture(scope="session")
def checks(tmp_path_factory):
    report = Program("warpmark", tmp_path_factory.mktemp("doctor")).json("doctor")
    return {check["name"]: check for check in report["checks"]}


@pytest.fixture
def gpu(checks):
    if checks["gpu"]["status"] != "ok":
        pytest.skip(checks["gpu"]["detail"])


@pytest.fixture(params=["reference", "cpu", "cuda"])
def variant(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def data():
    if "WARPMARK_DATA" not in os.environ:
        pytest.skip("WARPMARK_DATA is not set")
    return Path(os.environ["WARPMARK_DATA"]).resolve()


class Git:
    def __init__(self, folder):
        self.folder = folder
        self("init", "-q", "-b", "main")

    def __call__(self, *words):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *author, *words], cwd=self.folder, text=True).strip()

    def commit(self, files):
        """A file whose text is None is removed."""
        for name, text in files.items():
            if text is None:
                self("rm", "-q", "--ignore-unmatch", name)
            else:
                (self.folder / name).write_text(text)
                self("add", name)
        self("commit", "-q", "-m", "A change")
        return self("rev-parse", "HEAD")


@pytest.fixture
def git(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    return Git(tmp_path)
