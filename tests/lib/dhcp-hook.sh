#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2154 # the clients set the variables
#
# Called by udhcpc and dhclient. Sets the address, and notes it in the file $EVENTS.

event=${reason:-$1}
address=${ip:-${new_ip_address:-$new_ip6_address}}
case $event in
bound | BOUND) ip address add "$address/24" dev "$interface" ;;
BOUND6) ip address add "$address/64" dev "$interface" ;;
esac
echo "$event $address" >>"$EVENTS"
