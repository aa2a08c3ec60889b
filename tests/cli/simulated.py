"""Made-up run documents with every kind of data that a report shows. No figure here is a measurement."""

import itertools
import json
import math
import random
from datetime import date, timedelta

# Workload: unit, arithmetic, operations per byte, share of the roof, and the choices of its main parameter.
WORKLOADS = {
    "triad": ("GB", "fp32", 0.17, 0.97, {}),
    "hydro": ("cell steps", "fp64", 900, 0.35, {}),
    "snn": (
        "updates",
        "fp32",
        120,
        0.5,
        {"model": ["izhikevich", "wilson", "morris-lecar", "hodgkin-huxley"]},
    ),
    "motion": ("frames", "byte_sad", 1400, 0.78, {"search": ["full", "diamond"]}),
    "linreg": ("rows", "fp64", 4, 0.92, {"conditioning": ["well", "ill"]}),
    "dijkstra": ("rounds", "int32", 0.5, 0.02, {"matrix": ["transfer", "device"]}),
    "perfusion": ("voxels", "fp32", 30, 0.45, {"aif": ["phantom", "phantom-local"]}),
    "sssp": ("arcs", "int32", 0.3, 0.04, {"graph": ["grid", "kron", "dense"]}),
    "tsunami": ("cell steps", "fp64", 500, 0.3, {}),
    "polarization": ("frames", "fp32", 6, 0.8, {"bits": ["eight", "sixteen"]}),
}
PORTABLE = ("triad", "hydro", "snn", "tsunami")
MODELS = {"cuda-naive": 2.0, "openacc": 3.1, "omp-target": 7.0, "opencl": 2.2}
SIZES = {"small": 1e6, "medium": 6e7, "large": 2e9}
LINK = {"pageable": 7e9, "pinned": 46e9, "zero-copy": 40e9, "managed": 9e9, "overlapped": 50e9}
CEILINGS = {"gpu.memory": 3.09e12, "gpu.fp32": 65e12, "gpu.fp64": 33e12, "gpu.int32": 32e12}
CEILINGS |= {
    "gpu.byte_sad": 66e12,
    "gpu.launch": 1e5,
    "cpu.memory": 1.5e11,
    "cpu.fp32": 2e12,
    "cpu.fp64": 1e12,
}


def make_case(workload, variant, transfer, total, compute=None, params=None, scatter=0.01, **more):
    """`total` may be a status in place of a time. Its three processes scatter by the given share."""
    params = params or {"n": 4}
    problem = f"{workload}/{','.join(f'{key}={value}' for key, value in sorted(params.items()))}"
    case = {
        "name": "/".join(filter(None, (problem, variant, transfer))),
        "workload": workload,
        "variant": variant,
        "transfer": transfer,
        "threads": None if transfer else 16,
        "params": params,
        "problem": problem,
        "version": {"workload": 1, "timing": 1},
    }
    if isinstance(total, str):
        return case | {"status": total, "reason": f"<i>made {total}</i>", "seconds": None} | more
    seconds = {"total": total, "compute": compute or total}
    medians = {key: [time * math.exp(scatter * side) for side in (-1, 0, 1)] for key, time in seconds.items()}
    interval = {key: [time / (1 + 3 * scatter), time * (1 + 3 * scatter)] for key, time in seconds.items()}
    if transfer:
        rest = total - seconds["compute"]
        shares = (0.7, 0.25, 0.05) if transfer in ("pageable", "pinned") else (0, 0, 1)
        seconds |= {key: rest * share for key, share in zip(("h2d", "d2h", "other"), shares, strict=True)}
        case["copy_overhead"] = rest / total
    return case | {"status": "ok", "seconds": seconds, "medians": medians, "interval": interval} | more


