from __future__ import annotations

import math
import os
from abc import ABC, abstractmethod
from ctypes import c_int64
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from melspec._arrays import FLOAT32, Features, Samples, address, to_tensor
from melspec._library import HANDLE, HANDLE_OUT, NUMBER, NUMBER_OUT, POINTER, Handle, declare, open_handle

if TYPE_CHECKING:
    from torch import Tensor

    from melspec._processor import Processor

declare("stream_open", HANDLE, NUMBER, HANDLE_OUT)
declare("stream_push", HANDLE, POINTER, NUMBER_OUT)
declare("stream_take", HANDLE, NUMBER, POINTER, NUMBER)


class Chunked(ABC):
    """What the streams share: one clip, which is pushed in chunks."""

    # What to do about a chunk with several channels.
    _hint: str

    def __init__(self, mono: bool) -> None:
        self._mono = mono
        self._leading: tuple[int, ...] = ()
        self._gives_tensors = False
        self.reset()

    @abstractmethod
    def _open(self) -> Handle: ...

    @abstractmethod
    def _push(self, clip: bytes | None) -> Features:
        """Give the library a melspec_clip, or None for the end, and return what is then ready."""

    def reset(self) -> None:
        """Start a new clip."""
        self._handle, self._started = self._open(), False

    @overload
    def push(self, samples: NDArray[Any]) -> Features: ...
    @overload
    def push(self, samples: Tensor) -> Tensor: ...
    def push(self, samples: Any) -> Any:
        """Add a chunk of any length, and return what it finishes, which may be empty.

        After an error the stream is as it was.
        """
        chunk = Samples(samples, self._mono)
        if math.prod(chunk.leading) != 1:
            raise ValueError(
                f"a stream is one clip, but the chunk has leading axes {chunk.leading}; {self._hint}"
            )
        self._leading, self._gives_tensors = chunk.leading, chunk.is_tensor
        return self._advance(chunk.clips())

    def flush(self) -> Any:
        """End the clip and return the rest, as a tensor if the last chunk was one."""
        return self._advance(None)

    def _advance(self, clip: bytes | None) -> Any:
        if self._handle.library.pid != os.getpid():
            if self._started:
                raise RuntimeError("the stream's audio so far is in the parent process; reset() the stream")
            self.reset()
        result = self._push(clip)
        self._started = True
        if self._leading:
            result = result.reshape(self._leading + result.shape)
        return to_tensor(result) if self._gives_tensors else result

    def __reduce__(self) -> NoReturn:
        raise TypeError("a stream cannot be pickled or copied; pickle its Processor or Resampler")


class Stream(Chunked):
    """Processes audio as it arrives; Processor.stream makes one.

    Its frames are those of the whole clip, bit for bit unless it resamples.
    Use it from one thread at a time.
    """

    _hint = "to mix channels down, open the stream with mono=True"

    def __init__(self, processor: Processor, sample_rate: int, mono: bool) -> None:
        self._processor, self._sample_rate = processor, sample_rate
        super().__init__(mono)

    def _open(self) -> Handle:
        return open_handle("stream_open", self._processor._open().value, self._sample_rate)

    def _push(self, clip: bytes | None) -> Features:
        handle, waiting = self._handle, c_int64()
        library = handle.library
        library.check(library.stream_push(handle.value, clip, waiting))
        features = np.empty(self._processor._shape(waiting.value), FLOAT32)
        if waiting:
            library.check(library.stream_take(handle.value, waiting, address(features), features.size))
        return features
