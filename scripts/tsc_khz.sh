#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Prints the rate of the host's time-stamp counter, which QEMU passes on to guests.

# shellcheck source=scripts/lib.sh
. "${0%/*}/lib.sh"

program=$TOP/tests/lab/tsc_khz.c
hash=$(sha256sum <"$program")
dir=$CACHE/tsc_khz-${hash:0:12}
cached "$dir" gcc -O2 -Wall -Werror -o tsc_khz "$program"
"$dir/tsc_khz"
