"""Pipeline.bind, and outputs that are partly given."""

import gc
import weakref

import numpy as np
import pytest
from PIL import Image

import pixlane as pl
from helpers import assert_same, noise, scene

EDGES = pl.Pipeline("gray | gaussian(size=5) | canny(50, 150)")


@pytest.mark.parametrize("shape", [(70, 90, 3), (3, 70, 90, 3)])
@pytest.mark.parametrize("gives_out", [False, True])
def test_each_run_reads_the_inputs_anew(shape, gives_out):
    frame = np.zeros(shape, "uint8")
    out = EDGES(frame) if gives_out else None
    call = EDGES.bind(frame, out=out)
    first = call()
    for seed in range(3):
        frame[...] = scene((70, 90, 3), seed)
        assert call() is (first if out is None else out)
        assert_same(first, EDGES(frame))


def test_it_keeps_its_arrays_and_its_pipeline_alive():
    frame = scene((70, 90))
    expected, alive = pl.box(frame, 5), weakref.ref(frame)
    call = pl.Pipeline("box(5)").bind([frame])
    del frame
    gc.collect()
    assert alive() is not None
    assert_same(call()[0], expected)
    del call
    assert alive() is None


def test_each_run_reads_and_checks_the_boxes_anew():
    pipeline, frame = pl.Pipeline("regions(8, 8)"), scene((70, 90))
    boxes = np.array([[0, 0, 9, 9], [5, 5, 30, 20]], "float32")
    call = pipeline.bind(frame, boxes=boxes)
    boxes[1] = (40, 30, 16, 16)
    assert_same(call(), pipeline(frame, boxes=boxes))
    boxes[1, 2] = np.nan
    with pytest.raises(ValueError, match="box"):
        call()


def test_a_table_is_trimmed_at_each_run():
    mask = np.zeros((20, 20), "uint8")
    call = pl.Pipeline("components").bind(mask)
    for count in (3, 0, 5):
        mask[...] = 0
        mask[0, : 2 * count : 2] = 255
        assert len(call()) == count
        assert_same(call(), pl.components(mask))


@pytest.mark.parametrize(
    ("frame", "boxes"),
    [
        (noise((20, 40))[:, ::2], np.ones((1, 4), "float32")),
        (Image.fromarray(noise((20, 20))), np.ones((1, 4), "float32")),
        (noise((20, 20)), [[0, 0, 9, 9]]),
        (noise((20, 20)), np.ones((1, 4), "float64")),
    ],
)
def test_what_would_be_copied_is_refused(frame, boxes):
    pipeline = pl.Pipeline("regions(8, 8)")
    assert pipeline(frame, boxes=boxes).shape == (1, 8, 8, 1)
    with pytest.raises(ValueError, match="bind would have to copy"):
        pipeline.bind(frame, boxes=boxes)


def test_a_wrong_call_is_refused_by_bind():
    with pytest.raises(ValueError, match="out must have the shape"):
        EDGES.bind(noise((20, 20, 3)), out=noise((20, 21)))


@pytest.mark.parametrize("run", [pl.Pipeline.__call__, lambda pipeline, *a, **k: pipeline.bind(*a, **k)()])
def test_out_may_leave_outputs_to_the_call(run):
    pipeline, frame = pl.Pipeline("m = threshold(128); m, components(m)"), scene((40, 50))
    out = np.empty_like(frame)
    mask, table = run(pipeline, frame, out=(out, None))
    assert mask is out
    for result, expected in zip((mask, table), pipeline(frame), strict=True):
        assert_same(result, expected)


def test_batches_of_different_lengths():
    frames, darks = noise((5, 30, 40, 1)), noise((3, 30, 40, 1), seed=1)
    pipeline = pl.Pipeline("subtract(in0, in1 | mean_frames)")
    expected = pl.subtract(frames, pl.mean_frames(darks))
    assert_same(pipeline(frames, darks), expected)
    assert_same(pipeline.bind(frames, darks)(), expected)
