"""Fused image pipelines on SIMD threads and CUDA, with the same bytes on both.

>>> import numpy as np, pixlane as pl
>>> edges = pl.Pipeline("gray | gaussian(size=5) | canny(50, 150)")
>>> edges(np.zeros((480, 640, 3), np.uint8)).shape
(480, 640)
"""

import builtins as _builtins

from . import _core
from ._arrays import DeviceArray as DeviceArray
from ._arrays import trimmed as trimmed
from ._core import BoundCall as BoundCall
from ._core import Explanation as Explanation
from ._core import GpuInfo as GpuInfo
from ._core import Node as Node
from ._core import State as State
from ._core import SystemInfo as SystemInfo
from ._core import View as View
from ._core import input as input
from ._core import release_memory as release_memory
from ._core import set_threads as set_threads
from ._core import system_info as system_info
from ._core import threads as threads
from ._define import define as define
from ._errors import ArgumentError as ArgumentError
from ._errors import DeviceError as DeviceError
from ._errors import Error as Error
from ._errors import InternalError as InternalError
from ._errors import IoError as IoError
from ._errors import MemoryError as MemoryError
from ._errors import ParseError as ParseError
from ._errors import TypeError as TypeError
from ._files import BoxFile as BoxFile
from ._files import FileInfo as FileInfo
from ._files import FrameInfo as FrameInfo
from ._files import decode as decode
from ._files import inspect as inspect
from ._files import read as read
from ._files import read_batch as read_batch
from ._files import read_boxes as read_boxes
from ._files import read_frames as read_frames
from ._files import read_kernel as read_kernel
from ._files import write as write
from ._fits import boxes_in_frame as boxes_in_frame
from ._formulas import feedback as feedback
from ._memory import MemoryStats as MemoryStats
from ._memory import empty as empty
from ._memory import memory_of as memory_of
from ._memory import memory_stats as memory_stats
from ._memory import pin as pin
from ._memory import set_memory_limit as set_memory_limit
from ._memory import view as view
from ._operators import *  # noqa: F403
from ._pipeline import Accumulator as Accumulator
from ._pipeline import Pipeline as Pipeline
from ._trace import Trace as Trace
from ._trace import TracedStage as TracedStage
from ._video import VideoReader as VideoReader
from ._video import VideoWriter as VideoWriter

__version__ = _core.version()

# A script that imports * keeps Python's own `open` and `TypeError`, and its `sqrt` or `mean` from elsewhere.
_left_out = {
    *dir(_builtins),
    "mean",
    "std",
    "percentile",
    *(info.name for info in _core.operators() if info.in_formulas),
}
__all__ = [name for name in dir() if not name.startswith("_") and name not in _left_out]
