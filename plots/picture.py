"""Draws what `solve --plot` describes; see `harness/formats/picture.hpp`. It knows no workload."""

import json
import math
import textwrap
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from plots import style

Description = dict[str, Any]
Values = NDArray[np.float64]

# Okabe and Ito's palette, which colour-blind readers can tell apart. Position -1 is black.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#999999", "#000000"]
COLOUR_MAPS = {"sequential": "viridis", "grey": "gray", "diverging": "RdBu_r", "cyclic": "twilight"}
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "savefig.dpi": 300,
}

# In inches: the text width of a two-column page, and the room around a panel.
WIDTH, SIDE_MARGIN, BAR_MARGIN, ROW_MARGIN, TALLEST = 7.2, 0.75, 0.65, 0.7, 5.0
MOST_IN_LEGEND = 24


def colour_range(layer: Description, values: Values) -> tuple[float, float]:
    low, high = np.percentile(values, [5, 95] if layer["clips_outliers"] else [0, 100])
    if layer["palette"] == "diverging":
        high = max(-low, high)
        low = -high
    low = low if layer["low"] is None else layer["low"]
    high = high if layer["high"] is None else layer["high"]
    return (low, high) if high > low else (low, low + (abs(low) or 1))


def round_length(length: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is at most `length`."""
    power = 10.0 ** math.floor(math.log10(length))
    return max(factor * power for factor in (1, 2, 5) if factor * power <= length * (1 + 1e-9))


class PanelPainter:
    """Has a method for each kind of layer."""

    def __init__(self, axes: Axes, size: tuple[float, float], numbers: Values) -> None:
        self.axes = axes
        self.width, self.height = size
        self.numbers = numbers
        self.strokes = 0
        self.bars = 0
        self.legend: list[tuple[Any, str]] = []

    def array(self, place: Description) -> Values:
        return self.numbers[place["first"] :][: math.prod(place["shape"])].reshape(place["shape"])

    def show(self, layer: Description, pixels: Values, **options: Any) -> Any:
        shown = self.axes.imshow(pixels, origin="lower", extent=layer["bounds"], aspect="auto", **options)
        if layer["points_down"]:
            self.axes.yaxis.set_inverted(True)
        # Lines that leave an image do not widen its panel.
        self.axes.set_autoscale_on(False)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=layer["points_down"]))
        if max(map(abs, layer["bounds"][:2])) >= 1e5:
            self.axes.locator_params(axis="x", nbins=3)
        return shown

    def image(self, layer: Description) -> None:
        pixels = self.array(layer["values"])
        values = pixels[np.isfinite(pixels)]
        if values.size == 0:
            values = np.array([layer["low"] or 0.0])
        low, high = colour_range(layer, values)
        # Smoothing would mix angles across their seam.
        smoothing = "nearest" if layer["palette"] == "cyclic" else "antialiased"
        shown = self.show(
            layer, pixels, cmap=COLOUR_MAPS[layer["palette"]], vmin=low, vmax=high, interpolation=smoothing
        )
        if not layer["label"]:
            return
        beyond = ["neither", "min", "max", "both"][int(values.min() < low) + 2 * int(values.max() > high)]
        place = (1 + (0.08 + self.bars * BAR_MARGIN) / self.width, 0, 0.1 / self.width, 1)
        self.axes.figure.colorbar(shown, cax=self.axes.inset_axes(place), label=layer["label"], extend=beyond)
        self.bars += 1

    def rgb(self, layer: Description) -> None:
        self.show(layer, np.nan_to_num(self.array(layer["values"]), nan=1).clip(0, 1))

    def arrows(self, layer: Description) -> None:
        vectors = self.array(layer["vectors"])
        lengths = np.hypot(*vectors.T)
        usual = float(np.percentile(lengths[lengths > 0], 90)) if lengths.any() else 1.0
        field = self.axes.quiver(
            *self.array(layer["points"]).T,
            *vectors.T,
            angles="xy",
            scale_units="xy",
            scale=usual / (0.9 * layer["spacing"]),
            units="inches",
            width=0.014,
            headwidth=3.5,
            headlength=3.5,
            headaxislength=3.2,
            color="#F0E442",
            edgecolor="black",
            linewidth=0.2,
        )
        key = round_length(usual)
        place = (1 - 0.2 / self.width, -0.32 / self.height)
        self.axes.quiverkey(field, *place, key, f"{key:g} {layer['unit']}", labelpos="W", color="black")

    def stroke(self, layer: Description, **options: Any) -> None:
        position = layer["colour"]
        if position is None:
            position = self.strokes
            self.strokes += 1
        (drawn,) = self.axes.plot(
            *self.array(layer["points"]).T, color=COLOURS[position % len(COLOURS)], **options
        )
        if layer["label"]:
            self.legend.append((drawn, layer["label"]))

    def line(self, layer: Description) -> None:
        is_lone = layer["points"]["shape"][0] == 1
        self.stroke(layer, lw=1.1, ls="--" if layer["is_dashed"] else "-", marker="." if is_lone else "")

    def scatter(self, layer: Description) -> None:
        count = layer["points"]["shape"][0]
        size = float(np.interp(math.log10(max(count, 1)), [1.5, 4.5], [3.2, 1]))
        self.stroke(layer, ls="", marker="o", markersize=size, markeredgewidth=0, rasterized=count > 2000)

    def markers(self, layer: Description) -> None:
        points = self.array(layer["points"])
        self.axes.plot(*points.T, "o", markersize=4, color="white", markeredgecolor="black", mew=0.8)
        if len(points) > MOST_IN_LEGEND:
            return
        halo = [withStroke(linewidth=2, foreground="white")]
        for point, label in zip(points, layer["labels"], strict=True):
            self.axes.annotate(
                label, point, (4, 0), textcoords="offset points", va="center", path_effects=halo
            )

    def keep_ticks_whole(self) -> None:
        """There is no frame 1.5."""
        points = np.concatenate([np.empty((0, 2)), *(line.get_xydata() for line in self.axes.lines)])
        for axis, values in zip((self.axes.xaxis, self.axes.yaxis), points.T, strict=True):
            is_whole = not np.any(values % 1 > 0)
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=is_whole))

    def paint(self, panel: Description) -> None:
        for layer in panel["layers"]:
            getattr(self, layer["kind"])(layer)
        letters = round(14 * (self.width + 0.4))
        self.axes.set_title(textwrap.fill(panel["title"], max(letters, 12)))
        self.axes.set(xlabel=panel["x_label"], ylabel=panel["y_label"])
        if self.axes.images:
            self.axes.spines[:].set_visible(True)
        else:
            self.keep_ticks_whole()
        if "limits" in panel:
            self.axes.axis(panel["limits"])
        if self.legend:
            handles, labels = zip(*self.legend[:MOST_IN_LEGEND], strict=True)
            legend = self.axes.legend(
                handles, ["-"] * len(labels), ncol=math.ceil(len(labels) / 6), edgecolor="none", fontsize=7
            )
            # Matplotlib would drop a label that starts with an underscore.
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set_text(label)


def image_shape(panel: Description) -> float | None:
    """Height over width, for a panel whose axes share a scale. A sliver is stretched until it can be read."""
    for layer in panel["layers"]:
        if "bounds" in layer:
            left, right, bottom, top = panel.get("limits", layer["bounds"])
            return min(max(abs(float(top - bottom) / float(right - left)), 1 / 10), 5)
    return None


def plot_width(row: list[Description]) -> float:
    """The same for every panel of a row, so that their images match."""
    bars = max(
        sum(1 for each in panel["layers"] if each["kind"] == "image" and each["label"]) for panel in row
    )
    return max(WIDTH / len(row) - SIDE_MARGIN - bars * BAR_MARGIN, 0.5)


def plot_size(panel: Description, row: list[Description]) -> tuple[float, float]:
    width = plot_width(row)
    shape = image_shape(panel)
    if shape is None:
        return width, min(0.75 * width, 2.4)
    return min(width, TALLEST / shape), min(width * shape, TALLEST)


def compose(picture: Description, numbers: Values) -> Figure:
    panels = picture["panels"]
    is_wide = all((image_shape(panel) or 1) < 0.4 for panel in panels)
    columns = picture["columns"] or (1 if is_wide else 2)
    rows = [panels[first : first + columns] for first in range(0, len(panels), columns)]
    heights = [max(0.6, *(plot_size(panel, row)[1] for panel in row)) for row in rows]
    caption = [line for part in picture["caption"].splitlines() for line in textwrap.wrap(part, 135)]
    footer = 0.12 * len(caption) + 0.08
    height = sum(heights) + ROW_MARGIN * len(rows) + footer + 0.3 * bool(picture["title"]) + 0.05

    figure = Figure(figsize=(WIDTH, height))
    top = height - 0.05
    if picture["title"]:
        figure.text(0.1 / WIDTH, top / height, picture["title"], size=10, weight="bold", va="top")
        top -= 0.3
    for row, row_height in zip(rows, heights, strict=True):
        for position, panel in enumerate(row):
            width, panel_height = plot_size(panel, row)
            if image_shape(panel) is None:
                panel_height = row_height
            left = position * WIDTH / len(row) + SIDE_MARGIN + (plot_width(row) - width) / 2
            bottom = top - 0.25 - panel_height
            axes = figure.add_axes((left / WIDTH, bottom / height, width / WIDTH, panel_height / height))
            PanelPainter(axes, (width, panel_height), numbers).paint(panel)
        top -= row_height + ROW_MARGIN
    figure.text(0.1 / WIDTH, footer / height, "\n".join(caption), size=6.5, va="top", color=style.MUTED)
    return figure


def write_picture(description: Path, numbers: Path, file_type: str, destination: Path) -> None:
    style.configure([])
    matplotlib.rcParams.update(STYLE)
    figure = compose(json.loads(description.read_bytes()), np.fromfile(numbers))
    figure.savefig(destination, format=file_type, bbox_inches="tight", pad_inches=0.06)
