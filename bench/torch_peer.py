"""The jobs of bench/resident_rows.py as array code for torch.compile, with real borders."""

from collections.abc import Callable

import torch
from torch import Tensor

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def compiled(function: Callable[..., Tensor]) -> Callable[..., None]:
    """Takes its output first, and then the function's inputs."""

    def into(out: Tensor, *inputs: Tensor) -> None:
        out.copy_(function(*inputs))

    return torch.compile(into, fullgraph=True, dynamic=False)


def _count(length: int) -> Tensor:
    return torch.arange(length, device="cuda", dtype=torch.int32)


def _mirrored(image: Tensor, radius: int, axis: int) -> Tensor:
    last = image.shape[axis] - 1
    indices = last - (last - torch.arange(-radius, last + 1 + radius, device="cuda").abs()).abs()
    # This one has no bounds check.
    return torch.ops.aten._unsafe_index(image, [None] * (axis % image.ndim) + [indices])


def _binomial(image: Tensor, axis: int) -> Tensor:
    padded = _mirrored(image, 2, axis)
    a, b, c, d, e = (padded.narrow(axis, first, image.shape[axis]).float() for first in range(5))
    return c * 96 + (a + e) * 16 + (b + d) * 64


def blur(image: Tensor) -> Tensor:
    return torch.floor(_binomial(_binomial(image, -3), -2) * (1 / 65536) + 0.5)


def unsharp(image: Tensor) -> Tensor:
    return (image.float() + (2 * (image.float() - blur(image))).clip(max=40)).clip(0, 255)


def harris(image: Tensor) -> Tensor:
    red, green, blue = image.int().unbind(-1)
    gray = ((9798 * red + 19235 * green + 3735 * blue + 16384) >> 15).to(torch.uint8)
    padded = _mirrored(_mirrored(gray, 2, 0), 2, 1).float()
    step, smooth = padded[:, 2:] - padded[:, :-2], padded[:, 2:] + 2 * padded[:, 1:-1] + padded[:, :-2]
    gx, gy = step[2:] + 2 * step[1:-1] + step[:-2], smooth[2:] - smooth[:-2]
    down = [each[2:] + each[1:-1] + each[:-2] for each in (gx * gx, gy * gy, gx * gy)]
    a, b, c = (each[:, 2:] + each[:, 1:-1] + each[:, :-2] for each in down)
    return a * b - c * c - 0.04 * (a + b) * (a + b)


def _bilinear(
    memory: Tensor,
    start: Tensor | int,
    pitch: Tensor | int,
    width: Tensor | int,
    height: Tensor | int,
    x: Tensor,
    y: Tensor,
) -> Tensor:
    left, top = x.floor(), y.floor()
    total: Tensor | float = 0.5
    for row, row_weight in ((top.int(), 1 - (y - top)), (top.int() + 1, y - top)):
        for column, weight in ((left.int(), 1 - (x - left)), (left.int() + 1, x - left)):
            at = torch.where(row < height, row, height - 1).clip(min=0) * pitch
            at = at + 3 * torch.where(column < width, column, width - 1).clip(min=0)
            total = total + torch.ops.aten._unsafe_index(memory.reshape(-1), [start + at]).float() * (
                weight * row_weight
            )
    return torch.floor(total)


def two_thirds(image: Tensor) -> Tensor:
    height, width, _ = image.shape
    x, y = ((_count(length * 2 // 3).float() + 0.5) * 1.5 - 0.5 for length in (width, height))
    return _bilinear(image, _count(3), 3 * width, width, height, x[:, None], y[:, None, None])


def interpolated(image: Tensor) -> Tensor:
    size = [length * 2 // 3 for length in image.shape[:2]]
    planes = torch.nn.functional.interpolate(image.permute(2, 0, 1)[None].float(), size, mode="bilinear")
    return planes[0].permute(1, 2, 0) + 0.5


def patches(memory: Tensor, table: Tensor) -> Tensor:
    """As bench/hand_fused/patches.cu."""
    start, pitch, width, height = (table[:, k, None, None, None] for k in range(4))
    at, channel = (_count(224).float() + 0.5) / 224, _count(3)[:, None, None]
    x, y = at * width.float() - 0.5, at[:, None] * height.float() - 0.5

    def of_channel(values: list[float]) -> Tensor:
        return torch.where(channel == 0, values[0], torch.where(channel == 1, values[1], values[2]))

    gain = of_channel([1 / (255 * std) for std in STD])
    bias = of_channel([-mean / std for mean, std in zip(MEAN, STD, strict=True)])
    return _bilinear(memory, start + channel, pitch, width, height, x, y) * gain + bias
