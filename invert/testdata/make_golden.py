"""Make golden.json: the spectral error, in dB, that librosa.griffinlim leaves on speech.wav.

Its start is random, so each figure is the best of three seeds.
"""

from __future__ import annotations

import json
from importlib.metadata import version
from pathlib import Path

import librosa
import numpy as np
import soundfile

HERE = Path(__file__).parent
SPEECH = soundfile.read(HERE.parent.parent / "testdata/speech.wav", dtype="float32")[0]


def error(n_fft: int, hop: int, iterations: int, seed: int) -> float:
    want = np.abs(librosa.stft(SPEECH, n_fft=n_fft, hop_length=hop))
    y = librosa.griffinlim(want, n_iter=iterations, hop_length=hop, n_fft=n_fft, length=len(SPEECH), rng=seed)
    got = np.abs(librosa.stft(y, n_fft=n_fft, hop_length=hop))
    return float(20 * np.log10(np.linalg.norm(got - want) / np.linalg.norm(want)))


def main() -> None:
    cases = [
        {
            "nfft": n,
            "hop": hop,
            "iterations": i,
            "error": round(min(error(n, hop, i, s) for s in range(3)), 2),
        }
        for n, hop in ((400, 160), (551, 275), (1024, 256), (2048, 512))
        for i in (1, 8, 32, 100)
    ]
    lines = ",\n".join(map(json.dumps, cases))
    (HERE / "golden.json").write_text(f'{{"librosa": "{version("librosa")}", "cases": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
