"""The operators on a sensor's samples, against OpenCV and against their definitions in NumPy."""

import builtins

import cv2
import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, noise, scene

ORDERS = {"bayerrg": "BG", "bayergr": "GB", "bayergb": "GR", "bayerbg": "RG"}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("shape", [(3, 3), (40, 70), (31, 4501)])
def test_bilinear_is_opencvs(order, dtype, shape):
    mosaic = noise(shape, dtype)
    assert_same(pl.demosaic(mosaic, order), cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{ORDERS[order]}2RGB")))


def test_malvar_has_the_published_filters():
    mosaic = noise((20, 30)).astype("float32")
    green = [[0, 0, -1, 0, 0], [0, 0, 2, 0, 0], [-1, 2, 4, 2, -1], [0, 0, 2, 0, 0], [0, 0, -1, 0, 0]]
    in_row = [[0, 0, 0.5, 0, 0], [0, -1, 0, -1, 0], [-1, 4, 5, 4, -1], [0, -1, 0, -1, 0], [0, 0, 0.5, 0, 0]]
    across = [[0, 0, -1.5, 0, 0], [0, 2, 0, 2, 0], [-1.5, 0, 6, 0, -1.5], [0, 2, 0, 2, 0], [0, 0, -1.5, 0, 0]]
    green, in_row, in_column, across = (
        cv2.filter2D(mosaic, -1, np.array(kernel) / 8) for kernel in (green, in_row, np.transpose(in_row), across)
    )
    sites = {
        (0, 0): (mosaic, green, across),
        (0, 1): (in_row, mosaic, in_column),
        (1, 0): (in_column, mosaic, in_row),
        (1, 1): (across, green, mosaic),
    }
    result = pl.demosaic(mosaic, "rggb", "malvar")
    for (y, x), colours in sites.items():
        assert_same(result[y::2, x::2], np.dstack(colours)[y::2, x::2])


def test_flat_field_undoes_dark_signal_and_gain_in_a_batch():
    scenes = [scene((30, 50), seed).astype("uint16") for seed in range(3)]
    dark, gain = noise((30, 50)).astype("uint16"), noise((30, 50), seed=1).astype("uint16") % 9 + 1
    results = pl.Pipeline("flat_field(in1, in2, 100)")([dark + gain * each for each in scenes], dark, dark + gain * 100)
    for result, each in zip(results, scenes, strict=True):
        assert_same(result, each)


def test_a_dead_pixel_of_the_flat_only_loses_its_black_level():
    image, flat = np.array([[50, 50, 50]], "uint8"), np.array([[90, 10, 3]], "uint8")
    assert pl.flat_field(image, 10, flat, 200).tolist() == [[100, 40, 40]]


def test_tables_of_any_shape():
    image, tables = scene((20, 30, 3)), noise((256, 3), "uint16")
    expected = tables[image, range(3)]
    for same in (tables, tables.T, tables.tolist(), tables[:, None], tables[None]):
        assert_same(pl.lut(image, same, "uint16"), expected)
    assert_same(pl.lut(image, tables[:, 0], "uint16"), tables[image, 0])
    assert pl.lut(np.array([[0, 1, 2, 9000]], "uint16"), [7, 300, -1.5], "uint8").tolist() == [[7, 255, 0, 0]]


@pytest.mark.parametrize("gamma", [0.01, 0.4545, 1, 2.2, 100])
def test_gamma_is_the_power(gamma):
    floats = np.concatenate([np.linspace(0, 1, 100_001), np.geomspace(1e-37, 1, 10_000)]).astype("float32")[None]
    assert np.abs(pl.gamma(floats, gamma) - floats.astype("float64") ** (1 / gamma)).max() < 1e-6
    samples = np.arange(5000, dtype="uint16")[None]
    power = np.minimum(samples / 4095, 1) ** (1 / gamma)
    assert np.abs(pl.gamma(samples, gamma, white=4095) - 4095 * power).max() <= 0.5
    assert np.abs(pl.gamma(samples, gamma, white=4095, type="uint8") - 255 * power).max() <= 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("demosaic(rggb)", "one channel, not rgb"),
        ("gray | demosaic", "order is missing"),
        ("flat_field(in, 3, level=9)", "only dark may be a number"),
        ("flat_field(0, in, 0)", "level must be positive"),
        ("gray | lut([[1, 2], [3, 4], [5, 6]])", "for 2 channels, but the image is gray"),
        (f"lut({[[0] * 5] * 5})", "not 5 rows of 5 numbers"),
        ("gamma(2, white=0)", "white must be positive"),
        ("median(4)", "must be odd"),
        ("erode(3, [[1, 1]])", "leave out size"),
        ("erode(shape=[[0, 0]])", "all zeros"),
        ("adaptive_threshold(10)", "must be odd"),
        ("gaussian(sigma=9, size=31, method=boxes)", "not both"),
        ("gaussian(sigma=1024, method=boxes)", "at most 1023"),
        ("f32 | gaussian(sigma=9, method=boxes)", "for integer images"),
    ],
)
def test_a_wrong_call_names_its_cause(text, message):
    with pytest.raises(pl.Error, match=message):
        pl.Pipeline(text)(scene((8, 8, 3)))


def test_a_star_import_leaves_pythons_own_open():
    names = {}
    exec("from pixlane import *", names)
    assert names.get("open", builtins.open) is builtins.open
    assert names["close"] is pl.close


@pytest.mark.parametrize("jump_at", [0, 127, 128, 2000, 4095])
def test_every_entry_of_a_12_bit_curve(jump_at):
    rises = np.random.default_rng(jump_at).random(4096) < 0.05
    table = (np.cumsum(rises) + 9 * (np.arange(4096) >= jump_at)).astype("uint8")
    image = np.arange(4200, dtype="uint16").reshape(6, 700)
    assert_same(pl.lut(image, table, "u8"), table[np.minimum(image, 4095)])


@pytest.mark.parametrize("sigma", [5, 5.15, 7.3, 20, 90])
def test_boxes_are_within_their_stated_error_of_the_gaussian(sigma):
    def error(image):
        true = pl.gaussian(image.astype("float32"), sigma=sigma)
        return np.abs(pl.gaussian(image, sigma=sigma, method="boxes") - true).max()

    side = 2 * int(4 * sigma) + 1
    edge, spot = np.zeros((2, side, side), "uint16")
    edge[:, side // 2 :] = spot[side // 2, side // 2] = 65535
    assert 30 < error(edge) <= 0.018 * 65535 + 3
    # The worst image is white just where the boxes weigh more than the Gaussian.
    line = spot[side // 2, None]
    ours, true = (
        pl.gaussian(line, sigma=sigma, method="boxes") / 65535,
        pl.gaussian(line / np.float32(65535), sigma=sigma),
    )
    assert error(np.uint16(ours.T * ours > true.T * true) * 65535) <= 0.06 * 65535 + 3
