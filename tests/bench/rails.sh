#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: rails.sh SAMPLES MEASUREMENT...
#
# Active-backup bonds, for bench.py. Host a has the two-port adapters 0 and 2, and b has 1 and 3.

# shellcheck source=tests/lib/rails.sh
. "${0%/*}/../lib/rails.sh"
# shellcheck source=tests/bench/traffic.sh
. "${0%/*}/traffic.sh"

CARD=connectx4,ports=2
CABLE_MBITS=100
STREAMS_AT_ONCE=16

# bonds_add DRIVER PORTS
bonds_add()
{
	local a=({0,2}/{1,2}) b=({1,3}/{1,2})

	bonded_host_add a "$1" "${a[@]:0:$2}"
	bonded_host_add b "$1" "${b[@]:0:$2}"
}

# hosts_add DRIVER PORTS: with no ports in a bond, each has one port alone.
hosts_add()
{
	if (($2)); then
		bonds_add "$@"
		device_up a bond0 192.0.2.1/24
		device_up b bond0 192.0.2.2/24
	else
		host_add a "$1" 0/1 1
		host_add b "$1" 1/1 2
	fi
	wait_for 30 reaches a 192.0.2.2
}

# streams_settle FROM TO ADDRESS: on cables that have a speed.
streams_settle()
{
	local adapter

	for adapter in 0 1 2 3; do
		adapter_fault $adapter mbits $CABLE_MBITS
	done
	streams_run "$@" $STREAMS_AT_ONCE
	nap 3
}

rates()
{
	local i start end

	# The bytes are counted as streams_read starts, and it may take a while to return.
	for ((i = 0; i < SAMPLES; i++)); do
		start=${EPOCHREALTIME/./}
		streams_read
		nap 2
		end=${EPOCHREALTIME/./}
		streams_read
		echo $((streams_bytes * 8 / (end - start)))
	done
}

# ---- Measurements ----

# streams DRIVER PORTS
streams()
{
	hosts_add "$@"
	streams_settle a b 192.0.2.2
	rates
}

# guests PORTS
guests()
{
	local host n=0

	bonds_add ours "$1"
	for host in a b; do
		n=$((n + 1))
		device_add $host br0 up type bridge
		ip -n $host link set bond0 master br0
		bridged_tenant_add g$n $host 02:00:00:00:00:1$n 198.51.100.$n/24
	done
	wait_for 30 reaches g1 198.51.100.2
	streams_settle g1 g2 198.51.100.2
	rates
}

# silence DRIVER PORT
silence()
{
	local i

	for ((i = 0; i < SAMPLES; i++)); do
		scoped pull_once "$@"
	done
}

pull_once()
{
	hosts_add "$1" 2
	streams_settle a b 192.0.2.2
	streams_read
	port_link "$2" down
	defer port_link "$2" up
	nap 2
	wait_for 30 has_moved
	echo "$longest"
}

# Keeps the longest silence so far in longest.
has_moved()
{
	streams_read
	longest=$((streams_silence > ${longest-0} ? streams_silence : ${longest-0}))
	((streams_least))
}

# cost DRIVER PORTS KIND SIZE: see workload.c. Its new sockets take the rails by turns.
cost()
{
	local i

	hosts_add "$1" "$2"
	# A bond does not take over the size of its ports' large sends.
	if (($2)); then
		prints ' gso_max_size ([0-9]+)' ip -n a -d link show ib0
		in_host a "$TESTS_DIR/lib/big_tcp.py" bond0 "${BASH_REMATCH[1]}"
	fi
	for i in 1 2 3 4; do
		workload write $((4 << 20)) 1 a b 192.0.2.2 >/dev/null
		nap 0.3
	done
	(($2 == 0)) || prints 'out +established' ctl a connections ib1 || fail "no rail is open"
	profiled workload "$3" "$4" "$SAMPLES" a b 192.0.2.2
}

main()
{
	subnet_up $CARD $CARD $CARD $CARD
	driver_load ib
	measure_each "$@"
	subnet_down
}

ktap_strict
scoped main "$@"
