"""Which frame each box of a box file is for, and where its results go."""

import json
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


def coco(counts):
    images = [{"id": 7 * i, "file_name": name} for i, name in enumerate(counts)]
    boxes = [{"image_id": 7 * i, "bbox": [0, 0, 2, 2]} for i, count in enumerate(counts.values()) for _ in range(count)]
    return json.dumps({"images": images, "annotations": boxes})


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
        ("abc", MOT.format(1, 3), [0, 2]),
        ("012", MOT.format(1, 3), [0, 2]),
        (["000002", "000003"], MOT.format(1, 3), [1]),
        ("abc", coco({"c.png": 2, "other.png": 1, "a.png": 1, "b.png": 0}), [0, 2, 2]),
        ("abc", coco({"in/b.png": 1, "val/b.png": 2}), [1]),
        (PADDED, '[{"image_id": 3, "bbox": [0, 0, 2, 2], "score": 0.5}]', [2]),
    ],
)
def test_each_box_goes_to_its_frame(stems, text, places):
    run(stems, text)
    assert np.load("out.npy")[:, 0, 0, 0].tolist() == places


@pytest.mark.parametrize(
    ("stems", "text", "message"),
    [
        (NUMBERED, table("frame", 1, 2), "could be in/1.png or an index"),
        ("abc", MOT.format(1, 4), "frame 4, but the frames are 1 to 3"),
        ("abc", "1,1,0,0,2,2,1,-1,-1,-1\n", "for MOT or YOLO give the box format"),
        ("abc", coco({"x.png": 1}), "none of its images, such as x.png, is an input file"),
        ("abc", coco({"train/a.png": 1, "val/a.png": 1}), "could be its train/a.png or its val/a.png"),
        ("abc", '{"images": []}', "not COCO's JSON: key 'annotations' not found"),
        ("abc", "<annotation><object>", "the XML is damaged"),
        ("abc", "<annotation><object/></annotation>", "no number for xmin"),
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
    ("name", "options", "boxes"),
    [
        ("mot.txt", ["--box-format", "mot"], {1: (10, 20, 8, 4), 2: (50, 40, 8, 4)}),
        ("mot_with_header.csv", [], {1: (10, 20, 8, 4), 2: (50, 40, 8, 4)}),
        ("coco.json", [], {1: (10, 20, 8, 4)}),
        ("voc.xml", [], {1: (10, 20, 8, 4)}),
        ("yolo.txt", ["--box-format", "yolo"], dict.fromkeys((1, 2, 3), (8, 8, 80, 56))),
    ],
)
@pytest.mark.parametrize("corners", ["xywh", "xyxy"])
def test_other_programs_box_files(name, options, boxes, corners):
    folder, (*_, width, height) = TEST_DATA / "pitfalls", boxes[1]
    text = f"regions({width}, {height}, format={corners})"
    command("run", text, folder / "00000?.png", "--boxes", folder / name, *options, "-o", "out.npy")
    expected = [pl.read(folder / f"00000{n}.png")[y : y + h, x : x + w] for n, (x, y, w, h) in boxes.items()]
    assert_same(np.load("out.npy")[..., 0], np.stack(expected))
    found = pl.read_boxes(folder / name, file_format=options[1] if options else "auto", image_shape=(80, 100, 3))
    assert tuple(found.boxes[0]) == boxes[1]


def test_a_folder_has_a_label_file_for_each_image():
    images = {"a": noise((8, 8)), "b": noise((16, 12), seed=1), "unlabelled": noise((8, 8))}
    for stem, image in images.items():
        pl.write(f"in/{stem}.png", image)
    Path("labels").mkdir()
    for stem, text in {
        "a": "0 .5 .5 .5 .5",
        "b": "3 .5 .125 .33333 .25 0.9",
        "z": "0 .5 .5 1 1",
        "classes": "cat",
    }.items():
        Path(f"labels/{stem}.txt").write_text(text)
    line = ["run", "regions(4, 4)", "in", "--boxes", "labels"]
    assert "with the box format yolo" in command(*line, "-o", "out.npy", status=1).stderr
    command(*line, "--box-format", "yolo", "-o", "out.npy")
    assert_same(np.load("out.npy")[..., 0], np.stack([images["a"][2:6, 2:6], images["b"][:4, 4:8]]))
    assert "would replace" in command(*line, "--box-format", "yolo", "-o", "labels/{stem}.txt", status=2).stderr
    with pytest.raises(ValueError, match="need its shape"):
        pl.read_boxes("labels", file_format="yolo")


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
