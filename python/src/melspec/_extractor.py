"""Runs one of the library's copies of a transformers extractor, and wraps what it returns."""

from __future__ import annotations

import importlib
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from melspec import _library
from melspec._arrays import address
from melspec._library import HANDLE, HANDLE_OUT, JSON_OUT, NUMBER, POINTER, TEXT

_library.declare("extractor_open", TEXT, TEXT, HANDLE_OUT)
_library.declare("extractor_outputs", HANDLE, JSON_OUT)
_library.declare("extractor_plan", HANDLE, POINTER, NUMBER, JSON_OUT)
_library.declare("extractor_run", HANDLE, POINTER, NUMBER, POINTER, POINTER)

# melspec_buffer: data, bytes.
_BUFFER = struct.Struct("Pq")


class Call:
    """An extractor's saved keys together with the arguments of a call, each as JSON."""

    def __init__(self, keys: str, arguments: str) -> None:
        self._handle = _library.open_handle("extractor_open", keys.encode(), arguments.encode())
        library = self._handle.library
        outputs = library.read_json(library.extractor_outputs, self._handle.value)
        self._outputs = [(output["name"], np.dtype(output["type"]), output["form"]) for output in outputs]

    def __call__(self, clips: list[NDArray[Any]], tensors: str | None, generator: Any) -> dict[str, Any]:
        """Return the outputs as tensors, which is "np" or "pt", or else in the original's forms."""
        if tensors not in (None, "np", "pt"):
            raise ValueError(f'return_tensors is {tensors!r}; it must be "np", "pt" or None')
        arrays = self._run(clips, generator)
        if arrays is not None:
            return {name: _wrap(array, form, tensors) for name, form, array in arrays}
        if tensors == "pt":
            raise ValueError("the clips differ in length; padding=True brings them to one")
        ragged: dict[str, Any] = {}
        for clip in clips:
            for name, _, array in self._run([clip], generator) or ():
                ragged.setdefault(name, []).append(array[0])
        if tensors == "np":
            return {name: np.fromiter(rows, object, len(rows)) for name, rows in ragged.items()}
        return ragged

    def _run(self, clips: list[NDArray[Any]], generator: Any) -> list[tuple[str, str, NDArray[Any]]] | None:
        """Return the name, form and values of each output, or None if the clips are not padded alike."""
        library, handle, table = self._handle.library, self._handle.value, _buffers(clips)
        plan = library.read_json(library.extractor_plan, handle, table, len(clips))
        if plan["Ragged"]:
            return None
        # From NumPy's global generator, in the original's order, so that a seed gives the same crops.
        drawn = [np.random.randint(draw["Lo"], draw["Hi"]) for draw in plan["Draws"] or ()]
        shapes = plan["Shapes"]
        arrays = [np.empty(shape or 0, dtype) for shape, (_, dtype, _) in zip(shapes, self._outputs, strict=True)]
        numbers = struct.pack(f"{len(drawn)}q", *drawn)
        library.check(library.extractor_run(handle, table, len(clips), numbers, _buffers(arrays)), clips_each=1)
        results = []
        for (name, _, form), shape, array in zip(self._outputs, shapes, arrays, strict=True):
            if form == "noise":
                (generator or np.random.default_rng()).standard_normal(dtype=np.float32, out=array)
            if shape:
                results.append((name, form, array))
        return results


def _buffers(arrays: Sequence[NDArray[Any]]) -> bytes:
    return b"".join([_BUFFER.pack(address(array), array.nbytes) for array in arrays])


def _wrap(array: NDArray[Any], form: str, tensors: str | None) -> Any:
    if form == "pieces":
        return [(clip, None if piece < 0 else piece) for clip, piece in array.tolist()]
    if tensors == "pt" or tensors is None and form == "tensor":
        return importlib.import_module("torch").from_numpy(array)
    if tensors == "np" or form == "array":
        return array
    return array.tolist() if form == "list" else list(array)
