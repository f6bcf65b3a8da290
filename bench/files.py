"""Times sharpening from file to file with the pixlane command, beside libvips's.

Both take turns on the same files, which are in the page cache, with the same number of threads, and the median of each
is shown. vips gets its fastest use: integer convolution with a kernel that stays on its vector path, and for a folder
one single-threaded process on each core. Its peak memory there is that of one such process times the cores, and its
time includes a start for each file, which is shown apart. Images are the photo, mirrored to size, with faint noise so
that they don't repeat.
"""

import argparse
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import photo

import pixlane as pl

# Like settings: pixlane's defaults, in the words of vips.
VIPS_OPTIONS = {"tif": "", "jpg": "[Q=90]", "png": "[compression=6,filter=all]"}
# vips leaves its vector path for a kernel whose weights lose too much in its fixed point, such as pixlane's `sharpen`.
WEIGHTS, DIVISOR = [[-1, -1, -1], [-1, 16, -1], [-1, -1, -1]], 8
PIPELINE = f"filter({WEIGHTS}, divisor={DIVISOR}, border=replicate)"
SETS = {"10000x10000": (1, 10000, 10000), "200 photos of 1600x1200": (200, 1200, 1600)}


class Result(NamedTuple):
    seconds: float
    peak_megabytes: float
    written_megabytes: float


def make_inputs(folder: Path, source: Path, count: int, height: int, width: int, extension: str) -> None:
    random = np.random.default_rng(1)
    scene = photo.mirrored(source, height + count, width + count)
    for i in range(count):
        noise = random.integers(0, 4, (height, width, 3), "uint8")
        pl.write(folder / f"{i}.{extension}", pl.add(scene[i : i + height, i : i + width], noise))


def run(line: str, folder: Path, processes: int = 1) -> Result:
    (folder / "out").mkdir()
    start = time.perf_counter()
    subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", "sh", "-c", line], cwd=folder, check=True)
    seconds = time.perf_counter() - start
    written = sum(file.stat().st_size for file in (folder / "out").iterdir())
    shutil.rmtree(folder / "out")
    return Result(seconds, int((folder / "peak").read_text()) * 1024 * processes / 1e6, written / 1e6)


def write_kernel(folder: Path) -> None:
    rows = "".join(" ".join(map(str, row)) + "\n" for row in WEIGHTS)
    (folder / "sharpen.mat").write_text(f"3 3 {DIVISOR}\n{rows}")


def check_vips(source: Path) -> float:
    """Checks that vips takes its vector path and does the same job. Gives the seconds that it takes to start."""
    with tempfile.TemporaryDirectory() as name:
        folder, image = Path(name), photo.mirrored(source, 64, 64)
        write_kernel(folder)
        pl.write(folder / "a.tif", image)
        line = "vips conv a.tif b.tif sharpen.mat --precision integer"
        log = subprocess.check_output(f"{line} --vips-info 2>&1", shell=True, cwd=folder, text=True)
        if "using vector path" not in log:
            raise SystemExit(f"vips is not on its vector path, so the race would be unfair:\n{log}")
        if np.abs(pl.read(folder / "b.tif").astype(int) - pl.Pipeline(PIPELINE)(image)).max() > 2:
            raise SystemExit("vips gives another image")
        return statistics.median(run(line, folder).seconds for _ in range(9))


def compare(program: Path, folder: Path, count: int, extension: str, repeats: int) -> list[Result]:
    write_kernel(folder)
    processes = min(pl.threads(), count)
    threads = f"VIPS_CONCURRENCY={pl.threads() // processes}"
    one = f"vips conv in/@ 'out/@{VIPS_OPTIONS[extension]}' sharpen.mat --precision integer"
    ours = f"{shlex.quote(str(program))} run '{PIPELINE}' in -o out/ --quiet --device cpu --threads {pl.threads()}"
    theirs = f"ls in | {threads} xargs -P {processes} -I@ {one}"
    runs = [(run(ours, folder), run(theirs, folder, processes)) for _ in range(repeats)]
    return [Result(*map(statistics.median, zip(*side, strict=True))) for side in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--photo", type=Path, default=photo.DEFAULT)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="the rows whose names contain this")
    arguments = parser.parse_args()
    print(f"{pl.threads()} threads, {subprocess.check_output(['vips', '--version'], text=True)}")
    print(f"vips is on its vector path, and starts in {1000 * check_vips(arguments.photo):.0f} ms\n")
    print("| files | pixlane, s | vips, s | ratio | peak memory, MB | written, MB |\n|---|---|---|---|---|---|")
    for title, (count, height, width) in SETS.items():
        for extension in VIPS_OPTIONS:
            if arguments.only not in (name := f"{title}, .{extension}"):
                continue
            with tempfile.TemporaryDirectory() as folder:
                make_inputs(Path(folder, "in"), arguments.photo, count, height, width, extension)
                ours, theirs = compare(arguments.program.resolve(), Path(folder), count, extension, arguments.repeats)
            print(
                f"| {name} | {ours.seconds:.2f} | {theirs.seconds:.2f} | {theirs.seconds / ours.seconds:.1f}x "
                f"| {ours.peak_megabytes:.0f} / {theirs.peak_megabytes:.0f} "
                f"| {ours.written_megabytes:.0f} / {theirs.written_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
