from __future__ import annotations

import ctypes
import json
import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_double, c_int64, c_uint64
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from melspec import _cuda, _files, _library, _models
from melspec._arrays import (
    CLIP,
    FLOAT32,
    RESULT_OUT,
    Features,
    Result,
    Samples,
    address,
    from_tensor,
    integer,
    is_tensor,
    to_tensor,
)
from melspec._files import FILES, PART, File, Files, Part, Reading, is_file
from melspec._library import (
    HANDLE,
    HANDLE_OUT,
    JSON_OUT,
    NUMBER,
    NUMBER_OUT,
    POINTER,
    TEXT,
    Handle,
    Resource,
    declare,
)
from melspec._stream import Stream
from melspec.augment import Seed, Transform, _handles, _number

if TYPE_CHECKING:
    from torch import Tensor
    from typing_extensions import Unpack

_Lengths: TypeAlias = "Sequence[int] | NDArray[Any] | Tensor"


class _Batch(ctypes.Structure):
    _fields_ = [
        ("data", POINTER),
        ("lengths", POINTER),
        ("capacity", NUMBER),
        ("pad_multiple", NUMBER),
        ("pad_value", c_double),
        ("frames", NUMBER),
    ]


declare("presets", JSON_OUT)
declare("open", TEXT, HANDLE_OUT)
declare("describe", HANDLE, JSON_OUT)
declare("window", HANDLE, RESULT_OUT)
declare("filters", HANDLE, RESULT_OUT)
declare("frames", HANDLE, NUMBER, NUMBER, NUMBER_OUT)
declare("audio_frames", HANDLE, NUMBER, NUMBER, NUMBER_OUT)
declare("process", HANDLE, POINTER, NUMBER, NUMBER, POINTER, NUMBER)
declare("process_batch", HANDLE, POINTER, NUMBER, NUMBER, NUMBER, ctypes.POINTER(_Batch))
declare("process_file", HANDLE, FILES, PART, RESULT_OUT)
declare("process_augmented", HANDLE, POINTER, NUMBER, c_uint64, POINTER, NUMBER, RESULT_OUT)
declare("process_file_augmented", HANDLE, POINTER, NUMBER, c_uint64, FILES, PART, RESULT_OUT)
declare("process_files", HANDLE, FILES, NUMBER, PART, NUMBER, HANDLE_OUT)
declare("collect", HANDLE, ctypes.POINTER(_Batch))
declare("repairs", HANDLE, JSON_OUT)


def presets() -> dict[str, str]:
    """Return the name and summary of each preset."""
    library = _library.load()
    return dict(library.read_json(library.presets))


