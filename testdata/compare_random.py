"""Compare the command with librosa and torchaudio on random settings and real recordings.

    python testdata/compare_random.py MELSPEC RECORDING...

It runs 200 settings, drawn from $SEED, prints the largest error of each kind beside its
tolerance, and fails if one is over. The environment is that of make_golden.py.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import references as ref
import soundfile
import torch
from references import Array

TOLERANCES = {
    "dB": 0.005,
    "linear": 1e-5,
    "dB after Hann resampling": 0.005,
    "linear after Hann resampling": 1e-4,
    "dB after Kaiser downsampling": 0.1,
    "dB after Kaiser downsampling, first and last three frames": 0.5,
    "dB after Kaiser upsampling": 0.25,
}
TORCH_WINDOWS = {
    "hann": torch.hann_window,
    "hamming": torch.hamming_window,
    "blackman": torch.blackman_window,
}


def draw(r: random.Random, y: Array, source: int) -> tuple[str, dict[str, Any], Array, str]:
    """Return a preset, changes to it, the reference's result and the kind of error."""
    library = r.choice(["librosa", "torchaudio"])
    rate = r.choice([source] * 6 + [8000, 11025, 16000, 22050, 24000, 44100])
    n_fft = r.choice([256, 400, 512, 1024, 2048, r.randint(64, 4096), r.randint(64, 4096)])
    sizes = {"n_fft": n_fft, "win_length": r.choice([n_fft, r.randint(n_fft // 2, n_fft)])}
    sizes["hop_length"] = r.randint(n_fft // 8, n_fft)
    window = r.choice([*TORCH_WINDOWS, *(["boxcar", "bartlett", "nuttall"] if library == "librosa" else [])])
    centre, pad, power = r.random() < 0.8, r.choice(["constant", "reflect"]), r.choice([2, 2, 2, 1, 1.5, 3])
    bands, htk, norm = r.randint(13, 160), r.random() < 0.5, r.choice(["slaney", None])
    fmin, fmax = r.choice([0, r.uniform(0, 300)]), r.choice([rate // 2, r.uniform(0.3, 0.5) * rate])
    linear = r.random() < 0.2 and (rate == source or library == "torchaudio")
    top_db = r.choice([80, 60, None])

    shared: dict[str, Any] = {
        "center": centre,
        "pad_mode": pad,
        "power": power,
        "n_mels": bands,
        "norm": norm,
        **sizes,
    }
    kind = "linear" if linear else "dB"
    if library == "librosa":
        y = librosa.resample(y, orig_sr=source, target_sr=rate)
        mel = ref.librosa_mel(y, rate, window=window, htk=htk, fmin=fmin, fmax=fmax, **shared)
        kind += "" if rate == source else f" after Kaiser {'down' if rate < source else 'up'}sampling"
    else:
        y, scale = ref.torchaudio_resample(y, source, rate), "htk" if htk else "slaney"
        mel = ref.torchaudio_mel(
            y, rate, window_fn=TORCH_WINDOWS[window], mel_scale=scale, f_min=fmin, f_max=fmax, **shared
        )
        kind += "" if rate == source else " after Hann resampling"
    framing = {"framing": "centered" if centre else "snipped", "padding": pad.replace("constant", "zeros")}
    changes = {
        "sample_rate": rate,
        "stft": {"window": {"shape": window}, **sizes, **framing},
        "power": power,
        "mel": {
            "bands": bands,
            "fmin": fmin,
            "fmax": fmax,
            "scale": "htk" if htk else "slaney",
            "area_norm": bool(norm),
        },
        "log": {"unit": "", "floor": 0, "top_db": 0} if linear else {"top_db": top_db or 0},
    }
    return library, changes, mel if linear else librosa.power_to_db(mel, top_db=top_db), kind


def errors(kind: str, power: float, want: Array, got: Array) -> dict[str, float]:
    assert want.shape == got.shape, (want.shape, got.shape)
    if kind.startswith("linear"):
        return {kind: np.abs(want - got).max() / want.max()}
    # 10·log10 gives decibels only for a power of 2.
    want, got = want * 2 / power, got * 2 / power
    gaps = np.where(want >= want.max() - 80, np.abs(want - got), 0).max(axis=1)
    if "downsampling" not in kind:
        return {kind: gaps.max()}
    return {kind: gaps[3:-3].max(initial=0), f"{kind}, first and last three frames": gaps.max()}


def main(melspec: str, *recordings: str) -> None:
    warnings.simplefilter("ignore")  # of empty bands
    r, worst = random.Random(int(os.environ.get("SEED", 0))), dict.fromkeys(TOLERANCES, 0.0)
    with tempfile.TemporaryDirectory() as folder:
        config, clip, output = (Path(folder, name) for name in ("config.json", "clip.wav", "out.npy"))
        for _ in range(200):
            path = r.choice(recordings)
            y, rate = librosa.load(path, sr=None)
            soundfile.write(clip, y, rate, "FLOAT")  # so that no difference comes from a decoder
            preset, changes, want, kind = draw(r, y, int(rate))
            config.write_text(json.dumps(changes))
            flags = ["--preset", preset, "--config", str(config), "--layout", "time-major"]
            subprocess.run([melspec, "extract", clip, "-o", output, *flags], check=True, capture_output=True)
            for name, error in errors(kind, changes["power"], want, np.load(output)).items():
                worst[name] = max(worst[name], error)
                if not error <= TOLERANCES[name]:
                    print(f"{name}: {error:.2g} on {path} with {preset} and {changes}")
    for name, error in worst.items():
        print(f"{name}: {error:.2g} (tolerance {TOLERANCES[name]})")
    sys.exit(any(error > TOLERANCES[name] for name, error in worst.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
