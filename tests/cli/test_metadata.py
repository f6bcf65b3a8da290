"""What the command keeps of an input's metadata, as other libraries read it."""

import json
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageCms

import pixlane as pl
from helpers import TEST_DATA, assert_same, command, needs_cfitsio, needs_samples, noise, scene

PHOTO, GPS, MAKER_NOTE = 0x8769, 0x8825, 0x927C
GEO = [
    (33550, "d", 3, (30.0, 30.0, 0.0)),
    (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
    (34737, "s", 0, "WGS 84|"),
    (42113, "s", 0, "-9999"),
]


def photo(name, order="<", **options):
    """40x30 as stored, and 30x40 upright."""
    exif = Image.Exif()
    exif.endian = order
    exif.update({0x10F: "Maker", 0x112: 6, 0x8298: "Someone"})
    exif[PHOTO] = {0x9003: "2020:01:02 03:04:05", 0x829A: 0.008, 0xA002: 40, 0xA003: 30, MAKER_NOTE: b"private bytes"}
    exif[GPS] = {1: "N", 2: (52.0, 30.0, 1.5)}
    Image.fromarray(scene((30, 40, 3))).save(name, exif=exif.tobytes(), **options)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "steps", ["jpg jpg", "jpg png", "png webp", "webp jpg", "jpg tif", "jpg tif tif jpg", "jpg btf png"]
)
def test_exif_survives_upright(steps, order):
    first, *rest = steps.split()
    photo(name := f"0.{first}", order)
    for number, extension in enumerate(rest, 1):
        options = ["--big-tiff"] * (extension == "btf")
        command("run", "resize(15, 20)", name, "-o", name := f"{number}.{extension}", *options)
    with Image.open(name) as file:
        exif = file.getexif()
        assert (file.size, exif[0x10F], exif[0x8298], exif.get(0x112, 1)) == ((15, 20), "Maker", "Someone", 1)
        details = exif.get_ifd(PHOTO)
        assert [details[tag] for tag in (0x9003, 0x829A, 0xA002, 0xA003)] == ["2020:01:02 03:04:05", 0.008, 15, 20]
        assert details.get(MAKER_NOTE) == (None if "t" in steps else b"private bytes")
        assert exif.get_ifd(GPS) == {1: "N", 2: (52.0, 30.0, 1.5)}


def test_a_makers_note_stays_at_its_offset_and_the_thumbnail_goes():
    thumbnail = b"the picture before it was blurred"
    block = b"II*\0" + struct.pack("<IHHHIII", 8, 1, PHOTO, 4, 1, 26, 44)
    block += struct.pack("<HHHIII", 1, MAKER_NOTE, 7, 8, 100, 0)
    block += struct.pack("<HHHIIHHIII", 2, 0x201, 4, 1, 108, 0x202, 4, 1, len(thumbnail), 0)
    block = block.ljust(100, b"\0") + b"the note" + thumbnail
    Image.fromarray(scene((30, 40, 3))).save("a.jpg", exif=b"Exif\0\0" + block)
    command("run", "gaussian(size=9)", "a.jpg", "-o", "b.jpg")
    assert Image.open("b.jpg").info["exif"][6:].index(b"the note") == 100
    assert thumbnail not in Path("b.jpg").read_bytes()


@pytest.mark.parametrize(
    ("text", "dpi"),
    [
        ("gaussian(size=3)", (300, 150)),
        ("resize(20, 60)", (150, 300)),
        ("crop(0, 0, 20, 10) | resize(10, 10) | pad(3, 3, 3, 3)", (150, 150)),
        ("resize(20, 30) | rotate90 | resize(60, 20)", (300, 150)),
        ("flip(x) | it + 1 > mean(in)", (300, 150)),
        ("rotate90", (150, 300)),
        ("warp([[2, 0, 0], [0, 2, 0]])", None),
    ],
)
@pytest.mark.parametrize(("source", "target"), [("jpg", "png"), ("png", "tif"), ("tif", "bmp"), ("bmp", "jpg")])
def test_the_resolution_follows_the_geometry(text, dpi, source, target):
    Image.fromarray(scene((30, 40, 3))).save(f"a.{source}", dpi=(300, 150))
    command("run", text, f"a.{source}", "-o", f"b.{target}")
    # Pillow gives 1 for a TIFF with none, and a BMP always has one.
    expected = dpi or {"tif": (1, 1), "bmp": (72, 72)}.get(target, (0, 0))
    assert Image.open(f"b.{target}").info.get("dpi", (0, 0)) == pytest.approx(expected, abs=0.02)


