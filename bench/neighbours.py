"""What the thread pool costs others: six busy processes at once, and the CPU time of a camera's frames.

Each is timed with all threads and with `threads=1`, in turns. A time is the median.
"""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.synchronize import Barrier

import photo

import pixlane as pl

JOBS = ["gaussian(size=5)", "gray | gaussian(size=5) | canny(50, 150)"]
SIZES = [(480, 640), (1080, 1920)]
PROCESSES, PIXELS_EACH, TURNS = 6, 100_000_000, 3
FRAMES, FRAME_SECONDS = 15, 1 / 30


def warm_call(text: str, size: tuple[int, int], threads: int) -> Callable[[], object]:
    pipeline, image = pl.Pipeline(text, device="cpu", threads=threads), photo.mirrored(photo.DEFAULT, *size)
    return partial(pipeline, image, out=pipeline(image))


def keep_busy(text: str, size: tuple[int, int], threads: int, barrier: Barrier) -> None:
    call = warm_call(text, size, threads)
    barrier.wait()
    for _ in range(PIXELS_EACH // (size[0] * size[1])):
        call()
    barrier.wait()


def crowded_seconds(text: str, size: tuple[int, int], threads: int) -> float:
    barrier = multiprocessing.Barrier(PROCESSES + 1)
    children = [
        multiprocessing.Process(target=keep_busy, args=(text, size, threads, barrier)) for _ in range(PROCESSES)
    ]
    for child in children:
        child.start()
    barrier.wait()
    start = time.perf_counter()
    barrier.wait()
    seconds = time.perf_counter() - start
    for child in children:
        child.join()
    return seconds


def camera_cpu_seconds(text: str, size: tuple[int, int], threads: int) -> float:
    call = warm_call(text, size, threads)
    start = time.process_time()
    for _ in range(FRAMES):
        time.sleep(FRAME_SECONDS)
        call()
    return time.process_time() - start


def main() -> None:
    print(f"{pl.threads()} threads over one: the time of {PROCESSES} processes, and the CPU time at 30 frames a second")
    for text in JOBS:
        for size in SIZES:
            ratios = [
                statistics.median(measure(text, size, pl.threads()) / measure(text, size, 1) for _ in range(TURNS))
                for measure in (crowded_seconds, camera_cpu_seconds)
            ]
            print(f"{text:42} {size[1]:4}x{size[0]:<4} {ratios[0]:5.2f} {ratios[1]:5.2f}", flush=True)


if __name__ == "__main__":
    main()
