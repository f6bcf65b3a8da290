"""Renews the tables of chains, batches and first calls in DOCS/performance.md from DOCS/results/resident.json."""

import json
import sys
from pathlib import Path

from pages import Row, fill_in, table

COLUMNS = ["pixlane", "bound", "hand-fused", "torch.compile"]


def microseconds(times: Row) -> str:
    """The wall time stands beside the device's where the host is the slower."""
    device, wall = 1e3 * times["median_ms"], 1e3 * times["wall_ms"]
    return f"{device:.1f}" + (f" ({wall:.{int(wall < 100)}f})" if wall > 1.15 * device else "")


def cells(row: Row) -> list[str]:
    times = row["times"]
    others = ", ".join(f"{name} {microseconds(each)}" for name, each in times.items() if name not in COLUMNS)
    return [row["name"], *(microseconds(times[name]) if name in times else "" for name in COLUMNS), others]


def main(docs: Path) -> None:
    run = json.loads((docs / "results/resident.json").read_text())
    caption = f"Microseconds on an {run['gpu']}, with PyTorch {run['torch'].partition('+')[0]}:\n\n"
    firsts = [[name.replace("|", "\\|"), f"{ms:.0f}"] for name, ms in run["first_calls_ms"].items()]
    tables = {
        "resident": caption + table(["job", *COLUMNS, "also"], map(cells, run["rows"])),
        "first-calls": table(["first call, with no kernel cache", "ms"], firsts),
    }
    fill_in(docs / "performance.md", tables)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
