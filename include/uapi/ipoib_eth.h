/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink interface of ipoib_eth. Numbers never change; new ones
 * are appended.
 *
 * All attributes share one flat space. A request names its interface with
 * IFINDEX; a dump without it covers every interface in the namespace. Every
 * answer and event carries IFINDEX, and VLAN where it concerns one link.
 *
 * An interface of the InfiniBand face has one link, as VLAN 0, and no MACs,
 * bindings or incidents. Requests to change those fail with EOPNOTSUPP.
 */
#ifndef _UAPI_IPOIB_ETH_H
#define _UAPI_IPOIB_ETH_H

#define IPOIB_GENL_NAME		"ipoib_eth"
#define IPOIB_GENL_VERSION	1
#define IPOIB_GENL_EVENTS	"events"

enum ipoib_cmd {
	IPOIB_CMD_UNSPEC,
	/*
	 * Dump: DEVICE, PORT, FABRIC, the settings (listed below), WARNINGS,
	 * PROVIDER, VENDOR, PART, FIRMWARE, FACE.
	 */
	IPOIB_CMD_PORT_GET,
	/* Any of the settings; all are applied or none. */
	IPOIB_CMD_PORT_SET,
	/*
	 * Dump: VLAN, PKEY, MAPPED, REASON, WARNINGS, LIMITS, the four COUNTs;
	 * while it has an address also GID, LID, QPN, and MTU (of a datagram);
	 * IP with IPOIB_WARN_DUPLICATE_IP or IPOIB_WARN_ARP_FLUX. A carried
	 * VLAN has only VLAN, CARRIED, REASON and WARNINGS. One that is only
	 * registered by a bridge, and has neither a P_Key nor recent frames, is
	 * left out unless it is carried and the request's VLAN names it.
	 * A link that is not carried has ENGINE, with ENGINE_DEVICE if the card
	 * has made one, and has an event when its REASON changes. In an
	 * active-backup bond it has RAIL_ROLE, and if that is READY, RAIL and ACTIVE.
	 */
	IPOIB_CMD_LINK_GET,
	/*
	 * VLAN (0: untagged) and PKEY (0: back to the default). With LAST_VLAN
	 * it is a range: PKEY is 0, or that of VLAN's own number, and each VLAN
	 * gets its own. One of those that has no link is dumped with only VLAN,
	 * PKEY, MAPPED, REASON and WARNINGS.
	 */
	IPOIB_CMD_LINK_SET,
	/*
	 * Dump and event: GID, QPN, MAC, CM, MAY_CONNECT, EXTENDED, PREFERS_UD,
	 * TCP_ONLY, AGE; IP if it has claimed one; LID, SL, PKEY and MTU once the
	 * path is known.
	 */
	IPOIB_CMD_PEER_GET,
	/* Dump: GID, STATE, SEND_ONLY; IP unless it is a link's own; LID. */
	IPOIB_CMD_GROUP_GET,
	/*
	 * Dump and event: IP, PREFIX_LEN, MAC or VIA, STATIC, STRICT, CLAIMED,
	 * LOCAL, AGE; GID and QPN of the peer when it is not local.
	 */
	IPOIB_CMD_BINDING_GET,
	/*
	 * One or more ENTRY, each with IP, [PREFIX_LEN], [VLAN], and MAC or
	 * VIA; all are added or none. They replace what bound the same prefix.
	 * STRICT applies to all, or to the ENTRY that it is in. With HINT nothing
	 * is bound: each MAC is asked whether it has its IP.
	 */
	IPOIB_CMD_BINDING_ADD,
	/* IP, [PREFIX_LEN], [VLAN]. */
	IPOIB_CMD_BINDING_DEL,
	/* What was learnt, and with STATIC the rest; all links without VLAN. */
	IPOIB_CMD_BINDING_FLUSH,
	/*
	 * Dump and event: GID and QPN of the peer, OUTBOUND, STATE, EXTENDED,
	 * MTU, PACKETS, BYTES, DROPS, QUEUE, LANE, RAIL, AGE; IP if its REQ carried
	 * one. A rail's is listed under its backup port, with ACTIVE and ACTIVE_GID.
	 */
	IPOIB_CMD_CONN_GET,
	/*
	 * IP, [VLAN]. Answers DEVICE, PORT, LOCAL_GID and what PEER_GET does.
	 * Fails with EAGAIN after asking the fabric: repeat until a deadline.
	 */
	IPOIB_CMD_RESOLVE,
	/*
	 * IP, WAY, [VLAN], [PACKET]. Answers MTU: the longest IP packet that
	 * one message on that way to the address holds, whatever the
	 * interface's MTU. Sends PACKET so, if it is given. Fails with EAGAIN
	 * while it resolves or connects, EOPNOTSUPP for a connection where
	 * either end is in datagram mode, and EMSGSIZE. With RAIL the connection is
	 * one on that rail, and ENXIO means that the two nodes do not share it.
	 */
	IPOIB_CMD_PROBE,
	/*
	 * Dump and event: VLAN, WARNING, IP, AGE, PACKETS; MAC for a refused
	 * claim, PREFIX_LEN for an unknown address. Each is listed for a
	 * minute, and at most 16 of a kind for an interface.
	 */
	IPOIB_CMD_INCIDENT_GET,
	/*
	 * IP or MAC, [VLAN]. Sends nothing. Answers CARRIED and FATE; MAC if the
	 * frame's is known; GID and QPN if it is for a peer. For a unicast IP
	 * outside a carried VLAN also ARRIVAL, and GUEST if that names one.
	 */
	IPOIB_CMD_TRACE,
	__IPOIB_CMD_MAX
};

