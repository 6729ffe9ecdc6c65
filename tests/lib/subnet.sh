# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A software InfiniBand subnet in this machine: see Documentation/test-subnet.md.
#
#	host a		host b		...	OpenSM		standby OpenSM
#	swib0		swib1			swib10		swib11
#	  |		  |			  |		  |
#	  +---------------+------ switch ---------+---------------+
#
# A host is a network namespace whose ib0 belongs to a DRIVER: "ours", "ib" (our
# InfiniBand face) or "stock". With FACE=infiniband, "ours" is that face too.
# A PORT is an adapter's number, or ADAPTER/PORT. Test cases run in subshells,
# so all state is kept in files.

# shellcheck source=tests/lib/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

SWIB=/sys/kernel/debug/swib
SUBNET_DIR=/run/subnet
SM_MASTER=10
SM_STANDBY=11
# shellcheck disable=SC2034 # for the tests
FOREVER=4000000000
: "${SUBNET_PARTITIONS:=Default=0x7fff, ipoib : ALL=full;}"

# ---- The subnet ----

# subnet_up VARIANT...: one adapter for each, such as "plain" or "nosrq,sge=4", and OpenSM.
subnet_up()
{
	subnet_load "$@"
	sm_start
}

# subnet_load VARIANT...: the same without OpenSM.
subnet_load()
{
	local index=0 variant

	require_commands opensm
	[[ -e $SWIB_KO ]] || skip "$SWIB_KO is not built"
	[[ -d /sys/module/ib_umad ]] || modprobe ib_umad
	insmod "$SWIB_KO"
	defer subnet_remove
	[[ -d $SWIB ]] || mount -t debugfs debugfs "${SWIB%/*}"
	mkdir -p "$SUBNET_DIR"/{hosts,sm$SM_MASTER,sm$SM_STANDBY}
	for variant; do
		adapter_add $((index++)) "$variant"
	done
	sm_set_partitions "$SUBNET_PARTITIONS"
	sm_set_lids 0
}

# The managers go last: without them, leaving a group takes a time-out.
subnet_dismantle()
{
	local path

	for path in "$SUBNET_DIR"/hosts/*; do
		[[ ! -e $path ]] || host_del "${path##*/}"
	done
	driver_unload ours
	driver_unload stock
	sm_stop $SM_MASTER
	sm_stop $SM_STANDBY
	for path in "$SWIB"/swib*; do
		[[ ! -e $path ]] || adapter_remove "${path##*swib}"
	done
}

subnet_remove()
{
	[[ -d $SWIB ]] || return 0
	subnet_dismantle
	rmmod swib
	rm -rf "$SUBNET_DIR"
}

# Take it all down, and fail if anything leaked or broke a rule of the verbs.
subnet_down()
{
	local leaks

	subnet_dismantle
	subnet_check
	read -r leaks <"$SWIB/leaks"
	expect_eq "$leaks" 0 "the number of leaked objects"
	subnet_remove
}

# Fail if a rule of the verbs was broken since the last check.
subnet_check()
{
	local violations

	read -r violations <"$SWIB/violations"
	((violations)) || return 0
	echo 0 >"$SWIB/violations"
	dmesg | grep 'swib.*violation' | tail >&2
	fail "$violations violations of the verbs' rules"
}

# For on_failure.
subnet_dump()
{
	local path

	grep -rv '^0$' "$SWIB"/swib?/counters | awk -F / '
		{ line[$6] = line[$6] " " $8 } END { for (name in line) print name line[name] }'
	for path in "$SUBNET_DIR"/hosts/*; do
		[[ -e $path ]] || continue
		echo "host ${path##*/}: $(<"$path")"
		ip -n "${path##*/}" -brief -batch - <<<$'link show ib0\nneighbour' | sed 20q
		in_host "${path##*/}" ethtool -S ib0 | awk 'NR > 1 && $2 { printf "%s%s ", $1, $2 }'
		echo
	done
	dmesg | tail -n 8
}

# ---- Adapters and ports ----

# adapter_add INDEX [VARIANT]
adapter_add()
{
	echo "$1,${2:-plain}" >"$SWIB/add"
}

# adapter_plug INDEX VARIANT: under a running manager, until this case ends.
adapter_plug()
{
	adapter_add "$@"
	defer adapter_remove "$1"
	# OpenSM ignores a switch whose links keep changing.
	sm_sweep
}

# card_for_stock VARIANT: the same, unless stock cannot run on it. Stock never meets
# an E810, and needs more scatter entries and a QP that it can reuse. An engine is kept for it.
card_for_stock()
{
	if card_has_engine "$1"; then
		echo "$1,enhanced=stock"
	else
		echo "${1/e810/plain}"
	fi
}

