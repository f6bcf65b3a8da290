"""WebP, PFM, FITS, animations, and TIFF's bands and tiles, against other libraries."""

import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageSequence

import pixlane as pl
from helpers import TEST_DATA, assert_same, command, needs_cfitsio, needs_samples, noise, scene

RAMP = np.arange(48).reshape(6, 8)


@needs_samples
@pytest.mark.parametrize(
    ("name", "frames"),
    [
        *((name, [RAMP / 4]) for name in ("float64.npy", "float64.tif", "ramp.pfm")),
        *((name, [RAMP]) for name in ("int64.npy", "int64.tif")),
        pytest.param("ramp.fits", [RAMP], marks=needs_cfitsio),
        *((name, [RAMP - 2]) for name in ("negative_int32.npy", "negative_int32.tif")),
        *((name, [RAMP[..., None] * [1, 2, 5]]) for name in ("ramp.webp", "ramp.gif")),
        ("five_bands.tif", [RAMP + 100 * band for band in range(5)]),
    ],
)
def test_the_sample_ramps(name, frames):
    np.testing.assert_array_equal(pl.read_frames(TEST_DATA / "pitfalls" / name), frames)


@needs_samples
@pytest.mark.parametrize(("name", "title"), [("gray.avif", "AVIF"), ("flat.exr", "OpenEXR")])
def test_the_samples_of_other_formats_are_refused_by_name(name, title):
    with pytest.raises(OSError, match=f"does not read {title}; convert it, as with"):
        pl.read(TEST_DATA / "pitfalls" / name)


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("lossless", [False, True])
def test_webp_is_read_as_pillow_does(channels, lossless):
    Image.fromarray(scene((37, 50, channels))).save("a.webp", lossless=lossless)
    assert_same(pl.read("a.webp"), np.asarray(Image.open("a.webp")))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_webp_is_lossless_at_quality_100(channels):
    image = noise((21, 34, channels)).squeeze()
    pl.write("a.webp", image, quality=100)
    assert_same(
        np.asarray(Image.open("a.webp")), np.asarray(Image.fromarray(image).convert("RGB" + "A" * (channels % 2 == 0)))
    )


def test_lossy_webp_follows_the_quality():
    image = cv2.GaussianBlur(scene((90, 120, 3)), (0, 0), 3)
    errors = []
    for quality in (10, 90):
        pl.write("a.webp", image, quality=quality)
        errors.append(np.abs(np.asarray(Image.open("a.webp"), float) - image).mean())
    assert errors[1] < 3 < errors[0]


@pytest.mark.parametrize("name", ["a.webp", "a.apng"])
@pytest.mark.parametrize("channels", [3, 4])
def test_an_animation_keeps_every_frame_and_its_rate(name, channels):
    frames = noise((3, 20, 30, channels))[[0, 1, 1, 2]]
    pl.write(name, frames, quality=100, frame_rate="10:1")
    with Image.open(name) as file:
        assert_same(np.stack([np.array(frame) for frame in ImageSequence.Iterator(file)]), frames)
        assert file.info["duration"] == 100
    assert_same(np.stack(pl.read_frames(name)), frames)
    assert_same(pl.read(name, frame=3), frames[3])
    assert pl.VideoReader(name).frame_rate == 10


def test_an_animated_png_stays_one_under_its_own_name():
    frames = noise((2, 700, 600, 3))
    pl.write("in/a.png", frames, format="apng")
    command("run", "flip(x)", "in", "-o", "out/")
    assert_same(imagecodecs.apng_decode(Path("out/a.png").read_bytes()), frames[:, :, ::-1])


@pytest.mark.parametrize("shape", [(5, 7), (700, 600, 3)])
def test_pfm_both_ways(shape):
    image = noise(shape, "float32")
    theirs = image[..., ::-1] if image.ndim == 3 else image
    cv2.imwrite("a.pfm", theirs)
    assert_same(pl.read("a.pfm"), image)
    command("run", "in", "-", "-o", "b.pfm", input=Path("a.pfm").read_bytes())
    assert_same(cv2.imread("b.pfm", cv2.IMREAD_UNCHANGED), theirs)


@pytest.mark.parametrize("header", [b"Pf\n2 1\n1.0\n", b"Pf\r\n# note\r\n2 1\r\n1\r\n"])
def test_a_big_endian_pfm(header):
    assert pl.decode(header + np.array([1.5, -2], ">f4").tobytes()).tolist() == [[1.5, -2]]


@needs_cfitsio
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"])
@pytest.mark.parametrize("shape", [(9, 13), (3, 700, 800)])
def test_fits_both_ways(dtype, shape):
    data = noise(shape, "float32").astype(dtype) if "float" in dtype else noise(shape, dtype)
    fits.writeto("a.fits", data)
    assert_same(np.stack(pl.read_frames("a.fits")).reshape(shape), data)
    if dtype == "float64":
        pl.write("b [1].fits", pl.read_frames("a.fits"))
    else:
        command("run", "in", "a.fits", "-o", "b [1].fits")
    with fits.open("b [1].fits") as file:
        file.verify("exception")
        assert_same(file[0].data.astype(file[0].data.dtype.newbyteorder("=")), data)
    assert_same(pl.read("b [1].fits", frame=0), data.reshape(-1, *shape[-2:])[0])


