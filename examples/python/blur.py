"""Blurs an image lightly and heavily in one pass, into memory that a loop over frames would reuse.

python blur.py photo.jpg light.png heavy.png
"""

import sys

import numpy as np

import pixlane as pl

source, light_path, heavy_path = sys.argv[1:]
x = pl.input()
blur = pl.Pipeline([pl.gaussian(x, size=5), pl.gaussian(x, size=31)])

photo = pl.read(source)
light, heavy = np.empty_like(photo), np.empty_like(photo)
blur(photo, out=(light, heavy))

pl.write(light_path, light)
pl.write(heavy_path, heavy)
