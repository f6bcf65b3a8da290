"""What the Python tests share."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIXLANE_BUILD", ROOT / "build/release"))
WINDOWS = sys.platform == "win32"
PROGRAM = BUILD / ("bin/pixlane.exe" if WINDOWS else "bin/pixlane")
# Under Wine, bash and ffmpeg are the host's: see tests/windows.
SHELL_PROGRAM = f"wine {PROGRAM.as_posix()}" if WINDOWS else str(PROGRAM)
EMULATOR = BUILD / "emulator" / ("nvcuda.dll" if WINDOWS else "libcuda.so.1")
# The environment in which pixlane takes that for the driver and for NVRTC.
EMULATED = {"PATH" if WINDOWS else "LD_LIBRARY_PATH": str(EMULATOR.parent), "PIXLANE_NVRTC": str(EMULATOR)}
TEST_DATA = Path(os.environ.get("PIXLANE_TESTDATA", ROOT.parent / "shared/testdata"))

needs_samples = pytest.mark.skipif(not TEST_DATA.exists(), reason=f"no sample files at {TEST_DATA}")
needs_cfitsio = pytest.mark.skipif(WINDOWS, reason="the toolchain has no CFITSIO for Windows")


def linux_only(needs):
    return pytest.mark.skipif(WINDOWS, reason=f"needs Linux's {needs}")


def lacking(reason):
    """Skips a test of the GPU, or fails it if PIXLANE_REQUIRE_CUDA is 1."""
    (pytest.fail if os.environ.get("PIXLANE_REQUIRE_CUDA") == "1" else pytest.skip)(reason)


def need_gpu():
    if not (info := pl.system_info()).gpus:
        lacking(info.no_gpu_reason)


def samples(folder):
    """Parametrises a test's `path` over a folder of sample files; with none, the test is skipped."""
    return pytest.mark.parametrize("path", sorted((TEST_DATA / folder).glob("*")), ids=lambda path: path.name)


def noise(shape, dtype="uint8", seed=0):
    random = np.random.default_rng(seed)
    if dtype == "float32":
        return random.normal(100, 90, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def scene(shape, seed=0):
    """Blocks with faint noise, which have long edges and compress like a photo."""
    blocks = noise((shape[0] // 9 + 1, shape[1] // 13 + 1, *shape[2:]), seed=seed) // 4 * 3
    return blocks.repeat(9, 0).repeat(13, 1)[: shape[0], : shape[1]] + noise(shape, seed=seed) // 32


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def command(*arguments, status=0, **options):
    """Runs pixlane and checks its exit status. Standard error comes back as text."""
    result = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, timeout=120, **options)
    result.stderr = result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


def peak_megabytes(*arguments, threads=16):
    """Of `pixlane run`."""
    wines_own = peak_of("wine cmd /c exit") if WINDOWS else 0
    return peak_of(f"{SHELL_PROGRAM} run", *arguments, "--threads", threads) - wines_own


def peak_of(program, *arguments):
    # A child's own peak would count the pages that it shared with this process before it became pixlane.
    line = ["bash", "-c", f'/usr/bin/time -f %M {program} "$@" >/dev/null', "-", *map(str, arguments)]
    return int(subprocess.run(line, stderr=subprocess.PIPE, check=True).stderr) / 1000


def python(code, **options):
    """What `code` prints in a new interpreter."""
    return subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def ffmpeg(*arguments, **options):
    line = ["ffmpeg", "-v", "error", "-xerror", *map(str, arguments)]
    return subprocess.run(line, stdout=subprocess.PIPE, check=True, **options).stdout


def probe(path):
    """What ffprobe says of each of a file's tracks."""
    line = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-count_packets", f"file:{path}"]
    return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)["streams"]


def blocks(page, language):
    """The fenced code of one language on a page of the docs."""
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    found = [code for its_language, code in fenced if its_language == language]
    assert found
    return found


def link(path, target):
    """Wine cannot make a symbolic link, but follows the host's."""
    subprocess.run(["bash", "-c", 'ln -s "$0" "$1"', target, path], check=True)


def files_here():
    return sorted(path.as_posix() for path in Path().rglob("*") if not path.is_dir())
