"""The code in the README and the docs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import ndimage

import pixlane as pl
from gstreamer import PLUGIN, VARIABLES
from helpers import BUILD, PROGRAM, ROOT, assert_same, blocks, ffmpeg, noise, scene

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    for name in ["photo.jpg", "shots/a.jpg", "frames/1.tif", "frames/2.tif", "dark.tif", "cam0.png", "cam1.png"]:
        pl.write(name, scene((480, 640, 3)))
    Path("boxes.csv").write_text(blocks("docs/files.md", "text")[0])
    Path("kernel.csv").write_text("1/4,1/2,1/4")


def test_pipeline_text_parses():
    pipelines = [pl.Pipeline(text) for text in blocks("docs/language.md", "")]
    assert pipelines[1] == pipelines[2] == pipelines[3]
    for text in blocks("docs/formulas.md", "") + blocks("docs/changing-values.md", ""):
        formula = pl.Pipeline(text)
        shape = formula(*[pl.read("photo.jpg")] * formula.input_count).shape
        assert shape[1:] == (64, 64, 3) if "regions" in text else shape[:2] == (480, 640)
    with pytest.raises(pl.ParseError) as caught:
        pl.Pipeline("gray | gausian(size=5)")
    assert [f"pixlane: {caught.value}\n"] == blocks("docs/language.md", "text")


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md", "docs/camera.md", "docs/changing-values.md"])
def test_commands_run(page):
    ffmpeg("-loop", 1, "-i", "photo.jpg", "-frames:v", 3, "-c:v", "mpeg4", "in.mp4")
    script = "".join(code for code in blocks(page, "sh") if "pixlane run" in code)
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    subprocess.run([shutil.which("bash"), "-eo", "pipefail", "-c", script], env={"PATH": path}, check=True)
    if "camera" in page:
        assert "deviation" in Path("stats.json").read_text()
    else:
        assert pl.read("mask.png" if "changing" in page else "edges.png").any()


@pytest.mark.parametrize(
    ("page", "result"),
    [("video", "lapse.mp4"), ("trace", "sheet.png"), ("files", "public.jpg"), ("gstreamer", "edges.mp4")],
)
def test_the_commands_for_files_and_videos_run(page, result):
    if page == "gstreamer" and not PLUGIN.exists():
        pytest.skip("the build found no GStreamer")
    ffmpeg(
        "-loop",
        1,
        "-i",
        "photo.jpg",
        "-frames:v",
        3,
        "-pix_fmt",
        "yuv420p",
        "in.mp4",
        "-frames:v",
        1,
        "-pix_fmt",
        "yuv420p",
        "hd.y4m",
    )
    script = "".join(code for code in blocks(f"docs/{page}.md", "sh") if not code.startswith("make"))
    variables = VARIABLES | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    subprocess.run([shutil.which("bash"), "-e", "-c", script], env=variables, check=True)
    assert pl.read(result, frame=0).any()


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("python", "camera", "formulas", "changing-values", "files", "video", "trace")),
        *(f"docs/{name}.md" for name in ("cookbook", "scipy")),
    ],
)
def test_python_runs(page):
    if "video" in page:
        pl.write("in.mp4", [pl.read("photo.jpg")] * 2)
    names = {}
    exec("".join(blocks(page, "python")), names)
    assert names["result"].any()


def test_inspection_and_stacks_run():
    exec("".join(blocks("docs/inspection.md", "python")), {})
    (script,) = blocks("docs/inspection.md", "sh")
    subprocess.run([shutil.which("bash"), "-e", "-c", script], env={"PATH": str(PROGRAM.parent)}, check=True)
    assert_same(pl.read("background.tif"), pl.read("frames/1.tif"))
    assert len(pl.read_frames("moving.tif")) == 2


@pytest.mark.skipif(not (BUILD / "bin/pixlane_opencv_tests").exists(), reason="the build found no OpenCV")
def test_cpp_runs():
    (program,) = blocks("README.md", "cpp")
    pages = ("cpp", "opencv", "camera", "formulas", "changing-values", "files")
    snippets = "".join(code for page in pages for code in blocks(f"docs/{page}.md", "cpp"))
    headers = "#include <opencv2/imgcodecs.hpp>\n#include <pixlane/opencv.hpp>\n"
    Path("docs.cpp").write_text(headers + program.replace("main() {", f"main() {{ {{\n{snippets}}}"))
    flags = f"-std=c++20 -I{ROOT}/include -I/usr/include/opencv4 -L{BUILD}/lib -Wl,-rpath,{BUILD}/lib"
    subprocess.run(["g++", "docs.cpp", *flags.split(), "-lpixlane", "-lopencv_core", "-lopencv_imgcodecs"], check=True)
    subprocess.run(["./a.out"], check=True)
    assert pl.read("edges.png").any()


@pytest.mark.parametrize(
    ("theirs", "ours"), re.findall(r"^\| `(cv2\..*)` \| `(pl\..*)` \|$", (ROOT / "docs/opencv.md").read_text(), re.M)
)
def test_opencvs_equivalents_give_its_bytes(theirs, ours):
    names = {"cv2": cv2, "pl": pl, "a": scene((70, 90)), "b": scene((70, 90), 1) // 8 * 8, "bgr": scene((70, 90, 3))}
    names |= {"kernel": np.array([[1.0, -2, 0], [3, 1, -1]]), "row": np.array([1.0, 0, -1]), "column": np.ones(3)}
    names |= {
        "table": np.arange(256, dtype=np.uint8) ** 2,
        "disk": cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)),
    }
    assert_same(eval(ours, names), eval(theirs, names))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    re.findall(r"^\| `(n(?:di|p)\..*)` \| `(.*pl\..*)` \|$", (ROOT / "docs/scipy.md").read_text(), re.M),
)
def test_scipys_equivalents_give_its_values(theirs, ours):
    stack = np.float32([scene((70, 90), seed) for seed in range(5)])
    mask = pl.greater(pl.gaussian(noise((70, 90)), sigma=1.5), 125)
    names = {"ndi": ndimage, "np": np, "pl": pl, "f": stack[0], "stack": stack, "mask": mask}
    names["kernel"] = np.array([[1.0, -2, 0], [3, 1, -1], [0.5, 0, 2]])
    np.testing.assert_allclose(np.squeeze(eval(ours, names)), eval(theirs, names), rtol=1e-6, atol=1e-4)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (target, anchor)


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text(), re.M)) == {
        page.name for page in PAGES[1:]
    }
