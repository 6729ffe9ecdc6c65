/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A software InfiniBand subnet for tests: adapters cabled to one switch.
 *
 * swib_lock covers the whole subnet. Consumers' handlers never run under it.
 * A function that takes no lock itself and is not a verb expects it held.
 */
#ifndef SWIB_H
#define SWIB_H

#undef pr_fmt
#define pr_fmt(fmt) "swib: " fmt

#include <linux/hashtable.h>
#include <linux/platform_device.h>
#include <linux/uio.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include "compat.h"
#include "counters.h"

#define SWIB_MAX_ADAPTERS	12
#define SWIB_MAX_PORTS		2
#define SWIB_SWITCH_PORTS	(SWIB_MAX_ADAPTERS * SWIB_MAX_PORTS)
#define SWIB_PKEYS		64
#define SWIB_MAX_SGE		32
#define SWIB_MAX_WR		16384
#define SWIB_MAX_CQE		(BIT(22) - 1)
#define SWIB_MAX_MTU		4096
#define SWIB_MAX_HEADER		128	/* that the offloads can parse */
#define SWIB_MAX_INLINE		512
#define SWIB_MAX_VECTORS	64
#define SWIB_MAX_VFS		8
#define SWIB_ENCAP_LEN		4
#define SWIB_FLOW_BYTES		36	/* two IPv6 addresses and two ports */
#define SWIB_LKEY		0x5100
#define SWIB_MR_PAGES		512
#define SWIB_24_BITS		0xffffff
#define SWIB_PKEY_FULL		0x8000
#define SWIB_LID_MULTICAST	0xc000
#define SWIB_LID_PERMISSIVE	0xffff
/* From the EUI-64 range that RFC 7042 keeps for documentation. */
#define SWIB_GUID(node, port)	cpu_to_be64(0x00005eef10000000ULL + (node) * 16 + (port))

extern spinlock_t swib_lock;

struct swib_identity {
	const char *firmware;
	u32 vendor, part;
	u32 vendor_err;			/* in every failed completion */
	enum rdma_driver_id driver;
};

/* All hosts share a kernel, in which stock would take every adapter's engine. */
#define SWIB_FOR_STOCK	BIT(0)
#define SWIB_FOR_OTHERS	BIT(1)

struct swib_variant {
	u32 ports, send_sge, recv_sge, srq_sge, vectors, groups, mtu, max_inline, vfs;
	u32 engine_users;
	bool srq, offload, dma, bounce, is_vf, ignores_inline;
	bool blocks_loopback, needs_grh, sums_tails;
	bool no_missed_events, no_reuse, no_sqe, no_moderation, no_attach, no_guid;
	struct swib_identity identity;
};

enum swib_verb {
	SWIB_ALLOC_PD,
	SWIB_CREATE_CQ,
	SWIB_MODIFY_CQ,
	SWIB_CREATE_SRQ,
	SWIB_CREATE_QP,
	SWIB_MODIFY_QP,
	SWIB_CREATE_AH,
	SWIB_ATTACH_MCAST,
	SWIB_ANY_VERB,		/* stands for all of the above */
	SWIB_QUERY_PORT,
	SWIB_POST_SEND,
	SWIB_POST_RECV,
	SWIB_POST_SRQ_RECV,
	SWIB_POST_MAD,
	SWIB_ENGINE_ALLOC,
	SWIB_ENGINE_INIT,
	SWIB_ENGINE_OPEN,
	SWIB_ENGINE_RESIZE,
};

struct swib_faults {
	enum swib_verb verb;
	u32 calls_to_pass, calls_to_fail;
	u32 lose_ud, lose_rc, lose_sa, lose_cm, lose_engine;
	u32 fail_ud_send;
	u32 hold_ms, stall_smp_ms, command_us;
	u32 take_kbits;			/* the pace of each connection to it; 0: any */
	bool refuse_send_only;
	bool withhold;
};

/* What a port is sending, while its adapter has a cable speed. */
struct swib_cable {
	struct list_head turns;		/* of QPs; the first one's packet is crossing */
	s64 clock;			/* when that packet started */
	struct hrtimer timer;
};

