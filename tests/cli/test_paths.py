"""How files are named: in any script everywhere, and in Windows's own ways there."""

import subprocess
from pathlib import Path

import pytest

import pixlane as pl
from helpers import PROGRAM, WINDOWS, assert_same, command, files_here, noise, python

NAME = "é 画像 \U0001f600"
IMAGE = noise((6, 8, 3))
windows_only = pytest.mark.skipif(not WINDOWS, reason="for Windows")


def test_names_in_any_script():
    pl.write(f"{NAME}/{NAME}.png", IMAGE)
    Path(f"{NAME}.txt").write_text("flip(x)")
    command("run", f"@{NAME}.txt", f"{NAME}/*.png", "-o", "{dir}/{stem}.tif")
    python(f"import sys, pixlane.__main__ as m; sys.argv[1:] = 'run', 'in', {NAME!a}, '-o', '{{name}}.npy'; m.main()")
    assert_same(pl.read(Path(NAME, f"{NAME}.tif")), IMAGE[:, ::-1])
    assert_same(pl.read(f"{NAME}.png.npy"), IMAGE)
    assert f"{NAME}.jpg: cannot open" in command("run", "in", f"{NAME}.jpg", "-o", "a.png", status=1).stderr
    with pytest.raises(FileNotFoundError, match=NAME):
        pl.read(f"{NAME}.jpg")


def test_a_path_of_over_260_characters():
    path = Path(*["x" * 60] * 5, "a.png").absolute()
    pl.write("a.png", IMAGE)
    command("run", "in", "a.png", "-o", path)
    assert_same(pl.read(path), IMAGE)


@windows_only
def test_backslashes_and_patterns_in_any_case():
    pl.write(r"in.d\a.png", IMAGE)
    command("run", "in", r"IN.D\*.PNG", "-o", "out\\")
    assert_same(pl.read("out/a.png"), IMAGE)


@windows_only
def test_outputs_that_differ_only_in_case_are_refused():
    pl.write("in.png", IMAGE)
    assert "both be written" in command("run", "in, in", "in.png", "-o", "d/É.png", "-o", r"D\é.PNG", status=2).stderr


@windows_only
def test_a_network_path():
    # Wine finds a server's shares in its own folder.
    script = 'mkdir -p "$WINEPREFIX/dosdevices/unc/server" && ln -sfn "$PWD" "$WINEPREFIX/dosdevices/unc/server/share"'
    subprocess.run(["bash", "-c", script], check=True)
    pl.write(r"\\server\share\in\a.png", IMAGE)
    command("run", "flip(x)", r"\\server\share\in", "-o", r"\\server\share\out\{name}")
    assert_same(pl.read("out/a.png"), IMAGE[:, ::-1])
    Path("p.csv").write_text("stats")
    line = ["run", "@p.csv", "in/a.png", "-o", r"\\server\share\p.csv"]
    assert "would replace the input" in command(*line, status=2).stderr


@windows_only
def test_nul_takes_an_output():
    pl.write("in.png", IMAGE)
    command("run", "in", "in.png", "-o", "NUL", "--format", "png")
    assert files_here() == ["in.png"]


@windows_only
def test_a_file_that_another_program_holds_is_named_and_kept():
    pl.write("a.png", IMAGE)
    with open("a.png", "rb"):
        assert "a.png: cannot write" in command("run", "flip(x)", "a.png", "-o", "a.png", status=1).stderr
    assert files_here() == ["a.png"]
    assert_same(pl.read("a.png"), IMAGE)


@windows_only
def test_ctrl_c_leaves_the_earlier_file_and_no_other():
    Path("out.y4m").write_text("earlier")
    line = [str(PROGRAM), "run", "in, in", "-", "--raw", "8x6:gray", "-o", "out.y4m", "-o", "-"]
    code = f"""
import os, signal, subprocess
signal.signal(signal.SIGINT, lambda *_: None)
with subprocess.Popen({line!a}, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
    process.stdin.write(bytes(48))
    process.stdout.read(1)
    os.kill(0, signal.CTRL_C_EVENT)
    print(hex(process.wait(30)))
"""
    # The event goes to all that share a console, so they get one of their own.
    assert python(code, creationflags=subprocess.CREATE_NO_WINDOW, timeout=60) == "0xc000013a\n"
    assert (files_here(), Path("out.y4m").read_text()) == (["out.y4m"], "earlier")
