"""Which arrays a call takes, and in what form the results come back."""

import tracemalloc

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, noise

SHARPEN = pl.Pipeline("filter(sharpen)")
GRAY = pl.Pipeline("gray")
PATCHES = pl.Pipeline("regions(5, 4)")


def sharpened(image):
    """By NumPy alone."""
    p = np.pad(image.astype(np.int64), [(1, 1), (1, 1)] + [(0, 0)] * (image.ndim - 2), "reflect")
    total = 5 * p[1:-1, 1:-1] - p[:-2, 1:-1] - p[2:, 1:-1] - p[1:-1, :-2] - p[1:-1, 2:]
    return total.clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max).astype(image.dtype)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 2), (9, 14, 3), (1, 14, 4), (9, 1, 3), (1, 1, 3), (1, 1)])
def test_an_image_keeps_its_form(shape, dtype):
    image = noise(shape, dtype)
    assert_same(SHARPEN(image), sharpened(image))


@pytest.mark.parametrize(
    ("given", "expected"),
    [((9, 14, 3), (9, 14)), ((9, 14, 1), (9, 14)), ((2, 9, 14, 3), (2, 9, 14, 1)), ((1, 9, 14, 1), (1, 9, 14, 1))],
)
def test_one_channel_is_dropped_except_in_a_stack(given, expected):
    assert GRAY(noise(given)).shape == expected


def test_a_list_gives_a_list_and_may_mix_sizes():
    frames = [noise((9, 14)), noise((3, 40, 1))]
    first, second = SHARPEN(frames)
    assert_same(first, sharpened(frames[0]))
    assert_same(second, sharpened(frames[1][..., 0]))
    assert SHARPEN([]) == []


def test_a_stack_is_a_batch():
    stack = noise((3, 9, 14, 3))
    assert_same(SHARPEN(stack), np.stack([sharpened(frame) for frame in stack]))
    assert_same(pl.sum_frames(stack[..., :1]), stack[..., :1].sum(0, dtype="uint16"))
    assert_same(pl.sum_frames(list(stack[..., 0])), stack[..., 0].sum(0, dtype="uint16"))


STRIDED = {
    "crop": lambda a: a[3:-2, 5:-7],
    "every other row": lambda a: a[::2],
    "upside down": lambda a: a[::-1],
    "planes": lambda a: np.ascontiguousarray(a.transpose(2, 0, 1)).transpose(1, 2, 0),
    "one row repeated": lambda a: np.broadcast_to(a[:1], a.shape),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}
COPIED = {
    "mirrored": lambda a: a[:, ::-1],
    "reversed channels": lambda a: a[..., ::-1],
    "one channel": lambda a: a[..., 1],
    "two channels": lambda a: a[..., :2],
    "transposed": lambda a: a.transpose(1, 0, 2),
    "fortran": np.asfortranarray,
    "one column of one channel": lambda a: a[:, 3:4, 2],
}


@pytest.mark.parametrize("name", [*STRIDED, *COPIED])
def test_any_strides_work(name):
    image = (STRIDED | COPIED)[name](noise((20, 31, 3), "uint16"))
    assert_same(SHARPEN(image), sharpened(image))
    plain = np.ascontiguousarray(image)
    for frames in ([plain, image], [image, plain]):
        assert_same(np.stack(SHARPEN(frames)), np.stack([sharpened(image)] * 2))


