"""Runs a pipeline on frames that are cut into chunks, in the phases that the library's splitter finds.

Each task makes one rectangle of a phase's outputs from the rectangles of its inputs that the library asks for. A
measurement of a whole image is summarised chunk by chunk, and the summaries are then combined.
"""

import itertools
import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes

from . import _core, _errors
from ._dask_values import Block, Spec, Value, frame_chunks, with_same_frame_chunks
from ._pipeline import Pipeline

_Rect = tuple[int, int, int, int]
"""x, y, width and height."""
_Chunks = tuple[int, ...]
_Key = tuple[Any, ...]

# So many summaries are combined in one task.
_FAN_IN = 32


def in_tiles(pipeline: Pipeline, values: Sequence[Value]) -> Value:
    """For a pipeline of one output that reduces no frames."""
    call = _Call(pipeline.text, pipeline.device, pipeline.threads, pipeline.prefer, tuple(v.spec for v in values))
    split = _core.TileSplit(pipeline, call.inputs)
    if split.obstacle:
        raise _errors.ArgumentError(
            f"{split.obstacle}, so it cannot run on a frame that is cut into chunks; give each chunk whole frames"
        )
    specs = [Spec.of(spec) for spec in split.slots]
    slots = dict(enumerate(with_same_frame_chunks(values)))
    for index, phase in enumerate(split.phases):
        outputs = _run_phase(_Phase(call, index), [slots[slot] for slot in phase.inputs])
        for output, (slot, _) in enumerate(phase.outputs):
            slots[slot] = outputs[output]
            if merging := phase.merging(output):
                merge = _link if merging.links else _summarize
                slots[slot] = merge(_Merging(call, index, output), outputs[output], specs[slot])
    return slots[split.output]


@dataclass(frozen=True)
class _Call:
    """What a task carries in place of the library's plans, which cannot be pickled."""

    text: str
    device: str
    threads: int
    prefer: Any
    inputs: tuple[Spec, ...]


@lru_cache(maxsize=64)
def _phases_of(call: _Call) -> list[_core.Phase]:
    """A worker plans each call once."""
    pipeline = Pipeline(call.text, device=call.device, threads=call.threads, prefer=call.prefer)
    return _core.TileSplit(pipeline, call.inputs).phases


@dataclass(frozen=True)
class _Phase:
    call: _Call
    index: int

    @property
    def planned(self) -> _core.Phase:
        return _phases_of(self.call)[self.index]

    def run(self, piece: _Rect, frames: int, *inputs: list[list[Block]]) -> list[Block]:
        """Each input is the rows of parts that make up its rectangle."""
        outputs = [Spec.of(spec).empty(frames, (piece[3], piece[2])) for _, spec in self.planned.outputs]
        self.planned.run(piece, [_joined(parts) for parts in inputs], outputs)
        return outputs


def _joined(parts: list[list[Block]]) -> Block:
    if len(parts) == len(parts[0]) == 1:
        return np.ascontiguousarray(parts[0][0])
    return np.ascontiguousarray(np.block([[[part] for part in row] for row in parts]))


def _cut_out(rows: slice, columns: slice, block: Block) -> Block:
    """A copy, so that the rest of the block can be freed."""
    return np.array(block[:, rows, columns], order="C")


class _Axis:
    def __init__(self, chunks: _Chunks) -> None:
        self.edges = [0, *itertools.accumulate(chunks)]

    def parts(self, begin: int, length: int) -> Iterator[tuple[int, int, int]]:
        """The chunks that a range meets, each with the range's begin and end within it."""
        end = begin + length
        for chunk in range(bisect_right(self.edges, begin) - 1, bisect_left(self.edges, end)):
            first, last = self.edges[chunk : chunk + 2]
            yield chunk, max(begin, first) - first, min(end, last) - first


def _pieces(rows: _Chunks, columns: _Chunks) -> Iterator[tuple[int, int, _Rect]]:
    """The row, the column and the rectangle of each chunk, in raster order."""
    lefts = _Axis(columns).edges
    for row, (top, height) in enumerate(zip(_Axis(rows).edges, rows, strict=False)):
        for column, width in enumerate(columns):
            yield row, column, (lefts[column], top, width, height)


