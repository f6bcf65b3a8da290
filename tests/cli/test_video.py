"""Y4M and raw YUV through the command."""

from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, command, ffmpeg, noise, samples

# The samples of a frame of 8x4, and their bits.
LAYOUTS = {
    "420mpeg2": (48, 8),
    "420paldv": (48, 8),
    "411": (48, 8),
    "422": (64, 8),
    "444alpha": (128, 8),
    "420p10": (48, 10),
    "422p12": (64, 12),
    "444p16": (96, 16),
    "mono": (32, 8),
    "mono10": (32, 10),
}


def video(tags, frames):
    data = f"YUV4MPEG2 W8 H4 F30:1 {tags}\n".encode() + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)
    Path("in.y4m").write_bytes(data)
    return data


def output(text, *options):
    return command("run", text, "in.y4m", "-o", "-", *options).stdout


@pytest.mark.parametrize("levels", ["", " XCOLORRANGE=LIMITED", " XCOLORRANGE=FULL"])
@pytest.mark.parametrize("colours", LAYOUTS)
def test_a_copy_changes_no_byte(colours, levels):
    count, bits = LAYOUTS[colours]
    frames = noise((3, count), "uint16") >> (16 - bits)
    data = video(f"It A64:45 C{colours}{levels}", frames.astype("uint8" if bits == 8 else "uint16"))
    assert output("in") == data
    assert command("run", "in", "-", "-o", "-", input=data).stdout == data


@samples("y4m")
def test_a_copy_of_ffmpegs_files_changes_no_byte(path):
    assert command("run", "in", path, "-o", "-").stdout == path.read_bytes()


@pytest.mark.parametrize("levels", ["LIMITED", "FULL"])
@pytest.mark.parametrize("colours", LAYOUTS)
def test_a_changed_video_keeps_its_header_and_its_levels(colours, levels):
    count, bits = LAYOUTS[colours]
    # Pale colours, which RGB can hold.
    frame = (noise(count, "uint16") >> (21 - bits)) + (124 << (bits - 8))
    data = video(f"Ib A10:11 C{colours} XCOLORRANGE={levels}", [frame.astype("uint8" if bits == 8 else "uint16")])
    Path("out.y4m").write_bytes(output("flip(x)"))
    assert Path("out.y4m").read_bytes().split(b"\n")[0] == data.split(b"\n")[0]
    decoded = [
        ffmpeg("-i", "in.y4m", "-vf", "hflip", "-f", "rawvideo", "-"),
        ffmpeg("-i", "out.y4m", "-f", "rawvideo", "-"),
    ]
    expected, found = (np.frombuffer(each, "uint8" if bits == 8 else "uint16").astype(int) for each in decoded)
    assert np.abs(found - expected).max() <= 1


def test_gray_that_outgrows_its_depth_is_never_cut():
    video("Cmono10", [np.full(32, 1000, "uint16")])
    assert b" Cmono16" in output("multiply(64)")
    video("Cmono10", [np.full(32, level, "uint16") for level in (1, 1000)])
    assert "minimum(1023)" in command("run", "multiply(64)", "in.y4m", "-o", "out.y4m", status=1).stderr


def test_an_option_overrides_the_inputs_subsampling():
    video("It C420mpeg2 XYSCSS=420MPEG2", [np.full(48, 128, "uint8")])
    assert output("in", "--no-subsample") == b"YUV4MPEG2 W8 H4 F30:1 It C444\nFRAME\n" + bytes([128] * 96)


@pytest.mark.parametrize(("colours", "chroma", "unit"), [("420mpeg2", 8, 1), ("444", 32, 1), ("422p10", 16, 4)])
def test_rgb_gives_a_video_its_matrix(colours, chroma, unit):
    red = np.repeat(np.array([63, 102, 240]) * unit, [32, chroma, chroma]).astype("uint8" if unit == 1 else "uint16")
    data = video(f"C{colours}", [red, red])
    command("run", "rgb(bt709)", "in.y4m", "in.y4m", "-o", "out.npy")
    assert np.abs(np.load("out.npy") / (1 if unit == 1 else 257) - [255, 0, 0]).max() <= 1
    assert_same(pl.read("in.y4m", matrix="bt709"), np.load("out.npy")[3])
    assert output("rgb(bt709)") == data
    command("explain", "rgb(bt709)", "in.y4m")


def test_rgb_gives_raw_planes_their_range():
    command("run", "rgb(range=full)", "-", "--raw", "2x2:yuv420p", "-o", "a.png", input=bytes([10] * 4 + [128] * 2))
    assert pl.read("a.png")[0, 0].tolist() == [10, 10, 10]


def test_a_matrix_is_never_passed_over():
    video("C444", [noise(96)])
    pl.write("a.png", noise((4, 8, 3)))
    assert "a.png: rgb's matrix" in command("run", "rgb(bt709)", "in.y4m", "a.png", "-o", "o.npy", status=1).stderr
    assert "same matrix" in command("run", "absdiff(rgb, rgb(bt709))", "in.y4m", "-o", "o.npy", status=2).stderr
    with pytest.raises(ValueError, match="bt601 or bt709"):
        pl.read("in.y4m", matrix="bt2020")


@pytest.mark.parametrize("name", ["BayerXX8", "Mono9", "YUV411_8", "YUV444_8", "YUV422", "yuv420x10", "yuv420paldv"])
def test_a_raw_format_that_does_not_exist_or_is_not_read_is_refused(name):
    result = command("run", "in", "-", "--raw", f"4x2:{name}", "-o", "a.npy", input=bytes(48), status=2)
    assert f"'{name}' is not a raw format" in result.stderr


def test_a_cameras_yuv_has_the_full_range():
    command("run", "rgb", "-", "--raw", "2x1:YUV422_8", "-o", "a.png", input=bytes([10, 128, 240, 128]))
    assert pl.read("a.png").tolist() == [[[10] * 3, [240] * 3]]
