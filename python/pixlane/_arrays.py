"""The arrays of libraries other than NumPy: where their memory is, which stream orders it, and how to make more.

A library is only ever looked up in `sys.modules`, so none is imported here.
"""

import math
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _core, _errors

DTYPES = {"u8": "uint8", "u16": "uint16", "i16": "int16", "u32": "uint32", "i32": "int32", "f32": "float32"}
DTYPES |= {"f16": "float16", "f64": "float64", "bool": "bool"}
MEMORIES = {"pageable": 1, "pinned": 2, "device": 3}

_TYPES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
_DLPACK_CUDA = (2, 13)  # Device and managed memory.
_DLPACK_PINNED = 3
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
LEGACY_STREAM = 1  # As both protocols name it; the driver also takes 0.
_NO_MASKS = "pixlane takes no masked arrays, since it would ignore the mask; pass array.filled(value)"


def _refuse_dtype(dtype: object, conversion: str) -> _errors.TypeError:
    name = str(dtype)
    wanted = {">u2": "uint16", ">i2": "int16", ">u4": "uint32", ">i4": "int32", "int64": "int32", "int8": "int16"}
    advice = conversion.format(wanted.get(name.removeprefix("torch."), "float32"))
    return _errors.TypeError(f"pixlane takes {', '.join(DTYPES.values())}, not {name}; convert it with {advice}")


def refuse_masked(value: Any) -> None:
    """Refuses a masked array, also within lists, since converting one drops its mask."""
    if isinstance(value, (list, tuple)):
        for each in value:
            if not isinstance(each, (int, float)):
                refuse_masked(each)
    elif (isinstance(value, np.ndarray) and hasattr(type(value), "mask")) or _is(value, "torch.masked", "MaskedTensor"):
        raise _errors.TypeError(_NO_MASKS)


def type_name(dtype: Any) -> str:
    """pixlane's name for a type that is given as "u8", "uint8", `pixlane.u8`, `numpy.uint8` or `torch.uint8`."""
    name = getattr(dtype, "__name__", str(dtype).removeprefix("torch."))
    if name in DTYPES:
        return name
    try:
        return _TYPES[np.dtype(dtype if isinstance(dtype, type) else name)]
    except (KeyError, TypeError):
        raise _errors.TypeError(f"{dtype!r} is not one of pixlane's types: {', '.join(DTYPES.values())}") from None


def memory_number(memory: str) -> int:
    if memory not in MEMORIES:
        raise _errors.ArgumentError(f"memory must be 'pageable', 'pinned' or 'device', not {memory!r}")
    return MEMORIES[memory]


class DeviceArray:
    """Packed device memory from pixlane's pool, for any library that takes DLPack or `__cuda_array_interface__`.

    pixlane's work on it is complete when a call returns. Other work must be complete before its last user is dropped.
    """

    def __init__(self, shape: Sequence[int], dtype: Any, device: str = "cuda") -> None:
        name = type_name(dtype)
        self.shape = tuple(shape)
        self.dtype: np.dtype[Any] = np.dtype(DTYPES[name])
        self._memory, self._pointer = _core.empty(self.shape, name, MEMORIES["device"], device)

    def first_rows(self, count: int) -> "DeviceArray":
        """A copy of so many rows of a table."""
        part = DeviceArray((count, *self.shape[1:]), self.dtype, f"cuda:{self.__dlpack_device__()[1]}")
        _core.copy_on_device(self._pointer, part._pointer, math.prod(part.shape) * self.dtype.itemsize)
        return part

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        pointer = self._pointer if math.prod(self.shape) > 0 else 0
        return {"shape": self.shape, "typestr": self.dtype.str, "data": (pointer, False), "stream": None, "version": 3}

    def __dlpack__(self, *, stream: Any = None, **options: Any) -> Any:
        return self._memory.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, index = self._memory.__dlpack_device__()
        return int(kind), index

    def __repr__(self) -> str:
        return f"<pixlane.DeviceArray {self.shape} {self.dtype} on cuda:{self.__dlpack_device__()[1]}>"


