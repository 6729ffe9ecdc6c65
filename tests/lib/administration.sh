#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What an administrator does to ib_ipoib's ib0, and what each command answers. It needs
# the partitions 5 and 6. Only what belongs to one boot, such as a QPN, is left out.

net=/sys/class/net

say()
{
	local said status

	said=$(eval "$1" 2>/dev/null)
	status=$?
	echo "$1 -> $((status != 0)) ${said//$'\n'/ }"
}

# The words of "ip link" that are not the stack's own business.
link()
{
	ip -details -oneline link show dev "$1" |
		grep -oE '\b(BROADCAST|MULTICAST|UP|(max)?mtu [0-9]+|qlen [0-9]+|brd \S+)\b|ib0\S*|link/\S+|ipoib +pkey.*umcast +\S+' |
		xargs
}

address()
{
	cut -d : -f 1,5- "$net/$1/address"
}

has_carrier()
{
	for _ in {1..300}; do
		[[ $(<"$net/$1/carrier") != 1 ]] || return 0
		sleep 0.1
	done
	return 1
}

while read -r command <&3; do
	[[ ! $command ]] || say "$command"
done 3<<END
cat $net/ib0/{type,addr_len,broadcast,pkey,umcast,mode,dev_port,dev_id,mtu,tx_queue_len}
address ib0
basename \$(readlink $net/ib0/device)
ip link set ib0 address \$(cut -c -36 $net/ib0/address)00:00:00:00:00:00:00:00
ip link set ib0 address 80:ff:ff:fe:\$(cut -c 13-57 $net/ib0/address)99
ip link set ib0 up
has_carrier ib0
ip link set ib0 address \$(cut -c -57 $net/ib0/address)99
address ib0
cat $net/ib0/mtu
ip -6 -brief address show dev ib0 scope link | grep -o 'fe80\S*'
ip maddress show dev ib0 | grep -o '00:ff:ff:ff:ff:12:40\S*'

echo datagram >$net/ib0/mode
link ib0
ip link set ib0 mtu 4092
cat $net/ib0/mtu
ip link set ib0 mtu 9000
ip link set ib0 mtu 1500
cat $net/ib0/mtu
echo connected >$net/ib0/mode
cat $net/ib0/{mode,mtu}
ip link set ib0 mtu 9000
echo connected >$net/ib0/mode
cat $net/ib0/mtu
ip link set ib0 mtu 65521
echo nonsense >$net/ib0/mode
ip link set ib0 type ipoib mode datagram umcast 1
cat $net/ib0/{mode,mtu,umcast}
echo 0 >$net/ib0/umcast
link ib0

ip link add link ib0 name ib0.8005 type ipoib pkey 0x8005 mode connected
link ib0.8005
address ib0.8005
ip link set ib0.8005 up
has_carrier ib0.8005
link ib0.8005
ip link add link ib0 name ib0.same type ipoib mode datagram
link ib0.same
cmp -s $net/ib0{,.same}/address
ip link add link ib0 name ib0.again type ipoib pkey 5 mode datagram
link ib0.again
ip link add link ib0 name ib0.queues numtxqueues 64 numrxqueues 3 type ipoib pkey 6
ip link del ib0.queues
ip link add link ib0 name ib0.zero type ipoib pkey 0x8000
ip link add link ib0.8005 name ib0.deep type ipoib pkey 6
ip link add link lo name ib0.lo type ipoib pkey 6
ip link add name ib0.orphan type ipoib pkey 6
ip link add link ib0 name ib0.5 type vlan id 5

echo 0x8006 >$net/ib0/create_child
cat $net/ib0.8006/{parent,pkey,umcast,broadcast,dev_port}
test -e $net/ib0.8006/device
test -e $net/ib0.8006/create_child
echo connected >$net/ib0.8006/mode
link ib0.8006
echo 0x8006 >$net/ib0/create_child
echo 0xffff >$net/ib0/create_child
echo 0 >$net/ib0/create_child
echo 0x10000 >$net/ib0/create_child
echo word >$net/ib0/create_child
echo 0x8005 >$net/ib0/delete_child

ip link set ib0 down
cat $net/ib0{,.8005,.8006}/flags
ip link set ib0 up
cat $net/ib0{,.8005,.8006}/flags
has_carrier ib0.8006

echo 0x8006 >$net/ib0/delete_child
ip link del ib0.8005
ip link del ib0.again
ip link del ib0
sleep 1; ls -d $net/ib0*

ip netns add administration
ip link set ib0.same netns administration
ip netns del administration
for _ in {1..100}; do test -e $net/ib0.same && break; sleep 0.1; done; ls -d $net/ib0*
END
