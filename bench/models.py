"""Times melspec.transformers.FeatureExtractor against each of transformers' own, on one core.

pip install ./python && python bench/models.py [--seconds 10] [--batch 1] [Whisper AST ...]
"""

from __future__ import annotations

import argparse
import json
import statistics
import warnings
from functools import partial
from typing import Any

import clips
import common
import numpy as np
import torch
import transformers
from melspec.transformers import FeatureExtractor

TABLE = json.loads((common.ROOT / "testdata/extractors.json").read_text())


def call(extractor: Any, batch: list[Any]) -> Any:
    """Call an extractor at its defaults, as a collator does."""
    name = type(extractor).__name__
    if name == "GraniteSpeechFeatureExtractor":
        return extractor(batch)
    options = {"sampling_rate": extractor.sampling_rate, "return_tensors": "pt"}
    return extractor(audio_target=batch, **options) if "SpeechT5" in name else extractor(batch, **options)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TABLE))
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    common.prepare()
    warnings.simplefilter("ignore")  # of empty bands

    rows, ratios = [], []
    for name in options.names:
        theirs = getattr(transformers, f"{name}FeatureExtractor")()
        ours = FeatureExtractor(feature_extractor_type=type(theirs).__name__)
        batch = [clips.speech(options.seconds, theirs.sampling_rate) for _ in range(options.batch)]
        features = []
        for extractor in (ours, theirs):
            np.random.seed(0)  # for CLAP's crops
            features.append(call(extractor, batch)[TABLE[name].get("features", "input_features")])
        error = float((features[0] - features[1]).abs().max())
        timers = {"ours": partial(call, ours, batch), "theirs": partial(call, theirs, batch)}
        seconds = common.race({who: common.timer(run, 0.02) for who, run in timers.items()}, options.rounds)
        ratios.append(seconds["theirs"] / seconds["ours"])
        times = (f"{seconds[who] * 1e6:.0f}" for who in timers)
        rows.append((name, *times, f"{ratios[-1]:.1f}×", f"{error:.1e}"))
    rows.append(("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}×", ""))
    common.print_table(("extractor", "melspec, µs", "transformers, µs", "ratio", "largest difference"), rows)


if __name__ == "__main__":
    main()
