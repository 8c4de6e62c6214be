"""Whole programs: from a file to features, on two cores, and the command."""

from __future__ import annotations

import subprocess
import time
import wave
from pathlib import Path
from typing import Any

import dali
import melspec
import numpy as np
import peers
import soundfile
from clips import FORMATS, encoded, settings, speech
from common import SCRATCH, optional, print_table, timer, two_cores
from ours import Go, Peer, build, contest, timers, versus


def file_peers(path: Path, rate: int, offset: float = 0, duration: float = 0) -> dict[str, Peer]:
    """Return the ways from a file, or a range of it, to asr. Each is named for its decoder."""
    resample = peers.resampler("hann", rate, 16000)["torchaudio"]
    features = peers.front_ends("asr")["torchaudio"]

    def with_soundfile() -> Any:
        y = soundfile.read(path, round(duration * rate) or -1, round(offset * rate), dtype="float32")[0]
        y = y if y.ndim == 1 else y @ np.array([0.5, 0.5], np.float32)
        return features(np.asarray(resample(y)))

    def with_torchcodec() -> Any:
        decoder = decoders.AudioDecoder(path)
        y = decoder.get_samples_played_in_range(offset, offset + duration if duration else None).data
        return features(np.asarray(resample((y[0] if len(y) == 1 else y.mean(0)).numpy())))

    found: dict[str, Peer] = {}
    if decoders := optional("torchcodec.decoders"):
        found["torchcodec"] = with_torchcodec
    if path.suffix != ".m4a":
        found["soundfile"] = with_soundfile
    return found


def file_times(
    op: str, name: str, seconds: float, python: bool = False, offset: float = 0, duration: float = 0
) -> dict[str, float]:
    """Time a file of one of FORMATS, or a range of it, through an op of bench/timer and perhaps Python."""
    path, (extension, rate, _, _) = encoded(name, seconds), FORMATS[name]
    ours = Go(op, settings("asr"), path, offset=offset, duration=duration)

    def require_close(peer: str, theirs: Any) -> None:
        """Allow for a decoder that trims otherwise or starts otherwise after a seek, or another resampler."""
        result = np.asarray(theirs)
        if abs(len(result) - len(ours.result)) > 8 or abs(result.mean() - ours.result.mean()) > 2:
            raise AssertionError(f"{peer}: its result is not of the same audio")

    calls = file_peers(path, rate, offset, duration)
    for peer, call in calls.items():
        if peer == "soundfile" and (not duration or extension in ("wav", "flac")):
            ours.require_same(peer, call(), 1e-3)
        else:
            require_close(peer, call())
    if python:
        processor = melspec.Processor(**settings("asr"))
        calls["python"] = lambda: processor(path, offset=offset, duration=duration or None)
        ours.require_same("Python", calls["python"]().T, 0)
    # DALI decodes only whole files, with libsndfile.
    with_dali = dali.peer("asr", path, require_close) if "soundfile" in calls and not duration else {}
    return contest({"go": ours}, {}, timers(calls) | with_dali)


def files() -> None:
    rows, names = [], ("soundfile", "torchcodec", "DALI")
    for name in FORMATS:
        times = file_times("file", name, 10)
        rows.append([name, f"{times['go']:.0f}", *(versus(times, peer) for peer in names)])
    print_table(["10 s, from file to `asr`", "melspec", *names], rows)


@two_cores()
def batches() -> None:
    rows = []
    for label, seconds, clips in (("64 clips of 2 to 16 s", 16, 64), ("one clip of 10 minutes", 600, 1)):
        jobs = {str(n): Go("batch", settings("asr"), speech(seconds), size=clips, workers=n) for n in (1, 2)}
        times = contest(jobs, {}, rounds=15)
        rows.append([label, f"{times['1']:.0f}", f"{times['2']:.0f} ({times['1'] / times['2']:.2f}×)"])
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
