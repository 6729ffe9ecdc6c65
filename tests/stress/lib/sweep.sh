# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Makes each step of a scenario fail in turn. A scenario is three functions:
#
#	NAME_prepare	goes back to where it starts
#	NAME_run	does it, and waits until it has succeeded all the same
#	NAME_check	shows that the result works
#
#	a (ours, .1) on swib0, or on swib1 without an SRQ	b (stock, .2) on swib2
#
# The peer is stock, so that every call in our driver is a's.

# shellcheck source=tests/stress/lib/stress.sh
. "${BASH_SOURCE[0]%/*}/stress.sh"

# Broadcast, all hosts, all nodes, and the extension's.
OWN_GROUPS=4
SYSFS=$SUBNET_DIR/sysfs
IB0=$SYSFS/class/net/ib0

sweep_setup()
{
	subnet_up plain nosrq plain
	mkdir "$SYSFS"
}

# sweep_hosts plain|nosrq: until this case ends. Sets adapter to a's.
sweep_hosts()
{
	local -A index=([plain]=0 [nosrq]=1)
	local host

	adapter=${index[$1]}
	defer driver_unload ours
	host_add a ours "$adapter" 1
	host_add b stock 2 2
	for host in a b; do
		# IPv6 would add steps at random moments.
		in_host $host sysctl -qw net.ipv6.conf.ib0.disable_ipv6=1
	done
	# Its own sysfs lets the shell work the interface without starting a process.
	in_host a mount -t sysfs sysfs "$SYSFS"
	defer umount "$SYSFS"
	in_host a sysctl -qw net.ipv4.igmp_max_memberships=250 net.ipv4.icmp_echo_ignore_broadcasts=0
	host_mode b datagram
	host_wait a b
	restart_run
	groups=0
}

# sweep SCENARIO ARM FIRED [GROWTH]: "ARM N" makes the Nth step from now fail, and FIRED
# disarms it and says whether it did. It ends when a run has fewer than N steps, and sets
# swept. With GROWTH, N is multiplied by that: for the equal steps that fill a ring.
sweep()
{
	local n

	swept=0
	for ((n = 1; ; n = ${4:-0} ? n * ${4:-0} : n + 1)); do
		echo "$1: $2 $n"
		"$1_prepare"
		$2 $n
		"$1_run"
		$3 || break
		"$1_check"
		subnet_check
		swept=$((swept + 1))
	done
}

# ---- The way up, with a new QP ----

go_down()
{
	echo 0x1002 >"$IB0/flags"
	wait_for 20 adapter_counter_is "$adapter" groups -eq 0
	wait_for 20 adapter_counter_is "$adapter" rc_qps -eq 0
}

is_up()
{
	[[ $(<"$IB0/carrier") == 1 ]] && adapter_counter_is "$adapter" groups -ge $OWN_GROUPS
}

up_prepare()
{
	go_down
	ring=$((${ring:-256} == 128 ? 256 : 128))
	in_host a ethtool -G ib0 rx $ring tx 128
}

up_run()
{
	echo 0x1003 >"$IB0/flags"
	wait_for 30 is_up
}

up_check()
{
	wait_for 30 answers a b 4
}

# ---- Down, and up again with the same QP ----

restart_prepare()
{
	up_check
}

restart_run()
{
	go_down
	up_run
}

restart_check()
{
	up_check
}

# ---- A join ----

join_prepare()
{
	groups=$((groups + 1))
}

join_run()
{
	ip -n a address add "233.252.0.$groups" dev ib0 autojoin
	wait_for 30 adapter_counter_is "$adapter" groups -ge $((OWN_GROUPS + groups))
}

join_check()
{
	wait_for 30 group_answers b "233.252.0.$groups" a
}

# ---- A path, and a connection each way ----

connect_prepare()
{
	[[ ${peer_is_connected-} ]] || host_mode b connected
	peer_is_connected=1
	go_down
	up_run
}

has_used_both_connections()
{
	answers a b 4 && adapter_counter_is "$adapter" tx_rc -gt 0 &&
		adapter_counter_is "$adapter" rx_rc -gt 0
}

connect_run()
{
	adapter_zero "$adapter" tx_rc rx_rc
	wait_for 60 has_used_both_connections
}

connect_check()
{
	connect_run
}
