"""Whole jobs of inspection, and on stacks of frames."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

import pixlane as pl
from whole_jobs.job import InStrips, Job, to_gray, widened

TABLE_ROWS = 4096


@dataclass
class MeasuringJob(Job):
    """Its result has another form than the peer's."""

    like_peers: Callable[[Any, Any], Any] = lambda ours, _: ours
    """Takes pixlane's result and the peer's, and gives the first in the form of the second."""
    is_table: bool = False

    def new_outputs(self, place: Callable[[Any], Any]) -> Any:
        like = super().new_outputs(np.asarray)
        return place(np.zeros((TABLE_ROWS, like.shape[1])) if self.is_table else like)

    def disagreement(self, ours: Any, theirs: Any) -> str:
        ours = np.asarray(self.like_peers(pl.trimmed(ours) if self.is_table else ours, theirs), "float64")
        if ours.shape != np.shape(theirs) or ours.size == 0:
            return f"the result is {ours.shape}, and the peer's {np.shape(theirs)}"
        apart = np.abs(ours - theirs).max()
        return "" if apart <= self.within else f"they differ by {apart}"


def _columns(table: Any, *names: str) -> Any:
    every = next(info.columns for info in pl._core.operators() if info.name == "component_properties")
    return table[:, [every.index(name) for name in names]]


def locate(photo: Any, side: int = 64) -> Job:
    random = np.random.default_rng(0)
    gray = cv2.add(to_gray(photo), random.integers(0, 8, photo.shape[:2], "uint8"))
    y, x = gray.shape[0] // 3, gray.shape[1] // 3
    template = cv2.add(gray[y : y + side, x : x + side], random.integers(0, 4, (side, side), "uint8"))

    def peer(in_strips: InStrips, image: Any, pattern: Any) -> Any:
        def best(rows: slice) -> tuple[float, int, int]:
            scores = cv2.matchTemplate(image[rows.start : rows.stop + side - 1], pattern, cv2.TM_CCOEFF_NORMED)
            _, score, _, (left, top) = cv2.minMaxLoc(scores)
            return score, left, rows.start + top

        return np.array(max(in_strips(best, len(image) - side + 1)))

    return MeasuringJob(
        "match_template(in0, in1) | peak", [(gray, template)], peer, 1e-4, like_peers=lambda ours, _: ours[0, 2:]
    )


def _parts(photo: Any) -> Any:
    """A tray of bright parts with holes, and specks, on the dimmed photo."""
    gray = to_gray(photo) // 4
    random = np.random.default_rng(0)
    for y in range(20, gray.shape[0], 90):
        for x in range(20, gray.shape[1], 90):
            centre = (x + int(random.integers(8)), y + int(random.integers(8)))
            axes = (int(random.integers(22, 36)), int(random.integers(10, 20)))
            cv2.ellipse(gray, centre, axes, random.uniform(-80, 80), 0, 360, random.uniform(170, 240), cv2.FILLED)
            cv2.circle(gray, centre, 4, 30, cv2.FILLED)
            cv2.circle(gray, (x + 48, y + 48), 2, 200, cv2.FILLED)
    return cv2.add(gray, random.integers(0, 12, gray.shape, "uint8"))


def blob_features(photo: Any) -> Job:
    height, width = photo.shape[:2]

    def peer(in_strips: InStrips, gray: Any) -> Any:
        mask = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)[1]
        contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]

        def measure(some: slice) -> list[Any]:
            rows = []
            for contour in contours[some]:
                x, y, w, h = cv2.boundingRect(contour)
                blob = cv2.drawContours(np.zeros((h, w), "uint8"), [contour], 0, 255, cv2.FILLED, offset=(-x, -y))
                m = cv2.moments(blob, True)
                if m["m00"] < 100 or 0 in (x, y) or x + w == width or y + h == height:
                    continue
                degrees = np.degrees(np.arctan2(2 * m["mu11"], m["mu20"] - m["mu02"]) / 2)
                centre = x + m["m10"] / m["m00"], y + m["m01"] / m["m00"]
                level = cv2.mean(gray[y : y + h, x : x + w], blob)[0]
                rows.append((m["m00"], *centre, degrees, cv2.arcLength(contour, True), level))
            return rows

        return np.array([row for rows in in_strips(measure, len(contours)) for row in rows])

    def like_peers(ours: Any, _: Any) -> Any:
        """cv2 lists the contours from the last."""
        return _columns(ours[::-1], "area", "centroid_x", "centroid_y", "orientation", "perimeter", "intensity_mean")

    text = f"""component_properties(threshold(otsu) | fill_holes, in, limit={TABLE_ROWS}) |
               keep(area >= 100 and x > 0 and y > 0 and x + width < param(w) and y + height < param(h), {TABLE_ROWS})"""
    keywords = {"params": {"w": np.array([width], "float32"), "h": np.array([height], "float32")}}
    return MeasuringJob(text, [(_parts(photo),)], peer, 1e-4, keywords=keywords, like_peers=like_peers, is_table=True)


