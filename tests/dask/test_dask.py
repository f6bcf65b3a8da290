"""pixlane.dask against the same pipeline on one machine."""

import os
import signal
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import pixlane as pl
from helpers import assert_same, linux_only, noise, scene
from pixlane.dask import apply

PIPELINES = [
    "in",
    "filter(sharpen)",
    "filter([[1,2],[3,4],[5,6],[7,8]], divisor=36) | gaussian(size=9, border=constant, value=77)",
    "gaussian(sigma=12, border=reflect) | absdiff(in)",
    "s = gray | filter(gauss159); canny(s, 20, 120), magnitude(sobel(s, x), sobel(s, y))",
    "gray | canny(200, 30, norm=l2) | filter(blur)",
    "crop(3, 20, 80, 45) | pad(30, 9, 1, 2, mirror) | resize(41, 13, area) | resize(50, 30, nearest)",
    "flip(x) | filter(emboss) | rotate90 | flip(y) | color_matrix([[0.5, 0, 0.5]]) | rotate90(-2)",
    "gray | orientation_histogram | normalize_blocks",
    "gray | median | demosaic(bayergr) | gamma(2.2)",
    "gray | adaptive_threshold(11, 2) | open(5, ellipse)",
    "resize(131, 23) | filter(blur)",
    "gray | orientation_histogram(cell=7) | divide(3)",
    "gray | orientation_histogram(cell=100)",
    "stats, histogram, gray | otsu, convert(f32, scale=0.37) | stats",
    "gray | median(3) | threshold(otsu) | dilate(3)",
    "gray | subtract(otsu(gray))",
    "u8(in * 118 / mean(in)), std(in, mask=gray > 99), max",
    "low = percentile(in, 1); u8((in - low) * 255 / (percentile(f32(in), 99) - low))",
    "i32(in + column + 100 * row + 10000 * width - height) | crop(30, 20, 60, 40)",
    "crop(9, 5, 80, 60) | i32(at(it, 2, -3) * row - column)",
    "m = gray | threshold(128); label(m), label(m, 4)",
    "crop(50, 31, 40, 30) | gaussian(size=9) | crop(1, 2, 30, 9) | histogram",
]


def check(text, arrays, chunks, **options):
    expected = pl.Pipeline(text)(*arrays, **options)
    lazy = apply(text, *(da.from_array(array, chunks[-array.ndim :]) for array in arrays), **options)
    if not isinstance(expected, tuple):
        expected, lazy = (expected,), (lazy,)
    for promised, result, wanted in zip(lazy, dask.compute(*lazy), expected, strict=True):
        assert (promised.shape, promised.dtype) == (wanted.shape, wanted.dtype)
        assert_same(result, wanted)


@pytest.mark.parametrize("text", PIPELINES)
@pytest.mark.parametrize("chunks", [(31, 47, 2), ((1, 2, 60, 7), -1, -1), (-1, -1, -1)])
def test_one_image_in_chunks(text, chunks):
    check(text, [scene((70, 95, 3))], chunks)


@pytest.mark.parametrize(
    "text", [*PIPELINES, "m = filter(blur) | mean_frames; absdiff(in, m), m | gray | canny(9, 40)"]
)
@pytest.mark.parametrize("chunks", [(2, -1, -1, -1), (2, 40, 50, -1)])
def test_frames_in_chunks(text, chunks):
    check(text, [np.stack([scene((70, 95, 3), seed) for seed in range(3)])], chunks)


