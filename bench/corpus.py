"""Time `melspec shards` against librosa and webdataset on two cores, and measure its memory.

    python bench/corpus.py [--clips 20000] [--rounds 3] [--only speed|memory]

It needs espeak-ng, opusenc and about 6 GB in the temporary directory. It also reads the shards
with the real webdataset and torch, and compares their values with librosa's.
"""

from __future__ import annotations

import argparse
import hashlib
import io
import json
import multiprocessing
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import common
import librosa
import numpy as np
import soundfile
import torch
from webdataset.compat import WebDataset
from webdataset.writer import TarWriter

CORES = 2
RATE = 16000
# Opus is at 48 kHz in the Multilingual Spoken Words Corpus, so both sides resample it.
FILE_RATES = {"wav": RATE, "opus": 48000}
MSWC_CLIPS = 6_600_000
CLIPS_PER_WORD = 173  # the corpus's mean
WORDS = ("apple", "river", "yesterday", "seven", "mountain", "quickly", "zebra", "through")
VOICES = ("en-us", "en-gb", "en-us+f3", "en-gb+m5")
WORK = common.SCRATCH / "corpus"

Clip = tuple[Path, int]


def spoken_words(suffix: str) -> list[Path]:
    """Synthesise one-second clips, with a little noise as a microphone would add."""
    noise, rate, clips = np.random.default_rng(0), FILE_RATES[suffix], []
    (WORK / "spoken").mkdir(parents=True, exist_ok=True)
    for word in WORDS:
        for voice in VOICES:
            clip = WORK / "spoken" / f"{word}-{voice}.{suffix}"
            wav = WORK / "spoken" / "draft.wav"
            subprocess.run(["espeak-ng", "-v", voice, "-w", wav, word], check=True)
            speech = librosa.util.fix_length(librosa.load(wav, sr=rate)[0], size=rate)
            soundfile.write(wav, 0.8 * speech + noise.normal(0, 0.003, rate), rate, "PCM_16")
            if suffix == "opus":
                subprocess.run(["opusenc", "--quiet", "--bitrate", "32", wav, clip], check=True)
            else:
                wav.replace(clip)
            clips.append(clip)
    return clips


def make_corpus(suffix: str, count: int, copy: Callable[[Path, Path], object]) -> Path:
    """Lay out DIR/<word>/<clip>, unless an earlier run has."""
    corpus = WORK / f"{suffix}-{count}-{copy.__name__}"
    if not corpus.exists():
        draft, clips = corpus.with_suffix(".draft"), spoken_words(suffix)
        shutil.rmtree(draft, ignore_errors=True)
        for i in range(count):
            folder = draft / f"word{i // CLIPS_PER_WORD:05d}"
            folder.mkdir(parents=True, exist_ok=True)
            copy(clips[i % len(clips)], folder / f"common_voice_en_{i:08d}.{suffix}")
        draft.rename(corpus)
    return corpus


def features(path: Path) -> np.ndarray:
    samples, _ = librosa.load(path, sr=RATE)
    mel = librosa.feature.melspectrogram(y=samples, sr=RATE)
    return np.ascontiguousarray(librosa.power_to_db(mel, ref=np.max))


def write_shard(path: Path, clips: list[Clip]) -> None:
    with TarWriter(str(path)) as shard:
        for clip, label in clips:
            mel, tensor = features(clip), io.BytesIO()
            torch.save(torch.from_numpy(mel), tensor)
            labels = {"word": clip.parent.name, "md5": hashlib.md5(mel.tobytes()).hexdigest()}
            key = f"{clip.parent.name}/{clip.stem}"
            shard.write({"__key__": key, "pt": tensor.getvalue(), "cls": label, "json": labels})


def python_shards(corpus: Path, out: Path) -> None:
    """Do the job as a script would. Its workers inherit warm imports, so those are not timed."""
    words = sorted(corpus.iterdir())
    clips = [(clip, label) for label, word in enumerate(words) for clip in sorted(word.iterdir())]
    shuffled = [clips[i] for i in np.random.default_rng(0).permutation(len(clips))]
    out.mkdir()
    shards = [(out / f"shard-{i:06d}.tar", shuffled[i::CORES]) for i in range(CORES)]
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        pool.starmap(write_shard, shards)


def largest_difference(corpus: Path, out: Path, samples: int = 200) -> float:
    """Read our first shard as a user would, and return how far it is from librosa, in dB."""
    words, worst = sorted(word.name for word in corpus.iterdir()), 0.0
    dataset = WebDataset(str(out / "shard-000000.tar"), shardshuffle=False).decode()
    for sample in dataset.slice(samples):
        mel = torch.load(io.BytesIO(sample["pt"]), weights_only=True).numpy()
        labels = {"word": words[sample["cls"]], "md5": hashlib.md5(mel.tobytes()).hexdigest()}
        if sample["json"] != labels:
            raise ValueError(f"{sample['__key__']} has {json.dumps(sample['json'])}, not {labels}")
        worst = max(worst, float(np.abs(mel - features(corpus / unquote(sample["__key__"]))).max()))
    return worst


def compare(program: Path, suffix: str, count: int, rounds: int) -> list[str]:
    corpus, out = make_corpus(suffix, count, shutil.copyfile), WORK / "out"
    features(next(corpus.glob("*/*")))

    def timer(job: Callable[[], object]) -> common.Timer:
        def once() -> float:
            shutil.rmtree(out, ignore_errors=True)
            start = time.perf_counter()
            job()
            return time.perf_counter() - start

        return once

    command = [str(part) for part in (program, "shards", corpus, "-o", out)]
    timers = {
        "python": timer(lambda: python_shards(corpus, out)),
        "melspec": timer(lambda: subprocess.run(command, check=True, capture_output=True)),
    }
    timers["melspec"]()  # brings the clips into the page cache for both
    seconds = common.race(timers, rounds)
    theirs, ours = seconds["python"], seconds["melspec"]
    return [
        f"{suffix}, {FILE_RATES[suffix]} Hz",
        f"{theirs:.1f} s",
        f"{ours:.2f} s",
        f"{theirs / ours:.1f}x",
        " against ".join(f"{s * MSWC_CLIPS / count / 60:.0f} min" for s in (ours, theirs)),
        f"{largest_difference(corpus, out):.1e} dB",
    ]


def measure_memory(program: Path, count: int) -> list[object]:
    corpus, out = make_corpus("wav", count, os.link), WORK / "out"
    shutil.rmtree(out, ignore_errors=True)
    # getrusage would count this script's memory, which a child has until it execs.
    peak = 0
    with subprocess.Popen([program, "shards", corpus, "-o", out], stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            for line in Path(f"/proc/{job.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = 1024 * int(line.split()[1])
            time.sleep(0.005)
    if job.returncode != 0:
        raise subprocess.CalledProcessError(job.returncode, job.args)
    return [count, f"{peak / 1e6:.0f} MB", f"{100 + 150 * count / 1e6:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clips", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["speed", "memory"])
    args = parser.parse_args()
    common.prepare(CORES)
    program = common.go_build("cmd/melspec")
    if args.only != "memory":
        common.print_table(
            [f"{args.clips} clips", "Python", "melspec", "ratio", "6.6 million", "difference"],
            [compare(program, suffix, args.clips, args.rounds) for suffix in FILE_RATES],
        )
    if args.only != "speed":
        common.print_table(
            ["clips", "peak memory", "bound"],
            [measure_memory(program, count) for count in (args.clips, 10 * args.clips)],
        )
    shutil.rmtree(WORK / "out")


if __name__ == "__main__":
    main()
