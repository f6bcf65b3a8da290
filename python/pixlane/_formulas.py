"""Formulas on nodes: Python's operators, NumPy's functions, and the tracing of a function of nodes."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import Any

import numpy as np

from . import _arrays, _core, _errors
from ._core import Node

_NUMBERS = (int, float, np.number, np.bool_)


def is_constant(value: Any) -> bool:
    """Whether it is a number, or a list of them with one for each channel."""
    if isinstance(value, (list, tuple)):
        return len(value) > 0 and all(isinstance(each, _NUMBERS) for each in value)
    return isinstance(value, _NUMBERS)


def as_node(value: Any, name: str) -> Node:
    if isinstance(value, np.ndarray) and value.ndim < 2:
        value = value.tolist()
    if isinstance(value, Node):
        return value
    if not is_constant(value):
        raise _errors.TypeError(f"{name}: a node and an array cannot be mixed; make the array another input")
    if not isinstance(value, _NUMBERS):
        return _core.per_channel([float(each) for each in value])
    if math.isfinite(value):
        return _core.constant(float(value))
    special = _core.infix("nan" if math.isnan(value) else "inf", [])
    return _core.infix("-", [special]) if value < 0 else special


def _infix(sign: str, *operands: Any) -> Node:
    return _core.infix(sign, [as_node(each, sign) for each in operands])


def _function(name: str, *operands: Any, **arguments: float | Node) -> Node:
    return _core.apply(name, [as_node(each, name) for each in operands], list(arguments.items()))


def _truncated(x: Node) -> Node:
    return _function("where", x < 0, _function("ceil", x), _function("floor", x))


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Node:
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    if low is not None and high is not None:
        return _function("clip", a, low, high)
    if low is None and high is None:
        return as_node(a, "clip")
    return _function("min", a, high) if low is None else _function("max", a, low)


def _round(a: Node, decimals: int | None = 0) -> Node:
    return _function("round", a * 10.0**decimals) / 10.0**decimals if decimals else _function("round", a)


def _stack(arrays: Sequence[Any], axis: int = 0) -> Node:
    if axis not in (-1, 2):
        raise _errors.ArgumentError("nodes stack only as channels: pass axis=-1")
    return _function("merge", *arrays)


def _astype(x: Node, dtype: Any) -> Node:
    name = _arrays.type_name(dtype)
    if name == "bool":
        return _infix("!=", x, 0)
    return _function(name.replace("f64", "f32"), x if name.startswith("f") else _truncated(x))


def _check_axes(name: str, axis: Any) -> None:
    # NumPy would otherwise take all channels together.
    if axis not in ((0, 1), [0, 1]):
        raise _errors.ArgumentError(f"a node is measured channel by channel: pass axis=(0, 1), or use pixlane.{name}")


def _measurement(name: str, a: Node, axis: Any = None, *, keepdims: bool = False) -> Node:
    _check_axes(name, axis)
    return _function(name, a)


def _percentile(a: Node, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Node:
    if method != "lower":
        raise _errors.ArgumentError("the percentile of a node is one of its samples: pass method='lower'")
    _check_axes("percentile", axis)
    return _function("percentile", a, q=as_node(q, "percentile"))


def feedback(rule: Callable[[Node], Node], first: Node | float) -> Node:
    """The value that is `rule` of what it was one frame ago, and of `first` in the first frame.

    A running mean is `feedback(lambda mean: 0.95 * mean + 0.05 * x, first=x)`. It has the type of `first`.
    """
    return _core.feedback(lambda before: as_node(rule(before), "feedback"), as_node(first, "feedback"))


def _channel(x: Node, index: Any) -> Node:
    if isinstance(index, str):
        return _core.apply("field", [x], [("name", index)])
    pixels, channel = (index[:-1], index[-1]) if isinstance(index, tuple) and index else ((), None)
    if pixels not in ((...,), (slice(None), slice(None))) or not isinstance(channel, (int, np.integer, type(None))):
        raise _errors.ArgumentError("a node's only index is a channel, as in x[..., 0]; see pixlane.crop and at")
    # One channel spreads over several by itself.
    return x if channel is None else _function("channel", x, index=float(channel))


_SIGNS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "true_divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "power": "**",
    "negative": "-",
    "left_shift": "<<",
    "right_shift": ">>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
    "logical_and": "and",
    "logical_or": "or",
    "logical_not": "not",
}
_NAMES = {name: name for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil", "isnan", "where")} | {
    "absolute": "abs",
    "fabs": "abs",
    "rint": "round",
    "arctan2": "atan2",
    "minimum": "min",
    "maximum": "max",
    "bitwise_and": "bit_and",
    "bitwise_or": "bit_or",
    "bitwise_xor": "bit_xor",
    "invert": "bit_not",
}
_NUMPY: dict[str, Callable[..., Node]] = {
    **{name: partial(_infix, sign) for name, sign in _SIGNS.items()},
    **{name: partial(_function, own) for name, own in _NAMES.items()},
    "positive": lambda x: x,
    "square": lambda x: x * x,
    "sign": lambda x: _function("where", _function("isnan", x), x, (x > 0) - (x < 0)),
    "trunc": _truncated,
    "exp2": lambda x: _infix("**", 2, _function("f32", x)),
    "log2": lambda x: _function("log", x) * math.log2(math.e),
    "log10": lambda x: _function("log", x) * math.log10(math.e),
    "tan": lambda x: _function("sin", x) / _function("cos", x),
    "arctan": lambda x: _function("atan2", x, 1),
    "hypot": lambda a, b: _function("sqrt", _infix("**", a, 2) + _infix("**", b, 2)),
    "degrees": lambda x: x * (180 / math.pi),
    "rad2deg": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "deg2rad": lambda x: x * (math.pi / 180),
    "isinf": lambda x: _infix("==", abs(x), math.inf),
    "isfinite": lambda x: abs(x) < math.inf,
    "logical_xor": lambda a, b: _infix("!=", _infix("not", a), _infix("not", b)),
    "clip": _clip,
    "round": _round,
    "around": _round,
    "stack": _stack,
    "dstack": partial(_stack, axis=-1),
    "astype": _astype,
    "percentile": _percentile,
    **{name: partial(_measurement, name) for name in ("mean", "std", "sum", "min", "max")},
}


def _numpy_call(name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Node:
    if name not in _NUMPY:
        raise _errors.TypeError(f"numpy.{name} does not work on nodes. These do: {', '.join(sorted(_NUMPY))}")
    if refused := sorted(keywords.keys() & {"out", "where", "dtype"}):
        raise _errors.TypeError(f"numpy.{name} takes no {refused[0]}= on nodes; use where, or a cast such as u8")
    return _NUMPY[name](*arguments, **keywords)


def _ufunc(_: Node, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Node:
    return _numpy_call(ufunc.__name__ + ("" if method == "__call__" else f".{method}"), operands, keywords)


def _array_function(_: Node, function: Any, types: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Node:
    return _numpy_call(function.__name__, arguments, keywords)


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if not all(isinstance(each, (Node, np.ndarray)) or is_constant(each) for each in operands):
            return NotImplemented
        return _NUMPY[name](*(operands[::-1] if reflected else operands))

    return method


def _measured(x: Node, name: str, *arguments: Any, **keywords: Any) -> Node:
    return _numpy_call(name, (x, *arguments), keywords)


def _define_methods() -> None:
    arithmetic = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide"}
    arithmetic |= {"mod": "remainder", "pow": "power", "lshift": "left_shift", "rshift": "right_shift"}
    arithmetic |= {"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"}
    others = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
    others |= {"eq": "equal", "ne": "not_equal"}
    others |= {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}
    methods: dict[str, Any] = {f"__{method}__": _operator(name) for method, name in (arithmetic | others).items()}
    methods |= {f"__r{method}__": _operator(name, reflected=True) for method, name in arithmetic.items()}
    methods |= {"__array_ufunc__": _ufunc, "__array_function__": _array_function, "__getitem__": _channel}
    methods |= {"__round__": _round, "__iter__": None, "astype": _astype, "clip": _clip, "round": _round}
    methods |= {name: partialmethod(_measured, name) for name in ("mean", "std", "sum", "min", "max")}
    for name, method in methods.items():
        setattr(Node, name, method)


_define_methods()


def traced(function: Callable[..., Any]) -> list[Node]:
    """What `function` gives for in0, in1, ..., which go to its parameters that have no default."""
    parameters = inspect.signature(function).parameters.values()
    count = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
    result = function(*map(_core.input, range(count)))
    outputs = list(result) if isinstance(result, (tuple, list)) else [result]
    if not all(isinstance(each, Node) for each in outputs):
        raise _errors.TypeError(f"the function must return a node or several, not {type(result).__name__}")
    if _core.Pipeline(outputs, "cpu", 0, "latency").input_count < count:
        raise _errors.ArgumentError(f"the function does not use its parameter {list(parameters)[count - 1].name}")
    return outputs
