"""Lists the public API: each name, and the arguments, members or words under it, in order.

As a program, it adds what is new to released.txt. It takes nothing out, so a break is never recorded away.
"""

import inspect
import json
import re
import subprocess
from collections.abc import Iterator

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


def _cpp() -> Iterator[Entry]:
    line = "ctags -R --output-format=json --sort=no --kinds-c++=+p-dn --fields=+Sa -D PIXLANE_API= include/pixlane"
    listed = subprocess.run(line.split(), cwd=ROOT, capture_output=True, text=True, check=True).stdout
    members: dict[str, list[str]] = {}
    for tag in map(json.loads, listed.splitlines()):
        scope = tag.get("scope", "").removeprefix("pixlane").removeprefix("::")
        if tag.get("access", "public") != "public" or re.search("detail|__anon", scope + tag["name"]):
            continue
        if tag["kind"] in ("member", "enumerator"):
            members.setdefault(scope, []).append(tag["name"])
        else:
            name = "::".join(filter(None, [scope, tag["name"].replace(" ", "")]))
            yield f"c++ {name}", _parameter_names(tag["signature"]) if "signature" in tag else []
    yield from ((f"c++ {scope} has", names) for scope, names in members.items())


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
    found = [*_cpp(), *_python(), *_text(), *_command()]
    return sorted({f"{name} | {' '.join(parts)}".rstrip() for name, parts in found})


if __name__ == "__main__":
    record = ROOT / "tests/api/released.txt"
    record.write_text("".join(f"{line}\n" for line in sorted({*record.read_text().splitlines(), *entries()})))
