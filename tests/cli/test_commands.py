"""The commands other than `run`."""

import json
import subprocess

import pytest
from PIL import Image

import pixlane as pl
from helpers import ROOT, SHELL_PROGRAM, command, scene


def text_of(*arguments):
    return command(*arguments).stdout.decode()


def test_help_version_and_wrong_commands():
    assert text_of("--version") == f"pixlane {pl.__version__}\n"
    assert "Examples:" in text_of("--help")
    assert "{stem}" in text_of("run", "--help")
    assert "pixlane [OPTIONS] [SUBCOMMAND" in command(status=2).stderr
    assert "did you mean 'explain'" in command("explian", status=2).stderr


def test_ops():
    described = json.loads(text_of("ops", "--json"))
    assert [line.split()[0] for line in text_of("ops").splitlines()[:-2]] == [each["name"] for each in described]
    assert text_of("ops", "Sobel").startswith("sobel(axis, size=3")
    assert "did you mean 'canny'" in command("ops", "cany", status=2).stderr
    for each in described:
        assert each["name"] in pl.Pipeline(each["example"]).text


def test_the_operator_reference_is_current():
    assert (ROOT / "docs/operators.md").read_text() == text_of("ops", "--markdown"), "run `make docs`"


def test_info():
    info = json.loads(text_of("info", "--json"))
    assert (info["simd"], info["threads"]) == (pl.system_info().simd, pl.threads())
    assert bool(info["gpus"]) != bool(info["no_gpu_reason"])
    assert info["simd"] in text_of("info")


@pytest.mark.parametrize(
    ("text", "file", "cause"),
    [
        ("gray | filter(blur) | resize(9, 9)", "a.png", None),
        ("gray | canny(50, 150) | filter(blur)", "a.png", "canny(50, 150)"),
        ("gray | gaussian(sigma=40)", "a.png", "gaussian(sigma=40)"),
        ("mean_frames", "a.png", "one at a time"),
        ("gray", "progressive.jpg", "progressive"),
    ],
)
def test_explain_names_what_keeps_rows_from_streaming(text, file, cause):
    pl.write("a.png", scene((40, 50, 3)))
    Image.open("a.png").save("progressive.jpg", progressive=True)
    report = json.loads(text_of("explain", text, file, "--json"))
    assert (report["pipeline"], report["rows_stream"]) == (text, cause is None)
    assert report["passes"][0]["bytes_read"] == 6000
    assert (cause or "rows stream") in text_of("explain", text, file).splitlines()[-1]


def test_bench_times_each_device_or_says_why_not():
    pl.write("a.png", scene((40, 50, 3)))
    cpu, *others = json.loads(text_of("bench", "gray | canny(50, 150)", "a.png", "--json"))
    assert (cpu["device"], cpu["obstacle"], cpu["total_seconds"] > 0) == ("cpu", None, True)
    assert {way["device"] for way in others} == {"cuda"}
    assert all(bool(way["obstacle"]) != (way["total_seconds"] > 0) for way in others)


def test_time():
    pl.write("a.png", scene((40, 50, 3)))
    assert command("run", "gray", "a.png", "-o", "b.png", "--time").stderr.startswith("1 frame(s) in ")


@pytest.mark.parametrize(
    ("words", "expected"),
    [("ex", "explain"), ("ops gau", "gaussian"), ("run gray --qual", "--quality"), ("run gray --device c", "cpu cuda")],
)
def test_bash_completion(words, expected):
    script = f"""source <({SHELL_PROGRAM} completion bash)
COMP_WORDS=(pixlane {words}) COMP_CWORD={len(words.split())}; _pixlane; echo "${{COMPREPLY[*]}}" """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.strip() == expected
