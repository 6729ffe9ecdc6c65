// SPDX-License-Identifier: GPL-2.0
/* The switch. It forwards by the tables that the subnet manager wrote, and by nothing else. */
#include "swib.h"

#define UNICAST_LIDS		4096
#define MULTICAST_LIDS		16384
#define LIDS_PER_BLOCK		64
#define MLIDS_PER_BLOCK		32
#define PORTS_PER_MASK		16
#define PORT_MASKS		(SWIB_SWITCH_PORTS / PORTS_PER_MASK + 1)
#define NO_PORT			0xff
#define PORT_STATE_CHANGED	0x04
#define TRAP_LINK_STATE		128

struct switch_info {
	__be16 linear_cap, random_cap, multicast_cap, linear_top;
	u8 default_ports[3];
	u8 life_state;
};

struct notice {
	u8 generic_type, producer[3];
	__be16 trap, issuer_lid, toggle_count, switch_lid;
};

static struct swib_port ports[SWIB_SWITCH_PORTS + 1];
static struct switch_info info;
static u8 unicast_table[UNICAST_LIDS];
static __be16 multicast_table[PORT_MASKS][MULTICAST_LIDS];

void swib_switch_init(void)
{
	int i;

	for (i = 0; i <= SWIB_SWITCH_PORTS; i++)
		swib_port_init(&ports[i], NULL, i, IB_MTU_4096);
	/* Port 0 is the switch itself, and always active. */
	swib_port_set_peer(&ports[0], &ports[0]);
	ports[0].info.linkspeed_portstate += IB_PORT_ACTIVE - IB_PORT_INIT;
	info.linear_cap = cpu_to_be16(UNICAST_LIDS);
	info.multicast_cap = cpu_to_be16(MULTICAST_LIDS - MLIDS_PER_BLOCK);
	memset(unicast_table, NO_PORT, sizeof(unicast_table));
}

/* The adapter port behind switch port @num, if its link is up. */
static struct swib_port *behind(unsigned int num)
{
	return num && num <= SWIB_SWITCH_PORTS ? ports[num].peer : NULL;
}

static struct swib_port *lookup(u16 dlid)
{
	struct swib_port *to;

	if (dlid >= UNICAST_LIDS || dlid > be16_to_cpu(info.linear_top))
		return NULL;
	to = behind(unicast_table[dlid]);
	return to && swib_port_has_lid(to, dlid) ? to : NULL;
}

struct swib_port *swib_switch_route(struct swib_port *from, u16 dlid)
{
	struct swib_port *to;

	if (swib_port_state(from) != IB_PORT_ACTIVE)
		return NULL;
	to = swib_port_has_lid(from, dlid) ? from : lookup(dlid);
	return to && swib_port_state(to) >= IB_PORT_ARMED ? to : NULL;
}

void swib_switch_multicast(struct swib_port *from, const struct swib_packet *packet)
{
	unsigned int entry = packet->dlid - SWIB_LID_MULTICAST, i;
	unsigned long members = 0;

	if (swib_port_state(from) != IB_PORT_ACTIVE)
		return;
	/* The adapter loops it back, and the switch never does. */
	swib_ud_receive(from, packet);

	for (i = 0; i < PORT_MASKS; i++)
		members |= (u32)be16_to_cpu(multicast_table[i][entry]) << (i * PORTS_PER_MASK);
	for_each_set_bit(i, &members, SWIB_SWITCH_PORTS + 1) {
		struct swib_port *to = behind(i);

		if (to && to != from && swib_port_state(to) >= IB_PORT_ARMED)
			swib_ud_receive(to, packet);
	}
}

static void send_smp(struct swib_port *to, struct ib_smp *smp, u16 slid, u16 dlid)
{
	const struct kvec vec = { smp, sizeof(*smp) };
	struct swib_packet packet = {
		.slid = slid,
		.dlid = dlid,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.vec = &vec,
		.len = sizeof(*smp),
	};

	if (!to)
		return;
	swib_capture(&packet);
	if (to->adapter->variant.needs_grh)
		swib_vport_add_grh(to, &packet);
	swib_ud_receive(to, &packet);
}

