"""Runs the front ends of models that are not packages, from their own source.

$MODEL_SOURCES is a folder with a git clone of each repository, under its own name.
"""

from __future__ import annotations

import ast
import math
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import librosa
import numpy as np
import torch
import torchaudio

# The commit that each file was read at.
commits: dict[str, str] = {}

IMPORTS = {"math": math, "np": np, "torch": torch, "nn": torch.nn, "torchaudio": torchaudio}
IMPORTS |= {"librosa": librosa, "kaldi": torchaudio.compliance.kaldi, "logging": MagicMock()}


def read(repository: str, path: str, revision: str = "HEAD") -> str:
    def git(*arguments: str) -> str:
        folder = Path(os.environ["MODEL_SOURCES"], repository)
        return subprocess.run(
            ["git", "-C", folder, *arguments], check=True, capture_output=True, text=True
        ).stdout

    name = repository if revision == "HEAD" else f"{repository} {revision}"
    commits[name] = git("rev-parse", "--short=12", revision + "^{commit}").strip()
    return git("show", f"{revision}:{path}")


def load(repository: str, path: str, revision: str = "HEAD", /, **imports: Any) -> Any:
    """Return the definitions in one file, given stand-ins for its imports.

    Importing the file itself would need its whole project installed. Decorators on its
    classes and functions, which register or document them, are left out for the same reason.
    """
    tree = ast.parse("from __future__ import annotations\n")
    for node in ast.parse(read(repository, path, revision)).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.decorator_list = []
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Assign):
            tree.body.append(node)
    names = IMPORTS | {"__name__": path} | imports
    exec(compile(tree, path, "exec"), names)
    return SimpleNamespace(**names)


def old_librosa_mel(sr: int, n_fft: int, n_mels: int, fmin: float, fmax: float | None) -> Any:
    """Take the arguments by position, as librosa did before 0.10."""
    return librosa.filters.mel(sr=sr, n_fft=n_fft, n_mels=n_mels, fmin=fmin, fmax=fmax)


class OldTorch:
    """torch, but with the stft of before 2.0, which returned pairs of real numbers."""

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def stft(self, *arguments: Any, **options: Any) -> torch.Tensor:
        options["return_complex"] = True
        return torch.view_as_real(torch.stft(*arguments, **options))


def nemo(y: torch.Tensor, section: dict[str, Any], revision: str = "HEAD") -> torch.Tensor:
    """Return the frames × bands that NeMo counts, for the keys of a preprocessor section."""

    class Base:  # in place of NeuralModule, which only checks types
        def __init__(self, *sizes: int) -> None:
            pass

    path = "nemo/collections/asr/modules/audio_preprocessing.py"
    (wanted,) = (
        node
        for node in ast.parse(read("NeMo", path, revision)).body
        if isinstance(node, ast.ClassDef) and node.name == "AudioToMelSpectrogramPreprocessor"
    )
    wanted.bases = [ast.Name("Base", ast.Load())]
    features = load(
        "NeMo", "nemo/collections/asr/parts/preprocessing/features.py", revision, random=MagicMock()
    )
    names = vars(features) | {"Base": Base}
    exec(ast.unparse(wanted), names)
    values, length = names[wanted.name](**section).featurizer.eval()(y[None].clone(), torch.tensor([len(y)]))
    return torch.as_tensor(values[0, :, : length[0]].T)


def vocoder(y: torch.Tensor, h: dict[str, Any], repository: str) -> torch.Tensor:
    """Return frames × bands from HiFi-GAN's mel_spectrogram, or BigVGAN's."""
    old = {"torch": OldTorch(), "librosa_mel_fn": old_librosa_mel}
    code = load(
        repository,
        "meldataset.py",
        **(old if repository == "hifi-gan" else {"librosa_mel_fn": librosa.filters.mel}),
    )
    sizes = (h[key] for key in ("n_fft", "num_mels", "sampling_rate", "hop_size", "win_size", "fmin", "fmax"))
    return torch.as_tensor(code.mel_spectrogram(y[None], *sizes)[0].T)


def wenet(y: torch.Tensor, rate: int, kind: str = "fbank", **options: Any) -> torch.Tensor:
    stand_ins = dict.fromkeys(("LanguageIdentifier", "model"), MagicMock())
    code = load("wenet", "wenet/dataset/processor.py", **stand_ins)
    sample = {"key": "", "sample_rate": rate, "wav": y[None]}
    return torch.as_tensor(getattr(code, f"compute_{kind}")(sample, **options)["feat"])
