"""The photo that the Python benchmarks make their images from."""

import os
from pathlib import Path
from typing import Any

import numpy as np

import pixlane as pl

_TEST_DATA = Path(os.environ.get("PIXLANE_TESTDATA", Path(__file__).resolve().parents[2] / "shared/testdata"))
DEFAULT = _TEST_DATA / "photos/astronaut.png"


def mirrored(photo: Path, height: int, width: int) -> Any:
    """The RGB photo, mirrored to a size."""
    image = pl.read(photo)[:height, :width, :3]
    return np.pad(image, [(0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)], "symmetric")
