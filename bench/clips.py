"""The audio that the benchmarks run on, and the settings of the workloads."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from common import ROOT
from ours import Array

# run.py's --audio replaces this.
source: Path = ROOT / "testdata/speech.wav"


@cache
def recording(rate: int) -> Array:
    # Short clips are cut from the start, which should not be the silence before the speech.
    return np.roll(librosa.load(source, sr=rate)[0], -rate * 3 // 4)


def speech(seconds: float = 10, rate: int = 16000) -> Array:
    """Repeat the recording, over the faint noise of a microphone so that no band is empty."""
    y = np.resize(recording(rate), int(seconds * rate))
    return y + np.resize(np.random.default_rng(0).normal(0, 3e-4, 100003).astype(np.float32), len(y))


def settings(preset: str, **changes: Any) -> dict[str, Any]:
    """Name a preset, or the workload asr."""
    if preset == "asr":
        return {"preset": "torchaudio", "hop_length": 160, "top_db": 80} | changes
    return {"preset": preset} | changes
