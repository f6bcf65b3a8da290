"""Runs clang-tidy on the project's C++ in a build folder's compile commands, or on the files that are named too.

python scripts/tidy.py build/release [src/io ...]
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# GCC's precompiled header, which Clang cannot read, and so makes again for itself.
PRECOMPILED = re.compile(r" -Winvalid-pch -include (\S*cmake_pch\.hxx)")
# A source in one of the files that CMake writes for a unity build.
UNITED = re.compile(r'^#include "(.*)"$', re.MULTILINE)


def split(entry: dict[str, str]) -> list[dict[str, str]]:
    """A command for each source of a unity build's file, so that each is also seen to compile alone."""
    file = entry["file"]
    if Path(file).parent.name != "Unity":
        return [entry]
    sources = UNITED.findall(Path(file).read_text())
    return [entry | {"file": source, "command": entry["command"].replace(file, source)} for source in sources]


def precompile(entry: dict[str, str], output: str) -> None:
    """Repeats the command that makes a precompiled header."""
    header = entry["file"].removesuffix(".cxx")
    flags = shlex.split(entry["command"].partition(" -Winvalid-pch")[0])[1:]
    command = ["clang++-22", *flags, "-w", "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", output]
    subprocess.run(command, cwd=entry["directory"], check=True)


def tidy(file: str, database: str) -> str:
    """The findings, or "" if there are none."""
    command = ["clang-tidy-22", "--quiet", "-p", database, f"--header-filter=^{ROOT}/", file]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return (result.stdout or result.stderr) if result.returncode != 0 else ""


def main(build: Path, wanted: list[Path]) -> int:
    entries, makers = {}, {}
    commands = json.loads((build / "compile_commands.json").read_text())
    for entry in (entry for command in commands for entry in split(command)):
        file = Path(entry["file"])
        if file.name.startswith("cmake_pch"):
            makers[str(file.with_suffix(""))] = entry
        elif not file.is_relative_to(ROOT / "build") and any(map(file.is_relative_to, wanted)):
            entries[entry["file"]] = entry
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        headers = {header for entry in entries.values() for header in PRECOMPILED.findall(entry["command"])}
        made = {header: f"{database}/{number}.pch" for number, header in enumerate(headers)}
        list(threads.map(lambda header: precompile(makers[header], made[header]), headers))
        for entry in entries.values():
            # Compiler warnings are left to GCC.
            entry["command"] = (
                PRECOMPILED.sub(lambda found: f" -include-pch {made[found[1]]}", entry["command"]) + " -w"
            )
        Path(database, "compile_commands.json").write_text(json.dumps(list(entries.values())))
        failed = 0
        for findings in threads.map(lambda file: tidy(file, database), entries):
            print(findings, end="", flush=True)
            failed += bool(findings)
    print(f"clang-tidy: {len(entries)} files, {failed} with findings")
    return 1 if failed or not entries else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]))
