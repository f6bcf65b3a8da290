"""Calls inside CUDA graph captures and torch.compile. They skip or fail without a GPU as those of test_cuda.py do."""

import pytest

import pixlane as pl
from cuda_helpers import BOXES, IMAGE, TEXT, library, on_cpu
from helpers import assert_same, need_gpu, python, scene


@pytest.fixture(autouse=True, scope="module")
def gpu():
    need_gpu()


@pytest.mark.parametrize("is_bound", [False, True])
def test_a_torch_graph_replays_on_new_inputs_params_and_boxes(is_bound):
    torch, text = library("torch"), "gaussian(sigma=9) | u8(it * param(gain)) | regions(16, 16, invalid=zero)"
    image, boxes = torch.from_numpy(IMAGE).cuda(), torch.from_numpy(BOXES).cuda()
    pipeline, keywords = pl.Pipeline(text), {"boxes": boxes, "params": {"gain": torch.ones(1, device="cuda")}}
    call = pipeline.bind(image, **keywords) if is_bound else lambda: pipeline(image, **keywords)
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()
    for gain in (0.5, 1.5):
        frame = scene(IMAGE.shape, int(2 * gain))
        image.copy_(torch.from_numpy(frame))
        boxes.copy_(torch.from_numpy(BOXES * gain))
        keywords["params"]["gain"].fill_(gain)
        pl.gaussian(255 - image, sigma=9)
        pl.release_memory()
        graph.replay()
        assert_same(result.cpu().numpy(), on_cpu(text, frame, boxes=BOXES * gain, params={"gain": gain}))


def test_a_cupy_graph_replays_on_a_new_input():
    cupy = library("cupy")
    pipeline, image = pl.Pipeline(TEXT), cupy.zeros(IMAGE.shape, "uint8")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        out = pipeline(image)
        stream.begin_capture()
        pipeline(image, out=out)
        graph = stream.end_capture()
        image.set(IMAGE)
        graph.launch(stream)
        assert_same(out.get(), on_cpu(TEXT, IMAGE))


def test_a_pipeline_inside_torch_compile():
    torch, pipeline = library("torch"), pl.Pipeline("gaussian(size=5)")

    @torch.compile
    def detail(image):
        blurred = torch.empty_like(image)
        pipeline(image // 2, out=blurred)
        return pipeline(blurred + 1) ^ image

    for seed in range(3):
        image = scene(IMAGE.shape, seed)
        expected = on_cpu(pipeline.text, on_cpu(pipeline.text, image // 2) + 1) ^ image
        assert_same(detail(torch.from_numpy(image).cuda()).cpu().numpy(), expected)


CAPTURE = """
import threading, time, cupy, numpy as np, pixlane as pl
host = np.full((1500, 2000), 7, "uint8")
device, counter = cupy.asarray(host), cupy.zeros(1)
blur = pl.Pipeline("gaussian(size=5) | lut({table})", device="cuda")
counter += 1
def check(result):
    assert (result == 7).all()
def on_a_thread(work):
    from concurrent.futures import ThreadPoolExecutor
    ThreadPoolExecutor().submit(work).result()
def refused(work):
    try:
        work()
    except pl.DeviceError as error:
        assert "cannot be captured" in str(error), error
    else:
        raise AssertionError("not refused")
def until_auto_has_started():
    heavy = pl.Pipeline("convert(f32) | gaussian(size=41)", threads=1)
    while "measured" not in (reason := heavy.explain(host).reason):
        assert "CUDA" not in reason, reason
        heavy(host)
    assert heavy.explain(host).device != "cpu", reason
class Interface:
    def __init__(self, stream):
        self.__cuda_array_interface__ = device.__cuda_array_interface__ | dict(stream=stream)
{before}
cupy.cuda.Device().synchronize()
with cupy.cuda.Stream(non_blocking={non_blocking}) as stream:
    stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
    counter += 1
    {during}
    counter += 1
    stream.end_capture().launch(stream)
    print(counter.get()[0])
"""


@pytest.mark.parametrize("non_blocking", [True, False])
@pytest.mark.parametrize(
    ("before", "during"),
    [
        ("", "check(blur(host))"),
        ("", "on_a_thread(lambda: check(blur(host)))"),
        ("blur(host)", "on_a_thread(lambda: check(blur(host)))"),
        ("", "check(next(blur.map([host])))"),
        ("", "until_auto_has_started()"),
        ("pinned = pl.empty(99, memory='pinned'); blur(device)", "del pinned"),
        ("blur(device)", "pl.empty(99, memory='pinned'); pl.empty(99, memory='device'); pl.memory_stats('device')"),
        ("blur(host); blur(device)", "del blur; pl.release_memory()"),
        ("", "with pl.pin(host) as pinned: assert pinned"),
        ("", "refused(lambda: blur(device, out=host))"),
        ("", "refused(lambda: blur(Interface(stream.ptr)))"),
        ("", "refused(lambda: pl.Accumulator().add(device))"),
        ("", "refused(lambda: pl.write('a.png', device))"),
    ],
)
def test_a_graph_capture_survives_calls_that_are_no_part_of_it(before, during, non_blocking):
    library("cupy")
    code = CAPTURE.format(table=list(range(256)), before=before, during=during, non_blocking=non_blocking)
    assert python(code, timeout=120) == "3.0\n"