/* One end of a cable, on an adapter or on the switch. */
struct swib_port {
	struct swib_adapter *adapter;	/* NULL on the switch */
	struct swib_port *peer;		/* NULL while the link is down */
	u8 num;
	bool guid_unset;		/* until a subnet manager gives it a LID */
	__be64 alias_guid;		/* the second GID's, from the subnet manager, or 0 */
	struct ib_port_info info;
	__be16 pkeys[SWIB_PKEYS];
	struct swib_qp *mad_qp[2];
	struct swib_cable cable;
};

/* What a physical function knows of a virtual one. */
struct swib_function {
	u32 link_state;
	u64 node_guid, port_guid;
};

struct swib_adapter {
	struct ib_device ib;
	struct platform_device *pdev;
	struct dentry *debugfs;
	u32 index;
	struct swib_variant variant;
	bool registered;		/* port events may be raised */
	struct swib_port ports[SWIB_MAX_PORTS];
	struct xarray qps;
	u32 next_qpn;
	struct xarray mrs;		/* by the upper 24 bits of a key */
	struct list_head cqs;
	DECLARE_HASHTABLE(groups, 8);
	struct swib_engine *parent_engine;
	DECLARE_HASHTABLE(engines, 4);	/* by QPN; changed under RTNL, and read under RCU */
	struct swib_function functions[SWIB_MAX_VFS];
	u32 mbits;			/* of each port's cable; 0: endless */
	struct swib_faults faults;
	struct hrtimer hold_timer;
	u64 counters[SWIB_COUNTERS];
	struct {
		u64 sent, received;
	} vectors[SWIB_MAX_VECTORS];	/* bytes, other than of management datagrams */
	bool counts_mappings;
};

/* A pending interrupt. */
struct swib_irq {
	struct list_head node;
	unsigned long causes;
	void (*handler)(struct swib_irq *irq, unsigned long causes);
};

struct swib_pd {
	struct ib_pd ib;
};

/* A region that a work request registers. The consumer chooses the low byte of its key. */
struct swib_mr {
	struct ib_mr ib;
	u32 index, max_pages, nr_pages;
	bool valid;
	u32 key, access;
	u64 pages[];
};

struct swib_av {
	union ib_gid dgid;
	__be32 class_flow;
	u16 dlid;
	u8 port, sl, path_bits, hop_limit, sgid_index;
	bool has_grh;
};

struct swib_ah {
	struct ib_ah ib;
	struct swib_av av;		/* av.port is 0 once destroyed */
};

struct swib_cqe {
	struct ib_wc wc;
	u32 sq_tail;			/* polling this frees send slots up to here */
};

struct swib_cq {
	struct ib_cq ib;
	struct list_head node;
	struct swib_cqe *ring;
	u32 mask, head, tail, vector;
	enum ib_cq_notify_flags armed;
	bool for_mads;
	bool held;			/* its interrupt waits for the hold timer */
	u16 moderation_count, moderation_usecs, moderated;
	struct hrtimer timer;
	struct swib_irq irq;
};

struct swib_recv {
	u64 wr_id;
	u32 len;
	bool bad_lkey;
	struct kvec vec[];
};

struct swib_rq {
	void *ring;
	u32 stride, mask, depth, max_sge;
	u32 head, next;			/* posted, consumed */
	u32 used;			/* posted and not yet polled */
};

struct swib_srq {
	struct ib_srq ib;
	struct swib_rq rq;
	u32 limit;			/* 0: its event is not armed */
	struct swib_irq irq;
};

struct swib_send {
	u64 wr_id;
	u32 len, flags;
	enum ib_wc_opcode opcode;
	enum ib_wc_status status;	/* an error found when it was posted */
	u32 key;			/* to use, register or invalidate */
	union {
		u32 access;		/* to register with */
		bool invalidates;	/* a send does, at the far end */
	};
	u64 remote_addr;
	const struct ib_ah *ah;		/* only ever compared */
	struct swib_av av;
	u32 dqpn, qkey;
	u16 pkey_index, mss, header_len, pieces;
	struct kvec vec[];		/* then room for inline data, and for an LSO header */
};

