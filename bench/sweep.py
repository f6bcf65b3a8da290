"""Finds slow corners: times operators over their arguments and over many forms of image, and draws a heat map.

A cell is pixlane's time over that of a streaming pass on as many bytes. It is listed if cv2 is faster, or if it costs
over 1.5 times its neighbour beyond what the arithmetic explains. Each time is the least of several calls.
"""

import argparse
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import matplotlib.pyplot as plt
import numpy as np
import operator_timing as timing
import photo
from matplotlib.colors import LogNorm

import pixlane as pl

STEP = 1.5
CALLS, CELL_SECONDS = 3, 0.01
FULL_HD = (1080, 1920)


class Form(NamedTuple):
    dtype: str
    channels: int
    like: str | None = None
    """The form whose samples should cost about as much."""
    size: tuple[int, ...] = FULL_HD
    layout: str = "hwc"


FORMS = {
    "u8 x1": Form("uint8", 1),
    "u8 x2": Form("uint8", 2, "u8 x1"),
    "u8 x3": Form("uint8", 3, "u8 x1"),
    "u8 x4": Form("uint8", 4, "u8 x3"),
    "u16 x1": Form("uint16", 1),
    "u16 x3": Form("uint16", 3, "u16 x1"),
    "i16 x1": Form("int16", 1, "u16 x1"),
    "f32 x1": Form("float32", 1),
    "f32 x3": Form("float32", 3, "f32 x1"),
    "u8 planes": Form("uint8", 3, "u8 x3", layout="chw"),
    "f32 planes": Form("float32", 3, "f32 x3", layout="chw"),
    "odd": Form("uint8", 3, "u8 x3", (1079, 1921)),
    "narrow": Form("uint8", 3, "u8 x3", (32400, 64)),
    "low": Form("uint8", 3, "u8 x3", (64, 32400)),
    "500 small": Form("uint8", 3, "u8 x3", (500, 64, 64)),
}


@dataclass
class Series:
    text: str
    """With `{}` for each of the `values`."""
    values: Sequence[Any] = ("",)
    peer: Callable[[Any, Any, Any], Any] | None = None
    """`peer(image, value, out)`."""
    work: Callable[[Any], float] = lambda _: 1
    """How the arithmetic grows with the value."""


def _weights(size: int) -> Any:
    return np.random.default_rng(0).integers(1, 10, (size, size))


def _turn(degrees: float) -> Any:
    """It turns narrow and low images out of view, so their cells show what the border costs."""
    return cv2.getRotationMatrix2D((32, 32), degrees, 1)


def _resized(method: str, code: int) -> Series:
    return Series(
        f"resize(scale={{}}, method={method})",
        (0.2, 0.25, 0.37, 0.5, 2 / 3, 0.9, 1.5),
        lambda a, _, out: cv2.resize(a, out.shape[1::-1], out, interpolation=code),
        lambda scale: scale + scale**2,
    )


def _window(text: str, sizes: Sequence[int], peer: Callable[[Any, int, Any], Any], power: float) -> Series:
    return Series(text, sizes, peer, lambda size: size**power)


