"""How bench/operators.py times one row on each device, and checks its results."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import npp_calls
import numpy as np
import strips
from operator_rows import Row

import pixlane as pl

Action = Callable[[], object]
Times = dict[str, dict[str, Any]]

SAMPLE_SECONDS = 0.003
# Four times the L2 cache of an H200, so that no launch finds its data there.
ROTATED_BYTES = 200 << 20
LAUNCHES = 12

_DELAY = """extern "C" __global__ void delay(long long cycles) {
  for (const long long end = clock64() + cycles; clock64() < end;) {}
}"""


def each_array(function: Callable[[Any], Any], arrays: Any) -> Any:
    """Maps the arrays in nested tuples, lists and dicts."""
    if isinstance(arrays, dict):
        return {name: each_array(function, each) for name, each in arrays.items()}
    if isinstance(arrays, (tuple, list)):
        return (tuple if isinstance(arrays, tuple) else list)(each_array(function, each) for each in arrays)
    return function(arrays)


def flat(arrays: Any) -> list[Any]:
    found: list[Any] = []
    each_array(found.append, arrays)
    return found


def inputs_of(row: Row) -> tuple[Any, ...]:
    made = row.inputs()
    return made if isinstance(made, tuple) else (made,)


def call_of(row: Row, pipeline: pl.Pipeline, inputs: tuple[Any, ...], out: Any = None) -> Action:
    if row.view:
        inputs = (pl.view(inputs[0], **row.view), *inputs[1:])
    return lambda: pipeline(*inputs, boxes=row.boxes, out=None if row.allocates else out)


def _differences(ours: Any, theirs: Any) -> Iterator[Any]:
    for a, b in zip(flat(ours), flat(theirs), strict=True):
        a, b = np.squeeze(a), np.squeeze(b)
        if a.shape != b.shape:
            raise RuntimeError(f"pixlane's result is {a.shape} and the peer's {b.shape}")
        unequal = a != b
        yield np.abs(a[unequal].astype("float64") - b[unequal])


def summary(seconds: list[float]) -> dict[str, Any]:
    low, median, high = (1e3 * each for each in statistics.quantiles(seconds, method="inclusive"))
    return {"median_ms": median, "quartiles_ms": [low, high]}


def _seconds(action: Action, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        action()
    return (time.perf_counter() - start) / count


def _with_cv2(row: Row, peer: Callable[..., Any], inputs: tuple[Any, ...], like: Any, record: dict[str, Any]) -> Action:
    """cv2's fastest way on all threads. The strips must give what the plain call gives."""
    out = each_array(np.zeros_like, like)

    def in_strips(count: int) -> Action:
        action = (
            row.strips(count, *inputs, out) if row.strips else strips.by_rows(peer, count, inputs, out, row.halo or 0)
        )
        for array in flat(out):
            array[...] = 0
        if not all(
            np.array_equal(a, b) or np.allclose(a, b, 1e-5, row.within or 0)
            for a, b in zip(flat(action()), plain, strict=True)
        ):
            record["errors"].append(f"cv2's result in {count} strips differs from its plain one")
        return action

    is_cut = row.strips is not None or row.halo is not None
    plain = flat(each_array(np.array, peer(*inputs, out))) if is_cut else []
    way = strips.fastest(lambda: peer(*inputs, out), in_strips if is_cut else None)
    record["cv2_strips"] = way.strips
    return way.action


def streaming_pass(moved: int) -> Action:
    """The lightest pipeline, on an image whose input and output have about `moved` bytes together."""
    image = np.ones((max(moved >> 15, 1), 1 << 14), "uint8")
    return partial(pl.Pipeline("add(1)", device="cpu"), image, out=image.copy())


def on_cpu(row: Row, seconds: float, record: dict[str, Any]) -> Any:
    """Adds the times of pixlane, cv2 and a streaming pass to `record`, and returns pixlane's result."""
    pipeline, inputs = pl.Pipeline(row.text, device="cpu"), inputs_of(row)
    result = call_of(row, pipeline, inputs)()
    ways = {"cpu": call_of(row, pipeline, inputs, result)}
    if row.cv2:
        ways["cv2"] = _with_cv2(row, row.cv2, inputs, result, record)
    ways["streaming"] = streaming_pass(sum(each.nbytes for each in flat((inputs, result))))
    counts = {name: math.ceil(SAMPLE_SECONDS / min(_seconds(way, 1), _seconds(way, 1))) for name, way in ways.items()}
    times: dict[str, list[float]] = {name: [] for name in ways}
    end = time.perf_counter() + seconds
    while len(times["cpu"]) < 3 or time.perf_counter() < end:
        for name, way in ways.items():
            way()  # Wakes this way's threads, and lets the other's fall asleep.
            times[name].append(_seconds(way, counts[name]))
    record["times"] |= {name: summary(each) for name, each in times.items()}
    if row.cv2 and row.within is not None:
        worst = max(float(each.max(initial=0)) for each in _differences(result, ways["cv2"]()))
        record["cv2_difference"] = worst
        if not worst <= row.within:
            record["errors"].append(f"cv2's result differs by {worst:g}")
    return result


