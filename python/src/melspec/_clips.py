"""Describes the caller's clips (paths, bytes and dicts) to the library."""

from __future__ import annotations

import ctypes
import json
import operator
import os
from collections.abc import Mapping, Sequence
from ctypes import c_double
from typing import Any

import numpy as np

from melspec import _library
from melspec._arrays import CLIP, Samples, address, integer
from melspec._files import FileEntry, content_of, encode_path, is_file
from melspec._library import JSON_OUT, NUMBER, POINTER, TEXT, declare

declare("columns", TEXT, TEXT, JSON_OUT)

_AUDIO_KEYS = ("audio", "bytes", "array")


class Item(ctypes.Structure):
    """A melspec_item."""

    _fields_ = [
        ("file", FileEntry),
        ("audio", ctypes.c_uint64 * (CLIP.size // 8)),
        ("sample_rate", NUMBER),
        ("offset", c_double),
        ("duration", c_double),
        ("end", c_double),
        ("channel", NUMBER),
        ("id", TEXT),
        ("text", TEXT),
        ("class_name", TEXT),
        ("labels", POINTER),
        ("label_count", NUMBER),
    ]


class Items:
    """A table of melspec_item, which is valid while this lives."""

    def __init__(self, room: int) -> None:
        self.table = (Item * room)()
        self.count = 0
        self.memory: list[object] = []


def encode_text(text: object) -> bytes:
    encoded = text if isinstance(text, bytes) else str(text).encode()
    if b"\0" in encoded:
        raise ValueError(f"the text {text!r:.60} has a null character")
    return encoded


class ClipReader:
    """Turns clips into items. It finds a dict's keys as the library finds a table's columns."""

    def __init__(self, columns: Mapping[str, str], audio_root: str, classes: Sequence[str] | None) -> None:
        self._columns, self._audio_root = dict(columns), audio_root
        self.number_classes(classes)
        self._keys_by_role: dict[tuple[str, ...], dict[str, str]] = {}

    def number_classes(self, classes: Sequence[str] | None) -> None:
        self._labels = None if classes is None else {name: label for label, name in enumerate(classes)}

    def add(self, items: Items, clip: Any, alone: bool) -> None:
        """Append a clip. One that comes alone, and not in a whole list, needs its class's label now."""
        item = items.table[items.count]
        item.channel = -1
        if isinstance(clip, Mapping):
            self._describe(items, item, clip, alone)
        else:
            self._set_file(items, item, clip)
        items.count += 1

    def _describe(self, items: Items, item: Item, clip: Mapping[str, Any], alone: bool) -> None:
        keys = self._find_keys(clip)
        fields = {role: clip[key] for role, key in keys.items() if clip[key] is not None}
        audio = clip[keys["path"]]
        # Hugging Face's audio is a dict of bytes and path, or of array and sampling_rate.
        source = audio if isinstance(audio, Mapping) else clip
        if source is audio or keys["path"] == "bytes":
            audio = next((source[k] for k in ("bytes", "array", "path") if source.get(k) is not None), None)
        if isinstance(audio, list) or hasattr(audio, "shape") and not is_file(audio):
            if fields.keys() & {"offset", "end", "channel"}:
                raise TypeError("offset, end and channel are for files; slice an array")
            self._set_samples(items, item, audio, source.get("sampling_rate", source.get("sample_rate")))
        else:
            self._set_file(items, item, audio, source.get("path"))
            item.offset, item.duration, item.end = (
                float(fields.get(k, 0)) for k in ("offset", "duration", "end")
            )
            if "channel" in fields:
                item.channel = integer("channel", fields["channel"])
        item.id, item.text = encode_text(fields.get("id", "")), encode_text(fields.get("text", ""))

        labels, class_ = clip.get("labels"), fields.get("class")
        if isinstance(class_, bytes):  # a WebDataset's cls file
            class_ = int(class_)
        if isinstance(class_, str):
            item.class_name = encode_text(class_)
            if alone and labels is None:
                labels = self._label_of(class_)
        elif labels is None:
            labels = class_
        if labels is not None:
            array = np.array([operator.index(label) for label in np.ravel(labels)], np.int32)
            items.memory.append(array)
            item.labels, item.label_count = address(array), array.size

    def _label_of(self, name: str) -> int:
        if self._labels is None:
            raise ValueError(
                f"the class {name!r} has no label; name them all in melspec.Dataset(data, classes=...)"
            )
        if name not in self._labels:
            raise ValueError(f"the class {name!r} is not one of the {len(self._labels)} that were given")
        return self._labels[name]

    def _find_keys(self, clip: Mapping[str, Any]) -> dict[str, str]:
        keys = tuple(clip)
        if keys not in self._keys_by_role:
            named = {"path": next((key for key in _AUDIO_KEYS if key in clip), "")} | self._columns
            library, arguments = _library.load(), (json.dumps(value).encode() for value in (keys, named))
            self._keys_by_role[keys] = library.read_json(library.columns, *arguments)
        return self._keys_by_role[keys]

    def _set_file(self, items: Items, item: Item, file: Any, name: object = None) -> None:
        if isinstance(file, (str, os.PathLike)):
            item.file.path = encode_path(os.path.join(self._audio_root, file) if self._audio_root else file)
        elif is_file(file):
            content = content_of(file)
            items.memory.append(content)
            item.file.content, item.file.size = address(content), content.size
            item.file.path = encode_path(name) if isinstance(name, str) else None
        else:
            raise TypeError(
                "a clip's audio is a path, bytes, or an array in a dict with its sample_rate, "
                f'not {type(file).__name__}; with Hugging Face, use cast_column("audio", Audio(decode=False))'
            )

    @staticmethod
    def _set_samples(items: Items, item: Item, array: Any, sample_rate: Any) -> None:
        samples = Samples(array, mono=True)
        if samples.leading:
            raise ValueError(f"a clip is time or channels × time, but it has leading axes {samples.leading}")
        if not sample_rate:
            raise TypeError("a clip that is an array needs its sample_rate")
        items.memory.append(samples)
        ctypes.memmove(item.audio, samples.clips(), CLIP.size)
        item.sample_rate = integer("sample_rate", sample_rate)
