from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/results/h200.json"


def test_the_stored_example_gives_a_whole_report(warpmark):
    if not EXAMPLE.exists():
        pytest.skip("a bundle has no example results")
    warpmark("import", EXAMPLE)
    report = warpmark.json("report")
    assert {"speedup", "breakdown", "sizes", "link", "roofline", "energy", "models"} <= set(report["figures"])
    searches = {(row["workload"], row["transfer"]): row for row in report["tables"]["break-even"]}
    assert searches["hydro", "pinned"]["steady_bytes"] > 0
    # Pageable copies pay only for small networks, which is neither a crossing nor "never".
    fading = searches["snn", "pageable"]
    assert fading["steady_bytes"] is None
    assert 0 < fading["steady_largest_win"] < fading["largest_bytes"]
