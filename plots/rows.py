"""Charts with a labelled row for each result, and panels and columns of numbers side by side."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes

from plots.sheet import MARGIN, WIDTH, Format, Row, Sheet, log_scale, width_of
from plots.style import INK, MUTED, STRIPE, colour_of

ROW, HEADER, AXIS, GAP = 0.165, 0.3, 0.42, 0.1
WIDEST_LABEL = 2.7
# An interval from two processes can span decades, and would squeeze everything else.
WIDEST_INTERVAL = 2.0


def describe_case(row: Row) -> str:
    threads = row.get("threads")
    how = row["transfer"] or (f"{threads} thread{'s' * (threads != 1)}" if threads else "")
    return f"{row['variant']} {how}".strip()


def colour_in(row: Row) -> str:
    return colour_of(row["variant"]) if "variant" in row else INK


class RowChart:
    """Its parts are added from left to right. Numbers stand in columns, where nothing can run into them."""

    def __init__(
        self,
        sheet: Sheet,
        groups: Sequence[tuple[str, Sequence[Row]]],
        label: Callable[[Row], str],
        widest: float = WIDEST_LABEL,
    ) -> None:
        """A group's heading may be empty."""
        self.sheet = sheet
        self.top = sheet.top + HEADER
        self.places: list[tuple[float, Row]] = []
        indent = 0.1 if any(heading for heading, _ in groups) else 0.0
        room = min(widest, max(width_of(label(row)) for _, rows in groups for row in rows))
        y = self.top
        for heading, rows in groups:
            if heading:
                backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
                sheet.text(MARGIN, y + 0.7 * ROW, heading, weight="bold", bbox=backing)
                y += 1.25 * ROW
            for number, row in enumerate(rows):
                if number % 2 == 0:
                    sheet.box(MARGIN - 0.04, y, WIDTH - 2 * MARGIN + 0.08, ROW, STRIPE)
                sheet.text(MARGIN + indent, y + ROW / 2, label(row), room)
                self.places.append((y + ROW / 2, row))
                y += ROW
        self.bottom = y + 0.03
        self.left = MARGIN + indent + room + GAP
        sheet.top = self.bottom + AXIS

    def room(self, reserved: float, panels: int = 1) -> float:
        """The width of each of some panels, if columns after this place take `reserved`."""
        return (WIDTH - MARGIN - self.left - reserved) / panels - GAP

    def heading(self, x: float, title: str, room: float, align: str) -> None:
        for number, line in enumerate(reversed(title.split("\n"))):
            self.sheet.text(x, self.top - 0.09 - 0.115 * number, line, room, 6.5, ha=align, color=MUTED)

    def column(
        self, title: str, width: float, text: Callable[[Row], str], align: str = "right", **style: Any
    ) -> None:
        x = self.left + (width - 0.04 if align == "right" else 0)
        self.heading(x, title, width, align)
        for y, row in self.places:
            self.sheet.text(x, y, text(row), width - 0.04, ha=align, **style)
        self.left += width

    def numbers(self, title: str, width: float, key: str, form: Format, **style: Any) -> None:
        self.column(title, width, lambda row: "" if row[key] is None else form(row[key]), **style)

    def panel(self, width: float, label: str) -> Axes:
        self.left += GAP / 2
        axes = self.sheet.axes(self.left, self.top, width, self.bottom - self.top)
        axes.set_ylim(self.bottom, self.top)
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
        self.sheet.text(self.left + width / 2, self.bottom + 0.26, label, width + 0.5, 6.5, ha="center")
        self.left += width + GAP / 2
        return axes

    def log_panel(
        self, width: float, label: str, keys: Sequence[str], form: Format, par: float | None = 1
    ) -> Axes:
        """A panel wide enough for the values under `keys`, with a line at `par`."""
        axes = self.panel(width, label)
        values = [par / 1.1, par * 1.1] if par else []
        for _, row in self.places:
            for key in (key for key in keys if row[key]):
                reach = min((row.get(f"{key}_high") or row[key]) / row[key], WIDEST_INTERVAL)
                values += [row[key] / reach, row[key] * reach]
        log_scale(axes.xaxis, values or [1], form, max(2, int(width / 0.42)))
        if par:
            axes.axvline(par, color=INK, linewidth=0.8)
        return axes

    def dots(self, axes: Axes, key: str, hollow: bool = False, shift: float = 0.0) -> None:
        """With their intervals, where the rows have them."""
        shown = [(y + shift, row) for y, row in self.places if row[key]]
        for y, row in shown:
            if row.get(f"{key}_low"):
                ends = [row[f"{key}_low"], row[f"{key}_high"]]
                axes.plot(
                    ends, [y, y], "|-", color=colour_in(row), linewidth=0.8, markersize=4, markeredgewidth=0.8
                )
        colours = [colour_in(row) for _, row in shown]
        if shown:
            values, places = [row[key] for _, row in shown], [y for y, _ in shown]
            axes.scatter(
                values,
                places,
                17,
                "white" if hollow else colours,
                edgecolors=colours,
                linewidths=0.9,
                zorder=3,
            )

    def bars(self, axes: Axes, key: str, start: float = 0.0) -> None:
        shown = [(y, row) for y, row in self.places if row[key]]
        colours = [colour_in(row) for _, row in shown]
        axes.hlines([y for y, _ in shown], start, [row[key] for _, row in shown], colours, linewidth=6.5)
