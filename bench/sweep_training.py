"""The sweep's jobs for augmentations and manifests, with the peers of loader_augment.py and manifests.py."""

from __future__ import annotations

import importlib
import json
import random
from collections.abc import Callable
from functools import partial
from itertools import product

import loader_augment
import melspec
import numpy as np
import soundfile
import torch
from clips import settings, speech
from common import SCRATCH, Timer, optional, two_cores
from melspec import augment
from ours import Go, Jobs, build, contest, timers

RECORDING = SCRATCH / "recording.wav"
TRANSFORMS: dict[str, Callable[[], augment.Transform]] = {
    "gain": lambda: augment.Gain(-6, 6),
    "speed": lambda: augment.Speed([0.9, 1.1]),
    "speed hann": lambda: augment.Speed([0.9, 1.1], resampling="hann"),
    "speed range": lambda: augment.Speed(min=0.9, max=1.1),
    "speed range hann": lambda: augment.Speed(min=0.9, max=1.1, resampling="hann"),
    "white noise": lambda: augment.Noise(10, 20),
    "recorded noise": lambda: augment.Noise(10, 20, [RECORDING]),
    "reverb": lambda: augment.Reverb([RECORDING]),
    "shift": lambda: augment.Shift(1),
    "crop": lambda: augment.Crop(1),
    "masks": lambda: augment.SpecAugment(2, 27, 2, 100),
}


def crop(clip: torch.Tensor) -> torch.Tensor:
    start = random.randint(0, len(clip) - 16000)
    return clip[start : start + 16000].clone()


def augmented(name: str, seconds: float) -> dict[str, float]:
    """The results are random, so they are not compared."""
    noise, y = np.random.default_rng(0), speech(seconds)
    soundfile.write(RECORDING, noise.normal(0, 0.1, 16000 if name == "reverb" else len(y)), 16000)
    transform = TRANSFORMS[name]()
    assert callable(transform)
    if name == "masks":
        y = noise.standard_normal((int(100 * seconds), 128), np.float32)
        python = partial(transform, np.ascontiguousarray(y.T), "mel-major")  # as the peer's lie
    else:
        python = partial(transform, y, 16000)
    # The Python transform holds the Go type's name and fields.
    fields, recording = json.loads(transform._fields), str(RECORDING) if transform._recordings else ""
    ours = Go(transform._kind, settings("asr"), y, transform=fields, recording=recording)
    peers = loader_augment.peers(seconds) | {"crop": ("a slice's copy", partial(crop, torch.from_numpy(y)))}
    peer, call = peers[name]
    return contest({"go": ours}, {}, timers({"python": python, peer: call}))


def augmentations() -> Jobs:
    for name, seconds in product(TRANSFORMS, (1.3, 37)):
        yield f"{name}, {seconds} s", partial(augmented, name, seconds)


@two_cores()
def opened(name: str, rows: int) -> dict[str, float]:
    script = importlib.import_module("manifests")
    path = script.prepared(f"lists-{rows}", partial(script.make_lists, rows)) / name
    go: dict[str, Timer] = {"go": lambda: float(script.run(build("bench/manifests"), path).split()[1])}
    calls = {"python": partial(melspec.Dataset, path), "csv and json": partial(script.read_list, path)}
    return contest({}, {}, go | timers(calls))


@two_cores()
def over_corpus(job: str, files: int) -> dict[str, float]:
    """The peers work in two forked processes, so their imports are not timed."""
    script = importlib.import_module("manifests")
    folder, out, run = (
        script.recordings(files),
        script.WORK / "out",
        partial(script.run, build("cmd/melspec")),
    )
    if job == "stats":
        ours = partial(run, "stats", folder / "list.csv", "--preset", "lhotse")
        return contest({}, {}, timers({"command": ours, "torchaudio": partial(script.python_stats, folder)}))
    cuts = folder / "cuts.jsonl.gz"
    calls = {
        "command": partial(run, "cuts", cuts, "-o", out, "--storage", "numpy_files"),
        "Lhotse": partial(script.lhotse_cuts, cuts, out, "numpy_files", True),
    }
    return contest({}, {}, {who: partial(script.into_empty, out, call) for who, call in calls.items()})


def manifests() -> Jobs:
    if optional("lhotse"):  # which manifests.py imports
        for name, rows in product(("common-voice.tsv", "table.csv", "nemo.jsonl", "kaldi"), (300, 70000)):
            yield f"open {name}, {rows} rows", partial(opened, name, rows)
        for job, files in product(("stats", "cuts"), (3, 70)):
            yield f"{job}, {files} FLAC files", partial(over_corpus, job, files)


GROUPS = (augmentations, manifests)
