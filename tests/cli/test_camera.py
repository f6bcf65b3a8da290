"""A camera's formats into the command, and tables and tensors out of it."""

import json
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, command, noise

MASK = np.uint8([[9, 9, 0, 0], [0, 9, 0, 9]])
COLUMNS = ["frame", "row", "area", "x", "y", "width", "height", "centroid_x", "centroid_y"]
ROWS = [[0, 0, 3, 0, 0, 2, 2, 2 / 3, 1 / 3], [0, 1, 1, 3, 1, 1, 1, 3, 1], [2, 0, 1, 0, 0, 1, 1, 0, 0]]


@pytest.fixture
def masks():
    for name, mask in zip("abc", [MASK, MASK * 0, MASK[:1, :1]], strict=True):
        pl.write(f"{name}.png", mask)
    return ["a.png", "b.png", "c.png"]


def test_a_table_is_printed_as_text(masks):
    header, *lines = command("run", "components", *masks).stdout.decode().splitlines()
    assert header.split() == COLUMNS
    assert {len(line) for line in lines} == {len(header)}
    np.testing.assert_allclose(np.loadtxt(lines), ROWS, rtol=1e-5)


def test_a_table_as_csv_json_and_npy(masks):
    command("run", "c = components; c, c, c", *masks, "-o", "t.csv", "-o", "t.json", "-o", "{stem}.npy")
    assert Path("t.csv").read_text().splitlines()[0] == ",".join(COLUMNS)
    assert np.loadtxt("t.csv", delimiter=",", skiprows=1).tolist() == ROWS
    assert json.loads(Path("t.json").read_text()) == [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
    assert_same(np.load("a.npy"), np.array(ROWS)[:2, 2:])
    assert json.loads(command("run", "components", "b.png", "--format", "json").stdout) == []


def test_the_tables_of_patches_leave_out_their_spare_rows(masks):
    Path("boxes.csv").write_text("0,0,2,2\n2,0,2,2\n")
    table = command("run", "regions(2, 2) | components(4)", "a.png", "--boxes", "boxes.csv", "--format", "csv")
    assert [line[:16] for line in table.stdout.decode().splitlines()] == [
        "frame,box,row,ar",
        "0,0,0,3,0,0,2,2,",
        "0,1,0,1,1,1,1,1,",
    ]


def test_stats_and_histograms_name_their_columns(masks):
    pl.write("nan.npy", np.float32([[1, np.nan]]))
    stats = json.loads(command("run", "stats", "a.png", "nan.npy", "--format", "json").stdout)
    assert [(each["count"], each["maximum"], each["deviation"]) for each in stats] == [(8, 9, 4.5), (2, None, None)]
    counts = command("run", "histogram(2, high=10)", "a.png", "--format", "csv").stdout
    assert counts == b"frame,row,channel0\n0,0,4\n0,1,4\n"


def test_what_cannot_be_written_is_refused(masks):
    assert "limit=2" in command("run", "components(limit=1)", "a.png", status=1).stderr
    assert "write .npy or .csv" in command("run", "components", "a.png", "-o", "t.png", status=1).stderr
    assert ".npy and raw" in command("run", "channels_first", "a.png", "-o", "t.png", status=2).stderr
    assert "-o" in command("run", "gray", "a.png", status=2).stderr


def test_raw_yuv_to_a_tensor():
    frames = noise((2, 30, 16))
    text = "rgb(bt709) | normalize(0.5, 0.5, type=f16) | channels_first"
    command("run", text, "-", "--raw", "16x20:nv12", "-o", "t.npy", input=frames.tobytes())
    assert_same(np.load("t.npy"), pl.Pipeline(text)(pl.view(frames[..., None], format="nv12")))
    assert (
        "multiple of 2" in command("run", "rgb", "-", "--raw", "15x20:yuyv", "-o", "t.png", input=b"", status=2).stderr
    )


@pytest.mark.parametrize(("name", "width"), [("BayerRG12p", 20), ("Mono10p", 24), ("Mono12", 15), ("BayerGB8", 30)])
def test_genicams_names(name, width):
    data = noise((4, 30))
    data.tofile("a.raw")
    command("run", "in", "a.raw", "--raw", f"{width}x4:{name}", "-o", "a.png")
    packed = name.endswith("p")
    assert_same(pl.read("a.png"), pl.unpack(pl.view(data, format=name)) if packed else data.view(f"u{30 // width}"))


def test_a_raw_dark_frame_beside_raw_frames():
    frame, dark = noise((2, 4, 30))
    frame.tofile("a.raw")
    dark.tofile("dark.bin")
    pl.write("dark.png", pl.unpack(dark, "Mono12p"))
    for name in ("dark.bin", "dark.png"):
        command("run", "subtract(in0, in1)", "a.raw", "--raw", "20x4:Mono12p", "--in1", name, "-o", "a.png")
        assert_same(pl.read("a.png"), pl.subtract(pl.unpack(frame, "Mono12p"), pl.read("dark.png")))


def test_each_box_can_have_a_table_of_its_own(masks):
    Path("boxes.csv").write_text("0,0,4,2\n2,0,1,2\n")
    common = ("a.png", "--boxes", "boxes.csv", "-o", "{box}.npy")
    command("run", "regions(4, 2) | components", *common)
    assert_same(np.load("0.npy"), pl.components(MASK))
    assert np.load("1.npy").shape == (0, 7)
    assert "limit=2" in command("run", "regions(4, 2) | components(limit=1)", *common[:3], status=1).stderr


def test_the_mean_of_histograms(masks):
    text = "histogram(2, high=10) | convert(f32) | mean_frames | multiply(2)"
    command("run", text, *masks[:2], "-o", "h.npy")
    assert_same(np.load("h.npy"), np.float32([[12], [4]]))


def test_a_printed_table_and_the_report_are_each_json(masks):
    result = command("run", "stats", "a.png", "--json")
    assert json.loads(result.stdout)[0]["count"] == 8
    assert json.loads(result.stderr)["frames"] == 1


def test_a_listing_is_never_ragged(masks):
    pl.write("colour.png", noise((2, 2, 3)))
    assert "needs 5 columns" in command("run", "histogram", "a.png", "colour.png", "-o", "h.csv", status=1).stderr


def test_values_between_passes_count_towards_the_limit(masks):
    text = "resize(200, 200) | threshold(otsu) | stats"
    assert "40000 pixels" in command("run", text, "a.png", "--max-pixels", 39999, status=1).stderr
    command("run", text, "a.png", "--max-pixels", 40000)
