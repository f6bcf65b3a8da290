"""Which frame each box of a box file is for, and where its results go."""

from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import TEST_DATA, assert_same, command, needs_samples, noise

NUMBERED = ["1", "2", "3"]
PADDED = ["000001", "000002", "000003"]
MOT = "frame,id,bb_left,bb_top,bb_width,bb_height\n{},1,0,0,2,2\n{},1,0,0,2,2\n"


def table(title, *cells):
    return f"{title},x,y,w,h\n" + "".join(f"{cell},0,0,2,2\n" for cell in cells)


def run(stems, text, status=0):
    """Each file is flat, at its place in the batch."""
    for place, stem in enumerate(stems):
        pl.write(f"in/{stem}.png", np.full((4, 4), place, "uint8"))
    Path("b.csv").write_text(text)
    return command("run", "regions(2, 2)", "in", "--boxes", "b.csv", "-o", "out.npy", status=status)


@pytest.mark.parametrize(
    ("stems", "text", "places"),
    [
        (NUMBERED, table("file", 1, 2), [0, 1]),
        (PADDED, table("file", 1, 2), [0, 1]),
        (PADDED, table("image_id", "000001", "000002"), [0, 1]),
        (PADDED, table("image_id", 1, 3), [0, 2]),
        (NUMBERED, table("frame_index", 1, 2), [1, 2]),
        (NUMBERED, table("frame", 0, 2), [0, 2]),
        ("012", table("frame", 1, 2), [1, 2]),
        ("abc", table("Image Path", "x/a.png", "c.png"), [0, 2]),
        ("abc", table("frame,file", "0,a.png", "2,c.png"), [0, 2]),
        ("abc", table("frame,time", "0,0.5", "2,0.7"), [0, 2]),
        ("abc", table("id,class,image_width", "1,a,4", "2,cat,4"), [0, 0, 1, 1, 2, 2]),
        ("abc", MOT.format(0, 1), [0, 1]),
    ],
)
def test_each_box_goes_to_its_frame(stems, text, places):
    run(stems, text)
    assert np.load("out.npy")[:, 0, 0, 0].tolist() == places


@pytest.mark.parametrize(
    ("stems", "text", "message"),
    [
        (NUMBERED, table("frame", 1, 2), "could be in/1.png or an index"),
        (PADDED, MOT.format(1, 2), "could be in/000001.png or an index"),
        ("abc", MOT.format(1, 2), "count from 1"),
        ("abc", table("file", 1, 2), "'1' is not an input file"),
        ("abc", table("Slice", 1, 2), "'Slice' may name the frame"),
        ("abc", table("frame_number", 1, 2), "'frame_number' may name the frame"),
        ("abc", table("Bild", "a.png", "z.png"), "'Bild' may name the frame"),
        ("abc", table("sample", "a", "c"), "'sample' has the names of input files"),
        ("abc", table("frame,file", "0,a.png", "0,b.png"), "may both name the frame"),
        ("abc", table("frame,file", "0,b.png"), "it names in/b.png, but its frame is in in/a.png"),
        ("abc", "0 0.48 0.45 0.8 0.7\n", "YOLO"),
    ],
)
def test_a_frame_that_is_not_clear_is_asked_about(stems, text, message):
    assert message in run(stems, text, status=1).stderr
    assert not Path("out.npy").exists()


@needs_samples
@pytest.mark.parametrize(
    ("name", "cause"),
    [("mot.txt", "add a header"), ("mot_with_header.csv", "frame_index"), ("coco.json", "JSON"), ("voc.xml", "XML")],
)
def test_other_programs_box_files_are_refused_with_the_cause(name, cause):
    folder = TEST_DATA / "pitfalls"
    line = ["regions(8, 4)", folder / "00000?.png", "--boxes", folder / name, "-o", "out.npy"]
    assert cause in command("run", *line, status=1).stderr


@pytest.mark.parametrize("counts", [(2, 0, 1), (0, 1, 3), (2, 2, 2)])
@pytest.mark.parametrize("stage", ["stats", "histogram(4)", "gray | components(limit=3)"])
def test_the_measurements_of_all_boxes_are_one_array(stage, counts):
    frames = noise((3, 9, 9, 3)) | 1
    pl.write("in.tif", frames)
    boxes = [[[i, frame, 4, 4] for i in range(count)] for frame, count in enumerate(counts)]
    lines = [f"{frame},{x},{y},{w},{h}\n" for frame, each in enumerate(boxes) for x, y, w, h in each]
    Path("b.csv").write_text("frame,x,y,w,h\n" + "".join(lines))
    text = f"regions(4, 4) | {stage}"
    command("run", text, "in.tif", "--boxes", "b.csv", "-o", "out.npy")
    assert_same(np.load("out.npy"), pl.Pipeline(text)(list(frames), boxes=boxes))


@pytest.mark.parametrize("name", ["k (2).csv", "k (a, b) (1).csv"])
def test_a_kernels_name_may_have_brackets(name):
    image = noise((5, 6))
    pl.write("a.png", image)
    Path(name).write_text("1,2\n")
    command("run", f"filter(@{name}), filter(@{name}, divisor=9)", "a.png", "-o", "1.png", "-o", "2.png")
    assert_same(pl.read("1.png"), pl.filter(image, [[1, 2]]))
    assert_same(pl.read("2.png"), pl.filter(image, [[1, 2]], 9))
