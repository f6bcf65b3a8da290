"""A camera's formats, and a network's."""

from functools import cache, partial
from typing import Any

import cv2
import npp_calls as npp
import numpy as np
import strips

from operator_rows import HEIGHT, WIDTH, Row, buffer, gray, rgb

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NORMALIZE = f"normalize({MEAN.tolist()}, {STD.tolist()})"
SIDE = 224
_SCALES = np.diag(1 / (255 * STD))


@cache
def i420(height: int = HEIGHT, width: int = WIDTH) -> Any:
    return cv2.cvtColor(rgb(height, width), cv2.COLOR_RGB2YUV_I420)


@cache
def nv12(height: int = HEIGHT, width: int = WIDTH) -> Any:
    luma, chroma = np.split(i420(height, width), [height])
    return np.vstack([luma, chroma.reshape(2, -1).T.reshape(-1, width)])


def addresses(*arrays: Any) -> Any:
    return npp.host([npp.pointer(each).value for each in arrays], "uint64")


def npp_nv12(calls: npp.Calls, src: Any, out: Any) -> None:
    calls.add("NV12ToRGB_8u_P2C3R", addresses(src, src[out.shape[0] :]), src.strides[0], out, npp.size(out))


def npp_i420(calls: npp.Calls, src: Any, out: Any) -> None:
    planes = addresses(src, src[HEIGHT:], src[HEIGHT * 5 // 4 :])
    calls.add("YCbCr420ToRGB_8u_P3C3R", planes, npp.host([WIDTH, WIDTH // 2, WIDTH // 2], "int32"), out, npp.size(out))


def npp_normalize(calls: npp.Calls, src: Any, out: Any) -> None:
    calls.add("Convert_8u32f_C3R", src, out, npp.size(out))
    twist = npp.host(np.column_stack([_SCALES, -MEAN / STD]), "float32")
    calls.add("ColorTwist_32f_C3IR", out, npp.size(out), twist)


def cv2_normalize(src: Any, out: Any) -> Any:
    cv2.subtract(src, (*255 * MEAN, 0), out, dtype=cv2.CV_32F)
    return cv2.multiply(out, (*_SCALES.diagonal(), 0), out)


def cv2_split(src: Any, out: Any) -> Any:
    cv2.split(src, list(out))
    return out


def split_in_strips(count: int, src: Any, out: Any) -> strips.Action:
    parts = [partial(cv2.split, src[rows], list(out[:, rows])) for rows in strips.cuts(len(src), count)]
    return strips.parallel(parts, lambda _: out)


def _boxes() -> Any:
    random = np.random.default_rng(0)
    sizes = random.integers(64, 400, (32, 2))
    return np.hstack([random.integers(0, (1920, 1080) - sizes), sizes]).astype("float32")


BOXES = _boxes()


def cv2_patches(frame: Any, boxes: Any, out: Any) -> Any:
    """Normalising each plane after the split is faster than `cv2.dnn.blobFromImages`, or than doing it before."""
    patch, planes = buffer((SIDE, SIDE, 3)), list(buffer((3, SIDE, SIDE)))
    for (x, y, width, height), tensor in zip(boxes.astype(int).tolist(), out, strict=True):
        cv2.split(cv2.resize(frame[y : y + height, x : x + width], (SIDE, SIDE), patch), planes)
        for plane, to, mean, std in zip(planes, tensor, MEAN.tolist(), STD.tolist(), strict=True):
            cv2.addWeighted(plane, 1 / (255 * std), plane, 0, -mean / std, to, cv2.CV_32F)
    return out


def cv2_tensor(src: Any, out: Any) -> Any:
    return cv2_patches(cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12, buffer((1080, 1920, 3))), BOXES, out)


def tensor_in_parts(count: int, src: Any, out: Any) -> strips.Action:
    frame = buffer((1080, 1920, 3))
    patches = strips.parallel(
        [partial(cv2_patches, frame, BOXES[part], out[part]) for part in strips.cuts(len(out), count)]
    )
    return lambda: (cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12, frame), patches(), out)[-1]


def npp_tensor(calls: npp.Calls, src: Any, out: Any) -> None:
    frame, patches = calls.empty((1080, 1920, 3)), calls.empty((len(BOXES) * SIDE, SIDE, 3))
    floats = calls.empty(patches.shape, "float32")
    npp_nv12(calls, src, frame)

    def descriptors(images: list[Any]) -> Any:
        rows = [(npp.pointer(each).value, each.strides[0], *each.shape[1::-1]) for each in images]
        table = np.array(rows, np.dtype("u8, i4, i4, i4", align=True))
        return npp.pointer(calls.upload(table.view("uint8")))

    parts = [patches[i * SIDE : (i + 1) * SIDE] for i in range(len(BOXES))]
    rects = npp.pointer(calls.upload(np.hstack([BOXES, np.tile([0, 0, SIDE, SIDE], (len(BOXES), 1))]).astype("int32")))
    sources, targets = descriptors([frame] * len(BOXES)), descriptors(parts)
    calls.add("ResizeBatch_8u_C3R_Advanced", SIDE, SIDE, sources, targets, rects, len(BOXES), npp.INTER_LINEAR)
    npp_normalize(calls, patches, floats)
    # With each patch as one row, one call makes the planes of all.
    size, planes = npp.NppiSize(SIDE * SIDE, len(BOXES)), addresses(*(out[0, channel] for channel in range(3)))
    calls.add("Copy_32f_C3P3R", floats.reshape(len(BOXES), -1), planes, out.strides[0], size)


ROWS = [
    Row(
        "rgb from nv12",
        "rgb",
        nv12,
        cv2=lambda src, out: cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12, out),
        npp=npp_nv12,
        halo=None,
        view={"format": "nv12"},
    ),
    Row(
        "rgb from i420",
        "rgb",
        i420,
        cv2=lambda src, out: cv2.cvtColor(src, cv2.COLOR_YUV2RGB_I420, out),
        npp=npp_i420,
        halo=None,
        view={"format": "i420"},
    ),
    Row(
        "rgb from yuyv",
        "rgb",
        lambda: cv2.cvtColor(rgb(), cv2.COLOR_RGB2YUV_YUYV),
        cv2=lambda src, out: cv2.cvtColor(src, cv2.COLOR_YUV2RGB_YUYV, out),
        npp=lambda calls, src, out: calls.add("YCbCr422ToRGB_8u_C2C3R", src, out, npp.size(out)),
        view={"format": "yuyv"},
    ),
    Row("unpack Mono12p", "unpack", lambda: gray(HEIGHT, WIDTH * 3 // 2), view={"format": "Mono12p"}),
    Row("unpack Mono10p", "unpack", lambda: gray(HEIGHT, WIDTH * 5 // 4), view={"format": "Mono10p"}),
    Row("normalize", NORMALIZE, cv2=cv2_normalize, npp=npp_normalize, within=1e-5),
    Row(
        "convert to f16",
        "convert(f16)",
        lambda: rgb(dtype="float32"),
        cv2=lambda src, out: cv2.add(src, np.zeros(4), out, dtype=cv2.CV_16F),
        npp=lambda calls, src, out: calls.add("Convert_32f16f_C3R", src, out, npp.size(out), npp.ROUND_NEAR),
    ),
    Row(
        "channels_first",
        "channels_first",
        cv2=cv2_split,
        strips=split_in_strips,
        npp=lambda calls, src, out: calls.add("Copy_8u_C3P3R", src, addresses(*out), WIDTH, npp.size(src)),
    ),
    Row(
        "example 3: boxes to a tensor",
        f"rgb | regions({SIDE}, {SIDE}) | {NORMALIZE} | channels_first",
        lambda: nv12(1080, 1920),
        cv2=cv2_tensor,
        strips=tensor_in_parts,
        npp=npp_tensor,
        # cv2's faster linear resize is within a level of its exact one.
        within=1.01 / 255 / STD.min(),
        view={"format": "nv12"},
        boxes=BOXES,
    ),
]
