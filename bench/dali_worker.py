"""DALI's side of dali.py: its CPU operators, on one thread. It runs in DALI's own Python.

A line of input is a job in JSON, to build, run once and save, or the seconds to time the last job for.
A job has melspec's Config, which leaves out the settings that are zero.
"""

from __future__ import annotations

import importlib
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from common import timer

dali = importlib.import_module("nvidia.dali")

# The quality at which DALI's resampler has the six lobes of torchaudio's.
SIX_LOBES = 28


def features(samples: Any, config: dict[str, Any], window: list[float]) -> Any:
    stft, mel, log = config["stft"], config["mel"], config.get("log", {})
    spectrum = dali.fn.spectrogram(
        samples,
        nfft=len(window),
        window_length=len(window),
        window_step=stft["hop_length"],
        window_fn=window,
        power=int(config["power"]),
        reflect_padding=stft["padding"] == "reflect",
    )
    bands = dali.fn.mel_filter_bank(
        spectrum,
        sample_rate=config["sample_rate"],
        nfilter=mel["bands"],
        freq_low=mel.get("fmin", 0),
        freq_high=mel.get("fmax", config["sample_rate"] / 2),
        mel_formula=mel["scale"],
        normalize="area_norm" in mel,
    )
    if "ref_peak" in log:
        return dali.fn.to_decibels(bands, cutoff_db=-log["top_db"])
    return dali.fn.to_decibels(bands, reference=1, cutoff_db=-100) if log else bands


def prepare(config: dict[str, Any], window: list[float], path: str) -> Callable[[], Any]:
    """Return a call that gives frames × bands, from the samples in a .npy file or from an audio file."""
    samples = np.load(path) if path.endswith(".npy") else None
    pipe = dali.Pipeline(1, 1, None, exec_pipelined=False, exec_async=False, prefetch_queue_depth=1)
    with pipe:
        given = dali.fn.external_source(name="input", no_copy=True)
        if samples is None:
            rate = config["sample_rate"]
            given, _ = dali.fn.decoders.audio(given, downmix=True, sample_rate=rate, quality=SIX_LOBES)
        pipe.set_outputs(features(given, config, window))
    pipe.build()
    log = config.get("log", {})
    depth = 0 if "ref_peak" in log else log.get("top_db", 0)

    def run() -> Any:
        pipe.feed_input("input", (np.fromfile(path, np.uint8) if samples is None else samples)[None])
        x = np.asarray(pipe.run()[0][0]).T
        return np.maximum(x, x.max() - depth) if depth else x

    return run


def main() -> None:
    for request in map(json.loads, sys.stdin):
        if isinstance(request, dict):
            output = request.pop("output")
            call = prepare(**request)
            np.save(output, call())
            print("ready", flush=True)
        else:
            print(timer(call, request)(), flush=True)


if __name__ == "__main__":
    main()
