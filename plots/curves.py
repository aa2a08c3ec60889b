"""Curves on logarithmic axes: time against size, and the link's bandwidth against the size of a copy."""

from collections.abc import Iterator
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from plots.sheet import INNER, MARGIN, Row, Sheet, dot, group_by, linear_scale, log_scale
from plots.style import INK, MUTED, colour_of, in_transfer_order, transfer_line
from plots.units import format_bytes, format_metric, format_seconds

TICK_LABELS, GUTTER, AXIS = 0.6, 0.08, 0.42
DIRECTIONS = {"h2d": "host to device", "d2h": "device to host", "both": "both at once"}
CPU_LINE: dict[str, Any] = {"color": colour_of("cpu"), "linewidth": 1.8}
COMPUTE_LINE: dict[str, Any] = {"color": MUTED, "linewidth": 0.6}
RING: dict[str, Any] = {"markerfacecolor": "none", "markersize": 7, "markeredgewidth": 0.9}


def grid(
    sheet: Sheet, titles: list[tuple[str, str]], labels: tuple[str, str], columns: int, height: float
) -> Iterator[Axes]:
    """Gives a panel for each title and subtitle. `labels` are for the x and y axes."""
    columns = min(columns, len(titles))
    column = INNER / columns
    width = column - TICK_LABELS - GUTTER
    above = 0.32 if any(subtitle for _, subtitle in titles) else 0.05
    for number, (title, subtitle) in enumerate(titles):
        left, top = MARGIN + number % columns * column, sheet.top + above
        sheet.text(left, sheet.top + 0.08, title, column - 0.1, weight="bold")
        sheet.text(left, sheet.top + 0.21, subtitle, column - 0.1, 6.5, color=MUTED)
        sheet.text(left + TICK_LABELS + width / 2, top + height + 0.25, labels[0], size=6.5, ha="center")
        if number % columns == 0:
            sheet.text(
                left + 0.04,
                top + height / 2,
                labels[1],
                size=6.5,
                ha="center",
                rotation=90,
                rotation_mode="anchor",
            )
        yield sheet.axes(left + TICK_LABELS, top, width, height)
        if number % columns == columns - 1 or number == len(titles) - 1:
            sheet.top = top + height + AXIS


def curve(axes: Axes, rows: list[Row], key: str, **style: Any) -> list[float]:
    points = sorted({row["bytes"]: row[key] for row in rows if row[key]}.items())
    if points:
        axes.plot(*zip(*points, strict=True), **style)
    return [value for _, value in points]


def describe_break_even(rows: list[Row]) -> str:
    variant = rows[0]["variant"]
    if not rows[0]["searched"]:
        return f"{variant}; break-even not searched"
    best = min(
        (row for row in rows if row["steady_bytes"]),
        key=lambda row: (row["steady_bytes"], row["transfer"] != "pinned"),
        default=None,
    )
    if best is None:
        return f"{variant} wins at no size tried"
    start = (
        "at all sizes tried" if best["steady_at_smallest"] else f"from {format_bytes(best['steady_bytes'])}"
    )
    return f"{variant} wins {start}, {best['transfer']}"


def mark_break_even(axes: Axes, rows: list[Row], colour: str) -> None:
    size = rows[0].get("steady_bytes")
    timed = [row for row in rows if row["total"]]
    if size and timed and not rows[0]["steady_at_smallest"]:
        nearest = min(timed, key=lambda row: abs(row["bytes"] - size))
        axes.plot(size, nearest["total"], "o", color=INK, zorder=4, **RING)
        axes.axvline(size, color=colour, linewidth=0.5, zorder=1)


def draw_sizes(sheet: Sheet, rows: list[Row]) -> str:
    legend: dict[str, Artist] = {"CPU": Line2D([], [], **CPU_LINE)}
    for transfer in in_transfer_order(row["transfer"] for row in rows):
        legend[transfer] = Line2D([], [], **transfer_line(transfer, colour_of(rows[0]["variant"])))
    legend["compute alone"] = Line2D([], [], **COMPUTE_LINE)
    is_searched = any(row["searched"] for row in rows)
    sheet.legend(legend | ({"break-even": dot(INK, **RING)} if is_searched else {}))
    panels = group_by(rows, "problem", "variant")
    titles = [(own[0]["problem"], describe_break_even(own)) for own in panels]
    columns, height = (3, 1.25) if len(panels) > 4 else (2, 2.0)
    for number, axes in enumerate(grid(sheet, titles, ("size of the data", "time"), columns, height)):
        own = panels[number]
        times = curve(axes, own, "cpu", **CPU_LINE) + curve(axes, own, "compute", **COMPUTE_LINE)
        for line in group_by(own, "transfer"):
            style = transfer_line(line[0]["transfer"], colour_of(line[0]["variant"]))
            times += curve(axes, line, "total", **style)
            mark_break_even(axes, line, style["color"])
        log_scale(axes.xaxis, [row["bytes"] for row in own], format_bytes, 3 if columns == 3 else 5)
        log_scale(axes.yaxis, times or [1], format_seconds, 5)
    return (
        "End-to-end time under each transfer, in steady state, on logarithmic axes and without intervals. "
        "The GPU wins where its line lies below the CPU's."
        + (" A ring marks the size from which a search found it to win." if is_searched else "")
    )


def draw_link(sheet: Sheet, rows: list[Row]) -> str:
    styles = {
        name: transfer_line(name, colour_of("cuda"))
        for name in in_transfer_order(row["memory"] for row in rows)
    }
    sheet.legend({name: Line2D([], [], **style) for name, style in styles.items()})
    order = list(DIRECTIONS)
    panels = sorted(
        group_by(rows, "direction"), key=lambda own: [*order, own[0]["direction"]].index(own[0]["direction"])
    )
    titles = []
    for own in panels:
        best = max(own, key=lambda row: row["bytes_per_second"])
        peak = f"peak {format_metric(best['bytes_per_second'], 'B/s')}, {best['memory']}"
        titles.append((DIRECTIONS.get(best["direction"]) or best["direction"], peak))
    sizes = [row["bytes"] for row in rows]
    for key, label in (("bytes_per_second", "bandwidth (GB/s)"), ("seconds", "time of one transfer")):
        values = [row[key] for row in rows]
        for number, axes in enumerate(grid(sheet, titles, ("size of one transfer", label), 3, 1.45)):
            for line in group_by(panels[number], "memory"):
                curve(axes, line, key, **styles[line[0]["memory"]])
            log_scale(axes.xaxis, sizes, format_bytes, 3 if len(panels) > 2 else 5)
            if key == "seconds":
                log_scale(axes.yaxis, values, format_seconds, 6)
            else:
                linear_scale(axes.yaxis, 0, 1.05 * max(values), lambda rate: f"{rate / 1e9:g}", 6)
        titles = [("", "")] * len(panels)
    return (
        "Bandwidth and time of one transfer for each kind of host memory, without intervals. Size and time "
        "are on logarithmic axes. The floor of a curve of time is the latency."
    )
