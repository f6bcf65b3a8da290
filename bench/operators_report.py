"""Renews the tables in DOCS/operator-times.md from the JSON of bench/operators.py in DOCS/results."""

import sys
from pathlib import Path

from pages import Row, fill_in, milliseconds, ratio_text, read_rows, table


def speed_up(row: Row, peer: str, ours: str) -> str:
    if not {peer, ours} <= row["times"].keys():
        return ""
    ratio = row["times"][peer]["median_ms"] / row["times"][ours]["median_ms"]
    return ratio_text({"ratio": ratio, "met": ratio >= 1})


def over_streaming(row: Row) -> str:
    times = row["times"]
    return f"{times['cpu']['median_ms'] / times['streaming']['median_ms']:.2f}" if "streaming" in times else ""


def microseconds(row: Row, contender: str) -> str:
    return f"{1e3 * row['times'][contender]['median_ms']:.1f}" if contender in row["times"] else ""


def main(docs: Path) -> None:
    large, small = read_rows(docs, "operators-16"), read_rows(docs, "operators-2")
    if failed := [name for rows in (large, small) for name, row in rows.items() if row["errors"]]:
        sys.exit(f"these rows failed: {', '.join(failed)}")

    def cpu_cells(row: Row) -> list[str]:
        return [milliseconds(row, "cpu"), speed_up(row, "cv2", "cpu"), over_streaming(row)]

    def gpu_cells(row: Row) -> list[str]:
        times = [microseconds(row, contender) for contender in ("cuda", "copy", "npp")]
        return [*times, speed_up(row, "npp", "cuda")]

    cpu = [
        [name.partition("/")[2], row["input"], *cpu_cells(large.get(name, {"times": {}})), *cpu_cells(row)]
        for name, row in small.items()
    ]
    gpu = [[name.partition("/")[2], *gpu_cells(row)] for name, row in large.items()]
    ratios = ["cv2 / pixlane", "pixlane / streaming"]
    tables = {
        "cpu": table(["row", "input", "16 cores, ms", *ratios, "2 cores, ms", *ratios], cpu),
        "gpu": table(["row", "µs", "copy µs", "NPP µs", "NPP / pixlane"], gpu),
    }
    fill_in(docs / "operator-times.md", tables)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
