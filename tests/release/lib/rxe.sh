# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Two machines with soft-RoCE: "near" runs the module under test, and "far" the
# released one. The functions are described in ib.sh.

# shellcheck source=tests/lib/rxe.sh
. "${BASH_SOURCE[0]%/*}/../../lib/rxe.sh"

: "${RELEASE:?run this with \"make test-release\"}"
# shellcheck disable=SC2034 # for the tests
FABRIC=roce FAR_TOOL=$RELEASE/ipoibctl

fabric_up()
{
	rxe_setup
}

load_module()
{
	end_old_sockets
	IPOIB_KO=$1 load_driver
}

nodes_add()
{
	defer both unload_driver
	peer_start load_module "$RELEASE/ipoib_eth.ko"
	load_module "$1"
	peer_finish
}

at()
{
	if [[ $1 == far ]]; then peer "${@:2}"; else "${@:2}"; fi
}

on()
{
	at "$@"
}

spawn_at()
{
	if [[ $1 == far ]]; then peer_spawn "${@:2}"; else spawn "${@:2}"; fi
}
