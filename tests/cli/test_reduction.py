LEVELS = {
    "gang": 15,
    "worker": 35,
    "vector": 21,
    "gang-worker": 5,
    "worker-vector": 7,
    "gang-vector": 3,
    "all": 1,
}
SHAPE = "--set gangs=7 --set workers=3 --set lanes=5"


def test_lists_sweep_the_matrix(warpmark):
    line = f"run reduction {SHAPE} --variant cpu --threads 1 --rounds 1 --set op=min,or --set type=int32"
    cases = warpmark.json(line, "--set", "level=" + ",".join(LEVELS))["cases"]
    assert len(cases) == 2 * len(LEVELS)
    for case in cases:
        result = case["result"]
        assert case["status"] == "ok"
        assert result["results"] == LEVELS[case["params"]["level"]] == 105 / result["length"]
        if case["params"]["op"] == "or" and result["results"] > 1:
            assert (result["least"], result["greatest"]) == (0, 1)


def test_the_seed_turns_a_single_logical_answer(warpmark, variant):
    line = f"solve reduction {SHAPE} --variant {variant} --set op=and --set"
    assert [warpmark.json(line, f"seed={seed}")["result"]["first"] for seed in (1, 2)] == [0, 1]


def test_bad_parameters_are_refused(warpmark):
    assert "worker-vector" in warpmark.refusal("run reduction --set level=warp")
    assert "the limit is 2147483647" in warpmark.refusal("run reduction --set gangs=2000000000")
    assert "lanes" in warpmark.refusal("solve reduction --set lanes=0")
