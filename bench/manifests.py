"""Time manifests on two cores: opening lists, `melspec cuts` and `melspec stats`, beside Python.

    python bench/manifests.py [--only lists|stats|ranges|numpy_files|lilcom_chunky] [--rounds 3]

It needs lhotse, and lilcom for that storage; ranges needs ffmpeg. melspec's times include starting
its process. The peers' leave out their imports, but for those of the workers that Lhotse starts.
"""

from __future__ import annotations

import argparse
import csv
import json
import multiprocessing
import os
import random
import resource
import shutil
import subprocess
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import clips
import common
import numpy as np
import soundfile
import torch
import torchaudio

import lhotse  # type: ignore[import-not-found]

CORES = 2
WORK = common.SCRATCH / "manifest-inputs"
FORK = multiprocessing.get_context("fork")
WORDS = ("apple", "river", "yesterday", "seven", "mountain", "quickly", "zebra", "through", "a", "the")


def prepared(name: str, make: Callable[[Path], object]) -> Path:
    """Return a folder of input, which an earlier run may have made."""
    folder = WORK / name
    if not (folder / ".whole").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        (folder / ".whole").touch()
    return folder


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def run(*command: object, **environment: str) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, env=os.environ | environment)


def row_of(name: str, times: dict[str, float]) -> list[str]:
    ours, peer = times["ours"], times["peer"]
    return [name, f"{ours:.3g} s", f"{peer:.3g} s", f"{peer / ours:.1f}×"]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(line + "\n" for line in lines)


def make_lists(rows: int, folder: Path) -> None:
    draw = random.Random(0)
    texts = [" ".join(draw.choices(WORDS, k=draw.randint(6, 16))) for _ in range(1009)]
    entries = [(f"{i // 1000:04d}-{i:08d}", texts[i % len(texts)]) for i in range(rows)]
    root = "/data/corpora/speech/train"
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tdown_votes\tage\tgender\tlocale"
    voice = (f"{'c' * 128}\tcommon_voice_{i}.mp3\t{'5' * 64}\t{text}\t2\t0\t\t\ten" for i, text in entries)
    write_lines(folder / "common-voice.tsv", [header, *voice])
    table = (f'data/{i}.wav,"{text}, yes"' for i, text in entries)
    write_lines(folder / "table.csv", ["file_name,transcription", *table])
    nemo = ({"audio_filepath": f"{root}/{i}.flac", "duration": 5.25, "text": text} for i, text in entries)
    write_lines(folder / "nemo.jsonl", map(json.dumps, nemo))
    (folder / "kaldi").mkdir()
    write_lines(folder / "kaldi/wav.scp", (f"{i} {root}/{i}.flac" for i, _ in entries[::10]))
    segments = (
        f"{i} {entries[n - n % 10][0]} {n % 10}.25 {n % 10 + 1}.00" for n, (i, _) in enumerate(entries)
    )
    write_lines(folder / "kaldi/segments", segments)
    write_lines(folder / "kaldi/text", (f"{i} {text}" for i, text in entries))


def read_kaldi(folder: Path) -> list[Any]:
    def pairs(name: str) -> dict[str, str]:
        with (folder / name).open() as file:
            return {key: value for key, _, value in (line.strip().partition(" ") for line in file)}

    paths, texts = pairs("wav.scp"), pairs("text")
    segments = ((key, *value.split()) for key, value in pairs("segments").items())
    return [(paths[name], float(start), float(end), texts[key]) for key, name, start, end in segments]


