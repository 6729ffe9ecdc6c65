# SPDX-License-Identifier: GPL-2.0
ccflags-y := -I$(src) -I$(src)/include

obj-m := ipoib_eth.o ib_ipoib.o

# The tool and the packages take the version from there too.
CFLAGS_ipoib_main.o = -DIPOIB_VERSION='$(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)'
$(obj)/ipoib_main.o: $(src)/dkms.conf

# From the bottom up. "make lint" lets a file call only its own layer and those before it.
layers := wire verbs fabric core eth ib ctl main

wire := ipoib_arp.o $(addprefix wire/, addr.o claim.o compose.o dhcp.o ext.o fragment.o gso.o \
	igmp.o layout.o merge.o ndisc.o offload.o packet.o)
verbs := $(addprefix verbs/, ah.o deliver.o engine.o engine_tx.o moderation.o pace.o port.o qp.o \
	queue.o rc.o ring.o rq.o sq.o srq.o stats.o)
fabric := $(addprefix fabric/, fabric.o ib.o request.o roce.o)
core := ipoib_cm.o ipoib_neigh.o ipoib_ud.o $(addprefix core/, announce.o balance.o big_tcp.o \
	bond.o handshake.o iface.o lane.o lane_conn.o link.o mcast.o path.o pool.o rail.o recv.o \
	send.o sender.o table.o upkeep.o vf.o wait.o)
switch := $(addprefix eth/switch/, bulk.o source.o station.o switch.o)
gateway := ipoib_mac_fixup.o $(addprefix eth/gateway/, agent.o ask.o failover.o from_wire.o \
	gateway.o learn.o migrate.o policy.o probe.o snoop.o to_wire.o transmit.o verify.o)
eth := $(switch) $(gateway) $(addprefix eth/, announce.o balance.o bond.o diagnose.o frame.o \
	host.o incident.o netdev.o peer.o rx.o segment.o share.o tx.o vlan.o)
ib := $(addprefix ib/, address.o admin.o debugfs.o engine.o groups.o lookup.o netdev.o rx.o tx.o)
ctl := $(addprefix ctl/, ethtool.o netlink.o report.o settings.o trace.o)
main := ipoib_main.o

ipoib_eth-y := $(foreach layer,$(layers),$($(layer)))

top := $(src)
objects := $(ipoib_eth-y) ib_ipoib.o
include $(top)/compat/Kbuild.include
