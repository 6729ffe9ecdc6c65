// SPDX-License-Identifier: GPL-2.0
/* The engine, on the card's side: it steers each datagram to a receive ring of the parent. */
#include <linux/prandom.h>

#include "engine.h"

#define INDIRECTION_ENTRIES 256

/* What each value of each byte of a flow adds to its Toeplitz hash. */
static u32 toeplitz[SWIB_FLOW_BYTES][256];

/* The key is arbitrary, but always the same, so that measurements repeat. */
void swib_engine_init_hash(void)
{
	u8 key[SWIB_FLOW_BYTES + sizeof(u64)];
	struct rnd_state random;
	u32 i, value, bit;

	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, key, sizeof(key));
	for (i = 0; i < SWIB_FLOW_BYTES; i++) {
		__be64 window;

		memcpy(&window, key + i, sizeof(window));
		for (value = 0; value < 256; value++)
			for (bit = 0; bit < 8; bit++)
				if (value & 0x80 >> bit)
					toeplitz[i][value] ^= be64_to_cpu(window) << bit >> 32;
	}
}

static u32 hash_flow(const struct swib_flow *flow)
{
	u32 hash = 0, i;

	for (i = 0; i < flow->len; i++)
		hash ^= toeplitz[i][flow->bytes[i]];
	return hash;
}

static void place(const struct engine_rings *rings, struct engine_buffer *buffer,
		  const struct swib_packet *packet)
{
	struct kvec vec[ENGINE_MAX_PIECES];
	struct swib_cursor to = { vec };
	u32 i;

	for (i = 0; i < rings->nr_pieces; i++) {
		vec[i].iov_base = phys_to_virt(page_pool_get_dma_addr(buffer->pieces[i].page)) +
				  buffer->pieces[i].offset + rings->pieces[i].headroom;
		vec[i].iov_len = rings->pieces[i].len;
	}
	swib_recv_place(&to, packet);
}

/* The packet has passed the checks of @qp's state and keys. What is not IP goes to ring 0. */
void swib_engine_receive(struct swib_qp *qp, const struct swib_packet *packet)
{
	struct swib_adapter *adapter = qp->port->adapter;
	struct engine_rings *rings = adapter->parent_engine ? adapter->parent_engine->rings : NULL;
	u32 len = sizeof(struct ib_grh) + packet->len, hash;
	struct engine_channel *channel;
	struct engine_buffer *buffer;
	struct swib_flow flow;
	struct swib_cq *cq;

	if (swib_fault_lose(adapter, &adapter->faults.lose_engine))
		return;
	if (!rings) {
		adapter->counters[SWIB_NO_RECV]++;
		return;
	}
	if (len > rings->params.mtu + ENGINE_OVERHEAD) {
		adapter->counters[SWIB_SHORT_RECV]++;
		return;
	}
	swib_offload_classify(packet, &flow);
	hash = hash_flow(&flow);
	channel = &rings->channels[hash % INDIRECTION_ENTRIES % rings->params.channels];
	cq = &channel->cqs[ENGINE_RX].cq;
	/* Pairs with refill(). */
	if (cq->head == smp_load_acquire(&channel->filled)) {
		adapter->counters[SWIB_NO_RECV]++;
		return;
	}

	buffer = &channel->buffers[cq->head & cq->mask];
	place(rings, buffer, packet);
	buffer->len = len;
	buffer->dqpn = qp->ib.qp_num;
	buffer->sqpn = packet->sqpn;
	buffer->has_grh = packet->has_grh;
	buffer->hash = hash;
	buffer->hash_type = flow.has_ports ? PKT_HASH_TYPE_L4 :
			    flow.len ? PKT_HASH_TYPE_L3 : PKT_HASH_TYPE_NONE;
	buffer->sum = flow.sum;
	buffer->stamp = qp->engine->stamps.rx_filter ? ktime_get_real() : 0;
	if (adapter->variant.sums_tails)
		swib_offload_sum_tail(adapter, packet);
	adapter->counters[SWIB_RX_UD]++;
	adapter->counters[SWIB_ENGINE_RX]++;
	adapter->vectors[channel->index].received += packet->len;
	swib_cq_push(cq, &(struct swib_cqe){}, false);
}

/* Returns false if the card is done with @send, one of @qp's, without sending it. */
bool swib_engine_may_send(struct swib_qp *qp, const struct swib_send *send)
{
	struct swib_adapter *adapter = qp->port->adapter;

	adapter->counters[SWIB_ENGINE_TX]++;
	swib_send_count(adapter, send);
	if (!swib_send_fits(qp, send))
		swib_send_complete(qp, IB_WC_LOC_LEN_ERR);
	else if (swib_fault_lose(adapter, &adapter->faults.lose_engine))
		swib_send_complete(qp, IB_WC_SUCCESS);
	else
		return true;
	return false;
}

void swib_engine_stall(struct swib_engine *engine, bool stalled)
{
	u32 i;

	for (i = 0; i < engine->rings->params.channels; i++) {
		engine->rings->channels[i].qp.stalled = stalled;
		swib_schedule(&engine->rings->channels[i].qp);
	}
}
