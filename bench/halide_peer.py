"""Hand-scheduled Halide for the jobs of formulas.py. Each gives its schedules as variants, of which the fastest races.

Halide has sizes, strides and weights as constants, and an input whose border is already padded by `PAD` pixels.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import halide as hl
import numpy as np

Variants = Iterator[tuple[str, Callable[[], object]]]

PAD = 64
TARGET = (
    hl.get_jit_target_from_environment()
    .with_feature(hl.TargetFeature.NoAsserts)
    .with_feature(hl.TargetFeature.NoBoundsQuery)
)
BYTES = TARGET.natural_vector_size(hl.UInt(8))

x, y, c, xo, xi, yo, yi, yj = map(hl.Var, ("x", "y", "c", "xo", "xi", "yo", "yi", "yj"))


def _cast(to: Any) -> Callable[[Any], Any]:
    return lambda value: hl.cast(to, value)


u8, u16, i16, i32, f32 = map(_cast, (hl.UInt(8), hl.UInt(16), hl.Int(16), hl.Int(32), hl.Float(32)))


def _func(value: Any, *axes: Any) -> Any:
    func = hl.Func()
    func[axes or (x, y)] = value
    return func


def _in_strips(func: Any, strip: Any, lanes: int) -> Any:
    return func.split(y, yo, yi, strip, hl.TailStrategy.GuardWithIf).parallel(yo).split(x, xo, xi, lanes).vectorize(xi)


def _variants(
    build: Callable[..., Any], schedules: Iterable[Any], arrays: Sequence[Any], strips: Sequence[int]
) -> Variants:
    """The last of `arrays` is the output. The strip height is a run-time argument, so it costs no compile."""
    buffers = [hl.Buffer(array) for array in arrays]
    for schedule in schedules:
        inputs = [hl.ImageParam(buffer.type(), buffer.dimensions()) for buffer in buffers[:-1]]
        strip = hl.Param(hl.Int(32))
        strip.set_range(1, 4096)
        func = build(schedule, strip, *inputs)
        for parameter, array in zip((*inputs, func.output_buffer()), arrays, strict=True):
            for axis in range(array.ndim):
                stride = array.strides[-1 - axis] // array.itemsize
                parameter.dim(axis).set_bounds(0, array.shape[-1 - axis]).set_stride(stride)
            parameter.set_host_alignment(64)
        call = func.compile_to_callable([strip, *inputs], TARGET)
        for rows in strips:
            yield f"{schedule}, {rows} rows", lambda call=call, rows=rows: call(rows, *buffers)


def ratio(a: Any, b: Any, out: Any, threads: int) -> Variants:
    def build(_: str, strip: Any, p: Any, q: Any) -> Any:
        value = (p[x, y] - q[x, y]) / (p[x, y] + q[x, y] + hl.f32(0.1)) * hl.f32(1.5) + hl.f32(0.25)
        return _in_strips(_func(hl.clamp(value, 0, 1)), strip, BYTES // 2)

    return _variants(build, ["rows"], [a, b, out], (8, 34, -(-len(out) // threads)))


def unsharp(padded: Any, out: Any) -> Variants:
    def binomial(tap: Callable[[int], Any]) -> Any:
        return (tap(-2) + tap(2)) + (tap(-1) + tap(1)) * 4 + tap(0) * 6

    def build(schedule: str, strip: Any, source: Any) -> Any:
        def sample(dx: int, dy: int) -> Any:
            return source[x + 3 * (PAD + dx), y + PAD + dy]

        def finished(total: Any) -> Any:
            own = i16(sample(0, 0))
            return _func(u8(hl.clamp(own + hl.min((own - i16((total + 128) >> 8)) * 2, 40), 0, 255)))

        if schedule == "across first, sliding":
            first = _func(binomial(lambda d: u16(sample(d, 0))))
            result = _in_strips(finished(binomial(lambda d: first[x, y + d])), strip, BYTES)
            first.store_at(result, yo).compute_at(result, yi).fold_storage(y, 8).vectorize(x, BYTES)
            return result
        first = _func(binomial(lambda d: u16(sample(0, d))))
        result = finished(binomial(lambda d: first[x + 3 * d, y]))
        if schedule == "down first":
            first.compute_at(_in_strips(result, strip, BYTES), yi).store_at(result, yo)
            first.store_in(hl.MemoryType.Stack).vectorize(x, BYTES)
            return result
        # Four rows share their loads.
        result.split(y, yo, yi, strip).split(yi, yi, yj, 4).split(x, xo, xi, 2304).reorder(xi, yj, xo, yi, yo)
        result.parallel(yo).vectorize(xi, BYTES)
        first.compute_at(result, xo).split(x, xo, xi, BYTES).vectorize(xi).reorder(xi, y, xo).unroll(y)
        return result

    return _variants(build, ["down first, 4 rows", "down first", "across first, sliding"], [padded, out], (8, 36, 136))


def harris(padded: Any, out: Any) -> Variants:
    def build(tile_width: int, strip: Any, source: Any) -> Any:
        red, green, blue = (i32(source[3 * (x + PAD) + channel, y + PAD]) for channel in range(3))
        g = _func(i16((red * 9798 + green * 19235 + blue * 3735 + 16384) >> 15))
        gx = g[x + 1, y - 1] - g[x - 1, y - 1] + (g[x + 1, y] - g[x - 1, y]) * 2 + g[x + 1, y + 1] - g[x - 1, y + 1]
        gy = g[x - 1, y + 1] - g[x - 1, y - 1] + (g[x, y + 1] - g[x, y - 1]) * 2 + g[x + 1, y + 1] - g[x + 1, y - 1]
        gradient = _func((f32(gx), f32(gy)))

        def across(i: int, j: int) -> Any:
            left, middle, right = (gradient[x + d, y][i] * gradient[x + d, y][j] for d in (-1, 0, 1))
            return left + middle + right

        sums = _func((across(0, 0), across(1, 1), across(0, 1)))
        a, b, m = (sums[x, y - 1][n] + sums[x, y][n] + sums[x, y + 1][n] for n in range(3))
        result = _func(a * b - m * m - (a + b) * (a + b) * hl.f32(0.04))
        result.split(y, yo, yi, strip).split(x, xo, xi, tile_width).reorder(xi, yi, xo, yo)
        result.parallel(yo).vectorize(xi, BYTES // 4)
        for stage, lanes in ((g, BYTES), (sums, BYTES // 4)):
            stage.store_at(result, xo).compute_at(result, yi).fold_storage(y, 4).vectorize(x, lanes)
        gradient.compute_at(sums, y).vectorize(x, BYTES // 2)
        return result

    return _variants(build, [3840, 768], [padded, out], (34, 68, 135))


def nv12_to_tensor(frame: Any, out: Any, matrix: Any, gains: Any, biases: Any) -> Variants:
    """`matrix` has a row for each colour, with its weights of Y, U and V."""

    def build(schedule: str, strip: Any, source: Any) -> Any:
        uv = _func(tuple(f32(source[2 * x + k, out.shape[1] + y]) - 128 for k in (0, 1)))
        chroma = _func(tuple(uv[x // 2, y][0] * hl.f32(u) + uv[x // 2, y][1] * hl.f32(v) for _, u, v in matrix))
        luma = f32(hl.max(source[x, y], 16) - 16) * hl.f32(matrix[0, 0])
        levels = [hl.round(hl.clamp(luma + chroma[x, y // 2][k], 0, 255)) for k in range(3)]
        result = _func(hl.mux(c, [levels[k] * hl.f32(gains[k]) + hl.f32(biases[k]) for k in range(3)]), x, y, c)
        result.bound(c, 0, 3).split(y, yo, yi, strip).split(x, xo, xi, BYTES // 2).vectorize(xi).unroll(c).parallel(yo)
        return result.reorder(*((xi, c, xo, yi, yo) if schedule == "three planes at once" else (xi, xo, c, yi, yo)))

    return _variants(build, ["three planes at once", "plane by plane"], [frame, out], (8, 34, 68))


def gaussian_31(padded: Any, out: Any) -> Variants:
    # OpenCV's 8-bit weights for a sigma of 5, from the outermost to the centre.
    bell = np.exp(-(np.arange(-15, 16) ** 2) / 50)
    weights = np.diff(np.round(np.cumsum(bell[:15] * 256 / bell.sum())), prepend=0).astype(int).tolist()

    def weighed(tap: Callable[[int], Any], factor: Callable[[int], Any]) -> Any:
        total = tap(0) * factor(256 - 2 * sum(weights))
        # Taps of one weight share a multiplication.
        for weight in sorted(set(weights) - {0}):
            pairs = [tap(i - 15) + tap(15 - i) for i in range(15) if weights[i] == weight]
            total = total + sum(pairs[1:], pairs[0]) * factor(weight)
        return total

    def in_f32(tap: Callable[[int], Any]) -> Any:
        return _func(u8(i32(weighed(tap, lambda weight: hl.f32(weight / 65536)) + hl.f32(0.5))))

    def build(schedule: str, strip: Any, source: Any) -> Any:
        if schedule == "across u16, down f32":
            # In tiles of columns, whose ring of rows fits the cache.
            wide = _func(u16(source[x, y]))
            first = _func(f32(weighed(lambda d: wide[x + 3 * (PAD + d), y + PAD], int)))
            result = in_f32(lambda d: first[x, y + d])
            result.split(y, yo, yi, strip).split(yi, yi, yj, 4).split(x, xo, x, 768).split(x, x, xi, BYTES // 2)
            result.reorder(xi, yj, x, yi, xo, yo).vectorize(xi).unroll(yj).fuse(xo, yo, yo).parallel(yo)
            first.store_at(result, yo).compute_at(result, yi).vectorize(x, BYTES)
            wide.compute_at(first, y).vectorize(x, BYTES)
            return result
        down = weighed(lambda d: u16(source[x + 3 * PAD, y + PAD + d]), int)
        if schedule == "down u16, across f32":
            first = _func(f32(down))
            result = in_f32(lambda d: first[x + 3 * d, y])
        else:
            # With the high and the low bytes apart, both passes are exact in 16 bits.
            first = _func((down >> 8, down & 255))
            high, low = weighed(lambda d: first[x + 3 * d, y][0], int), weighed(lambda d: first[x + 3 * d, y][1], int)
            result = _func(u8((high + (low >> 8) + 128) >> 8))
        result.split(y, yo, yi, strip).split(yi, yi, yj, 4).split(x, xo, xi, 1920).reorder(xi, yj, yi, xo, yo)
        result.parallel(yo).vectorize(xi, BYTES)
        first.compute_at(result, yi).split(x, xo, xi, BYTES // 2).vectorize(xi).reorder(xi, y, xo).unroll(y)
        return result

    schedules = ["down u16, across f32", "down u16, across 2 x u16", "across u16, down f32"]
    return _variants(build, schedules, [padded, out], (36, 68, 136, 272))


def area_to_two_thirds(padded: Any, out: Any) -> Variants:
    """Halide knows the ratio: of three pixels, even results blend the first two, and odd ones the last two."""

    def build(lanes: int, strip: Any, source: Any) -> Any:
        left, top = x + 3 * PAD, y // 2 * 3 + PAD
        down = _func(u16(source[left, top + 2 * (y % 2)]) * 2 + u16(source[left, top + 1]))
        pair = _func(tuple(u8((down[x + near, y] * 2 + down[x + 3, y] + 4) // 9) for near in (0, 6)))
        both = pair[x // 6 * 9 + x % 3, y]
        result = _func(hl.select(x % 6 < 3, both[0], both[1]))
        result.split(y, yo, yi, strip).parallel(yo).split(x, xo, xi, 6).unroll(xi).vectorize(xo, lanes)
        pair.compute_at(result, yi).vectorize(x, BYTES)
        down.compute_at(result, yi).vectorize(x, BYTES)
        return result

    return _variants(build, [16, BYTES], [padded, out], (10, 30, 90))
