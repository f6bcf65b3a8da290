"""Lists the public API: each name, and the arguments, members or words under it, in order.

As a program, it adds what is new to released.txt. It takes nothing out, so a break is never recorded away. It also
renews layout.txt, unless a layout has changed and the soname has not.
"""

import inspect
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pixlane as pl
import pixlane.dask
from helpers import ROOT, command

Entry = tuple[str, list[str]]


def _parameter_names(signature: str) -> list[str]:
    inner = signature[1 : signature.rindex(")")]
    while (simpler := re.sub(r"<[^<>]*>|\{[^{}]*\}|\([^()]*\)", "", inner)) != inner:
        inner = simpler
    # Callers depend on a parameter's type and on its having a default, and not on its name.
    pieces = [each.partition("=") for each in inner.split(",") if each]
    return [re.sub(r"const |[ &*]|\w+$", "", declared.strip()) + equals for declared, equals, _ in pieces]


def _ctags(*arguments: str | Path) -> Iterator[dict[str, str]]:
    line = ["ctags", "--output-format=json", "--sort=no", "--fields=+Sa", *arguments]
    return map(json.loads, subprocess.run(line, capture_output=True, text=True, check=True).stdout.splitlines())


def _tags() -> Iterator[tuple[str, dict[str, str]]]:
    """Each declaration in the public headers, with its scope."""
    with tempfile.TemporaryDirectory() as folder:
        for index, header in enumerate(sorted((ROOT / "include/pixlane").rglob("*.hpp"))):
            # ctags loses a member whose initial value has braces after an equals sign.
            text = re.sub(r"(= [\w:]+)\{\w*\}(?= <<)", r"\1", header.read_text())
            (Path(folder) / f"{index:03}.hpp").write_text(text)
        tags = _ctags("--kinds-c++=+p-dn", "-D", "PIXLANE_API=", *sorted(Path(folder).iterdir()))
    for tag in tags:
        yield tag.get("scope", "").removeprefix("pixlane").removeprefix("::"), tag


def _type(tag: dict[str, str]) -> str:
    return tag.get("typeref", "").removeprefix("typename:").replace(" ", "")


def _cpp() -> Iterator[Entry]:
    members: dict[str, list[str]] = {}
    for scope, tag in _tags():
        if tag.get("access", "public") != "public" or re.search(r"\bdetail\b|__anon", f"{scope} {tag['name']}"):
            continue
        name = "::".join(filter(None, [scope, tag["name"].replace(" ", "")])).replace("|", "or")
        if tag["kind"] in ("member", "enumerator"):
            members.setdefault(scope, []).append(":".join(filter(None, [tag["name"], _type(tag)])))
            continue
        parameters = _parameter_names(tag["signature"]) if "signature" in tag else []
        yield f"c++ {name}", parameters
        if _type(tag):
            yield f"c++ {name} is {_type(tag)}", parameters
    yield from ((f"c++ {scope} holds", names) for scope, names in members.items())


def _c_numbers(expressions: list[str]) -> list[str]:
    """What the C compiler makes of each, with pixlane.h."""
    prints = "".join(f'printf("%d ", (int)({each}));' for each in expressions)
    source = f"#include <pixlane/pixlane.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}"
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/numbers"
        subprocess.run(["gcc", f"-I{ROOT}/include", "-xc", "-", "-o", program], input=source, text=True, check=True)
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout.split()


def _c() -> Iterator[Entry]:
    """The C ABI: each function's and typedef's exact types, each constant's value, and each member's offset."""
    tags = list(
        _ctags("--language-force=c", "--kinds-c=+p-d", "-D", "PIXLANE_C_API=", ROOT / "include/pixlane/pixlane.h")
    )
    for tag in tags:
        if tag["kind"] in ("prototype", "function", "typedef"):
            parameters = re.sub(r"(?<=[ *])\w+(?=[,)])", "", tag.get("signature", ""))
            yield f"c {tag['name']}", [_type(tag) + parameters.replace(" ", "")]
    constants = [tag["name"] for tag in tags if tag["kind"] == "enumerator"]
    yield from ((f"c {name}", [value]) for name, value in zip(constants, _c_numbers(constants), strict=True))
    members = [tag for tag in tags if tag["kind"] == "member"]
    offsets = _c_numbers([f"offsetof({tag['scope']}, {tag['name']})" for tag in members])
    structs: dict[str, list[str]] = {}
    for tag, offset in zip(members, offsets, strict=True):
        structs.setdefault(tag["scope"], []).append(f"{tag['name']}:{_type(tag)}@{offset}")
    yield from ((f"c {name} holds", held) for name, held in structs.items())


