"""Times a network's loader, from a folder of JPEGs to one normalised tensor, beside Pillow with torchvision and cv2.

Each gets the same threads, and takes turns with the others on the same files, which are in the page cache. The peers
run one file on each thread of a pool, with their own threads off, and write into a tensor that is ready, as pixlane
does. The limit is libjpeg-turbo's decoding alone, into memory that is reused; cv2's copy of it is a check on that.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import photo
import torch
from PIL import Image
from torchvision.transforms import v2

import pixlane as pl

SIDE = 224
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def make_files(folder: Path, source: Path, count: int, width: int, height: int) -> list[Path]:
    scene = photo.mirrored(source, max(width, height) + count, max(width, height) + count)
    files = [folder / f"{i}.jpg" for i in range(count)]
    for i, file in enumerate(files):
        rows, columns = (width, height) if i % 4 == 3 else (height, width)
        pl.write(file, scene[i : i + rows, i : i + columns], quality=90, subsample=True)
    return files


def loaders(files: list[Path], pool: ThreadPoolExecutor, out: Any) -> dict[str, Callable[[], Any]]:
    pipeline = pl.Pipeline(f"rgb | resize({SIDE}, {SIDE}) | normalize({MEAN}, {STD}) | channels_first", device="cpu")
    # On a tensor of bytes, torchvision resizes as the other two do, and faster than Pillow.
    transform = v2.Compose(
        [
            v2.PILToTensor(),
            v2.Resize((SIDE, SIDE), antialias=False),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD, inplace=True),
        ]
    )

    def by_pillow(i: int) -> None:
        with Image.open(files[i]) as image:
            out[i] = transform(image).numpy()

    def by_opencv(i: int) -> None:
        planes = cv2.split(cv2.resize(cv2.imread(str(files[i]), cv2.IMREAD_COLOR_RGB), (SIDE, SIDE)))
        for plane, to, mean, std in zip(planes, out[i], MEAN, STD, strict=True):
            cv2.addWeighted(plane, 1 / (255 * std), plane, 0, -mean / std, to, cv2.CV_32F)

    def on_pool(load: Callable[[int], None]) -> Callable[[], Any]:
        shares = np.array_split(range(len(files)), pl.threads())
        return lambda: list(pool.map(lambda share: [load(i) for i in share], shares))

    # The least that a pipeline can do, so that no image outlives its turn.
    corner = pl.Pipeline("crop(0, 0, 1, 1)", device="cpu")
    return {
        "pixlane": lambda: pl.read_batch(files, pipeline, out=out),
        "Pillow and torchvision": on_pool(by_pillow),
        "cv2": on_pool(by_opencv),
        "decoding alone": lambda: pl.read_batch(files, corner),
        "decoding alone, by cv2": on_pool(lambda i: cv2.imread(str(files[i])).size),
    }


def race(files: list[Path], repeats: int) -> dict[str, float]:
    out = np.zeros((len(files), 3, SIDE, SIDE), "float32")
    with ThreadPoolExecutor(pl.threads()) as pool:
        runners = loaders(files, pool, out)
        expected = runners["pixlane"]().copy()
        for name in ("Pillow and torchvision", "cv2"):
            out[...] = 0
            runners[name]()
            if np.abs(out - expected).max() > 2.01 / 255 / min(STD):
                raise SystemExit(f"{name} gives another tensor")
        seconds: dict[str, list[float]] = {name: [] for name in runners}
        for _ in range(repeats):
            for name, run in runners.items():
                start = time.perf_counter()
                run()
                seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, default=photo.DEFAULT)
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    print(f"{pl.threads()} threads; Pillow {Image.__version__}, torch {torch.__version__}, cv2 {cv2.__version__}")
    for count, width, height in ((256, 500, 375), (64, 1600, 1200)):
        with tempfile.TemporaryDirectory() as folder:
            files = make_files(Path(folder), arguments.photo, count, width, height)
            print(f"\n{count} files of {width}x{height}, {files[0].stat().st_size / 1000:.0f} kB each")
            times = race(files, arguments.repeats)
        for name, seconds in times.items():
            print(f"  {name:<24}{1000 * seconds:7.1f} ms  {seconds / times['decoding alone']:.2f}x")


if __name__ == "__main__":
    main()
