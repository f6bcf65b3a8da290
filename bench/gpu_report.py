"""Renews the tables and charts on the GPU and on auto in DOCS/five-jobs.md from the JSON in DOCS/results."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from pages import Row, bound_text, fill_in, judged, milliseconds, ratio_text, read_rows, rows_under, save, spread, table

PINNED, PAGEABLE, LOW_CPU = "pixlane pinned", "pixlane pageable", "pixlane pinned, low_cpu"
COLOURS = {"cpu": "#1f6fb2", "cuda": "#4c9a2a"}


def job(row: Row) -> str:
    return " ".join(row["name"].split("/")[1:])


def median(row: Row, contender: str) -> float:
    return float(row["times"][contender]["median_ms"])


def time_limit(row: Row) -> str:
    return "".join(f"{ratio_text(r)} of {r['to']}" for r in row["ratios"] if r["to"] not in row["times"])


def resident_table(rows: list[Row]) -> str:
    heading = [
        "job",
        "ms",
        "spread",
        "CPU ms",
        "NPP ms",
        "NPP / pixlane",
        "limit ms",
        "pixlane / limit",
        "`f32` / `u8`",
    ]
    lines = (
        [
            job(row),
            milliseconds(row, "pixlane"),
            spread(row, "pixlane"),
            milliseconds(row, "pixlane", "cpu_ms"),
            milliseconds(row, "NPP"),
            judged(row, "NPP"),
            milliseconds(row, "device copy"),
            time_limit(row) or judged(row, "pixlane"),
            judged(row, "pixlane f32"),
        ]
        for row in rows
    )
    return table(heading, lines)


def link_table(rows: list[Row]) -> str:
    heading = ["job", "limit ms", "pinned ms", "spread", "pinned / limit", "pageable ms", "pageable / limit"]
    lines = (
        [
            job(row),
            milliseconds(row, "link"),
            milliseconds(row, PINNED),
            spread(row, PINNED),
            "; ".join(filter(None, [judged(row, PINNED, "link"), time_limit(row)])),
            milliseconds(row, PAGEABLE),
            judged(row, PAGEABLE),
        ]
        for row in rows
    )
    return table(heading, lines)


def cpu_time_table(rows: list[Row]) -> str:
    lines = (
        [
            job(row),
            *(milliseconds(row, way, "cpu_ms") for way in (PAGEABLE, PINNED, LOW_CPU)),
            milliseconds(row, LOW_CPU),
        ]
        for row in rows
    )
    return table(["job", "pageable", "pinned", "pinned, `low_cpu`", "and its wall time"], lines)


def general_table(rows: list[Row]) -> str:
    def line(row: Row) -> list[str]:
        ratios = ", ".join(f"{ratio['of']} {ratio_text(ratio)}" for ratio in row["ratios"])
        return [job(row), ratios, bound_text(row["ratios"][0])]

    return table(["job", "ratios", "target"], map(line, rows))


def sweeps_of(rows: dict[str, Row]) -> dict[tuple[str, ...], dict[int, Row]]:
    """The rows of each pipeline, kind of memory and number of threads, by their side."""
    sweeps: dict[tuple[str, ...], dict[int, Row]] = {}
    for row in rows_under(rows, "auto/"):
        _, weight, memory, threads, side = row["name"].split("/")
        sweeps.setdefault((weight, memory, threads.removeprefix("threads-")), {})[int(side)] = row
    return sweeps


def auto_table(rows: dict[str, Row]) -> str:
    def cell(row: Row) -> str:
        worst = max(row["ratios"], key=lambda ratio: ratio["ratio"])
        return f"{ratio_text(worst)} {worst['to']}"

    sweeps = sweeps_of(rows)
    heading = ["pipeline", "memory", "threads", *map(str, next(iter(sweeps.values())))]
    lines = ([*key, *map(cell, sides.values())] for key, sides in sweeps.items())
    return "Each cell is the time of `auto` over that of the better device, and that device.\n\n" + table(
        heading, lines
    )


def first_call_table(rows: list[Row]) -> str:
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows:
        _, what, weight, side = row["name"].split("/")
        lines.setdefault((what, weight), {})[side] = f"{ratio_text(row['ratios'][0])} of {milliseconds(row, 'cpu')} ms"
    heading = ["first", "pipeline", *next(iter(lines.values()))]
    return table(heading, ([*key, *cells.values()] for key, cells in lines.items()))


def draw_jobs(resident: list[Row], link: list[Row], path: Path) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.6), layout="constrained")
    panels = [
        (left, resident, "NPP", "pixlane", "resident: times as fast as NPP"),
        (right, link, "link", PINNED, "pinned: speed as a share of the bare transfers'"),
    ]
    for axes, rows, peer, own, label in panels:
        bars = {job(row): median(row, peer) / median(row, own) for row in rows if peer in row["times"]}
        axes.bar_label(axes.barh(list(bars), list(bars.values()), color=COLOURS["cuda"]), fmt=" %.2f")
        axes.axvline(1, color="gray", linewidth=0.8)
        axes.invert_yaxis()
        axes.set_xlabel(label)
    save(figure, path)


def draw_auto(rows: dict[str, Row], path: Path) -> None:
    sweeps = {key: sides for key, sides in sweeps_of(rows).items() if key[1] != "resident"}
    figure, grid = plt.subplots(4, len(sweeps) // 4, figsize=(9.5, 10), sharex=True, sharey=True, layout="constrained")
    in_order = sorted(sweeps.items(), key=lambda sweep: (sweep[0][0] == "heavy", sweep[0][1], int(sweep[0][2])))
    for axes, ((weight, memory, threads), sides) in zip(grid.flat, in_order, strict=True):
        for device, colour in COLOURS.items():
            axes.loglog(list(sides), [median(row, device) for row in sides.values()], color=colour, label=device)
        axes.loglog(list(sides), [median(row, "auto") for row in sides.values()], "ko", fillstyle="none", label="auto")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_title(f"{weight}, {memory}, threads: {threads}", fontsize=10)
    grid.flat[0].legend(frameon=False)
    figure.supxlabel("pixels a side")
    figure.supylabel("ms")
    save(figure, path)


def main(docs: Path) -> None:
    rows, auto = read_rows(docs, "gpu"), read_rows(docs, "auto")
    linking = rows.pop("resident/linking")
    resident, link = rows_under(rows, "resident/"), rows_under(rows, "link/")
    tables = {
        "gpu-resident": resident_table(resident),
        "gpu-link": link_table(link),
        "gpu-cpu-time": cpu_time_table(link),
        "gpu-general": general_table([*rows_under(rows, "resident-general/"), linking]),
        "auto": auto_table(auto),
        "auto-first": first_call_table(rows_under(auto, "first/")),
    }
    fill_in(docs / "five-jobs.md", tables)
    draw_jobs(resident, link, docs / "charts" / "gpu-jobs.svg")
    draw_auto(auto, docs / "charts" / "auto.svg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
