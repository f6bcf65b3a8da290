"""Pipelines over Dask arrays: many frames, one huge image, or both. Results are the bytes that one machine gives.

The library says where a pipeline can be cut. What lies between the cuts runs fused on each chunk.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import dask.array as da
import numpy as np

from . import _arrays, _core, _errors
from ._dask_frames import reduce
from ._dask_tiles import in_tiles
from ._dask_values import Block, Spec, Value, frame_chunks, measure, on_whole_frames
from ._pipeline import Pipeline

__all__ = ["apply"]

_FORMATS = ("gray", "gray_alpha", "rgb", "rgba")


def apply(
    pipeline: Pipeline | str,
    *inputs: Any,
    format: str | None = None,
    boxes: Any = None,
    params: Mapping[str, Any] | None = None,
    layout: Literal["hwc", "frames"] = "hwc",
) -> Any:
    """Runs `pipeline` lazily on Dask arrays, or on NumPy arrays beside them. Several outputs come back as a tuple.

    inputs: in0, in1, ...: a 2-D or 3-D array is one image, and a 4-D one is N x H x W x C. Any chunks work.
    format: the channels of the colour inputs, such as "bgr".
    boxes: for `regions`, which needs whole frames in each chunk: one table, or one for each frame.
    params: the values of params that are `per=call`.
    layout: "frames" if the 3-D inputs are N x H x W batches of gray frames. Results of one channel then have no axis
        for it either.

    The table of `components` has an unknown number of rows until it is computed. A batch gives a list of them.
    """
    pipeline = Pipeline(pipeline) if isinstance(pipeline, str) else pipeline
    nodes = _core.for_dask(pipeline, dict(params or {}))
    pipeline = Pipeline(nodes, device=pipeline.device, threads=pipeline.threads, prefer=pipeline.prefer)
    if len(inputs) != pipeline.input_count:
        raise _errors.ArgumentError(f"the pipeline takes {pipeline.input_count} input(s), but {len(inputs)} were given")
    if pipeline.takes_boxes != (boxes is not None):
        raise _errors.ArgumentError("the pipeline needs boxes" if boxes is None else "the pipeline takes no boxes")
    if format is not None and format.lower() not in (*_FORMATS, "bgr", "bgra", "array"):
        raise _errors.ArgumentError(
            f"format must name an order of channels, such as 'bgr', not {format!r}. For packed rows, start the "
            "pipeline with unpack; run YUV frames one by one with dask.delayed"
        )
    if layout not in ("hwc", "frames"):
        raise _errors.ArgumentError(f"layout must be 'hwc' or 'frames', not {layout!r}")
    values = [_value_of(array, format, layout) for array in inputs]
    # One machine refuses to reduce patches, which here are frames like any others.
    if not (pipeline.takes_boxes and pipeline.reduces_frames):
        measure(pipeline, values)

    def evaluate(node: _core.Node, reads: Sequence[int]) -> Value:
        part = Pipeline(node, device=pipeline.device, threads=pipeline.threads, prefer=pipeline.prefer)
        return _evaluate(part, [slots[slot] for slot in reads[: part.input_count]], boxes)

    slots = dict(enumerate(values))
    reductions, outputs = _core.split_frames(pipeline)
    for slot, reduction, kind, frames, reads in reductions:
        slots[slot] = reduce(reduction, kind, evaluate(frames, reads))
    results = []
    for node, reads, has_spare_rows in outputs:
        value = evaluate(node, reads)
        results.append(_tables_of(value) if has_spare_rows else _array_of(value, values[0].batched, layout))
    return tuple(results) if len(results) > 1 else results[0]


def _evaluate(pipeline: Pipeline, values: Sequence[Value], boxes: Any) -> Value:
    """For a pipeline of one output that reduces no frames."""
    if _core.is_input(pipeline.outputs[0]):
        return values[-1]
    if not any(value.is_cut for value in values):
        return on_whole_frames(pipeline, values, boxes)
    spec, has_patches = measure(pipeline, values)
    if has_patches or 0 not in spec.dims:
        return in_tiles(pipeline, values)
    nothing = da.zeros((sum(frame_chunks(values)), *spec.shape), dtype=spec.meta.dtype)
    return Value(nothing, spec, any(value.batched for value in values))


def _value_of(given: Any, format: str | None, layout: str) -> Value:
    _arrays.refuse_masked(getattr(given, "_meta", given))
    array = da.asarray(given)
    if not 2 <= array.ndim <= 4 or not all(length > 0 for length in array.shape):
        raise _errors.ArgumentError(f"an image has 2 or 3 axes and a batch 4, of known lengths, not {array.shape}")
    if layout == "frames" and array.ndim == 3:
        array = array[..., None]
    batched = array.ndim == 4
    array = array if batched else array.reshape(array.shape + (1,) * (3 - array.ndim))[None]
    channels = array.shape[3]
    if channels > 4:
        raise _errors.ArgumentError(
            f"{given.shape} has {channels} channels; for gray frames pass layout='frames' or array[..., None]"
        )
    _arrays.describe(np.empty(0, array.dtype))
    chunks = [tuple(length for length in axis if length > 0) for axis in array.chunks[:3]]
    format = format.lower() if format and channels > 2 else _FORMATS[channels - 1]
    spec = Spec("array" if format == "array" else "image", array.shape[1:], _arrays.type_name(array.dtype), format)
    return Value(array.rechunk((*chunks, -1)), spec, batched)


def _array_of(value: Value, keeps_channels: bool, layout: str = "hwc") -> Any:
    array = value.array if len(value.spec.dims) == 3 else value.array[:, :, 0]
    if layout == "frames" and value.spec.format == "gray":
        return array[..., 0] if value.batched else array[0, ..., 0]
    if value.batched:
        return array
    return array[0, ..., 0] if value.spec.format == "gray" and not keeps_channels else array[0]


def _tables_of(value: Value) -> Any:
    """The rows in use of each frame's table. Those of patches stay one array, as on one machine."""
    if value.spec.kind != "table":
        return _array_of(value, True).map_blocks(_arrays.trimmed, meta=np.empty((0, 0, 0)))
    options = {"drop_axis": (0, 2), "chunks": ((np.nan,), value.spec.dims[1:]), "meta": np.empty((0, 0))}
    tables = [
        value.array.blocks[block].map_blocks(_rows_in_use, frame, **options)
        for block, count in enumerate(value.array.chunks[0])
        for frame in range(count)
    ]
    return tables if value.batched else tables[0]


def _rows_in_use(block: Block, frame: int) -> Any:
    return _arrays.trimmed(block[frame, :, 0]).copy()