# card_for_ours VARIANT: the same, but stock cannot take its engine.
card_for_ours()
{
	if card_has_engine "$1"; then
		echo "$1,enhanced=ours"
	else
		echo "$1"
	fi
}

card_has_engine()
{
	[[ $1 =~ enhanced|connectx6 ]]
}

adapter_remove()
{
	echo "$1" >"$SWIB/remove"
}

# adapter_counter INDEX NAME
adapter_counter()
{
	echo "$(<"$SWIB/swib$1/counters/$2")"
}

# adapter_counter_is INDEX NAME OPERATOR VALUE, such as: 0 rc_qps -eq 2
adapter_counter_is()
{
	local value

	read -r value <"$SWIB/swib$1/counters/$2"
	test "$value" "$3" "$4"
}

# adapter_zero INDEX NAME...
adapter_zero()
{
	local name

	for name in "${@:2}"; do
		echo 0 >"$SWIB/swib$1/counters/$name"
	done
}

# adapter_fault INDEX FAULT VALUE...: until this case ends, or until it is set to 0.
adapter_fault()
{
	echo "${*:3}" >"$SWIB/swib$1/$2"
	defer adapter_mend "$1" "$2"
}

adapter_mend()
{
	local off=0

	[[ $2 != fail ]] || off="any 0"
	[[ ! -d $SWIB/swib$1 ]] || echo "$off" >"$SWIB/swib$1/$2"
}

# Sets port_adapter, port_number, and the port's folders port_sysfs and port_debugfs.
port_find()
{
	port_adapter=${1%/*}
	port_number=1
	[[ $1 != */* ]] || port_number=${1#*/}
	port_sysfs=/sys/class/infiniband/swib$port_adapter/ports/$port_number
	port_debugfs=$SWIB/swib$port_adapter/port$port_number
}

# port_link PORT up|down: plug or pull its cable.
port_link()
{
	local -A value=([up]=1 [down]=0)

	port_find "$1"
	echo "${value[$2]}" >"$port_debugfs/link"
}

port_is_active()
{
	port_find "$1"
	[[ $(<"$port_sysfs/state") == *ACTIVE ]]
}

port_has_pkey()
{
	local path

	port_find "$1"
	for path in "$port_sysfs"/pkeys/*; do
		[[ $(<"$path") != "$2" ]] || return 0
	done
	return 1
}

port_lid()
{
	port_find "$1"
	echo $(($(<"$port_sysfs/lid")))
}

port_gid()
{
	port_find "$1"
	echo "$(<"$port_sysfs/gids/0")"
}

port_guid()
{
	port_find "$1"
	printf '0x00005eef100000%x%x\n' "$port_adapter" "$port_number"
}

# port_inject PORT: deliver the datagrams on standard input to it, one a line:
#	SLID SQPN DQPN PKEY QKEY SGID|- DGID|- HEX|-
port_inject()
{
	port_find "$1"
	cat >"$port_debugfs/inject"
}

# ---- The subnet manager ----

# sm_start [-a ADAPTER] ['OPTION VALUE']...: lines of opensm.conf, such as 'lmc 2'.
# It returns when the subnet is up or, if there is a master already, when it stands by.
sm_start()
{
	local adapter=$SM_MASTER dir

	if [[ ${1-} == -a ]]; then
		adapter=$2
		shift 2
	fi
	dir=$SUBNET_DIR/sm$adapter
	# The smallest adapter, because each driver sets up an interface on it too.
	[[ -d $SWIB/swib$adapter ]] || adapter_add "$adapter" sge=2

	: >"$dir/log"
	printf '%s\n' "guid $(port_guid "$adapter")" "log_file $dir/log" "force_log_flush TRUE" \
		"partition_config_file $SUBNET_DIR/partitions" "dump_files_dir $dir" \
		"single_thread TRUE" "max_wire_smps 32" "sweep_interval 0" \
		"transaction_timeout $((2000 * KTAP_SLOWDOWN))" "max_msg_fifo_timeout 0" \
		"sminfo_polling_timeout 500" "polling_retry_number 2" "$@" >"$dir/conf"
	OSM_CACHE_DIR=$dir opensm -F "$dir/conf" >"$dir/output" 2>&1 </dev/null &
	echo $! >"$dir/pid"
	disown $!
	wait_for 60 sm_logged 'SUBNET UP|Entering STANDBY' "$adapter"
}

# sm_logged REGEX [ADAPTER]
sm_logged()
{
	[[ $(<"$SUBNET_DIR/sm${2:-$SM_MASTER}/log") =~ $1 ]]
}

# sm_stop [ADAPTER]: as if its machine had crashed.
sm_stop()
{
	local file=$SUBNET_DIR/sm${1:-$SM_MASTER}/pid pid

	[[ -s $file ]] || return 0
	read -r pid <"$file"
	: >"$file"
	kill -KILL "$pid"
	wait_for 20 test ! -e "/proc/$pid"
}

# Make the running managers read the partitions again and sweep. It does not wait.
sm_sweep()
{
	local file

	for file in "$SUBNET_DIR"/sm*/pid; do
		[[ ! -s $file ]] || kill -HUP "$(<"$file")"
	done
}

