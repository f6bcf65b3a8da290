"""The reductions over frames against NumPy, and the same bytes from the command and from Dask."""

import dask.array as da
import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, command, noise, peak_megabytes
from pixlane.dask import apply

ALL = """min_frames, max_frames, argmax_frames, std_frames, median_frames, clipped_mean_frames(1.5, 2, f32),
         mean_frames, sum_frames"""
OUTPUTS = [f"-o{i}.npy" for i in range(8)]


def frames(array):
    return pl.view(array, layout="frames")


def stack_of(dtype, count=12):
    stack = noise((count, 23, 37), dtype)
    if dtype == "float32":
        stack[3, 0, :9], stack[5, 0, 4:12], stack[0, 1, :3], stack[:, 2, 0] = np.nan, np.inf, np.nan, -0.0
    return stack


@pytest.mark.parametrize("count", [1, 12, 13])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_results_are_numpys(dtype, count):
    stack = noise((count, 23, 37), dtype)
    assert_same(pl.min_frames(frames(stack)), stack.min(0))
    assert_same(pl.max_frames(frames(stack)), stack.max(0))
    assert_same(pl.argmax_frames(frames(stack)), np.uint16(stack.argmax(0)))
    assert_same(pl.median_frames(frames(stack), "f32"), np.float32(np.median(stack, 0)))
    np.testing.assert_allclose(pl.std_frames(frames(stack)), stack.std(0, "float64"), rtol=2e-7)


def test_a_small_deviation_beside_a_large_mean_keeps_its_digits():
    stack = np.float32(1e7) + np.float32(noise((30, 4, 5)) % 3)
    np.testing.assert_allclose(pl.std_frames(frames(stack)), stack.std(0, "float64"), rtol=2e-7)
    assert not pl.std_frames(frames(np.full((7, 2, 2), 0.1, "float32"))).any()


def test_clipping_leaves_out_outliers_and_gaps():
    pixels = [[10] * 18 + [1000, 40], [np.nan, np.inf] + [3] * 18, [np.nan] * 20, [0.1] * 20]
    stack = frames(np.float32(pixels).T[:, None])
    np.testing.assert_allclose(pl.clipped_mean_frames(stack)[0], [220 / 19, 3, np.nan, 0.1], rtol=1e-6)
    assert_same(pl.clipped_mean_frames(stack, iterations=2)[0], np.float32([10, 3, np.nan, 0.1]))


def test_more_frames_than_16_bits_count():
    stack = noise((65537, 1, 2), "uint16") // 2
    stack[-1, 0, 1] = 65535
    assert_same(pl.median_frames(frames(stack)), np.uint16(np.median(stack, 0)))
    assert_same(pl.argmax_frames(frames(stack)), np.uint32(stack.argmax(0)))


def test_gray_frames_keep_their_form():
    stack = stack_of("uint8")
    expected = pl.box(stack[..., None], 3)[..., 0]
    assert_same(pl.box(frames(stack), 3), expected)
    assert_same(pl.box(frames(stack[:, ::2, ::3]), 1), stack[:, ::2, ::3])
    assert_same(pl.box(frames(stack), 3, out=np.empty_like(stack)), expected)
    assert_same(pl.Pipeline("box(in1, 3) - 0 * in0 | u8")(stack[0], frames(stack)), expected)
    assert pl.Pipeline("merge(in, in, in)")(frames(stack)).shape == (*stack.shape, 3)
    assert_same(apply("box(3)", da.from_array(stack, 5), layout="frames").compute(), expected)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("median_frames", frames(np.zeros((0, 4, 4), "uint8")), "the batch is empty"),
        ("max_frames", np.zeros((4, 4), "uint8"), "takes a batch of frames"),
        ("max_frames", frames(np.zeros((4, 4), "uint8")), "N x H x W"),
        ("std_frames", [np.zeros((4, 4), "uint8"), np.zeros((4, 5), "uint8")], "must have one size"),
        ("argmax_frames(u8)", frames(np.zeros((257, 1, 1), "uint8")), "u8 cannot number 257 frames"),
        ("median_frames(u16)", frames(np.zeros((2, 1, 1), "uint8")), "median_frames: .* their type or f32"),
        ("sum_frames(u32)", frames(np.zeros((2, 1, 1), "int16")), "could overflow u32"),
    ],
)
def test_bad_input_is_refused(text, given, message):
    with pytest.raises(pl.Error, match=message):
        pl.Pipeline(text)(given)


@pytest.mark.parametrize(("dtype", "chunks"), [("uint8", (5, 9, 20)), ("int16", (7, -1, -1)), ("float32", (4, 12, -1))])
def test_dask_gives_the_same_bytes(dtype, chunks):
    stack = stack_of(dtype)
    expected = pl.Pipeline(ALL)(frames(stack))
    for cut in (chunks, (-1, *chunks[1:])):
        lazy = apply(ALL, da.from_array(stack, cut), layout="frames")
        for promised, result, wanted in zip(lazy, da.compute(*lazy), expected, strict=True):
            assert (promised.shape, promised.dtype) == (wanted.shape, wanted.dtype)
            assert_same(result, wanted)


@pytest.mark.usefixtures("in_an_empty_folder")
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_the_command_gives_the_same_bytes(dtype):
    stack = stack_of(dtype)
    pl.write("in.tif", list(stack))
    command("run", ALL, "in.tif", *OUTPUTS)
    for i, expected in enumerate(pl.Pipeline(ALL)(frames(stack))):
        assert_same(np.load(f"{i}.npy"), expected)
    command("run", ALL, "in.tif", *OUTPUTS, "--window", 4)
    windows = [pl.Pipeline(ALL)(frames(stack[max(end - 4, 0) : end])) for end in range(1, len(stack) + 1)]
    for i, expected in enumerate(zip(*windows, strict=True)):
        assert_same(np.load(f"{i}.npy")[..., 0], np.stack(expected))


@pytest.mark.usefixtures("in_an_empty_folder")
@pytest.mark.parametrize("text", ["median_frames", "std_frames"])
def test_the_command_holds_a_part_of_a_long_stack(text):
    some = noise((3, 1001, 1000))
    for i, frame in enumerate(some):
        pl.write(f"{i}.pgm", frame)
    order = [i % 7 % 3 for i in range(260)]
    assert peak_megabytes(text, *(f"{i}.pgm" for i in order), "-o", "out.npy", threads=2) < 170
    assert_same(np.load("out.npy"), pl.Pipeline(text)([some[i] for i in order]))
