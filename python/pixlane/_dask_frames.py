"""The reductions over frames across the blocks of a Dask array, with the bytes that one machine gives."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from . import _arrays, _core
from ._dask_values import Block, Spec, Value, measure, run
from ._operators import convert, divide, sum_frames
from ._pipeline import Pipeline


def reduce(node: _core.Node, kind: str, value: Value) -> Value:
    """`node` is the reduction, applied to in0. Its kind is "sum", "mean", "running" or "held"."""
    if 0 in value.spec.dims:
        # A call takes no input without pixels, such as the cells of too small an image, so one pixel gives the type.
        pixel = Value(value.array, value.spec._replace(dims=(1, 1, value.spec.dims[-1])), value.batched)
        spec = measure(Pipeline(node), [pixel])[0]._replace(dims=value.spec.dims)
        return Value(da.zeros((1, *spec.shape), dtype=spec.meta.dtype), spec, False)
    spec, _ = measure(Pipeline(node), [value])
    if kind == "running" and value.array.numblocks[0] > 1:
        return Value(_one_at_a_time(_on_cpu(node), value, spec), spec, False)
    if kind in ("running", "held"):
        return Value(_all_at_once(_on_cpu(node), value, spec), spec, False)
    divisor = len(value.array) if kind == "mean" else 1
    add_up = _in_order if value.spec.type == "f32" else _exactly
    return Value(add_up(value.array, divisor, spec), spec, False)


def _spec_of(block: Block, type: str) -> Spec:
    return Spec("array", block.shape[1:], type, "array")


def _on_cpu(node: _core.Node) -> Pipeline:
    return Pipeline(node, device="cpu")


def _all_at_once(reduction: Pipeline, value: Value, spec: Spec) -> Any:
    """Each block gets all frames, and as few rows as keep it to Dask's chunk size."""
    frames = value.array if value.array.numblocks[0] == 1 else value.array.rechunk({0: -1, 1: "auto"})
    task = partial(_reduce_block, reduction, value.spec.type, spec)
    return frames.map_blocks(task, chunks=((1,), *frames.chunks[1:]), meta=spec.meta)


def _reduce_block(reduction: Pipeline, type: str, spec: Spec, frames: Block) -> Block:
    return run(reduction, [(_spec_of(frames, type), frames, True)], spec.empty(1, frames.shape[1:3]))


def _one_at_a_time(reduction: Pipeline, value: Value, spec: Spec) -> Any:
    """Each block of frames goes into the totals of those before it, which pass from block to block as bytes."""
    frames, type = value.array, value.spec.type
    pixel = Spec("array", (1, 1, frames.shape[3]), type, "array")
    chunks = ((1,), *frames.chunks[1:3], (_core.RunningReduction(reduction, pixel).total_bytes,))
    add, meta = partial(_add_to_totals, reduction, type), np.empty((0, 0, 0, 0), np.uint8)
    before: list[Any] = []
    for block in range(frames.numblocks[0]):
        before = [da.map_blocks(add, frames.blocks[block], *before, chunks=chunks, meta=meta)]
    finish = partial(_finish_totals, reduction, type, len(frames), spec)
    return before[0].map_blocks(finish, chunks=((1,), *frames.chunks[1:]), meta=spec.meta)


def _add_to_totals(reduction: Pipeline, type: str, frames: Block, before: Block | None = None) -> Block:
    spec = _spec_of(frames, type)
    running = _core.RunningReduction(reduction, spec)
    totals = np.empty(running.total_bytes, np.uint8) if before is None else np.array(before, order="C")
    totals = totals.reshape(1, *frames.shape[1:3], -1)
    running.add(spec, np.ascontiguousarray(frames), totals, before is None)
    return totals


def _finish_totals(reduction: Pipeline, type: str, count: int, spec: Spec, totals: Block) -> Block:
    out = spec.empty(1, totals.shape[1:3])
    _core.RunningReduction(reduction, _spec_of(out, type)).finish(np.ascontiguousarray(totals), count, out)
    return out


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
    is_signed = frames.dtype.kind == "i"
    wide = spec._replace(type="i32" if is_signed else "u32")
    most_frames = 1 << 16 if is_signed else np.iinfo(np.uint32).max // np.iinfo(frames.dtype).max
    if frames.chunksize[0] > most_frames:
        frames = frames.rechunk({0: most_frames})
    chunks = ((1,) * frames.numblocks[0], *frames.chunks[1:])
    sums = frames.map_blocks(partial(_add_integers, wide.type), chunks=chunks, meta=wide.meta)
    total = sums.sum(axis=0, keepdims=True, dtype=wide.meta.dtype if len(frames) <= most_frames else np.int64)
    return total.map_blocks(partial(_divide_integers, divisor, spec), meta=spec.meta)


def _add_integers(type: str, frames: Block) -> Block:
    spec = _spec_of(frames, _arrays.type_name(frames.dtype))
    node = sum_frames(_core.input(), "u32" if type == "u32" else None)
    return run(_on_cpu(node), [(spec, frames, True)], spec._replace(type=type).empty(1))


def _divide_integers(divisor: int, spec: Spec, total: Block) -> Block:
    if total.itemsize == 4:
        if divisor == 1 and total.dtype == spec.meta.dtype:
            return total
        source = _core.input()
        node = convert(source, spec.type) if divisor == 1 else divide(source, divisor, type=spec.type)
        given = _spec_of(total, _arrays.type_name(total.dtype))
        return run(_on_cpu(node), [(given, total, False)], spec.empty(1, total.shape[1:3]))
    # No operator takes 64-bit integers. Doubles hold these sums exactly, and leave no doubt about a tie.
    quotient = total / np.float64(divisor)
    return np.asarray(quotient if spec.type == "f32" else np.rint(quotient), spec.meta.dtype)