class Processor(Resource):
    """Turns audio into features. It is immutable, safe to share among threads, and can be pickled.

    preset is one of presets(), "librosa" by default. The keywords have librosa's names,
    such as sr, n_fft, hop_length and n_mels. Each gives what the preset's reference
    gives for the same argument, or is an error. docs/python.md lists them, and so does
    the error for an unknown one. config is a dict like Processor.config, for all other
    settings: changes to the preset or, without one, the whole.

    workers is the most threads that one call uses, or 0 for every core.
    """

    _transient = (*Resource._transient, "_last", "_on_gpus")
    # The samples, rate and shape of the last clip: most data sets have only one.
    _last: tuple[int, int, tuple[int, int]] = (-1, -1, (0, 0))

    def __init__(self, preset: str | None = None, *, workers: int = 1, **overrides: Any) -> None:
        if any(overrides.get("ref") is peak for peak in (np.max, np.amax, max)):
            overrides["ref"] = "max"
        members = (f"{json.dumps(k)}: {_to_json(k, v)}" for k, v in {"preset": preset, **overrides}.items())
        self._settings = "{" + ", ".join(members) + "}"
        self._workers = integer("workers", workers)
        description = self._describe()
        self._bands: int = description["bands"]
        self._mel_major: bool = description["mel_major"]
        self._sample_rate: int | None = description["sample_rate"]
        if description["empty_bands"]:
            warnings.warn(
                f"mel bands {description['empty_bands']} are empty, because no FFT bin falls in them; "
                "fewer bands or a longer FFT would fill them",
                stacklevel=2,
            )

    @classmethod
    def from_pretrained(
        cls,
        path: str | os.PathLike[str],
        preset: str | None = None,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        **overrides: Any,
    ) -> Processor:
        """Return the front end that a model was trained with.

        path is the model's folder or config file or, where huggingface_hub is installed, its id on
        the hub; then only its config files are fetched, with the four options that follow. preset
        settles what a file leaves open: "kaldi" or "kaldi-mfcc" for a .conf, and "nemo" or
        "nemo-2.4" for NeMo. The result holds the settings, and no longer needs the files.
        """
        local = _models.locate(
            path, revision=revision, token=token, cache_dir=cache_dir, local_files_only=local_files_only
        )
        settings = _models.read(local, preset)
        return cls(**settings | overrides | {"layout": overrides.get("layout") or settings["layout"]})

    @property
    def sample_rate(self) -> int | None:
        """The rate that audio is brought to, or None if it keeps its own."""
        return self._sample_rate

    @property
    def bands(self) -> int:
        """The number of values in a frame."""
        return self._bands

    @property
    def layout(self) -> Literal["mel-major", "time-major"]:
        """Whether a result ends in bands × frames or frames × bands."""
        return "mel-major" if self._mel_major else "time-major"

    @property
    def config(self) -> dict[str, Any] | None:
        """All that decides the values, as in the command's --config file; None with sr=None."""
        config: dict[str, Any] | None = self._describe()["config"]
        return config

    @property
    def kernel(self) -> str:
        """The instructions in use: avx512, avx2, neon or go."""
        return str(self._describe()["kernel"])

    @property
    def window(self) -> Features:
        """The weight of each sample of a frame: the window, with zeros around it if the frame is longer."""
        return self._table("window").ravel()

    @property
    def filters(self) -> Features:
        """The filter matrix: mel bands × FFT bins, as from librosa.filters.mel."""
        return self._table("filters")

    def num_frames(self, samples: int, sample_rate: int | None = None) -> int:
        """Return the frames for a clip of so many samples."""
        return self._frames(self._open(), integer("samples", samples), self._rate(sample_rate))

    def num_audio_frames(self, samples: int, sample_rate: int | None = None) -> int:
        """Return how many of those hold audio, and not the padding that a preset such as whisper adds."""
        handle, frames = self._open(), c_int64()
        library, rate = handle.library, self._rate(sample_rate)
        library.check(library.audio_frames(handle.value, integer("samples", samples), rate, frames))
        return frames.value

    @overload
    def __call__(
        self,
        audio: NDArray[Any] | Sequence[float],
        sample_rate: int | None = ...,
        *,
        mono: bool = ...,
        augment: Sequence[Transform] = ...,
        seed: Seed = ...,
    ) -> Features: ...
    @overload
    def __call__(
        self,
        audio: Tensor,
        sample_rate: int | None = ...,
        *,
        mono: bool = ...,
        augment: Sequence[Transform] = ...,
        seed: Seed = ...,
    ) -> Tensor: ...
    @overload
    def __call__(
        self, audio: File, *, augment: Sequence[Transform] = ..., seed: Seed = ..., **reading: Unpack[Reading]
    ) -> Features: ...
    def __call__(
        self,
        audio: Any,
        sample_rate: int | None = None,
        *,
        mono: bool | None = None,
        augment: Sequence[Transform] = (),
        seed: Seed = None,
        **reading: Any,
    ) -> Any:
        """Return the float32 features of an array, a tensor or a file.

        An array's last axis is time, and each index of its leading axes is a clip
        of its own. With mono=True the axis before time is channels, which become one
        as the Processor's channel says. sample_rate is the array's, by default the
        Processor's. A tensor gives a tensor on the same device.

        A file is a path, its content, or a file object. It takes the keywords of
        melspec.load: offset, duration, start, length, channel, salvage and limits.

        augment is transforms from melspec.augment, for one clip, whose random numbers follow from seed.
        """
        tensor = type(audio) is not np.ndarray and is_tensor(audio)
        if not tensor and type(audio) is not np.ndarray:
            if is_file(audio):
                return self._file(audio, _part(sample_rate, mono, reading), augment, seed)
            if isinstance(audio, list | tuple) and audio and not isinstance(audio[0], Number):
                raise TypeError("several clips go to Processor.batch")
        if reading:
            _refuse_for_arrays(reading)
        if tensor and audio.is_cuda:
            return _cuda.process(self, audio, self._rate(sample_rate), None, _Batch(), bool(mono or augment))[
                0
            ]
        array = from_tensor(audio) if tensor else np.asarray(audio)
        rate, shape, flags = self._rate(sample_rate), array.shape, array.flags
        plain = array.dtype is FLOAT32 and flags.c_contiguous and flags.aligned
        if augment:
            features = self._augmented(Samples(array, bool(mono)), rate, augment, seed)
        elif plain and shape[-1:] == (array.size,) and self._workers == 1:
            features = self._one_clip(array, rate, shape[: -2 if mono else -1])
        else:
            features = self._each_clip(Samples(array, bool(mono)), rate)
        return to_tensor(features) if tensor else features

    @overload
    def batch(
        self,
        clips: NDArray[Any] | Sequence[NDArray[Any]],
        sample_rate: int | None = ...,
        *,
        lengths: _Lengths | None = ...,
        mono: bool = ...,
        pad_value: float = ...,
        pad_multiple: int = ...,
    ) -> tuple[Features, NDArray[np.int64]]: ...
    @overload
    def batch(
        self,
        clips: Tensor | Sequence[Tensor],
        sample_rate: int | None = ...,
        *,
        lengths: _Lengths | None = ...,
        mono: bool = ...,
        pad_value: float = ...,
        pad_multiple: int = ...,
    ) -> tuple[Tensor, Tensor]: ...
    @overload
    def batch(
        self,
        clips: Iterable[File],
        *,
        pad_value: float = ...,
        pad_multiple: int = ...,
        **reading: Unpack[Reading],
    ) -> tuple[Features, NDArray[np.int64]]: ...
    def batch(
        self,
        clips: Any,
        sample_rate: int | None = None,
        *,
        lengths: Any = None,
        mono: bool | None = None,
        pad_value: float = 0.0,
        pad_multiple: int = 1,
        **reading: Any,
    ) -> Any:
        """Return the features of several clips, padded to one length, and each one's frames of audio.

        clips is a list of arrays, of tensors or of files, or one padded array or tensor
        with the clips on its first axis. lengths gives each clip's samples. A clip gets the
        same values as it does alone: padding never counts toward a peak or a mean.
        The frames are rounded up to pad_multiple and filled with pad_value.
        """
        if is_file(clips):
            raise TypeError("batch takes a list of files; call the Processor itself for one")
        out = _Batch(pad_multiple=integer("pad_multiple", pad_multiple), pad_value=pad_value)
        padded = is_tensor(clips) or isinstance(clips, np.ndarray) and clips.dtype.kind not in "OU"
        if not padded:
            clips = list(clips)
            files = sum(map(is_file, clips))
            if files and (files < len(clips) or lengths is not None):
                raise TypeError("a batch of files cannot have arrays or lengths")
            if files or not clips:
                return self._files(clips, _part(sample_rate if files else None, mono, reading), out)
        _refuse_for_arrays(reading)

        if is_tensor(clips) and clips.is_cuda and clips.ndim > 1:
            used = _lengths(lengths.cpu() if is_tensor(lengths) else lengths, [clips.shape[-1]] * len(clips))
            on_gpu, counts = _cuda.process(self, clips, self._rate(sample_rate), used, out, bool(mono))
            return on_gpu, to_tensor(counts)
        if padded:
            arrays = [Samples(clips, bool(mono), batch_axes=1)]
            leading = arrays[0].leading
            table = arrays[0].clips(_lengths(lengths, [arrays[0].length] * leading[0]))
        else:
            arrays = [Samples(clip, bool(mono)) for clip in clips]
            for i, array in enumerate(arrays):
                if array.leading != arrays[0].leading:
                    raise ValueError(
                        f"clip {i} has leading axes {array.leading}, but clip 0 has {arrays[0].leading}; "
                        "mono=True mixes channels down"
                    )
            leading = (len(arrays), *arrays[0].leading)
            used = _lengths(lengths, [array.length for array in arrays])
            table = b"".join([array.clips([n]) for array, n in zip(arrays, used, strict=True)])
        each = math.prod(leading[1:])
        if not each:
            raise ValueError("the clips have no channels")
        features, frames = self._clips(table, self._rate(sample_rate), leading, out, each)
        frames = np.ascontiguousarray(frames[::each])
        return (to_tensor(features), to_tensor(frames)) if arrays[0].is_tensor else (features, frames)

    def stream(self, sample_rate: int | None = None, *, mono: bool = False) -> Stream:
        """Start a stream. With mono, its chunks are channels × time.

        If a step needs the whole clip, the Processor must be made with streamable=True.
        """
        return Stream(self, self._rate(sample_rate), mono)

    def __repr__(self) -> str:
        settings = json.loads(self._settings) | ({"workers": self._workers} if self._workers != 1 else {})
        arguments = [repr(settings.pop("preset")), *(f"{k}={v!r}" for k, v in settings.items())]
        return f"Processor({', '.join(arguments)})"

    def _create(self) -> Handle:
        return _library.open_handle("open", self._settings.encode())

    def _describe(self) -> Any:
        handle = self._open()
        return handle.library.read_json(handle.library.describe, handle.value)

    def _table(self, name: str) -> Features:
        handle, out = self._open(), Result()
        handle.library.check(getattr(handle.library, name)(handle.value, out))
        return out.take(handle.library)

    def _rate(self, sample_rate: int | None) -> int:
        if sample_rate is not None and sample_rate != self._sample_rate:
            return integer("sample_rate", sample_rate)
        if self._sample_rate is None:
            raise TypeError("with sr=None, an array needs its sample_rate")
        return self._sample_rate

    def _shape(self, frames: int) -> tuple[int, int]:
        return (self._bands, frames) if self._mel_major else (frames, self._bands)

    @staticmethod
    def _frames(handle: Handle, samples: int, rate: int) -> int:
        frames = c_int64()
        handle.library.check(handle.library.frames(handle.value, samples, rate, frames))
        return frames.value

    def _one_clip(self, array: Features, rate: int, leading: tuple[int, ...]) -> Features:
        """Process contiguous float32, by the shortest way."""
        handle, samples = self._open(), array.size
        last_samples, last_rate, shape = self._last
        if samples != last_samples or rate != last_rate:
            shape = self._shape(self._frames(handle, samples, rate))
            self._last = samples, rate, shape
        out = np.empty(leading + shape, FLOAT32)
        error = handle.library.process(handle.value, address(array), samples, rate, address(out), out.size)
        if error:
            handle.library.check(error)
        return out

    def _each_clip(self, samples: Samples, rate: int) -> Features:
        if 0 in samples.leading:  # no clip to take the frames from
            return np.empty(samples.leading + self._shape(self.num_frames(samples.length, rate)), FLOAT32)
        clips_each = 1 if samples.leading else 0
        return self._clips(samples.clips(), rate, samples.leading, _Batch(), clips_each)[0]

    def _clips(
        self, table: bytes, rate: int, leading: tuple[int, ...], out: _Batch, clips_each: int
    ) -> tuple[Features, NDArray[np.int64]]:
        handle, count = self._open(), len(table) // CLIP.size

        def process() -> None:
            error = handle.library.process_batch(handle.value, table, count, rate, self._workers, out)
            handle.library.check(error, clips_each=clips_each)

        return self._fill(out, leading, process)

    def _augmented(self, clip: Samples, rate: int, augment: Sequence[Transform], seed: Seed) -> Features:
        if math.prod(clip.leading) != 1:
            raise ValueError(f"augment is for one clip, but the samples have leading axes {clip.leading}")
        handle, out = self._open(), Result()
        library = handle.library
        library.check(
            library.process_augmented(
                handle.value, *_handles(augment), _number(seed), clip.clips(), rate, out
            )
        )
        return out.take(library).reshape(*clip.leading, out.rows, out.columns)

    def _file(self, file: File, part: Part, augment: Sequence[Transform], seed: Seed) -> Features:
        handle, files, out = self._open(), Files([file]), Result()
        library = handle.library
        library.share_path()
        if augment:
            chain = *_handles(augment), _number(seed)
            error = library.process_file_augmented(handle.value, *chain, files.table, part, out)
        else:
            error = library.process_file(handle.value, files.table, part, out)
        return files.take(library, error, out)

    def _files(self, given: Sequence[File], part: Part, out: _Batch) -> tuple[Features, NDArray[np.int64]]:
        handle, files = self._open(), Files(given)
        library, results = handle.library, Handle(handle.library)
        library.share_path()
        error = library.process_files(
            handle.value, files.table, len(given), part, self._workers, results.value
        )
        library.check(error, files.names, clips_each=1)
        if part.salvage:
            files.warn(library.read_json(library.repairs, results.value))
        return self._fill(out, (len(given),), lambda: library.check(library.collect(results.value, out)))

    def _fill(
        self, out: _Batch, leading: tuple[int, ...], write: Callable[[], None]
    ) -> tuple[Features, NDArray[np.int64]]:
        """Call write for the shape of out, and again for its values."""
        lengths = np.empty(math.prod(leading), np.int64)
        out.lengths = address(lengths)
        write()
        features = np.empty(leading + self._shape(out.frames), FLOAT32)
        out.data, out.capacity = address(features), features.size
        write()
        return features, lengths


