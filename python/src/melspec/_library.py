"""Loads libmelspec, once in each process, and declares what melspec.h does.

The Go runtime's threads do not survive a fork, so a child that called the
inherited library would hang. The child never touches it: it loads a copy, which
starts a runtime of its own, and each Processor opens a new handle there.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import signal
import struct
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
PATH = Path(__file__).with_name("libmelspec" + _SUFFIX)

# melspec_clip: data, format, samples, sample_stride, channels, channel_stride.
CLIP = struct.Struct("P5q")


class File(ctypes.Structure):
    _fields_ = [("path", c_char_p), ("content", c_char_p), ("size", c_int64)]


class Part(ctypes.Structure):
    _fields_ = [("offset", c_double), ("duration", c_double), ("channel", c_int64)]


class Batch(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("lengths", c_void_p),
        ("capacity", c_int64),
        ("pad_multiple", c_int64),
        ("pad_value", c_double),
        ("frames", c_int64),
    ]


class _Error(ctypes.Structure):
    _fields_ = [("message", c_char_p), ("kind", c_int64), ("code", c_int64), ("clip", c_int64)]


_EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 2: TypeError, 3: OSError, 4: RuntimeError}


class Library:
    """One running copy of libmelspec. Its functions release the GIL, and return an error or None."""

    def __init__(self, dll: ctypes.CDLL) -> None:
        def declare(name: str, *arguments: Any) -> Callable[..., int | None]:
            return ctypes.CFUNCTYPE(c_void_p, *arguments)((f"melspec_{name}", dll))

        handle, number, pointer = c_size_t, c_int64, c_void_p
        self.free = ctypes.CFUNCTYPE(None, pointer)(("melspec_free", dll))
        self.close = declare("close", handle)
        # This one keeps the GIL, which is what stops a fork or a putenv from meeting it.
        self._setenv = ctypes.PYFUNCTYPE(pointer, c_char_p, c_char_p)(("melspec_setenv", dll))
        self.presets = declare("presets", POINTER(pointer))
        self.open = declare("open", c_char_p, POINTER(handle))
        self.describe = declare("describe", handle, POINTER(pointer))
        self.frames = declare("frames", handle, number, number, POINTER(number))
        self.process = declare("process", handle, pointer, number, number, pointer, number)
        self.process_batch = declare("process_batch", handle, pointer, *[number] * 3, POINTER(Batch))
        self.process_files = declare(
            "process_files", handle, POINTER(File), number, POINTER(Part), number, POINTER(handle)
        )
        self.collect = declare("collect", handle, POINTER(Batch))
        self.stream_open = declare("stream_open", handle, number, POINTER(handle))
        self.stream_push = declare("stream_push", handle, pointer, POINTER(number))
        self.stream_take = declare("stream_take", handle, number, pointer, number)

        # The process that may call this copy.
        self.pid = os.getpid()
        self._path: str | None = None

    def share_path(self) -> None:
        """Pass on a change to PATH, which Go does not see by itself, so that it finds ffmpeg."""
        path = os.environ.get("PATH")
        if path is not None and path != self._path:
            self.check(self._setenv(b"PATH", os.fsencode(path)))
            self._path = path

    def check(self, error: int | None, paths: Sequence[str] = (), clips_each: int = 0) -> None:
        """Raise a function's error. In a batch, each of the caller's items is clips_each clips."""
        if error is None:
            return
        fields = _Error.from_address(error)
        message = fields.message.decode(errors="backslashreplace")
        exception, code, clip = _EXCEPTIONS[fields.kind], fields.code, fields.clip
        self.free(error)
        if exception is OSError and paths:
            # The last argument takes the place of the first on Windows.
            raise OSError(code, os.strerror(code), paths[clip], code)
        raise exception(f"clip {clip // clips_each}: {message}" if clips_each and clip >= 0 else message)

    def read_json(self, function: Callable[..., int | None], *arguments: object) -> Any:
        text = c_void_p()
        self.check(function(*arguments, text))
        try:
            return json.loads(ctypes.string_at(text))
        finally:
            self.free(text)


class Handle:
    """An object in a library, which is closed along with this one."""

    __slots__ = ("library", "value")

    def __init__(self, library: Library) -> None:
        self.library = library
        self.value = c_size_t()

    # getpid is bound here because the module may be gone when Python exits.
    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        if self.value and self.library.pid == getpid():
            self.library.close(self.value)


_library: Library | None = None
# By process, since a lock can be inherited while another thread holds it.
_locks: dict[int, threading.RLock] = {}


def load() -> Library:
    """Return this process's library."""
    global _library
    pid = os.getpid()
    with _locks.setdefault(pid, threading.RLock()):
        if _library is None or _library.pid != pid:
            _library = Library(_start())
        return _library


def _start() -> ctypes.CDLL:
    if sys.platform == "win32":  # which has no fork
        return ctypes.CDLL(str(PATH))
    # Go's threads inherit this mask, and so leave the program's signals to the program's threads.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        return _open_copy() if _is_loaded(str(PATH)) else ctypes.CDLL(str(PATH))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _is_loaded(path: str) -> bool:
    try:
        ctypes.CDLL(path, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _open_copy() -> ctypes.CDLL:
    if sys.platform == "linux":
        # Memory comes first, because a container's /tmp may be read-only or noexec.
        with contextlib.suppress(OSError, AttributeError):
            return _open_copy_in_memory()
    with tempfile.TemporaryDirectory(prefix="melspec-") as directory:
        return ctypes.CDLL(str(shutil.copy(PATH, directory)))


def _open_copy_in_memory() -> ctypes.CDLL:
    close_on_exec = 1
    # Conda's Python has no os.memfd_create.
    descriptor = ctypes.CDLL(None).memfd_create(b"libmelspec", close_on_exec)
    if descriptor < 0:
        raise OSError("memfd_create failed")
    with open(descriptor, "wb") as copy:
        copy.write(PATH.read_bytes())
        copy.flush()
        # dlopen goes by name first, and an ancestor may have used the same descriptor.
        directory = "/proc/self/fd/"
        while _is_loaded(f"{directory}{descriptor}"):
            directory += "./"
        return ctypes.CDLL(f"{directory}{descriptor}")


def _disown() -> None:
    """Cover a child whose id is the same as an ancestor's, as it can be in a new PID namespace."""
    _locks.clear()
    if _library is not None:
        _library.pid = -1


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
