"""Which reductions each programming model gets right, and how fast."""

import math

from plots.sheet import INNER, MARGIN, Row, Sheet, group_by, width_of
from plots.style import ALARM, INK, MUTED, STRIPE, colour_of, shade

ROW, GAP, SIZE = 0.135, 0.2, 6.0
# From the outermost loop in, then across loops.
LEVELS = ("gang", "worker", "vector")


def draw_cell(sheet: Sheet, left: float, top: float, width: float, row: Row, fastest: float) -> None:
    rate = row["bytes_per_second"]
    if row["status"] in ("wrong", "failed"):
        text, fill, ink = row["status"], ALARM, "white"
    elif row["status"] == "skipped":
        text, fill, ink = "skip", "white", MUTED
    elif rate is None:
        text, fill, ink = "ok", STRIPE, INK
    else:
        # Two decades of speed go from nearly white to half the colour, which keeps the text legible.
        text = f"{rate / 1e9:.0f}" if rate >= 9.95e9 else f"{rate / 1e9:.2g}" if rate >= 1e8 else "<0.1"
        fill, ink = shade(colour_of(row["variant"]), min(0.95, 0.45 + 0.25 * math.log10(fastest / rate))), INK
    sheet.box(left + 0.008, top + 0.008, width - 0.016, ROW - 0.016, fill)
    sheet.text(left + width / 2, top + ROW / 2, text, width, SIZE, ha="center", color=ink)


def draw_reductions(sheet: Sheet, rows: list[Row]) -> str:
    kinds = sorted({(row["op"], row["type"]) for row in rows})
    levels = sorted(
        {row["level"] for row in rows}, key=lambda name: ([*LEVELS, name].index(name), name == "all", name)
    )
    fastest = max(row["bytes_per_second"] or 0 for row in rows)
    labels = min(1.5, max(width_of(" ".join(kind), SIZE) for kind in kinds)) + 0.08
    models = group_by(rows, "model")
    across = max(1, min(len(models), int((INNER - labels + GAP) / (0.34 * len(levels) + GAP))))
    pitch = (INNER - labels + GAP) / across
    cell = min(0.8, (pitch - GAP) / len(levels))
    headings = [level.replace("-", "-\n").replace("+", "+\n").split("\n") for level in levels]
    above = 0.22 + 0.1 * max(map(len, headings))
    for first in range(0, len(models), across):
        top = sheet.top + above
        for number, kind in enumerate(kinds):
            sheet.text(MARGIN, top + ROW * (number + 0.5), " ".join(kind), labels, SIZE)
        for number, own in enumerate(models[first : first + across]):
            left = MARGIN + labels + number * pitch
            sheet.text(left, sheet.top + 0.08, own[0]["model"], pitch - GAP, weight="bold")
            for column, lines in enumerate(headings):
                for line, text in enumerate(reversed(lines)):
                    x, y = left + cell * (column + 0.5), top - 0.07 - 0.1 * line
                    sheet.text(x, y, text, cell - 0.01, 5.5, ha="center", color=MUTED)
            for row in own:
                x, y = (
                    left + cell * levels.index(row["level"]),
                    top + ROW * kinds.index((row["op"], row["type"])),
                )
                draw_cell(sheet, x, y, cell, row, fastest)
        sheet.top = top + ROW * len(kinds) + 0.12
    return (
        "Numbers are GB/s of compute alone, without intervals, for each operation and type at each level of "
        "a loop nest; darker is faster. A cell is wrong or failed if any size or transfer of it was, ok if "
        "it was verified only at another size, and empty if it was not run."
    )
