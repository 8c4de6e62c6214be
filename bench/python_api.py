"""Times the Python package against torchaudio: single calls on one core, then a DataLoader.

pip install ./python && python bench/python_api.py [calls] [loader]
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import common
import melspec
import numpy as np
import torch
import torchaudio
from loader_torch import Example, TorchaudioSpeech, collate, encode
from torch.utils.data import DataLoader

from loader import make_corpus

RATE = 16000
warnings.filterwarnings("ignore", "mel bands|At least one mel")


def asr_processor() -> melspec.Processor:
    return melspec.Processor("torchaudio", hop_length=160, top_db=80)


def asr_transform() -> Callable[[torch.Tensor], torch.Tensor]:
    return torch.nn.Sequential(
        torchaudio.transforms.MelSpectrogram(RATE, hop_length=160),
        torchaudio.transforms.AmplitudeToDB(top_db=80),
    )


@torch.inference_mode()
def calls() -> None:
    ours, theirs = asr_processor(), asr_transform()
    rows = []
    for label, shape in [
        ("0.1 s", (RATE // 10,)),
        ("1 s", (RATE,)),
        ("10 s", (10 * RATE,)),
        ("60 s", (60 * RATE,)),
        ("32 × 1 s", (32, 1, RATE)),
        ("32 × 10 s", (32, 1, 10 * RATE)),
    ]:
        array = np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)
        tensor = torch.from_numpy(array)
        torch.testing.assert_close(ours(tensor), theirs(tensor), rtol=0, atol=0.02)
        seconds = common.race(
            {
                "torchaudio": common.timer(partial(theirs, tensor)),
                "tensor": common.timer(partial(ours, tensor)),
                "array": common.timer(partial(ours, array)),
            }
        )
        ratios = [f"{seconds['torchaudio'] / seconds[name]:.1f}×" for name in ("tensor", "array")]
        rows.append([label, *(f"{1e6 * s:.1f}" for s in seconds.values()), *ratios])
    header = ["`asr`", "torchaudio, µs", "tensor, µs", "array, µs", "tensor", "array"]
    common.print_table(header, rows)


class MelspecSpeech(TorchaudioSpeech):
    """The same data set, with melspec reading the files too."""

    processor = asr_processor()

    def __getitem__(self, index: int) -> Example:
        path, text = self.utterances[index]
        return torch.from_numpy(self.processor(path)), encode(text)


def epoch(batches: DataLoader[Example]) -> int:
    """Return the frames in all."""
    return sum(int(lengths.sum()) for _, _, lengths, _ in batches)


def loaders() -> None:
    corpus = make_corpus()
    theirs, swapped = TorchaudioSpeech(corpus), TorchaudioSpeech(corpus)
    vars(swapped).update(features=asr_processor())
    datasets = {
        "soundfile and torchaudio": theirs,
        "soundfile and melspec": swapped,
        "melspec alone": MelspecSpeech(corpus),
    }
    timers = {}
    for name, dataset in datasets.items():
        torch.testing.assert_close(dataset[0], theirs[0], rtol=0, atol=0.02)
        batches = DataLoader(dataset, 32, True, collate_fn=collate, num_workers=2, persistent_workers=True)
        timers[name] = common.timer(partial(epoch, batches))
    speeds = {name: len(theirs) / seconds for name, seconds in common.race(timers, rounds=5).items()}
    base = speeds["soundfile and torchaudio"]
    rows = [[name, f"{speed:.0f}", f"{speed / base:.2f}×"] for name, speed in speeds.items()]
    common.print_table(["DataLoader over FLAC, two workers", "clips/s", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["calls", "loader"])
    only = parser.parse_args().only
    if only != "calls":
        common.prepare(cores=2)
        loaders()
    if only != "loader":
        common.prepare(cores=1)
        calls()


if __name__ == "__main__":
    main()
