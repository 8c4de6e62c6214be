"""PyTorch's side of bench/loader.py. Usage: loader_torch.py CORPUS BATCH WORKERS"""

from __future__ import annotations

import math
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


class TorchaudioSpeech(torch.utils.data.Dataset[Example]):
    """Bands × frames and labels for each utterance. soundfile reads faster than torchaudio.load."""

    def __init__(self, corpus: Path) -> None:
        self.utterances = [
            (transcript.with_name(f"{name}.flac"), text)
            for transcript in sorted(corpus.rglob("*.trans.txt"))
            for name, text in (line.split(" ", 1) for line in transcript.read_text().splitlines())
        ]
        self.features = torch.nn.Sequential(
            torchaudio.transforms.MelSpectrogram(RATE, n_fft=400, hop_length=160, n_mels=128),
            torchaudio.transforms.AmplitudeToDB(top_db=80),
        )

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: int) -> Example:
        path, text = self.utterances[index]
        samples, _ = soundfile.read(path, dtype="float32")
        with torch.inference_mode():
            return self.features(torch.from_numpy(samples)), encode(text)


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


def serve(corpus: Path, workers: int, batch: int) -> None:
    """Answer as bench/loader/main.go does."""
    if workers == 0:
        torch.set_num_threads(2)
    batches = torch.utils.data.DataLoader(
        TorchaudioSpeech(corpus),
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
    serve(Path(sys.argv[1]), batch=int(sys.argv[2]), workers=int(sys.argv[3]))
