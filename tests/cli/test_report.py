"""`report`, from a document that has only the keys of the public contract."""

import json
from xml.etree import ElementTree


def make_case(variant, transfer, total, status="ok", workload="demo"):
    timed = status == "ok"
    copies = total / 4 if transfer else None
    return {
        "name": f"{workload}/{variant}/{transfer}",
        "workload": workload,
        "variant": variant,
        "transfer": transfer,
        "params": {"n": 4},
        "status": status,
        "reason": None if timed else "<i>no card</i>",
        "seconds": {
            "total": total,
            "compute": total / 4 if transfer else total,
            "h2d": copies,
            "d2h": copies,
            "other": copies,
        }
        if timed
        else None,
        "copy_overhead": 0.75 if transfer and timed else None,
        "speedup": {"total": 0.008 / total, "compute": 0.032 / total if transfer else 1} if timed else None,
        "result": {},
    }


def draw(warpmark, cases):
    run = {"id": "r1", "started": "2027-01-02T03:00:00Z", "commit": None, "machine": {}}
    (warpmark.folder / "run.json").write_text(json.dumps({"format": 1, "run": run, "cases": cases}))
    warpmark("import run.json")
    return [warpmark.folder / name for name in warpmark.json("report --output", "my $report")["files"]]


def svg_texts(path):
    """Matplotlib draws text as paths, each after a comment that holds it."""
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    return [node.text.strip() for node in ElementTree.parse(path, parser).iter(ElementTree.Comment)]


def test_figures_show_each_transfer_with_its_numbers(warpmark):
    cases = [
        make_case("cpu", None, 0.008),
        make_case("cuda", "pinned", 0.002),
        make_case("cuda", "overlapped", 0.001),
    ]
    files = {path.name: path for path in draw(warpmark, cases)}
    assert sorted(files) == ["breakdown.png", "breakdown.svg", "index.html", "speedup.png", "speedup.svg"]
    assert files["speedup.png"].read_bytes().startswith(b"\x89PNG")
    assert {"cuda, pinned", "cuda, overlapped", "4x", "16x", "32x"} <= set(svg_texts(files["speedup.svg"]))
    assert {"2 ms, 75.0% overhead", "8 ms", "time (ms)"} <= set(svg_texts(files["breakdown.svg"]))


def test_users_text_stays_text(warpmark):
    name = r"<script>$\bad{$</script>"
    cases = [make_case("cpu", None, 0.008, workload=name), make_case("cuda", "pinned", 1, "skipped", name)]
    page = draw(warpmark, cases)[-1].read_text()
    assert "&lt;script&gt;" in page
    assert "skipped: &lt;i&gt;no card" in page
    assert "<script>" not in page


def test_a_run_with_no_time_says_so(warpmark):
    files = draw(warpmark, [make_case("cuda", "pinned", 1, "failed")])
    assert "This run has no verified time to draw." in svg_texts(files[1])


def test_a_missing_python_is_explained(warpmark):
    warpmark("run triad --set n=1 --variant cpu --rounds 1")
    assert "python3-matplotlib" in warpmark.refusal("report", env={"WARPMARK_PYTHON": "/absent"})
