"""The copyright notices and licences of all that a package of `make dist` bundles or has compiled in.

A bundled library that is not listed here is an error, since someone must first check that its licence allows that.
"""

import importlib.metadata
import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path

TOOLCHAINS = Path(__file__).resolve().parent.parent / "build/toolchains"
# The conda package with the notice, by the library's name. LERC is built from Debian's source.
BUNDLED = {
    "deflate": "libdeflate",
    "jpeg": "libjpeg-turbo",
    "lerc": None,
    "lzma": "liblzma",
    "png": "libpng",
    "sharpyuv": "libwebp-base",
    "tiff": "libtiff",
    "webp": "libwebp-base",
    "webpdemux": "libwebp-base",
    "webpmux": "libwebp-base",
    "z": "libzlib",
    "zlib": "libzlib",
    "zstd": "zstd",
}
DEBIAN_SOURCES = ("fmtlib", "lerc", "pugixml")
DEBIAN_HEADERS = {
    "CLI11": "libcli11-dev",
    "highway": "libhwy-dev",
    "json": "nlohmann-json3-dev",
    "stb": "libstb-dev",
    "xbyak": "libxbyak-dev",
}
# Debian's notices refer to these for the full text. They name the GPL too, for its own packaging and for tools.
COMMON_LICENCES = ("Apache-2.0", "BSD", "CC0-1.0")
ACKNOWLEDGEMENTS = """This software is based in part on the work of the Independent JPEG Group.

It includes NVIDIA's NVTX headers: Copyright (c) NVIDIA Corporation & Affiliates, under the Apache License 2.0 with
LLVM exceptions.

It includes parts of GCC's runtime libraries, under the GCC Runtime Library Exception.
"""


def library_name(file: str) -> str:
    """Such as "jpeg" for libjpeg-0a1b2c3d.so.8 and for jpeg8.dll."""
    return re.split(r"[-.\d]", file.lower().removeprefix("lib"))[0]


def conda_notices(prefix: Path, pattern: str) -> dict[str, str]:
    """Of the installed packages whose names match."""
    notices = {}
    for record in (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")):
        if re.fullmatch(pattern, record["name"]):
            files = sorted(Path(record["extracted_package_dir"], "info/licenses").rglob("*"))
            notices[record["name"]] = "\n".join(file.read_text() for file in files if file.is_file())
    if not notices or not all(notices.values()):
        sys.exit(f"{prefix} has no licence for {pattern}")
    return notices


def nanobind_notices() -> dict[str, str]:
    """Its own, and that of the hash table that it carries, which stands at the top of a header."""
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    return {"nanobind": files["LICENSE"].read_text(), "robin-map": files["robin_map.h"].read_text().partition("*/")[0]}


def notices_for(platform: str, bundled_files: Iterable[str], toolchains: Path = TOOLCHAINS) -> dict[str, str]:
    names = {library_name(file): file for file in bundled_files}
    if unknown := sorted(file for name, file in names.items() if name not in BUNDLED):
        sys.exit(f"the package bundles {', '.join(unknown)}: check the licence, and list it in {__file__}")
    paths = {name: toolchains / "sources" / name / "debian/copyright" for name in DEBIAN_SOURCES}
    paths |= {name: Path("/usr/share/doc", package, "copyright") for name, package in DEBIAN_HEADERS.items()}
    paths |= {name: Path("/usr/share/common-licenses", name) for name in COMMON_LICENCES}
    notices = {name: path.read_text() for name, path in paths.items()} | {"acknowledgements": ACKNOWLEDGEMENTS}
    for package in filter(None, map(BUNDLED.get, names)):
        notices |= conda_notices(toolchains / platform / "libraries", package)
    if platform == "win-64":
        notices |= conda_notices(toolchains / platform / "compiler", "mingw-w64-.*-(crt|winpthreads)-git")
    return notices


def write_notices(notices: dict[str, str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in notices.items():
        (folder / f"{name}.txt").write_text(text)
