#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-part: slow
# lab-kernels: 6.1 6.12 7.3
#
# TCP in the tunnels that the debug kernel lacks. segments.sh has VXLAN.

# shellcheck source=tests/lib/offload.sh
. "${0%/*}/../../lib/offload.sh"

setup()
{
	hosts_up stock ext1 ext2:bounce
}

ktap_run \
	"tunnel_crosses_whole "{"4 6 geneve id 1","6 4 gretap","4 4 gre csum key 7"} \
	"tunnel_crosses_whole "{"4 4 ipip","6 4 sit","4 6 ip6tnl mode any encaplimit none"} \
	"tunnel_is_cut_for_stock "{"4 4 gre csum","4 4 ipip"} \
	nothing_leaked_or_broke_a_rule
