"""Times each of many calls of the regions job, with new boxes every time, and prints percentiles in microseconds."""

import argparse
import time
from pathlib import Path

import numpy as np
import photo

import pixlane as pl

TEXT = "gray | regions(24, 24) | orientation_histogram(cell=8, bins=9)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000)
    parser.add_argument("--photo", type=Path, default=photo.DEFAULT)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    sizes = random.integers(24, 129, (1000, 4, 100, 2))
    box_sets = [
        list(each) for each in np.concatenate([random.integers(0, (640, 480) - sizes), sizes], -1).astype("float32")
    ]
    ways = [("cpu", "pageable")] + [("cuda", "pageable"), ("cuda", "pinned")] * bool(pl.system_info().gpus)
    print(f"{pl.threads()} threads\n| device | memory | median | 99% | 99.9% | longest |")
    for device, memory in ways:
        pipeline = pl.Pipeline(TEXT, device=device)
        frames, out = pl.empty((4, 480, 640, 3), memory=memory), pl.empty((400, 3, 3, 9), "float32", memory=memory)
        frames[:] = photo.mirrored(options.photo, 4 * 480, 640).reshape(frames.shape)
        times = []
        for call in range(len(box_sets) + options.calls):
            boxes, start = box_sets[call % len(box_sets)], time.perf_counter()
            pipeline(frames, boxes=boxes, out=out)
            times.append(time.perf_counter() - start)
        figures = 1e6 * np.percentile(times[len(box_sets) :], [50, 99, 99.9, 100])
        print(f"| {device} | {memory} | {' | '.join(f'{each:.0f}' for each in figures)} |")


if __name__ == "__main__":
    main()
