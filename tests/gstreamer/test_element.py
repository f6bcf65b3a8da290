"""The GStreamer element, in real pipelines."""

import re
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from gstreamer import PLUGIN, Running, launch
from helpers import BUILD, assert_same, command, ffmpeg, noise, probe

pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the build found no GStreamer")

MOTION = "g = f32(gray); back = 0.95 * previous(back, first=g) + 0.05 * g; abs(g - back) > 25"


def gray(width, height):
    return f"video/x-raw,format=GRAY8,width={width},height={height}"


# Under load, `gst-launch -v` leaves out some of its lines. The debug log is written as things happen.
SINK_LOG = {"GST_DEBUG": "basesink:5,GST_SCHEDULING:5", "GST_DEBUG_NO_COLOR": "1"}


def through(caps, text):
    """The bytes of one test frame before and after the element, and the caps that it gives."""
    source = f"videotestsrc num-buffers=1 ! {caps} ! tee name=t t. ! queue ! filesink location=in.raw t. ! queue"
    log = launch(f'{source} ! pixlane pipeline="{text}" ! filesink name=out location=out.raw', variables=SINK_LOG)
    return (
        np.fromfile("in.raw", "uint8"),
        np.fromfile("out.raw", "uint8"),
        re.findall(r"<out> received event .*GstEventCaps, (.*)", log)[-1].replace("\\", ""),
    )


def rows(data, height, width, channels=1, dtype="uint8"):
    """GStreamer pads each row to four bytes."""
    samples = data.reshape(height, -1).view(dtype)[:, : width * channels]
    return samples.reshape(height, width, channels).squeeze()


@pytest.mark.parametrize(
    ("name", "channels", "dtype"),
    [
        ("GRAY8", 1, "uint8"),
        ("GRAY16_LE", 1, "uint16"),
        ("RGB", 3, "uint8"),
        ("BGR", 3, "uint8"),
        ("BGRx", 4, "uint8"),
        ("RGBA", 4, "uint8"),
    ],
)
def test_plain_formats_with_padded_rows(name, channels, dtype):
    before, after, caps = through(f"video/x-raw,format={name},width=37,height=21", "gaussian(size=5)")
    assert_same(rows(after, 21, 37, channels, dtype), pl.gaussian(rows(before, 21, 37, channels, dtype), size=5))
    assert f"format=(string){name}," in caps


@pytest.mark.parametrize(("text", "size"), [("gray", 38 * 20), ("rgb", 38 * 20 * 3), ("to_i420", 38 * 30)])
def test_the_padding_of_rows_is_zero(text, size):
    source = "videotestsrc num-buffers=2 pattern=white ! video/x-raw,format=RGB,width=38,height=20"
    # With these, new memory holds no zeros.
    dirty = {"MALLOC_PERTURB_": "1", "G_SLICE": "always-malloc"}
    launch(f'{source} ! pixlane pipeline="{text}" ! filesink location=out.raw', variables=dirty)
    written = np.fromfile("out.raw", "uint8")
    assert np.count_nonzero(written) == 2 * size < written.size


def test_the_output_caps_come_from_the_pipeline():
    before, after, caps = through("video/x-raw,format=BGR,width=37,height=21,framerate=7/1", "gray | resize(10, 6)")
    assert_same(rows(after, 6, 10), pl.resize(pl.gray(pl.view(rows(before, 21, 37, 3), format="bgr")), 10, 6))
    assert all(field in caps for field in ("GRAY8", "width=(int)10", "height=(int)6", "framerate=(fraction)7/1"))


@pytest.mark.parametrize("name", ["NV12", "NV21", "I420", "YUY2", "UYVY"])
@pytest.mark.parametrize(
    ("colorimetry", "options"), [("bt601", {}), ("bt709", {"matrix": "bt709"}), ("1:4:0:0", {"range": "full"})]
)
def test_yuv_follows_its_colorimetry(name, colorimetry, options):
    before, after, _ = through(f"video/x-raw,format={name},width=64,height=32,colorimetry={colorimetry}", "flip(x)")
    frame = pl.view(
        before.reshape(-1, 128 if name in ("YUY2", "UYVY") else 64), format=name.lower().replace("yuy2", "yuyv")
    )
    assert_same(rows(after, 32, 64, 3), pl.rgb(frame, **options)[:, ::-1])
    # The test source paints its red bar in the limited range, whatever the caps say.
    assert "range" in options or np.abs(rows(after, 32, 64, 3)[0, 14].astype(int) - [255, 0, 0]).max() <= 3