def _regular(length: int, step: int) -> _Chunks:
    return tuple(min(step, length - begin) for begin in range(0, length, step))


def _grid(phase: _core.Phase, inputs: Sequence[Value]) -> tuple[_Chunks, _Chunks]:
    """The heights and widths of the chunks of a phase's outputs."""
    height, width, _ = Spec.of(phase.outputs[0][1]).shape
    if phase.pieces == "whole":
        return (height,), (width,)
    like = max((value.array for value in inputs), key=lambda array: math.prod(array.numblocks[1:3]))
    mergings = (phase.merging(output) for output in range(len(phase.outputs)))
    if phase.pieces == "bands" or any(merging and merging.needs_whole_rows for merging in mergings):
        # A band for each row of chunks, or more if that would be too large for one task.
        limit = max(parse_bytes(dask.config.get("array.chunk-size")), math.prod(like.chunksize) * like.itemsize)
        size = like.chunksize[0] * math.prod(like.shape[1:]) * like.itemsize
        bands = max(like.numblocks[1], math.ceil(size / limit))
        return _regular(height, math.ceil(height / bands)), (width,)
    if like.shape[1:3] == (height, width):
        return like.chunks[1], like.chunks[2]
    return _regular(height, like.chunksize[1]), _regular(width, like.chunksize[2])


class _Reader:
    """Adds the tasks that cut rectangles out of an array. A halo is cut where its chunk is, so only it is sent."""

    def __init__(self, value: Value, name: str, tasks: dict[_Key, Any]) -> None:
        self._value = value
        self._source, self._chunks = value.array.name, value.array.chunks
        self._rows, self._columns = _Axis(self._chunks[1]), _Axis(self._chunks[2])
        self._name = name
        self._tasks = tasks

    def keys(self, block: int, rect: Sequence[int]) -> list[list[_Key]]:
        x, y, width, height = rect
        block = block if self._value.batched else 0
        columns = list(self._columns.parts(x, width))
        return [[self._part(block, *rows, *each) for each in columns] for rows in self._rows.parts(y, height)]

    def _part(self, block: int, row: int, top: int, bottom: int, column: int, left: int, right: int) -> _Key:
        chunk = (self._source, block, row, column, 0)
        if (bottom - top, right - left) == (self._chunks[1][row], self._chunks[2][column]):
            return chunk
        key = (self._name, block, row, top, bottom, column, left, right)
        self._tasks[key] = (partial(_cut_out, slice(top, bottom), slice(left, right)), chunk)
        return key


def _array(name: str, graph: HighLevelGraph, chunks: Sequence[_Chunks], spec: Spec) -> Any:
    return da.Array(graph, name, (*chunks, (spec.shape[2],)), meta=spec.meta)


def _run_phase(phase: _Phase, inputs: Sequence[Value]) -> list[Value]:
    frames = frame_chunks(inputs)
    rows, columns = _grid(phase.planned, inputs)
    token = tokenize(phase, rows, columns, [(value.array.name, value.batched) for value in inputs])
    name = f"pixlane-phase-{token}"
    tasks: dict[_Key, Any] = {}
    readers = [_Reader(value, f"pixlane-part{i}-{token}", tasks) for i, value in enumerate(inputs)]
    places = []
    for row, column, piece in _pieces(rows, columns):
        rects = phase.planned.input_rects(piece)
        for block, count in enumerate(frames):
            parts = (reader.keys(block, rect) for reader, rect in zip(readers, rects, strict=True))
            tasks[name, block, row, column] = (partial(phase.run, piece, count), *parts)
            places.append((block, row, column))
    graph = HighLevelGraph.from_collections(name, tasks, [value.array for value in inputs])

    outputs = []
    for index, (_, plain) in enumerate(phase.planned.outputs):
        own, spec = f"pixlane-output{index}-{token}", Spec.of(plain)
        picks = {(own, *place, 0): (operator.itemgetter(index), (name, *place)) for place in places}
        layered = HighLevelGraph({**graph.layers, own: picks}, {**graph.dependencies, own: {name}})
        array = _array(own, layered, (frames, rows, columns), spec)
        outputs.append(Value(array, spec, any(value.batched for value in inputs)))
    return outputs


