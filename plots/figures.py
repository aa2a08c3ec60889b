"""Draws each of the report's figures, and saves it in every format."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from plots import ratios
from plots.breakdown import draw_breakdown
from plots.curves import draw_link, draw_sizes
from plots.history import draw_history
from plots.reductions import draw_reductions
from plots.roofline import draw_roofline
from plots.sheet import Row, Sheet

# By kind: the page's section, the title, and what draws the rows and returns the start of the caption.
KINDS: dict[str, tuple[str, str, Callable[[Sheet, list[Row]], str]]] = {
    "speedup": ("speedup", "Speedup of the GPU over the CPU", ratios.draw_speedup),
    "times": ("speedup", "Time of each problem", ratios.draw_times),
    "breakdown": ("breakdown", "Where the time goes", draw_breakdown),
    "sizes": ("sizes", "Time against size", draw_sizes),
    "link": ("ceilings", "Bandwidth against transfer size", draw_link),
    "roofline": ("roofline", "Roofline of the GPU", draw_roofline),
    "cpu-roofline": ("roofline", "Roofline of the CPU", draw_roofline),
    "energy": ("energy", "Energy of the card", ratios.draw_energy),
    "models": ("models", "Model against model", ratios.draw_models),
    "reductions": ("reductions", "Reductions under each model", draw_reductions),
    "history": ("history", "History", draw_history),
}
for prefix, subject in {
    "": "GPU against GPU",
    "cpu-": "CPU against CPU",
    "imported-": "Imported results",
}.items():
    KINDS[f"{prefix}machines"] = ("machines", f"{subject}, overall", ratios.draw_machines)
    KINDS[f"{prefix}machines-by-workload"] = (
        "machines",
        f"{subject}, by workload",
        ratios.draw_machines_by_workload,
    )

# No dates, so that the same results give the same files.
FORMATS: dict[str, dict[str, Any]] = {
    "png": {"dpi": 200, "pil_kwargs": {"compress_level": 4}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def title_of(figure: Row) -> str:
    machine = f": {figure['machine']}" if figure["machine"] else ""
    page = f" ({figure['page']} of {figure['pages']})" if figure["pages"] > 1 else ""
    return f"{KINDS[figure['kind']][1]}{machine}{page}"


def draw(figure: Row) -> Figure:
    sheet = Sheet(title_of(figure))
    explanation = KINDS[figure["kind"]][2](sheet, figure["rows"])
    return sheet.finish(f"{explanation} {figure['note'] or ''} {figure['method']}")


def save(figure: Row, stem: Path) -> None:
    drawn = draw(figure)
    for suffix, options in FORMATS.items():
        drawn.savefig(f"{stem}.{suffix}", **options)


def save_all(figures: dict[str, Row], folder: Path) -> None:
    stems = [folder / name for name in figures]
    workers = max(1, min(len(figures), len(os.sched_getaffinity(0)), 8))
    try:
        # Forked workers keep the libraries and the style that are loaded here.
        pool: Executor = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
    except (OSError, NotImplementedError):
        # Some containers have no shared memory for a pool's locks.
        pool = ThreadPoolExecutor(1)
    with pool:
        list(pool.map(save, figures.values(), stems))
