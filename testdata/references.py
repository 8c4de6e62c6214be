"""Each front end, computed by its real reference, in float64 where that allows it.

Every function takes mono samples at full scale ±1 and returns frames × bands.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import scipy.signal
import soundfile
import torch
import torchaudio
import transformers
from numpy.typing import NDArray

Array = NDArray[Any]


def tensor(y: Array) -> torch.Tensor:
    return torch.from_numpy(y.astype(np.float64))


def frames_first(x: Any) -> Array:
    return np.ascontiguousarray(np.asarray(x).T)


def librosa_mel(y: Array, sr: int, **options: Any) -> Array:
    y = y.astype(np.float64)
    return frames_first(librosa.feature.melspectrogram(y=y, sr=sr, dtype=np.float64, **options))


def librosa_db(y: Array, sr: int, db: dict[str, Any] | None = None, **options: Any) -> Array:
    return np.asarray(librosa.power_to_db(librosa_mel(y, sr, **options), **(db or {})))


def in_float64(build: Any, *args: Any, **options: Any) -> Any:
    """Build a torchaudio transform with its window and filters in float64."""
    torch.set_default_dtype(torch.float64)
    try:
        return build(*args, **options)
    finally:
        torch.set_default_dtype(torch.float32)


def torchaudio_mel(y: Array, sr: int, **options: Any) -> Array:
    return frames_first(in_float64(torchaudio.transforms.MelSpectrogram, sr, **options)(tensor(y)))


def torchaudio_db(y: Array, sr: int, top_db: float | None = None, **options: Any) -> Array:
    to_db = torchaudio.transforms.AmplitudeToDB(top_db=top_db)
    return np.asarray(to_db(tensor(torchaudio_mel(y, sr, **options))))


def torchaudio_mfcc(y: Array, sr: int, **options: Any) -> Array:
    return frames_first(in_float64(torchaudio.transforms.MFCC, sr, **options)(tensor(y)))


def ffmpeg_resample(y: Array, source: int, target: int) -> Array:
    command = f"ffmpeg -v error -f f32le -ar {source} -i - -f f32le -ar {target} -".split()
    done = subprocess.run(command, input=y.astype("<f4").tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, "<f4").copy()


def torchaudio_resample(y: Array, source: int, target: int) -> Array:
    return np.asarray(torchaudio.transforms.Resample(source, target, dtype=torch.float64)(tensor(y)))


def simli_options(sr: int) -> dict[str, Any]:
    sizes = {"n_fft": sr // 20, "hop_length": sr // 80, "n_mels": 80}
    return sizes | {"f_min": 55, "f_max": 7600, "power": 1, "norm": "slaney", "pad_mode": "constant"}


def simli(y: Array, sr: int) -> Array:
    return torchaudio_mel(y, sr, **simli_options(sr))


def vocos(y: Array, sr: int) -> Array:
    mel = torchaudio_mel(y, sr, n_fft=1024, hop_length=256, n_mels=100, power=1)
    return np.asarray(np.log(np.maximum(mel, 1e-7)))


def torchaudio_fbank(y: Array, sr: int, **options: Any) -> Array:
    fbank = torchaudio.compliance.kaldi.fbank
    return np.asarray(fbank(tensor(y)[None], sample_frequency=sr, num_mel_bins=80, **options))


def lhotse(y: Array, sr: int) -> Array:
    return torchaudio_fbank(y, sr, snip_edges=False, high_freq=-400)


def wespeaker(y: Array, sr: int) -> Array:
    features = torchaudio_fbank(y * 32768, sr, window_type="hamming")
    return np.asarray(features - features.mean(axis=0))


def ast(y: Array, sr: int) -> Array:
    return np.asarray(transformers.ASTFeatureExtractor()(y, sampling_rate=sr)["input_values"][0])


def whisper(y: Array, sr: int, bands: int = 80) -> Array:
    extractor = transformers.WhisperFeatureExtractor(feature_size=bands)
    long: dict[str, Any] = {"truncation": False, "padding": "longest"} if len(y) > 30 * sr else {}
    return frames_first(extractor(y, sampling_rate=sr, **long)["input_features"][0])


def nemo(y: Array, sr: int, bands: int = 80) -> Array:
    extractor = transformers.ParakeetFeatureExtractor(feature_size=bands)
    result = extractor(y, sampling_rate=sr, return_tensors="pt", return_attention_mask=True)
    return np.asarray(result["input_features"][0][result["attention_mask"][0].bool()])


def hifigan(y: Array, sr: int) -> Array:
    padded = torch.nn.functional.pad(tensor(y)[None], (384, 384), mode="reflect")[0]
    window = torch.hann_window(1024, dtype=torch.float64)
    spectrum = np.asarray(torch.stft(padded, 1024, 256, window=window, center=False, return_complex=True))
    filters = librosa.filters.mel(sr=sr, n_fft=1024, n_mels=80, fmax=8000, dtype=np.float64)
    return frames_first(np.log(np.maximum(filters @ np.sqrt(np.abs(spectrum) ** 2 + 1e-9), 1e-5)))


def wav2lip(y: Array, sr: int) -> Array:
    y = scipy.signal.lfilter([1, -0.97], [1], y.astype(np.float64))
    mel = librosa_mel(
        y, sr, n_fft=800, hop_length=200, n_mels=80, fmin=55, fmax=7600, power=1, pad_mode="reflect"
    )
    db = 20 * np.log10(np.maximum(mel, 1e-5)) - 20
    return np.asarray(np.clip(8 * (db + 100) / 100 - 4, -4, 4))


def kaldi(y: Array, sr: int, options: str = "", kind: str = "fbank", then: str = "") -> Array:
    """Run Kaldi's programs from $KALDI_BIN. `then` is a shell command from $IN to $OUT."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        soundfile.write(folder / "clip.wav", np.round(y * 32768).astype(np.int16), sr)
        (folder / "clip.scp").write_text("clip clip.wav\n")
        script = f"compute-{kind}-feats --dither=0 --sample-frequency={sr} {options} scp:clip.scp $IN && "
        path = os.environ["KALDI_BIN"] + os.pathsep + os.environ["PATH"]
        environment = os.environ | {"PATH": path, "IN": "ark:in.ark", "OUT": "ark:out.ark"}
        command = script + (then or "copy-feats $IN $OUT")
        subprocess.run(command, shell=True, cwd=folder, env=environment, check=True, capture_output=True)
        matrix = (folder / "out.ark").read_bytes().removeprefix(b"clip \0BFM ")
    # The rows and the columns each follow a byte that gives their size.
    rows, columns = (int.from_bytes(matrix[i : i + 4], "little") for i in (1, 6))
    return np.frombuffer(matrix[10:], "<f4").reshape(rows, columns)
