"""Every keyword with every preset: the reference's values for the same argument, or an error.

A reference below takes, under our names, the keywords that it has an argument for. Any other
keyword, and any keyword on a preset with no reference here, may change only what it names.
"""

import inspect
from functools import partial

import librosa
import melspec
import numpy as np
import pytest
import scipy.signal
import torch
import torchaudio
import transformers

pytestmark = pytest.mark.filterwarnings("ignore")

CHANGES = [
    {"sr": 8000},
    {"sr": 44100},
    {"config": {"sample_rate": 8000}},
    {"n_fft": 2048},
    {"n_fft": 1201},
    {"n_fft": 1024, "win_length": 700},
    {"win_length": 200},
    {"win_length": 321},
    {"win_length": 640},
    {"win_length": None},
    {"hop_length": 121},
    {"hop_length": None},
    {"window": "hann"},
    {"window": "hamming"},
    {"window": "blackman"},
    {"center": False},
    {"center": True},
    {"pad_mode": "constant"},
    {"pad_mode": "reflect"},
    {"power": 1},
    {"power": 2},
    {"n_mels": 48},
    {"fmin": 100},
    {"fmax": 3500},
    {"fmax": None},
    {"htk": True},
    {"htk": False},
    {"norm": None},
    {"norm": "slaney"},
    {"norm": "ortho"},
    {"mel_norm": None},
    {"mel_norm": "slaney"},
    {"log": None},
    {"log": "db"},
    {"log": "amplitude_db", "power": 1},
    {"log": "ln"},
    {"log": "log10"},
    {"ref": 3.0},
    {"ref": "max"},
    {"amin": 10.0},
    {"top_db": 30},
    {"top_db": None},
    {"n_mfcc": 12},
    {"n_mfcc": 12, "log": "ln"},
    {"n_mfcc": 12, "lifter": 10},
    {"n_mfcc": 12, "lifter": 0, "norm": None},
]


class Refused(Exception):
    """The reference has the argument, but no such value, so we must refuse it too."""


def choose(value, table):
    if value not in table:
        raise Refused
    return table[value]


def with_librosa(
    y, sr, n_fft=2048, win_length=None, hop_length=512, window="hann", center=True, pad_mode="constant",
    power=2, n_mels=128, fmin=0, fmax=None, htk=False, norm=..., mel_norm="slaney", log="db", ref=1.0,
    amin=None, top_db=80, n_mfcc=None, lifter=0,
):  # fmt: skip
    mel = librosa.feature.melspectrogram(
        y=y, sr=sr, n_fft=n_fft, win_length=win_length, hop_length=hop_length, window=window, center=center,
        pad_mode=pad_mode, power=power, n_mels=n_mels, fmin=fmin, fmax=fmax, htk=htk, dtype=float,
        norm=mel_norm if n_mfcc or norm is ... else norm,
    )  # fmt: skip
    db = {"ref": np.max if ref == "max" else ref, "top_db": top_db} | ({"amin": amin} if amin else {})
    logs = {"db": partial(librosa.power_to_db, **db), "amplitude_db": partial(librosa.amplitude_to_db, **db)}
    mel = (logs | PLAIN_LOGS)[log](mel)
    if n_mfcc:
        return librosa.feature.mfcc(
            S=mel, n_mfcc=n_mfcc, lifter=lifter, norm="ortho" if norm is ... else norm
        )
    return mel


PLAIN_LOGS = {
    None: np.asarray,
    "ln": lambda x: np.log(np.maximum(np.asarray(x), 1e-10)),
    "log10": lambda x: np.log10(np.maximum(np.asarray(x), 1e-10)),
}


def with_torchaudio(
    y, sr, n_fft=400, win_length=None, hop_length=None, window="hann", center=True, pad_mode="reflect",
    power=2, n_mels=128, fmin=0, fmax=None, htk=True, norm=..., mel_norm=None, log="db", top_db=...,
    n_mfcc=None,
):  # fmt: skip
    options = {
        "n_fft": n_fft, "win_length": win_length, "hop_length": hop_length, "center": center, "power": power,
        "window_fn": getattr(torch, f"{window}_window"), "pad_mode": pad_mode, "n_mels": n_mels,
        "f_min": fmin, "f_max": fmax, "mel_scale": "htk" if htk else "slaney",
        "norm": mel_norm if n_mfcc or norm is ... else norm,
    }  # fmt: skip
    transforms, y = torchaudio.transforms, torch.from_numpy(y)
    if n_mfcc:
        log_mels = choose(log, {"db": False, "ln": True})
        mfcc = transforms.MFCC(sr, n_mfcc, 2, "ortho" if norm is ... else norm, log_mels, options)
        if top_db is not ...:
            mfcc.amplitude_to_DB.top_db = top_db
        return mfcc(y)
    to_db = partial(transforms.AmplitudeToDB, top_db=None if top_db is ... else top_db)
    logs = {"db": to_db("power"), "amplitude_db": to_db("magnitude"), "vocos": lambda x: x.clamp(1e-7).log()}
    return (logs | PLAIN_LOGS)[log](transforms.MelSpectrogram(sr, **options)(y))


