"""What the figures share: a sheet filled from the top, text that fits its room, and readable scales."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D

from plots.style import FONT_SIZE, MUTED, colour_of

Row = dict[str, Any]
Format = Callable[[float], str]

# In inches, as is every place on a sheet. The width is that of a two-column page.
WIDTH, MARGIN = 7.2, 0.1
INNER = WIDTH - 2 * MARGIN
BOLD_WIDENING = 1.16


@functools.cache
def letter_width(letter: str) -> float:
    """In ems. Measuring each letter once is far quicker than laying out each text."""
    if ord(letter) >= 0x2E80:
        return 1.15
    font = font_manager.FontProperties(size=100)
    width, bare = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{letter}|", "||")
    )
    return float(width - bare) / 100


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def width_of(text: str, size: float = FONT_SIZE) -> float:
    return sum(map(letter_width, printable(text))) * size / 72


def fit(text: str, room: float, size: float = FONT_SIZE) -> str:
    """Cuts from the middle, since names that start alike mostly differ at the end."""
    short, kept = text, min(len(text), 400)
    while kept > 0 and width_of(short, size) > room + 1e-6:
        kept -= 1
        short = f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}"
    return short


def group_by(rows: Iterable[Row], *keys: str) -> list[list[Row]]:
    """In the order in which the groups first appear."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return list(groups.values())


def dot(colour: str, **more: Any) -> Line2D:
    style: dict[str, Any] = {"marker": "o", "linestyle": "", "color": colour} | more
    return Line2D([], [], **style)


def variant_legend(rows: Iterable[Row]) -> dict[str, Artist]:
    variants = dict.fromkeys(row["variant"] for row in rows if row["variant"] != "imported")
    return {variant: dot(colour_of(variant), marker="s") for variant in variants}


class Sheet:
    """Places are in inches from the top left, so rows are as high with one case as with hundreds."""

    def __init__(self, title: str) -> None:
        self.figure = Figure(figsize=(WIDTH, 1))
        self._flip = Affine2D()
        self.inches = self._flip + self.figure.dpi_scale_trans
        self._boxes: list[tuple[Axes, float, float, float, float]] = []
        self.text(MARGIN, 0.18, title, room=INNER, size=10, weight="bold")
        #: Where the next part starts.
        self.top = 0.36

    def text(
        self, x: float, y: float, text: str, room: float = INNER, size: float = FONT_SIZE, **style: Any
    ) -> None:
        """`y` is the middle of a lower-case line."""
        if text:
            fitted = fit(printable(text), room / (BOLD_WIDENING if "weight" in style else 1), size)
            self.figure.text(x, y + 0.35 * size / 72, fitted, size=size, transform=self.inches, **style)

    def box(self, left: float, top: float, width: float, height: float, colour: str) -> None:
        self.figure.add_artist(
            Rectangle((left, top), width, height, color=colour, linewidth=0, transform=self.inches, zorder=-1)
        )

    def legend(self, entries: dict[str, Artist]) -> None:
        if not entries:
            return
        labels = [fit(printable(label), 2.6) for label in entries]
        widths = [width_of(label) + 0.4 for label in labels]
        columns = len(labels) if sum(widths) <= INNER else int(INNER / max(widths))
        legend = self.figure.legend(
            list(entries.values()),
            # Matplotlib would drop a label that starts with an underscore.
            ["label"] * len(labels),
            loc="upper left",
            bbox_to_anchor=(MARGIN, self.top),
            bbox_transform=self.inches,
            ncol=columns,
            frameon=False,
            borderaxespad=0,
            borderpad=0,
            columnspacing=1.2,
            handletextpad=0.5,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        self.top += 0.145 * math.ceil(len(labels) / columns) + 0.08

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none")
        # A fixed place spares matplotlib from measuring every tick label for titles that are not there.
        axes.set_title("", y=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_label_coords(0, 0)
        self._boxes.append((axes, left, top, width, height))
        return axes

    def finish(self, caption: str) -> Figure:
        size = 6.2
        lines = [""]
        for word in caption.split():
            if lines[-1] and width_of(f"{lines[-1]} {word}", size) > INNER:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        for line in lines:
            self.top += 0.115
            self.text(MARGIN, self.top, line, size=size, color=MUTED)
        height = self.top + 0.14
        self.figure.set_size_inches(WIDTH, height)
        self._flip.scale(1, -1).translate(0, height)
        for axes, left, top, width, tall in self._boxes:
            axes.set_position((left / WIDTH, 1 - (top + tall) / height, width / WIDTH, tall / height))
        return self.figure


def even_ticks(low: float, high: float, most: int) -> list[float]:
    ticks = MaxNLocator(max(1, most), steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) for tick in ticks if low <= tick <= high]


def log_ticks(low: float, high: float, most: int) -> list[float]:
    if high / low < 5:
        return even_ticks(low, high, most - 1)
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    choices = [[step * 10.0**power for power in decades for step in steps] for steps in ((1, 2, 5), (1, 3))]
    choices += [[10.0**power for power in decades if power % stride == 0] for stride in (1, 2, 3, 6, 12, 60)]
    inside = [[tick for tick in ticks if low <= tick <= high] for ticks in choices]
    return next((ticks for ticks in inside if len(ticks) <= most), [])


def log_scale(
    axis: Axis, values: Sequence[float], form: Format, most: int, pad: float = 0.07
) -> tuple[float, float]:
    """Fits a logarithmic axis of at most `most` ticks around the values, and returns its ends."""
    margin = max(max(values) / min(values), 1.5) ** pad
    low, high = min(values) / margin, max(values) * margin
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]
    label_ticks(axis, log_ticks(low, high, most), form)
    return low, high


def linear_scale(axis: Axis, low: float, high: float, form: Format, most: int) -> None:
    axis.axes.set(**{f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]
    label_ticks(axis, even_ticks(low, high, most), form)


def label_ticks(axis: Axis, ticks: Sequence[float], form: Format) -> None:
    labels = {form(tick): tick for tick in ticks}
    axis.set_ticks(list(labels.values()), list(labels))
    axis.set_minor_locator(NullLocator())
    axis.grid(True)
