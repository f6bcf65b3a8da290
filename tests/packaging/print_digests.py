"""Prints a digest of the result of each operator's example. `make dist` wants the same lines from each wheel."""

import hashlib

import numpy as np

import pixlane as pl

# Their weights and tables come from the system's maths library, which differs between systems.
FROM_MATHS = [
    *(f"gaussian(sigma={tenths / 10})" for tenths in range(3, 120, 3)),
    *(f"gamma({tenths / 10})" for tenths in range(2, 30)),
    *(f"gray | orientation_histogram(bins={bins})" for bins in range(2, 19)),
    "resize(77, 201, lanczos)",
    "gray | match_template(crop(3, 5, 40, 40))",
    "f32(in) * (exp(1.1) + log(7) + sin(2) + cos(3) + tanh(0.4) + 2.5 ** 0.3 + atan2(1, 3))",
]
BOXES = np.float32([[3, 4, 50, 40], [20.5, 9.25, 33, 61]])


def image(channels, dtype, seed):
    """From a hash, since NumPy's generators may change between its versions."""
    words = np.frombuffer(hashlib.shake_128(bytes([seed])).digest(2 * 96 * 128 * channels), "<u2")
    samples = {"uint8": words >> 8, "uint16": words, "float32": words / 256}[dtype]
    return samples.astype(dtype).reshape(96, 128, channels)


def digest(pipeline, channels, dtype):
    inputs = [image(channels, dtype, seed) for seed in range(pipeline.input_count)]
    if "_frames" in pipeline.text:
        inputs = [[image(channels, dtype, seed) for seed in range(7)]]
    try:
        results = pipeline(*inputs, boxes=BOXES if pipeline.takes_boxes else None)
    except (pl.TypeError, pl.ArgumentError):
        return None
    arrays = results if isinstance(results, tuple) else [results]
    return hashlib.sha256(b"".join(np.asarray(getattr(each, "array", each)).tobytes() for each in arrays)).hexdigest()


for text in [info.example for info in pl._core.operators()] + FROM_MATHS:
    pipeline = pl.Pipeline(text, device="cpu")
    digests = [digest(pipeline, channels, dtype) for channels in (1, 2, 3) for dtype in ("uint8", "uint16", "float32")]
    print(text, *(each and each[:12] for each in digests))