def layout() -> list[str]:
    """The soname, and then the data members of each public class, the private ones too."""
    soversion = re.findall(r"set\(soversion (\d+)\)", (ROOT / "cmake/shared_library.cmake").read_text())[0]
    members: dict[str, list[str]] = {}
    for scope, tag in _tags():
        # The library never sees the classes of cxx17.hpp.
        if tag["kind"] == "member" and "static" not in tag["pattern"] and not scope.startswith("cxx17"):
            members.setdefault(scope, []).append(_type(tag))
    return [f"libpixlane.so.{soversion}", *sorted(f"{scope} | {' '.join(types)}" for scope, types in members.items())]


def changed_layouts(recorded: list[str], present: list[str]) -> list[str]:
    """The recorded classes that have another layout under the same soname."""
    return sorted(set(recorded) - set(present)) if recorded[0] == present[0] else []


def _arguments(function: object) -> list[str]:
    if type(function).__name__ in ("nb_func", "nb_method"):
        # A native function's docstring starts with its signature.
        defined: dict[str, object] = {}
        exec(f"from __future__ import annotations\ndef {function.__doc__.splitlines()[0]}: ...", defined)
        function = defined[function.__name__]
    elif type(getattr(function, "__init__", None)).__name__ == "nb_method":
        # What inspect makes of a native class depends on Python's version.
        return _arguments(function.__init__)
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name + "=" * (each.default is not each.empty) for each in parameters]


def _python() -> Iterator[Entry]:
    yield "python dask.apply", _arguments(pixlane.dask.apply)
    for name, value in vars(pl).items():
        if name.startswith("_") or inspect.ismodule(value):
            continue
        yield f"python {name}", _arguments(value)
        bases = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("pixlane")]
        for member in {member for base in bases for member in vars(base) if member[0] != "_" or member == "__call__"}:
            yield f"python {name}.{member}", _arguments(getattr(value, member))


def _text() -> Iterator[Entry]:
    for info in json.loads(command("ops", "--json").stdout):
        name = info["name"]
        yield f"text {name} inputs", info["inputs"]
        yield from ((f"text {name} takes {each}", []) for each in info["types"])
        yield f"text {name} parameters", [each["name"] + "=" * (not each["required"]) for each in info["parameters"]]
        for parameter in info["parameters"]:
            if parameter["words"] or parameter["default"] is not None:
                yield f"text {name} {parameter['name']}", [str(parameter["default"]), *parameter["words"]]


def _command() -> Iterator[Entry]:
    script = command("completion", "bash").stdout.decode()
    for name, options in re.findall(r"(\w+)\) options='([^']*)'", script):
        yield from ((f"command {name} {option}".rstrip(), []) for option in ["", *options.split()])


def entries() -> list[str]:
    found = [*_c(), *_cpp(), *_python(), *_text(), *_command()]
    return sorted({f"{name} | {' '.join(parts)}".rstrip() for name, parts in found})


if __name__ == "__main__":
    record = ROOT / "tests/api/released.txt"
    record.write_text("".join(f"{line}\n" for line in sorted({*record.read_text().splitlines(), *entries()})))
    record = ROOT / "tests/api/layout.txt"
    if changed := changed_layouts(record.read_text().splitlines(), layout()):
        raise SystemExit(f"raise soversion in cmake/shared_library.cmake, since these have changed: {changed}")
    record.write_text("".join(f"{line}\n" for line in layout()))