struct swib_sq {
	void *ring;
	u32 stride, mask, depth, max_sge, max_inline;
	u32 head, next, tail;		/* posted, executed, polled */
};

struct swib_qp {
	struct ib_qp ib;
	struct swib_port *port;
	struct swib_engine *engine;	/* if this is its QP, or one of its send rings */
	enum ib_qp_state state;
	struct swib_sq sq;
	struct swib_rq own_rq, *rq;
	bool signal_all, lso, blocks_loopback;
	bool spent;			/* reset, on an adapter that cannot reuse it */
	bool stalled;			/* by a fault, until an error or a reset */
	u16 pkey_index;
	u32 qkey, sq_psn;
	struct list_head ready;
	struct swib_irq irq;

	/* On a cable of finite speed. */
	struct list_head turn;
	u32 offered;			/* the cable knows of the requests before this one */
	u32 crossed;			/* bytes of the oldest */

	/* Reliable connections only. */
	struct swib_av av;
	u32 dqpn, rq_psn, mtu, access;
	u8 timeout, retry_cnt, rnr_retry, min_rnr_timer;
	u8 timeouts, rnr_naks;		/* suffered by the oldest send */
	bool waiting, established, last_wqe_reported;
	bool half_received;		/* it has taken a buffer for a message that never ends */
	u64 half_wr_id;
	s64 taken_at;			/* when a slow receiver last took a message */
	u32 taken_len;
	struct hrtimer timer;
};

/* A datagram, or a whole RC message. The payload stays in the sender's buffers. */
struct swib_packet {
	u16 slid, dlid, pkey;
	u8 sl;
	bool has_grh, solicited, csum_ok;
	u32 sqpn, dqpn, qkey, psn;
	u32 rc_mtu;			/* 0 for a datagram */
	const u32 *invalidate;		/* a key, or NULL */
	struct ib_grh grh;
	const struct kvec *vec;
	u32 len;
};

/* What the engine's card learns from a datagram. */
struct swib_flow {
	u8 bytes[SWIB_FLOW_BYTES];	/* the addresses and the ports, where it has them */
	u32 len;
	bool has_ports;
	__wsum sum;			/* of the IP packet, or of whatever else is carried */
};

/* As the subnet administrator sends it. */
struct swib_path_record {
	__be64 service_id;
	union ib_gid dgid, sgid;
	__be16 dlid, slid;
	u8 flow_label[3], hop_limit, traffic_class, paths;
	__be16 pkey, class_sl;
	u8 mtu, rate, life;
} __packed;

/* A position in a scatter list. The user knows how many bytes are left. */
struct swib_cursor {
	const struct kvec *vec;
	size_t offset;
};

#define to_adapter(p)	container_of(p, struct swib_adapter, ib)
#define to_ah(p)	container_of(p, struct swib_ah, ib)
#define to_cq(p)	container_of(p, struct swib_cq, ib)
#define to_mr(p)	container_of(p, struct swib_mr, ib)
#define to_qp(p)	container_of(p, struct swib_qp, ib)
#define to_srq(p)	container_of(p, struct swib_srq, ib)

static inline enum ib_port_state swib_port_state(const struct swib_port *port)
{
	return port->info.linkspeed_portstate & 0xf;
}

static inline u8 swib_port_lmc(const struct swib_port *port)
{
	return port->info.mkeyprot_resv_lmc & 7;
}

static inline u16 swib_port_path_mask(const struct swib_port *port)
{
	return BIT(swib_port_lmc(port)) - 1;
}

static inline bool swib_port_has_lid(const struct swib_port *port, u16 lid)
{
	return lid && (lid & ~swib_port_path_mask(port)) == be16_to_cpu(port->info.lid);
}

static inline enum ib_mtu swib_port_mtu(const struct swib_port *port)
{
	return port->info.neighbormtu_mastersmsl >> 4;
}

