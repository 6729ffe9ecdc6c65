// SPDX-License-Identifier: GPL-2.0
/*
 * Reads membership reports. IGMPv3 (RFC 3376) and MLDv2 (RFC 3810) lay theirs
 * out alike and differ only in the length of an address.
 */

#include <linux/icmpv6.h>
#include <linux/igmp.h>

#include "wire/igmp.h"
#include "wire/inet.h"

struct report_hdr {
	u8 type;
	u8 code;
	__sum16 check;
	__be16 reserved;
	__be16 records;
};

/* Followed by the group, the sources and the auxiliary words. */
struct record_hdr {
	u8 type;
	u8 aux_words;
	__be16 sources;
};

struct report {
	const void *msg;
	size_t len;
	size_t addr_len;
	ipoib_report_fn fn;
	void *ctx;
};

/* False unless there is a multicast address at @offset. */
static bool report_group(const struct report *report, size_t offset, struct in6_addr *group)
{
	__be32 ip;

	if (offset + report->addr_len > report->len)
		return false;

	if (report->addr_len == sizeof(*group)) {
		memcpy(group, report->msg + offset, sizeof(*group));
		return ipv6_addr_is_multicast(group);
	}

	memcpy(&ip, report->msg + offset, sizeof(ip));
	ipv6_addr_set_v4mapped(ip, group);
	return ipv4_is_multicast(ip);
}

static int report_single(const struct report *report, size_t offset, bool join)
{
	struct in6_addr group;

	if (!report_group(report, offset, &group))
		return -EINVAL;

	report->fn(report->ctx, &group, join);
	return 0;
}

/* The fabric cannot filter by source: whoever wants any source wants the group. */
static void report_record(const struct report *report, const struct record_hdr *record,
			  const struct in6_addr *group)
{
	switch (record->type) {
	case IGMPV3_MODE_IS_EXCLUDE:
	case IGMPV3_CHANGE_TO_EXCLUDE:
		report->fn(report->ctx, group, true);
		break;
	case IGMPV3_MODE_IS_INCLUDE:
	case IGMPV3_CHANGE_TO_INCLUDE:
		report->fn(report->ctx, group, !!record->sources);
		break;
	case IGMPV3_ALLOW_NEW_SOURCES:
	case IGMPV3_BLOCK_OLD_SOURCES:
		if (record->sources)
			report->fn(report->ctx, group, record->type == IGMPV3_ALLOW_NEW_SOURCES);
		break;
	}
}

static int report_walk(const struct report *report, bool deliver)
{
	const struct report_hdr *hdr = report->msg;
	size_t offset = sizeof(*hdr);
	unsigned int left;

	for (left = ntohs(hdr->records); left; left--) {
		const struct record_hdr *record = report->msg + offset;
		struct in6_addr group;

		if (!report_group(report, offset + sizeof(*record), &group))
			return -EINVAL;

		offset += sizeof(*record) + (1 + ntohs(record->sources)) * report->addr_len +
			  record->aux_words * sizeof(u32);
		if (offset > report->len)
			return -EINVAL;

		if (deliver)
			report_record(report, record, &group);
	}
	return 0;
}

static int report_records(const struct report *report)
{
	return report_walk(report, false) ?: report_walk(report, true);
}

int ipoib_igmp_parse(const void *pkt, size_t len, ipoib_report_fn fn, void *ctx)
{
	struct report report = { .addr_len = sizeof(__be32), .fn = fn, .ctx = ctx };
	const struct report_hdr *hdr;
	struct ipoib_inet4 ip;

	if (!ipoib_inet4_parse(&ip, pkt, len))
		return -EINVAL;
	if (ip.hdr.protocol != IPPROTO_IGMP)
		return 0;

	hdr = pkt + ip.offset;
	report.msg = hdr;
	report.len = ip.len - ip.offset;
	if (ip_is_fragment(&ip.hdr) || report.len < sizeof(*hdr) ||
	    ip_compute_csum(pkt, ip.offset) || ip_compute_csum(hdr, report.len))
		return -EINVAL;

	switch (hdr->type) {
	case IGMP_HOST_MEMBERSHIP_REPORT:
	case IGMPV2_HOST_MEMBERSHIP_REPORT:
		return report_single(&report, offsetof(struct igmphdr, group), true);
	case IGMP_HOST_LEAVE_MESSAGE:
		return report_single(&report, offsetof(struct igmphdr, group), false);
	case IGMPV3_HOST_MEMBERSHIP_REPORT:
		return report_records(&report);
	default:
		return 0;
	}
}

int ipoib_mld_parse(const void *pkt, size_t len, ipoib_report_fn fn, void *ctx)
{
	struct report report = { .addr_len = sizeof(struct in6_addr), .fn = fn, .ctx = ctx };
	const struct report_hdr *hdr;
	struct ipoib_inet6 ip;

	if (!ipoib_inet6_parse(&ip, pkt, len))
		return -EINVAL;
	if (ip.protocol != IPPROTO_ICMPV6)
		return 0;

	hdr = pkt + ip.offset;
	report.msg = hdr;
	report.len = ip.len - ip.offset;
	if (report.len < sizeof(*hdr))
		return -EINVAL;

	if (hdr->type != ICMPV6_MGM_REPORT && hdr->type != ICMPV6_MGM_REDUCTION &&
	    hdr->type != ICMPV6_MLD2_REPORT)
		return 0;
	if (ip.fragment || ipoib_icmp6_csum(&ip.hdr, hdr, report.len))
		return -EINVAL;

	if (hdr->type == ICMPV6_MLD2_REPORT)
		return report_records(&report);
	return report_single(&report, sizeof(*hdr), hdr->type == ICMPV6_MGM_REPORT);
}
