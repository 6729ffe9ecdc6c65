#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A current node and a released one talk on RoCE.

# shellcheck source=tests/release/lib/rxe.sh
. "${0%/*}/lib/rxe.sh"
# shellcheck source=tests/release/lib/talk.sh
. "${0%/*}/lib/talk.sh"

ktap_run "${TALK_CASES[@]}"
