"""A function of one's own as a stage of any pipeline."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _arrays, _core, _errors, _pipeline

BandFunction = Callable[..., Any]
_Origin = tuple[int, int]
# A band on a GPU: its address, height, width, channels, stride and type.
_Place = tuple[int, int, int, int, int, str]


class DeviceBand:
    """A band in device memory, for any library that takes `__cuda_array_interface__`, until the function returns."""

    def __init__(self, place: _Place, stream: int | None) -> None:
        pointer, height, width, channels, stride, type = place
        self.dtype: np.dtype[Any] = np.dtype(_arrays.DTYPES[type])
        rank = 2 if channels == 1 else 3
        self.shape = (height, width, channels)[:rank]
        self.strides = (stride, channels * self.dtype.itemsize, self.dtype.itemsize)[:rank]
        self.__cuda_array_interface__ = {
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "data": (pointer, False),
            "stream": stream,
            "version": 3,
        }


def _call_on_host(
    name: str, function: BandFunction, inputs: Sequence[npt.NDArray[Any]], out: npt.NDArray[Any], origin: _Origin
) -> None:
    result = function(*inputs, out=out, origin=origin)
    if isinstance(result, np.ndarray) and not np.may_share_memory(result, out):
        raise _errors.TypeError(f"{name}: its function returned a new array; write the result into out[...] instead")


def _call_on_device(
    function: BandFunction, inputs: Sequence[_Place], out: _Place, origin: _Origin, stream: int
) -> None:
    on_stream: AbstractContextManager[Any] = nullcontext()
    if cupy := sys.modules.get("cupy"):
        # CuPy would wait for a stream that the interface names, and then no band would overlap the next.
        bands = [cupy.asarray(DeviceBand(place, None)) for place in (*inputs, out)]
        wraps = getattr(cupy.cuda.Stream, "from_external", None)  # From CuPy 14 on.
        on_stream = (
            wraps(SimpleNamespace(__cuda_stream__=lambda: (0, stream))) if wraps else cupy.cuda.ExternalStream(stream)
        )
    else:
        bands = [DeviceBand(place, stream or _arrays.LEGACY_STREAM) for place in (*inputs, out)]
    with on_stream:
        function(*bands[:-1], out=bands[-1], origin=origin)


def define(
    name: str,
    *,
    cpu: BandFunction | None = None,
    cuda: BandFunction | None = None,
    halo: int = 0,
    type: Any = None,
    channels: int = 0,
    inputs: int = 1,
    input_type: Any = None,
    input_channels: int = 0,
) -> _pipeline.Pipeline:
    """Makes `name` an operator for this process's pipeline text, and gives the pipeline of that operator alone.

    >>> def dx(band, out, origin):
    ...     out[...] = band[1:-1, 2:].astype("int16") - band[1:-1, :-2]
    >>> slope = define("my_dx", cpu=dx, halo=1, type="i16")

    cpu, cuda: called as `f(*bands, out=, origin=)`, to fill `out`. Each band is larger than `out` by the halo on all
        four sides, and `origin` is the row and the column of `out[0, 0]` in the whole image. Bands come in any order
        and size, from any thread. The stage runs only where it has a function; with both, "auto" may choose either.
        `cpu` gets NumPy arrays. `cuda` gets CuPy arrays, with their stream current, if CuPy has been imported. Any
        other library takes them by `__cuda_array_interface__`, and must launch on the stream that that names.
    halo: how many pixels it reads on each side of its own. With any, the operator takes `border` and `value`.
    type, channels: of the output. By default, those of the first input.
    inputs: how many images it takes. They have one size.
    input_type, input_channels: if set, other images are refused before a function sees them.

    To define a name again changes only the pipelines that are made afterwards.
    """
    for device, function in (("cpu", cpu), ("cuda", cuda)):
        if function is not None and not callable(function):
            raise _errors.TypeError(f"define: {device} must be a function, not {function!r}")
    on_host = None if cpu is None else partial(_call_on_host, name, cpu)
    on_device = None if cuda is None else partial(_call_on_device, cuda)
    output, taken = (None if each is None else _arrays.type_name(each) for each in (type, input_type))
    _core.define(name, on_host, on_device, halo, output, channels, inputs, taken, input_channels)
    _pipeline.forget_unpickled()
    return _pipeline.Pipeline(f"{name}({', '.join(f'in{index}' for index in range(inputs))})")
