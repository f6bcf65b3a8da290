"""Every sample file against a decoder that shares no code with pixlane's."""

import subprocess

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import pixlane as pl
from helpers import TEST_DATA, assert_same, ffmpeg, needs_samples, samples


def by_ffmpeg(path, like, *options):
    """ffmpeg has its own decoders for all of these formats."""
    channels = like.shape[2] if like.ndim == 3 else 1
    names = {"uint8": ["gray", "ya8", "rgb24", "rgba"], "uint16": ["gray16le", "ya16le", "rgb48le", "rgba64le"]}
    data = ffmpeg("-i", path, *options, "-f", "rawvideo", "-pix_fmt", names[like.dtype.name][channels - 1], "-")
    return np.frombuffer(data, like.dtype).reshape(-1, *like.shape)


def by_netpbm(program, *arguments, **options):
    """The frames of a Netpbm program's output, with their values as stored, and the maxval."""
    output = subprocess.run([program, *arguments], capture_output=True, check=True, **options).stdout
    data = subprocess.run(["pamtopam"], input=output, capture_output=True, check=True).stdout
    frames = []
    while data:
        header, data = data.split(b"ENDHDR\n", 1)
        fields = dict(line.split(None, 1) for line in header.decode().splitlines()[1:])
        height, width, depth, maxval = (int(fields[key]) for key in ("HEIGHT", "WIDTH", "DEPTH", "MAXVAL"))
        frame = np.frombuffer(data, ">u2" if maxval > 255 else "u1", height * width * depth)
        data = data[frame.nbytes :]
        frames.append(frame.reshape(height, width, depth).astype(frame.dtype.name))
    return frames, maxval


def as_rgb(image):
    return np.dstack([image] * 3) if image.ndim == 2 else image


@samples("png")
def test_png(path):
    image = pl.read(path)
    with Image.open(path) as header:
        colours = 1 if header.mode[0] in "1LI" and path.name[4] != "2" else 3
        colours = {"4": 1, "6": 3}.get(path.name[4], colours) if path.name[5] == "a" else colours
        has_alpha = path.name[5] == "a" or "transparency" in header.info
    assert np.atleast_3d(image).shape[2] == colours + has_alpha
    assert image.dtype == ("uint16" if path.read_bytes()[24] == 16 else "uint8")
    if path.name == "tbbn0g04.png":
        # ffmpeg passes over the transparent level of a 4-bit gray image.
        gray = by_ffmpeg(path, image[..., 0])[0]
        assert_same(image, np.dstack([gray, np.where(gray == 255, 0, 255).astype("uint8")]))
    else:
        assert_same(image, by_ffmpeg(path, image)[0])


@samples("bmp")
def test_bmp(path):
    # Some decoders misread these, which have the pixels of a plainer file.
    twin = {"rgb32bf.bmp": "rgb24.bmp", "pal4rle.bmp": "pal4.bmp"}.get(path.name, path.name)
    expected = np.asarray(Image.open(path.with_name(twin)).convert("RGB"))
    # Pillow rounds 5 and 6-bit levels down.
    assert np.abs(as_rgb(pl.read(path)) - expected.astype(int)).max() <= path.name.startswith("rgb16")


@samples("jpeg")
def test_jpeg(path):
    if path.name == "monkey12.jpg":
        with pytest.raises(OSError, match="12-bit JPEG"):
            pl.read(path)
        return
    image = pl.read(path)
    # Pillow has its own copy of libjpeg-turbo, and its own code for orientation and inks.
    upright = ImageOps.exif_transpose(Image.open(path))
    assert_same(image, np.asarray(upright.convert("L" if upright.mode == "L" else "RGB")))
    if path.name.startswith("cat") and "cmyk" not in path.name:
        assert np.abs(image - by_ffmpeg(path, image)[0].astype(int)).mean() < 2


@samples("photos")
def test_photo(path):
    assert_same(pl.read(path), np.asarray(Image.open(path)))


@samples("tiff")
def test_tiff(path):
    frames = pl.read_frames(path)
    with tifffile.TiffFile(path) as file:
        pages = [page for page in file.pages if not page.is_reduced]
        assert len(frames) == len(pages)
        for frame, page in zip(frames, pages, strict=True):
            expected = page.asarray()
            if page.axes.startswith("S"):
                expected = np.moveaxis(expected, 0, -1)
            if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
                expected = (page.colormap.T[expected.astype(int)] >> 8).astype("uint8")
            elif page.bitspersample == 1:
                expected = expected * np.uint8(255)
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                expected = ~expected
            assert_same(frame, expected)


@samples("pnm")
def test_pnm(path):
    frames, maxval = by_netpbm("cat", path)
    scale = np.uint8(255 if maxval == 1 else 1)
    assert_same(np.stack([np.atleast_3d(frame) for frame in pl.read_frames(path)]), np.stack(frames) * scale)


@samples("y4m")
def test_y4m(path):
    frames = np.stack(pl.read_frames(path))
    expected = by_ffmpeg(path, frames[0], "-sws_flags", "neighbor+accurate_rnd+full_chroma_int")
    assert frames.shape == expected.shape
    error = np.abs(frames - expected.astype(int)) / (257 if frames.dtype == "uint16" else 1)
    if "gray" in path.name:
        assert error.max() == 0
    elif "65x49_yuv42" in path.name:
        # At an odd size ffmpeg stretches the chroma, so they agree where both take the same samples.
        assert error[:, :24:2, :32:2].max() <= 1
    else:
        assert error.max() <= 1.5


@needs_samples
def test_yuv420_of_an_odd_size_is_opencvs_to_the_last_row_and_column():
    path = TEST_DATA / "y4m/pan_65x49_yuv420p.y4m"
    planes = np.frombuffer(ffmpeg("-i", path, "-frames:v", 1, "-f", "rawvideo", "-"), "uint8")
    luma = np.pad(planes[: 65 * 49].reshape(49, 65), ((0, 1), (0, 1)))
    even = np.concatenate([luma.ravel(), planes[65 * 49 :]]).reshape(75, 66)
    assert np.abs(pl.read(path) - cv2.cvtColor(even, cv2.COLOR_YUV2RGB_I420)[:49, :65].astype(int)).max() <= 1