def make_run(cases, machine="lab", night=0, **more):
    """Gives the GPU cases their speedups."""
    baselines = {case["problem"]: case for case in cases if case["variant"] == "cpu" and case["seconds"]}
    for case in cases:
        if case["seconds"] and (baseline := baselines.get(case["problem"])):
            case["speedup"] = {
                key: baseline["seconds"]["total"] / case["seconds"][key] for key in ("total", "compute")
            }
            case["speedup"]["baseline"] = {"name": baseline["name"], "variant": "cpu", "threads": 16}
    lines = {
        model: dict.fromkeys(PORTABLE, 0) | {"launcher": 60 + 20 * len(model)}
        for model in ("cuda", "openacc", "omp-target", "opencl")
    }
    lines |= {"cuda-tuned": dict.fromkeys(PORTABLE, 240), "shared": dict.fromkeys(PORTABLE, 180)}
    run = {
        "id": f"{random.Random(f'{machine}{night}').getrandbits(64):016x}",
        "started": f"{date(2026, 1, 1) + timedelta(night)}T03:00:00Z",
        "commit": commit_of(night),
        "branch": "main",
        "suite": "nightly",
        "machine": {
            "name": machine,
            "gpu": {"name": f"Card of {machine}", "driver": "580"},
            "cpu": {"model": "Some CPU", "usable_cores": 16},
        },
        "software": {
            "warpmark": "0.1.0",
            "compiler": "GCC 12.2",
            "cuda_compiler": "nvcc 13.0",
            "model_lines": lines,
        },
    }
    return {"format": 1, "run": run | more, "cases": cases}


def commit_of(night):
    return f"{random.Random(night).getrandbits(160):040x}"


def times_of(workload, choice, size, transfer, speed=1.0):
    """CPU, end to end, and compute."""
    _, arithmetic, intensity, share, _ = WORKLOADS[workload]
    roof = max(size / CEILINGS["gpu.memory"], size * intensity / CEILINGS[f"gpu.{arithmetic}"])
    compute = 4e-6 + roof * (1 + 0.6 * choice) / share / speed ** (1.3 if intensity < 10 else 0.3)
    return (
        2e-6 + (compute - 4e-6) * (25 if share > 0.1 else 2) * speed**0.5,
        2e-5 + compute + size / LINK[transfer],
        compute,
    )


def workload_cases(names=WORKLOADS, sizes=SIZES, speed=1.0):
    cases = []
    for workload, size in itertools.product(names, sizes):
        unit, arithmetic, intensity, _, choices = WORKLOADS[workload]
        count = SIZES[size]
        for choice, setting in enumerate([{key: value} for key in choices for value in choices[key]] or [{}]):
            work = {
                "bytes": count,
                "operations": count * intensity,
                "units": count / 1e3,
                "arithmetic": arithmetic,
            }
            shared = {
                "params": setting | {"n": int(count)},
                "size": size,
                "work": work,
                "throughput": {"unit": f"{unit}/s"},
            }
            for transfer in LINK:
                cpu, total, compute = times_of(workload, choice, count, transfer, speed)
                watts = 120 + 400 * compute / total
                energy = {
                    "joules": watts * total,
                    "watts": watts,
                    "power_limit_watts": 700,
                    "window_seconds": 1,
                }
                cases.append(
                    make_case(
                        workload, "cuda", transfer, total, compute, model="cuda", energy=energy, **shared
                    )
                )
            cases.append(make_case(workload, "cpu", None, cpu, scatter=0.04, **shared))
            for variant, factor in MODELS.items() if workload in PORTABLE else ():
                model = variant.removesuffix("-naive")
                slower = compute * factor ** (0.2 if workload == "triad" else 1)
                cases.append(
                    make_case(
                        workload,
                        variant,
                        "pinned",
                        slower + count / LINK["pinned"],
                        slower,
                        model=model,
                        **shared,
                    )
                )
    return cases


