"""Whole programs: from a file to features, on two cores, and the command."""

from __future__ import annotations

import os
import subprocess
import time
import wave
from pathlib import Path
from typing import Any

import numpy as np
import peers
import soundfile
from clips import settings, speech
from common import SCRATCH, print_table, timer
from ours import Go, build, contest, versus

# The name, the rate, the channels, and the command that encodes from {wav} to {out}.
FORMATS = (
    ("WAV, 16 kHz mono", "wav", 16000, 1, "cp {wav} {out}"),
    ("WAV, 44.1 kHz stereo", "wav", 44100, 2, "cp {wav} {out}"),
    ("FLAC, 16 kHz mono", "flac", 16000, 1, "flac -sf -8 {wav} -o {out}"),
    ("MP3, 48 kHz, 64 kbit/s", "mp3", 48000, 1, "lame --quiet -b 64 --resample 48 {wav} {out}"),
    ("Opus, 48 kHz, 64 kbit/s", "opus", 48000, 1, "opusenc --quiet {wav} {out}"),
    ("Opus, 48 kHz, 24 kbit/s", "opus", 48000, 1, "opusenc --quiet --bitrate 24 {wav} {out}"),
    ("Opus, 48 kHz, 10 kbit/s", "opus", 48000, 1, "opusenc --quiet --bitrate 10 {wav} {out}"),
)


def file_times(path: Path, rate: int) -> dict[str, float]:
    resample, features = (
        peers.resampler("hann", rate, 16000)["torchaudio"],
        peers.front_ends("asr")["torchaudio"],
    )

    def python() -> Any:
        y = soundfile.read(path, dtype="float32")[0]
        y = y if y.ndim == 1 else y @ np.array([0.5, 0.5], np.float32)
        return features(np.asarray(resample(y)))

    return contest({"go": Go("file", settings("asr"), path)}, {"python": python}, tolerance=1e-3)


def files() -> None:
    rows = []
    for label, extension, rate, channels, encode in FORMATS:
        wav, path, y = SCRATCH / "source.wav", SCRATCH / f"clip.{extension}", speech(10, rate)
        soundfile.write(wav, np.stack([y, y[::-1]][:channels], axis=1), rate)
        subprocess.run([word.format(wav=wav, out=path) for word in encode.split()], check=True)
        times = file_times(path, rate)
        rows.append([label, f"{times['go']:.0f}", versus(times, "python")])
    print_table(["10 s, from file to `asr`", "melspec", "soundfile and torchaudio"], rows)


def batches() -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, range(os.cpu_count() or 1))
    rows = []
    for label, seconds, clips in (("64 clips of 2 to 16 s", 16, 64), ("one clip of 10 minutes", 600, 1)):
        jobs = {str(n): Go("batch", settings("asr"), speech(seconds), size=clips, workers=n) for n in (1, 2)}
        times = contest(jobs, {}, rounds=15)
        rows.append([label, f"{times['1']:.0f}", f"{times['2']:.0f} ({times['1'] / times['2']:.2f}×)"])
    os.sched_setaffinity(0, cores)
    print_table(["ProcessBatch, `asr`", "one worker", "two workers"], rows)


def extract(source: Path, *flags: str) -> list[str | Path]:
    return [build("cmd/melspec"), "extract", source, "-o", SCRATCH / "features.npy", *flags]


def command() -> None:
    wav = SCRATCH / "source.wav"
    soundfile.write(wav, speech(2), 16000)
    rows = [
        [
            "2 s, `librosa`",
            f"{timer(lambda: subprocess.run(extract(wav), check=True), 1)() * 1000:.1f} ms",
            "",
        ]
    ]
    with wave.open(str(wav), "wb") as out:
        out.setparams((1, 2, 16000, 0, "NONE", ""))
        minute = (speech(60) * 32767).astype("<i2").tobytes()
        for _ in range(600):
            out.writeframes(minute)
    for preset in ("librosa", "whisper", "nemo"):
        start = time.perf_counter()
        # GNU time forks from a small process; a child of this one would inherit its peak.
        report = subprocess.run(
            ["time", "-f", "%M", *extract(wav, "--preset", preset)], check=True, capture_output=True
        )
        rows.append(
            [
                f"ten hours, `{preset}`",
                f"{time.perf_counter() - start:.1f} s",
                f"{int(report.stderr) / 1000:.0f} MB",
            ]
        )
        (SCRATCH / "features.npy").unlink()
    wav.unlink()
    print_table(["melspec extract, 16 kHz WAV", "start to exit", "resident memory"], rows)
