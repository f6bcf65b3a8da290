"""Times cv2 for pixlane-bench on a host without OpenCV's C++ library. The calls are those of opencv_module.cpp.

A line `KIND FRAMES HEIGHT WIDTH CHANNELS SIZE SIGMA WEIGHTS...` and the frames' bytes set up a call. A line
`time CALLS` is answered with the wall and CPU seconds of one.
"""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

try:
    import cv2
    import numpy as np
    import strips
except ImportError:
    sys.exit()


def prepare(
    kind: str, frames: list[Any], size: int = 0, sigma: float = 0, weights: Sequence[float] = ()
) -> strips.Action:
    """The job's fastest way on all threads."""
    image = frames[0]
    out, edges = np.empty_like(image), np.empty_like(image)
    total = np.empty(image.shape, np.uint16)
    kernel = np.array(weights, np.float32).reshape(size, size) if len(weights) else np.empty(0)

    def add(*arrays: Any) -> Any:
        first, second, *others, to = arrays
        cv2.add(first, second, to, dtype=cv2.CV_16U)
        for other in others:
            cv2.add(to, other, to, dtype=cv2.CV_16U)
        return to

    def correlate(src: Any, to: Any) -> Any:
        return cv2.filter2D(src, -1, kernel, to)

    # Each is a step that strips can share, as `call(*inputs, result)`.
    steps: dict[str, tuple[Callable[..., Any], list[Any], Any]] = {
        "filter": (correlate, [image], out),
        "edges": (correlate, [image], out),
        "gaussian": (lambda src, to: cv2.GaussianBlur(src, (size, size), sigma, to), [image], out),
        "sum": (add, frames, total),
        "mean": (
            lambda *parts: cv2.convertScaleAbs(add(*parts[:-1]), parts[-1], 1 / len(frames)),
            [*frames, total],
            out,
        ),
    }
    # Canny has threads of its own, and its edges cannot be linked in strips.
    if kind == "canny":
        return strips.fastest(lambda: cv2.Canny(image, 50, 150, edges), None).action
    call, inputs, result = steps[kind]

    def finished(step: strips.Action) -> strips.Action:
        return (lambda: cv2.Canny(step(), 50, 150, edges)) if kind == "edges" else step

    whole = finished(lambda: call(*inputs, result))
    return strips.fastest(whole, lambda count: finished(strips.by_rows(call, count, inputs, result, size // 2))).action


def read_frame(shape: tuple[int, int, int]) -> Any:
    frame = np.empty(shape, np.uint8)
    sys.stdin.buffer.readinto(frame.data)  # type: ignore[attr-defined]
    return frame


def main() -> None:
    strips.set_threads(int(sys.argv[1]))
    print(cv2.__version__, "with IPP" if cv2.ipp.useIPP() else "without IPP", flush=True)
    while line := sys.stdin.buffer.readline():
        kind, *words = line.decode().split()
        if kind != "time":
            count, height, width, channels, size = map(int, words[:5])
            frames = [read_frame((height, width, channels)) for _ in range(count)]
            call = prepare(kind, frames, size, float(words[5]), [float(word) for word in words[6:]])
            continue
        calls = int(words[0])
        cpu, wall = time.process_time(), time.perf_counter()
        for _ in range(calls):
            call()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(wall / calls, cpu / calls, flush=True)


if __name__ == "__main__":
    main()
