"""How a build chooses its CUDA headers, and what the wheel may bundle."""

import os
import subprocess
import sys
import zipfile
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


def with_notices(*libraries):
    """Runs the script on a wheel that bundles these."""
    from wheel.wheelfile import WheelFile

    wheel = Path("pixlane-1-py3-none-any.whl")
    with WheelFile(wheel, "w") as archive:
        archive.writestr("pixlane-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        for name in libraries:
            archive.writestr(f"pixlane.libs/{name}-0a1b2c3d.so.6", "")
    line = [sys.executable, ROOT / "scripts/add_notices.py", wheel]
    return wheel, subprocess.run(line, capture_output=True, text=True)


def test_a_wheel_that_bundles_libjbig_is_refused():
    wheel, result = with_notices("libtiff", "libjbig")
    assert "bundles libjbig" in result.stderr
    assert (result.returncode, wheel.exists()) == (1, False)


@pytest.mark.skipif(not Path("/usr/share/doc/libtiff-dev/copyright").exists(), reason="needs Debian's notices")
def test_the_wheel_gets_a_notice_for_each_library():
    wheel, result = with_notices("libtiff", "libpng16")
    assert result.returncode == 0, result.stderr
    notices = zipfile.Path(wheel, "pixlane-1.dist-info/licenses/third-party/")
    assert "Sam Leffler" in (notices / "libtiff.txt").read_text()
    for name in ("libpng16", "libfmt", "libhwy", "CLI11", "json", "nanobind", "robin-map"):
        assert "Copyright" in (notices / f"{name}.txt").read_text()
