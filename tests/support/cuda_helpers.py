"""What the tests of device arrays and of graphs share."""

import importlib

import numpy as np

import pixlane as pl
from helpers import lacking, scene

TEXT = "gray | gaussian(size=5) | canny(20, 60)"
IMAGE = scene((480, 640, 3))
BOXES = np.array([[3, 4, 50, 60], [100, 90, 31, 24]], "float32")


def on_cpu(text, *inputs, **options):
    return pl.Pipeline(text, device="cpu")(*inputs, **options)


def library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return lacking(f"no {name}")