@pytest.mark.parametrize("name", STRIDED)
def test_nothing_is_copied_where_the_strides_allow(name):
    image = STRIDED[name](noise((400, 500, 3), "uint16"))
    out = SHARPEN(image)
    tracemalloc.start()
    SHARPEN(image, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 20


def test_bgr_view():
    image = noise((9, 14, 3))
    assert_same(GRAY(pl.view(image, format="bgr")), GRAY(image[..., ::-1]))
    assert_same(GRAY(pl.view([image], format="bgr"))[0], GRAY(image[..., ::-1]))
    assert_same(GRAY([pl.view(image, format="bgr")])[0], GRAY(image[..., ::-1]))


@pytest.mark.parametrize("prepare", [lambda a: a, np.ascontiguousarray, np.asfortranarray])
def test_channels_first_in_gives_channels_first_out(prepare):
    image = noise((9, 14, 3))
    planes = prepare(image.transpose(2, 0, 1))
    expected = sharpened(image).transpose(2, 0, 1)
    assert_same(SHARPEN(pl.view(planes, layout="chw")), expected)
    assert_same(SHARPEN(pl.view(planes[None], layout="chw")), expected[None])
    assert_same(GRAY(pl.view(planes, layout="chw")), GRAY(image))
    assert_same(SHARPEN(pl.view(planes, layout="chw"), out=np.empty((3, 9, 14), "uint8")), expected)
    assert_same(SHARPEN(image, out=pl.view(np.empty((3, 9, 14), "uint8"), layout="chw")).array, expected)


def test_out_is_filled_and_returned_and_nothing_else_is_written():
    image = noise((9, 14, 3))
    parent = np.zeros((12, 20, 3), "uint8")
    expected = parent.copy()
    expected[2:11, 3:17] = sharpened(image)
    out = parent[2:11, 3:17]
    assert SHARPEN(image, out=out) is out
    assert_same(parent, expected)


@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 1), (1, 14, 1), (9, 1)])
@pytest.mark.parametrize("rows", [1, -1, 2])
def test_a_gray_out_has_a_channel_axis_or_none_and_any_row_stride(shape, rows):
    image = noise((*shape[:2], 3))
    out = np.zeros((abs(rows) * shape[0], *shape[1:]), "uint8")[::rows]
    assert GRAY(image, out=out) is out
    assert_same(out.reshape(shape[:2]), GRAY([image])[0])


def test_out_may_be_the_input():
    image = noise((90, 140))
    expected = sharpened(image)
    assert_same(SHARPEN(image, out=image), expected)


def test_out_for_batches_and_several_outputs():
    stack = noise((2, 9, 14, 3))
    gray, total = [np.empty((9, 14), "uint8") for _ in stack], np.empty((9, 14, 3), "uint16")
    pl.Pipeline("gray, sum_frames")(stack, out=(gray, total))
    assert_same(np.stack(gray), GRAY(stack)[..., 0])
    assert_same(total, stack.sum(0, dtype="uint16"))
    assert_same(GRAY(list(stack), out=np.empty((2, 9, 14), "uint8")), np.stack(gray))


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (read_only(np.zeros((9, 14), "uint8")), ValueError, "read-only"),
        (np.zeros((14, 9), "uint8"), ValueError, r"shape \(9, 14\), not \(14, 9\)"),
        (np.zeros((9, 14, 3), "uint8"), ValueError, "shape"),
        (np.zeros((9, 14), "uint16"), TypeError, "must be u8, not u16"),
        (np.zeros((9, 28), "uint8")[:, ::2], ValueError, "never converted"),
        (np.lib.stride_tricks.as_strided(np.zeros(14, "uint8"), (9, 14), (0, 1)), ValueError, "overlap"),
    ],
)
def test_a_wrong_out_is_refused_and_untouched(out, error, message):
    with pytest.raises(error, match=message):
        SHARPEN(noise((9, 14)), out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (np.zeros((4, 4)), TypeError, r"not float64.*astype\('float32'\)"),
        (np.zeros((4, 4), "int64"), TypeError, "not int64"),
        (np.zeros((4, 4), bool), TypeError, r"astype\('uint8'\)"),
        (np.zeros((4, 4), ">u2"), TypeError, r"astype\('uint16'\)"),
        (np.zeros((3, 20, 30), "uint8"), ValueError, r"layout='chw'.*array\[\.\.\., None\]"),
        (np.zeros(7, "uint8"), ValueError, "2 or 3 axes"),
        (np.zeros((1,) * 5, "uint8"), ValueError, "at most 4 axes"),
        (np.zeros((0, 4), "uint8"), ValueError, "empty"),
        (np.zeros((0, 4, 4, 1), "uint8"), ValueError, "empty"),
        ([np.zeros((4, 4), "uint8"), np.zeros((4, 4), "uint16")], TypeError, "one type"),
        ("photo.png", TypeError, "pixlane.read"),
        (None, TypeError, "not NoneType"),
    ],
)
def test_a_wrong_input_is_refused_with_the_fix(given, error, message):
    with pytest.raises(error, match=message) as caught:
        SHARPEN(given)
    assert isinstance(caught.value, pl.Error)


