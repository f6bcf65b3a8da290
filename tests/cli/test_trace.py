"""The trace command, and Pipeline.trace."""

import json
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, command, noise, scene

# Where the first stage's picture starts on a sheet, and the step to the next.
LEFT, TOP, STEP = 16, 92, 496


def labels(trace):
    return [stage.label for stage in trace.stages]


def test_each_stage_has_its_result_type_and_range():
    image = scene((48, 64, 3))
    trace = pl.Pipeline("gray | gaussian(size=5) | sobel(x)").trace(image)
    assert labels(trace) == ["in0", "gray", "gaussian(size=5)", "sobel(x)"]
    edges = pl.sobel(pl.gaussian(pl.gray(image), size=5), "x")
    assert_same(trace.stages[1].value, pl.gray(image))
    assert_same(trace.stages[3].value, edges)
    assert repr(trace).endswith(f"4. sobel(x): 64x48 gray i16, {edges.min()} to {edges.max()}")
    assert_same(pl.decode(trace._repr_png_()), trace.sheet)

    pl.write("a.png", image)
    report = command("trace", "gray | gaussian(size=5) | sobel(x)", "a.png", "-o", "sheet.png", "--json").stdout
    assert_same(pl.read("sheet.png"), trace.sheet)
    assert json.loads(report) == [{"label": stage.label, "summary": stage.summary} for stage in trace.stages]


@pytest.mark.parametrize(
    ("samples", "dtype", "colours"),
    [
        ([20, 100, 200], "uint8", [[20] * 3, [100] * 3, [200] * 3]),
        ([0, 1, 0], "uint8", [[0] * 3, [255] * 3, [0] * 3]),
        ([1000, 1200, 2000], "uint16", [[0] * 3, [51] * 3, [255] * 3]),
        ([-300, 0, 300], "int16", [[60, 160, 255], [0] * 3, [255, 150, 40]]),
        ([1e-3, np.nan, 2e-3], "float32", [[0] * 3, [255, 0, 255], [255] * 3]),
        ([0.5, 1.5, 0.5], "float64", [[0] * 3, [255] * 3, [0] * 3]),
    ],
)
def test_values_of_any_type_can_be_seen(samples, dtype, colours):
    sheet = pl.Pipeline("f32").trace(np.array([samples], dtype)).sheet
    assert sheet[TOP + 5, [LEFT + 80, LEFT + 240, LEFT + 400]].tolist() == colours


def test_bgr_and_yuv_are_shown_in_their_colours_and_labels_each_in_its_own():
    blue = pl.view(np.uint8([[[200, 0, 0]]]), format="bgr")
    assert pl.Pipeline("in").trace(blue).sheet[TOP, LEFT].tolist() == [0, 0, 200]
    white = pl.view(np.uint8([[235, 235], [235, 235], [128, 128]]), format="nv12")
    assert pl.Pipeline("gray").trace(white).sheet[TOP, LEFT].tolist() == [255] * 3
    row = pl.Pipeline("label").trace(np.uint8([[255, 0, 255, 0, 255]])).sheet[TOP, LEFT + STEP : LEFT + STEP + 480]
    assert len(np.unique(row, axis=0)) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u8(2 * gray - 1)", ["in0", "gray", "u8(2 * gray - 1)"]),
        ("gray | it > mean(it) + param(k, 3)", ["in0", "gray", "mean", "gray > mean + param(k)"]),
        ("histogram(16), stats", ["in0", "histogram(bins=16)", "stats"]),
        ("gray | orientation_histogram", ["in0", "gray", "orientation_histogram"]),
        ("normalize(0.5, 0.25) | channels_first", ["in0", "normalize([0.5], [0.25])", "channels_first"]),
    ],
)
def test_which_stages_are_shown(text, expected):
    assert labels(pl.Pipeline(text).trace(scene((48, 64, 3)))) == expected


@pytest.mark.parametrize("least", [2, 10000])
@pytest.mark.parametrize(
    "ending", ["regions(in, 8, 8, boxes=p)", "regions(in, boxes=p) | max", "regions(in, 8, 8, boxes=p) | stats"]
)
def test_tables_and_patches(least, ending):
    pipeline = pl.Pipeline(f"p = gray | threshold(128) | components | keep(area > {least}); {ending}")
    trace = pipeline.trace(scene((48, 64, 3)))
    assert [label.split("(")[0] for label in labels(trace)[:5]] == ["in0", "gray", "threshold", "components", "keep"]
    assert_same(trace.stages[-1].value, pipeline(scene((48, 64, 3))))


def test_state_has_seen_the_frames_before():
    frames = [np.full((4, 4), level, "uint8") for level in (10, 30, 70)]
    text = "b = 0.5 * previous(b, first=f32(in)) + 0.5 * in; absdiff(in, previous(in)), b"
    pl.write("a.tif", frames)

    def ranges(text, *options):
        report = command("trace", text, "a.tif", "-o", "sheet.png", "--json", *options).stdout
        return [int(stage["summary"].split()[-1]) for stage in json.loads(report)]

    assert ranges(text) == [30, 10, 20, 30, 20]
    assert ranges(text, "--frame", 2) == [70, 30, 40, 70, 45]
    assert [stage.value.max() for stage in pl.Pipeline(text).trace(frames).stages] == [70, 30, 40, 70, 45]
    assert ranges("absdiff(in, mean_frames)", "--frame", 1) == [30, 37, 7]
    assert "no frame 3" in command("trace", text, "a.tif", "-o", "sheet.png", "--frame", 3, status=1).stderr


def test_a_video_and_a_second_input():
    pl.write("a.mp4", [np.full((16, 16), level, "uint8") for level in (0, 255)])
    pl.write("b.png", np.full((16, 16), 5, "uint8"))
    line = ["subtract(gray, in1)", "a.mp4", "--in1", "b.png", "--frame", 1, "-o", "sheet.png", "--json"]
    assert json.loads(command("trace", *line).stdout)[-1]["summary"] == "16x16 gray u8, 250 to 250"


def test_the_sheet_replaces_no_input():
    pl.write("a.png", noise((4, 4)))
    before = Path("a.png").read_bytes()
    assert "would replace" in command("trace", "gray", "a.png", "-o", "./a.png", status=2).stderr
    assert Path("a.png").read_bytes() == before
