"""Whole jobs around a network, a camera or an encoder."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from PIL import Image

from whole_jobs.job import InStrips, Job, widened

CLIP_MEAN, CLIP_STD = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]


def pillow_resize(in_strips: InStrips, rgb: Any, width: int, height: int, method: Image.Resampling) -> Any:
    image, step = Image.fromarray(rgb), len(rgb) / height

    def part(rows: slice) -> Any:
        box = (0, rows.start * step, image.width, min(rows.stop * step, image.height))
        return np.asarray(image.resize((width, rows.stop - rows.start), method, box))

    parts = in_strips(part, height)
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def letterbox(photo: Any, side: int = 640) -> Job:
    out = np.empty((3, side, side), "float32")

    def peer(in_strips: InStrips, bgr: Any) -> Any:
        ratio = min(side / bgr.shape[0], side / bgr.shape[1])
        height, width = (round(length * ratio) for length in bgr.shape[:2])
        top, left = (side - height) // 2, (side - width) // 2
        margins = top, side - height - top, left, side - width - left
        boxed = cv2.copyMakeBorder(cv2.resize(bgr, (width, height)), *margins, cv2.BORDER_CONSTANT, value=(114,) * 3)

        def scale(rows: slice) -> None:
            planes = np.ascontiguousarray(boxed[rows, :, ::-1].transpose(2, 0, 1))
            np.divide(planes, np.float32(255), out=out[:, rows])

        in_strips(scale, side)
        return out

    text = f"resize({side}, {side}, fit=pad, value=114) | rgb | normalize(0, 1) | channels_first"
    return Job(text, [(photo,)], peer, within=1.01 / 255, format="bgr")


def segmentation_overlay(photo: Any, classes: int = 21) -> Job:
    height, width = photo.shape[:2]
    random = np.random.default_rng(0)
    coarse = random.normal(size=(classes, 4, 6)).astype("float32")
    logits = np.stack([cv2.resize(each, (width // 8, height // 8), interpolation=cv2.INTER_CUBIC) for each in coarse])
    palette = random.integers(0, 256, (classes, 3), "uint8")
    planes, out = np.empty((classes, height, width), "float32"), np.empty_like(photo)

    def peer(in_strips: InStrips, rgb: Any, logits: Any) -> Any:
        def enlarge(some: slice) -> None:
            for plane, small in zip(planes[some], logits[some], strict=True):
                cv2.resize(small, (width, height), plane)

        def blend(rows: slice) -> None:
            cv2.addWeighted(rgb[rows], 0.6, palette[np.argmax(planes[:, rows], axis=0)], 0.4, 0, out[rows])

        in_strips(enlarge, classes)
        in_strips(blend, height)
        return out

    text = f"""c = resize(in1, {width}, {height}) | argmax_frames
               u8(0.6 * in0 + 0.4 * lut(merge(c, c, c), param(palette), type=u8))"""
    return Job(text, [(photo, logits[..., None])], peer, 1, 1e-4, keywords={"params": {"palette": palette}})


def clip_preprocess(photo: Any, side: int = 224) -> Job:
    def peer(in_strips: InStrips, rgb: Any) -> Any:
        height, width = (int(side * length / min(rgb.shape[:2])) for length in rgb.shape[:2])
        small = pillow_resize(in_strips, rgb, width, height, Image.Resampling.BICUBIC)
        y, x = round((height - side) / 2), round((width - side) / 2)
        crop = small[y : y + side, x : x + side].astype("float32") / 255
        return ((crop - np.float32(CLIP_MEAN)) / np.float32(CLIP_STD)).transpose(2, 0, 1)

    text = f"resize({side}, {side}, cubic, fit=cover, antialias=true) | normalize({CLIP_MEAN}, {CLIP_STD})"
    return Job(f"{text} | channels_first", [(photo,)], peer, within=1e-5)


def ocr_crops(photo: Any, count: int = 24, height: int = 48, width: int = 320) -> Job:
    """The peer resamples each line twice, which softens it, so the two agree only where the photo is smooth."""
    random = np.random.default_rng(0)
    size = np.array(photo.shape[1::-1])
    lines = [
        (random.uniform(0.25, 0.75, 2) * size, random.uniform((0.05, 0.02), (0.22, 0.06)) * size, random.uniform(-9, 9))
        for _ in range(count)
    ]
    quads = np.float32([np.roll(cv2.boxPoints(line), -1, 0) for line in lines])
    batch = np.zeros((count, 3, height, width), "float32")

    def peer(in_strips: InStrips, rgb: Any) -> Any:
        def rectify(some: slice) -> None:
            for out, quad in zip(batch[some], quads[some], strict=True):
                top, right, bottom, left = np.linalg.norm(quad - np.roll(quad, -1, 0), axis=1)
                w, h = int(max(top, bottom)), int(max(left, right))
                matrix = cv2.getPerspectiveTransform(quad, np.float32([[0, 0], [w, 0], [w, h], [0, h]]))
                crop = cv2.warpPerspective(rgb, matrix, (w, h), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
                used = min(width, int(np.ceil(height * w / h)))
                out[:, :, :used] = cv2.resize(crop, (used, height)).transpose(2, 0, 1) / 127.5 - 1
                out[:, :, used:] = 0

        in_strips(rectify, count)
        return batch

    text = f"regions({width}, {height}, quad, zero, method=cubic, fit=height, value=128) | normalize(0.5, 0.5)"
    smooth = cv2.GaussianBlur(photo, (0, 0), 1.5)
    return Job(f"{text} | channels_first", [(smooth,)], peer, 3 / 127.5, 0.03, keywords={"boxes": quads.reshape(-1, 8)})


def background_blur(photo: Any) -> Job:
    height, width = photo.shape[:2]
    mask = cv2.ellipse(np.zeros((144, 256), "float32"), (128, 100), (50, 80), 0, 0, 360, 1, cv2.FILLED)

    def peer(_: InStrips, rgb: Any, mask: Any) -> Any:
        keep = cv2.resize(mask, (width, height)) > 0.1
        return cv2.copyTo(rgb, keep.view("uint8"), cv2.GaussianBlur(rgb, (55, 55), 0))

    text = f"where(resize(in1, {width}, {height}) > 0.1, in0, gaussian(in0, size=55))"
    return Job(text, [(photo, cv2.GaussianBlur(mask, (0, 0), 2))], peer, within=3, but_for=1e-4)


def to_nv12(photo: Any) -> Job:
    height, width = photo.shape[:2]

    def peer(_: InStrips, rgb: Any) -> Any:
        out = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        out[height:] = out[height:].reshape(2, -1).T.reshape(height // 2, width).copy()
        return out

    return Job("to_nv12", [(photo,)], peer)


def hsv_mask(photo: Any) -> Job:
    out = np.empty(photo.shape[:2], "uint8")

    def peer(in_strips: InStrips, rgb: Any) -> Any:
        def find(rows: slice) -> None:
            wide, own = widened(rows, 9, len(rgb))
            hsv = cv2.cvtColor(cv2.GaussianBlur(rgb[wide], (11, 11), 0), cv2.COLOR_RGB2HSV)
            mask = cv2.inRange(hsv, (5, 100, 80), (22, 255, 255))
            out[rows] = cv2.dilate(cv2.erode(mask, None, iterations=2), None, iterations=2)[own]

        in_strips(find, len(rgb))
        return out

    text = """c = gaussian(size=11) | hsv; h = channel(c, 0)
              h >= 5 and h <= 22 and channel(c, 1) >= 100 and channel(c, 2) >= 80 | open(5)"""
    return Job(text, [(photo,)], peer, but_for=0.002)


def clahe_lab(photo: Any) -> Job:
    clahe = cv2.createCLAHE(2, (8, 8))

    def peer(_: InStrips, rgb: Any) -> Any:
        lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
        cv2.insertChannel(clahe.apply(cv2.extractChannel(lab, 0)), lab, 0)
        return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)

    return Job("c = lab; merge(clahe(channel(c, 0), 2), channel(c, 1), channel(c, 2)) | from_lab", [(photo,)], peer)


def undistort(photo: Any) -> Job:
    height, width = photo.shape[:2]
    camera = np.array([[0.8 * width, 0, width / 2], [0, 0.8 * width, height / 2], [0, 0, 1]])
    distortion = np.array([-0.3, 0.1, 0.001, -0.001, 0])
    positions = cv2.initUndistortRectifyMap(camera, distortion, None, camera, (width, height), cv2.CV_32FC2)[0]
    out = np.empty_like(photo)

    def peer(_: InStrips, rgb: Any, positions: Any) -> Any:
        return cv2.remap(rgb, positions, None, cv2.INTER_LINEAR, out)

    return Job("remap(in0, in1)", [(photo, positions)], peer, within=1, but_for=0.002)


def vegetation_index(photo: Any) -> Job:
    out = np.empty(photo.shape[:2], "float32")

    def peer(in_strips: InStrips, nir: Any, red: Any) -> Any:
        def divide(rows: slice) -> None:
            a, b = np.float32(nir[rows]), np.float32(red[rows])
            out[rows] = 0
            np.divide(a - b, a + b, out=out[rows], where=a + b > 0)

        in_strips(divide, len(nir))
        return out

    bands = photo[..., 1] * np.uint16(40), photo[..., 0] * np.uint16(40)
    return Job("where(in0 + in1 > 0, (in0 - in1) / (in0 + in1), 0)", [bands], peer)


def thumbnail(photo: Any, side: int = 512) -> Job:
    def peer(in_strips: InStrips, rgb: Any) -> Any:
        height, width = (round(length * (side / max(rgb.shape[:2]))) for length in rgb.shape[:2])
        small = pillow_resize(in_strips, rgb, width, height, Image.Resampling.LANCZOS)
        return cv2.addWeighted(small, 1.5, cv2.GaussianBlur(small, (0, 0), 1), -0.5, 0)

    text = f"resize({side}, {side}, lanczos, fit=inside, antialias=true) | u8(1.5 * it - 0.5 * gaussian(it, sigma=1))"
    return Job(text, [(photo,)], peer, within=1)


JOBS: dict[str, Callable[[Any], Job]] = {
    "letterbox": letterbox,
    "segmentation overlay": segmentation_overlay,
    "CLIP's input": clip_preprocess,
    "24 lines of text": ocr_crops,
    "background blur": background_blur,
    "RGB to NV12": to_nv12,
    "HSV mask": hsv_mask,
    "CLAHE on Lab": clahe_lab,
    "undistort": undistort,
    "vegetation index": vegetation_index,
    "thumbnail": thumbnail,
}