@dataclass(frozen=True)
class _Merging:
    """The tasks that merge one output of a phase. Each takes and gives a summary for each frame of a block."""

    call: _Call
    phase: int
    output: int

    @property
    def planned(self) -> _core.Merging:
        merging = _phases_of(self.call)[self.phase].merging(self.output)
        assert merging is not None
        return merging

    def summarize(self, spec: Spec, place: _Rect, block: Block) -> list[bytes]:
        block = np.ascontiguousarray(block)
        return [self.planned.summarize(block, frame, spec, place) for frame in range(len(block))]

    def combine(self, summaries: list[list[bytes]]) -> list[bytes]:
        return [self.planned.combine(of_frame) for of_frame in zip(*summaries, strict=True)]

    def result(self, spec: Spec, totals: list[bytes]) -> Block:
        results = [self.planned.result(total) for total in totals]
        # Tables are filled up with rows of zeros, as a call leaves them, but only to the longest in the block.
        block = np.zeros_like(spec.empty(len(results), (max(map(len, results)), spec.shape[1])))
        for frame, result in zip(block, results, strict=True):
            frame[: len(result)] = result.reshape(len(result), *frame.shape[1:])
        return block

    def link(self, totals: list[bytes]) -> list[tuple[bytes, ...]]:
        """For each chunk in raster order, what it must know of the others."""
        return list(zip(*(self.planned.link(total) for total in totals), strict=True))

    def finish(self, spec: Spec, block: Block, linked: Sequence[bytes]) -> Block:
        block = np.ascontiguousarray(block)
        out = spec.empty(len(block), block.shape[1:3])
        for frame, each in enumerate(linked):
            self.planned.finish(block, frame, each, out)
        return out


def _add_total(merging: _Merging, value: Value, block: int, token: str, tasks: dict[_Key, Any]) -> _Key:
    """Adds the tasks that summarise the chunks of a block of frames and combine them. Gives the last one's key."""
    keys: list[_Key] = []
    for row, column, place in _pieces(*value.array.chunks[1:3]):
        keys.append((f"pixlane-summarize-{token}", block, row, column))
        tasks[keys[-1]] = (partial(merging.summarize, value.spec, place), (value.array.name, block, row, column, 0))
    while len(keys) > 1:
        groups = [keys[first : first + _FAN_IN] for first in range(0, len(keys), _FAN_IN)]
        keys = [(f"pixlane-combine-{token}", block, len(groups), index) for index in range(len(groups))]
        tasks.update((key, (merging.combine, group)) for key, group in zip(keys, groups, strict=True))
    return keys[0]


def _summarize(merging: _Merging, value: Value, spec: Spec) -> Value:
    token = tokenize(merging, value.array.name)
    name = f"pixlane-result-{token}"
    tasks: dict[_Key, Any] = {}
    for block in range(value.array.numblocks[0]):
        tasks[name, block, 0, 0, 0] = (partial(merging.result, spec), _add_total(merging, value, block, token, tasks))
    chunks = (value.array.chunks[0], (spec.shape[0],), (spec.shape[1],))
    graph = HighLevelGraph.from_collections(name, tasks, [value.array])
    return Value(_array(name, graph, chunks, spec), spec, value.batched)


def _link(merging: _Merging, value: Value, spec: Spec) -> Value:
    token = tokenize(merging, value.array.name)
    name = f"pixlane-finish-{token}"
    tasks: dict[_Key, Any] = {}
    for block in range(value.array.numblocks[0]):
        links = (f"pixlane-link-{token}", block)
        tasks[links] = (merging.link, _add_total(merging, value, block, token, tasks))
        for index, (row, column, _) in enumerate(_pieces(*value.array.chunks[1:3])):
            own = (f"pixlane-linked-{token}", block, row, column)
            tasks[own] = (operator.itemgetter(index), links)
            chunk = (value.array.name, block, row, column, 0)
            tasks[name, block, row, column, 0] = (partial(merging.finish, spec), chunk, own)
    graph = HighLevelGraph.from_collections(name, tasks, [value.array])
    return Value(_array(name, graph, value.array.chunks[:3], spec), spec, value.batched)
