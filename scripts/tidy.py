"""Runs clang-tidy on the project's C++ in a build folder's compile commands, or only on the paths that are named.

python scripts/tidy.py build/release [src/io ...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Parsing these is most of the work for a typical file, so they are precompiled once.
COMMON_HEADERS = """algorithm array atomic chrono cmath condition_variable filesystem functional map memory mutex
optional ranges set span string thread variant vector fmt/core.h"""
# GCC's own precompiled headers, and the flags in which the files differ but a precompiled header may not.
DROPPED = re.compile(r" (-Winvalid-pch|-include \S*cmake_pch\S*|-O\S*|-f\S+|-std=\S+|-Werror|-pthread)(?= )")
FLAGS = "-std=c++20 -fPIC"


def precompile(folder: Path, name: str, headers: str) -> Path:
    header, result = folder / f"{name}.hpp", folder / f"{name}.pch"
    includes = "".join(f"#include <{each}>\n" for each in headers.split())
    header.write_text(f"#pragma GCC system_header\n{includes}")
    subprocess.run(
        ["clang++-22", *FLAGS.split(), "-w", "-fpch-instantiate-templates", header, "-o", result], check=True
    )
    return result


def tidy(file: str, database: str) -> str:
    """The findings, or "" if there are none."""
    command = ["clang-tidy-22", "--quiet", "-p", database, f"--header-filter=^{ROOT}/", file]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return (result.stdout or result.stderr) if result.returncode != 0 else ""


def main(build: Path, wanted: list[Path]) -> int:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        plain, for_tests = threads.map(
            precompile, [Path(folder)] * 2, ["plain", "tests"], [COMMON_HEADERS, f"{COMMON_HEADERS} gtest/gtest.h"]
        )
        entries = {}
        for entry in json.loads((build / "compile_commands.json").read_text()):
            file = Path(entry["file"])
            if not file.is_relative_to(ROOT / "build") and any(map(file.is_relative_to, wanted)):
                header = for_tests if "gtest" in file.read_text() else plain
                command = f"{DROPPED.sub('', entry['command'])} {FLAGS} -include-pch {header}"
                entries[entry["file"]] = entry | {"command": command}
        Path(folder, "compile_commands.json").write_text(json.dumps(list(entries.values())))
        failed = 0
        for findings in threads.map(lambda file: tidy(file, folder), entries):
            print(findings, end="", flush=True)
            failed += bool(findings)
    print(f"clang-tidy: {len(entries)} files, {failed} with findings")
    return 1 if failed or not entries else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]))