@pytest.mark.parametrize("order", ["rggb", "gbrg"])
def test_a_mosaic_is_negotiated_in_the_pipelines_order(order):
    before, after, _ = through("video/x-bayer,width=70,height=32", f"demosaic({order})")
    assert_same(rows(after, 32, 70, 3), pl.demosaic(rows(before, 32, 70), order))
    assert rows(after, 32, 70, 3)[3, 55].tolist() == [255, 0, 0]


def test_strides_and_offsets_come_from_the_buffer():
    y, uv = noise((6, 24)), noise((3, 16), seed=1)
    data = np.concatenate([np.zeros(5, "uint8"), y.ravel(), np.zeros(9, "uint8"), uv.ravel()])
    with Running("", "video/x-raw,format=NV12,width=8,height=6,colorimetry=bt601") as run:
        result = run(data, ("NV12", 8, 6, [5, 5 + y.size + 9], [24, 16]))
        assert_same(rows(result, 6, 8, 3), pl.rgb(pl.view(y[:, :8], format="nv12", chroma=uv[:, :8])))
        run.send(data[:20])
        assert "20 bytes is too small" in run.complaint()


def test_timestamps_are_kept():
    source = "videotestsrc num-buffers=3 timestamp-offset=7000000000 ! video/x-raw,framerate=10/1"
    log = launch(f'{source} ! pixlane pipeline="gray | resize(8, 8)" ! fakesink', variables=SINK_LOG)
    assert re.findall(r"<fakesink0:sink> calling .* pts 0:00:(\S+), .* dur 0:00:(\S+),", log) == [
        (f"07.{i}00000000", "00.100000000") for i in range(3)
    ]


def test_state_lasts_until_the_size_changes_or_a_flush():
    with Running('pipeline="add(in, previous(in, first=0))"', gray(4, 4)) as run:
        assert [run(np.full(16, level, "uint8"))[0] for level in (1, 10, 100)] == [1, 11, 110]
        run.set_caps(gray(8, 2))
        assert [run(np.full(16, level, "uint8"))[0] for level in (2, 20)] == [2, 22]
        assert "width=(int)8" in run.caps
        run.set_caps(gray(8, 2) + ",pixel-aspect-ratio=2/1")
        assert run(np.full(16, 5, "uint8"))[0] == 25
        run.flush()
        assert [run(np.full(16, level, "uint8"))[0] for level in (3, 30)] == [3, 33]


def test_a_change_of_size_and_format_in_mid_stream():
    sources = [
        f"videotestsrc num-buffers=2 pattern=white ! {caps} ! c."
        for caps in (gray(16, 8), "video/x-raw,format=RGB,width=8,height=4")
    ]
    text = "rotate90 | absdiff(it, previous(it, first=0))"
    launch(f'concat name=c ! pixlane pipeline="{text}" ! filesink location=out.raw {" ".join(sources)}')
    assert (np.fromfile("out.raw", "uint8") > 0).tolist() == [True] * 128 + [False] * 128 + [True] * 96 + [False] * 96


def test_params_change_while_it_plays():
    frame = np.full(16, 10, "uint8")
    with Running(
        'pipeline="u8(previous(in, first=0) + in * param(gain) + param(offset, 0))" params="gain=2"', gray(4, 4)
    ) as run:
        assert run(frame)[0] == 20
        run.set_params("offset=5")
        assert run(frame)[0] == 35
        for wrong, cause in (
            ("gian=3", "did you mean 'gain'"),
            ("gain=x", "not 'gain=x'"),
            ("gain=[1, 2]", "params stay"),
        ):
            run.set_params(wrong)
            assert run(frame)[0] == 35
            assert cause in run.complaint()
        run.set_params(" gain = 3; offset=1; ")
        assert run(frame)[0] == 41


@pytest.mark.parametrize("image", ["", ", mask"])
def test_tables_are_posted_on_the_bus(image):
    source = f"videotestsrc num-buffers=2 pattern=ball ! {gray(64, 48)},framerate=10/1"
    launch(f"{source} ! filesink location=in.raw")
    log = launch(
        f'{source} ! pixlane pipeline="mask = threshold(128); components(mask){image}" ! filesink location=out.raw',
        options=["-m"],
    )
    frames, messages = np.fromfile("in.raw", "uint8").reshape(2, 48, 64), re.findall(r": pixlane, (.*)", log)
    assert len(messages) == 2
    for index, (frame, message) in enumerate(zip(frames, messages, strict=True)):
        assert f"timestamp=(guint64){index * 10**8}," in message
        assert re.search(r"columns=.*area.*centroid_y", message)
        numbers = [float(each) for each in re.findall(r"[\d.]+", message.partition("rows=")[2])]
        assert numbers == pl.components(pl.threshold(frame, 128)).ravel().tolist() != []
    assert Path("out.raw").read_bytes() == (((frames > 128) * np.uint8(255)) if image else frames).tobytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gray | gausian(size=5)", "did you mean 'gaussian'"),
        ("sobel(x)", "GStreamer has no format for gray i16"),
        ("add(in0, in1)", "one input"),
        ("gray, rgb", "one image"),
        ("mean_frames", "with previous"),
        ("threshold(param(level))", "level"),
    ],
)
def test_a_wrong_pipeline_names_its_cause(text, cause):
    assert cause in launch(f'videotestsrc num-buffers=1 ! pixlane pipeline="{text}" ! fakesink', status=1)


