"""Template matching, peaks, projections, distances, holes, shapes and boxes."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
import strips

import pixlane as pl
from operator_rows import Row, buffer, gray, rgb
from operator_rows.measure import mask


@cache
def large_shapes() -> Any:
    return pl.Pipeline("threshold(otsu) | open(5)", device="cpu")(gray())


def with_template(side: int) -> tuple[Any, Any]:
    """Noise keeps the windows from being nearly flat, where cv2's scores are far off."""
    image = cv2.add(gray(1080, 1920), np.random.default_rng(0).integers(0, 16, (1080, 1920), "uint8")) // 2
    image += np.random.default_rng(1).integers(0, 16, image.shape, "uint8")
    return image, image[100 : 100 + side, 200 : 200 + side].copy()


def cv2_match(image: Any, template: Any, out: Any) -> Any:
    return cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED, out)


def match_in_strips(count: int, image: Any, template: Any, out: Any) -> strips.Action:
    parts = [(image[rows.start : rows.stop + len(template) - 1], out[rows]) for rows in strips.cuts(len(out), count)]
    return strips.parallel([partial(cv2_match, part, template, scores) for part, scores in parts], lambda _: out)


def cv2_peak(src: Any, _: Any) -> Any:
    return np.array(cv2.minMaxLoc(src)[1])


def peak_in_strips(count: int, src: Any, _: Any) -> strips.Action:
    return strips.parallel([partial(cv2_peak, src[rows], None) for rows in strips.cuts(len(src), count)], max)


def projection(onto: str, method: str, inputs: Callable[[], Any], name: str = "") -> Row:
    kind, depth = (cv2.REDUCE_AVG, cv2.CV_32F) if method == "mean" else (cv2.REDUCE_MAX, -1)

    def peer(src: Any, out: Any) -> Any:
        return cv2.reduce(src, "xy".index(onto), kind, out, depth)

    text = f"project({onto}, {method})"
    return Row(f"{text}{name}", text, inputs, cv2=peer, within=0.01, halo=0 if onto == "y" else None)


def cv2_distance(src: Any, out: Any) -> Any:
    return cv2.distanceTransform(src, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, out)


def cv2_fill_holes(src: Any, out: Any) -> Any:
    framed = cv2.copyMakeBorder(src, 1, 1, 1, 1, cv2.BORDER_CONSTANT, buffer((len(src) + 2, src.shape[1] + 2)))
    cv2.floodFill(framed, None, (0, 0), 1)
    return cv2.compare(framed[1:-1, 1:-1], 1, cv2.CMP_NE, out)


def cv2_boxes_only(src: Any, _image: Any, _: Any) -> Any:
    """cv2 has no call for the further columns."""
    return cv2.connectedComponentsWithStats(src, buffer(src.shape, "int32"))


def with_boxes() -> tuple[Any, Any]:
    return rgb(), np.random.default_rng(0).integers([0, 0, 20, 20], [3800, 2100, 300, 300], (100, 4), "int32")


def cv2_draw_boxes(src: Any, boxes: Any, out: Any) -> Any:
    np.copyto(out, src)
    return outlined(boxes, out)


def outlined(boxes: Any, out: Any) -> Any:
    for box in boxes.tolist():
        cv2.rectangle(out, box, (0, 255, 0))
    return out


def draw_in_strips(count: int, src: Any, boxes: Any, out: Any) -> strips.Action:
    copies = [partial(np.copyto, out[rows], src[rows]) for rows in strips.cuts(len(src), count)]
    return strips.parallel(copies, lambda _: outlined(boxes, out))


def labels() -> Any:
    return pl.label(large_shapes(), device="cpu") % np.uint32(1000)


_RENUMBERED = np.arange(1000, dtype="uint32")[::-1].copy()

ROWS = [
    *(
        Row(
            f"match_template {side}x{side}",
            "match_template(in0, in1)",
            partial(with_template, side),
            cv2=cv2_match,
            strips=match_in_strips,
            within=0.01,
        )
        for side in (9, 64, 200)
    ),
    Row("peak", "peak", gray, cv2=cv2_peak, strips=peak_in_strips, within=None),
    Row("peak f32", "peak", lambda: gray(dtype="float32"), cv2=cv2_peak, strips=peak_in_strips, within=None),
    projection("x", "mean", gray),
    projection("y", "mean", gray),
    projection("x", "max", gray),
    projection("y", "max", rgb, " rgb"),
    projection("x", "mean", lambda: gray(dtype="float32"), " f32"),
    projection("y", "mean", lambda: gray(dtype="float32"), " f32"),
    Row("distance", "distance", large_shapes, cv2=cv2_distance, within=1e-3, halo=None),
    Row("distance, thin shapes", "distance", mask, cv2=cv2_distance, within=1e-3, halo=None),
    Row("fill_holes", "fill_holes", large_shapes, cv2=cv2_fill_holes, halo=None),
    Row(
        "component_properties",
        "component_properties(in0, in1)",
        lambda: (mask(), gray()),
        cv2=cv2_boxes_only,
        within=None,
        halo=None,
        allocates=True,
    ),
    Row("draw_boxes", "draw_boxes(in0, in1)", with_boxes, cv2=cv2_draw_boxes, strips=draw_in_strips),
    Row(
        "lut of labels",
        f"lut({_RENUMBERED.tolist()})",
        labels,
        cv2=lambda src, out: np.take(_RENUMBERED, src, out=out, mode="clip"),
    ),
]
