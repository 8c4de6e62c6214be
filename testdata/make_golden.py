"""Make speech.wav, golden.npz and golden.json, which librosa_compat_test.go reads.

It needs espeak-ng, ffmpeg, and two environments from conda-forge:

    micromamba create -p REF -c conda-forge python=3.12 librosa=1.0 'torchaudio=2.10=cpu*' \\
        transformers soxr-python pysoundfile
    micromamba create -p KALDI -c conda-forge 'kaldi=*=cpu*'
    KALDI_BIN=KALDI/bin REF/bin/python testdata/make_golden.py
"""

from __future__ import annotations

import io
import json
import os
import subprocess
import warnings
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import references as ref
import scipy.signal
import soundfile
import torchaudio
from references import Array

HERE = Path(__file__).parent
arrays: dict[str, Array] = {}
rates: dict[str, int] = {}
cases: list[dict[str, Any]] = []


def add_input(name: str, rate: int, samples: Array) -> None:
    """Keep samples × channels, rounded to 16 bits so that Kaldi sees the same."""
    arrays[name] = (np.round(samples * 32768) / 32768).astype(np.float32).reshape(len(samples), -1)
    rates[name] = rate


def mono(name: str) -> Array:
    return np.asarray(arrays[name].mean(axis=1))


def make_inputs() -> None:
    text = "She sells fresh fish by the old bridge."
    spoken = subprocess.run(["espeak-ng", "--stdout", text], check=True, capture_output=True).stdout
    voice, voice_rate = soundfile.read(io.BytesIO(spoken))
    random = np.random.default_rng(1)

    def speech(rate: int, seconds: float) -> Array:
        y = 0.7 * librosa.resample(voice, orig_sr=voice_rate, target_sr=rate)[: int(seconds * rate) + 37]
        return np.asarray(y + 3e-4 * random.standard_normal(len(y)))  # as a microphone would

    add_input("speech", 16000, speech(16000, 2))
    soundfile.write(HERE / "speech.wav", (arrays["speech"] * 32768).astype(np.int16), 16000)
    add_input("word", 16000, mono("speech")[3000:9411])
    for rate in (8000, 11025, 22050, 24000, 32000, 44100, 48000):
        add_input(f"speech{rate}", rate, speech(rate, 0.8))
    add_input("stereo44100", 44100, np.stack([speech(44100, 0.5), 0.5 * speech(44100, 0.5)[::-1]], axis=1))
    add_input("chirp", 16000, 0.9 * librosa.chirp(fmin=50, fmax=7900, sr=16000, duration=0.5, linear=True))
    add_input("noise", 16000, random.uniform(-0.9, 0.9, 4801))
    for length in (1, 199, 200, 201):
        add_input(f"first{length}", 16000, mono("noise")[:length])
    add_input("long", 16000, np.tile(mono("word")[:3200], 153))
    click = np.zeros(480000)
    click[:1600], click[-20] = mono("word")[:1600] / 100, 0.99
    add_input("click", 16000, click)


def add(name: str, clip: str, preset: str, unit: str, reference: Any, rate: int = 0, **changes: Any) -> None:
    """Record that a preset, with changes to its JSON, must give what reference(y, sr) does."""
    arrays[name] = np.asarray(reference(mono(clip), rates[clip]), dtype=np.float32)
    case = {"name": name, "input": clip, "input_rate": rates[clip], "preset": preset, "unit": unit}
    cases.append(case | {"rate": rate or rates[clip], "changes": changes})


def librosa_mfcc(y: Array, sr: int, **options: Any) -> Array:
    return ref.frames_first(librosa.feature.mfcc(y=y.astype(np.float64), sr=sr, **options))


