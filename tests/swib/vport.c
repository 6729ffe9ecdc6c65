// SPDX-License-Identifier: GPL-2.0
/*
 * Virtual functions need a GRH on every packet. A subnet manager that knows of
 * them asks for one with the hop limit of their paths. Debian's OpenSM does not,
 * so its answers are amended on their way.
 */
#include <rdma/ib_sa.h>

#include "swib.h"

/* The kernel's connection manager takes 1 to mean that no GRH is needed. */
#define GLOBAL_HOP_LIMIT 2

/*
 * A real function leaves the subnet manager's packets to its firmware. Here the
 * kernel answers them, and it can do so only if they came with a GRH.
 */
void swib_vport_add_grh(const struct swib_port *to, struct swib_packet *packet)
{
	const struct swib_av av = {
		.dgid.global.subnet_prefix = to->info.gid_prefix,
		.dgid.global.interface_id = cpu_to_be64(IB_SA_WELL_KNOWN_GUID),
	};

	swib_packet_set_grh(packet, &av.dgid, &av);
}

static bool needs_grh(struct swib_port *from, __be16 lid)
{
	const struct swib_port *port = swib_switch_route(from, be16_to_cpu(lid));

	return port && port->adapter->variant.needs_grh;
}

/* Returns true if it has delivered an amended @mad in place of @packet. */
bool swib_vport_amend_path(struct swib_port *from, const struct swib_packet *packet,
			   struct ib_sa_mad *mad)
{
	struct swib_path_record *path = (struct swib_path_record *)mad->data;
	const struct kvec vec = { mad, sizeof(*mad) };
	struct swib_packet amended = *packet;
	struct swib_port *to;

	if (mad->mad_hdr.attr_id != cpu_to_be16(IB_SA_ATTR_PATH_REC) ||
	    mad->mad_hdr.method != IB_MGMT_METHOD_GET_RESP || mad->mad_hdr.status)
		return false;
	to = swib_switch_route(from, packet->dlid);
	if (!to || (!needs_grh(from, path->dlid) && !needs_grh(from, path->slid)))
		return false;

	path->hop_limit = GLOBAL_HOP_LIMIT;
	amended.vec = &vec;
	swib_ud_receive(to, &amended);
	return true;
}
