"""The Python tools at their best: in float32, with all that can be built once built once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import librosa
import numpy as np
import scipy.signal
import soxr
import torch
import torchaudio
import transformers
from ours import Array, Peer

# Each takes the samples and returns frames × bands.
FrontEnd = Callable[[Array], Any]


def mel(
    sr: int,
    n_fft: int,
    hop: int,
    bands: int,
    *,
    slaney: bool,
    top_db: float | None = None,
    peak: bool = False,
    linear: bool = False,
    **changes: Any,
) -> dict[str, FrontEnd]:
    """One mel spectrogram in both libraries. slaney picks librosa's defaults over torchaudio's."""
    options: dict[str, Any] = {
        "power": 2,
        "f_min": 0,
        "f_max": None,
        "norm": None,
        "mel_scale": "htk",
        "pad_mode": "reflect",
    }
    if slaney:
        options |= {"norm": "slaney", "mel_scale": "slaney", "pad_mode": "constant"}
    options |= changes
    transform = torchaudio.transforms.MelSpectrogram(sr, n_fft, hop_length=hop, n_mels=bands, **options)
    to_db = torchaudio.transforms.AmplitudeToDB(top_db=top_db)
    filters, window = transform.mel_scale.fb.numpy().T.copy(), transform.spectrogram.window.numpy()

    def with_torchaudio(y: Array) -> Any:
        x = transform(torch.from_numpy(y))
        x = x if linear else to_db(x)
        return (x - x.max() if peak else x).T

    def with_librosa(y: Array) -> Any:
        spectrum = librosa.stft(y, n_fft=n_fft, hop_length=hop, window=window, pad_mode=options["pad_mode"])
        x = filters @ np.abs(spectrum) ** options["power"]
        return (x if linear else librosa.power_to_db(x, ref=np.max if peak else 1.0, top_db=top_db)).T

    return {"torchaudio": with_torchaudio, "librosa": with_librosa}


def after(
    step: Callable[[Any], Any], front_ends: dict[str, FrontEnd], first: Callable[[Array], Array] = lambda y: y
) -> dict[str, FrontEnd]:
    def chain(front_end: FrontEnd) -> FrontEnd:
        return lambda y: step(np.asarray(front_end(first(y))))

    return {name: chain(front_end) for name, front_end in front_ends.items()}


def kaldi(function: Any, gain: float, **options: Any) -> dict[str, FrontEnd]:
    return {"torchaudio": lambda y: function(torch.from_numpy(y if gain == 1 else y * gain)[None], **options)}


def extractor(kind: str, **options: Any) -> dict[str, FrontEnd]:
    extract = getattr(transformers, f"{kind}FeatureExtractor")(**options)

    def features(y: Array) -> Any:
        if kind == "AST":
            return extract(y, sampling_rate=16000)["input_values"][0]
        if kind == "Whisper":
            return extract(y, sampling_rate=16000)["input_features"][0].T
        return extract(y, sampling_rate=16000, return_tensors="pt")["input_features"][0][:-1]

    return {"transformers": features}


def front_ends(preset: str) -> dict[str, FrontEnd]:
    """Return the ways to compute a preset, or the workload asr, in Python."""
    fbank = torchaudio.compliance.kaldi.fbank
    tts: dict[str, Any] = {"linear": True, "power": 1}
    speech_band: dict[str, Any] = tts | {"f_min": 55, "f_max": 7600}
    match preset:
        case "asr":
            return mel(16000, 400, 160, 128, slaney=False, top_db=80)
        case "torchaudio":
            return mel(16000, 400, 200, 128, slaney=False)
        case "librosa":
            return mel(22050, 2048, 512, 128, slaney=True, top_db=80)
        case "mswc":
            return mel(16000, 2048, 512, 128, slaney=True, top_db=80, peak=True)
        case "simli":
            return mel(16000, 800, 200, 80, slaney=False, norm="slaney", pad_mode="constant", **speech_band)
        case "kaldi":
            return kaldi(fbank, 32768)
        case "lhotse":
            return kaldi(fbank, 1, num_mel_bins=80, snip_edges=False, high_freq=-400)
        case "wespeaker":
            return kaldi(fbank, 32768, num_mel_bins=80, window_type="hamming", subtract_mean=True)
        case "kaldi-mfcc":
            return kaldi(torchaudio.compliance.kaldi.mfcc, 32768, use_energy=True, energy_floor=0)
        case "ast":
            return extractor("AST")
        case "whisper" | "whisper-v3":
            return extractor("Whisper", feature_size=80 if preset == "whisper" else 128)
        case "nemo":
            return extractor("Parakeet")
        case "vocos":
            return after(lambda x: np.log(x.clip(1e-7)), mel(24000, 1024, 256, 100, slaney=False, **tts))
        case "hifigan":
            uncentred = mel(22050, 1024, 256, 80, slaney=True, f_max=8000, center=False, **tts)
            del uncentred["librosa"]
            return after(lambda x: np.log(x.clip(1e-5)), uncentred, lambda y: np.pad(y, 384, "reflect"))
        case "wav2lip":
            taps = np.array([1, -0.97], np.float32)
            return after(
                lambda x: (1.6 * np.log10(x.clip(1e-5)) + 2.4).clip(-4, 4),
                mel(16000, 800, 200, 80, slaney=True, pad_mode="reflect", **speech_band),
                lambda y: scipy.signal.lfilter(taps, taps[:1], y),
            )
        case "librosa-mfcc":
            return after(lambda x: librosa.feature.mfcc(S=x.T).T, front_ends("librosa"))
        case "torchaudio-mfcc":
            mfcc = torchaudio.transforms.MFCC()
            return {"torchaudio": lambda y: mfcc(torch.from_numpy(y)).T}
    raise ValueError(preset)


def bind(functions: dict[str, FrontEnd], y: Array) -> dict[str, Peer]:
    def peer(function: FrontEnd) -> Peer:
        return lambda: function(y)

    return {name: peer(function) for name, function in functions.items()}


def resampler(kind: str, source: int, target: int) -> dict[str, FrontEnd]:
    if kind == "kaiser":
        return {"soxr": lambda y: soxr.resample(y, source, target)}
    resample = torchaudio.transforms.Resample(source, target)
    return {"torchaudio": lambda y: resample(torch.from_numpy(y))}
