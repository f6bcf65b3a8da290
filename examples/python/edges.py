"""Finds the edges in an image, and shows how the pipeline runs.

python edges.py photo.jpg edges.png
"""

import sys

import pixlane as pl

source, target = sys.argv[1:]
edges = pl.Pipeline("gray | filter(gauss159) | canny(50, 150)")

photo = pl.read(source)
print(edges.explain(photo))
pl.write(target, edges(photo))