class Library:
    """What a call needs of the library that an array is from. This one knows only the protocols."""

    follows_its_stream = False
    """Whether the library's later work and frees are ordered on `stream()`, so that a call need not wait."""

    def __init__(self, namespace: Any = None, device: int = 0, stream: int = 0) -> None:
        self._namespace = namespace
        self._device = device
        self._stream = stream

    def stream(self) -> int:
        return self._stream

    def quick_way(self, array: Any) -> tuple[int, Any] | None:
        """If the extension module may read others like `array` itself: their GPU, and DLPack's table of C functions."""
        return None

    def empty(self, shape: Sequence[int], type: str) -> Any:
        """An array on the device."""
        return DeviceArray(shape, type, f"cuda:{self._device}")

    def adopt(self, result: Any) -> Any:
        """A finished result as the library's own kind of array, with no copy."""
        return self._namespace.from_dlpack(result) if hasattr(self._namespace, "from_dlpack") else result


class _Torch(Library):
    follows_its_stream = True

    def stream(self) -> int:
        # The public way makes a Stream object, which costs more than the rest of a small call.
        raw = getattr(self._namespace._C, "_cuda_getCurrentRawStream", None)
        return int(raw(self._device) if raw else self._namespace.cuda.current_stream(self._device).cuda_stream)

    def quick_way(self, array: Any) -> tuple[int, Any] | None:
        table = getattr(type(array), "__dlpack_c_exchange_api__", None)
        is_plain = type(array) is self._namespace.Tensor and type(table).__name__ == "PyCapsule"
        return (self._device, table) if is_plain else None

    def empty(self, shape: Sequence[int], type: str) -> Any:
        return self._namespace.empty(shape, dtype=getattr(self._namespace, DTYPES[type]), device=self._device)

    def adopt(self, result: Any) -> Any:
        return self._namespace.from_numpy(result) if isinstance(result, np.ndarray) else result


class _CuPy(Library):
    follows_its_stream = True

    def stream(self) -> int:
        return _stream_number(self._namespace.cuda.get_current_stream(self._device).ptr)

    def quick_way(self, array: Any) -> tuple[int, Any] | None:
        return (self._device, None) if type(array) is self._namespace.ndarray else None

    def empty(self, shape: Sequence[int], type: str) -> Any:
        with self._namespace.cuda.Device(self._device):
            return self._namespace.empty(shape, DTYPES[type])

    def adopt(self, result: Any) -> Any:
        return result


@cache
def _library(kind: type[Library], module: str, device: int) -> Library:
    return kind(sys.modules[module], device)


@cache
def _torch_types() -> dict[Any, str]:
    torch = sys.modules["torch"]
    return {getattr(torch, dtype): name for name, dtype in DTYPES.items() if hasattr(torch, dtype)}


def _stream_number(stream: int | None) -> int:
    return 0 if stream is None or stream == LEGACY_STREAM else stream


def _is(array: Any, module: str, class_name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), class_name, ()))


def _namespace_of(array: Any) -> Any:
    return array.__array_namespace__() if hasattr(array, "__array_namespace__") else None


def _is_on_device(array: Any) -> bool:
    """Whether a GPU's streams order it. Its memory may still be the host's, mapped for the GPU."""
    if hasattr(array, "__dlpack_device__"):
        kind = array.__dlpack_device__()[0]
        if kind != _DLPACK_PINNED:
            return kind in _DLPACK_CUDA
    return hasattr(array, "__cuda_array_interface__")


class Described(NamedTuple):
    pointer: int
    shape: Sequence[int]
    strides: Sequence[int]
    """In bytes."""
    type: str
    read_only: bool
    on_device: bool
    owner: Any
    library: Library


def _type_of(dtype: np.dtype[Any]) -> str:
    if dtype not in _TYPES:
        raise _refuse_dtype(dtype, ".astype('{}')")
    return _TYPES[dtype]


def _describe_tensor(tensor: Any) -> Described:
    if tensor.requires_grad:
        raise _errors.TypeError("pixlane computes no gradients, and this tensor requires grad; pass tensor.detach()")
    name = _torch_types().get(tensor.dtype)
    if name is None:
        raise _refuse_dtype(tensor.dtype, ".to(torch.{})")
    on_device = tensor.is_cuda
    if not (on_device or tensor.is_cpu):
        raise _errors.TypeError(f"pixlane cannot reach a tensor on {tensor.device}; pass tensor.cpu()")
    size = tensor.element_size()
    strides = [size * stride for stride in tensor.stride()]
    library = _library(_Torch, "torch", tensor.get_device())
    return Described(tensor.data_ptr(), tensor.shape, strides, name, False, on_device, tensor, library)


