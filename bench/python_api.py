"""Times the Python package against soundfile, soxr and torchaudio.

pip install ./python && python bench/python_api.py [--only TABLE]

The tables are of single calls and of files, on one core; of melspec inside a DataLoader, and of
melspec.Loader beside the Go loader and a DataLoader, on two; and of the keyword example's data path.
"""

from __future__ import annotations

import argparse
import runpy
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import common
import melspec
import numpy as np
import soundfile
import soxr
import torch
import torchaudio
from clips import speech
from loader_torch import Example, TorchaudioSpeech, collate, encode
from torch.utils.data import DataLoader

from loader import compare, make_corpus, measure_memory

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


@torch.inference_mode()
def files() -> None:
    ours, features, rows = asr_processor(), asr_transform(), []
    for label, extension, rate, channels in [
        ("WAV, 16 kHz mono", "wav", RATE, 1),
        ("WAV, 44.1 kHz stereo", "wav", 44100, 2),
        ("FLAC, 16 kHz mono", "flac", RATE, 1),
    ]:
        path, y = common.SCRATCH / f"python-clip.{extension}", speech(10, rate)
        soundfile.write(path, np.stack([y, y[::-1]][:channels], axis=1), rate)
        resample = torchaudio.transforms.Resample(rate, RATE)

        def theirs(path: Path = path, resample: Any = resample) -> torch.Tensor:
            y = soundfile.read(path, dtype="float32")[0]
            return features(resample(torch.from_numpy(y if y.ndim == 1 else y @ np.full(2, 0.5, np.float32))))

        np.testing.assert_allclose(ours(path), theirs(), rtol=0, atol=0.05)
        seconds = common.race({"theirs": common.timer(theirs), "ours": common.timer(partial(ours, path))})
        ratio = seconds["theirs"] / seconds["ours"]
        rows.append([label, *(f"{1e6 * s:.0f}" for s in seconds.values()), f"{ratio:.1f}×"])
    common.print_table(
        ["10 s, from file to `asr`", "soundfile and torchaudio, µs", "melspec, µs", "ratio"], rows
    )


class MelspecSpeech(TorchaudioSpeech):
    """The same data set, with melspec reading the files too."""

    processor = asr_processor()

    def __getitem__(self, index: int) -> Example:
        path, text = self.utterances[index]
        return torch.from_numpy(self.processor(path)), encode(text)


def epoch(batches: DataLoader[Example]) -> int:
    """Return the frames in all."""
    return sum(int(lengths.sum()) for _, _, lengths, _ in batches)


def in_dataloader() -> None:
    corpus = make_corpus()
    theirs, swapped = TorchaudioSpeech(corpus, None), TorchaudioSpeech(corpus, None)
    vars(swapped).update(features=asr_processor())
    datasets = {
        "soundfile and torchaudio": theirs,
        "soundfile and melspec": swapped,
        "melspec alone": MelspecSpeech(corpus, None),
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


def loaders() -> None:
    corpus, python = make_corpus(), [sys.executable, "-W", "ignore"]
    ours = [*python, common.ROOT / "bench/python_loader.py", corpus]
    theirs = [*python, common.ROOT / "bench/loader_torch.py", corpus, 32]
    commands: dict[str, list[Any]] = {
        "melspec.Loader": ours,
        "the Go loader": [common.go_build("bench/loader"), corpus],
    }
    peers = {f"DataLoader, num_workers={n}": [*theirs, n] for n in (2, 3)}
    speeds = compare({**commands, **peers}, rounds=3, same_frames=True)
    best = max(speeds[name] for name in peers)
    rows = [[name, f"{speed:.0f}", f"{speed / best:.2f}×"] for name, speed in speeds.items()]
    common.print_table(["2,000 FLAC files, two cores", "clips/s", "ratio"], rows)


def loader_memory() -> None:
    peaks, _ = measure_memory([sys.executable, common.ROOT / "bench/python_loader.py", make_corpus()], 10)
    common.print_table(["epoch", *map(str, range(1, 11))], [["peak MB", *(f"{peak:.0f}" for peak in peaks)]])


class TorchaudioKeywords(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    """The keyword example's data path. soxr changes the speed and the rate in one pass, which is its best."""

    def __init__(self, folder: Path) -> None:
        words = sorted(folder.iterdir())
        self.clips = [(path, label) for label, word in enumerate(words) for path in sorted(word.iterdir())]
        self.random = np.random.default_rng(0)
        transforms = torchaudio.transforms
        self.features = torch.nn.Sequential(
            transforms.MelSpectrogram(
                RATE, 512, hop_length=160, n_mels=40, norm="slaney", mel_scale="slaney"
            ),
            transforms.AmplitudeToDB(top_db=80),
        )
        self.masks = transforms.SpecAugment(2, 8, 2, 4, iid_masks=False)

    def __len__(self) -> int:
        return len(self.clips)

    @torch.inference_mode()
    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        (path, label), random = self.clips[index], self.random
        y, rate = soundfile.read(path, dtype="float32")
        y = soxr.resample(y, rate * (0.9, 1, 1.1)[random.integers(3)], RATE)
        start, shift = random.integers(max(len(y) - RATE, 0) + 1), random.integers(-1600, 1601)
        kept, y = y[start : start + RATE], np.zeros(RATE + 3200, np.float32)
        y[1600 + shift :][: len(kept)] = kept
        y = y[1600:-1600]
        if random.random() < 0.8:
            noise = random.standard_normal(RATE, np.float32)
            y += noise * float(np.sqrt((y @ y) / (noise @ noise)) * 10 ** (-random.uniform(5, 30) / 20))
        y *= 10 ** (random.uniform(-6, 6) / 20)
        return self.masks(self.features(torch.from_numpy(y))), label


def keywords() -> None:
    example, folder = (
        runpy.run_path(str(common.ROOT / "python/examples/keywords.py")),
        common.SCRATCH / "keywords",
    )
    if not folder.exists():
        example["synthesise"](folder)
    clips = melspec.Dataset(folder)

    def cpu_time(batches: Any) -> float:
        start = time.process_time()  # of all threads
        for _ in batches:
            pass
        return time.process_time() - start

    pipelines = {
        "soundfile, soxr and torchaudio": DataLoader(TorchaudioKeywords(folder), 32, shuffle=True),
        "melspec.Loader": example["training_batches"](clips),
    }
    seconds = common.race({name: partial(cpu_time, batches) for name, batches in pipelines.items()}, rounds=5)
    theirs = seconds["soundfile, soxr and torchaudio"]
    rows = [[name, f"{1e6 * s / len(clips):.0f}", f"{theirs / s:.1f}×"] for name, s in seconds.items()]
    common.print_table(["the keyword example's data path", "CPU µs a clip", "ratio"], rows)


# Those on two cores come first, since a process cannot take a core back.
TABLES = {
    "in-dataloader": (in_dataloader, 2),
    "loader": (loaders, 2),
    "loader-memory": (loader_memory, 2),
    "keywords": (keywords, 2),
    "calls": (calls, 1),
    "files": (files, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES)
    only = parser.parse_args().only
    for table, cores in [TABLES[only]] if only else TABLES.values():
        common.prepare(cores)
        table()


if __name__ == "__main__":
    main()