# sm_set_partitions TEXT: in the syntax of OpenSM's partitions.conf. Wait with port_has_pkey.
sm_set_partitions()
{
	echo "$1" >"$SUBNET_DIR/partitions"
	sm_sweep
}

# sm_set_lids SHIFT [LMC]: the LIDs that the next manager to start gives out.
# Each step of SHIFT gives every adapter the LIDs of the next one.
sm_set_lids()
{
	local adapter port lid table='' line

	for ((adapter = 0; adapter <= SM_STANDBY; adapter++)); do
		for port in 1 2; do
			lid=$((((adapter + $1) % (SM_STANDBY + 1) * 2 + port) * 8))
			printf -v line '0x00005eef100000%x%x 0x%04x 0x%04x\n\n' \
				"$adapter" "$port" "$lid" $((lid + (1 << ${2:-0}) - 1))
			table+=$line
		done
	done
	for adapter in $SM_MASTER $SM_STANDBY; do
		printf %s "$table" >"$SUBNET_DIR/sm$adapter/guid2lid"
	done
}

# ---- Drivers and hosts ----

# Stock and the InfiniBand face refuse each other, as both want the link type "ipoib". But all
# hosts share one kernel here. So this prints the name of a copy of ours that wants "ipoiB".
copy_for_beside_stock()
{
	local copy=/run/ipoib_eth-beside-stock.ko

	if [[ ! $copy -nt $IPOIB_KO ]]; then
		objcopy --strip-debug "$IPOIB_KO" $copy
		LC_ALL=C sed -i 's/\bipoib\x00/ipoiB\x00/' $copy
	fi
	echo $copy
}

is_infiniband_face()
{
	[[ $1 == ib || ($1 == ours && ${FACE-} == infiniband) ]]
}

# driver_load DRIVER [PARAMETER...]: host_add does it if need be. "ib" loads both faces, so
# it comes before "ours", and before "stock" too if RDMA CM is to ask us at all.
driver_load()
{
	case $1 in
	ours | ib)
		if [[ -d /sys/module/ipoib_eth ]]; then
			return
		elif is_infiniband_face "$1"; then
			IPOIB_KO=$(copy_for_beside_stock) load_driver 'ifname=ours%d' face=both "${@:2}"
		else
			load_driver 'ifname=ours%d' "${@:2}"
		fi
		;;
	stock) [[ -d /sys/module/ib_ipoib ]] || modprobe ib_ipoib "${@:2}" ;;
	*) fail "no driver is called $1" ;;
	esac
}

# Its hosts lose their ib0. host_attach gives them a new one.
driver_unload()
{
	case $1 in
	ours | ib) unload_driver ;;
	stock) [[ ! -d /sys/module/ib_ipoib ]] || stock_unload ;;
	esac
}

# Stock closes connections in the background, for 5 s if a send is unanswered, and
# its unloading does not wait for that: it would destroy CQs that are still in use.
stock_unload()
{
	local path

	for path in "$SUBNET_DIR"/hosts/*; do
		[[ ! -e $path || $(<"$path") != stock* ]] || host_detach "${path##*/}"
	done
	wait_for 60 not prints $'type RC [^\n]*\\[ib_ipoib]' rdma resource show qp
	rmmod ib_ipoib
}

# in_host HOST COMMAND...: quicker than "ip netns exec", but /sys stays the machine's.
in_host()
{
	nsenter --net="/run/netns/$1" "${@:2}"
}

# Prints true or false. The InfiniBand face has stock's driver name too, but more counters.
is_stocks()
{
	if prints conn_opened ethtool -S "$1"; then echo false; else echo true; fi
}

# Sets interface to the name that DRIVER's interface on PORT has before a host takes it.
interface_find()
{
	local path type=1 stock=false

	port_find "$2"
	[[ $1 != stock ]] || type=32 stock=true
	! is_infiniband_face "$1" || type=32
	for path in "/sys/class/infiniband/swib$port_adapter"/{device/,}net/*; do
		interface=${path##*/}
		if [[ -e $path && $(<"$path/type") == "$type" &&
		      $(<"$path/dev_port") == $((port_number - 1)) ]] &&
		   { ((type == 1)) || [[ $(is_stocks "$interface") == "$stock" ]]; }; then
			return
		fi
	done
	((type == 1)) || return
	for path in /sys/class/net/ours*; do
		interface=${path##*/}
		[[ -e $path ]] || break
		prints "bus-info: swib$port_adapter/$port_number" ethtool -i "$interface" && return
	done
	return 1
}

