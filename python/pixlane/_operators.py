"""A function for each operator. The build writes their type stubs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays, _core, _errors, _formulas, _signatures
from ._pipeline import Pipeline

_OPERATORS = {info.name: info for info in _core.operators()}

__all__ = list(_OPERATORS)

# Stands for an argument that is an image, such as a mask. Those follow the operands.
_IMAGE = "an image"


def _argument(name: str, parameter: _core.ParameterInfo, value: Any) -> Any:
    """`value` as the library takes it: None, a float, a word, a list, a list of rows or a node."""
    if (
        value is None
        or isinstance(value, _core.Node)
        or (isinstance(value, str) and not _signatures.is_type(parameter))
    ):
        return value
    if _signatures.is_type(parameter):
        if (type_name := _arrays.type_name(value)) == "f64":
            raise _errors.TypeError(f"{name}: float64 is not one of an image's types; use float32")
        return type_name
    if parameter.kind == "flag":
        return "true" if value else "false"
    if name == "remap" and parameter.kind == "choice" and isinstance(value, np.ndarray):
        raise _errors.ArgumentError("remap takes one map of two channels: pass numpy.dstack([x, y])")
    _arrays.refuse_masked(value)
    try:
        numbers = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        numbers = None
    if numbers is not None and parameter.name == "table" and numbers.ndim == 3 and 1 in numbers.shape[:2]:
        # OpenCV keeps a table for each channel as an image of one row or column.
        numbers = numbers.reshape(-1, numbers.shape[2])
    if numbers is None or numbers.ndim > 2:
        raise _errors.ArgumentError(f"{name}: {parameter.name} must be numbers, in rows of one length, not {value!r}")
    if parameter.kind == "number" and numbers.size == 1:
        return numbers.item()
    return (numbers.ravel() if parameter.kind == "list" and 1 in numbers.shape else numbers).tolist()


def _node(name: str, operands: Sequence[Any], arguments: Sequence[Any]) -> _core.Node:
    nodes = [_formulas.as_node(operand, name) for operand in operands]
    parameters = zip(_OPERATORS[name].parameters, arguments, strict=True)
    named = [
        (each.name, nodes.pop() if value is _IMAGE else _argument(name, each, value)) for each, value in parameters
    ]
    return _core.apply(name, nodes, named)


def _images(value: Any) -> tuple[Any, ...]:
    return () if value is None or _formulas.is_constant(value) else (value,)


def _build(name: str, operands: Sequence[Any], arguments: Sequence[Any], device: str, runs: bool) -> Any:
    """The node, if an operand is one or none is an image. Otherwise the pipeline that takes the images."""
    if any(isinstance(operand, _core.Node) for operand in operands) or all(map(_formulas.is_constant, operands)):
        if runs or device != "auto":
            raise _errors.ArgumentError(f"{name}: boxes, out and device belong to a Pipeline, not to its nodes")
        return _node(name, operands, arguments)
    inputs = (_core.input(index) for index in range(len(operands)))
    nodes = [operand if _formulas.is_constant(operand) else next(inputs) for operand in operands]
    return Pipeline(_node(name, nodes, arguments), device=device)


def _define() -> None:
    # Apart from this module's globals, where names such as `filter` would hide Python's own.
    functions: dict[str, Any] = {"__name__": "pixlane", "_call": _core.call_operator, "_build": _build}
    functions |= {"_images": _images, "_IMAGE": _IMAGE, "_Node": _core.Node, "_isinstance": isinstance}
    exec("".join(map(_signatures.definition, _OPERATORS.values())), functions)
    for name, info in _OPERATORS.items():
        functions[name].__doc__ = _signatures.docstring(info)
        _functions[name] = functions[name]


_functions: dict[str, Any] = {}
_define()


def __getattr__(name: str) -> Any:
    if name not in _functions:
        raise AttributeError(name)
    return _functions[name]
