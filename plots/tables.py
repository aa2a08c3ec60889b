"""The page's tables: which columns each shows."""

from plots import units
from plots.columns import Cell, Column, Table, number, pivot, ranged, rate, text
from plots.history import sparkline
from plots.rows import describe_case
from plots.sheet import Row
from plots.style import colour_of


def crossing(title: str, start: str) -> Column:
    def cell(row: Row) -> Cell:
        size, largest = row[f"{start}_bytes"], row["largest_bytes"]
        if size is None:
            limit = f", for lack of {row['limit']}" if row["limit"] in ("memory", "time") else ""
            won = row[f"{start}_largest_win"]
            text = f"only up to {units.format_bytes(won)}" if won else "never"
            return Cell(text, 1e30, f"tried up to {units.format_bytes(largest)}{limit}" if largest else "")
        return Cell("every size tried" if row[f"{start}_at_smallest"] else units.format_bytes(size), size)

    return Column(title, cell)


def reuses(title: str, key: str) -> Column:
    return Column(
        title, lambda row: Cell("never", 1e30) if row[key] is None else Cell(f"{row[key]:,.0f}", row[key])
    )


def variant_cell(row: Row) -> Cell:
    return Cell() if row["variant"] == "imported" else Cell(row["variant"], colour=colour_of(row["variant"]))


def problem_cell(row: Row) -> Cell:
    detail = row["case"] if row["case"] != row["problem"] else ""
    return Cell(row["problem"], detail=detail, note=row.get("notes") or "")


def how_cell(row: Row) -> Cell:
    return Cell(describe_case(row | {"variant": "", "transfer": row.get("transfer")}))


PROBLEM = Column("problem", problem_cell, "name")
CASE = text("case", "case", "name")
VARIANT = Column("variant", variant_cell, "choice")
HOW = Column("transfer or threads", how_cell, "choice")
STATUSES = ("wrong", "failed", "ok", "skipped")

MEANINGS = {
    "memory": "memory, read",
    "copy": "memory, copy",
    "l2": "L2 cache",
    "fp32": "FP32",
    "fp64": "FP64",
    "int32": "INT32",
    "byte_sad": "packed byte differences",
    "gemm_fp64": "matrix product, FP64",
    "gemm_fp32": "matrix product, FP32",
    "gemm_tf32": "matrix product, TF32",
    "gemm_bf16": "matrix product, BF16",
    "fft": "FFT",
    "launch": "launch latency",
}
SIDES = {"gpu": "GPU", "cpu": "CPU", "core": "One core's"}
ROUTES = {"h2d": "to the card", "d2h": "to the host", "both": "both ways"}


def describe_ceiling(name: str) -> tuple[tuple[int, int], str]:
    """Its place in the table, and its name for people."""
    side, *parts = name.split(".")
    if side in SIDES and len(parts) == 1 and parts[0] in MEANINGS:
        return (
            list(SIDES).index(side),
            list(MEANINGS).index(parts[0]),
        ), f"{SIDES[side]} {MEANINGS[parts[0]]}"
    if side == "link" and len(parts) > 1 and parts[1] in ROUTES:
        what = "latency" if parts[-1] == "latency" else "bandwidth"
        return (
            3 + (what == "latency"),
            list(ROUTES).index(parts[1]),
        ), f"Link {what} {ROUTES[parts[1]]}, {parts[0]}"
    return (5, 0), name


def ceilings_table(rows: list[Row]) -> Table:
    def cell(row: Row) -> Cell:
        if row["rate"] is None:
            return Cell()
        shown = (
            units.format_seconds(row["latency"])
            if row["latency"]
            else units.format_rate(row["rate"], row["unit"])
        )
        return Cell(
            shown, row["rate"], f"{units.format_ratio(row['speedup'])} as fast" if row["speedup"] else ""
        )

    columns, turned = pivot(rows, "ceiling", "machine", cell)
    names = Column("ceiling", lambda row: Cell(describe_ceiling(row["ceiling"])[1]), "text")
    table = Table("ceilings", "ceilings", "Measured ceilings", [names, *columns])
    return table.fill(sorted(turned, key=lambda row: describe_ceiling(row["ceiling"])))


def lines_table(rows: list[Row]) -> Table:
    columns, turned = pivot(rows, "part", "model", lambda row: Cell(f"{row['lines']:,.0f}", row["lines"]))
    title = "Source lines: each model's launcher, what it needs for a workload, and what the models share"
    table = Table("model-lines", "models", title, [text("part", "part"), *columns])
    return table.fill(sorted(turned, key=lambda row: row["part"] != "launcher"))