@needs_cfitsio
def test_all_images_of_a_fits_file_are_frames():
    first, second = noise((20, 30), "int16"), np.array([[np.nan, 1], [2, 3]], "float32")
    scaled = fits.ImageHDU(np.array([[1.0, 2.5]]))
    scaled.scale("int16", bscale=0.5, bzero=1)
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1.0])])
    fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(first), table, fits.ImageHDU(second), scaled]).writeto("a.fits")
    for found, expected in zip(pl.read_frames("a.fits"), [first, second, np.float32([[1, 2.5]])], strict=True):
        assert_same(found, expected)
    fits.HDUList([fits.PrimaryHDU(), table]).writeto("table.fits")
    with pytest.raises(OSError, match="has no image"):
        pl.read("table.fits")
    fits.writeto("wide.fits", np.array([[1, 2**40]]))
    with pytest.raises(OSError, match="do not all fit"):
        pl.read("wide.fits")


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("a.webp", "uint8"), ("a.pfm", "float32"), pytest.param("a.fits", "uint16", marks=needs_cfitsio)],
)
def test_the_limits_and_errors_hold(name, dtype):
    pl.write(name, noise((100, 120), dtype))
    with pytest.raises(OSError, match="the limit is 5000"):
        pl.read(name, max_pixels=5000)
    data = Path(name).read_bytes()
    for length in (13, len(data) // 2, len(data) - 5):
        with pytest.raises(OSError, match="cut off"):
            pl.decode(data[:length])


@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "rowsperstrip": 7}, {"tile": (16, 16)}])
@pytest.mark.parametrize("planar", [False, True])
def test_many_bands_are_frames(planar, options):
    pages = noise((2, 6, 20, 35), "uint16")
    stored = pages if planar else pages.transpose(0, 2, 3, 1)
    tifffile.imwrite(
        "a.tif", stored, photometric="minisblack", planarconfig="separate" if planar else "contig", **options
    )
    frames = pages.reshape(12, 20, 35)
    assert_same(np.stack(pl.read_frames("a.tif")), frames)
    assert_same(pl.read("a.tif", frame=8), frames[8])
    command("run", "crop(17, 3, 9, 15)", "a.tif", "-o", "b.tif")
    assert_same(np.stack(pl.read_frames("b.tif")), frames[:, 3:18, 17:26])


@pytest.mark.parametrize("compression", ["none", "deflate"])
@pytest.mark.parametrize("shape", [(5, 7), (1000, 900, 3)])
def test_tiled_tiff(shape, compression):
    image = noise(shape, "uint16")
    pl.write("a.tif", [image, image], tile=48, compression=compression)
    command("run", "in", "a.tif", "-o", "b.tif", "--tile", 256, "--compression", compression)
    for name, side in (("a.tif", 48), ("b.tif", 256)):
        with tifffile.TiffFile(name) as file:
            assert (file.pages[1].tilewidth, file.pages[1].tilelength) == (side, side)
            assert_same(file.pages[1].asarray(), image)
    assert "multiple of 16" in command("run", "in", "a.tif", "-o", "c.tif", "--tile", 100, status=2).stderr


def test_read_says_when_there_are_more_frames(recwarn):
    pl.write("one.tif", noise((4, 5)))
    pl.write("two.tif", list(noise((2, 4, 5))))
    pl.read("one.tif")
    pl.read("two.tif", frame=0)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"two\.tif has more frames"):
        assert_same(pl.read("two.tif"), noise((2, 4, 5))[0])


@pytest.mark.parametrize(
    "extension", ["png", "jpg", "tif", "webp", "bmp", "pgm", "npy", pytest.param("fits", marks=needs_cfitsio), "gif"]
)
def test_decode_gives_what_read_does(extension):
    pl.write(path := Path(f"a.{extension}"), scene((300, 400)))
    data = path.read_bytes()
    for given in (data, bytearray(data), io.BytesIO(data), np.frombuffer(data, "uint8").repeat(2)[::2]):
        assert_same(pl.decode(given), pl.read(path))


def test_decode_refuses_what_is_no_file():
    with pytest.raises(TypeError, match="not str"):
        pl.decode("a.png")
    with pytest.raises(OSError, match="empty"):
        pl.decode(b"")


def test_a_list_of_files_becomes_one_batch():
    names = [f"{i}.jpg" for i in range(9)]
    for i, name in enumerate(names):
        pl.write(name, scene((30 + i, 50 - i, 3) if i % 4 else (40, 40), i))
    files = [Path(name).read_bytes() if i % 2 else Path(name) for i, name in enumerate(names)]
    for found, name in zip(pl.read_batch(files), names, strict=True):
        assert_same(found, pl.read(name))
    tensor = pl.Pipeline("rgb | resize(16, 12) | normalize(0.5, 0.25) | channels_first")
    expected = np.stack([tensor(pl.read(name)) for name in names])
    assert_same(pl.read_batch(files, tensor), expected)
    out = np.zeros_like(expected)
    assert pl.read_batch(iter(files), tensor, out=out) is out
    assert_same(out, expected)
    assert pl.read_batch([]) == []

    with pytest.raises(FileNotFoundError, match=r"gone\.jpg"):
        pl.read_batch([*names, "gone.jpg", b"junk"], tensor)
    with pytest.raises(OSError, match="item 1: "):
        pl.read_batch([names[0], b"junk"])
    with pytest.raises(ValueError, match=r"1\.jpg: .*49x31"):
        pl.read_batch(names, pl.Pipeline("rgb"))
    with pytest.raises(ValueError, match="give this one the list"):
        pl.read_batch(names, pl.Pipeline("mean_frames"))
