"""Make golden.zip: raw float32 noise, and what soxr, torchaudio and ffmpeg make of its start.

It needs ffmpeg, and the environment of the repository's testdata/make_golden.py.
"""

from __future__ import annotations

import subprocess
import zipfile
from importlib.metadata import version
from pathlib import Path

import librosa
import numpy as np
import numpy.typing as npt
import torch
import torchaudio
from fit_soxr import SIMPLE

Array = npt.NDArray[np.float32]

COMMON = [(3, 1), (441, 160), (2, 1), (320, 441), (1, 2), (147, 640), (147, 80)]
NO_SHORT_PERIOD = [(1601, 1600), (1477, 1600), (107, 100), (2701, 1600), (4411, 1600), (301, 1600)]


def kaiser(y: Array, source: int, target: int) -> Array:
    return np.asarray(librosa.resample(y, orig_sr=source, target_sr=target))


def hann(y: Array, source: int, target: int) -> Array:
    resample = torchaudio.transforms.Resample(source, target, dtype=torch.float64)
    return np.asarray(resample(torch.from_numpy(y).double()), np.float32)


def ffmpeg(y: Array, source: int, target: int) -> Array:
    command = f"ffmpeg -v error -f f32le -ar {10 * source} -i - -f f32le -ar {10 * target} -".split()
    done = subprocess.run(command, input=y.astype("<f4").tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, "<f4")


def main() -> None:
    noise = np.random.default_rng(1).uniform(-0.9, 0.9, 8000).astype(np.float32)
    arrays: dict[str, Array] = {"noise": noise}
    for resample, ratios in ((kaiser, SIMPLE + COMMON), (hann, COMMON), (ffmpeg, COMMON)):
        for source, target in ratios + NO_SHORT_PERIOD:
            n = 240 * source // min(source, target) + 1  # longer than any filter
            arrays[f"{resample.__name__}/{source}-{target}-{n}"] = resample(noise[:n], source, target)
    # ffmpeg's length follows other rules for clips about as short as its filter.
    for source, target, taps in ((441, 160, 92), (1, 2, 32)):
        for n in (2 * taps // 3 + 1, taps - 1, taps, *range(taps + 1, taps + 8)):
            arrays[f"ffmpeg/{source}-{target}-{n}"] = ffmpeg(noise[:n], source, target)
    versions = [f"{name} {version(name)}" for name in ("librosa", "soxr", "torchaudio")]
    banner = subprocess.run(["ffmpeg", "-version"], capture_output=True, check=True, text=True).stdout
    with zipfile.ZipFile(Path(__file__).parent / "golden.zip", "w") as archive:
        archive.comment = ", ".join([*versions, " ".join(banner.split()[:3])]).encode()
        for name, values in arrays.items():
            archive.writestr(zipfile.ZipInfo(name), values.astype("<f4").tobytes())


if __name__ == "__main__":
    main()
