"""Figures for people."""

TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def time_unit(seconds: float) -> tuple[float, str]:
    return next((unit for unit in TIME_UNITS if abs(seconds) >= unit[0]), TIME_UNITS[-1])


def digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, name = time_unit(seconds)
    return f"{digits(seconds / scale)} {name}" if seconds else "0"


def format_ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{digits(ratio)}x"


def format_percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}%"
