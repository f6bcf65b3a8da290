"""Formulas, which on a GPU should cost what a copy does. bench/formulas.py has their peers on the CPU."""

from typing import Any

from operator_rows import Row, gray, rgb


def two(dtype: str) -> tuple[Any, Any]:
    return gray(dtype=dtype), gray(dtype=dtype)[::-1].copy()


ROWS = [
    Row("8 operations", "clip((in0 - in1) / (in0 + in1 + 0.1) * 1.5 + 0.25, 0, 1)", lambda: two("float32")),
    Row("blend", "u8((in0 * 77 + in1 * 179 + 128) >> 8)", lambda: (rgb(), rgb()[::-1].copy())),
    Row("gain and offset", "u16((in0 - 64) * 1.37 + in1 * 0.1)", lambda: two("uint16")),
    Row("white balance", "u8(in * [1.2, 1, 0.8])"),
    Row("excess green", "2 * green - red - blue > 20"),
    Row("masked", "u8(where(in1 > 128, in0, in0 >> 2))", lambda: (rgb(), gray())),
    Row("vignette", "u8(in * (1 + 0.4 * ((column / width - 0.5) ** 2 + (row / height - 0.5) ** 2)))"),
    Row("sigmoid", "1 / (1 + exp(0.03 * (128 - in)))", lambda: gray(dtype="float32")),
    Row(
        "neighbours",
        "abs(at(in, 1, 0) - at(in, -1, 0)) + abs(at(in, 0, 1) - at(in, 0, -1))",
        lambda: gray(dtype="float32"),
    ),
]
