"""Operators that move pixels or mix their channels."""

import math
from collections.abc import Callable
from ctypes import c_double
from functools import cache, partial
from typing import Any

import cv2
import npp_calls as npp
import numpy as np
import strips
from PIL import Image

from operator_rows import HEIGHT, WIDTH, Row, gray, rgb

# cv2 gets its fastest method of each kind, which is not the exact one.
METHODS = {
    "linear": (cv2.INTER_LINEAR, npp.INTER_LINEAR),
    "nearest": (cv2.INTER_NEAREST, npp.INTER_NN),
    "area": (cv2.INTER_AREA, npp.INTER_SUPER),
    "cubic": (cv2.INTER_CUBIC, npp.INTER_CUBIC),
    "lanczos": (cv2.INTER_LANCZOS4, npp.INTER_LANCZOS),
}
TURNED = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 20, 1.2)
KEYSTONE = np.array([[1.1, 0.15, -200], [0.02, 1.25, -120], [1e-5, 6e-5, 1]])
COLORS = np.array([[1.6, -0.4, -0.2, 0], [-0.3, 1.5, -0.2, 0], [0, -0.6, 1.6, 0]], "float32")


def each_strip(strip: Callable[[Any, Any, slice], strips.Action]) -> Callable[[int, Any, Any], strips.Action]:
    """For `Row.strips`: `strip(src, out, rows)` gives the call that makes those rows of `out`."""
    return lambda count, src, out: strips.parallel(
        [strip(src, out, rows) for rows in strips.cuts(len(out), count)], lambda _: out
    )


def opposite(rows: slice, length: int) -> slice:
    return slice(length - rows.stop, length - rows.start)


def pad_strip(src: Any, out: Any, rows: slice) -> strips.Action:
    first, end = (min(max(row - 10, 0), len(src)) for row in (rows.start, rows.stop))
    first, end = min(first, len(src) - 1), max(end, 1)
    above = min(max(10 - rows.start, 0), rows.stop - rows.start - 1)
    below = rows.stop - rows.start - above - (end - first)
    return partial(cv2.copyMakeBorder, src[first:end], above, below, 10, 10, cv2.BORDER_REPLICATE, out[rows])


def shrink_in_strips(method: int, count: int, src: Any, out: Any) -> strips.Action:
    """cv2 gives a small result few threads. The cuts are where the pixels' edges meet, by columns if no rows do."""
    axis = 0 if math.gcd(len(src), len(out)) > 1 else 1
    periods = math.gcd(src.shape[axis], out.shape[axis])

    def part(image: Any, cut: slice) -> Any:
        period = image.shape[axis] // periods
        return image[(slice(None),) * axis + (slice(cut.start * period, cut.stop * period),)]

    pairs = [(part(src, cut), part(out, cut)) for cut in strips.cuts(periods, count)]
    calls = [partial(cv2.resize, source, to.shape[1::-1], to, interpolation=method) for source, to in pairs]
    return strips.parallel(calls, lambda _: out)


def resize(name: str, method: str, size: tuple[int, int], inputs: Any = rgb, within: float | None = 1) -> Row:
    cv2_method, npp_method = METHODS[method]
    return Row(
        f"resize {method} {name}",
        f"resize({size[0]}, {size[1]}, {method})",
        inputs,
        cv2=lambda src, out: cv2.resize(src, size, out, interpolation=cv2_method),
        npp=lambda calls, src, out: calls.add(
            f"Resize_{npp.kind(src)}R", src, npp.size(src), npp.rect(src), out, npp.size(out), npp.rect(out), npp_method
        ),
        within=within,
        halo=None,
        strips=partial(shrink_in_strips, cv2_method)
        if size[0] < WIDTH and method not in ("cubic", "lanczos")
        else None,
    )


