# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# ipoibctl on the hosts of a test subnet, and the devices that an administrator stacks there.

# shellcheck source=tests/lib/traffic.sh
. "${BASH_SOURCE[0]%/*}/traffic.sh"

# ctl HOST ARGUMENT...
ctl()
{
	in_host "$1" ipoibctl "${@:2}"
}

# member JSON KEY: the first value of that name. jq takes a second to start in a guest.
member()
{
	[[ $1 =~ \"$2\":\"?([^\",}]*) ]] || fail "no $2 in $1"
	echo "${BASH_REMATCH[1]}"
}

# status_shows HOST REGEX [ARGUMENT...]: whether the link is up or not.
status_shows()
{
	[[ $(ctl "$1" status "${@:3}" 2>&1 || :) =~ $2 ]]
}

# link_is HOST VLAN REASON
link_is()
{
	status_shows "$1" "\"reason\":\"$3\"" ib0 --json --vlan "$2"
}

# reaches NAMESPACE ADDRESS [PING_OPTION...]
reaches()
{
	in_host "$1" ping -nq -c 1 -W "0.$((KTAP_SLOWDOWN < 3 ? KTAP_SLOWDOWN * 3 : 9))" "${@:3}" \
		"$2" >/dev/null 2>&1
}

# device_add HOST NAME ARGUMENT...: "ip link add", until this case ends.
device_add()
{
	ip -n "$1" link add name "$2" "${@:3}"
	defer ip -n "$1" link del "$2"
}

# device_up NAMESPACE DEVICE [ADDRESS...]
device_up()
{
	local address script=''

	for address in "${@:3}"; do
		[[ $address != *:* ]] || address+=' nodad'
		script+="address add $address dev $2"$'\n'
	done
	ip -n "$1" -batch - <<<"${script}link set $2 up"
}

# tenant_add NAME HOST 'LINK ARGUMENTS' ADDRESS...: a namespace whose eth0 hangs on HOST.
tenant_add()
{
	ip netns add "$1"
	defer ip netns del "$1"
	# shellcheck disable=SC2086 # several words
	ip -n "$2" link add name eth0 netns "$1" $3
	defer ip -n "$1" link del eth0
	device_up "$1" eth0 "${@:4}"
}

# bridged_tenant_add NAME HOST MAC ADDRESS...: on HOST's br0, by a port called NAME.
bridged_tenant_add()
{
	tenant_add "$1" "$2" "address $3 type veth peer name $1 netns $2" "${@:4}"
	ip -n "$2" link set dev "$1" master br0 up
}

# host_add_port HOST NAME DRIVER PORT: a further interface, until this case ends.
host_add_port()
{
	local interface

	driver_load "$3"
	wait_for 10 interface_find "$3" "$4"
	ip link set "$interface" netns "$1" name "$2"
	defer ip -n "$1" link set dev "$2" netns $$ name "$interface"
}

# For on_failure.
ctl_dump()
{
	local path command

	subnet_dump
	for path in "$SUBNET_DIR"/hosts/*; do
		[[ -e $path && $(<"$path") != stock* ]] || continue
		for command in status peers 'guest list --all'; do
			# shellcheck disable=SC2086 # several words
			ctl "${path##*/}" $command | head -n 15
		done
	done
}
