# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the measurements share. Each prints its samples, as NUMBER or as FIGURE:NUMBER.

PATH=$PATH:$TESTS_DIR/../build/bench

# measure_each SAMPLES 'FUNCTION ARGUMENT...'...: prints "FUNCTION ARGUMENT... = NUMBER..."
# One that fails does not stop the others.
measure_each()
{
	local measurement numbers status=0

	SAMPLES=$1
	for measurement in "${@:2}"; do
		# In the background, since bash ignores failures inside a command whose status is tested.
		# shellcheck disable=SC2086 # a command and its arguments
		scoped $measurement >/run/samples &
		if wait $!; then
			numbers=$(</run/samples)
			echo "$measurement = ${numbers//$'\n'/ }"
		else
			echo "FAILED: $measurement" >&2
			status=1
		fi
	done
	return $status
}

# profiled COMMAND...: with PROFILE=1, leaves the profile of what it has metered for bench.py.
profiled()
{
	[[ ! ${PROFILE-} ]] || echo >"$SWIB/profile"
	"$@"
	[[ ! ${PROFILE-} ]] || cat "$SWIB/profile" >"$LAB_RESULTS/$measurement.profile"
}

namespace_add()
{
	ip netns add "$1"
	defer ip netns del "$1"
}

# reaches HOST ADDRESS
reaches()
{
	in_host "$1" ping -nq -c 1 -W 1 "$2" >/dev/null
}

# receive_rate ADDRESS SECONDS [PREFIX...]: Mbit/s on a new connection from the iperf3 server
# there, in its third interval of SECONDS. In the first two, TCP's buffers grow.
receive_rate()
{
	local line seen=0

	while ((seen < 3)); do
		read -r line || fail "iperf3 ended early"
		[[ $line =~ ([0-9]+)[0-9.]*\ Mbits/sec ]] || continue
		((++seen < 3)) || echo "${BASH_REMATCH[1]}"
	done < <(exec "${@:3}" iperf3 --client "$1" --reverse --time 0 --interval "$2" \
		--format m --forceflush)
	kill -KILL $!
}

median()
{
	printf '%s\n' "$@" | sort -n |
		awk '{ n[NR] = $1 } END { print int((n[int((NR + 1) / 2)] + n[int(NR / 2) + 1]) / 2) }'
}

# halves_agree NUMBER...: the medians of the earlier and the later half, within 5%.
halves_agree()
{
	local early late

	early=$(median "${@:1:$# / 2}")
	late=$(median "${@:$# / 2 + 1}")
	((early * 100 <= late * 105 && late * 100 <= early * 105))
}

# until_repeatable COMMAND...: prints what each run of it prints. Connections settle at
# different rates, so it goes on past SAMPLES until the result repeats, or to five times as many.
until_repeatable()
{
	local rates=()

	while ((${#rates[@]} < SAMPLES || ${#rates[@]} < 2)) || ! halves_agree "${rates[@]}"; do
		if ((${#rates[@]} >= 5 * SAMPLES)); then
			echo "the samples do not repeat within 5%" >&2
			break
		fi
		rates+=("$(scoped "$@")")
	done
	printf '%s\n' "${rates[@]}"
}
