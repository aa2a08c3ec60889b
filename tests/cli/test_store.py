"""The store, `export` and `import`."""

import contextlib
import copy
import json
import sqlite3

import pytest

SMALL_RUN = "run triad --set n=100 --variant cpu --threads 1 --rounds 2"


def run_ids(document):
    return [entry["run"]["id"] for entry in [*document.get("earlier_runs", []), document]]


def execute(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_is_stored_whole(warpmark):
    document = warpmark.json("run dijkstra --size small --rounds 2")
    assert warpmark.json("export") == document


def test_runs_at_once_all_land(warpmark):
    runs = [warpmark.start(SMALL_RUN) for _ in range(4)]
    assert [run.wait(120) for run in runs] == [0] * 4
    document = warpmark.json("export")
    assert len(set(run_ids(document))) == 4
    assert all(entry["run"]["finished"] and entry["cases"] for entry in [*document["earlier_runs"], document])


def test_importing_twice_stores_once(warpmark):
    ids = [warpmark.json(SMALL_RUN)["run"]["id"] for _ in range(2)]
    warpmark("export --output all.json")
    for outcome in ("added", "already stored"):
        runs = warpmark.json("import all.json --db other.db")["runs"]
        assert [(run["id"], run["outcome"]) for run in runs] == [(run_id, outcome) for run_id in ids]
    assert warpmark.json("export --db other.db") == warpmark.json("export")
    assert run_ids(warpmark.json("export --run latest")) == ids[1:]
    assert run_ids(warpmark.json("export --run", ids[0][:8])) == ids[:1]


def test_import_completes_an_unfinished_run_and_never_overwrites_a_finished_one(warpmark, tmp_path):
    whole = warpmark.json(SMALL_RUN)
    partial = whole | {"run": whole["run"] | {"finished": None}, "cases": []}
    altered = copy.deepcopy(whole)
    altered["cases"][0]["seconds"]["total"] *= 2
    fresh = whole | {"run": whole["run"] | {"id": "fresh"}}
    for name, document in {"whole": whole, "partial": partial, "altered": altered, "fresh": fresh}.items():
        (tmp_path / name).write_text(json.dumps(document, sort_keys=True))

    runs = warpmark.json("import partial whole partial --db other.db")["runs"]
    assert [run["outcome"] for run in runs] == ["added", "completed", "already stored"]
    assert "other contents" in warpmark.refusal("import fresh altered --db other.db")
    assert warpmark.json("export --db other.db") == whole


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "line 1: the file is truncated"),
        (lambda text: "", "empty"),
        (lambda text: "[" * 100_000, "nested"),
        (lambda text: '{"results": []}', "not results of warpmark"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer warpmark"),
        (lambda text: text.replace('"status": "ok"', '"status": "fine"'), "cases[0].status"),
        (
            lambda text: text.replace('"seconds": {"total": ', '"seconds": {"total": -', 1),
            "cases[0].seconds.total",
        ),
        (lambda text: text.replace('"started": "', '"started": "x'), "run.started"),
    ],
)
def test_a_bad_import_names_its_fault_and_stores_nothing(warpmark, tmp_path, damage, message):
    text = json.dumps(warpmark.json(SMALL_RUN))
    (tmp_path / "good.json").write_text(text)
    (tmp_path / "bad.json").write_text(damage(text))
    refusal = warpmark.refusal("import good.json bad.json --db other.db")
    assert "bad.json" in refusal
    assert message in refusal
    assert not (tmp_path / "other.db").exists()


@pytest.mark.parametrize("kind", ["newer", "foreign", "foreign with a log", "text"])
def test_a_newer_or_foreign_database_is_refused_untouched(warpmark, tmp_path, kind):
    (tmp_path / "run.json").write_text(warpmark(SMALL_RUN, "--json").stdout)
    database = tmp_path / "warpmark.db"
    if kind == "newer":
        execute(database, "PRAGMA user_version = 99")
    elif kind == "text":
        database.write_text("notes")
    else:
        database.unlink()
        execute(
            database, f"PRAGMA journal_mode = {'WAL' if 'log' in kind else 'DELETE'}; CREATE TABLE runs (x)"
        )
    before = snapshot(tmp_path)
    for line in (SMALL_RUN, "import run.json", "export", "report"):
        assert ("newer warpmark" if kind == "newer" else "not a warpmark database") in warpmark.refusal(line)
    assert snapshot(tmp_path) == before


def test_bad_input_and_a_careless_export_leave_the_store_unchanged(warpmark, tmp_path):
    warpmark(SMALL_RUN)
    (tmp_path / "negative.wel").write_text("0 1 2\n1 2 -3\n")
    before = snapshot(tmp_path)
    assert "negative.wel: line 2: negative weight" in warpmark.refusal("run dijkstra --input negative.wel")
    assert "would replace" in warpmark.refusal("export --output ./warpmark.db")
    assert snapshot(tmp_path) == before


def test_a_store_of_format_1_opens_whole(warpmark, tmp_path):
    document = warpmark.json(SMALL_RUN, "--commit", "abc", "--db", "new.db")
    execute(
        tmp_path / "warpmark.db",
        """ATTACH '{}' AS new; PRAGMA application_id = 2003988589; PRAGMA user_version = 1;
        CREATE TABLE runs (id TEXT PRIMARY KEY, started, suite, machine, commit_id, record);
        CREATE TABLE cases (run REFERENCES runs, name, status, total, compute, record, samples,
            PRIMARY KEY (run, name));
        INSERT INTO runs SELECT id, started, suite, machine, commit_id, record FROM new.runs;
        INSERT INTO cases SELECT * FROM new.cases""".format(tmp_path / "new.db"),
    )
    assert warpmark.json("export") == document
    assert warpmark.json("history") == warpmark.json("history --db new.db")
