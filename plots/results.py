"""A run's document as typed objects. Only the keys of the public contract have to be present."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


def lookup(record: Any, *keys: str) -> Any:
    """The value at a path of keys, or None where the path ends early."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


@dataclass(frozen=True)
class Case:
    record: Json

    @property
    def ok(self) -> bool:
        return bool(self.record["status"] == "ok")

    @property
    def variant(self) -> str:
        return str(self.record["variant"])

    @property
    def on_gpu(self) -> bool:
        return self.record.get("transfer") is not None

    @property
    def label(self) -> str:
        if self.on_gpu:
            return f"{self.variant}, {self.record['transfer']}"
        threads = self.record.get("threads")
        return self.variant if threads is None else f"{self.variant}, {threads} thread{'s' * (threads != 1)}"

    def figure(self, *keys: str) -> float | None:
        value = lookup(self.record, *keys)
        return float(value) if isinstance(value, int | float) else None

    def seconds(self, key: str) -> float:
        """Zero where the figure does not apply."""
        return self.figure("seconds", key) or 0.0


@dataclass(frozen=True)
class Problem:
    title: str
    detail: str
    cases: list[Case]

    @property
    def timed(self) -> list[Case]:
        return [case for case in self.cases if case.ok]

    @property
    def baseline(self) -> Case | None:
        names = [lookup(case.record, "speedup", "baseline", "name") for case in self.timed]
        return next((case for case in self.timed if case.record["name"] in names), None)


@dataclass(frozen=True)
class Run:
    record: Json
    problems: list[Problem]

    @classmethod
    def from_document(cls, document: Json) -> "Run":
        problems: dict[tuple[str, str, str], Problem] = {}
        for record in document["cases"]:
            source = lookup(record, "input", "name") or record.get("size")
            title = f"{record['workload']} ({source})" if source else record["workload"]
            detail = " ".join(f"{key}={value}" for key, value in (record.get("params") or {}).items())
            key = (title, detail, str(record.get("problem")))
            problems.setdefault(key, Problem(title, detail, [])).cases.append(Case(record))
        return cls(document["run"], list(problems.values()))

    @property
    def caption(self) -> str:
        commit = self.record.get("commit")
        parts = [
            lookup(self.record, "machine", "name"),
            self.record["started"],
            commit and f"commit {str(commit)[:12]}",
            lookup(self.record, "software", "cuda_compiler"),
        ]
        return "; ".join(str(part) for part in parts if part)