def probe_cases(speed=1.0):
    cases = []
    for name, rate in CEILINGS.items():
        unit = "B/s" if "memory" in name else "1/s" if "launch" in name else "op/s"
        probe = {
            "ceiling": name,
            "rate": rate * (speed**1.3 if name == "gpu.memory" else speed**0.3),
            "unit": unit,
        }
        variant = "cuda" if name.startswith("gpu") else "cpu"
        cases.append(make_case("probe-rate", variant, None, 1e-3, params={"of": name}, probe=probe))
    for memory, direction, power in itertools.product(
        list(LINK)[:4], ("h2d", "d2h", "both"), range(2, 31, 4)
    ):
        seconds = 8e-6 + 2**power / LINK[memory] / (1.6 if direction == "both" else 1)
        params = {"memory": memory, "direction": direction, "bytes": 2**power}
        probe = {"ceiling": None, "rate": 2**power / seconds, "unit": "B/s"}
        cases.append(make_case("probe-link", "cuda", None, seconds, params=params, probe=probe))
    return cases


def reduction_cases(
    ops=("sum", "product", "min", "max", "and", "or"), variants=("cpu", "cuda", "cub", *MODELS)
):
    cases = []
    levels = ("gang", "worker", "vector", "gang-worker", "worker-vector", "gang-vector", "all")
    for op, kind, level, variant in itertools.product(ops, ("int32", "float", "double"), levels, variants):
        seconds = 4e-4 * {"cpu": 20, **MODELS}.get(variant, 1) ** (1 + levels.index(level) % 3)
        broken = {("openacc", "product", "worker"): "wrong", ("omp-target", "or", "all"): "failed"}
        transfer, copies = (None, 0) if variant == "cpu" else ("pinned", 0.02)
        total = broken.get((variant, op, level), seconds + copies)
        params = {"op": op, "type": kind, "level": level, "n": 2**28}
        cases.append(
            make_case(
                "reduction",
                variant,
                transfer,
                total,
                seconds,
                params,
                work={"bytes": 2**30, "operations": 2**28, "arithmetic": "fp32"},
            )
        )
    return cases


def searches(names=WORKLOADS):
    found = []
    for workload, transfer in itertools.product(names, LINK):
        points = []
        for size in (4**power for power in range(6, 17)):
            cpu, total, compute = times_of(workload, 0, size, transfer)
            points.append(
                {
                    "bytes": size,
                    "params": {"n": size},
                    "cpu": cpu,
                    "total": total,
                    "compute": compute,
                    "first_call": total + 0.4,
                    "cpu_first_call": cpu,
                }
            )
        search = {
            "workload": workload,
            "problem": f"{workload}/seed=1",
            "variant": "cuda",
            "transfer": transfer,
            "points": points,
        }
        for key, figure in (("steady", "total"), ("first_call", "first_call")):
            wins = [
                point
                for at, point in enumerate(points)
                if all(each[figure] < each["cpu"] for each in points[at:])
            ]
            search[key] = (
                {"bytes": wins[0]["bytes"], "params": wins[0]["params"], "at_smallest": wins[0] is points[0]}
                if wins
                else None
            )
        reuses = math.ceil((total - compute) / (cpu - compute))
        found.append(
            search
            | {
                "largest_bytes": size,
                "reuses": reuses,
                "first_call_reuses": reuses + 5,
                "reuses_at_bytes": size,
            }
        )
    return found


def nights(cases, count, machine="lab"):
    """With 2% noise. Every seventh case rises by 15% a third of the way in, and every fifth falls later."""
    noise = random.Random(1)
    for night in range(count):
        tonight = []
        for number, case in enumerate(cases):
            factor = 1.15 ** (number % 7 == 0 and night >= count // 3) * 0.8 ** (
                number % 5 == 0 and night >= 3 * count // 4
            )
            factor *= noise.lognormvariate(0, 0.02)
            seconds = case["seconds"] and {key: time * factor for key, time in case["seconds"].items()}
            tonight.append(case | {"seconds": seconds})
        yield make_run(tonight, machine, night)


def store(warpmark, *documents):
    (warpmark.folder / "runs.json").write_text(json.dumps(documents[-1] | {"earlier_runs": documents[:-1]}))
    warpmark("import runs.json")
