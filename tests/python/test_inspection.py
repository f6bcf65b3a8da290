"""The inspection operators and whole jobs, against cv2, NumPy and SciPy."""

import json
import math

import cv2
import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import pixlane as pl
from helpers import assert_same, command, noise, scene
from pixlane.dask import apply

GRAY = scene((150, 211))
MASK = pl.Pipeline("gaussian(sigma=2) > 128")(noise((150, 211)))


@pytest.mark.parametrize("size", [(1, 2), (7, 5), (40, 90), (150, 211)])
def test_scores_are_opencvs(size):
    image = noise(GRAY.shape) // 2 + GRAY // 2
    template = image[-size[0] :, -size[1] :]
    scores = pl.match_template(image, template)
    assert scores[-1, -1] == 1
    if size != (1, 2):
        np.testing.assert_allclose(scores, cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED), atol=2e-4)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_the_sums_of_the_largest_template_are_exact(dtype):
    top = np.iinfo(dtype).max
    image = np.where(noise((1026, 1027)) < 2, 0, top).astype(dtype)
    image[0] = 0
    template = image[1:1025, 2:1026]
    scores = pl.match_template(image, template)
    t = template.astype("int64") - (top + 1) // 2

    def spread(a, b):
        return float(t.size) * float((a * b).sum()) - float(a.sum()) * float(b.sum())

    for y, x in np.ndindex(scores.shape):
        window = image[y : y + 1024, x : x + 1024].astype("int64") - (top + 1) // 2
        assert scores[y, x] == np.float32(spread(window, t) / math.sqrt(spread(window, window) * spread(t, t)))


def test_flat_templates_and_windows_score_0():
    assert not pl.match_template(GRAY, np.full((5, 5), 9, "uint8")).any()
    assert not pl.match_template(np.full_like(GRAY, 200), GRAY[:20, :20]).any()


def test_each_frame_may_have_its_own_template():
    templates = [GRAY[10:30, 20:50], GRAY[70:75, 5:100]]
    peaks = pl.Pipeline("match_template(in0, in1) | peak")(GRAY, templates)
    assert [each[0, 2:].tolist() for each in peaks] == [[1, 20, 10], [1, 5, 70]]


def test_the_peak_of_a_paraboloid_is_its_top():
    y, x = np.mgrid[:20, :30]
    bowl = np.float32(100 - (x - 11.25) ** 2 - 2 * (y - 6.625) ** 2)
    bowl[0, 0] = np.nan
    assert pl.peak(bowl).tolist() == [[11.25, 6.625, bowl[7, 11], 11, 7]]
    assert pl.peak(bowl[:5, 12:]).tolist() == [[0, 4, bowl[4, 12], 0, 4]]


@pytest.mark.parametrize("method", ["mean", "sum", "min", "max"])
@pytest.mark.parametrize("axis", [0, 1])
def test_projections_are_numpys(axis, method):
    image = noise((70, 90, 3), "int16")
    expected = getattr(image, method)(axis, keepdims=True)
    assert_same(pl.project(image, "xy"[axis], method), expected.astype({"mean": "f4", "sum": "i4"}.get(method, "i2")))


def test_distances_are_scipys():
    one_zero = np.full((300, 700), 9, "uint8")
    one_zero[290, 3] = 0
    for mask in (MASK, one_zero):
        assert_same(pl.distance(mask), np.float32(ndimage.distance_transform_edt(mask)))
    assert np.isposinf(pl.distance(one_zero[:200])).all()


def test_distances_reach_across_the_longest_side():
    mask = np.ones((2, 32767), "uint8")
    mask[0, 0] = 0
    expected = np.sqrt(np.float32(np.arange(32767) ** 2 + np.arange(2)[:, None]))
    assert_same(pl.distance(mask), expected)
    assert_same(pl.distance(mask[::-1, ::-1].T), expected[::-1, ::-1].T)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_holes_are_scipys(connectivity):
    filled = ndimage.binary_fill_holes(MASK, np.ones((3, 3)) if connectivity == 8 else None)
    assert filled.sum() > (MASK > 0).sum()
    assert_same(pl.fill_holes(MASK, connectivity), np.uint8(filled) * 255)