static inline void swib_port_gid(const struct swib_port *port, union ib_gid *gid)
{
	gid->global.subnet_prefix = port->info.gid_prefix;
	gid->global.interface_id = SWIB_GUID(port->adapter->index, port->num);
}

static inline bool swib_pkeys_match(u16 a, u16 b)
{
	return (a & ~SWIB_PKEY_FULL) && !((a ^ b) & ~SWIB_PKEY_FULL) &&
	       ((a | b) & SWIB_PKEY_FULL);
}

static inline bool swib_qp_is_mad(const struct swib_qp *qp)
{
	return qp->ib.qp_num <= 1;
}

static inline bool swib_qp_receives(const struct swib_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state != IB_QPS_ERR;
}

static inline struct swib_send *swib_sq_entry(const struct swib_sq *sq, u32 index)
{
	return sq->ring + (index & sq->mask) * sq->stride;
}

static inline void swib_send_count(struct swib_adapter *adapter, const struct swib_send *send)
{
	adapter->counters[SWIB_SENDS]++;
	adapter->counters[SWIB_SEND_PIECES] += send->pieces;
}

static inline void *swib_send_inline(const struct swib_sq *sq, struct swib_send *send)
{
	return &send->vec[sq->max_sge];
}

static inline void *swib_send_header(const struct swib_sq *sq, struct swib_send *send)
{
	return swib_send_inline(sq, send) + sq->max_inline;
}

/* main.c: these sleep and take their own locks */
int swib_add(char *description);
int swib_remove(u32 index);

/* variant.c */
void swib_variant_init(struct swib_variant *variant);
int swib_variant_parse(struct swib_variant *variant, char *list);

/* cable.c */
void swib_cable_init(struct swib_cable *cable);
void swib_cable_set_speed(struct swib_adapter *adapter, u32 mbits);
bool swib_cable_offer(struct swib_qp *qp);
void swib_cable_leave(struct swib_qp *qp);

/* crowd.c */
extern u32 swib_crowd_kbits;
bool swib_crowd_find_path(const struct swib_packet *packet, struct ib_sa_mad *mad);
bool swib_crowd_has(u16 lid);
bool swib_crowd_accepts(u16 lid);
bool swib_crowd_answer_cm(const struct swib_packet *packet, struct ib_mad *mad);
void swib_crowd_count(const struct swib_packet *packet);
void swib_crowd_receive(const struct swib_packet *packet);
void swib_crowd_init(struct dentry *root);

/* vport.c */
void swib_vport_add_grh(const struct swib_port *to, struct swib_packet *packet);
bool swib_vport_amend_path(struct swib_port *from, const struct swib_packet *packet,
			   struct ib_sa_mad *mad);

/* adapter.c */
struct swib_adapter *swib_adapter_create(u32 index, const struct swib_variant *variant);
void swib_adapter_destroy(struct swib_adapter *adapter);
int swib_av_init(struct swib_adapter *adapter, struct swib_av *av,
		 const struct rdma_ah_attr *attr);

/* cq.c */
extern const struct ib_device_ops swib_cq_ops, swib_moderation_ops;
int swib_cq_init(struct swib_cq *cq, u32 entries, u32 vector);
void swib_cq_exit(struct swib_cq *cq);
u32 swib_cq_take(struct swib_cq *cq, u32 budget);
void swib_cq_arm(struct swib_cq *cq);
void swib_cq_push(struct swib_cq *cq, const struct swib_cqe *cqe, bool solicited);
void swib_cq_purge(struct swib_cq *cq, struct swib_qp *qp);
void swib_cq_release(struct swib_cq *cq);
void swib_cq_quiesce(struct swib_cq *cq);
enum hrtimer_restart swib_cq_hold_over(struct hrtimer *timer);

/* engine.c, engine_steer.c */
extern const struct ib_device_ops swib_engine_ops;
void swib_engine_init_hash(void);
void swib_engine_receive(struct swib_qp *qp, const struct swib_packet *packet);
bool swib_engine_may_send(struct swib_qp *qp, const struct swib_send *send);
void swib_engine_stall(struct swib_engine *engine, bool stalled);