def test_an_orientation_turns_the_resolution():
    photo("a.jpg", dpi=(300, 150))
    command("run", "in", "a.jpg", "-o", "b.png")
    assert Image.open("b.png").info["dpi"] == pytest.approx((150, 300), abs=0.02)


def test_strip_drops_it_all():
    photo("a.jpg", dpi=(300, 300), icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    command("run", "in", "a.jpg", "-o", "kept.png")
    assert set(Image.open("kept.png").info) == {"dpi", "exif", "icc_profile"}
    command("run", "in", "a.jpg", "-o", "bare.png", "--strip")
    assert Image.open("bare.png").info == {}


def test_a_result_does_not_get_the_metadata_of_an_input_that_it_is_not_made_from():
    photo("a.jpg")
    pl.write("plain.png", noise((40, 30, 3)))
    command("run", "in0, in1", "a.jpg", "--in1", "plain.png", "-o", "0.png", "-o", "1.png")
    assert ["exif" in Image.open(name).info for name in ("0.png", "1.png")] == [True, False]


@pytest.mark.parametrize("compression", ["none", "deflate"])
def test_an_imagej_hyperstack_keeps_its_axes(compression):
    stack = noise((2, 3, 2, 6, 8), "uint16")
    details = {"axes": "TZCYX", "unit": "um", "spacing": 0.5, "min": 3.0}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(4, 4), metadata=details)
    command("run", "resize(4, 3, method=nearest)", "a.tif", "-o", "b.tif", "--compression", compression)
    with tifffile.TiffFile("b.tif") as file:
        assert (file.series[0].axes, file.series[0].shape) == ("TZCYX", (2, 3, 2, 3, 4))
        assert_same(file.asarray()[1, 2, 0], pl.resize(stack[1, 2, 0], 4, 3, method="nearest"))
        assert (file.imagej_metadata["unit"], file.imagej_metadata["spacing"], file.pages[0].resolution) == (
            "um",
            0.5,
            (2, 2),
        )
        assert not {"min", "images"} & set(file.imagej_metadata)


def test_two_imagej_frames_are_not_taken_to_follow_one_another():
    tifffile.imwrite("a.tif", stack := noise((2, 600, 800)), imagej=True)
    command("run", "in", "a.tif", "-o", "b.tif")
    assert_same(tifffile.imread("b.tif"), stack)


@pytest.mark.parametrize(
    "line", ["mean_frames a.tif -o b0.tif", "in a.tif -o b{index}.tif", "in a.tif a.tif -o b0.tif"]
)
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_other_frames_keep_the_pixel_size_but_not_the_axes(line, kind):
    details = (
        {"axes": "ZCYX", "unit": "um"} if kind == "imagej" else {"axes": "ZCYX", "PhysicalSizeX": 2, "PhysicalSizeY": 2}
    )
    tifffile.imwrite(
        "a.tif", noise((3, 2, 6, 8)), resolution=(4, 4) if kind == "imagej" else None, metadata=details, **{kind: True}
    )
    command("run", *line.split())
    with tifffile.TiffFile("b0.tif") as file:
        assert not {"Z", "C"} <= set(file.series[0].axes)
        if kind == "imagej":
            assert (file.imagej_metadata["unit"], file.pages[0].resolution) == ("um", (4, 4))
        else:
            assert (file.is_ome, file.pages[0].get_resolution("micrometer")) == (False, pytest.approx((0.5, 0.5)))


