"""YUV, packed samples and a network's floats, against OpenCV and NumPy."""

import pickle

import cv2
import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, noise

NV12 = noise((60, 86))


@pytest.mark.parametrize("name", ["nv12", "i420", "yuyv"])
def test_yuv_gives_opencvs_bytes(name):
    frame = noise((400, 860, 2) if name == "yuyv" else (600, 860))
    view = pl.view(frame, format=name)
    assert_same(pl.rgb(view), cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{name.upper()}")))
    assert_same(pl.gray(view), cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2GRAY_{name.upper()}")))


@pytest.mark.parametrize(("matrix", "red", "blue"), [("bt601", 0.299, 0.114), ("bt709", 0.2126, 0.0722)])
@pytest.mark.parametrize(("range", "black", "white", "swing"), [("limited", 16, 235, 224), ("full", 0, 255, 255)])
def test_each_standard_is_within_a_level(matrix, red, blue, range, black, white, swing):
    y = np.maximum(NV12[:40] - float(black), 0) / (white - black)
    u, v = ((NV12[40:, k::2].repeat(2, 0).repeat(2, 1) - 128.0) / swing for k in (0, 1))
    r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
    expected = np.clip(255 * np.dstack([r, (y - red * r - blue * b) / (1 - red - blue), b]), 0, 255)
    assert np.abs(pl.rgb(pl.view(NV12, format="nv12"), matrix, range) - expected).max() < 0.8


@pytest.mark.parametrize("name", ["nv12", "i420"])
def test_yuv_rows_may_have_gaps_or_run_upwards(name):
    for rows in (np.pad(NV12, ((0, 0), (4, 6)))[:, 4:-6], NV12[::-1]):
        assert_same(pl.rgb(pl.view(rows, format=name)), pl.rgb(pl.view(rows.copy(), format=name)))


def test_genicams_yuv_has_the_full_range():
    view = pl.view(np.uint8([[10, 128, 240, 128]]), format="YUV422_8")
    assert pl.rgb(view).tolist() == [[[10] * 3, [240] * 3]]
    assert pl.gray(view).tolist() == [[10, 240]]
    rows = NV12[:, :84]
    assert_same(pl.rgb(pl.view(rows, format="YUV422_8")), pl.rgb(pl.view(rows, format="yuyv"), range="full"))


def test_a_view_knows_genicams_names_and_pickles():
    names = {"Mono8": "gray", "BayerGB8": "gray", "BGR8": "bgr", "yuyv422": "yuyv", "array": "array", None: None}
    assert {name: pl.view(NV12, format=name).format for name in names} == names
    view = pl.view(NV12[:40], format="nv12", chroma=NV12[40:])
    assert repr(view) == "<pixlane.View (40, 86) format=nv12 layout=hwc>"
    assert_same(pl.rgb(pickle.loads(pickle.dumps(view))), pl.rgb(view))


def test_planes_may_lie_apart_and_frames_be_a_batch():
    expected = pl.rgb(pl.view(NV12, format="nv12"))
    luma, chroma = np.pad(NV12[:40], ((0, 0), (0, 10)))[:, :86], NV12[40:].reshape(20, 43, 2)
    assert_same(pl.rgb(pl.view(luma, format="nv12", chroma=chroma)), expected)
    assert_same(pl.rgb(pl.view(luma, format="i420", chroma=(chroma[..., 0].copy(), chroma[..., 1].copy()))), expected)
    assert_same(pl.rgb(pl.view([NV12[::-1], NV12], format="nv12"))[1], expected)
    assert_same(pl.rgb(pl.view(np.stack([NV12, NV12])[..., None], format="nv12"))[1], expected)
    assert_same(next(pl.Pipeline("rgb").map([pl.view(NV12, format="nv12")])), expected)


@pytest.mark.parametrize(
    ("name", "row", "samples"),
    [
        ("Mono12p", [0x23, 0x61, 0x45], [0x123, 0x456]),
        ("BayerRG12p", [0x23, 0x61, 0x45], [0x123, 0x456]),
        ("Mono12Packed", [0x12, 0x63, 0x45], [0x123, 0x456]),
        ("Mono10Packed", [0xFF, 0x21, 0x01], [0x3FD, 0x006]),
        ("Mono10p", [0x01, 0x08, 0x30, 0xC0, 0xFF], [1, 2, 3, 0x3FF]),
    ],
)
def test_packed_samples_follow_genicam(name, row, samples):
    data, expected = np.tile(np.uint8(row), (3, 50)), np.tile(np.uint16(samples), (3, 50))
    assert_same(pl.add(pl.view(data, format=name), 1), expected + 1)
    if name.startswith("Mono"):
        assert_same(pl.unpack(data, name), expected)


@pytest.mark.parametrize("window", [0, 2])
def test_an_accumulator_unpacks_its_frames(window):
    frames = [noise((5, 90), seed=seed) for seed in range(4)]
    accumulator = pl.Accumulator(window=window)
    for frame in frames:
        accumulator.add(pl.view(frame, format="Mono12p"))
    assert_same(accumulator.mean(), pl.mean_frames([pl.unpack(frame, "Mono12p") for frame in frames[-window:]]))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: pl.gaussian(pl.view(NV12, format="nv12"), size=3), "add rgb or gray"),
        (lambda: pl.rgb(pl.view(NV12[:59], format="nv12")), "three rows for each two"),
        (lambda: pl.rgb(pl.view(NV12[:, :85], format="nv12")), "multiple of 2"),
        (lambda: pl.rgb(pl.view(NV12[:40], format="nv12", chroma=NV12[41:])), "plane 1 .* 20 rows of 86 bytes"),
        (lambda: pl.unpack(pl.view(NV12, format="Mono12p")), "multiple of 3 bytes"),
        (lambda: pl.unpack(NV12, "Mono10p"), "multiple of 5 bytes"),
        (lambda: pl.Accumulator().add(pl.view(NV12, format="nv12")), "through rgb or gray"),
        (lambda: pl.rgb(noise((4, 4, 3)), "bt709"), "are for YUV, not rgb"),
        (lambda: pl.view(NV12, format="BayerRG12"), "give its samples as u16"),
        (lambda: pl.write("a.tif", noise((10, 48, 64), "uint16")), "for a stack of gray frames"),
        (lambda: pl.normalize_blocks(pl.orientation_histogram(NV12)), "format='array'"),
        (lambda: pl.warp(NV12, "sharpen"), r"\]\], not sharpen"),
        (lambda: pl.erode(NV12, np.ones((3, 3))), "give it as shape="),
        (lambda: pl.remap(NV12, NV12, NV12), "dstack"),
        (lambda: pl.multiply(noise((60, 86, 3)), noise((60, 86, 4))), "one is rgba and the other rgb"),
        (lambda: pl.greater(NV12, pl.otsu(NV12)), "give a level as a number"),
        (lambda: pl.threshold(pl.input(), pl.input(1)), "level cannot be an image"),
        (lambda: pl.otsu(NV12.astype("uint32")), r"convert\(f32\)"),
        (lambda: pl.label(NV12.astype("uint16")), "or threshold"),
        (lambda: pl.unpack(NV12), "give their format"),
        (lambda: pl.normalize(NV12, 123.675, 58.395), "add white=1"),
        (lambda: pl.normalize(NV12, [0.5] * 3, 1), "3 numbers, and the image 1"),
        (lambda: pl.Pipeline("channels_first | gray")(NV12), "must be the last"),
        (lambda: pl.gaussian(NV12.astype("float16"), size=3), r"convert\(f32\)"),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises(pl.Error, match=words):
        call()


def test_f16_rounds_as_numpy_does():
    halves = np.arange(65536, dtype="uint16").view("float16").reshape(256, 256)
    with np.errstate(invalid="ignore", over="ignore"):
        floats = halves.astype("float32")
        assert_same(pl.convert(halves, "float32"), floats)
        for ulps in (0xFFF, 0x1000, 0x1001):
            near = (floats.view("uint32") + np.uint32(ulps)).view("float32")
            assert_same(pl.convert(near, np.float16), near.astype("float16"))


def test_channels_first_shapes():
    image = noise((20, 30, 3))
    tensor = pl.Pipeline("normalize(0.5, 0.25) | channels_first")
    expected = (image.transpose(2, 0, 1) / 255 - 0.5) / 0.25
    assert tensor(image).flags.c_contiguous
    np.testing.assert_allclose(tensor(image), expected, atol=1e-6)
    assert_same(tensor(np.stack([image, image]))[1], tensor(image, out=np.empty((3, 20, 30), "float32")))
    assert_same(tensor(image[..., 1]), tensor(image)[1:2])
    patches = pl.Pipeline("regions(8, 6) | channels_first")(image, boxes=[[2, 3, 8, 6], [0, 0, 8, 6]])
    assert_same(patches, np.stack([image[3:9, 2:10], image[:6, :8]]).transpose(0, 3, 1, 2))