SERIES = [
    Series("add(10)", peer=lambda a, _, out: cv2.add(a, (10,) * 4, out)),
    Series("threshold(100)"),
    Series("f32(in) * 0.5 + 1"),
    Series("gray", peer=lambda a, _, out: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY, out)),
    Series("hsv", peer=lambda a, _, out: cv2.cvtColor(a, cv2.COLOR_RGB2HSV, out)),
    Series("lab", peer=lambda a, _, out: cv2.cvtColor(a, cv2.COLOR_RGB2Lab, out)),
    Series("gamma(2.2)"),
    Series("flip(x)", peer=lambda a, _, out: cv2.flip(a, 1, out)),
    Series("rotate90", peer=lambda a, _, out: cv2.rotate(a, cv2.ROTATE_90_CLOCKWISE, out)),
    Series("stats", peer=lambda a, *_: (cv2.meanStdDev(a), cv2.minMaxLoc(a.reshape(len(a), -1)))),
    Series("histogram"),
    Series("equalize", peer=lambda a, _, out: cv2.equalizeHist(a, out)),
    Series("clahe(2)", peer=lambda a, _, out: cv2.createCLAHE(2).apply(a, out)),
    Series(
        "sobel(x)", peer=lambda a, _, out: cv2.Sobel(a, -1 if out.dtype == a.dtype else out.itemsize + 1, 1, 0, out)
    ),
    Series("canny(50, 150)", peer=lambda a, _, out: cv2.Canny(a, 50, 150, out)),
    _window(
        "gaussian(sigma=9, size={})",
        (3, 5, 7, 11, 15, 21, 31, 33, 55),
        lambda a, n, out: cv2.GaussianBlur(a, (n, n), 9, out),
        1,
    ),
    Series("gaussian(sigma={}, method=boxes)", (5, 10, 20)),
    _window("box({})", (3, 5, 7, 15, 17, 31, 63), lambda a, n, out: cv2.blur(a, (n, n), out), 0),
    _window("erode({})", (3, 5, 9, 15, 31), lambda a, n, out: cv2.erode(a, np.ones((n, n), "uint8"), out), 0.5),
    _window(
        "erode({}, ellipse)",
        (5, 9, 15, 25, 33),
        lambda a, n, out: cv2.erode(a, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (n, n)), out),
        1,
    ),
    _window("median({})", (3, 5, 7, 9, 11, 13, 15), lambda a, n, out: cv2.medianBlur(a, n, out), 2),
    _window("bilateral(30, 3, size={})", (3, 5), lambda a, n, out: cv2.bilateralFilter(a, n, 30, 3, out), 2),
    Series(
        "filter({}, divisor=300)",
        [_weights(size) for size in (3, 5, 7, 9)],
        lambda a, weights, out: cv2.filter2D(a, -1, weights / 300, out),
        np.size,
    ),
    _resized("linear", cv2.INTER_LINEAR),
    _resized("area", cv2.INTER_AREA),
    _resized("cubic", cv2.INTER_CUBIC),
    Series("warp({})", [_turn(0.5), _turn(20)], lambda a, m, out: cv2.warpAffine(a, m, out.shape[1::-1], out)),
]


class Cell(NamedTuple):
    seconds: float
    limit: float
    peer: float
    samples: int


@cache
def image_of(form: Form) -> Any:
    *frames, height, width = form.size
    rgb = photo.mirrored(photo.DEFAULT, math.prod([*frames, height]), width).reshape(*form.size, 3)
    image = np.concatenate([rgb, rgb], -1)[..., : form.channels].astype(form.dtype)
    image = image * image.dtype.type(100 if "16" in form.dtype else 1)
    return np.ascontiguousarray(image.transpose(2, 0, 1) if form.layout == "chw" else image.squeeze())


def least_seconds(call: timing.Action) -> float:
    times: list[float] = []
    while len(times) < CALLS or sum(times) < CELL_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