enum ipoib_attr {
	IPOIB_A_UNSPEC,
	IPOIB_A_PAD,
	IPOIB_A_IFINDEX,	/* u32 */
	IPOIB_A_VLAN,		/* u16, 0 to 4094 */
	IPOIB_A_EVENT,		/* u8, enum ipoib_event; only in events */
	IPOIB_A_DEVICE,		/* string, the RDMA device */
	IPOIB_A_PORT,		/* u32 */
	IPOIB_A_FABRIC,		/* string, "infiniband" or "roce" */
	IPOIB_A_WARNINGS,	/* u32, bits numbered by enum ipoib_warning */

	/* Settings */
	IPOIB_A_MODE,		/* u8, 0 datagram or 1 connected */
	IPOIB_A_EXTENSION,	/* u8, 0 or 1 */
	IPOIB_A_LEARNING,	/* u8, 0 or 1 */
	IPOIB_A_RESTORE,	/* u8, 0 or 1 */
	IPOIB_A_MAX_BINDINGS,	/* u32, per link, 1 to 1048576 */
	IPOIB_A_AGEING,		/* u32, seconds, 1 to 86400 */
	IPOIB_A_IDLE_TIMEOUT,	/* u32, seconds, 1 to 86400 */
	IPOIB_A_SERVICE_LEVEL,	/* u8, 0 to 7; RoCE only */
	IPOIB_A_GID_FAMILY,	/* u8, enum ipoib_gid_family; RoCE only */

	IPOIB_A_PKEY,		/* u16 */
	IPOIB_A_MAPPED,		/* flag, the P_Key was set by LINK_SET */
	IPOIB_A_REASON,		/* u8, enum ipoib_reason */
	IPOIB_A_PEER_COUNT,	/* u32 */
	IPOIB_A_BINDING_COUNT,	/* u32 */
	IPOIB_A_GROUP_COUNT,	/* u32 */
	IPOIB_A_CONN_COUNT,	/* u32 */
	IPOIB_A_GID,		/* 16 bytes */
	IPOIB_A_LOCAL_GID,	/* 16 bytes */
	IPOIB_A_LID,		/* u32; 0 on RoCE */
	IPOIB_A_QPN,		/* u32 */
	IPOIB_A_SL,		/* u8 */
	IPOIB_A_MTU,		/* u32, bytes */
	IPOIB_A_MAC,		/* 6 bytes */
	IPOIB_A_IP,		/* 4 or 16 bytes */
	IPOIB_A_PREFIX_LEN,	/* u8, within the family of IP */
	IPOIB_A_VIA,		/* 4 or 16 bytes */
	IPOIB_A_ENTRY,		/* nest, may repeat */
	IPOIB_A_STATIC,		/* flag */
	IPOIB_A_LOCAL,		/* flag */
	IPOIB_A_CM,		/* flag, the peer accepts connections */
	IPOIB_A_EXTENDED,	/* flag */
	IPOIB_A_SEND_ONLY,	/* flag */
	IPOIB_A_OUTBOUND,	/* flag, we opened it */
	IPOIB_A_STATE,		/* u8, enum ipoib_group_state or ipoib_conn_state */
	IPOIB_A_AGE,		/* u32, seconds since last use */
	IPOIB_A_QUEUE,		/* u32 */
	IPOIB_A_PACKETS,	/* u64 */
	IPOIB_A_BYTES,		/* u64 */
	IPOIB_A_DROPS,		/* u64 */

