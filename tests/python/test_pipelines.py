"""Pipelines, operator functions, frames in flight, the accumulator, errors and the process."""

import ast
import doctest
import inspect
import multiprocessing
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pixlane as pl
from helpers import WINDOWS, assert_same, noise, python, scene

EDGES = pl.Pipeline("gray | gaussian(size=5) | canny(50, 150)")


def test_functions_run_now_on_arrays_and_build_graphs_on_nodes():
    image = scene((40, 50, 3))
    x = pl.input()
    built = pl.Pipeline(pl.canny(pl.gaussian(pl.gray(x), size=5), 50, 150))
    assert built == EDGES
    assert hash(built) == hash(EDGES)
    assert built != pl.Pipeline("gray")
    assert_same(pl.canny(pl.gaussian(pl.gray(image), size=5), 50, 150), EDGES(image))


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (
            lambda x: pl.filter(x, np.eye(3), 3, border="replicate"),
            "filter([[1,0,0],[0,1,0],[0,0,1]], 3, border=replicate)",
        ),
        (lambda x: pl.filter(x, "sharpen", type=np.int16), "filter(sharpen, type=i16)"),
        (lambda x: pl.separable(x, (1, 2), np.array([[1], [3]])), "separable([1, 2], [1, 3])"),
        (lambda x: pl.convert(x, "float32", scale=np.float32(0.5)), "convert(f32, scale=0.5)"),
        (lambda x: pl.convert(x, np.dtype("uint16")), "convert(u16)"),
        (lambda x: pl.subtract(255, x), "subtract(255, in)"),
        (lambda x: pl.add(x, x), "add(in, in)"),
        (lambda x: pl.orientation_histogram(x, signed=True, bins=4), "orientation_histogram(signed=true, bins=4)"),
    ],
)
def test_arguments_mean_what_they_do_in_text(call, text):
    image = noise((16, 24))
    assert pl.Pipeline(call(pl.input())) == pl.Pipeline(text)
    assert_same(call(image), pl.Pipeline(text)(image))


def test_a_cached_plan_follows_a_kernel_that_was_changed_in_place():
    flat, kernel = np.full((4, 4), 10, "uint8"), np.ones((1, 1))
    assert pl.filter(flat, kernel)[0, 0] == 10
    kernel *= 2
    assert pl.filter(flat, kernel)[0, 0] == 20


def test_every_operator_has_a_function_a_docstring_and_a_stub():
    stubs = ast.parse(Path(pl.__file__).with_name("_operators.pyi").read_text())
    stubbed = {node.name: node.args for node in stubs.body if isinstance(node, ast.FunctionDef)}
    for info in pl._core.operators():
        function = getattr(pl, info.name)
        names = list(inspect.signature(function).parameters)
        assert names == [argument.arg for argument in stubbed[info.name].args + stubbed[info.name].kwonlyargs]
        assert all(parameter.name in names and parameter.help in function.__doc__ for parameter in info.parameters)
    assert pickle.loads(pickle.dumps(pl.gaussian)) is pl.gaussian


def test_the_package_docstring_is_true():
    assert tuple(doctest.testmod(pl)) == (0, 3)


def test_several_inputs_and_outputs():
    frames, dark = noise((3, 9, 14, 1)), noise((9, 14), seed=1)
    low, high = pl.Pipeline("minimum(in0, in1), maximum(in0, in1)")(frames, dark)
    assert_same(low, np.minimum(frames, dark[..., None]))
    assert_same(high, np.maximum(frames, dark[..., None]))


def test_a_pipeline_pickles_with_its_options():
    pipeline = pl.Pipeline("s = filter([[0.1, 1e-3]]); s, add(s, in1)", device="cpu", threads=3, prefer="low_cpu")
    copy = pickle.loads(pickle.dumps(pipeline))
    assert copy == pipeline
    assert (copy.device, copy.threads, copy.prefer) == ("cpu", 3, "low_cpu")
    assert eval(repr(pipeline), {"pixlane": pl}) == pipeline


