# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Hosts whose ports are in an active-backup bond, and streams between them.

# shellcheck source=tests/lib/ctl.sh
. "${BASH_SOURCE[0]%/*}/ctl.sh"

STREAMS=${BASH_SOURCE[0]%/*}/streams.py

# bonded_host_add HOST DRIVER PORT...: ib0, ib1 and so on are in bond0, and ib0 is active.
# With ACTIVE_QUEUES, that one has so many queues.
bonded_host_add()
{
	local i

	[[ -d /sys/module/bonding ]] || modprobe bonding max_bonds=0
	host_add "$1" "$2" "$3"
	if [[ ${ACTIVE_QUEUES-} ]]; then
		in_host "$1" ethtool -L ib0 combined "$ACTIVE_QUEUES"
		defer in_host "$1" ethtool -L ib0 combined 1
	fi
	for ((i = 4; i <= $#; i++)); do
		host_add_port "$1" ib$((i - 3)) "$2" "${!i}"
	done
	device_add "$1" bond0 type bond mode active-backup miimon 100
	ip -n "$1" -batch - <<<$'link set ib0 master bond0\nlink set bond0 up'
	wait_for 30 port_is "$1" ib0 ACTIVE
	for ((i = 1; i <= $# - 3; i++)); do
		ip -n "$1" link set ib$i master bond0
	done
	for ((i = 1; i <= $# - 3; i++)); do
		wait_for 30 port_is "$1" ib$i BACKUP
	done
}

# port_is HOST INTERFACE ACTIVE|BACKUP: and the bond finds it up.
port_is()
{
	prints "state $3 mii_status UP" ip -n "$1" -d link show "$2"
}

# streams_run FROM TO ADDRESS COUNT [IDLE]: until this case ends. See streams.py.
streams_run()
{
	: >"$SUBNET_DIR/streams"
	spawn "$STREAMS" "$@" >>"$SUBNET_DIR/streams"
	streams_pid=$!
	wait_for 60 test -s "$SUBNET_DIR/streams"
}

# Sets streams_bytes, streams_least and streams_silence, of the time since the last call.
streams_read()
{
	: >"$SUBNET_DIR/streams"
	kill -USR1 "$streams_pid"
	wait_for 20 test -s "$SUBNET_DIR/streams"
	[[ $(<"$SUBNET_DIR/streams") =~ bytes=([0-9]+)\ least=([0-9]+)\ silence=([0-9]+)\ damaged=([0-9]+) ]]
	# shellcheck disable=SC2034 # for the callers
	streams_bytes=${BASH_REMATCH[1]} streams_silence=${BASH_REMATCH[3]}
	streams_least=${BASH_REMATCH[2]}
	expect_eq "${BASH_REMATCH[4]}" 0 "the number of damaged reads"
}

# Every stream has brought something new within half a second.
streams_move()
{
	streams_read
	nap "$((KTAP_SLOWDOWN / 2)).$((KTAP_SLOWDOWN % 2 * 5))"
	streams_read
	((streams_least))
}
