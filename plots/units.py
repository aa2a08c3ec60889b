"""Figures for people: three significant digits and a unit."""

TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""))
SMALL_PREFIXES = ((1e-3, "m"), (1e-6, "µ"), (1e-9, "n"))


def unit_for(value: float, units: tuple[tuple[float, str], ...]) -> tuple[float, str]:
    return next((unit for unit in units if abs(value) >= 0.9995 * unit[0]), units[-1])


def digits(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def format_seconds(seconds: float) -> str:
    scale, name = unit_for(seconds, TIME_UNITS)
    return f"{digits(seconds / scale)} {name}" if seconds else "0"


def format_metric(value: float, unit: str) -> str:
    """Such as `1.5 GB/s`, for a unit's symbol."""
    scale, prefix = unit_for(value, PREFIXES + SMALL_PREFIXES)
    return f"{digits(value / scale)} {prefix}{unit}"


def format_bytes(count: float) -> str:
    return format_metric(count, "B")


def format_count(value: float, noun: str = "") -> str:
    """Such as `1.5M frames/s`, for a unit that is a word."""
    scale, prefix = unit_for(value, PREFIXES if not noun.startswith("GB") else PREFIXES[-1:])
    return f"{digits(value / scale)}{prefix} {noun}".strip()


def format_rate(rate: float, unit: str) -> str:
    if unit == "1/s":
        return f"{format_seconds(1 / rate)} each"
    symbol = {"B/s": "B/s", "op/s": "OP/s"}.get(unit)
    return format_metric(rate, symbol) if symbol else format_count(rate, unit)


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2g}x" if ratio < 0.95 else f"{digits(ratio)}x"


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:,.{1 if abs(fraction) < 0.0995 else 0}f}%"


def format_change(ratio: float) -> str:
    return f"{100 * (ratio - 1):+.1f}%" if ratio < 3 else format_ratio(ratio)
