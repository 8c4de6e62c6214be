"""Trains a small keyword model, with melspec as the whole path from files to batches.

    python keywords.py [FOLDER]

FOLDER has a folder of clips for each word. Without one, the program synthesises eight words of three
vowels each, by voices of random pitch, size and pace. It then reaches an accuracy of at least 95% on
voices that it has not heard, in under a minute on a CPU. It needs only melspec and torch.
"""

from __future__ import annotations

import argparse
import tempfile
import wave
from pathlib import Path

import melspec
import numpy as np
import torch
from melspec.augment import Crop, Gain, Noise, Resample, Shift, Sometimes, SpecAugment, Speed
from torch import nn

BANDS = 40
PROCESSOR = melspec.Processor(sr=16000, n_fft=512, hop_length=160, n_mels=BANDS)


def training_batches(clips: melspec.Dataset, workers: int = 0) -> melspec.Loader:
    augment = [
        Resample(16000),
        Speed([0.9, 1, 1.1]),
        Crop(1.0),
        Shift(0.1),
        Sometimes(0.8, Noise(5, 30)),
        Gain(-6, 6),
        SpecAugment(frequency_masks=2, max_bands=4, time_masks=2, max_frames=8),
    ]
    return melspec.Loader(clips, PROCESSOR, 32, shuffle=True, augment=augment, tensors=True, workers=workers)


def make_model(classes: int) -> nn.Module:
    layers: list[nn.Module] = [nn.BatchNorm1d(BANDS)]
    for inputs in BANDS, 48, 48, 48:
        layers += nn.Conv1d(inputs, 48, 7, stride=2, padding=3), nn.BatchNorm1d(48), nn.ReLU()
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(48, classes))


def train(folder: Path, epochs: int) -> None:
    clips = melspec.Dataset(folder)
    if clips.classes is None:
        raise SystemExit(f"{folder} does not have a folder for each word")
    training, held_out = clips.split(0.2)
    batches = training_batches(training)
    validation = melspec.Loader(held_out, PROCESSOR, 64, augment=[Crop(1.0)], tensors=True)

    torch.manual_seed(0)
    model = make_model(len(clips.classes))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=epochs * len(batches))
    for epoch in range(epochs):
        model.train()
        for batch in batches:
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(batch.features), batch.labels[:, 0]))
            optimizer.step()
            schedule.step()
        model.eval()
        with torch.inference_mode():
            right = sum(int((model(b.features).argmax(1) == b.labels[:, 0]).sum()) for b in validation)
        print(f"epoch {epoch + 1}: accuracy {right / len(held_out):.3f}")


RATE = 48000
# The first three formants of each vowel, in Hz.
VOWELS = {"a": (750, 1200, 2600), "e": (480, 1900, 2600), "i": (290, 2250, 3000), "o": (480, 850, 2500)}
WORDS = ("aei", "aie", "eao", "eoa", "iao", "ioe", "oai", "oie")


def say(word: str, random: np.random.Generator) -> bytes:
    """Return a second of 16-bit samples: the harmonics of a voice, under formants that glide."""
    start, length = random.uniform(0.1, 0.2), random.uniform(0.5, 0.7)
    steps = np.linspace(0, 1, 201)
    size = random.uniform(0.9, 1.15)
    middles = start + length * np.array([0.15, 0.5, 0.85])
    formants = [size * np.interp(steps, middles, track) for track in np.transpose([VOWELS[v] for v in word])]
    loudness = np.sin(np.pi * np.clip((steps - start) / length, 0, 1)).clip(0) ** 0.5
    pitch, time = random.uniform(90, 240), np.linspace(0, 1, RATE // 6)
    voice = np.zeros(len(time))
    for frequency in np.arange(pitch, 3800, pitch):
        level = loudness * sum(1 / (1 + ((frequency - formant) / 90) ** 2) for formant in formants)
        voice += np.interp(time, steps, level) * np.sin(2 * np.pi * frequency * time)
    voice *= random.uniform(0.1, 0.5) / np.abs(voice).max()
    samples = melspec.Resampler(len(time), RATE)(voice) + random.normal(0, 0.003, RATE)
    return bytes((32767 * samples).astype("<i2"))


def synthesise(folder: Path, voices: int = 100) -> Path:
    random = np.random.default_rng(0)
    for word in WORDS:
        (folder / word).mkdir(parents=True)
        for voice in range(voices):
            with wave.open(str(folder / word / f"{voice}.wav"), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes(say(word, random))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--epochs", type=int, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        train(arguments.folder or synthesise(Path(temporary)), arguments.epochs)


if __name__ == "__main__":
    main()
