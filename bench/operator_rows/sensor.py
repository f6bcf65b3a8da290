"""From a sensor's samples to a picture."""

import ctypes
from functools import cache, partial
from typing import Any

import cv2
import npp_calls as npp
import numpy as np
import strips

from operator_rows import Row, buffer, gray, rgb

SENSOR = (3000, 4000)
BAYER_RGGB = 1


@cache
def mosaic(bits: int) -> Any:
    """The photo as an RGGB sensor sees it."""
    colours = rgb(*SENSOR)
    samples = colours[..., 1].copy()
    samples[::2, ::2], samples[1::2, 1::2] = colours[::2, ::2, 0], colours[1::2, 1::2, 2]
    return samples if bits == 8 else samples.astype("uint16") << (bits - 8)


@cache
def calibrated(bits: int) -> tuple[Any, Any, Any]:
    """A raw frame with a dark signal and vignetting, its dark frame, and its flat."""
    white, clean = 2**bits - 1, mosaic(bits)
    dark = np.random.default_rng(1).integers(white // 64, white // 32, SENSOR)
    y, x = np.ogrid[-1 : 1 : SENSOR[0] * 1j, -1 : 1 : SENSOR[1] * 1j]
    gain = 0.9 - 0.15 * (x * x + y * y)
    raw, dark, flat = (each.astype(clean.dtype) for each in (dark + gain * clean, dark, dark + gain * white))
    return raw, dark, flat


@cache
def flat_less_dark(bits: int) -> Any:
    """The peers get this ready-made, since it is the same for every frame."""
    _, dark, flat = calibrated(bits)
    return flat - dark


@cache
def gamma_table(bits: int) -> Any:
    linear = np.minimum(np.arange(256 if bits == 8 else 65536) / (2**bits - 1), 1)
    return np.rint(255 * linear ** (1 / 2.2)).astype("uint8")


def cv2_flat_field(bits: int, raw: Any, dark: Any, gain: Any, out: Any) -> Any:
    return cv2.divide(cv2.subtract(raw, dark, out), gain, out, scale=2**bits - 1)


def with_flat_less_dark(bits: int, call: Any, halo: int = 0) -> dict[str, Any]:
    """A row's `cv2` and `strips`, for a call that takes that in place of the flat."""
    return {
        "cv2": lambda raw, dark, _, out: call(raw, dark, flat_less_dark(bits), out),
        "strips": lambda count, raw, dark, _, out: strips.by_rows(
            call, count, (raw, dark, flat_less_dark(bits)), out, halo
        ),
    }


def npp_flat_field(bits: int, calls: npp.Calls, raw: Any, dark: Any, _flat: Any, out: Any) -> None:
    """NPP scales by powers of two only."""
    signal = calls.empty(raw.shape, raw.dtype)
    calls.add(f"Sub_{npp.kind(raw)}RSfs", dark, raw, signal, npp.size(raw), 0)
    calls.add(f"Div_{npp.kind(raw)}RSfs", calls.upload(flat_less_dark(bits)), signal, out, npp.size(raw), -bits)


def npp_demosaic(calls: npp.Calls, src: Any, out: Any) -> None:
    calls.add(f"CFAToRGB_{npp.kind(src)}C3R", src, npp.size(src), npp.rect(src), out, BAYER_RGGB, 0)


def npp_table(table: Any, bits: int, calls: npp.Calls, src: Any, out: Any) -> None:
    """All channels as one."""
    src, out = src.reshape(len(src), -1), out.reshape(len(out), -1)
    name = "LUTPalette_8u_C1R" if bits == 8 else "LUTPalette_16u8u_C1R"
    calls.add(name, src, out, npp.size(out), npp.pointer(calls.upload(table)), bits)


def demosaic(bits: int, method: str) -> Row:
    """cv2 has no Malvar; its edge-aware method is the next better than bilinear."""
    code = cv2.COLOR_BayerBG2RGB if method == "bilinear" else cv2.COLOR_BayerBG2RGB_EA
    return Row(
        f"demosaic {method}, {bits} bits",
        f"demosaic(bayerrg, {method})",
        partial(mosaic, bits),
        cv2=lambda src, out: cv2.cvtColor(src, code, out),
        npp=npp_demosaic,
        within=0 if method == "bilinear" else None,
        halo=None,
    )


def flat_field(bits: int) -> Row:
    return Row(
        f"flat field, {bits} bits",
        f"flat_field(in1, in2, level={2**bits - 1})",
        partial(calibrated, bits),
        **with_flat_less_dark(bits, partial(cv2_flat_field, bits)),
        npp=partial(npp_flat_field, bits),
        within=1,
    )


def table_for_each_channel() -> Row:
    tables = np.random.default_rng(1).integers(0, 256, (256, 3), "uint8")

    def with_npp(calls: npp.Calls, src: Any, out: Any) -> None:
        pointers = (ctypes.c_void_p * 3)(*(npp.pointer(calls.upload(table)) for table in tables.T))
        calls.add("LUTPalette_8u_C3R", src, out, npp.size(out), pointers, 8)

    return Row(
        "lut for each channel",
        f"lut({tables.tolist()})",
        cv2=lambda src, out: cv2.LUT(src, tables[:, None], out),
        npp=with_npp,
    )


def bayer_chain(bits: int) -> Row:
    white, small = 2**bits - 1, (SENSOR[1] // 4, SENSOR[0] // 4)
    colour = (*SENSOR, 3)

    def with_cv2(raw: Any, dark: Any, gain: Any, out: Any) -> Any:
        even = cv2_flat_field(bits, raw, dark, gain, buffer(raw.shape, raw.dtype.name))
        linear = cv2.cvtColor(even, cv2.COLOR_BayerBG2RGB, buffer((*raw.shape, 3), raw.dtype.name))
        bright = cv2.LUT(linear, gamma_table(bits), buffer(linear.shape, number=1))
        return cv2.resize(bright, out.shape[1::-1], out, interpolation=cv2.INTER_AREA)

    def with_npp(calls: npp.Calls, raw: Any, dark: Any, flat: Any, out: Any) -> None:
        even, linear, bright = calls.empty(SENSOR, raw.dtype), calls.empty(colour, raw.dtype), calls.empty(colour)
        npp_flat_field(bits, calls, raw, dark, flat, even)
        npp_demosaic(calls, even, linear)
        npp_table(gamma_table(bits), bits, calls, linear, bright)
        whole = (bright, npp.size(bright), npp.rect(bright))
        calls.add("Resize_8u_C3R", *whole, out, npp.size(out), npp.rect(out), npp.INTER_SUPER)

    return Row(
        f"Bayer chain, {bits} bits",
        f"flat_field(in1, in2, level={white}) | demosaic(bayerrg) | gamma(2.2, white={white}, type=u8)"
        f" | resize({small[0]}, {small[1]}, area)",
        partial(calibrated, bits),
        **with_flat_less_dark(bits, with_cv2, halo=1),
        npp=with_npp,
        within=1,
    )


ROWS = [
    *(demosaic(bits, method) for method in ("bilinear", "malvar") for bits in (8, 12)),
    flat_field(8),
    flat_field(12),
    Row(
        "gamma",
        "gamma(2.2)",
        cv2=lambda src, out: cv2.LUT(src, gamma_table(8), out),
        npp=partial(npp_table, gamma_table(8), 8),
    ),
    Row(
        "gamma, 12 bits to 8",
        "gamma(2.2, white=4095, type=u8)",
        partial(mosaic, 12),
        cv2=lambda src, out: cv2.LUT(src, gamma_table(12), out),
        npp=partial(npp_table, gamma_table(12), 12),
    ),
    Row(
        "gamma, f32",
        "gamma(2.2)",
        lambda: gray(dtype="float32") / 255,
        cv2=lambda src, out: cv2.pow(src, 1 / 2.2, out),
        within=1e-5,
    ),
    table_for_each_channel(),
    bayer_chain(8),
    bayer_chain(12),
]
