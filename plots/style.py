"""Colours and marks. A hue always means a variant; transfers differ in shade, dashes and marker."""

import itertools
import logging
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib import colors, font_manager

INK, MUTED, RULE, STRIPE, ALARM = "#1d2733", "#5b6673", "#dde1e6", "#f4f5f7", "#a8071a"
FONT_SIZE = 7.0

# Okabe and Ito's palette, then Paul Tol's muted one: colour-blind readers can tell the hues of each apart.
VARIANT_COLOURS = {
    "cuda": "#0072B2",
    "cuda-naive": "#56B4E9",
    "cpu": "#E69F00",
    "openacc": "#009E73",
    "omp-target": "#CC79A7",
    "opencl": "#D55E00",
    "cuda-roundtrip": "#332288",
    "cub": "#882255",
    "cublas": "#44AA99",
    "cufft": "#AA4499",
    "opencv": "#999933",
    "reference": "#000000",
    "imported": "#4a5a6a",
}
SPARE_COLOURS = ("#117733", "#CC6677", "#DDCC77", "#661100", "#6699CC", "#88CCEE")

# Marker, dashes, and how far towards white (or, if negative, black) the variant's colour goes.
TRANSFERS: dict[str, tuple[str, Any, float]] = {
    "pageable": ("s", "-", 0.5),
    "pinned": ("o", "-", 0.0),
    "zero-copy": ("^", (0, (4, 1.5)), -0.55),
    "managed": ("D", (0, (1, 1.2)), 0.25),
    "overlapped": ("v", (0, (5, 1.2, 1, 1.2)), -0.25),
    "system": ("P", (0, (2, 2)), 0.4),
}

FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback")


def configure(variants: Iterable[str]) -> None:
    """Sets matplotlib up whatever the user's own settings say, and gives colours to the user's variants."""
    VARIANT_COLOURS.update(zip(sorted(set(variants) - set(VARIANT_COLOURS)), itertools.cycle(SPARE_COLOURS)))
    installed = {font.name for font in font_manager.fontManager.ttflist}
    matplotlib.rcdefaults()
    settings: dict[Any, Any] = {
        "font.family": ["sans-serif", *(name for name in FALLBACK_FONTS if name in installed)],
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "font.size": FONT_SIZE,
        # Users' names may hold dollar signs, which must not start mathematics.
        "text.parse_math": False,
        "text.color": INK,
        "text.hinting": "no_hinting",
        # Publishers refuse the default Type 3 fonts.
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "warpmark",
        "axes.axisbelow": True,
        "axes.edgecolor": MUTED,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": RULE,
        "grid.linewidth": 0.5,
        "lines.linewidth": 1.0,
        "lines.markersize": 4.5,
    }
    for axis in ("xtick", "ytick"):
        settings |= {f"{axis}.color": MUTED, f"{axis}.labelsize": 6.5}
        settings |= {f"{axis}.major.size": 2, f"{axis}.major.width": 0.5, f"{axis}.major.pad": 2}
    matplotlib.rcParams.update(settings)
    # The page and the SVG files show such a letter in the reader's own fonts.
    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
    logging.getLogger("fontTools").setLevel(logging.ERROR)


def colour_of(variant: str) -> str:
    return VARIANT_COLOURS.get(variant, INK)


def shade(colour: str, amount: float) -> str:
    end = 1.0 if amount > 0 else 0.0
    red, green, blue = (part + (end - part) * abs(amount) for part in colors.to_rgb(colour))
    return colors.to_hex((red, green, blue))


def transfer_line(transfer: str, colour: str) -> dict[str, Any]:
    marker, dashes, amount = TRANSFERS.get(transfer, ("X", "-", -0.8))
    return {"color": shade(colour, amount), "marker": marker, "linestyle": dashes, "markersize": 2.4}


def in_transfer_order(names: Iterable[str]) -> list[str]:
    order = list(TRANSFERS)
    return sorted(set(names), key=lambda name: (order.index(name) if name in order else len(order), name))