def presets() -> None:
    for name, clip, unit, reference in (
        ("librosa", "speech22050", "db", ref.librosa_db),
        ("mswc", "speech", "db", partial(ref.librosa_db, db={"ref": np.max})),
        ("torchaudio", "speech", "db", ref.torchaudio_db),
        ("simli", "speech", "linear", ref.simli),
        ("kaldi", "speech", "ln", ref.kaldi),
        ("lhotse", "speech", "ln", ref.lhotse),
        ("wespeaker", "speech", "ln", ref.wespeaker),
        ("ast", "speech", "ln", ref.ast),
        ("whisper", "speech", "db", ref.whisper),
        ("whisper-v3", "speech", "db", partial(ref.whisper, bands=128)),
        ("nemo", "speech", "ln", ref.nemo),
        ("hifigan", "speech22050", "ln", ref.hifigan),
        ("vocos", "speech24000", "ln", ref.vocos),
        ("wav2lip", "speech", "db", ref.wav2lip),
        ("librosa-mfcc", "speech22050", "db", librosa_mfcc),
        ("torchaudio-mfcc", "speech", "db", ref.torchaudio_mfcc),
        ("kaldi-mfcc", "speech", "ln", partial(ref.kaldi, kind="mfcc")),
    ):
        add(f"preset/{name}", clip, name, unit, reference)
    add("model/nemo-128", "word", "nemo", "ln", partial(ref.nemo, bands=128), mel={"bands": 128})
    add("model/whisper-over-30s", "long", "whisper", "db", ref.whisper)
    add("model/whisper-last-click", "click", "whisper", "db", ref.whisper)
    add("model/ast-cut", "long", "ast", "ln", ref.ast)
    for rate in (8000, 22050, 44100):
        add(f"model/simli-{rate}", f"speech{rate}", "simli", "linear", ref.simli)


def librosa_options() -> None:
    def case(name: str, clip: str, options: dict[str, Any], **changes: Any) -> None:
        stft = {"n_fft": 400, "hop_length": 160} | changes.pop("stft", {})
        mel = {"bands": 40} | changes.pop("mel", {})
        sizes = {key: stft[key] for key in ("n_fft", "hop_length", "win_length") if key in stft}
        reference = partial(ref.librosa_db, n_mels=40, **sizes, **options)
        add(f"librosa/{name}", clip, "librosa", "db", reference, stft=stft, mel=mel, **changes)

    for clip in ("chirp", "noise"):
        case(clip, clip, {})
    for size in (64, 401, 1102, 1103, 2205, 4096):
        case(f"fft-{size}", "word", {}, stft={"n_fft": size})
    case("short-window", "word", {}, stft={"n_fft": 512, "win_length": 301})
    case("long-hop", "speech", {}, stft={"hop_length": 1000})
    case("uncentred", "word", {"center": False}, stft={"win_length": 250, "framing": "snipped"})
    for shape in ("hamming", "boxcar"):
        for mode in ("constant", "reflect", "symmetric", "edge"):
            stft = {"window": {"shape": shape}, "padding": mode.replace("constant", "zeros")}
            case(f"{shape}-{mode}", "noise", {"window": shape, "pad_mode": mode}, stft=stft)
    for length in (1, 199, 200, 201):
        stft = {"window": {"shape": "hamming"}, "padding": "reflect"}
        case(f"reflect-{length}", f"first{length}", {"window": "hamming", "pad_mode": "reflect"}, stft=stft)
    for power in (0.3, 1, 1.5, 3):
        case(f"power-{power}", "word", {"power": power}, power=power)
    case("htk", "word", {"htk": True, "norm": None}, mel={"scale": "htk", "area_norm": False})
    case("range", "word", {"fmin": 133.3, "fmax": 6855.5}, mel={"fmin": 133.3, "fmax": 6855.5})
    log = {"ref": 0.5, "floor": 1e-4, "top_db": 0}
    case("ref-floor", "word", {"db": {"ref": 0.5, "amin": 1e-4, "top_db": None}}, log=log)
    case("top-db", "word", {"db": {"top_db": 35}}, log={"top_db": 35})
    ramp = np.arange(1, 401) / 400
    case("own-window", "word", {"window": ramp}, stft={"window": {"shape": "", "values": ramp.tolist()}})

    chroma = librosa.filters.chroma(sr=16000, n_fft=128, dtype=np.float64).round(3)
    spectrum = partial(librosa.stft, n_fft=128, hop_length=64)
    add(
        "librosa/own-filters",
        "word",
        "librosa",
        "db",
        lambda y, _: librosa.power_to_db(chroma @ np.abs(spectrum(y.astype(np.float64))) ** 2).T,
        stft={"n_fft": 128, "hop_length": 64},
        mel={"bands": 0, "scale": "", "area_norm": False, "filters": chroma.tolist()},
    )