/* mappings.c */
int swib_count_mappings(struct swib_adapter *adapter, bool on);

/* meter.c */
extern bool swib_metering;
extern u32 swib_meter_host;
void __swib_meter_pause(int change);
void swib_meter_init(struct dentry *root);
void swib_meter_exit(void);

/* A @change of 1 starts the adapters' own work, and -1 ends it. */
static inline void swib_meter_pause(int change)
{
	if (unlikely(swib_metering))
		__swib_meter_pause(change);
}

/* The CPU is working for the host of this adapter. */
static inline void swib_meter_note(const struct swib_adapter *adapter)
{
	WRITE_ONCE(swib_meter_host, adapter->index & 1);
}

/* sriov.c */
/* Older kernels write to a bus, and in newer ones it is constant. */
extern typeof(platform_bus_type) swib_sriov_bus;
extern const struct ib_device_ops swib_sriov_ops;
struct device *swib_sriov_add(struct swib_adapter *adapter);

/* memory.c */
extern const struct ib_device_ops swib_memory_ops;
enum ib_wc_status swib_mr_register(struct swib_qp *qp, u32 key, u32 access);
bool swib_mr_invalidate(struct swib_qp *qp, u32 key);
enum ib_wc_status swib_mr_access(struct swib_qp *peer, const struct swib_send *send);

/* qp.c */
extern const struct ib_device_ops swib_qp_ops;
void swib_qp_init(struct swib_qp *qp);
int swib_qp_number(struct swib_adapter *adapter, struct swib_qp *qp);
void swib_qp_fail(struct swib_qp *qp);
void swib_qp_event(struct swib_qp *qp, enum ib_event_type event);
void swib_qp_quiesce(struct swib_qp *qp);

/* send.c */
extern const struct ib_device_ops swib_send_ops;
int swib_sq_init(struct swib_sq *sq, const struct ib_qp_cap *cap, bool lso);
bool swib_sq_uses_ah(const struct swib_qp *qp, const struct ib_ah *ah);
bool swib_send_fits(struct swib_qp *qp, const struct swib_send *send);
void swib_send_complete(struct swib_qp *qp, enum ib_wc_status status);
unsigned int swib_send_step(struct swib_qp *qp);

/* recv.c */
extern const struct ib_device_ops swib_recv_ops, swib_srq_ops;
int swib_rq_init(struct swib_rq *rq, u32 depth, u32 max_sge);
void swib_rq_flush(struct swib_qp *qp);
void swib_rq_spoil(struct swib_rq *rq);
void swib_recv_half(struct swib_qp *qp, bool for_good);
void swib_recv_place(struct swib_cursor *to, const struct swib_packet *packet);
enum ib_wc_status swib_recv_packet(struct swib_qp *qp, const struct swib_packet *packet,
				   u16 pkey_index);

/* schedule.c */
void swib_schedule(struct swib_qp *qp);
void swib_schedule_stop(void);
void swib_irq_init(struct swib_irq *irq, void (*handler)(struct swib_irq *, unsigned long));
void swib_irq_raise(struct swib_irq *irq, unsigned int cause);
void swib_irq_cancel(struct swib_irq *irq);

/* packet.c */
void *swib_bus_to_virt(const struct swib_adapter *adapter, u64 addr);
int swib_vec_from_sges(struct swib_adapter *adapter, struct kvec *vec,
		       const struct ib_sge *sges, u32 count, u32 *len);
void *swib_cursor_take(struct swib_cursor *cursor, size_t *len);
void swib_cursor_read(struct swib_cursor *from, void *to, size_t len);
void swib_cursor_copy(struct swib_cursor *to, struct swib_cursor *from, size_t len);
void swib_packet_address(struct swib_packet *packet, const struct swib_qp *qp,
			 const struct swib_av *av);
void swib_packet_set_grh(struct swib_packet *packet, const union ib_gid *sgid,
			 const struct swib_av *av);

