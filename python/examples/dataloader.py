"""An ordinary torchaudio pipeline, and the same one with its processor swapped for melspec's.

    python dataloader.py DIRECTORY    # of 16 kHz mono FLAC or WAV files

It runs each of the two usual patterns both ways, and checks that the batches agree.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import melspec
import soundfile
import torch
import torchaudio
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset

RATE, HOP = 16000, 160

# From ... × time to ... × bands × frames.
Processor = Callable[[Tensor], Tensor]


def torchaudio_processor() -> Processor:
    return torch.nn.Sequential(
        torchaudio.transforms.MelSpectrogram(RATE, hop_length=HOP, n_mels=80),
        torchaudio.transforms.AmplitudeToDB(top_db=80),
    )


def melspec_processor() -> Processor:
    return melspec.Processor("torchaudio", sr=RATE, hop_length=HOP, n_mels=80, top_db=80)


class Clips(Dataset[Tensor]):
    """Gives each file as 1 × time or, with a processor, as 1 × bands × frames."""

    def __init__(self, paths: Sequence[Path], processor: Processor | None = None) -> None:
        self.paths, self.processor = paths, processor

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Tensor:
        samples, rate = soundfile.read(self.paths[index], dtype="float32", always_2d=True)
        if (rate, samples.shape[1]) != (RATE, 1):
            raise ValueError(f"{self.paths[index]} is not mono at {RATE} Hz")
        waveform = torch.from_numpy(samples.T)
        return self.processor(waveform) if self.processor else waveform


def pad(clips: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Pad the last axis of each clip, and give the lengths."""
    padded = pad_sequence([clip.movedim(-1, 0) for clip in clips], batch_first=True)
    return padded.movedim(1, -1), torch.tensor([clip.shape[-1] for clip in clips])


def pad_and_process(processor: Processor, clips: list[Tensor]) -> tuple[Tensor, Tensor]:
    # The channel axis stays: without it torchaudio clamps to the peak of the whole batch.
    waveforms, lengths = pad(clips)
    return processor(waveforms), 1 + lengths // HOP


def in_getitem(paths: Sequence[Path], processor: Processor, **options: Any) -> DataLoader[Tensor]:
    return DataLoader(Clips(paths, processor), collate_fn=pad, **options)


def in_collate(paths: Sequence[Path], processor: Processor, **options: Any) -> DataLoader[Tensor]:
    return DataLoader(Clips(paths), collate_fn=partial(pad_and_process, processor), **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    paths = sorted(path for path in directory.rglob("*") if path.suffix in (".flac", ".wav"))
    if not paths:
        parser.error(f"there are no FLAC or WAV files in {directory}")
    for pattern in (in_getitem, in_collate):
        before = pattern(paths, torchaudio_processor(), batch_size=8, num_workers=2)
        after = pattern(paths, melspec_processor(), batch_size=8, num_workers=2)
        for old, new in zip(before, after, strict=True):
            torch.testing.assert_close(new, old, rtol=0, atol=0.01)  # dB; both round to float32
        print(f"{pattern.__name__}: the {len(after)} batches agree")


if __name__ == "__main__":
    main()
