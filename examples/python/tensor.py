"""Cuts boxes out of an NV12 frame as a network's input. With PyTorch and a GPU, the tensor is left on the GPU.

python tensor.py frame.nv12 1920x1080 boxes.csv tensor.npy
"""

import importlib.util
import sys

import numpy as np

import pixlane as pl

source, size, box_file, target = sys.argv[1:]
crops = pl.Pipeline(
    "rgb(bt709) | regions(224, 224) | normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]) | channels_first"
)
frame, boxes = pl.read(source, raw=f"{size}:nv12"), pl.read_boxes(box_file).boxes

if pl.system_info().gpus and importlib.util.find_spec("torch"):
    torch = importlib.import_module("torch")
    # Only the part of the frame that the boxes cover is uploaded.
    tensor = crops(frame, boxes=boxes, out=torch.empty((len(boxes), 3, 224, 224), device="cuda"))
    np.save(target, tensor.cpu())
else:
    np.save(target, crops(frame, boxes=boxes))