class Timer:
    """Times pipelines on one device, on data that is there."""

    def __init__(self, device: str, threads: int) -> None:
        self._options: dict[str, Any] = {"device": device, "threads": threads}
        self._gpu = timing.Gpu() if device == "cuda" else None
        self._limits: dict[int, float] = {}
        self.has_peer = device == "cpu" and threads == 1

    def time(self, text: str, image: Any, layout: str = "hwc") -> tuple[float, Any]:
        pipeline = pl.Pipeline(text, **self._options)
        if self._gpu:
            import cupy

            image = cupy.array(image)
        view = pl.view(image, layout=layout)
        out = pipeline(view)

        def call() -> None:
            pipeline(view, out=out)

        return (self._gpu.time([call], 3)["median_ms"] / 1e3 if self._gpu else least_seconds(call)), out

    def limit(self, moved: int) -> float:
        rows = max(moved // (2 << 14), 1)
        if rows not in self._limits:
            self._limits[rows] = self.time("add(1)", np.ones((rows, 1 << 14), "uint8"))[0]
        return self._limits[rows]


def cell_of(timer: Timer, series: Series, value: Any, form: Form) -> Cell | None:
    """None where the operator does not take the form."""
    image = image_of(form)
    try:
        seconds, out = timer.time(series.text.format(np.array(value).tolist()), image, form.layout)
    except pl.TypeError:
        return None
    peer, theirs = math.inf, series.peer
    if theirs and timer.has_peer and form.layout == "hwc" and len(form.size) == 2:
        try:
            peer = least_seconds(lambda: theirs(image, value, out))
        except cv2.error:
            peer = math.inf
    return Cell(seconds, timer.limit(image.nbytes + out.nbytes), peer, image.size)


def corners(series: Series, rows: list[dict[str, Cell]]) -> Iterator[tuple[int, str, str]]:
    """The row, the form and the complaint of each. A cell near the streaming pass has none."""
    for index, row in enumerate(rows):
        for name, cell in row.items():
            if cell.seconds < STEP * cell.limit:
                continue
            if cell.peer < cell.seconds:
                yield index, name, f"{cell.seconds / cell.peer:.1f} times cv2's time"
            like = row.get(FORMS[name].like or "")
            if like and (step := cell.seconds / cell.samples / (like.seconds / like.samples)) > STEP:
                yield index, name, f"{step:.1f} times the time for a sample of {FORMS[name].like}"
            if index > 0:
                growth = max(series.work(series.values[index]) / series.work(series.values[index - 1]), 1)
                if (step := cell.seconds / rows[index - 1][name].seconds / growth) > STEP:
                    yield index, name, f"{step:.1f} times the row above, beyond the arithmetic"


def label_of(series: Series, index: int) -> str:
    value = series.values[index]
    if isinstance(value, np.ndarray):
        is_matrix = value.shape == (2, 3)
        value = f"{np.degrees(np.arcsin(value[0, 1])):g} degrees" if is_matrix else "{}x{}".format(*value.shape)
    return series.text.format(f"{value:.2g}" if isinstance(value, float) else value)


def draw(rows: dict[str, dict[str, Cell]], listed: set[tuple[str, str]], path: Path) -> None:
    grid = np.array(
        [[row[name].seconds / row[name].limit if name in row else np.nan for name in FORMS] for row in rows.values()]
    )
    figure, axes = plt.subplots(figsize=(10, 1.5 + 0.2 * len(rows)), layout="constrained")
    axes.imshow(grid, cmap="YlOrRd", norm=LogNorm(1, 200), aspect="auto")
    for (y, x), ratio in np.ndenumerate(grid):
        weight = "bold" if (list(rows)[y], list(FORMS)[x]) in listed else "normal"
        if not np.isnan(ratio):
            axes.text(x, y, f"{ratio:.{int(ratio < 10)}f}", ha="center", va="center", fontsize=7, weight=weight)
    axes.set_xticks(range(len(FORMS)), FORMS, rotation=45, ha="left")
    axes.set_yticks(range(len(rows)), rows, fontsize=8)
    axes.xaxis.tick_top()
    axes.set_xlabel("time over that of a streaming pass; listed cells are bold")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="only the pipelines that match one of these regular expressions")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"], help="cuda needs CuPy")
    parser.add_argument("--threads", type=int, default=1, help="cv2 is raced only on one")
    parser.add_argument("--picture", type=Path, help="where to write the heat map")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    timer = Timer(options.device, options.threads)
    drawn, listed = {}, set()
    for series in (each for each in SERIES if re.search("|".join(options.patterns), each.text)):
        rows = [
            {name: cell for name, form in FORMS.items() if (cell := cell_of(timer, series, value, form))}
            for value in series.values
        ]
        drawn |= {label_of(series, index): row for index, row in enumerate(rows)}
        for index, name, complaint in corners(series, rows):
            listed.add((label_of(series, index), name))
            print(
                f"{label_of(series, index):38} {name:11} {1e3 * rows[index][name].seconds:7.2f} ms  {complaint}",
                flush=True,
            )
    print(f"{len(listed)} of {sum(map(len, drawn.values()))} cells are listed")
    if options.picture:
        draw(drawn, listed, options.picture)


if __name__ == "__main__":
    main()
