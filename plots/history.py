"""Series over the nights, with their levels, and the commits at which those changed."""

import math
from datetime import datetime, timedelta, timezone

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from plots.curves import GUTTER, TICK_LABELS, grid
from plots.sheet import (
    INNER,
    Row,
    Sheet,
    dot,
    group_by,
    linear_scale,
    log_scale,
    printable,
    variant_legend,
    width_of,
)
from plots.style import INK, MUTED, colour_of
from plots.units import format_change, format_seconds

# Labels of changes stand in lanes above the data. Each takes this share of a panel's height.
LANES, LANE = 2, 0.1
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def day_of(row: Row) -> float:
    """Days since 1970, as matplotlib counts them. Imported dates may name a day that the month lacks."""
    started: str = row["started"]
    zone = "+00:00" if started.endswith("Z") else started[-6:]
    first = datetime.fromisoformat(f"{max(started[:4], '0001')}-{started[5:7]}-01T{started[11:19]}{zone}")
    return (first - EPOCH) / timedelta(days=1) + int(started[8:10]) - 1


def label_changes(axes: Axes, rows: list[Row], width: float) -> None:
    """The largest first. One that finds no room is left to the table of changes."""
    start, end = axes.get_xlim()
    lanes: list[list[tuple[float, float]]] = [[] for _ in range(LANES)]
    for row in sorted((row for row in rows if row["change"]), key=lambda row: -abs(math.log(row["change"]))):
        text = f"{format_change(row['change'])} {printable((row['commit'] or '')[:8])}".strip()
        place, room = (day_of(row) - start) / (end - start), (width_of(text, 6) + 0.06) / width
        left = min(max(place - room / 2, 0), 1 - room)
        free = [all(left > to or left + room < since for since, to in lane) for lane in lanes]
        axes.axvline(day_of(row), ymax=1 - LANES * LANE, color=MUTED, linewidth=0.5, linestyle=":")
        if any(free):
            lane = free.index(True)
            lanes[lane].append((left, left + room))
            height = 1 - (LANES - lane) * LANE + 0.02
            axes.text(left + room / 2, height, text, size=6, ha="center", transform=axes.transAxes)


def scale_dates(axes: Axes, days: list[float]) -> None:
    margin = max(0.03 * (max(days) - min(days)), 1e-4)
    axes.set_xlim(min(days) - margin, max(days) + margin)
    locator = dates.AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]


def scale_times(axes: Axes, times: list[float]) -> None:
    low, high = min(times) / 1.01, max(times) * 1.01
    headroom = LANES * LANE / (1 - LANES * LANE)
    if high / low > 3:
        log_scale(axes.yaxis, [low, high * (high / low) ** headroom], format_seconds, 5, pad=0.03)
    else:
        linear_scale(axes.yaxis, low - 0.05 * (high - low), high + (high - low) * headroom, format_seconds, 6)


def draw_history(sheet: Sheet, rows: list[Row]) -> str:
    legend = {"one run": dot(MUTED, markersize=2), "level": Line2D([], [], color=INK)}
    sheet.legend(legend | variant_legend(rows))
    panels = group_by(rows, "series")
    titles = [
        (own[0]["series"], f"{own[0]['started'][:10]} to {own[-1]['started'][:10]}, {len(own)} runs")
        for own in panels
    ]
    width = INNER / min(2, len(panels)) - TICK_LABELS - GUTTER
    for number, axes in enumerate(grid(sheet, titles, ("date (UTC)", "time"), 2, 1.15)):
        own = panels[number]
        days, times = [day_of(row) for row in own], [row["total"] for row in own]
        size = 1.8 if len(own) > 60 else 3.2
        axes.plot(days, times, "o", color=colour_of(own[0]["variant"]), markersize=size, markeredgewidth=0)
        axes.plot(days, [row["level"] for row in own], color=INK, linewidth=0.9, drawstyle="steps-post")
        scale_dates(axes, days)
        scale_times(axes, times)
        label_changes(axes, own, width)
    return (
        "End-to-end time of each run, without intervals; the scatter about a level is the noise. Levels are "
        "medians between the change points that optimal partitioning finds. A label gives the change and "
        "the first commit measured at the new level. Axes that span over 3x are logarithmic."
    )


def sparkline(seconds: list[float]) -> str:
    """The points of an SVG polyline that is 400 by 40."""
    stride = math.ceil(len(seconds) / 400)
    values = [math.log(max(value, 1e-30)) for value in seconds[::-stride][::-1]]
    middle, span = (max(values) + min(values)) / 2, max(max(values) - min(values), 0.1)
    step = 400 / max(len(values) - 1, 1)
    return " ".join(
        f"{number * step:.0f},{20 - 36 * (value - middle) / span:.0f}" for number, value in enumerate(values)
    )
