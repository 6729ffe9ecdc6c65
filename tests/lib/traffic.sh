# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Traffic between the hosts of a test subnet. FAMILY is 4 or 6.

# shellcheck source=tests/lib/subnet.sh
. "${BASH_SOURCE[0]%/*}/subnet.sh"

# A quarter of a second, so that a wait for an answer asks often.
PING_WAIT=$((KTAP_SLOWDOWN / 4)).$((KTAP_SLOWDOWN % 4 * 25))

# host_address HOST FAMILY
host_address()
{
	local -A prefix=([4]=192.0.2. [6]=2001:db8::)
	local record

	read -r record <"$SUBNET_DIR/hosts/$1"
	echo "${prefix[$2]}${record##* }"
}

# answers FROM TO FAMILY [PING_OPTION...]: one ping, answered within PING_WAIT.
answers()
{
	in_host "$1" ping -nq -c 1 -W "$PING_WAIT" \
		"${@:4}" "$(host_address "$2" "$3")" >/dev/null 2>&1
}

# expect_pings FROM TO FAMILY [PING_OPTION...]: three pings, and none of them lost.
expect_pings()
{
	local said

	# Without a preload, ping waits only two round trips for the last answer.
	said=$(in_host "$1" ping -nq -c 3 -l 3 -i 100 -w $((10 * KTAP_SLOWDOWN)) "${@:4}" \
		"$(host_address "$2" "$3")" 2>&1) || fail "ping from $1 to $2: $said"
	expect_match "$said" '3 packets transmitted, 3 received, 0%' "ping from $1 to $2"
}

# expect_reachable SECONDS A B: both ways, in both families, all by one deadline.
expect_reachable()
{
	wait_for "$1" all_answer "$2" "$3"
}

all_answer()
{
	answers "$1" "$2" 4 && answers "$2" "$1" 4 && answers "$1" "$2" 6 && answers "$2" "$1" 6
}

# forget_neighbours HOST...: and the path MTUs that they have learnt.
forget_neighbours()
{
	local host

	for host; do
		in_host "$host" sh -c 'ip neighbour flush dev ib0 && cd /proc/sys/net &&
			echo 1 >ipv4/route/flush && ip -6 route flush cache'
	done
}

# neighbour_address HOST OTHER FAMILY: the link-layer address that HOST has for OTHER.
neighbour_address()
{
	prints 'lladdr ([0-9a-f:]+)' ip -n "$1" neighbour show "$(host_address "$2" "$3")" ||
		fail "$1 has no neighbour entry for $2"
	echo "${BASH_REMATCH[1]}"
}

# spawn_in HOST COMMAND...: as spawn. The PID is the command's own.
spawn_in()
{
	spawn nsenter --net="/run/netns/$1" "${@:2}"
}

# iperf_serve HOST: until this case ends.
iperf_serve()
{
	spawn_in "$1" iperf3 --server --interval 0 >/dev/null
	wait_for 20 is_listening -n "$1" 5201
}

# expect_transfer FROM TO FAMILY [IPERF3_OPTION...]: 2 MiB by TCP. With -R, back.
expect_transfer()
{
	local said

	# The server listens afresh after each test.
	wait_for 10 iperf_is_idle "$2"
	said=$(in_host "$1" timeout $((30 * KTAP_SLOWDOWN)) iperf3 --bytes 2M --window 256K \
		--format K --client "$(host_address "$2" "$3")" "${@:4}" 2>&1) ||
		fail "iperf3 from $1 to $2: $said"
	# The receiver stops counting when the sender has queued its last byte.
	expect_match "$said" '[0-9.]+ MBytes +[0-9]+ KBytes/sec +receiver' "iperf3 from $1 to $2"
}

iperf_is_idle()
{
	local said

	said=$(ss -N "$1" -Hnt state listening state established state close-wait 'sport = :5201')
	[[ $said == LISTEN* && $said != *$'\n'* ]]
}

