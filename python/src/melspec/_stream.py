from __future__ import annotations

import math
import os
from ctypes import c_int64
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from melspec._arrays import FLOAT32, Features, Samples, address, to_tensor
from melspec._library import Handle

if TYPE_CHECKING:
    from torch import Tensor

    from melspec._processor import Processor


class Stream:
    """Processes audio as it arrives; Processor.stream makes one.

    Its frames are those of the whole clip, bit for bit unless it resamples.
    Use it from one thread at a time.
    """

    def __init__(self, processor: Processor, sample_rate: int, mono: bool) -> None:
        self._processor, self._sample_rate, self._mono = processor, sample_rate, mono
        self._leading: tuple[int, ...] = ()
        self._gives_tensors = False
        self.reset()

    def reset(self) -> None:
        """Start a new clip."""
        parent = self._processor._open()
        library = parent.library
        handle = Handle(library)
        library.check(library.stream_open(parent.value, self._sample_rate, handle.value))
        self._handle, self._started = handle, False

    @overload
    def push(self, samples: NDArray[Any]) -> Features: ...
    @overload
    def push(self, samples: Tensor) -> Tensor: ...
    def push(self, samples: Any) -> Any:
        """Add a chunk of any length, and return the frames that it finishes, which may be none.

        After an error the stream is as it was.
        """
        chunk = Samples(samples, self._mono)
        if math.prod(chunk.leading) != 1:
            raise ValueError(
                f"a stream is one clip, but the chunk has leading axes {chunk.leading}; "
                "to mix channels down, open the stream with mono=True"
            )
        self._leading, self._gives_tensors = chunk.leading, chunk.is_tensor
        return self._advance(chunk.clips())

    def flush(self) -> Any:
        """End the clip and return its last frames, as a tensor if the last chunk was one."""
        return self._advance(None)

    def _advance(self, clip: bytes | None) -> Any:
        if self._handle.library.pid != os.getpid():
            if self._started:
                raise RuntimeError("the stream's audio so far is in the parent process; reset() the stream")
            self.reset()
        handle, waiting = self._handle, c_int64()
        library = handle.library
        library.check(library.stream_push(handle.value, clip, waiting))
        self._started = True
        features = np.empty(self._leading + self._processor._shape(waiting.value), FLOAT32)
        if waiting:
            library.check(library.stream_take(handle.value, waiting, address(features), features.size))
        return to_tensor(features) if self._gives_tensors else features

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Stream cannot be pickled or copied; pickle its Processor")
