"""Sharpens an image with a 3x3 kernel.

python sharpen.py photo.jpg sharp.png
"""

import sys

import pixlane as pl

source, target = sys.argv[1:]
pl.write(target, pl.filter(pl.read(source), [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]))
