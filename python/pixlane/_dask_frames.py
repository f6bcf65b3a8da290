"""`sum_frames` and `mean_frames` across the blocks of a Dask array, with the bytes that one machine gives."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from . import _core
from ._dask_values import Block, Spec, Value, measure, run
from ._operators import convert, divide, sum_frames
from ._pipeline import Pipeline

_LARGEST_SUM = np.iinfo(np.uint32).max


def reduce(node: _core.Node, is_mean: bool, value: Value) -> Value:
    """`node` is the reduction, applied to in0."""
    if 0 in value.spec.dims:
        # A call takes no input without pixels, such as the cells of too small an image, so one pixel gives the type.
        pixel = Value(value.array, value.spec._replace(dims=(1, 1, value.spec.dims[-1])), value.batched)
        spec = measure(Pipeline(node), [pixel])[0]._replace(dims=value.spec.dims)
        return Value(da.zeros((1, *spec.shape), dtype=spec.meta.dtype), spec, False)
    spec, _ = measure(Pipeline(node), [value])
    divisor = len(value.array) if is_mean else 1
    add_up = _in_order if value.spec.type == "f32" else _exactly
    return Value(add_up(value.array, divisor, spec), spec, False)


def _spec_of(block: Block, type: str) -> Spec:
    return Spec("array", block.shape[1:], type, "array")


def _on_cpu(node: _core.Node) -> Pipeline:
    return Pipeline(node, device="cpu")


def _in_order(frames: Any, divisor: int, spec: Spec) -> Any:
    """Float sums depend on their order, so each block of frames waits for the total of those before it."""
    chunks = ((1,), *frames.chunks[1:])
    before: list[Any] = []
    for block in range(frames.numblocks[0]):
        before = [da.map_blocks(_add_floats, frames.blocks[block], *before, chunks=chunks, meta=spec.meta)]
    return before[0].map_blocks(partial(_divide_floats, divisor, spec.shape[2]), meta=spec.meta)


def _add_floats(frames: Block, before: Block | None = None) -> Block:
    """A total is in the library's own form, which only its stages read."""
    frame_spec = _spec_of(frames, "f32")
    spec = Spec.of(_core.total_spec(frame_spec))
    total = np.zeros_like(spec.empty(1)) if before is None else np.array(before, order="C")
    add = _on_cpu(_core.add_to_total())
    for frame in frames:
        run(add, [(spec, total, False), (frame_spec, frame[None], False)], total)
    return total


def _divide_floats(divisor: int, channels: int, total: Block) -> Block:
    spec = Spec("array", (*total.shape[1:3], channels), "f32", "array")
    return run(_on_cpu(_core.divide_total(divisor)), [(Spec.of(_core.total_spec(spec)), total, False)], spec.empty(1))


def _exactly(frames: Any, divisor: int, spec: Spec) -> Any:
    """Integer sums are exact, so all blocks are summed at once."""
    most_frames = _LARGEST_SUM // np.iinfo(frames.dtype).max
    if frames.chunksize[0] > most_frames:
        frames = frames.rechunk({0: most_frames})
    chunks = ((1,) * frames.numblocks[0], *frames.chunks[1:])
    sums = frames.map_blocks(_add_integers, chunks=chunks, meta=spec._replace(type="u32").meta)
    total = sums.sum(axis=0, keepdims=True, dtype=np.uint32 if len(frames) <= most_frames else np.uint64)
    return total.map_blocks(partial(_divide_integers, divisor, spec), meta=spec.meta)


def _add_integers(frames: Block) -> Block:
    spec = _spec_of(frames, f"u{8 * frames.itemsize}")
    total = spec._replace(type="u32").empty(1)
    return run(_on_cpu(sum_frames(_core.input(), "u32")), [(spec, frames, True)], total)


def _divide_integers(divisor: int, spec: Spec, total: Block) -> Block:
    if total.dtype == np.uint32:
        source = _core.input()
        node = convert(source, spec.type) if divisor == 1 else divide(source, divisor, type=spec.type)
        return run(_on_cpu(node), [(_spec_of(total, "u32"), total, False)], spec.empty(1, total.shape[1:3]))
    # No operator takes 64-bit integers. Doubles hold these sums exactly, and leave no doubt about a tie.
    quotient = total / np.float64(divisor)
    return np.asarray(quotient if spec.type == "f32" else np.rint(quotient), spec.meta.dtype)
