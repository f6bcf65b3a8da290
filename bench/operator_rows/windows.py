"""Means, medians and extremes over a window."""

import ctypes
from functools import partial
from typing import Any

import cv2
import npp_calls as npp

from operator_rows import Row, gray, rgb

IMAGES = {
    "gray": gray,
    "rgb": rgb,
    "gray u16": partial(gray, dtype="uint16"),
    "gray f32": partial(gray, dtype="float32"),
}


def window(size: int) -> tuple[npp.NppiSize, npp.NppiPoint]:
    return npp.NppiSize(size, size), npp.NppiPoint(size // 2, size // 2)


def box(size: int, image: str, within: float = 0) -> Row:
    def with_npp(calls: npp.Calls, src: Any, out: Any) -> None:
        name, arguments = f"_{npp.kind(src)}R", (*npp.bordered(src, out), *window(size), npp.BORDER_REPLICATE)
        if size < 31:
            return calls.add(f"FilterBoxBorder{name}", *arguments)
        # NPP's call for large windows.
        channels = src.shape[2] if src.ndim == 3 else 1
        scratch = calls.scratch("FilterBoxBorderAdvancedGetDeviceBufferSize_64", npp.size(out), channels, ...)
        return calls.add(f"FilterBoxBorderAdvanced{name}", *arguments, scratch)

    return Row(
        f"box {size}, {image}",
        f"box({size}, border=replicate)",
        IMAGES[image],
        cv2=lambda src, out: cv2.blur(src, (size, size), out, borderType=cv2.BORDER_REPLICATE),
        npp=with_npp,
        within=within,
        halo=size // 2,
    )


def gaussian(arguments: str, size: int, sigma: float, within: float | None = 0) -> Row:
    return Row(
        f"gaussian({arguments})",
        f"gaussian({arguments})",
        cv2=lambda src, out: cv2.GaussianBlur(src, (size, size), sigma, out),
        within=within,
        halo=size // 2,
    )


def median(size: int, image: str) -> Row:
    def with_npp(calls: npp.Calls, src: Any, out: Any) -> None:
        query = f"FilterMedianBorderGetBufferSize_{npp.kind(src)}R_Ctx"
        scratch = calls.scratch(query, npp.size(out), window(size)[0], ..., npp.BORDER_REPLICATE)
        name = f"FilterMedianBorder_{npp.kind(src)}R"
        calls.add(name, *npp.bordered(src, out), *window(size), scratch, npp.BORDER_REPLICATE)

    return Row(
        f"median {size}, {image}",
        f"median({size})",
        IMAGES[image],
        cv2=lambda src, out: cv2.medianBlur(src, size, out),
        # With NPP 13.0, the rows of larger sizes end in an illegal address.
        npp=with_npp if size < 15 else None,
        halo=size // 2,
    )


def bilateral(size: int, image: str) -> Row:
    return Row(
        f"bilateral {size}, {image}",
        f"bilateral(30, 3, size={size})",
        IMAGES[image],
        cv2=lambda src, out: cv2.bilateralFilter(src, size, 30, 3, out),
        within=1,
        halo=None,
    )


def morphology(operator: str, size: int, shape: str, image: str) -> Row:
    cv2_shape = {"rectangle": cv2.MORPH_RECT, "cross": cv2.MORPH_CROSS, "ellipse": cv2.MORPH_ELLIPSE}[shape]
    mask = cv2.getStructuringElement(cv2_shape, (size, size))
    steps = {"open": ["Erode", "Dilate"], "close": ["Dilate", "Erode"]}.get(operator, [operator.title()])

    def with_npp(calls: npp.Calls, src: Any, out: Any) -> None:
        images = [src, *(calls.empty(src.shape, src.dtype) for _ in steps[1:]), out]
        for step, source, result in zip(steps, images, images[1:], strict=False):
            if (size, shape) == (3, "rectangle"):
                calls.add(f"{step}3x3Border_{npp.kind(src)}R", *npp.bordered(source, result), npp.BORDER_REPLICATE)
            else:
                arguments = (npp.pointer(calls.upload(mask)), *window(size), npp.BORDER_REPLICATE)
                calls.add(f"{step}Border_{npp.kind(src)}R", *npp.bordered(source, result), *arguments)

    return Row(
        f"{operator} {size} {shape}, {image}",
        f"{operator}({size}, {shape})",
        IMAGES[image],
        cv2=lambda src, out: cv2.morphologyEx(src, getattr(cv2, f"MORPH_{operator.upper()}"), mask, out),
        npp=with_npp,
        halo=size // 2 * len(steps),
    )


def adaptive_threshold(size: int, method: str) -> Row:
    cv2_method = getattr(cv2, f"ADAPTIVE_THRESH_{method.upper()}_C")

    def with_npp(calls: npp.Calls, src: Any, out: Any) -> None:
        arguments = (window(size)[0], ctypes.c_float(5), 255, 0, npp.BORDER_REPLICATE)
        calls.add("FilterThresholdAdaptiveBoxBorder_8u_C1R", *npp.bordered(src, out), *arguments)

    return Row(
        f"adaptive threshold {size} {method}",
        f"adaptive_threshold({size}, 5, {method})",
        gray,
        cv2=lambda src, out: cv2.adaptiveThreshold(src, 255, cv2_method, cv2.THRESH_BINARY, size, 5, out),
        npp=with_npp if method == "mean" else None,
        within=0 if method == "mean" else None,
        halo=size // 2,
    )


ROWS = [
    gaussian("size=5", 5, 0),
    gaussian("size=5, sigma=1.2", 5, 1.2),
    *(gaussian(f"sigma={sigma}", size, sigma) for sigma, size in ((0.4, 3), (1, 7), (1.5, 11), (2.4, 15))),
    # Beyond size 31, cv2's weights of 8 bits are some levels off.
    *(gaussian(f"size={size}", size, 0, 8) for size in (33, 55, 121)),
    *(gaussian(f"sigma={sigma}, method=boxes", 6 * sigma + 1, sigma, 20) for sigma in (5, 20)),
    *(box(size, "gray") for size in (3, 7, 15, 31, 63)),
    box(255, "gray", 1),
    box(5, "rgb"),
    box(15, "rgb"),
    box(15, "gray u16", 1),
    box(5, "gray f32", 0.01),
    box(31, "gray f32", 0.01),
    *(median(size, image) for size in (3, 5) for image in IMAGES),
    *(median(size, "gray") for size in (7, 13, 15, 51)),
    median(9, "rgb"),
    *(bilateral(size, image) for size, image in ((5, "gray"), (9, "gray"), (9, "rgb"), (5, "gray f32"))),
    *(morphology("erode", 3, "rectangle", image) for image in IMAGES),
    *(morphology("erode", size, "rectangle", "gray") for size in (5, 9, 15, 63)),
    morphology("dilate", 15, "rectangle", "rgb"),
    morphology("dilate", 15, "rectangle", "gray f32"),
    morphology("dilate", 3, "cross", "gray"),
    *(morphology("dilate", size, "ellipse", "gray") for size in (5, 9, 31)),
    morphology("open", 3, "rectangle", "gray"),
    morphology("close", 7, "ellipse", "gray"),
    *(adaptive_threshold(size, method) for size in (11, 51) for method in ("mean", "gaussian")),
]
