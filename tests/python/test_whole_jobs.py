"""The benchmark's whole jobs, beside the code that people write for them."""

import re

import cv2
import pytest

import pixlane as pl
from helpers import ROOT, assert_same, need_gpu, scene
from whole_jobs import JOBS, plainly, vision

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/cookbook.md").read_text(), re.M | re.S)
COOKBOOK = [pl.Pipeline(text) for language, text in BLOCKS if not language]


def job_named(name):
    # Text lines need a large photo, and the others are quicker on a small one.
    if name in vision.JOBS:
        return JOBS[name](cv2.resize(scene((90, 160, 3)), (1280, 720), interpolation=cv2.INTER_CUBIC))
    return JOBS[name](cv2.GaussianBlur(scene((360, 640, 3)), (0, 0), 1.5))


def results(job, **options):
    """Those of consecutive calls."""
    pipeline = pl.Pipeline(job.text, **options)
    state = pipeline.new_state()
    return [pipeline(*job.views(inputs), state=state, **job.keywords) for inputs in job.turns]


def outputs(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_is_in_the_cookbook_and_agrees_with_its_peer(name):
    job = job_named(name)
    assert pl.Pipeline(job.text) in COOKBOOK
    for inputs, result in zip(job.turns, results(job), strict=True):
        assert job.disagreement(result, job.peer(plainly, *inputs)) == ""
    assert all(each.any() for each in outputs(result))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", JOBS)
def test_a_job_gives_the_bytes_of_one_thread(name, device):
    if device == "cuda":
        need_gpu()
    job = job_named(name)
    for ours, expected in zip(results(job, device=device), results(job, device="cpu", threads=1), strict=True):
        for a, b in zip(outputs(ours), outputs(expected), strict=True):
            assert_same(a, b)


def test_the_cookbook_has_no_other_pipelines():
    # One serves the stretch of both types.
    assert len(COOKBOOK) == len(JOBS) - 1
