"""What the figures share: a panel of horizontal rows for each problem, a legend and a caption."""

import textwrap
from collections.abc import Callable, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plots.results import Problem

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#56B4E9", "#999999"

# In inches. Placing panels by hand keeps rows the same height with one case or hundreds.
WIDTH, LEFT, RIGHT = 9.0, 2.3, 0.3
HEADER, PANEL_TITLE, ROW, AXIS, FOOTER = 0.75, 0.5, 0.27, 0.55, 0.55


def stack_panels(
    title: str,
    caption: str,
    legend: Sequence[Artist],
    problems: Sequence[Problem],
    draw: Callable[[Axes, Problem], None],
) -> Figure:
    """`draw` puts the problem's timed cases on rows 0, 1, ... of its panel."""
    panel_heights = [PANEL_TITLE + ROW * len(problem.timed) + AXIS for problem in problems]
    height = HEADER + (sum(panel_heights) or 1.0) + FOOTER
    figure = Figure(figsize=(WIDTH, height))

    def write(top: float, text: str, size: float, weight: str = "normal") -> None:
        figure.text(0.15 / WIDTH, 1 - top / height, text, size=size, weight=weight, va="top")

    write(0.12, title, 13, "bold")
    write(height - FOOTER + 0.08, textwrap.fill(caption, 150), 7.5)
    if not problems:
        write(HEADER, "This run has no verified time to draw.", 10)
        return figure
    anchor = (0.05 / WIDTH, 1 - 0.36 / height)
    figure.legend(handles=legend, loc="upper left", bbox_to_anchor=anchor, ncol=len(legend), frameon=False)

    top = HEADER
    for problem, panel_height in zip(problems, panel_heights, strict=True):
        write(top + 0.05, textwrap.shorten(problem.title, 95), 10, "bold")
        write(top + 0.25, textwrap.shorten(problem.detail, 140), 8)
        rows = len(problem.timed)
        bottom = 1 - (top + PANEL_TITLE + ROW * rows) / height
        axes = figure.add_axes((LEFT / WIDTH, bottom, 1 - (LEFT + RIGHT) / WIDTH, ROW * rows / height))
        axes.set_yticks(range(rows), [case.label for case in problem.timed])
        axes.set_ylim(rows - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.grid(axis="x", color="#e6e6e6")
        axes.set_axisbelow(True)
        draw(axes, problem)
        top += panel_height
    return figure


def label_point(axes: Axes, text: str, x: float, row: int, side: int) -> None:
    """`side` is 1 for the point's right and -1 for its left."""
    align = "left" if side > 0 else "right"
    axes.annotate(text, (x, row), (7 * side, 0), textcoords="offset points", ha=align, va="center", size=8)