# gst-launch 1.22 can wait for ever if an error comes before its main loop runs, as these do.
@pytest.mark.parametrize(
    ("caps", "text", "cause"),
    [
        ("video/x-raw,format=GRAY8", "crop(8, 8, 32, 32)", "crop"),
        ("video/x-raw,format=GRAY16_LE", "components", "does not take GRAY16_LE"),
        ("video/x-bayer,format=bggr", "demosaic(BayerRG)", "mosaic is bggr"),
        ("video/x-raw,format=NV12,colorimetry=bt2020", "rgb", "put videoconvert"),
    ],
)
def test_frames_that_it_cannot_take_name_the_cause(caps, text, cause):
    with Running(f'pipeline="{text}"', f"{caps},width=16,height=16") as run:
        run.send(np.zeros(512, "uint8"))
        assert cause in run.complaint()


def test_it_negotiates_with_converters_on_both_sides():
    source = "videotestsrc num-buffers=1 ! video/x-raw,format=Y444,width=33,height=21 ! videoconvert"
    sink = "videoconvert ! video/x-raw,format=RGBA ! filesink location=a.raw"
    launch(f'{source} ! pixlane pipeline="gray | canny(50, 150)" ! {sink}')
    assert Path("a.raw").stat().st_size == 33 * 21 * 4
    launch(
        f'videotestsrc num-buffers=1 ! pixlane pipeline="gaussian(size=3)" ! {gray(12, 5)} ! filesink location=b.raw'
    )
    assert Path("b.raw").stat().st_size == 60


@pytest.mark.skipif(not (BUILD / "emulator/libcuda.so.1").exists(), reason="the build has no CUDA back end")
@pytest.mark.parametrize("caps", [gray(37, 20), "video/x-bayer,width=36,height=20"])
def test_upstream_gets_pinned_buffers_where_there_is_a_gpu(caps):
    emulator = BUILD / "emulator"
    variables = {
        "LD_LIBRARY_PATH": str(emulator),
        "PIXLANE_NVRTC": str(emulator / "libcuda.so.1"),
        "GST_DEBUG": "pixlane:5",
    }
    logs = {}
    for device in ("auto", "cpu"):
        line = f"videotestsrc num-buffers=2 ! {caps} ! pixlane device={device} ! filesink location={device}.raw"
        logs[device] = launch(line, variables=variables)
    assert [log.count("a frame in pinned memory") for log in logs.values()] == [2, 0]
    assert Path("auto.raw").read_bytes() == Path("cpu.raw").read_bytes()


def test_a_1080p_video_gives_the_commands_masks():
    colours = ["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", "-color_range", "tv"]
    ffmpeg("-f", "lavfi", "-i", "testsrc2=size=1920x1080", "-frames:v", 6, "-preset", "ultrafast", *colours, "in.mp4")
    command(
        "run",
        f"{MOTION.rpartition(';')[0]}; m = abs(g - back) > 25; m, m",
        "in.mp4",
        "-o",
        "command.raw",
        "-o",
        "command.mp4",
    )
    launch(
        f'filesrc location=in.mp4 ! qtdemux ! avdec_h264 ! pixlane pipeline="{MOTION}" ! tee name=t '
        "t. ! queue ! filesink location=element.raw async=false t. ! queue ! videoconvert ! video/x-raw,format=I420 "
        "! x264enc speed-preset=ultrafast ! mp4mux ! filesink location=element.mp4"
    )
    masks = np.fromfile("element.raw", "uint8").reshape(6, 1080, 1920)
    assert 0.01 < (masks[5] > 0).mean() < 0.5
    assert masks.tobytes() == Path("command.raw").read_bytes()
    assert [probe(name)[0]["nb_read_packets"] for name in ("command.mp4", "element.mp4")] == ["6", "6"]
