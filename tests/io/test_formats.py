"""Files that other programs write, files that pixlane writes, and damaged ones."""

import io
import os
import struct
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

import pixlane as pl
from helpers import assert_same, command, ffmpeg, files_here, linux_only, noise, python, scene

ALL_TYPES = ["uint8", "uint16", "int16", "uint32", "float32"]
SHAPES = [(1, 1), (37, 51), (37, 51, 2), (37, 51, 3), (37, 51, 4)]
# Several bands, the last of them short.
LARGE = (1100, 801, 3)


def by_opencv(path):
    image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    return image if image.ndim == 2 or path.endswith("pam") else image[..., [2, 1, 0, 3][: image.shape[2]]]


READERS = {
    "png": lambda path: imagecodecs.png_decode(Path(path).read_bytes()),
    "tif": tifffile.imread,
    "npy": np.load,
    "bmp": by_opencv,
    "pnm": by_opencv,
    "pam": by_opencv,
}


@pytest.mark.parametrize(
    ("extension", "dtype"),
    [(name, dtype) for name in ("tif", "npy") for dtype in ALL_TYPES]
    + [(name, dtype) for name in ("png", "pnm", "pam") for dtype in ALL_TYPES[:2]]
    + [("bmp", "uint8")],
)
def test_what_is_written_reads_back_here_and_elsewhere(extension, dtype):
    for shape in [*SHAPES, LARGE]:
        if extension == "bmp" and shape[2:] == (2,):
            continue
        image, path = noise(shape, dtype), f"a.{extension}"
        pl.write(path, image)
        assert_same(pl.read(path), image)
        # With alpha, a PNM is a PAM.
        if extension != "pnm" or shape[2:] in ((), (3,)):
            assert_same(READERS[extension](path), image)


@pytest.mark.parametrize("level", [0, 1, 6, 9])
def test_the_bands_of_a_png_are_one_valid_stream(level):
    # Flat, photo-like and noisy bands end in every kind of deflate block.
    image = np.concatenate([np.zeros(LARGE, "uint8"), scene(LARGE), noise(LARGE), scene(LARGE, 1)[:1]])
    pl.write("a.png", image, level=level)
    assert_same(READERS["png"]("a.png"), image)
    data, stream = Path("a.png").read_bytes()[8:], b""
    while data:
        length, kind = struct.unpack(">I4s", data[:8])
        stream += data[8 : 8 + length] if kind == b"IDAT" else b""
        data = data[12 + length :]
    assert len(zlib.decompress(stream)) == image.size + len(image)
    assert (len(stream) > image.size) == (level == 0)


