"""The row charts: speedups, plain times, machines, programming models and energy."""

from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from plots.rows import RowChart, describe_case
from plots.sheet import Row, Sheet, dot, group_by, linear_scale, variant_legend
from plots.style import INK, MUTED
from plots.units import format_count, format_metric, format_ratio, format_seconds

BOTH_TIMES: dict[str, Artist] = {"end to end": dot(INK), "compute alone": dot(INK, markerfacecolor="white")}
PRECISIONS = {"all": "All workloads", "fp32": "FP32", "fp64": "FP64", "integer": "Integer", "other": "Other"}


def interval_legend(rows: list[Row], key: str) -> dict[str, Artist]:
    has_any = any(row[f"{key}_low"] for row in rows)
    return {"95% interval": Line2D([], [], color=INK, linewidth=0.8)} if has_any else {}


def pairs(chart: RowChart, width: float, label: str, has_compute: bool = True) -> None:
    """End to end beside compute alone, as dots and as numbers."""
    axes = chart.log_panel(width, label, ["speedup_total", "speedup_compute"], format_ratio)
    if has_compute:
        chart.dots(axes, "speedup_compute", hollow=True, shift=0.025)
    chart.dots(axes, "speedup_total", shift=-0.025 if has_compute else 0)
    chart.numbers("end\nto end", 0.48, "speedup_total", format_ratio, weight="bold")
    if has_compute:
        chart.numbers("compute\nalone", 0.54, "speedup_compute", format_ratio)


def draw_speedup(sheet: Sheet, rows: list[Row]) -> str:
    sheet.legend(BOTH_TIMES | interval_legend(rows, "speedup_total") | variant_legend(rows))
    workloads = sorted(group_by(rows, "workload"), key=lambda own: -max(row["speedup_total"] for row in own))
    ordered = [row for own in workloads for row in sorted(own, key=lambda row: -row["speedup_total"])]
    chart = RowChart(sheet, [("", ordered)], lambda row: row["problem"])
    pairs(chart, chart.room(1.8), "speed over the fastest CPU case (log scale)")
    chart.left += 0.1
    chart.column("best\ntransfer", 0.68, lambda row: row["transfer"] or "", "left", color=MUTED)
    return (
        "Each problem's fastest verified GPU case against the fastest CPU case of the same run. Right of 1x "
        "the GPU is faster. End to end includes the copies; compute alone has the data on the card already. "
        "Intervals are Welch's, on the logarithms of the processes' medians."
    )


def draw_times(sheet: Sheet, rows: list[Row]) -> str:
    sheet.legend(variant_legend(rows) | interval_legend(rows, "total"))
    chart = RowChart(sheet, [("", rows)], lambda row: row["problem"], widest=3.4)
    has_variants = any(row["variant"] != "imported" for row in rows)
    width = chart.room(1.75 if has_variants else 0.6)
    chart.dots(chart.log_panel(width, "time (log scale)", ["total"], format_seconds, None), "total")
    chart.numbers("time", 0.6, "total", format_seconds)
    if has_variants:
        chart.left += 0.1
        chart.column("fastest case", 1.05, describe_case, "left", color=MUTED)
    return (
        "Each problem's fastest case, end to end. Where several processes were timed, the interval is "
        "Student's, on the logarithms of their medians."
    )


def compare_machines(sheet: Sheet, groups: list[tuple[str, list[Row]]], label: str) -> str:
    rows = [row for _, own in groups for row in own]
    first = rows[0]
    has_compute = first["side"] == "gpu"
    legend = (BOTH_TIMES if has_compute else {}) | interval_legend(rows, "speedup_total")
    sheet.legend(legend | (variant_legend(rows) if "variant" in first else {}))
    values = {"per_joule_ratio": "results\nper joule", "per_money_ratio": "results\nper price"}
    values = {key: title for key, title in values.items() if any(row[key] for row in rows)}
    chart = RowChart(sheet, groups, lambda row: row[label], widest=2.5)
    width = chart.room(0.48 + 0.54 * (has_compute + len(values)))
    pairs(chart, width, "speed over the reference (log scale)", has_compute)
    for key, title in values.items():
        chart.numbers(title, 0.54, key, format_ratio)
    return (
        f"Above 1x is better than the reference, {first['reference']}. Each workload counts once, with each "
        "machine's best case of one problem, among the cases that all the machines share. Intervals "
        "are Welch's, and cover the scatter of processes, not the choice of workloads. "
        + ("Joules are the card's alone. " if "per_joule_ratio" in values else "")
        + (
            f"Results per price are relative to {first['money_reference']}."
            if "per_money_ratio" in values
            else ""
        )
    )


