#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Runs the stress tests in the lab, with one seed for all of them."""

import argparse
import random
import sys
from pathlib import Path

from lab import make_machine
from suite import choose, run_suite


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="6.12")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1, help="labs at once")
    parser.add_argument("words", nargs="*", metavar="PART|CASE|PART:CASE")
    parser.set_defaults(build=None, cpus=None, qemu="", initramfs=None)
    args = parser.parse_args()
    if args.events < 1:
        parser.error("there must be at least one event")

    files = choose(args.words, args.kernel, Path(__file__).resolve().parent)
    machine = make_machine(args)
    machine.env.update(SEED=str(args.seed), EVENTS=str(args.events))
    print(f"SEED={args.seed}", flush=True)
    passed = run_suite(machine, files, args.jobs)
    if not passed:
        print(f"To make the same choices again, add SEED={args.seed}")
    return passed


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except KeyboardInterrupt:
        sys.exit(130)
