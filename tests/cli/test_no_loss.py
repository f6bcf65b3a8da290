"""No job replaces what it reads, drops an output, or harms a file that it was given."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import SHELL_PROGRAM, assert_same, command, files_here, link, linux_only, noise


def flat(level):
    return np.full((5, 6), level, "uint8")


def contents():
    return {name: Path(name).read_bytes() for name in files_here()}


@pytest.fixture
def files():
    for i in range(2):
        pl.write(f"frames/{i}.tif", flat(10 + i))
        pl.write(f"darks/{i}.tif", flat(1 + i))
    pl.write("0.tif", flat(1))
    pl.write("1.tif", [flat(2), flat(3)])
    pl.write("2.tif", flat(4))
    Path("b.csv").write_text("0,0,4,4\n1,1,4,4\n")
    Path("k.csv").write_text("1,2,1\n")
    Path("p.txt").write_text("stats\n")
    link("link", "darks")
    Path("linked").mkdir()
    link("linked/1.tif", "../darks/0.tif")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("subtract(in0,in1) frames --in1 darks -o darks/", "darks/0.tif"),
        ("subtract(in0,in1) frames --in1 darks -o link/", "darks/0.tif"),
        ("subtract(in0,in1) frames --in1 darks -o linked/", "darks/0.tif"),
        ("subtract(in0,in1) frames --in1 darks -o new/../darks/{index}.tif", "darks/0.tif"),
        ("subtract(in0,in1) frames --in1 darks -o darks/1.tif", "darks/1.tif"),
        ("subtract(in0,in1) frames --in1 0.tif -o 0.tif", "0.tif"),
        ("subtract(in0,in1|mean_frames) frames --in1 darks -o darks/", "darks/0.tif"),
        ("absdiff(in0,in1) frames --in1 frames/1.tif --in1 frames/0.tif -o frames/", "frames/0.tif"),
        ("in0,in1 frames --in1 darks -o out/ -o frames/", "frames/0.tif"),
        ("regions(4,4)|stats 0.tif --boxes b.csv -o b.csv", "b.csv"),
        ("regions(4,4)|stats 0.tif --boxes b.csv -o frames/../b.csv", "b.csv"),
        ("filter(@k.csv)|stats 0.tif -o k.csv", "k.csv"),
        ("@p.txt 0.tif -o p.txt", "p.txt"),
        ("add(1) 0.tif 1.tif 2.tif -o {index}.tif", "1.tif"),
        ("add(1) 1.tif -o {frame}.tif", "1.tif"),
        ("regions(4,4) frames/1.tif --boxes b.csv -o frames/{box}.tif", "frames/1.tif"),
        ("mean_frames frames -o frames/{stem}.tif", "frames/0.tif"),
    ],
)
def test_no_output_replaces_something_else_that_the_job_reads(line, victim):
    before = contents()
    assert f"would replace the input {victim}\n" in command("run", *line.split(), status=2).stderr
    assert contents() == before


@pytest.mark.usefixtures("files")
def test_frames_from_a_pipe_are_stopped_before_they_reach_an_input():
    line = ["add(in0, in1)", "-", "--raw", "6x5:gray", "--in1", "2.tif", "-o", "{index}.tif"]
    assert "would replace the input 2.tif" in command("run", *line, input=bytes(90), status=2).stderr
    assert_same(pl.read("2.tif"), flat(4))


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "path", "level"),
    [
        ("add(1) frames -o frames/", "frames/1.tif", 12),
        ("add(1) frames -o frames/{index}.tif", "frames/1.tif", 12),
        ("subtract(in0,in1) frames --in1 frames/0.tif -o frames/", "frames/1.tif", 1),
        ("subtract(in0,in1|mean_frames) darks --in1 darks -o link/", "darks/1.tif", 0),
        ("add(in0,in1) 0.tif --in1 2.tif -o 2.tif", "2.tif", 5),
        ("sum_frames 2.tif 0.tif -o 2.tif", "2.tif", 5),
        ("add(in0|mean_frames,in1) 0.tif 0.tif --in1 2.tif -o 2.tif", "2.tif", 5),
    ],
)
def test_an_output_may_be_its_own_input_or_a_running_total(line, path, level):
    command("run", *line.split())
    assert pl.read(path)[0, 0] == level


@pytest.mark.usefixtures("files")
def test_two_outputs_never_meet_in_a_later_frame():
    result = command("run", "in, add(1)", "1.tif", "-o", "out/{index}.tif", "-o", "out/1.tif", status=2)
    assert "both be written to out/1.tif" in result.stderr


def test_a_raw_file_is_not_replaced_by_a_plain_tiff():
    pl.write("in/a.dng", flat(1), format="tiff")
    assert "does not write" in command("run", "add(1)", "in", "-o", "in/", status=2).stderr
    assert_same(pl.read("in/a.dng"), flat(1))


def shell(line):
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, timeout=120)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("stats, mean_frames", "-o - -o mean.npy"),
        ("mean_frames, in", "-o mean.npy -o -"),
        ("in, mean_frames", "-o /dev/stdout -o mean.npy --format npy"),
    ],
)
def test_the_files_are_finished_when_a_pipe_closes(text, options):
    frames = noise((3000, 8, 9))
    np.save("s.npy", frames)
    result = shell(f"{SHELL_PROGRAM} run '{text}' s.npy {options} | head -c 100")
    assert (result.returncode, result.stderr) == (0, b"")
    assert_same(np.load("mean.npy"), pl.mean_frames(list(frames)))


@linux_only("descriptors")
@pytest.mark.parametrize(("name", "redirect"), [("/dev/stdout", ">>"), ("/dev/fd/3", "3>>"), ("/dev/stderr", "2>>")])
def test_an_open_descriptor_is_appended_to(name, redirect):
    pl.write("a.png", flat(7))
    Path("log.csv").write_text("earlier\n")
    assert shell(f"{SHELL_PROGRAM} run stats a.png --format csv -o {name} {redirect} log.csv").returncode == 0
    assert Path("log.csv").read_bytes() == b"earlier\n" + command("run", "stats", "a.png", "--format", "csv").stdout


@linux_only("owners and groups")
def test_a_replaced_file_keeps_its_owner_and_group():
    groups = [4321] if os.getuid() == 0 else [group for group in os.getgroups() if group != os.getgid()]
    if not groups:
        pytest.skip("this user has only one group")
    owner = os.getuid() or 1234
    pl.write("a.png", flat(7))
    os.chown("a.png", owner, groups[0])
    os.chmod("a.png", 0o664)
    command("run", "add(1)", "a.png", "-o", "a.png")
    status = os.stat("a.png")
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (owner, groups[0], 0o664)


@pytest.mark.parametrize(
    "name", ["b.webp", "b.GIF", "b.heic", pytest.param("gone.png", marks=linux_only("links to nowhere"))]
)
def test_a_folders_image_files_that_cannot_be_read_are_reported(name):
    pl.write("in/a.png", flat(1))
    pl.write("in/IM0001", flat(2), format="tiff")
    for other in ("README", "notes.txt", "a.png.bak"):
        Path("in", other).write_text("not an image")
    link(f"in/{name}", "nowhere") if name == "gone.png" else Path("in", name).write_text("GIF89a")
    result = command("run", "in", "in", "-o", "out/{stem}.png", status=1)
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [f"in/{name}"]
    assert sorted(os.listdir("out")) == ["IM0001.png", "a.png"]