def draw_machines(sheet: Sheet, rows: list[Row]) -> str:
    def heading(row: Row) -> str:
        return f"{PRECISIONS[row['precision']]} ({row['workloads']})"

    groups = [(heading(own[0]), own) for own in group_by(rows, "precision")]
    return "Ratios of geometric means of absolute times, over as many workloads as each heading says. " + (
        compare_machines(sheet, groups, "machine")
    )


def draw_machines_by_workload(sheet: Sheet, rows: list[Row]) -> str:
    groups = [
        (f"{own[0]['machine']} against {own[0]['reference']}", own) for own in group_by(rows, "machine")
    ]
    return compare_machines(sheet, groups, "problem")


def draw_models(sheet: Sheet, rows: list[Row]) -> str:
    chart = RowChart(
        sheet, [(own[0]["problem"], own) for own in group_by(rows, "problem")], lambda row: row["variant"]
    )
    bases = {"over_naive": "cuda-naive", "over_tuned": "tuned cuda"}
    bases = {key: name for key, name in bases.items() if any(row[key] for row in rows)}
    has_lines = any(row["lines"] is not None for row in rows)
    chart.numbers("compute", 0.6, "compute", format_seconds)
    chart.left += 0.1
    width = chart.room(0.55 * len(bases) + 0.5 * has_lines, len(bases))
    for key, name in bases.items():
        axes = chart.log_panel(width, f"time over {name} (log scale)", [key], format_ratio)
        chart.dots(axes, key)
        chart.numbers(f"over\n{name.removeprefix('cuda-').removesuffix(' cuda')}", 0.45, key, format_ratio)
        chart.left += 0.1
    if has_lines:
        chart.numbers("own\nlines", 0.5, "lines", format_count)
    return (
        "Compute time on the GPU; left of 1x is faster. cuda-naive and the other models launch the same "
        "element-wise source, and cuda is written for the card. Own lines are those that only this model "
        "needs for this workload, beside its launcher. Bars are Welch's 95% intervals."
    )


def draw_energy(sheet: Sheet, rows: list[Row]) -> str:
    def joules(value: float) -> str:
        return format_metric(value, "J")

    limits = {row["power_limit_watts"] for row in rows} - {None}
    limit_line = {"power limit": Line2D([], [], color=INK, linestyle="--", linewidth=0.8)}
    sheet.legend(variant_legend(rows) | (limit_line if limits else {}))
    chart = RowChart(sheet, [("", rows)], lambda row: row["problem"], widest=2.35)
    width = chart.room(2.05, 2)
    chart.dots(chart.log_panel(width, "energy of one run (log scale)", ["joules"], joules, None), "joules")
    chart.numbers("energy", 0.5, "joules", joules)
    chart.left += 0.05
    axes = chart.panel(width, "mean power (W)")
    end = 1.05 * max([1.0, *limits, *(row["watts"] or 0 for row in rows)])
    linear_scale(axes.xaxis, 0, end, format_count, 4)
    chart.bars(axes, "watts")
    for limit in limits:
        axes.axvline(limit, color=INK, linestyle="--", linewidth=0.8)
    chart.numbers("watts", 0.35, "watts", format_count)
    chart.column(
        "results\nper joule",
        1.15,
        lambda row: format_count(row["per_joule"], row["unit"]) if row["per_joule"] else "",
    )
    return (
        "Each problem's fastest GPU case, end to end, from the card's own energy counter over one window of "
        "repeated runs, so there is no interval. The host's energy is not counted."
    )
