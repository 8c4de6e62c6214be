"""Time resampling beside soxr and ffmpeg's library, and inversion beside librosa.

python bench/signal_processing.py [ffmpeg] [speeds] [inversion]
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import numpy.typing as npt
import soundfile
import soxr
from common import ROOT, SCRATCH, Timer, prepare, print_table, race, timer

Array = npt.NDArray[np.float32]
RATE = 16000


@functools.cache
def test_program(package: str) -> Path:
    program = SCRATCH / f"{(ROOT / package).resolve().name}.test"
    subprocess.run(["go", "test", "-c", "-o", program, f"./{package}"], cwd=ROOT, check=True)
    return program


def go_benchmark(package: str, name: str) -> Timer:
    pattern = "/".join(f"^{part}$" for part in name.split("/"))
    command = [str(test_program(package)), "-test.run=^$", f"-test.bench={pattern}", "-test.benchtime=50ms"]

    def burst() -> float:
        words = subprocess.run(command, cwd=ROOT / package, capture_output=True, check=True).stdout.split()
        return float(words[words.index(b"ns/op") - 1]) / 1e9

    return burst


def noise(samples: int) -> Array:
    return np.random.default_rng(1).uniform(-1, 1, samples).astype(np.float32)


def libswresample(y: Array, source: int) -> Callable[[], int]:
    """Return a call that resamples y at ffmpeg's defaults, with its filter built and its output allocated."""
    library = ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libswresample.*"))))
    mono, planar_float = (ctypes.c_int32 * 6)(1, 1, 4), 8  # an AVChannelLayout, and AV_SAMPLE_FMT_FLTP
    context, out = ctypes.c_void_p(), np.empty(len(y) * RATE // source + 1000, np.float32)
    library.swr_alloc_set_opts2(
        ctypes.byref(context), mono, planar_float, RATE, mono, planar_float, source, 0, None
    )
    inputs, outputs = (ctypes.pointer(ctypes.c_void_p(x.ctypes.data)) for x in (y, out))

    def call() -> int:
        library.swr_init(context)  # keeps the filter
        return int(library.swr_convert(context, outputs, len(out), inputs, len(y)))

    assert abs(call() - len(y) * RATE / source) < 100
    return call


def ffmpeg() -> None:
    rows = []
    for source in (8000, 22050, 32000, 44100, 48000):
        ours = go_benchmark(".", f"BenchmarkResampleFrom/ffmpeg/{source}/10s")
        times = race({"ours": ours, "ffmpeg": timer(libswresample(noise(10 * source), source))}, rounds=5)
        rows.append(
            [source, *(f"{t * 1e6:.0f}" for t in times.values()), f"{times['ffmpeg'] / times['ours']:.1f}×"]
        )
    print_table(["µs for 10 s, to 16000 Hz from", "melspec", "libswresample", ""], rows)


def soxr_at_new_ratios(y: Array, source: int) -> Callable[[], object]:
    rates = itertools.cycle(range(source, source + 97))
    return lambda: soxr.resample(y, next(rates), RATE)


def speeds() -> None:
    filters, rows = ("hann", "kaiser", "ffmpeg"), []
    for seconds, source in itertools.product((10, 1), (14401, 16001, 17601)):
        timers = {f: go_benchmark(".", f"BenchmarkResampleFrom/{f}/{source}/{seconds}s") for f in filters}
        times = race({**timers, "soxr": timer(soxr_at_new_ratios(noise(seconds * source), source))}, rounds=5)
        cells = [f"{times[f] * 1e6:.0f} ({times['soxr'] / times[f]:.1f}×)" for f in filters]
        rows.append([f"{source / RATE:.1f}", f"{seconds} s", *cells, f"{times['soxr'] * 1e6:.0f}"])
    print_table(["speed, about", "clip", *filters, "soxr HQ (µs)"], rows)


def inversion() -> None:
    y, rows = np.tile(soundfile.read(ROOT / "testdata/speech.wav", dtype="float32")[0], 5), []
    for n_fft, hop in ((400, 160), (2048, 512)):
        bins = librosa.stft(y, n_fft=n_fft, hop_length=hop)
        mel = librosa.feature.melspectrogram(y=y, sr=RATE, n_fft=n_fft, hop_length=hop, n_mels=80)
        peers: dict[str, Callable[[], object]] = {
            "istft": functools.partial(librosa.istft, bins, hop_length=hop),
            "griffinlim": functools.partial(librosa.griffinlim, np.abs(bins), hop_length=hop),
            "linear": functools.partial(librosa.feature.inverse.mel_to_stft, mel, sr=RATE, n_fft=n_fft),
        }
        for job, peer in peers.items():
            ours = go_benchmark("invert", f"BenchmarkInvert/{job}/{n_fft}")
            times = race({"ours": ours, "librosa": timer(peer)}, rounds=3)
            cells = [f"{t * 1e3:.2f}" for t in times.values()]
            rows.append([job, f"{n_fft}, {hop}", *cells, f"{times['librosa'] / times['ours']:.1f}×"])
    print_table(["ms for 10 s", "FFT, hop", "melspec", "librosa", ""], rows)


if __name__ == "__main__":
    prepare()
    tables = {table.__name__: table for table in (ffmpeg, speeds, inversion)}
    for name in sys.argv[1:] or tables:
        tables[name]()