def test_explain_and_prepare():
    image = scene((40, 50, 3))
    pipeline = pl.Pipeline("gray | filter(blur)", device="cpu")
    pipeline.prepare(image)
    explanation = pipeline.explain(image)
    assert [(len(each.stages), each.bytes_read, each.bytes_written) for each in explanation.passes] == [(2, 6000, 2000)]
    assert explanation.device == "cpu"
    assert "filter(blur) -> 50x40 gray u8" in str(explanation)


@pytest.mark.parametrize(
    ("action", "own", "usual", "message"),
    [
        (lambda: pl.Pipeline("gray | gausian"), pl.ParseError, ValueError, "did you mean 'gaussian'"),
        (lambda: pl.Pipeline("gray", device="gpu"), pl.ArgumentError, ValueError, "not a device"),
        (lambda: pl.Pipeline(noise((2, 2))), pl.TypeError, TypeError, "text or nodes"),
        (lambda: pl.gaussian(noise((4, 4)), size=4), pl.ArgumentError, ValueError, "odd"),
        (lambda: pl.filter(noise((4, 4)), [[1, 2], [3]]), pl.ArgumentError, ValueError, "rows of one length"),
        (lambda: pl.add(pl.input(), noise((4, 4))), pl.TypeError, TypeError, "another input"),
        (lambda: pl.canny(noise((4, 4, 3)), 1, 2), pl.TypeError, TypeError, "gray"),
        (lambda: pl.convert(noise((4, 4)), float), pl.TypeError, TypeError, "not one of"),
        (lambda: EDGES(), pl.ArgumentError, ValueError, "takes 1 input"),
        (lambda: pl.read("missing.png"), pl.IoError, FileNotFoundError, "missing.png"),
        (lambda: pl.empty(1 << 50), pl.MemoryError, MemoryError, "memory"),
        (lambda: pl.gray(noise((4, 4, 3)), device="cuda:63"), pl.DeviceError, RuntimeError, None),
    ],
)
def test_errors_are_also_the_usual_ones_and_pickle(action, own, usual, message):
    with pytest.raises(own, match=message) as caught:
        action()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, usual)
    assert str(copy) == str(caught.value)


def test_a_parse_error_has_its_place():
    with pytest.raises(pl.ParseError) as caught:
        pl.Pipeline("a = gray\na | nonsense")
    assert (caught.value.line, caught.value.column) == (2, 5)


def test_map_is_done_with_a_reused_buffer_before_it_asks_for_the_next():
    frames = [scene((300, 400, 3), seed) for seed in range(12)]
    boxes = [np.array([[seed, 2, 30, 40]], "float32") for seed in range(12)]

    def camera(items):
        buffer = np.empty_like(items[0])
        for item in items:
            buffer[...] = item
            yield buffer

    pipeline = pl.Pipeline("gaussian(sigma=6) | regions(8, 8)")
    expected = [pipeline(frame, boxes=table) for frame, table in zip(frames, boxes, strict=True)]
    assert_same(np.stack(list(pipeline.map(camera(frames), boxes=camera(boxes)))), np.stack(expected))
    assert_same(np.stack(list(pipeline.map(frames, boxes=boxes, borrow=True))), np.stack(expected))
    assert_same(list(pipeline.map(frames, boxes=boxes[5]))[5], expected[5])


def test_map_reads_no_further_ahead_than_its_depth():
    taken = []
    frames = (taken.append(i) or (noise((9, 9)), noise((9, 9))) for i in range(20))
    for given, _ in enumerate(pl.Pipeline("add(in0, in1)").map(frames, depth=2), 1):
        assert len(taken) - given < 2
    assert len(taken) == 20


