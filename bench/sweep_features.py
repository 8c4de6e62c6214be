"""The sweep's jobs on audio in memory: presets, FFT sizes, lengths, rates, stages and inversion."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable
from functools import partial
from itertools import product

import core
import dali
import librosa
import melspec
import numpy as np
import peers
import soundfile
import torch
import torchaudio
from clips import settings, speech
from common import SCRATCH
from ours import Array, Go, Jobs, Peer, build, contest, require_same, timers
from signal_processing import libswresample


def preset_times(
    preset: str, seconds: float, op: str = "into", change: Callable[[Array], Array] | None = None
) -> dict[str, float]:
    processor = melspec.Processor(**settings(preset))
    rate = processor.sample_rate or 16000
    y = change(speech(seconds, rate)) if change else speech(seconds, rate)
    ours = Go(op, settings(preset), y, rate)
    others = timers({"python": partial(processor, y)} if op == "into" else {})
    if not change:  # DALI's decibels of silence are not librosa's
        others |= dali.peer(preset, y, ours.require_same)
    # Kaldi's logarithm has no clamp to hide the peers' rounding in the quietest bands.
    front_ends = peers.bind(peers.front_ends(preset), y)
    return contest({"go": ours}, front_ends, others, tolerance=2e-3)


def presets() -> Jobs:
    for name, seconds in product(melspec.presets(), (0.07, 1.3, 23)):
        yield f"`{name}`, {seconds} s", partial(preset_times, name, seconds)


def sized(n_fft: int, seconds: float) -> dict[str, float]:
    return core.sized(n_fft, speech(seconds))


def sizes() -> Jobs:
    small = (64, 127, 256, 441, 509, 551, 1009, 1018, 1024, 1920)
    for n_fft in (*small, 2879, 4093, 8186, 8192, 11025, 16381, 16384):
        for seconds in (max(0.05, n_fft / 30000), 10):
            yield f"FFT {n_fft}, {seconds:.2g} s", partial(sized, n_fft, seconds)


def lengths() -> Jobs:
    changes: dict[str, Callable[[Array], Array]] = {
        "digital silence": np.zeros_like,
        "fading to 1e-30": lambda y: y * np.logspace(0, -30, len(y), dtype="f4"),
        "speech at 1e-20": lambda y: y * np.float32(1e-20),
    }
    for preset, _ in core.WORKLOADS.values():
        yield f"`{preset}`, 900 s", partial(preset_times, preset, 900)
        for seconds in (0.05, 10, 300):
            yield f"`{preset}`, {seconds} s, `Process`", partial(preset_times, preset, seconds, "process")
        for name, change in changes.items():
            yield f"`{preset}`, {name}", partial(preset_times, preset, 10, change=change)


def as_ffmpeg(source: int, seconds: float) -> dict[str, float]:
    y = speech(seconds, source)
    ours = Go("resample", settings("torchaudio", config={"resampling": "ffmpeg"}), y, source)
    python = partial(melspec.Resampler(source, 16000, "ffmpeg"), y)
    return contest({"go": ours}, {}, timers({"python": python, "libswresample": libswresample(y, source)}))


def rates() -> Jobs:
    pairs = [(source, 16000) for source in (8000, 11025, 22050, 24000, 32000, 44100, 48000, 96000)]
    pairs += [(16000, 8000), (16000, 22050), (44100, 22050), (48000, 22050), (48000, 24000), (44100, 48000)]
    jobs = [*product(("hann", "kaiser"), pairs), ("kaiser", (16001, 16000)), ("kaiser", (44056, 16000))]
    for (kind, (source, target)), seconds in product(jobs, (0.05, 10)):
        label = f"{kind}, {source} to {target} Hz, {seconds} s"
        yield label, partial(core.resampled, kind, source, target, seconds)
    for source, seconds in product((11025, 24000, 44100, 48000), (0.3, 23)):
        yield f"ffmpeg, {source} to 16000 Hz, {seconds} s", partial(as_ffmpeg, source, seconds)


def stage(name: str, seconds: float) -> dict[str, float]:
    return core.stage_times((name,), seconds)[name]


def stages() -> Jobs:
    names = ("downmix", "stft", "melbank", "db", "cepstrum", "deltas", "pcen")
    for name, seconds in product(names, (0.25, 10, 120)):
        yield f"{name} alone, {seconds} s", partial(stage, name, seconds)


def inverted(op: str, n_fft: int, seconds: float) -> dict[str, float]:
    """Griffin-Lim starts from other phases in each tool, so only the inverse STFT's values are compared."""
    y, hop = speech(seconds), n_fft // 4
    config = settings("torchaudio", n_fft=n_fft, hop_length=hop, n_mels=64, log=None)
    bins = librosa.stft(y, n_fft=n_fft, pad_mode="reflect")
    magnitudes, transforms = np.abs(bins), torchaudio.transforms
    if op == "istft":
        inverse = transforms.InverseSpectrogram(n_fft, hop_length=hop)
        exact: dict[str, Peer] = {
            "librosa": lambda: librosa.istft(bins, length=len(y)),
            "torchaudio": lambda: inverse(torch.from_numpy(bins), len(y)),
        }
        return contest({"go": Go(op, config, y)}, exact)
    if op == "griffinlim":
        ours, from_magnitudes = (
            Go(op, config, magnitudes.T),
            transforms.GriffinLim(n_fft, hop_length=hop, power=1),
        )
        calls: dict[str, Callable[[], object]] = {
            "librosa": lambda: librosa.griffinlim(magnitudes),
            "torchaudio": lambda: from_magnitudes(torch.from_numpy(magnitudes)),
        }
        return contest({"go": ours}, {}, timers(calls))

    # librosa's mel_to_audio is far slower than torchaudio here.
    processor = melspec.Processor(**config)
    mel, stored, wav = processor(y), SCRATCH / "mel.npy", SCRATCH / "inverted.wav"
    np.save(stored, mel)
    from_mel = torch.nn.Sequential(
        transforms.InverseMelScale(n_fft // 2 + 1, 64), transforms.GriffinLim(n_fft, hop_length=hop)
    )
    (SCRATCH / "config.json").write_text(json.dumps(processor.config))
    flags = ["--config", str(SCRATCH / "config.json"), "--layout", "mel-major"]
    command = [str(build("cmd/melspec")), "invert", str(stored), "-o", str(wav), *flags]
    ours = Go(op, config, mel.T)
    calls = {
        "command": lambda: subprocess.run(command, check=True, capture_output=True),
        "torchaudio": lambda: from_mel(torch.from_numpy(mel)),
    }
    times = contest({"go": ours}, {}, timers(calls))
    require_same("the command", ours.result, soundfile.read(wav)[0], 1e-3)
    return times


def inversion() -> Jobs:
    for op, n_fft, seconds in product(("istft", "griffinlim", "invert"), (600, 1024), (0.7, 17)):
        yield f"{op}, FFT {n_fft}, {seconds} s", partial(inverted, op, n_fft, seconds)


GROUPS = (presets, sizes, lengths, rates, stages, inversion)
