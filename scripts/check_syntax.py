"""Has a build folder's compiler check the sources of some targets, far sooner than it could compile them.

python scripts/check_syntax.py build/win-64 pixlane pixlane_io
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def complaints(entry: dict[str, str]) -> str:
    """What the compiler says, or "" if it accepts the file."""
    command = re.sub(r" -Winvalid-pch -include \S*", "", entry["command"]) + " -fsyntax-only"
    result = subprocess.run(command, shell=True, cwd=entry["directory"], capture_output=True, text=True, check=False)
    return (result.stderr or f"{entry['file']}: the compiler failed\n") if result.returncode != 0 else ""


def main(build: Path, targets: list[str]) -> int:
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if any(f"/{target}.dir/" in entry["command"].partition(" -o ")[2] for target in targets)
        and "cmake_pch" not in entry["file"]
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        failures = [text for text in threads.map(complaints, entries) if text]
    print(*failures, f"syntax: {len(entries)} files, {len(failures)} with errors", sep="")
    return 1 if failures or not entries else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
