// SPDX-License-Identifier: GPL-2.0
/* What the driver's reasons and warnings mean to an administrator. */

#include <uapi/ipoib_eth.h>

#include "lib/util.h"
#include "show/diagnosis.h"

static const struct diagnosis reasons[] = {
	[IPOIB_REASON_NONE] = {
		"up",
		"the link carries traffic",
	},
	[IPOIB_REASON_ADMIN_DOWN] = {
		"admin-down",
		"the interface is switched off",
		"bring it up with \"ip link set IFACE up\"",
	},
	[IPOIB_REASON_PORT_DOWN] = {
		"port-down",
		"the RDMA port has no physical link",
		"check the cable and the switch; on RoCE, bring the Ethernet port up",
	},
	[IPOIB_REASON_NO_SM] = {
		"no-sm",
		"no subnet manager has configured the port, or it does not answer",
		"start one on the fabric (opensm, or the switch's own), and check with sminfo",
	},
	[IPOIB_REASON_NO_PKEY] = {
		"no-pkey",
		"the P_Key is missing from the port's table",
		"add the port to the subnet manager's partition, or use \"ipoibctl vlan\"",
	},
	[IPOIB_REASON_PKEY_IN_USE] = {
		"pkey-in-use",
		"another VLAN of this interface already has that partition",
		"give one of them another P_Key with \"ipoibctl vlan\"",
	},
	[IPOIB_REASON_NO_GID] = {
		"no-gid",
		"the port has no usable GID",
		"give the Ethernet port an IPv6 link-local or IPv4 address; see the gid settings",
	},
	[IPOIB_REASON_JOINING] = {
		"joining",
		"the broadcast group is being joined",
		"wait a moment; if it lasts, check the subnet manager with sminfo",
	},
	[IPOIB_REASON_JOIN_REFUSED] = {
		"join-refused",
		"the join of the broadcast group was refused",
		"give the partition the ipoib flag, and an MTU and rate that this port supports",
	},
	[IPOIB_REASON_NO_RESOURCES] = {
		"no-resources",
		"the adapter or the kernel refused a resource, and the driver is retrying",
		"see the kernel log; free some memory, or shrink the rings with \"ethtool -G\"",
	},
	[IPOIB_REASON_UNUSED] = {
		"unused",
		"nothing asks for this VLAN, or it is VLAN 1, which has no partition by default",
		"add a VLAN device, or map it to a partition with \"ipoibctl vlan\"",
	},
	[IPOIB_REASON_TOO_MANY_LINKS] = {
		"too-many-links",
		"the interface already runs as many VLANs as it can",
		"remove the VLANs that you do not need",
	},
	[IPOIB_REASON_UNMAPPED] = {
		"unmapped",
		"the port is in the partition of this VLAN's number, and no setting says to use it",
		"map it with \"ipoibctl vlan\", and add that to /etc/ipoib_eth.conf",
	},
};

static const struct diagnosis warnings[] = {
	[IPOIB_WARN_GROUPS_EXHAUSTED] = {
		"groups-exhausted",
		"multicast groups are exhausted, so some multicast and IPv6 will not arrive",
		"use fewer groups (\"ipoibctl groups\"), or set consolidate_ipv6_snm_req in OpenSM",
	},
	[IPOIB_WARN_DUPLICATE_IP] = {
		"duplicate-ip",
		"duplicate IP address: two machines claim it",
		"find them with \"ipoibctl monitor\", and give one another address",
	},
	[IPOIB_WARN_BRIDGE_LOOP] = {
		"bridge-loop",
		"two ipoib_eth ports are in one bridge, a loop that no spanning tree breaks",
		"put them in an active-backup bond, or turn on STP and the extension",
	},
	[IPOIB_WARN_ARP_FLUX] = {
		"arp-flux",
		"ARP is answered by two interfaces of one port, such as ours and stock's",
		"run \"sysctl net.ipv4.conf.all.arp_ignore=1\" on the host that has the address",
	},
	[IPOIB_WARN_BINDINGS_FULL] = {
		"bindings-full",
		"the table of bindings is full",
		"raise max-bindings, or find the noisy guest with \"ipoibctl guest list\"",
	},
	[IPOIB_WARN_IPV4_GID] = {
		"ipv4-gid",
		"IPv6 is off on the Ethernet port, so only peers with IPv4 GIDs are reachable",
		"enable IPv6 there, or run \"ipoibctl set gid ipv4\" on every node",
	},
	[IPOIB_WARN_VLAN_DROPS] = {
		"vlan-drops",
		"frames of this VLAN are dropped: it is down, or another node carries it",
		"map it to a partition on every node or on none, and all the same \"vlans\" setting",
	},
	[IPOIB_WARN_CLAIM_REFUSED] = {
		"claim-refused",
		"a guest claimed an address that is not its own",
		"correct the guest's address, or give it that one with \"ipoibctl guest add\"",
	},
	[IPOIB_WARN_UNKNOWN_ADDRESS] = {
		"unknown-address",
		"packets arrive for addresses that nobody has",
		"if a guest routes them, run that with its address as ROUTER; else mend the sender",
	},
	[IPOIB_WARN_BOND_MODE] = {
		"bond-mode",
		"the bond's mode needs link aggregation in the switch, which the fabric lacks",
		"use active-backup, balance-tlb or balance-alb, unless each port has its own fabric",
	},
	[IPOIB_WARN_ENGINE_UNUSED] = {
		"engine-unused",
		"the card's datagram engine is not in use, so traffic with stock nodes costs more",
		"mend the cause, then take the interface down and up to try the engine again",
	},
};

