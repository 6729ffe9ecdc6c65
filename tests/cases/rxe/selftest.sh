#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ipoibctl selftest" on RoCE.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../../lib/rxe.sh"

setup()
{
	rxe_setup
}

every_check_passes_in_both_families()
{
	local family said

	start_nodes mode connected
	for family in 4 6; do
		said=$(ipoibctl selftest ib0 "$(far_address $family)" \
			--timeout $((5 * KTAP_SLOWDOWN))) || fail "$said"
		expect_match "$said" 'device rxe0 port 1 fabric roce provider rdma_rxe '
		expect_match "$said" $'(\npass [^\n]+){9}$'
		expect_match "$said" 'ud-largest +[^ ]+ echoed 1020 bytes.* echoed 65520 bytes'
	done
}

ktap_run every_check_passes_in_both_families
