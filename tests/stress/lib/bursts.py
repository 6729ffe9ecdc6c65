# SPDX-License-Identifier: GPL-2.0
"""Runs flood.py for each line of arguments that it reads, and answers "sent"
or why not. Python takes many seconds to start on the debug kernel."""

import sys

import flood

for line in sys.stdin:
    try:
        flood.main(line.split())
        print("sent", flush=True)
    except OSError as error:
        print(error, flush=True)
