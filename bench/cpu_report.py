"""Renews the CPU's tables and charts in DOCS/five-jobs.md from the JSON of pixlane-bench in DOCS/results."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from pages import Row, bound_text, fill_in, judged, milliseconds, ratio_text, read_rows, rows_under, save, spread, table

Results = dict[str, dict[str, Row]]

HOSTS = {
    "cpu-2-avx512": "2 cores, AVX-512",
    "cpu-2-avx2": "2 cores, AVX2",
    "cpu-16-avx512": "16 cores, AVX-512",
    "cpu-16-avx2": "16 cores, AVX2",
}
# A host that ran only the rows without a peer.
LABELS = HOSTS | {"cpu-epyc": "2 EPYC cores, AVX-512"}
COLOURS = {"pixlane": "#1f6fb2", "OpenCV": "#c9662b"}


def jobs_table(rows: dict[str, Row]) -> str:
    def line(row: Row) -> list[str]:
        return [
            row["name"].removeprefix("cpu/").replace("/", " "),
            milliseconds(row, "pixlane"),
            spread(row, "pixlane"),
            milliseconds(row, "pixlane", "cpu_ms"),
            milliseconds(row, "OpenCV"),
            judged(row, "OpenCV"),
            milliseconds(row, "streaming pass"),
            judged(row, "pixlane"),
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
    heading = ["row", "ratio", "target", *(LABELS[host] for host in hosts)]
    return table(heading, ([*key, *(line.get(host, "") for host in hosts)] for key, line in lines.items()))


def draw_jobs(results: Results, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(7.5, 7), layout="constrained")
    jobs = [row["name"] for row in rows_under(next(iter(results.values())), "cpu/")]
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
    results = {host: read_rows(docs, host) for host in HOSTS}
    every_host = {host: read_rows(docs, host) for host in LABELS}
    tables = {host: jobs_table(rows) for host, rows in results.items()} | {
        "cpu-f32": ratios_table(results, "cpu/", only="pixlane f32"),
        "cpu-general": ratios_table(every_host, "general/"),
        "cpu-other": ratios_table(results, "small/", "linking/"),
        "cpu-scaling": ratios_table(every_host, "scaling/", "fusion"),
    }
    fill_in(docs / "five-jobs.md", tables)
    draw_jobs(results, docs / "charts" / "cpu-jobs.svg")
    draw_sizes(results, docs / "charts" / "cpu-sizes.svg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