static const struct diagnosis engines[] = {
	[IPOIB_ENGINE_ABSENT] = {
		"absent",
		"by verbs: the card has no engine, or this is the Ethernet face",
	},
	[IPOIB_ENGINE_IN_USE] = {
		"in-use",
		"by the card's engine",
	},
	[IPOIB_ENGINE_OFF] = {
		"off",
		"by verbs: the module was loaded with engine=off",
	},
	[IPOIB_ENGINE_FAILED] = {
		"failed",
		"by verbs: the card's driver could not make or start its engine",
		"see the kernel log, then take the interface down and up",
	},
	[IPOIB_ENGINE_OTHER_QKEY] = {
		"other-qkey",
		"by verbs: the partition's Q_Key is not 0xb1b, which the card's engine needs",
	},
	[IPOIB_ENGINE_NO_ECHO] = {
		"no-echo",
		"by verbs: the card's engine lost a test datagram",
		"take the interface down and up; if it recurs, load the module with engine=off",
	},
};

static const struct diagnosis rail_roles[] = {
	[IPOIB_RAIL_NONE] = {
		"none",
		"in no active-backup bond",
	},
	[IPOIB_RAIL_ACTIVE] = {
		"active",
		"the active port",
	},
	[IPOIB_RAIL_READY] = {
		"ready",
		"a backup that carries flows to other ipoib_eth nodes",
	},
	[IPOIB_RAIL_OFF] = {
		"off",
		"an idle backup: rails or extension is off, here or on the active port",
	},
	[IPOIB_RAIL_DOWN] = {
		"down",
		"a backup that is down",
		"see \"ipoibctl status\" for that port",
	},
	[IPOIB_RAIL_UNMATCHED] = {
		"unmatched",
		"an idle backup: the active port is not up in its partition, or it is a ninth port",
	},
};

static const char *const limits[__IPOIB_LIMIT_MAX] = {
	[IPOIB_LIMIT_BINDINGS] = "max-bindings",
	[IPOIB_LIMIT_MACS] = "max_macs",
	[IPOIB_LIMIT_PEERS] = "max_peers",
	[IPOIB_LIMIT_GROUPS] = "max_groups",
	[IPOIB_LIMIT_CONNECTIONS] = "max_connections",
	[IPOIB_LIMIT_ACCEPTED] = "max_accepted",
};

static const struct diagnosis unknown = {
	"unknown",
	"the driver reports something that this ipoibctl does not know",
	"install the ipoibctl that belongs to the driver",
};

const struct diagnosis *diagnose_reason(unsigned int reason)
{
	return reason < ARRAY_SIZE(reasons) ? &reasons[reason] : &unknown;
}

/* Only a fault of the engine itself has a remedy. */
const struct diagnosis *diagnose_engine(unsigned int state)
{
	return state < ARRAY_SIZE(engines) ? &engines[state] : &unknown;
}

const struct diagnosis *diagnose_rail_role(unsigned int role)
{
	return role < ARRAY_SIZE(rail_roles) ? &rail_roles[role] : &unknown;
}

/* Not every number is in use. */
bool diagnose_knows_warning(unsigned int warning)
{
	return warning < ARRAY_SIZE(warnings) && warnings[warning].name;
}

const struct diagnosis *diagnose_warning(unsigned int warning)
{
	return diagnose_knows_warning(warning) ? &warnings[warning] : &unknown;
}

unsigned int diagnose_warning_count(void)
{
	return ARRAY_SIZE(warnings);
}

/* The name of the setting or module parameter. */
const char *diagnose_limit(unsigned int limit)
{
	return limits[limit];
}
