from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from melspec import _library
from melspec._arrays import address
from melspec._clips import encode_text
from melspec._dataset import Dataset
from melspec._library import HANDLE, HANDLE_OUT, JSON_OUT, NUMBER, POINTER, TEXT, Handle, Resource, declare

declare("alphabet_open", TEXT, HANDLE_OUT)
declare("alphabet_of", HANDLE, JSON_OUT)
declare("alphabet_characters", HANDLE, JSON_OUT)
declare("alphabet_encode", HANDLE, TEXT, JSON_OUT)
declare("alphabet_decode", HANDLE, POINTER, NUMBER, JSON_OUT)


class Alphabet(Resource):
    """A tokenizer for CTC, with a label for each character: by default the apostrophe, the space and A to Z.

    It folds case and takes punctuation as a space. A letter or digit that it lacks is an error.
    """

    def __init__(self, characters: str | None = None) -> None:
        self._characters = characters
        self._open()

    @classmethod
    def of(cls, data: Dataset | str | os.PathLike[str] | Iterable[Any]) -> Alphabet:
        """Return the alphabet of a data set's texts. Store its characters with the model."""
        dataset, library = data if isinstance(data, Dataset) else Dataset(data), _library.load()
        return cls(
            dataset._while_serving(lambda: library.read_json(library.alphabet_of, dataset._open().value))
        )

    @property
    def characters(self) -> str:
        """The characters, in the order of their labels."""
        return str(self._ask("alphabet_characters"))

    @property
    def blank(self) -> int:
        """The label for CTC's blank, which follows the characters'. A model needs blank + 1 outputs."""
        return len(self.characters)

    def encode(self, text: str) -> list[int]:
        """Return a label for each character."""
        return list(self._ask("alphabet_encode", encode_text(text)))

    def decode(self, labels: Iterable[int]) -> str:
        """Return the text of labels. It passes over blanks, and keeps repeats."""
        array = np.array([int(label) for label in labels], np.int32)
        return str(self._ask("alphabet_decode", address(array), array.size))

    def __repr__(self) -> str:
        return f"Alphabet({self.characters!r})"

    def _ask(self, function: str, *arguments: object) -> Any:
        handle = self._open()
        return handle.library.read_json(getattr(handle.library, function), handle.value, *arguments)

    def _create(self) -> Handle:
        return _library.open_handle(
            "alphabet_open", None if self._characters is None else encode_text(self._characters)
        )
