"""How a build chooses its CUDA headers, and what a package may bundle."""

import importlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from helpers import ROOT


def headers(folder, version):
    """A stand-in for a toolkit, or for the same headers from NVIDIA's wheels."""
    folder = Path(folder).resolve()
    (folder / "include").mkdir(parents=True)
    (folder / "include/cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
    (folder / "include/nvrtc.h").touch()
    (folder / "bin").mkdir()
    (folder / "bin/nvcc").touch(0o755)
    return folder


def chosen_headers(toolkit, *options):
    environment = {"PATH": f"{toolkit}/bin:{os.environ['PATH']}", "CUDA_HOME": str(toolkit)}
    line = ["cmake", *options, "-P", ROOT / "cmake/cuda_headers.cmake"]
    result = subprocess.run(line, env=environment, capture_output=True, text=True)
    return Path(result.stdout.splitlines()[-1].removeprefix("-- ")) if result.returncode == 0 else None


def test_a_toolkit_on_the_path_is_used_from_cuda_12_on():
    assert chosen_headers(new := headers("new", 12000)) == new / "include"
    assert chosen_headers(old := headers("old", 11080)) != old / "include"


def test_the_wheels_replace_an_old_toolkit_that_an_earlier_build_chose():
    old, wheels = headers("old", 11080), headers("wheels", 12090)
    options = [f"-DPIXLANE_CUDA_INCLUDE_DIR={old}/include", f"-DPIXLANE_CUDA_INCLUDE_HINTS={wheels}/include"]
    assert chosen_headers(old, *options) == wheels / "include"


@pytest.fixture
def notices(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("notices")


def toolchains_with(**licences):
    """A stand-in for what scripts/toolchain.sh fetches, with conda packages of these names and licence texts."""
    files = {f"sources/{name}/debian/copyright": f"Copyright {name}" for name in ("fmtlib", "lerc", "pugixml")}
    for name, text in licences.items():
        record = {"name": name, "extracted_package_dir": f"packages/{name}"}
        files[f"linux-64/libraries/conda-meta/{name}.json"] = json.dumps(record)
        files[f"packages/{name}/info/licenses/LICENSE"] = text
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return Path()


needs_debian = pytest.mark.skipif(not Path("/usr/share/doc/libxbyak-dev").exists(), reason="needs Debian's notices")


def test_a_package_that_bundles_libjbig_is_refused(notices):
    with pytest.raises(SystemExit, match="bundles libjbig"):
        notices.notices_for("linux-64", ["libtiff-0a1b2c3d.so.6", "libjbig-0a1b2c3d.so.0"])


@needs_debian
def test_a_library_with_no_licence_text_is_refused(notices):
    with pytest.raises(SystemExit, match="no licence for libtiff"):
        notices.notices_for("linux-64", ["libtiff.so.6"], toolchains_with(libtiff=""))


@needs_debian
def test_a_package_gets_a_notice_for_each_library(notices):
    toolchains = toolchains_with(libtiff="Sam Leffler", libpng="Copyright PNG", zstd="not bundled")
    found = notices.notices_for("linux-64", ["libtiff-0a1b2c3d.so.6", "libpng16.dll"], toolchains)
    found |= notices.nanobind_notices()
    assert (found["libtiff"], "zstd" in found) == ("Sam Leffler", False)
    for name in ("libpng", "fmtlib", "pugixml", "highway", "CLI11", "json", "nanobind", "robin-map"):
        assert "Copyright" in found[name]
