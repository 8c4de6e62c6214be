"""Make steps.npz and steps.json: single settings, each against the tool that has it.

It takes its clips from golden.npz. Besides what make_golden.py needs, Lhotse must
be importable, and SPEECHBRAIN must name a checkout of SpeechBrain:

    KALDI_BIN=KALDI/bin SPEECHBRAIN=DIR REF/bin/python testdata/make_steps.py
"""

from __future__ import annotations

import importlib
import json
import os
import runpy
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

import librosa
import numpy as np
import references as ref
import torch
import torchaudio
import transformers
from references import Array

HERE = Path(__file__).parent
clips = np.load(HERE / "golden.npz")
arrays: dict[str, Any] = {}
cases: list[dict[str, Any]] = []


def add(name: str, clip: str, rate: int, preset: str, unit: str, result: Array, **changes: Any) -> None:
    arrays[name] = np.ascontiguousarray(result, np.float32)
    case = {"name": name, "input": clip, "input_rate": rate, "rate": rate, "preset": preset, "unit": unit}
    cases.append(case | {"changes": changes})


def before_librosa(name: str, change: Callable[[Array], Array], **changes: Any) -> None:
    """Record that changes do to the word what change does, ahead of a small mel spectrogram."""
    samples = change(clips["word"][:, 0].astype(np.float64))
    result = ref.librosa_db(samples, 16000, n_fft=400, hop_length=160, n_mels=12, pad_mode="reflect")
    stft = {"n_fft": 400, "hop_length": 160, "padding": "reflect"}
    add(name, "word", 16000, "librosa", "db", result, stft=stft, mel={"bands": 12}, **changes)


def lengths_and_levels() -> None:
    def fixed(size: int) -> Callable[[Array], Array]:
        return partial(librosa.util.fix_length, size=size)

    before_librosa("cut", fixed(4000), max_samples=4000)
    before_librosa("step", fixed(7100), min_samples=100, step_samples=1000)
    before_librosa("cut-and-step", lambda y: fixed(5120)(y[:5000]), max_samples=5000, step_samples=512)
    before_librosa("copies", lambda y: fixed(15000)(np.tile(y, 2)), min_samples=15000, fill="copies")
    before_librosa("loop", lambda y: np.resize(y, 15000), min_samples=15000, fill="loop")

    def standard(y: Array) -> Array:
        normalize = transformers.WhisperFeatureExtractor.zero_mean_unit_var_norm
        return fixed(6000)(normalize([y[:5000]], [np.ones(5000)])[0])

    def to_rms(y: Array) -> Array:
        return np.asarray(librosa.util.normalize(y, norm=2) * np.sqrt(len(y)) * 0.5)

    peak = {"measure": "peak", "target": 0.95}
    before_librosa("peak", lambda y: librosa.util.normalize(y) * 0.95, level=peak)
    before_librosa("rms", to_rms, level={"measure": "rms", "target": 0.5, "raise_only": True})
    before_librosa("loud-enough", lambda y: y, level={"measure": "rms", "target": 0.001, "raise_only": True})
    level = {"measure": "standard", "target": 1, "epsilon": 1e-7}
    before_librosa("standard", standard, level=level, max_samples=5000, min_samples=6000)


