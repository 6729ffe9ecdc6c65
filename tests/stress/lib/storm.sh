# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Random events in several lanes at once. The seed fixes the events of each lane,
# but not how the lanes interleave.
#
# An event is a function of a namespace that holds an ib0. The test lists those
# in HOSTS, and its events in SETTINGS, FABRIC, EXISTENCE, FAULTS and FLOODS. Its
# function "calm" puts back what the flows need.

# shellcheck source=tests/stress/lib/flows.sh
. "$TESTS_DIR/stress/lib/flows.sh"

: "${EVENTS:=1000}"
ROUND=100
declare -a HOSTS SETTINGS FABRIC EXISTENCE FAULTS FLOODS

# pick WORD...: sets picked.
pick()
{
	local -a words=("$@")

	picked=${words[RANDOM % $#]}
}

# Another lane may have taken the interface away, so a step is repeated until it is done.
insist()
{
	wait_for 120 try_once "$@" 2>"$KTAP_TMP/refusal.$BASHPID"
}

# Retries must leave the CPU to the lane that they wait for.
try_once()
{
	"$@" || ! nap_tenths 3
}

nap_tenths()
{
	local tenths=$(($1 * KTAP_SLOWDOWN))

	nap $((tenths / 10)).$((tenths % 10))
}

# within HOST COMMAND...: on the debug kernel, iproute2 takes longer to start than most events
# take to happen, and they would seldom meet. BusyBox is quicker.
within()
{
	busybox nsenter -n"/run/netns/$1" "${@:2}"
}

# set_link HOST WORD...
set_link()
{
	insist within "$1" busybox ip link set ib0 "${@:2}"
}

pause()
{
	nap "0.$((RANDOM % 3))$((RANDOM % 10))"
}

# The module is in use while it serves another lane's netlink command.
remove_module()
{
	insist unload_driver
}

# ---- Settings that every fabric has ----

down_and_up()
{
	set_link "$1" down
	pause
	set_link "$1" up
}

change_mode()
{
	pick datagram connected connected
	insist within "$1" ipoibctl set ib0 mode "$picked"
}

change_extension()
{
	pick off on on
	insist within "$1" ipoibctl set ib0 extension "$picked"
}

# The large ones go through sysfs, whose files must survive the interface's removal too.
change_mtu()
{
	pick 1500 2044 9000 65520
	if ((picked > 2044)); then
		insist ip netns exec "$1" busybox \
			sh -ec "cd /sys/class/net/ib0; echo connected >mode; echo $picked >mtu"
	else
		set_link "$1" mtu "$picked"
	fi
}

change_rings()
{
	insist within "$1" ethtool -G ib0 rx $((128 << RANDOM % 2)) \
		tx $((128 << RANDOM % 3)) rx-jumbo $((128 << RANDOM % 2))
}

change_queues()
{
	insist within "$1" ethtool -L ib0 combined $((RANDOM % 2 + 1))
}

# ---- The storm ----

# lane NUMBER COUNT LONGEST_GAP EVENT...: the gap is in tenths of a second.
lane()
{
	local n event

	RANDOM=$((SEED + $1))
	for ((n = 0; n < $2; n++)); do
		nap_tenths $((RANDOM % $3))
		pick "${@:4}"
		event=$picked
		pick "${HOSTS[@]}"
		echo "$event $picked" >>"$KTAP_TMP/events"
		# On the console, but not in the way, it says what led up to a report.
		echo "<6>stress: lane $1: $event $picked" >/dev/kmsg
		"$event" "$picked"
	done
}

# start_lane COUNT LONGEST_GAP EVENT...: adds to the caller's lanes.
start_lane()
{
	lane $((first * 6 + ${#lanes[@]})) "$@" &
	lanes+=($!)
}

# storm FIRST COUNT
storm()
{
	local first=$1 fabric=$(($2 / 10)) existence=$(($2 / 16)) faults=0 floods=0 settings pid
	local -a lanes=()

	[[ ! -v FAULTS ]] || faults=$(($2 / 4))
	[[ ! -v FLOODS ]] || floods=$(($2 / 12))
	settings=$(($2 - fabric - existence - faults - floods))
	start_lane $((settings / 2)) 4 "${SETTINGS[@]}"
	start_lane $((settings - settings / 2)) 4 "${SETTINGS[@]}"
	start_lane $fabric 20 "${FABRIC[@]}"
	start_lane $existence 20 "${EXISTENCE[@]}"
	start_lane $faults 5 "${FAULTS[@]}"
	start_lane $floods 20 "${FLOODS[@]}"
	for pid in "${lanes[@]}"; do
		defer stop "$pid"
	done
	for pid in "${lanes[@]}"; do
		wait "$pid" || fail "an event failed: $(cat "$KTAP_TMP"/refusal.* | uniq | tail)"
	done
}

# After their first report KASAN and lockdep stop watching, so more events would prove nothing.
expect_no_report()
{
	local bad_memory=32 warning=512

	((!($(</proc/sys/kernel/tainted) & (bad_memory | warning)))) ||
		fail "the kernel made a report in the round after event $1"
	# Lockdep may stop without tainting the kernel. Only the debug kernel has it.
	! grep -qs 'debug_locks: *0$' /proc/lockdep_stats ||
		fail "lockdep stopped in the round after event $1"
}

# weather_storms CHECK...: after each round, the flows resume and CHECK passes.
weather_storms()
{
	local first

	for ((first = 0; first < EVENTS; first += ROUND)); do
		scoped storm $first $((EVENTS - first < ROUND ? EVENTS - first : ROUND))
		expect_no_report $first
		calm
		flows_advance 60
		"$@"
		((first % 500 != 400)) || note "$((first + ROUND)) events after $SECONDS s"
	done
	expect_eq "$(wc -l <"$KTAP_TMP/events")" "$EVENTS" "the number of events"
	flows_sum
	note "$(cut -d ' ' -f 1 "$KTAP_TMP/events" | sort | uniq -c | xargs)"
	note "$flows_whole transfers of $((flows_bytes >> 20)) MiB intact, $flows_broken cut short"
}
