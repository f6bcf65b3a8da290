"""The methods and fits of resize and regions, against Pillow, OpenCV and the rules of those who use them."""

import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import pixlane as pl
from helpers import assert_same, noise, scene

PILLOW = {"linear": Image.BILINEAR, "area": Image.BOX, "cubic": Image.BICUBIC, "lanczos": Image.LANCZOS}
SIZES = [(224, 224), (31, 97), (1, 1), (400, 130), (173, 3), (700, 333)]
SHAPES = [(480, 640), (333, 500), (501, 375), (224, 224), (1080, 1920), (37, 1000), (65, 64)]


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype("float64") - b).max()


@pytest.mark.parametrize("method", PILLOW)
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_antialiasing_has_pillows_bytes(method, channels):
    image = noise((130, 173, *channels))
    for size in SIZES:
        ours = pl.resize(image, *size, method, antialias=True, alpha=channels in ((2,), (4,)))
        assert_same(ours, np.asarray(Image.fromarray(image).resize(size, PILLOW[method])))


def test_antialiased_floats_are_near_pillows():
    image = noise((130, 173), "float32")
    for method, theirs in PILLOW.items():
        expected = np.asarray(Image.fromarray(image).resize((50, 200), theirs))
        assert distance(pl.resize(image, 50, 200, method, antialias=True), expected) < 2e-4


@pytest.mark.parametrize(("method", "theirs"), [("cubic", cv2.INTER_CUBIC), ("lanczos", cv2.INTER_LANCZOS4)])
@pytest.mark.parametrize(("dtype", "within"), [("uint8", 1), ("int16", 4), ("float32", 0.02)])
def test_without_antialiasing_they_are_opencvs(method, theirs, dtype, within):
    image = noise((130, 173, 3), dtype)
    for size in SIZES:
        assert distance(pl.resize(image, *size, method), cv2.resize(image, size, interpolation=theirs)) <= within


def test_cubic_warps_are_opencvs():
    image, matrix = scene((90, 120, 3)), cv2.getRotationMatrix2D((60, 45), 20, 1.3)
    expected = cv2.warpAffine(image, matrix, (120, 90), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    assert distance(pl.warp(image, matrix, method="cubic", border="replicate"), expected) <= 1


def test_a_batch_of_mixed_sizes_is_letterboxed_cropped_and_fitted():
    frames = [noise((*shape, 3)) for shape in SHAPES]
    padded = pl.Pipeline("resize(320, 256, fit=pad, value=[114, 0, 9])")(frames)
    inside = pl.Pipeline("resize(320, 256, fit=inside)")(frames)
    covered = pl.Pipeline("resize(224, 224, cubic, fit=cover, antialias=true)")(frames)
    for i, frame in enumerate(frames):
        h, w = frame.shape[:2]
        ratio = min(256 / h, 320 / w)
        small = cv2.resize(frame, (round(w * ratio), round(h * ratio)), interpolation=cv2.INTER_LINEAR_EXACT)
        assert_same(inside[i], small)
        rows, columns = 256 - small.shape[0], 320 - small.shape[1]
        margins = rows // 2, rows - rows // 2, columns // 2, columns - columns // 2
        assert_same(padded[i], cv2.copyMakeBorder(small, *margins, cv2.BORDER_CONSTANT, value=(114, 0, 9)))
        nw, nh = (224, int(224 * h / w)) if w <= h else (int(224 * w / h), 224)
        y, x = round((nh - 224) / 2), round((nw - 224) / 2)
        whole = np.asarray(Image.fromarray(frame).resize((nw, nh), Image.BICUBIC))
        assert_same(covered[i], whole[y : y + 224, x : x + 224])


@pytest.mark.parametrize(
    ("text", "shape"),
    [("resize(100)", (75, 100)), ("resize(height=50)", (50, 67)), ("resize(scale=0.125)", (4, 5))],
)
def test_one_number_keeps_the_aspect_ratio(text, shape):
    pipeline = pl.Pipeline(text)
    assert pipeline(noise((30, 40))).shape == shape
    assert pickle.loads(pickle.dumps(pipeline)) == pipeline


@pytest.mark.parametrize("fit", ["stretch", "pad", "cover", "height"])
@pytest.mark.parametrize("how", ["linear", "nearest", "cubic", "lanczos, antialias=true"])
def test_a_patch_is_its_resized_crop(fit, how):
    image, boxes = noise((200, 300, 3)), np.float32([[10, 20, 250, 60], [100, 3, 17, 150], [5, 5, 9, 7]])
    arguments = f"64, 48, method={how}, fit={fit}, value=114"
    patches = pl.Pipeline(f"regions({arguments})")(image, boxes=boxes)
    for patch, (x, y, w, h) in zip(patches, boxes.astype(int), strict=True):
        assert_same(patch, pl.Pipeline(f"resize({arguments})")(image[y : y + h, x : x + w]))


def test_alpha_keeps_hidden_colours_out():
    image = np.zeros((8, 8, 4), "uint8")
    image[:, 0::2], image[:, 1::2] = (200, 10, 0, 255), (0, 255, 255, 0)
    assert pl.resize(image, 2, 2, "area", alpha=True)[0, 0].tolist() == [200, 10, 0, 128]


@pytest.mark.parametrize("fit", ["pad", "cover", "inside", "stretch"])
def test_boxes_go_back_to_the_frame(fit):
    frame = np.zeros((300, 800), "uint8")
    frame[100:220, 330:470] = 255
    x, y, w, h = cv2.boundingRect(pl.resize(frame, 320, 320, fit=fit) // 128)
    found = pl.boxes_in_frame([[x, y, x + w, y + h, 0.9, 7]], frame.shape, 320, 320, fit)
    np.testing.assert_allclose(found, [[330, 100, 470, 220, 0.9, 7]], atol=1.3)
    sized = pl.boxes_in_frame(np.float32([x, y, w, h]), frame.shape, 320, 320, fit, "xywh")
    np.testing.assert_allclose(sized, [330, 100, 140, 120], atol=2.6)


def test_boxes_are_cut_to_the_frame():
    assert pl.boxes_in_frame([[-5, 0, 640, 640]], (360, 640), 640, 640).tolist() == [[0, 0, 640, 360]]
    assert pl.boxes_in_frame([], (360, 640), 640, 640).shape == (0, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("resize(scale=0.001)", "400x3 would become 0x0"),
        ("resize(20, 20, fit=pad)", "400x3 would become 20x0"),
        ("resize(scale=1e7)", "more than 2"),
        ("resize(scale=0)", "must be positive"),
        ("resize(20, scale=2)", "not both"),
        ("resize(20, fit=cover)", "needs a width and a height"),
        ("resize(20, 20, alpha=true)", "needs 2 or 4 channels"),
        ("resize(20, 20, fit=height, value=[1, 2])", "value has 2 numbers"),
        ("u32(in) | resize(20, 20)", "only method=nearest"),
        ("regions(20, 20, rotated, method=lanczos)", "linear, nearest or cubic"),
        ("regions(20, 20, affine, fit=pad)", "takes no fit"),
    ],
)
def test_bad_sizes_are_refused(text, message):
    with pytest.raises(pl.Error, match=message):
        pl.Pipeline(text)(noise((3, 400, 3)))


def test_a_huge_box_is_refused_for_a_filter():
    with pytest.raises(pl.ArgumentError, match="more than 16384"):
        pl.regions(noise((9, 9)), 4, 4, method="cubic", boxes=[[0, 0, 20000, 9]])
