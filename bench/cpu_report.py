"""Renews the CPU's tables and charts in DOCS/performance.md from the JSON of pixlane-bench in DOCS/results.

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
Results = dict[str, dict[str, Row]]

HOSTS = {"cpu-2-avx2": "2 cores, AVX2", "cpu-16-avx512": "16 cores, AVX-512", "cpu-16-avx2": "16 cores, AVX2"}
COLOURS = {"pixlane": "#1f6fb2", "OpenCV": "#c9662b"}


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


def jobs_table(rows: dict[str, Row]) -> str:
    def line(row: Row) -> list[str]:
        def ratio(of: str) -> str:
            found = [each for each in row["ratios"] if each["of"] == of]
            return "".join(ratio_text(r) + (f" ({bound_text(r)})" if bound_text(r) else "") for r in found)

        low, high = row["times"]["pixlane"]["quartiles_ms"]
        return [
            row["name"].removeprefix("cpu/").replace("/", " "),
            milliseconds(row, "pixlane"),
            f"{(high - low) / row['times']['pixlane']['median_ms']:.0%}",
            milliseconds(row, "pixlane", "cpu_ms"),
            milliseconds(row, "OpenCV"),
            ratio("OpenCV"),
            milliseconds(row, "streaming pass"),
            ratio("pixlane"),
        ]

    heading = ["job", "ms", "spread", "CPU ms", "OpenCV ms", "OpenCV / pixlane", "limit ms", "pixlane / limit"]
    return table(heading, map(line, rows_under(rows, "cpu/")))


def ratios_table(results: Results, *groups: str, only: str = "") -> str:
    lines: dict[tuple[str, str, str], dict[str, str]] = {}
    for host, rows in results.items():
        for row in rows_under(rows, *groups):
            for ratio in row["ratios"]:
                if ratio["of"].startswith(only):
                    key = (row["name"].replace("/", " "), f"{ratio['of']} / {ratio['to']}", bound_text(ratio))
                    lines.setdefault(key, {})[host] = ratio_text(ratio)
    hosts = [host for host in results if any(host in line for line in lines.values())]
    heading = ["row", "ratio", "target", *(HOSTS[host] for host in hosts)]
    return table(heading, ([*key, *(line.get(host, "") for host in hosts)] for key, line in lines.items()))


def save(figure: Any, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None})


def draw_jobs(results: Results, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(7.5, 5), layout="constrained")
    jobs = [row["name"] for row in rows_under(next(iter(results.values())), "cpu/") if "stack" not in row["name"]]
    height = 0.8 / len(results)
    for place, (host, rows) in enumerate(results.items()):
        found = {
            index + place * height: ratio["ratio"]
            for index, job in enumerate(jobs)
            for ratio in rows[job]["ratios"]
            if ratio["of"] == "OpenCV"
        }
        axes.bar_label(axes.barh(list(found), list(found.values()), height, label=HOSTS[host]), fmt=" %.1f")
    axes.set_yticks([index + 0.4 - height / 2 for index in range(len(jobs))])
    axes.set_yticklabels([job.removeprefix("cpu/").replace("/", " ") for job in jobs])
    axes.invert_yaxis()
    axes.set_xlabel("times as fast as OpenCV with IPP, on the same threads")
    axes.legend(frameon=False)
    save(figure, path)


def draw_sizes(results: Results, path: Path) -> None:
    hosts = [host for host, rows in results.items() if rows_under(rows, "sizes/")]
    figure, grid = plt.subplots(len(hosts), 2, figsize=(8, 3 * len(hosts)), squeeze=False, layout="constrained")
    for host, pair in zip(hosts, grid, strict=True):
        for operator, axes in zip(("gaussian", "filter"), pair, strict=True):
            rows = {int(row["name"].split("/")[-1]): row for row in rows_under(results[host], f"sizes/{operator}/")}
            for name, colour in COLOURS.items():
                times = {size: row["times"][name]["median_ms"] for size, row in rows.items() if name in row["times"]}
                axes.loglog(list(times), list(times.values()), "o-", markersize=3, color=colour, label=name)
            ticks = [size for size in (3, 7, 15, 31, 63, 127, 255) if size <= max(rows)]
            axes.minorticks_off()
            axes.set_xticks(ticks, map(str, ticks))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.set(title=f"{operator}: {HOSTS[host]}", xlabel="kernel size", ylabel="ms")
            axes.legend(frameon=False)
    save(figure, path)


def main(docs: Path) -> None:
    results = {
        host: {row["name"]: row for row in json.loads((docs / "results" / f"{host}.json").read_text())["rows"]}
        for host in HOSTS
    }
    tables = {host: jobs_table(rows) for host, rows in results.items()} | {
        "cpu-f32": ratios_table(results, "cpu/", only="pixlane f32"),
        "cpu-general": ratios_table(results, "general/"),
        "cpu-other": ratios_table(results, "small/", "linking/", "scaling/", "fusion"),
    }
    page = docs / "performance.md"
    text = page.read_text()
    for name, contents in tables.items():
        text, count = re.subn(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1\n{contents}\n\2", text, flags=re.DOTALL)
        if count != 1:
            sys.exit(f"{page} has no place for the table {name}")
    page.write_text(text)

    plt.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "pixlane", "axes.spines.top": False, "axes.spines.right": False}
    )
    (docs / "charts").mkdir(exist_ok=True)
    draw_jobs(results, docs / "charts" / "cpu-jobs.svg")
    draw_sizes(results, docs / "charts" / "cpu-sizes.svg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
