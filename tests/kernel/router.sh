#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 7200
#
# The kernel's tests of routers.

# shellcheck source=tests/kernel/lib/forwarding.sh
. "${0%/*}/lib/forwarding.sh"

run_selftests 'router*' ip6_forward_instats_vrf
