"""Many settings that nothing was tuned for, the worst against the fastest peer first."""

from __future__ import annotations

import importlib
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import core
import numpy as np
import peers
import soundfile
from clips import settings, speech
from common import SCRATCH, print_table, timer
from files import extract
from ours import Array, Go, build, contest

Cells = Iterator[tuple[str, dict[str, float]]]


def preset_times(preset: str, y: Array, rate: int = 16000, op: str = "into") -> dict[str, float]:
    # Kaldi's logarithm has no clamp to hide the peers' rounding in the quietest bands.
    front_ends = peers.bind(peers.front_ends(preset), y)
    return contest({"go": Go(op, settings(preset), y, rate)}, front_ends, tolerance=2e-3, rounds=3)


def presets() -> Cells:
    listing = subprocess.run([build("cmd/melspec"), "presets"], check=True, capture_output=True, text=True)
    for name, rate, *_ in map(str.split, listing.stdout.splitlines()[1:]):
        for seconds in (0.05, 1, 10):
            yield f"`{name}`, {seconds} s", preset_times(name, speech(seconds, int(rate)), int(rate))


def sizes() -> Cells:
    for n_fft in (
        64,
        127,
        256,
        441,
        509,
        551,
        1009,
        1018,
        1024,
        1920,
        2879,
        4093,
        8186,
        8192,
        11025,
        16381,
        16384,
    ):
        for seconds in (max(0.05, n_fft / 30000), 10):
            yield f"FFT {n_fft}, {seconds:.2g} s", core.sized(n_fft, speech(seconds))


def lengths() -> Cells:
    for preset, _ in core.WORKLOADS.values():
        for seconds in (60.0, 3600.0):
            yield f"`{preset}`, {seconds:g} s", preset_times(preset, speech(seconds))
        for seconds in (0.05, 10, 600):
            yield f"`{preset}`, {seconds} s, `Process`", preset_times(preset, speech(seconds), op="process")
        yield f"`{preset}`, digital silence", preset_times(preset, np.zeros(160000, np.float32))
        yield (
            f"`{preset}`, fading to 1e-30",
            preset_times(preset, speech() * np.logspace(0, -30, 160000, dtype="f4")),
        )
        yield f"`{preset}`, speech at 1e-20", preset_times(preset, speech() * np.float32(1e-20))


def rates() -> Cells:
    pairs = [(source, 16000) for source in (8000, 11025, 22050, 24000, 32000, 44100, 48000, 96000)]
    for source, target in (
        *pairs,
        (16000, 8000),
        (16000, 22050),
        (44100, 22050),
        (48000, 22050),
        (48000, 24000),
        (44100, 48000),
    ):
        for kind in ("hann", "kaiser"):
            for seconds in (0.05, 10):
                yield (
                    f"{kind}, {source} to {target} Hz, {seconds} s",
                    core.resampled(kind, source, target, seconds),
                )
    yield "kaiser, 16001 to 16000 Hz, 10 s", core.resampled("kaiser", 16001, 16000)


def stages() -> Cells:
    for seconds in (0.25, 10, 300):
        for name, times in core.stage_times(
            ("downmix", "stft", "melbank", "db", "cepstrum", "deltas", "pcen"), seconds
        ).items():
            yield f"{name} alone, {seconds} s", times


def doors() -> Cells:
    """Python and the command, each against peers that start from the same place."""
    melspec: Any = importlib.import_module("melspec")
    wav = SCRATCH / "source.wav"
    for preset, _ in core.WORKLOADS.values():
        options = settings(preset)
        processor, front_ends = melspec.Processor(options.pop("preset"), **options), peers.front_ends(preset)
        for seconds in (0.05, 1, 10, 600):
            y = speech(seconds)
            ours = peers.bind({"go": lambda y, p=processor: p(y, 16000)}, y)  # type: ignore[misc]
            timers = {name: timer(call) for name, call in (ours | peers.bind(front_ends, y)).items()}
            yield f"`{preset}`, {seconds} s, from Python", contest({}, {}, timers, rounds=3)

    features = peers.front_ends("lhotse")["torchaudio"]
    for seconds in (10, 600):
        soundfile.write(wav, speech(seconds), 16000)
        timers = {
            "go": timer(lambda: subprocess.run(extract(wav, "--preset", "lhotse"), check=True)),
            "running Python": timer(
                lambda: np.save(SCRATCH / "peer.npy", features(soundfile.read(wav, dtype="float32")[0]))
            ),
        }
        yield f"`lhotse`, {seconds} s, file to file with the command", contest({}, {}, timers, rounds=3)


def sweep() -> None:
    rows = []
    for cells in (presets, sizes, lengths, rates, stages, doors):
        for label, times in cells():
            print(label, {name: round(t, 1) for name, t in times.items()}, file=sys.stderr)
            ours, peer = times.pop("go"), min(times, key=times.__getitem__)
            rows.append((times[peer] / ours, label, f"{ours:.1f}", f"{peer} {times[peer]:.1f}"))
    print_table(
        ["ratio", "cell", "melspec", "fastest peer"], [(f"{r[0]:.1f}×", *r[1:]) for r in sorted(rows)]
    )
