#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What an administrator of the release relies on still holds on InfiniBand.

# shellcheck source=tests/release/lib/ib.sh
. "${0%/*}/lib/ib.sh"
# shellcheck source=tests/release/lib/admin.sh
. "${0%/*}/lib/admin.sh"

ktap_run "${ADMIN_CASES[@]}" subnet_down