def torchaudio_options() -> None:
    asr = partial(ref.torchaudio_db, top_db=80, hop_length=160)
    add("torchaudio/asr", "word", "torchaudio", "db", asr, stft={"hop_length": 160}, log={"top_db": 80})
    add("torchaudio/chirp", "chirp", "torchaudio", "db", ref.torchaudio_db)
    odd = partial(ref.torchaudio_db, n_fft=551, win_length=400, hop_length=200)
    add("torchaudio/odd", "speech11025", "torchaudio", "db", odd, stft={"n_fft": 551, "win_length": 400})
    power = partial(ref.torchaudio_mel, power=1.7)
    add("torchaudio/power", "word", "torchaudio", "linear", power, power=1.7, log={"unit": "", "floor": 0})


def kaldi_options() -> None:
    def case(options: str, clip: str = "word", unit: str = "ln", **changes: Any) -> None:
        name = f"kaldi/{clip}{options}".replace(" ", "")
        add(name, clip, "kaldi", unit, partial(ref.kaldi, options=options), **changes)

    for theirs, ours in (("hamming",) * 2, ("hanning", "hann"), ("rectangular", "boxcar"), ("sine",) * 2):
        case(f"--window-type={theirs}", stft={"window": {"shape": ours}})
    case("--window-type=blackman", stft={"window": {"shape": "blackman"}})
    blackman = {"shape": "blackman", "parameter": 0.45}
    case("--window-type=blackman --blackman-coeff=0.45", stft={"window": blackman})
    for clip in ("word", "first199"):
        stft = {"framing": "mid_hop", "window": {"shape": "hamming"}}
        case("--snip-edges=false --window-type=hamming", clip, stft=stft)
    case("--remove-dc-offset=false", frame={"remove_mean": False})
    case("--preemphasis-coefficient=0", frame={"pre_emphasis": 0})
    case("--use-energy", frame={"energy": "raw"})
    case("--use-energy --raw-energy=false", frame={"energy": "windowed"})
    case("--use-energy --energy-floor=1e9", frame={"energy": "raw", "energy_floor": 1e9})
    case("--round-to-power-of-two=false", stft={"n_fft": 400})
    case("--num-mel-bins=40 --low-freq=64 --high-freq=-200", mel={"bands": 40, "fmin": 64, "fmax": -200})
    case("--use-power=false", power=1)
    case("--use-log-fbank=false", unit="linear", log={"unit": "", "floor": 0})
    for rate in (8000, 11025, 22050, 44100):
        case("--snip-edges=false", f"speech{rate}", stft={"framing": "mid_hop"})


