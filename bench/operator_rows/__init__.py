"""The rows of bench/operators.py. Each module in this folder is a group, and lists its rows in `ROWS`."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import photo

import pixlane as pl

HEIGHT, WIDTH = 2160, 3840
PHOTO_VARIABLE = "PIXLANE_BENCH_PHOTO"


@cache
def rgb(height: int = HEIGHT, width: int = WIDTH, dtype: str = "uint8") -> Any:
    """The photo, over the whole range of an integer type or from 0 to 255 in floats. Rows share it: don't change it."""
    if dtype != "uint8":
        return rgb(height, width).astype(dtype) * (257 if dtype == "uint16" else 1)
    return photo.mirrored(Path(os.environ.get(PHOTO_VARIABLE, photo.DEFAULT)), height, width)


@cache
def gray(height: int = HEIGHT, width: int = WIDTH, dtype: str = "uint8") -> Any:
    return pl.gray(rgb(height, width, dtype), device="cpu")


@cache
def _buffer(shape: tuple[int, ...], dtype: str, _number: int, _thread: int) -> Any:
    return np.zeros(shape, dtype)


def buffer(shape: tuple[int, ...], dtype: str = "uint8", number: int = 0) -> Any:
    """The same array each time on a thread, for what passes between cv2's calls. `number` tells equal ones apart."""
    return _buffer(shape, dtype, number, threading.get_ident())


@dataclass
class Row:
    name: str
    text: str
    inputs: Callable[[], Any] = rgb
    """Makes `in0`, or a tuple of inputs. Each is a NumPy array, or a list of them for a batch."""
    cv2: Callable[..., Any] | None = None
    """`cv2(*inputs, out)` returns OpenCV's result. `out` is like pixlane's result, and the same in each call."""
    npp: Callable[..., object] | None = None
    """`npp(calls, *inputs, out)` lists NPP's calls in an `npp_calls.Calls`; the arrays are on the device."""
    within: float | None = 0
    """How far a sample of cv2's result may be from pixlane's; None if the two are not comparable."""
    halo: int | None = 0
    """The rows on either side that cv2's call needs on a strip. None if it is not cut, having threads of its own."""
    strips: Callable[..., Callable[[], Any]] | None = None
    """Where cutting all arrays by rows will not do, `strips(count, *inputs, out)` gives cv2's call in so many parts."""
    view: dict[str, Any] = field(default_factory=dict)
    """The arguments of `pl.view` for `in0`, if it needs any."""
    boxes: Any = None
    allocates: bool = False
    """Whether pixlane's call goes without `out=`, as for a result whose size the pixels decide."""
