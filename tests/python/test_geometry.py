"""The geometry operators, color_matrix and normalize_blocks against OpenCV, and against SciPy and NumPy in doubles."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import pixlane as pl
from helpers import assert_same, noise, scene

TYPES = ["uint8", "uint16", "float32"]
BORDERS = {
    "mirror": (cv2.BORDER_REFLECT_101, "mirror"),
    "reflect": (cv2.BORDER_REFLECT, "reflect"),
    "replicate": (cv2.BORDER_REPLICATE, "nearest"),
    "constant": (cv2.BORDER_CONSTANT, "grid-constant"),
}


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype("float64") - b).max()


@pytest.mark.parametrize("border", BORDERS)
def test_pad_gives_opencvs_bytes_also_when_wider_than_the_image(border):
    image = noise((5, 7, 3))
    expected = cv2.copyMakeBorder(image, 13, 2, 0, 30, BORDERS[border][0], value=(9, 9, 9))
    assert_same(pl.pad(image, 13, 2, 0, 30, border, 9), expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize(("down", "across"), [(2, 2), (3, 3), (4, 4), (1, 2), (2, 3), (6, 6), (8, 8)])
def test_area_by_whole_factors_gives_opencvs_bytes(dtype, channels, down, across):
    image = noise((20 * down, 50 * across, *channels), dtype)
    assert_same(pl.resize(image, 50, 20, "area"), cv2.resize(image, (50, 20), interpolation=cv2.INTER_AREA))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("size", [(37, 29), (7, 50), (1, 1), (131, 77)])
def test_area_is_the_mean_of_what_a_pixel_covers(dtype, size):
    image, (width, height) = noise((50, 60), dtype), size
    exact = image.repeat(height, 0).repeat(width, 1).reshape(height, 50, width, 60).mean((1, 3), dtype="float64")
    bound = {"uint8": 0.501, "uint16": 0.55, "float32": 0.001}[dtype]
    assert distance(pl.resize(image, width, height, "area"), exact) <= bound


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("border", BORDERS)
def test_remap_is_near_exact_interpolation(dtype, border):
    image = noise((30, 40), dtype)
    positions = np.random.default_rng(1).uniform(-20, 60, (50, 70, 2)).astype("float32")
    mode = BORDERS[border][1]
    exact = ndimage.map_coordinates(image.astype("float64"), positions.T[::-1], order=1, mode=mode, cval=9).T
    bound = {"uint8": 1.5, "uint16": 0.52, "float32": 0.001}[dtype]
    found = pl.remap(image, positions, border=border, value=9)
    assert distance(found, exact) <= bound
    if dtype == "uint8":
        assert distance(found, np.rint(exact)) <= 1
    nearest = cv2.remap(image, positions, None, cv2.INTER_NEAREST, borderMode=BORDERS[border][0], borderValue=9)
    assert_same(pl.remap(image, positions, "nearest", border, 9), nearest)


def test_one_map_serves_a_batch_of_any_sizes():
    frames = [noise((30, 40, 3)), noise((9, 70, 3), seed=1)]
    positions = np.dstack(np.meshgrid(np.arange(3, 23), np.arange(2, 8))).astype("float32")
    for result, frame in zip(pl.remap(frames, positions), frames, strict=True):
        assert_same(result, frame[2:8, 3:23])


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(
    "matrix", [[[0.9, 0.4, -9], [-0.3, 1.1, 20]], [[1.2, 0.1, 3], [0, 0.9, -4], [0.002, 0.001, 1]]]
)
def test_warp_is_within_a_level_of_opencv(matrix, inverse):
    # Before version 5 OpenCV rounds positions to 32nds, which shows at sharp edges.
    image = pl.gaussian(scene((90, 120, 3)), sigma=4)
    theirs = cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP * inverse
    expected = theirs(image, np.array(matrix), (100, 70), flags=flags, borderMode=cv2.BORDER_REFLECT_101)
    assert distance(pl.warp(image, matrix, 100, 70, inverse=inverse, border="mirror"), expected) <= 1


@pytest.mark.parametrize("dtype", TYPES)
def test_color_matrix_is_near_exact_and_honours_bgr(dtype):
    image, matrix = noise((20, 70, 3), dtype), np.random.default_rng(1).uniform(-0.2, 0.9, (3, 4))
    exact = image @ matrix[:, :3].T + matrix[:, 3]
    found = pl.color_matrix(image, matrix)
    if dtype != "float32":
        exact = exact.clip(0, np.iinfo(dtype).max)
    assert distance(found, exact) <= (0.001 if dtype == "float32" else 0.52)
    assert_same(pl.color_matrix(pl.view(image[..., ::-1], format="bgr"), matrix), found[..., ::-1])


def test_blocks_are_l2_hys():
    image = scene((70, 90))
    image[:24, :24] = 0
    windows = np.lib.stride_tricks.sliding_window_view(
        pl.orientation_histogram(image).astype("float64"), (2, 2), (0, 1)
    )
    blocks = np.moveaxis(windows, 2, -1).reshape(7, 10, 36)

    def unit(values):
        return values / np.sqrt((values**2).sum(-1, keepdims=True) + 1e-10)

    found = pl.Pipeline("orientation_histogram | normalize_blocks")(image)
    assert distance(found, unit(np.minimum(unit(blocks), 0.2))) < 1e-6
    assert not found[0, 0].any()


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("crop(1, 0, 30, 20)", ValueError, "reaches to 31x20, past the image's edge"),
        ("warp([[1, 2, 3], [2, 4, 6]])", ValueError, "no inverse"),
        ("warp([[1, 0], [0, 1]])", ValueError, "2x3 or 3x3, not 2x2"),
        ("remap(in, in)", TypeError, "two channels of f32, not 3 of u8"),
        ("select_channels([3])", TypeError, "rgb has no channel 3"),
        ("select_channels([0.5])", ValueError, "0 to 3, not 0.5"),
        ("color_matrix([[1, 2]])", TypeError, "a row has 3 weights"),
        ("convert(f32) | normalize_blocks", TypeError, "add orientation_histogram"),
    ],
)
def test_a_wrong_call_names_its_fault(text, error, message):
    with pytest.raises(error, match=message):
        pl.Pipeline(text)(noise((20, 30, 3)))
