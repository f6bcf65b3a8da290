"""What the scripts that renew the tables in docs share.

Each table stands between `<!-- NAME -->` and `<!-- end -->`.
"""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

Row = dict[str, Any]

plt.rcParams.update(
    {"svg.fonttype": "none", "svg.hashsalt": "pixlane", "axes.spines.top": False, "axes.spines.right": False}
)


def read_rows(docs: Path, name: str) -> dict[str, Row]:
    return {row["name"]: row for row in json.loads((docs / "results" / f"{name}.json").read_text())["rows"]}


def table(heading: list[str], lines: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in [heading, ["---"] * len(heading), *lines])


def milliseconds(row: Row, contender: str, key: str = "median_ms") -> str:
    if contender not in row["times"]:
        return ""
    value = row["times"][contender][key]
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


def ratio_text(ratio: Row) -> str:
    text = f"{ratio['ratio']:.2f}" if ratio["ratio"] < 10 else f"{ratio['ratio']:.1f}"
    return f"**{text}**" if ratio["met"] is False else text


def bound_text(ratio: Row) -> str:
    if ratio["at_least"] is not None:
        return f"≥ {ratio['at_least']:g}"
    return f"≤ {ratio['at_most']:g}" if ratio["at_most"] is not None else ""


def rows_under(rows: dict[str, Row], *groups: str) -> list[Row]:
    return [row for name, row in rows.items() if name.startswith(groups)]


def judged(row: Row, of: str, to: str = "") -> str:
    """The row's ratios of one contender, with their targets."""
    found = [ratio for ratio in row["ratios"] if ratio["of"] == of and to in ("", ratio["to"])]
    return "".join(ratio_text(ratio) + (f" ({bound_text(ratio)})" if bound_text(ratio) else "") for ratio in found)


def spread(row: Row, contender: str) -> str:
    low, high = row["times"][contender]["quartiles_ms"]
    return f"{(high - low) / row['times'][contender]['median_ms']:.0%}"


def fill_in(page: Path, tables: dict[str, str]) -> None:
    text = page.read_text()
    for name, contents in tables.items():
        text, count = re.subn(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1\n{contents}\n\2", text, flags=re.DOTALL)
        if count != 1:
            sys.exit(f"{page} has no place for the table {name}")
    page.write_text(text)


def save(figure: Any, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, metadata={"Date": None})