# expect_intact FROM TO FAMILY: random bytes arrive unchanged by TCP. They are 4 MiB,
# unless the test has written $SUBNET_DIR/random itself.
expect_intact()
{
	local sent=$SUBNET_DIR/random received=$SUBNET_DIR/received address pid

	[[ -e $sent ]] || head -c 4M /dev/urandom >"$sent"
	address=$(host_address "$2" "$3")
	[[ $3 == 4 ]] || address=[$address]
	spawn_in "$2" socat -u -b 262144 "TCP$3-LISTEN:5202,reuseaddr" "CREATE:$received"
	pid=$!
	wait_for 10 is_listening -n "$2" 5202
	in_host "$1" timeout $((30 * KTAP_SLOWDOWN)) \
		socat -u -b 262144 "OPEN:$sent" "TCP$3:$address:5202"
	wait_for 30 test ! -e "/proc/$pid"
	cmp "$sent" "$received"
}

# group_join HOST GROUP: until this case ends. The host then answers pings to the group.
group_join()
{
	if [[ $2 == *:* ]]; then
		# With "autojoin", IPv6 would also use the group as a source address.
		spawn_in "$1" socat -u "UDP6-RECV:5203,reuseaddr,ipv6-join-group=[$2]:ib0" /dev/null
		return
	fi
	in_host "$1" sysctl -qw net.ipv4.icmp_echo_ignore_broadcasts=0
	ip -n "$1" address add "$2" dev ib0 autojoin
	defer ip -n "$1" address del "$2/32" dev ib0 autojoin
}

# group_answers FROM GROUP MEMBER [PING_OPTION...]
group_answers()
{
	local family=4

	[[ $2 != *:* ]] || family=6
	prints "from $(host_address "$3" $family):" \
		in_host "$1" ping -n -L -c 1 -W "$PING_WAIT" -I ib0 "${@:4}" "$2"
}

# log_mark: forget the kernel's log so far. log_lines REGEX: what it has said since.
log_mark()
{
	echo "subnet: mark" >/dev/kmsg
}

log_lines()
{
	dmesg --notime | awk -v wanted="$1" '
		/^subnet: mark/ { text = "" }
		$0 ~ wanted && !/^(ktap|subnet):/ { text = text $0 "\n" }
		END { printf "%s", text }'
}

# log_count REGEX
log_count()
{
	log_lines "$1" | wc -l
}

# expect_stock_clean HOST TX_DROPPED: no error counted, no send dropped beyond that
# number, and no complaint since log_mark.
expect_stock_clean()
{
	local said

	said=$(ip netns exec "$1" sh -c \
		'cd /sys/class/net/ib0/statistics && grep -v "^0" ./?x_errors rx_dropped || :')
	expect_eq "$said" '' "the list of $1's error counters"
	expect_eq "$(host_get "$1" statistics/tx_dropped)" "$2" "$1's tx_dropped"
	# It says these with stock as its peer too: on entering connected mode, and when busy.
	said=$(log_lines '^(ib|stock_)[0-9_]+: |^ipoib[ :_][^e]' |
		grep -Ev 'will cause multicast packet drops|Budget exhausted' || :)
	expect_eq "$said" '' "stock's log"
}

# ---- For hosts that run our driver ----

# host_set HOST KEY VALUE...: the settings of "ipoibctl set".
host_set()
{
	in_host "$1" ipoibctl set ib0 "${@:2}"
}

# host_reason_is HOST REASON: as "ipoibctl status" names it.
host_reason_is()
{
	[[ $(in_host "$1" ipoibctl --json status ib0) =~ \"reason\":\ *\"$2\" ]]
}

# host_counter HOST NAME
host_counter()
{
	counter -n "$1" ib0 "$2"
}

# host_counted_more HOST NAME THAN
host_counted_more()
{
	counter_reaches $(($3 + 1)) -n "$1" ib0 "$2"
}

# sends_by_rc FROM TO: a ping, after which FROM has sent more by RC than before.
sends_by_rc()
{
	local before

	before=$(host_counter "$1" tx_rc_packets)
	answers "$1" "$2" 4 && host_counted_more "$1" tx_rc_packets "$before"
}
