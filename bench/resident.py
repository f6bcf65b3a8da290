"""Races chains and batches on resident data against hand-fused CUDA kernels and torch.compile, and times first calls.

It needs a GPU, CuPy and PyTorch. The rows are in resident_rows.py.
"""

import argparse
import importlib.util
import json
import math
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import operator_timing as timing

import pixlane as pl

if TYPE_CHECKING:
    from resident_rows import Race

TURNS, TURN_SECONDS = 5, 0.01
FIRST_CALLS = [
    "u8(in * 1.5 + 4)",
    "gaussian(sigma=2)",
    "resize(224, 224) | normalize(0.5, 0.2) | channels_first",
    "gray | gaussian(size=5) | canny(50, 150)",
]


def wall_seconds(turns: list[timing.Action], count: int) -> float:
    """For a call in a loop that ends when the GPU does: the greater of the host's time and the device's."""
    import torch

    torch.cuda.synchronize()
    start = time.perf_counter()
    for i in range(count):
        turns[i % len(turns)]()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def run(race: "Race", gpu: timing.Gpu) -> timing.Times:
    import torch

    first = [torch.from_numpy(np.ascontiguousarray(each)).cuda() for each in race.arrays]
    count = min(max(math.ceil(timing.ROTATED_BYTES / sum(each.nbytes for each in first)), 2), 16)
    sets = [first, *([each.clone() for each in first] for _ in range(count - 1))]
    expected, fastest = None, {}
    for name, ways in race.contenders.items():
        variants = [[way(*arrays) for arrays in sets] for way in ways]
        for turns in variants:
            first[0].fill_(77)
            wall_seconds(turns, len(turns))
            result = first[0].float()[race.where].clone()
            expected = result if expected is None else expected
            if name not in race.unchecked and not (worst := float((result - expected).abs().max())) <= race.within:
                raise SystemExit(f"the result of {name} differs from pixlane's by {worst:g}")
        fastest[name] = min(variants, key=lambda turns: gpu.time(turns, 3)["median_ms"])
    counts = {name: math.ceil(TURN_SECONDS / wall_seconds(turns, 4)) for name, turns in fastest.items()}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in fastest}
    for name, turns in [*fastest.items()] * TURNS:
        samples[name].append((1e-3 * gpu.time(turns, 3)["median_ms"], wall_seconds(turns, counts[name])))
    return {
        name: timing.summary([device for device, _ in each])
        | {"wall_ms": 1e3 * statistics.median(wall for _, wall in each)}
        for name, each in samples.items()
    }


def run_with_transfers(actions: dict[str, timing.Action]) -> timing.Times:
    """Calls that wait for the link have only a wall time."""
    samples: dict[str, list[float]] = {name: [] for name in actions}
    for name, action in [*actions.items()] * (2 * TURNS):
        samples[name].append(wall_seconds([action], 2))
    return {name: timing.summary(each) | {"wall_ms": 1e3 * statistics.median(each)} for name, each in samples.items()}


def cold_seconds(texts: list[str]) -> list[float]:
    """Of each pipeline's first call, in a process that has CUDA running and no kernel cache."""
    import cupy

    frame, seconds = cupy.zeros((2160, 3840, 3), "uint8"), []
    for text in texts:
        start = time.perf_counter()
        pl.Pipeline(text)(frame)
        cupy.cuda.Device().synchronize()
        seconds.append(time.perf_counter() - start)
    return seconds


def first_calls() -> dict[str, float]:
    slider = [f"gaussian(sigma={sigma:.3f})" for sigma in np.linspace(0.3, 6, 40)]
    # NVRTC has a cache of its own.
    os.environ |= {"PIXLANE_CACHE_DIR": "none", "CUDA_CACHE_DISABLE": "1", "PIXLANE_WAIT_FOR_KERNELS": "0"}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        *firsts, sweep = processes.map(cold_seconds, [*([text] for text in FIRST_CALLS), slider])
    times = {f"`{text}`": 1e3 * each[0] for text, each in zip(FIRST_CALLS, firsts, strict=True)}
    return times | {"the slowest of 39 more Gaussians, while `sigma` goes from 0.3 to 6": 1e3 * max(sweep[1:])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="where to write the results")
    parser.add_argument("words", nargs="*", help="only the rows whose names have one of these")
    arguments = parser.parse_args()
    if not (pl.system_info().gpus and all(map(importlib.util.find_spec, ("cupy", "torch")))):
        print("skipped: this benchmark needs a GPU, CuPy and PyTorch")
        return
    import cupy
    import torch
    from resident_rows import ROWS, from_the_host

    gpu, rows = timing.Gpu(), []
    torch.cuda.set_stream(torch.cuda.ExternalStream(cupy.cuda.get_current_stream().ptr))
    measures = {name: lambda make=make: run(make(), gpu) for name, make in ROWS.items()}
    measures["the 256 images from pageable host memory, wall time"] = lambda: run_with_transfers(from_the_host())
    for name, measure in measures.items():
        if arguments.words and not any(word in name for word in arguments.words):
            continue
        torch.compiler.reset()
        times = measure()
        rows.append({"name": name, "times": times})
        cells = (
            f"{each} {1e3 * value['median_ms']:.1f} (wall {1e3 * value['wall_ms']:.1f})"
            for each, value in times.items()
        )
        print(f"{name:54} us: {'   '.join(cells)}", flush=True)
    firsts = {} if arguments.words else first_calls()
    for name, milliseconds in firsts.items():
        print(f"first call, {name}: {milliseconds:.1f} ms")
    if arguments.json:
        host = {"gpu": pl.system_info().gpus[0].name, "torch": torch.__version__}
        arguments.json.write_text(json.dumps(host | {"rows": rows, "first_calls_ms": firsts}, indent=1) + "\n")


if __name__ == "__main__":
    main()
