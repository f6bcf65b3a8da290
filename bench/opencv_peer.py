"""Times cv2 for pixlane-bench on a host without OpenCV's C++ library. The calls are those of opencv_module.cpp.

A line `KIND FRAMES HEIGHT WIDTH CHANNELS SIZE WEIGHTS...` and the frames' bytes set up a call. A line `time CALLS` is
answered with the wall and CPU seconds of one.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

try:
    import cv2
    import numpy as np
except ImportError:
    sys.exit()


def prepare(kind: str, frames: list[Any], size: int, weights: list[float]) -> Callable[[], object]:
    image = frames[0]
    out, second = np.empty_like(image), np.empty_like(image)
    total = np.empty(image.shape, np.uint16)
    kernel = np.array(weights, np.float32).reshape(size, size) if weights else None

    def add() -> Any:
        cv2.add(image, frames[1], total, dtype=cv2.CV_16U)
        for frame in frames[2:]:
            cv2.add(total, frame, total, dtype=cv2.CV_16U)
        return total

    calls: dict[str, Callable[[], object]] = {
        "filter": lambda: cv2.filter2D(image, -1, kernel, out),
        "gaussian": lambda: cv2.GaussianBlur(image, (size, size), 0, out),
        "canny": lambda: cv2.Canny(image, 50, 150, out),
        "edges": lambda: cv2.Canny(cv2.filter2D(image, -1, kernel, out), 50, 150, second),
        "sum": add,
        "mean": lambda: cv2.convertScaleAbs(add(), out, 1 / len(frames)),
    }
    return calls[kind]


def read_frame(shape: tuple[int, int, int]) -> Any:
    frame = np.empty(shape, np.uint8)
    sys.stdin.buffer.readinto(frame.data)  # type: ignore[attr-defined]
    return frame


def main() -> None:
    cv2.setNumThreads(int(sys.argv[1]))
    print(cv2.__version__, "with IPP" if cv2.ipp.useIPP() else "without IPP", flush=True)
    while line := sys.stdin.buffer.readline():
        kind, *words = line.decode().split()
        if kind != "time":
            count, height, width, channels, size = map(int, words[:5])
            frames = [read_frame((height, width, channels)) for _ in range(count)]
            call = prepare(kind, frames, size, [float(word) for word in words[5:]])
            continue
        calls = int(words[0])
        cpu, wall = time.process_time(), time.perf_counter()
        for _ in range(calls):
            call()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(wall / calls, cpu / calls, flush=True)


if __name__ == "__main__":
    main()
