"""The sweep's jobs for the modules that take the place of another library's."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import librosa
import melspec.librosa
import melspec.torchaudio
import models
import numpy as np
import torch
import torchaudio
import transformers
from clips import encoded, speech
from common import optional
from melspec.transformers import FeatureExtractor
from ours import Jobs, contest, require_same, timers

SECONDS = (0.3, 4.1, 67)


def swapped(ours: Callable[[], Any], library: str, theirs: Callable[[], Any]) -> dict[str, float]:
    results = [np.asarray(call()) for call in (ours, theirs)]
    flat = [np.stack([x.real, x.imag]).reshape(-1, 1) for x in results]
    require_same(library, flat[0], flat[1], 2e-3)
    return contest({}, {}, timers({"python": ours, library: theirs}))


def extractor(name: str, seconds: float, clips: int) -> dict[str, float]:
    theirs = getattr(transformers, f"{name}FeatureExtractor")()
    ours = FeatureExtractor(feature_extractor_type=type(theirs).__name__)
    batch = [speech(seconds, theirs.sampling_rate) for _ in range(clips)]

    def features(extract: Any) -> Any:
        if name == "Clap":
            np.random.seed(0)  # for its crops
        return models.call(extract, batch)[models.TABLE[name].get("features", "input_features")]

    return swapped(partial(features, ours), "transformers", partial(features, theirs))


def extractors() -> Jobs:
    for name, (seconds, clips) in product(models.TABLE, ((0.7, 1), (13, 2))):
        yield f"{name}, {clips} × {seconds} s", partial(extractor, name, seconds, clips)


def librosa_call(name: str, seconds: float) -> dict[str, float]:
    y = speech(seconds, 22050)
    magnitudes = np.abs(librosa.stft(y))
    power = magnitudes**2
    mel = librosa.feature.melspectrogram(S=power)
    arguments: dict[str, tuple[list[Any], dict[str, Any]]] = {
        "resample": ([y], {"orig_sr": 22050, "target_sr": 16000}),
        "stft": ([y], {}),
        "melspectrogram": ([], {"y": y, "n_fft": 1024, "hop_length": 256, "n_mels": 80}),
        "melspectrogram of S": ([], {"S": power}),
        "mfcc": ([], {"y": y, "n_mfcc": 13}),
        "mfcc of S": ([], {"S": librosa.power_to_db(mel)}),
        "power_to_db": ([mel], {"ref": np.max}),
        "amplitude_to_db": ([magnitudes], {}),
    }
    function, (given, keywords) = name.split()[0], arguments[name]
    theirs = getattr(librosa.feature if function in ("melspectrogram", "mfcc") else librosa, function)
    ours = getattr(melspec.librosa, function)
    return swapped(partial(ours, *given, **keywords), "librosa", partial(theirs, *given, **keywords))


def librosa_load(name: str, seconds: float, sr: int | None) -> dict[str, float]:
    path = encoded(name, seconds)
    return swapped(
        lambda: melspec.librosa.load(path, sr=sr)[0], "librosa", lambda: librosa.load(path, sr=sr)[0]
    )


def for_librosa() -> Jobs:
    names = ("resample", "stft", "melspectrogram", "melspectrogram of S", "mfcc", "mfcc of S")
    for name, seconds in product((*names, "power_to_db", "amplitude_to_db"), SECONDS):
        yield f"{name}, {seconds} s", partial(librosa_call, name, seconds)
    files = (("WAV, 16 kHz mono", None), ("WAV, 44.1 kHz stereo", 22050), ("FLAC, 16 kHz mono", None))
    for (name, sr), seconds in product(files, (0.9, 130)):
        yield f"load, {name}, {seconds} s", partial(librosa_load, name, seconds, sr)


MODULES: dict[str, dict[str, Any]] = {
    "Spectrogram": {"n_fft": 512},
    "Spectrogram, complex": {"n_fft": 512, "power": None},
    "MelSpectrogram": {"n_fft": 1024, "hop_length": 320, "n_mels": 64},
    "MFCC": {},
    "Resample": {"orig_freq": 16000, "new_freq": 24000},
}


def torchaudio_call(name: str, seconds: float, clips: int) -> dict[str, float]:
    waveform = torch.from_numpy(np.tile(speech(seconds), (clips, 1)))
    if name == "fbank":
        ours, theirs = (
            partial(m.fbank, num_mel_bins=80) for m in (melspec.torchaudio, torchaudio.compliance.kaldi)
        )
    else:
        kind = name.split(",")[0]
        ours, theirs = (
            getattr(m, kind)(**MODULES[name]) for m in (melspec.torchaudio, torchaudio.transforms)
        )
    return swapped(partial(ours, waveform), "torchaudio", partial(theirs, waveform))


def for_torchaudio() -> Jobs:
    for name, seconds in product((*MODULES, "fbank"), SECONDS):
        yield f"{name}, {seconds} s", partial(torchaudio_call, name, seconds, 1)
    for name in MODULES:
        yield f"{name}, 24 × 1.1 s", partial(torchaudio_call, name, 1.1, 24)


def lhotse_call(method: str, seconds: float) -> dict[str, float]:
    y = speech(seconds)
    samples = y if method == "extract" else [torch.from_numpy(y)] * 12
    ours, theirs = (getattr(importlib.import_module(m).Fbank(), method) for m in ("melspec.lhotse", "lhotse"))
    return swapped(partial(ours, samples, 16000), "Lhotse", partial(theirs, samples, 16000))


def for_lhotse() -> Jobs:
    if optional("lhotse"):
        for seconds in SECONDS:
            yield f"extract, {seconds} s", partial(lhotse_call, "extract", seconds)
        yield "extract_batch, 12 × 4.1 s", partial(lhotse_call, "extract_batch", 4.1)


GROUPS = (extractors, for_librosa, for_torchaudio, for_lhotse)
