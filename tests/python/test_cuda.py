"""Device arrays and streams. A test skips if the GPU or its library is missing, or fails if PIXLANE_REQUIRE_CUDA is 1.

The stream tests queue a long wait before the input is written. A call on any other stream would read it too early.
"""

import ctypes
import os

import numpy as np
import pytest

import pixlane as pl
from cuda_helpers import BOXES, IMAGE, TEXT, library, on_cpu
from helpers import assert_same, need_gpu, noise, python, scene
from whole_jobs.changing import JOBS

BUSY_CYCLES = 200_000_000


@pytest.fixture(autouse=True, scope="module")
def gpu():
    need_gpu()


class Torch:
    def __init__(self):
        self.module = library("torch")
        self.array_type = self.module.Tensor

    def upload(self, array):
        return self.module.from_numpy(array).cuda()

    def download(self, array):
        return array.cpu().numpy()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def keep_busy(self):
        self.module.cuda._sleep(BUSY_CYCLES)

    def is_busy(self):
        return not self.module.cuda.current_stream().query()

    def finish(self):
        self.module.cuda.synchronize()


class CuPy:
    def __init__(self):
        self.module = library("cupy")
        self.array_type = self.module.ndarray
        self.upload, self.download = self.module.asarray, self.module.asnumpy
        self.finish = self.module.cuda.runtime.deviceSynchronize
        spin = f"for (long long end = clock64() + {BUSY_CYCLES}; clock64() < end;) {{}}"
        self.spin = self.module.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def keep_busy(self):
        self.spin((1,), (1,), ())

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done


@pytest.fixture(params=[Torch, CuPy])
def arrays(request):
    return request.param()


def late(arrays, image):
    """A device array that holds `image` only once the current stream has been busy for a while."""
    source, target = arrays.upload(image), arrays.upload(np.zeros_like(image))
    # CuPy loads a kernel for its first copy of each type, and loading waits for the GPU.
    arrays.upload(np.zeros_like(image))[...] = source
    arrays.finish()
    arrays.keep_busy()
    target[...] = source
    return target


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_the_result_is_of_the_library_and_on_the_device(arrays, dtype):
    image = noise((37, 51, 3), dtype)
    result = pl.filter(arrays.upload(image), "sharpen")
    assert isinstance(result, arrays.array_type)
    assert pl.memory_of(result) == "device"
    assert_same(arrays.download(result), on_cpu("filter(sharpen)", image))


def test_a_call_is_ordered_on_the_current_stream_and_does_not_wait(arrays):
    pipeline = pl.Pipeline(TEXT)
    with arrays.new_stream():
        pipeline(late(arrays, IMAGE))
        result = pipeline(late(arrays, IMAGE))
        assert arrays.is_busy()
        assert_same(arrays.download(result), on_cpu(TEXT, IMAGE))


@pytest.mark.parametrize("name", JOBS)
def test_a_whole_job_does_not_wait(arrays, name):
    job = JOBS[name](IMAGE)
    on_gpu, reference = pl.Pipeline(job.text), pl.Pipeline(job.text, device="cpu")
    state, reference_state = on_gpu.new_state(), reference.new_state()
    with arrays.new_stream():
        out = job.new_outputs(arrays.upload)
        for turn, inputs in enumerate((job.turns * 3)[:3]):
            others = tuple(map(arrays.upload, inputs[1:]))
            on_gpu(*job.views((late(arrays, inputs[0]), *others)), out=out, state=state, **job.keywords)
            # The first call makes the state.
            assert turn == 0 or arrays.is_busy()
            expected = reference(*job.views(inputs), state=reference_state, **job.keywords)
            if isinstance(out, tuple):
                assert_same(arrays.download(out[0]), expected[0])
                assert_same(arrays.download(pl.trimmed(out[1])), expected[1])
            else:
                assert_same(arrays.download(out), expected)


def test_params_and_found_boxes_stay_on_the_device(arrays):
    text = "parts = gray | threshold(param(level)) | components | keep(area > 300); regions(in, 9, 9, boxes=parts)"
    pipeline, image = pl.Pipeline(text), arrays.upload(IMAGE)
    with arrays.new_stream():
        out = arrays.upload(np.zeros((256, 9, 9, 3), "uint8"))
        pipeline(image, params={"level": arrays.upload(np.float32([255]))}, out=out)
        pipeline(image, params={"level": late(arrays, np.float32([120]))}, out=out)
        assert arrays.is_busy()
        expected = on_cpu(text, IMAGE, params={"level": 120})
        assert len(expected) > 3
        assert_same(arrays.download(out)[: len(expected)], expected)
        assert_same(arrays.download(pipeline(image, params={"level": 120})), expected)