def spectra() -> None:
    y = clips["word"][:, 0].astype(np.float64)
    for before, after, mode in ((160, 0, "constant"), (30, 500, "reflect"), (0, -92, "constant")):
        padded = np.pad(y, (before, max(after, 0)), mode)[: before + len(y) + after]  # type: ignore[call-overload]
        result = ref.librosa_db(padded, 16000, n_fft=400, hop_length=160, n_mels=12, center=False)
        stft = {"n_fft": 400, "hop_length": 160, "framing": "margins", "before": before, "after": after}
        stft["padding"] = mode.replace("constant", "zeros")
        add(f"margins-{before}-{after}", "word", 16000, "librosa", "db", result, stft=stft, mel={"bands": 12})

    result = ref.librosa_db(y, 16000, {"amin": 10}, n_mels=12)
    add("floor-over-one", "word", 16000, "librosa", "db", result, mel={"bands": 12}, log={"floor": 10})

    linear = {"linear": True, "bands": 0, "scale": "", "spread_bins": False, "fmin": 0}
    spectrum = ref.in_float64(torchaudio.transforms.Spectrogram, 64, hop_length=400, power=1)(ref.tensor(y))
    settings: dict[str, Any] = {"stft": {"n_fft": 64, "hop_length": 400}, "power": 1, "mel": linear}
    settings["log"] = {"unit": "", "floor": 0}
    add("linear", "word", 16000, "torchaudio", "linear", ref.frames_first(spectrum), **settings)
    floored = ref.frames_first(spectrum.clamp(min=0.1))
    add("power-floor", "word", 16000, "torchaudio", "linear", floored, power_floor=0.01, **settings)

    options = {"frame_length": 4, "frame_shift": 25, "energy_floor": 0}
    result = np.asarray(torchaudio.compliance.kaldi.spectrogram(ref.tensor(y)[None] * 32768, **options))
    stft = {"n_fft": 64, "win_length": 64, "hop_length": 400}
    add(
        "kaldi-spectrogram",
        "word",
        16000,
        "kaldi",
        "ln",
        result,
        stft=stft,
        mel=linear,
        frame={"energy": "raw"},
    )

    # Its front end needs none of the rest of SpeechBrain.
    unused = (
        "",
        ".utils",
        ".utils.checkpoints",
        ".utils.distributed",
        ".utils.filter_analysis",
        ".utils.logger",
    )
    with mock.patch.dict(sys.modules, {f"speechbrain{name}": mock.MagicMock() for name in unused}):
        theirs = runpy.run_path(os.environ["SPEECHBRAIN"] + "/speechbrain/processing/features.py")
    power = theirs["spectral_magnitude"](theirs["STFT"](16000)(torch.from_numpy(y).float()[None]))
    result = np.asarray(theirs["Filterbank"](n_mels=40)(power)[0])
    stft = {"hop_length": 160, "padding": "zeros", "window": {"shape": "hamming"}}
    mel = {"bands": 40, "symmetric": True}
    add("symmetric", "word", 16000, "torchaudio", "db", result, stft=stft, mel=mel, log={"top_db": 80})


def pure_tone() -> None:
    """Between a tone's bins float32 holds only rounding, which a power of 1 shows from about 45 dB down."""
    y = arrays["tone"] = (0.9 * librosa.tone(1000, sr=16000, length=4000)).astype(np.float32)[:, None]
    result = ref.librosa_db(y[:, 0], 16000, {"top_db": 40}, power=1, n_mels=40)
    add(
        "tone-power-1", "tone", 16000, "librosa", "db", result, power=1, mel={"bands": 40}, log={"top_db": 40}
    )


def after_kaldi() -> None:
    stereo = clips["stereo44100"]
    add("kaldi-stereo", "stereo44100", 44100, "kaldi", "ln", ref.kaldi(stereo, 44100))
    lhotse = importlib.import_module("lhotse")
    fbank = lhotse.Fbank(lhotse.FbankConfig(sampling_rate=44100))
    add("lhotse-44100", "stereo44100", 44100, "lhotse", "ln", fbank.extract(stereo[:, 0].copy(), 44100))

    frames = ref.kaldi(clips["word"][:, 0], 16000)
    patches = librosa.util.frame(frames, frame_length=9, hop_length=4, axis=0)
    stack: dict[str, Any] = {"after": 8, "stride": 4, "end": "drop"}
    add("stack-drop", "word", 16000, "kaldi", "ln", patches.reshape(len(patches), -1), stack=stack)
    triples = np.pad(frames, ((0, -len(frames) % 3), (0, 0)), constant_values=1).reshape(-1, 69)
    stack = {"after": 2, "stride": 3, "end": "fill", "fill": 1}
    add("stack-fill", "word", 16000, "kaldi", "ln", triples, stack=stack)
    means, deviations = np.arange(69.0), np.resize([2.0, -4.0], 69)
    stored = {"means": means.tolist(), "deviations": deviations.tolist(), "after_stack": True}
    result = (triples - means) / deviations
    add("statistics-after-stack", "word", 16000, "kaldi", "ln", result, stack=stack, normalize=stored)


def masks() -> dict[str, int]:
    """Return how many frames transformers' mask for Whisper keeps, by the number of samples."""
    extract = partial(transformers.WhisperFeatureExtractor(), sampling_rate=16000, return_attention_mask=True)
    lengths = (1, 159, 160, 161, 16000, 479841, 480000)
    return {str(n): int(extract(np.ones(n))["attention_mask"].sum()) for n in lengths}


def main() -> None:
    warnings.simplefilter("ignore")
    for make in (lengths_and_levels, spectra, pure_tone, after_kaldi):
        make()
    np.savez_compressed(HERE / "steps.npz", **arrays)
    versions = json.dumps({name: version(name) for name in ("librosa", "torchaudio", "transformers")})
    lines = ",\n".join(json.dumps(case) for case in cases)
    text = f'{{"versions": {versions}, "whisper_masks": {json.dumps(masks())}, "cases": [\n{lines}\n]}}\n'
    (HERE / "steps.json").write_text(text)


if __name__ == "__main__":
    main()
