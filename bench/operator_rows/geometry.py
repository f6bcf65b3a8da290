"""Operators that move pixels."""

from functools import partial

import cv2
import npp_calls as npp

from operator_rows import Row, gray, rgb


def resize(name: str, method: str, size: tuple[int, int], inputs: partial, within: float = 0) -> Row:
    """cv2 gets its fastest linear method, which is not the exact one."""
    cv2_method, npp_method = {"linear": (cv2.INTER_LINEAR, npp.INTER_LINEAR)}[method]
    return Row(
        f"resize {method} {name}",
        f"resize({size[0]}, {size[1]})",
        inputs,
        cv2=lambda src, out: cv2.resize(src, size, out, interpolation=cv2_method),
        npp=lambda calls, src, out: calls.add(
            f"Resize_{npp.kind(src)}R", src, npp.size(src), npp.rect(src), out, npp.size(out), npp.rect(out), npp_method
        ),
        within=within,
    )


ROWS = [
    resize("to 1080p", "linear", (1920, 1080), partial(rgb), 1),
    resize("to 1440p", "linear", (2560, 1440), partial(rgb), 1),
    resize("to 1440p, gray", "linear", (2560, 1440), partial(gray), 1),
    resize("to 1440p, f32", "linear", (2560, 1440), partial(rgb, dtype="float32"), 0.1),
    resize("1080p to 4K", "linear", (3840, 2160), partial(rgb, 1080, 1920), 1),
]
