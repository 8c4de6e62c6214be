"""Run melspec's Go API in a process beside the Python peers, and compare the two."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from common import SCRATCH, Timer, go_build, race, timer
from numpy.typing import NDArray

Array = NDArray[Any]
# A peer returns frames × bands, or any view with that shape.
Peer = Callable[[], Any]
# The sweep's jobs: a label, and a call that returns the microseconds of each contender.
Jobs = Iterator[tuple[str, Callable[[], dict[str, float]]]]

OUTPUT = SCRATCH / "output.npy"

build = cache(go_build)

# How long a contest takes. The sweep shortens both.
usual_rounds, burst_seconds = 7, 0.05


def describe(op: str, settings: dict[str, Any], data: Array | Path, rate: int = 16000, **job: Any) -> str:
    """Return the argument for bench/timer."""
    if not isinstance(data, Path):
        np.save(SCRATCH / "input.npy", np.ascontiguousarray(data, np.float32).reshape(len(data), -1))
        data = SCRATCH / "input.npy"
    return json.dumps(
        {"op": op, "settings": settings, "input": str(data), "output": str(OUTPUT), "rate": rate} | job
    )


class Go:
    """One job of bench/timer, warm and waiting. Calling it times a burst."""

    def __init__(
        self,
        op: str,
        settings: dict[str, Any],
        data: Array | Path,
        rate: int = 16000,
        kernel: str = "",
        **job: Any,
    ) -> None:
        text = describe(op, settings, data, rate, **job)
        environment = os.environ | ({"MELSPEC_KERNEL": kernel} if kernel else {})
        self.process = subprocess.Popen(
            [build("bench/timer"), text],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )
        if self.read() != "ready\n":
            raise RuntimeError(f"the job failed: {text}")
        self.result: Array = np.load(OUTPUT)

    def read(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline())

    def percentiles(self, seconds: float) -> list[float]:
        """Return the p50, p99 and p99.9 of one call."""
        print(seconds, file=self.process.stdin, flush=True)
        return [float(x) for x in self.read().split()]

    def require_same(self, name: str, theirs: Any, tolerance: float = 2e-3) -> None:
        require_same(name, self.result, theirs, tolerance)

    def __call__(self) -> float:
        return self.percentiles(burst_seconds)[0]

    def __del__(self) -> None:
        self.process.communicate()


def require_same(name: str, ours: Array, theirs: Any, tolerance: float = 2e-4) -> None:
    """Fail unless the results agree, to a share of their range that allows for the peer's float32."""
    theirs = np.asarray(theirs).reshape(len(theirs), -1)
    if ours.shape != theirs.shape:
        raise AssertionError(f"{name}: our shape is {ours.shape}, theirs {theirs.shape}")
    gap = np.abs(ours - theirs).max(initial=0)
    if not gap <= tolerance * max(np.ptp(theirs), np.abs(theirs).max()):
        raise AssertionError(f"{name}: the results differ by {gap}")


def contest(
    ours: Mapping[str, Go],
    peers: Mapping[str, Peer],
    others: Mapping[str, Timer] | None = None,
    tolerance: float = 2e-4,
    rounds: int = 0,
) -> dict[str, float]:
    """Check that all computed the same, and return the median microseconds of each."""
    for name, peer in peers.items():
        theirs = peer()
        for go in ours.values():
            require_same(name, go.result, theirs, tolerance)
    everyone: dict[str, Timer] = {**ours, **timers(peers), **(others or {})}
    return {name: seconds * 1e6 for name, seconds in race(everyone, rounds or usual_rounds).items()}


def timers(calls: Mapping[str, Callable[[], object]]) -> dict[str, Timer]:
    """Return the others of a contest: calls whose results are not compared."""
    return {name: timer(call, burst_seconds) for name, call in calls.items()}


def versus(times: Mapping[str, float], peer: str, ours: str = "go") -> str:
    """Give a peer's time, and how many times faster we are."""
    return f"{times[peer]:.0f} ({times[peer] / times[ours]:.1f}×)" if peer in times else "–"
