"""Finds a model's files, which the library then reads."""

from __future__ import annotations

import errno
import importlib
import os
import re
from typing import Any

from melspec import _library
from melspec._files import encode_path
from melspec._library import JSON_OUT, POINTER, TEXT, declare

declare("model", TEXT, TEXT, JSON_OUT)
declare("model_files", JSON_OUT)


def locate(model: str | os.PathLike[str], **hub_options: Any) -> str:
    """Return the path of a model, after fetching its config files if it is on the Hugging Face hub."""
    path = os.fspath(model)
    if os.path.exists(path):
        return path
    missing = os.strerror(errno.ENOENT)
    # A mistyped path should not be sent to a server. A hub id is a str such as openai/whisper-tiny.
    is_id = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path, re.ASCII)
    if not is_id or path.endswith((".json", ".yaml", ".yml", ".conf", ".nemo")):
        raise FileNotFoundError(errno.ENOENT, missing, path)
    try:
        hub = importlib.import_module("huggingface_hub")
    except ImportError:
        raise FileNotFoundError(errno.ENOENT, f"{missing} (a hub id needs huggingface_hub)", path) from None
    library = _library.load()
    patterns = library.read_json(library.model_files)
    return str(hub.snapshot_download(path, allow_patterns=patterns, **hub_options))


def read(path: str, preset: str | None) -> dict[str, Any]:
    """Return the keywords of a model's Processor."""
    library, text = _library.load(), POINTER()
    library.check(library.model(encode_path(path), (preset or "").encode(), text))
    return dict(library.take_json(text.value))
