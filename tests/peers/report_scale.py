"""Times `warpmark report` on a made-up store of 500 cases and 365 nights: report_scale.py PROGRAM [FOLDER]

The cases fill every section. With a FOLDER, the store and the report are kept there.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
import simulated

CASES, NIGHTS, NIGHTS_PER_FILE = 500, 365, 20


def fill_store(program: Path, folder: Path) -> None:
    cases = simulated.probe_cases() + simulated.reduction_cases(["product"], ["cuda", "openacc"])
    cases += simulated.workload_cases(sizes=["large", "medium", "small"])
    # The small problems go first where there is no room.
    cases = sorted(cases, key=lambda case: case.get("size") == "small")[:CASES]
    assert len(cases) == CASES
    runs = []
    for night, document in enumerate(simulated.nights(cases, NIGHTS), start=1):
        runs.append(document)
        if night == NIGHTS:
            document["run"]["break_even"] = simulated.searches()
        if night == NIGHTS or len(runs) == NIGHTS_PER_FILE:
            (folder / "runs.json").write_text(json.dumps(runs.pop() | {"earlier_runs": runs}))
            subprocess.run([program, "import", "runs.json"], cwd=folder, check=True, capture_output=True)
            runs = []


def measure(program: Path, folder: Path) -> None:
    if not (folder / "warpmark.db").exists():
        fill_store(program, folder)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([program, "report"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    sizes = {path.name: path.stat().st_size / 1e6 for path in (folder / "report").iterdir()}
    print(f"{wall:.1f} s ({busy:.1f} s of CPU time); the page has {sizes['index.html']:.1f} MB")
    print(f"{len(sizes)} files have {sum(sizes.values()):.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1]).resolve(), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
