#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What an administrator of the release relies on still holds on RoCE.

# shellcheck source=tests/release/lib/rxe.sh
. "${0%/*}/lib/rxe.sh"
# shellcheck source=tests/release/lib/admin.sh
. "${0%/*}/lib/admin.sh"

ktap_run "${ADMIN_CASES[@]}"
