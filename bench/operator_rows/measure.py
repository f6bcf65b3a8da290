"""Histograms, statistics and connected components."""

import ctypes
from functools import cache, partial
from typing import Any

import cv2
import npp_calls as npp
import numpy as np
import strips

import pixlane as pl
from operator_rows import Row, buffer, gray, rgb

_MASK = "gray | median(3) | adaptive_threshold(31, 10, invert=true) | open(3)"
_NORM_INF = 0


@cache
def mask() -> Any:
    return pl.Pipeline(_MASK, device="cpu")(rgb())


def cv2_histogram(src: Any, _: Any) -> Any:
    channels = range(src.shape[2] if src.ndim == 3 else 1)
    levels = np.iinfo(src.dtype).max + 1
    return np.column_stack([cv2.calcHist([src], [channel], None, [256], [0, levels]) for channel in channels])


def histogram_in_strips(count: int, src: Any, _: Any) -> strips.Action:
    return strips.parallel([partial(cv2_histogram, src[rows], None) for rows in strips.cuts(len(src), count)], sum)


def otsu_in_strips(count: int, src: Any, out: Any) -> strips.Action:
    """cv2 counts on one thread, and has no call that takes a histogram. Its `threshold` has threads of its own."""
    histogram = histogram_in_strips(count, src, None)

    def run() -> Any:
        counts = histogram().ravel().astype("float64")
        below, moment = counts.cumsum(), (counts * np.arange(256)).cumsum()
        between = (moment[-1] * below - moment * src.size) ** 2 / np.maximum(below * (src.size - below), 1)
        return cv2.threshold(src, int(between.argmax()), 255, cv2.THRESH_BINARY, out)[1]

    return run


def npp_histogram(calls: npp.Calls, src: Any, out: Any) -> None:
    name, size, levels = npp.kind(src), npp.size(src), np.iinfo(src.dtype).max + 1
    counts: Any = npp.pointer(out)
    bounds: Any = (257, 0, levels)
    if src.ndim == 3:
        counts = npp.host([npp.pointer(each).value for each in calls.empty((3, 256), "int32")], "uint64")
        bounds = [npp.host([each] * 3, "int32") for each in bounds]
    scratch = calls.scratch(f"HistogramEvenGetBufferSize_{name}R_Ctx", size, bounds[0], ...)
    calls.add(f"HistogramEven_{name}R", src, size, counts, *bounds, scratch)


def cv2_stats(src: Any, _: Any) -> Any:
    return np.array([src.size, *cv2.minMaxLoc(src)[:2], *np.ravel(cv2.meanStdDev(src))])


def stats_in_strips(count: int, src: Any, _: Any) -> strips.Action:
    def joined(parts: list[Any]) -> Any:
        sizes, least, most, means, deviations = np.transpose(parts)
        mean = sizes @ means / src.size
        variance = sizes @ (deviations**2 + (means - mean) ** 2) / src.size
        return np.array([src.size, least.min(), most.max(), mean, variance**0.5])

    return strips.parallel([partial(cv2_stats, src[rows], None) for rows in strips.cuts(len(src), count)], joined)


def npp_stats(calls: npp.Calls, src: Any, _: Any) -> None:
    name, size = npp.kind(src), npp.size(src)
    least, most, mean, deviation = (npp.pointer(calls.empty((1,), "float64")) for _ in range(4))
    calls.add(
        f"MinMax_{name}R", src, size, least, most, calls.scratch(f"MinMaxGetBufferHostSize_{name}R_Ctx", size, ...)
    )
    scratch = calls.scratch(f"MeanStdDevGetBufferHostSize_{name}R_Ctx", size, ...)
    calls.add(f"Mean_StdDev_{name}R", src, size, scratch, mean, deviation)


def npp_label(calls: npp.Calls, src: Any, _: Any) -> None:
    """It numbers the background's components too, and measures none."""
    size, labels = npp.size(src), calls.empty(src.shape, "uint32")
    scratch = calls.scratch("LabelMarkersUFGetBufferSize_32u_C1R", size, ...)
    calls.add("LabelMarkersUF_8u32u_C1R", src, labels, size, _NORM_INF, scratch)
    scratch = calls.scratch("CompressMarkerLabelsGetBufferSize_32u_C1R", src.size, ...)
    calls.add("CompressMarkerLabelsUF_32u_C1IR", labels, size, src.size, ctypes.pointer(ctypes.c_int()), scratch)


def cv2_components(src: Any, _: Any) -> Any:
    return cv2.connectedComponentsWithStats(src, buffer(src.shape, "int32"))


def cv2_mask(src: Any, out: Any) -> Any:
    between = buffer(out.shape, number=1)
    cv2.medianBlur(cv2.cvtColor(src, cv2.COLOR_RGB2GRAY, between), 3, out)
    cv2.adaptiveThreshold(out, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 10, between)
    return cv2.morphologyEx(between, cv2.MORPH_OPEN, np.ones((3, 3), "uint8"), out)


def cv2_parts(src: Any, out: Any) -> Any:
    return cv2_components(cv2_mask(src, buffer(src.shape[:2])), out)


def parts_in_strips(count: int, src: Any, out: Any) -> strips.Action:
    masked = strips.by_rows(cv2_mask, count, [src], buffer(src.shape[:2]), halo=1 + 15 + 2)
    return lambda: cv2_components(masked(), out)


ROWS = [
    Row("histogram", "histogram", gray, cv2=cv2_histogram, strips=histogram_in_strips, npp=npp_histogram),
    Row("histogram rgb", "histogram", cv2=cv2_histogram, strips=histogram_in_strips, npp=npp_histogram, within=None),
    Row(
        "histogram u16",
        "histogram",
        lambda: gray(dtype="uint16"),
        cv2=cv2_histogram,
        strips=histogram_in_strips,
        npp=npp_histogram,
    ),
    Row("stats", "stats", gray, cv2=cv2_stats, strips=stats_in_strips, npp=npp_stats, within=None),
    Row(
        "stats f32",
        "stats",
        lambda: gray(dtype="float32"),
        cv2=cv2_stats,
        strips=stats_in_strips,
        npp=npp_stats,
        within=None,
    ),
    Row(
        "threshold(otsu)",
        "threshold(otsu)",
        gray,
        cv2=lambda src, out: cv2.threshold(src, 0, 255, cv2.THRESH_OTSU, out)[1],
        strips=otsu_in_strips,
    ),
    Row(
        "label",
        "label",
        mask,
        cv2=lambda src, out: cv2.connectedComponents(src, out.view("int32")),
        npp=npp_label,
        within=None,
        halo=None,
    ),
    Row("components", "components", mask, cv2=cv2_components, npp=npp_label, within=None, halo=None, allocates=True),
    Row(
        "example 2: parts", f"{_MASK} | components", cv2=cv2_parts, strips=parts_in_strips, within=None, allocates=True
    ),
]