@pytest.mark.parametrize("compression", ["lzw", "deflate", "zstd", "packbits"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_tiff_compressions(compression, dtype):
    frames = [(scene(shape) // 64).astype(dtype) for shape in ((300, 401, 3), (5, 7))]
    kept = frames[0].copy()
    pl.write("a.tif", frames, compression=compression)
    assert_same(frames[0], kept)
    assert os.path.getsize("a.tif") < kept.nbytes * 1.02
    with tifffile.TiffFile("a.tif") as file:
        for page, frame, read in zip(file.pages, frames, pl.read_frames("a.tif"), strict=True):
            assert page.compression.name.lower().endswith(compression)
            assert_same(page.asarray(), frame)
            assert_same(read, frame)


@pytest.mark.parametrize(("path", "options"), [("a.jpg", {}), ("a.tif", {"compression": "jpeg"})])
def test_jpeg_quality_trades_size_for_error(path, options):
    image, results = pl.gaussian(scene(LARGE), sigma=3), []
    for quality in (30, 80, 98):
        pl.write(path, image, quality=quality, **options)
        results.append((os.path.getsize(path), np.abs(np.asarray(Image.open(path)) - image.astype(int)).mean()))
    sizes, errors = zip(*results, strict=True)
    assert sizes[0] < sizes[1] < sizes[2]
    assert 8 > errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint16", {"byteorder": ">", "rowsperstrip": 5}),
        ("float32", {"byteorder": ">", "bigtiff": True, "compression": "zlib", "predictor": True}),
        ("uint32", {"tile": (16, 32), "compression": "lzw"}),
        ("int16", {"planarconfig": "separate", "rowsperstrip": 7, "compression": "zlib"}),
        ("uint8", {"planarconfig": "separate", "tile": (32, 16)}),
    ],
)
def test_tiff_layouts(dtype, options):
    image = noise((37, 51, 3), dtype)
    tifffile.imwrite(
        "a.tif", np.moveaxis(image, 2, 0) if "planarconfig" in options else image, photometric="rgb", **options
    )
    assert_same(pl.read("a.tif"), image)


def test_a_tiff_of_one_huge_compressed_strip():
    image = np.tile(scene((100, 2500, 3)), (25, 1, 1))
    tifffile.imwrite("a.tif", image, compression="zlib", compressionargs={"level": 1}, rowsperstrip=len(image))
    assert_same(pl.read("a.tif", max_pixels=2500 * 2500), image)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_tiff_keeps_its_values(bits):
    image = noise((9, 13), "uint16") >> (16 - bits)
    tifffile.imwrite("a.tif", image, bitspersample=bits)
    assert_same(pl.read("a.tif"), image)


@pytest.mark.parametrize(("stored", "read"), [("int8", "int16"), ("float16", "float32")])
def test_other_types_are_widened(stored, read):
    values = {"int8": [-128, 5, 127], "float16": [-6e-8, 1.5, np.inf]}[stored]
    image = np.array([values], stored)
    tifffile.imwrite("a.tif", image)
    np.save("a.npy", image)
    assert_same(pl.read("a.tif"), image.astype(read))
    assert_same(pl.read("a.npy"), image.astype(read))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("stored", "read", "values"),
    [
        ("f8", "f8", [-1e300, 0.1, np.inf]),
        ("i4", "i4", [-(2**31), -1, 2**31 - 1]),
        ("i8", "i4", [-(2**31), -1, 2**31 - 1]),
        ("u8", "u4", [0, 1, 2**32 - 1]),
    ],
)
def test_wide_types_keep_their_values(stored, read, values, order):
    image = np.array([[np.roll(values, x + y) for x in range(5)] for y in range(2)], order + stored)
    np.save("a.npy", image)
    np.save("f.npy", np.asfortranarray(image))
    tifffile.imwrite("a.tif", image, byteorder=order, photometric="rgb")
    planes = image.transpose(2, 0, 1)
    tifffile.imwrite("p.tif", planes, byteorder=order, photometric="rgb", planarconfig="separate", compression="zlib")
    for path in ("a.npy", "f.npy", "a.tif", "p.tif"):
        assert_same(pl.read(path), image.astype(read))
    tifffile.imwrite("t.tif", image, byteorder=order, photometric="rgb", extratags=[(274, "H", 1, 6)])
    assert_same(pl.read("t.tif"), np.rot90(image, -1).astype(read))


def test_float64_is_written_whole_and_the_command_rounds_it():
    image = noise((9, 11), "float32") / np.float64(7)
    pl.write("a.tif", image, compression="deflate")
    assert_same(tifffile.imread("a.tif"), image)
    pl.write("b.tif", noise((9, 11)))
    command("run", "crop(2, 3, 4, 5)", "b.tif", "a.tif", "b.tif", "-o", "all.tif")
    assert [frame.dtype for frame in pl.read_frames("all.tif")] == ["uint8", "float32", "uint8"]
    assert_same(pl.read("all.tif", frame=1), image[3:8, 2:6].astype("float32"))
    assert "lost its 64-bit precision" in command("run", "gaussian(size=3)", "a.tif", "-o", "a.tif").stderr
    assert_same(tifffile.imread("a.tif"), pl.gaussian(image.astype("float32"), size=3))


@pytest.mark.parametrize(
    ("dtype", "value"), [("int64", 2**31), ("int64", -(2**31) - 1), ("uint64", 2**32), ("complex64", 1)]
)
def test_types_that_do_not_fit_are_refused_with_the_fix(dtype, value):
    image, message = np.array([[0, 0], [0, value]], dtype), "save .*float"
    tifffile.imwrite("a.tif", image)
    np.save("a.npy", image)
    for path in ("a.tif", "a.npy"):
        with pytest.raises(OSError, match=message):
            pl.read(path)


@pytest.mark.parametrize(
    ("mode", "compression"), [("CMYK", "raw"), ("YCbCr", "raw"), ("1", "group4"), ("P", "tiff_lzw")]
)
def test_tiff_colour_spaces(mode, compression):
    image = Image.fromarray(scene((37, 51, 3))).convert(mode)
    image.save("a.tif", compression=compression)
    assert np.abs(pl.read("a.tif") - np.asarray(image.convert("L" if mode == "1" else "RGB"), int)).max() <= 1


def test_a_thumbnail_is_no_frame():
    image = scene((37, 51))
    with tifffile.TiffWriter("a.tif") as file:
        file.write(image[::4, ::4], subfiletype=1)
        file.write(image)
    assert pl.inspect("a.tif") == ("tiff", [((37, 51), "uint8")], b"")
    assert_same(pl.read("a.tif"), image)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(orientation):
    image, exif = Image.fromarray(scene((70, 131, 3))), Image.Exif()
    exif[0x112] = orientation
    image.save("a.jpg", exif=exif)
    assert_same(pl.read("a.jpg"), np.asarray(ImageOps.exif_transpose(Image.open("a.jpg"))))
    tifffile.imwrite("a.tif", np.asarray(image), extratags=[(0x112, "H", 1, orientation)])
    image.getexif()[0x112] = orientation
    assert_same(pl.read("a.tif"), np.asarray(ImageOps.exif_transpose(image)))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", ">f4"])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (2, 5, 7), (2, 5, 7, 3)])
def test_npy_in_both_orders_and_byte_orders(shape, dtype, order):
    array = noise(shape, np.dtype(dtype).name)
    np.save("a.npy", np.asarray(array, dtype, order))
    frames = array if shape[0] == 2 else array[None]
    assert_same(np.stack(pl.read_frames("a.npy")), frames)
    assert_same(pl.read("a.npy", frame=len(frames) - 1), frames[-1])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P1\n# a comment\n3 2\n010\n1 1 0", [[255, 0, 255], [0, 0, 255]]),
        (b"P2 2#width\r\n1\r\n15\r\n3 15\r\n", [[3, 15]]),
        (b"P3 1 1 1000 1 2 1000\n", [[[1, 2, 1000]]]),
        (b"P4\n9 1\n\x7f\x80", [[255] + [0] * 8]),
        (b"P5\r\n2 1\r\n255\r\n\x07\x08", [[7, 8]]),
        (b"P5 2 1 255\n\n\r\n", [[10, 13]]),
    ],
)
def test_pnm_as_people_write_it(data, expected):
    Path("a").write_bytes(data)
    assert [frame.tolist() for frame in pl.read_frames("a")] == [expected]


