# SPDX-License-Identifier: GPL-2.0
ccflags-y := -I$(src)/include

obj-m := ipoib_eth.o

# From the top layer down; see Documentation/architecture.md.
ipoib_eth-y := ipoib_main.o ipoib_netdev.o ipoib_ethtool.o ipoib_netlink.o ipoib_report.o \
	       ipoib_diagnose.o ipoib_bond.o
ipoib_eth-y += ipoib_port.o ipoib_vlan.o ipoib_link.o
ipoib_eth-y += ipoib_tx.o ipoib_snoop.o ipoib_to_wire.o ipoib_resolve.o ipoib_send.o \
	       ipoib_rx.o ipoib_from_wire.o ipoib_oversize.o ipoib_agent.o ipoib_migrate.o
ipoib_eth-y += ipoib_neigh.o ipoib_path.o ipoib_stranger.o ipoib_station.o ipoib_mac_fixup.o \
	       ipoib_learn.o ipoib_static.o ipoib_mcast.o ipoib_join.o ipoib_reasm.o \
	       ipoib_wait.o ipoib_table.o
ipoib_eth-y += ipoib_ud.o ipoib_cm.o ipoib_rc.o ipoib_qp.o ipoib_queue.o ipoib_sq.o ipoib_rq.o \
	       ipoib_ah.o
ipoib_eth-y += ipoib_fabric_ib.o ipoib_fabric_roce.o
ipoib_eth-y += ipoib_arp.o ipoib_ndisc.o ipoib_dhcp.o ipoib_igmp.o ipoib_ext.o ipoib_compose.o \
	       ipoib_packet.o ipoib_layout.o ipoib_addr.o ipoib_stats.o
