#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 7200
#
# The kernel's tests of multicast in bridges.

# shellcheck source=tests/kernel/lib/forwarding.sh
. "${0%/*}/lib/forwarding.sh"

run_selftests bridge_igmp 'bridge_m*' bridge_vlan_mcast
