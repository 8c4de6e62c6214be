"""Extracts a corpus on a Dask cluster: CORPUS/a/b.flac gives OUTPUT/a/b.flac.npy.

    python dask_corpus.py CORPUS OUTPUT [--scheduler ADDRESS | --workers N] [--preset NAME]

Every worker needs melspec, and must see both directories under the same paths.
Workers may be lost at any time. If the whole run is stopped, run it again: it
skips the files that are done.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

import melspec
import numpy as np
from distributed import Client, KilledWorker, as_completed

SUFFIXES = {".wav", ".flac", ".mp3", ".opus", ".ogg", ".m4a", ".aiff", ".sph"}
# A clip takes about as long as the scheduler spends on a task, so a task has many.
FILES_PER_TASK = 256
UNFINISHED = ".melspec-unfinished"


def target(output: Path, name: Path) -> Path:
    # The audio's suffix stays, so that b.flac and b.wav do not meet.
    return output / f"{name}.npy"


def extract(processor: melspec.Processor, corpus: Path, output: Path, names: Sequence[Path]) -> list[str]:
    """Write the features of some files and return the errors. It is safe to repeat, even concurrently."""
    errors = []
    for name in names:
        try:
            features = processor(corpus / name)
        except (OSError, ValueError) as error:
            errors.append(str(error))
            continue
        # A file appears under its name only when it is whole.
        unfinished = output / UNFINISHED / f"{uuid.uuid4()}.npy"
        with unfinished.open("wb") as file:
            np.save(file, features)
            file.flush()
            os.fsync(file.fileno())
        target(output, name).parent.mkdir(parents=True, exist_ok=True)
        unfinished.replace(target(output, name))
    return errors


def prepare(processor: melspec.Processor, corpus: Path, output: Path) -> list[Path]:
    """Make the output directory and return the files that remain to be done."""
    (output / UNFINISHED).mkdir(parents=True, exist_ok=True)
    record, settings = output / "settings.json", {"layout": processor.layout, "config": processor.config}
    if not record.exists():
        record.write_text(json.dumps(settings, indent=2))
    elif json.loads(record.read_text()) != settings:
        raise FileExistsError(f"{output} holds features made with other settings")
    paths = (path for path in corpus.rglob("[!.]*") if path.suffix.lower() in SUFFIXES and not path.is_dir())
    names = sorted(path.relative_to(corpus) for path in paths)
    if not names:
        raise FileNotFoundError(f"there are no audio files in {corpus}")
    return [name for name in names if not target(output, name).exists()]


def extract_corpus(
    client: Client, processor: melspec.Processor, corpus: Path, output: Path, per_task: int = FILES_PER_TASK
) -> list[str]:
    """Extract every file and return the errors. Dask repeats the tasks of a worker that is lost."""
    corpus, output = corpus.absolute(), output.absolute()
    names = prepare(processor, corpus, output)
    groups = (names[start : start + per_task] for start in range(0, len(names), per_task))
    tasks = {client.submit(extract, processor, corpus, output, group, pure=False): group for group in groups}
    errors: list[str] = []
    for task in as_completed(list(tasks)):
        group = tasks.pop(task)
        try:
            errors += task.result()
        except KilledWorker:
            errors.append(f"workers keep dying on the files from {group[0]} to {group[-1]}")
        task.release()  # or Dask would compute it again if its worker were lost
    for leftover in (output / UNFINISHED).iterdir():
        leftover.unlink()
    (output / UNFINISHED).rmdir()
    return sorted(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--preset", default="librosa")
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", help="the address of a running cluster")
    cluster.add_argument("--workers", type=int, help="the processes of a local cluster")
    arguments = parser.parse_args()

    local = {"n_workers": arguments.workers, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    try:
        processor = melspec.Processor(arguments.preset)
        with Client(arguments.scheduler) if arguments.scheduler else Client(**local) as client:
            errors = extract_corpus(client, processor, arguments.corpus, arguments.output)
    except (OSError, ValueError) as error:
        errors = [str(error)]
    if errors:
        sys.exit("\n".join(errors))


if __name__ == "__main__":
    main()
