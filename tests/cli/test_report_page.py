"""What `report` draws: the figures' labels, and the page in a browser."""

import importlib
import itertools
import json
import shutil
from xml.etree import ElementTree

import pytest
import simulated
from conftest import BIN, Program
from matplotlib.backends.backend_agg import FigureCanvasAgg
from simulated import make_case, make_run, store
from test_report import pair, report

ODD_NAME = r"<script>alert(1)</script> $\bad{$ &amp;"
ODD_MACHINE = "<img src=x onerror=alert(2)> $5 & $6"


@pytest.fixture
def figures(monkeypatch):
    monkeypatch.syspath_prepend(BIN.parent / "share/warpmark")
    importlib.import_module("plots.style").configure([])
    return importlib.import_module("plots.figures")


def labels_in(figure):
    """The text and the box of every label, as the renderer is given them."""
    canvas = FigureCanvasAgg(figure)
    renderer = canvas.get_renderer()
    drawn = []
    renderer.draw_text = lambda *_, mtext, **__: drawn.append(mtext)
    figure.draw(renderer)
    return [(text.get_text(), text.get_window_extent(renderer).padded(-0.7)) for text in drawn]


def one_case():
    return [make_run([make_case("a", "cuda", "pinned", 2, 1, speedup={"total": 4, "compute": 8})])]


def a_loaner_and_its_rival():
    cases = (
        simulated.workload_cases(["triad", "snn", "sssp"])
        + simulated.probe_cases()
        + simulated.reduction_cases(["or"], ["cuda", "omp-target"])
    )
    history = simulated.nights(simulated.workload_cases(["motion"], ["medium"]), 30)
    rival = make_run(simulated.workload_cases(["triad"], ["small"], speed=2), "rival", 41)
    return [
        *history,
        make_run(cases, night=40, suite="full", break_even=simulated.searches(["triad", "snn"])),
        rival,
    ]


def five_hundred_long_names():
    cases = []
    for number in range(250):
        params = {"a_rather_long_parameter": f"with-a-long-value-{number}", "n": 4}
        work = {"bytes": 1e9, "operations": 1e9, "arithmetic": "fp32"}
        cases += pair(
            f"{'WIDE_' * 12}{number % 5}", 1, 10.0 ** (number % 9 - 2), 1e-3, params=params, work=work
        )
    return [make_run(cases + simulated.probe_cases()[:2], "a machine with a long name " * 5)]


@pytest.mark.parametrize("runs", [one_case, a_loaner_and_its_rival, five_hundred_long_names])
def test_no_label_runs_into_another_or_off_the_figure(warpmark, figures, runs):
    store(warpmark, *runs())
    described = report(warpmark)["figures"]
    assert "speedup" in {each["kind"] for each in described.values()}
    for each in {each["kind"]: each for each in reversed(described.values())}.values():
        figure = figures.draw(each)
        labels = labels_in(figure)
        assert len(labels) > 10
        assert [text for text, box in labels if figure.bbox.count_contains(box.corners()) < 4] == [], each[
            "kind"
        ]
        touching = [
            (a, b) for (a, one), (b, other) in itertools.combinations(labels, 2) if one.overlaps(other)
        ]
        assert touching == [], each["kind"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    warpmark = Program("warpmark", tmp_path_factory.mktemp("page"))
    cases = pair(ODD_NAME, 8, 2, 1) + pair("broken", 3, "failed", None) + pair("quick", 9e-4, 2e-5, 1e-5)
    cases += pair("slow", 100, 20, 10) + pair("untried", 1, "skipped", None)
    store(warpmark, make_run([*cases, make_case(ODD_NAME, "_own", "pinned", 1.5, 1)], ODD_MACHINE))
    warpmark("report --output", "my $report")
    return warpmark.folder / "my $report"


def test_each_figure_comes_in_every_format_with_names_as_typed(folder):
    for suffix, start in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF", "csv": b"case,"}.items():
        assert all(
            (folder / f"{name}.{suffix}").read_bytes().startswith(start) for name in ("speedup", "breakdown")
        )
    texts = [node.text for node in ElementTree.parse(folder / "speedup.svg").iterfind(".//{*}text")]
    assert {ODD_NAME, "_own", "45x", "90x"} <= set(texts)
    assert "Medians over 3 fresh processes" in " ".join(texts)


@pytest.fixture(scope="module")
def browser(folder, tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    # Chromium's own sandbox cannot start as root in a container.
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1300,1000"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # The page has to work without the files beside it.
    alone = tmp_path_factory.mktemp("alone") / "index.html"
    shutil.copy(folder / "index.html", alone)
    service = importlib.import_module("selenium.webdriver.chrome.service").Service(driver)
    with webdriver.Chrome(service=service, options=options) as chromium:
        chromium.get(alone.as_uri())
        yield chromium


def column(browser, title):
    """The first line of each visible cell."""
    return browser.execute_script(
        """const table = document.querySelector("#table-cases table");
        const at = [...table.rows[0].cells].findIndex(cell => cell.textContent === arguments[0]);
        return [...table.tBodies[0].rows].filter(row => row.offsetParent)
            .map(row => row.cells[at].innerText.split("\\n")[0]);""",
        title,
    )


def test_the_page_stands_alone_and_shows_names_as_typed(browser):
    assert browser.find_element("tag name", "h1").text == ODD_MACHINE
    assert f"{ODD_NAME} (5.3x)" in browser.find_element("id", "findings").text
    assert ODD_NAME in column(browser, "problem")
    assert "<i>made failed</i>" in browser.find_element("id", "cases").text
    assert "warpmark run --break-even" in browser.find_element("id", "absent").text
    assert browser.execute_script("return [...document.images].map(each => each.naturalWidth > 0)") == [
        True,
        True,
    ]
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [each["params"] for each in events if each["method"] == "Network.requestWillBeSent"]
    addresses = {each["request"]["url"] for each in requests if each["documentURL"] == browser.current_url}
    assert {address for address in addresses if not address.startswith("data:")} == {browser.current_url}
    assert browser.get_log("browser") == []


def test_the_table_sorts_and_filters(browser):
    assert column(browser, "status") == ["failed", *["ok"] * 9, "skipped"]
    heading = browser.find_element("xpath", "//*[@id='table-cases']//button[.='end to end']")
    times = ["20 µs", "900 µs", "1 s", "1.5 s", "2 s", "3 s", "8 s", "20 s", "100 s"]
    heading.click()
    assert column(browser, "end to end") == [*times, "", ""]
    heading.click()
    assert column(browser, "end to end") == [*reversed(times), "", ""]

    browser.find_element("css selector", "#table-cases option[value=cuda]").click()
    assert column(browser, "end to end") == ["20 s", "2 s", "20 µs", "", ""]
    browser.find_element("css selector", "#table-cases input").send_keys("<SCRIPT> pinned")
    assert column(browser, "problem") == [ODD_NAME]
    assert browser.find_element("css selector", "#table-cases .count").text == "1 of 11 rows"
    assert browser.get_log("browser") == []
