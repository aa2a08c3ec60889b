"""Where each case's time goes: copies in, compute, copies out, and the rest."""

import statistics

from matplotlib.artist import Artist
from matplotlib.patches import Patch

from plots.rows import describe_case
from plots.sheet import INNER, MARGIN, Row, Sheet, group_by, linear_scale
from plots.style import MUTED, colour_of
from plots.units import TIME_UNITS, digits, format_percent, format_seconds, unit_for

# Greys, since hues are the variants'. Compute takes its variant's colour.
PARTS = {
    "h2d": ("copy to device", "#4d5560"),
    "compute": ("", ""),
    "d2h": ("copy to host", "#929aa5"),
    "other": ("launches, waits, faults, link reads", "#cfd4da"),
    "exposed": ("copies not hidden by overlap", "#b5a995"),
}
ROW, TITLE = 0.14, 0.2
COLUMN, LABELS, NUMBERS = INNER / 2, 1.2, 0.98


def stacked_parts(row: Row) -> dict[str, float]:
    """Each part's share of the bar. Parts are separate medians, so noise can leave one slightly negative."""
    parts = {key: row[key] for key in PARTS if (row[key] or 0) > 0}
    return {key: seconds / sum(parts.values()) for key, seconds in parts.items()}


def axis_end(totals: list[float]) -> float:
    """The longest bar, leaving out any that would flatten all the others."""
    typical = statistics.median_high(totals)
    return max(total for total in totals if total <= 7 * typical)


def draw_panel(sheet: Sheet, left: float, column: float, rows: list[Row]) -> None:
    top = sheet.top + TITLE
    labels = LABELS if column == COLUMN else 1.6
    width = column - labels - NUMBERS
    right = left + column - 0.15
    sheet.text(left, top - 0.1, rows[0]["problem"], column - 0.2, weight="bold")
    axes = sheet.axes(left + labels, top, width, ROW * len(rows))
    end = axis_end([row["total"] for row in rows])
    scale, unit = unit_for(end, TIME_UNITS)
    for number, row in enumerate(rows):
        y = top + ROW * (number + 0.5)
        sheet.text(left, y, describe_case(row), labels - 0.04, 6.5)
        sheet.text(right - 0.35, y, format_seconds(row["total"]), size=6.5, ha="right")
        if row["copy_overhead"] is not None:
            sheet.text(right, y, format_percent(row["copy_overhead"]), 0.33, 6.5, ha="right", color=MUTED)
        length = min(row["total"], 1.12 * end) / scale
        parts = stacked_parts(row)
        starts = [sum(list(parts.values())[:count]) * length for count in range(len(parts))]
        spans = [(start, share * length) for start, share in zip(starts, parts.values(), strict=True)]
        colours = [PARTS[key][1] or colour_of(row["variant"]) for key in parts]
        axes.broken_barh(spans, (number - 0.36, 0.72), facecolors=colours, linewidth=0)
        if row["total"] > 1.12 * end:
            axes.plot(
                [1.03 * end / scale, 1.07 * end / scale],
                [number + 0.4, number - 0.4],
                color="white",
                linewidth=1.8,
            )
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.yaxis.set_visible(False)
    linear_scale(axes.xaxis, 0, 1.12 * end / scale, digits, int(width / 0.3))
    sheet.text(
        left + labels - 0.1, top + ROW * len(rows) + 0.1, f"time ({unit})", size=6.5, ha="right", color=MUTED
    )


def draw_breakdown(sheet: Sheet, rows: list[Row]) -> str:
    legend: dict[str, Artist] = {"compute (in the variant's colour)": Patch(color=colour_of("cuda"))}
    sheet.legend(
        legend
        | {
            label: Patch(color=colour)
            for key, (label, colour) in PARTS.items()
            if label and any(row[key] for row in rows)
        }
    )
    panels = group_by(rows, "problem")
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for number, own in enumerate(pair):
            draw_panel(sheet, MARGIN + number * COLUMN, COLUMN if len(panels) > 1 else INNER, own)
        sheet.top += TITLE + ROW * max(map(len, pair)) + 0.27
    return (
        "End-to-end time and, in grey figures, the copy overhead: 1 - compute / total. Pageable and pinned "
        "are staged copies; zero-copy and managed memory move the data while the kernels run. The best "
        "variant is shown under each transfer, and the others at their best. A broken bar is too long for "
        "its axis and keeps its proportions. The table of cases has the intervals."
    )