	/* More settings, both RoCE only */
	IPOIB_A_TRAFFIC_CLASS,	/* u8, the IP header's DSCP and ECN bits */
	IPOIB_A_GID_INTERFACE,	/* string, whose address to use; empty: any */

	IPOIB_A_PROVIDER,	/* string, the adapter's kernel module */
	IPOIB_A_VENDOR,		/* u32 */
	IPOIB_A_PART,		/* u32 */
	IPOIB_A_FIRMWARE,	/* string, may be empty */
	IPOIB_A_WAY,		/* u8, enum ipoib_way */
	IPOIB_A_PACKET,		/* an IPv4 or IPv6 packet, not ND, DHCP, IGMP or MLD */
	IPOIB_A_VLANS,		/* u8, enum ipoib_vlan_mode; a setting */
	IPOIB_A_CARRIED,	/* flag, the VLAN shares the untagged link */
	IPOIB_A_STRICT,		/* flag, it wins over all that it covers */
	IPOIB_A_CLAIMED,	/* flag, by ARP or ND */
	IPOIB_A_HINT,		/* flag */
	IPOIB_A_WARNING,	/* u8, enum ipoib_warning */
	IPOIB_A_LIMITS,		/* u32, bits numbered by enum ipoib_limit */
	IPOIB_A_FACE,		/* string, "ethernet" or "infiniband" */
	IPOIB_A_PREFERS_UD,	/* flag, the peer gets datagrams although it has CM */
	IPOIB_A_FATE,		/* u8, enum ipoib_fate */
	IPOIB_A_ARRIVAL,	/* u8, enum ipoib_arrival */
	IPOIB_A_GUEST,		/* 6 bytes */
	IPOIB_A_LANE,		/* u8, 0 for the first connection with a peer */
	IPOIB_A_LAST_VLAN,	/* u16 */
	IPOIB_A_RAILS,		/* u8, 0 off or 1 auto; a setting */
	IPOIB_A_ENGINE,		/* u8, enum ipoib_engine_state */
	IPOIB_A_ENGINE_DEVICE,	/* string, the network device that the card's driver runs it as */
	IPOIB_A_MAY_CONNECT,	/* flag, both ends allow a connection */
	IPOIB_A_RAIL,		/* u8, 1 to 7; 0 is the active port's own cable */
	IPOIB_A_RAIL_ROLE,	/* u8, enum ipoib_rail_role */
	IPOIB_A_ACTIVE,		/* u32, the index of the bond's active interface */
	IPOIB_A_ACTIVE_GID,	/* 16 bytes, of the active port of the peer's bond */
	IPOIB_A_TCP_ONLY,	/* flag, all else goes to the peer by the card's engine */
	IPOIB_A_QUIET,		/* flag, the bridge's frames for this guest are flooded */
	__IPOIB_A_MAX
};

#define IPOIB_A_MAX (__IPOIB_A_MAX - 1)

enum ipoib_event {
	IPOIB_EVENT_NEW,
	IPOIB_EVENT_CHANGE,
	IPOIB_EVENT_DEL,
};

enum ipoib_gid_family {
	IPOIB_GID_AUTO,		/* link-local, or IPv4 where IPv6 is off */
	IPOIB_GID_IPV6,
	IPOIB_GID_IPV4,
};

enum ipoib_vlan_mode {
	IPOIB_VLANS_AUTO,	/* carried, unless it is mapped or the port has its P_Key */
	IPOIB_VLANS_PARTITION,	/* none is */
	IPOIB_VLANS_CARRIED,	/* all are, but those that are mapped by LINK_SET */
};

enum ipoib_way {
	IPOIB_WAY_DATAGRAM,
	IPOIB_WAY_CONNECTION,
	IPOIB_WAY_BROADCAST,	/* a datagram to the broadcast group */
};

/* What becomes of an IP packet that this host or a guest sends. */
enum ipoib_fate {
	IPOIB_FATE_DOWN,		/* dropped: its VLAN has no link that is up */
	IPOIB_FATE_PEER,
	IPOIB_FATE_PEER_UNBRIDGED,	/* the same, but dropped if a bridge passed it on */
	IPOIB_FATE_LOCAL,
	IPOIB_FATE_MULTICAST,
	IPOIB_FATE_FLOOD,		/* nobody is known to have the MAC */
	IPOIB_FATE_UNRESOLVED,		/* the same, without the switch */
	IPOIB_FATE_UNKNOWN,		/* no MAC is known for the address */
};

