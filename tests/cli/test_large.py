"""`pixlane run` crops and measures images without holding them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pl
from helpers import assert_same, command, noise, peak_megabytes, scene

# No room for a whole image of the size below.
SMALL = ["--max-pixels", 1_000_000]
SIZE = (1501, 1100)


def check(text, name, *options, image=None):
    pipeline = pl.Pipeline(text)
    command("run", text, name, *(f"-o{i}.npy" for i in range(pipeline.output_count)), *options)
    expected = pipeline(pl.read(name) if image is None else image)
    for i, result in enumerate(expected if isinstance(expected, tuple) else [expected]):
        assert_same(np.load(f"{i}.npy"), result)


@pytest.mark.parametrize(
    "text",
    [
        "stats",
        "x = box(3); stats(x), x, histogram(x), gray | otsu",
        "convert(f32, scale=0.37) | stats",
        "gray | median(3) | threshold(otsu)",
        "m = gray | threshold(otsu); components(m), stats(m), m",
        "crop(9, 100, 1080, 1400) | gray | threshold(otsu) | histogram",
    ],
)
@pytest.mark.parametrize(("extension", "threads"), [("tif", 1), ("jpg", 3)])
def test_measurements_stream(text, extension, threads):
    pl.write(f"in.{extension}", scene((*SIZE, 3)))
    check(text, f"in.{extension}", "--threads", threads, *SMALL)


def test_each_page_is_read_again_for_its_own_level():
    pages = [scene(SIZE, seed) // (seed + 1) for seed in range(3)]
    pl.write("in.tif", pages)
    command("run", "threshold(otsu), stats", "in.tif", "-o", "out.tif", "-o", "s.npy", "--threads", 1, *SMALL)
    masks, tables = pl.Pipeline("threshold(otsu), stats")(pages)
    assert_same(np.stack(pl.read_frames("out.tif")), np.stack(masks))
    assert_same(np.load("s.npy"), np.stack(tables))


def test_a_pipe_is_measured_in_bands_but_held_to_be_read_twice():
    image = scene(SIZE)
    pl.write("in.pgm", image)
    piped = {"input": Path("in.pgm").read_bytes()}
    command("run", "histogram", "-", "-o", "a.npy", *SMALL, **piped)
    assert_same(np.load("a.npy"), pl.histogram(image))
    assert "max-pixels" in command("run", "threshold(otsu)", "-", "-o", "a.npy", *SMALL, status=1, **piped).stderr
    command("run", "threshold(otsu)", "-", "-o", "a.npy", **piped)
    assert_same(np.load("a.npy"), pl.Pipeline("threshold(otsu)")(image))
    assert b"a pipe gives it once" in command("explain", "threshold(otsu)", "-", **piped).stdout
    assert b"rows stream" in command("explain", "threshold(otsu)", "in.pgm").stdout


def turned(name, image):
    tags = Image.Exif()
    tags[0x112] = 3
    Image.fromarray(image).save(name, exif=tags)


FILES = {
    **dict.fromkeys(["a.png", "a.jpg", "a.bmp", "a.ppm", "a.npy", "a.tif", "a.y4m"], pl.write),
    "turned.jpg": turned,
    "tiles.tif": lambda name, image: tifffile.imwrite(name, image, tile=(64, 48), compression="zlib"),
    "strips.tif": lambda name, image: tifffile.imwrite(name, image, rowsperstrip=7, compression="zlib"),
    "swapped.tif": lambda name, image: tifffile.imwrite(name, image * np.uint16(99), rowsperstrip=7, byteorder=">"),
    "planes.tif": lambda name, image: tifffile.imwrite(
        name, np.moveaxis(image, 2, 0), tile=(32, 32), photometric="rgb", planarconfig="separate"
    ),
    "palette.tif": lambda name, image: tifffile.imwrite(
        name, image[..., 0], tile=(32, 32), photometric="palette", colormap=noise((3, 256), "uint16")
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_crop_of_any_file(name):
    FILES[name](name, scene((*SIZE, 3)))
    limit = [] if name in ("turned.jpg", "a.y4m") else SMALL
    check(
        "box(5) | crop(701, 1003, 200, 90) | flip(y), crop(650, 990, 30, 20) | gray | threshold(99) | components",
        name,
        *limit,
    )
    check("box(5) | crop(101, 303, 999, 1198)", name, *limit)


def test_a_crop_within_one_huge_strip():
    image = scene((3000, 6000))
    tifffile.imwrite("a.tif", image, rowsperstrip=3000, compression="zlib", compressionargs={"level": 1})
    check("crop(5000, 2000, 64, 64)", "a.tif", *SMALL, image=image)


def test_a_crop_decodes_only_its_tiles():
    image = scene((256, 256))
    tifffile.imwrite("a.tif", image, tile=(64, 64), compression="zlib")
    with tifffile.TiffFile("a.tif") as tiff, open("a.tif", "r+b") as file:
        for tile, offset in enumerate(tiff.pages[0].dataoffsets):
            file.seek(offset)
            file.write(b"" if tile in (5, 6) else bytes(20))
    check("crop(70, 64, 100, 64)", "a.tif", image=image)
    command("run", "crop(70, 64, 100, 65)", "a.tif", "-o", "b.npy", status=1)


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp", "ppm", "npy"])
def test_a_file_that_is_cut_off_below_a_crop_is_an_error(extension):
    name = f"a.{extension}"
    pl.write(name, scene((600, 400, 3)))
    os.truncate(name, os.path.getsize(name) * 9 // 10)
    assert "cut off" in command("run", "crop(3, 3, 9, 9)", name, "-o", "b.npy", status=1).stderr


def test_crops_of_frames_add_up():
    frames = [scene((90, 120), seed) for seed in range(4)]
    pl.write("a.tif", frames)
    pl.write("a.raw", frames)
    for source in (["a.tif"], ["a.raw", "--raw", "120x90:gray"]):
        command("run", "crop(5, 40, 30, 20) | mean_frames", *source, "-o", "b.npy", "--threads", 1)
        assert_same(np.load("b.npy"), pl.Pipeline("crop(5, 40, 30, 20) | mean_frames")(frames))


@pytest.mark.parametrize("text", ["crop(0, 9000, 512, 512) | canny(9, 40)", "stats", "threshold(otsu) | components"])
def test_a_400_mb_image_takes_under_150_mb(text):
    huge = tifffile.memmap("huge.tif", shape=(20000, 20000), dtype="uint8")
    huge[-9:, -9:] = 100
    del huge
    assert peak_megabytes(text, "huge.tif", "-o", "out.npy") < 150


@pytest.mark.parametrize("connectivity", [4, 8])
def test_components_that_wind_through_many_bands(connectivity):
    pl.write("a.pgm", noise((900, 700)))
    level = 104 if connectivity == 4 else 151
    check(f"threshold({level}) | components({connectivity}, limit=99999)", "a.pgm", "--max-pixels", 9000)


def test_components_keep_nothing_of_the_seams_between_bands():
    def peak(height):
        pl.write("a.pgm", np.broadcast_to(np.resize(np.uint8([0, 255]), (1, 40000)), (height, 40000)))
        return peak_megabytes("components(limit=20000)", "a.pgm", "-o", "out.npy", "--max-pixels", 200_000, threads=1)

    # The runs along one seam take 1 MB, and there is a seam every 5 rows.
    few = peak(50)
    assert peak(400) < few + 20
    assert_same(np.load("out.npy")[:, 0], np.full(20000, 400.0))


def test_the_histograms_of_patches_are_listed_by_box():
    pl.write("a.png", scene((40, 40)))
    Path("boxes.csv").write_text("x,y,width,height\n0,0,9,9\n5,5,20,20\n")
    command("run", "regions(8, 8) | histogram", "a.png", "--boxes", "boxes.csv", "-o", "h.json")
    records = json.loads(Path("h.json").read_text())
    assert list(records[0])[:3] == ["frame", "box", "row"]
    assert {record["box"] for record in records} == {0, 1}


def test_a_kernel_file_of_one_column_suits_its_operator():
    image = scene((40, 40))
    pl.write("a.png", image)
    Path("filter.txt").write_text("1\n2\n5\n")
    command("run", "separable(filter(@filter.txt), @filter.txt, [1])", "a.png", "-o", "b.png")
    assert_same(pl.read("b.png"), pl.Pipeline("filter([[1], [2], [5]]) | separable([1, 2, 5], [1])")(image))