def test_a_state_follows_its_frames_between_host_and_device(arrays):
    text = "back = 0.5 * previous(back, first=f32(in)) + in; back"
    frames, pipeline = np.stack([scene((48, 64, 3), seed) for seed in range(6)]), pl.Pipeline(text)
    state, expected = pipeline.new_state(), on_cpu(text, frames)
    for index, frame in enumerate(frames):
        with arrays.new_stream():
            result = pipeline(frame if index % 3 == 0 else late(arrays, frame), state=state)
            assert_same(result if index % 3 == 0 else arrays.download(result), expected[index])


def test_a_bound_call_takes_the_stream_that_is_current_at_each_run(arrays):
    source, frame = arrays.upload(IMAGE), arrays.upload(np.zeros_like(IMAGE))
    call = pl.Pipeline(TEXT).bind(frame)
    call()
    arrays.finish()
    with arrays.new_stream():
        arrays.keep_busy()
        frame[...] = source
        result = call()
        assert arrays.is_busy()
        assert_same(arrays.download(result), on_cpu(TEXT, IMAGE))


def test_host_and_device_mix(arrays):
    pipeline, expected = pl.Pipeline(TEXT), on_cpu(TEXT, IMAGE)
    with arrays.new_stream():
        for _ in range(2):
            assert_same(pipeline(late(arrays, IMAGE), out=np.empty_like(expected)), expected)
            assert_same(arrays.download(pipeline(IMAGE, out=late(arrays, expected // 2))), expected)


@pytest.mark.parametrize("kinds", [(Torch, CuPy), (CuPy, Torch)])
def test_two_libraries_on_their_own_streams(kinds):
    first, second = (kind() for kind in kinds)
    other, pipeline = noise(IMAGE.shape), pl.Pipeline("absdiff(in0, in1)")
    with first.new_stream(), second.new_stream():
        for _ in range(2):
            ready, out = first.upload(IMAGE), second.upload(other)
            assert_same(first.download(pipeline(ready, late(second, other))), on_cpu(pipeline.text, IMAGE, other))
            assert_same(
                second.download(pipeline(late(first, IMAGE), out, out=out)), on_cpu(pipeline.text, IMAGE, other)
            )


class OnlyInterface:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize(("kind", "protocol"), [(CuPy, OnlyInterface), (CuPy, OnlyDlpack), (Torch, OnlyDlpack)])
def test_the_protocols_alone_carry_the_stream(kind, protocol):
    arrays, pipeline = kind(), pl.Pipeline(TEXT)
    with arrays.new_stream():
        for _ in range(2):
            result = pipeline(protocol(late(arrays, IMAGE)))
            assert isinstance(result, pl.DeviceArray)
            assert_same(arrays.download(arrays.module.from_dlpack(result)), on_cpu(TEXT, IMAGE))
            assert_same(arrays.download(arrays.module.asarray(OnlyInterface(result))), on_cpu(TEXT, IMAGE))


def test_strides_batches_and_channels_first(arrays):
    stack = noise((2, 3, 37, 51))
    on_device = arrays.upload(stack)
    for select in (lambda a: pl.view(a, layout="chw"), lambda a: a[0, 1, 3:, ::2], lambda a: a[1, 0, 2:30, 5:]):
        assert_same(arrays.download(pl.filter(select(on_device), "sharpen")), on_cpu("filter(sharpen)", select(stack)))


def test_boxes_on_the_host_and_on_the_device(arrays):
    text = "gray | regions(24, 24, invalid=zero) | orientation_histogram"
    for boxes in (BOXES, arrays.upload(BOXES), arrays.upload(BOXES.astype("int64"))):
        result = pl.Pipeline(text)([arrays.upload(IMAGE)] * 2, boxes=[boxes, boxes])
        assert_same(arrays.download(result), on_cpu(text, [IMAGE] * 2, boxes=BOXES))


def test_map_accumulator_and_files(arrays):
    frames = [scene(IMAGE.shape, seed) for seed in range(3)]
    accumulator = pl.Accumulator()
    with arrays.new_stream():
        for frame, result in zip(frames, pl.Pipeline(TEXT).map(late(arrays, frame) for frame in frames), strict=True):
            assert_same(arrays.download(result), on_cpu(TEXT, frame))
            accumulator.add(late(arrays, frame))
        assert_same(arrays.download(accumulator.mean()), on_cpu("mean_frames", frames))
        pl.write("a.png", late(arrays, IMAGE))
        assert_same(arrays.download(pl.read("a.png", out=late(arrays, frames[1]))), IMAGE)


def test_torch_on_the_host_and_its_refusals():
    torch = library("torch")
    result = pl.Pipeline(TEXT)(torch.from_numpy(IMAGE))
    assert isinstance(result, torch.Tensor)
    assert_same(result.numpy(), on_cpu(TEXT, IMAGE))
    with pytest.raises(TypeError, match=r"tensor.detach\(\)"):
        pl.gray(torch.zeros(4, 4, 3, device="cuda", requires_grad=True))
    with pytest.raises(TypeError, match=r"\.to\(torch.float32\)"):
        pl.gray(torch.zeros(4, 4, 3, device="cuda", dtype=torch.bfloat16))
    with pytest.raises(ValueError, match="memory on cuda"):
        pl.gray(torch.zeros(4, 4, 3, device="cuda"), device="cpu")


def test_pinned_and_device_memory_of_our_own():
    pipeline, expected = pl.Pipeline(TEXT, device="cuda"), on_cpu(TEXT, IMAGE)
    frame = pl.empty(IMAGE.shape, "uint8", memory="pinned")
    frame[...] = IMAGE
    assert (type(frame), pl.memory_of(frame)) == (np.ndarray, "pinned")
    resident = pipeline(frame, out=pl.empty(expected.shape, "uint8", memory="device"))
    assert_same(pl.Pipeline("in")(resident, out=np.empty_like(expected)), expected)
    assert_same(np.stack(list(pipeline.map([IMAGE] * 5))), np.stack([expected] * 5))

    own = IMAGE.copy()
    with pl.pin(own) as pinned:
        assert pinned
        assert pl.memory_of(own) == "pinned"
        assert_same(pipeline(own), expected)
    assert pl.memory_of(own) == "pageable"


def test_a_decoded_frame_becomes_a_tensor_on_the_device(arrays):
    text = "rgb(bt709) | regions(32, 24) | normalize(0.5, 0.25, type=f16) | channels_first"
    nv12 = noise((360, 320))
    expected = on_cpu(text, pl.view(nv12, format="nv12"), boxes=BOXES)
    luma, chroma = arrays.upload(nv12[:240]), arrays.upload(nv12[240:])
    tensor = pl.Pipeline(text)(pl.view(luma, format="nv12", chroma=chroma), boxes=BOXES)
    assert isinstance(tensor, arrays.array_type)
    assert_same(arrays.download(tensor), expected)
    out = arrays.upload(np.zeros_like(expected))
    assert_same(arrays.download(pl.Pipeline(text)(pl.view(nv12, format="nv12"), boxes=BOXES, out=out)), expected)


def test_tables_on_the_device_are_trimmed(arrays):
    text = "gray | threshold(otsu) | components"
    expected = on_cpu(text, IMAGE)
    assert_same(arrays.download(pl.Pipeline(text)(arrays.upload(IMAGE))), expected)
    own = pl.Pipeline("in")(IMAGE, out=pl.empty(IMAGE.shape, memory="device"))
    assert_same(arrays.download(arrays.module.from_dlpack(pl.Pipeline(text)(own))), expected)


SLIDER = """
import time, cupy, numpy as np, pixlane as pl
host = np.random.default_rng(0).integers(0, 256, (300, 400, 3), "uint8")
device = cupy.asarray(host)
for _ in range(3):
    for sigma in np.linspace(0.3, 6, 12):
        assert np.array_equal(pl.gaussian(device, sigma=sigma).get(), pl.gaussian(host, sigma=sigma, device="cpu"))
    time.sleep(2)
print("same")
"""


def test_the_bytes_are_the_same_before_and_after_a_background_compile():
    library("cupy")
    environment = os.environ | {"PIXLANE_CACHE_DIR": "none", "PIXLANE_WAIT_FOR_KERNELS": "0"}
    assert python(SLIDER, timeout=120, env=environment) == "same\n"


def test_a_jax_array_is_read_only_once_it_is_computed(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = library("jax")

    @jax.jit
    def slowly(image, matrix):
        for _ in range(20):
            matrix = jax.numpy.tanh(matrix @ matrix)
        return image + (matrix[0, 0] > 2).astype("uint8")

    pipeline, matrix = pl.Pipeline(TEXT), jax.numpy.ones((8192, 8192))
    for seed in range(4):
        image = scene(IMAGE.shape, seed)
        result = pipeline(slowly(image, matrix))
        assert isinstance(result, jax.Array)
        assert_same(np.asarray(result), on_cpu(TEXT, image))
    with pytest.raises(ValueError, match="read-only"):
        pipeline(IMAGE, out=result)


def in_managed_memory(image):
    memory = library("cupy").cuda.malloc_managed(image.nbytes)
    buffer = (ctypes.c_byte * image.nbytes).from_address(memory.ptr)
    buffer.owner = memory
    array = np.frombuffer(buffer, image.dtype).reshape(image.shape)
    array[...] = image
    return array


@pytest.mark.parametrize("device", ["auto", "cpu", "cuda"])
def test_a_numpy_array_in_managed_memory_is_complete_on_return(device):
    cupy, pipeline, expected = CuPy(), pl.Pipeline(TEXT, device=device), on_cpu(TEXT, IMAGE)
    for image in (IMAGE, IMAGE, in_managed_memory(IMAGE), pl.view(in_managed_memory(IMAGE), format="rgb")):
        out = in_managed_memory(np.full_like(expected, 7))
        cupy.keep_busy()
        assert_same(pipeline(image, out=out).copy(), expected)
    assert_same(pipeline(in_managed_memory(IMAGE)), expected)
    assert pl.memory_of(out) == "pageable"
    if device != "cpu":
        out[...] = 7
        assert_same(pipeline(late(cupy, IMAGE), out=out).copy(), expected)


@pytest.mark.parametrize("protocol", [OnlyInterface, OnlyDlpack, lambda array: array])
def test_a_device_array_in_mapped_host_memory(protocol):
    arrays, pipeline, expected = CuPy(), pl.Pipeline(TEXT), on_cpu(TEXT, IMAGE)
    cuda = arrays.module.cuda

    def mapped(image):
        """Holds `image` only once the current stream has been busy for a while."""
        host, source = pl.empty(image.shape, memory="pinned"), arrays.upload(image)
        host[...] = 0
        memory = cuda.UnownedMemory(host.ctypes.data, host.nbytes, host, 0)
        array = arrays.module.ndarray(image.shape, "uint8", cuda.MemoryPointer(memory, 0))
        arrays.finish()
        arrays.keep_busy()
        arrays.module.add(source, 0, out=array)
        return host, protocol(array)

    with arrays.new_stream():
        for _ in range(2):
            assert_same(arrays.download(arrays.module.from_dlpack(pipeline(mapped(IMAGE)[1]))), expected)
            host, out = mapped(expected // 2)
            pipeline(IMAGE, out=out)
            assert_same(host, expected)


def test_exit_while_a_daemon_thread_compiles_and_runs_kernels():
    code = """
import itertools, threading, time, numpy as np, pixlane as pl
def keep_calling():
    for size in itertools.count(3):
        pl.filter(np.ones((999, 999), "float32"), np.ones((size % 5 + 1, size // 5 % 5 + 1)), device="cuda")
        called.set()
called = threading.Event()
threading.Thread(target=keep_calling, daemon=True).start()
called.wait(60)
time.sleep(0.1)
print("done")
"""
    assert python(code, timeout=120, env=os.environ | {"PIXLANE_CACHE_DIR": "none"}) == "done\n"


def test_a_cupy_function_as_a_stage():
    cupy = library("cupy")

    def widest(band, out, origin):
        cupy.maximum(cupy.maximum(band[1:-1, :-2], band[1:-1, 2:]), band[1:-1, 1:-1], out=out)

    pl.define("widest", cuda=widest, halo=1)
    image = noise((2160, 3840))
    expected = on_cpu("add(1) | dilate(width=3, height=1) | median", image)
    assert_same(pl.Pipeline("add(1) | widest | median")(image), expected)
    assert_same(pl.Pipeline("add(1) | widest | median")(cupy.asarray(image)).get(), expected)