/* Sent once. If it is lost, the subnet manager's next sweep finds the change. */
static void send_link_trap(void)
{
	const struct ib_port_info *own = &ports[0].info;
	const struct notice notice = {
		.generic_type = 0x80 | IB_NOTICE_TYPE_URGENT,
		.producer[2] = RDMA_NODE_IB_SWITCH,
		.trap = cpu_to_be16(TRAP_LINK_STATE),
		.issuer_lid = own->lid,
		.switch_lid = own->lid,
	};
	u16 sm_lid = be16_to_cpu(own->sm_lid);
	static u64 transaction;
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = cpu_to_be64(++transaction),
		.attr_id = IB_SMP_ATTR_NOTICE,
	};

	memcpy(smp.data, &notice, sizeof(notice));
	send_smp(lookup(sm_lid), &smp, be16_to_cpu(own->lid), sm_lid);
}

void swib_switch_set_link(struct swib_port *port, bool up)
{
	struct swib_port *own = &ports[1 + port->adapter->index +
				       (port->num - 1) * SWIB_MAX_ADAPTERS];

	lockdep_assert_held(&swib_lock);
	if (up == !!port->peer)
		return;
	swib_port_set_peer(port, up ? own : NULL);
	swib_port_set_peer(own, up ? port : NULL);
	info.life_state |= PORT_STATE_CHANGED;
	send_link_trap();
}

static u16 switch_info(struct ib_smp *smp)
{
	if (smp->method == IB_MGMT_METHOD_SET) {
		struct switch_info new;

		memcpy(&new, smp->data, sizeof(new));
		info.linear_top = new.linear_top;
		/* Writing the change bit clears it. */
		info.life_state = (new.life_state & ~PORT_STATE_CHANGED) |
				  (info.life_state & ~new.life_state & PORT_STATE_CHANGED);
	}
	memset(smp->data, 0, sizeof(smp->data));
	memcpy(smp->data, &info, sizeof(info));
	return 0;
}

static u16 table_block(struct ib_smp *smp, void *block)
{
	if (smp->method == IB_MGMT_METHOD_SET)
		memcpy(block, smp->data, sizeof(smp->data));
	else
		memcpy(smp->data, block, sizeof(smp->data));
	return 0;
}

static u16 answer(u8 arrival, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod);

	if (smp->attr_id == IB_SMP_ATTR_SWITCH_INFO)
		return switch_info(smp);

	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO) {
		if ((modifier & 0xff) <= SWIB_SWITCH_PORTS)
			return swib_sma_port_info(&ports[modifier & 0xff], arrival, smp);
	} else if (smp->attr_id == IB_SMP_ATTR_LINEAR_FORWARD_TABLE) {
		if (modifier < UNICAST_LIDS / LIDS_PER_BLOCK)
			return table_block(smp, &unicast_table[modifier * LIDS_PER_BLOCK]);
	} else if (smp->attr_id == IB_SMP_ATTR_MCAST_FORWARD_TABLE) {
		u32 mask = modifier >> 28, first = (modifier & 0x1ff) * MLIDS_PER_BLOCK;

		if (mask < PORT_MASKS)
			return table_block(smp, &multicast_table[mask][first]);
	} else {
		return swib_sma_common(&ports[0], arrival, smp);
	}
	return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
}

/* With one switch, a directed route ends here after one hop or at an adapter after two. */
static struct swib_port *direct(struct swib_port *from, struct ib_smp *smp)
{
	if (ib_get_smp_direction(smp)) {
		if (smp->hop_ptr != 2)
			return NULL;
		smp->hop_ptr = 1;
		return behind(smp->return_path[1]);
	}
	if (smp->hop_ptr != 1)
		return NULL;
	smp->return_path[1] = from->peer->num;
	if (smp->hop_cnt > 1) {
		smp->hop_ptr = 2;
		return behind(smp->initial_path[2]);
	}
	if (!swib_sma_is_request(smp))
		return NULL;
	swib_sma_respond(smp, answer(from->peer->num, smp));
	return from;
}

/* Subnet management packets cross any link that is physically up. */
void swib_switch_smp(struct swib_port *from, const struct swib_packet *packet)
{
	struct swib_cursor payload = { packet->vec };
	struct ib_smp smp;

	if (!from->peer || packet->len != sizeof(smp))
		return;
	swib_cursor_read(&payload, &smp, sizeof(smp));

	if (smp.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		send_smp(direct(from, &smp), &smp, SWIB_LID_PERMISSIVE, SWIB_LID_PERMISSIVE);
	} else if (!swib_port_has_lid(&ports[0], packet->dlid)) {
		send_smp(lookup(packet->dlid), &smp, packet->slid, packet->dlid);
	} else if (swib_sma_is_request(&smp)) {
		swib_sma_respond(&smp, answer(from->peer->num, &smp));
		send_smp(from, &smp, packet->dlid, packet->slid);
	}
}
