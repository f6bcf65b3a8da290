"""The C interface and cxx17.hpp as their users compile them: with a C compiler, with nvcc, and through CMake."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import BUILD, ROOT, assert_same, blocks, scene

LIBRARY = [f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lpixlane"]
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror", f"-Wl,-rpath,{BUILD}/lib"]
PHOTO = scene((60, 80, 3))

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")


def build_c(source):
    subprocess.run(["gcc", "-std=c99", source, *STRICT, *LIBRARY], check=True)


def run_c(body):
    """What a C function's body prints."""
    Path("main.c").write_text(f"#include <pixlane/pixlane.h>\n#include <stdio.h>\nint main(void) {{\n{body}}}\n")
    build_c("main.c")
    return subprocess.run(["./a.out"], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_example_finds_edges_or_says_why_not():
    pl.write("größe.png", PHOTO)
    build_c(ROOT / "examples/edges.c")
    done = subprocess.run(["./a.out", "größe.png", "辺.png"], capture_output=True, text=True, check=True)
    assert "canny" in done.stdout
    assert_same(pl.read("辺.png"), pl.canny(pl.filter(pl.gray(PHOTO), "gauss159"), 50, 150))
    failed = subprocess.run(["./a.out", "missing.png", "a.png"], capture_output=True, text=True, check=False)
    assert (failed.returncode, "missing.png" in failed.stderr) == (1, True)


def test_files_with_options():
    pl.write("pages.tif", [PHOTO, PHOTO[::-1]])
    Path("boxes.csv").write_text("x,y,w,h\n3,4,24,20\n30,20,40,31\n")
    printed = run_c(r"""
        pixlane_image *pages, *second, *boxes, *decoded, *none;
        pixlane_view view = {.struct_size = sizeof view};
        pixlane_read_options which = {.struct_size = sizeof which, .frame = 1};
        pixlane_write_options how = {.struct_size = sizeof how, .format = "tiff", .compression = "lzw"};
        if (pixlane_read_frames("pages.tif", NULL, &pages) || pixlane_image_view(pages, &view) ||
            pixlane_write("pages.out", &view, &how) ||
            pixlane_read("pages.tif", &which, &second) || pixlane_image_view(second, &view) ||
            pixlane_write("second.npy", &view, NULL) ||
            pixlane_read_boxes("boxes.csv", &boxes) || pixlane_image_view(boxes, &view) ||
            pixlane_write("boxes.npy", &view, NULL) ||
            pixlane_decode("P5 2 1 255 AB", 13, NULL, &decoded) || pixlane_image_view(decoded, &view)) return 1;
        printf("%s %.2s ", pixlane_version(), (const char*)view.data[0]);
        which.max_pixels = 100;
        printf("%d", pixlane_read("pages.tif", &which, &none) == PIXLANE_ERROR_IO && none == NULL);
    """)
    assert printed == f"{pl.__version__} AB 1"
    assert_same(pl.read_frames("pages.out")[1], PHOTO[::-1])
    assert Path("pages.out").stat().st_size != Path("pages.tif").stat().st_size
    assert_same(np.load("second.npy"), PHOTO[::-1])
    assert_same(np.load("boxes.npy"), np.float32([[3, 4, 24, 20], [30, 20, 40, 31]]))


def test_the_docs_run():
    assert run_c("".join(blocks("docs/c.md", "c"))) == ""
    pl.write("photo.jpg", PHOTO)
    snippets = "".join(blocks("docs/c.md", "cpp"))
    Path("main.cpp").write_text(f"#include <pixlane/cxx17.hpp>\nint main() {{\n{snippets}}}\n")
    subprocess.run(["g++", "-std=c++17", "main.cpp", *STRICT, *LIBRARY], check=True)
    subprocess.run(["./a.out"], check=True)
    assert_same(pl.read("mask.png"), pl.threshold(pl.gray(pl.read("photo.jpg")), 30))


def test_an_older_standard_gets_one_error_that_names_the_other_header():
    line = ["g++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    result = subprocess.run(line, input="#include <pixlane/pixlane.hpp>", capture_output=True, text=True, check=False)
    (error,) = re.findall(r"error: .*", result.stderr)
    assert "pixlane/cxx17.hpp" in error


@needs_nvcc
def test_the_cmake_targets_give_each_file_its_standard():
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "installed"], stdout=subprocess.DEVNULL, check=True)
    Path("new.cu").write_text("#include <pixlane/pixlane.hpp>\nint main() { return pixlane::version().empty(); }\n")
    Path("old.cu").write_text(
        "#include <pixlane/pixlane.h>\nstatic_assert(__cplusplus == 201703L);\n"
        "int main() { return !*pixlane_version(); }\n"
    )
    Path("CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(user CXX CUDA)
        find_package(pixlane REQUIRED)
        add_executable(new new.cu)
        target_link_libraries(new PRIVATE pixlane::pixlane)
        add_executable(old old.cu)
        target_link_libraries(old PRIVATE pixlane::c)
    """)
    subprocess.run(["cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/installed", "."], check=True)
    subprocess.run(["ninja", "-j1"], check=True)
    assert [subprocess.run([program], check=False).returncode for program in ("./new", "./old")] == [0, 0]