def later_steps() -> None:
    def after_kaldi(name: str, then: str, **changes: Any) -> None:
        add(f"steps/{name}", "word", "kaldi", "ln", partial(ref.kaldi, then=then), **changes)

    after_kaldi("kaldi-deltas", "add-deltas $IN $OUT", deltas={"order": 2, "width": 5, "method": "slope"})
    wide = {"order": 3, "width": 7, "method": "slope"}
    after_kaldi("kaldi-deltas-wide", "add-deltas --delta-order=3 --delta-window=3 $IN $OUT", deltas=wide)
    cmvn = "compute-cmvn-stats $IN stats && apply-cmvn --norm-vars={} stats $IN $OUT"
    after_kaldi("mean", cmvn.format("false"), normalize={"per_clip": "mean"})
    after_kaldi("mean-variance", cmvn.format("true"), normalize={"per_clip": "mean_variance"})
    fbank = ref.kaldi(mono("word"), 16000)[:20].astype(np.float64)
    stored = {"means": fbank.mean(axis=0).tolist(), "deviations": fbank.std(axis=0).tolist()}
    first = "echo part clip 0 20 > rows && extract-feature-segments --snip-edges=false --frame-shift=1000 "
    first += "--frame-length=1000 $IN rows ark:part.ark && compute-cmvn-stats ark:part.ark stats && "
    after_kaldi("stored-statistics", first + "apply-cmvn --norm-vars stats $IN $OUT", normalize=stored)
    splice = "splice-feats --left-context={} --right-context={} $IN ark:- | subsample-feats --n={} ark:- $OUT"
    for before, after, stride in ((3, 3, 6), (2, 0, 1)):
        stack = {"before": before, "after": after, "stride": stride}
        after_kaldi(f"stack-{before}-{after}-{stride}", splice.format(before, after, stride), stack=stack)

    plain = partial(ref.kaldi, kind="mfcc", options="--use-energy=false --cepstral-lifter=0")
    add("steps/kaldi-mfcc", "word", "kaldi-mfcc", "ln", plain, frame={"energy": ""}, cepstrum={"lifter": 0})
    lifted = partial(librosa_mfcc, n_mfcc=13, lifter=26)
    add(
        "steps/librosa-lifter",
        "speech",
        "librosa-mfcc",
        "db",
        lifted,
        cepstrum={"coefficients": 13, "lifter": 26},
    )
    unscaled = partial(librosa_mfcc, norm=None)
    add("steps/librosa-unscaled", "speech", "librosa-mfcc", "linear", unscaled, cepstrum={"unscaled": True})
    log = {"unit": "ln", "floor": 0, "offset": 1e-6, "top_db": 0}
    log_mels = partial(ref.torchaudio_mfcc, log_mels=True)
    add("steps/torchaudio-log-mels", "word", "torchaudio-mfcc", "ln", log_mels, log=log)

    def librosa_deltas(y: Array, sr: int, order: int, width: int) -> Array:
        x = ref.librosa_db(y, sr, n_mels=24)
        return np.hstack(
            [x, *(librosa.feature.delta(x, width=width, order=k + 1, axis=0) for k in range(order))]
        )

    for order, width in ((2, 9), (4, 7)):
        deltas = {"order": order, "width": width, "method": "polynomial"}
        reference = partial(librosa_deltas, order=order, width=width)
        add(
            f"steps/librosa-deltas-{order}",
            "speech",
            "librosa",
            "db",
            reference,
            mel={"bands": 24},
            deltas=deltas,
        )

    def torchaudio_deltas(y: Array, sr: int) -> Array:
        x = ref.torchaudio_db(y, sr, n_mels=24)
        return np.hstack([x, ref.frames_first(torchaudio.functional.compute_deltas(ref.tensor(x.T)))])

    slope = {"order": 1, "width": 5, "method": "slope"}
    add(
        "steps/torchaudio-deltas",
        "word",
        "torchaudio",
        "db",
        torchaudio_deltas,
        mel={"bands": 24},
        deltas=slope,
    )

    def pcen(y: Array, sr: int, **options: Any) -> Array:
        return np.asarray(librosa.pcen(ref.librosa_mel(y * 2.0**31, sr, power=1), sr=sr, axis=0, **options))

    frames = 0.4 * 16000 / 512
    smoothing = (np.sqrt(1 + 4 * frames**2) - 1) / (2 * frames**2)
    linear: dict[str, Any] = {"gain": 2.0**31, "power": 1, "log": {"unit": "", "floor": 0, "top_db": 0}}
    usual = {"smoothing": smoothing, "gain": 0.98, "bias": 2, "power": 0.5, "epsilon": 1e-6}
    variants: tuple[dict[str, Any], ...] = (
        {},
        {"gain": 0.8, "bias": 10, "power": 0.25},
        {"bias": 0},
        {"power": 0},
    )
    for i, options in enumerate(variants):
        add(
            f"steps/pcen-{i}",
            "speech",
            "librosa",
            "linear",
            partial(pcen, **options),
            pcen=usual | options,
            **linear,
        )