def watershed_seeds(photo: Any) -> Job:
    opened = np.empty(photo.shape[:2], "uint8")
    seeds = np.empty_like(opened)

    def peer(in_strips: InStrips, gray: Any) -> Any:
        mask = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)[1]

        def clean(rows: slice) -> None:
            wide, own = widened(rows, 4, len(mask))
            opened[rows] = cv2.morphologyEx(mask[wide], cv2.MORPH_OPEN, np.ones((5, 5), "uint8"))[own]

        in_strips(clean, len(mask))
        distance = cv2.distanceTransform(opened, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        level = 0.7 * max(in_strips(lambda rows: distance[rows].max(), len(mask)))
        in_strips(lambda rows: np.greater(distance[rows], level, out=seeds[rows].view("bool")), len(mask))
        return cv2.connectedComponents(seeds)[1]

    def like_peers(ours: Any, theirs: Any) -> Any:
        """cv2 numbers the components in another order."""
        numbers, firsts = np.unique(ours, return_index=True)
        return theirs.ravel()[firsts][ours] if len(numbers) == theirs.max() + 1 else ours

    text = "d = threshold(otsu) | open(5) | distance; d > 0.7 * max(d) | label"
    return MeasuringJob(text, [(to_gray(photo),)], peer, like_peers=like_peers)


def caliper(photo: Any, length: int = 64, width: int = 16, radians: float = 0.4) -> Job:
    gray = to_gray(photo) // 4
    x, y = gray.shape[1] / 2, gray.shape[0] / 2
    cv2.circle(gray, (int(x) - 50, int(y) - 20), 60, 220, cv2.FILLED, cv2.LINE_AA)
    c, s, u, v = np.cos(radians), np.sin(radians), (length - 1) / 2, (width - 1) / 2
    matrix = np.array([[c, -s, x - c * u + s * v], [s, c, y - s * u - c * v]])
    floats = np.empty(gray.shape, "float32")

    def peer(in_strips: InStrips, image: Any) -> Any:
        in_strips(lambda rows: np.copyto(floats[rows], image[rows]), len(image))
        strip = cv2.warpAffine(floats, matrix, (length, width), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        slope = np.abs(np.gradient(cv2.GaussianBlur(cv2.reduce(strip, 0, cv2.REDUCE_AVG), (9, 1), 1.0)[0]))
        i = 1 + int(np.argmax(slope[1:-1]))
        before, at, after = slope[i - 1 : i + 2]
        return i + (before - after) / (2 * (before - 2 * at + after)) - u

    text = f"""f32 | regions({length}, {width}, format=rotated, invalid=zero) | project(x) | gaussian(size=9, sigma=1) |
               abs(at(it, 1, 0) - at(it, -1, 0)) | peak"""
    boxes = np.array([[x + 0.5, y + 0.5, length, width, np.degrees(radians)]])
    # Before version 5, cv2 rounds positions to 1/32 of a pixel.
    return MeasuringJob(
        text, [(gray,)], peer, 0.02, keywords={"boxes": boxes}, like_peers=lambda ours, _: ours[0, 0, 0] - u
    )


def _exposures(scene: Any, count: int, seed: int) -> Any:
    """Noisy `uint16` frames of a scene, in which one sample in a thousand is a cosmic ray."""
    random = np.random.default_rng(seed)
    frames = random.integers(200, 264, (count, *scene.shape), "uint16") + scene
    frames.ravel()[random.integers(0, frames.size, frames.size // 1000)] = 30000
    return frames


def deep_stack(photo: Any, count: int = 16) -> Job:
    sky = to_gray(photo) * np.uint16(4)
    height, width = sky.shape
    lights, darks = _exposures(sky, count, 0), _exposures(np.zeros_like(sky), count // 2, 1)
    flat = np.uint16(np.outer(np.linspace(150, 170, height), np.linspace(160, 170, width)))
    matrices = np.tile(np.eye(2, 3), (count, 1, 1))
    matrices[:, :, 2] = np.random.default_rng(2).integers(-96, 96, (count, 2)) / 32
    dark, gain, out = np.empty((3, height, width), "float32")
    moved = np.empty((count, height, width), "float32")

    def peer(in_strips: InStrips, lights: Any, darks: Any, flat: Any) -> Any:
        level = flat.mean()

        def calibrate(rows: slice) -> None:
            dark[rows], gain[rows] = np.median(darks[:, rows, :, 0], 0), level / flat[rows]

        def align(frames: slice) -> None:
            for i in range(count)[frames]:
                cv2.warpAffine((lights[i, ..., 0] - dark) * gain, matrices[i], (width, height), moved[i])

        def combine(rows: slice) -> None:
            part = moved[:, rows]
            inside = np.abs(part - part.mean(0)) <= 3 * part.std(0)
            out[rows] = (part * inside).sum(0) / inside.sum(0)

        for step, length in [(calibrate, height), (align, count), (combine, height)]:
            in_strips(step, length)
        return out

    text = """dark = median_frames(in1, type=f32); gain = f32(mean(in2) / in2)
              (in0 - dark) * gain | warp(param(matrix, per=frame)) | clipped_mean_frames(3)"""
    turn = lights[..., None], darks[..., None], flat
    return Job(text, [turn], peer, 0.01, 1e-4, keywords={"params": {"matrix": matrices}})


def spots(photo: Any, depth: int = 16) -> Job:
    random = np.random.default_rng(0)
    stack = random.integers(200, 232, (depth, *photo.shape[:2]), "uint16") + to_gray(photo) // 8
    for z, y, x in random.integers(0, stack.shape, (stack[0].size // 4000, 3)):
        cv2.circle(stack[z], (x, y), 2, random.uniform(800, 3000), cv2.FILLED)
    top = np.empty(stack.shape[1:], "float32")
    mask = np.empty(top.shape, "bool")

    def peer(in_strips: InStrips, stack: Any) -> Any:
        def find(rows: slice) -> None:
            wide, own = widened(rows, 12, len(top))
            mask[rows] = (cv2.GaussianBlur(top[wide], (0, 0), 1) - cv2.GaussianBlur(top[wide], (0, 0), 3))[own] > 40

        in_strips(lambda rows: np.copyto(top[rows], stack[:, rows, :, 0].max(0)), len(top))
        in_strips(find, len(top))
        labels, count = ndimage.label(mask, np.ones((3, 3)))
        each = np.arange(1, count + 1)
        areas = np.bincount(labels.ravel())[1:]
        return np.stack([areas, ndimage.mean(top, labels, each), ndimage.maximum(top, labels, each)], 1)

    def like_peers(ours: Any, _: Any) -> Any:
        return _columns(ours, "area", "intensity_mean", "intensity_max")

    text = f"""top = max_frames; t = f32(top)
               component_properties(gaussian(t, sigma=1) - gaussian(t, sigma=3) > 40, top, limit={TABLE_ROWS})"""
    return MeasuringJob(text, [(stack[..., None],)], peer, 1e-9, like_peers=like_peers, is_table=True)


JOBS: dict[str, Callable[[Any], Job]] = {
    "locate": locate,
    "blob features": blob_features,
    "watershed seeds": watershed_seeds,
    "caliper": caliper,
    "deep stack": deep_stack,
    "spots": spots,
}
