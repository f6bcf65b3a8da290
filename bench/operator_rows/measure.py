"""Histograms, statistics and connected components."""

import ctypes
from functools import cache
from typing import Any

import cv2
import npp_calls as npp
import numpy as np

import pixlane as pl
from operator_rows import HEIGHT, WIDTH, Row, buffer, gray, rgb

_MASK = "gray | median(3) | adaptive_threshold(31, 10, invert=true) | open(3)"
_NORM_INF = 0


@cache
def mask() -> Any:
    return pl.Pipeline(_MASK, device="cpu")(rgb())


def cv2_histogram(src: Any, _: Any) -> Any:
    channels = range(src.shape[2] if src.ndim == 3 else 1)
    levels = np.iinfo(src.dtype).max + 1
    return np.column_stack([cv2.calcHist([src], [channel], None, [256], [0, levels]) for channel in channels])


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


def cv2_parts(src: Any, out: Any) -> Any:
    first, second = (buffer((HEIGHT, WIDTH), number=number) for number in range(2))
    cv2.medianBlur(cv2.cvtColor(src, cv2.COLOR_RGB2GRAY, first), 3, second)
    cv2.adaptiveThreshold(second, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 10, first)
    return cv2_components(cv2.morphologyEx(first, cv2.MORPH_OPEN, np.ones((3, 3), "uint8"), second), out)


ROWS = [
    Row("histogram", "histogram", gray, cv2=cv2_histogram, npp=npp_histogram),
    Row("histogram rgb", "histogram", cv2=cv2_histogram, npp=npp_histogram, within=None),
    Row("histogram u16", "histogram", lambda: gray(dtype="uint16"), cv2=cv2_histogram, npp=npp_histogram),
    Row("stats", "stats", gray, cv2=cv2_stats, npp=npp_stats, within=None),
    Row("stats f32", "stats", lambda: gray(dtype="float32"), cv2=cv2_stats, npp=npp_stats, within=None),
    Row(
        "threshold(otsu)",
        "threshold(otsu)",
        gray,
        cv2=lambda src, out: cv2.threshold(src, 0, 255, cv2.THRESH_OTSU, out)[1],
    ),
    Row(
        "label",
        "label",
        mask,
        cv2=lambda src, out: cv2.connectedComponents(src, out.view("int32")),
        npp=npp_label,
        within=None,
    ),
    Row("components", "components", mask, cv2=cv2_components, npp=npp_label, within=None, allocates=True),
    Row("example 2: parts", f"{_MASK} | components", cv2=cv2_parts, within=None, allocates=True),
]
