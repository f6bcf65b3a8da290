"""Formulas on nodes and traced functions, against NumPy in 64 bits."""

import operator
import pickle

import numpy as np
import pytest

import pixlane as pl
from helpers import assert_same, scene

INTEGERS = ["uint8", "uint16", "int16", "int32", "uint32"]


def noise(dtype, random, shape=(9, 75)):
    if dtype == "bool":
        return random.integers(0, 2, shape).astype(bool)
    if dtype.startswith("float"):
        return random.uniform(-100, 100, shape).astype("float16").astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def random_function(random, depth, steps):
    """A function of two images, which takes nodes and arrays alike."""
    if depth == 0:
        index = random.integers(2)
        return lambda *images: images[index]
    step, number = steps[random.integers(len(steps))], int(random.integers(1, 300))
    left, right = (random_function(random, each, steps) for each in (depth - 1, random.integers(depth)))
    if random.integers(3) == 0:
        return lambda *images: step(left(*images), number)
    return lambda *images: step(left(*images), right(*images))


EXACT = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.and_, operator.xor]
EXACT += [np.minimum, np.maximum, lambda a, b: np.where(a > b, -a, abs(b)), lambda a, b: (a >> 3) | (b << 2)]


@pytest.mark.parametrize("seed", range(60))
def test_integer_formulas_are_exact(seed):
    random = np.random.default_rng(seed)
    images = [noise(random.choice(INTEGERS), random) for _ in range(2)]
    for depth in (4, 3, 2, 1, 0):
        function = random_function(random, depth, EXACT)
        value = function(pl.input(0), pl.input(1))
        try:
            high, low, _ = pl.Pipeline([pl.i32(value >> 32), pl.u32(value & 0xFFFFFFFF), pl.input(1)])(*images)
            break
        except pl.TypeError as error:
            if "64 bits" not in str(error):
                raise
    with np.errstate(divide="ignore"):
        assert_same(high.astype("int64") << 32 | low, function(*(each.astype("int64") for each in images)))


# None of these magnifies an error much.
SMOOTH = [operator.add, operator.sub, np.minimum, np.maximum, np.hypot, lambda a, b: a / (abs(b) + 50)]
SMOOTH += [lambda a, b: np.sin(a / 99) * b, lambda a, b: np.log(a * a + 9) - np.cos(b / 99)]
SMOOTH += [lambda a, b: np.exp(np.tanh(a / 99)) * b, lambda a, b: np.arctan2(a, abs(b) + 50) * (abs(a) + 9) ** 0.7]


