"""Pointwise operators and gradients."""

import cv2
import npp_calls as npp
import numpy as np

from operator_rows import Row, gray, rgb

ROWS = [
    Row(
        "gray",
        "gray",
        cv2=lambda src, out: cv2.cvtColor(src, cv2.COLOR_RGB2GRAY, out),
        npp=lambda calls, src, out: calls.add("RGBToGray_8u_C3C1R", src, out, npp.size(out)),
    ),
    Row(
        "sobel",
        "sobel(x)",
        gray,
        cv2=lambda src, out: cv2.Sobel(src, cv2.CV_16S, 1, 0, out),
        npp=lambda calls, src, out: calls.add(
            "FilterSobelVertBorder_8u16s_C1R", *npp.bordered(src, out), npp.MASK_3X3, npp.BORDER_REPLICATE
        ),
        halo=1,
    ),
    Row(
        "add",
        "add(in0, in1)",
        lambda: (rgb(), rgb()[::-1].copy()),
        cv2=lambda a, b, out: cv2.add(a, b, out),
        npp=lambda calls, a, b, out: calls.add("Add_8u_C3RSfs", a, b, out, npp.size(out), 0),
    ),
    Row(
        "threshold",
        "threshold(100)",
        gray,
        cv2=lambda src, out: cv2.threshold(src, 100, 255, cv2.THRESH_BINARY, out)[1],
        npp=lambda calls, src, out: calls.add("CompareC_8u_C1R", src, 100, out, npp.size(out), npp.CMP_GREATER),
    ),
    Row(
        "convert to f32",
        "convert(f32)",
        # cv2 has no Mat::convertTo. Of its calls that can stand in, this is the fastest.
        cv2=lambda src, out: cv2.add(src, np.zeros(4), out, dtype=cv2.CV_32F),
        npp=lambda calls, src, out: calls.add("Convert_8u32f_C3R", src, out, npp.size(out)),
    ),
    Row(
        "convert to u8",
        "convert(u8)",
        lambda: rgb(dtype="float32"),
        cv2=lambda src, out: cv2.convertScaleAbs(src, out),
        npp=lambda calls, src, out: calls.add("Convert_32f8u_C3R", src, out, npp.size(out), npp.ROUND_NEAR),
    ),
]
