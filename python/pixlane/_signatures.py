"""The source of the operator functions and of their type stubs, made from the operators' own descriptions."""

import textwrap

from . import _core


def _default(parameter: _core.ParameterInfo) -> object:
    value = parameter.default
    if parameter.kind == "flag":
        return value == "true"
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_type(parameter: _core.ParameterInfo) -> bool:
    return "f32" in parameter.words


def _annotation(parameter: _core.ParameterInfo, operand: str | None) -> str:
    words = f"Literal[{', '.join(map(repr, parameter.words))}]"
    kinds = {"integer": "int", "number": "float", "flag": "bool", "choice": words, "name": "str"}
    kinds["node"] = "Node | float" if operand == "Node" else "Any"
    kinds["number"] += f" | {words}" * bool(parameter.words)
    annotation = "DTypeLike" if is_type(parameter) else kinds.get(parameter.kind, "ArrayLike")
    optional = not parameter.required and parameter.default is None
    return annotation + " | Node" * parameter.may_vary + (" | None" if optional else "")


def _header(info: _core.OperatorInfo, operand: str | None, runs: bool = True) -> str:
    """The `def` line up to its closing bracket, with annotations unless `operand` is None."""

    def declare(name: str, annotation: str, default: str = "") -> str:
        if operand is None:
            return f"{name}={default}" if default else name
        return f"{name}: {annotation}" + (f" = {default}" if default else "")

    annotation = f"{operand}{' | float | Sequence[float]' if info.takes_number else ''}"
    required = len(info.inputs) - info.optional_inputs
    items = [declare(name, annotation) for name in info.inputs[:required]]
    items += [declare(name, f"{annotation} | None", "None") for name in info.inputs[required:]]
    for parameter in info.parameters:
        if parameter.named_only and "*" not in items:
            items.append("*")
        default = "" if parameter.required else repr(_default(parameter))
        items.append(declare(parameter.name, _annotation(parameter, operand), default))
    if runs:
        items += [] if "*" in items else ["*"]
        items += [declare("out", "Any", "None"), declare("device", "str", "'auto'")]
    return f"def {info.name}({', '.join(items)})"


def docstring(info: _core.OperatorInfo) -> str:
    arguments = [f"{parameter.name}: {parameter.help}" for parameter in info.parameters]
    if info.takes_boxes:
        arguments[-1] += " On arrays, the call's: one table, or one for each frame."
    usage = "On arrays it runs now; on nodes it builds a graph." if info.inputs else "It gives a node."
    if info.inputs:
        arguments += ["out: Memory for the result.", "device: 'auto', 'cpu', 'cuda' or 'cuda:N'."]
    return "\n\n".join([f"{info.summary} {usage}", info.details, "\n".join(arguments), f"As text: {info.example}"])


def definition(info: _core.OperatorInfo) -> str:
    """A function that hands all its arguments to `_core.call_operator`."""
    operands = "".join(f"{name}, " for name in info.inputs)
    if info.optional_inputs:
        operands = f"*(each for each in ({operands}) if each is not None),"
    arguments, boxes = "", "None"
    for parameter in info.parameters:
        name = parameter.name
        if parameter.kind != "node":
            arguments += f"{name}, "
        elif info.takes_boxes:
            arguments += f"{name} if _isinstance({name}, _Node) else None, "
            boxes = f"None if _isinstance({name}, _Node) else {name}"
        else:
            operands += f"*_images({name}), "
            arguments += f"_IMAGE if _images({name}) else {name}, "
    # An operator with no input has nothing to run on.
    place = "out, device" if info.inputs else "None, 'auto'"
    call = f"_call(_build, {info.name!r}, ({operands}), ({arguments}), {boxes}, {place})"
    return f"{_header(info, None, runs=bool(info.inputs))}:\n    return {call}\n"


def stubs() -> str:
    lines = [
        "from collections.abc import Sequence",
        "from typing import Any, Literal, overload\n",
        "from numpy.typing import ArrayLike, DTypeLike\n",
        "from ._core import Node\n",
        f"__all__ = {[info.name for info in _core.operators()]!r}\n",
    ]
    for info in _core.operators():
        text = textwrap.indent(f'"""{docstring(info)}\n"""', "    ")
        if not info.inputs:
            lines.append(f"{_header(info, 'Node', runs=False)} -> Node:\n{text}\n")
            continue
        lines.append(f"@overload\n{_header(info, 'Node', runs=False)} -> Node:\n{text}")
        lines.append(f"@overload\n{_header(info, 'Any')} -> Any:\n{text}\n")
    return "\n".join(lines)
