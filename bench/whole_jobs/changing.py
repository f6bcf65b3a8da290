"""Whole jobs that need parameters, measurements, boxes or state."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from whole_jobs.job import InStrips, Job, to_gray, widened


def gray_world(photo: Any) -> Job:
    out = np.empty_like(photo)

    def peer(in_strips: InStrips, rgb: Any) -> Any:
        sums = np.sum(in_strips(lambda rows: cv2.sumElems(rgb[rows])[:3], len(rgb)), 0)
        gains = np.diag(118 * rgb[..., 0].size / sums)
        in_strips(lambda rows: cv2.transform(rgb[rows], gains, out[rows]), len(rgb))
        return out

    return Job("u8(in * (118 / mean(in)))", [(photo,)], peer, within=1)


def stretch(photo: Any, dtype: str) -> Job:
    gray = to_gray(photo)
    if dtype == "uint16":
        gray = gray * np.uint16(40) + np.random.default_rng(0).integers(3000, 3040, gray.shape, "uint16")
    out = np.empty(gray.shape, "uint8")

    def peer(in_strips: InStrips, image: Any) -> Any:
        low, high = np.percentile(image, [1, 99], method="lower").astype(float)

        def scale(rows: slice) -> None:
            out[rows] = np.rint(np.clip((image[rows] - low) * (255 / (high - low)), 0, 255))

        in_strips(scale, len(image))
        return out

    text = "low = percentile(in, 1); u8((in - low) * (255 / (percentile(in, 99) - low)))"
    return Job(text, [(gray,)], peer, within=1)


def align_faces(photo: Any, format: str | None, count: int = 32, side: int = 112) -> Job:
    height, width = photo.shape[:2]
    random = np.random.default_rng(0)
    matrices = np.empty((count, 2, 3))
    for matrix in matrices:
        centre = random.uniform(0.1, 0.9, 2) * (width, height)
        matrix[:] = cv2.getRotationMatrix2D(centre, random.uniform(-30, 30), random.uniform(0.5, 1.2))
        matrix[:, 2] += side / 2 - centre
    frame = photo
    if format:
        frame = cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420)
        frame[height:] = frame[height:].reshape(2, -1).T.reshape(-1, width).copy()

    def peer(in_strips: InStrips, image: Any) -> Any:
        rgb = cv2.cvtColor(image, cv2.COLOR_YUV2RGB_NV12) if format else image

        def blob(faces: slice) -> Any:
            patches = [cv2.warpAffine(rgb, matrix, (side, side)) for matrix in matrices[faces]]
            return cv2.dnn.blobFromImages(patches, 1 / 127.5, (side, side), (127.5,) * 3)

        blobs = in_strips(blob, count)
        return np.concatenate(blobs) if len(blobs) > 1 else blobs[0]

    text = f"{'rgb | ' * bool(format)}regions({side}, {side}, format=affine, invalid=zero) | normalize(0.5, 0.5)"
    # Before version 5, cv2 rounds positions to 1/32 of a pixel.
    return Job(f"{text} | channels_first", [(frame,)], peer, 3 / 127.5, 0.002, format, {"boxes": matrices})


def motion_step(photo: Any) -> Job:
    height, width = photo.shape[:2]
    frames = [photo.copy() for _ in range(8)]
    for step, frame in enumerate(frames):
        for k in range(6):
            centre = (width * (2 * k + 1) // 14 + step * width // 200, height * (k % 3 + 1) // 4)
            cv2.circle(frame, centre, height // 16, (255, 255, 0) if k % 2 else (0, 0, 90), cv2.FILLED)
    background = np.float32(cv2.GaussianBlur(to_gray(frames[0]), (21, 21), 0))
    moved, mask = np.empty((2, height, width), "uint8")

    def peer(in_strips: InStrips, rgb: Any) -> Any:
        def compare(rows: slice) -> None:
            wide, own = widened(rows, 10, height)
            gray = cv2.GaussianBlur(to_gray(rgb[wide]), (21, 21), 0)[own]
            cv2.accumulateWeighted(gray, background[rows], 0.05)
            delta = cv2.absdiff(gray, cv2.convertScaleAbs(background[rows]))
            cv2.threshold(delta, 25, 255, cv2.THRESH_BINARY, moved[rows])

        def dilate(rows: slice) -> None:
            wide, own = widened(rows, 2, height)
            mask[rows] = cv2.dilate(moved[wide], np.ones((5, 5), "uint8"))[own]

        in_strips(compare, height)
        in_strips(dilate, height)
        table = cv2.connectedComponentsWithStats(mask)[2][1:]
        return mask, table[table[:, 4] >= 200, :4]

    text = """g = gray | gaussian(size=21); back = 0.95 * previous(back, first=f32(g)) + 0.05 * g
              mask = abs(g - u8(back)) > 25 | dilate(5); mask, components(mask) | keep(area >= 200)"""
    return Job(text, [(frame,) for frame in frames], peer, but_for=0.001)


def golden_compare(photo: Any) -> Job:
    gray = to_gray(photo)
    height, width = gray.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 0.4, 1)
    matrix[:, 2] += 1.3, -0.6
    mean = np.float32(cv2.warpAffine(gray, matrix, (width, height)))
    for k in range(1, 9):
        cv2.circle(mean, (width * k // 9, height * (k % 4 + 1) // 5), 3 + k, 128, cv2.FILLED)
    deviation = np.abs(cv2.Sobel(mean, -1, 1, 1)) / 2 + 1
    roi = cv2.rectangle(np.zeros_like(gray), (20, 20), (width - 20, height - 20), 255, cv2.FILLED)
    out = np.empty_like(gray)

    def peer(in_strips: InStrips, gray: Any, mean: Any, deviation: Any, roi: Any) -> Any:
        def compare(rows: slice) -> None:
            wide, own = widened(rows, 2, height)
            aligned = cv2.warpAffine(gray, matrix - [[0, 0, 0], [0, 0, wide.start]], mean[wide].shape[::-1])
            limit = np.maximum(15, 3 * deviation[wide])
            bad = cv2.compare(cv2.absdiff(aligned.astype("float32"), mean[wide]), limit, cv2.CMP_GT)
            out[rows] = cv2.morphologyEx(bad & roi[wide], cv2.MORPH_OPEN, np.ones((3, 3), "uint8"))[own]

        in_strips(compare, height)
        return out

    text = "abs(warp(in0, param(matrix)) - in1) > max(15, 3 * in2) and in3 | open(3)"
    return Job(text, [(gray, mean, deviation, roi)], peer, but_for=1e-4, keywords={"params": {"matrix": matrix}})


def sauvola(photo: Any, size: int = 25) -> Job:
    out = np.empty(photo.shape[:2], "uint8")

    def peer(in_strips: InStrips, gray: Any) -> Any:
        def compare(rows: slice) -> None:
            wide, own = widened(rows, size // 2, len(gray))
            f = np.float32(gray[wide])
            m = cv2.blur(f, (size, size))[own]
            s = np.sqrt(np.maximum(cv2.blur(f * f, (size, size))[own] - m * m, 0))
            cv2.compare(f[own], m * (1 + 0.2 * (s / 128 - 1)), cv2.CMP_GT, out[rows])

        in_strips(compare, len(gray))
        return out

    text = f"""m = box(f32(in), {size}); s = sqrt(max(box(in * in, {size}) - m * m, 0))
               in > m * (1 + param(k, 0.2) * (s / 128 - 1))"""
    return Job(text, [(to_gray(photo),)], peer, but_for=1e-4)


def changing_table(photo: Any) -> Job:
    """The table is a param, so it may change with every call."""
    gray = to_gray(photo) * np.uint16(16) + np.random.default_rng(0).integers(0, 16, photo.shape[:2], "uint16")
    table = np.rint(255 * np.linspace(0, 16, 65536).clip(0, 1) ** 0.45).astype("uint8")
    out = np.empty(gray.shape, "uint8")

    def peer(in_strips: InStrips, image: Any) -> Any:
        in_strips(lambda rows: np.take(table, image[rows], out=out[rows], mode="clip"), len(image))
        return out

    return Job("lut(param(table), type=u8)", [(gray,)], peer, keywords={"params": {"table": table}})


JOBS: dict[str, Callable[[Any], Job]] = {
    "gray world": gray_world,
    "stretch, u8": lambda photo: stretch(photo, "uint8"),
    "stretch, u16": lambda photo: stretch(photo, "uint16"),
    "32 faces from RGB": lambda photo: align_faces(photo, None),
    "32 faces from NV12": lambda photo: align_faces(photo, "nv12"),
    "motion": motion_step,
    "golden compare": golden_compare,
    "Sauvola": sauvola,
    "a table of 65,536 entries": changing_table,
}