def simli(y, sr, n_fft=None, hop_length=..., fmin=55, fmax=7600, power=1, log=None, mel_norm="slaney"):
    hop_length = sr // 80 if hop_length is ... else hop_length
    return with_torchaudio(
        y, sr, n_fft or sr // 20, hop_length=hop_length, n_mels=80, fmin=fmin, fmax=fmax, power=power,
        log=log, mel_norm=mel_norm, pad_mode="constant",
    )  # fmt: skip


def vocos(y, sr, n_fft=1024, win_length=None, hop_length=256, n_mels=100):
    return with_torchaudio(y, sr, n_fft, win_length, hop_length, n_mels=n_mels, power=1, log="vocos")


def with_kaldi(
    y, sr, win_length=..., hop_length=..., window="povey", center=False, power=2, n_mels=23, fmin=20, fmax=0,
    htk=True, norm=..., mel_norm=None, log="ln", n_mfcc=None, lifter=22, gain=32768,
):  # fmt: skip
    if center or not htk or mel_norm or hop_length is None or norm not in (..., "ortho" if n_mfcc else None):
        raise Refused
    options = {
        "sample_frequency": sr, "num_mel_bins": n_mels, "low_freq": fmin, "high_freq": fmax or 0,
        "window_type": {"hann": "hanning"}.get(window, window), "energy_floor": 0,
        "frame_length": 25 if win_length is ... else 1000 * ((win_length or 512) + 0.5) / sr,
        "frame_shift": 10 if hop_length is ... else 1000 * (hop_length + 0.5) / sr,
    }  # fmt: skip
    kaldi, y = torchaudio.compliance.kaldi, torch.from_numpy(y * gain)[None]
    if n_mfcc:
        if log != "ln":
            raise Refused
        if power != 2:
            return None
        return kaldi.mfcc(y, num_ceps=n_mfcc, cepstral_lifter=lifter, use_energy=True, **options).T
    if log in ("ln", None):
        return kaldi.fbank(y, use_power=power == 2, use_log_fbank=bool(log), **options).T
    return None


def wespeaker(y, sr, win_length=400, hop_length=160, n_mels=80, log="ln"):
    features = with_kaldi(
        y, sr, win_length, hop_length, "hamming", n_mels=n_mels, log=choose(log, {"ln": "ln"})
    )
    return features - features.mean(1, keepdim=True)


def lhotse(
    y, sr, win_length=..., hop_length=..., window="povey", center=..., power=2, n_mels=80, fmin=20, fmax=-400,
    n_mfcc=None,
):  # fmt: skip
    layers = pytest.importorskip("lhotse.features.kaldi.layers")
    if center is True or hop_length is None or n_mfcc:
        raise Refused
    return layers.Wav2LogFilterBank(
        sr, 0.025 if win_length is ... else ((win_length or 512) + 0.5) / sr,
        0.01 if hop_length is ... else (hop_length + 0.5) / sr,
        window_type={"hann": "hanning"}.get(window, window), snip_edges=center is False,
        use_fft_mag=power == 1, num_filters=n_mels, low_freq=fmin, high_freq=fmax or 0,
    )(torch.from_numpy(y)[None])[0].T  # fmt: skip


def whisper(y, sr, n_fft=400, hop_length=160, n_mels=80, log=...):
    extractor = transformers.WhisperFeatureExtractor(n_mels, sr, hop_length, n_fft=n_fft)
    if choose(log, {...: True, "log10": True, None: False}):
        return extractor(y, sampling_rate=sr)["input_features"][0]
    padded, window = np.pad(y, (0, 30 * sr - len(y))), transformers.audio_utils.window_function(n_fft)
    options = {"power": 2, "mel_filters": extractor.mel_filters}
    return transformers.audio_utils.spectrogram(padded, window, n_fft, hop_length, **options)[:, :-1]


