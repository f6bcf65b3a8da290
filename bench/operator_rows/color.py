"""Colour spaces, YUV for an encoder, and contrast."""

from functools import partial
from typing import Any

import cv2
import npp_calls as npp

from operator_rows import Row, gray, rgb


def conversion(text: str, code: int, inputs: Any = rgb, npp_name: str = "", within: float = 0, name: str = "") -> Row:
    return Row(
        text + name,
        text,
        inputs,
        cv2=lambda src, out: cv2.cvtColor(src, code, out),
        npp=(lambda calls, src, out: calls.add(npp_name, src, out, npp.size(out))) if npp_name else None,
        within=within,
    )


def converted(code: int) -> Any:
    return cv2.cvtColor(rgb(), code)


def fractions() -> Any:
    return rgb(dtype="float32") / 255


def clahe(name: str, inputs: Any) -> Row:
    peer = cv2.createCLAHE(2, (8, 8))
    return Row(name, "clahe(2)", inputs, cv2=lambda src, out: peer.apply(src, out), halo=None)


ROWS = [
    conversion("hsv", cv2.COLOR_RGB2HSV, npp_name="RGBToHSV_8u_C3R"),
    conversion("hsv", cv2.COLOR_RGB2HSV, fractions, within=0.01, name=", f32"),
    conversion("from_hsv", cv2.COLOR_HSV2RGB, partial(converted, cv2.COLOR_RGB2HSV), "HSVToRGB_8u_C3R", 1),
    conversion("lab", cv2.COLOR_RGB2Lab, npp_name="BGRToLab_8u_C3R"),
    conversion("lab", cv2.COLOR_RGB2Lab, fractions, within=0.5, name=", f32"),
    conversion("from_lab", cv2.COLOR_Lab2RGB, partial(converted, cv2.COLOR_RGB2Lab), "LabToBGR_8u_C3R"),
    Row("to_i420", "to_i420", cv2=lambda src, out: cv2.cvtColor(src, cv2.COLOR_RGB2YUV_I420, out), halo=None),
    Row("to_nv12, the mean's chroma", "to_nv12(chroma=mean)"),
    Row("equalize", "equalize", gray, cv2=lambda src, out: cv2.equalizeHist(src, out), halo=None),
    clahe("clahe", gray),
    clahe("clahe, u16", partial(gray, dtype="uint16")),
]
