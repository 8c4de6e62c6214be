"""Time the loader beside a PyTorch DataLoader, on two cores, and measure their memory.

Both turn 2,000 FLAC files of 2 to 16 s into shuffled, padded batches of 128 bands × frames with CTC
labels. Each runs in a process of its own, and they take turns. Memory is the peak of the proportional set
size summed over that process and its children, so a page that they share counts once. It needs Linux.
This process never imports torch, or it would take a share of those pages.
With --augment, both also change the speed, reverberate, add recorded noise and mask.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import random
import subprocess
import sys
import tarfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr
from common import ROOT, SCRATCH, go_build, prepare, print_table, race

RATE = 16000
PHRASES = (
    "THE FERRY LEFT BEFORE THE FOG HAD LIFTED",
    "SHE DIDN'T COUNT THE JARS ON THE QUIET SHELF",
    "A YELLOW KITE WAS CAUGHT ABOVE THE BRIDGE",
    "SIX DOZEN EGGS WOULD HARDLY FEED THE VILLAGE",
)


def make_corpus(clips: int = 2000) -> Path:
    """Return a LibriSpeech-shaped folder of synthetic speech, making it on first use with espeak-ng."""
    corpus = SCRATCH / f"librispeech-{clips}"
    if corpus.exists():
        return corpus
    text = ". ".join(PHRASES * 4).lower()
    spoken = subprocess.run(["espeak-ng", "--stdout", text], check=True, capture_output=True).stdout
    samples, rate = soundfile.read(io.BytesIO(spoken), dtype="float32")
    speech = soxr.resample(samples, rate, RATE)
    partial = corpus.with_suffix(".partial")
    choices, noise = random.Random(0), np.random.default_rng(0)
    for first in range(0, clips, 50):
        speaker = 100 + first // 50
        chapter = partial / str(speaker) / "1"
        chapter.mkdir(parents=True, exist_ok=True)
        lines = []
        for number in range(min(50, clips - first)):
            length = choices.randint(2 * RATE, 16 * RATE)
            start = choices.randrange(len(speech) - length)
            # A noise floor makes the files about as large, and as slow to decode, as LibriSpeech's.
            clip = 0.5 * speech[start : start + length] + noise.normal(0, 0.002, length)
            name = f"{speaker}-1-{number:04}"
            soundfile.write(chapter / f"{name}.flac", clip, RATE, subtype="PCM_16")
            lines.append(f"{name} {' '.join(choices.choices(PHRASES, k=1 + length // (3 * RATE)))}\n")
        (chapter / f"{speaker}-1.trans.txt").write_text("".join(lines))
    return partial.rename(corpus)


def make_shards(corpus: Path, suffix: str) -> Path:
    """Return the pattern of a shard for each speaker. The suffix is .tar or .tar.gz."""
    folder, transcripts = Path(f"{corpus}-shards"), sorted(corpus.rglob("*.trans.txt"))
    folder.mkdir(exist_ok=True)
    for number, transcript in enumerate(transcripts):
        if (path := folder / f"{number}{suffix}").exists():
            continue
        partial = folder / "partial"
        with tarfile.open(partial, "w:gz" if suffix.endswith(".gz") else "w") as shard:
            for name, text in (line.split(" ", 1) for line in transcript.read_text().splitlines()):
                shard.add(transcript.with_name(f"{name}.flac"), f"{name}.flac")
                member = tarfile.TarInfo(f"{name}.txt")
                member.size = len(text)
                shard.addfile(member, io.BytesIO(text.encode()))
        partial.rename(path)
    return folder / f"{{0..{len(transcripts) - 1}}}{suffix}"


def make_sounds() -> Path:
    """Return a folder of noises of 20 s, and of rooms that ring for 0.3 to 1 s."""
    folder, noise = SCRATCH / "sounds", np.random.default_rng(1)
    folder.mkdir(exist_ok=True)
    for number, length in enumerate(np.linspace(0.3 * RATE, RATE, 8).astype(int)):
        room = noise.normal(0, 0.1, length) * np.logspace(0, -3, length)
        room[40] = 0.9
        soundfile.write(folder / f"room-{number}.wav", room, RATE, subtype="FLOAT")
        soundfile.write(folder / f"noise-{number}.wav", noise.normal(0, 0.1, 20 * RATE), RATE)
    return folder


class Contender(contextlib.AbstractContextManager["Contender"]):
    """A process that runs an epoch on request."""

    def __init__(self, command: Sequence[object], environment: Mapping[str, str] | None = None) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, env=environment)
        self.totals: list[int] = []
        self.allocated = 0

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def epoch(self) -> float:
        """Return the seconds that an epoch takes."""
        assert self.process.stdin and self.process.stdout
        start = time.perf_counter()
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        *self.totals, self.allocated = map(int, self.process.stdout.readline().split())
        return time.perf_counter() - start

    def peak_megabytes(self) -> float:
        """Watch an epoch. That slows it, so it is not timed."""
        root, peak = psutil.Process(self.process.pid), 0
        with ThreadPoolExecutor(1) as pool:
            epoch = pool.submit(self.epoch)
            while not epoch.done():
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # imports run brief commands
                    peak = max(peak, bytes_held([root, *root.children(recursive=True)]))
                time.sleep(0.02)
            epoch.result()
        return peak / 1e6


def bytes_held(processes: Sequence[psutil.Process]) -> int:
    """Sum the proportional set sizes, but count shared memory by its files: no one maps a queued batch."""
    kilobytes, shared = 0, {}
    for process in processes:
        folder = Path(f"/proc/{process.pid}")
        sizes = dict(line.split()[:2] for line in (folder / "smaps_rollup").read_text().splitlines())
        kilobytes += int(sizes["Pss:"]) - int(sizes["Pss_Shmem:"])
        for descriptor in (folder / "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if descriptor.readlink().is_relative_to("/dev/shm"):
                    file = descriptor.stat()
                    shared[file.st_ino] = 512 * file.st_blocks
    return 1024 * kilobytes + sum(shared.values())


def compare(commands: Mapping[str, Sequence[object]], rounds: int, same_frames: bool) -> dict[str, float]:
    """Return the clips per second of each command."""
    with contextlib.ExitStack() as stack:
        contenders = {name: stack.enter_context(Contender(command)) for name, command in commands.items()}
        for contender in contenders.values():
            contender.epoch()
        totals = {name: contender.totals for name, contender in contenders.items()}
        if len({(clips, same_frames and frames, labels) for clips, frames, labels in totals.values()}) > 1:
            raise SystemExit(f"the clips, frames and labels differ: {totals}")
        seconds = race({name: contender.epoch for name, contender in contenders.items()}, rounds)
    return {name: totals[name][0] / seconds[name] for name in commands}


def measure_memory(command: Sequence[object], epochs: int) -> tuple[list[float], int]:
    """Return the peak of each epoch, and the bytes that the last one allocated, with malloc's own settings.

    Those that make PyTorch fastest stop it from returning memory, which would count against it.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    with Contender(command, environment) as contender:
        return [contender.peak_megabytes() for _ in range(epochs)], contender.allocated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 1, 2, 3, 4], help="PyTorch's, to try")
    parser.add_argument("--augment", action="store_true")
    parser.add_argument("--no-memory", action="store_true", help="only time them")
    args = parser.parse_args()
    prepare(cores=2)
    corpus, sounds = make_corpus(args.clips), [make_sounds()] if args.augment else []
    program = [go_build("bench/loader"), "-batch", args.batch]
    ours: dict[str, Sequence[object]] = {}
    if args.augment:
        for name in ("hann", "kaiser"):
            ours[f"melspec, speed by {name}"] = [*program, "-augment", *sounds, "-filter", name, corpus]
    else:
        ours["melspec, per item"] = [*program, corpus]
        ours["melspec, per batch"] = [*program, "-per-batch", corpus]
        for suffix in (".tar", ".tar.gz"):
            ours[f"melspec, streaming {suffix}"] = [*program, make_shards(corpus, suffix)]
    script = [sys.executable, "-W", "ignore", ROOT / "bench/loader_torch.py", corpus, args.batch]
    theirs = {f"PyTorch, num_workers={n}": [*script, n, *sounds] for n in args.workers}
    speeds = compare({**ours, **theirs}, args.rounds, same_frames=not args.augment)
    best = max(theirs, key=speeds.__getitem__)
    if args.no_memory:
        rows = [[name, f"{speed:.0f}", f"{speed / speeds[best]:.2f}"] for name, speed in speeds.items()]
        print_table(["loader", "clips/s", "× PyTorch's best"], rows)
        return
    memory = {name: measure_memory(command, 10) for name, command in ours.items()}
    memory[best] = measure_memory(theirs[best], 2)
    peaks = {name: max(epochs) for name, (epochs, _) in memory.items()}
    print_table(
        ["loader", "clips/s", "× PyTorch's best", "peak MB", "share of PyTorch's"],
        [
            [name, f"{speed:.0f}", f"{speed / speeds[best]:.2f}"]
            + ([f"{peaks[name]:.0f}", f"1/{peaks[best] / peaks[name]:.1f}"] if name in peaks else ["", ""])
            for name, speed in speeds.items()
        ],
    )
    print_table(
        ["peak MB in epoch", *map(str, range(1, 11)), "MB allocated in the last"],
        [
            [name, *(f"{peak:.0f}" for peak in memory[name][0]), f"{memory[name][1] / 1e6:.1f}"]
            for name in ours
        ],
    )


if __name__ == "__main__":
    main()
