"""Writes a run's figures and its page into a folder."""

import base64
from pathlib import Path

import jinja2
import matplotlib

from plots import breakdown, speedup, units
from plots.results import Run

# More would make a picture too tall to open.
PROBLEMS_PER_FIGURE = 12


def write_report(run: Run, folder: Path) -> list[str]:
    """Returns the names of the files written."""
    # Users' names may hold dollar signs, which must not start mathematics.
    matplotlib.rcParams.update({"font.size": 8.5, "text.parse_math": False, "svg.hashsalt": "warpmark"})
    folder.mkdir(parents=True, exist_ok=True)
    timed = [problem for problem in run.problems if problem.timed]
    pages = [
        timed[first : first + PROBLEMS_PER_FIGURE] for first in range(0, len(timed), PROBLEMS_PER_FIGURE)
    ]

    names = []
    pictures = []
    for stem, draw in (("speedup", speedup.draw), ("breakdown", breakdown.draw)):
        for number, problems in enumerate(pages or [[]], start=1):
            figure = draw(problems, run.caption)
            name = stem if number == 1 else f"{stem}-{number}"
            for suffix in ("png", "svg"):
                figure.savefig(folder / f"{name}.{suffix}", dpi=130)
                names.append(f"{name}.{suffix}")
            pictures.append((name, base64.b64encode((folder / f"{name}.svg").read_bytes()).decode()))

    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("page.html.jinja").render(run=run, pictures=pictures, units=units)
    (folder / "index.html").write_text(page, encoding="utf-8")
    return [*names, "index.html"]
