"""Packs into build/dist what `make dist` has built for a platform, or the source archive.

python scripts/package.py win-64
python scripts/package.py source
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bundle import library_folder
from notices import nanobind_notices, notices_for, write_notices
from scikit_build_core import build as backend

DIST = Path("build/dist")
WHEEL_TAGS = {"linux-64": "manylinux_2_28_x86_64", "linux-aarch64": "manylinux_2_28_aarch64", "win-64": "win_amd64"}


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def run_module(*words: str | Path) -> None:
    run(sys.executable, "-m", *words)


def only_entry(folder: Path, pattern: str = "*") -> Path:
    (entry,) = folder.glob(pattern)
    return entry


def bare_wheel(platform: str, scratch: Path) -> Path:
    """The module with pyproject.toml's metadata, but without the libraries that it needs."""
    contents = scratch / "contents"
    run("cmake", "--install", f"build/{platform}", "--component", "python", "--strip", "--prefix", contents)
    metadata = contents / backend.prepare_metadata_for_build_wheel(str(contents))
    tag = f"cp312-abi3-{WHEEL_TAGS[platform]}"
    (metadata / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: pixlane\nRoot-Is-Purelib: false\nTag: {tag}\n")
    run_module("wheel", "pack", "--dest-dir", scratch, contents)
    return only_entry(scratch, "*.whl")


def with_libraries(platform: str, wheel: Path, folder: Path) -> Path:
    libraries = library_folder(platform)
    if platform == "win-64":
        run_module("delvewheel", "repair", "--add-path", libraries, "--wheel-dir", folder, wheel)
    else:
        run_module("auditwheel", "repair", "--ldpaths", libraries, "--wheel-dir", folder, wheel)
    repaired = only_entry(folder)
    # auditwheel adds the tag of the oldest system that has all that the wheel needs.
    if any(int(minor) > 28 for minor in re.findall(r"manylinux_2_(\d+)", repaired.name)):
        sys.exit(f"{repaired.name} needs newer system libraries than manylinux_2_28 has")
    return repaired


def pack_wheel(platform: str, scratch: Path) -> None:
    wheel = with_libraries(platform, bare_wheel(platform, scratch), scratch / "repaired")
    run_module("wheel", "unpack", "--dest", scratch / "unpacked", wheel)
    contents = only_entry(scratch / "unpacked")
    notices = notices_for(platform, (path.name for path in contents.glob("*.libs/*"))) | nanobind_notices()
    write_notices(notices, only_entry(contents, "*.dist-info") / "licenses/third-party")
    run_module("wheel", "pack", "--dest-dir", DIST, contents)


def pack_library_and_command(platform: str, scratch: Path) -> None:
    """As a .deb, or for Windows a .zip."""
    run("cpack", "--config", f"build/{platform}/CPackConfig.cmake", "-B", scratch)
    shutil.copy(only_entry(scratch, "pixlane*"), DIST)


def main(platform: str) -> None:
    DIST.mkdir(parents=True, exist_ok=True)
    if platform == "source":
        backend.build_sdist(str(DIST))
        return
    for pack in (pack_wheel, pack_library_and_command):
        with tempfile.TemporaryDirectory() as scratch:
            pack(platform, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1])
