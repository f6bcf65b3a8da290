"""Canny's linking across chunks. Each chunk labels its own edges, and one small task joins those that meet at seams."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import numpy.typing as npt
from dask.delayed import delayed
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_Array = npt.NDArray[Any]

_STRONG = 2
# Eight neighbours within a frame, and none in other frames.
_NEIGHBOURS = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


class _Rim(NamedTuple):
    """The edges that touch a chunk's border."""

    labels: _Array
    """Their labels within the chunk, rising from 0, which is no edge."""
    strong: _Array
    sides: list[_Array]
    """Top, bottom, left and right, as frames x pixels of places in `labels`."""


def _label(marks: _Array) -> tuple[_Array, _Array]:
    """Each pixel's label, and for each label whether it has a strong pixel."""
    labels, count = ndimage.label(marks[..., 0], _NEIGHBOURS)
    strong = np.zeros(count + 1, bool)
    strong[labels[marks[..., 0] == _STRONG]] = True
    return labels, strong


def _rim(marks: _Array) -> _Rim:
    labels, strong = _label(marks)
    sides = [labels[:, 0], labels[:, -1], labels[:, :, 0], labels[:, :, -1]]
    touching = np.unique(np.concatenate([[0], *(side.ravel() for side in sides)]))
    return _Rim(touching, strong[touching], [np.searchsorted(touching, side) for side in sides])


def _touching(a: _Array, b: _Array) -> Iterator[_Array]:
    """The pairs of edges that meet across a seam between the lines `a` and `b`, also diagonally."""
    for first, second in ((a, b), (a[:, 1:], b[:, :-1]), (a[:, :-1], b[:, 1:])):
        both = (first > 0) & (second > 0)
        yield np.stack([first[both], second[both]])


def _join(columns: int, *rims: _Rim) -> list[_Array]:
    """For each chunk, in rows of `columns`, the labels that reach a strong pixel in any chunk."""
    starts = np.cumsum([0, *(len(rim.labels) for rim in rims)])
    rows = len(rims) // columns

    def line(side: int, chunks: range) -> _Array:
        parts = [np.where(rims[i].sides[side] > 0, rims[i].sides[side] + starts[i], 0) for i in chunks]
        return np.concatenate(parts, axis=1)

    pairs = [np.zeros((2, 0), np.int64)]
    for start in range(columns, rows * columns, columns):
        pairs += _touching(line(1, range(start - columns, start)), line(0, range(start, start + columns)))
    for start in range(1, columns):
        pairs += _touching(line(3, range(start - 1, len(rims), columns)), line(2, range(start, len(rims), columns)))
    first, second = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(starts[-1], starts[-1]))
    _, components = connected_components(links, directed=False)
    kept = np.isin(components, components[np.concatenate([rim.strong for rim in rims])])
    return [rim.labels[kept[start:end]] for rim, start, end in zip(rims, starts, starts[1:], strict=False)]


def _keep(marks: _Array, linked: _Array) -> _Array:
    labels, strong = _label(marks)
    strong[linked] = True
    return np.asarray((strong * np.uint8(255))[labels][..., None])


def link(marks: Any) -> Any:
    """`marks` is N x H x W x 1: 1 at weak pixels and 2 at strong ones. Gives 255 at those connected to a strong one."""
    blocks = marks.to_delayed(optimize_graph=False)[..., 0]
    columns = blocks.shape[2]
    results = np.empty(blocks.shape, object)
    for frames, grid in enumerate(blocks):
        linked = delayed(_join)(columns, *(delayed(_rim)(block) for block in grid.ravel()))
        for (row, column), block in np.ndenumerate(grid):
            shape = (marks.chunks[0][frames], marks.chunks[1][row], marks.chunks[2][column], 1)
            edges = delayed(_keep)(block, linked[row * columns + column])
            results[frames, row, column] = da.from_delayed(edges, shape, np.uint8)
    return da.block(results[..., None].tolist())
