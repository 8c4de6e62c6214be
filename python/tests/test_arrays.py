import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import melspec
import numpy as np
import pytest
import torch
import torchaudio
from melspec._arrays import CLIP, Samples
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(params=["mel-major", "time-major"])
def processor(request):
    return melspec.Processor("mswc", n_fft=400, hop_length=160, n_mels=40, layout=request.param)


def time_last(processor, features):
    return features if processor.layout == "mel-major" else features.swapaxes(-1, -2)


def read_only(y):
    return np.frombuffer(y.tobytes(), y.dtype)


FORMS = {
    "float64": lambda y: y.astype(np.float64),
    "longdouble": lambda y: y.astype(np.longdouble),
    "int16": lambda y: (y * 2**15).astype(np.int16),
    "int32": lambda y: (y * 2**31).astype(np.int32),
    "big-endian": lambda y: y.astype(">f4"),
    "big-endian int16": lambda y: (y * 2**15).astype(">i2"),
    "unaligned": lambda y: np.frombuffer(b"\0" + y.tobytes(), np.float32, offset=1),
    "read-only": read_only,
    "float32": lambda y: y,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_clip_gives_the_same_bits(clip, form):
    # This one's values change with the scale, unlike those relative to a peak.
    y, processor = clip(5000), melspec.Processor("lhotse")
    given, want = FORMS[form](y), processor(y)
    for view in (given, np.repeat(given, 3)[::3], given[::-1].copy()[::-1], np.stack([given] * 2, 1)[:, 1]):
        assert_array_equal(processor(view), want, strict=True)
    assert_array_equal(processor(y.tolist()), want)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_a_tensor_gives_a_tensor(processor, clip, dtype):
    tensor = torch.from_numpy(clip(6000)).to(dtype)
    for view in (tensor, tensor[1::2], tensor[None], tensor.reshape(-1, 2).T, tensor.expand(3, -1)):
        features = processor(view)
        assert features.dtype == torch.float32 and features.is_contiguous()
        assert_array_equal(features.numpy(), processor(view.float().numpy().copy()), strict=True)


def test_gradients_are_not_dropped_silently(processor, clip):
    tensor = torch.from_numpy(clip(2000)).requires_grad_()
    with pytest.raises(ValueError, match="gradient"):
        processor(tensor)
    with torch.no_grad():
        assert torch.equal(processor(tensor), processor(tensor.detach()))


@pytest.mark.parametrize("wrap", [np.asarray, read_only, torch.from_numpy])
def test_float32_is_not_copied_or_changed(processor, clip, wrap):
    y = clip(1_000_000)
    given = wrap(y.copy())
    assert CLIP.unpack(Samples(given, False).clips())[0] == np.asarray(given).ctypes.data
    tracemalloc.start()
    features = processor(given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features.nbytes + 20_000
    assert_array_equal(given, y)


@pytest.mark.parametrize("leading", [(1,), (2,), (3, 2), (1, 1), (0,)])
def test_leading_axes_are_clips_of_their_own(processor, clip, leading):
    y = clip(3000 * 6)[: 3000 * np.prod(leading)].reshape(*leading, 3000)
    y[:1] *= 1e-5
    for given in (y, np.asfortranarray(y)):
        features = processor(given)
        assert features.shape == leading + processor(clip(3000)).shape
        for index in np.ndindex(leading):
            assert_array_equal(features[index], processor(y[index]))


@pytest.mark.parametrize("channels", [1, 2, 3, 6])
@pytest.mark.parametrize("form", ["float32", "int16", "float64"])
def test_mono_mixes_the_axis_before_time(clip, channels, form):
    processor = melspec.Processor("lhotse", channel="mean")
    y = clip(2 * channels * 3000).reshape(2, channels, 3000)
    want = processor(y.sum(axis=1) * np.float32(1 / channels))
    planar = FORMS[form](y)
    interleaved = planar.swapaxes(1, 2).copy().swapaxes(1, 2)
    for given in (planar, interleaved):
        before = given.copy()
        assert_array_equal(processor(given, mono=True), want, strict=True)
        assert_array_equal(processor(given[1], mono=True), want[1], strict=True)
        assert_array_equal(given, before)
    assert_array_equal(processor(y[0, 0], mono=True), processor(y[0, 0]), strict=True)


def test_audio_at_another_rate_is_resampled(clip):
    y, processor = torch.from_numpy(clip(20000)), melspec.Processor("torchaudio", n_mels=40)
    assert processor(y).shape == (40, 101)
    resampled = torchaudio.transforms.Resample(44100, 16000)(y)
    assert_allclose(processor(y, 44100), processor(resampled), atol=0.005, rtol=0)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("channels", [(), (1,), (2,)])
def test_a_batch_equals_its_clips_alone(processor, clip, wrap, channels):
    sizes = [3000, 1, 4801, 160]
    clips = [clip(n * int(np.prod(channels)), n).reshape(*channels, n) * 0.1**i for i, n in enumerate(sizes)]
    padded = np.full((len(sizes), *channels, 5000), np.nan, np.float32)
    for row, y in zip(padded, clips, strict=True):
        row[..., : y.shape[-1]] = y
    options = {"pad_value": -80, "pad_multiple": 8}
    for features, frames in (
        processor.batch([wrap(y) for y in clips], **options),
        processor.batch(wrap(padded), lengths=wrap(np.array(sizes)), **options),
        processor.batch(list(wrap(padded)), lengths=sizes, **options),
    ):
        assert type(features) is type(frames) is type(wrap(padded))
        assert frames.tolist() == [19, 1, 31, 2]
        assert time_last(processor, features).shape == (4, *channels, 40, 32)
        for row, n, y in zip(time_last(processor, features), frames, clips, strict=True):
            assert_array_equal(row[..., :n], time_last(processor, processor(y)))
            assert (row[..., n:] == -80).all()


def test_mono_never_mixes_the_clips_of_a_batch(processor, clip):
    y = clip(6000).reshape(2, 3000)
    assert_array_equal(processor.batch(y, mono=True)[0], processor(y), strict=True)
    features, _ = processor.batch([y, y[0]], mono=True)
    assert_array_equal(features, [processor(y, mono=True), processor(y[0])])


def test_nothing_to_compute():
    kaldi = melspec.Processor("kaldi")
    assert kaldi(np.ones(399, np.float32)).shape == kaldi(np.ones(399)).shape == (0, 23)
    assert [part.shape for part in kaldi.batch([])] == [(0, 0, 23), (0,)]


def test_workers_change_no_bit(clip):
    y = clip(600_000)
    one = melspec.Processor("mswc")
    for workers in (0, 3):
        several = melspec.Processor("mswc", workers=workers)
        assert_array_equal(several(y), one(y), strict=True)
        assert_array_equal(several(y.reshape(6, -1)), one(y.reshape(6, -1)))


def test_threads_share_a_processor(processor, clip):
    clips = [clip(2000 + 300 * (i % 7), i) for i in range(400)]
    with ThreadPoolExecutor(8) as pool:
        for y, features in zip(clips, pool.map(processor, clips), strict=True):
            assert_array_equal(features, processor(y))


def spoiled(shape, index, value=np.nan):
    y = np.zeros(shape, np.float32)
    y[index] = value
    return y


ZEROS = np.zeros((2, 900), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: p(ZEROS[0, :0]), ValueError, "^the audio is empty"),
        (lambda p: p(np.float32(1)), ValueError, "time axis"),
        (lambda p: p(spoiled(900, 77)), ValueError, "^sample 77"),
        (lambda p: p(spoiled((3, 900), (2, 77), np.inf)), ValueError, "^clip 2: sample 77"),
        (lambda p: p(spoiled((2, 900), (1, 77)), mono=True), ValueError, "^sample 77"),
        (lambda p: p(np.full(900, 1e300)), ValueError, "sample 0"),
        (lambda p: p(ZEROS.T), ValueError, "time must be last"),
        (lambda p: p(ZEROS[:0], mono=True), ValueError, "0 channels"),
        (lambda p: p(np.zeros(900, np.int64)), TypeError, "full scale of int64"),
        (lambda p: p(np.zeros(900, np.complex64)), TypeError, "complex64"),
        (lambda p: p(None), TypeError, "NoneType"),
        (lambda p: p(torch.zeros(900, device="meta")), ValueError, "on meta"),
        (lambda p: p([ZEROS[0], ZEROS[0, :5]]), TypeError, "batch"),
        (lambda p: p(["a.wav", "b.wav"]), TypeError, "batch"),
        (lambda p: p(ZEROS, 0), ValueError, "sample rate is 0"),
        (lambda p: p(ZEROS, 2**64 + 16000), ValueError, "too large"),
        (lambda p: p(ZEROS, 22050.5), TypeError, "integer"),
        (lambda p: p(ZEROS, offset=1), TypeError, "for files"),
        (lambda p: p(np.broadcast_to(ZEROS[0, 0], 2**40)), ValueError, "samples"),
        (lambda p: p(np.broadcast_to(ZEROS[0, 0], 2**30), 8), ValueError, "limit"),
        (lambda p: p.batch(ZEROS[0]), ValueError, "batch axis"),
        (lambda p: p.batch(ZEROS, lengths=[900, 901]), ValueError, r"lengths\[1\] is 901"),
        (lambda p: p.batch(ZEROS, lengths=[900, 0]), ValueError, "clip 1: the audio is empty"),
        (lambda p: p.batch(ZEROS, lengths=[900]), ValueError, "2 clips"),
        (lambda p: p.batch(ZEROS, lengths=[1.0, 0.5]), TypeError, "count samples"),
        (lambda p: p.batch(ZEROS, pad_multiple=2**40), ValueError, "pad_multiple"),
        (lambda p: p.batch([ZEROS, ZEROS[0]]), ValueError, "clip 1 has leading axes"),
        (lambda p: p.batch([ZEROS, spoiled((2, 9), (1, 3))]), ValueError, "^clip 1: sample 3"),
        (lambda p: p.batch([ZEROS, "a.wav"]), TypeError, "files"),
    ],
)
def test_bad_input_is_named(processor, call, error, message):
    with pytest.raises(error, match=message):
        call(processor)
