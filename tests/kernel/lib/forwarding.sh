# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs Linux's own forwarding selftests over two cables: pairs of our ports, and
# then veth pairs. Whatever passes on veth must pass on ours.
#
#	ours0 -- partition 0x7001 -- ours1	ours2 -- partition 0x7002 -- ours3
#
# With CONTROL=if-needed, veth runs only if something failed.

# shellcheck source=tests/lib/subnet.sh
. "${BASH_SOURCE[0]%/*}/../../lib/subnet.sh"

: "${SELFTESTS:?run this with \"make test-kernel\"}"

setup()
{
	require_commands jq mausezahn ncat smcrouted traceroute6
	SUBNET_PARTITIONS+="
		Left=0x7001, indx0, ipoib, defmember=full : $(port_guid 0), $(port_guid 1);
		Right=0x7002, indx0, ipoib, defmember=full : $(port_guid 2), $(port_guid 3);"
	subnet_up plain plain plain plain
	modprobe -a veth vrf 8021q bridge
}

# run_on veth|ours TEST: prints its verdicts. A namespace takes away whatever it leaves.
run_on()
{
	local n log=$LAB_RESULTS/$2.$1.log

	ip netns add ports
	defer ip netns del ports
	ip -n ports link set lo up
	if [[ $1 == veth ]]; then
		ip -n ports link add veth0 type veth peer name veth1
		ip -n ports link add veth2 type veth peer name veth3
	else
		driver_load ours ports=swib0/1,swib1/1,swib2/1,swib3/1
		defer driver_unload ours
		for n in 0 1 2 3; do
			ip link set "ours$n" netns ports
		done
	fi
	cd "$SELFTESTS/net/forwarding" || return
	# The tests leave programs behind, which a PID namespace ends.
	KSFT_MACHINE_SLOW=yes NETIF_CREATE=no ip netns exec ports unshare --pid --fork --mount-proc \
		timeout 1500 "./$2.sh" "$1"{0..3} >"$log" 2>&1 || :
	sed -n '/^TEST: /s/  */ /gp' "$log" | sed -E "s/$1([0-3])/port\\1/g"
}

passed()
{
	grep -F '[ OK ]' <<<"$1" | sort || :
}

passes_as_on_veth()
{
	local ours veth

	ours=$(scoped run_on ours "$1")
	if [[ ${CONTROL-} == if-needed && $ours && $(passed "$ours") == "$(sort <<<"$ours")" ]]; then
		note "$1: all $(wc -l <<<"$ours") pass"
		return
	fi
	veth=$(scoped run_on veth "$1")
	note "$1: of $(grep -c . <<<"$veth"), $(passed "$veth" | grep -c .) pass on veth" \
		"and $(passed "$ours" | grep -c .) on ours"
	[[ $veth ]] || note "$(tail -n 1 "$LAB_RESULTS/$1.veth.log")"
	not grep 'not installed' "$LAB_RESULTS/$1.veth.log"
	expect_eq "$(comm -23 <(passed "$veth") <(passed "$ours"))" '' "what passes only on veth"
}

# run_selftests GLOB...: those of them that need at most four ports.
run_selftests()
{
	local -a cases=()
	local glob path

	for glob; do
		for path in "$SELFTESTS"/net/forwarding/$glob.sh; do
			grep -qE '^(export )?NUM_NETIFS=[24]$' "$path" || continue
			path=${path##*/}
			cases+=("passes_as_on_veth ${path%.sh}")
		done
	done
	ktap_run "${cases[@]}"
}
