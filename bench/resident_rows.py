"""The rows of bench/resident.py: each job's data, and the ways to do it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import photo
import torch
import torch_peer
from operator_timing import Action

import pixlane as pl

# It takes an output and the inputs, as tensors, and gives the call on them.
Way = Callable[..., Action]

HEIGHT, WIDTH = 2160, 3840
BLUR = "gaussian(size=5)"
TO_TENSOR = f" | normalize({torch_peer.MEAN}, {torch_peer.STD}) | channels_first"
HARRIS = """g = gray; gx = g | sobel(x) | convert(f32); gy = g | sobel(y) | convert(f32)
    a = gx * gx | separable([1, 1, 1], [1, 1, 1]); b = gy * gy | separable([1, 1, 1], [1, 1, 1])
    c = gx * gy | separable([1, 1, 1], [1, 1, 1]); a * b - c * c - 0.04 * (a + b) ** 2"""


@dataclass
class Race:
    # An array like the output, and then the inputs.
    arrays: tuple[Any, ...]
    # The first contender is pixlane. Of a contender's ways, the fastest counts.
    contenders: dict[str, list[Way]]
    # How far a result may be from pixlane's, and where that holds. The contenders in `unchecked` do another job.
    within: float = 0
    where: Any = ...
    unchecked: tuple[str, ...] = ("copy",)


def image(height: int = HEIGHT, width: int = WIDTH) -> Any:
    return photo.mirrored(photo.DEFAULT, height, width)


def calling(function: Callable[..., object]) -> Way:
    return lambda out, *inputs: partial(function, *inputs, out=out)


def pixlane(text: str) -> list[Way]:
    return [calling(pl.Pipeline(text))]


def hand_fused(name: str, threads: int, block: int = 128, **macros: int) -> Way:
    folder = Path(__file__).with_name("hand_fused")
    defines = [
        f"-D{key}={value}" for key, value in ({"N": 1, "H": HEIGHT, "W": WIDTH, "THREADS": block} | macros).items()
    ]
    kernel = cupy.RawKernel((folder / f"{name}.cu").read_text(), "kernel", ("--std=c++17", f"-I{folder}", *defines))
    return lambda *arrays: partial(kernel, (math.ceil(threads / block),), (block,), tuple(map(cupy.asarray, arrays)))


def hand_blurs(count: int, height: int, width: int, **macros: int) -> list[Way]:
    packs = 3 * width // 16
    return [
        hand_fused("blur", count * math.ceil(height / run) * packs, N=count, H=height, W=width, RUN=run, **macros)
        for run in (4, 8, 16)
    ]


def compiled(*functions: Callable[..., Any]) -> list[Way]:
    return [partial(partial, torch_peer.compiled(function)) for function in functions]


def copy(out: Any, source: Any) -> Action:
    return partial(out.copy_, source)


def harris() -> Race:
    source = image()
    hand = hand_fused("harris", WIDTH // 128 * (HEIGHT // 24) * 256, block=256)
    contenders = {"pixlane": pixlane(HARRIS), "hand-fused": [hand], "torch.compile": compiled(torch_peer.harris)}
    response = pl.Pipeline(HARRIS, device="cpu")(source)
    # At the border, pixlane mirrors the products and the peers the image.
    return Race((response, source), contenders, 1e-5 * np.abs(response).max(), np.s_[2:-2, 2:-2])


def unsharp() -> Race:
    contenders = {
        "pixlane": pixlane(f"u8(in + min(2 * (in - {BLUR}), 40))"),
        "hand-fused": hand_blurs(1, HEIGHT, WIDTH, UNSHARP=1),
        "torch.compile": compiled(torch_peer.unsharp),
    }
    return Race((image(), image()), contenders)


def beside_a_copy(text: str, source: Any) -> Race:
    return Race((source, source), {"pixlane": pixlane(text), "copy": [copy]})


def blur() -> Race:
    hand, torch_way = hand_blurs(1, HEIGHT, WIDTH), compiled(torch_peer.blur)
    return Race((image(), image()), {"pixlane": pixlane(BLUR), "hand-fused": hand, "torch.compile": torch_way})


def patches(memory: Any, table: list[tuple[int, ...]], ours: dict[str, list[Way]]) -> Race:
    hand = hand_fused("patches", len(table) * 224 * 56, N=len(table))
    peers = {"hand-fused": [hand], "torch.compile": compiled(torch_peer.patches)}
    out = np.empty((len(table), 3, 224, 224), "float32")
    # Two levels of 255.
    return Race((out, memory, np.array(table, "int32")), ours | peers, 0.04)


def boxes() -> Race:
    random = np.random.default_rng(1)
    sizes = random.integers(64, 400, (64, 2))
    rows = np.hstack([random.integers(0, [1920, 1080] - sizes), sizes])
    pipeline = pl.Pipeline("regions(224, 224, invalid=zero)" + TO_TENSOR)
    on_device = torch.from_numpy(rows).float().cuda()
    table = [(3 * (y * 1920 + x), 3 * 1920, width, height) for x, y, width, height in rows.tolist()]
    ours = {"pixlane": [lambda out, frame, _: partial(pipeline, frame, boxes=on_device, out=out)]}
    return patches(image(1080, 1920), table, ours)


def mixed_images() -> Iterator[Any]:
    random, whole = np.random.default_rng(2), image(1200, 1600)
    for _ in range(256):
        width, height, x, y = random.integers([420, 300, 0, 0], [581, 451, 1000, 700])
        yield whole[y : y + height, x : x + width].copy()


def fresh_and_bound(text: str, arguments: Callable[..., tuple[Any, Any]]) -> dict[str, list[Way]]:
    """`arguments` makes the pipeline's output and input from the race's arrays."""
    pipeline = pl.Pipeline(text)

    def bound(*arrays: Any) -> Action:
        out, frames = arguments(*arrays)
        return pipeline.bind(frames, out=out)

    return {"pixlane": [lambda *arrays: calling(pipeline)(*arguments(*arrays))], "bound": [bound]}


def mixed_sizes() -> Race:
    parts, table, start = [], [], 0
    for each in mixed_images():
        parts.append(np.pad(each.ravel(), (0, -each.size % 512)))
        table.append((start, each.strides[0], each.shape[1], each.shape[0]))
        start += parts[-1].size

    def as_list(out: Any, memory: Any, _: Any) -> tuple[Any, Any]:
        return out, [memory.as_strided((height, width, 3), (pitch, 3, 1), at) for at, pitch, width, height in table]

    return patches(np.concatenate(parts), table, fresh_and_bound("resize(224, 224)" + TO_TENSOR, as_list))


def from_the_host() -> dict[str, Action]:
    """The images of mixed sizes in pageable memory, beside one copy of all their bytes from pinned memory."""
    images, pipeline = list(mixed_images()), pl.Pipeline("resize(224, 224)" + TO_TENSOR, device="cuda")
    out = torch.empty((len(images), 3, 224, 224), device="cuda")
    pipeline(images, out=out)
    if not np.array_equal(out.cpu(), pl.Pipeline(pipeline.text, device="cpu")(images)):
        raise SystemExit("the GPU's tensors differ from the CPU's")
    pinned = torch.empty(sum(each.nbytes for each in images), dtype=torch.uint8, pin_memory=True)
    upload = partial(pinned.cuda().copy_, pinned, non_blocking=True)
    return {"pixlane": partial(pipeline, images, out=out), "the link": upload}


def small_images(as_list: bool) -> Race:
    stack = image(2048, 2048).reshape(32, 64, 32, 64, 3).transpose(0, 2, 1, 3, 4).reshape(1024, 64, 64, 3)
    # In this order, the images are at no even spacing.
    order = np.random.default_rng(3).permutation(len(stack)).tolist()
    if as_list:
        contenders = fresh_and_bound(BLUR, lambda out, frames: ([out[i] for i in order], [frames[i] for i in order]))
    else:
        peers = {"hand-fused": hand_blurs(1024, 64, 64), "torch.compile": compiled(torch_peer.blur)}
        contenders = {"pixlane": pixlane(BLUR)} | peers
    return Race((stack, stack), contenders)


def small_call() -> Race:
    a, b, out = image(64, 64).transpose(2, 0, 1).astype("float32")
    pipeline = pl.Pipeline("add(in0, in1)")
    contenders = {
        "pixlane": [calling(pipeline)],
        "bound": [lambda out, *inputs: pipeline.bind(*inputs, out=out)],
        "hand-fused": [hand_fused("add", 1024, H=64, W=64)],
        "torch.add": [calling(torch.add)],
    }
    return Race((out, a, b), contenders)


def channels_first() -> Race:
    batch = np.stack([image(1024, 1024).transpose(2, 0, 1).astype("float32")] * 16)
    pipeline, interleaved = pl.Pipeline(BLUR), (16, 1024, 1024, 3)
    contenders = {
        "pixlane": [lambda out, frames: partial(pipeline, pl.view(frames, layout="chw"), out=out)],
        "interleaved": [lambda out, frames: partial(pipeline, frames.view(interleaved), out=out.view(interleaved))],
    }
    return Race((batch, batch), contenders, unchecked=("interleaved",))


def resize() -> Race:
    contenders = {
        "pixlane": pixlane("resize(2560, 1440)"),
        "hand-fused": [hand_fused("resize", 2560 * 1440 // 4, OW=2560, OH=1440)],
        "torch.compile": compiled(torch_peer.interpolated, torch_peer.two_thirds),
    }
    return Race((image(1440, 2560), image()), contenders, 1)


ROWS: dict[str, Callable[[], Race]] = {
    "Harris response, 4K RGB": harris,
    "unsharp mask, 4K RGB": unsharp,
    "four 3x3 stages, 4K gray": lambda: beside_a_copy(
        "gaussian(size=3) | filter(sharpen) | erode | dilate", image()[..., 1]
    ),
    "`gaussian(size=5)`, 4K RGB": blur,
    "64 boxes to 224x224 tensors": boxes,
    "256 images of mixed sizes to tensors": mixed_sizes,
    "1024 images of 64x64 in one array, blurred": partial(small_images, as_list=False),
    "the same as a list": partial(small_images, as_list=True),
    "the sum of two 64x64 tensors": small_call,
    "16 channels-first `f32` images of 1024x1024, blurred": channels_first,
    "linear resize, 4K RGB to 1440p": resize,
    "`gaussian(sigma=20)`, 4K RGB": lambda: beside_a_copy("gaussian(sigma=20)", image()),
    "the same with `method=boxes`": lambda: beside_a_copy("gaussian(sigma=20, method=boxes)", image()),
}
