import os
import threading

import librosa
import melspec
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

processor = melspec.Processor("lhotse")


@pytest.fixture
def stereo(tmp_path, clip):
    path = tmp_path / "é 声.wav"
    soundfile.write(path, clip(44100).reshape(-1, 2), 22050)
    return path


def test_a_file_equals_its_samples(stereo):
    y, rate = librosa.load(stereo, sr=None, mono=False)
    for file in (stereo, str(stereo), stereo.read_bytes()):
        assert_array_equal(processor(file), processor(y, rate, mono=True), strict=True)
        assert_array_equal(processor(file, channel=1), processor(y[1], rate))
    part, _ = librosa.load(stereo, sr=None, offset=0.25, duration=0.5)
    assert_array_equal(processor(stereo, offset=0.25, duration=0.5), processor(part, rate))


@pytest.mark.parametrize("settings", [{}, {"workers": 3}, {"sr": None}])
def test_a_batch_of_files_equals_each_alone(paths, stereo, settings):
    mswc, files = melspec.Processor("mswc", **settings), [*paths, stereo.read_bytes()]
    features, frames = mswc.batch(iter(files), pad_value=1, pad_multiple=16)
    assert features.shape == (25, 128, 48)
    for row, n, file in zip(features, frames, files, strict=True):
        assert_array_equal(row[:, :n], mswc(file))
        assert (row[:, n:] == 1).all()


def test_errors_name_the_file(tmp_path, paths):
    missing, cut, silent = tmp_path / "missing.wav", tmp_path / "cut.flac", tmp_path / "empty.wav"
    cut.write_bytes(paths[0].read_bytes()[:-500])
    soundfile.write(silent, np.zeros(0), 16000)
    with pytest.raises(FileNotFoundError) as caught:
        melspec.Processor(workers=2).batch([*paths, missing, cut])
    assert caught.value.filename == str(missing)
    with pytest.raises(IsADirectoryError):
        processor(tmp_path)
    with pytest.raises(ValueError, match="^clip 1: .*cut.flac"):
        processor.batch([paths[0], cut, missing])
    with pytest.raises(ValueError, match="empty.wav.*empty"):
        processor(silent)
    for content in (b"", b"not audio at all"):
        with pytest.raises(ValueError, match="<bytes>"):
            processor(content)
    with pytest.raises(ValueError, match="null character"):
        processor(f"{paths[0]}\0.txt")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sample_rate": 8000}, TypeError, "its own sample rate"),
        ({"mono": False}, ValueError, "mixed down"),
        ({"duration": 0}, ValueError, "duration is 0"),
        ({"offset": 60}, ValueError, "outside the audio"),
        ({"offset": float("nan")}, ValueError, "offset"),
        ({"channel": 2}, ValueError, "channel 2"),
        ({"channel": -1}, ValueError, "channel is -1"),
    ],
)
def test_bad_options(stereo, options, error, message):
    with pytest.raises(error, match=message):
        processor(stereo, **options)


def test_ffmpeg_is_sought_on_the_path_of_the_moment(tmp_path, clip, monkeypatch):
    soundfile.write(tmp_path / "clip.aiff", clip(2000), 16000)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match="needs ffmpeg"):
        processor(tmp_path / "clip.aiff")
    soundfile.write(tmp_path / "clip.wav", clip(2000), 16000, "FLOAT")
    (tmp_path / "ffmpeg").write_text(f"#!/bin/sh\n/bin/cat '{tmp_path}/clip.wav'\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    assert_array_equal(processor(tmp_path / "clip.aiff"), processor(clip(2000)))


def test_the_gil_is_released(tmp_path, paths):
    """The library can finish reading the pipe only if Python writes to it meanwhile."""
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Timer(0.05, pipe.write_bytes, [paths[0].read_bytes()])
    writer.start()
    assert_array_equal(processor(pipe), processor(paths[0]))
    writer.join()