def test_an_ome_tiff_keeps_its_axes():
    stack = noise((3, 2, 6, 8), "uint16")
    details = {
        "axes": "ZCYX",
        "PhysicalSizeX": 2,
        "PhysicalSizeY": 300,
        "PhysicalSizeYUnit": "nm",
        "Channel": {"Name": ["a<b", "\u00b5"]},
    }
    tifffile.imwrite("a.ome.tif", stack, metadata=details)
    command("run", "rotate90 | resize(6, 4) | f32", "a.ome.tif", "-o", "b.ome.tif")
    with tifffile.TiffFile("b.ome.tif") as file:
        assert (file.series[0].kind, file.series[0].axes, file.series[0].shape) == ("ome", "ZCYX", (3, 2, 4, 6))
        assert_same(file.asarray()[2, 1], pl.Pipeline("rotate90 | resize(6, 4) | f32")(stack[2, 1]))
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    assert [pixels.get(f"PhysicalSize{key}") for key in ("X", "XUnit", "Y", "YUnit")] == ["300", "nm", "4", None]
    assert (pixels.get("Type"), [each.get("Name") for each in pixels.findall("{*}Channel")]) == (
        "float",
        ["a<b", "\u00b5"],
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("text", "kept"),
    [("gaussian(size=3)", GEO), ("in > 100", GEO[:-1]), ("flip(y)", GEO[-1:]), ("crop(1, 1, 4, 4)", GEO[-1:])],
)
def test_geotiff_tags_stay_while_the_geometry_does(text, kept, order):
    tifffile.imwrite("a.tif", noise((6, 8), "float32"), extratags=GEO, byteorder=order)
    command("run", text, "a.tif", "-o", "b.tif", "--tile", 16)
    with tifffile.TiffFile("b.tif") as file:
        found = {tag.code: tag.value for tag in file.pages[0].tags if tag.code > 33000}
    assert found == {code: value for code, _, _, value in kept}


@needs_samples
def test_the_samples_keep_theirs():
    command(
        "run",
        "filter(blur)",
        *(TEST_DATA / "pitfalls" / name for name in ("hyperstack.tif", "nodata.tif")),
        "-o",
        "out/",
    )
    with tifffile.TiffFile("out/hyperstack.tif") as stack, tifffile.TiffFile("out/nodata.tif") as scene:
        assert (stack.series[0].axes, stack.pages[0].resolution, scene.pages[0].nodata) == ("TZCYX", (4, 4), -9999)


@needs_cfitsio
@pytest.mark.parametrize(("text", "has_coordinates"), [("f32(in)", True), ("flip(x)", False)])
def test_a_fits_header_stays(text, has_coordinates):
    cards = {"OBJECT": "M31", "EXPTIME": 30.0, "CRVAL1": 10.5, "CTYPE1": "RA---TAN", "DATAMAX": 7}
    fits.writeto("a.fits", noise((6, 8), "uint16"), fits.Header(cards), checksum=True)
    command("run", text, "a.fits", "-o", "b.fits")
    data, header = fits.getdata("b.fits", header=True)
    np.testing.assert_array_equal(data, pl.Pipeline(text)(noise((6, 8), "uint16")))
    assert [key for key in [*cards, "CHECKSUM"] if key in header] == list(cards)[: 4 if has_coordinates else 2]


def test_replacing_an_input_says_what_it_has_lost():
    def warnings(text, name, *options):
        result = command("run", text, name, "-o", name, "--json", *options)
        found = json.loads(result.stdout)["warnings"]
        assert ("warning" in result.stderr) == bool(found)
        return found

    tifffile.imwrite("a.tif", noise((6, 8), "float32"), extratags=GEO)
    assert command("run", "flip(x)", "a.tif", "-o", "b.tif").stderr == ""
    assert warnings("gaussian(size=3)", "a.tif") == []
    assert warnings("flip(x)", "a.tif") == ["a.tif has been replaced, and has lost its GeoTIFF tags"]
    photo("a.jpg", comment="hello")
    photo("b.jpg", comment="hello")
    assert warnings("in", "a.jpg") == ["a.jpg has been replaced, and has lost its comment"]
    assert warnings("in", "b.jpg", "--strip") == []
