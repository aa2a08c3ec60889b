"""Each case under the machine's measured roofs, and its share of the one that binds it."""

import itertools
import math

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from plots.rows import RowChart
from plots.sheet import INNER, MARGIN, Row, Sheet, dot, linear_scale, log_scale, printable, variant_legend
from plots.style import ALARM, INK, MUTED, colour_of
from plots.units import format_percent, format_rate

LEFT, PANEL_WIDTH, PANEL_HEIGHT = MARGIN + 0.75, INNER - 2.25, 2.9
# The room of a point's number, in inches.
CLEARANCE = 0.125
Point = tuple[float, float]


def short_name(ceiling: str) -> str:
    return printable(ceiling.partition(".")[2] or ceiling)


def name_of_bound(row: Row) -> str:
    return "memory" if row["bound"] != row["arithmetic"] else short_name(row["bound"])


def inches_of(axes: Axes, x: float, y: float) -> Point:
    """From the panel's top left."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    return PANEL_WIDTH * math.log(x / left, right / left), PANEL_HEIGHT * math.log(top / y, top / bottom)


def free_place(point: Point, taken: list[Point]) -> Point:
    """The nearest place that is clear of every point and number, and below the point if it can be."""
    for ring, turn in itertools.product(range(1, 20), (3, 2, 4, 1, 5, 0, 6, 11, 7, 10, 8, 9)):
        reach, angle = CLEARANCE * (0.3 + 0.75 * ring), turn * math.pi / 6
        place = (point[0] + reach * math.cos(angle), point[1] + reach * math.sin(angle))
        is_inside = 0.08 < place[0] < PANEL_WIDTH - 0.05 and 0.05 < place[1] < PANEL_HEIGHT - 0.08
        if is_inside and all(max(abs(place[0] - x), abs(place[1] - y) * 1.15) >= CLEARANCE for x, y in taken):
            return place
    return point


def draw_roofs(sheet: Sheet, axes: Axes, memory: float | None, roofs: dict[str, float]) -> None:
    left, right = axes.get_xlim()
    if memory:
        end = max(roofs.values(), default=right * memory) / memory
        axes.plot([left, end], [left * memory, end * memory], color=INK, linewidth=1.2)
    y = 0.0
    for name, rate in sorted(roofs.items(), key=lambda roof: -roof[1]):
        axes.plot([rate / memory if memory else left, right], [rate, rate], color=INK, linewidth=0.8)
        y = max(y + 0.12, inches_of(axes, right, rate)[1])
        sheet.text(
            LEFT + PANEL_WIDTH + 0.06,
            sheet.top + y,
            f"{short_name(name)}, {format_rate(rate, 'op/s')}",
            1.4,
            6.5,
        )


def draw_points(sheet: Sheet, rows: list[Row]) -> None:
    memory = rows[0]["memory_ceiling"]
    roofs = {row["arithmetic"]: row["arithmetic_ceiling"] for row in rows if row["arithmetic_ceiling"]}
    intensities = [row["intensity"] for row in rows]
    ridges = [rate / memory for rate in roofs.values() if memory]
    axes = sheet.axes(LEFT, sheet.top, PANEL_WIDTH, PANEL_HEIGHT)
    log_scale(
        axes.xaxis, [min(intensities + ridges) / 2, max(intensities + ridges) * 2], lambda x: f"{x:g}", 8
    )
    rates = [row["operations_per_second"] for row in rows] + list(roofs.values())
    log_scale(axes.yaxis, [min(rates) / 2, max(rates) * 1.3], lambda rate: format_rate(rate, "op/s"), 7)
    draw_roofs(sheet, axes, memory, roofs)

    taken = [inches_of(axes, row["intensity"], row["operations_per_second"]) for row in rows]
    for row, point in zip(rows, list(taken), strict=True):
        colour = colour_of(row["variant"])
        face = "white" if row["fits_in_cache"] else colour
        axes.plot(
            row["intensity"], row["operations_per_second"], "o", color=colour, markerfacecolor=face, zorder=3
        )
        taken.append(place := free_place(point, taken))
        sheet.text(LEFT + place[0], sheet.top + place[1], f"{row['number']:02}", size=6, ha="center")
        if math.dist(point, place) > 1.2 * CLEARANCE:
            near = 1 - 0.06 / math.dist(point, place)
            xs, ys = (
                [start + a, start + a + (b - a) * near]
                for start, a, b in zip((LEFT, sheet.top), point, place, strict=True)
            )
            sheet.figure.add_artist(Line2D(xs, ys, color=MUTED, linewidth=0.3, transform=sheet.inches))
    sheet.text(
        MARGIN + 0.03,
        sheet.top + PANEL_HEIGHT / 2,
        "rate (log scale)",
        size=6.5,
        ha="center",
        rotation=90,
        rotation_mode="anchor",
    )
    sheet.top += PANEL_HEIGHT + 0.36
    sheet.text(
        LEFT + PANEL_WIDTH / 2, sheet.top - 0.1, "operations per byte (log scale)", size=6.5, ha="center"
    )


def draw_roofline(sheet: Sheet, rows: list[Row]) -> str:
    ordered = sorted(rows, key=lambda row: -row["share"])
    rows = [row | {"number": number} for number, row in enumerate(ordered, start=1)]
    legend = variant_legend(rows) | {"fits in cache": dot(INK, markerfacecolor="white")}
    if memory := rows[0]["memory_ceiling"]:
        legend[f"measured roofs; memory at {format_rate(memory, 'B/s')}"] = Line2D([], [], color=INK)
    sheet.legend(legend)
    if placed := [row for row in rows if row["intensity"] and row["operations_per_second"]]:
        draw_points(sheet, placed)
    chart = RowChart(sheet, [("", rows)], lambda row: f"{row['number']:02}  {row['problem']}")
    flags = {"fits_in_cache": ("in cache", MUTED), "above_roof": ("above roof", ALARM)}
    flags = {key: flag for key, flag in flags.items() if any(row[key] for row in rows)}
    axes = chart.panel(chart.room(1.17 + 0.6 * len(flags)), "share of the ceiling that binds it")
    linear_scale(axes.xaxis, 0, min(2, max(1.05, 1.02 * rows[0]["share"])), lambda share: f"{share:.0%}", 5)
    axes.axvline(1, color=INK, linewidth=0.8)
    chart.bars(axes, "share")
    chart.numbers("share", 0.42, "share", format_percent, weight="bold")
    chart.left += 0.1
    chart.column("bound by", 0.65, name_of_bound, "left", color=MUTED)
    for key, (flag, colour) in flags.items():
        for y in (y for y, row in chart.places if row[key]):
            sheet.text(chart.left, y, flag, color=colour)
        chart.left += 0.6
    return (
        "Compute alone, for each problem's fastest variant, without intervals. Bytes and operations are the "
        "least that the workload declares, and the roofs are this machine's probes. Data that fits in cache "
        "can pass the memory roof. A problem that declares no operations has only its bar."
    )