class Gpu:
    """Times launches on one stream. They queue up behind a delay, so the host's time between them does not count."""

    def __init__(self) -> None:
        import cupy

        # Else a row could time the general kernel that stands in while its own compiles.
        os.environ["PIXLANE_WAIT_FOR_KERNELS"] = "1"
        self._cupy = cupy
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._stream.use()
        self._delay = cupy.RawKernel(_DELAY, "delay")

    def compile(self, row: Row) -> None:
        """Fills the kernel cache. Any thread may call it."""
        call_of(row, pl.Pipeline(row.text, device="cuda"), each_array(self._cupy.array, inputs_of(row)))()

    def works(self) -> bool:
        """Some errors end a process's use of the device."""
        try:
            self._stream.synchronize()
        except Exception:
            return False
        return True

    def measure(self, row: Row, expected: Any, samples: int, record: dict[str, Any]) -> None:
        """Adds the times of pixlane, a copy of as many bytes, and NPP to `record`."""
        cupy, pipeline = self._cupy, pl.Pipeline(row.text, device="cuda")
        first = each_array(cupy.array, inputs_of(row))
        result = call_of(row, pipeline, first)()
        found = each_array(cupy.asnumpy, result)
        if not all(a.tobytes() == b.tobytes() for a, b in zip(flat(expected), flat(found), strict=True)):
            record["errors"].append("the GPU's bytes differ from the CPU's")

        moved = sum(each.nbytes for each in flat((first, result)))
        count = min(max(math.ceil(ROTATED_BYTES / moved), 2), 64)
        sets = [(each_array(cupy.array, first), each_array(cupy.array, result)) for _ in range(count)]
        ways = {
            "cuda": [call_of(row, pipeline, inputs, out) for inputs, out in sets],
            "copy": [self._copy(moved // 2) for _ in sets],
        }
        try:
            ways |= self._npp(row, sets, expected, record)
        except Exception as error:
            record["errors"].append(f"NPP: {error}")
        for name, turns in ways.items():
            record["times"][name] = self.time(turns, samples)

    def _copy(self, bytes: int) -> Action:
        source, target = self._cupy.zeros(bytes, "uint8"), self._cupy.empty(bytes, "uint8")
        return lambda: target.data.copy_from_device_async(source.data, bytes, self._stream)

    def _npp(self, row: Row, sets: list[Any], expected: Any, record: dict[str, Any]) -> dict[str, list[Action]]:
        if row.npp is None:
            return {}
        context = npp_calls.stream_context(self._cupy, self._stream)
        outs = [each_array(self._cupy.zeros_like, out) for _, out in sets]
        turns = [npp_calls.Calls(self._cupy, context) for _ in sets]
        for calls, (inputs, _), out in zip(turns, sets, outs, strict=True):
            row.npp(calls, *inputs, out)
        turns[0]()
        if row.within is not None:
            # NPP has its own borders and rounding. This shows whether it did the same job.
            total = sum(each.sum() for each in _differences(expected, each_array(self._cupy.asnumpy, outs[0])))
            record["npp_mean_difference"] = float(total) / sum(each.size for each in flat(expected))
        return {"npp": list(turns)}

    def time(self, turns: list[Action], samples: int) -> dict[str, Any]:
        cuda = self._cupy.cuda
        start, end = cuda.Event(), cuda.Event()
        host_seconds = min(_seconds(turns[0], 2), _seconds(turns[-1], 2))
        cycles = int(2e9 * (2 * LAUNCHES * host_seconds + 2e-4))
        seconds, waited = [], 0
        for sample in range(samples + 1):
            self._delay((1,), (1,), (np.int64(cycles),))
            start.record()
            for launch in range(LAUNCHES):
                turns[(sample * LAUNCHES + launch) % len(turns)]()
            end.record()
            waited += start.done
            end.synchronize()
            seconds.append(1e-3 * cuda.get_elapsed_time(start, end) / LAUNCHES)
        # A call that waits for the device cannot be queued up, and its time then includes the host's.
        return summary(seconds[1:]) | {"includes_host": waited > samples // 2}
