"""`solve sssp`: outside values, .npy files, and the paths that it writes."""

import numpy as np
import pytest
from test_dijkstra import KNOWN

RESULT = ("reached", "max_distance", "distance_sum")
both_workloads = pytest.mark.parametrize("workload", ["sssp", "dijkstra"])


def bellman_ford(matrix, source):
    distance = np.full(len(matrix), np.inf)
    distance[source] = 0
    while not np.array_equal(shorter := np.minimum(distance, (distance[:, None] + matrix).min(0)), distance):
        distance = shorter
    return distance


def random_matrix(density, side=131):
    draw = np.random.default_rng(1)
    matrix = draw.choice([0, 0.1, 1, 2.5, 7, 300], (side, side))
    matrix[draw.random((side, side)) >= density] = np.inf
    matrix[:, -1] = np.inf
    return matrix


def assert_shortest_path_tree(table, matrix, source):
    """`table` has the columns vertex, distance and predecessor, with vertices numbered from 0."""
    vertex, distance, predecessor = table[:, 0].astype(int), table[:, 1], table[:, 2].astype(int)
    assert np.array_equal(vertex, np.arange(len(matrix)))
    assert np.array_equal(distance, bellman_ford(matrix, source))
    follows = np.isfinite(distance) & (vertex != source)
    assert follows.sum() > len(matrix) / 2
    assert np.array_equal(predecessor != vertex, follows)
    assert np.array_equal((distance[predecessor] + matrix[predecessor, vertex])[follows], distance[follows])
    ancestor = vertex
    for _ in vertex:
        ancestor = predecessor[ancestor]
    assert np.all(ancestor[follows] == source)


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known[0])
def test_real_graphs_match_outside_values(warpmark, data, variant, known):
    name, source, *values = known
    solved = warpmark.json(
        f"solve sssp --variant {variant} --set source={source} --input", data / "sssp" / name
    )
    assert solved["result"] == pytest.approx(dict(zip(RESULT, values, strict=True)), abs=1e-3)


def test_a_real_graph_with_negative_weights_is_refused(warpmark, data):
    assert "negative weight" in warpmark.refusal("solve sssp --input", data / "sssp/west0067.mtx")


def test_the_dense_generator_gives_dijkstras_graph(warpmark):
    fast = warpmark.json("solve sssp --set graph=dense --set scale=12 --set source=7")
    assert fast["result"] == warpmark.json("solve dijkstra --set vertices=256 --set source=7")["result"]


@both_workloads
@pytest.mark.parametrize("density", [0.03, 0.5], ids=["sparse", "dense"])
def test_a_matrix_gives_a_tree_of_shortest_paths(warpmark, tmp_path, variant, workload, density):
    matrix = random_matrix(density)
    np.save(tmp_path / "in.npy", matrix)
    warpmark(f"solve {workload} --input in.npy --set source=3 --variant {variant} --output out.npy")
    assert_shortest_path_tree(np.load(tmp_path / "out.npy"), matrix, 3)


@both_workloads
@pytest.mark.parametrize("density", [0.025, 0.3], ids=["sparse", "dense"])
def test_a_whole_matrix_in_fortran_order_can_be_mirrored(warpmark, tmp_path, workload, density):
    matrix = np.asfortranarray(np.floor(random_matrix(density)), np.float32)
    np.save(tmp_path / "in.npy", matrix)
    warpmark(f"solve {workload} --input in.npy --set edges=undirected --output out.npy")
    assert_shortest_path_tree(np.load(tmp_path / "out.npy"), np.minimum(matrix, matrix.T), 0)


@both_workloads
def test_an_edge_list_keeps_its_ids(warpmark, tmp_path, workload):
    big = 2**60 + 1
    np.save(tmp_path / "in.npy", np.array([[-4, big, 9], [-4, 7, 2], [7, big, 3], [8, 7, 0]]))
    warpmark(f"solve {workload} --input in.npy --output out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["vertex,distance,predecessor", "-4,0,", "7,2,-4", "8,inf,", f"{big},5,7"]
    assert "write CSV" in warpmark.refusal(f"solve {workload} --input in.npy --output out.npy")
    assert not (tmp_path / "out.npy").exists()


@pytest.mark.parametrize(
    ("array", "result"),
    [
        (np.array([[0, 1], [1, 2], [3, 2]], np.uint8), (4, 3, 6)),
        ([[0, 1, 0.5], [2, 1, 0.25]], (3, 0.75, 1.25)),
        ([[0, 4, 9], [4, 0, 1], [9, 1, 0]], (3, 5, 9)),
    ],
    ids=["unweighted", "fractions", "small-matrix"],
)
def test_small_arrays_are_told_apart(warpmark, tmp_path, array, result):
    np.save(tmp_path / "in.npy", array)
    solved = warpmark.json("solve sssp --input in.npy --set edges=undirected")
    assert solved["result"] == dict(zip(RESULT, result, strict=True))


def ones_but(value):
    matrix = np.ones((40, 40))
    matrix[33, 2] = value
    return matrix


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (ones_but(np.nan), "element [33, 2] is nan; write inf"),
        (ones_but(-1), "element [33, 2] is -1; a negative weight"),
        (ones_but(1e308), "could overflow"),
        (np.eye(40, k=1), "a zero is an arc of weight 0"),
        ([[0, 1, 5], [1, 2, 5], [2, 3, 5]], "could be a matrix or an edge list"),
        ([[0, 1, 5], [1, 2.5, 5]], "element [1, 1] is 2.5, but a vertex id"),
        ([[0, 1, 5], [1, 2, np.inf]], "element [1, 2] is inf"),
        ([[0, 1, 2**53 + 1]], "below 2^53"),
        (np.ones((2, 9)), "the array is 2 x 9"),
        (np.ones(9), "the array is 9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays_are_refused_with_the_place(warpmark, tmp_path, array, message):
    np.save(tmp_path / "bad.npy", array)
    refusal = " ".join(warpmark.refusal("solve sssp --input bad.npy").split())
    assert "bad.npy" in refusal
    assert message in refusal


def test_a_source_outside_the_generated_graph_is_refused(warpmark):
    assert "has 0 to 15" in warpmark.refusal("solve sssp --set scale=4 --set source=16")


def test_a_graph_may_have_as_many_vertices_as_a_continents_roads(warpmark, tmp_path):
    (tmp_path / "in.gr").write_text("p sp 23947347 1\na 1 23947347 8\n")
    assert warpmark.json("solve sssp --input in.gr")["result"] == dict(zip(RESULT, (2, 8, 8), strict=True))
