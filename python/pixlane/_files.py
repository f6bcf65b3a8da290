"""Reading and writing files. docs/files.md has the details of each format."""

import io
import os
import warnings
from collections.abc import Iterable, Sequence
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
    frame: int | None = None,
    raw: str = "",
    max_pixels: int = _MAX_PIXELS,
    matrix: Matrix = "bt601",
) -> Any:
    """Reads one frame as a NumPy array: H x W if gray, else H x W x C in RGB order. The contents tell the format.

    out: memory to read into. It may be pinned, on a device, or a `view` in BGR order or with channels first.
    frame: the page or frame, from 0. Without it the first is read, with a warning if there are more.
    raw: for frames with no header, their size and format, such as "1920x1080:rgb24". YUV and packed formats
        such as "nv12" and "Mono12p" give a `view` of the bytes.
    max_pixels: a larger frame is refused before any memory is taken for it.
    matrix: how YUV becomes RGB where the file does not say, as Y4M and "yuv420p" never do. HD is usually "bt709".
    """
    image, has_more = _core.read(
        os.fspath(path), _core.ReadOptions(frame or 0, raw, max_pixels, matrix), out, frame is None
    )
    if has_more:
        advice = "use read_frames or VideoReader for all, or give frame=0"
        warnings.warn(f"{os.fsdecode(path)} has more frames than the first, which was read; {advice}", stacklevel=2)
    return image


def _bytes_of(data: Any) -> memoryview:
    try:
        view = memoryview(data.getbuffer() if isinstance(data, io.BytesIO) else data)
    except TypeError:
        raise _errors.TypeError(f"the bytes of a file are needed, not {type(data).__name__}") from None
    return view if view.c_contiguous else memoryview(view.tobytes())


def decode(
    data: Any,
    *,
    out: Any = None,
    frame: int | None = None,
    raw: str = "",
    max_pixels: int = _MAX_PIXELS,
    matrix: Matrix = "bt601",
) -> Any:
    """As `read`, for a file's contents: `bytes`, a `BytesIO`, or any buffer, such as an array of `uint8`."""
    image, has_more = _core.read(
        _bytes_of(data), _core.ReadOptions(frame or 0, raw, max_pixels, matrix), out, frame is None
    )
    if has_more:
        warnings.warn("the bytes have more frames than the first, which was decoded; give frame", stacklevel=2)
    return image


def read_batch(
    files: Iterable[Any], pipeline: _core.Pipeline | None = None, *, out: Any = None, max_pixels: int = _MAX_PIXELS
) -> Any:
    """Reads the first frame of each file, on all threads. An error is that of the first file that has one.

    files: paths, or files' contents as `decode` takes them.
    pipeline: each image goes through it as soon as it is decoded, and the results, which must have one shape, come
        back as one array. Without it the images come back as a list, which any pipeline takes as a batch.
    out: memory for that array, which may be pinned or on a device.
    """
    if isinstance(files, (str, bytes, os.PathLike)):
        raise _errors.TypeError("read_batch takes a list of files; for one file, use read or decode")
    each = [os.fspath(file) if isinstance(file, (str, os.PathLike)) else _bytes_of(file) for file in files]
    options = _core.ReadOptions(0, "", max_pixels, "bt601")
    if pipeline is None:
        if out is not None:
            raise _errors.ArgumentError("out needs a pipeline; Pipeline('in') stacks images of one size as they are")
        return _core.read_each(each, options)
    if not isinstance(pipeline, _core.Pipeline):
        raise _errors.TypeError(f"pipeline must be a Pipeline, not {type(pipeline).__name__}")
    return _core.read_through(each, options, pipeline, out)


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
    tile: int = 0,
) -> None:
    """Writes an image, a batch, histograms or tables. The file appears whole or not at all.

    For a picture of histograms, pass `view(cells, format="array")`.

    format: such as "png", "jpeg", "tiff", "webp", "fits", "npy", "mp4" or "csv"; by default by the extension.
    quality: for JPEG, WebP and video, 1 to 100. WebP is lossless at 100.
    compression: for TIFF, "none", "lzw", "deflate", "zstd", "packbits" or "jpeg".
    level: for PNG, deflate and zstd, from 1, the fastest, to 9, the smallest.
    subsample: for JPEG and Y4M, whether colour is stored at half size; by default only for JPEG below quality 90.
    icc_profile: kept if the format has a place for it and it is for the image's colour space.
    frame_rate: for video and animations, frames to seconds.
    signed_bins: for a picture of histograms, that their bins span 360 degrees.
    columns: for a table as CSV, JSON or text: its columns' names, or that of the operator that made it, such as
        "components". Only `float64` is taken for a table without it.
    tile: for TIFF, the side of its tiles, a multiple of 16; 0 writes strips.
    """
    if isinstance(columns, str):
        known = {info.name: info.columns for info in _core.operators() if info.columns}
        if columns not in known:
            raise _errors.ArgumentError(f"columns must be a list of names or one of {list(known)}, not {columns!r}")
        columns = known[columns]
    first = image[0] if isinstance(image, (list, tuple)) and image else image
    is_table = len(columns) > 0 or str(getattr(first, "dtype", "")).endswith("float64")
    options = (quality, compression, level, subsample, icc_profile, frame_rate, signed_bins)
    _core.write(os.fspath(path), image, format or "", *options, is_table, columns, tile)


class BoxFile(NamedTuple):
    boxes: npt.NDArray[np.float32]
    """N x 4."""
    frames: list[str]
    """Each box's entry in the frame column; empty if there is no such column."""
    lines: list[int]
    """From 1; 0 for JSON and XML."""


def read_boxes(
    path: Path,
    *,
    format: Literal["xywh", "xyxy"] = "xywh",
    file_format: Literal["auto", "table", "coco", "yolo", "voc", "mot"] = "auto",
    image_shape: Sequence[int] = (0, 0),
) -> BoxFile:
    """Reads a file of boxes, or a folder of VOC's or YOLO's, and gives them in `format`.

    format: also that of a table with no header.
    file_format: by default by the contents, which do not tell YOLO's or MOT's bare numbers.
    image_shape: for YOLO, whose numbers are fractions of the image: its height and width, such as `image.shape`.
    """
    if format not in ("xywh", "xyxy"):
        raise _errors.ArgumentError(f"format must be 'xywh' or 'xyxy', not {format!r}")
    boxes, frames, lines = _core.read_boxes(os.fspath(path), format == "xyxy", file_format, *image_shape[:2])
    return BoxFile(np.array(boxes, np.float32).reshape(-1, 4), frames, lines)


def read_kernel(path: Path) -> npt.NDArray[np.float64]:
    """Reads a text file of weights for `filter`."""
    return np.array(_core.read_kernel(os.fspath(path)))
