"""Races users' own formulas and chains on the CPU against hand-scheduled Halide and numba, on the same threads.

Each contender has variants: schedules, strip heights or spellings. All are checked against pixlane and timed briefly,
and the fastest of each races. Contenders take turns in rotating order: a pause for the others' threads to stop
spinning, two warm calls, and then timed calls into the same output. A time is the median, and its spread half the
distance between the quartiles.
"""

import argparse
import importlib.metadata
import json
import math
import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import photo

import pixlane as pl

os.environ["HL_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = str(pl.threads())
# OpenMP's threads spin across calls in a row, and sleep within the pause.
os.environ.setdefault("GOMP_SPINCOUNT", "30000")
os.environ.setdefault("NUMBA_THREADING_LAYER_PRIORITY", "omp tbb workqueue")
# The peers get the instruction set that pixlane is held to.
if os.environ.get("PIXLANE_SIMD") == "AVX2":
    os.environ["HL_JIT_TARGET"] = "x86-64-linux-sse41-avx-avx2-f16c-fma"
    os.environ["NUMBA_CPU_FEATURES"] = "+avx2,+fma,+f16c,+bmi2,-avx512f"
halide = importlib.import_module("halide_peer")
numba = importlib.import_module("numba_peer")

Variants = Iterator[tuple[str, Callable[[], object]]]
f32, i16, i32 = np.float32, np.int16, np.int32
UHD, FULL_HD = (2160, 3840), (1080, 1920)
TURNS, TURN_SECONDS = 8, 0.03


@dataclass
class Race:
    out: Any
    tolerance: float
    """Of the peers' results, away from the edges. Under 0 it is relative to the greatest sample."""
    contenders: dict[str, Variants]


def aligned(array: Any) -> Any:
    """A copy that starts at a page."""
    raw = np.zeros(array.nbytes + 4096, "uint8")
    copy = raw[-raw.ctypes.data % 4096 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def picture(size: tuple[int, int]) -> Any:
    return aligned(photo.mirrored(photo.DEFAULT, *size))


def padded(image: Any) -> Any:
    rows = aligned(np.pad(image, [(halide.PAD, halide.PAD)] * 2 + [(0, 0)], "reflect"))
    return rows.reshape(len(rows), -1)


def spellings(texts: list[str], inputs: list[Any], out: Any) -> Variants:
    for text in texts:
        pipeline = pl.Pipeline(text, device="cpu")
        yield text, partial(pipeline, *inputs[: pipeline.input_count], out=out)


def ratio(size: tuple[int, int]) -> Race:
    a, b, out = (aligned(picture(size)[..., k] / f32(255)) for k in range(3))
    head = "divide(subtract(in0, in1), add(in0, in1) | add(0.1))"
    chain = f"{head} | multiply(1.5) | add(0.25) | maximum(0) | minimum(1)"

    def rule(a: Any, b: Any) -> Any:
        return min(max((a - b) / (a + b + f32(0.1)) * f32(1.5) + f32(0.25), f32(0)), f32(1))

    contenders = {
        "formula": spellings(["clip((in0 - in1) / (in0 + in1 + 0.1) * 1.5 + 0.25, 0, 1)"], [a, b], out),
        "chain": spellings([chain], [a, b], out),
        "Halide": halide.ratio(a, b, out, pl.threads()),
        "numba": numba.each_sample(rule, a, b, out),
    }
    return Race(out, 1e-5, contenders)


def unsharp() -> Race:
    image, out = picture(UHD), picture(UHD)
    source, rows = padded(image), out.reshape(len(out), -1)
    chain = "d = subtract(in, gaussian(size=5), type=i16) | multiply(2) | minimum(40); add(in, d, type=u8)"
    contenders = {
        "formula": spellings(["u8(in + min(2 * (in - gaussian(size=5)), 40))"], [image], out),
        "chain": spellings([chain], [image], out),
        "Halide": halide.unsharp(source, rows),
        "numba": numba.compiled(numba.unsharp, source, rows),
    }
    return Race(out, 0, contenders)


def harris() -> Race:
    image, out = picture(UHD), aligned(np.zeros(UHD, f32))
    source = padded(image)
    gradients = "g = gray; gx = g | sobel(x); gy = g | sobel(y); "
    pairs = {"a": ("gx", "gx"), "b": ("gy", "gy"), "c": ("gx", "gy")}
    windows = ["filter([[1,1,1],[1,1,1],[1,1,1]])", "separable([1,1,1], [1,1,1])"]

    def texts(product: str, response: str) -> list[str]:
        sums = (
            "".join(f"{name} = {product.format(*pair)} | {window}; " for name, pair in pairs.items())
            for window in windows
        )
        return [gradients + each + response for each in sums]

    response = "t = add(a, b); subtract(subtract(multiply(a, b), multiply(c, c)), multiply(t, t) | multiply(0.04))"
    contenders = {
        "formula": spellings(texts("{} * {}", "a * b - c * c - (a + b) ** 2 * 0.04"), [image], out),
        "chain": spellings(texts("multiply({}, {}, type=f32)", response), [image], out),
        "Halide": halide.harris(source, out),
        "numba": numba.compiled(numba.harris, source, out),
    }
    return Race(out, -1e-5, contenders)


def nv12_to_tensor() -> Race:
    height, width = FULL_HD
    yuv = picture(FULL_HD) @ np.array([[0.257, -0.148, 0.439], [0.504, -0.291, -0.368], [0.098, 0.439, -0.071]])
    frame = aligned(np.concatenate([yuv[..., 0] + 16, yuv[::2, ::2, 1:].reshape(-1, width) + 128]).astype("uint8"))
    out = aligned(np.zeros((3, height, width), f32))
    mean, deviation = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    gains, biases = (1 / (255 * np.array(deviation))).astype(f32), (-np.array(mean) / deviation).astype(f32)
    matrix = np.array([[1220542, 0, 1673527], [1220542, -409993, -852492], [1220542, 2116026, 0]]) / 2**20
    inputs = [pl.view(frame, format="nv12")]
    contenders = {
        "formula": spellings([f"rgb * {gains.tolist()} + {biases.tolist()} | channels_first"], inputs, out),
        "chain": spellings([f"rgb | normalize({mean}, {deviation}) | channels_first"], inputs, out),
        "Halide": halide.nv12_to_tensor(frame, out, matrix, gains, biases),
        "numba": numba.nv12_to_tensor(frame, out, matrix, gains, biases),
    }
    # One level of 255.
    return Race(out, 0.02, contenders)


def operator(text: str, peer: Callable[[Any, Any], Variants]) -> Race:
    image = picture(UHD)
    out = aligned(pl.Pipeline(text, device="cpu")(image))
    return Race(
        out, 0, {"chain": spellings([text], [image], out), "Halide": peer(padded(image), out.reshape(len(out), -1))}
    )


def channels(dtype: str) -> list[Any]:
    """Two gray images: in 12 bits for `uint16`, and from 0 to 1 for `float32`."""
    scale = {"uint8": 1, "uint16": 16, "float32": 1 / 255}[dtype]
    return [aligned((picture(UHD)[..., k] * float(scale)).astype(dtype)) for k in range(2)]


def other(text: str, inputs: list[Any], peer: Callable[[Any], Variants], tolerance: float) -> Race:
    pipeline = pl.Pipeline(text, device="cpu")
    out = aligned(pipeline(*inputs[: pipeline.input_count]))
    return Race(out, tolerance, {"formula": spellings([text], inputs, out), "numba": peer(out)})


def by_sample(text: str, dtype: str, rule: Callable[[Any, Any], Any], tolerance: float = 0) -> Race:
    inputs = channels(dtype)
    return other(text, inputs, partial(numba.each_sample, rule, *inputs), tolerance)


def by_loop(text: str, inputs: list[Any], loop: Callable[..., None], flat: bool, tolerance: float = 0) -> Race:
    def peer(out: Any) -> Variants:
        variants: Variants = numba.compiled(loop, *(each.ravel() if flat else each for each in (*inputs, out)))
        return variants

    return other(text, inputs, peer, tolerance)


RACES: dict[str, Callable[[], Race]] = {
    "8 operations, f32, 4K": partial(ratio, UHD),
    "8 operations, f32, 1080p": partial(ratio, FULL_HD),
    "unsharp mask, 4K RGB": unsharp,
    "Harris response, 4K RGB": harris,
    "NV12 to a tensor, 1080p": nv12_to_tensor,
    "`gaussian(size=31)`, 4K RGB": lambda: operator("gaussian(size=31)", halide.gaussian_31),
    "area resize to 1440p, 4K RGB": lambda: operator("resize(2560, 1440, method=area)", halide.area_to_two_thirds),
    "blend, u8": lambda: by_sample(
        "u8((in0 * 77 + in1 * 179 + 128) >> 8)", "uint8", lambda a, b: np.uint16(a * 77 + b * 179 + 128) >> 8
    ),
    "screen, u8": lambda: by_sample(
        "u8(255 - (255 - in0) * (255 - in1) // 255)",
        "uint8",
        lambda a, b: 255 - np.uint16(np.uint16(255 - a) * np.uint16(255 - b)) // np.uint16(255),
    ),
    "excess green, u8": lambda: by_loop("2 * green - red - blue > 20", [picture(UHD)], numba.excess_green, True),
    "masked RGB, u8": lambda: by_loop(
        "u8(where(in1 > 128, in0, in0 >> 2))", [picture(UHD), channels("uint8")[0]], numba.masked, True
    ),
    "vignette, u8": lambda: by_loop(
        "u8(in * (1 + 0.4 * ((column / width - 0.5) ** 2 + (row / height - 0.5) ** 2)))",
        [picture(UHD)],
        numba.vignette,
        False,
        1,
    ),
    "gain and offset, u16": lambda: by_sample(
        "u16((in0 - 64) * 1.37 + in1 / 9)",
        "uint16",
        lambda a, b: i32(min(max((f32(a) - f32(64)) * f32(1.37) + f32(b) / f32(9), f32(0)), f32(65535)) + f32(0.5)),
        1,
    ),
    "change mask, u16": lambda: by_sample(
        "abs(in0 - in1) > 200 and in0 > 500",
        "uint16",
        lambda a, b: 255 * ((abs(i32(i32(a) - i32(b))) > 200) & (a > 500)),
    ),
    "Anscombe, u16": lambda: by_sample(
        "2 * sqrt(in + 0.375)", "uint16", lambda a, _: f32(2) * np.sqrt(f32(a) + f32(0.375)), 1e-4
    ),
    "sigmoid, f32": lambda: by_sample(
        "1 / (1 + exp(8 * (0.5 - in)))",
        "float32",
        lambda a, _: f32(1) / (f32(1) + math.exp(f32(8) * (f32(0.5) - a))),
        1e-5,
    ),
    "sRGB curve, f32": lambda: by_sample(
        "where(in < 0.0031308, 12.92 * in, 1.055 * in ** (1 / 2.4) - 0.055)",
        "float32",
        lambda a, _: f32(12.92) * a if a < f32(0.0031308) else f32(1.055) * a ** f32(1 / 2.4) - f32(0.055),
        1e-5,
    ),
    "phase, f32": lambda: by_sample(
        "atan2(in0 - 0.5, in1 - 0.5)", "float32", lambda a, b: math.atan2(a - f32(0.5), b - f32(0.5)), 1e-5
    ),
    "slope, f32": lambda: by_loop(
        "sqrt((at(in, 1, 0) - at(in, -1, 0)) ** 2 + (at(in, 0, 1) - at(in, 0, -1)) ** 2)",
        channels("float32")[:1],
        numba.slope,
        False,
        1e-5,
    ),
}


def turn(call: Callable[[], object]) -> list[float]:
    time.sleep(0.004)
    call()
    call()
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def fastest_variants(race: Race) -> dict[str, tuple[float, str, Callable[[], object]]]:
    inner = race.out[:, 16:-16, 16:-16] if len(race.out) == 3 else race.out[16:-16, 16:-16]
    expected = None
    best = {}
    for name, variants in race.contenders.items():
        timed = []
        for variant, call in variants:
            race.out.fill(77)
            call()
            expected = inner.copy() if expected is None else expected
            bound = race.tolerance if race.tolerance >= 0 else -race.tolerance * np.abs(expected).max()
            if not (error := (np.maximum(inner, expected) - np.minimum(inner, expected)).max()) <= bound:
                raise SystemExit(f"{name} [{variant}] is off by {error}")
            timed.append((float(np.median(turn(call))), variant, call))
        best[name] = min(timed, key=lambda entry: entry[0])
    return best


def run(race: Race) -> dict[str, dict[str, Any]]:
    best = fastest_variants(race)
    names = list(best)
    times: dict[str, list[float]] = {name: [] for name in names}
    for k in range(TURNS):
        for name in names[k % len(names) :] + names[: k % len(names)]:
            times[name] += turn(best[name][2])
    results = {}
    for name in names:
        low, middle, high = (round(each * 1e3, 4) for each in np.percentile(times[name], [25, 50, 75]).tolist())
        results[name] = {"median_ms": middle, "quartiles_ms": [low, high], "variant": best[name][1]}
    return results


def describe_host() -> dict[str, Any]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "cpu": model[1] if model else platform.machine(),
        "threads": pl.threads(),
        "simd": pl.system_info().simd,
        "versions": {peer: importlib.metadata.version(peer) for peer in ("Halide", "numba")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="where to write the results")
    parser.add_argument("words", nargs="*", help="only the rows whose names have one of these")
    arguments = parser.parse_args()
    host = describe_host()
    print(f"{host['threads']} threads, {host['simd']}; milliseconds, and the best peer's time over pixlane's")
    rows = []
    for name, make in RACES.items():
        if arguments.words and not any(word in name for word in arguments.words):
            continue
        times = run(make())
        rows.append({"name": name, "times": times})
        peer = min(times[each]["median_ms"] for each in times.keys() & {"Halide", "numba"})
        cells = []
        for contender, each in times.items():
            low, high = each["quartiles_ms"]
            cells.append(f"{contender} {each['median_ms']:.3f} ±{(high - low) / each['median_ms'] / 2:.0%}")
            cells[-1] += f" ({peer / each['median_ms']:.2f}x)" * (contender in ("formula", "chain"))
        print(f"{name:26}", "   ".join(cells), flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(host | {"rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
