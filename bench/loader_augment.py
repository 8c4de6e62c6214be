"""Time each augmentation of 10 s at 16 kHz beside torchaudio's, or soxr's resampling, on one core.

Each side leaves its input as it was, so melspec's times include a copy of the clip.
"""

from __future__ import annotations

import argparse
import functools
import random
import subprocess
from collections.abc import Callable

import soxr
import torch
import torchaudio
from common import ROOT, SCRATCH, prepare, print_table, race, timer
from loader_torch import RATE, add_noise, masks, reverberate

PROGRAM = SCRATCH / "augment.test"


def time_ours(name: str) -> float:
    """Return the seconds that a case of BenchmarkTenSeconds takes."""
    command = [str(PROGRAM), "-test.run=^$", f"-test.bench=TenSeconds/^{name}$", "-test.benchtime=80ms"]
    words = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return float(words[words.index("ns/op") - 1]) / 1e9


def shift(clip: torch.Tensor) -> torch.Tensor:
    """Move the clip by up to a second. torchaudio has nothing for it."""
    delay = random.randint(-RATE, RATE)
    return torch.nn.functional.pad(clip, (delay, -delay))


def peers(seconds: float = 10) -> dict[str, tuple[str, Callable[[], object]]]:
    """Return the peer of each case, with its name."""
    clip, noise, room = (0.1 * torch.randn(int(s * RATE)) for s in (seconds, seconds, 1))
    features, policy = torch.randn(128, int(100 * seconds)), masks()
    speed, functional = torchaudio.transforms.SpeedPerturbation(RATE, [0.9, 1.1]), torchaudio.functional

    def resample(factor: float) -> object:
        return soxr.resample(clip.numpy(), RATE * factor, RATE)

    return {
        "gain": ("gain", lambda: functional.gain(clip, 3)),
        "speed": ("soxr", lambda: resample(random.choice([0.9, 1.1]))),
        "speed hann": ("SpeedPerturbation", lambda: speed(clip)),
        "speed range": ("soxr", lambda: resample(random.uniform(0.9, 1.1))),
        # torchaudio's table grows with the ratio's period, so it gets only two decimals.
        "speed range hann": ("speed", lambda: functional.speed(clip, RATE, random.randint(90, 110) / 100)),
        "white noise": ("randn and add_noise", lambda: add_noise(clip, torch.randn_like(clip))),
        "recorded noise": ("add_noise", lambda: add_noise(clip, noise)),
        "reverb": ("fftconvolve", lambda: reverberate(clip, room)),
        "shift": ("pad", lambda: shift(clip)),
        "masks": ("SpecAugment", lambda: policy(features)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    prepare()
    subprocess.run(["go", "test", "-c", "-o", PROGRAM, "./augment"], cwd=ROOT, check=True)
    rows = []
    with torch.inference_mode():
        for name, (peer, call) in peers().items():
            case = functools.partial(time_ours, name.replace(" ", "_"))
            seconds = race({"ours": case, "peer": timer(call)}, args.rounds)
            ours, theirs = seconds["ours"] * 1e6, seconds["peer"] * 1e6
            rows.append([name, f"{ours:.0f}", peer, f"{theirs:.0f}", f"{theirs / ours:.1f}×"])
    print_table(["augmentation", "melspec, µs", "peer", "µs", "ratio"], rows)


if __name__ == "__main__":
    main()
