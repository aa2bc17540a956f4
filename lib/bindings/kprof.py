"""kprof for Python: ranges, marks, counters, notes, frames and flush.

    with kprof.range("solve"): ...

    @kprof.range("assemble")
    def assemble(): ...

Run the program under kprof-run, which also brings in MPI calls and GPU work.
"""
import ctypes
import functools
from pathlib import Path
from typing import Any, Callable, Optional, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The copy that kprof-run preloaded; or else the one that this file was installed with, in
# <libdir>/kprof/python; or else the loader's.
_beside = Path(__file__).resolve().parent.parent.parent / "libkprof.so.0"
_library = ctypes.PyDLL(None)
if not hasattr(_library, "kprof_flush"):
    _library = ctypes.PyDLL(str(_beside) if _beside.exists() else _beside.name)
_push, _pop = _library.kprof_range_push, _library.kprof_range_pop


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


class range:
    """A range around a `with` block, or around each call of the function that it decorates."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _bytes(name)

    def __enter__(self) -> None:
        _push(self._name)

    def __exit__(self, *exception: object) -> None:
        _pop()

    def __call__(self, function: _Function) -> _Function:
        @functools.wraps(function)
        def inside_range(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)
        return cast(_Function, inside_range)


def mark(name: str) -> None:
    _library.kprof_mark(_bytes(name))


def counter(name: str, value: float) -> None:
    _library.kprof_counter(_bytes(name), ctypes.c_double(value))


def note(key: str, value: object) -> None:
    _library.kprof_note(_bytes(key), _bytes(str(value)))


def frame(name: Optional[str] = None) -> None:
    """Begins the next frame; with a name, it is a range too."""
    _library.kprof_frame_named(None if name is None else _bytes(name))


def pause() -> None:
    _library.kprof_pause()


def resume() -> None:
    _library.kprof_resume()


def is_recording() -> bool:
    return bool(_library.kprof_is_recording())


def flush() -> bool:
    """Brings the trace's file up to date. False after a line on standard error."""
    # Unlike the others it takes time, so it lets other threads run.
    address = ctypes.cast(_library.kprof_flush, ctypes.c_void_p).value or 0
    return bool(ctypes.CFUNCTYPE(ctypes.c_int)(address)() == 0)
