#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
#
# OpenSM gives the storage partition its own service level, and each face's packets carry it.

# shellcheck source=tests/lib/rdma.sh
. "${0%/*}/../../lib/rdma.sh"
# shellcheck source=tests/lib/manual.sh
. "${0%/*}/../../lib/manual.sh"

RDMA_MIB=1
declare -A ADAPTER=([ib]=0 [ours]=1 [stock]=2)
DEFAULT=$((0xffff))
STORAGE=$((0x8005))
RC_SEND=4
UD_SEND=100

# Each host is named for its driver.
hosts_add()
{
	local host

	for host in ib ours stock; do
		host_add $host $host "${ADAPTER[$host]}" $((ADAPTER[$host] + 1))
	done
	host_wait ib ours stock
	follow_in ib storage-infiniband HERE=1
	follow_in ours storage-ethernet HERE=2
	# Stock's create_child would make it in the first namespace.
	device_add stock ib0.8005 link ib0 type ipoib pkey 0x8005
	device_up stock ib0.8005 198.51.100.3/24
}

# both_send_by_rc ADDRESS: of the host "ours".
both_send_by_rc()
{
	adapter_zero "${ADAPTER[ib]}" tx_rc
	adapter_zero "${ADAPTER[ours]}" tx_rc
	in_host ib ping -fq -c 20 "$1"
	adapter_counter_is "${ADAPTER[ib]}" tx_rc -ge 20 &&
		adapter_counter_is "${ADAPTER[ours]}" tx_rc -ge 20
}

# talk PREFIX: between all hosts, and by connections between the two faces.
talk()
{
	local host n

	for host in ib ours; do
		for n in 1 2 3; do
			wait_for 20 reaches $host "$1.$n"
		done
	done
	wait_for 20 both_send_by_rc "$1.2"
}

# One capture serves most cases, because tshark is slow to start.
setup()
{
	local -a options

	require_commands tshark
	modprobe 8021q
	SUBNET_PARTITIONS=$(recipe storage-partitions)
	mapfile -t options < <(recipe storage-qos)
	subnet_load plain plain plain
	sm_start "${options[@]}"
	rdma_setup
	hosts_add

	capture_start
	talk 192.0.2
	talk 198.51.100
	capture_stop
	capture_packets ip
}

# capture_packets NAME: a file with a line for each kind of packet, other than management.
capture_packets()
{
	capture_fields 'infiniband.bth.destqp > 1' infiniband.{lrh.slid,bth.p_key,bth.opcode,lrh.sl} |
		sort -u >"$KTAP_TMP/$1"
}

# levels NAME HOST PKEY OPCODE: the service levels of those packets.
levels()
{
	awk -v lid="$(port_lid "${ADAPTER[$2]}")" -v pkey="$3" -v opcode="$4" \
		'$1 == lid && $2 == pkey && $3 == opcode { print $4 }' "$KTAP_TMP/$1"
}

on_failure()
{
	cat "$KTAP_TMP"/{ip,nfs}
}

# Datagrams include multicast.
only_storage_has_level_1()
{
	local -A opcode=([datagrams]=$UD_SEND [connections]=$RC_SEND)

	expect_eq "$(levels ip "$1" $STORAGE "${opcode[$2]}")" 1 "the level of storage"
	expect_eq "$(levels ip "$1" $DEFAULT "${opcode[$2]}")" 0 "the level of other traffic"
}

# Stock is in datagram mode, so only NFS sends it anything on a connection.
nfs_over_rdma_has_level_1()
{
	nfs_serve stock
	capture_start
	expect_nfs ib "${ADAPTER[ib]}" 198.51.100.3
	capture_stop
	capture_packets nfs
	expect_eq "$(levels nfs ib $STORAGE $RC_SEND)" 1 "the level of requests"
	expect_eq "$(levels nfs stock $STORAGE $RC_SEND)" 1 "the level of replies"
}

resolve_shows_the_level()
{
	expect_eq "$(member "$(ctl ours --json resolve 198.51.100.3)" sl)" 1 "the level of storage"
	expect_eq "$(member "$(ctl ours --json resolve 192.0.2.3)" sl)" 0 "the level of other traffic"
}

ktap_run \
	"only_storage_has_level_1 "{"stock datagrams",{ib,ours}" "{datagrams,connections}} \
	nfs_over_rdma_has_level_1 \
	resolve_shows_the_level \
	subnet_down
