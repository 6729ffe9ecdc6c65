// SPDX-License-Identifier: GPL-2.0
/*
 * A pcap file of what the ports send, lost packets included. RC messages are cut
 * to the path MTU; acknowledgements are left out and CRCs are zero.
 */
#include <linux/debugfs.h>
#include <linux/vmalloc.h>
#include <rdma/ib_pack.h>

#include "swib.h"

#define PCAP_MAGIC		0xa1b2c3d4
#define LINKTYPE_ERF		197
#define ERF_INFINIBAND		21
#define ERF_VARYING_LENGTH	0x04
#define MAX_CAPTURE		SZ_256M
#define VCRC_BYTES		2
#define NEXT_IS_BTH		2
#define NEXT_IS_GRH		3
#define MANAGEMENT_VL		15

struct pcap_header {
	u32 magic;
	u16 major, minor;
	u32 unused[2], snap_len, link_type;
};

struct pcap_record {
	u32 seconds, microseconds, saved_len, wire_len;
};

/* Wireshark reads InfiniBand only in this wrapper. */
struct erf_record {
	__le32 fraction, seconds;
	u8 type, flags;
	__be16 record_len, losses, wire_len;
};

struct lrh {
	u8 vl, sl_next;
	__be16 dlid, words, slid;
};

struct bth {
	u8 opcode, solicited_pad;
	__be16 pkey;
	__be32 dqpn, psn;
};

/* Keeps the buffer from being replaced while it is read. */
static DEFINE_MUTEX(buffer_mutex);
static void *buffer;
static size_t size, used;
static bool capturing;
static u64 missed;

static void put(const void *data, size_t len)
{
	memcpy(buffer + used, data, len);
	used += len;
}

static void record(const struct swib_packet *packet, u8 opcode, u32 psn,
		   struct swib_cursor *payload, u32 len)
{
	u32 pad = -len & 3, deth_len = packet->rc_mtu ? 0 : IB_DETH_BYTES;
	u32 transport_len = IB_BTH_BYTES + deth_len + len + pad + IB_ICRC_BYTES;
	u32 total = IB_LRH_BYTES + (packet->has_grh ? IB_GRH_BYTES : 0) + transport_len;
	const __be32 deth[] = { cpu_to_be32(packet->qkey), cpu_to_be32(packet->sqpn) };
	const struct timespec64 now = ktime_to_timespec64(ktime_get_real());
	u32 record_len = sizeof(struct erf_record) + total + VCRC_BYTES;
	const struct pcap_record header = {
		now.tv_sec, now.tv_nsec / NSEC_PER_USEC, record_len, record_len
	};
	const struct erf_record erf = {
		.fraction = cpu_to_le32(div_u64((u64)now.tv_nsec << 32, NSEC_PER_SEC)),
		.seconds = cpu_to_le32(now.tv_sec),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_len = cpu_to_be16(record_len),
		.wire_len = cpu_to_be16(total + VCRC_BYTES),
	};
	const struct lrh lrh = {
		.vl = packet->dqpn ? 0 : MANAGEMENT_VL << 4,
		.sl_next = packet->sl << 4 | (packet->has_grh ? NEXT_IS_GRH : NEXT_IS_BTH),
		.dlid = cpu_to_be16(packet->dlid),
		.words = cpu_to_be16(total / 4),
		.slid = cpu_to_be16(packet->slid),
	};
	const struct bth bth = {
		.opcode = opcode,
		.solicited_pad = packet->solicited << 7 | pad << 4,
		.pkey = cpu_to_be16(packet->pkey),
		.dqpn = cpu_to_be32(packet->dqpn),
		.psn = cpu_to_be32(psn & SWIB_24_BITS),
	};
	struct ib_grh grh = packet->grh;

	if (missed || sizeof(header) + header.saved_len > size - used) {
		missed++;
		return;
	}
	put(&header, sizeof(header));
	put(&erf, sizeof(erf));
	put(&lrh, sizeof(lrh));
	grh.paylen = cpu_to_be16(transport_len);
	put(&grh, packet->has_grh ? sizeof(grh) : 0);
	put(&bth, sizeof(bth));
	put(deth, deth_len);
	swib_cursor_read(payload, buffer + used, len);
	used += len + pad + IB_ICRC_BYTES + VCRC_BYTES;
}

static void record_message(const struct swib_packet *packet)
{
	struct swib_cursor payload = { packet->vec };
	u32 left = packet->len, psn = packet->psn;
	u8 opcode = IB_OPCODE_RC_SEND_FIRST;

	if (!packet->rc_mtu) {
		record(packet, IB_OPCODE_UD_SEND_ONLY, psn, &payload, left);
		return;
	}
	for (; left > packet->rc_mtu; left -= packet->rc_mtu) {
		record(packet, opcode, psn++, &payload, packet->rc_mtu);
		opcode = IB_OPCODE_RC_SEND_MIDDLE;
	}
	opcode = left == packet->len ? IB_OPCODE_RC_SEND_ONLY : IB_OPCODE_RC_SEND_LAST;
	record(packet, opcode, psn, &payload, left);
}

void swib_capture(const struct swib_packet *packet)
{
	if (unlikely(capturing))
		record_message(packet);
}

/* A size in bytes starts a new capture. Zero stops it and keeps what it holds. */
static int capture_set(void *unused, u64 bytes)
{
	static const struct pcap_header header = {
		.magic = PCAP_MAGIC,
		.major = 2,
		.minor = 4,
		.snap_len = U16_MAX,
		.link_type = LINKTYPE_ERF,
	};
	void *other = NULL;

	if (bytes) {
		if (bytes < sizeof(header) || bytes > MAX_CAPTURE)
			return -EINVAL;
		other = vzalloc(bytes);
		if (!other)
			return -ENOMEM;
	}

	mutex_lock(&buffer_mutex);
	spin_lock_irq(&swib_lock);
	capturing = bytes;
	if (capturing) {
		swap(buffer, other);
		size = bytes;
		used = 0;
		missed = 0;
		put(&header, sizeof(header));
	}
	spin_unlock_irq(&swib_lock);
	mutex_unlock(&buffer_mutex);
	vfree(other);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(capture_fops, NULL, capture_set, "%llu\n");

static ssize_t pcap_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	size_t available;
	ssize_t done;

	mutex_lock(&buffer_mutex);
	spin_lock_irq(&swib_lock);
	available = used;
	spin_unlock_irq(&swib_lock);
	done = simple_read_from_buffer(to, len, pos, buffer, available);
	mutex_unlock(&buffer_mutex);
	return done;
}

static const struct file_operations pcap_fops = {
	.owner = THIS_MODULE,
	.read = pcap_read,
};

void swib_capture_init(struct dentry *dir)
{
	debugfs_create_file_unsafe("capture", 0200, dir, NULL, &capture_fops);
	debugfs_create_file("capture.pcap", 0400, dir, NULL, &pcap_fops);
	debugfs_create_u64("capture_missed", 0400, dir, &missed);
}

void swib_capture_exit(void)
{
	vfree(buffer);
}
