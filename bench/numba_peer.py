"""Hand-written numba loops for the jobs of formulas.py, with `fastmath`. Inputs with a halo are padded by `PAD`."""

from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba import prange

Variants = Iterator[tuple[str, Callable[[], object]]]

PAD = 64
f32, i16, u16, i32 = np.float32, np.int16, np.uint16, np.int32


def compiled(loop: Callable[..., None], *arrays: Any) -> Variants:
    function = numba.njit(parallel=True, fastmath=True, error_model="numpy")(loop)
    yield "prange", lambda: function(*arrays)


def each_sample(rule: Callable[[Any, Any], Any], a: Any, b: Any, out: Any) -> Variants:
    inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")(rule)

    def loop(a: Any, b: Any, out: Any) -> None:
        for i in prange(out.size):
            out[i] = inlined(a[i], b[i])

    return compiled(loop, a.ravel(), b.ravel(), out.ravel())


def unsharp(source: Any, out: Any) -> None:
    n, left = out.shape[1], 3 * PAD - 6
    for strip in prange(out.shape[0] // 15):
        v = np.empty(n + 12, u16)
        for y in range(15 * strip, 15 * strip + 15):
            r0, r1, r2 = source[y + PAD - 2, left:], source[y + PAD - 1, left:], source[y + PAD, left:]
            r3, r4, own, to = source[y + PAD + 1, left:], source[y + PAD + 2, left:], source[y + PAD, 3 * PAD :], out[y]
            for i in range(n + 12):
                v[i] = i16(r0[i]) + i16(r4[i]) + 4 * (i16(r1[i]) + i16(r3[i])) + 6 * i16(r2[i])
            for i in range(n):
                blur = u16(v[i] + v[i + 12] + u16(4) * (v[i + 3] + v[i + 9]) + u16(6) * v[i + 6] + u16(128)) >> 8
                step = min(i16(2 * (i16(own[i]) - i16(blur))), i16(40))
                to[i] = min(max(i16(i16(own[i]) + step), i16(0)), i16(255))


def harris(source: Any, out: Any) -> None:
    n = out.shape[1]
    for strip in prange(out.shape[0] // 45):
        g, q = np.empty((3, n + 4), i16), np.empty((3, 3, n), f32)
        gx, gy = np.empty(n + 2, f32), np.empty(n + 2, f32)
        for step in range(49):
            y = 45 * strip + step
            r, g0, g1, g2 = source[y + PAD - 2, 3 * PAD - 6 :], g[(step + 1) % 3], g[(step + 2) % 3], g[step % 3]
            for i in range(n + 4):
                g2[i] = i32(9798 * i32(r[3 * i]) + 19235 * i32(r[3 * i + 1]) + 3735 * i32(r[3 * i + 2]) + 16384) >> 15
            if step < 2:
                continue
            for i in range(n + 2):
                gx[i] = i16(g0[i + 2] - g0[i] + 2 * (g1[i + 2] - g1[i]) + g2[i + 2] - g2[i])
                gy[i] = i16(g2[i] - g0[i] + 2 * (g2[i + 1] - g0[i + 1]) + g2[i + 2] - g0[i + 2])
            qa, qb, qm = q[0, step % 3], q[1, step % 3], q[2, step % 3]
            for i in range(n):
                qa[i] = gx[i] * gx[i] + gx[i + 1] * gx[i + 1] + gx[i + 2] * gx[i + 2]
                qb[i] = gy[i] * gy[i] + gy[i + 1] * gy[i + 1] + gy[i + 2] * gy[i + 2]
                qm[i] = gx[i] * gy[i] + gx[i + 1] * gy[i + 1] + gx[i + 2] * gy[i + 2]
            if step < 4:
                continue
            to = out[y - 4]
            for i in range(n):
                a = q[0, 0, i] + q[0, 1, i] + q[0, 2, i]
                b = q[1, 0, i] + q[1, 1, i] + q[1, 2, i]
                m = q[2, 0, i] + q[2, 1, i] + q[2, 2, i]
                to[i] = a * b - m * m - (a + b) * (a + b) * f32(0.04)


def nv12_to_tensor(frame: Any, out: Any, matrix: Any, gains: Any, biases: Any) -> Variants:
    (luma, _, red_v), (_, green_u, green_v), (_, blue_u, _) = matrix.astype(f32)
    g0, g1, g2, b0, b1, b2 = *gains, *biases
    low, high, middle = f32(0), f32(255), f32(128)
    _, height, width = out.shape

    def loop(frame: Any, out: Any) -> None:
        for y in prange(height):
            own, uv, r, g, b = frame[y], frame[height + y // 2], out[0, y], out[1, y], out[2, y]
            for i in range(width // 2):
                u, v = f32(uv[2 * i]) - middle, f32(uv[2 * i + 1]) - middle
                for k in range(2):
                    t = max(f32(own[2 * i + k]) - f32(16), low) * luma
                    r[2 * i + k] = min(max(t + red_v * v, low), high) * g0 + b0
                    g[2 * i + k] = min(max(t + green_u * u + green_v * v, low), high) * g1 + b1
                    b[2 * i + k] = min(max(t + blue_u * u, low), high) * g2 + b2

    return compiled(loop, frame, out)


def vignette(image: Any, out: Any) -> None:
    height, width, _ = image.shape
    for y in prange(height):
        down = (f32(y) / f32(height) - f32(0.5)) ** 2
        for x in range(width):
            gain = f32(1) + f32(0.4) * ((f32(x) / f32(width) - f32(0.5)) ** 2 + down)
            for c in range(3):
                out[y, x, c] = min(image[y, x, c] * gain + f32(0.5), f32(255))


def excess_green(image: Any, out: Any) -> None:
    for i in prange(out.size):
        out[i] = 255 if i16(2 * i16(image[3 * i + 1]) - i16(image[3 * i]) - i16(image[3 * i + 2])) > i16(20) else 0


def masked(image: Any, mask: Any, out: Any) -> None:
    for i in prange(mask.size):
        for c in range(3):
            out[3 * i + c] = image[3 * i + c] if mask[i] > 128 else image[3 * i + c] >> 2


def slope(image: Any, out: Any) -> None:
    for y in prange(1, len(out) - 1):
        above, left, right, below, to = image[y - 1, 1:], image[y], image[y, 2:], image[y + 1, 1:], out[y, 1:]
        for i in range(to.size - 1):
            to[i] = np.sqrt((right[i] - left[i]) ** 2 + (below[i] - above[i]) ** 2)
