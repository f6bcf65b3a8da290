"""Adds to a repaired wheel the copyright notices and licences of all that it bundles or has compiled in.

    python scripts/add_notices.py WHEEL

It fails on a bundled library that is not listed here, since someone must first check that its licence allows that.
"""

import importlib.metadata
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# The Debian package with the notice, by the library's name.
BUNDLED = {
    "libLerc": "liblerc-dev",
    "libdeflate": "libdeflate-dev",
    "libfmt": "libfmt-dev",
    "libhwy": "libhwy-dev",
    "libjpeg": "libjpeg-dev",
    "liblzma": "liblzma-dev",
    "libpng16": "libpng-dev",
    "libpugixml": "libpugixml-dev",
    "libsharpyuv": "libwebp-dev",
    "libtiff": "libtiff-dev",
    "libwebp": "libwebp-dev",
    "libwebpdemux": "libwebp-dev",
    "libwebpmux": "libwebp-dev",
    "libzstd": "libzstd-dev",
}
# Our own, from libtiff_without_jbig.sh.
OWN = {"libabsent_codec"}
COMPILED_IN = {"CLI11": "libcli11-dev", "libfmt": "libfmt-dev", "libhwy": "libhwy-dev", "json": "nlohmann-json3-dev"}
COMPILED_IN |= {"stb": "libstb-dev"}
COMPILED_IN |= {"xbyak": "libxbyak-dev"} if platform.machine() == "x86_64" else {}
# Debian's notices refer to these for the full text. They name the GPL too, for its own packaging and for tools.
COMMON_LICENCES = ("Apache-2.0", "BSD", "CC0-1.0")
ACKNOWLEDGEMENTS = """This software is based in part on the work of the Independent JPEG Group.

It includes NVIDIA's NVTX headers: Copyright (c) NVIDIA Corporation & Affiliates, under the Apache License 2.0 with
LLVM exceptions.
"""


def bundled_names(folder: Path) -> set[str]:
    """auditwheel puts a hash into each name, as in libtiff-0a1b2c3d.so.6."""
    return {re.split(r"[-.]", path.name)[0] for path in folder.glob("*.libs/*")}


def nanobind_notices() -> dict[str, str]:
    """Its own, and that of the hash table that it carries, which stands at the top of a header."""
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    return {"nanobind": files["LICENSE"].read_text(), "robin-map": files["robin_map.h"].read_text().partition("*/")[0]}


def notices_for(bundled: set[str]) -> dict[str, str]:
    if unknown := bundled - BUNDLED.keys():
        sys.exit(f"the wheel bundles {', '.join(sorted(unknown))}: check the licence, and list it in {__file__}")
    packages = COMPILED_IN | {name: BUNDLED[name] for name in bundled}
    paths = {name: Path("/usr/share/doc", package, "copyright") for name, package in packages.items()}
    paths |= {name: Path("/usr/share/common-licenses", name) for name in COMMON_LICENCES}
    return {name: path.read_text() for name, path in paths.items()} | {"acknowledgements": ACKNOWLEDGEMENTS}


def main(wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "wheel", "unpack", "--dest", scratch, wheel], check=True)
        (unpacked,) = Path(scratch).iterdir()
        (metadata,) = unpacked.glob("*.dist-info")
        wheel.unlink()
        folder = metadata / "licenses/third-party"
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (notices_for(bundled_names(unpacked) - OWN) | nanobind_notices()).items():
            (folder / f"{name}.txt").write_text(text)
        subprocess.run([sys.executable, "-m", "wheel", "pack", "--dest-dir", wheel.parent, unpacked], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
