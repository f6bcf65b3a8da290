"""Renews the formulas' tables in DOCS/performance.md: one for each formulas-*.json of formulas.py in DOCS/results."""

import json
import sys
from pathlib import Path
from typing import Any

from pages import Row, fill_in, milliseconds, ratio_text, spread, table

PEERS = ("Halide", "numba")


def speed_up(row: Row, ours: str) -> str:
    """The faster peer's time over that of the formula or the chain."""
    times = row["times"]
    if ours not in times:
        return ""
    ratio = min(times[peer]["median_ms"] for peer in PEERS if peer in times) / times[ours]["median_ms"]
    return ratio_text({"ratio": ratio, "met": ratio >= 1})


def cells(row: Row) -> list[str]:
    ours = [
        milliseconds(row, "formula"),
        spread(row, "formula" if "formula" in row["times"] else "chain"),
        milliseconds(row, "chain"),
    ]
    peers = [milliseconds(row, peer) for peer in PEERS]
    return [row["name"], *ours, *peers, speed_up(row, "formula"), speed_up(row, "chain")]


def captioned_table(run: dict[str, Any]) -> str:
    simd = "AVX-512" if run["simd"].startswith("AVX3") else run["simd"]
    peers = " and ".join(f"{peer} {run['versions'][peer]}" for peer in PEERS)
    heading = ["job", "formula ms", "spread", "chain ms", "Halide ms", "numba ms", "peer / formula", "peer / chain"]
    caption = f"{run['threads']} threads with {simd} ({run['cpu']}), beside {peers}:"
    return f"{caption}\n\n{table(heading, map(cells, run['rows']))}"


def main(docs: Path) -> None:
    runs = [json.loads(path.read_text()) for path in sorted((docs / "results").glob("formulas-*.json"))]
    runs.sort(key=lambda run: run["threads"], reverse=True)
    fill_in(docs / "performance.md", {"formulas": "\n".join(map(captioned_table, runs))})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
