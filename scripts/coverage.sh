#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: coverage.sh [ARGUMENT OF "lab.py test"...]
#
# Runs the suite on the debug kernel with counters compiled into the modules,
# and prints how many of the driver's lines ran.

# shellcheck source=scripts/lib.sh
. "${0%/*}/lib.sh"

export OUT=$TOP/build/coverage
status=0

"$TOP/scripts/build.sh" debug GCOV_PROFILE=y
"$TOP/tests/lab/lab.py" --kernel debug --build "$OUT" test "$@" || status=$?
"$TOP/tests/lab/line_coverage.py" "$OUT"
exit $status
