"""Turns a 12-bit Bayer sensor's frames into previews a quarter as wide, corrected by a dark frame and a flat field.

python develop.py dark.tif flat.tif frame0.tif frame1.tif
"""

import sys
from pathlib import Path

import pixlane as pl

dark, flat, *frames = (pl.read(source) for source in sys.argv[1:])
height, width = dark.shape
develop = pl.Pipeline(
    f"""flat_field(in0, in1, in2, level=3000) | demosaic(BayerRG) | gamma(2.2, white=4095, type=u8)
        | resize({width // 4}, {height // 4}, method=area)"""
)
for source, preview in zip(sys.argv[3:], develop(frames, dark, flat), strict=True):
    pl.write(Path(source).with_suffix(".png"), preview)
