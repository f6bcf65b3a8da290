"""Operators on `i16`, such as a gradient."""

from functools import cache
from typing import Any

import cv2
import numpy as np

import pixlane as pl
from operator_rows import Row, gray
from operator_rows.measure import cv2_stats, stats_in_strips


@cache
def gradient() -> Any:
    return pl.sobel(gray(), "x", device="cpu")


_SQUARE = np.ones((5, 5), "uint8")

ROWS = [
    Row("stats", "stats", gradient, cv2=cv2_stats, strips=stats_in_strips, within=None),
    Row("erode(5)", "erode(5)", gradient, cv2=lambda src, out: cv2.erode(src, _SQUARE, out), halo=2),
    Row("box(15)", "box(15)", gradient, cv2=lambda src, out: cv2.blur(src, (15, 15), out), halo=7, within=1),
]