# host_add HOST DRIVER PORT [N]: with N, ib0 is up as 192.0.2.N and 2001:db8::N.
# It lasts until this case ends or, from setup, until the file does. See host_wait.
host_add()
{
	ip netns add "$1"
	echo "${*:2}" >"$SUBNET_DIR/hosts/$1"
	defer host_del "$1"
	host_attach "$1"
}

# host_attach HOST [DRIVER]: give it an ib0 again, after a reload or host_detach.
host_attach()
{
	local driver port n interface

	read -r driver port n <"$SUBNET_DIR/hosts/$1"
	driver=${2:-$driver}
	echo "$driver $port $n" >"$SUBNET_DIR/hosts/$1"
	driver_load "$driver"
	wait_for 10 interface_find "$driver" "$port"
	ip link set "$interface" netns "$1" name ib0
	ip -n "$1" -batch - <<-EOF
		link set lo up
		${n:+address add 192.0.2.$n/24 dev ib0}
		${n:+${HAS_IPV6:+address add 2001:db8::$n/64 dev ib0 nodad}}
		${n:+link set ib0 up}
	EOF
}

# host_detach HOST: hand its ib0 back. It goes down, and keeps its settings.
host_detach()
{
	local driver port n

	read -r driver port n <"$SUBNET_DIR/hosts/$1"
	ip -n "$1" -force -batch - 2>/dev/null <<-EOF || :
		link set ib0 down
		link set ib0 netns $$ name ${driver}_${port/\//_}
	EOF
}

host_del()
{
	[[ -e $SUBNET_DIR/hosts/$1 ]] || return 0
	host_detach "$1"
	ip netns del "$1"
	rm "$SUBNET_DIR/hosts/$1"
}

# host_wait HOST...: until each has carrier.
host_wait()
{
	local host

	for host; do
		wait_for 30 has_carrier -n "$host" ib0
	done
}

# host_mode HOST datagram|connected [MTU]. Stock raises its MTU by itself when connected.
host_mode()
{
	ip netns exec "$1" sh -ec "cd /sys/class/net/ib0; echo $2 >mode; ${3:+echo $3 >mtu}"
}

# host_get HOST FILE: a file of ib0's in sysfs, such as mtu or statistics/rx_errors.
host_get()
{
	ip netns exec "$1" cat "/sys/class/net/ib0/$2"
}

# host_qpn HOST: its UD QPN, as a number.
host_qpn()
{
	local said

	if [[ $(<"$SUBNET_DIR/hosts/$1") == stock* ]]; then
		said=$(host_get "$1" address)
		echo $((16#${said:3:2}${said:6:2}${said:9:2}))
	else
		said=$(in_host "$1" ipoibctl --json status ib0)
		[[ $said =~ \"qpn\":\ *([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
	fi
}

# A soft-RoCE port on the Ethernet device "below", which has no address, until this case
# ends. Sets interface to ours on it. That stays in the first namespace, as soft-RoCE does.
roce_port_add()
{
	load_rxe
	modprobe veth
	ip link add below type veth peer name cable
	defer ip link del below
	echo 1 >/proc/sys/net/ipv6/conf/below/disable_ipv6
	ip link set below up
	ip link set cable up
	rdma link add rxe0 type rxe netdev below
	defer rdma link delete rxe0
	wait_for 10 prints '"interface":"([^"]+)","device":"rxe0"' bash -c 'ipoibctl -j status || :'
	interface=${BASH_REMATCH[1]}
}

# ---- Captures ----

# capture_start [MEBIBYTES]: of every packet on the subnet.
capture_start()
{
	echo $((${1:-8} << 20)) >"$SWIB/capture"
}

# It leaves the capture in $SUBNET_DIR/capture.pcap.
capture_stop()
{
	echo 0 >"$SWIB/capture"
	cat "$SWIB/capture.pcap" >"$SUBNET_DIR/capture.pcap"
	expect_eq "$(<"$SWIB/capture_missed")" 0 "the number of packets that the capture missed"
}

# capture_fields FILTER FIELD...: a line for each packet, tab-separated. tshark starts
# slowly in an emulated guest, so ask for everything at once.
capture_fields()
{
	local filter=$1
	shift

	tshark -n -r "$SUBNET_DIR/capture.pcap" -Y "$filter" -T fields "${@/#/-e}" \
		2>"$SUBNET_DIR/tshark.log" || fail "tshark: $(<"$SUBNET_DIR/tshark.log")"
}
