"""Params, measurements, found and turned boxes, and state, against NumPy and cv2."""

import pickle

import cv2
import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, noise, scene

IMAGE = scene((90, 120, 3))
FRAMES = np.stack([scene((40, 50, 3), seed) for seed in range(7)])
AVERAGE = "back = 0.75 * previous(back, first=f32(in)) + 0.25 * in; back"
TYPES = ["uint8", "uint16", "int16", "uint32", "float32"]


def averages(frames):
    back = frames[0].astype("float32")
    return np.stack([back := 0.75 * back + 0.25 * frame.astype("float32") for frame in frames])


def dots(count):
    """A row of squares of 2 pixels, and under it one of 9."""
    image = np.zeros((20, 4 * count + 12), "uint8")
    image[1:3, : 4 * count] = np.arange(4 * count) % 4 // 2 * 200
    image[8:17, 2:11] = 150
    return image


@pytest.mark.parametrize("value", [30, 30.5, np.uint8(30), np.array(30.0), np.array([30], "float32"), [30], True])
def test_a_param_is_any_kind_of_number(value):
    expected = pl.threshold(IMAGE, float(np.ravel(value)[0]))
    assert_same(pl.Pipeline("threshold(param(level, 200))")(IMAGE, params={"level": value}), expected)


def test_a_param_is_any_kind_of_array():
    table = noise((65536, 2), "uint16")[:, 0]
    image = noise((30, 40), "uint16")
    lookup = pl.Pipeline("lut(param(table))")
    for value in (table, table.astype("int64"), table.astype(">u2"), table.astype("float32"), table.tolist()):
        assert_same(lookup(image, params={"table": value}), table[image])


def test_nodes_and_text_make_the_same_pipeline_and_it_pickles():
    @pl.Pipeline
    def built(x):
        level = pl.param("level", 20, per="frame")
        back = pl.feedback(lambda back: 0.5 * back + x, first=pl.f32(x))
        return pl.threshold(x, level), back - np.mean(x, axis=(0, 1)), pl.previous(x, first=7)

    text = """back = 0.5 * previous(back, first=f32(in)) + in
              threshold(param(level, 20, per=frame)), back - mean(in), previous(in, first=7)"""
    assert built == pl.Pipeline(text) == pl.Pipeline(built.text) == pickle.loads(pickle.dumps(built))
    assert built.param_names == ["level"]
    assert built.has_state


def test_each_frame_has_its_own_shift():
    shifts = np.array([[[1, 0, k / 2], [0, 1, -k]] for k in range(len(FRAMES))])
    moved = np.stack([pl.warp(frame, shift) for frame, shift in zip(FRAMES, shifts, strict=True)])
    warp = pl.Pipeline("warp(param(matrix, per=frame))")
    assert_same(warp(FRAMES, params={"matrix": shifts}), moved)
    assert_same(np.stack(list(warp.map(FRAMES, params={"matrix": shifts}))), moved)
    assert_same(np.stack(list(warp.map(FRAMES, params=({"matrix": [each]} for each in shifts)))), moved)
    stack = pl.Pipeline("warp(param(matrix, per=frame)) | mean_frames")
    assert_same(stack(FRAMES, params={"matrix": shifts}), pl.mean_frames(moved))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "needs a value for param level"),
        ({"level": 1, "levle": 2}, "did you mean 'level'"),
        ({"level": "high"}, "param level must be real numbers"),
        ({"level": None}, "param level must be real numbers"),
        ({"level": [[1, 2], [3]]}, "param level must be numbers"),
        ({"level": []}, "param level"),
        ({"level": [1, 2]}, "param level has 2 numbers"),
        ({"level": float("inf")}, "param level: threshold: level must be finite"),
        ([1], "params must be a dict"),
    ],
)
def test_a_bad_param_is_refused_by_name_and_nothing_is_written(params, message):
    out = np.full_like(IMAGE, 7)
    with pytest.raises(pl.Error, match=message):
        pl.Pipeline("threshold(param(level))")(IMAGE, params=params, out=out)
    assert (out == 7).all()


def test_a_bound_call_reads_its_params_anew():
    gains = np.ones(3, "float32")
    call = pl.Pipeline("u8(in * param(gain))").bind(IMAGE, params={"gain": gains})
    gains[:] = 0, 1, 2
    assert_same(call(), cv2.transform(IMAGE, np.diag(gains)))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("masked", [False, True])
def test_measurements_agree_with_numpy(dtype, masked):
    image, mask = noise((61, 83, 3), dtype), noise((61, 83), seed=1) > 200
    samples = (image[mask] if masked else image.reshape(-1, 3)).astype("float64")
    keywords = {"mask": mask} if masked else {}
    for name in ("mean", "std", "sum", "min", "max"):
        result = getattr(pl, name)(image, **keywords)
        assert result.dtype == "float64"
        np.testing.assert_allclose(result.ravel(), getattr(np, name)(samples, axis=0), 1e-12)
    for q in (0, 1, 33.3, 50, 99.99, 100):
        assert_same(pl.percentile(image, q, **keywords).ravel(), np.percentile(samples, q, axis=0, method="lower"))