class OnlyDlpack:
    def __init__(self, array):
        self.array = array
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_host_dlpack_and_buffers():
    image = noise((9, 14, 3))
    out = np.empty_like(image)
    SHARPEN(OnlyDlpack(image), out=OnlyDlpack(out))
    assert_same(out, sharpened(image))
    assert_same(SHARPEN(memoryview(image)), out)


def test_results_come_from_a_pool_and_never_share_memory():
    image = noise((600, 800, 3))
    first, second = SHARPEN(image), SHARPEN(image)
    assert first.flags.writeable
    assert not np.shares_memory(first, second)
    del first
    before = pl.memory_stats().allocations
    for _ in range(20):
        second = SHARPEN(image)
    assert pl.memory_stats().allocations == before


def test_boxes_in_every_form():
    frames = noise((2, 20, 30, 3))
    boxes = [[2, 3, 5, 4], [10, 1, 5, 4]]
    crops = np.stack([frame[y : y + h, x : x + w] for frame in frames for x, y, w, h in boxes])
    table = np.array(boxes, "float32")
    for given in (boxes, np.array(boxes), table, np.asfortranarray(table), [table, boxes], np.stack([table, table])):
        assert_same(PATCHES(frames, boxes=given), crops)
    assert_same(PATCHES(frames, boxes=[[], boxes]), crops[2:])
    assert_same(PATCHES(frames, boxes=table, out=np.empty_like(crops)), crops)
    assert PATCHES(frames[0, ..., 0], boxes=[]).shape == (0, 4, 5, 1)


@pytest.mark.parametrize(
    ("boxes", "message"),
    [(None, "needs boxes"), ([1, 2, 3, 4], "N x 4"), ([[1, 2, 3]], "N x 4"), ([[0, 0, 1, 1], [0, 0, 0, 1]], "box 1")],
)
def test_wrong_boxes(boxes, message):
    with pytest.raises(ValueError, match=message):
        PATCHES(noise((20, 30)), boxes=boxes)


def test_histograms_can_be_fed_back_as_arrays():
    cells = pl.orientation_histogram(noise((32, 40)))
    assert cells.shape == (4, 5, 9)
    assert_same(pl.divide(pl.view(cells, format="array"), 2), cells / 2)


class GivesMasked:
    def __array__(self, dtype=None, copy=None):
        return np.ma.masked_equal(np.eye(8, dtype="uint8"), 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda mask, image: SHARPEN(mask(image)),
        lambda mask, image: SHARPEN([image, mask(image)]),
        lambda mask, image: SHARPEN(pl.view(mask(image), format="gray")),
        lambda mask, image: SHARPEN(image, out=mask(image.copy())),
        lambda mask, image: SHARPEN(GivesMasked()),
        lambda mask, image: list(SHARPEN.map([mask(image)])),
        lambda mask, image: pl.stats(mask(image)),
        lambda mask, image: pl.Accumulator().add(mask(image)),
        lambda mask, image: pl.write("a.png", mask(image)),
        lambda mask, image: PATCHES(image, boxes=mask(np.array([[0, 1, 4, 4]], "float32"))),
        lambda mask, image: PATCHES(image, boxes=[mask(np.array([0, 1, 4, 4]))]),
        lambda mask, image: (pl.filter(image, np.eye(3)), pl.filter(image, mask(np.eye(3)))),
    ],
)
def test_a_masked_array_is_refused(call):
    with pytest.raises(TypeError, match=r"no masked arrays.*filled"):
        call(lambda array: np.ma.masked_equal(array, 1), np.eye(8, dtype="uint8"))
