"""Video files through ffmpeg, in the command and in Python."""

import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixlane as pl
from helpers import PROGRAM, assert_same, command, ffmpeg, files_here, linux_only, noise, probe

MOTION = "g = f32(gray); back = 0.9 * previous(back, first=g) + 0.1 * g; abs(g - back) > 25"
BT709 = ["-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709", "-color_primaries", "bt709"]


def make(name, *options, source="testsrc2=size=96x64:rate=30000/1001", frames=6):
    ffmpeg("-f", "lavfi", "-i", source, *options, "-frames:v", frames, "-y", f"file:{name}")


def make_with_sound(name, *options):
    make(name, "-f", "lavfi", "-i", "sine=duration=0.19", "-metadata", "title=A day out", *options)


def decoded(name, pixels="rgb24", shape=(64, 96, 3)):
    data = ffmpeg(
        "-i", f"file:{name}", "-sws_flags", "accurate_rnd+full_chroma_int", "-f", "rawvideo", "-pix_fmt", pixels, "-"
    )
    return np.frombuffer(data, "uint8").reshape(-1, *shape)


def test_a_video_keeps_its_rate_colours_and_sound():
    make_with_sound("in.mp4", *BT709)
    command("run", "gaussian(size=3)", "in.mp4", "-o", "out.mp4")
    video, _ = probe("out.mp4")
    keys = ("codec_name", "pix_fmt", "r_frame_rate", "nb_read_packets", "color_space", "color_primaries")
    assert [video[key] for key in keys] == ["h264", "yuv420p", "30000/1001", "6", "bt709", "bt709"]
    sounds = [ffmpeg("-i", name, "-vn", "-c:a", "copy", "-f", "adts", "-") for name in ("in.mp4", "out.mp4")]
    assert sounds[0] == sounds[1]
    data = Path("out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    assert b"A day out" in data
    command("run", "in", "in.mp4", "-o", "bare.mp4", "--strip")
    assert b"A day out" not in Path("bare.mp4").read_bytes()
    assert len(probe("bare.mp4")) == 2


@pytest.mark.parametrize(
    "options",
    [
        BT709,
        [],
        ["-pix_fmt", "yuvj420p"],
        [*BT709, "-pix_fmt", "yuv422p10le"],
        ["-vf", "scale=out_color_matrix=bt2020", "-colorspace", "bt2020nc"],
    ],
)
def test_colours_come_in_and_go_out_right(options):
    colour = np.array([200, 40, 90])
    make("in.mp4", "-pix_fmt", "yuv420p", *options, source="color=0xC8285A:size=96x64,format=rgb24", frames=2)
    command("run", "in, in, gray", "in.mp4", "-o", "rgb.npy", "-o", "out.mp4", "-o", "gray.mp4")
    frames = np.load("rgb.npy")
    for found in (frames, pl.read("in.mp4", frame=1), decoded("out.mp4")):
        assert np.abs(found / (257 if found.dtype == "uint16" else 1) - colour).max() <= 3
    assert probe("out.mp4")[0].get("color_space") == probe("in.mp4")[0].get("color_space")


@linux_only("descriptors")
def test_a_later_frame_is_reached_in_a_pipe_as_ffmpegs_is():
    # They fit the pipe, and the last starts inside the second buffer that is read from it.
    frames = noise((3, 100, 200))
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as pipe:
        pipe.write(frames.tobytes())
    with os.fdopen(reader):
        assert_same(pl.read(f"/dev/fd/{reader}", raw="200x100:gray", frame=2), frames[2])


def test_frames_stay_yuv_and_gray_spans_the_whole_range():
    make("in.mp4", *BT709)
    assert "i420" in command("explain", "gray", "in.mp4").stdout.decode()
    planes = decoded("in.mp4", "yuv420p", (96, 96))
    command("run", "gray, rgb", "in.mp4", "-o", "gray.npy", "-o", "rgb.npy")
    assert_same(np.load("gray.npy")[..., 0], np.rint((planes[:, :64] - 16.0) * 255 / 219).clip(0, 255).astype("uint8"))
    assert_same(np.load("rgb.npy")[5], pl.rgb(pl.view(planes[5], format="i420"), "bt709"))


def test_a_mask_stays_black_and_white():
    pl.write("mask.mp4", [np.repeat(np.uint8([[0, 255]]), 32, 1).repeat(32, 0)] * 2)
    assert decoded("mask.mp4", "yuv420p", (48, 64))[:, 9, [5, 60]].tolist() == [[16, 235]] * 2


def test_files_of_different_kinds_are_each_decoded_their_own_way():
    for name, options in (("a.mp4", BT709), ("b.mp4", [])):
        make(name, "-pix_fmt", "yuv420p", *options, source="color=red:size=96x64,format=rgb24", frames=1)
    pl.write("c.png", np.full((64, 96, 3), (255, 0, 0), "uint8"))
    command("run", "rgb", "a.mp4", "b.mp4", "c.png", "-o", "all.npy")
    assert np.abs(np.load("all.npy") - np.array([255, 0, 0])).max() <= 3


def test_a_turned_video_is_upright_for_the_pipeline_and_for_a_player():
    make("flat.mp4", "-vf", "setsar=4/3")
    data = Path("flat.mp4").read_bytes()
    matrix = data.index(b"tkhd") + 44
    turned = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    Path("in.mp4").write_bytes(data[:matrix] + turned + data[matrix + 36 :])
    assert_same(pl.read("in.mp4", frame=0), np.rot90(pl.read("flat.mp4", frame=0), -1))
    command("run", "in", "in.mp4", "-o", "out.mp4", "--quality", 100)
    (video,) = probe("out.mp4")
    assert (video["width"], video["height"], video["sample_aspect_ratio"]) == (64, 96, "3:4")
    assert np.abs(decoded("out.mp4", shape=(96, 64, 3)).astype(int) - decoded("in.mp4", shape=(96, 64, 3))).mean() < 4


def test_uneven_frames_each_come_once_and_take_as_long():
    make("in.mp4", "-vf", "setpts=N*N/25/TB", "-fps_mode", "passthrough", source="testsrc2=size=96x64")
    command("run", "in", "in.mp4", "-o", "out.mp4")
    (before,), (after,) = probe("in.mp4"), probe("out.mp4")
    assert after["nb_read_packets"] == "6"
    assert Fraction(after["avg_frame_rate"]) == pytest.approx(Fraction(before["avg_frame_rate"]), rel=0.01)


@pytest.mark.parametrize("extension", ["mov", "mkv", "webm", "avi", "ts", "gif"])
def test_each_container_both_ways(extension):
    make_with_sound("in.mp4")
    command("run", "crop(0, 0, 95, 63)", "in.mp4", "-o", name := f"out.{extension}")
    assert len(probe(name)) == (1 if extension == "gif" else 2)
    frames = np.stack(pl.read_frames(name))
    assert frames.shape == ((6, 63, 95, 3) if extension == "gif" else (6, 64, 96, 3))
    assert np.abs(frames[:, :63, :95].astype(int) - np.stack(pl.read_frames("in.mp4"))[:, :63, :95]).mean() < 6


def test_sound_goes_only_with_all_of_its_frames():
    make_with_sound("in.mp4")
    command("run", "in, mean_frames", "in.mp4", "-o", "each/", "-o", "mean.mp4")
    command("run", "in", "in.mp4", "in.mp4", "-o", "both.mp4")
    assert [len(probe(name)) for name in ("each/in.mp4", "mean.mp4", "both.mp4")] == [2, 1, 1]


def test_pipes_and_replacing_the_input():
    make_with_sound("in.mp4")
    Path("piped.mp4").write_bytes(command("run", "in", "-", "-o", "-", input=Path("in.mp4").read_bytes()).stdout)
    assert command("run", "in", "in.mp4", "-o", "in.mp4").stderr == ""
    assert Path("in.mp4").read_bytes() == Path("piped.mp4").read_bytes()


WITH_COLONS = [pytest.param(name, marks=linux_only("colons in names")) for name in ("concat:a|b.mp4", "pipe:1.mp4")]


@pytest.mark.parametrize("name", ["-i.mp4", *WITH_COLONS, "$(touch x); 'y' %03d.mp4"])
def test_a_name_is_only_a_name(name):
    make(name)
    command("run", "gray", f"--output={name}.mp4", "--", name)
    assert files_here() == [name, f"{name}.mp4"]
    assert len(pl.read_frames(f"{name}.mp4")) == 6


def test_a_playlist_is_not_followed():
    make("a.mp4")
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    assert "this is not a" in command("run", "in", "list.mp4", "-o", "out.mp4", status=1).stderr


def test_with_no_ffmpeg_the_error_says_so():
    make("in.mp4")
    pl.write("a.png", noise((8, 8)))
    for source in ("in.mp4", "a.png"):
        result = command("run", "in", source, "-o", "out.mp4", status=1, env={"PATH": "/nowhere"})
        assert "not on the PATH; install ffmpeg" in result.stderr
    assert files_here() == ["a.png", "in.mp4"]


@linux_only("scripts and signals")
@pytest.mark.parametrize("ending", ["echo 'the disk is full' >&2; exit 1", "cat >/dev/null; kill -9 $$"])
def test_a_failing_ffmpeg_leaves_no_file(ending):
    Path("ffmpeg").write_text(f'#!/bin/sh\nfor last; do :; done; echo half >"${{last#file:}}"; {ending}\n')
    Path("ffmpeg").chmod(0o755)
    pl.write("a.tif", list(noise((3, 900, 900))))
    Path("out.mp4").write_text("earlier")
    result = command(
        "run", "in", "a.tif", "-o", "out.mp4", status=1, env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    )
    assert ("the disk is full" if "disk" in ending else "signal 9") in result.stderr
    assert (files_here(), Path("out.mp4").read_text()) == (["a.tif", "ffmpeg", "out.mp4"], "earlier")


@pytest.mark.parametrize(("name", "options"), [("a.mp4", []), ("a.mp4", ["-movflags", "faststart"]), ("a.mkv", [])])
def test_a_video_that_is_cut_off_is_an_error(name, options):
    make(name, *options, frames=60)
    os.truncate(name, os.path.getsize(name) * 3 // 4)
    assert "damaged or cut off" in command("run", "in", name, "-o", "out.mp4", status=1).stderr
    assert files_here() == [name]


def test_a_bad_video_among_several_is_reported_and_the_rest_go_on():
    for name in ("a.mkv", "b.mkv", "c.mkv"):
        make(name, frames=60)
    os.truncate("b.mkv", os.path.getsize("b.mkv") * 3 // 4)
    assert "b.mkv: the video is damaged" in command("run", "gray", "*.mkv", "-o", "out/", status=1).stderr
    assert sorted(os.listdir("out")) == ["a.mkv", "c.mkv"]


def test_a_gif_has_alpha_only_if_it_is_transparent():
    image = Image.fromarray(np.uint8([[0, 9]])).convert("P")
    image.save("opaque.gif")
    image.save("clear.gif", transparency=0)
    assert pl.read("opaque.gif").tolist() == [[[0] * 3, [9] * 3]]
    assert pl.read("clear.gif")[0, :, 3].tolist() == [0, 255]


def test_the_limits_hold():
    make("in.mp4")
    assert "the limit is 1000" in command("run", "in", "in.mp4", "-o", "o.mp4", "--max-pixels", 1000, status=1).stderr
    assert "convert(u8" in command("run", "f32", "in.mp4", "-o", "o.mp4", status=1).stderr
    ffmpeg("-f", "lavfi", "-i", "sine=duration=0.1", "sound.mp4")
    assert "no video track" in command("run", "in", "sound.mp4", "-o", "o.mp4", status=1).stderr


def test_a_folder_of_photos_leaves_out_its_videos():
    pl.write("in/a.png", noise((8, 8)))
    make("in/b.mp4")
    command("run", "in", "in", "-o", "out/")
    assert os.listdir("out") == ["a.png"]


@linux_only("pseudo-terminals")
def test_a_terminal_sees_the_share_that_is_done():
    make("in.mp4")
    # The bar waits a moment before it first shows.
    Path("ffmpeg").write_text(f'#!/bin/sh\nsleep 0.2; exec {shutil.which("ffmpeg")} "$@"\n')
    Path("ffmpeg").chmod(0o755)
    reader, terminal = os.openpty()
    path = f"{Path.cwd()}:{os.environ['PATH']}"
    subprocess.run([PROGRAM, "run", "in", "in.mp4", "-o", "a.npy"], stderr=terminal, env={"PATH": path}, check=True)
    assert "] 33%, 2 frames" in os.read(reader, 4096).decode()
    os.close(reader)
    os.close(terminal)


def test_python_gives_what_the_command_does():
    make_with_sound("in.mp4", *BT709)
    command("run", MOTION, "in.mp4", "-o", "masks.npy")
    command("run", MOTION, "in.mp4", "-o", "theirs.mp4")
    with pl.VideoReader("in.mp4") as video, pl.VideoWriter("ours.mp4", like=video) as out:
        assert (video.shape, video.frame_rate, video.frame_count) == ((64, 96, 3), Fraction(30000, 1001), 6)
        masks = list(video.map(pl.Pipeline(MOTION)))
        out.write(masks)
        assert_same(np.stack(list(video)), np.stack(pl.read_frames("in.mp4")))
    assert np.any(masks)
    assert_same(np.stack(masks), np.load("masks.npy")[..., 0])
    assert Path("ours.mp4").read_bytes() == Path("theirs.mp4").read_bytes()


def test_a_writer_that_fails_leaves_no_file():
    def write_two_sizes():
        with pl.VideoWriter("out.mp4", frame_rate=29.97) as out:
            out.write(noise((8, 8)))
            out.write(noise((6, 8)))

    with pytest.raises(ValueError, match="must be alike"):
        write_two_sizes()
    assert files_here() == []
    with pl.VideoWriter("out.mp4", frame_rate=12.5) as out:
        out.write(noise((8, 8)))
    assert probe("out.mp4")[0]["r_frame_rate"] == "25/2"
    with pytest.raises(ValueError, match="closed"):
        out.write(noise((8, 8)))
