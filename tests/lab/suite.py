# SPDX-License-Identifier: GPL-2.0
"""Chooses test files, runs them in labs, and counts the results."""

import re
import shlex
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from console import first_report
from guest import TOP, GuestLost, Lab, Machine, Output

TESTS = TOP / "tests"
CASES = TESTS / "cases"
TIDY_SECONDS = 180
PLAN = re.compile(r"1\.\.(\d+)")
RESULT = re.compile(r"(ok|not ok) \d+ (.*)")


@dataclass
class TestFile:
    name: str
    path: Path
    cases: list[str]

    @property
    def needs_pair(self) -> bool:
        return self.name.startswith("rxe_")

    @property
    def cpus(self) -> int:
        return int((header(self.path, "cpus") or ["1"])[0])

    @property
    def boot(self) -> str:
        return " ".join(header(self.path, "boot"))

    @property
    def timeout(self) -> int:
        default = (TESTS / "settings").read_text().split("timeout=")[1]
        return int((header(self.path, "timeout") or default.split())[0])


def header(path: Path, key: str) -> list[str]:
    """The words of a file's "# lab-KEY:" line."""
    match = re.search(rf"^# lab-{key}:(.*)", path.read_text(), re.M)
    return match[1].split() if match else []


def name_of(path: Path, folder: Path) -> str:
    """The file ib/wire.sh is called ib_wire."""
    return "_".join(path.relative_to(folder).with_suffix("").parts)


def cases_chosen(name: str, path: Path, word: str) -> str | None:
    """The glob of a file's cases that FILE, CASE or FILE:CASE picks."""
    file, colon, case = word.partition(":")
    file = re.sub(r"^tests/(cases/)?|\.sh$", "", file).replace("/", "_")
    if fnmatchcase(name, file):
        return case or "*"
    listed = path.read_text().rpartition("\nktap_run")[2]
    functions = re.findall(r'(?:^\s*|ktap_run |\s)"?(\w+)', listed, re.M)
    if not colon and any(fnmatchcase(f, word) for f in functions):
        return word
    return None


def choose(words: list[str], kernel: str, folder: Path = CASES,
           part: str = "all") -> list[TestFile]:
    """Without words, the files of one "lab-part", or of all."""
    files = []
    unused = set(words)
    for path in folder.rglob("*.sh"):
        if path.parent.name == "lib":
            continue
        name = name_of(path, folder)
        chosen = {word: glob for word in words or ["*"]
                  if (glob := cases_chosen(name, path, word))}
        unused -= chosen.keys()
        own_part = (header(path, "part") or ["quick"])[0]
        if not chosen or not (words or part in ("all", own_part)):
            continue
        kernels = header(path, "kernels") or [kernel]
        if kernel in kernels:
            files.append(TestFile(name, path, list(chosen.values())))
        else:
            print(f"Left out: {name} needs KERNEL={kernels[0]}")
    if unused:
        sys.exit(f"no test file or case is called {', '.join(unused)}")
    if not files:
        sys.exit(f"none of these tests runs on kernel {kernel}")
    # Labs are reused while their kind fits, and long files should start early.
    return sorted(files,
                  key=lambda f: (not f.needs_pair, f.boot,
                                 -f.path.stat().st_size))


def kernel_reports(lab: Lab, output: Output) -> list[str]:
    """Shows each guest's first report, and returns their headlines."""
    headlines = []
    for guest in lab.guests:
        if report := first_report(guest.new_console_lines()):
            headlines.append(report[0])
            for line in (*report, f"(from {guest.console})"):
                output(f"# {line}")
    return headlines


class FileRun:
    """One file's KTAP, and the faults that KTAP cannot show."""

    def __init__(self, test: TestFile, results: Path) -> None:
        self.test = test
        self.planned = 0
        self.passed = 0
        self.failures: list[str] = []
        self.left_lab_clean = False
        self._log = results / f"{test.name}.tap"

    def output(self, line: str) -> None:
        sys.stdout.write(f"{self.test.name}: {line}\n")
        sys.stdout.flush()
        with self._log.open("a") as log:
            print(line, file=log)
        if match := PLAN.match(line):
            self.planned = int(match[1])
        elif match := RESULT.match(line):
            if match[1] == "ok" and "# SKIP" not in line:
                self.passed += 1
            else:
                self.failures.append(match[2])

    def run(self, lab: Lab, boot: bool) -> None:
        start = time.monotonic()
        try:
            if boot:
                lab.boot(self.output)
            self._run_cases(lab)
            if not lab.run_everywhere("tidy", TIDY_SECONDS, self.output):
                self.failures.append("leaked memory, or a module is stuck")
            self.left_lab_clean = lab.run_everywhere(
                "holds_no_packets", TIDY_SECONDS, self.output)
        except GuestLost as error:
            self.failures.append(str(error))
        self.failures += kernel_reports(lab, self.output)
        self.output(f"# {time.monotonic() - start:.0f} s")

    def _run_cases(self, lab: Lab) -> None:
        test = self.test
        status = lab.run(
            f"KTAP_CASES={shlex.quote(' '.join(test.cases))} run_test "
            f"{test.timeout * lab.machine.slowdown} {test.path}",
            test.timeout + TIDY_SECONDS, self.output)
        ran = self.passed + len(self.failures)
        if not ran or ran != self.planned or (status and not self.failures):
            self.failures.append(f"ended with status {status} after "
                                 f"{ran} of {self.planned} cases")


def take(queues: list[deque[FileRun]]) -> FileRun | None:
    for queue in queues:
        try:
            return queue.popleft()
        except IndexError:
            continue
    return None


def work(machine: Machine, queues: list[deque[FileRun]]) -> None:
    lab = None
    while run := take(queues):
        test = run.test
        if lab and lab.kind != (test.needs_pair, test.cpus, test.boot):
            lab.stop()
            lab = None
        boot = lab is None
        lab = lab or Lab(machine, test.name, test.needs_pair,
                         cpus=test.cpus, boot=test.boot)
        run.run(lab, boot)
        if run.failures:
            run.output(f"# console: {lab.guests[0].console}")
        # One file's wreckage must not fail the next.
        if run.failures or not run.left_lab_clean:
            lab.stop()
            lab = None
    if lab:
        lab.stop()


def run_suite(machine: Machine, files: list[TestFile], jobs: int) -> bool:
    runs = [FileRun(test, machine.results) for test in files]
    pairs = deque(run for run in runs if run.test.needs_pair)
    singles = deque(run for run in runs if not run.test.needs_pair)
    # A pair crawls when its guests wait for a core, so half the labs at most
    # are pairs.
    shares = [[singles] if i % 2 else [pairs, singles] for i in range(jobs)]
    workers = [threading.Thread(target=work, args=(machine, share),
                                daemon=True) for share in shares]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    failures = [f"{run.test.name}: {failure}" for run in runs
                for failure in run.failures
                or ([] if run.passed else ["did not run"])]
    print(f"Consoles and logs: {machine.results}")
    for failure in failures:
        print(f"FAILED {failure}")
    print(f"{sum(run.passed for run in runs)} passed, {len(failures)} failed")
    return not failures
