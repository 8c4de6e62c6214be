"""PyTorch's side of bench/loader.py. Usage: loader_torch.py CORPUS BATCH WORKERS [SOUNDS]"""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
import torch
import torchaudio
from torch.nn.utils.rnn import pad_sequence

RATE = 16000
ALPHABET = {character: label for label, character in enumerate("' ABCDEFGHIJKLMNOPQRSTUVWXYZ")}

Example = tuple[torch.Tensor, torch.Tensor]
Padded = tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]


def read(path: Path) -> torch.Tensor:
    """Return a file's samples. soundfile reads faster than torchaudio.load."""
    return torch.from_numpy(soundfile.read(path, dtype="float32")[0])


def add_noise(clip: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """Add a random excerpt at 10 to 20 dB."""
    start = random.randrange(len(noise) - len(clip) + 1)
    snr = torch.tensor(random.uniform(10, 20))
    noisy: torch.Tensor = torchaudio.functional.add_noise(clip, noise[start : start + len(clip)], snr)
    return noisy


def reverberate(clip: torch.Tensor, room: torch.Tensor) -> torch.Tensor:
    """Do as augment.Reverb. The padding gives the FFT a size that it is several times faster at."""
    padded = torch.nn.functional.pad(clip, (0, -(len(clip) + len(room) - 1) % 16384))
    peak = int(room.abs().argmax())
    wet: torch.Tensor = torchaudio.functional.fftconvolve(padded, room)[peak : peak + len(clip)]
    return wet.mul_((clip.dot(clip) / wet.dot(wet)).sqrt())


def masks() -> torch.nn.Module:
    """Return the LibriSpeech Double policy, which fills with the mean."""
    policy: torch.nn.Module = torchaudio.transforms.SpecAugment(2, 100, 2, 27, iid_masks=False)
    return policy


class TorchaudioSpeech(torch.utils.data.Dataset[Example]):
    """Bands × frames and labels for each utterance. With a folder of sounds, they are augmented."""

    def __init__(self, corpus: Path, sounds: Path | None) -> None:
        self.utterances = [
            (transcript.with_name(f"{name}.flac"), text)
            for transcript in sorted(corpus.rglob("*.trans.txt"))
            for name, text in (line.split(" ", 1) for line in transcript.read_text().splitlines())
        ]
        self.features = torch.nn.Sequential(
            torchaudio.transforms.MelSpectrogram(RATE, n_fft=400, hop_length=160, n_mels=128),
            torchaudio.transforms.AmplitudeToDB(top_db=80),
            *([masks()] if sounds else []),
        )
        self.speed = torchaudio.transforms.SpeedPerturbation(RATE, [0.9, 1, 1.1])
        self.rooms = [read(path) for path in sounds.glob("room-*.wav")] if sounds else []
        self.noises = [read(path) for path in sounds.glob("noise-*.wav")] if sounds else []

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: int) -> Example:
        path, text = self.utterances[index]
        with torch.inference_mode():
            clip = read(path)
            if self.rooms:
                clip = reverberate(self.speed(clip)[0], random.choice(self.rooms))
                clip = add_noise(clip, random.choice(self.noises))
            return self.features(clip), encode(text)


def encode(text: str) -> torch.Tensor:
    """Return a transcript's labels."""
    return torch.tensor([ALPHABET.get(character, 1) for character in text.upper()], dtype=torch.int32)


def zeros_for_parent(*shape: int) -> torch.Tensor:
    """In a worker, use shared memory from the start, as default_collate does. That saves a copy."""
    if torch.utils.data.get_worker_info() is None:
        return torch.zeros(shape)
    storage = torch.UntypedStorage._new_shared(4 * math.prod(shape))  # type: ignore[no-untyped-call]
    return torch.empty(0).set_(storage).view(shape)


def collate(examples: Sequence[Example]) -> Padded:
    """Return padded features and labels, and the lengths of each."""
    features, labels = zip(*examples, strict=True)
    lengths = [clip.shape[1] for clip in features]
    padded = zeros_for_parent(len(features), features[0].shape[0], max(lengths))
    for row, clip in zip(padded, features, strict=True):
        row[:, : clip.shape[1]] = clip
    label_lengths = torch.tensor([len(row) for row in labels])
    return padded, pad_sequence(list(labels), batch_first=True), torch.tensor(lengths), label_lengths


def serve(corpus: Path, workers: int, batch: int, sounds: Path | None) -> None:
    """Answer as bench/loader/main.go does."""
    if workers == 0:
        torch.set_num_threads(2)
    batches = torch.utils.data.DataLoader(
        TorchaudioSpeech(corpus, sounds),
        batch_size=batch,
        shuffle=True,
        collate_fn=collate,
        num_workers=workers,
        persistent_workers=workers > 0,
    )
    for _ in sys.stdin:
        totals = sum(np.array([len(b[2]), b[2].sum().item(), b[3].sum().item()]) for b in batches)
        print(*np.asarray(totals), 0, flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[4]) if len(sys.argv) > 4 else None
    serve(Path(sys.argv[1]), batch=int(sys.argv[2]), workers=int(sys.argv[3]), sounds=folder)
