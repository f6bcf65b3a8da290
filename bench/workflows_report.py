"""Renews the whole jobs' tables in DOCS/performance.md: one for each workflows-*.json in DOCS/results."""

import json
import sys
from pathlib import Path
from typing import Any

from pages import Row, fill_in, milliseconds, spread, table


def cells(row: Row) -> list[str]:
    ratio = row["times"]["cv2"]["median_ms"] / row["times"]["cpu"]["median_ms"]
    on_gpu = [milliseconds(row, "cuda")] if "cuda" in row["times"] else []
    return [
        row["name"],
        milliseconds(row, "cpu"),
        spread(row, "cpu"),
        milliseconds(row, "cv2"),
        f"{ratio:.1f}",
        *on_gpu,
    ]


def captioned_table(run: dict[str, Any]) -> str:
    simd = "AVX-512" if run["simd"].startswith("AVX3") else run["simd"]
    heading = [
        "job",
        "pixlane ms",
        "spread",
        "cv2 and NumPy ms",
        "ratio",
        *([f"{run['gpu']} ms"] if run["gpu"] else []),
    ]
    return (
        f"{run['threads']} threads with {simd}, beside cv2 {run['cv2']}:\n\n{table(heading, map(cells, run['rows']))}"
    )


def main(docs: Path) -> None:
    runs = [json.loads(path.read_text()) for path in sorted((docs / "results").glob("workflows-*.json"))]
    fill_in(docs / "performance.md", {"workflows": "\n".join(map(captioned_table, runs))})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
