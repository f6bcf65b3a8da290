"""Pipelines over Dask arrays: many frames, one huge image, or both. Results are the bytes that one machine gives.

The graph is cut at the stages that need more than a halo. What lies between them runs fused on each block.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import numpy.typing as npt
from dask.array.overlap import ensure_minimum_chunksize, overlap

from . import _arrays, _core, _dask_linking, _errors
from ._memory import view
from ._operators import add, canny, minimum, sum_frames
from ._pipeline import Pipeline

__all__ = ["apply"]

_Block = npt.NDArray[Any]
_FrameSpec = tuple[int, int, int, str, str]
_FORMATS = ("gray", "gray_alpha", "rgb", "rgba")


def apply(pipeline: Pipeline | str, *inputs: Any, format: str | None = None, boxes: Any = None) -> Any:
    """Runs `pipeline` lazily on Dask arrays, or on NumPy arrays beside them. Several outputs come back as a tuple.

    inputs: in0, in1, ...: a 2-D or 3-D array is one image, and a 4-D one is N x H x W x C. Any chunks work.
    format: the channels of the colour inputs, such as "bgr".
    boxes: for `regions`, which needs whole frames in each chunk: one table, or one for each frame.
    """
    pipeline = Pipeline(pipeline) if isinstance(pipeline, str) else pipeline
    if len(inputs) != pipeline.input_count:
        raise _errors.ArgumentError(f"the pipeline takes {pipeline.input_count} input(s), but {len(inputs)} were given")
    if pipeline.takes_boxes != (boxes is not None):
        raise _errors.ArgumentError("the pipeline needs boxes" if boxes is None else "the pipeline takes no boxes")
    if format is not None and format.lower() not in (*_FORMATS, "bgr", "bgra", "array"):
        raise _errors.ArgumentError(
            f"format must name an order of channels, such as 'bgr', not {format!r}. For packed rows, start the "
            "pipeline with unpack; run YUV frames one by one with dask.delayed"
        )
    values = [_value_of(array, format) for array in inputs]
    if len({value.array.shape[0] for value in values if value.batched}) > 1:
        raise _errors.ArgumentError("batches must be equally long")
    job = _Job(pipeline, values, boxes)
    results = tuple(_array_of(job.value(place), values[0].batched) for place in job.outputs)
    return results if len(results) > 1 else results[0]


@dataclass(frozen=True)
class _Value:
    array: Any
    """N x H x W x C, with all channels in each chunk. N is 1 unless it is batched."""
    format: str
    batched: bool

    @property
    def spec(self) -> _FrameSpec:
        _, height, width, channels = self.array.shape
        return height, width, channels, _arrays.type_name(self.array.dtype), self.format

    @property
    def is_cut(self) -> bool:
        return bool(self.array.numblocks[1:3] != (1, 1))


def _value_of(given: Any, format: str | None) -> _Value:
    _arrays.refuse_masked(getattr(given, "_meta", given))
    array = da.asarray(given)
    if not 2 <= array.ndim <= 4 or not all(length > 0 for length in array.shape):
        raise _errors.ArgumentError(f"an image has 2 or 3 axes and a batch 4, of known lengths, not {array.shape}")
    batched = array.ndim == 4
    array = array if batched else array.reshape(array.shape + (1,) * (3 - array.ndim))[None]
    channels = array.shape[3]
    if channels > 4:
        raise _errors.ArgumentError(f"{given.shape} has {channels} channels; for gray frames pass array[..., None]")
    _arrays.describe(np.empty(0, array.dtype))
    chunks = [tuple(length for length in axis if length > 0) for axis in array.chunks[:3]]
    return _Value(array.rechunk((*chunks, -1)), format if format and channels > 2 else _FORMATS[channels - 1], batched)


def _array_of(value: _Value, keeps_channels: bool) -> Any:
    if value.batched:
        return value.array
    return value.array[0, ..., 0] if value.format == "gray" and not keeps_channels else value.array[0]


class _Entry(NamedTuple):
    node: _core.Node
    operator: str
    kind: str
    input_index: int
    inputs: list[int]


class _Job:
    def __init__(self, pipeline: Pipeline, inputs: list[_Value], boxes: Any) -> None:
        entries, self.outputs = _core.graph(pipeline)
        self._entries = [_Entry(*entry) for entry in entries]
        self._options = {"device": pipeline.device, "threads": pipeline.threads, "prefer": pipeline.prefer}
        self._boxes = boxes
        # The values that are arrays of their own, in an order in which each needs only those before it.
        self._stored: dict[int, _Value] = {}
        cut = any(value.is_cut for value in inputs)
        for place, entry in enumerate(self._entries):
            if entry.input_index >= 0:
                self._stored[place] = inputs[entry.input_index]
            elif entry.kind == "frame_reduction":
                self._stored[place] = _reduce(entry, self.value(entry.inputs[0]))
            elif cut and entry.kind not in ("", "pointwise", "neighbourhood"):
                self._stored[place] = self._across_chunks(entry)

    def value(self, place: int) -> _Value:
        return self._stored[place] if place in self._stored else self._fused(*self._extract(place))

    def _extract(self, last: int) -> tuple[_core.Node, list[_Value]]:
        """The graph from stored values to `last`, and those values."""
        needed = {last}
        for place in range(last, -1, -1):
            if place in needed and place not in self._stored:
                needed.update(self._entries[place].inputs)
        values: list[_Value] = []
        nodes: dict[int, _core.Node] = {}
        for place in sorted(needed):
            entry = self._entries[place]
            if place in self._stored:
                nodes[place] = _core.input(len(values))
                values.append(self._stored[place])
            else:
                nodes[place] = _core.with_inputs(entry.node, [nodes[each] for each in entry.inputs])
        return nodes[last], values

    def _across_chunks(self, entry: _Entry) -> _Value:
        if entry.operator == "canny":
            # With both thresholds equal nothing is linked, so these two need only a halo.
            source, values = self._extract(entry.inputs[0])
            levels = sorted(entry.node._argument(name) for name in ("low", "high"))
            weak, strong = (minimum(canny(source, level, level, entry.node._argument("norm")), 1) for level in levels)
            marks = self._fused(add(weak, strong), values)
            return replace(marks, array=_dask_linking.link(marks.array))
        if entry.kind in ("gather", "pixel_reduction"):
            stage = Pipeline(_core.with_inputs(entry.node, [_core.input()]), **self._options)
            return _in_bands(stage, self.value(entry.inputs[0]))
        if entry.operator in ("flip", "rotate90"):
            value = self.value(entry.inputs[0])
            if entry.operator == "flip":
                return replace(value, array=da.flip(value.array, 2 if entry.node._argument("axis") == "x" else 1))
            return replace(value, array=da.rot90(value.array, -int(entry.node._argument("turns")), (1, 2)))
        raise _refuse_chunks(entry.operator)

    def _fused(self, node: _core.Node, values: list[_Value]) -> _Value:
        pipeline = Pipeline(node, **self._options)
        bands = _core.Bands(pipeline, [value.spec for value in values])
        if bands.needs_whole_frames and any(value.is_cut for value in values):
            raise _refuse_chunks(bands.needs_whole_frames)
        height, width, channels, type, format = bands.output
        frames = next((value.array.chunks[0] for value in values if value.batched), (1,))
        spatial: list[tuple[int, ...]] = [(height,), (width,)]
        depth = [0, 0]
        arrays = [value.array.rechunk({0: frames}) if value.batched else value.array for value in values]
        if cut := next((value for value in values if value.is_cut), None):
            # A block with its halo must start on the same colour of a Bayer pattern as the image does.
            keeps_parity = any(_Entry(*entry).operator == "demosaic" for entry in _core.graph(pipeline)[0])
            reaches = [reach + reach % 2 * keeps_parity for reach in bands.reach]
            for axis, (lengths, reach) in enumerate(zip(cut.array.chunks[1:3], reaches, strict=True)):
                spatial[axis] = ensure_minimum_chunksize(reach, lengths) if reach < sum(lengths) else (sum(lengths),)
                if keeps_parity:
                    spatial[axis] = _with_even_starts(spatial[axis])
                depth[axis] = reach if len(spatial[axis]) > 1 else 0
            arrays = [array.rechunk({1: spatial[0], 2: spatial[1]}) for array in arrays]
            arrays = [overlap(array, {1: depth[0], 2: depth[1]}, "none") for array in arrays]

        boxes = self._boxes_by_block(frames) if pipeline.takes_boxes else None
        counts = frames if boxes is None else tuple(sum(map(len, tables)) for tables in boxes)
        chunks = (counts, *spatial, (channels,))
        task = _Fused(pipeline, [(value.format, value.batched) for value in values], chunks, depth, boxes)
        result = da.map_blocks(task, *arrays, chunks=chunks, meta=_nothing(type), token="pixlane")
        return _Value(result, format, boxes is not None or any(value.batched for value in values))

    def _boxes_by_block(self, frames: Sequence[int]) -> list[list[_Block]]:
        given = self._boxes if _arrays.rank_of(self._boxes) == 3 else [self._boxes] * sum(frames)
        if len(given) != sum(frames):
            raise _errors.ArgumentError(f"there are {sum(frames)} frame(s), but boxes for {len(given)}")
        tables = iter(given)
        return [[_arrays.box_table(next(tables)) for _ in range(count)] for count in frames]


def _refuse_chunks(stage: str) -> _errors.ArgumentError:
    return _errors.ArgumentError(f"{stage} cannot run on a frame that is cut into chunks; give each chunk whole frames")


def _with_even_starts(lengths: Sequence[int]) -> tuple[int, ...]:
    """No chunk gets shorter than an even number that all of them reach."""
    starts = np.cumsum((0, *lengths[:-1])) // 2 * 2
    return tuple(np.diff(starts, append=sum(lengths)).tolist())


def _nothing(type: str) -> _Block:
    return np.empty((0, 0, 0, 0), _arrays.DTYPES[type])


@dataclass
class _Fused:
    """Runs a pipeline on a block with its halo, and trims the halo off."""

    pipeline: Pipeline
    labels: list[tuple[str, bool]]
    chunks: tuple[tuple[int, ...], ...]
    depth: list[int]
    boxes: list[list[_Block]] | None

    def __call__(self, *blocks: _Block, block_id: Sequence[int] = ()) -> _Block:
        any_batch = any(batched for _, batched in self.labels)
        inputs = [
            view(block if batched or not any_batch else block[0], format=format)
            for block, (format, batched) in zip(blocks, self.labels, strict=True)
        ]
        result = self.pipeline(*inputs, boxes=None if self.boxes is None else self.boxes[block_id[0]])
        top, left = (self.depth[axis] if block_id[axis + 1] > 0 else 0 for axis in range(2))
        height, width = (self.chunks[axis][block_id[axis]] for axis in (1, 2))
        return np.asarray(result[:, top : top + height, left : left + width])


def _in_bands(stage: Pipeline, value: _Value) -> _Value:
    """A stage that changes the size, on whole-width bands with about as many pixels as a chunk has."""
    bands = _core.Bands(stage, [value.spec])
    height, width, channels, type, format = bands.output
    frames = value.array.chunks[0]
    if height * width == 0:
        nothing = da.zeros((sum(frames), height, width, channels), dtype=_arrays.DTYPES[type])
        return _Value(nothing, format, value.batched)
    step = max(height // (value.array.numblocks[1] * value.array.numblocks[2]), 1)
    parts = []
    for begin in range(0, height, step):
        shape = (min(step, height - begin), width, channels)
        first, end = bands.input_rows(begin, begin + shape[0])
        rows = value.array[:, first:end].rechunk({1: -1, 2: -1})
        chunks = (frames, *((length,) for length in shape))
        parts.append(rows.map_blocks(_run_band, stage, value.spec, begin, shape, chunks=chunks, meta=_nothing(type)))
    return _Value(da.concatenate(parts, axis=1), format, value.batched)


def _run_band(rows: _Block, stage: Pipeline, spec: _FrameSpec, begin: int, shape: tuple[int, ...]) -> _Block:
    bands = _core.Bands(stage, [spec])
    result = np.empty((len(rows), *shape), _arrays.DTYPES[bands.output[3]])
    for frame, out in zip(np.ascontiguousarray(rows), result, strict=True):
        bands.run(begin, frame, out, stage.threads)
    return result


def _reduce(entry: _Entry, value: _Value) -> _Value:
    frames = value.array
    count = frames.shape[0]
    # One pixel of each frame finds the result's type, or the reason why there is none.
    pixels = np.zeros((count, 1, 1, 1) if value.batched else (1, 1, 1), frames.dtype)
    dtype = Pipeline(_core.with_inputs(entry.node, [_core.input()]), device="cpu")(pixels).dtype
    chunks = ((1,), *frames.chunks[1:])
    if frames.dtype == np.float32:
        # Float sums depend on their order, so each block of frames waits for the one before.
        total = da.zeros((1, *frames.shape[1:]), chunks=chunks, dtype=np.float64)
        for block in range(frames.numblocks[0]):
            total = da.map_blocks(_add_in_order, total, frames.blocks[block], chunks=chunks, meta=total._meta)
    else:
        partial = ((1,) * frames.numblocks[0], *chunks[1:])
        sums = frames.map_blocks(_add_exactly, chunks=partial, meta=_nothing("u32"))
        total = sums.sum(axis=0, keepdims=True, dtype=np.uint64)
    divisor = count if entry.operator == "mean_frames" else 1
    result = total.map_blocks(_divide, divisor, dtype.name, meta=_nothing(_arrays.type_name(dtype)))
    return _Value(result, value.format, False)


def _add_exactly(frames: _Block) -> _Block:
    return np.asarray(sum_frames(view(frames, format="array"), "u32", device="cpu"))[None]


def _add_in_order(total: _Block, frames: _Block) -> _Block:
    total = total.copy()
    with np.errstate(invalid="ignore"):
        for frame in frames:
            total += frame
    return total


def _divide(total: _Block, divisor: int, dtype: str) -> _Block:
    if dtype == "float32":
        with np.errstate(over="ignore"):
            return (total / np.float64(divisor)).astype(dtype)
    quotient, remainder = np.divmod(total, np.uint64(divisor))
    # Ties go to the even neighbour.
    return np.asarray(quotient + (2 * remainder + quotient % 2 > divisor), dtype)