/* ud.c, rc.c, offload.c: the senders return how many packets they sent */
unsigned int swib_ud_send(struct swib_qp *qp, struct swib_send *send);
void swib_ud_transmit(struct swib_port *from, struct swib_packet *packet);
void swib_ud_receive(struct swib_port *port, const struct swib_packet *packet);
void swib_ud_receive_on(struct swib_qp *qp, const struct swib_packet *packet);
unsigned int swib_rc_send(struct swib_qp *qp, struct swib_send *send);
bool swib_rc_refused(struct swib_qp *qp, const struct swib_send *send, s64 arrival);
enum hrtimer_restart swib_rc_timer(struct hrtimer *timer);
unsigned int swib_offload_send(struct swib_qp *qp, struct swib_send *send,
			       struct swib_packet *packet);
bool swib_offload_verify(const struct swib_packet *packet);
void swib_offload_classify(const struct swib_packet *packet, struct swib_flow *flow);
void swib_offload_sum_tail(struct swib_adapter *adapter, const struct swib_packet *packet);

static inline unsigned int swib_send_transmit(struct swib_qp *qp, struct swib_send *send)
{
	return qp->ib.qp_type == IB_QPT_RC ? swib_rc_send(qp, send) : swib_ud_send(qp, send);
}

/* mcast.c */
extern const struct ib_device_ops swib_mcast_ops;
void swib_mcast_receive(struct swib_port *port, const struct swib_packet *packet);
bool swib_mcast_forget(struct swib_qp *qp);
void swib_mcast_free(struct swib_adapter *adapter);

/* sma.c */
extern const struct ib_device_ops swib_sma_ops;
void swib_port_init(struct swib_port *port, struct swib_adapter *adapter, u8 num,
		    enum ib_mtu mtu);
void swib_port_set_peer(struct swib_port *port, struct swib_port *peer);
bool swib_sma_is_request(const struct ib_smp *smp);
u16 swib_sma_port_info(struct swib_port *port, u8 arrival, struct ib_smp *smp);
u16 swib_sma_common(struct swib_port *port, u8 arrival, struct ib_smp *smp);
void swib_sma_respond(struct ib_smp *smp, u16 status);

/* switch.c */
void swib_switch_init(void);
void swib_switch_set_link(struct swib_port *port, bool up);
struct swib_port *swib_switch_route(struct swib_port *from, u16 dlid);
void swib_switch_multicast(struct swib_port *from, const struct swib_packet *packet);
void swib_switch_smp(struct swib_port *from, const struct swib_packet *packet);

/* fault.c: those that check a sleeping verb take the lock themselves */
extern u64 swib_violations, swib_leaks;
int swib_violation(struct swib_adapter *adapter, enum swib_counter kind);
void swib_check_context(struct swib_adapter *adapter);
void swib_may_sleep(struct swib_adapter *adapter);
void swib_command(struct swib_adapter *adapter);
int swib_sleeping_verb(struct swib_adapter *adapter, enum swib_verb verb);
void swib_count_object(struct swib_adapter *adapter, enum swib_counter kind, int change);
int swib_fault_arm(struct swib_adapter *adapter, const char *verb, u32 nth, u32 count);
bool __swib_fault_verb(struct swib_adapter *adapter, enum swib_verb verb);
bool swib_fault_lose(struct swib_adapter *adapter, u32 *budget);
bool swib_fault_mad(struct swib_port *from, const struct swib_packet *packet);

static inline bool swib_fault_verb(struct swib_adapter *adapter, enum swib_verb verb)
{
	return unlikely(adapter->faults.calls_to_fail) && __swib_fault_verb(adapter, verb);
}

/* capture.c, inject.c, debugfs.c */
extern const struct file_operations swib_inject_fops;
void swib_capture(const struct swib_packet *packet);
void swib_capture_init(struct dentry *dir);
void swib_capture_exit(void);
void swib_debugfs_init(void);
void swib_debugfs_exit(void);
void swib_debugfs_add(struct swib_adapter *adapter);

#endif
