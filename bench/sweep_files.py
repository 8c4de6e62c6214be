"""The sweep's jobs that start from a file. Go's side is ProcessSource."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from clips import FORMATS, encoded
from common import SCRATCH
from files import extract, file_peers, file_times
from ours import Jobs, Peer, contest, timers

LONG = 130  # seconds
# Opus at 24 kbit/s stands for the other bit rates.
NAMES = [name for name in FORMATS if not name.startswith("Opus") or "24" in name]


def files() -> Jobs:
    for name, seconds in product(NAMES, (0.9, LONG)):
        yield f"{name}, {seconds} s", partial(file_times, "source", name, seconds, python=True)


def ranges() -> Jobs:
    for name, seconds in product(NAMES, (1.7, 31)):
        yield (
            f"{name}, {seconds} s of {LONG}",
            partial(file_times, "source", name, LONG, python=True, offset=83.2, duration=seconds),
        )


def file_to_file(name: str, seconds: float, **part: float) -> dict[str, float]:
    """The command's time includes its start, whereas the peers are in a Python that is already running."""

    def saving(peer: Peer) -> Callable[[], None]:
        return lambda: np.save(SCRATCH / "peer.npy", peer())

    path = encoded(name, seconds)
    flags = [
        "--preset=torchaudio",
        "--hop-length=160",
        "--top-db=80",
        *(f"--{k}={v}" for k, v in part.items()),
    ]
    calls = {who: saving(peer) for who, peer in file_peers(path, FORMATS[name][1], **part).items()}
    return contest(
        {},
        {},
        timers(
            {
                "command": partial(subprocess.run, extract(path, *flags), check=True, capture_output=True),
                **calls,
            }
        ),
    )


def command() -> Jobs:
    for name in ("WAV, 44.1 kHz stereo", "FLAC, 16 kHz mono", "MP3, 48 kHz, 64 kbit/s"):
        for seconds in (0.9, LONG):
            yield f"{name}, {seconds} s", partial(file_to_file, name, seconds)
        yield f"{name}, 31 s of {LONG}", partial(file_to_file, name, LONG, offset=83.2, duration=31)


GROUPS = (files, ranges, command)
