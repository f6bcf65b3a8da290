"""Files that are easy to misread: each gives the right result, or an error that names the cause."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, ImageSequence

import pixlane as pl
from helpers import TEST_DATA, assert_same, command, needs_samples, noise, scene

PITFALLS = TEST_DATA / "pitfalls"


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((5, 6, 8), "uint16", {"imagej": True}),
        ((5, 6, 8), "float32", {"imagej": True, "byteorder": ">"}),
        ((5, 6, 8, 3), "uint8", {"imagej": True}),
        ((5, 6, 8), "int16", {"rowsperstrip": 4}),
        ((5, 6, 8), "float16", {"byteorder": ">"}),
    ],
)
def test_a_stack_in_one_directory(shape, dtype, options):
    frames = noise(shape).astype(dtype)
    tifffile.imwrite("a.tif", frames, truncate=True, **options)
    assert len(tifffile.TiffFile("a.tif").pages) == 1
    assert np.stack(pl.read_frames("a.tif")).tolist() == frames.tolist()
    assert pl.read("a.tif", frame=3).tolist() == frames[3].tolist()
    Path("cut.tif").write_bytes(Path("a.tif").read_bytes()[:-70])
    with pytest.raises(OSError, match=r"a stack of 5 frames, and has room for [34]"):
        pl.read("cut.tif")


def test_a_stack_with_a_lookup_table():
    frames, table = noise((5, 6, 8)), noise((3, 256))
    tifffile.imwrite("a.tif", frames, imagej=True, truncate=True, colormap=table.astype("uint16") * 257)
    assert_same(np.stack(pl.read_frames("a.tif")), table.T[frames])


def test_a_metamorph_stack():
    frames = noise((3, 6, 8), "uint16")
    tifffile.imwrite("a.stk", frames[0], metadata=None, extratags=[(33629, "2I", 3, [1] * 6)])
    Path("a.stk").write_bytes(Path("a.stk").read_bytes() + frames[1:].tobytes())
    assert_same(np.stack(pl.read_frames("a.stk")), frames)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_one_page_that_still_has_its_stacks_description(compression):
    Image.fromarray(noise((6, 8))).save("a.tif", description="ImageJ=1.54\nimages=5\n", compression=compression)
    assert_same(np.stack(pl.read_frames("a.tif")), noise((6, 8))[None])


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(("dtype", "missing"), [("uint8", None), ("int16", -9999), ("float32", np.nan)])
def test_tiles_with_no_bytes_are_zero_or_the_value_for_missing_data(dtype, missing, compression):
    tile = noise((16, 16)).astype(dtype)
    tags = [] if missing is None else [(42113, "s", 0, str(missing))]
    options = {"shape": (32, 32), "dtype": dtype, "tile": (16, 16), "compression": compression, "extratags": tags}
    tifffile.imwrite("a.tif", iter([tile, None, tile, None]), **options)
    assert_same(pl.read("a.tif"), np.hstack([np.vstack([tile, tile]), np.full((32, 16), missing or 0, dtype)]))


@pytest.mark.parametrize(("rows", "claimed"), [(3, 12), (1, 12)])
def test_a_list_of_strips_that_is_too_short_is_not_sparse(rows, claimed):
    tifffile.imwrite("a.tif", noise((6, 8)), rowsperstrip=rows, compression="zlib", metadata=None)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags["ImageLength"].overwrite(claimed)
    with pytest.raises(OSError, match="cut off"):
        pl.read("a.tif")


@pytest.mark.parametrize("bits", [2, 3, 4, 5, 6, 7])
def test_a_tiff_of_few_bits_keeps_its_values_unless_a_png_would_not(bits):
    image = noise((9, 13)) >> (8 - bits)
    tifffile.imwrite("a.tif", image, bitspersample=bits)
    assert_same(pl.read("a.tif"), image * {2: 85, 4: 17}.get(bits, 1))


def test_a_raw_file_gives_its_mosaic_and_never_its_preview():
    mosaic, dng = noise((48, 64), "uint16"), [(50706, "B", 4, b"\1\4\0\0")]
    with tifffile.TiffWriter("a.dng") as file:
        file.write(noise((6, 8, 3)), subfiletype=1, subifds=2, extratags=dng)
        file.write(noise((12, 16, 3)), subfiletype=1)
        file.write(mosaic, photometric="cfa")
    assert_same(np.stack(pl.read_frames("a.dng")), mosaic[None])
    tifffile.imwrite("b.dng", noise((6, 8, 3)), subfiletype=1, extratags=dng)
    with pytest.raises(OSError, match="only previews"):
        pl.read("b.dng")


def test_premultiplied_colours_stay_marked_or_are_made_straight():
    tifffile.imwrite("a.tif", np.uint8([[[128, 64, 0, 128], [0, 0, 0, 0]]]), photometric="rgb", extrasamples=[1])
    command("run", "f = flip(x); f, f", "a.tif", "-o", "b.tif", "-o", "b.png")
    assert tifffile.TiffFile("b.tif").pages[0].extrasamples == (1,)
    assert pl.read("b.tif")[0, 1].tolist() == [128, 64, 0, 128]
    assert np.abs(pl.read("b.png")[0] - np.array([[0, 0, 0, 0], [255, 127.5, 0, 128]])).max() <= 0.5


@pytest.mark.parametrize(("photometric", "extras"), [("rgb", (0,)), ("minisblack", (0, 0)), ("minisblack", (0, 0, 2))])
def test_bands_that_are_not_alpha_stay_so(photometric, extras):
    image = noise((5, 6, len(extras) + (3 if photometric == "rgb" else 1)))
    tifffile.imwrite("a.tif", image, photometric=photometric, extrasamples=extras, planarconfig="contig")
    command("run", "flip(x)", "a.tif", "-o", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        assert (file.pages[0].photometric.name.lower(), file.pages[0].extrasamples) == (photometric, extras)
        assert_same(file.asarray(), image[:, ::-1])


@needs_samples
def test_logluv_is_float():
    image = pl.read(PITFALLS / "logluv.tif")
    assert image.dtype == "float32"
    np.testing.assert_allclose(image, [[[2] * 3, [16] * 3]], rtol=0.05)


def test_a_colour_space_is_not_cut_to_8_bits():
    tifffile.imwrite("a.tif", noise((5, 6, 3), "uint16"), photometric="cielab")
    with pytest.raises(OSError, match=r"8 bits|cannot read"):
        pl.read("a.tif")


@pytest.mark.parametrize("damage", [b"\xff\x00" * 20, bytes(400), b"\xff\xd9"])
def test_a_damaged_jpeg_in_a_tiff_is_an_error(damage):
    pl.write("a.tif", scene((64, 80, 3)), compression="jpeg")
    page = tifffile.TiffFile("a.tif").pages[0]
    data, at = bytearray(Path("a.tif").read_bytes()), page.dataoffsets[0] + page.databytecounts[0] // 2
    data[at : at + len(damage)] = damage
    Path("a.tif").write_bytes(data)
    with pytest.raises(OSError, match=r"damaged.*JPEG"):
        pl.read("a.tif")


@pytest.mark.parametrize("at_the_end", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pngs_orientation_is_applied(orientation, at_the_end):
    image, data = Image.fromarray(scene((70, 131, 3))), io.BytesIO()
    image.save(data, "png")
    image.getexif()[0x112] = orientation
    body = b"eXIf" + image.getexif().tobytes()[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    at = -12 if at_the_end else 33
    Path("a.png").write_bytes(data.getvalue()[:at] + chunk + data.getvalue()[at:])
    assert_same(pl.read("a.png"), np.asarray(ImageOps.exif_transpose(image)))


# Pillow is no guide to restoring the canvas after a hidden image, which it draws and the standard does not.
@pytest.mark.parametrize(("disposal", "hidden"), [(0, False), (1, False), (2, False), (0, True), (1, True)])
@pytest.mark.parametrize("channels", [3, 4])
def test_an_animated_png_has_frames(channels, disposal, hidden):
    frames = np.repeat(noise((1, 20, 30, channels)), 4, axis=0)
    for i in range(1, 4):
        frames[i:, 2 * i : 3 * i, i:9] = 60 * i
    first, *rest = map(Image.fromarray, frames)
    first.save("a.png", save_all=True, append_images=rest, disposal=disposal, default_image=hidden)
    expected = np.stack([np.array(frame) for frame in ImageSequence.Iterator(Image.open("a.png"))])[int(hidden) :]
    assert_same(np.stack(pl.read_frames("a.png")), expected)
    assert_same(pl.read("a.png", frame=2), expected[2])
    command("run", "in", "-", "-o", "all.npy", input=Path("a.png").read_bytes())
    assert_same(np.load("all.npy"), expected)
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:-30])
    with pytest.raises(OSError, match="cut off"):
        pl.read_frames("cut.png")


def test_an_animated_png_blends_by_alpha():
    under, over = (Image.new("RGBA", (3, 2), colour) for colour in [(200, 0, 0, 128), (0, 100, 0, 64)])
    under.save("a.png", save_all=True, append_images=[over], blend=1)
    assert np.abs(pl.read("a.png", frame=1) - np.asarray(Image.alpha_composite(under, over), int)).max() <= 1


def test_a_cmyk_jpeg_needs_no_marker():
    data = io.BytesIO()
    Image.new("RGB", (16, 16), (200, 50, 30)).convert("CMYK").save(data, "jpeg", quality=95)
    Path("a.jpg").write_bytes(data.getvalue().replace(b"Adobe", b"other"))
    assert np.abs(pl.read("a.jpg") - np.array([200, 50, 30])).max() <= 2


def pam(tuple_type, maxval, samples):
    header = f"P7\nWIDTH 1\nHEIGHT 1\nDEPTH {len(samples)}\nMAXVAL {maxval}\nTUPLTYPE {tuple_type}\nENDHDR\n"
    Path("a.pam").write_bytes(2 * (header.encode() + np.array(samples, ">u2" if maxval > 255 else "u1").tobytes()))
    return [frame[0, 0].tolist() for frame in pl.read_frames("a.pam")]


def test_a_pams_tuple_type_counts():
    assert pam("CMYK", 255, [255, 0, 0, 0]) == 2 * [[0, 255, 255]]
    assert pam("CMYK_ALPHA", 1000, [1000, 0, 500, 500, 7]) == 2 * [[0, 500, 250, 7]]
    with pytest.raises(OSError, match="TUPLTYPE is 'YCbCr'"):
        pam("YCbCr", 255, [1, 2, 3])


@needs_samples
def test_the_sample_pitfalls():
    def levels(name):
        return [frame.mean() for frame in pl.read_frames(PITFALLS / name)]

    assert levels("imagej_one_directory.tif") == [100, 200, 300, 400, 500]
    assert levels("three_frames.png") == [10, 20, 60]
    assert pl.read(PITFALLS / "preview_first.dng")[:2, :2].tolist() == [[3000, 2000], [2000, 1000]]
    stored = imagecodecs.png_decode((PITFALLS / "orientation_6.png").read_bytes())
    assert_same(pl.read(PITFALLS / "orientation_6.png"), np.rot90(stored, -1))
    assert pl.read(PITFALLS / "sparse.tif").sum() == 512
    assert np.abs(pl.read(PITFALLS / "cmyk_no_marker.jpg") - np.array([200, 50, 30])).max() <= 3
    assert pl.read_kernel(PITFALLS / "en_dashes.csv").tolist() == [[-1, -2, -1], [0, 0, 0], [1, 2, 1]]
