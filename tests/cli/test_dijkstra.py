"""`solve dijkstra`: outside values, and the paths that it writes."""

import csv
import os
import random

import pytest

# From SciPy 1.10 and a separate heap Dijkstra, which agree.
KNOWN = [
    ("andorra-osm.gr", 1, 37374, 43745, 667853966),
    ("wiki-Vote.txt", 30, 2316, 5, 6920),
    ("bcspwr10.mtx", 1, 5300, 29, 78595),
    ("Erdos971.mtx", 1, 429, 8, 1546),
    ("chesapeake.mtx", 1, 39, 2, 65),
    ("GD97_b.mtx", 1, 46, 995.919, 5647.876),
    ("zenios.mtx", 2, 303, 0, 0),
]


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known[0])
def test_real_graphs_match_outside_values(warpmark, data, variant, known):
    name, source, *values = known
    if name == "andorra-osm.gr" and os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 16e9:
        pytest.skip("its matrix takes 6 GB")
    solved = warpmark.json(
        f"solve dijkstra --variant {variant} --set source={source} --input", data / "sssp" / name
    )
    assert solved["variant"] == variant
    assert solved["result"] == pytest.approx(
        dict(zip(("reached", "max_distance", "distance_sum"), values, strict=True)), abs=1e-3
    )


def test_a_real_graph_with_negative_weights_is_refused(warpmark, data):
    assert "negative weight" in warpmark.refusal("solve dijkstra --input", data / "sssp/west0067.mtx")


def test_output_is_a_certificate_under_the_files_own_ids(warpmark, tmp_path, variant):
    draw = random.Random(1)
    ids = draw.sample(range(10**12), 200)
    arcs = {(draw.choice(ids), draw.choice(ids)): draw.choice([0, 0, 1, 2, 7]) for _ in range(500)}
    source = next(iter(arcs))[0]
    (tmp_path / "in.wel").write_text("".join(f"{u} {v} {weight}\n" for (u, v), weight in arcs.items()))
    warpmark(f"solve dijkstra --input in.wel --set source={source} --variant {variant} --output out.csv")

    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    distance = {int(row["vertex"]): float(row["distance"]) for row in rows}
    predecessor = {int(row["vertex"]): int(row["predecessor"]) for row in rows if row["predecessor"]}
    assert set(distance) == {end for arc in arcs for end in arc}
    assert distance[source] == 0
    assert all(distance[u] + weight >= distance[v] for (u, v), weight in arcs.items())
    assert set(predecessor) == {v for v in distance if distance[v] < float("inf")} - {source}
    assert 100 < len(predecessor) < len(distance) - 1
    assert all(distance[u] + arcs[u, v] == distance[v] for v, u in predecessor.items())
    for vertex in predecessor:
        ancestor = vertex
        for _ in ids:
            ancestor = predecessor.get(ancestor, ancestor)
        assert ancestor == source


def test_a_failed_solve_keeps_the_earlier_output_and_the_input(warpmark, tmp_path):
    (tmp_path / "in.el").write_text("1 5\n")
    (tmp_path / "out.csv").write_text("earlier")
    assert "with gaps" in warpmark.refusal("solve dijkstra --input in.el --set source=3 --output out.csv")
    assert "would replace" in warpmark.refusal("solve dijkstra --input in.el --output in.el")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.el": "1 5\n",
        "out.csv": "earlier",
    }
