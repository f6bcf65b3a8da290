"""Labels on arrays, pinned and device memory, and the pools behind them."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from . import _arrays, _core, _errors

Memory = Literal["pageable", "pinned", "device"]
_CHROMA_PLANES = {"nv12": 1, "nv21": 1, "p010": 1, "i420": 2}


def view(
    array: Any, *, format: str | None = None, layout: Literal["hwc", "chw", "frames"] = "hwc", chroma: Any = None
) -> _core.View:
    """Says what the channels and axes of an array, or of a list of them, mean. Nothing is copied.

    format: "gray", "gray_alpha", "rgb", "rgba", "bgr" or "bgra"; by default gray or RGB by the channel count. "array"
        marks a value that is no image and may have any number of channels, such as histograms. With "nv12", "nv21",
        "i420", "p010", "yuyv", "uyvy" or a packed format of GenICam's, such as "Mono12p" or "BayerRG10p", the array is
        the rows of bytes, or of uint16 for P010. The first four have H * 3 / 2 of them, as in OpenCV.
    layout: "chw" if the channels come first. The results then have theirs first too. "frames" for an N x H x W batch of
        gray frames, whose results then have no axis for one channel either.
    chroma: NV12's plane of U and V, or a tuple of I420's two, if the array is one frame's Y alone. An image
        of an odd size needs this, with (H + 1) // 2 rows of (W + 1) // 2 samples of each.
    """
    if layout not in ("hwc", "chw", "frames"):
        raise _errors.ArgumentError(f"layout must be 'hwc' or 'chw', or 'frames' for N x H x W, not {layout!r}")
    if format == "array" and layout == "chw":
        raise _errors.ArgumentError("only an image can have its channels first")
    if chroma is not None:
        chroma = tuple(chroma) if isinstance(chroma, (tuple, list)) else (chroma,)
        if len(chroma) != _CHROMA_PLANES.get(str(format).lower()) or _arrays.rank_of(array) != 2:
            raise _errors.ArgumentError(
                "chroma is one array for nv12, nv21 or p010, or two for i420, beside one frame's H x W of Y"
            )
    plain = array.array if isinstance(array, _core.View) else array
    return _core.View(plain, format, layout == "chw", chroma, layout == "frames")


def empty(
    shape: int | Sequence[int], dtype: Any = "uint8", *, memory: Memory = "pageable", device: str = "auto"
) -> Any:
    """An uninitialised array from a pool: an ordinary NumPy array, or a `DeviceArray` for `memory="device"`.

    Pinned and device memory need a GPU.
    """
    lengths = [operator.index(length) for length in (shape if isinstance(shape, Sequence) else [shape])]
    if memory == "device":
        return _arrays.DeviceArray(lengths, dtype, device)
    return _core.empty(lengths, _arrays.type_name(dtype), _arrays.memory_number(memory), device)[0]


@contextmanager
def pin(array: Any) -> Iterator[bool]:
    """Keeps an array that someone else allocated pinned within a `with` block. It is slow, so pin once and reuse.

    Gives False if there is no GPU or the system refused. Calls then stage the array, with the same result.
    """
    described = _arrays.describe(array)
    if described.on_device:
        raise _errors.ArgumentError("only host memory can be pinned, and this array is on a device")
    reaches = [(length - 1) * stride for length, stride in zip(described.shape, described.strides, strict=True)]
    first = described.pointer + sum(reach for reach in reaches if reach < 0)
    size = sum(map(abs, reaches)) + int(described.type[1:]) // 8 if all(described.shape) else 0
    registration = _core.Pin(first, size)
    try:
        yield registration.pinned
    finally:
        del registration


def memory_of(array: Any) -> str:
    """Whether an array's memory is "pageable", "pinned" or "device". Starts no GPU."""
    described = _arrays.describe(array)
    number = _core.memory_of(described.pointer)
    memory = next(name for name, each in _arrays.MEMORIES.items() if each == number)
    # A host array in managed memory is treated as pageable.
    return "pageable" if memory == "device" and not described.on_device else memory


class MemoryStats(NamedTuple):
    used_bytes: int
    """Held by results, pipelines and running calls."""
    cached_bytes: int
    """Free, and kept for the next call."""
    allocations: int
    """How often the pool has asked the system or the driver for memory."""


def memory_stats(memory: Memory = "pageable", *, device: str = "auto") -> MemoryStats:
    """The state of one pool."""
    return MemoryStats(*_core.memory_stats(_arrays.memory_number(memory), device))


def set_memory_limit(memory: Memory, bytes: int, *, device: str = "auto") -> None:
    """Caps the used and cached bytes of one pool; 0 lifts the cap."""
    _core.set_memory_limit(_arrays.memory_number(memory), bytes, device)
