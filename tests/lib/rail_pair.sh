# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Two bonded hosts. Every cable carries 20 Mbit/s, so that a few streams fill it.
#
#	a: ib0 (swib0), ib1 (swib1)	b: ib0, ib1 (swib2/1, swib2/2)
#
# swib3 is a third port of a, or another host.

# shellcheck source=tests/lib/rails.sh
. "${BASH_SOURCE[0]%/*}/rails.sh"
# shellcheck source=tests/lib/flows.sh
. "${BASH_SOURCE[0]%/*}/flows.sh"

setup()
{
	local adapter

	SUBNET_PARTITIONS+=' five=0x0005, ipoib : ALL=full;'
	subnet_up dma,vectors=2 dma,nosrq ports=2,vectors=2 plain
	driver_load ib
	for adapter in 0 1 2 3; do
		cable_speed $adapter 20
	done
}

cable_speed()
{
	echo "$2" >"$SWIB/swib$1/mbits"
}

on_failure()
{
	local host port

	tail -c 300 "$KTAP_TMP/shares" || :
	for host in a b; do
		ctl $host connections
		for port in ib0 ib1; do
			in_host $host ethtool -S $port | awk '$2 { printf "%s%s ", $1, $2 } END { print "" }'
		done
	done
	dmesg | tail -n 5
}

# pair_up DRIVER [FURTHER_PORT_OF_A]
pair_up()
{
	bonded_host_add a "$1" 0 1 "${@:2}"
	bonded_host_add b "$1" 2/1 2/2
	device_up a bond0 192.0.2.1/24
	device_up b bond0 192.0.2.2/24
	wait_for 20 reaches a 192.0.2.2
}

has_connection()
{
	reaches a 192.0.2.2 && prints 'out +established' ctl a connections ib0
}

# shares_are ADAPTER=LEAST-MOST...: the percentages of their next 2 MB that these cables carry.
shares_are()
{
	local -A bytes
	local word total share good=0

	for word; do
		adapter_zero "${word%=*}" cable_bytes
	done
	wait_for 30 cables_have_carried 2000000 "${@%=*}"
	for word; do
		share=$((bytes[${word%=*}] * 100 / total))
		[[ $word =~ =([0-9]+)-([0-9]+) ]]
		((BASH_REMATCH[1] <= share && share <= BASH_REMATCH[2])) || good=1
		echo -n "$word: $share; " >>"$KTAP_TMP/shares"
	done
	return $good
}

# Sets the caller's bytes and total.
cables_have_carried()
{
	local adapter

	total=0
	for adapter in "${@:2}"; do
		read -r "bytes[$adapter]" <"$SWIB/swib$adapter/counters/cable_bytes"
		total=$((total + bytes[$adapter]))
	done
	((total >= $1))
}

# A queue that drains can give one sample these shares, though no flow has moved.
shares_stay()
{
	shares_are "$@" && shares_are "$@"
}

expect_both_cables_used()
{
	wait_for 30 shares_are 0=35-65 1=35-65
}

# A rail would have been earned many times over.
expect_backup_idle()
{
	wait_for 20 shares_are 0=99-100 1=0-0
	shares_are 0=99-100 1=0-0
	shares_are 0=99-100 1=0-0
}

# ---- Cases that are run with several arguments ----

# Each change of speeds makes flows move, while held interrupts keep their packets waiting.
# The flows have one sender, so all go at the pace of those on the slow cable.
no_flow_is_reordered_when_it_changes_rails()
{
	local sender

	ACTIVE_QUEUES=$2 pair_up "$1"
	wait_for 20 has_connection
	defer cable_speed 0 20
	defer cable_speed 1 20
	# Twelve larger buffers would take as long to drain as a lane waits for its fence.
	defer sysctl -qw net.core.wmem_default="$(sysctl -n net.core.wmem_default)"
	sysctl -qw net.core.wmem_default=100000
	flows_receive b 1400
	adapter_fault 2 hold_interrupts 10
	spawn_in a "$FLOWS" stream 192.0.2.2 12 1400 8
	sender=$!
	cable_speed 0 12 && cable_speed 1 4
	wait_for 60 shares_stay 0=62-90 1=10-38
	cable_speed 0 4 && cable_speed 1 12
	wait_for 60 shares_stay 0=10-38 1=62-90
	stop $sender
	expect_flows 2000
}

# rail_is_used_again_after COMMAND...: which breaks the rail, and defers its repair.
rail_is_used_again_after()
{
	pair_up ours
	streams_run a b 192.0.2.2 8
	expect_both_cables_used
	scoped streams_go_on_after "$@"
	expect_both_cables_used
	wait_for 10 streams_move
}

streams_go_on_after()
{
	local before

	before=$(counter -n a ib0 conn_failed)
	"$@"
	wait_for 20 shares_are 0=99-100 1=0-0
	wait_for 10 streams_move
	expect_eq "$(counter -n a ib0 conn_failed)" "$before" "the active port's conn_failed"
}

pulling()
{
	port_link "$1" down
	defer port_link "$1" up
}

silence()
{
	adapter_fault 1 lose_rc $FOREVER
	adapter_fault 1 lose_cm $FOREVER
}

rails_off()
{
	ctl "$1" set "$2" rails off
	defer ctl "$1" set "$2" rails auto
}
