"""How pixlane.dask holds a value of a pipeline, and runs a pipeline on chunks that have whole frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import numpy.typing as npt

from . import _arrays, _core, _errors

Block = npt.NDArray[Any]


class Spec(NamedTuple):
    """Of one frame of a value."""

    kind: str
    """One of "image", "array" and "table"."""
    dims: tuple[int, ...]
    type: str
    format: str

    @staticmethod
    def of(plain: "_core.PlainSpec") -> "Spec":
        kind, dims, type, format = plain
        return Spec(kind, tuple(dims), type, format)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height, width and channels. A value of two axes, such as a histogram, has a width of 1."""
        return self.dims[0], self.dims[1] if len(self.dims) == 3 else 1, self.dims[-1]

    def empty(self, frames: int, size: Sequence[int] | None = None) -> Block:
        """A block for so many frames, or for a part of each that has this height and width."""
        return np.empty((frames, *(size or self.shape[:2]), self.dims[-1]), _arrays.DTYPES[self.type])

    @property
    def meta(self) -> Block:
        return np.empty((0, 0, 0, 0), _arrays.DTYPES[self.type])


@dataclass(frozen=True)
class Value:
    array: Any
    """N x H x W x C, with all channels in each chunk. N is 1 unless it is batched."""
    spec: Spec
    batched: bool

    @property
    def is_cut(self) -> bool:
        return bool(self.array.numblocks[1:3] != (1, 1))


def measure(pipeline: _core.Pipeline, values: Sequence[Value]) -> tuple[Spec, bool]:
    """Raises what the call would on one machine. Gives its first output's spec, and whether that is of patches."""
    spec, has_patches = _core.measure_call(pipeline, [(v.spec, len(v.array) if v.batched else None) for v in values])
    return Spec.of(spec), has_patches


def frame_chunks(values: Sequence[Value]) -> tuple[int, ...]:
    return next((tuple(value.array.chunks[0]) for value in values if value.batched), (1,))


def with_same_frame_chunks(values: Sequence[Value]) -> list[Value]:
    frames = frame_chunks(values)
    return [Value(v.array.rechunk({0: frames}), v.spec, True) if v.batched else v for v in values]


def run(
    pipeline: _core.Pipeline, inputs: Sequence[tuple[Spec, Block, bool]], out: Block, boxes: Sequence[Any] = ()
) -> Block:
    """Fills `out` from blocks of whole frames, each with its spec and whether it is a batch."""
    packed = [(spec, np.ascontiguousarray(block), batched) for spec, block, batched in inputs]
    _core.run_on_frames(pipeline, packed, list(boxes), out)
    return out


def on_whole_frames(pipeline: _core.Pipeline, values: Sequence[Value], boxes: Any) -> Value:
    """For a pipeline of one output that reduces no frames. The patches of all frames are the frames of its result."""
    spec, has_patches = measure(pipeline, values)
    counts = frames = frame_chunks(values)
    tables = None
    if has_patches:
        spec = spec._replace(dims=spec.dims[1:])
        tables = _boxes_by_block(boxes, frames)
        counts = tuple(sum(map(len, each)) for each in tables)
    task = _OnWholeFrames(pipeline, [(value.spec, value.batched) for value in values], spec, counts, tables)
    arrays = [value.array for value in with_same_frame_chunks(values)]
    chunks = (counts, *((length,) for length in spec.shape))
    result = da.map_blocks(task, *arrays, chunks=chunks, meta=spec.meta, token="pixlane")
    return Value(result, spec, has_patches or any(value.batched for value in values))


def _boxes_by_block(boxes: Any, frames: Sequence[int]) -> list[list[Any]]:
    given = boxes if _arrays.rank_of(boxes) == 3 else [boxes] * sum(frames)
    if len(given) != sum(frames):
        raise _errors.ArgumentError(f"there are {sum(frames)} frame(s), but boxes for {len(given)}")
    tables = iter(given)
    return [[_arrays.box_table(next(tables)) for _ in range(count)] for count in frames]


@dataclass
class _OnWholeFrames:
    pipeline: _core.Pipeline
    inputs: list[tuple[Spec, bool]]
    output: Spec
    counts: tuple[int, ...]
    boxes: list[list[Any]] | None

    def __call__(self, *blocks: Block, block_id: Sequence[int] = ()) -> Block:
        inputs = [(spec, block, batched) for (spec, batched), block in zip(self.inputs, blocks, strict=True)]
        boxes = self.boxes[block_id[0]] if self.boxes else ()
        return run(self.pipeline, inputs, self.output.empty(self.counts[block_id[0]]), boxes)