def _refuse_for_arrays(reading: dict[str, Any]) -> None:
    if bytes(_files.part(**reading)) != bytes(_files.part()):
        raise TypeError(f"{', '.join(reading)}: for files only; slice an array")


def _part(sample_rate: int | None, mono: bool | None, reading: dict[str, Any]) -> Part:
    if sample_rate is not None:
        raise TypeError(
            "a file has its own sample rate; the Processor's sr is the rate that it is brought to"
        )
    if mono is not None and not mono:
        raise ValueError("a file's channels are mixed down; choose one with channel")
    return _files.part(**reading) if reading else _files.WHOLE


def _lengths(lengths: Any, limits: list[int]) -> list[int]:
    """Check the caller's lengths against the samples that each clip has."""
    if lengths is None:
        return limits
    array = np.asarray(lengths)
    if array.shape != (len(limits),):
        raise ValueError(f"lengths has shape {array.shape}, but there are {len(limits)} clips")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"lengths has dtype {array.dtype}; it must count samples, as integers")
    given: list[int] = array.tolist()
    for i, (length, limit) in enumerate(zip(given, limits, strict=True)):
        if not 0 <= length <= limit:
            raise ValueError(f"lengths[{i}] is {length}, but the clip has {limit} samples")
    return given


def _to_json(keyword: str, value: object) -> str:
    def plain(item: Any) -> Any:
        if hasattr(item, "tolist"):
            return item.tolist()
        hint = {"window": "; give the array that it returns", "ref": "; give a number or numpy.max"}
        raise TypeError(f"{keyword} cannot be {item!r}{hint.get(keyword, '')}")

    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except ValueError:
        raise ValueError(f"{keyword} must be finite") from None
