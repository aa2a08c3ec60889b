import pytest

FIELDS = {"mix": "mixed", "grow": "level", "weigh": "balance", "limit": "limit", "count": "visits"}


def debug(faulty, line, status=3):
    return faulty.json(f"debug staged {line}", status=status)


@pytest.mark.parametrize("unit", ["1", "1e-20", "1e20"])
@pytest.mark.parametrize("variant", ["reference", "cpu", "single", "team"])
def test_rounding_is_not_reported_and_never_accumulates(faulty, variant, unit):
    report = debug(faulty, f"--variant {variant} --set unit={unit}", status=0)
    assert (report["verdict"], report["compared_stages"], report["step"]) == ("same", 6 * 200, 200)
    assert report["uncompared"] == []


def test_the_variant_does_round_differently(faulty):
    report = debug(faulty, "--variant cpu --tolerance 0")
    assert (report["step"], report["stage"]) == (1, "mix")
    assert report["difference"]["value"] == pytest.approx(report["difference"]["expected"], rel=1e-15)


@pytest.mark.parametrize("unit", ["1", "1e-20"])
@pytest.mark.parametrize("stage", FIELDS)
def test_a_small_bug_is_pinned_to_its_stage_and_element(faulty, stage, unit):
    report = debug(faulty, f"--variant cpu --set bug=small --set in={stage} --set unit={unit}")
    assert (report["verdict"], report["step"], report["stage"]) == ("different", 4, stage)
    assert report["suspects"] == [stage]
    found = report["difference"]
    assert (found["field"], found["differing"], found["elements"]) == (FIELDS[stage], 1, 35)
    assert found["index"] == (5 + 2 * 20 + 3 * 2 if stage == "mix" else 17)
    assert (found["column"], found["row"]) == ((3, 2) if stage in ("mix", "grow") else (17, 0))
    planted = 1 if stage == "count" else 1e-9 * float(unit)
    assert found["value"] - found["expected"] == pytest.approx(planted, rel=1e-3, abs=0)


def test_the_text_names_step_stage_array_index_and_both_values(faulty):
    line = "--variant team --set bug=nan --set in=mix"
    found = debug(faulty, line)["difference"]
    text = " ".join(faulty(f"debug staged {line}", status=3).stdout.split())
    assert found["value"] == "nan"
    assert "at step 4, stage 'mix', 'mixed' is nan at column 3, row 2" in text
    assert f"the reference has {found['expected']}" in text
    assert "padded[51]" in text


def test_the_allowance_follows_the_type_and_the_option(faulty):
    debug(faulty, "--variant single --set bug=small --set in=mix", status=0)
    assert debug(faulty, "--variant single --set bug=large --set in=mix")["stage"] == "mix"
    debug(faulty, "--variant cpu --set bug=small --tolerance 1e-8", status=0)


def test_a_fused_variant_is_compared_where_it_stops(faulty):
    assert debug(faulty, "--variant fused", status=0)["compared_stages"] == 200
    report = debug(faulty, "--variant fused --set bug=small --set in=grow")
    assert (report["step"], report["stage"], report["difference"]["field"]) == (4, "count", "level")
    assert report["suspects"] == list(FIELDS)


@pytest.mark.parametrize(
    ("bug", "verdict", "words"),
    [
        ("skipped", "different", "at step 4, stage 'grow', 'level' is"),
        (
            "ends-early",
            "diverged",
            "ended after step 199, stage 'count', but the reference goes on to step 200",
        ),
        ("runs-on", "diverged", "reached step 201, stage 'mix', but the reference ended"),
        ("renamed", "diverged", "reached step 4, stage 'novel', but the reference left that step"),
        ("reshaped", "diverged", "'level' is 3 x 1 reals of 8 bytes, and the reference's is 7 x 5"),
        ("outside", "failed", "reaches element 97 of the array 'level', which has 35"),
        ("throws", "failed", "at or after step 4, stage 'mix': gave up"),
        ("after-last-stage", "wrong", "fail the workload's check: the ages differ"),
    ],
)
def test_other_faults_are_reported_as_what_they_are(faulty, bug, verdict, words):
    report = debug(faulty, f"--variant cpu --set bug={bug}")
    assert report["verdict"] == verdict
    assert words in report["message"]


def test_a_field_that_the_reference_lacks_is_listed(faulty):
    assert debug(faulty, "--variant cpu --set bug=extra-field", status=0)["uncompared"] == ["private"]


def test_an_input_that_the_reference_refuses_is_bad_input(faulty):
    assert "the input explodes" in faulty.refusal("debug staged --variant cpu --set bug=bad-input")


def test_a_workload_without_stages_gets_its_own_check(faulty):
    assert "names no stages" in faulty("debug broken --variant cpu").stdout
    report = faulty.json("debug broken --variant one-wrong", status=3)
    assert (report["verdict"], report["stage"]) == ("wrong", None)
    assert "values[77]" in report["message"]
    assert faulty.json("debug broken --variant throws", status=3)["verdict"] == "failed"


def test_real_workloads_pass_at_the_small_size(warpmark, variant):
    for workload in ("triad", "snn", "perfusion"):
        report = warpmark.json(f"debug {workload} --variant {variant}")
        assert report["verdict"] == "same"
        assert report["params"] == warpmark.json(f"solve {workload} --size small --variant cpu")["params"]


@pytest.mark.usefixtures("gpu")
def test_device_arrays_are_compared(faulty):
    assert debug(faulty, "--variant cuda", status=0)["compared_values"] == 35 * 200
    report = debug(faulty, "--variant cuda --set bug=small")
    found = report["difference"]
    assert (report["step"], found["index"], found["value"], found["expected"]) == (4, 17, 6, 5)


def test_bad_usage_is_refused(warpmark):
    assert "--variant is required" in warpmark.refusal("debug triad")
    assert "cuda" in warpmark.refusal("debug triad --variant cudaa")
    assert "one value" in warpmark.refusal("debug triad --variant cpu,reference")
    for tolerance in ("-1", "nan"):
        assert "--tolerance" in warpmark.refusal(f"debug triad --variant cpu --tolerance {tolerance}")
    assert "cannot run here" in warpmark.refusal(
        "debug triad --variant cuda", env={"CUDA_VISIBLE_DEVICES": ""}
    )