def resampling() -> None:
    def soxr_then_mel(y: Array, sr: int, target: int) -> Array:
        return ref.librosa_db(librosa.resample(y, orig_sr=sr, target_sr=target), target)

    clips = [(f"speech{rate}", 16000) for rate in (8000, 11025, 22050, 24000, 32000, 44100, 48000)]
    for clip, target in (*clips, ("stereo44100", 22050), ("speech48000", 22050), ("speech", 22050)):
        unit = "downsampled" if rates[clip] > target else "upsampled"
        add(
            f"resampled/{clip}-{target}", clip, "librosa", unit, partial(soxr_then_mel, target=target), target
        )

    # An abrupt start shows what soxr drops between its stages.
    add_input("abrupt", 16000, mono("speech")[4000:9000])
    add(
        "resampled/abrupt-44100",
        "abrupt",
        "librosa",
        "upsampled",
        partial(soxr_then_mel, target=44100),
        44100,
    )
    for rate, target in ((8000, 44100), (8000, 48000), (48000, 8000), (44100, 24000), (44100, 8000)):
        clip, unit = f"abrupt{rate}", "downsampled" if rate > target else "upsampled"
        add_input(clip, rate, mono(f"speech{rate}")[rate // 4 : rate // 2])
        add(
            f"resampled/{clip}-{target}", clip, "librosa", unit, partial(soxr_then_mel, target=target), target
        )
    # 30000 samples become 27562.5, which soxr rounds down.
    add_input("half", 48000, mono("speech48000")[3000:][:30000])
    add("resampled/half-44100", "half", "librosa", "downsampled", partial(soxr_then_mel, target=44100), 44100)


def whisper_after_ffmpeg() -> None:
    def reference(y: Array, sr: int) -> Array:
        return ref.whisper(ref.ffmpeg_resample(y, sr, 16000), 16000)

    for clip in ("speech8000", "speech22050", "speech44100", "speech48000", "abrupt8000", "abrupt44100"):
        add(f"resampled/whisper-{clip}", clip, "whisper", "db", reference, 16000)


def stages() -> None:
    shapes = "hann hamming blackman blackmanharris nuttall flattop boxcar bartlett barthann triang bohman"
    for spec in (
        *f"{shapes} parzen lanczos cosine".split(),
        ("kaiser", 8.6),
        ("gaussian", 3),
        ("tukey", 0.4),
    ):
        name = spec if isinstance(spec, str) else f"{spec[0]} {spec[1]}"
        windows = [
            scipy.signal.get_window(spec, n, fftbins) for fftbins in (True, False) for n in (1, 16, 17)
        ]
        arrays[f"window/{name}"] = np.concatenate(windows)
    arrays["filters"] = librosa.filters.mel(sr=22050, n_fft=512, n_mels=40)
    spectrum = ref.frames_first(
        librosa.stft(mono("noise").astype(np.float64), n_fft=300, win_length=200, hop_length=400)
    )
    arrays["stft"] = spectrum.view(np.float64)
    arrays["amplitude_to_db"] = librosa.amplitude_to_db(mono("word"), ref=np.max, top_db=60)
    arrays["power_to_db"] = librosa.power_to_db(mono("word"), ref=0.1)


def main() -> None:
    warnings.simplefilter("ignore")  # of empty bands and short clips, which are the point
    for make in (make_inputs, presets, librosa_options, torchaudio_options, kaldi_options, later_steps):
        make()
    resampling()
    whisper_after_ffmpeg()
    stages()
    float32: dict[str, Any] = {name: np.ascontiguousarray(x, np.float32) for name, x in arrays.items()}
    np.savez_compressed(HERE / "golden.npz", **float32)
    versions = {name: version(name) for name in ("librosa", "torchaudio", "transformers", "scipy", "soxr")}
    kaldi = next(Path(os.environ["KALDI_BIN"]).parent.glob("conda-meta/kaldi-*.json"))
    versions["kaldi"] = kaldi.name.split("-")[1]
    lines = ",\n".join(json.dumps(case) for case in cases)
    (HERE / "golden.json").write_text(f'{{"versions": {json.dumps(versions)}, "cases": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