def test_map_gives_the_results_before_a_bad_frame():
    results = EDGES.map([scene((200, 300, 3))] * 2 + [np.zeros((4, 4))])
    assert [next(results).shape for _ in range(2)] == [(200, 300)] * 2
    with pytest.raises(TypeError, match="float64"):
        next(results)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_accumulator_gives_the_bytes_of_the_reductions(dtype):
    frames = list(noise((6, 9, 14, 3), dtype))
    everything, last = pl.Accumulator(), pl.Accumulator(window=4)
    for count, frame in enumerate(frames, 1):
        everything.add(frame)
        last.add(frame)
        assert_same(everything.mean(), pl.mean_frames(frames[:count]))
        assert_same(last.mean("f32"), pl.mean_frames(frames[:count][-4:], "f32"))
    assert (everything.count, last.count) == (6, 4)
    assert_same(last.sum(out=np.empty_like(last.sum())), pl.sum_frames(frames[-4:]))
    with pytest.raises(ValueError, match="takes frames of"):
        last.add(frames[0][1:])
    last.reset()
    with pytest.raises(ValueError, match="no frames"):
        last.sum()


def test_a_call_releases_the_gil():
    pipeline, image = pl.Pipeline("gaussian(sigma=30)", threads=1), noise((1000, 1000), "float32")
    state, seen = ["before"], set()

    def work():
        state[0] = "during"
        pipeline(image)
        state[0] = "after"

    # With no forced switches, this thread only runs where the other lets go.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    thread = threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        seen.add(state[0])
        time.sleep(0)
    sys.setswitchinterval(interval)
    assert "during" in seen


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forked_children_share_a_pipeline():
    frames = [scene((240, 320, 3), seed) for seed in range(8)]
    expected = np.stack(EDGES(frames))
    with ThreadPoolExecutor(4) as threads:
        assert_same(np.stack(list(threads.map(EDGES, frames))), expected)
    with multiprocessing.get_context("spawn" if WINDOWS else "fork").Pool(2) as children:
        assert_same(np.stack(children.map_async(EDGES, frames).get(60)), expected)


def test_host_memory_functions():
    array = pl.empty((3, 5), np.uint16)
    assert (type(array), array.shape, array.dtype, pl.memory_of(array)) == (np.ndarray, (3, 5), "uint16", "pageable")
    with pl.pin(array) as pinned:
        assert pinned == bool(pl.system_info().gpus)
    pl.set_memory_limit("pageable", pl.memory_stats().used_bytes + (1 << 20))
    try:
        with pytest.raises(MemoryError):
            pl.resize(array, 2000, 2000)
    finally:
        pl.set_memory_limit("pageable", 0)
    pl.release_memory()
    assert pl.memory_stats().cached_bytes == 0


def test_import_and_a_host_call_load_no_cuda_and_no_other_library():
    code = """
import sys, numpy
sys.meta_path.insert(0, type("Spy", (), {"find_spec": lambda name, *_: print(name.split(".")[0])}))
import pixlane
pixlane.gray(numpy.zeros((9, 9, 3), "uint8"))
print(open("/proc/self/maps").read())
"""
    output = python(code)
    assert "pixlane" in output.split()
    assert not {"torch", "cupy", "dask", "scipy"} & set(output.split())
    assert "libcuda" not in output
    assert "nvrtc" not in output


def test_exit_with_frames_in_flight():
    code = """
import numpy, pixlane
results = pixlane.Pipeline("gaussian(sigma=9)").map([numpy.zeros((900, 900), "uint8")] * 9)
print(next(results).shape)
"""
    assert python(code, timeout=60) == "(900, 900)\n"


def test_the_module_is_the_command():
    code = "import sys; from pixlane.__main__ import main; sys.argv[1:] = ['--version']; sys.exit(main())"
    assert python(code) == f"pixlane {pl.__version__}\n"


def test_importing_all_hides_none_of_pythons_own_names():
    assert "canny" in pl.__all__
    assert {"open", "input", "filter", "TypeError", "MemoryError"}.isdisjoint(pl.__all__)