def test_properties_are_those_of_moments_and_contours():
    image = noise(MASK.shape, "float32") ** 5
    table, labels = pl.component_properties(MASK, image), pl.label(MASK)
    assert_same(table[:, :7], pl.components(MASK))
    assert len(table) > 20
    for number, row in enumerate(table, 1):
        own = np.uint8(labels == number)
        contours = cv2.findContours(own, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        m = cv2.moments(own, True)
        minor, major = 4 * np.sqrt(
            np.linalg.eigvalsh([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]).clip(0) / m["m00"]
        )
        np.testing.assert_allclose(row[8:11], [major, minor, sum(cv2.arcLength(c, True) for c in contours)], atol=1e-3)
        turn = np.exp(2j * np.radians(row[7])) * abs(m["mu20"] - m["mu02"] + 2j * m["mu11"])
        assert turn == pytest.approx(m["mu20"] - m["mu02"] + 2j * m["mu11"], rel=1e-5, abs=1e-5)
        samples = np.float64(image[own > 0])
        expected = [math.fsum(samples) / len(samples), samples.min(), samples.max(), math.fsum(samples)]
        np.testing.assert_allclose(row[11:], expected, rtol=1e-15)


def test_new_columns_leave_names_alone_beside_components():
    bound = pl.Pipeline("perimeter = 30; orientation = 9; components | keep(area > perimeter + orientation)")
    assert_same(bound(MASK), pl.Pipeline("components | keep(area > 39)")(MASK))
    assert_same(pl.Pipeline("distance = box(3); peak = 7; distance | add(peak)")(GRAY), pl.add(pl.box(GRAY, 3), 7))


def test_boxes_are_opencvs_rectangles():
    image, boxes = scene((150, 211, 3)), np.array([[5, 6, 40, 30], [-9, 100, 30, 90], [200, 3, 1, 1]], "int32")
    expected = image.copy()
    for box in boxes.tolist():
        cv2.rectangle(expected, box, (0, 255, 0))
    assert_same(pl.draw_boxes(image, boxes), expected)
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    assert_same(pl.Pipeline("draw_boxes(in, param(b), format=xyxy)")(image, params={"b": corners}), expected)
    found = pl.Pipeline("draw_boxes(in0, components(in1))")(image, MASK)
    assert_same(found, pl.draw_boxes(image, pl.components(MASK)[:, 1:5]))


def test_labels_go_through_lut():
    labels = pl.label(MASK)
    table = np.arange(20)[::-1] * 100_000
    assert_same(pl.lut(labels, table), np.uint32(table[labels.clip(0, 19)]))
    assert_same(pl.lut(labels + np.uint32(1 << 20), [3, 4], type="u8"), np.full(MASK.shape, 4, "uint8"))


def test_a_gradient_is_measured_and_filtered():
    slope = pl.sobel(GRAY, "x")
    expected = [slope.size, slope.min(), slope.max(), slope.mean(), slope.std()]
    np.testing.assert_allclose(pl.Pipeline("sobel(x) | stats")(GRAY)[0], expected, rtol=1e-12)
    assert_same(pl.histogram(slope)[:, 0], np.uint32(np.histogram(slope, 256, (-32768, 32768))[0]))
    assert_same(pl.histogram(slope, 8, -4, 4)[:, 0], np.uint32([(slope == k).sum() for k in range(-4, 4)]))
    assert pl.otsu(np.int16([[-900, -899, -20, -19]])) == -899
    assert_same(pl.erode(slope, 5), cv2.erode(slope, np.ones((5, 5))))
    assert_same(pl.box(slope, 5), cv2.blur(slope, (5, 5)))


@pytest.mark.usefixtures("in_an_empty_folder")
def test_the_command_names_the_columns():
    pl.write("gray.png", GRAY)
    pl.write("part.png", GRAY[40:60, 70:99])
    text = "component_properties(in > 128, in) | keep(perimeter > 40)"
    rows = json.loads(command("run", text, "gray.png", "--json").stdout)
    assert rows
    assert all(row["perimeter"] > 40 and row["intensity_sum"] > 128 * row["area"] for row in rows)
    command("run", "match_template(in0, in1) | peak", "gray.png", "--in1", "part.png", "-o", "peak.csv")
    assert np.genfromtxt("peak.csv", delimiter=",", names=True)[["value", "pixel_x", "pixel_y"]].tolist() == (1, 70, 40)
    command("run", "project(y)", "gray.png", "-o", "rows.npy", "--max-pixels", 10_000)
    assert_same(np.load("rows.npy"), pl.project(GRAY, "y"))


def test_dask_takes_whole_frames_and_cuts_rows_for_a_projection():
    frames = np.stack([MASK, MASK[::-1], ~MASK])
    for text in ("fill_holes | distance", "project(x)", "draw_boxes(in, components)", "peak"):
        lazy = apply(text, da.from_array(frames, (2, -1, -1)), layout="frames")
        assert_same(lazy.compute(), pl.Pipeline(text)(pl.view(frames, layout="frames")))
    assert_same(apply("box(3) | project(y)", da.from_array(GRAY, 60)).compute(), pl.project(pl.box(GRAY, 3), "y"))
    with pytest.raises(pl.ArgumentError, match="distance needs the whole image"):
        apply("distance", da.from_array(MASK, 60))


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        ("match_template(in0, in1)", (GRAY[:9], GRAY[:10, :4]), "template is 4x10, and does not fit in .* 211x9"),
        ("match_template(in, in)", (np.zeros((1025, 1024), "uint8"),), "at most 2\\^20 pixels"),
        ("match_template(in, u16(in))", (GRAY,), "the image is u8 and the template u16"),
        ("peak", (scene((9, 9, 3)),), "add gray"),
        ("distance", (np.zeros((1, 32768), "uint8"),), "at most 32767 pixels"),
        ("component_properties(in, in)", (np.zeros((65536, 1), "uint8"),), "at most 65535 pixels"),
        ("project(y)", (np.zeros((1, 2**20 + 1), "uint8"),), "a row may have at most"),
        ("field(components, perimeter)", (MASK,), "a column of component_properties"),
        ("draw_boxes(in, in)", (GRAY,), "rows of 4 numbers, not of 211"),
        ("draw_boxes(in, components, [1, 2])", (GRAY,), "color has 2 numbers"),
    ],
)
def test_bad_input_is_refused(text, inputs, message):
    with pytest.raises(pl.Error, match=message):
        pl.Pipeline(text)(*inputs)
