"""The examples in both languages."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import BUILD, ROOT, assert_same, scene

FRAMES = [scene((60, 80, 3), seed) for seed in range(3)]
NAMES = ["0.png", "1.png", "2.png"]


@pytest.fixture(params=["c++", "python"])
def example(request):
    for name, frame in zip(NAMES, FRAMES, strict=True):
        pl.write(name, frame)

    def run(name, *arguments):
        native = request.param == "c++"
        program = [BUILD / "bin/examples" / name] if native else [sys.executable, ROOT / f"examples/python/{name}.py"]
        subprocess.run([*program, *arguments], check=True)

    return run


def test_sharpen(example):
    example("sharpen", "0.png", "a.png")
    assert_same(pl.read("a.png"), pl.filter(FRAMES[0], "sharpen"))


def test_blur(example):
    example("blur", "0.png", "a.png", "b.png")
    assert_same(pl.read("a.png"), pl.gaussian(FRAMES[0], size=5))
    assert_same(pl.read("b.png"), pl.gaussian(FRAMES[0], size=31))


def test_regions(example):
    Path("boxes.csv").write_text("x,y,w,h\n3,4,24,24\n30,20,40,31\n")
    example("regions", "boxes.csv", "a.npy", *NAMES)
    assert np.load("a.npy").shape == (6, 3, 3, 9)
    assert_same(np.load("a.npy")[2], pl.orientation_histogram(pl.gray(FRAMES[1][4:28, 3:27])))


def test_stack(example):
    example("stack", "a.tif", "b.tif", *NAMES)
    assert_same(pl.read("a.tif"), np.sum(FRAMES, 0, "uint16"))
    assert_same(pl.read("b.tif"), np.rint(np.mean(FRAMES, 0)).astype("uint8"))


def test_edges(example):
    example("edges", "0.png", "a.png")
    assert_same(pl.read("a.png"), pl.canny(pl.filter(pl.gray(FRAMES[0]), "gauss159"), 50, 150))


@pytest.mark.parametrize("given", [[], ["gray16.png"]])
def test_demo(given):
    pl.write("gray16.png", scene((200, 300)) * np.uint16(257))
    output = subprocess.run([BUILD / "bin/examples/demo", "out", *given], capture_output=True, text=True, check=True)
    for job in ("filter", "blur", "regions", "stack", "edges"):
        assert any(line.startswith(job) and " ms " in line for line in output.stdout.splitlines())
        assert pl.read(f"out/{job}.png").std() > 5


def test_the_shared_library_exports_only_what_the_public_headers_declare():
    line = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", BUILD / "lib/libpixlane.so"]
    symbols = subprocess.run(line, capture_output=True, text=True, check=True).stdout.splitlines()
    declared = set(re.findall(r"\w+", "".join(path.read_text() for path in (ROOT / "include/pixlane").rglob("*.hpp"))))
    assert any(symbol.startswith("pixlane::read(") for symbol in symbols)
    in_c = {symbol for symbol in symbols if symbol.startswith("pixlane_")}
    assert in_c == set(re.findall(r"^PIXLANE_C_API .*?(\w+)\(", (ROOT / "include/pixlane/pixlane.h").read_text(), re.M))
    for symbol in set(symbols) - in_c:
        name = re.split(r"[(\[]", symbol.split(" for ")[-1])[0]
        assert name.startswith("pixlane::")
        assert set(re.findall(r"\w+", name)) <= declared, symbol
