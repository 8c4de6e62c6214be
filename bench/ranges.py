"""Time ranges of long files: one range beside soundfile and torchaudio, and whole epochs of cuts.

python bench/ranges.py [files] [ranges] [cuts]
"""

from __future__ import annotations

import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import SCRATCH, prepare, print_table

# The rate, and the command that encodes from {wav} to {out}.
FORMATS = {
    "Opus": (48000, "opusenc --quiet --comp 3 --bitrate 32 {wav} {out}.opus"),
    "MP3": (48000, "lame --quiet -q 9 -b 64 --resample 48 {wav} {out}.mp3"),
    "MP3, variable rate": (48000, "lame --quiet -q 9 -V 5 --resample 48 {wav} {out}.vbr.mp3"),
    "FLAC": (16000, "flac -sf {wav} -o {out}.flac"),
    "SPHERE": (16000, "sox {wav} {out}.sph"),
    "AIFF": (16000, "sox {wav} {out}.aiff"),
    "Vorbis": (16000, "ffmpeg -v error -i {wav} -c:a libvorbis {out}.ogg"),
    "M4A": (16000, "ffmpeg -v error -i {wav} -c:a aac -aac_coder fast {out}.m4a"),
}
CUT_FORMATS = ("Opus", "MP3, variable rate")
EARLY, LATE, SECONDS = 0, 1100, 5


def long_file(name: str, minutes: int = 20) -> Path:
    """Return a file of speech, which is kept for the next run."""
    import soundfile
    from clips import speech

    rate, encode = FORMATS[name]
    wav, stem = SCRATCH / "long.wav", SCRATCH / f"long-{minutes}"
    words = [word.format(wav=wav, out=stem) for word in encode.split()]
    if not Path(words[-1]).exists():
        soundfile.write(wav, speech(60 * minutes, rate), rate)
        subprocess.run(words, check=True)
        wav.unlink()
    return Path(words[-1])


def files() -> None:
    """Only make the files."""
    for name in FORMATS:
        long_file(name)
    for name in CUT_FORMATS:
        long_file(name, 5)


def range_times(name: str) -> dict[str, float]:
    import numpy as np
    import peers
    import soundfile
    from clips import settings
    from ours import Go, contest

    path, rate = long_file(name), FORMATS[name][0]
    resample = peers.resampler("hann", rate, 16000)["torchaudio"]
    features = peers.front_ends("asr")["torchaudio"]

    def python() -> Any:
        y = soundfile.read(path, frames=SECONDS * rate, start=LATE * rate, dtype="float32")[0]
        return features(np.asarray(resample(y)))

    early = Go("source", settings("asr"), path, offset=EARLY, duration=SECONDS)
    late = Go("source", settings("asr"), path, offset=LATE, duration=SECONDS)
    # The two settle differently after a seek in MP3 and Opus, so there only the shapes are compared.
    tolerance = 1.0 if name.startswith(("MP3", "Opus")) else 1e-3
    return contest(
        {"go": late}, {} if name == "M4A" else {"python": python}, {"early": early}, tolerance, rounds=5
    )


def ranges() -> None:
    import torch
    from ours import versus

    rows = []
    with torch.inference_mode():
        for name in FORMATS:
            times = range_times(name)
            rows.append([name, f"{times['early']:.0f}", f"{times['go']:.0f}", versus(times, "python")])
    print_table(["5 s of 20 minutes to `asr`, µs", "early", "late", "late, soundfile and torchaudio"], rows)


def write_cuts(name: str, minutes: int) -> Path:
    """Write a manifest that covers a file with cuts of 10 s, in a shuffled order."""
    rate, seconds = FORMATS[name][0], 60 * minutes
    recording = {
        "id": "long",
        "sources": [{"type": "file", "channels": [0], "source": str(long_file(name, minutes))}],
        "sampling_rate": rate,
        "num_samples": seconds * rate,
        "duration": seconds,
        "channel_ids": [0],
    }
    starts = list(range(0, seconds, 10))
    random.Random(0).shuffle(starts)
    common = {"duration": 10, "channel": 0, "supervisions": [], "recording": recording, "type": "MonoCut"}
    manifest = SCRATCH / f"cuts-{minutes}.jsonl"
    manifest.write_text("".join(json.dumps({"id": f"c{s}", "start": s} | common) + "\n" for s in starts))
    return manifest


def cpu_seconds(command: list[str | Path], workers: int) -> float:
    """Return the median CPU time of three runs, each in a new process with nothing cached."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(3):
        shutil.rmtree(SCRATCH / "cuts", ignore_errors=True)
        before = used()
        subprocess.run(
            command, check=True, capture_output=True, env=os.environ | {"GOMAXPROCS": str(workers)}
        )
        times.append(used() - before)
    return statistics.median(times)


def cuts() -> None:
    from ours import build

    programs: dict[str, list[str | Path]] = {
        "loader": [build("bench/epoch")],
        "`melspec cuts`": [build("cmd/melspec"), "cuts", "-o", SCRATCH / "cuts"],
    }
    rows = []
    for name in CUT_FORMATS:
        manifests = [write_cuts(name, minutes) for minutes in (5, 20)]
        for way, program in programs.items():
            for workers in (1, 16):
                short, long = (cpu_seconds([*program, m], workers) for m in manifests)
                rows.append([name, way, workers, f"{short:.2f}", f"{long:.2f} ({long / short:.1f}×)"])
    print_table(["shuffled cuts of 10 s, CPU seconds", "through", "workers", "5 minutes", "20 minutes"], rows)


if __name__ == "__main__":
    tables = sys.argv[1:] or ["ranges", "cuts"]
    prepare(2 if tables == ["cuts"] else 1)
    for table in tables:
        {"files": files, "ranges": ranges, "cuts": cuts}[table]()
