"""Renews the README's table and chart from the JSON in DOCS/results, and its picture from the demo's folder."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from pages import Row, fill_in, milliseconds, read_rows, save, table

JOBS = {
    "filter/sharpen": "3x3 filter, 10000x10000 RGB",
    "blur/5": "Gaussian of size 5 (binomial), 4K RGB",
    "blur/sigma": "Gaussian of sigma 1.5, 4K RGB",
    "blur/31": "Gaussian of size 31, 4K RGB",
    "regions": "400 boxes to histograms",
    "stack/sum": "sum of five 48-megapixel frames",
    "edges/7680x4320": "blur and Canny, 8K",
}
# The group of rows and the contender behind each column.
COLUMNS = {
    "OpenCV": ("cpu", "OpenCV"),
    "pixlane, CPU": ("cpu", "pixlane"),
    "pixlane, GPU from pinned memory": ("link", "pixlane pinned"),
    "NPP, resident": ("resident", "NPP"),
    "pixlane, resident": ("resident", "pixlane"),
}
PICTURES = {
    "scene": "a drawn scene",
    "blur": "gaussian(size=31)",
    "edges": "gray | filter | canny",
    "noisy": "one of five noisy frames",
    "stack": "mean_frames",
}


def draw_chart(rows: dict[str, Row], path: Path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(9, 2.5), sharey=True, layout="constrained")
    races = [("cpu", "OpenCV", "on 16 cores", "#1f6fb2"), ("resident", "NPP", "on an H200", "#4c9a2a")]
    jobs = [job for job in JOBS if all(peer in rows[f"{group}/{job}"]["times"] for group, peer, *_ in races)]
    for axes, (group, peer, where, colour) in zip(panels, races, strict=True):
        times = [rows[f"{group}/{job}"]["times"] for job in jobs]
        ratios = [each[peer]["median_ms"] / each["pixlane"]["median_ms"] for each in times]
        axes.bar_label(axes.barh([JOBS[job] for job in jobs], ratios, color=colour), fmt=" %.1f")
        axes.axvline(1, color="gray", linewidth=0.8)
        axes.margins(x=0.1)
        axes.set_xlabel(f"times as fast as {peer}, {where}")
    panels[0].invert_yaxis()
    save(figure, path)


def draw_whole_jobs(rows: dict[str, Row], path: Path) -> None:
    ratios = {name: row["times"]["cv2"]["median_ms"] / row["times"]["cpu"]["median_ms"] for name, row in rows.items()}
    names = sorted(ratios, key=ratios.__getitem__)
    figure, axes = plt.subplots(figsize=(9, 5), layout="constrained")
    axes.bar_label(axes.barh(names, [ratios[name] for name in names], color="#1f6fb2"), fmt=" %.1f")
    axes.set_xscale("log")
    axes.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
    axes.minorticks_off()
    axes.set_xlim(left=1)
    axes.margins(y=0.01)
    axes.set_xlabel("times as fast as the usual code, on 1920x1080 frames")
    save(figure, path)


def draw_picture(demo: Path, path: Path) -> None:
    figure, panels = plt.subplots(1, len(PICTURES), figsize=(10, 2.35), layout="constrained")
    for axes, (name, title) in zip(panels, PICTURES.items(), strict=True):
        # A part, since noise and one-pixel edges vanish in a reduction.
        axes.imshow(plt.imread(demo / f"{name}.png")[600:1000, 200:600], cmap="gray_r")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path, dpi=130, pil_kwargs={"quality": 88})


def main(docs: Path, demo: Path) -> None:
    rows = read_rows(docs, "cpu-16-avx512") | read_rows(docs, "gpu")
    lines = (
        [label, *(milliseconds(rows[f"{group}/{job}"], contender) for group, contender in COLUMNS.values())]
        for job, label in JOBS.items()
    )
    fill_in(docs.parent / "README.md", {"headline": table(["job", *COLUMNS], lines)})
    draw_chart(rows, docs / "charts" / "headline.svg")
    draw_whole_jobs(read_rows(docs, "workflows-16"), docs / "charts" / "whole-jobs.svg")
    draw_picture(demo, docs / "charts" / "demo.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