@pytest.mark.parametrize("text", ["sum_frames", "mean_frames", "mean_frames(type=f32)"])
@pytest.mark.parametrize(("dtype", "count"), [("uint8", 6), ("uint8", 300), ("uint16", 8), ("float32", 50)])
def test_reductions_are_exact(text, dtype, count):
    frames = noise((count, 9, 14, 1), dtype)
    if dtype == "float32":
        # A sum in any other order loses the frames between these two, or others.
        frames[3], frames[31] = 1e30, -1e30
    check(text, [frames], (count // 3, 5, -1, -1))


def test_one_dark_frame_against_a_batch_and_bgr():
    frames, dark = noise((4, 30, 40, 3)), noise((30, 40, 3), seed=1)
    text = "subtract(in0, in1 | filter(blur)) | gray"
    expected = pl.Pipeline(text)(pl.view(frames, format="bgr"), pl.view(dark, format="bgr"))
    assert_same(apply(text, da.from_array(frames, (1, 11, 17, 3)), dark, format="bgr").compute(), expected)


def test_regions_on_whole_frames():
    boxes = [[[1, 2, 20, 30]], [], [[5, 5, 9, 9], [-3, 0, 40, 12]]]
    for given in (boxes, boxes[2]):
        check("gray | regions(16, 16) | orientation_histogram", [noise((3, 30, 40, 3))], (1, -1, -1, -1), boxes=given)


@pytest.mark.parametrize(
    "text",
    [
        "warp([[0.9, 0.2, 0], [-0.2, 0.9, 5]], 50, 20)",
        "remap(in, select_channels([0, 1]) | convert(f32, scale=0.1))",
    ],
)
def test_what_needs_whole_frames_gets_them_or_is_refused(text):
    frames = noise((3, 30, 40, 3))
    check(text, [frames], (1, -1, -1, -1))
    with pytest.raises(ValueError, match=r"(warp|remap).* cannot run on a frame that is cut"):
        apply(text, da.from_array(frames, (1, 20, 20, 3)))


def test_planes_are_refused_by_name():
    with pytest.raises(ValueError, match="which channels_first does not"):
        apply("channels_first", da.zeros((2, 20, 20, 1), dtype="uint8", chunks=(1, -1, -1, -1)))


@pytest.mark.parametrize("chunks", [(2, 13, 17, 1), (2, 1, -1, 1), (2, -1, -1, -1)])
def test_components_link_across_chunks(chunks):
    masks = noise((3, 60, 70, 1))
    masks[1] = 0
    pipeline = pl.Pipeline("threshold(140) | components(limit=999)")
    tables = dask.compute(*apply(pipeline, da.from_array(masks, chunks)))
    for table, expected in zip(tables, pipeline(masks), strict=True):
        assert_same(table, expected)
    assert_same(apply(pipeline, da.from_array(masks[0], chunks[1:])).compute(), pipeline(masks[0]))
    with pytest.raises(ValueError, match="limit"):
        apply("threshold(140) | components(limit=3)", da.from_array(masks[0], chunks[1:])).compute()


def test_the_mean_of_patches_and_of_no_cells():
    frames, boxes = noise((3, 30, 40, 1)), [[1, 2, 20, 20], [5, 5, 9, 9]]
    mean = apply("regions(8, 8) | mean_frames", da.from_array(frames, (2, -1, -1, -1)), boxes=boxes)
    assert_same(mean.compute(), pl.mean_frames(pl.regions(frames, 8, 8, boxes=boxes)))
    check("orientation_histogram(cell=100) | mean_frames", [frames], (2, 11, 17, -1))


def test_measurements_of_patches():
    boxes = [[[1, 2, 20, 30]], [], [[5, 5, 9, 9], [-3, 0, 40, 12]]]
    for last in ("histogram", "stats", "threshold(128) | components(limit=99)"):
        check(f"gray | regions(16, 16) | {last}", [noise((3, 30, 40, 3))], (2, -1, -1, -1), boxes=boxes)


@pytest.mark.parametrize("chunks", [(2, -1, -1, -1), (2, 11, 17, -1)])
def test_batches_of_different_lengths(chunks):
    frames, darks = noise((5, 30, 40, 1)), noise((3, 30, 40, 1), seed=1)
    check("subtract(in0, in1 | mean_frames)", [frames, darks], chunks)
    check("mean_frames(in0), in1 | histogram | convert(f32) | mean_frames", [frames, darks], chunks)
    with pytest.raises(ValueError, match="equally long"):
        apply("subtract(in0, in1)", da.from_array(frames, chunks), da.from_array(darks, chunks))


@pytest.mark.parametrize("text", ["sum_frames(type=f32)", "mean_frames", "mean_frames(type=f32)"])
@pytest.mark.parametrize("count", [65536, 70000])
def test_reductions_up_to_and_beyond_32_bits(text, count):
    frames = noise((count, 1, 5, 1), "uint16") | 0xFF00
    # Two ties, and a mean that is above one by less than an f32 can tell.
    frames[:, 0, :3, 0] = (65532, 65533, 65532)
    frames[::2, 0, :3] += 1
    frames[1, 0, 2] += 1
    check(text, [frames], ((count - 9, 9), -1, -1, -1))


@pytest.mark.parametrize("text", ["canny(20, 90)", "threshold(otsu) | label", "resize(640, 640) | filter(blur)"])
def test_the_graph_is_linear_in_the_chunks(text):
    def links_per_chunk(side):
        graph = apply(text, da.zeros((32 * side, 32 * side), dtype="uint8", chunks=32)).dask
        return sum(1 + len(keys) for keys in graph.get_all_dependencies().values()) / side**2

    assert links_per_chunk(32) < 1.2 * links_per_chunk(8)


def test_a_crop_reads_only_its_chunks():
    read = set()

    def note(block, block_id=None):
        read.add(block_id)
        return block

    image = noise((100, 100))
    source = da.from_array(image, 20).map_blocks(note, meta=image[:0, :0])
    pipeline = pl.Pipeline("box(5) | crop(45, 59, 10, 10)")
    assert_same(apply(pipeline, source).compute(), pipeline(image))
    assert read == {(2, 2), (3, 2)}


def test_canny_links_across_every_seam_and_corner():
    # Noise at these thresholds has weak edges that wind through many chunks.
    image = pl.filter(noise((120, 130)), "blur")
    strong, linked, weak = (pl.canny(image, *levels) for levels in ((480, 480), (60, 480), (60, 60)))
    assert 0 < np.count_nonzero(strong) < np.count_nonzero(linked) / 20 < np.count_nonzero(weak) / 21
    check("canny(60, 480)", [image], (9, 11))


@pytest.mark.parametrize(
    ("text", "shape", "options", "error", "message"),
    [
        ("regions(8, 8)", (40, 40), {"boxes": [[0, 0, 9, 9]]}, ValueError, "regions.* a frame that is cut"),
        ("sum_frames", (40, 40), {}, ValueError, "batch"),
        ("sum_frames(type=u8)", (2, 40, 40, 1), {}, TypeError, "overflow"),
        ("canny(1, 2)", (40, 40, 3), {}, TypeError, "gray"),
        ("gray", (9, 40, 40), {}, ValueError, r"array\[\.\.\., None\]"),
    ],
)
def test_refusals_come_before_any_work(text, shape, options, error, message):
    with pytest.raises(error, match=message):
        apply(text, da.zeros(shape, dtype="uint8", chunks=20), **options)


@linux_only("signals")
def test_a_cluster_of_processes_survives_the_death_of_a_worker(tmp_path):
    frames = np.stack([scene((200, 260, 3), seed) for seed in range(6)])
    pipeline = pl.Pipeline("m = mean_frames; m, absdiff(in, m) | gray | canny(30, 150)", threads=1)
    death = str(tmp_path / "death")

    def die_once(block, block_id=None):
        if block_id == (1, 1, 0, 0) and not os.path.exists(death):
            Path(death).write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    mean, edges = apply(pipeline, da.from_array(frames, (2, 100, 130, 3)))
    # By the time a block of edges exists, every worker holds results that others need.
    edges = edges.map_blocks(die_once, meta=edges._meta)
    options = {"n_workers": 3, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        results = dask.compute(mean, edges)
    assert int(Path(death).read_text()) in workers - {os.getpid()}
    for result, expected in zip(results, pipeline(frames), strict=True):
        assert_same(result, expected)


@pytest.mark.parametrize("name", ["nv12", "BayerRG12p", "nonsense"])
def test_a_format_that_would_be_ignored_is_refused(name):
    with pytest.raises(ValueError, match=f"not '{name}'"):
        apply("rgb", np.zeros((6, 6), "uint8"), format=name)


@pytest.mark.parametrize("wrap", [lambda array: array, da.from_array])
def test_a_masked_array_is_refused(wrap):
    with pytest.raises(TypeError, match="no masked arrays"):
        apply("mean_frames", wrap(np.ma.masked_equal(np.ones((2, 6, 6, 1), "uint8"), 1)))


def test_params_of_the_call_reach_every_chunk():
    image, text = scene((70, 90, 3)), "u8(in * param(gain)) | threshold(param(level, 3))"
    params = {"gain": np.array([1.5, 1, 0.5]), "level": 90}
    result = apply(text, da.from_array(image, (20, 30, 3)), params=params)
    assert_same(result.compute(), pl.Pipeline(text)(image, params=params))


@pytest.mark.parametrize(
    ("text", "name"),
    [("absdiff(in, previous(in))", "previous"), ("threshold(param(level, per=frame))", "level")],
)
def test_what_depends_on_the_order_of_frames_is_refused_by_name(text, name):
    with pytest.raises(pl.ArgumentError, match=name):
        apply(text, da.zeros((4, 20, 30, 1), dtype="uint8", chunks=2))
