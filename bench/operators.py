"""Times each operator on the CPU beside cv2, and on resident data beside NPP and a device copy.

The rows are in bench/operator_rows. They run in a child process, so that one that crashes stops no other. The GPU's
part needs CuPy.
"""

import argparse
import contextlib
import importlib.util
import json
import multiprocessing
import os
import pkgutil
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cv2
import npp_calls
import numpy as np
import operator_rows
import operator_timing as timing
import photo
import strips
from operator_rows import Row

import pixlane as pl

Record = dict[str, Any]


def new_record(name: str, *errors: str) -> Record:
    return {"name": name, "times": {}, "errors": list(errors)}


def find_rows(patterns: list[str]) -> tuple[dict[str, Row], list[Record]]:
    """The rows that are asked for, and a record for each group that fails to load."""
    rows, failures = {}, []
    for group in pkgutil.iter_modules(operator_rows.__path__):
        try:
            module = importlib.import_module(f"operator_rows.{group.name}")
            rows |= {f"{group.name}/{row.name}": row for row in module.ROWS}
        except Exception as error:
            failures.append(new_record(group.name, repr(error)))
    return {name: row for name, row in rows.items() if re.search("|".join(patterns), name)}, failures


def compile_rows(names: list[str]) -> None:
    """Fills the kernel cache on all cores. A row that fails here fails again when it is timed, and is reported then."""
    rows, gpu = find_rows([])[0], timing.Gpu()
    with ThreadPoolExecutor(pl.threads()) as threads:
        for name in names:
            threads.submit(gpu.compile, rows[name])


def time_rows(names: list[str], options: argparse.Namespace, results: Connection) -> None:
    pl.set_threads(options.threads)
    strips.set_threads(options.threads)
    rows, gpu = find_rows([])[0], timing.Gpu() if options.gpu else None
    for name in names:
        record = new_record(name) | {"text": rows[name].text}
        try:
            record["input"] = describe(timing.inputs_of(rows[name])[0])
            result = timing.on_cpu(rows[name], 0.1 if options.quick else 0.6, record)
            if gpu:
                gpu.measure(rows[name], result, 5 if options.quick else 21, record)
        except Exception as error:
            record["errors"].append(f"{type(error).__name__}: {error}")
        healthy = gpu is None or gpu.works()
        results.send((record, healthy))
        if not healthy:
            return


def describe(image: Any) -> str:
    if isinstance(image, list):
        return f"{len(image)} of {describe(image[0])}"
    return f"{'x'.join(map(str, (*image.shape[1::-1], *image.shape[2:])))} {image.dtype}"


def records_of(names: list[str], options: argparse.Namespace) -> Iterator[Record]:
    processes = multiprocessing.get_context("spawn")
    if options.gpu:
        child = processes.Process(target=compile_rows, args=(names,))
        child.start()
        child.join()
    while names:
        results, theirs = processes.Pipe(duplex=False)
        child = processes.Process(target=time_rows, args=(names, options, theirs))
        child.start()
        theirs.close()
        healthy = True
        while names and healthy:
            name, *names = names
            try:
                record, healthy = results.recv()
            except EOFError:
                child.join()
                record, healthy = new_record(name, f"the process ended with status {child.exitcode}"), False
            yield record
        child.join()


def line_of(record: Record) -> str:
    ms = {name: times["median_ms"] for name, times in record["times"].items()}

    def time(name: str, scale: float) -> str:
        return f"{scale * ms[name]:9.{3 if scale == 1 else 1}f}" if name in ms else " " * 9

    def ratio(peer: str, ours: str) -> str:
        if peer not in ms or ours not in ms:
            return " " * 8
        return f"{ms[peer] / ms[ours]:6.2f}x{'!' if ms[peer] < ms[ours] else ' '}"

    notes = [f"{name} waits for the host" for name, times in record["times"].items() if times.get("includes_host")]
    if record.get("cv2_strips"):
        notes.append(f"cv2 in {record['cv2_strips']} strips")
    if record.get("npp_mean_difference", 0) > 2:
        notes.append(f"NPP's result differs by {record['npp_mean_difference']:.3g} on average")
    cpu = time("cpu", 1) + time("cv2", 1) + ratio("cv2", "cpu") + time("streaming", 1)
    gpu = time("cuda", 1e3) + time("npp", 1e3) + ratio("npp", "cuda") + time("copy", 1e3)
    return f"{record['name']:44}{cpu}{gpu}  {'; '.join(record['errors'] + notes)}".rstrip()


def check_npp(rows: dict[str, Row], include: Path) -> Iterator[Record]:
    prototypes = npp_calls.Prototypes(include)
    for name, row in rows.items():
        record = new_record(name)
        try:
            if row.npp:
                inputs = timing.inputs_of(row)
                calls = npp_calls.Calls(np, npp_calls.NppStreamContext(), prototypes)
                row.npp(calls, *inputs, timing.call_of(row, pl.Pipeline(row.text, device="cpu"), inputs)())
                calls()
        except Exception as error:
            record["errors"].append(f"{type(error).__name__}: {error}")
        yield record


def describe_host(options: argparse.Namespace) -> dict[str, Any]:
    info = pl.system_info()
    host = {"threads": options.threads, "simd": info.simd, "cv2": cv2.__version__, "ipp": cv2.ipp.useIPP()}
    if options.gpu:
        host["gpu"] = info.gpus[0].name
        with contextlib.suppress(OSError):
            host["npp"] = npp_calls.version()
    return host


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="only the rows whose names match one of these regular expressions")
    parser.add_argument("--quick", action="store_true", help="take fewer samples")
    parser.add_argument("--cpu", action="store_true", help="leave the GPU out")
    parser.add_argument("--threads", type=int, default=pl.threads())
    parser.add_argument("--photo", type=Path, default=photo.DEFAULT)
    parser.add_argument("--json", type=Path, help="write the results here too")
    parser.add_argument("--check-npp", type=Path, metavar="INCLUDE", help="only check NPP's calls against its headers")
    options = parser.parse_args()
    if not options.photo.is_file():
        parser.error(f"there is no photo at {options.photo}: give one with --photo")
    os.environ[operator_rows.PHOTO_VARIABLE] = str(options.photo)
    options.gpu = not options.cpu and bool(pl.system_info().gpus) and importlib.util.find_spec("cupy") is not None

    rows, records = find_rows(options.patterns)
    if not rows and not records:
        parser.error("no row matches")
    host = describe_host(options)
    print(", ".join(f"{name} {value}" for name, value in host.items()))
    print(
        f"{'':44}   CPU ms   cv2 ms          pass ms   GPU us   NPP us          copy us",
        *map(line_of, records),
        sep="\n",
    )
    for record in check_npp(rows, options.check_npp) if options.check_npp else records_of(list(rows), options):
        records.append(record)
        print(line_of(record), flush=True)
        if options.json:
            options.json.write_text(json.dumps({"host": host, "rows": records}) + "\n")
    return int(any(record["errors"] for record in records))


if __name__ == "__main__":
    sys.exit(main())