def antialiased(name: str, method: str, size: tuple[int, int], inputs: Any = rgb) -> Row:
    """The peer is Pillow, on an image of its own that exists already."""
    resampling = Image.Resampling[{"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}[method]]
    image = cache(lambda: Image.fromarray(inputs()))

    def part(rows: slice) -> Any:
        step = image().height / size[1]
        box = 0, rows.start * step, image().width, min(rows.stop * step, image().height)
        return image().resize((size[0], rows.stop - rows.start), resampling, box)

    return Row(
        f"resize {method} {name}, antialiased (Pillow)",
        f"resize({size[0]}, {size[1]}, {method}, antialias=true)",
        inputs,
        cv2=lambda *_: np.asarray(part(slice(0, size[1]))),
        halo=None,
        strips=each_strip(lambda _, out, rows: lambda: np.copyto(out[rows], part(rows))),
        within=1,
    )


def flip(name: str, text: str, code: int, axis: int, inputs: Any = rgb) -> Row:
    return Row(
        name,
        text,
        inputs,
        cv2=lambda src, out: cv2.flip(src, code, out),
        npp=lambda calls, src, out: calls.add(f"Mirror_{npp.kind(src)}R", src, out, npp.size(out), axis),
        strips=each_strip(
            lambda src, out, rows: partial(cv2.flip, src[rows if code else opposite(rows, len(src))], code, out[rows])
        ),
    )


def sampled(image: Any) -> tuple[Any, ...]:
    """The arguments with which NPP's warps start."""
    return npp.pointer(image), npp.size(image), image.strides[0], npp.rect(image)


def turn(name: str, inputs: Any) -> Row:
    def with_npp(calls: npp.Calls, src: Any, out: Any) -> None:
        angle_and_shift = map(c_double, (-90, src.shape[0] - 1, 0))
        calls.add(f"Rotate_{npp.kind(src)}R", *sampled(src), out, npp.rect(out), *angle_and_shift, npp.INTER_NN)

    return Row(
        name,
        "rotate90",
        inputs,
        lambda src, out: cv2.rotate(src, cv2.ROTATE_90_CLOCKWISE, out),
        with_npp,
        strips=each_strip(lambda src, out, rows: partial(cv2.rotate, src[:, rows], cv2.ROTATE_90_CLOCKWISE, out[rows])),
    )


def warp(name: str, matrix: Any, inputs: Any = rgb, method: str = "linear", within: float | None = 1) -> Row:
    """NPP leaves the pixels outside the image unwritten."""
    with_cv2, kind = (cv2.warpAffine, "Affine") if len(matrix) == 2 else (cv2.warpPerspective, "Perspective")
    cv2_method, npp_method = METHODS[method]
    return Row(
        f"warp {kind.lower()}{name}",
        f"warp({matrix.tolist()}, method={method})",
        inputs,
        cv2=lambda src, out: with_cv2(src, matrix, (WIDTH, HEIGHT), out, cv2_method),
        npp=lambda calls, src, out: calls.add(
            f"Warp{kind}_{npp.kind(src)}R", *sampled(src), out, npp.rect(out), npp.host(matrix, "float64"), npp_method
        ),
        within=within,
        halo=None,
    )


@cache
def lens_map() -> Any:
    camera = np.array([[3000, 0, WIDTH / 2], [0, 3000, HEIGHT / 2], [0, 0, 1]])
    distortion = np.array([-0.25, 0.08, 0, 0])
    return cv2.initUndistortRectifyMap(camera, distortion, None, camera, (WIDTH, HEIGHT), cv2.CV_32FC2)[0]


def remap(name: str, image: Any) -> Row:
    def with_npp(calls: npp.Calls, src: Any, _: Any, out: Any) -> None:
        x, y = (calls.upload(lens_map()[..., axis]) for axis in range(2))
        calls.add(f"Remap_{npp.kind(src)}R", *sampled(src), x, y, out, npp.size(out), npp.INTER_LINEAR)

    return Row(
        name,
        "remap(in0, in1)",
        lambda: (image(), lens_map()),
        cv2=lambda src, positions, out: cv2.remap(src, positions, None, cv2.INTER_LINEAR, out),
        npp=with_npp,
        within=1,
        halo=None,
    )


ROWS = [
    resize("to 1080p", "linear", (1920, 1080)),
    resize("to 1440p", "linear", (2560, 1440)),
    resize("to 1440p, gray", "linear", (2560, 1440), gray),
    resize("to 1440p, f32", "linear", (2560, 1440), partial(rgb, dtype="float32"), 0.1),
    resize("to 640x360", "linear", (640, 360)),
    resize("1080p to 4K", "linear", (3840, 2160), partial(rgb, 1080, 1920)),
    resize("to 1440p", "nearest", (2560, 1440), within=None),
    resize("1080p to 4K", "nearest", (3840, 2160), partial(rgb, 1080, 1920), 0),
    resize("to 1080p", "area", (1920, 1080), within=0),
    resize("to 1080p, gray", "area", (1920, 1080), gray, 0),
    resize("to 540p", "area", (960, 540), within=0),
    resize("to 540p, u16", "area", (960, 540), partial(rgb, dtype="uint16"), 0),
    resize("to 1440p", "area", (2560, 1440)),
    resize("to 1620p", "area", (2880, 1620)),
    resize("to 500x281", "area", (500, 281)),
    resize("to 1440p", "cubic", (2560, 1440)),
    resize("to 1440p, gray", "cubic", (2560, 1440), gray),
    resize("1080p to 4K", "cubic", (3840, 2160), partial(rgb, 1080, 1920)),
    resize("to 640x360", "cubic", (640, 360)),
    resize("to 1440p", "lanczos", (2560, 1440)),
    antialiased("to 640x360", "linear", (640, 360)),
    antialiased("to 1440p, gray", "cubic", (2560, 1440), gray),
    antialiased("to 640x360", "lanczos", (640, 360)),
    Row(
        "crop",
        "crop(101, 50, 3600, 2000)",
        cv2=lambda src, out: cv2.copyTo(src[50:2050, 101:3701], None, out),
        npp=lambda calls, src, out: calls.add("Copy_8u_C3R", src[50:, 101:], out, npp.size(out)),
        strips=each_strip(lambda src, out, rows: partial(cv2.copyTo, src[50:, 101:3701][rows], None, out[rows])),
    ),
    Row(
        "pad",
        "pad(10, 10, 10, 10, replicate)",
        cv2=lambda src, out: cv2.copyMakeBorder(src, 10, 10, 10, 10, cv2.BORDER_REPLICATE, out),
        npp=lambda calls, src, out: calls.add(
            "CopyReplicateBorder_8u_C3R", src, npp.size(src), out, npp.size(out), 10, 10
        ),
        strips=each_strip(pad_strip),
    ),
    flip("flip x", "flip(x)", 1, npp.VERTICAL_AXIS),
    flip("flip x, gray", "flip(x)", 1, npp.VERTICAL_AXIS, gray),
    flip("flip y", "flip(y)", 0, npp.HORIZONTAL_AXIS),
    turn("rotate90", rgb),
    turn("rotate90, gray", gray),
    warp("", TURNED),
    warp(", gray", TURNED, gray),
    warp(", gray f32", TURNED, partial(gray, dtype="float32"), within=0.5),
    warp(", nearest", TURNED, method="nearest", within=None),
    warp("", KEYSTONE),
    warp(", cubic", TURNED, method="cubic"),
    warp(", cubic, gray", TURNED, gray, "cubic"),
    remap("remap", rgb),
    remap("remap, gray", gray),
    Row(
        "color_matrix",
        f"color_matrix({COLORS.tolist()})",
        cv2=lambda src, out: cv2.transform(src, COLORS, out),
        npp=lambda calls, src, out: calls.add(
            "ColorTwist32f_8u_C3R", src, out, npp.size(out), npp.host(COLORS, "float32")
        ),
        within=1,
    ),
    Row(
        "select_channels, reorder",
        "select_channels([2, 1, 0])",
        cv2=lambda src, out: cv2.cvtColor(src, cv2.COLOR_RGB2BGR, out),
        npp=lambda calls, src, out: calls.add(
            "SwapChannels_8u_C3R", src, out, npp.size(out), npp.host([2, 1, 0], "int32")
        ),
    ),
    Row(
        "select_channels, one",
        "select_channels([1])",
        cv2=lambda src, out: cv2.extractChannel(src, 1, out),
        npp=lambda calls, src, out: calls.add("Copy_8u_C3C1R", src[..., 1:], out, npp.size(out)),
    ),
    Row("orientation_histogram", "orientation_histogram", gray),
    Row("the same and normalize_blocks", "orientation_histogram | normalize_blocks", gray),
]
