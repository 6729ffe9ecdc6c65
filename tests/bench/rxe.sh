#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: rxe.sh SAMPLES MEASUREMENT...
#
# The measurements on soft-RoCE, for bench.py. The topology is in tests/lib/rxe.sh.

# shellcheck source=tests/lib/rxe.sh
. "${0%/*}/../lib/rxe.sh"
# shellcheck source=tests/bench/traffic.sh
. "${0%/*}/traffic.sh"

fresh_stream()
{
	serve_iperf
	receive_rate "$1" 1
}

# rxe connected|datagram ETHERNET_MTU
rxe()
{
	use_ethernet_mtu "$2"
	start_nodes mode "$1"
	wait_for 20 answers "192.0.2.$PEER"
	[[ $1 == datagram ]] || connect_nodes >/dev/null
	until_repeatable fresh_stream "192.0.2.$PEER"
}

# The cable alone.
ethernet()
{
	until_repeatable fresh_stream "fe80::5054:ff:fe00:$PEER%eth0"
}

main()
{
	rxe_setup
	measure_each "$@"
}

ktap_strict
scoped main "$@"
