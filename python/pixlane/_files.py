"""Reading and writing files. docs/files.md has the details of each format."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _arrays, _core, _errors

Path = str | os.PathLike[str]
Matrix = Literal["bt601", "bt709"]
_MAX_PIXELS = 1 << 30


def read(
    path: Path,
    *,
    out: Any = None,
    frame: int = 0,
    raw: str = "",
    max_pixels: int = _MAX_PIXELS,
    matrix: Matrix = "bt601",
) -> Any:
    """Reads one frame as a NumPy array: H x W if gray, else H x W x C in RGB order. The contents tell the format.

    out: memory to read into. It may be pinned, on a device, or a `view` in BGR order or with channels first.
    frame: the page or frame, from 0.
    raw: for frames with no header, their size and format, such as "1920x1080:rgb24". YUV and packed formats
        such as "nv12" and "Mono12p" give a `view` of the bytes.
    max_pixels: a larger frame is refused before any memory is taken for it.
    matrix: how the YUV of Y4M, or of a raw format such as "yuv420p", becomes RGB. HD video is usually "bt709".
    """
    return _core.read(os.fspath(path), _core.ReadOptions(frame, raw, max_pixels, matrix), out)


def read_frames(path: Path, *, raw: str = "", max_pixels: int = _MAX_PIXELS, matrix: Matrix = "bt601") -> list[Any]:
    """Reads all pages or frames, as `read` does one."""
    return _core.read_frames(os.fspath(path), _core.ReadOptions(0, raw, max_pixels, matrix))


class FrameInfo(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class FileInfo(NamedTuple):
    format: str
    frames: list[FrameInfo]
    icc_profile: bytes
    """The first frame's; empty if it has none."""


def inspect(path: Path, *, raw: str = "", max_pixels: int = _MAX_PIXELS) -> FileInfo:
    """What a file holds, from its headers."""
    format, frames, profile = _core.inspect(os.fspath(path), _core.ReadOptions(0, raw, max_pixels, "bt601"))
    return FileInfo(
        format, [FrameInfo(tuple(shape), np.dtype(_arrays.DTYPES[name])) for shape, name in frames], profile
    )


def write(
    path: Path,
    image: Any,
    *,
    format: str | None = None,
    quality: int = 90,
    compression: str = "none",
    level: int = 6,
    subsample: bool | None = None,
    icc_profile: bytes = b"",
    frame_rate: str = "25:1",
    signed_bins: bool = False,
    columns: str | Sequence[str] = (),
) -> None:
    """Writes an image, a batch, histograms or tables. The file appears whole or not at all.

    For a picture of histograms, pass `view(cells, format="array")`.

    format: "png", "jpeg", "tiff", "bmp", "pnm", "npy", "y4m", "raw", "csv", "json" or "text"; by default by the
        extension.
    quality: for JPEG, 1 to 100.
    compression: for TIFF, "none", "lzw", "deflate", "zstd", "packbits" or "jpeg".
    level: for PNG, deflate and zstd, from 1, the fastest, to 9, the smallest.
    subsample: for JPEG and Y4M, whether colour is stored at half size; by default only for JPEG below quality 90.
    icc_profile: kept if the format has a place for it and it is for the image's colour space.
    frame_rate: for Y4M, frames to seconds.
    signed_bins: for a picture of histograms, that their bins span 360 degrees.
    columns: for a table as CSV, JSON or text: its columns' names, or that of the operator that made it, such as
        "components". Only `float64` is taken for a table without it.
    """
    if isinstance(columns, str):
        known = {info.name: info.columns for info in _core.operators() if info.columns}
        if columns not in known:
            raise _errors.ArgumentError(f"columns must be a list of names or one of {list(known)}, not {columns!r}")
        columns = known[columns]
    first = image[0] if isinstance(image, (list, tuple)) and image else image
    is_table = len(columns) > 0 or str(getattr(first, "dtype", "")).endswith("float64")
    options = (quality, compression, level, subsample, icc_profile, frame_rate, signed_bins)
    _core.write(os.fspath(path), image, format or "", *options, is_table, columns)


class BoxFile(NamedTuple):
    boxes: npt.NDArray[np.float32]
    """N x 4."""
    frames: list[str]
    """Each box's entry in the frame column; empty if there is no such column."""
    lines: list[int]


def read_boxes(path: Path, *, format: Literal["xywh", "xyxy"] = "xywh") -> BoxFile:
    """Reads a text file of boxes, and gives them in `format`, which is also that of a file with no header."""
    if format not in ("xywh", "xyxy"):
        raise _errors.ArgumentError(f"format must be 'xywh' or 'xyxy', not {format!r}")
    boxes, frames, lines = _core.read_boxes(os.fspath(path), format == "xyxy")
    return BoxFile(np.array(boxes, np.float32).reshape(-1, 4), frames, lines)


def read_kernel(path: Path) -> npt.NDArray[np.float64]:
    """Reads a text file of weights for `filter`."""
    return np.array(_core.read_kernel(os.fspath(path)))