def nemo(y, sr, n_fft=512, win_length=400, hop_length=160, n_mels=80):
    extractor = transformers.ParakeetFeatureExtractor(n_mels, sr, hop_length, n_fft, win_length or n_fft)
    result = extractor(y, sampling_rate=sr, return_tensors="pt", return_attention_mask=True)
    return result["input_features"][0][result["attention_mask"][0].bool()].T


def ast(y, sr, n_mels=128):
    return transformers.ASTFeatureExtractor(num_mel_bins=n_mels)(y, sampling_rate=sr)["input_values"][0].T


def hifigan(y, sr, n_fft=1024, win_length=1024, hop_length=256, center=False, n_mels=80, fmin=0, fmax=8000):
    if hop_length is None:
        raise Refused
    margin, win_length = (n_fft - hop_length) // 2, win_length or n_fft
    padded = torch.nn.functional.pad(torch.from_numpy(y)[None], (margin, margin), mode="reflect")[0]
    window = torch.hann_window(win_length)
    spectrum = torch.stft(padded, n_fft, hop_length, win_length, window, center, return_complex=True).numpy()
    filters = librosa.filters.mel(sr=sr, n_fft=n_fft, n_mels=n_mels, fmin=fmin, fmax=fmax, dtype=float)
    return np.log(np.maximum(filters @ np.sqrt(np.abs(spectrum) ** 2 + 1e-9), 1e-5))


def wav2lip(y, sr, n_fft=800, win_length=800, hop_length=200, n_mels=80, fmin=55, fmax=7600):
    mel = with_librosa(
        scipy.signal.lfilter([1, -0.97], [1], y), sr, n_fft, win_length, hop_length, n_mels=n_mels,
        fmin=fmin, fmax=fmax, power=1, pad_mode="reflect", log=None,
    )  # fmt: skip
    return np.clip(8 * (20 * np.log10(np.maximum(mel, 1e-5)) + 80) / 100 - 4, -4, 4)


# The largest error in each one's own unit, from the project's bounds: 0.005 dB, or 2e-3 in ln.
# A DCT adds up the errors of its bands.
REFERENCES = {
    "librosa": (with_librosa, 0.005),
    "mswc": (partial(with_librosa, ref="max"), 0.005),
    "librosa-mfcc": (partial(with_librosa, n_mfcc=20), 0.005),
    "torchaudio": (with_torchaudio, 0.005),
    "torchaudio-mfcc": (partial(with_torchaudio, n_mfcc=40), 0.005),
    "simli": (simli, 0.005),
    "vocos": (vocos, 2e-3),
    "kaldi": (with_kaldi, 2e-3),
    "kaldi-mfcc": (partial(with_kaldi, n_mfcc=13), 2e-3),
    "wespeaker": (wespeaker, 2e-3),
    "lhotse": (lhotse, 2e-3),
    "whisper": (whisper, 0.005 / 40),
    "whisper-v3": (partial(whisper, n_mels=128), 0.005 / 40),
    "nemo": (nemo, 2e-3),
    "ast": (ast, 2e-3 / 9),
    "hifigan": (hifigan, 2e-3),
    "bigvgan": (partial(hifigan, n_mels=100, fmax=None), 2e-3),
    "wenet": (partial(with_kaldi, n_mels=80), 2e-3),
    "wav2lip": (wav2lip, 0.005 * 0.08),
}

# What may not be refused: each library's own arguments, and a model's sizes.
MUST_WORK = {
    "librosa": lambda change: change != {"norm": "ortho"},
    "torchaudio": lambda change: change not in ({"norm": "ortho"}, {"win_length": 640}),
    "kaldi": lambda change: change.keys() <= {"sr", "config", "win_length", "window", "n_mfcc", "log"},
    "whisper": lambda change: change in ({"n_fft": 2048}, {"hop_length": 121}, {"n_mels": 48}, {"log": None}),
    "hifigan": lambda change: change in ({"center": False}, {"n_fft": 1024, "win_length": 700}),
}

# The keys of the config that each keyword names, with those that follow from it.
NAMED = {
    "n_fft": "stft.n_fft", "win_length": "stft.win_length stft.n_fft", "hop_length": "stft.hop_length",
    "window": "stft.window", "center": "stft.framing", "pad_mode": "stft.padding", "power": "power",
    "n_mels": "mel.bands", "fmin": "mel.fmin", "fmax": "mel.fmax", "htk": "mel.scale",
    "norm": "mel.area_norm cepstrum.unscaled", "mel_norm": "mel.area_norm", "log": "log rescale",
    "ref": "log.ref", "amin": "log.floor", "top_db": "log.top_db", "lifter": "cepstrum.lifter",
    "n_mfcc": "cepstrum log.top_db frame.energy",
}  # fmt: skip