def test_otsu_on_floats_parts_two_modes():
    image = np.where(noise((80, 90)) > 100, 0.7, -0.2).astype("float32") + noise((80, 90), "float32") / 9000
    assert_same(pl.threshold(image, "otsu") > 0, image > 0.25)


def test_kept_rows_cut_their_own_patches():
    image = dots(5)
    parts, patches, peaks = pl.Pipeline(
        "parts = components | keep(area > 4); parts, regions(in, 3, 3, boxes=parts), regions(in, boxes=parts) | max"
    )(image)
    assert parts[:, :5].tolist() == [[81, 2, 8, 9, 9]]
    assert_same(patches.squeeze(), np.full((3, 3), 150, "uint8"))
    assert peaks.ravel().tolist() == [150]

    table = pl.components(pl.input())
    assert_same(pl.Pipeline(pl.keep(table, table["area"] > 4))(image), parts)


def test_one_noisy_frame_does_not_fail_a_batch():
    noisy = np.zeros((600, 600), "uint8")
    noisy[::2, ::2] = 1
    frames = [dots(2), noisy, dots(3)]
    assert [len(each) for each in pl.components(frames)] == [3, 90000, 4]
    assert [len(each) for each in pl.Pipeline("components | keep(area < 5)").map(frames)] == [2, 90000, 3]


def test_a_box_is_measured_at_its_own_size():
    boxes = np.array([[3, 4, 50, 60], [100, 80, 31, 24], [7, 9, 1, 1]])
    result = pl.Pipeline("regions | mean")(IMAGE, boxes=boxes)
    np.testing.assert_allclose(result.reshape(3, 3), [IMAGE[y : y + h, x : x + w].mean((0, 1)) for x, y, w, h in boxes])


def cut(format, boxes):
    return pl.regions(IMAGE.astype("float32"), 30, 20, format=format, boxes=boxes)


def test_matrices_give_the_bytes_of_warp():
    matrices = np.array([[[0.9, 0.2, -3], [-0.2, 1.1, 4], [0.002, -0.001, 1]], [[2, 0, -90], [0, 2, -170], [0, 0, 1]]])
    for format, rows in (("perspective", 3), ("affine", 2)):
        expected = np.stack([pl.warp(IMAGE.astype("float32"), each[:rows], 30, 20) for each in matrices])
        for boxes in (matrices[:, :rows], matrices[:, :rows].tolist(), matrices[:, :rows].reshape(2, -1)):
            assert_same(cut(format, boxes), expected)


def test_rotated_boxes_and_quads_agree_with_cv2():
    box = ((60.5, 40), (48, 26), 25)
    corners = np.roll(cv2.boxPoints(box), -1, 0)
    quad = corners + np.float32([[3, 1], [-2, 4], [5, 0], [0, -3]])
    patch = np.float32([[0, 0], [30, 0], [30, 20], [0, 20]])
    for result, points in ((cut("rotated", [[*box[0], *box[1], box[2]]]), corners), (cut("quad", [quad]), quad)):
        # cv2 has a pixel's centre at its whole coordinates.
        matrix = cv2.getPerspectiveTransform(points - 0.5, patch - 0.5)
        expected = cv2.warpPerspective(IMAGE.astype("float32"), matrix, (30, 20))
        assert np.abs(result[0] - expected).mean() < 0.3
    assert_same(cut("rotated", [[30, 45, 30, 20, 90]])[0], np.rot90(IMAGE[30:60, 20:40]).astype("float32"))


def test_a_batch_a_map_and_single_calls_are_consecutive_frames():
    pipeline, expected = pl.Pipeline(AVERAGE), averages(FRAMES)
    assert_same(pipeline(FRAMES), expected)
    assert_same(np.stack(list(pipeline.map(FRAMES, depth=4))), expected)
    state = pipeline.new_state()
    results = [pipeline(FRAMES[0], state=state), *pipeline(FRAMES[1:3], state=state)]
    assert_same(np.stack([*results, *pipeline.map(FRAMES[3:], state=state)]), expected)
    assert state.frames == len(FRAMES)
    assert_same(pipeline(FRAMES[1]), FRAMES[1].astype("float32"))


def test_a_map_that_must_make_room_keeps_its_frames_in_order():
    pipeline = pl.Pipeline("total = previous(total, first=0) + in; total, components | keep(area > 0)")
    frames = [dots(400) // k for k in (1, 2, 3, 4)]
    results = list(pipeline.map(frames))
    assert_same(np.stack([total for total, _ in results]), np.cumsum(frames, 0, "float32"))
    assert [len(table) for _, table in results] == [401] * 4


def test_a_frame_of_another_size_leaves_the_state_whole():
    pipeline = pl.Pipeline(AVERAGE)
    state = pipeline.new_state()
    pipeline(FRAMES[0], state=state)
    with pytest.raises(pl.ArgumentError, match="reset the state"):
        pipeline(IMAGE, state=state)
    assert_same(pipeline(FRAMES[1], state=state), averages(FRAMES)[1])
    state.reset()
    assert_same(pipeline(IMAGE, state=state), IMAGE.astype("float32"))
