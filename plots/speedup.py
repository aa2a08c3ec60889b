"""Each case against the fastest CPU case: end to end, and without the copies."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from plots.panels import BLUE, GREY, label_point, stack_panels
from plots.results import Problem
from plots.units import format_ratio


def draw_panel(axes: Axes, problem: Problem) -> None:
    ratios = [1.0]
    for row, case in enumerate(problem.timed):
        total, compute = case.figure("speedup", "total"), case.figure("speedup", "compute")
        if total is None:
            label_point(axes, "no baseline", 1, row, 1)
            continue
        side = -1
        if case.on_gpu and compute is not None:
            side = -1 if total <= compute else 1
            axes.plot([total, compute], [row, row], color=BLUE, linewidth=1, alpha=0.5)
            axes.plot(compute, row, "o", color=BLUE, markerfacecolor="white")
            label_point(axes, format_ratio(compute), compute, row, -side)
            ratios.append(compute)
        axes.plot(total, row, "o", color=BLUE if case.on_gpu else GREY)
        label_point(axes, format_ratio(total), total, row, side)
        ratios.append(total)

    span = max(max(ratios) / min(ratios), 4)
    margin = span**0.2
    axes.axvline(1, color="black", linewidth=0.8, zorder=1)
    axes.set_xscale("log")
    axes.set_xlim(min(ratios) / margin, max(*ratios, 2) * margin)
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if span > 200 else (1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: format_ratio(ratio)))
    axes.xaxis.set_minor_formatter(NullFormatter())
    baseline = problem.baseline
    axes.set_xlabel(f"speedup over {baseline.label if baseline else 'the CPU baseline'} (log scale)")


def draw(problems: Sequence[Problem], caption: str) -> Figure:
    legend = [
        Line2D([], [], marker="o", linestyle="", color=colour, markerfacecolor=face, label=label)
        for colour, face, label in (
            (BLUE, BLUE, "GPU, end to end"),
            (BLUE, "white", "GPU, compute alone"),
            (GREY, GREY, "CPU"),
        )
    ]
    method = "Ratios of medians over fresh processes; every answer verified. Right of 1x is faster."
    return stack_panels("Speedup", f"{method} {caption}", legend, problems, draw_panel)
