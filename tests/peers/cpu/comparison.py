"""What a workload's module gives to cpu_peers.py."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Setting:
    threads: int
    """warpmark and the BLAS get this many. A peer that has no threads of its own should use a pool."""
    scale: float
    """Multiplies the amount of work, to check that a lead holds at other sizes."""
    folder: Path
    """For files that warpmark and a peer both read, and for compiled peers."""


@dataclass(frozen=True)
class Seconds:
    """Returned by a peer that times itself, such as another program."""

    value: float


@dataclass(frozen=True)
class Comparison:
    title: str
    arguments: list[str]
    """Follow `warpmark run`, and must select one problem: the workload, then --input or --set."""
    peers: dict[str, Callable[[], object]]
    """Each does the same work once, on input that is already in memory. A missing library raises
    ImportError."""
