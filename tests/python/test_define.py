"""pixlane.define."""

import os
import pickle

import dask.array as da
import numpy as np
import pytest

import pixlane as pl
import pixlane.dask
from helpers import EMULATED, EMULATOR, assert_same, blocks, noise, python

IMAGE = noise((300, 700, 3))


def slope(band, out, origin):
    rows = origin[0] + np.arange(len(out))
    out[...] = band[1:-1, 2:].astype("int16") - band[:-2, :-2] + rows.reshape(-1, *[1] * (out.ndim - 1))


def expected_slope(image, mode="reflect"):
    out = np.empty(image.shape, "int16")
    slope(np.pad(image, [(1, 1), (1, 1), (0, 0)][: image.ndim], mode), out, (0, 0))
    return out


@pytest.fixture
def own():
    return pl.define("slope", cpu=slope, halo=1, type=np.int16)


def test_it_runs_on_arrays_on_nodes_and_in_text(own):
    assert_same(own(IMAGE), expected_slope(IMAGE))
    assert_same(pl.Pipeline(own(pl.gray(pl.input())))(IMAGE), expected_slope(pl.gray(IMAGE)))
    assert_same(pl.Pipeline("slope(border=replicate)", threads=4)(IMAGE), expected_slope(IMAGE, "edge"))
    assert_same(own(np.stack([IMAGE, IMAGE[::-1]]))[1], expected_slope(IMAGE[::-1]))


def test_it_takes_several_inputs_and_knows_its_columns():
    def mix(a, b, out, origin):
        out[...] = a[..., 0] * b + origin[1] + np.arange(out.shape[1])

    pl.define("mixed", cpu=mix, inputs=2, channels=1, type="f32")
    gains = noise(IMAGE.shape[:2], "float32")
    whole = (IMAGE[..., 0] * gains + np.arange(700)).astype("float32")
    np.testing.assert_allclose(
        pl.Pipeline("mixed(in0, in1) | crop(90, 5, 40, 30)")(IMAGE, gains), whole[5:35, 90:130], 1e-5
    )


def test_dask_cuts_it_into_chunks(own):
    assert_same(pixlane.dask.apply(own, da.from_array(IMAGE, (70, 200, 3))).compute(), expected_slope(IMAGE))


def test_an_exception_reaches_the_caller_from_any_thread_and_the_next_call_works():
    kept = []

    def fragile(band, out, origin):
        if origin[0] > 100 and band.any():
            kept.append(band)
            raise ZeroDivisionError("mine")
        out[...] = 7

    pl.define("fragile", cpu=fragile)
    pipeline = pl.Pipeline("fragile", threads=4)
    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        pipeline(IMAGE)
    assert caught.traceback[-1].name == "fragile"
    assert kept[0].flags.owndata
    results = pipeline.map([IMAGE * 0, IMAGE])
    assert (next(results) == 7).all()
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert (pipeline(IMAGE * 0) == 7).all()


def test_frames_in_flight_may_be_dropped_or_left_at_exit():
    code = """
import time, numpy as np, pixlane as pl
slow = pl.define("slow", cpu=lambda band, out, origin: time.sleep(0.005) or out.fill(1))
frames = [np.zeros((600, 800), "uint8")] * 9
next(slow.map(frames))
left = slow.map(frames)
print(next(left).min())
"""
    assert python(code, timeout=60) == "1\n"


def test_a_new_definition_changes_only_new_pipelines():
    first = pl.define("level", cpu=lambda band, out, origin: out.fill(1))
    assert pickle.loads(pickle.dumps(first))(IMAGE).max() == 1
    second = pl.define("level", cpu=lambda band, out, origin: out.fill(2))
    assert [each(IMAGE).max() for each in (first, second, pickle.loads(pickle.dumps(second)))] == [1, 2, 2]


def test_names_that_start_with_my_are_left_to_users():
    assert "gaussian" in dir(pl)
    assert not [name for name in dir(pl) if name.startswith("my_")]


def test_mistakes_are_named():
    with pytest.raises(pl.TypeError, match="write the result into out"):
        pl.define("returns", cpu=lambda band, out, origin: band + 1)(IMAGE)
    with pytest.raises(pl.TypeError, match="cpu must be a function"):
        pl.define("number", cpu=3)
    with pytest.raises(pl.ArgumentError, match="has 'gray' already"):
        pl.define("gray", cpu=slope)
    with pytest.raises(pl.TypeError, match="takes f32, not u8"):
        pl.define("floats", cpu=slope, input_type="float32")(IMAGE)
    pl.define("elsewhere", cuda=slope)
    with pytest.raises(pl.ArgumentError, match="only for CUDA, but the pipeline's device is cpu"):
        pl.Pipeline("elsewhere", device="cpu")(IMAGE)
    with pytest.raises(pl.DeviceError, match="elsewhere has a function only for CUDA"):
        pl.Pipeline("elsewhere", device="cuda:63")(IMAGE)


def test_the_docs_run():
    names = {"image": IMAGE}
    exec("".join(blocks("docs/cuda-programmers.md", "python")), names)
    assert_same(names["result"], pl.dilate(pl.gray(IMAGE), width=3, height=1, border="replicate"))


@pytest.mark.skipif(not EMULATOR.exists(), reason="no CUDA back end")
def test_a_cuda_function_gets_device_bands_and_their_stream():
    # The emulator's device memory is the host's, and a stream's work runs only when something waits for it.
    code = """
import ctypes, os, types, numpy as np, pixlane as pl
def on_host(band):
    interface = band.__cuda_array_interface__
    assert ctypes.CDLL(os.environ["PIXLANE_NVRTC"]).cuStreamSynchronize(ctypes.c_void_p(interface["stream"])) == 0
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))
def shift(band, out, origin):
    on_host(out)[...] = on_host(band)[2:, :-2]
image = np.random.default_rng(0).integers(0, 255, (30, 41, 3), "uint8")
print(np.array_equal(pl.define("shift", cuda=shift, halo=1)(image)[:-1, 1:], image[1:, :-1]))
"""
    assert python(code, env=os.environ | EMULATED | {"PIXLANE_CACHE_DIR": str(EMULATOR.parent / "kernels")}) == "True\n"
