"""Adds the image libraries and their notices to a tree that a build by cmake/cross has installed.

python scripts/bundle.py PLATFORM PREFIX
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from notices import TOOLCHAINS, notices_for, write_notices

# The compilers' own runtimes come from the user's system.
RUNTIMES = re.compile(r"libgcc_s\.|api-ms-|ucrtbase\.|vcruntime", re.IGNORECASE)


def library_folder(platform: str) -> Path:
    return TOOLCHAINS / platform / "libraries" / ("Library/bin" if platform == "win-64" else "lib")


def needed_by(binary: Path, folder: Path) -> dict[str, Path]:
    """The libraries in `folder` that it needs, itself or through others."""
    headers = subprocess.run(["objdump", "-p", binary], stdout=subprocess.PIPE, text=True, check=True).stdout
    found = {}
    for name in re.findall(r"^\s*(?:NEEDED|DLL Name:)\s+(\S+)$", headers, re.MULTILINE):
        if (folder / name).exists() and not RUNTIMES.match(name):
            found |= {name: folder / name} | needed_by(folder / name, folder)
    return found


def bundle_for_linux(prefix: Path, binaries: list[Path], libraries: dict[str, Path]) -> None:
    """They get names of their own, so that a program can load the system's libtiff too."""
    private = prefix / "lib/pixlane"
    private.mkdir(exist_ok=True)
    names = {name: name.replace(".so", "-pixlane.so") for name in libraries}
    renames = [word for old, new in names.items() for word in ("--replace-needed", old, new)]

    def patch(binary: Path, *options: str) -> None:
        subprocess.run([Path(sys.executable).with_name("patchelf"), *options, binary], check=True)

    for name, path in libraries.items():
        binaries.append(copy := Path(shutil.copy(path, private / names[name])))
        patch(copy, "--set-soname", copy.name)
    for binary in binaries:
        patch(binary, *renames)
        patch(binary, "--set-rpath", "$ORIGIN" if binary.parent == private else "$ORIGIN/../lib/pixlane")


def main(platform: str, prefix: Path) -> None:
    patterns = ("bin/pixlane*", "lib/libpixlane.so.*")
    binaries = [path for pattern in patterns for path in prefix.glob(pattern) if not path.is_symlink()]
    libraries = needed_by(binaries[0], library_folder(platform))
    write_notices(notices_for(platform, libraries), prefix / "share/doc/pixlane/third-party")
    if platform == "win-64":
        for path in libraries.values():
            shutil.copy(path, prefix / "bin")
    else:
        bundle_for_linux(prefix, binaries, libraries)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
