"""What `Pipeline.trace` gives."""

import pathlib
import tempfile
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _files


class TracedStage(NamedTuple):
    label: str
    """Its operator as pipeline text."""
    summary: str
    """Its size, type and range, such as "640x480 gray i16, -812 to 790"."""
    value: npt.NDArray[Any]


@dataclass(frozen=True, repr=False, eq=False)
class Trace:
    """The result of each stage of a pipeline. A notebook shows it as a picture, and `print` as a list."""

    sheet: npt.NDArray[np.uint8]
    """That picture, in RGB."""
    stages: list[TracedStage]

    def __repr__(self) -> str:
        return "\n".join(f"{number}. {stage.label}: {stage.summary}" for number, stage in enumerate(self.stages, 1))

    def _repr_png_(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "sheet.png")
            _files.write(path, self.sheet)
            return path.read_bytes()
