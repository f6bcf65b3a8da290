"""`pixlane run` with --set, with state, and with boxes that are found or turned."""

from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, command, files_here, scene

FRAMES = np.stack([scene((48, 64, 3), seed) for seed in range(9)])
SHIFTS = np.array([[[1, 0, k / 2], [0, 1, -k]] for k in range(len(FRAMES))])


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    pl.write("a.png", FRAMES[0])
    np.save("frames.npy", FRAMES)
    np.savetxt("shifts.csv", SHIFTS.reshape(-1, 6), delimiter=",")


@pytest.mark.parametrize(
    ("text", "value", "written_out"),
    [
        ("threshold(param(p))", "99.5", "threshold(99.5)"),
        ("threshold(param(p, 3))", "1/2", "threshold(0.5)"),
        ("u8(in * param(p))", "1.5,1,0.5", "u8(in * [1.5, 1, 0.5])"),
        ("warp(param(p))", "[[1, 0.1, 2], [0, 1, 3]]", "warp([[1, 0.1, 2], [0, 1, 3]])"),
        ("filter(param(p))", "@k.csv", "filter([[0, 1], [-1, 1]])"),
    ],
)
def test_set_gives_the_bytes_of_the_numbers_written_out(text, value, written_out):
    Path("k.csv").write_text("0,1\n-1,1\n")
    command("run", text, "a.png", "--set", f"p={value}", "-o", "b.png")
    assert_same(pl.read("b.png"), pl.Pipeline(written_out)(FRAMES[0]))


@pytest.mark.parametrize("rest", ["", " | mean_frames", " | absdiff(it, previous(it))"])
def test_a_file_has_a_row_for_each_frame(rest):
    text = "warp(param(matrix, per=frame))" + rest
    command("run", text, "frames.npy", "--set", "matrix=@shifts.csv", "-o", "b.npy")
    assert_same(np.load("b.npy"), pl.Pipeline(text)(FRAMES, params={"matrix": SHIFTS}))


@pytest.mark.parametrize(
    ("text", "settings", "status", "message"),
    [
        ("threshold(param(level))", [], 2, "--set level=VALUE"),
        ("threshold(param(level))", ["levl=3"], 2, "did you mean 'level'"),
        ("threshold(param(level))", ["level"], 2, "NAME=VALUE"),
        ("threshold(param(level))", ["level=high"], 2, "--set level: 'high' is not a number"),
        ("threshold(param(level))", ["level=1", "level=2"], 2, "given twice"),
        ("gamma(param(g))", ["g=0"], 1, "param g: gamma: gamma must be from"),
        ("threshold(param(level, per=frame))", ["level=1,2"], 1, "values for 2 frame(s), and there are more"),
        ("threshold(param(level, per=frame))", ["level=" + "1," * 9 + "1"], 1, "for 10 frames, but there are 9"),
    ],
)
def test_a_bad_setting_is_refused_by_name(text, settings, status, message):
    before = files_here()
    flags = [f"--set={each}" for each in settings]
    assert message in command("run", text, "frames.npy", *flags, "-o", "b.npy", status=status).stderr
    assert files_here() == before


def test_an_output_does_not_replace_the_file_of_a_param():
    line = ["run", "warp(param(m, per=frame)) | mean", "frames.npy", "--set", "m=@shifts.csv", "-o", "shifts.csv"]
    assert "shifts.csv" in command(*line, status=2).stderr
    assert_same(np.loadtxt("shifts.csv", delimiter=","), SHIFTS.reshape(-1, 6))


@pytest.mark.parametrize(
    "text",
    [
        "back = 0.9 * previous(back, first=f32(in)) + 0.1 * in; u8(back)",
        "u8(in * 118 / previous(mean(in)))",
        "low = percentile(in, 1); u8((in - low) * 255 / (percentile(in, 99) - low))",
    ],
)
def test_a_stream_is_consecutive_frames(text):
    result = command("run", text, "-", "--raw", "64x48:rgb", "-o", "-", input=FRAMES.tobytes())
    assert result.stdout == pl.Pipeline(text)(FRAMES).tobytes()


def test_state_goes_on_from_file_to_file_and_starts_afresh_in_a_second_pass():
    text = "d = absdiff(in, previous(in)); subtract(d, mean_frames(d), type=f32)"
    for index, frame in enumerate(FRAMES):
        pl.write(f"shots/{index}.png", frame)
    command("run", text, "shots", "-o", "b.npy")
    assert_same(np.load("b.npy"), pl.Pipeline(text)(FRAMES))


def test_found_parts_come_as_a_table_and_as_patches():
    text = "parts = gray | threshold(otsu) | components | keep(area >= 200); parts, regions(in, 8, 8, boxes=parts)"
    tables, patches = pl.Pipeline(text)(FRAMES)
    command("run", text, "frames.npy", "-o", "parts.csv", "-o", "patches.npy")
    assert_same(np.load("patches.npy"), patches)
    written = np.genfromtxt("parts.csv", delimiter=",", names=True)
    assert written["area"].tolist() == np.concatenate(tables)[:, 0].tolist()


def test_measurements_are_written_as_a_table():
    command("run", "mean", "frames.npy", "-o", "means.csv")
    np.testing.assert_allclose(np.loadtxt("means.csv", delimiter=",", skiprows=1)[:, -3:], FRAMES.mean((1, 2)))


def test_turned_boxes_come_from_a_file():
    boxes = [[30, 20, 25, 12, 30], [40.5, 30, 9, 9, -100]]
    np.savetxt("boxes.csv", boxes, delimiter=",")
    command("run", "regions(12, 8, format=rotated)", "a.png", "--boxes", "boxes.csv", "-o", "b.npy")
    assert_same(np.load("b.npy"), pl.regions(FRAMES[0], 12, 8, format="rotated", boxes=boxes))
