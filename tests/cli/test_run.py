"""`pixlane run` on files and batches."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import pixlane as pl
from helpers import TEST_DATA, assert_same, command, files_here, linux_only, needs_samples, noise, scene

CELLS = "gray | regions(24, 24) | orientation_histogram"


def save(names, shape=(40, 50, 3)):
    frames = [scene(shape, seed) for seed in range(len(names))]
    for name, frame in zip(names, frames, strict=True):
        pl.write(name, frame)
    return frames


@needs_samples
@pytest.mark.parametrize("text", ["filter(sharpen)", "gaussian(size=31)", "gray | filter(gauss159) | canny(50, 150)"])
def test_a_folder_of_photos(text):
    result = command("run", text, TEST_DATA / "photos", "-o", "out/{stem}.tif")
    assert (result.stdout, result.stderr) == (b"", "")
    for photo in (TEST_DATA / "photos").iterdir():
        assert_same(pl.read(f"out/{photo.stem}.tif"), pl.Pipeline(text)(pl.read(photo)))


def test_a_table_from_a_file():
    (image,) = save(["a.png"])
    tables = np.stack([np.arange(256)[::-1], np.arange(256) // 2, np.arange(256) % 7], axis=1)
    np.savetxt("one.csv", tables[:, 0], "%d")
    np.savetxt("three.csv", tables, "%d", ",", header="red,green,blue", comments="")
    command("run", "lut(@one.csv), lut(@three.csv)", "a.png", "-o", "one.png", "-o", "three.png")
    assert_same(pl.read("one.png"), 255 - image)
    assert_same(pl.read("three.png"), tables[image, range(3)].astype("uint8"))


def test_several_outputs_and_a_pipeline_and_kernel_from_files():
    (image,) = save(["a.png"])
    os.mkdir("job")
    Path("job/my kernel.csv").write_text("1;2\n3;4,5\n")
    Path("row.txt").write_text("1\n2\n")
    Path("job/p.txt").write_text(
        "# mail@example\ns = filter(@my kernel.csv , divisor=9)\ns, separable(@row.txt, [1])\n"
    )
    command("run", "@job/p.txt", "a.png", "-o", "one.png", "-o", "two.bmp")
    assert_same(pl.read("one.png"), pl.filter(image, [[1, 2], [3, 4.5]], 9))
    assert_same(pl.read("two.bmp"), pl.filter(image, [[1, 2]]))


@pytest.mark.parametrize(
    ("arguments", "order"),
    [
        (["."], [1, 2, 10]),
        (["f*.png"], [1, 2, 10]),
        (["f1.png", "f10.png", "f2.png"], [1, 2, 10]),
        (["f10.png", "f1.png", "f2.png"], [1, 2, 10]),
        (["f2.png", "f10.png", "f1.png"], [2, 10, 1]),
    ],
)
def test_numbered_frames_are_in_natural_order_unless_told_otherwise(arguments, order):
    for number in (1, 2, 10):
        pl.write(f"f{number}.png", np.full((2, 2), number, "uint8"))
    Path("notes.txt").write_text("not an image")
    Path("._f1.png").write_text("nor this")
    command("run", "in", *arguments, "-o", "all.npy")
    assert np.load("all.npy")[:, 0, 0, 0].tolist() == order


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("out/", {"out/a.tif": [0, 1], "out/b.tif": [2], "out/c.tif": [3, 4]}),
        ("{dir}/{stem}.npy", {"in/a.npy": [0, 1], "in/b.npy": [2], "in/c.npy": [3, 4]}),
        ("{index:03}.png", {f"00{i}.png": [i] for i in range(5)}),
        ("{stem}{frame}.png", {"a0.png": [0], "a1.png": [1], "b0.png": [2], "c0.png": [3], "c1.png": [4]}),
        ("{{all}}.pgm", {"{all}.pgm": [0, 1, 2, 3, 4]}),
    ],
)
def test_pages_are_frames_and_the_pattern_says_where_they_go(pattern, expected, threads):
    for name, levels in {"a": [0, 1], "b": [2], "c": [3, 4]}.items():
        pl.write(f"in/{name}.tif", [np.full((5, 6), level, "uint8") for level in levels])
    report = json.loads(command("run", "in", "in", "-o", pattern, "--threads", threads, "--json").stdout)
    assert {path: [frame[0, 0] for frame in pl.read_frames(path)] for path in report["outputs"]} == expected
    assert (report["frames"], report["errors"], len(files_here())) == (5, [], 3 + len(expected))


@pytest.mark.parametrize(
    "text",
    [
        "sum_frames",
        "sum_frames(type=f32)",
        "gray | mean_frames | canny(10, 30)",
        "convert(f32, scale=0.1) | mean_frames",
        "m = mean_frames; absdiff(in, m), m, absdiff(in, m) | mean_frames(type=f32)",
    ],
)
def test_reductions_give_the_librarys_bytes(text):
    frames = save([f"{i}.png" for i in range(7)])
    expected = pl.Pipeline(text)(frames)
    expected = expected if isinstance(expected, tuple) else (expected,)
    command("run", text, "*.png", *(f"-o{i}.npy" for i in range(len(expected))), "--threads", 4)
    for i, result in enumerate(expected):
        assert_same(np.load(f"{i}.npy"), np.asarray(result))


def test_other_inputs_are_one_image_or_one_for_each_frame_or_reduced():
    frames, darks = save(["f0.png", "f1.png", "f2.png"]), save(["d2.png", "d1.png", "d0.png"])[::-1]
    for text, files, second in [
        ("subtract(in0, in1)", "d0.png", darks[0]),
        ("subtract(in0, in1)", "d*.png", darks),
        ("subtract(in0, in1 | mean_frames)", "d[01].png", pl.mean_frames(darks[:2])),
    ]:
        command("run", text, "f*.png", "--in1", files, "-o", "out.npy")
        assert_same(np.load("out.npy"), np.stack(pl.subtract(frames, second)))
    result = command("run", "subtract(in0, in1)", "f*.png", "--in1", "d[01].png", "-o", "no.npy", status=1)
    assert "in1 has 2 frame(s), and in0 has more" in result.stderr
    assert not Path("no.npy").exists()


@pytest.mark.parametrize("names", [("2", "0", "2"), ("cam2.png", "cam0", "C:\\shots\\cam2.png")])
def test_boxes_by_index_or_by_name(names):
    frames = save(["cam0.png", "cam1.png", "cam2.png"])
    boxes = [[1, 2, 30, 20], [5, 5, 24, 24], [-4, 9, 40, 33]]
    lines = [f"{name},{x},{y},{w},{h}" for name, (x, y, w, h) in zip(names, boxes, strict=True)]
    Path("boxes.csv").write_text("\n".join(["frame,x,y,w,h", *lines]))
    expected = pl.Pipeline(CELLS)(frames, boxes=[boxes[1:2], [], boxes[::2]])
    for output in ("cells.npy", "cells.csv"):
        command("run", CELLS, "cam*.png", "--boxes", "boxes.csv", "-o", output)
    assert_same(np.load("cells.npy"), expected)
    table = np.genfromtxt("cells.csv", delimiter=",", names=True)
    assert table[["frame", "box", "row", "column"]][[0, 14, 26]].tolist() == [(0, 0, 0, 0), (2, 0, 1, 2), (2, 1, 2, 2)]
    assert_same(table["bin4"].astype("float32"), expected[..., 4].ravel())


def test_patches_as_files_pages_or_one_sheet():
    (image,) = save(["a.png"])
    Path("boxes.txt").write_text("0 0 8 6\n10 20 8 6\n")
    for output in ("p{box}.png", "pages.tif", "sheet.png"):
        command("run", "regions(8, 6)", "a.png", "--boxes", "boxes.txt", "-o", output)
    for patch in (pl.read("p1.png"), pl.read("pages.tif", frame=1), pl.read("sheet.png")[:, -8:]):
        assert_same(patch, image[20:26, 10:18])


def test_a_picture_of_histograms_has_strokes_along_the_edges():
    stripes = np.tile(np.array([0, 0, 200, 200], "uint8"), (16, 4))
    pl.write("a.png", np.hstack([stripes, stripes.T]))
    command("run", "orientation_histogram(cell=16, bins=45)", "a.png", "-o", "cells.png")
    picture = pl.read("cells.png").astype(int)
    upright, level = picture[:, :15], picture[:, 15:]
    assert upright[:, 7].sum() > 3 * upright[7].sum()
    assert level[7].sum() > 3 * level[:, 7].sum()


def test_an_icc_profile_survives_unless_the_colour_does_not():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(scene((9, 14, 3))).save("a.jpg", icc_profile=profile)
    command("run", "filter(blur), gray", "a.jpg", "-o", "colour.png", "-o", "gray.png")
    assert [pl.inspect(name).icc_profile for name in ("colour.png", "gray.png")] == [profile, b""]


def test_options_reach_the_encoders():
    (image,) = save(["a.png"], (200, 300, 3))
    options = {"quality": 40, "compression": "deflate", "level": 1, "subsample": False}
    flags = "--quality 40 --compression deflate --level 1 --no-subsample"
    for extension in ("jpg", "tif", "png"):
        command("run", "in", "a.png", "-o", f"cli.{extension}", *flags.split())
        pl.write(f"library.{extension}", image, **options)
        assert Path(f"cli.{extension}").read_bytes() == Path(f"library.{extension}").read_bytes()
    command("run", "in", "a.png", "-o", "big.tif", "--big-tiff")
    assert Path("big.tif").read_bytes()[:3] == b"II+"


@pytest.mark.parametrize("threads", [1, 4])
def test_one_bad_file_is_reported_and_the_rest_go_on(threads):
    frames = save(["a.png", "b.png", "e.png"])
    Path("b.png").write_bytes(Path("b.png").read_bytes()[:900])
    pl.write("d.tif", [frames[0], noise((4, 4), "uint32"), frames[0]])
    names = ["a.png", "b.png", "c.png", "d.tif", "e.png"]
    result = command("run", "filter(blur)", *names, "-o", "out/", "--threads", threads, status=1)
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == ["b.png", "c.png", "d.tif"]
    assert sorted(os.listdir("out")) == ["a.png", "e.png"]
    assert_same(pl.read("out/e.png"), pl.filter(frames[2], "blur"))


@pytest.mark.parametrize("threads", [1, 4])
def test_no_frame_meets_the_wrong_partner_after_a_bad_one(threads):
    flat = [np.full((5, 6), level, "uint8") for level in range(4)]
    pl.write("stack.tif", flat)
    for level, frame in enumerate(flat):
        pl.write(f"in/{level}.png", frame)
    pl.write("cut.pgm", flat[:3])
    os.truncate("cut.pgm", os.path.getsize("cut.pgm") // 2)
    Path("in/1.png").write_text("damaged")
    for first, second in (("in", "stack.tif"), ("cut.pgm in/3.png", "stack.tif"), ("in", "in")):
        line = ["equal(in0, in1)", *first.split(), "--in1", second, "-o", "out/{index}.png", "--threads", threads]
        command("run", *line, status=1)
        assert all(pl.read(path).all() for path in Path("out").iterdir())
    assert sorted(os.listdir("out")) == ["0.png", "2.png", "3.png"]


@linux_only("names, which are bytes")
def test_a_name_need_not_be_utf8():
    name = os.fsdecode(b"caf\xe9")
    (image,) = save([f"{name}.png"])
    command("run", "in", ".", "-o", "{stem}.tif", "--json")
    assert_same(pl.read(f"{name}.tif"), image)


def test_the_output_may_be_the_input():
    (image,) = save(["a.tif"], (1500, 1400, 3))
    command("run", "filter(blur)", "a.tif", "-o", "a.tif")
    assert_same(pl.read("a.tif"), pl.filter(image, "blur"))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("gausian a.png -o old.png", 2, "did you mean 'gaussian'"),
        ("a.png gray -o old.png", 2, "the pipeline comes first"),
        ("gray a.png", 2, "--output is required"),
        ("gray a.png -o old.png --colour", 2, "--colour"),
        ("gray a.png -o old.png --device gpu", 2, "not a device"),
        ("gray a.png -o old.png --quality 0", 2, "quality must be"),
        ("gray a.png -o old.png --raw 640x480", 2, "WxH:FORMAT"),
        ("gray a.png -o old.png --window 3", 2, "--window is for"),
        ("gray a.png -o new.avif", 2, "gives no format"),
        ("gray a.png -o {step}.png", 2, "not a placeholder"),
        ("gray a.png -o {box}.png", 2, "patches of regions"),
        ("gray,in a.png -o old.png", 2, "2 output(s)"),
        ("gray,in a.png -o old.png -o ./old.png", 2, "both be written"),
        ("gray a.png small.png -o old.png", 2, "holds one image"),
        ("gray a.png sub/a.jpg -o out/{stem}.png", 2, "a.png and sub/a.jpg would both be written to out/a.png"),
        ("gray a.png 0.png -o {index}.png", 2, "would replace the input 0.png"),
        ("mean_frames a.png small.png -o out/", 2, "a name of its own"),
        ("add(in0,in1) a.png -o old.png", 2, "--in1 FILE"),
        ("gray a.png --in1 a.png -o old.png", 2, "does not read it"),
        ("regions(8,8) a.png -o old.png", 2, "--boxes FILE"),
        ("gaussian(size=9) a.png -o old.png --max-kernel 7", 2, "9 taps on a side"),
        ("gray|gray|add(1) a.png -o old.png --max-length 2", 2, "raise --max-length"),
        ("gray(gray(gray(in))) a.png -o old.png --max-nesting 2", 2, "raise --max-nesting"),
        ("gray|canny(1,2) a.png -o old.png --max-pixels 1999", 1, "the limit is 1999"),
        ("resize(99999,99999)|gray|canny(1,2) a.png -o old.png", 1, "the limit is 1073741824"),
        ("gray missing.png -o old.png", 1, "missing.png: cannot open: No such file"),
        ("gray *.jpeg -o old.png", 1, "no file matches"),
        ("gray boxes.csv -o old.png", 1, "boxes.csv: this is not a PNG"),
        ("@missing.txt a.png -o old.png", 1, "missing.txt: cannot open"),
        ("gray a.png -o a.png/b.png", 1, "cannot make its folder"),
        ("canny(1,2) a.png -o old.png", 1, "a.png: canny"),
        ("in,sobel(x) a.png -o new.png -o old.png", 1, "old.png: PNG cannot hold i16"),
        ("mean_frames a.png small.png -o old.png", 1, "small.png: mean_frames needs frames that are alike"),
        ("mean_frames a.png missing.png -o old.png", 1, "missing.png: cannot open"),
        ("gray a.png missing.png -o new.tif", 1, "missing.png: cannot open"),
        ("regions(8,8) a.png --boxes boxes.csv -o new.npy", 1, "boxes.csv: line 3: the box is for frame 1"),
        ("regions(8,8) a.png --boxes named.csv -o new.npy", 1, "named.csv: line 1: the frame 'b.png' is neither"),
        ("regions(8,8) a.png --boxes flat.csv -o new.npy", 1, "flat.csv: line 2: the box has no area"),
        ("gray a.png -o old.png --device cuda:63", 1, ""),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(line, status, message):
    save(["a.png", "0.png", "sub/a.jpg", "old.png"])
    save(["small.png"], (4, 4, 3))
    Path("boxes.csv").write_text("x,y,w,h,frame\n0,0,9,9,0\n0,0,9,9,1\n")
    Path("named.csv").write_text("b.png,0,0,9,9\n")
    Path("flat.csv").write_text("0,0,9,9\n0,0,9,0\n")
    before = {name: Path(name).read_bytes() for name in files_here()}
    result = command("run", *line.split(), status=status)
    assert message in result.stderr
    assert result.stderr.count("pixlane: ") == 1
    assert {name: Path(name).read_bytes() for name in files_here()} == before
