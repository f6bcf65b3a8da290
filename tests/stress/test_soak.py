"""Memory levels off under frames and parameters that never stop changing."""

import itertools
import random
import time
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, need_gpu, noise

PHOTO = noise((400, 600, 3))
CPU_FRAMES = 100_000
GPU_SECONDS = 60


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def held_bytes(memory):
    stats = pl.memory_stats(memory)
    return stats.used_bytes + stats.cached_bytes


def calls(device):
    """Each gives a function of a device, with a new size and new numbers."""
    draw = random.Random(1)
    lasting = {
        each: pl.Pipeline("gray | regions(24, 24) | orientation_histogram", device=each) for each in (device, "cpu")
    }
    sums = {each: pl.Pipeline("mean_frames", device=each) for each in (device, "cpu")}

    def make():
        image = PHOTO[: draw.randint(2, 400) // 2 * 2, : draw.randint(2, 600) // 2 * 2]
        number, boxes = draw.random(), [[draw.randint(0, 300), 5, draw.randint(1, 99), 30]] * draw.randint(0, 60)
        frames = [image[:40]] * draw.randint(1, 40)
        text = draw.choice(
            [
                f"gray | gaussian(size=5, sigma={1 + number}) | canny({100 * number}, 150)",
                f"gray | median | threshold({255 * number}) | components(limit=60000)",
                f"resize({draw.randint(1, 300)}, {draw.randint(1, 300)}) | normalize({number}, 0.2) | channels_first",
                f"gamma({1 + number}) | histogram({draw.randint(1, 256)})",
            ]
        )
        return draw.choice(
            [
                lambda on: pl.Pipeline(text, device=on)(image),
                lambda on: pl.convert(image, "u8", number, device=on),
                lambda on: lasting[on](image, boxes=np.reshape(boxes, (-1, 4))),
                lambda on: sums[on](frames),
                lambda on: list(lasting[on].map([image] * 2, boxes=[np.reshape(boxes, (-1, 4))] * 2))[1],
            ]
        )

    while True:
        yield make()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_memory_levels_off(device):
    if device == "cuda":
        need_gpu()
    memories = ["pageable"] if device == "cpu" else ["pageable", "pinned", "device"]
    stream, levels, count = calls(device), [], 0
    for _ in range(4):
        end = time.monotonic() + GPU_SECONDS / 4
        quarter = (
            itertools.islice(stream, CPU_FRAMES // 4)
            if device == "cpu"
            else itertools.takewhile(lambda _, end=end: time.monotonic() < end, stream)
        )
        for call in quarter:
            result, count = call(device), count + 1
            # Often at first, so that the pool of these checks is warm too.
            if count % (100 if levels else 3) == 0:
                assert_same(result, call("cpu"))
        levels.append(np.array([resident_bytes(), *map(held_bytes, memories)]))
    print(f"{count} calls; MB resident and in {memories} by quarter:\n{np.round(np.divide(levels, 1e6), 1)}")
    # A leak of a hundred bytes in each call would be 5 MB.
    assert np.all(levels[3] - levels[1] < 4e6)
