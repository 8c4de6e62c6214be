"""The Processor on audio in memory. Times are microseconds, for 10 s unless stated."""

from __future__ import annotations

import statistics
import subprocess
from functools import cache

import dali
import librosa
import melspec
import numpy as np
import peers
import torch
import torchaudio
from clips import settings, speech
from common import ROOT, SCRATCH, Timer, print_table, timer
from ours import Array, Go, Peer, contest, versus

# The preset, and the arguments of the FFTW baseline.
WORKLOADS = {
    "asr": ("asr", "400 160 128 db"),
    "fbank": ("lhotse", "512 160 80 db"),
    "simli": ("simli", "800 200 80 magnitude"),
    "mswc": ("mswc", "2048 512 128 db"),
}


@cache
def fftw_program(march: str) -> str:
    program = str(SCRATCH / f"fftw-{march}")
    flags = ["-O3", f"-march={march}", "-ffast-math", "-lfftw3f", "-lm"]
    subprocess.run(["cc", ROOT / "bench/fftw_baseline.c", *flags, "-o", program], check=True)
    return program


def fftw(march: str, arguments: str) -> Timer:
    command = [fftw_program(march), *arguments.split()]
    return lambda: float(subprocess.run(command, check=True, capture_output=True).stdout) / 1e6


def kernel_table(kernel: str, march: str) -> None:
    rows, ratios = [], []
    for name, (preset, arguments) in WORKLOADS.items():
        y = speech()
        ours = Go("into", settings(preset), y, kernel=kernel)
        others = {"fftw": fftw(march, arguments)} | dali.peer(preset, y, ours.require_same)
        times = contest({"go": ours}, peers.bind(peers.front_ends(preset), y), others)
        ratios_shown = (versus(times, peer) for peer in ("torchaudio", "librosa", "DALI", "fftw"))
        rows.append([name, f"{times['go']:.0f}", *ratios_shown])
        ratios.append((times["torchaudio"] / times["go"], times["fftw"] / times["go"]))
    over_torch, over_fftw = (f"{statistics.geometric_mean(r):.1f}×" for r in zip(*ratios, strict=True))
    rows.append(["geometric mean", "", over_torch, "", "", over_fftw])
    print_table(
        ["workload", f"melspec {kernel}".strip(), "torchaudio", "librosa", "DALI", "C with FFTW"], rows
    )


def workloads() -> None:
    kernel_table("", "native")


def kernels() -> None:
    """The workloads with narrower kernels. Only melspec and the C program are held back."""
    if melspec.Processor().kernel == "avx512":
        kernel_table("avx2", "haswell")
    kernel_table("go", "haswell")


def sized(n_fft: int, y: Array) -> dict[str, float]:
    hop, bands = n_fft // 4, min(n_fft // 4, 80)
    ours = Go("into", settings("asr", n_fft=n_fft, hop_length=hop, n_mels=bands), y)
    return contest({"go": ours}, peers.bind(peers.mel(16000, n_fft, hop, bands, slaney=False, top_db=80), y))


def sizes() -> None:
    results = {n_fft: sized(n_fft, speech()) for n_fft in (1102, 1103, 1200, 2205, 4096)}
    rows = [[n, f"{t['go']:.0f}", versus(t, "torchaudio"), versus(t, "librosa")] for n, t in results.items()]
    print_table(["FFT size", "melspec", "torchaudio", "librosa"], rows)


def resampled(kind: str, source: int, target: int, seconds: float = 10) -> dict[str, float]:
    y = speech(seconds, source)
    ours = Go("resample", settings("torchaudio", sr=target, config={"resampling": kind}), y, source)
    theirs = peers.bind(peers.resampler(kind, source, target), y)
    if kind == "kaiser":
        ours.result = ours.result[: len(theirs["soxr"]())]  # without the zero that librosa may add
    return contest({"go": ours}, theirs, tolerance=2e-3)


def resampling() -> None:
    rows = []
    for source in (44100, 48000):
        hann, kaiser = resampled("hann", source, 16000), resampled("kaiser", source, 16000)
        rows.append(
            [
                source,
                f"{hann['go']:.0f}",
                versus(hann, "torchaudio"),
                f"{kaiser['go']:.0f}",
                versus(kaiser, "soxr"),
            ]
        )
    print_table(["to 16000 Hz from", "melspec Hann", "torchaudio", "melspec Kaiser", "soxr HQ"], rows)


def hour() -> None:
    y, rows = speech(3600), []
    for name, (preset, _) in WORKLOADS.items():
        jobs = {"short": Go("into", settings(preset), y[:160000]), "long": Go("into", settings(preset), y)}
        times = contest(jobs, {})
        rows.append([name, f"{times['long'] / 1000:.0f} ms", f"{times['long'] / 360 / times['short']:.2f}×"])
    print_table(["workload", "one hour", "time per second, against 10 s"], rows)


