"""Colour spaces, YUV, contrast and denoising against OpenCV, and the jobs of bench/vision_jobs.py."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import pixlane as pl
from helpers import assert_same, linux_only, noise, scene

# A third of all colours, in rows that are whole vectors for OpenCV.
COLOURS = np.uint8(np.indices((256, 256, 86)).reshape(3, -1, 256).transpose(1, 2, 0) * [1, 1, 3])


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype("float64") - b).max()


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("hsv", "RGB2HSV"),
        pytest.param("from_hsv", "HSV2RGB", marks=linux_only("OpenCV, which fuses multiplies and adds")),
        ("lab", "RGB2Lab"),
        ("from_lab", "Lab2RGB"),
    ],
)
def test_colour_spaces_have_opencvs_bytes(name, code):
    assert_same(getattr(pl, name)(COLOURS), cv2.cvtColor(COLOURS, getattr(cv2, f"COLOR_{code}")))


def test_floats_have_opencvs_units_and_come_back():
    rgb = noise((60, 70, 3)) / np.float32(255)
    assert distance(pl.hsv(rgb), cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)) < 1e-3
    # OpenCV interpolates in a coarse table.
    assert distance(pl.lab(rgb), cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)) < 0.5
    assert distance(pl.lab(np.float32([[[1, 0, 0]]])), np.array([[[53.24, 80.09, 67.2]]])) < 0.01
    assert distance(pl.from_hsv(pl.hsv(rgb)), rgb) < 1e-5
    assert distance(pl.from_lab(pl.lab(rgb)), rgb) < 1e-4


@pytest.mark.parametrize("height", [48, 50])
def test_yuv_for_an_encoder_has_opencvs_bytes(height):
    bgr = noise((height, 70, 3))
    planar = pl.to_i420(pl.view(bgr, format="bgr"))
    assert_same(planar, cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420))
    paired = pl.to_nv12(pl.view(bgr, format="bgr"))
    assert_same(pl.rgb(pl.view(paired, format="nv12")), pl.rgb(pl.view(planar, format="i420")))
    with pytest.raises(pl.ArgumentError, match="even sides, not 69x"):
        pl.to_nv12(bgr[:, 1:])


@pytest.mark.parametrize("matrix", ["bt601", "bt709", "bt2020"])
@pytest.mark.parametrize("span", ["limited", "full"])
def test_each_standard_comes_back_from_yuv(matrix, span):
    rgb = noise((20, 30, 3)).repeat(2, 0).repeat(2, 1)
    nv12 = pl.to_nv12(rgb, matrix, span, "mean")
    assert distance(pl.rgb(pl.view(nv12, format="nv12"), matrix, span), rgb) <= 2
    wide = pl.rgb(pl.view(nv12 * np.uint16(256), format="p010"), matrix, span)
    assert distance(wide / 257, rgb) <= 2.5


def test_uyvy_and_nv21_have_opencvs_bytes():
    packed, planes = noise((30, 40, 2)), noise((45, 40))
    assert_same(pl.rgb(pl.view(packed, format="uyvy")), cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_UYVY))
    assert_same(pl.gray(pl.view(packed, format="uyvy")), packed[..., 1])
    assert_same(pl.rgb(pl.view(planes, format="nv21")), cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_NV21))


def test_an_odd_size_is_the_corner_of_an_even_one():
    planes = noise((45, 40))
    odd = pl.view(planes[:29, :39], format="nv12", chroma=planes[30:])
    assert_same(pl.rgb(odd), pl.rgb(pl.view(planes, format="nv12"))[:29, :39])
    with pytest.raises(pl.ArgumentError, match="give each plane"):
        pl.rgb(pl.view(planes[:, :39], format="nv12"))


@pytest.mark.parametrize("shape", [(240, 320), (243, 320), (101, 77)])
def test_contrast_has_opencvs_bytes(shape):
    image = scene(shape) // 3 + 40
    assert_same(pl.equalize(image), cv2.equalizeHist(image))
    for clip, tiles in [(2, (8, 8)), (40, (3, 5)), (0, (1, 1))]:
        for each in (image, image * np.uint16(99) + noise(shape) // 4):
            assert_same(pl.clahe(each, clip, tiles), cv2.createCLAHE(clip, tiles).apply(each))


def test_a_flat_image_is_not_equalized():
    assert (pl.equalize(np.full((5, 5), 77, "uint8")) == 77).all()


@pytest.mark.parametrize("size", [7, 13, 15, 51, 255])
def test_large_medians_have_opencvs_bytes(size):
    image = np.hstack([scene((70, 300, 3)), noise((70, 150, 3))])
    assert_same(pl.median(image, size), cv2.medianBlur(image, size))


@pytest.mark.parametrize("dtype", ["uint16", "int16", "float32"])
def test_medians_of_other_types_are_scipys(dtype):
    image = noise((50, 300), dtype)
    assert_same(pl.median(image, 19), ndimage.median_filter(image, 19, mode="nearest"))


@pytest.mark.parametrize("channels", [(), (3,)])
def test_bilateral_is_within_a_level_of_opencv(channels):
    image = scene((70, 150, *channels))
    assert distance(pl.bilateral(image, 75, 75, 9), cv2.bilateralFilter(image, 9, 75, 75)) <= 1
    assert distance(pl.bilateral(image, 20, 3), cv2.bilateralFilter(image, 0, 20, 3)) <= 1


def test_bilateral_weights_are_as_near_as_stated():
    far = np.linspace(0.01, 5, 999, dtype="float32")
    image = np.zeros((3, 3 * len(far)), "float32")
    image[1, 0::3] = far
    weight = np.exp(-(np.float64(far) ** 2) / 2)
    np.testing.assert_allclose(pl.bilateral(image, 1, 1e6, 3)[1, 1::3], far * weight / (4 + weight), rtol=6e-6)


def test_clip_and_sigma_color_may_be_params():
    image = scene((70, 90))
    assert_same(pl.Pipeline("clahe(param(c))")(image, params={"c": 2.5}), pl.clahe(image, 2.5))
    assert_same(pl.Pipeline("bilateral(param(s), 2)")(image, params={"s": 17.3}), pl.bilateral(image, 17.3, 2))
