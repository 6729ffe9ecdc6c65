# SPDX-License-Identifier: GPL-2.0
ccflags-y := -I$(src) -I$(src)/include

obj-m := ipoib_eth.o

# From the top layer down; see Documentation/architecture.md.
ipoib_eth-y := ipoib_main.o eth/netdev.o ctl/ethtool.o ctl/netlink.o ctl/report.o \
	       eth/diagnose.o eth/bond.o
ipoib_eth-y += core/iface.o eth/vlan.o core/link.o
ipoib_eth-y += eth/tx.o eth/snoop.o eth/to_wire.o eth/resolve.o core/send.o \
	       eth/rx.o eth/from_wire.o wire/fragment.o eth/agent.o eth/migrate.o
ipoib_eth-y += ipoib_neigh.o core/path.o core/sender.o eth/station.o ipoib_mac_fixup.o \
	       eth/learn.o eth/static.o core/mcast.o core/join.o core/reasm.o \
	       core/wait.o core/table.o
ipoib_eth-y += ipoib_ud.o ipoib_cm.o verbs/rc.o verbs/qp.o verbs/queue.o verbs/sq.o verbs/rq.o \
	       verbs/ah.o
ipoib_eth-y += fabric/ib.o fabric/roce.o
ipoib_eth-y += ipoib_arp.o wire/ndisc.o wire/dhcp.o wire/igmp.o wire/ext.o wire/compose.o \
	       wire/packet.o wire/layout.o wire/addr.o verbs/stats.o
