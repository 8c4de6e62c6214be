"""Many jobs that nothing was tuned for, the worst against its fastest peer first.

A cell is one job through one interface. The jobs are in the sweep_*.py files.
"""

from __future__ import annotations

import re
import statistics
import sys

import ours
import sweep_features
import sweep_files
import sweep_python
import sweep_training
from common import print_table

GROUPS = (*sweep_features.GROUPS, *sweep_files.GROUPS, *sweep_python.GROUPS, *sweep_training.GROUPS)
# A job's times have these keys for melspec, and any other for a peer.
INTERFACES = {"go": "Go", "python": "Python", "command": "the command"}


def sweep(pattern: str) -> None:
    """Time the jobs whose names, such as "presets: `whisper`, 7.3 s", match pattern."""
    ours.usual_rounds, ours.burst_seconds = 3, 0.015
    cells = []
    for group in GROUPS:
        for label, job in group():
            name = f"{group.__name__}: {label}"
            if not re.search(pattern, name):
                continue
            times = job()
            print(name, {who: round(t, 1) for who, t in times.items()}, file=sys.stderr)
            peer = min(times.keys() - INTERFACES, key=times.__getitem__)
            for key in times.keys() & INTERFACES:
                figures = f"{times[key]:.1f}", f"{peer} {times[peer]:.1f}"
                cells.append((times[peer] / times[key], name, INTERFACES[key], *figures))
    if not cells:
        raise SystemExit(f"no cell matches {pattern}")
    rows = [(f"{ratio:.1f}×", *rest) for ratio, *rest in sorted(cells)]
    print_table(["ratio", "job", "through", "melspec, µs", "fastest peer, µs"], rows)
    median, slow = statistics.median(cell[0] for cell in cells), sum(cell[0] < 2 for cell in cells)
    print(f"{len(cells)} cells, a median of {median:.1f}×, and {slow} under 2×.")
