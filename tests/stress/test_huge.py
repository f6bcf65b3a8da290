"""Sizes at which 16 and 32-bit indices run out. It needs about 14 GB of memory."""

import os

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, need_gpu, noise, scene

CORNER = 300
SIDE = 65_700


@pytest.fixture(params=["cpu", "cuda", "resident"])
def run(request):
    if request.param != "cpu":
        need_gpu()

    def call(text, image, **options):
        if request.param != "resident":
            return pl.Pipeline(text, device=request.param)(image, **options)
        uploaded = pl.Pipeline("in")(image, out=pl.empty(image.shape, image.dtype, memory="device"))
        result = pl.Pipeline(text)(uploaded, **options)
        if "out" in options:
            return result
        flat = pl.view(result, format="array") if len(result.shape) == 4 else result
        return pl.Pipeline("in")(flat, out=np.empty(result.shape, result.dtype))

    yield call
    pl.release_memory()


@pytest.fixture(scope="module")
def huge():
    """Flat but for its last corner, which is past the first 4 GiB."""
    image = np.full((SIDE, SIDE), 90, "uint8")
    image[-CORNER // 2 :, -CORNER // 2 :] = scene((CORNER // 2, CORNER // 2))
    return image


@pytest.mark.parametrize(
    "text",
    [
        "filter(sharpen) | add(1)",
        "gaussian(size=15)",
        "canny(50, 150)",
        "median | dilate(5)",
        "box(31)",
        "flip(x) | flip(y) | rotate90(2)",
        "resize({half}, {half}, method=area)",
        "resize({half}, {half})",
    ],
)
def test_an_image_of_over_4_gib(run, huge, text):
    result = run(text.format(half=SIDE // 2), huge)
    expected = pl.Pipeline(text.format(half=CORNER // 2), device="cpu")(huge[-CORNER:, -CORNER:])
    side = len(expected)
    assert_same(result[-side:, -side:], expected)
    for rest in (result[:-side], result[-side:, :-side]):
        assert rest.min() == rest.max() == expected[0, 0]


def test_boxes_in_an_image_of_over_4_gib(run, huge):
    patches = run("regions(64, 64)", huge, boxes=[[SIDE - 64, SIDE - 64, 64, 64], [0, 0, SIDE, SIDE - CORNER]])
    assert_same(patches[0, ..., 0], huge[-64:, -64:])
    assert np.all(patches[1] == 90)


@pytest.mark.parametrize("text", ["histogram", "stats", "components", "label"])
def test_measurements_refuse_more_pixels_than_they_can_count(huge, text):
    with pytest.raises(ValueError, match=r"fewer than 2\^32 pixels"):
        pl.Pipeline(text)(huge)


def test_a_histogram_of_just_fewer(run, huge):
    image = huge[-65_000:]
    corner = np.bincount(huge[-CORNER:, -CORNER:].ravel(), minlength=256)
    corner[90] += image.size - CORNER**2
    assert_same(run("histogram", image)[:, 0], corner.astype("uint32"))


@pytest.mark.parametrize("rows", [33_000, 65_000])
def test_a_component_of_over_2_to_the_31_pixels(run, request, huge, rows):
    reserved = 8 * rows * SIDE
    if "cpu" in request.node.name and reserved > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        pytest.skip(f"the system would not reserve {reserved / 1e9:.0f} GB")
    table = run("add(1) | components(limit=9)", huge[-rows:], out=np.empty((9, 7)))
    assert pl.trimmed(table).tolist() == [[rows * SIDE, 0, 0, SIDE, rows, (SIDE - 1) / 2, (rows - 1) / 2]]


@pytest.mark.parametrize(
    "text", ["gaussian(size=5) | canny(20, 60)", "open | box(5)", "threshold(128) | label", "flip(y)"]
)
def test_2100000_rows(run, text):
    image = noise((2_100_000, 3))
    result = run(text, image)
    assert_same(result, pl.Pipeline(text, device="cpu", threads=1)(image))
    if "label" not in text and "canny" not in text:
        last = pl.Pipeline(text, device="cpu")(image[:99] if "flip" in text else image[-99:])
        assert_same(result[-50:], last[-50:])


def test_70000_boxes(run):
    image = scene((480, 640, 3))
    boxes = np.random.default_rng(0).integers(1, 400, (70_000, 4))
    text = "gray | regions(24, 24) | orientation_histogram"
    parts = [pl.Pipeline(text, device="cpu")(image, boxes=part) for part in np.split(boxes, 70)]
    assert_same(run(text, image, boxes=boxes), np.concatenate(parts))
