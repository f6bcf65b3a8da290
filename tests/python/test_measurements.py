"""Histograms, statistics and components, against OpenCV, NumPy and SciPy."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import ndimage

import pixlane as pl
from helpers import assert_same, command, noise, samples, scene


@pytest.mark.parametrize(
    ("dtype", "bins", "low", "high"), [("uint8", 256, 0, 256), ("uint16", 49, 0, 49 * 1001), ("float32", 10, 0, 200)]
)
def test_histogram(dtype, bins, low, high):
    image = noise((300, 401, 3), dtype)
    inside = [channel[channel < high] for channel in np.moveaxis(image, 2, 0)]
    expected = np.column_stack([np.histogram(each.astype("float64"), bins, (low, high))[0] for each in inside])
    assert_same(pl.histogram(image, bins, low, high), expected.astype("uint32"))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_stats(dtype):
    image = noise((700, 901, 3), dtype)
    expected = [np.full(3, 700 * 901), image.min((0, 1)), image.max((0, 1)), *np.squeeze(cv2.meanStdDev(image))]
    np.testing.assert_allclose(pl.stats(image), np.transpose(expected), rtol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1 << 23), (1 << 16, 100)])
@pytest.mark.parametrize(("dtype", "level"), [("uint8", 255), ("uint16", 65535)])
def test_no_sum_overflows_on_white(shape, dtype, level):
    assert pl.stats(np.full(shape, level, dtype)).tolist() == [[np.prod(shape), level, level, level, 0]]


@samples("photos")
def test_otsu_gives_opencvs_level_on_photos(path):
    image = pl.gray(pl.read(path))
    for each in (image, image * np.uint16(200) + noise(image.shape) // 2):
        level, mask = cv2.threshold(each, 0, 255, cv2.THRESH_OTSU)
        assert pl.otsu(each).item() == level
        assert_same(pl.threshold(each, "otsu"), mask.astype("uint8"))


def test_each_frame_has_its_own_level():
    frames = [scene((50, 60)), scene((40, 30), 1) // 2]
    for mask, frame in zip(pl.threshold(frames, "otsu"), frames, strict=True):
        assert_same(mask, cv2.threshold(frame, 0, 255, cv2.THRESH_OTSU)[1])


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("level", [30, 105, 150, 250])
def test_components(connectivity, level):
    mask = pl.threshold(noise((500, 777)), level)
    labels = ndimage.label(mask, ndimage.generate_binary_structure(2, connectivity // 4))[0]
    assert_same(pl.label(mask, connectivity), labels.astype("uint32"))
    _, theirs, boxes, centroids = cv2.connectedComponentsWithStats(mask, connectivity=connectivity)
    order = theirs.ravel()[np.unique(labels, return_index=True)[1][1:]]
    expected = np.hstack([boxes[:, [4, 0, 1, 2, 3]], centroids])[order]
    assert_same(pl.components(mask, connectivity, limit=100_000), expected)


def test_a_table_has_only_its_rows_and_says_when_it_is_too_short():
    dots = np.zeros((100, 100), "uint8")
    assert pl.components(dots).shape == (0, 7)
    dots[::2, ::2] = 1
    with pytest.raises(ValueError, match="needs 2500 rows, and has room for 1024; give limit=2500"):
        pl.components(dots, limit=1024)
    assert len(pl.components(dots)) == 2500
    assert [len(table) for table in pl.components(np.stack([dots[:4], dots[:4] * 0])[..., None])] == [100, 0]
    both = pl.Pipeline("label, components")(dots[:2])
    assert (both[0].max(), len(both[1])) == (50, 50)
    out = pl.components(np.eye(6, dtype="uint8"), out=np.ones((9, 7)))
    assert pl.trimmed(out).tolist() == [[6, 0, 0, 6, 6, 2.5, 2.5]]
    assert not out[1:].any()


def test_a_patch_with_too_many_components_is_an_error():
    dots = np.tile(np.uint8([[1, 0], [0, 0]]), (9, 9))
    with pytest.raises(ValueError, match="needs 16 rows"):
        pl.Pipeline("regions(8, 8) | components(limit=2)")(dots, boxes=[[1, 1, 1, 1], [0, 0, 8, 8]])
    tables = pl.Pipeline("regions(8, 8) | components")(dots, boxes=[[1, 1, 1, 1], [0, 0, 8, 8]])
    assert tables[..., 0].tolist() == [[0] * 16, [1] * 16]


def test_a_level_from_otsu_can_be_a_threshold():
    image = noise((40, 50))
    assert_same(pl.threshold(image, pl.otsu(image)), pl.threshold(image, "otsu"))


def test_tables_are_written_as_the_command_writes_them():
    pl.write("a.png", mask := pl.threshold(noise((20, 30)), 200))
    for name in ("components", "stats", "histogram"):
        table = pl.Pipeline(name)(mask)
        pl.write("t.csv", [table, np.asfortranarray(table)], columns=name)
        assert Path("t.csv").read_bytes() == command("run", name, "a.png", "a.png", "--format", "csv").stdout
        pl.write("t.npy", table)
        assert_same(np.load("t.npy"), table)
