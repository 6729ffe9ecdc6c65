// SPDX-License-Identifier: GPL-2.0
/*
 * Samples the headers of an interface's packets. Counting by peer or by MAC in the driver would
 * cost every packet something; this costs only while somebody looks.
 */

#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "kernel/retry.h"
#include "show/tap.h"

#define SAMPLES_PER_SECOND	10000
#define SOCKET_BUFFER		(4 << 20)
#define VID_MASK		0xfff

/* Where the sender's IP address is in an IPv4, an IPv6 and an IPoIB ARP header. */
#define IPV4_SOURCE		12
#define IPV6_SOURCE		8
#define ARP_SOURCE		(8 + HWADDR_LEN)

union header {
	struct {
		struct ethhdr eth;
		uint16_t tci;
	};
	uint8_t bytes[64];
};

static int set_rate(struct tap *tap, unsigned int one_in)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM),
		BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, one_in),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, sizeof(union header)),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	if (setsockopt(tap->fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)))
		return -1;
	tap->one_in = one_in;
	return 0;
}

int tap_open(struct tap *tap, unsigned int ifindex, bool ethernet)
{
	struct sockaddr_ll place = { AF_PACKET, htons(ETH_P_ALL), ifindex };
	int on = 1, size = SOCKET_BUFFER, err;

	*tap = (struct tap){ .ethernet = ethernet, .weighed_ms = now_ms() };
	tap->fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (tap->fd < 0)
		return -errno;
	/*
	 * This needs CAP_NET_ADMIN. Without it more samples are dropped, which tap_weigh()
	 * corrects for.
	 */
	setsockopt(tap->fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size));
	if (!set_rate(tap, 1) &&
	    !setsockopt(tap->fd, SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on)) &&
	    !bind(tap->fd, (void *)&place, sizeof(place)))
		return 0;
	err = -errno;
	close(tap->fd);
	return err;
}

static struct endpoint endpoint_at(const union header *header, size_t offset, uint8_t len)
{
	struct endpoint end = { offset + len <= sizeof(*header) ? len : 0 };

	if (end.len)
		memcpy(end.bytes, header->bytes + offset, len);
	return end;
}

static void read_ethernet(struct sample *sample, const union header *header,
			  const struct tpacket_auxdata *extra)
{
	sample->near = endpoint_at(header, sample->outgoing ? MAC_LEN : 0, MAC_LEN);
	sample->far = endpoint_at(header, sample->outgoing ? 0 : MAC_LEN, MAC_LEN);
	if (extra->tp_status & TP_STATUS_VLAN_VALID)
		sample->vlan = extra->tp_vlan_tci & VID_MASK;
	else if (header->eth.h_proto == htons(ETH_P_8021Q))
		sample->vlan = ntohs(header->tci) & VID_MASK;
}

/* The link header names only the destination, so a sender is known by its IP address. */
static void read_infiniband(struct sample *sample, const union header *header, size_t network,
			    uint16_t protocol)
{
	if (sample->outgoing)
		sample->far = endpoint_at(header, 0, HWADDR_LEN);
	else if (protocol == ETH_P_IP)
		sample->far = endpoint_at(header, network + IPV4_SOURCE, sizeof(struct in_addr));
	else if (protocol == ETH_P_IPV6)
		sample->far = endpoint_at(header, network + IPV6_SOURCE, sizeof(struct in6_addr));
	else if (protocol == ETH_P_ARP)
		sample->far = endpoint_at(header, network + ARP_SOURCE, sizeof(struct in_addr));
}

static bool receive(struct tap *tap, struct sample *sample)
{
	union {
		struct cmsghdr aligned;
		char bytes[CMSG_SPACE(sizeof(struct tpacket_auxdata))];
	} control;
	union header header = { .bytes = {} };
	struct iovec part = { &header, sizeof(header) };
	struct tpacket_auxdata extra;
	struct sockaddr_ll from;
	struct msghdr msg = {
		.msg_name = &from, .msg_namelen = sizeof(from), .msg_iov = &part, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};

	if (recvmsg(tap->fd, &msg, 0) < 0 || !CMSG_FIRSTHDR(&msg))
		return false;
	memcpy(&extra, CMSG_DATA(CMSG_FIRSTHDR(&msg)), sizeof(extra));

	*sample = (struct sample){ from.sll_pkttype == PACKET_OUTGOING, .len = extra.tp_len };
	if (tap->ethernet)
		read_ethernet(sample, &header, &extra);
	else
		read_infiniband(sample, &header, extra.tp_net, ntohs(from.sll_protocol));
	tap->taken++;
	return true;
}

/* False once the deadline has passed. */
bool tap_read(struct tap *tap, int64_t deadline_ms, struct sample *sample)
{
	struct pollfd wanted = { tap->fd, POLLIN };
	int64_t left;

	while ((left = deadline_ms - now_ms()) > 0) {
		if (receive(tap, sample))
			return true;
		poll(&wanted, 1, left);
	}
	return false;
}

/*
 * Returns how many packets each sample since the last call stood for, and adapts the sampling
 * rate to that load.
 */
double tap_weigh(struct tap *tap)
{
	int64_t elapsed_ms = MAX(now_ms() - tap->weighed_ms, 1);
	struct tpacket_stats stats = {};
	socklen_t len = sizeof(stats);
	double packets, weight;

	getsockopt(tap->fd, SOL_PACKET, PACKET_STATISTICS, &stats, &len);
	packets = (double)(tap->taken + stats.tp_drops) * tap->one_in;
	weight = tap->taken ? packets / tap->taken : 0;
	tap->taken = 0;
	tap->weighed_ms += elapsed_ms;
	set_rate(tap, 1 + packets * 1000 / elapsed_ms / SAMPLES_PER_SECOND);
	return weight;
}
