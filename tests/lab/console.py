# SPDX-License-Identifier: GPL-2.0
"""Finds the kernel's reports of its own bugs in a console log."""

import re

REPORT = re.compile(
    r"WARNING:|\bBUG\b|Oops|general protection fault|Kernel panic|KASAN:"
    r"|UBSAN:|Call Trace:|INFO: task .* blocked|detected stall"
    r"|unregister_netdevice: waiting|stalled pool shutdown"
    r"|suspected memory leaks|turning off the locking correctness")
END_OF_REPORT = re.compile(r"</TASK>|---\[ end trace")
# Both are written by tests/lib/ktap.sh.
CASE = re.compile(r"ktap: case (.*)")
EXPECTED = re.compile(r"ktap: expect report (.*)")
LINES_SHOWN = 80


def first_report(lines: list[str]) -> list[str]:
    """The first report that no test asked for, under a one-line headline."""
    case = "outside any case"
    expected = None
    excused = False
    for i, line in enumerate(lines):
        if match := CASE.search(line):
            case, expected, excused = f"in {match[1]}", None, False
        elif match := EXPECTED.search(line):
            expected = re.compile(match[1])
        elif excused:
            excused = not END_OF_REPORT.search(line)
        elif REPORT.search(line):
            start = max(i - 1, 0)
            if not (expected and any(map(expected.search,
                                         lines[start:i + 1]))):
                return [f"kernel report {case}: {line}",
                        *lines[start:i + LINES_SHOWN]]
            excused = True
    return []