/* Who gets a packet that comes without MACs. */
enum ipoib_arrival {
	IPOIB_ARRIVAL_HOST,
	IPOIB_ARRIVAL_GUEST,
	IPOIB_ARRIVAL_UNKNOWN,		/* the host, since nobody has the address */
	IPOIB_ARRIVAL_UNRESTORED,	/* the host, since RESTORE is off */
	IPOIB_ARRIVAL_BARRED,		/* nobody: a strict binding's router is not here */
};

/* Why a link carries no traffic. */
enum ipoib_reason {
	IPOIB_REASON_NONE,		/* it does */
	IPOIB_REASON_ADMIN_DOWN,
	IPOIB_REASON_PORT_DOWN,
	IPOIB_REASON_NO_SM,
	IPOIB_REASON_NO_PKEY,
	IPOIB_REASON_PKEY_IN_USE,	/* another VLAN has that partition */
	IPOIB_REASON_NO_GID,
	IPOIB_REASON_JOINING,
	IPOIB_REASON_JOIN_REFUSED,
	IPOIB_REASON_NO_RESOURCES,	/* an allocation or a verb failed; retrying */
	IPOIB_REASON_UNUSED,		/* no VLAN device or bridge asks for it */
	IPOIB_REASON_TOO_MANY_LINKS,
	IPOIB_REASON_UNMAPPED,		/* the port has its P_Key, and no setting uses that */
};

/* Whether a link's datagrams go by the card's engine, or else why they go by verbs. */
enum ipoib_engine_state {
	IPOIB_ENGINE_ABSENT,		/* the card has none, or the face cannot use one */
	IPOIB_ENGINE_IN_USE,
	IPOIB_ENGINE_OFF,		/* by the module's parameter */
	IPOIB_ENGINE_FAILED,		/* the card's driver returned an error */
	IPOIB_ENGINE_OTHER_QKEY,	/* the broadcast group's is not 0xb1b */
	IPOIB_ENGINE_NO_ECHO,		/* a datagram to ourselves did not return */
};

/* What a link does for the active-backup bond that its interface is in. */
enum ipoib_rail_role {
	IPOIB_RAIL_NONE,		/* there is no such bond */
	IPOIB_RAIL_ACTIVE,
	IPOIB_RAIL_READY,		/* a backup that serves as a rail */
	IPOIB_RAIL_OFF,			/* RAILS or EXTENSION is off, here or on the active port */
	IPOIB_RAIL_DOWN,		/* the link is down, or the bond says so */
	IPOIB_RAIL_UNMATCHED,		/* the active port lacks its P_Key, or it is the ninth */
};

enum ipoib_warning {
	IPOIB_WARN_GROUPS_EXHAUSTED,
	IPOIB_WARN_DUPLICATE_IP,
	IPOIB_WARN_BRIDGE_LOOP,		/* two of our ports in one bridge, without STP */
	IPOIB_WARN_ARP_FLUX,		/* two interfaces of one port answer for an IP */
	IPOIB_WARN_BINDINGS_FULL,
	IPOIB_WARN_IPV4_GID,		/* fell back to an IPv4-mapped GID */
	IPOIB_WARN_VLAN_DROPS,		/* this VLAN's frames were dropped lately */
	IPOIB_WARN_CLAIM_REFUSED = 8,	/* a guest claimed an address that it may not have */
	IPOIB_WARN_UNKNOWN_ADDRESS,	/* packets came for an address that nobody has */
	IPOIB_WARN_BOND_MODE,		/* two of our ports in a bond that needs a switch's help */
	IPOIB_WARN_ENGINE_UNUSED,	/* the card has one, but ENGINE names a fault */
};

/* Reached within the last minute. All but the first are module parameters. */
enum ipoib_limit {
	IPOIB_LIMIT_BINDINGS,
	IPOIB_LIMIT_MACS,
	IPOIB_LIMIT_PEERS,
	IPOIB_LIMIT_GROUPS,
	IPOIB_LIMIT_CONNECTIONS,
	IPOIB_LIMIT_ACCEPTED,
	__IPOIB_LIMIT_MAX
};

enum ipoib_group_state {
	IPOIB_GROUP_JOINING,
	IPOIB_GROUP_JOINED,
	IPOIB_GROUP_FAILED,		/* retrying */
};

enum ipoib_conn_state {
	IPOIB_CONN_CONNECTING,
	IPOIB_CONN_ESTABLISHED,
	IPOIB_CONN_CLOSING,
};

#endif /* _UAPI_IPOIB_ETH_H */
