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


def test_a_c_function_as_a_stage():
    Path("main.c").write_text(r"""
        #include <pixlane/pixlane.h>
        #include <stdio.h>
        static pixlane_status left(const pixlane_band* band, void* refuses) {
          const pixlane_view *in = band->inputs[0], *out = band->out;
          if (*(int*)refuses) return pixlane_fail("not now");
          for (int64_t y = 0; y < out->dims[0]; ++y)
            memcpy((char*)out->data[0] + y * out->stride[0], (char*)in->data[0] + (y + 1) * in->stride[0],
                   (size_t)out->dims[1]);
          return PIXLANE_OK;
        }
        int main(void) {
          int refuses = 1;
          char text[] = "abcdef";
          const pixlane_view view = pixlane_view_of(text, 2, 3, 1, PIXLANE_U8);
          const pixlane_definition own = {.struct_size = sizeof own, .cpu = left, .user_data = &refuses, .halo = 1};
          pixlane_pipeline* pipeline;
          if (pixlane_define("left", &own) || pixlane_pipeline_create("left(constant, 46)", NULL, &pipeline)) return 1;
          if (pixlane_run(pipeline, &view, 1, &view, 1, NULL) == PIXLANE_ERROR_FUNCTION) puts(pixlane_last_error());
          refuses = 0;
          return pixlane_run(pipeline, &view, 1, &view, 1, NULL) || puts(text) < 0;
        }
    """)
    build_c("main.c")
    assert subprocess.run(["./a.out"], capture_output=True, text=True, check=True).stdout == "left: not now\n.ab.de\n"


@needs_nvcc
def test_the_cuda_example_docs_and_benchmark_with_nvccs_default_standard():
    # One program for all three, since nvcc takes seconds for each.
    snippets = "".join(f"{{\n{code}}}\n" for code in blocks("docs/cuda-programmers.md", "cuda"))
    Path("main.cu").write_text(f"""
        #define main benchmark
        #include "{ROOT}/bench/own_kernel.cu"
        #undef main
        #define main example
        #include "{ROOT}/examples/cuda/own_kernel.cu"
        #undef main
        int main(int argc, char** argv) {{
          if (example(argc, argv) != 0) return 1;
          {snippets}
          check(cudaDeviceSynchronize());
        }}
    """)
    subprocess.run(["nvcc", "main.cu", "-Werror", "all-warnings", f"-Xlinker=-rpath,{BUILD}/lib", *LIBRARY], check=True)
    pl.write("photo.jpg", PHOTO)
    result = subprocess.run(["./a.out", "photo.jpg", "sharp.png"], capture_output=True, text=True, check=False)
    if reason := pl.system_info().no_gpu_reason:
        assert (result.returncode, reason in result.stderr) == (1, True), result.stderr
    else:
        assert result.returncode == 0, result.stderr
        assert_same(pl.read("sharp.png"), pl.filter(pl.gray(pl.read("photo.jpg")), "sharpen", border="replicate"))
