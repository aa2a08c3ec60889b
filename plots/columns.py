"""What the page's tables are made of: cells, and columns that make one from each row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from plots import units
from plots.sheet import Format, Row, group_by


@dataclass(frozen=True)
class Cell:
    text: str = ""
    #: What the column sorts by, if not the text.
    value: float | None = None
    detail: str = ""
    note: str = ""
    colour: str = ""
    line: str = ""


@dataclass(frozen=True)
class Column:
    title: str
    cell: Callable[[Row], Cell]
    #: Its CSS classes: `number`, `text`, `name` for long text, or `choice` for a few values to pick from.
    kind: str = "number"


@dataclass
class Table:
    name: str
    section: str
    title: str
    columns: list[Column]
    is_open: bool = True
    order: Callable[[Row], Any] | None = None
    rows: list[tuple[str, list[Cell]]] = field(default_factory=list)

    def fill(self, rows: list[Row]) -> "Table":
        """Drops the columns that would be empty."""
        rows = sorted(rows, key=self.order) if self.order else rows
        filled = [(column, [column.cell(row) for row in rows]) for column in self.columns]
        filled = [
            (column, cells) for column, cells in filled if any(cell.text or cell.line for cell in cells)
        ]
        self.columns = [column for column, _ in filled]
        self.rows = [
            (row.get("status", ""), [cells[at] for _, cells in filled]) for at, row in enumerate(rows)
        ]
        return self


def text(title: str, key: str, kind: str = "text", length: int | None = None) -> Column:
    return Column(title, lambda row: Cell("" if row.get(key) is None else str(row[key])[:length]), kind)


def number(title: str, key: str, form: Format, detail: Callable[[Row], str] = lambda _: "") -> Column:
    return Column(
        title, lambda row: Cell() if row[key] is None else Cell(form(row[key]), row[key], detail(row))
    )


def ranged(title: str, key: str, form: Format) -> Column:
    def interval(row: Row) -> str:
        low, high = row[f"{key}_low"], row[f"{key}_high"]
        return f"{form(low)} to {form(high)}" if low and high else ""

    return number(title, key, form, interval)


def rate(title: str, key: str, unit: Callable[[Row], str]) -> Column:
    return Column(
        title, lambda row: Cell(units.format_rate(row[key], unit(row)), row[key]) if row[key] else Cell()
    )


def pivot(
    rows: list[Row], down: str, across: str, cell: Callable[[Row], Cell]
) -> tuple[list[Column], list[Row]]:
    """Gives a row for each value of `down`, and a column for each value of `across`."""

    def column(name: str) -> Column:
        return Column(name, lambda row: cell(row["cells"][name]) if name in row["cells"] else Cell())

    turned = [
        {down: own[0][down], "cells": {row[across]: row for row in own}} for own in group_by(rows, down)
    ]
    return [column(own[0][across]) for own in group_by(rows, across)], turned
