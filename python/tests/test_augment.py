import pickle
import random

import melspec
import numpy as np
import pytest
import scipy.signal
import soundfile
import torch
from melspec.augment import Crop, Gain, Noise, Resample, Reverb, Shift, Sometimes, SpecAugment, Speed
from numpy.testing import assert_allclose, assert_array_equal

RATE = 16000
ROOM = {"array": np.exp(-np.arange(800) / 90) * np.cos(np.arange(800) ** 2), "sample_rate": RATE}


def decibels(y):
    return 10 * np.log10(np.mean(np.square(y, dtype=float)))


def test_each_transform_does_what_it_says(clip, corpus):
    y = clip(9000)
    assert_allclose(Gain(6, 6)(y, RATE), y * 10**0.3, rtol=1e-6)
    assert len(Speed([0.9])(y, RATE)) == 10000 and 8181 <= len(Speed(min=1.05, max=1.1)(y, RATE)) <= 8572
    assert_array_equal(Resample(8000)(y, RATE), melspec.Resampler(RATE, 8000)(y))
    for clips in None, corpus, [ROOM, next(corpus.rglob("*.flac"))]:
        assert decibels(y) - decibels(Noise(10, 10, clips)(y, RATE) - y) == pytest.approx(10, abs=1e-3)
    wet = scipy.signal.fftconvolve(y, ROOM["array"])[:9000]
    assert_allclose(Reverb([ROOM])(y, RATE), wet * 10 ** ((decibels(y) - decibels(wet)) / 20), atol=1e-5)
    shifted = Shift(0.01, wrap=True)(y, RATE, seed=1)
    assert any(np.array_equal(shifted, np.roll(y, n)) for n in range(-160, 161) if n)
    assert Crop(0.25)(y, RATE).tobytes() in y.tobytes()
    assert_array_equal(Crop(1, loop=True)(y, RATE), np.resize(y, RATE))
    changed = [not np.array_equal(Sometimes(0.25, Gain(1, 2))(y, RATE, seed=i), y) for i in range(400)]
    assert 70 < sum(changed) < 130
    assert_array_equal(y, clip(9000))


def test_channels_tensors_and_integers(clip):
    y = clip(8000).reshape(2, -1)
    louder = Gain(-6, 6)(torch.from_numpy(y), RATE, seed=3)
    assert isinstance(louder, torch.Tensor) and louder.shape == (2, 4000)
    assert_array_equal(louder[1], Gain(-6, 6)((y[1] * 2**15).astype(np.int16), RATE, seed=3))


def test_seeds(clip):
    y, noise = clip(2000), Noise(0, 20)
    results = [noise(y, RATE, seed=seed).tobytes() for seed in (0, 1, 2**64 - 1, (0, 1), (1, 0), None, None)]
    assert len(set(results)) == len(results)
    assert pickle.loads(pickle.dumps(noise))(y, RATE, seed=[np.int64(0), 1]).tobytes() == results[3]
    random.seed(5)
    first = noise(y, RATE)
    random.seed(5)
    assert_array_equal(noise(y, RATE), first)


def test_specaugment_masks_only_the_audio(clip):
    whisper, masks = melspec.Processor("whisper"), SpecAugment(2, 27, 4, 30, fill=9)
    plain, masked = whisper(clip(RATE)), whisper(clip(RATE), augment=[masks], seed=4)
    assert (masked[:, :100] == 9).all(0).any() and (masked[:, :100] == 9).all(1).any()
    assert_array_equal(masked[:, 100:], plain[:, 100:])
    assert_array_equal(masks(plain, "mel-major", length=100, seed=4), masked)
    assert_array_equal(Sometimes(1, masks)(plain.T, "time-major", seed=4).shape, (3000, 80))


@pytest.mark.parametrize("channel", ["mean", 0, 1])
def test_from_a_file_to_features_in_one_call(clip, tmp_path, channel):
    y, path = clip(40000).reshape(2, -1), tmp_path / "stereo.flac"
    soundfile.write(path, y.T, RATE)
    processor = melspec.Processor("lhotse", channel=channel)
    chain = [
        Crop(0.5),
        Speed([0.9, 1.1]),
        Noise(5, 20),
        Sometimes(0.9, Reverb([ROOM])),
        SpecAugment(2, 9, 2, 9),
    ]
    features = processor(path, augment=chain, seed=(3, 7))
    assert_array_equal(processor(y, mono=True, augment=chain, seed=(3, 7)), features)
    assert not np.array_equal(processor(path, augment=chain, seed=(3, 8)), features)
    alone = processor(chain[0](y, RATE, seed=2), mono=True)
    assert_array_equal(processor(path, augment=chain[:1], seed=2), alone)


def test_in_a_dataloaders_workers(paths, corpus):
    processor, chain = melspec.Processor("mswc"), [Crop(0.25), Noise(0, 10, corpus)]

    class Items(list):
        def __getitem__(self, i):
            return processor(paths[i], augment=chain, seed=i)

    loader = torch.utils.data.DataLoader(Items(paths), 12, num_workers=2, multiprocessing_context="fork")
    assert_array_equal(torch.cat(list(loader)), [Items()[i] for i in range(len(paths))])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Gain(6, -6), ValueError, "^Gain.max_db is -6"),
        (lambda: Noise(0, 1e9), ValueError, "^Noise.max_snr"),
        (lambda: Speed(), ValueError, "Speed.factors is empty.*min and max"),
        (lambda: Speed([1], resampling="linear"), ValueError, "linear"),
        (lambda: Crop(0), ValueError, "Crop.duration"),
        (lambda: SpecAugment(), ValueError, "needs frequency_masks"),
        (lambda: SpecAugment(time_masks=2), ValueError, "time_masks needs max_frames or max_share"),
        (lambda: Sometimes(2, Gain(0, 1)), ValueError, "probability is 2"),
        (lambda: Sometimes(0.5, abs), TypeError, "melspec.augment"),
        (lambda: Reverb(["missing.wav"]), FileNotFoundError, "missing.wav"),
        (lambda: Noise(0, 1, []), ValueError, "no clips|empty"),
        (lambda: Gain(0, 1)(np.ones((2, 2, 100)), RATE), ValueError, "one clip"),
        (lambda: Gain(0, 1)(np.ones(100), 0), ValueError, "sample rate is 0"),
        (lambda: melspec.Processor()(np.ones((2, 900)), augment=[Gain(0, 1)]), ValueError, "one clip"),
    ],
)
def test_mistakes_are_named_in_pythons_words(call, error, message):
    with pytest.raises(error, match=message):
        call()
