"""What the benchmarks share: a fair environment, timing, builds and tables."""

from __future__ import annotations

import contextlib
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = Path(tempfile.gettempdir()) / "melspec-bench"

# One thread each, and no page faults from malloc, which double torch's time.
PEERS_AT_THEIR_BEST = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": "1000000000",
    "MALLOC_TRIM_THRESHOLD_": "2000000000",
}

# Returns the median seconds of a short burst of calls.
Timer = Callable[[], float]


def prepare(cores: int = 1) -> None:
    """Restart this script in the peers' best environment, on so many cores."""
    if any(os.environ.get(name) != value for name, value in PEERS_AT_THEIR_BEST.items()):
        unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        environment = {k: v for k, v in os.environ.items() if k not in unset}
        os.execve(sys.executable, sys.orig_argv, {**environment, **PEERS_AT_THEIR_BEST})
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    SCRATCH.mkdir(exist_ok=True)


@contextlib.contextmanager
def two_cores() -> Iterator[None]:
    """Give a second core to the processes that start meanwhile."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(before), min(before) + 1})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@cache
def optional(module: str) -> Any:
    """Import a peer, or say that it is skipped and return None."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        print(f"SKIPPED: {module}, because {error.name} is not installed.\n", flush=True)
        return None


def go_build(package: str) -> Path:
    """Build a main package, named from the repository's root."""
    program = SCRATCH / Path(package).name
    subprocess.run(["go", "build", "-o", program, f"./{package}"], cwd=ROOT, check=True)
    return program


def timer(call: Callable[[], object], seconds: float = 0.05) -> Timer:
    """Warm a call up and return its timer."""
    call()

    def burst() -> float:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    return burst


def race(timers: Mapping[str, Timer], rounds: int = 7) -> dict[str, float]:
    """Take turns, so that noise falls on all alike, and return each median."""
    results = [{name: burst() for name, burst in timers.items()} for _ in range(rounds)]
    return {name: statistics.median(r[name] for r in results) for name in timers}


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