def flatten(config, prefix=""):
    if not isinstance(config, dict):
        return {prefix[:-1]: config}
    return {k: v for key, value in config.items() for k, v in flatten(value, f"{prefix}{key}.").items()}


def run(reference, *arguments, **keywords):
    """Call a reference in float64, unless it is one of transformers', which do not allow that."""
    single = getattr(reference, "func", reference) in (whisper, nemo, ast)
    torch.set_default_dtype(torch.float32 if single else torch.float64)
    try:
        return reference(*arguments, **keywords)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "change", CHANGES, ids=lambda change: ",".join(f"{k}={v}" for k, v in change.items())
)
@pytest.mark.parametrize("preset", melspec.presets())
def test_a_keyword_is_right_or_refused(clip, preset, change):
    try:
        processor = melspec.Processor(preset, layout="mel-major", **change)
    except ValueError:
        assert not MUST_WORK.get(preset, lambda _: False)(change)
        return
    arguments = {name: value for name, value in change.items() if name not in ("sr", "config")}
    reference, bound = REFERENCES.get(preset, (None, 0))
    if reference and arguments.keys() <= inspect.signature(reference).parameters.keys():
        # The silence shows the floor and any clamp.
        y = np.concatenate([clip(9000), np.zeros(3000, np.float32)])
        want = run(reference, y.astype(float), processor.sample_rate, **arguments)
        if want is not None:
            return compare(processor(y), np.asarray(want), processor.config, bound)
    if not arguments:  # the rate alone
        rate = change.get("sr") or change["config"]["sample_rate"]
        assert processor.config == melspec.Processor(preset, sr=rate).config
        return
    before, after = flatten(melspec.Processor(preset).config), flatten(processor.config)
    named = tuple(key for name in change for key in NAMED[name].split())
    assert all(key.startswith(named) for key in before | after if before.get(key) != after.get(key))
    if change.get("log", "db") in (None, "ln", "log10") and before.get("log.unit") != change["log"]:
        assert not any(key.startswith(("rescale", "normalize", "log.top_db", "log.ref")) for key in after)


def compare(got, want, config, bound):
    assert got.shape == want.shape
    if "log" not in config:
        bound = 1e-5 * want.max()
    elif "cepstrum" in config:
        bound *= config["mel"]["bands"] ** 0.5
    np.testing.assert_allclose(got, want, atol=bound, rtol=0)


@pytest.mark.parametrize("preset", ["whisper", "hifigan", "wespeaker"])
def test_a_models_rate_is_guarded_in_a_config_too(preset):
    with pytest.raises(ValueError, match="trained at"):
        melspec.Processor(preset, config={"sample_rate": 8000})


def test_kaldi_takes_the_first_channel_unless_told(clip):
    y = clip(16000).reshape(2, -1)
    want = torchaudio.compliance.kaldi.fbank(torch.from_numpy(32768.0 * y).double())
    kaldi = melspec.Processor("kaldi")
    np.testing.assert_allclose(kaldi(y, mono=True), want, atol=2e-3, rtol=0)
    np.testing.assert_array_equal(melspec.Processor("kaldi", channel=1)(y, mono=True), kaldi(y[1]))
    mean = kaldi(y.mean(0))
    np.testing.assert_array_equal(melspec.Processor("kaldi", channel="mean")(y, mono=True), mean)
    # A config from before there was a choice.
    stored = {key: value for key, value in kaldi.config.items() if key != "channel"}
    np.testing.assert_array_equal(melspec.Processor(config=stored, layout="time-major")(y, mono=True), mean)


@pytest.mark.parametrize("samples", [1, 159, 160, 161, 16000, 480000])
def test_whispers_lengths_are_transformers_mask(clip, samples):
    y, processor = clip(samples), melspec.Processor("whisper")
    mask = transformers.WhisperFeatureExtractor()(y, sampling_rate=16000, return_attention_mask=True)
    features, frames = processor.batch([y])
    assert features.shape == (1, 80, 3000)
    assert frames[0] == processor.num_audio_frames(samples) == mask["attention_mask"].sum()
