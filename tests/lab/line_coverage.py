#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Adds up the gcov counters that the guests of the latest run saved.

Usage: line_coverage.py BUILD-FOLDER
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# For each source file and each of its lines with code, whether it ran.
Coverage = dict[Path, dict[int, bool]]


def add_snapshot(coverage: Coverage, snapshot: Path, build: Path) -> None:
    counters = list(snapshot.rglob("*.gcda"))
    for path in counters:
        # gcov wants the compiler's notes beside the counters.
        notes = path.with_suffix(".gcno")
        notes.unlink(missing_ok=True)
        notes.symlink_to(build / notes.relative_to(snapshot))
    if not counters:
        return
    reports = subprocess.check_output(
        ["gcov", "--json-format", "--stdout", *counters], text=True)
    for report in reports.splitlines():
        for file in json.loads(report)["files"]:
            source = Path(os.path.normpath(file["file"]))
            if (not source.is_relative_to(build)
                    or source.is_relative_to(build / "tests")):
                continue
            ran = coverage[source]
            for line in file["lines"]:
                number = line["line_number"]
                ran[number] = ran.get(number, False) or line["count"] > 0


def print_row(name: str, lines: list[bool]) -> None:
    print(f"{name:32} {sum(lines):5} of {len(lines):5} lines "
          f"{sum(lines) / len(lines):7.1%}")


def main(build: Path) -> None:
    coverage: Coverage = defaultdict(dict)
    for snapshot in build.glob("results/latest/gcov.*"):
        add_snapshot(coverage, snapshot, build)
    files = sorted((source, ran) for source, ran in coverage.items() if ran)
    if not files:
        sys.exit("no test loaded the driver")

    with (build / "missed.txt").open("w") as missed:
        for source, ran in files:
            name = str(source.relative_to(build))
            print_row(name, list(ran.values()))
            for number, text in enumerate(source.read_text().split("\n"), 1):
                if not ran.get(number, True):
                    print(f"{name}:{number}:{text}", file=missed)
    print_row("total", [hit for _, ran in files for hit in ran.values()])
    print(f"Lines that never ran: {build}/missed.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
