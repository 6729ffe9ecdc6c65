#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Runs the benchmark: see Documentation/performance.md."""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from statistics import median

from rows import Guest, Judge, Row, Table

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
PAGE = TOP / "Documentation" / "performance.md"
TIE = 0.03
NAME = 28  # the width of the first column
COUNTS = ("sends", "mappings", "doorbells", "interrupts")
PROFILE_LINES = 60

Samples = dict[str, list[float]]


def all_tables() -> list[Table]:
    return [table for path in sorted(HERE.glob("rows*.py"))
            for table in import_module(path.stem).TABLES]


def choose(tables: list[Table], globs: list[str]) -> list[Table]:
    narrowed = [replace(table, rows=[
        row for row in table.rows
        if any(fnmatch(row.name, glob) for glob in globs)])
        for table in tables]
    return [table for table in narrowed if table.rows]


def measurement_of(name: str) -> str:
    return name.partition(": ")[0]


def measure(command: list[str], tables: list[Table]) -> tuple[Samples, bool]:
    """Returns the samples, and whether the guest came to the end.

    A word FIGURE:NUMBER is a sample of "MEASUREMENT: FIGURE".
    """
    wanted = list(dict.fromkeys(measurement_of(name)
                                for table in tables for row in table.rows
                                for name in (row.ours, *row.against)))
    samples: Samples = {}
    with subprocess.Popen(command + wanted, text=True,
                          stdout=subprocess.PIPE) as lab:
        for line in lab.stdout or []:
            print(line, end="", file=sys.stderr, flush=True)
            name, _, numbers = line.partition(" = ")
            for word in numbers.split() if name in wanted else []:
                which, _, number = word.rpartition(":")
                key = f"{name}: {which}" if which else name
                samples.setdefault(key, []).append(float(number))
    return samples, lab.returncode == 0


def spread(samples: list[float]) -> float:
    middle = median(samples)
    return (max(samples) - min(samples)) / middle if middle else 0


def figure(samples: list[float]) -> str:
    middle = median(samples)
    return f"{middle:7.{0 if middle >= 100 else 1}f} {spread(samples):6.0%}"


def verdict(row: Row, ratio: float, more_is_better: bool) -> str:
    if row.target is None:
        return ""
    margin = (ratio / row.target - 1) * (1 if more_is_better else -1)
    word = "met" if margin >= 0 else "tie" if margin >= -TIE else "NOT MET"
    return f"{'>=' if more_is_better else '<='} {row.target:.2f}  {word}"


# Each of these gives a table's heading, and then a line for each row.

def costs(table: Table, samples: Samples) -> Iterator[str]:
    def ends(name: str) -> str:
        return "".join(f"{median(samples[f'{name}: {end}']) / 1000:7.1f}"
                       for end in ("a", "b", "sum"))

    yield "ours: a      b   both stock: a      b   both  ratio spread  target"
    for row in table.rows:
        ours = samples[f"{row.ours}: sum"]
        theirs = samples[f"{row.against[0]}: sum"]
        ratio = median(theirs) / median(ours)
        yield (f"{ends(row.ours)}  {ends(row.against[0])} {ratio:6.2f} "
               f"{max(spread(ours), spread(theirs)):6.0%}  "
               f"{verdict(row, ratio, True)}")


def counts(table: Table, samples: Samples) -> Iterator[str]:
    yield "".join(f"{name:>11}" for name in COUNTS)
    for row in table.rows:
        yield "".join(f"{samples[f'{row.ours}: {name}'][0]:11.1f}"
                      for name in COUNTS)


def limits(table: Table, samples: Samples) -> Iterator[str]:
    yield " median  worst  target"
    for row in table.rows:
        worst = max(samples[row.ours])
        met = row.target is not None and worst <= row.target
        yield (f"{median(samples[row.ours]):7.1f}{worst:7.1f}  "
               f"<= {row.target}  {'met' if met else 'NOT MET'}")


def bounds(table: Table, samples: Samples) -> Iterator[str]:
    best, worst = (max, min) if table.more_is_better else (min, max)
    sign = ">=" if table.more_is_better else "<="
    yield "   ours   stock  target"
    for row in table.rows:
        ours = worst(samples[row.ours])
        others = [worst(samples[name]) for name in row.against]
        other = f"{best(others):7.1f}" if others else ""
        met = row.target is not None and best(ours, row.target) == ours
        yield (f"{ours:7.1f} {other:7}  "
               f"{sign} {row.target}  {'met' if met else 'NOT MET'}")


