# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the measurements on both fabrics share. Each prints SAMPLES numbers.

# measure_each SAMPLES 'FUNCTION ARGUMENT...'...: prints "FUNCTION ARGUMENT... = NUMBER..."
measure_each()
{
	local measurement numbers

	SAMPLES=$1
	for measurement in "${@:2}"; do
		# shellcheck disable=SC2086 # a command and its arguments
		numbers=$(scoped $measurement)
		echo "$measurement = ${numbers//$'\n'/ }"
	done
}

# receive_rates ADDRESS SECONDS [PREFIX...]: Mbit/s from the iperf3 server there, for
# each interval of SECONDS. The first two, while TCP's buffers grow, are left out.
receive_rates()
{
	local line seen=0

	while ((seen < SAMPLES + 2)); do
		read -r line || fail "iperf3 ended early"
		[[ $line =~ ([0-9.]+)\ Mbits/sec ]] || continue
		((seen++ < 2)) || echo "${BASH_REMATCH[1]}"
	done < <(exec "${@:3}" iperf3 --client "$1" --reverse --time 0 --interval "$2" \
		--format m --forceflush)
	kill -KILL $!
}
