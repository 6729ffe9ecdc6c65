#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Runs the suite, one command or a shell in QEMU guests."""

import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from guest import TOP, GuestLost, Lab, Machine
from suite import CASES, TIDY_SECONDS, choose, kernel_reports, run_suite

DEBUG_SLOWDOWN = 5
# With -icount, the time-stamp counter ticks once per virtual nanosecond.
ICOUNT_TSC_KHZ = 1000000
SHELL = ("echo 4 >/proc/sys/kernel/printk; TERM={term} setsid -wc "
         "bash --rcfile tests/lab/shellrc.sh -i <>/dev/ttyS1 >&0 2>&0")


def script_output(name: str, *arguments: str) -> str:
    done = subprocess.run([TOP / "scripts" / name, *arguments], text=True,
                          stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout.strip()


def make_machine(args: argparse.Namespace) -> Machine:
    debug = args.kernel == "debug"
    kernel = Path(script_output("kernel.sh", args.kernel))
    name = Path(args.kernel).name
    built = (args.build or TOP / "build" / name).resolve()
    tools = (built if (kernel / "guest").exists() else TOP) / "tools"
    slowdown = int(os.environ.get("SLOW", 1))
    slowdown *= DEBUG_SLOWDOWN if debug else 1

    runs = built / "results"
    runs.mkdir(parents=True, exist_ok=True)
    results = Path(tempfile.mkdtemp(prefix=time.strftime("%m%d-%H%M%S-"),
                                    dir=runs))
    # In one step, since another lab may be starting too.
    (results / "latest").symlink_to(results.name)
    (results / "latest").replace(runs / "latest")

    env = {"PATH": f"{tools}:/usr/sbin:/usr/bin:/sbin:/bin",
           "LAB_KERNEL": name, "LAB_BUILD": str(built),
           "KTAP_SLOWDOWN": str(slowdown),
           "IPOIB_KO": f"{built}/ipoib_eth.ko",
           "SWIB_KO": f"{built}/tests/swib/swib.ko"}
    initramfs = (args.initramfs or
                 Path(script_output("initramfs.sh", str(kernel))))
    qemu_args = shlex.split(args.qemu)
    tsc_khz = (ICOUNT_TSC_KHZ if "-icount" in qemu_args
               else int(script_output("tsc_khz.sh")))
    return Machine(kernel, initramfs, results, env, slowdown, tsc_khz,
                   args.cpus or (2 if debug else None), qemu_args)


def show(line: str) -> None:
    print(line, flush=True)


def run_command(machine: Machine, command: str, pair: bool, seconds: float,
                terminal: bool = False) -> bool:
    lab = Lab(machine, "guest", pair, terminal)
    try:
        lab.boot(show)
        good = lab.run(f"({command})", seconds, show) == 0
        good &= lab.run_everywhere("tidy", TIDY_SECONDS, show)
    except GuestLost as error:
        show(f"{error}: see {machine.results}")
        good = False
    finally:
        lab.stop()
    return not kernel_reports(lab, show) and good


def variable(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="6.12")
    parser.add_argument("--build", type=Path,
                        help="the built modules (default: build/KERNEL)")
    parser.add_argument("--initramfs", type=Path,
                        help="an image that starts the lab's own")
    parser.add_argument("--cpus", type=int, help="CPUs of each guest")
    parser.add_argument("--qemu", default="", help="more QEMU arguments")
    verbs = parser.add_subparsers(dest="verb", required=True)

    test = verbs.add_parser("test", help="run test files")
    test.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4),
                      help="labs at once")
    test.add_argument("--folder", type=Path, default=CASES,
                      help="where the test files are")
    test.add_argument("--part", choices=("quick", "slow", "platforms", "all"),
                      default="all", help="the files to run if none is named")
    test.add_argument("--env", type=variable, action="append", default=[],
                      metavar="NAME=VALUE", help="a variable for the tests")
    test.add_argument("words", nargs="*", metavar="FILE|CASE|FILE:CASE")

    run = verbs.add_parser("run", help="run a command from the top folder")
    run.add_argument("--pair", action="store_true",
                     help="boot two guests, as for the rxe tests")
    run.add_argument("--timeout", type=float, default=900)
    run.add_argument("command", nargs=argparse.REMAINDER)

    verbs.add_parser("shell", help="a prompt in the first of two guests")
    return parser.parse_args()


def main() -> bool:
    args = parse_arguments()
    if args.verb == "test":
        files = choose(args.words, args.kernel, args.folder.resolve(),
                       args.part)
        machine = make_machine(args)
        machine.env.update(args.env)
        return run_suite(machine, files, args.jobs)

    machine = make_machine(args)
    if args.verb == "shell":
        term = shlex.quote(os.environ.get("TERM", "vt100"))
        return run_command(machine, SHELL.format(term=term), True, math.inf,
                           terminal=True)
    # The agent reads one line, and an argument may hold several.
    (machine.results / "command").write_text(shlex.join(args.command) + "\n")
    return run_command(machine, ". /results/command", args.pair, args.timeout)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except KeyboardInterrupt:
        sys.exit(130)
