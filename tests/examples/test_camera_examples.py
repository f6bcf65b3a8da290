"""The three camera examples, against the same chains of OpenCV calls."""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

import pixlane as pl
from helpers import ROOT, noise, scene


def example(name, *arguments):
    line = [sys.executable, ROOT / f"examples/python/{name}.py", *arguments]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_develop():
    dark = noise((96, 128), "uint16") // 1024
    flat = dark + 2500 + noise((96, 128), "uint16", 1) // 64
    frames = [dark + scene((96, 128), seed) * np.uint16(12) for seed in range(2)]
    for name, image in zip(["dark", "flat", "0", "1"], [dark, flat, *frames], strict=True):
        pl.write(f"{name}.tif", image)
    example("develop", "dark.tif", "flat.tif", "0.tif", "1.tif")
    for index, frame in enumerate(frames):
        colour = cv2.cvtColor(cv2.divide(frame - dark, flat - dark, scale=3000), cv2.COLOR_BayerBG2RGB)
        toned = np.rint(255 * (np.minimum(colour, 4095) / 4095) ** (1 / 2.2)).astype("uint8")
        expected = cv2.resize(toned, (32, 24), interpolation=cv2.INTER_AREA)
        assert cv2.absdiff(pl.read(f"{index}.png"), expected)[1:-1, 1:-1].max() <= 1


def test_parts():
    image = np.broadcast_to(np.linspace(120, 250, 200).astype("uint8")[None, :, None], (120, 200, 3)).copy()
    image[20:31, 150:159] -= 60
    image[60:66, 30:42] -= 60
    image[100, 100] = 0
    pl.write("a.png", image)
    found = [[float(each) for each in re.findall(r"[\d.]+", line)] for line in example("parts", "a.png").splitlines()]
    # The median takes off each corner, and the speck.
    assert found == [[95, 9, 11, 150, 20, 154, 25], [68, 12, 6, 30, 60, 35.5, 62.5]]


def test_tensor():
    frame = scene((180, 160))
    frame.tofile("a.nv12")
    Path("boxes.csv").write_text("x,y,w,h\n3,5,50,40\n100,20,60,100\n")
    example("tensor", "a.nv12", "160x120", "boxes.csv", "a.npy")
    colour = pl.rgb(pl.view(frame, format="nv12"), "bt709")
    for tensor, crop in zip(np.load("a.npy"), [colour[5:45, 3:53], colour[20:, 100:]], strict=True):
        patch = cv2.resize(crop, (224, 224), interpolation=cv2.INTER_LINEAR_EXACT)
        expected = (patch / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        np.testing.assert_allclose(tensor, expected.transpose(2, 0, 1), atol=1e-6)