def test_pbm_holds_only_black_and_white():
    mask = pl.threshold(noise((5, 13)), 127)
    pl.write("a.pbm", mask)
    assert_same(np.asarray(Image.open("a.pbm")), mask > 0)
    with pytest.raises(TypeError, match="only 0 and 255"):
        pl.write("a.pbm", mask // 2)


@pytest.mark.parametrize(("subsample", "dtype"), [(False, "uint8"), (True, "uint8"), (False, "uint16")])
def test_colour_y4m_reads_back_here_and_in_ffmpeg(subsample, dtype):
    frames = noise((2, 9, 12, 3)).repeat(2, 1).repeat(2, 2)
    unit = 257 if dtype == "uint16" else 1
    pl.write("a.y4m", frames.astype(dtype) * unit, subsample=subsample)
    flags = "neighbor+accurate_rnd+full_chroma_int"
    theirs = ffmpeg("-i", "a.y4m", "-sws_flags", flags, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    assert np.abs(np.frombuffer(theirs, "uint8").reshape(frames.shape) - frames.astype(int)).max() <= 2
    assert np.abs(np.stack(pl.read_frames("a.y4m")) / unit - frames).max() <= 2 / unit


def test_the_contents_tell_the_format():
    image = scene((9, 14, 3))
    pl.write("really.jpg", image, format="png")
    assert pl.inspect("really.jpg").format == "png"
    assert_same(pl.read("really.jpg"), image)


def test_reading_into_and_writing_from_other_layouts():
    image = scene((37, 51, 3))
    planes = np.ascontiguousarray(image[..., ::-1].transpose(2, 0, 1))
    pl.write("a.png", pl.view(planes, format="bgr", layout="chw"))
    assert_same(READERS["png"]("a.png"), image)
    assert_same(pl.read("a.png", out=pl.view(np.empty_like(planes), format="bgr", layout="chw")).array, planes)
    assert_same(pl.read("a.png", out=np.empty((40, 60, 3), "uint8")[3:, 9:]), image)
    with pytest.raises(ValueError, match="51x37 rgb u8"):
        pl.read("a.png", out=np.empty((37, 51), "uint8"))


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp"])
def test_an_icc_profile_is_kept_where_it_suits(extension):
    profile, path = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), f"a.{extension}"
    pl.write(path, scene((9, 14, 3)), icc_profile=profile)
    assert pl.inspect(path).icc_profile == profile
    with Image.open(path) as file:
        assert extension == "bmp" or file.info["icc_profile"] == profile
    pl.write(path, scene((9, 14)), icc_profile=profile)
    assert pl.inspect(path).icc_profile == b""


@pytest.mark.parametrize(
    ("path", "image", "message"),
    [
        ("a.jpg", noise((4, 4), "uint16"), r"JPEG cannot hold u16.*\.png.*convert\(u8"),
        ("a.png", noise((4, 4), "float32"), r"PNG cannot hold f32.*\.tif or \.npy"),
        ("a.jpg", noise((4, 4, 4)), r"cannot hold rgba.*\.png"),
        ("a.pgm", noise((4, 4, 3)), r"name it \.pnm"),
        ("a.jpg", noise((1, 70000)), "at most 65500"),
        ("a.png", [noise((4, 4))] * 2, "holds one image"),
        ("a.npy", [noise((4, 4)), noise((4, 5))], "must be alike"),
        ("a.avif", noise((4, 4)), "gives no format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_the_earlier_file_kept(path, image, message):
    Path(path).write_text("earlier")
    with pytest.raises(pl.Error, match=message):
        pl.write(path, image)
    assert Path(path).read_text() == "earlier"
    assert files_here() == [path]


@linux_only("symbolic links and permissions")
def test_writing_keeps_links_and_permissions():
    Path("real.png").touch(0o640)
    Path("link.png").symlink_to("real.png")
    pl.write("link.png", noise((4, 4)))
    assert Path("link.png").is_symlink()
    assert Path("real.png").stat().st_mode & 0o777 == 0o640
    assert_same(pl.read("real.png"), noise((4, 4)))


def encoded(kind):
    image = scene((64, 80, 3))
    if kind in ("png", "jpeg", "tiff", "bmp", "pnm", "npy", "y4m"):
        pl.write("whole", image, format=kind)
        return Path("whole").read_bytes()
    data = io.BytesIO()
    if kind == "progressive":
        Image.fromarray(image).save(data, "jpeg", progressive=True)
    else:
        tifffile.imwrite(data, image, compression="lzw", tile=(16, 16))
    return data.getvalue()


KINDS = ["png", "jpeg", "progressive", "tiff", "tiles", "bmp", "pnm", "npy", "y4m"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_cut_anywhere_is_an_error(kind):
    data = encoded(kind)
    for length in [*range(40), *range(40, len(data) - 60, 97)]:
        Path("cut").write_bytes(data[:length])
        with pytest.raises(pl.IoError, match=r"^cut: "):
            pl.read("cut")


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_an_image_or_an_error_that_names_it(kind):
    data, random, errors = encoded(kind), np.random.default_rng(1), []
    for _ in range(150):
        damaged = bytearray(data)
        damaged[random.integers(-170, 170)] = random.integers(256)
        Path("damaged").write_bytes(damaged)
        try:
            pl.read("damaged", max_pixels=1 << 22)
        except pl.IoError as error:
            errors.append(str(error))
    assert errors
    assert all(error.startswith("damaged: ") for error in errors)


def test_a_jpeg_that_lacks_only_its_end_marker_is_whole():
    Path("a.jpg").write_bytes(encoded("jpeg")[:-2])
    assert_same(pl.read("a.jpg"), pl.read("whole"))


def claiming_30000_squared(kind):
    data = bytearray(encoded(kind))
    if kind == "png":
        data[16:24] = struct.pack(">II", 30000, 30000)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif kind == "jpeg":
        at = data.index(b"\xff\xc0") + 5
        data[at : at + 4] = struct.pack(">HH", 30000, 30000)
    elif kind == "bmp":
        data[18:26] = struct.pack("<II", 30000, 30000)
    elif kind == "tiff":
        for tag, length in ((256, 80), (257, 64)):
            data = data.replace(struct.pack("<HHII", tag, 3, 1, length), struct.pack("<HHII", tag, 3, 1, 30000))
    texts = {"pnm": (b"80 64", b"30000 30000"), "y4m": (b"W80 H64", b"W30000 H30000")}
    return data.replace(*(texts | {"npy": (b"(64, 80, 3, ), }", b"(30000,30000,3)}")}).get(kind, (b"", b"")), 1)


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "bmp", "pnm", "npy", "y4m"])
def test_a_header_that_claims_too_much_is_refused_before_memory_is_taken(kind):
    Path("lie").write_bytes(claiming_30000_squared(kind))
    before = pl.memory_stats().allocations
    with pytest.raises(OSError, match="cut off"):
        pl.read("lie")
    with pytest.raises(OSError, match="the limit is 5000"):
        pl.read("whole", max_pixels=5000)
    assert pl.memory_stats().allocations == before


@pytest.mark.parametrize(
    ("name", "head", "message"),
    [
        ("a", b"\0\0\0\x1cftypavif", "AVIF; convert it, as with: avifdec"),
        ("a", b"\0\0\0\x18ftypheic", "HEIF"),
        ("a", b"v/1\1", "OpenEXR"),
        ("a", bytes(128) + b"DICM", "DICOM"),
        ("a", b"FLV\1", "FLV; convert it, as with: ffmpeg"),
        ("a.tga", b"\0\0\2", "Targa"),
    ],
)
def test_a_known_foreign_format_is_named(name, head, message):
    Path(name).write_bytes(head + bytes(20))
    with pytest.raises(OSError, match=f"does not read {message}"):
        pl.read(name)


def test_a_jpeg_with_endless_scans_is_refused():
    Image.fromarray(scene((64, 80))).save("a.jpg", progressive=True)
    data = Path("a.jpg").read_bytes()
    # A first scan that gives its coefficients whole may be repeated without a warning.
    start = data.index(b"\xff\xda")
    end = data.index(b"\xff\xc4", start)
    scan = data[start : start + 9] + b"\0" + data[start + 10 : end]
    Path("a.jpg").write_bytes(data[:start] + 600 * scan + b"\xff\xd9")
    with pytest.raises(OSError, match="over 500 scans"):
        pl.read("a.jpg")


@linux_only("/proc")
def test_the_text_in_a_png_is_never_unpacked():
    data, text = encoded("png"), b"zTXtnote\0\0" + zlib.compress(7_000_000 * b"a")
    chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text))
    Path("a.png").write_bytes(data[:33] + 60 * chunk + data[33:])
    code = (
        "import pixlane; pixlane.read('a.png'); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(python(code)) < 200_000
    assert_same(pl.read("a.png"), pl.read("whole"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"photometric": "minisblack", "volumetric": True}, "volume"),
        ({"photometric": "separated", "extratags": [(332, "H", 1, 2)]}, "inks"),
    ],
)
def test_a_tiff_that_would_be_misread_is_refused(options, message):
    tifffile.imwrite("a.tif", noise((16, 16, 4)), **options)
    with pytest.raises(OSError, match=message):
        pl.read("a.tif")


def test_a_tall_narrow_tiff_takes_jpeg_compression():
    image = np.full((70000, 2), 77, "uint8")
    pl.write("a.tif", image, compression="jpeg")
    assert_same(pl.read("a.tif"), image)


def test_a_profile_too_large_for_a_jpeg_is_left_out():
    pl.write("a.jpg", noise((8, 8, 3)), icc_profile=(16 * b"\0" + b"RGB ").ljust(17_000_000))
    assert Path("a.jpg").stat().st_size < 2000


@pytest.mark.parametrize(("name", "load"), [("a.npy", np.load), ("a.tif", tifffile.imread)])
def test_int32_is_written_with_its_sign(name, load):
    image = np.array([[-(2**31), -1, 2**31 - 1]], "int32")
    pl.write(name, image)
    assert_same(load(name), image)
