"""Takes a detector's boxes from a letterbox back to the frame."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _errors

Fit = Literal["stretch", "inside", "cover", "pad", "height"]


def boxes_in_frame(
    boxes: ArrayLike,
    shape: Sequence[int],
    width: int,
    height: int,
    fit: Fit = "pad",
    format: Literal["xyxy", "xywh"] = "xyxy",
) -> NDArray[Any]:
    """Takes boxes in the result of `resize(width, height, fit=fit)` back to the frame, and cuts them to that.

    boxes: in host memory, with the box in the first four columns. Others, such as a score and a class, are kept.
    shape: the frame's, with its height first, such as `frame.shape`.
    """
    if fit not in get_args(Fit):
        raise _errors.ArgumentError(f"fit must be one of {get_args(Fit)}, not {fit!r}")
    if format not in ("xyxy", "xywh"):
        raise _errors.ArgumentError(f"format must be 'xyxy' or 'xywh', not {format!r}")
    given = np.asarray(boxes)
    result = np.array(given, np.result_type(given, np.float32), order="C")
    if result.shape == (0,):
        return result.reshape(0, 4)
    if result.ndim == 0 or result.shape[-1] < 4:
        raise _errors.ArgumentError(f"a box has four numbers, but the shape of boxes is {result.shape}")
    rows = result.reshape(-1, result.shape[-1])[:, :4]
    frame = int(shape[0]), int(shape[1])
    moved = _core.boxes_in_frame(rows.tolist(), frame, width, height, get_args(Fit).index(fit), format == "xywh")
    rows[:] = np.reshape(moved, (-1, 4))
    return result
