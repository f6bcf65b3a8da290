"""Draws the input and the result of each job of DOCS/cookbook.md, from the scene in the demo's folder."""

import re
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import pixlane as pl
from whole_jobs import JOBS, Job

WIDTH, HEIGHT = 320, 180
MARK = (255, 40, 40)


def in_colour(image: Any) -> Any:
    """Anything but `u8` is stretched."""
    image = np.squeeze(image)
    if image.dtype != np.uint8:
        low, high = np.percentile(image, [0.2, 99.8])
        image = pl.convert(np.float32(image), "u8", 255 / (high - low), -255 * low / (high - low))
    return pl.rgb(np.ascontiguousarray(image))


def fitted(image: Any) -> Any:
    return pl.resize(image, WIDTH, HEIGHT, "linear", fit="pad", antialias=True, value=255)


def contact_sheet(patches: Any) -> Any:
    """Of N x C x H x W."""
    columns = 8 if patches.shape[2] == patches.shape[3] else 3
    rows = np.pad(patches.transpose(0, 2, 3, 1), [(0, 0), (2, 2), (2, 2), (0, 0)], "maximum")
    return np.vstack([np.hstack(row) for row in rows.reshape(-1, columns, *rows.shape[1:])])


def with_boxes(image: Any, boxes: Any) -> Any:
    marked = image.copy()
    for x, y, width, height in np.int32(boxes):
        cv2.rectangle(marked, (x - 3, y - 3), (x + width + 3, y + height + 3), MARK, 3)
    return marked


def picture_of(name: str, job: Job, result: Any, source: Any) -> Any:
    if name == "locate":
        return with_boxes(source, [[*result[0, 3:], *job.turns[0][1].shape]])
    if name == "caliper":
        x, y, length, _, degrees = job.keywords["boxes"][0]
        along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        start, edge, end = (np.int32((x, y) + (at - length / 2) * along) for at in (0, result[0, 0, 0], length))
        marked = cv2.circle(cv2.line(source.copy(), start, end, MARK, 2), edge, 5, MARK, cv2.FILLED)
        return marked[int(y) - 90 : int(y) + 90, int(x) - 160 : int(x) + 160]
    if isinstance(result, tuple):
        return with_boxes(in_colour(result[0]), result[1][:, 1:5])
    if result.dtype == np.float64:
        return with_boxes(source, result[:, 1:5])
    if result.dtype == np.uint32:
        return pl.lut(result, [0, 255], type="u8")
    if result.ndim == 4:
        return contact_sheet(result)
    return result.transpose(1, 2, 0) if len(result) == 3 else result


def main(docs: Path, demo: Path) -> None:
    photo = pl.resize(pl.read(demo / "scene.png"), 960, 540, "area", fit="cover")
    others = {"letterbox": photo[..., ::-1].copy(), "watershed seeds": pl.rgb(JOBS["blob features"](photo).turns[0][0])}
    for name, make in JOBS.items():
        path = f"cookbook/{re.sub(r'[^a-z0-9]+', '-', name.lower())}.jpg"
        if f"({path})" not in (docs / "cookbook.md").read_text():
            continue
        job = make(others.get(name, photo))
        pipeline = pl.Pipeline(job.text)
        state = pipeline.new_state()
        result = [pipeline(*job.views(inputs), state=state, **job.keywords) for inputs in job.turns][-1]
        first = photo if job.format else job.turns[-1][0]
        source = in_colour(first[0] if first.ndim == 4 else first)
        gap = np.full((HEIGHT, 8, 3), 255, np.uint8)
        both = np.hstack([fitted(source), gap, fitted(in_colour(picture_of(name, job, result, source)))])
        pl.write(docs / path, both, quality=80)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
