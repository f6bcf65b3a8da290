"""Describes the same boxes in each of several camera frames by histograms of their gradients.

python regions.py boxes.csv cells.npy cam0.png cam1.png
"""

import sys

import pixlane as pl

boxes, target, *sources = sys.argv[1:]
cells = pl.Pipeline("gray | regions(24, 24) | orientation_histogram(cell=8, bins=9)")
histograms = cells([pl.read(source) for source in sources], boxes=pl.read_boxes(boxes).boxes)

print(histograms.shape)
pl.write(target, histograms)
