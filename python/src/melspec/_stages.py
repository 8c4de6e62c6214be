"""Single stages of the chain, for the drop-ins. Frames are time-major here: … × frames × bands."""

from __future__ import annotations

import math
from collections.abc import Iterable
from ctypes import c_double
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melspec import _library
from melspec._arrays import FLOAT32, Features, Samples, address
from melspec._library import HANDLE, HANDLE_OUT, NUMBER, POINTER, Handle, Resource, declare
from melspec._processor import Processor

declare("stft_open", HANDLE, HANDLE_OUT)
declare("stft", HANDLE, POINTER, NUMBER, POINTER, NUMBER)
declare("apply_filters", HANDLE, POINTER, POINTER, NUMBER, NUMBER, NUMBER)
declare("apply_cepstrum", HANDLE, POINTER, POINTER, NUMBER, NUMBER, NUMBER)
declare("decibels", POINTER, POINTER, NUMBER, NUMBER, c_double, c_double, c_double)

# The change to a preset's config that leaves out its filters.
NO_FILTERS = {"linear": True, "bands": 0, "scale": "", "area_norm": False, "spread_bins": False}


def refuse(name: str, value: object, allowed: Iterable[object]) -> None:
    """Raise unless an argument has one of the values that melspec can honour."""
    choices = list(allowed)
    if value not in choices:
        raise ValueError(
            f"melspec cannot honour {name}={value!r}; it takes {' or '.join(map(repr, choices))}"
        )


class Transform(Resource):
    """The complex STFT of a Processor that has no filters."""

    def __init__(self, processor: Processor) -> None:
        self._processor = processor

    def __call__(self, samples: Any) -> NDArray[np.complex64]:
        given, handle = Samples(samples, mono=False), self._open()
        shape = self._processor.num_frames(given.length), self._processor.bands
        out = np.empty(given.leading + shape, np.complex64)
        clips = given.clips(), math.prod(given.leading)
        handle.library.check(handle.library.stft(handle.value, *clips, address(out), math.prod(shape)))
        return out

    def _create(self) -> Handle:
        return _library.open_handle("stft_open", self._processor._open().value)


def apply(stage: str, processor: Processor, frames: NDArray[Any]) -> Features:
    """Run a Processor's "filters" or its "cepstrum", which must be its last step."""
    values, handle = np.ascontiguousarray(frames, FLOAT32), processor._open()
    out = np.empty((*values.shape[:-1], processor.bands), FLOAT32)
    sizes = math.prod(values.shape[:-1]), processor.bands, values.shape[-1]
    function = getattr(handle.library, f"apply_{stage}")
    handle.library.check(function(handle.value, address(out), address(values), *sizes))
    return out


def decibels(
    groups: NDArray[Any], amplitude: bool, floor: float, references: Iterable[float], top_db: float
) -> Features:
    """Convert each row, with a peak and a reference of its own. A reference of 0 is the peak."""
    values, library = np.ascontiguousarray(groups, FLOAT32), _library.load()
    out = np.empty_like(values)
    dst, src, size = address(out), address(values), values.shape[1]
    for row, reference in zip(range(len(values)), references, strict=True):
        skip = row * size * FLOAT32.itemsize
        library.check(library.decibels(dst + skip, src + skip, size, amplitude, floor, reference, top_db))
    return out