def plain_tables(machine: list[Column]) -> list[Table]:
    """`machine` is the column of machines, if there are several."""
    seconds, ratio = units.format_seconds, units.format_ratio
    compared = [
        number("end to end", "total", seconds),
        ranged("speed", "speedup_total", ratio),
        number("compute", "compute", seconds),
        ranged("speed in compute", "speedup_compute", ratio),
        number("results per joule", "per_joule_ratio", ratio),
        number("results per price", "per_money_ratio", ratio),
    ]
    side = text("side", "side", "choice")
    return [
        Table(
            "overall",
            "machines",
            "Geometric means of the times, and their ratios to the reference",
            [
                *machine,
                side,
                text("precision", "precision", "choice"),
                number("workloads", "workloads", str),
                *compared,
            ],
            False,
        ),
        Table(
            "best-cases",
            "machines",
            "The best case of each workload, which the means are made of",
            [*machine, PROBLEM, VARIANT, HOW, *compared],
            False,
        ),
        Table(
            "shared-cases",
            "machines",
            "Every shared case against the reference",
            [
                *machine,
                CASE,
                number("end to end", "total", seconds),
                number("on the reference", "reference_total", seconds),
                number("speed", "speedup_total", ratio),
                number("speed in compute", "speedup_compute", ratio),
            ],
            False,
        ),
        Table(
            "left-out",
            "machines",
            "Cases left out, and the machines that lack a time for them",
            [*machine, CASE, text("why", "why", "name")],
            False,
        ),
        Table(
            "value",
            "machines",
            "Results per unit of money, end to end",
            [
                *machine,
                PROBLEM,
                VARIANT,
                HOW,
                rate("rate", "rate", lambda row: f"{row['unit']}/s"),
                number("price", "price", units.digits),
                rate("per unit of money", "per_money", lambda row: f"{row['unit']}/s"),
            ],
            False,
        ),
        Table(
            "break-even",
            "sizes",
            "The size from which the GPU wins, and the uses of resident data that repay one copy",
            [
                *machine,
                text("problem", "problem", "choice"),
                VARIANT,
                text("transfer", "transfer", "choice"),
                crossing("steady state", "steady"),
                crossing("first call", "first_call"),
                reuses("reuses", "reuses"),
                reuses("reuses on a first call", "first_call_reuses"),
                number("counted at", "reuses_at_bytes", units.format_bytes),
            ],
        ),
        Table(
            "probes",
            "ceilings",
            "Every probe but the link's",
            [
                *machine,
                text("probe", "probe", "choice"),
                text("settings", "params", "name"),
                VARIANT,
                HOW,
                rate("rate", "rate", lambda row: row["unit"]),
                number("time", "seconds", seconds),
            ],
            False,
        ),
        Table(
            "changes",
            "history",
            "Change points, newest first",
            [
                *machine,
                text("date", "started", length=10),
                text("last commit before", "last_commit_before", length=12),
                text("first commit after", "commit", length=12),
                number("change", "ratio", units.format_change),
                text("in", "figure", "choice"),
                text("suite", "suite", "choice"),
                CASE,
            ],
        ),
        Table(
            "series",
            "history",
            "Every series",
            [
                *machine,
                CASE,
                text("suite", "suite", "choice"),
                Column(
                    "time over the runs",
                    lambda row: Cell(
                        value=row["net_ratio"],
                        colour=colour_of(row["variant"]),
                        line=sparkline(row["seconds"]),
                    ),
                ),
                number("runs", "points", str),
                number("level", "level", seconds),
                number("noise", "noise", units.format_percent),
                number("changes", "changes", str),
                number(
                    "since the first level",
                    "net_ratio",
                    lambda value: "" if value == 1 else units.format_change(value),
                ),
            ],
            False,
            lambda row: -row["net_ratio"],
        ),
        Table(
            "cases",
            "cases",
            "The newest result of each case, failures first",
            [
                Column("status", lambda row: Cell(row["status"], STATUSES.index(row["status"])), "choice"),
                *machine,
                PROBLEM,
                VARIANT,
                HOW,
                ranged("end to end", "total", seconds),
                number("compute", "compute", seconds),
                number("copy overhead", "copy_overhead", units.format_percent),
                number("speedup", "speedup_total", ratio),
                number("in compute", "speedup_compute", ratio),
                number("of the program", "speedup_program", ratio),
                rate("rate", "rate", lambda row: row["rate_unit"]),
                number("share of roof", "share", units.format_percent, lambda row: row["bound"] or ""),
            ],
            True,
            lambda row: STATUSES.index(row["status"]),
        ),
    ]


def make_tables(document: Row) -> list[Table]:
    found: dict[str, list[Row]] = dict(document["tables"])
    if "changes" in found:
        found["changes"] = sorted(found["changes"], key=lambda row: row["started"], reverse=True)
    machine = [text("machine", "machine", "choice machine")] if len(document["machines"]) > 1 else []
    pivoted = [
        make(found[name])
        for name, make in (("ceilings", ceilings_table), ("model-lines", lines_table))
        if name in found
    ]
    return pivoted + [table.fill(found[table.name]) for table in plain_tables(machine) if table.name in found]
