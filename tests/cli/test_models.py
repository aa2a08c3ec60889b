"""OpenACC, OpenMP target and OpenCL: what runs where, and that the records say so."""

import re
import shutil
from pathlib import Path

import pytest

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
MODELS = ["openacc", "omp-target", "opencl"]
TRIAD = "run triad --set n=1001 --threads 1 --rounds 1 --variant"


def of_variant(document, variant):
    return [case for case in document["cases"] if case["variant"] == variant]


@pytest.fixture(params=MODELS)
def model(request, checks):
    if checks[request.param]["status"] != "ok":
        pytest.skip(checks[request.param]["detail"])
    return request.param


@pytest.fixture
def pocl(checks):
    """The environment in which OpenCL finds only the CPU."""
    if checks["opencl"]["status"] != "ok" or not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        pytest.skip("OpenCL on PoCL is not installed")
    return NO_GPU


def test_a_model_records_its_device_and_counts_its_copies(warpmark, model):
    document = warpmark.json(TRIAD, model, "--transfer", "pageable,pinned,overlapped")
    card = document["run"]["machine"]["gpu"]
    for case in of_variant(document, model):
        assert (case["status"], case["model"]) == ("ok", model)
        assert case["device"]["kind"] == ("gpu" if card else "cpu")
        assert not card or case["device"]["name"] == card["name"]
        assert (case["copies"]["h2d"]["bytes"], case["copies"]["d2h"]["bytes"]) == (8008, 4004)
        assert min(case["seconds"][part] for part in ("compute", "h2d", "d2h", "setup")) > 0
    [cpu] = of_variant(document, "cpu")
    assert cpu["model"] is None
    assert cpu["device"] == {"kind": "cpu", "name": document["run"]["machine"]["cpu"]["model"]}


def test_solve_and_debug_take_every_model(warpmark, model):
    line = "snn --set neurons=300 --set steps=70 --variant"
    assert (
        warpmark.json("solve", *line.split(), model)["result"]
        == warpmark.json("solve", *line.split(), "cpu")["result"]
    )
    report = warpmark.json("debug", *line.split(), model)
    assert (report["verdict"], report["stage"], report["uncompared"]) == ("same", "level 2", [])


def test_opencl_on_a_cpu_is_neither_a_gpu_result_nor_the_baseline(warpmark, pocl):
    text = warpmark(TRIAD, "opencl", env=pocl).stdout
    assert "opencl (CPU) pinned" in text
    assert "no GPU case was timed" in text
    cases = {case["transfer"]: case for case in of_variant(warpmark.json("export"), "opencl")}
    assert cases["pinned"]["speedup"]["baseline"]["variant"] == "cpu"
    assert (cases["managed"]["status"], cases["managed"]["device"]) == ("skipped", None)
    assert "explicit copies" in cases["managed"]["reason"]
    assert (
        "by opencl (CPU)"
        in warpmark("solve triad --set n=9 --variant opencl --trace t.json", env=pocl).stdout
    )
    assert "no GPU" in warpmark(TRIAD, "opencl", "--require", "gpu", env=pocl, status=3).stderr


def test_a_kernel_that_does_not_compile_fails_with_the_log_and_the_run_goes_on(warpmark, pocl):
    broken = pocl | {"POCL_EXTRA_BUILD_FLAGS": "-DkTriadParts=7"}
    line = "run triad snn --size small --variant opencl --transfer pinned --threads 1 --rounds 1"
    document = warpmark.json(line, env=broken, status=3)
    triad, snn = of_variant(document, "opencl")
    assert (triad["status"], snn["status"]) == ("failed", "ok")
    assert re.search(r"kernels/triad/bodies\.h:\d+:\d+.*expected", triad["reason"], re.DOTALL)


@pytest.mark.parametrize("directives", MODELS[:2])
def test_directives_never_stand_in_on_the_host(warpmark, directives, checks):
    hidden = [NO_GPU] + [{"OMP_TARGET_OFFLOAD": "DISABLED"}] * (checks[directives]["status"] == "ok")
    for env in hidden:
        [case] = of_variant(warpmark.json(TRIAD, directives, "--transfer", "pinned", env=env), directives)
        assert (case["status"], case["device"], case["seconds"]["total"]) == ("skipped", None, None)
        assert "GPU" in case["reason"]


def test_list_and_doctor_say_how_to_get_a_missing_model(warpmark, tmp_path, checks):
    # A program that has lost its modules, on a machine with no OpenCL driver.
    (tmp_path / "bin").mkdir()
    libraries = warpmark.path.parents[1] / "lib"
    warpmark.path = Path(shutil.copy(warpmark.path, tmp_path / "bin"))
    env = NO_GPU | {"OCL_ICD_VENDORS": str(tmp_path), "LD_LIBRARY_PATH": str(libraries)}
    found = {check["name"]: check for check in warpmark.json("doctor", env=env)["checks"]}
    for name in MODELS[:2]:
        assert found[name]["status"] == "missing"
        assert re.search("offload-nvptx|CUDA toolkit", found[name]["detail"])
    assert "openacc*, omp-target*" in warpmark("list triad", env=env).stdout
    # On a GPU node OpenCL has drivers that this environment does not hide.
    if checks["gpu"]["status"] != "ok":
        assert "install" in warpmark.refusal("solve triad --set n=9 --variant opencl", env=env)


def test_each_run_holds_the_lines_that_each_model_needed(warpmark):
    lines = warpmark.json(TRIAD, "cpu")["run"]["software"]["model_lines"]
    if lines is None:
        pytest.skip("cloc was not installed at build time")
    for name in ["cuda", *MODELS]:
        assert lines[name]["launcher"] > 50
        assert lines[name]["triad"] == 0
    assert 0 < lines["shared"]["triad"] < lines["shared"]["snn"]
    assert 0 < lines["cuda"]["snn"] < lines["cuda-tuned"]["snn"]
