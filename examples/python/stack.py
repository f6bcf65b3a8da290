"""Adds up frames of one scene, for a sum that cannot overflow and a mean with less noise.

python stack.py sum.tif mean.tif frame0.tif frame1.tif frame2.tif
"""

import sys

import pixlane as pl

sum_path, mean_path, *sources = sys.argv[1:]
total, mean = pl.Pipeline("sum_frames, mean_frames")([pl.read(source) for source in sources])

pl.write(sum_path, total)
pl.write(mean_path, mean)