@pytest.mark.parametrize("seed", range(40))
def test_float_formulas_are_near_numpys_in_64_bits(seed):
    random = np.random.default_rng(seed)
    images = [noise(random.choice(["uint8", "float16", "float32", "float64", "bool"]), random) for _ in range(2)]
    function = random_function(random, 3, SMOOTH)
    result, _ = pl.Pipeline(lambda a, b: (pl.f32(function(a, b)), pl.f32(b)))(*images)
    np.testing.assert_allclose(result, function(*(each.astype("float64") for each in images)), rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize(
    "function",
    [
        *(np.sign, np.trunc, np.floor, np.ceil, np.rint, np.round, np.square, np.negative, np.tan, np.arctan, np.exp2),
        *(np.radians, np.isnan, np.isinf, np.isfinite, np.logical_not, np.log2, np.log10, np.sqrt),
        lambda x: np.where(x > 0, x, np.nan),
        lambda x: np.clip(x, -np.inf, 3) + x.clip(min=1) + np.clip(x, 2, 5),
        lambda x: (x > 1) & ~(x > 9) | (x == -2) ^ (x != 0.5),
        lambda x: np.logical_xor(x, x > 3),
        lambda x: np.float32(2) - x // 3 + 7 % x,
        lambda x: np.clip(np.where(np.isnan(x), 0, x), -9, 9).astype(np.int16),
    ],
)
def test_numpys_functions_mean_the_same_on_nodes(function):
    image = np.array([[0, 0.5, 1, 1.5, 2.5, -2, -0.7, 11.2, np.inf, -np.inf, np.nan]], "float32")
    with np.errstate(all="ignore"):
        expected = function(image)
    result = pl.Pipeline(lambda x: function(x))(image)
    np.testing.assert_allclose(result, expected * np.uint8(255) if expected.dtype == bool else expected, rtol=2e-6)


def test_a_traced_function_prints_and_pickles():
    @pl.Pipeline
    def ndvi(nir, red, least=0):
        return np.where(nir + red > least, (nir - red) / (nir + red), 0)

    assert ndvi.text == "v1 = in0 + in1; where(v1 > 0, (in0 - in1) / v1, 0)"
    assert pickle.loads(pickle.dumps(ndvi)) == ndvi
    assert ndvi(np.array([[200, 0]], "uint8"), np.array([[100, 0]], "uint8")).tolist() == [[np.float32(1 / 3), 0]]


def test_channels_neighbours_and_places():
    image = scene((20, 30, 3))
    turned = pl.Pipeline(lambda x: np.stack([x[..., 2], x[:, :, 1], pl.red(x)], axis=-1))
    assert_same(turned(image), image[..., ::-1])
    assert_same(pl.at(image, 1, 0, border="replicate"), image[:, [*range(1, 30), 29]])
    assert_same(
        pl.Pipeline(pl.u16(pl.column() + 100 * pl.row()))(image),
        np.add.outer(100 * np.arange(20), np.arange(30)).astype("uint16"),
    )
    assert_same(pl.multiply(image, [1, 0, 0.5]), np.rint(image * [1, 0, 0.5]).astype("uint8"))
    assert_same(
        pl.where(image[..., 0] > 99, image, [1, 2, 3]), np.where(image[..., :1] > 99, image, [1, 2, 3]).astype("uint8")
    )


def test_a_pipeline_on_nodes_is_inlined():
    blur, both = pl.Pipeline("gaussian(sigma=2)"), pl.Pipeline("in0 + in1, in0 - in1")
    x = pl.gray(pl.input())
    assert pl.Pipeline(pl.u8(2 * x - blur(x))) == pl.Pipeline("gray | u8(2 * it - gaussian(sigma=2))")
    assert pl.Pipeline(both(x, pl.input())) == pl.Pipeline("gray + in, gray - in")


def test_nodes_stay_usable_as_keys():
    x, y = pl.input(), pl.input()
    assert {x: 1, y: 2}[y] == 2
    assert x in [None, 3, y, x]
    assert x != y
    assert x not in [y]
    assert x
    assert pl.Pipeline(x == y).text == "in == in"


@pytest.mark.parametrize(
    ("function", "error", "says"),
    [
        (lambda x: 1 if x > 0 else 0, TypeError, "where"),
        (lambda x: 0 < x < 9, TypeError, "chained"),
        (lambda x: max(x, 3), TypeError, "maximum"),
        (lambda x: np.cumsum(x), TypeError, "numpy.cumsum does not work on nodes"),
        (lambda x: np.add(x, 1, dtype="uint8"), TypeError, "cast"),
        (lambda x: x + np.ones((2, 2)), TypeError, "another input"),
        (lambda x: x[1:], ValueError, "pixlane.crop"),
        (lambda x: 3, TypeError, "must return a node"),
        (lambda x, unused: x + 1, ValueError, "unused"),
    ],
)
def test_what_cannot_be_traced_says_so(function, error, says):
    with pytest.raises(error, match=says):
        pl.Pipeline(function)


def test_bool_and_float64_come_in_through_a_formula_or_a_cast():
    mask, wide = np.array([[True, False]]), np.array([[0.1, 1e300]])
    assert pl.u8(mask).tolist() == [[1, 0]]
    assert pl.f32(wide).tolist() == [[np.float32(0.1), np.inf]]
    for text in ("median", "in"):
        for image, cast in ((mask, "u8"), (wide, "f32")):
            with pytest.raises(TypeError, match=f"add {cast} before it"):
                pl.Pipeline(text)(image)


def test_a_star_import_leaves_numpys_names_alone():
    names = {}
    exec("from numpy import *\nfrom pixlane import *", names)
    assert (names["sqrt"], names["where"], names["gaussian"]) == (np.sqrt, np.where, pl.gaussian)


@pytest.mark.parametrize("gain", [0.0, 1e-42, 0.5, 1.7, 254.6, 300.0, 1e30, np.inf, -2.0, -1e38, -np.inf, np.nan])
def test_bytes_times_any_gain_saturate(gain):
    levels = np.tile(np.arange(256, dtype="uint8"), (3, 3))
    gains = np.full(levels.shape, gain, "float32")
    with np.errstate(all="ignore"):
        expected = np.clip(np.rint(np.nan_to_num(levels * gains)), 0, 255).astype("uint8")
    assert_same(pl.Pipeline("u8(in0 * in1)")(levels, gains), expected)
