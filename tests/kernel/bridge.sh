#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 7200
#
# The kernel's tests of bridges, VLANs and the MTU.

# shellcheck source=tests/kernel/lib/forwarding.sh
. "${0%/*}/lib/forwarding.sh"

run_selftests 'bridge_[lfps]*' 'bridge_vlan_*aware' min_max_mtu no_forwarding
