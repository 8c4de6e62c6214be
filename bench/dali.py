"""NVIDIA DALI as a peer. It has an environment of its own, whose Python DALI_PYTHON names."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import melspec
import numpy as np
import ours
from clips import settings
from common import ROOT, SCRATCH, Timer

# The presets that its operators can compute.
PRESETS = ("asr", "torchaudio", "librosa", "mswc", "simli", "panns")


@cache
def worker() -> subprocess.Popen[str] | None:
    if not (python := os.environ.get("DALI_PYTHON")):
        print("SKIPPED: DALI, because DALI_PYTHON is not set.\n", flush=True)
        return None
    pipe = subprocess.PIPE
    return subprocess.Popen([python, ROOT / "bench/dali_worker.py"], stdin=pipe, stdout=pipe, text=True)


def ask(request: object) -> str:
    process = worker()
    assert process and process.stdin and process.stdout
    print(json.dumps(request), file=process.stdin, flush=True)
    if not (answer := process.stdout.readline()):
        raise RuntimeError("DALI failed")
    return str(answer)


def peer(preset: str, audio: ours.Array | Path, check: Callable[[str, Any], None]) -> dict[str, Timer]:
    """If DALI can do the job, check its result and return its timer, which lasts until the next job."""
    if preset not in PRESETS or not worker():
        return {}
    if not isinstance(audio, Path):
        np.save(SCRATCH / "dali-input.npy", audio)
        audio = SCRATCH / "dali-input.npy"
    processor, output = melspec.Processor(**settings(preset)), SCRATCH / "dali-output.npy"
    ask(
        {
            "config": processor.config,
            "window": processor.window.tolist(),
            "path": str(audio),
            "output": str(output),
        }
    )
    check("DALI", np.load(output))
    return {"DALI": lambda: float(ask(ours.burst_seconds))}
