"""What a whole job is made of: a pipeline, its inputs, and a peer that does the same with cv2, Pillow or NumPy.

A peer is given `in_strips(function, length)`, which calls `function(rows)` on parts of `range(length)`. With one part
the peer is the plain code, and with several its single-threaded calls run on all threads.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

import pixlane as pl

InStrips = Callable[[Callable[[slice], Any], int], list[Any]]


@dataclass
class Job:
    text: str
    turns: list[tuple[Any, ...]]
    """The inputs of consecutive calls, which repeat."""
    peer: Callable[..., Any]
    """Takes `in_strips` and a call's inputs."""
    within: float = 0
    """How far a sample may be from the peer's."""
    but_for: float = 0
    """The share of samples that may be farther, as those of a mask are that lie at its threshold."""
    format: str | None = None
    keywords: dict[str, Any] = field(default_factory=dict)

    def views(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return (pl.view(inputs[0], format=self.format), *inputs[1:]) if self.format else inputs

    def new_outputs(self, place: Callable[[Any], Any]) -> Any:
        """What `place` makes of zeros for each output. A table has the default room of `keep`."""
        like = pl.Pipeline(self.text, device="cpu")(*self.views(self.turns[0]), **self.keywords)
        if isinstance(like, tuple):
            return place(np.zeros_like(like[0])), place(np.zeros((256, like[1].shape[1])))
        return place(np.zeros_like(like))

    def disagreement(self, ours: Any, theirs: Any) -> str:
        """Empty if two results agree. Tables of boxes are compared in any order, to within 2 pixels."""
        if isinstance(ours, tuple):
            boxes, expected = pl.trimmed(ours[1])[:, 1:5], theirs[1]
            distances = np.abs(boxes[:, None] - expected[None]).max(2, initial=0)
            if len(boxes) != len(expected) or (distances.min(1, initial=99) > 2).any():
                return f"the boxes are {boxes.tolist()}, and the peer's {expected.tolist()}"
            ours, theirs = ours[0], theirs[0]
        share = (np.abs(ours.astype("float32") - theirs.reshape(ours.shape)) > self.within).mean()
        return f"{share:.3%} of the samples differ by more than {self.within}" if share > self.but_for else ""


def plainly(function: Callable[[slice], Any], length: int) -> list[Any]:
    return [function(slice(0, length))]


def widened(rows: slice, halo: int, length: int) -> tuple[slice, slice]:
    """The rows with their halo, and where they are in those."""
    top = max(rows.start - halo, 0)
    return slice(top, min(rows.stop + halo, length)), slice(rows.start - top, rows.stop - top)


def to_gray(photo: Any) -> Any:
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