def least_ratios(table: Table, samples: Samples) -> Iterator[str]:
    yield "   ours   stock  ratio  target"
    for row in table.rows:
        pairs = {}
        for key, (ours, *_) in samples.items():
            name, _, which = key.partition(": ")
            if name == row.ours:
                pairs[which] = ours, max(samples[f"{other}: {which}"][0]
                                         for other in row.against)
        which = min(pairs, key=lambda key: pairs[key][0] / pairs[key][1])
        ours, theirs = pairs[which]
        yield (f"{ours:7.0f} {theirs:7.0f} {ours / theirs:6.2f}  "
               f"{verdict(row, ours / theirs, True):17}(at {which})")


def medians(table: Table, samples: Samples) -> Iterator[str]:
    if not any(row.against for row in table.rows):
        yield from limits(table, samples)
        return
    best = max if table.more_is_better else min
    yield "   ours spread   other spread  ratio  target"
    for row in table.rows:
        other = best(row.against, key=lambda name: median(samples[name]))
        ratio = (max(median(samples[row.ours]), table.noise)
                 / max(median(samples[other]), table.noise))
        said = verdict(row, ratio, table.more_is_better)
        if max(samples[row.ours]) > table.limit:
            said = f"<= {table.limit}  NOT MET"
        yield (f"{figure(samples[row.ours])} {figure(samples[other])} "
               f"{ratio:6.2f}  {said}")


def print_table(table: Table, samples: Samples) -> dict[str, str]:
    """Leaves out the rows that were not measured. Returns the others."""
    measured = set(map(measurement_of, samples))
    table = replace(table, rows=[
        row for row in table.rows
        if measured >= set(map(measurement_of, (row.ours, *row.against)))])
    if not table.rows:
        return {}
    heading, *figures = {
        Judge.COSTS: costs, Judge.COUNTS: counts, Judge.MEDIANS: medians,
        Judge.WORST_SAMPLE: bounds, Judge.LEAST_RATIO: least_ratios,
    }[table.judge](table, samples)
    lines = {row.name: f"{row.name:{NAME}}{text}".rstrip()
             for row, text in zip(table.rows, figures)}
    print("", table.title, " " * NAME + heading, *lines.values(), sep="\n")
    return lines


def print_profile(recording: Path, samples: Samples) -> None:
    hits: Counter[str] = Counter()
    for line in recording.read_text().splitlines():
        count, function = line.split(" ", 1)
        hits[function] += int(count)
    cost = median(samples[f"{recording.stem}: sum"])
    print(f"\nProfile of {recording.stem}: instructions for each unit")
    for function, times in hits.most_common(PROFILE_LINES):
        share = times / hits.total()
        print(f"{share * cost:7.0f} {share:6.1%}  {function}")


def update_page(lines: dict[str, str]) -> None:
    """Replaces each line of the page that starts with a row's name."""
    PAGE.write_text("".join(
        lines.get(line[:NAME].rstrip(), line) + "\n"
        for line in PAGE.read_text().splitlines()))


def run(guest: Guest, tables: list[Table], args: argparse.Namespace) -> bool:
    samples, finished = measure(
        ["tests/lab/lab.py", "--kernel", args.kernel, *guest.options,
         "run", "--timeout", "7200", *(["--pair"] if guest.pair else []),
         "env", f"PROFILE={'1' if args.profile else ''}",
         f"tests/bench/{guest.script}", str(args.samples)], tables)
    results = TOP / "build" / args.kernel / "results" / "latest"
    for recording in sorted(results.glob("*.profile")):
        print_profile(recording, samples)
    for table in tables:
        lines = print_table(table, samples)
        if args.page:
            update_page(lines)
    sys.stdout.flush()
    return finished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="6.12")
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--page", action="store_true",
                        help=f"write the figures into {PAGE.name}")
    parser.add_argument("rows", nargs="*", default=["*"], metavar="GLOB")
    args = parser.parse_args()
    os.chdir(TOP)

    for glob in args.rows:
        if not choose(all_tables(), [glob]):
            parser.error(f"no row matches {glob}: see tests/bench/rows.py")
    tables = choose(all_tables(), args.rows)
    finished = [run(guest, [table for table in tables if table.guest == guest],
                    args)
                for guest in dict.fromkeys(table.guest for table in tables)]
    if not all(finished):
        sys.exit("The benchmark failed.")


if __name__ == "__main__":
    main()