def _describe_interface(array: Any) -> Described:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise _errors.TypeError(_NO_MASKS)
    if "stream" not in interface and hasattr(array, "__dlpack__"):
        # JAX's interface names no stream, although the array may still be being computed. DLPack orders that work.
        described = _describe_dlpack(array)
        return described._replace(read_only=described.read_only or interface["data"][1])
    dtype = np.dtype(interface["typestr"])
    shape = interface["shape"]
    strides = interface.get("strides") or [dtype.itemsize * math.prod(shape[i + 1 :]) for i in range(len(shape))]
    pointer, read_only = interface["data"]
    library = Library(_namespace_of(array), _core.device_of(pointer), _stream_number(interface.get("stream")))
    return Described(pointer, shape, strides, _type_of(dtype), read_only, True, array, library)


def _describe_dlpack(array: Any) -> Described:
    # Only version 1 can carry a read-only array, and older producers take no version.
    try:
        capsule = array.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__(stream=LEGACY_STREAM)
    pointer, shape, steps, code, bits, read_only, owner = _core.open_dlpack(capsule)
    dtype = f"{_DLPACK_KINDS.get(code, 'other')}{bits}".replace("bool8", "bool")
    if dtype not in DTYPES.values():
        raise _refuse_dtype(dtype, "astype('{}')")
    library = Library(_namespace_of(array), array.__dlpack_device__()[1])
    return Described(pointer, shape, [bits // 8 * s for s in steps], type_name(dtype), read_only, True, owner, library)


def _on_host(array: Any) -> npt.NDArray[Any]:
    """The same memory as a NumPy array, where the object allows that."""
    if isinstance(array, np.ndarray):
        return array
    if _is(array, "dask.array", "Array"):
        raise _errors.TypeError("for a Dask array use pixlane.dask.apply, or compute it first")
    if hasattr(array, "__dlpack__"):
        return np.from_dlpack(array)
    if isinstance(array, memoryview) or hasattr(array, "__array__") or hasattr(array, "__array_interface__"):
        converted: npt.NDArray[Any] = np.asanyarray(array)
        refuse_masked(converted)
        return converted
    hint = "; pixlane.read reads a file" if isinstance(array, str) or hasattr(array, "__fspath__") else ""
    raise _errors.TypeError(f"expected an array or a list of arrays, not {type(array).__name__}{hint}")


def describe(array: Any) -> Described:
    refuse_masked(array)
    if _is(array, "torch", "Tensor"):
        return _describe_tensor(array)
    if _is(array, "cupy", "ndarray"):
        library = _library(_CuPy, "cupy", array.device.id)
        return Described(array.data.ptr, array.shape, array.strides, _type_of(array.dtype), False, True, array, library)
    if _is_on_device(array):
        return _describe_interface(array) if hasattr(array, "__cuda_array_interface__") else _describe_dlpack(array)
    host = _on_host(array)
    # What is only convertible, such as a Pillow image, gives a copy that it would be useless to write to.
    read_only = not host.flags.writeable or (host is not array and host.flags.owndata)
    library = Library(None if host is array else _namespace_of(array))
    return Described(host.ctypes.data, host.shape, host.strides, _type_of(host.dtype), read_only, False, host, library)


def packed(array: Any, moves_channels: bool, planar: bool) -> Any:
    """A copy with no gaps. If `moves_channels`, they go to the other end in memory: the first if `planar`."""
    there, back = ((-1, -3), (-3, -1)) if planar else ((-3, -1), (-1, -3))
    if _is(array, "torch", "Tensor"):
        return array.movedim(*there).contiguous().movedim(*back) if moves_channels else array.contiguous()
    if _is(array, "cupy", "ndarray"):
        module = sys.modules["cupy"]
    elif _is_on_device(array):
        raise _errors.ArgumentError("the samples in each row of this device array must be side by side; pass a copy")
    else:
        module, array = np, _on_host(array)
    if not moves_channels:
        return module.ascontiguousarray(array)
    return module.moveaxis(module.ascontiguousarray(module.moveaxis(array, *there)), *back)


def rank_of(boxes: Any, columns: int = 4) -> int:
    """Of an array or of nested lists, in which an empty one is a table of no boxes.

    A box of more than 5 columns may be written as rows, such as a 2 x 3 matrix, and is then one axis all the same.
    """
    if hasattr(boxes, "shape"):
        return len(boxes.shape) - (columns > 5 and tuple(boxes.shape[-1:]) not in ((columns,), ()))
    if not isinstance(boxes, Sequence) or isinstance(boxes, str):
        return 0
    if not boxes:
        return 2
    is_row_of_a_box = columns > 5 and len(boxes) != columns and np.isscalar(boxes[0])
    return 0 if is_row_of_a_box else 1 + rank_of(boxes[0], columns)


def _packed_as(array: Any, keeps: tuple[str, ...], otherwise: str) -> Any:
    """With no gaps, and of the type `otherwise` unless its own is in `keeps`. An array that is so already stays."""
    refuse_masked(array)
    own = str(getattr(array, "dtype", "")).removeprefix("torch.")
    dtype = own if own in keeps else otherwise
    if _is(array, "torch", "Tensor"):
        return array.detach().to(getattr(sys.modules["torch"], dtype)).contiguous()
    if _is(array, "cupy", "ndarray"):
        return sys.modules["cupy"].ascontiguousarray(array, dtype)
    return array if _is_on_device(array) else np.ascontiguousarray(array, dtype)


def box_table(boxes: Any, columns: int = 4) -> Any:
    """N packed boxes, on the device if they were there. Upright ones are `float32`, and others may be `float64`."""
    shapes = {6: [(2, 3)], 8: [(4, 2)], 9: [(3, 3)]}.get(columns, [])
    wanted = " or ".join(f"N x {' x '.join(map(str, shape))}" for shape in [*shapes, (columns,)])
    try:
        boxes = _packed_as(boxes, ("float32",), "float32" if columns == 4 else "float64")
    except _errors.Error:
        raise
    except (TypeError, ValueError) as error:
        raise _errors.ArgumentError(f"boxes must be {wanted} numbers, or a list of such: {error}") from None
    described = describe(boxes)
    if math.prod(described.shape) == 0:
        return np.empty((0, columns), np.float32)
    if tuple(described.shape[1:]) not in [*shapes, (columns,)]:
        raise _errors.ArgumentError(f"boxes must be {wanted}, not {tuple(described.shape)}")
    size = {"f32": 4, "f64": 8 if columns > 4 else None}.get(described.type)
    if size is None or tuple(described.strides[1:]) not in ((size,), (size * described.shape[-1], size)):
        raise _errors.TypeError("boxes in device memory must be packed float32")
    return boxes


def param_array(name: str, value: Any) -> Any:
    """The numbers of a param, packed, and on the device if they were there."""
    if value is None or isinstance(value, (str, bytes)) or "complex" in str(getattr(value, "dtype", "")):
        raise _errors.TypeError(f"param {name} must be real numbers, not {value!r}")
    try:
        array = _packed_as(value, ("uint8", "uint16", "int16", "int32", "uint32", "float32"), "float64")
    except _errors.Error:
        raise
    except (TypeError, ValueError) as error:
        raise _errors.ArgumentError(f"param {name} must be numbers, in rows of one length: {error}") from None
    if len(getattr(array, "shape", ())) > 4:
        raise _errors.ArgumentError(f"param {name} must be a number, a list or rows, not {tuple(array.shape)}")
    return array


def first_rows(array: Any, count: int) -> Any:
    return array.first_rows(count) if isinstance(array, DeviceArray) else array[:count]


def trimmed(table: Any) -> Any:
    """The rows in use of a table that a pipeline has written into `out`. For a table on a GPU, it waits.

    Raises ValueError, with the number of rows needed, if there was no room for all.
    """
    return first_rows(table, _core.rows_in_use(table))


def each_trimmed(result: Any) -> Any:
    return [trimmed(table) for table in result] if isinstance(result, list) else trimmed(result)


def hand_over(library: Library, result: Any) -> Any:
    return [library.adopt(each) for each in result] if isinstance(result, list) else library.adopt(result)
