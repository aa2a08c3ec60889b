"""Writes a report's figures and its page into a folder."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from plots import figures, style
from plots.columns import Table
from plots.sheet import Row
from plots.tables import make_tables


@dataclass(frozen=True)
class Section:
    name: str
    #: In the list of contents and beside its findings.
    label: str
    title: str
    #: What provides its data. It is shown if the figure or table called `needs` is absent.
    hint: str = ""
    needs: str = ""


SECTIONS = (
    Section(
        "machines",
        "Machines",
        "Machine against machine",
        "To compare machines, run `warpmark export --output FILE` on each and `warpmark import FILE` here. "
        "They must share some cases.",
        "overall",
    ),
    Section(
        "speedup",
        "Speedup",
        "Is the GPU faster?",
        "Speedups need GPU and CPU times from one run: `warpmark run --suite full` on a machine with a GPU.",
        "speedup",
    ),
    Section(
        "breakdown",
        "Copies",
        "Where the time goes",
        "`warpmark run --suite full` on a machine with a GPU times each transfer.",
        "breakdown",
    ),
    Section(
        "sizes",
        "Break-even",
        "From which size does it pay?",
        "`warpmark run --break-even` searches the size from which the GPU wins.",
        "break-even",
    ),
    Section(
        "ceilings",
        "Ceilings",
        "What the hardware can do",
        "`warpmark probe` measures bandwidths, arithmetic rates and latencies.",
        "ceilings",
    ),
    Section(
        "roofline",
        "Roofline",
        "How close the workloads come to it",
        "The roofline needs both `warpmark probe` and `warpmark run` on one machine.",
    ),
    Section(
        "energy",
        "Energy",
        "Energy",
        "`warpmark run --energy` records it on a GPU whose counter NVML can read.",
    ),
    Section(
        "models",
        "Models",
        "What each programming model costs",
        "`warpmark run --suite full` on a GPU times OpenACC, OpenMP target and OpenCL beside CUDA; "
        "`warpmark doctor` says what they need.",
    ),
    Section(
        "reductions",
        "Reductions",
        "Which reductions work",
        "`warpmark run reduction --size small --transfer pinned --set op=sum,product,min,max,and,or "
        "--set type=int32,float,double --set level=gang,worker,vector,all` tries each under every model.",
    ),
    Section(
        "history",
        "History",
        "What changed, and when",
        "History starts with the second run of a suite, such as `warpmark run --suite nightly`, from a "
        "committed tree.",
    ),
    Section("cases", "Cases", "Every case", "`warpmark run` verifies and times the quick suite."),
)


def mark_up(sentence: str) -> Markup:
    """Sets commands as code and ratios in bold. Everything else, and all that is in those, stays text."""
    parts = re.split(r"`(warpmark [\w ,=-]+)`|((?<![\w.=/])\d+(?:\.\d+)?x(?!\w))", sentence)
    tags = (Markup("{}"), Markup("<code>{}</code>"), Markup("<b>{}</b>"))
    return Markup().join(tags[at % 3].format(escape(part)) for at, part in enumerate(parts) if part)


def embed(name: str, figure: Row, folder: Path) -> Row:
    picture = base64.b64encode((folder / f"{name}.svg").read_bytes()).decode()
    return figure | {"name": name, "title": figures.title_of(figure), "picture": picture}


def fill(section: Section, drawn: list[Row], tables: list[Table]) -> Row:
    own_figures = [figure for figure in drawn if figures.KINDS[figure["kind"]][0] == section.name]
    own_tables = [table for table in tables if table.section == section.name]
    present = {figure["kind"] for figure in own_figures} | {table.name for table in own_tables}
    is_complete = section.needs in present if section.needs else bool(present)
    return vars(section) | {
        "figures": own_figures,
        "tables": own_tables,
        "has_data": bool(present),
        "hint": "" if is_complete else section.hint,
    }


def write_report(document: Row, folder: Path) -> None:
    every_row = [row for figure in document["figures"].values() for row in figure["rows"]]
    style.configure(
        row["variant"] for row in every_row + document["tables"].get("cases", []) if "variant" in row
    )
    figures.save_all(document["figures"], folder)

    drawn = [embed(name, figure, folder) for name, figure in document["figures"].items()]
    tables = make_tables(document)
    order = [*(section.name for section in SECTIONS), "caveats"]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["mark_up"] = mark_up
    page = templates.get_template("page.html.jinja").render(
        machines=document["machines"],
        findings=sorted(
            document["findings"], key=lambda each: (each["tone"] != "broken", order.index(each["topic"]))
        ),
        sections={section.name: fill(section, drawn, tables) for section in SECTIONS},
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
