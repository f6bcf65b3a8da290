"""Calls to NPP through ctypes, for the rows of bench/operators.py.

ctypes checks no arguments, so `Prototypes` can check them against NPP's headers, which needs no GPU.
"""

import ctypes
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

INTER_NN, INTER_LINEAR, INTER_SUPER = 1, 2, 8
INTER_CUBIC, INTER_LANCZOS = 4, 16
BORDER_CONSTANT, BORDER_REPLICATE = 1, 2
MASK_3X3 = 200
CMP_GREATER = 4
ROUND_NEAR = 0
HORIZONTAL_AXIS, VERTICAL_AXIS = 0, 1

_LIBRARIES = ["c", "ial", "icc", "idei", "if", "ig", "im", "ist", "itc"]


def _ints(*names: str) -> list[tuple[str, type]]:
    return [(name, ctypes.c_int) for name in names]


class NppiSize(ctypes.Structure):
    _fields_ = _ints("width", "height")


class NppiPoint(ctypes.Structure):
    _fields_ = _ints("x", "y")


class NppiRect(ctypes.Structure):
    _fields_ = _ints("x", "y", "width", "height")


class NppStreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        *_ints("device", "processors", "threads_per_processor", "threads_per_block"),
        ("shared_bytes", ctypes.c_size_t),
        *_ints("major", "minor", "stream_flags", "reserved"),
    )


def size(image: Any) -> NppiSize:
    return NppiSize(image.shape[1], image.shape[0])


def rect(image: Any) -> NppiRect:
    return NppiRect(0, 0, image.shape[1], image.shape[0])


def pointer(array: Any) -> ctypes.c_void_p:
    """An array without its step."""
    return ctypes.c_void_p(array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr)


def host(values: Any, dtype: str) -> Any:
    """An argument that is an array in host memory."""
    return np.ctypeslib.as_ctypes(np.array(values, dtype).ravel())


def bordered(source: Any, out: Any) -> tuple[Any, ...]:
    """The arguments with which the functions named ...Border start."""
    return source, size(source), NppiPoint(0, 0), out, size(out)


def kind(image: Any) -> str:
    """The type and channels as NPP's names have them, such as 8u_C3."""
    letter = {"u": "u", "i": "s", "f": "f"}[image.dtype.kind]
    return f"{8 * image.dtype.itemsize}{letter}_C{image.shape[2] if image.ndim == 3 else 1}"


@cache
def _libraries() -> list[ctypes.CDLL]:
    folders = ["", "/usr/local/cuda/lib64/", *(f"{site}/nvidia/cu13/lib/" for site in sys.path)]
    for name in (f"{folder}libnpp{{}}.so.{major}" for major in (13, 12) for folder in folders):
        try:
            return [ctypes.CDLL(name.format(part), ctypes.RTLD_GLOBAL) for part in _LIBRARIES]
        except OSError:
            continue
    raise OSError("NPP's libraries were not found")


def version() -> str:
    get = _libraries()[0].nppGetLibVersion
    get.restype = ctypes.POINTER(ctypes.c_int * 3)
    return ".".join(map(str, get().contents))


def _call(name: str, arguments: list[Any]) -> None:
    # A positive status is a warning, and some of those mean that nothing was done.
    if (status := _function(name)(*arguments)) != 0:
        raise RuntimeError(f"{name} gave status {status}")


@cache
def _function(name: str) -> Any:
    for library in _libraries():
        if hasattr(library, name):
            return getattr(library, name)
    raise RuntimeError(f"NPP has no {name}")


class Calls:
    """A list of NPP calls on one set of buffers. Calling it queues them on the stream.

    A function is named without `nppi` and `_Ctx`, and its stream context is left out. An array among the arguments
    stands for its pointer and its step. A float needs its ctypes type.
    """

    def __init__(self, xp: Any, context: NppStreamContext, call: Callable[[str, list[Any]], None] = _call) -> None:
        self._xp, self._context, self._call = xp, context, call
        self._calls: list[tuple[str, list[Any]]] = []
        self._kept: list[Any] = []

    def add(self, name: str, *arguments: Any) -> None:
        self._kept.append(arguments)
        self._calls.append((f"nppi{name}_Ctx", [*self._flat(arguments), self._context]))

    def upload(self, array: Any) -> Any:
        """A device copy that lasts as long as the calls."""
        self._kept.append(self._xp.array(np.ascontiguousarray(array)))
        return self._kept[-1]

    def empty(self, shape: tuple[int, ...], dtype: Any = "uint8") -> Any:
        self._kept.append(self._xp.zeros(shape, dtype))
        return self._kept[-1]

    def scratch(self, query: str, *arguments: Any) -> ctypes.c_void_p:
        """A buffer of the size that NPP asks for. `query` keeps its `_Ctx`, if any; `...` marks where the size goes."""
        bytes = ctypes.c_size_t(0)  # Wide enough for those that write an int, too.
        flat = self._flat(tuple(ctypes.pointer(bytes) if each is ... else each for each in arguments))
        self._call(f"nppi{query}", flat + [self._context] * query.endswith("_Ctx"))
        return pointer(self.empty((max(bytes.value, 1),)))

    def __call__(self) -> None:
        for name, arguments in self._calls:
            self._call(name, arguments)

    def _flat(self, arguments: tuple[Any, ...]) -> list[Any]:
        pairs = ((pointer(each), each.strides[0]) if hasattr(each, "strides") else (each,) for each in arguments)
        return [argument for pair in pairs for argument in pair]


def stream_context(cupy: Any, stream: Any) -> NppStreamContext:
    """For a non-blocking stream of the current device."""
    device = cupy.cuda.Device()
    names = ["MultiProcessorCount", "MaxThreadsPerMultiProcessor", "MaxThreadsPerBlock", "MaxSharedMemoryPerBlock"]
    major, minor = divmod(int(device.compute_capability), 10)
    return NppStreamContext(stream.ptr, device.id, *(device.attributes[name] for name in names), major, minor, 1, 0)


class Prototypes:
    """Stands in for the libraries, and raises if a call does not fit its declaration."""

    def __init__(self, include: Path) -> None:
        text = "".join(path.read_text(errors="replace") for path in include.glob("nppi*.h"))
        text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        self._parameters = {name: each.split(",") for name, each in re.findall(r"\b(nppi\w+)\s*\(([^)]*)\)\s*;", text)}

    def __call__(self, name: str, arguments: list[Any]) -> None:
        parameters = self._parameters.get(name)
        if parameters is None:
            raise RuntimeError(f"NPP has no {name}")
        if len(parameters) != len(arguments):
            raise RuntimeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        for parameter, argument in zip(parameters, arguments, strict=True):
            if not isinstance(argument, self._type_of(parameter)):
                raise RuntimeError(f"{name} got {type(argument).__name__} for {parameter.strip()}")

    @staticmethod
    def _type_of(parameter: str) -> Any:
        if "*" in parameter or "[" in parameter:
            return ctypes.c_void_p, ctypes.Array, ctypes._Pointer
        types = {each.__name__: each for each in (NppiSize, NppiPoint, NppiRect, NppStreamContext)}
        types |= dict.fromkeys(("Npp32f", "float"), ctypes.c_float) | dict.fromkeys(
            ("Npp64f", "double"), ctypes.c_double
        )
        return types.get(parameter.split()[-2], int)
