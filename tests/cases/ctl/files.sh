#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What ipoibctl does without the driver: guest files, usage and completion.

# shellcheck source=tests/lib/common.sh
. "${0%/*}/../../lib/common.sh"

IP=192.0.2.10
MAC=02:00:00:00:0a:0b
ONE="$IP/32 $MAC"

# The file is given as a format of printf.
parse()
{
	# shellcheck disable=SC2059
	printf "$1" >"$KTAP_TMP/guests"
	ipoibctl guest load --check "$KTAP_TMP/guests"
}

expect_parsed()
{
	expect_eq "$(parse "$1")" "$2" "the reading of '$1'"
}

fields_come_in_either_order_with_any_separator()
{
	expect_parsed "$IP $MAC\n$MAC\t$IP\n$IP,$MAC,\n $MAC ; $IP\n\"$IP\",\"$MAC\"" "$ONE"
}

macs_come_in_every_notation()
{
	local mac text=''

	for mac in 02:00:00:00:0A:0B 02-00-00-00-0a-0b 0200.0000.0A0b 02.00.00.00.0a.0b \
		2:0:0:0:a:b 020000000a0b; do
		text+="$IP $mac\n$mac $IP\n"
	done
	expect_parsed "$text" "$ONE"
}

prefixes_of_both_families_are_read()
{
	expect_parsed "2001:DB8::5 $MAC\n$MAC 2001:db8:1::/48\ndefault via $IP\n192.0.2.0/25 $MAC" \
		"0.0.0.0/0 via $IP
192.0.2.0/25 $MAC
2001:db8::5/128 $MAC
2001:db8:1::/48 $MAC"
}

comments_headers_and_empty_rows_are_skipped()
{
	expect_parsed "# guests\n\nIP address;MAC address\n;;\n$IP $MAC # web\n\n" "$ONE"
	expect_parsed "Our guests\nipv4,hwaddr\n$IP,$MAC\n" "$ONE"
	expect_parsed "" ""
}

windows_encodings_are_read()
{
	local utf16='\xff\xfe' line="$IP $MAC" i

	expect_parsed "\xef\xbb\xbf$IP,$MAC\r\n\r\n" "$ONE"
	expect_parsed "ip,mac\r$IP\xc2\xa0$MAC\r" "$ONE"
	for ((i = 0; i < ${#line}; i++)); do
		utf16+="${line:i:1}\\x00"
	done
	expect_parsed "$utf16\r\x00\n\x00" "$ONE"
}

bad_line_is_named_by_number_and_cause()
{
	local line cause

	while IFS='|' read -r line cause; do
		expect_refusal "line 3: .*$cause.*nothing was loaded" parse "$IP $MAC\r\n\r\n$line\r\n"
	done <<-EOF
		192.0.2.300 $MAC|'192.0.2.300' is not an IP address
		$MAC web.example|'web.example' is not an IP address
		192.0.2.11 02:00:00:00:0a|is not a MAC
		02:00:00:00:0a:zz 192.0.2.11|'02:00:00:00:0a:zz' is not a MAC
		192.0.2.11 01:00:5e:00:00:01|not a unicast MAC
		ff02::1 $MAC|not a unicast address
		192.0.2.0/33 $MAC|longer than the address
		192.0.2.11/24 $MAC|host bits
		192.0.2.11|needs an IP address and a MAC
		192.0.2.11 $MAC 5|one field too many
		192.0.2.11\\x00 $MAC|'192.0.2.11\\?' is not an IP address
		$IP 02:00:00:00:00:01|bound differently on line 1
	EOF
}

bad_first_line_is_not_taken_for_a_header()
{
	expect_refusal 'line 1: ' parse "192.0.2.300 02:00:00:00:00:zz\n$IP $MAC\n"
	expect_refusal 'line 1: ' parse "some words\n$IP $MAC\n"
	expect_refusal 'line 1: ' parse "some words\n"
}

file_over_64_mib_is_refused()
{
	local file=$KTAP_TMP/large

	printf '%s\n#' "$IP $MAC" >"$file"
	truncate -s 64M "$file"
	expect_eq "$(ipoibctl guest load --check "$file")" "$ONE"
	truncate -s +1 "$file"
	expect_refusal 'larger than 64 MiB' ipoibctl guest load --check "$file"
	expect_refusal 'larger than 64 MiB' ipoibctl guest load --check - <"$file"
}

unreadable_file_is_named()
{
	expect_refusal 'absent: No such file' ipoibctl guest load --check "$KTAP_TMP/absent"
	expect_refusal 'Is a directory' ipoibctl guest load --check "$KTAP_TMP"
}

usage_mistakes_exit_2_and_say_what_is_wrong()
{
	local words cause said status

	while IFS='|' read -r words cause; do
		status=0
		# shellcheck disable=SC2086 # several words
		said=$(ipoibctl $words 2>&1) || status=$?
		expect_eq "$status" 2 "the exit status of '$words'"
		expect_match "$said" "$cause"
	done <<-EOF
		|Usage:
		frobnicate|unknown command 'frobnicate'
		guest frobnicate|unknown command 'guest frobnicate'
		peers --frobnicate|unknown option '--frobnicate'
		peers --all|--all does not go with
		peers --vlan|--vlan needs a value
		peers --vlan 4095|0 to 4094
		set mode|mode needs a value
		set mode fast|datagram or connected
		set speed 5|unknown setting 'speed'
		set ageing 0|1 to 86400
		set pkey 8005|0x0001 to
		vlan 5 pkey 0x8000|0x0001 to
		guest add $IP|takes IP
		guest add $IP ff:ff:ff:ff:ff:ff|not a unicast MAC
		resolve web.example|not an IP address
		resolve $IP --timeout soon|--timeout takes
	EOF
}

missing_driver_is_explained()
{
	unload_driver
	expect_refusal 'modprobe ipoib_eth' ipoibctl status
}

completions()
{
	local -a COMP_WORDS=(ipoibctl "$@") COMPREPLY
	local COMP_CWORD=$#

	_ipoibctl
	echo "${COMPREPLY[*]}"
}

help_manual_and_completion_cover_the_same_commands()
{
	local help manual command

	# shellcheck source=tools/completion.bash
	. "$TESTS_DIR/../tools/completion.bash"
	help=$(ipoibctl --help)
	manual=$(<"$TESTS_DIR/../tools/ipoibctl.8")
	for command in $(completions ''); do
		expect_match "$help" $'\n'"  $command "
		expect_match "$manual" "\\\\fB$command"
	done
	expect_eq "$(completions '')" "$(awk '/^  [a-z]/ && !seen[$1]++ { print $1 }' <<<"$help" | xargs)"
	expect_eq "$(completions --vlan 5 guest fl)" flush
	expect_eq "$(completions set ib0 mode d)" datagram
	expect_eq "$(completions resolve --t)" --timeout
}

ktap_run \
	fields_come_in_either_order_with_any_separator \
	macs_come_in_every_notation \
	prefixes_of_both_families_are_read \
	comments_headers_and_empty_rows_are_skipped \
	windows_encodings_are_read \
	bad_line_is_named_by_number_and_cause \
	bad_first_line_is_not_taken_for_a_header \
	file_over_64_mib_is_refused \
	unreadable_file_is_named \
	usage_mistakes_exit_2_and_say_what_is_wrong \
	missing_driver_is_explained \
	help_manual_and_completion_cover_the_same_commands
