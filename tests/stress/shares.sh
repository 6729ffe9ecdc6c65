#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 1800
#
# The test of guests' shares, with tables of their default sizes.

FULL=1 exec "${0%/*}/../cases/guest/shares.sh"
