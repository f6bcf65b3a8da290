"""Fuzzes the parsers one after another, from small seeds that it makes. What it finds stays in BUILD/corpus.

python tests/fuzz/run.py BUILD [--seconds 600] [TARGET ...]
"""

import argparse
import io
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PIXELS = np.random.default_rng(1).integers(0, 256, (3, 5, 4), "uint8")


def picture(kind, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS).convert(mode).save(file, kind, **options)
    return file.getvalue()


def array(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def bitmap(bits, compression, extra, data, header_bytes=40):
    header = struct.pack("<IiiHHI", header_bytes, 4, 2, 1, bits, compression).ljust(header_bytes, b"\0") + extra
    return b"BM" + struct.pack("<III", 14 + len(header) + len(data), 0, 14 + len(header)) + header + data


def exif(order):
    header = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}IH", 8, 5)
    tags = [(0x112, 4, 1, 6), (0x8769, 4, 1, 8), (0x11A, 5, 1, 70), (0x927C, 7, 9, 72), (0xB002, 7, 32, 70)]
    return header + b"".join(struct.pack(f"{order}HHII", *tag) for tag in tags) + bytes(range(32))


def pipelines():
    """Each operator's example, and the rest of the language."""
    sources = "".join(path.read_text() for path in (ROOT / "src/ops").glob("*.cpp"))
    return [
        *re.findall(r'\.example = "([^"]*)"', sources),
        "s = filter([[1,2,1],[2,4e0,-.5]], divisor=16, border=replicate) # note\ng = s | sobel(x); add(g, in1), s",
        "k = 3; gray | u8(where(it > k and not it == 9, -it ** 2 // k % 7, at(it << 1, 1, -1) >> 2) * [1, .5, nan])",
        "i32(clip(in0 * in1 - column, -inf, row) / width), merge(red, bit_xor(green, 5), exp(log(blue)) <= height)",
        "b = 0.5 * previous(b, first=f32(in)) + in * param(g, [1, 2, 3]); b - percentile(in, param(q, 5), mask=in)",
        "p = gray | components | keep(area > mean(gray), limit=9); regions(4, 4, boxes=p), regions(boxes=p) | max",
    ]


def seeds():
    video = "YUV4MPEG2 W4 H2 F25:1 Ip C{} XCOLORRANGE=FULL\n"
    colours = {"mono": 8, "mono16": 16, "420jpeg": 12, "411": 12, "422p10": 32, "444alpha": 32}
    second = [Image.fromarray(PIXELS[..., :3])]
    return {
        "text": pipelines(),
        "boxes": [
            "frame,x,y,w,h\ncam0.png,10,20,64,48\n1,200.5,31,24,24\n",
            '# title\n"x1";"y1";"x2";"y2"\r\n1,5;2;3;4\r\n',
            "0 1 2 3 4\n1 1 2 3 4\n",
            "cx\tcy\tw (px)\th\n1\t2\t3\t4\n".encode("utf-16"),
            '{"images": [{"id": 1, "file_name": "a"}], "annotations": [{"image_id": 1, "bbox": [1, 2, 3, 4.5]}]}',
            "<annotation><object><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox></object>"
            "</annotation>",
            "0 0.5 0.5 0.25 0.25\n",
            "1,1,10,20,8,4,1,-1,-1,-1\n",
        ],
        "kernel": ["1/16 2 \u22121\n3 4e-1 5\n", "[[1, 2], [3, 4]]", "[1 2; 3 4]", ",0,1\n0,1.5,2\n1,3,4\n"],
        "pnm": [
            *(2 * picture("PPM", mode) for mode in ("1", "L", "RGB")),
            "P1 3 1 010\nP2\n# note\n2 1 65535 1 300\nP3 1 1 7 1 2 3",
            "P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 4095\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nabcdefgh",
        ],
        "bmp": [
            *(picture("BMP", mode) for mode in ("1", "L", "RGB", "RGBA")),
            bitmap(8, 1, bytes(range(16)), b"\4\1\0\0\0\3\1\2\3\0\0\2\1\0\0\1"),
            bitmap(4, 2, bytes(range(16)), b"\4\x12\0\0\0\3\x12\x30\0\1"),
            bitmap(16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F), bytes(range(16))),
            bitmap(32, 3, b"", bytes(range(32)), 124),
        ],
        "npy": [
            *(array(PIXELS.astype(dtype)) for dtype in ("bool", "int8", ">u2", "float16", "int32", ">i8", "float64")),
            array(np.asfortranarray([PIXELS, PIXELS])),
            array(PIXELS.reshape(2, 5, 6)),
        ],
        "y4m": [video.format(name) + 2 * ("FRAME\n" + "x" * size) for name, size in colours.items()],
        "pfm": ["Pf\n2 1\n-1.0\nabcdefgh", "PF\r\n# note\n1 1\n2\r\nabcdefghijkl"],
        "webp": [
            picture("WEBP", "RGBA", exif=exif("<")),
            picture("WEBP", "RGBA", lossless=True, save_all=True, append_images=second),
        ],
        "axes": [
            "ImageJ=1.54\nimages=2\nslices=2\nunit=um\nxorigin=3\n",
            '<OME UUID="u"><ROI/><Pixels SizeX="3" SizeY="2" SizeZ="2" SizeC="1" SizeT="1" Type="uint8" '
            'PhysicalSizeX="2" PhysicalSizeY="3" PhysicalSizeYUnit="nm"><TiffData><UUID/></TiffData></Pixels></OME>',
        ],
        "exif": [exif("<"), exif(">")],
        "pipe": [
            2 * picture("PNG") + picture("BMP") + picture("PPM"),
            picture("JPEG", "L", optimize=True, exif=b"Exif\0\0" + exif("<")) + b"\0\0" + picture("PNG", "LA"),
            2 * picture("MPO", optimize=True, save_all=True, append_images=second),
            picture("JPEG", "CMYK", progressive=True),
            picture("TIFF", compression="tiff_lzw"),
            picture("TIFF", "L", description="ImageJ=1\nimages=2\n") + bytes(15),
            picture("PNG", "RGBA", save_all=True, append_images=second, blend=1, exif=exif(">")),
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    options = parser.parse_intermixed_args()
    all_seeds, failed = seeds(), []
    if unknown := set(options.targets) - set(all_seeds):
        parser.error(f"the targets are {', '.join(all_seeds)}, not {', '.join(unknown)}")
    for target in options.targets or all_seeds:
        corpus = options.build / "corpus" / target
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(all_seeds[target]):
            (corpus / f"seed{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
        log = corpus.with_suffix(".log")
        limits = [f"-max_total_time={options.seconds}", "-max_len=4096", "-timeout=120", "-close_fd_mask=1"]
        command = [options.build / "bin/pixlane_fuzz", f"--target={target}", f"-artifact_prefix={corpus}-", *limits]
        with log.open("w") as output:
            status = subprocess.run([*command, corpus], stderr=output, check=False).returncode
        lines = log.read_text(errors="replace").splitlines()
        print(f"{target}: {lines[-1]}" if status == 0 else "\n".join([f"{target}: FAILED", *lines[-40:]]), flush=True)
        failed += [target] * (status != 0)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
