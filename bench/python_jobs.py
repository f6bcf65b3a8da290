"""Times the five jobs on the CPU through Python, beside the same calls in C++, cv2 and kornia-rs.

All ways take turns in one process, warm and on all cores, and the median of each is shown. "C++" is a loop of
Pipeline::run with no Python in it. cv2 reuses its buffers; kornia-rs allocates its results.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import opencv_peer
import photo
import strips

import pixlane as pl

try:
    from kornia_rs import imgproc as kornia
except ImportError:
    kornia = None

Action = Callable[[], object]

SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], "float32")
GAUSS159 = np.array([[2, 4, 5, 4, 2], [4, 9, 12, 9, 4], [5, 12, 15, 12, 5], [4, 9, 12, 9, 4], [2, 4, 5, 4, 2]]) / 159
SAMPLE_SECONDS = 0.004


@dataclass
class Job:
    name: str
    text: str
    image: Any
    cv2: Callable[[], Action] | None = None
    """Prepares the call."""
    kornia: Action | None = None
    boxes: Any = None


def sharpen(name: str, image: Any) -> Job:
    return Job(
        name, "filter(sharpen)", image, lambda: opencv_peer.prepare("filter", [image], 3, weights=SHARPEN.tolist())
    )


def blur(name: str, image: Any, size: int, sigma: float = 0) -> Job:
    deviation = sigma or 0.3 * ((size - 1) / 2 - 1) + 0.8
    return Job(
        name,
        f"gaussian(sigma={sigma})" if sigma else f"gaussian(size={size})",
        image,
        lambda: opencv_peer.prepare("gaussian", [image], size, sigma),
        kornia and (lambda: kornia.gaussian_blur(image, (size, size), (deviation, deviation))),
    )


def stack(frames: list[Any]) -> Job:
    return Job("stack", "sum_frames", frames, lambda: opencv_peer.prepare("sum", frames))


def edges(name: str, image: Any) -> Job:
    return Job(
        name,
        "filter(gauss159) | canny(50, 150)",
        image,
        lambda: opencv_peer.prepare("edges", [image], 5, weights=GAUSS159.tolist()),
        # It has no general filter, so it gets the Gaussian that these weights approximate.
        kornia and (lambda: kornia.canny(kornia.gaussian_blur(image[..., None], (5, 5), (1.4, 1.4)), 50, 150)),
    )


def jobs(source: Path) -> Iterator[Job]:
    random = np.random.default_rng(1)
    yield sharpen("filter", photo.mirrored(source, 10000, 10000))
    for name, size, sigma in (("blur 5", 5, 0), ("blur sigma", 11, 1.5), ("blur 31", 31, 0)):
        yield blur(name, photo.mirrored(source, 2160, 3840), size, sigma)
    boxes = [random.integers([0, 0, 24, 24], [512, 352, 129, 129], (100, 4)).astype("float32") for _ in range(4)]
    frames = [photo.mirrored(source, 480, 640) for _ in boxes]
    yield Job("regions", "gray | regions(24, 24) | orientation_histogram", frames, boxes=boxes)
    yield stack([random.integers(0, 256, (6004, 7920), "uint8") for _ in range(5)])
    for height, width in ((240, 320), (1080, 1920), (4320, 7680)):
        yield edges(f"edges {width}x{height}", pl.gray(photo.mirrored(source, height, width)))
    yield sharpen("filter 32x32", photo.mirrored(source, 32, 32))
    yield blur("blur 5 32x32", photo.mirrored(source, 32, 32), 5)
    yield edges("edges 32x32", pl.gray(photo.mirrored(source, 32, 32)))


def loop(action: Action) -> Callable[[int], float]:
    def seconds(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            action()
        return (time.perf_counter() - start) / count

    return seconds


def measure(job: Job, samples: int) -> dict[str, float]:
    pipeline, image, boxes = pl.Pipeline(job.text, device="cpu"), job.image, job.boxes
    out = pipeline(image, boxes=boxes)
    ways = {
        "C++": lambda count: pipeline._time_in_cpp(count, image, out=out, boxes=boxes),
        "out=": loop(lambda: pipeline(image, out=out, boxes=boxes)),
        "new": loop(lambda: pipeline(image, boxes=boxes)),
    } | {name: loop(peer) for name, peer in (("cv2", job.cv2 and job.cv2()), ("kornia-rs", job.kornia)) if peer}
    counts = {name: max(int(SAMPLE_SECONDS / min(way(1), way(1))), 1) for name, way in ways.items()}
    times: dict[str, list[float]] = {name: [] for name in ways}
    for sample in range(samples):
        for name, way in ways.items():
            # The peers are slow enough to need fewer samples. The untimed call wakes the way's own threads.
            if name not in ("cv2", "kornia-rs") or sample % 4 == 0:
                way(1)
                times[name].append(way(counts[name]))
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, default=photo.DEFAULT)
    parser.add_argument("--samples", type=int, default=21)
    parser.add_argument("names", nargs="*", help="only the jobs whose names start so")
    arguments = parser.parse_args()
    strips.set_threads(pl.threads())
    columns = ["C++", "out=", "new", "cv2", "kornia-rs"]
    print(f"{pl.threads()} threads, {pl.system_info().simd}, cv2 {cv2.__version__}; microseconds a call\n")
    print(f"| job | {' | '.join(columns)} | within 1.1x or 5 us of C++ |\n|{'---|' * (len(columns) + 2)}")
    for job in jobs(arguments.photo):
        if not job.name.startswith(tuple(arguments.names) or ""):
            continue
        times = measure(job, arguments.samples)
        holds = max(times["out="], times["new"]) <= max(1.1 * times["C++"], times["C++"] + 5e-6)
        cells = [f"{times[name] * 1e6:.{int(times[name] < 1e-4)}f}" if name in times else "" for name in columns]
        print(f"| {job.name} | {' | '.join(cells)} | {'yes' if holds else 'no'} |", flush=True)


if __name__ == "__main__":
    main()
