"""Times operators' functions on 32x32 images beside cv2's same calls, where the call costs more than the work.

Each is timed with a new result and into a given one. The ways take turns, and the median of each is shown.
"""

import argparse
import statistics
import timeit
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import photo

import pixlane as pl

CALLS_IN_A_SAMPLE = 200

# The calls are text, so that no wrapper is timed with them.
CALLS = {
    "add": ("pl.add(a, b)", "cv2.add(a, b)"),
    "add, RGB": ("pl.add(rgb, other)", "cv2.add(rgb, other)"),
    "absdiff": ("pl.absdiff(a, b)", "cv2.absdiff(a, b)"),
    "threshold": ("pl.threshold(a, 100)", "cv2.threshold(a, 100, 255, cv2.THRESH_BINARY)"),
    "gray": ("pl.gray(rgb)", "cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)"),
    "lut": ("pl.lut(a, table)", "cv2.LUT(a, table)"),
    "flip": ("pl.flip(a, 'x')", "cv2.flip(a, 1)"),
    "rotate90": ("pl.rotate90(a, -1)", "cv2.rotate(a, cv2.ROTATE_90_COUNTERCLOCKWISE)"),
    "pad": ("pl.pad(a, 2, 2, 2, 2, 'replicate')", "cv2.copyMakeBorder(a, 2, 2, 2, 2, cv2.BORDER_REPLICATE)"),
    "resize": ("pl.resize(a, 24, 24)", "cv2.resize(a, (24, 24))"),
    "demosaic": ("pl.demosaic(a, 'bayerrg')", "cv2.cvtColor(a, cv2.COLOR_BayerBG2RGB)"),
    "filter": ("pl.filter(a, kernel)", "cv2.filter2D(a, -1, kernel)"),
    "gaussian 5": ("pl.gaussian(a, size=5)", "cv2.GaussianBlur(a, (5, 5), 0)"),
    "box 5": ("pl.box(a, 5)", "cv2.blur(a, (5, 5))"),
    "sobel": ("pl.sobel(a, 'x')", "cv2.Sobel(a, cv2.CV_16S, 1, 0)"),
    "median 3": ("pl.median(a, 3)", "cv2.medianBlur(a, 3)"),
    "erode": ("pl.erode(a)", "cv2.erode(a, None)"),
    "canny": ("pl.canny(a, 50, 150)", "cv2.Canny(a, 50, 150)"),
}


def arguments_from(source: Path) -> dict[str, Any]:
    rgb = cv2.resize(photo.mirrored(source, 512, 512), (32, 32), interpolation=cv2.INTER_AREA)
    other = rgb[::-1].copy()
    return {
        "rgb": rgb,
        "other": other,
        "a": pl.gray(rgb),
        "b": pl.gray(other),
        "table": np.random.default_rng(1).permutation(256).astype("uint8"),
        "kernel": np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], "float32"),
    }


def measure(ours: str, theirs: str, arguments: dict[str, Any], samples: int) -> list[float]:
    names = {"pl": pl, "cv2": cv2, **arguments}
    names["out"] = eval(ours, names)
    # cv2 takes its result as the next argument, and parses it faster there than by name.
    calls = (ours, theirs, f"{ours[:-1]}, out=out)", f"{theirs[:-1]}, out)")
    timers = [timeit.Timer(call, globals=names) for call in calls]
    turns = [[timer.timeit(CALLS_IN_A_SAMPLE) / CALLS_IN_A_SAMPLE for timer in timers] for _ in range(samples)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, default=photo.DEFAULT)
    parser.add_argument("--samples", type=int, default=101)
    parser.add_argument("names", nargs="*", help="only the calls whose names start so")
    options = parser.parse_args()
    arguments = arguments_from(options.photo)
    print(f"{pl.system_info().simd}, cv2 {cv2.__version__}; microseconds a call, in bold if cv2 is faster\n")
    print("| 32x32 | `pl.f(a)` | cv2 | `pl.f(a, out=b)` | cv2, into `b` |\n|---|---|---|---|---|")
    for name, (ours, theirs) in CALLS.items():
        if not name.startswith(tuple(options.names) or ""):
            continue
        times = [1e6 * each for each in measure(ours, theirs, arguments, options.samples)]
        cells = [f"{each:.2f}" for each in times]
        for own in (0, 2):
            if times[own] > times[own + 1]:
                cells[own] = f"**{cells[own]}**"
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
