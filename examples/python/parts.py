"""Finds and measures dark parts on an unevenly lit background.

python parts.py photo.png
"""

import sys

import pixlane as pl

parts = pl.Pipeline("gray | median(3) | adaptive_threshold(31, 10, invert=true) | open(3) | components")
for area, x, y, width, height, centroid_x, centroid_y in parts(pl.read(sys.argv[1])):
    box = f"{width:.0f}x{height:.0f} at ({x:.0f}, {y:.0f})"
    print(f"{area:.0f} pixels in {box}, around ({centroid_x:.1f}, {centroid_y:.1f})")
