import copy
import pickle

import librosa
import melspec
import numpy as np
import pytest
import torch
import torchaudio
from numpy.testing import assert_allclose, assert_array_equal

DB = 0.005  # the project's bound against a reference in float64


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"n_fft": 512, "hop_length": 160, "win_length": 400, "n_mels": 40, "fmin": 20, "fmax": 7600},
        {"n_fft": np.int64(1024), "hop_length": None, "win_length": None, "fmax": None},
        {"win_length": 1000, "hop_length": None},
        {"center": False, "pad_mode": "reflect"},
        {"center": True, "pad_mode": "edge"},
        {"htk": True, "norm": None, "power": 1},
        {"htk": np.False_, "norm": "slaney", "power": np.float32(1.5)},
        {"window": "hamming"},
        {"window": ("kaiser", 8.0)},
        {"window": ("tukey", 0.25), "win_length": 1200},
        {"window": 6.0},
        {"window": np.bartlett(2048)},
        {"window": list(np.hamming(700)), "win_length": 700},
    ],
    ids=lambda keywords: "-".join(keywords),
)
def test_melspectrogram_keywords_mean_what_they_do_in_librosa(clip, keywords):
    y = clip(12000)
    linear = librosa.feature.melspectrogram(y=y.astype(float), sr=16000, **keywords)
    assert_allclose(melspec.Processor(sr=16000, **keywords)(y), librosa.power_to_db(linear), atol=DB, rtol=0)
    ours = melspec.Processor(sr=16000, log=None, **keywords)(y)
    assert_allclose(ours, linear, atol=1e-5 * linear.max(), rtol=0)


@pytest.mark.parametrize("preset", ["librosa", "mswc"])
@pytest.mark.parametrize(
    "keywords",
    [{"ref": np.max}, {"ref": 3.5, "top_db": None}, {"ref": 1, "amin": 0.1}, {"ref": 1, "top_db": 20}],
)
def test_decibel_keywords(clip, preset, keywords):
    y = clip(9000)
    power = librosa.feature.melspectrogram(y=y.astype(float), sr=16000)
    ours = melspec.Processor(preset, sr=16000, **keywords)(y)
    assert_allclose(ours, librosa.power_to_db(power, **keywords), atol=DB, rtol=0)
    magnitude = librosa.feature.melspectrogram(y=y.astype(float), sr=16000, power=1)
    ours = melspec.Processor(preset, sr=16000, power=1, log="amplitude_db", **keywords)(y)
    assert_allclose(ours, librosa.amplitude_to_db(magnitude, **keywords), atol=DB, rtol=0)


@pytest.mark.parametrize("preset", ["librosa", "librosa-mfcc"])
@pytest.mark.parametrize(
    "keywords", [{}, {"norm": None}, {"lifter": 22}, {"norm": "ortho", "mel_norm": None}]
)
def test_mfcc_keywords(clip, preset, keywords):
    y = clip(9000)
    theirs = librosa.feature.mfcc(y=y.astype(float), sr=22050, n_mfcc=13, **keywords)
    ours = melspec.Processor(preset, n_mfcc=13, **keywords)(y)
    assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max(), rtol=0)


@pytest.mark.parametrize("keywords", [{"n_fft": 1024}, {"win_length": 321}, {"hop_length": None}])
def test_torchaudios_hop_follows_its_window(clip, keywords):
    y = torch.from_numpy(clip(8000))
    mel = torchaudio.transforms.MelSpectrogram(16000, n_mels=40, **keywords).double()
    theirs = torchaudio.transforms.AmplitudeToDB()(mel(y.double()))
    assert_allclose(melspec.Processor("torchaudio", n_mels=40, **keywords)(y), theirs, atol=DB, rtol=0)


def test_kaldi_is_time_major_like_its_reference(clip):
    y = torch.from_numpy(clip(8000))
    theirs = torchaudio.compliance.kaldi.fbank(32768 * y[None].double(), num_mel_bins=80)
    processor = melspec.Processor("kaldi", n_mels=80)
    assert processor.layout == "time-major"
    assert_allclose(processor(y), theirs, atol=2e-3, rtol=0)
    assert torch.equal(melspec.Processor("kaldi", n_mels=80, layout="mel-major")(y), processor(y).T)


