# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Random events in four lanes at once. The seed fixes the events of each lane,
# but not how the lanes interleave.
#
# An event is a function of a namespace that holds an ib0. The test lists those
# in HOSTS, and its events in SETTINGS, FABRIC and EXISTENCE. Its function "calm"
# puts back what the flows need.

# shellcheck source=tests/stress/lib/flows.sh
. "$TESTS_DIR/stress/lib/flows.sh"

: "${EVENTS:=1000}"
ROUND=100
declare -a HOSTS SETTINGS FABRIC EXISTENCE

# pick WORD...: sets picked.
pick()
{
	local -a words=("$@")

	picked=${words[RANDOM % $#]}
}

# Another lane may have taken the interface away, so a step is repeated until it is done.
insist()
{
	wait_for 120 "$@" 2>"$KTAP_TMP/refusal.$BASHPID"
}

pause()
{
	nap "0.$((RANDOM % 3))$((RANDOM % 10))"
}

# ---- Settings that every fabric has ----

down_and_up()
{
	insist ip -n "$1" link set ib0 down
	pause
	insist ip -n "$1" link set ib0 up
}

change_mode()
{
	pick datagram connected connected
	insist ip netns exec "$1" ipoibctl set ib0 mode "$picked"
}

change_extension()
{
	pick off on on
	insist ip netns exec "$1" ipoibctl set ib0 extension "$picked"
}

change_mtu()
{
	pick 1500 2044 9000 65520
	if ((picked > 2044)); then
		insist ip netns exec "$1" \
			sh -ec "cd /sys/class/net/ib0; echo connected >mode; echo $picked >mtu"
	else
		insist ip -n "$1" link set ib0 mtu "$picked"
	fi
}

change_rings()
{
	insist ip netns exec "$1" ethtool -G ib0 rx $((128 << RANDOM % 2)) \
		tx $((128 << RANDOM % 3)) rx-jumbo $((128 << RANDOM % 2))
}

change_queues()
{
	insist ip netns exec "$1" ethtool -L ib0 combined $((RANDOM % 2 + 1))
}

# ---- The storm ----

# lane NUMBER COUNT LONGEST_GAP EVENT...: the gap is in tenths of a second.
lane()
{
	local n event gap

	RANDOM=$((SEED + $1))
	for ((n = 0; n < $2; n++)); do
		gap=$((RANDOM % $3 * KTAP_SLOWDOWN))
		nap $((gap / 10)).$((gap % 10))
		pick "${@:4}"
		event=$picked
		pick "${HOSTS[@]}"
		echo "$event $picked" >>"$KTAP_TMP/events"
		# On the console, but not in the way, it says what led up to a report.
		echo "<6>stress: lane $1: $event $picked" >/dev/kmsg
		"$event" "$picked"
	done
}

# storm FIRST COUNT
storm()
{
	local fabric=$(($2 / 10)) existence=$(($2 / 16)) settings pid
	local -a lanes=()

	settings=$(($2 - fabric - existence))
	lane $(($1 * 4)) $((settings / 2)) 4 "${SETTINGS[@]}" &
	lanes+=($!)
	lane $(($1 * 4 + 1)) $((settings - settings / 2)) 4 "${SETTINGS[@]}" &
	lanes+=($!)
	lane $(($1 * 4 + 2)) $fabric 30 "${FABRIC[@]}" &
	lanes+=($!)
	lane $(($1 * 4 + 3)) $existence 40 "${EXISTENCE[@]}" &
	lanes+=($!)
	for pid in "${lanes[@]}"; do
		defer stop "$pid"
	done
	for pid in "${lanes[@]}"; do
		wait "$pid" || fail "an event failed: $(cat "$KTAP_TMP"/refusal.* | uniq | tail)"
	done
}

# weather_storms CHECK...: after each round, the flows resume and CHECK passes.
weather_storms()
{
	local first

	for ((first = 0; first < EVENTS; first += ROUND)); do
		scoped storm $first $((EVENTS - first < ROUND ? EVENTS - first : ROUND))
		calm
		flows_advance 60
		"$@"
	done
	expect_eq "$(wc -l <"$KTAP_TMP/events")" "$EVENTS" "the number of events"
	flows_sum
	note "$(cut -d ' ' -f 1 "$KTAP_TMP/events" | sort | uniq -c | xargs)"
	note "$flows_whole transfers of $((flows_bytes >> 20)) MiB intact, $flows_broken cut short"
}