def models() -> None:
    rows = []
    for label, preset, seconds, rate, peer in (
        ("`whisper`, 30 s", "whisper", 30, 16000, "transformers"),
        ("`whisper`, 3 s", "whisper", 3, 16000, "transformers"),
        ("`nemo`", "nemo", 10, 16000, "transformers"),
        ("`librosa-mfcc`", "librosa-mfcc", 10, 22050, "librosa"),
    ):
        y = speech(seconds, rate)
        times = contest(
            {"go": Go("into", settings(preset), y, rate)}, peers.bind(peers.front_ends(preset), y)
        )
        rows.append([label, f"{times['go']:.0f}", f"{peer} {versus(times, peer)}"])
    for name, times in stage_times(("cepstrum", "deltas", "pcen")).items():
        rows.append([f"{name} alone", f"{times['go']:.0f}", f"librosa {versus(times, 'librosa')}"])
    print_table(["job", "melspec", "peer"], rows)

    rows = []
    for preset in ("nemo", "wespeaker"):
        off = settings(preset, config={"normalize": {"per_clip": "", "unbiased": False, "epsilon": 0}})
        times = contest(
            {"on": Go("into", settings(preset), speech()), "off": Go("into", off, speech())}, {}, rounds=15
        )
        rows.append([preset, f"{times['on'] / times['off'] - 1:.0%}"])
    print_table(["preset", "added by normalisation"], rows)


def construction() -> None:
    names = ("torchaudio", "whisper", "kaldi", "simli", "librosa", "vocos", "librosa-mfcc")
    times = contest({name: Go("new", settings(name), speech(1)) for name in names}, {})
    print_table(["New", *names], [["µs", *(f"{times[name]:.0f}" for name in names)]])


def stage_times(names: tuple[str, ...], seconds: float = 10) -> dict[str, dict[str, float]]:
    """Time stages alone, at librosa's defaults."""
    y = speech(seconds, 22050)
    stereo, spectrogram = (
        np.stack([y, y[::-1]]),
        torchaudio.transforms.Spectrogram(2048, hop_length=512, pad_mode="constant"),
    )
    power, filters = np.abs(librosa.stft(y)) ** 2, librosa.filters.mel(sr=22050, n_fft=2048)
    mel = filters @ power
    db, loud, to_db = (
        librosa.power_to_db(mel),
        np.sqrt(mel) * 2**31,
        torchaudio.transforms.AmplitudeToDB(top_db=80),
    )
    stages: dict[str, tuple[Array, dict[str, Peer]]] = {
        "downmix": (
            stereo.T,
            {
                "librosa": lambda: librosa.to_mono(stereo),
                "torchaudio": lambda: torch.from_numpy(stereo).mean(0),
            },
        ),
        "stft": (
            y,
            {
                "librosa": lambda: np.abs(librosa.stft(y)).T ** 2,
                "torchaudio": lambda: spectrogram(torch.from_numpy(y)).T,
            },
        ),
        "melbank": (power.T, {"librosa": lambda: (filters @ power).T}),
        "db": (
            mel.T,
            {
                "librosa": lambda: librosa.power_to_db(mel).T,
                "torchaudio": lambda: to_db(torch.from_numpy(mel)).T,
            },
        ),
        "cepstrum": (db.T, {"librosa": lambda: librosa.feature.mfcc(S=db).T}),
        "deltas": (
            db.T,
            {"librosa": lambda: np.vstack([db, *(librosa.feature.delta(db, order=k) for k in (1, 2))]).T},
        ),
        "pcen": (loud.T, {"librosa": lambda: librosa.pcen(loud).T}),
    }
    return {
        name: contest({"go": Go(name, settings("librosa"), stages[name][0], 22050)}, stages[name][1])
        for name in names
    }


def streams() -> None:
    y = speech()
    transform = torchaudio.transforms.MelSpectrogram(
        n_fft=800, n_mels=80, f_min=55, f_max=7600, norm="slaney"
    )
    window, filters, frame = transform.spectrogram.window, transform.mel_scale.fb.T, torch.from_numpy(y[:800])
    one_window = timer(
        lambda: filters @ torch.stft(frame, 800, 200, window=window, center=False, return_complex=True).abs()
    )
    rows = []
    for rate in (16000, 48000):
        hop = Go("push", settings("simli"), speech(10, rate), rate, size=rate // 80)
        times = contest({"go": hop}, {}, {"torch": one_window})
        percentiles = (f"{t * 1e6:.1f}" for t in hop.percentiles(2))
        rows.append([rate, *percentiles, versus(times, "torch"), f"{12500 / times['go']:.0f}"])
    print_table(
        ["`simli`, a hop a push, from", "p50", "p99", "p99.9", "torch, one window", "streams a core"], rows
    )

    jobs = {"push": Go("push", settings("simli"), y, size=16000), "clip": Go("into", settings("simli"), y)}
    times = contest(jobs, {}, rounds=15)
    print(f"Pushes of one second take {10 * times['push'] / times['clip']:.2f}× the time of Process.\n")
