// SPDX-License-Identifier: GPL-2.0
/*
 * Which TCP segments of a standard peer may become one large packet, before any has cost a
 * socket buffer or a look-up. As with GRO, cutting it up again must give the same segments.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "wire/merge.h"

#define ENDING_FLAGS (TCP_FLAG_CWR | TCP_FLAG_URG | TCP_FLAG_PSH | TCP_FLAG_RST | TCP_FLAG_SYN | \
		      TCP_FLAG_FIN)

/* Whether the IP header gives the message's own length. */
static bool is_unpadded(const struct ipoib_merge *run, const u8 *msg, unsigned int len)
{
	const void *ip = msg + IPOIB_ENCAP_LEN;

	if (run->v6)
		return ntohs(((const struct ipv6hdr *)ip)->payload_len) == len - run->tcp;
	return ntohs(((const struct iphdr *)ip)->tot_len) == len - IPOIB_ENCAP_LEN;
}

/* Whether a run can start with @msg, which is longer than any headers. It is not yet added. */
bool ipoib_merge_start(struct ipoib_merge *run, const u8 *msg, unsigned int len)
{
	const struct ipv6hdr *ip6 = (const void *)msg + IPOIB_ENCAP_LEN;
	const struct iphdr *ip = (const void *)msg + IPOIB_ENCAP_LEN;
	__be16 type = ((const struct ipoib_encap *)msg)->type;
	const struct tcphdr *tcp;

	run->v6 = type == htons(ETH_P_IPV6);
	if (run->v6 ? ip6->version != 6 || ip6->nexthdr != IPPROTO_TCP :
		       type != htons(ETH_P_IP) || ip->protocol != IPPROTO_TCP || ip->version != 4 ||
		       ip->ihl * 4 != sizeof(*ip) || ip_is_fragment(ip))
		return false;

	run->tcp = IPOIB_ENCAP_LEN + (run->v6 ? sizeof(*ip6) : sizeof(*ip));
	tcp = (const void *)msg + run->tcp;
	run->headers = run->tcp + tcp->doff * 4;
	run->mss = len - run->headers;
	run->next_seq = ntohl(tcp->seq);
	run->segs = 0;
	return tcp->doff * 4 >= sizeof(*tcp) && !(tcp_flag_word(tcp) & ENDING_FLAGS) &&
	       is_unpadded(run, msg, len);
}

static bool ip_follows(const struct ipoib_merge *run, const void *first, const void *next)
{
	const struct ipv6hdr *a6 = first, *b6 = next;
	const struct iphdr *a = first, *b = next;

	if (run->v6)
		return *(const u32 *)a6 == *(const u32 *)b6 && a6->nexthdr == b6->nexthdr &&
		       a6->hop_limit == b6->hop_limit && ipv6_addr_equal(&a6->saddr, &b6->saddr) &&
		       ipv6_addr_equal(&a6->daddr, &b6->daddr);
	return *(const u16 *)a == *(const u16 *)b && b->id == htons(ntohs(a->id) + run->segs) &&
	       a->frag_off == b->frag_off && a->ttl == b->ttl && a->protocol == b->protocol &&
	       a->saddr == b->saddr && a->daddr == b->daddr;
}

/* Whether @msg is the next segment of the run whose first has the headers @first. */
bool ipoib_merge_follows(const struct ipoib_merge *run, const u8 *first, const u8 *msg,
			 unsigned int len)
{
	const struct tcphdr *a = (const void *)first + run->tcp;
	const struct tcphdr *b = (const void *)msg + run->tcp;
	unsigned int i;

	if (len <= run->headers || len - run->headers > run->mss ||
	    (run->segs + 1) * run->mss + run->headers > U16_MAX ||
	    *(const u32 *)first != *(const u32 *)msg || !is_unpadded(run, msg, len) ||
	    !ip_follows(run, first + IPOIB_ENCAP_LEN, msg + IPOIB_ENCAP_LEN))
		return false;

	if (a->source != b->source || a->dest != b->dest || ntohl(b->seq) != run->next_seq ||
	    a->ack_seq != b->ack_seq || tcp_flag_word(a) != (tcp_flag_word(b) & ~TCP_FLAG_PSH) ||
	    a->urg_ptr != b->urg_ptr)
		return false;
	for (i = run->tcp + sizeof(*a); i < run->headers; i += sizeof(u32))
		if (*(const u32 *)(first + i) != *(const u32 *)(msg + i))
			return false;
	return true;
}

static __sum16 with_pseudo_header(const struct ipoib_merge *run, const u8 *msg, unsigned int len,
				  __wsum sum)
{
	const struct ipv6hdr *ip6 = (const void *)msg + IPOIB_ENCAP_LEN;
	const struct iphdr *ip = (const void *)msg + IPOIB_ENCAP_LEN;

	if (run->v6)
		return tcp_v6_check(len - run->tcp, &ip6->saddr, &ip6->daddr, sum);
	return tcp_v4_check(len - run->tcp, ip->saddr, ip->daddr, sum);
}

/* Whether the checksums of @msg are right. @sum is that of all from its TCP header on. */
bool ipoib_merge_sums_up(const struct ipoib_merge *run, const u8 *msg, unsigned int len, __wsum sum)
{
	return !with_pseudo_header(run, msg, len, sum) &&
	       (run->v6 || !ip_fast_csum(msg + IPOIB_ENCAP_LEN, sizeof(struct iphdr) / 4));
}

void ipoib_merge_add(struct ipoib_merge *run, const u8 *msg, unsigned int len)
{
	run->segs++;
	run->next_seq += len - run->headers;
	run->pushed = ((const struct tcphdr *)(msg + run->tcp))->psh;
	run->ended = run->pushed || len - run->headers < run->mss;
}

/* @skb has the first segment's headers and the payloads of all, whose checksums were right. */
void ipoib_merge_finish(const struct ipoib_merge *run, struct sk_buff *skb)
{
	struct ipv6hdr *ip6 = (void *)skb->data + IPOIB_ENCAP_LEN;
	struct iphdr *ip = (void *)skb->data + IPOIB_ENCAP_LEN;
	struct tcphdr *tcp = (void *)skb->data + run->tcp;

	if (run->segs == 1) {
		skb->ip_summed = CHECKSUM_UNNECESSARY;
		return;
	}

	if (run->v6) {
		ip6->payload_len = htons(skb->len - run->tcp);
	} else {
		ip->tot_len = htons(skb->len - IPOIB_ENCAP_LEN);
		ip_send_check(ip);
	}
	tcp->psh = run->pushed;
	tcp->check = ~with_pseudo_header(run, skb->data, skb->len, 0);
	skb_partial_csum_set(skb, run->tcp, offsetof(struct tcphdr, check));
	skb_shinfo(skb)->gso_type = run->v6 ? SKB_GSO_TCPV6 : SKB_GSO_TCPV4;
	skb_shinfo(skb)->gso_size = run->mss;
	skb_shinfo(skb)->gso_segs = run->segs;
}