@pytest.mark.filterwarnings("ignore:mel bands")
@pytest.mark.parametrize("preset", melspec.presets())
def test_each_preset_survives_pickling_and_its_own_config(clip, preset):
    y, processor = clip(9000), melspec.Processor(preset)
    want = processor(y)
    frames = processor.num_frames(len(y))
    assert want.shape == (processor.bands, frames)[:: 1 if processor.layout == "mel-major" else -1]
    assert (
        processor.window.ndim == 1
        and processor.filters.shape[1] == processor.config["stft"]["n_fft"] // 2 + 1
    )
    from_config = melspec.Processor(config=processor.config, layout=processor.layout)
    from_repr = eval(repr(processor), vars(melspec))
    for other in (pickle.loads(pickle.dumps(processor)), copy.deepcopy(processor), from_config, from_repr):
        assert_array_equal(other(y), want)


def test_a_pickle_does_not_change_with_use(clip, paths):
    processor = melspec.Processor("kaldi", n_mels=40)
    before = pickle.dumps(processor)
    processor(clip(900)), processor(paths[0]), processor.batch([clip(700)]), processor.stream()
    assert pickle.dumps(processor) == before == pickle.dumps(melspec.Processor("kaldi", n_mels=40))


def test_the_window_and_filters_make_a_differentiable_copy(clip):
    y, processor = clip(9000), melspec.Processor(sr=16000, n_fft=512, win_length=400, n_mels=40, log=None)
    assert_allclose(processor.filters, librosa.filters.mel(sr=16000, n_fft=512, n_mels=40), atol=1e-8)
    window = torch.from_numpy(processor.window)
    spectrum = torch.stft(
        torch.from_numpy(y), 512, 512, window=window, pad_mode="constant", return_complex=True
    )
    copied = torch.from_numpy(processor.filters) @ spectrum.abs() ** 2
    assert_allclose(processor(y), copied, atol=1e-5 * copied.max(), rtol=0)
    with pytest.raises(ValueError, match="give sr"):
        _ = melspec.Processor(sr=None).filters


def test_config_changes_a_preset_and_keywords_come_last():
    config = melspec.Processor("lhotse", config={"mel": {"bands": 40, "fmin": 60}}, n_mels=64).config
    assert config["mel"] == {"bands": 64, "fmin": 60, "fmax": -400, "scale": "kaldi"}


def test_sr_none_keeps_each_clips_rate(clip):
    y, native = clip(9000), melspec.Processor("kaldi", sr=None, fmax=10000)
    assert native.sample_rate is None and native.config is None
    for rate in (22050, 44100):
        assert_array_equal(native(y, rate), melspec.Processor("kaldi", sr=rate, fmax=10000)(y))
    with pytest.raises(ValueError, match="fmax is 10000"):
        native(y, 8000)
    with pytest.raises(TypeError, match="needs its sample_rate"):
        native(y)


def test_empty_bands_warn():
    with pytest.warns(UserWarning, match="mel bands .* are empty"):
        melspec.Processor("torchaudio")


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"n_mel": 80}, TypeError, 'unknown keyword "n_mel".*n_mels'),
        ({"N_FFT": 512}, TypeError, "unknown keyword"),
        ({"f_max": 8000}, TypeError, "librosa's name is fmax"),
        ({"n_fft": "512"}, TypeError, "n_fft.*integer"),
        ({"n_fft": None}, TypeError, "n_fft"),
        ({"hop_length": 220.5}, TypeError, "hop_length is 220.5"),
        ({"window": torch.hann_window}, TypeError, "window.*give the array"),
        ({"ref": np.median}, TypeError, "ref.*numpy.max"),
        ({"fmax": float("nan")}, ValueError, "fmax must be finite"),
        ({"window": np.ones(3)}, ValueError, "^window has 3 values"),
        ({"n_mels": 0}, ValueError, "^n_mels is 0"),
        ({"preset": "wisper"}, ValueError, "no preset.*whisper"),
        ({"preset": "whisper", "sr": 8000}, ValueError, "trained at 16000"),
        ({"config": {"mel": {"band": 3}}}, ValueError, "band"),
        (
            {"config": {"stack": {"stride": 999}}, "preset": "kaldi"},
            ValueError,
            r'config\["stack"\]\["stride"\]',
        ),
        ({"channel": -1}, ValueError, "channel is -1"),
        ({"workers": -1}, ValueError, "workers"),
    ],
)
def test_bad_settings_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        melspec.Processor(**keywords)
