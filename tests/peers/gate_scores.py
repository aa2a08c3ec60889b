#!/usr/bin/env python3
"""Score `history` and `check` on synthetic histories, through the command line.

python3 gate_scores.py build/release/bin/warpmark [steps] [replay] [scale]
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import synthetic_histories as synthetic

# The detector's thresholds were chosen on seeds of 1,000 and above.
SEEDS = range(1, 11)


class Store:
    """Series by number, in a store of their own. Each night's commit is its number."""

    def __init__(self, program: str, folder: Path, series: Iterable[synthetic.Floats]) -> None:
        self.program = program
        self.database = Path(tempfile.mkdtemp(dir=folder)) / "warpmark.db"
        table = self.database.with_suffix(".csv")
        with table.open("w") as file:
            file.write("series,date,commit,value\n")
            for name, values in enumerate(series):
                file.writelines(
                    f"{name},{1_600_000_000 + 86_400 * n},night{n},{v:.7g}\n" for n, v in enumerate(values)
                )
        self.import_cost = self.cost("import", str(table))

    def command(self, *words: str) -> list[str]:
        return [self.program, *words, "--json", "--db", str(self.database)]

    def ask(self, *words: str) -> Any:
        return json.loads(subprocess.run(self.command(*words), stdout=subprocess.PIPE, check=False).stdout)

    def cost(self, *words: str) -> str:
        start = time.perf_counter()
        child = subprocess.Popen(self.command(*words), stdout=subprocess.DEVNULL)
        usage = os.wait4(child.pid, 0)[2]
        return f"{words[0]} {time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1000:.0f} MB"


def steps(program: str, folder: Path) -> None:
    scores = []
    for seed in SEEDS:
        cases = list(synthetic.generate(seed))
        found = Store(program, folder, (case.values for case in cases)).ask("history")["series"]
        scores.append(
            synthetic.score((cases[int(s["name"])], [c["index"] for c in s["changes"]]) for s in found)
        )
    f1 = [score.f1 for score in scores]
    false_alarms = statistics.mean(score.false_per_1000 for score in scores)
    print(
        f"F1 {statistics.mean(f1):.3f} ({min(f1):.3f} to {max(f1):.3f}); "
        f"{false_alarms:.3f} false alarms in 1,000 nights"
    )


def replay(program: str, folder: Path) -> None:
    cases = [case for seed in SEEDS[:2] for case in synthetic.generate(seed) if case.step in (0, 8)]
    store = Store(program, folder, (case.values for case in cases))
    red = np.zeros((len(cases), synthetic.NIGHTS), bool)
    for night in range(1, synthetic.NIGHTS):
        for verdict in store.ask("check", "--run", f"night{night}")["cases"]:
            red[int(verdict["name"]), night] = verdict["verdict"] == "slower"
    unchanged = red[[not case.step for case in cases], 1:]
    print(f"{1000 * unchanged.mean():.2f} red nights in 1,000, over {unchanged.size:,} with no step")
    waits = np.array(
        [
            np.append(row[case.truth[0] :], True).argmax() + 1
            for case, row in zip(cases, red, strict=True)
            if case.step
        ]
    )
    print(
        f"8 sigma: red on night {np.median(waits):.0f} (median), "
        f"by night 4 for {np.mean(waits <= 4):.1%} of {waits.size}"
    )


def scale(program: str, folder: Path) -> None:
    random = np.random.default_rng(1)
    nights = np.arange(1000)
    for count in (1000, 10_000):
        series = (
            (1 + 0.02 * random.standard_normal(1000)) * (1 + 0.1 * (nights > random.integers(2000)))
            for _ in range(count)
        )
        store = Store(program, folder, series)
        print(
            f"{count:,} series x 1,000 nights: {store.import_cost}; "
            f"{store.cost('check')}; {store.cost('history')}"
        )


def main() -> None:
    measures = {f.__name__: f for f in (steps, replay, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("names", nargs="*", help=" ".join(measures))
    arguments = parser.parse_args()
    for name in arguments.names or measures:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](arguments.program, Path(folder))


if __name__ == "__main__":
    main()
