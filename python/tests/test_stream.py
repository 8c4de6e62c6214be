import pickle

import melspec
import numpy as np
import pytest
import torch
import torchaudio
from numpy.testing import assert_allclose, assert_array_equal


def in_chunks(stream, y):
    cuts = np.sort(np.random.default_rng(1).integers(0, y.shape[-1], 30))
    return [*(stream.push(chunk) for chunk in np.split(y, [0, *cuts], axis=-1)), stream.flush()]


@pytest.mark.parametrize(("preset", "axis"), [("lhotse", 0), ("simli", 1), ("whisper", 1)])
def test_a_stream_equals_the_clip(clip, preset, axis):
    y, processor = clip(9000), melspec.Processor(preset, streamable=True)
    stream = processor.stream()
    for given in (y, (y * 2**15).astype(np.int16)):
        assert_array_equal(np.concatenate(in_chunks(stream, given), axis), processor(y), strict=True)
        stream.reset()


def test_mixing_and_resampling(clip):
    y, processor = clip(30000).reshape(2, -1), melspec.Processor("lhotse")
    frames = np.concatenate(in_chunks(processor.stream(44100, mono=True), y))
    assert_allclose(frames, processor(y, 44100, mono=True), atol=2e-3, rtol=0)


def test_tensors_keep_their_kind_and_axes(clip):
    y, processor = torch.from_numpy(clip(4000))[None], melspec.Processor("simli")
    stream = processor.stream()
    assert torch.equal(torch.cat([*map(stream.push, y.split(300, -1)), stream.flush()], -1), processor(y))


def test_errors_leave_the_stream_as_it_was(clip):
    y, processor = clip(4000), melspec.Processor("lhotse")
    stream = processor.stream()
    with pytest.raises(ValueError, match="empty"):
        stream.flush()
    first = stream.push(y[:1500])
    with pytest.raises(ValueError, match="sample 1501"):
        stream.push(np.array([0, np.nan]))
    with pytest.raises(ValueError, match="mono=True"):
        stream.push(np.zeros((2, 100)))
    assert_array_equal(np.concatenate([first, stream.push(y[1500:]), stream.flush()]), processor(y))
    with pytest.raises(ValueError, match="flushed"):
        stream.push(y)


def test_what_a_stream_cannot_do():
    with pytest.raises(ValueError, match="whole clip.*streamable=True"):
        melspec.Processor("mswc").stream()
    with pytest.raises(TypeError, match="pickle its Processor"):
        pickle.dumps(melspec.Processor("kaldi").stream())


@pytest.mark.parametrize("resampling", ["kaiser", "hann", "ffmpeg"])
def test_resampling_in_chunks_equals_the_whole(clip, resampling):
    y, resampler = clip(30000), pickle.loads(pickle.dumps(melspec.Resampler(44100, 16000, resampling)))
    stream = resampler.stream()
    for given in (y, (y * 2**15).astype(np.int16)):
        assert_allclose(np.concatenate(in_chunks(stream, given)), resampler(y), atol=2e-6, rtol=0)
        stream.reset()
    with pytest.raises(ValueError, match="each channel"):
        stream.push(y.reshape(2, -1))


def test_the_resampler_takes_leading_axes_and_tensors(clip):
    y = torch.from_numpy(clip(6 * 4410)).reshape(3, 2, -1)
    want = torchaudio.functional.resample(y.double(), 44100, 16000).float()
    torch.testing.assert_close(melspec.Resampler(44100, 16000, "hann")(y), want, atol=1e-6, rtol=0)


def test_a_stream_takes_the_processors_channel(clip):
    y = clip(8000).reshape(2, -1)
    stream = melspec.Processor("kaldi", channel=1).stream(mono=True)
    assert_array_equal(np.concatenate(in_chunks(stream, y)), melspec.Processor("kaldi")(y[1]))
    stream.reset()
    stream.push(y)
    with pytest.raises(ValueError, match="3 channels, but those before it had 2"):
        stream.push(np.zeros((3, 100)))
