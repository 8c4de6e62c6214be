"""Time melspec beside torchaudio's own operations on an NVIDIA GPU, and compare their values.

It needs only PyTorch with CUDA, NumPy and melspec; docs/gpu.md says how to carry those over.
The peer is torchaudio's MelSpectrogram and AmplitudeToDB, or its Kaldi fbank on a whole batch,
written out in torch calls. Where torchaudio is installed, its modules are timed too.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import math
import warnings
from collections.abc import Callable
from typing import Any

import melspec
import torch
from common import print_table, race, timer

Transform = Callable[[torch.Tensor], torch.Tensor]
RATE = 16000


def workloads() -> dict[str, melspec.Processor]:
    return {
        "asr": melspec.Processor("torchaudio", hop_length=160, top_db=80),
        "fbank": melspec.Processor("lhotse"),
        "simli": melspec.Processor("simli"),
        "mswc": melspec.Processor("mswc"),
    }


def in_torch(processor: melspec.Processor, device: str) -> Transform:
    config: Any = processor.config
    window, filters = (torch.from_numpy(table).to(device) for table in (processor.window, processor.filters))
    size, hop, log = config["stft"]["n_fft"], config["stft"]["hop_length"], config.get("log", {})

    def fbank(y: torch.Tensor) -> torch.Tensor:
        margin = (len(window) - hop) // 2
        frames = torch.cat([y[:, :margin].flip(1), y, y[:, -margin:].flip(1)], 1).unfold(1, len(window), hop)
        frames = frames - frames.mean(2, keepdim=True)
        frames = frames - 0.97 * torch.cat([frames[..., :1], frames[..., :-1]], 2)
        power = torch.fft.rfft(frames * window, size).abs().pow(2)
        result: torch.Tensor = (power @ filters.T).clamp(min=log["floor"]).log()
        return result

    def mel(y: torch.Tensor) -> torch.Tensor:
        mode = config["stft"]["padding"].replace("zeros", "constant")
        spectrum = torch.stft(y, size, hop, window=window, pad_mode=mode, return_complex=True).abs()
        x = filters @ (spectrum if config["power"] == 1 else spectrum.pow(2))
        if log:
            x = 10 * x.clamp(min=log["floor"]).log10()
            peak = x.amax((1, 2), keepdim=True)
            x = torch.maximum(x, peak - log["top_db"])
            x = x - peak if log.get("ref_peak") else x
        return x

    return fbank if "frame" in config else mel


def in_torchaudio(processor: melspec.Processor, device: str) -> Transform:
    transforms, config = importlib.import_module("torchaudio.transforms"), dict(processor.config or {})
    sizes = {"n_fft": config["stft"]["n_fft"], "hop_length": config["stft"]["hop_length"]}
    steps = [transforms.MelSpectrogram(RATE, n_mels=processor.bands, power=config["power"], **sizes)]
    if "log" in config:
        steps.append(transforms.AmplitudeToDB(top_db=80))
    return torch.nn.Sequential(*steps).to(device)


def compare(name: str, processor: melspec.Processor, samples: torch.Tensor, options: Any) -> list[object]:
    eager = in_torch(processor, options.device)
    transforms: dict[str, Transform] = {"melspec": processor, "eager": eager}
    if not options.no_compile:
        transforms["compiled"] = torch.compile(eager)
    if importlib.util.find_spec("torchaudio") and name != "fbank":
        transforms["torchaudio"] = in_torchaudio(processor, options.device)
    ours, theirs = processor(samples), eager(samples)

    def finished(transform: Transform) -> Callable[[], None]:
        def call() -> None:
            transform(samples)
            if samples.is_cuda:
                torch.cuda.synchronize()

        return call

    times = race({peer: timer(finished(transform)) for peer, transform in transforms.items()})
    seconds, best = times.pop("melspec"), min(times, key=times.__getitem__)
    error, moved = float((ours - theirs).abs().max()), (samples.nbytes + ours.nbytes) / seconds
    bandwidth = f"{moved / 1e9:.0f} ({moved / copy_speed(options.device):.0%})"
    ratio = f"{times[best] * 1e6:.0f} ({times[best] / seconds:.1f}×, {best})"
    return [name, "×".join(map(str, samples.shape)), f"{seconds * 1e6:.0f}", ratio, bandwidth, f"{error:.1e}"]


def copy_speed(device: str) -> float:
    """Return the bytes a second, read and written, of a plain copy: the most that memory gives."""
    source, target = torch.zeros(2, 1 << 25, device=device)
    seconds = timer(lambda: float(target.copy_(source)[0]))()
    return float(2 * source.nbytes / seconds)


def host_to_host(processor: melspec.Processor, samples: torch.Tensor, device: str) -> None:
    host = samples.cpu()
    every_core = melspec.Processor(config=processor.config, layout=processor.layout, workers=0)
    calls: dict[str, Callable[[], object]] = {
        "GPU, with both copies": lambda: processor(host.to(device)).cpu(),
        "CPU, one core": lambda: processor(host),
        "CPU, every core": lambda: every_core(host),
    }
    times = race({name: timer(call) for name, call in calls.items()}, rounds=3)
    print_table(["asr, host to host", "µs"], [[name, math.ceil(t * 1e6)] for name, t in times.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu tries this script out without a card")
    parser.add_argument("--clips", type=int, default=256)
    parser.add_argument(
        "--no-compile", action="store_true", help="leave out torch.compile, which needs a C compiler"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(1)
    samples = torch.rand(options.clips, 10 * RATE, device=options.device) - 0.5
    processors = workloads()
    with torch.inference_mode():
        rows = [compare(name, processor, samples, options) for name, processor in processors.items()]
        rows.append(compare("simli", processors["simli"], samples[:1, : RATE // 5].contiguous(), options))
        print_table(
            ["", "samples", "melspec, µs", "the best peer", "GB/s (of a copy's)", "largest difference"], rows
        )
        host_to_host(processors["asr"], samples, options.device)


if __name__ == "__main__":
    main()
