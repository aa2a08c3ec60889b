"""Where each case's time goes: copies in, compute, copies out, and the rest."""

import statistics
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from plots.panels import BLUE, GREEN, GREY, ORANGE, SKY, label_point, stack_panels
from plots.results import Case, Problem
from plots.units import format_percent, format_seconds, time_unit

PARTS = {
    "h2d": ("copy to device", ORANGE),
    "compute": ("compute", BLUE),
    "d2h": ("copy to host", GREEN),
    "other": ("launches, waits, faults, link reads", GREY),
    "exposed": ("copies not hidden by overlap", SKY),
}


def stacked_parts(case: Case) -> dict[str, float]:
    """Seconds for each part of the bar, which is always as long as `total`."""
    total = case.seconds("total")
    if case.record.get("transfer") == "overlapped":
        # Its copies run beside the kernels, so stacking their own times would overstate the total.
        parts = {"compute": case.seconds("compute"), "exposed": total - case.seconds("compute")}
    else:
        parts = {key: case.seconds(key) for key in ("h2d", "compute", "d2h", "other")}
    # Parts are separate medians, so noise can make the remainder slightly negative.
    parts = {key: seconds for key, seconds in parts.items() if seconds > 0}
    shrink = min(1.0, total / sum(parts.values()))
    return {key: seconds * shrink for key, seconds in parts.items()}


def axis_end(totals: list[float]) -> float:
    """The longest bar, leaving out any that would flatten all the others."""
    typical = statistics.median_high(totals)
    return max(total for total in totals if total <= 5 * typical)


def panels_of(problem: Problem) -> list[Problem]:
    """Each GPU variant gets its own axis, beside the baseline, so that its transfers can be compared."""
    on_gpu = [case for case in problem.timed if case.on_gpu]
    on_cpu = [problem.baseline] if problem.baseline else [case for case in problem.timed if not case.on_gpu]
    return [
        Problem(f"{problem.title}: {name}", problem.detail, on_cpu + [c for c in on_gpu if c.variant == name])
        for name in dict.fromkeys(case.variant for case in on_gpu)
    ] or [problem]


def draw_panel(axes: Axes, problem: Problem) -> None:
    end = axis_end([case.seconds("total") for case in problem.timed])
    scale, unit = time_unit(end)
    for row, case in enumerate(problem.timed):
        total = case.seconds("total")
        shrink = 1.0 if total <= end else 1.1 * end / total
        left = 0.0
        for key, seconds in stacked_parts(case).items():
            axes.barh(row, seconds * shrink / scale, 0.7, left, color=PARTS[key][1])
            left += seconds * shrink / scale
        if total > end:
            axes.plot(
                [1.02 * end / scale, 1.05 * end / scale], [row + 0.4, row - 0.4], color="white", linewidth=3
            )
        overhead = format_percent(case.figure("copy_overhead")) if case.on_gpu else ""
        text = format_seconds(total) + (f", {overhead} overhead" if overhead else "")
        label_point(axes, text, total * shrink / scale, row, 1)
    axes.set_xlim(0, 1.48 * end / scale)
    axes.set_xlabel(f"time ({unit})")


def draw(problems: Sequence[Problem], caption: str) -> Figure:
    legend = [Patch(color=colour, label=label) for label, colour in PARTS.values()]
    method = (
        "Medians over fresh processes. Overhead is 1 - compute / total. "
        "A broken bar is too long for the axis and shows its parts in proportion."
    )
    panels = [panel for problem in problems for panel in panels_of(problem)]
    return stack_panels("Where the time goes", f"{method} {caption}", legend, panels, draw_panel)
