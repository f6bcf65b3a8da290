"""The command gives identical files on both devices."""

from pathlib import Path

import pytest

import pixlane as pl
from helpers import TEST_DATA, command, need_gpu, needs_samples, scene

JOBS = {
    "filter": ["filter(sharpen)"],
    "blur": ["gaussian(size=5) | gaussian(size=31)"],
    "regions": ["gray | regions(24, 24) | orientation_histogram(cell=8, bins=9)", "--boxes", "boxes.csv"],
    "stack": ["gray | resize(600, 400) | mean_frames"],
    "edges": ["gray | filter(gauss159) | canny(50, 150)"],
}


def assert_same_on_both(*arguments):
    need_gpu()
    for device in ("cpu", "cuda"):
        command("run", *arguments, "-o", f"{device}.tif", "--device", device)
    assert Path("cpu.tif").read_bytes() == Path("cuda.tif").read_bytes()


@needs_samples
@pytest.mark.parametrize("job", JOBS)
def test_the_five_jobs_on_the_photos(job):
    Path("boxes.csv").write_text("x,y,w,h\n10,20,64,48\n200.5,31,128,99\n-9,-9,24,24\n")
    assert_same_on_both(*JOBS[job], TEST_DATA / "photos")


@pytest.mark.parametrize("text", ["filter(sharpen) | gaussian(size=9)", "resize(700, 1900)"])
def test_a_large_image_in_bands(text):
    pl.write("in.tif", scene((1501, 1100, 3)))
    assert_same_on_both(text, "in.tif", "--max-pixels", 1_000_000)
