import os
from collections.abc import Sequence
from typing import Any

_Path = str | os.PathLike[str]
_Argument = float | str | list[float] | list[list[float]] | None
_FrameSpec = tuple[int, int, int, str, str]

class GpuInfo:
    name: str
    compute_capability: int
    memory_bytes: int
    shares_host_memory: bool

class SystemInfo:
    version: str
    threads: int
    simd: str
    simd_built: list[str]
    gpus: list[GpuInfo]
    no_gpu_reason: str
    cuda_driver: str
    nvrtc: str
    kernel_cache: str

def system_info() -> SystemInfo: ...
def version() -> str: ...
def threads() -> int: ...
def set_threads(count: int) -> None: ...
def memory_stats(memory: int, device: str, /) -> tuple[int, int, int]: ...
def set_memory_limit(memory: int, bytes: int, device: str, /) -> None: ...
def release_memory() -> None: ...
def main(arguments: Sequence[bytes], /) -> int: ...

class View:
    array: Any
    format: str | None
    def __init__(self, array: Any, format: str | None, channels_first: bool, chroma: Any = None) -> None: ...

class Pin:
    pinned: bool
    def __init__(self, pointer: int, bytes: int, /) -> None: ...

def empty(shape: Sequence[int], type: str, memory: int, device: str, /) -> tuple[Any, int]: ...
def rows_in_use(table: Any, /) -> int: ...
def copy_on_device(source: int, target: int, bytes: int, /) -> None: ...
def device_of(pointer: int, /) -> int: ...
def memory_of(pointer: int, /) -> int: ...
def open_dlpack(capsule: Any, /) -> tuple[int, list[int], list[int], int, int, bool, Any]: ...

class ParameterInfo:
    name: str
    kind: str
    help: str
    required: bool
    named_only: bool
    default: _Argument
    words: list[str]

class OperatorInfo:
    name: str
    summary: str
    details: str
    example: str
    inputs: list[str]
    columns: list[str]
    takes_number: bool
    takes_boxes: bool
    parameters: list[ParameterInfo]

class Node:
    def _argument(self, name: str, /) -> Any: ...

def operators() -> list[OperatorInfo]: ...
def input(index: int = 0) -> Node: ...
def constant(value: float, /) -> Node: ...
def apply(name: str, inputs: Sequence[Node], arguments: Sequence[tuple[str, _Argument]], /) -> Node: ...
def call_operator(
    build: Any, name: str, operands: tuple[Any, ...], arguments: tuple[Any, ...], boxes: Any, out: Any, device: Any
) -> Any: ...
def with_inputs(node: Node, inputs: Sequence[Node], /) -> Node: ...
def graph(pipeline: Pipeline, /) -> tuple[list[tuple[Node, str, str, int, list[int]]], list[int]]: ...

class Bands:
    output: _FrameSpec
    reach: tuple[int, int]
    needs_whole_frames: str
    def __init__(self, pipeline: Pipeline, inputs: Sequence[_FrameSpec], /) -> None: ...
    def input_rows(self, begin: int, end: int, /) -> tuple[int, int]: ...
    def run(self, begin: int, rows: Any, out: Any, threads: int, /) -> None: ...

class Explanation:
    class Pass:
        stages: list[str]
        bytes_read: int
        bytes_written: int
        cut_reason: str

    pipeline: str
    inputs: list[str]
    passes: list[Pass]
    upload_bytes: int
    download_bytes: int
    cpu_seconds: float | None
    cuda_seconds: float | None
    device: str
    reason: str
    hints: list[str]

class Pending:
    def done(self) -> bool: ...
    def result(self) -> Any: ...

class Pipeline:
    text: str
    outputs: list[Node]
    input_count: int
    output_count: int
    takes_boxes: bool
    reduces_frames: bool
    device: str
    threads: int
    prefer: Any
    def __init__(self, source: str | Sequence[Node], device: str, threads: int, prefer: str, /) -> None: ...
    def __call__(self, *inputs: Any, out: Any = None, boxes: Any = None) -> Any: ...
    def prepare(self, *inputs: Any, boxes: Any = None) -> None: ...
    def explain(self, *inputs: Any, boxes: Any = None) -> Explanation: ...
    def _submit(self, *inputs: Any, boxes: Any = None, borrow: bool = False) -> Pending: ...
    def _time_in_cpp(self, count: int, *inputs: Any, out: Any, boxes: Any = None) -> float: ...
    def _same_graph(self, other: Pipeline, /) -> bool: ...

class Accumulator:
    count: int
    def __init__(self, window: int, type: str | None, device: str, threads: int) -> None: ...
    def add(self, frame: Any) -> None: ...
    def reset(self) -> None: ...
    def _result(self, mean: bool, type: str | None, out: Any) -> Any: ...

class ReadOptions:
    def __init__(self, frame: int, raw: str, max_pixels: int, matrix: str, /) -> None: ...

def read(path: _Path, options: ReadOptions, out: Any) -> Any: ...
def read_frames(path: _Path, options: ReadOptions, /) -> list[Any]: ...
def inspect(path: _Path, options: ReadOptions, /) -> tuple[str, list[tuple[list[int], str]], bytes]: ...
def write(
    path: _Path,
    image: Any,
    format: str,
    quality: int,
    compression: str,
    level: int,
    subsample: bool | None,
    icc_profile: bytes,
    frame_rate: str,
    signed_bins: bool,
    is_table: bool,
    columns: Sequence[str],
    /,
) -> None: ...
def read_boxes(path: _Path, corners: bool, /) -> tuple[list[list[float]], list[str], list[int]]: ...
def read_kernel(path: _Path, /) -> list[list[float]]: ...