def read_list(path: Path) -> list[Any]:
    """Keep only what training needs, as a careful script would."""
    if path.is_dir():
        return read_kaldi(path)
    with path.open(newline="") as file:
        if path.suffix == ".jsonl":
            return [(row["audio_filepath"], row["duration"], row["text"]) for row in map(json.loads, file)]
        if path.suffix == ".tsv":
            return [(row[1], row[3]) for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
        return [(row[0], row[1]) for row in csv.reader(file)]


def time_lists(rounds: int) -> None:
    opener, table = common.go_build("bench/manifests"), []
    for rows in (1000, 1_000_000):
        folder = prepared(f"lists-{rows}", partial(make_lists, rows))
        for path in sorted(folder.glob("[a-z]*")) if rounds else []:
            runs = [run(opener, path).split() for _ in range(rounds)]
            ours, peak = (float(np.median([float(r[i]) for r in runs])) for i in (1, 2))
            peer = float(np.median([seconds_of(partial(read_list, path)) for _ in range(rounds)]))
            table.append(
                [*row_of(f"{path.name}, {rows:,} rows", {"ours": ours, "peer": peer}), f"{peak:.0f} MB"]
            )
    common.print_table(["open", "melspec", "Python's csv and json", "ratio", "melspec's peak"], table)


def make_recordings(count: int, folder: Path) -> None:
    """Write FLAC files of 4 to 16 s, their list, and their cuts at icefall's three speeds."""
    draw, speech = random.Random(0), clips.speech(60)
    paths = [folder / f"{i}.flac" for i in range(count)]
    for path in paths:
        soundfile.write(path, speech[draw.randrange(640000) :][: draw.randint(64000, 256000)], 16000)
    write_lines(folder / "list.csv", ["path", *(path.name for path in paths)])
    recordings = lhotse.RecordingSet.from_recordings(map(lhotse.Recording.from_file, paths))
    cuts = lhotse.CutSet.from_manifests(recordings)
    (cuts + cuts.perturb_speed(0.9) + cuts.perturb_speed(1.1)).to_file(folder / "cuts.jsonl.gz")


def recordings(count: int) -> Path:
    return prepared(f"flac-{count}", partial(make_recordings, count))


def lhotse_cuts(manifest: Path, out: Path, storage: str, warm: bool) -> None:
    """Lhotse starts fresh workers, which import torch, unless it is given a pool."""
    writer = {"lilcom_chunky": lhotse.LilcomChunkyWriter, "numpy_files": lhotse.NumpyFilesWriter}[storage]
    with ProcessPoolExecutor(CORES, mp_context=FORK) if warm else nullcontext() as pool:
        cuts = lhotse.CutSet.from_file(manifest).compute_and_store_features(
            lhotse.Fbank(), out / "feats", CORES, executor=pool, storage_type=writer, progress_bar=False
        )
    cuts.to_file(out / "cuts.jsonl.gz")


def into_empty(out: Path, call: Callable[[], object]) -> float:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    return seconds_of(call)


def time_cuts(storage: str, rounds: int) -> None:
    melspec, out, table = common.go_build("cmd/melspec"), WORK / "out", []
    for count in (10, 400):
        manifest = recordings(count) / "cuts.jsonl.gz"
        if rounds:
            ours = partial(run, melspec, "cuts", manifest, "-o", out, "--storage", storage)
            peer = partial(lhotse_cuts, manifest, out, storage)
            calls: dict[str, Callable[[], object]]
            calls = {"peer": partial(peer, False), "warm": partial(peer, True), "ours": ours}
            times = common.race({name: partial(into_empty, out, c) for name, c in calls.items()}, rounds)
            lhotse.validate(lhotse.CutSet.from_file(out / "cuts.jsonl.gz").subset(last=9), read_data=True)
            warm = row_of("", times | {"peer": times["warm"]})[2:]
            table.append(row_of(f"{3 * count:,} cuts, {storage}", times) + warm)
    header = ["speed-perturbed FLAC", "melspec cuts", "Lhotse, two jobs", "ratio", "in a warm pool", "ratio"]
    common.print_table(header, table)


def sums_of(path: Path) -> Any:
    samples = torch.from_numpy(soundfile.read(path, dtype="float32")[0])[None]
    fbank = torchaudio.compliance.kaldi.fbank(samples, num_mel_bins=80, high_freq=-400, snip_edges=False)
    frames = fbank.numpy().astype(np.float64)
    return np.stack([np.full(80, len(frames)), frames.sum(0), np.square(frames).sum(0)])


def python_stats(folder: Path) -> Any:
    with FORK.Pool(CORES) as pool:
        count, total, squares = np.sum(pool.map(sums_of, sorted(folder.glob("*.flac"))), axis=0)
    return np.stack([total / count, np.sqrt(squares / count - (total / count) ** 2)])


def time_stats(rounds: int) -> None:
    melspec, table = common.go_build("cmd/melspec"), []
    for count in (10, 400) if rounds else []:
        folder = recordings(count)
        ours = partial(run, melspec, "stats", folder / "list.csv", "--preset", "lhotse")
        calls: dict[str, Callable[[], object]] = {"ours": ours, "peer": partial(python_stats, folder)}
        times = common.race({name: partial(seconds_of, call) for name, call in calls.items()}, rounds)
        found = json.loads(ours())["normalize"]
        difference = np.abs(python_stats(folder) - [found["means"], found["deviations"]]).max()
        table.append([*row_of(f"{count} FLAC files", times), f"{difference:.1g}"])
    common.print_table(["statistics", "melspec stats", "torchaudio, two processes", "ratio", "apart"], table)


def make_long(suffix: str, minutes: int, folder: Path) -> None:
    """Write one long file, and all its 10 s cuts in a shuffled order."""
    wav, path = folder / "long.wav", folder / f"long.{suffix}"
    soundfile.write(wav, clips.speech(60 * minutes), 16000)
    run("ffmpeg", "-v", "error", "-i", wav, "-b:a", "32k", "-compression_level", "5", path)
    wav.unlink()
    cuts = lhotse.Recording.from_file(path).to_cut().cut_into_windows(10).to_eager()
    cuts.shuffle(random.Random(0)).to_file(folder / "cuts.jsonl")


def cpu_seconds(call: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    call()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_ranges(rounds: int) -> None:
    melspec, out, table = common.go_build("cmd/melspec"), WORK / "out", []

    def cpu_of(folder: Path, workers: int) -> float:
        shutil.rmtree(out, ignore_errors=True)
        command = (melspec, "cuts", folder / "cuts.jsonl", "-o", out)
        return cpu_seconds(lambda: run(*command, GOMAXPROCS=str(workers)))

    for suffix in ("opus", "mp3"):
        folders = {str(m): prepared(f"{suffix}-{m}", partial(make_long, suffix, m)) for m in (10, 40)}
        for workers in (1, 16) if rounds else []:
            cpu = common.race({m: partial(cpu_of, f, workers) for m, f in folders.items()}, rounds)
            table.append(
                [suffix, workers, f"{cpu['10']:.2f} s", f"{cpu['40']:.2f} s", f"{cpu['40'] / cpu['10']:.1f}"]
            )
    common.print_table(["shuffled cuts of one file", "workers", "CPU, 10 min", "40 min", "ratio"], table)


def main() -> None:
    parts: dict[str, Callable[[int], None]] = {
        "lists": time_lists,
        "stats": time_stats,
        "ranges": time_ranges,
    }
    parts |= {storage: partial(time_cuts, storage) for storage in ("numpy_files", "lilcom_chunky")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prepare", action="store_true", help="make the input and time nothing")
    args = parser.parse_args()
    common.prepare(CORES)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for name, part in parts.items():
        if args.only in (None, name):
            part(0 if args.prepare else args.rounds)


if __name__ == "__main__":
    main()
