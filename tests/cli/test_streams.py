"""`pixlane run` on pipes, on images larger than its memory, and when it is interrupted."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixlane as pl
from helpers import (
    PROGRAM,
    SHELL_PROGRAM,
    assert_same,
    command,
    ffmpeg,
    files_here,
    linux_only,
    noise,
    peak_megabytes,
    scene,
)

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
FRAMES = np.stack([scene((48, 64), seed) for seed in range(9)])
RAW = ["-", "--raw", "64x48:gray"]
VIDEO = "ffmpeg -v fatal -f lavfi -i testsrc2=size=160x120:rate=30000/1001"


def shell(line):
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, timeout=120)


def test_y4m_between_two_ffmpegs():
    edges = "gray | canny(50, 150)"
    source = f"{VIDEO} -frames:v 20 -pix_fmt yuv420p -f yuv4mpegpipe -"
    sink = "ffmpeg -i - -c:v ffv1 out.mkv"
    line = f"{source} | tee in.y4m | {SHELL_PROGRAM} run '{edges}' - -o - --threads 4 | tee out.y4m | {sink}"
    assert shell(line).returncode == 0
    result = np.frombuffer(ffmpeg("-i", "out.mkv", "-f", "rawvideo", "-"), "uint8").reshape(20, 120, 160)
    assert_same(result, np.stack(pl.Pipeline(edges)(pl.read_frames("in.y4m"))))
    assert b" F30000:1001 " in Path("out.y4m").read_bytes()[:60]


@pytest.mark.parametrize("pixels", ["gray", "gray16be", "rgb24", "bgr24", "bgra", "rgb48le"])
def test_raw_frames_between_two_ffmpegs(pixels):
    result_pixels = pixels.replace("be", "le")
    source = f"{VIDEO} -frames:v 3 -f rawvideo -pix_fmt"
    sink = f"ffmpeg -f rawvideo -s 160x120 -pix_fmt {result_pixels} -i - -f rawvideo -"
    result = shell(f"{source} {pixels} - | {SHELL_PROGRAM} run in - --raw 160x120:{pixels} -o - | {sink}")
    assert result.returncode == 0
    assert result.stdout == shell(f"{source} {result_pixels} -").stdout


def test_raw_bgr_and_yuv_have_the_right_colours():
    image = noise((6, 8, 3)).repeat(2, 0).repeat(2, 1)
    command("run", "in", "-", "--raw", "16x12:bgr24", "-o", "a.png", input=image[..., ::-1].tobytes())
    assert_same(pl.read("a.png"), image)
    pl.write("a.y4m", image, subsample=True)
    command("run", "in", "-", "--raw", "16x12:yuv420p", "-o", "b.png", input=Path("a.y4m").read_bytes()[-288:])
    assert_same(pl.read("b.png"), pl.read("a.y4m"))


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "bmp", "pnm", "npy"])
def test_any_format_goes_through_pipes(kind):
    pl.write("in", scene((200, 300, 3)), format=kind)
    pl.write("expected", pl.gray(pl.read("in")), format=kind)
    assert command("run", "gray", "-", "-o", "-", input=Path("in").read_bytes()).stdout == Path("expected").read_bytes()


def encoded(image, kind):
    pl.write("one", image, format=kind)
    return Path("one").read_bytes(), pl.read("one")


@pytest.mark.parametrize("kinds", ["png png png", "jpeg jpeg jpeg", "bmp bmp bmp", "jpeg png bmp pnm"])
@pytest.mark.parametrize("threads", [1, 2])
def test_files_that_follow_one_another_in_a_pipe_are_frames(kinds, threads):
    files = [encoded(scene((200 + i, 300, 3), seed=i), kind) for i, kind in enumerate(kinds.split())]
    command("run", "in", "-", "-o", "all.tif", "--threads", threads, input=b"".join(data for data, _ in files))
    for found, (_, expected) in zip(pl.read_frames("all.tif"), files, strict=True):
        assert_same(found, expected)


def test_what_cameras_append_to_a_jpeg_is_no_frame():
    images = [Image.fromarray(scene((40, 60, 3), seed=seed)) for seed in range(2)]
    images[0].save("two.jpg", "MPO", save_all=True, append_images=images[1:])
    photo = Path("two.jpg").read_bytes() + b"\0\0ftyp\xff\xd8\xff\x01"
    command("run", "in", "-", "-o", "one.png", input=photo)
    assert_same(pl.read("one.png"), pl.read("two.jpg"))
    command("run", "in", "-", "-o", "all.tif", input=3 * photo)
    assert_same(np.stack(pl.read_frames("all.tif")), np.stack(3 * [pl.read("two.jpg")]))


def test_no_file_in_a_pipe_is_lost_in_silence():
    png, jpeg, npy = (encoded(scene((20, 30, 3)), kind)[0] for kind in ("png", "jpeg", "npy"))
    assert "holds one image" in command("run", "in", "-", "-o", "a.png", input=2 * png, status=2).stderr
    assert "cut off" in command("run", "in", "-", "-o", "a.png", input=png[:-40], status=1).stderr
    assert "another starts" in command("run", "in", "-", "-o", "a.tif", input=jpeg[:-9] + jpeg, status=1).stderr
    assert "second .npy" in command("run", "in", "-", "-o", "a.tif", input=2 * npy, status=1).stderr


def test_each_frame_comes_out_before_the_next_goes_in():
    with subprocess.Popen([PROGRAM, "run", "subtract(255, in)", *RAW, "-o", "-"], bufsize=0, **PIPES) as process:
        for frame in FRAMES:
            process.stdin.write(frame.tobytes())
            assert process.stdout.read(frame.size) == (255 - frame).tobytes()
        process.stdin.close()
    assert process.returncode == 0


def test_a_sliding_mean():
    text = "m = filter(blur) | mean_frames; m, absdiff(in, m)"
    command("run", text, *RAW, "--window", 4, "-o", "mean.npy", "-o", "{index}.png", input=FRAMES.tobytes())
    for i, frame in enumerate(FRAMES):
        mean = pl.mean_frames(pl.filter(list(FRAMES[: i + 1][-4:]), "blur"))
        assert_same(np.load("mean.npy")[i, ..., 0], mean)
        assert_same(pl.read(f"{i}.png"), pl.absdiff(frame, mean))


def test_two_passes_over_a_pipe_are_refused():
    result = command("run", "absdiff(in, mean_frames)", *RAW, "-o", "a.npy", input=FRAMES.tobytes(), status=2)
    assert "--window" in result.stderr


def test_a_closed_pipe_is_a_clean_end():
    result = shell(
        f"({VIDEO} -f yuv4mpegpipe - 2>/dev/null; true) | {SHELL_PROGRAM} run gray - -o - | head -c 100000 | wc -c"
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"100000\n", b"")


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("source", ["-", "cut.y4m"])
def test_a_cut_off_last_frame_is_an_error_after_the_whole_ones(source, threads):
    pl.write("whole.y4m", list(FRAMES))
    cut = Path("whole.y4m").read_bytes()[:-100]
    Path("cut.y4m").write_bytes(cut)
    for output in ("-", "out.y4m"):
        result = command("run", "in", source, "-o", output, "--threads", threads, input=cut, status=1)
        assert result.stderr.endswith("frame 8 is cut off\n")
        assert (result.stdout or Path(output).read_bytes()) == cut[: cut.rindex(b"FRAME")]


@linux_only("pseudo-terminals")
def test_a_progress_bar_is_for_terminals_only():
    def errors(*options):
        reader, terminal = os.openpty()
        line = [PROGRAM, "run", "in", *RAW, "-o", "-", *options]
        with subprocess.Popen(line, bufsize=0, **PIPES | {"stderr": terminal}) as process:
            os.close(terminal)
            for frame in FRAMES[:3]:
                process.stdin.write(frame.tobytes())
                process.stdout.read(frame.size)
                time.sleep(0.11)
            process.stdin.close()
        with open(reader, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            return screen.read(4096)
        return b""

    assert b"3 frames" in errors()
    assert errors("--quiet") == b""


@pytest.mark.parametrize(
    "text",
    [
        "filter(sharpen)",
        "s = gaussian(size=31, border=constant); s, absdiff(s | filter([[1],[2],[3],[4]], divisor=10), in1)",
        "filter(blur) | resize(300, 7)",
        "resize(900, 2500) | filter(emboss)",
        "gray | orientation_histogram(cell=37)",
        "crop(7, 300, 1000, 1100) | flip(x) | pad(200, 150, 3, 0, mirror)",
        "color_matrix([[0, 0, 1], [0.5, 0.5, 0]]) | resize(700, 333, area) | resize(900, 1400, nearest)",
        "gray | orientation_histogram(cell=3) | normalize_blocks",
        "i32(in + column + 100 * row + 10000 * width - height) | crop(30, 20, 1000, 1400)",
        "crop(9, 5, 1000, 1400) | i32(at(it, 2, -3) * row - column)",
    ],
)
@pytest.mark.parametrize(("extension", "threads"), [("tif", 1), ("bmp", 3)])
def test_bands_give_the_bytes_of_the_whole(text, extension, threads):
    pipeline = pl.Pipeline(text)
    images = [scene((1501, 1100, 3), seed) for seed in range(pipeline.input_count)]
    for i, image in enumerate(images):
        pl.write(f"in{i}.{extension}", image)
    second = ["--in1", f"in1.{extension}"] * (len(images) - 1)
    outputs = [f"-o{i}.npy" for i in range(pipeline.output_count)]
    # The limit leaves no room for a whole image.
    command("run", text, f"in0.{extension}", *second, *outputs, "--threads", threads, "--max-pixels", 1_000_000)
    expected = pipeline(*images)
    for i, result in enumerate(expected if isinstance(expected, tuple) else [expected]):
        assert_same(np.load(f"{i}.npy"), result)


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp", "ppm", "npy"])
def test_every_format_streams_in_and_out_and_a_cut_is_an_error(extension):
    pl.write(f"in.{extension}", scene((1501, 900, 3)))
    line = ["run", "filter(sharpen)", f"in.{extension}", "-o", f"out.{extension}", "--max-pixels", 500_000]
    command(*line)
    pl.write(f"expected.{extension}", pl.filter(pl.read(f"in.{extension}"), "sharpen"))
    os.truncate(f"in.{extension}", os.path.getsize(f"in.{extension}") * 9 // 10)
    assert "cut off" in command(*line, status=1).stderr
    assert_same(pl.read(f"out.{extension}"), pl.read(f"expected.{extension}"))


def test_a_30000_by_30000_tiff_is_sharpened_in_under_200_mb():
    # All but the corner is a hole in the file, and the result goes to no disk.
    huge = tifffile.memmap("huge.tif", shape=(30000, 30000, 3), dtype="uint8", photometric="rgb")
    huge[-9:, -9:] = 100
    del huge
    assert peak_megabytes("filter(sharpen)", "huge.tif", "-o", "-", "--format", "ppm") < 200


def test_the_mean_of_1000_frames_needs_no_more_memory_than_that_of_10():
    pl.write("frame.tif", scene((1000, 1000)))
    few, many = (peak_megabytes("mean_frames", *["frame.tif"] * count, "-o", "mean.tif") for count in (10, 1000))
    # Up to 8 frames of 1 MB are under way, but 10 may be over before all threads have started.
    assert many < few + 10


@linux_only("signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupt_leaves_the_earlier_file_and_no_other(name):
    number = signal.Signals[name]
    Path("out.y4m").write_text("earlier")
    line = [PROGRAM, "run", "in, in", *RAW, "-o", "out.y4m", "-o", "-"]
    with subprocess.Popen(
        line, bufsize=0, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **PIPES
    ) as process:
        process.stdin.write(FRAMES[0].tobytes())
        process.stdout.read(1)
        process.send_signal(number)
        assert process.wait() == -number
    assert Path("out.y4m").read_text() == "earlier"
    # Where a file cannot be without a name, nothing can remove it after SIGKILL.
    assert [name for name in files_here() if number != signal.SIGKILL or name[0] != "."] == ["out.y4m"]


@linux_only("limits on a process")
@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp", "npy"])
def test_a_full_disk_leaves_the_input_that_was_to_be_replaced(extension):
    import resource

    name = f"a.{extension}"
    pl.write(name, noise((1200, 900, 3)))
    before = Path(name).read_bytes()
    limit = len(before) // 2
    result = command(
        "run",
        "in",
        name,
        "-o",
        name,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert result.stderr == f"pixlane: {name}: cannot write: File too large\n"
    assert (files_here(), Path(name).read_bytes()) == ([name], before)
