"""Reductions over frames. cv2 has only the extremes, so the other peers are NumPy's."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
import strips

from operator_rows import Row, gray


@cache
def stack(count: int, dtype: str) -> Any:
    """Noisy 1080p frames of one scene."""
    noise = np.random.default_rng(0).integers(0, 32, (count, 1080, 1920), "uint8").astype(dtype)
    return (gray(1080, 1920, dtype) // 2 + noise * (257 if dtype == "uint16" else 1))[..., None]


def row(name: str, count: int, dtype: str, peer: Callable[[Any, Any], Any], within: float = 0) -> Row:
    def in_strips(parts: int, frames: Any, out: Any) -> strips.Action:
        actions = [partial(peer, frames[:, rows], out[rows]) for rows in strips.cuts(len(out), parts)]
        return strips.parallel(actions, lambda _: out)

    inputs = partial(stack, count, dtype)
    return Row(f"{name} of {count} {dtype}", name, inputs, cv2=peer, strips=in_strips, within=within)


def extreme(of_two: Callable[..., Any], frames: Any, out: Any) -> Any:
    of_two(frames[0], frames[1], out)
    for frame in frames[2:]:
        of_two(out, frame, out)
    return out


def into(function: Callable[[Any], Any], frames: Any, out: Any) -> Any:
    out[...] = function(frames)
    return out


def clipped_mean(frames: Any) -> Any:
    floats = frames.astype("float32", copy=False)
    inside = np.abs(floats - floats.mean(0)) <= 2.01 * floats.std(0)
    return (floats * inside).sum(0) / inside.sum(0)


ROWS = [
    row("min_frames", 16, "uint16", partial(extreme, cv2.min)),
    row("max_frames", 5, "uint8", partial(extreme, cv2.max)),
    row("max_frames", 16, "float32", partial(extreme, cv2.max)),
    row("argmax_frames", 16, "uint16", partial(into, partial(np.argmax, axis=0))),
    row("std_frames", 16, "uint8", partial(into, partial(np.std, axis=0, dtype="float32")), 1e-3),
    row("std_frames", 16, "float32", partial(into, partial(np.std, axis=0)), 1e-3),
    row("median_frames", 5, "uint8", partial(into, partial(np.median, axis=0))),
    row("median_frames", 16, "uint16", partial(into, partial(np.median, axis=0)), 1),
    row("median_frames", 16, "float32", partial(into, partial(np.median, axis=0))),
    row("clipped_mean_frames(2.01)", 16, "float32", partial(into, clipped_mean), 1.5),
]
