// SPDX-License-Identifier: GPL-2.0
/*
 * The engine's packet paths, on the host's side. They do for each packet what mlx5 does, and
 * take the subnet's lock only where mlx5 talks to the card: for doorbells, polls and arming.
 */
#include <linux/tcp.h>
#include <net/page_pool/helpers.h>

#include "engine.h"

/* A send ring is measured in blocks of four 16-byte segments. */
#define SEGMENT_BYTES		16
#define BLOCK_SEGMENTS		4
#define FIXED_SEGMENTS		7
#define MIN_BLOCKS		2
#define STOP_ROOM		31
#define MAX_LSO_BYTES		(SZ_64K + SWIB_ENCAP_LEN)
#define TX_BUDGET		128

#define HEADROOM		(NET_IP_ALIGN + NET_SKB_PAD)
#define PIECE_BYTES		2048
#define WITH_SHINFO(len)	(SKB_DATA_ALIGN(len) + \
				 SKB_DATA_ALIGN(sizeof(struct skb_shared_info)))

/* Sending */

static bool has_room(const struct engine_channel *channel)
{
	u32 used = READ_ONCE(channel->blocks_posted) - READ_ONCE(channel->blocks_done);

	return channel->rings->params.tx_size - used >= STOP_ROOM;
}

static void ring_doorbell(struct engine_channel *channel)
{
	u64 *counters = channel->engine->adapter->counters;
	unsigned long flags;

	swib_meter_note(channel->engine->adapter);
	spin_lock_irqsave(&swib_lock, flags);
	counters[SWIB_DOORBELLS]++;
	channel->qp.sq.head = channel->posted;
	swib_schedule(&channel->qp);
	spin_unlock_irqrestore(&swib_lock, flags);
}

/* Stock strands a burst too when its last packet must wait for a path, so it is not blamed. */
static void check_doorbells(struct work_struct *work)
{
	struct engine_rings *rings = container_of(work, struct engine_rings, watchdog.work);
	struct engine_channel *channel;

	spin_lock_irq(&swib_lock);
	for (channel = rings->channels; channel < rings->channels + rings->params.channels;
	     channel++) {
		u32 posted = READ_ONCE(channel->posted);

		if (posted != channel->qp.sq.head && posted == channel->unrung &&
		    !channel->engine->for_stock)
			swib_violation(channel->engine->adapter, SWIB_ENGINE_DOORBELL);
		channel->unrung = posted;
	}
	spin_unlock_irq(&swib_lock);
	schedule_delayed_work(&rings->watchdog, HZ);
}

static void unmap_send(struct engine_channel *channel, const struct swib_send *send, u32 count)
{
	while (count--)
		dma_unmap_page(channel->dma, virt_to_phys(send->vec[count].iov_base),
			       send->vec[count].iov_len, DMA_TO_DEVICE);
}

static bool map_piece(struct engine_channel *channel, struct kvec *vec, struct page *page,
		      u32 offset, u32 len)
{
	dma_addr_t addr = dma_map_page(channel->dma, page, offset, len, DMA_TO_DEVICE);

	*vec = (struct kvec){ phys_to_virt(addr), len };
	return !dma_mapping_error(channel->dma, addr);
}

/* Maps all that follows the inline header. Returns the number of pieces. */
static int map_send(struct engine_channel *channel, struct swib_send *send, struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	u32 linear = skb_headlen(skb) - send->header_len, count = 0, i;
	void *data = skb->data + send->header_len;

	if (linear) {
		if (!map_piece(channel, send->vec, virt_to_page(data), offset_in_page(data),
			       linear))
			return -ENOMEM;
		count++;
	}
	for (i = 0; i < info->nr_frags; i++, count++) {
		const skb_frag_t *frag = &info->frags[i];

		if (!map_piece(channel, &send->vec[count], skb_frag_page(frag), skb_frag_off(frag),
			       skb_frag_size(frag))) {
			unmap_send(channel, send, count);
			return -ENOMEM;
		}
	}
	return count;
}

static u32 tcp_headers(const struct sk_buff *skb)
{
	return skb_transport_offset(skb) + tcp_hdrlen(skb);
}

/* mlx5 checks none of this. Returns the rule that the send breaks, or 0. */
static enum swib_counter broken_rule(const struct swib_engine *engine, const struct sk_buff *skb,
				     const struct ib_ah *ah)
{
	const struct engine_rings *rings = engine->rings;
	const struct netdev_queue *txq;

	if (!rings || skb_get_queue_mapping(skb) >= rings->params.channels)
		return SWIB_ENGINE_STOPPED;
	txq = skb_get_tx_queue(engine->dev, skb);
	if (READ_ONCE(txq->xmit_lock_owner) != raw_smp_processor_id())
		return SWIB_ENGINE_NO_LOCK;
	if (netif_tx_queue_stopped(txq))
		return SWIB_ENGINE_STOPPED;
	if (!ah || ah->device != engine->rn.hca || !to_ah(ah)->av.port)
		return SWIB_BAD_AH;
	if (skb_has_frag_list(skb))
		return SWIB_BAD_SGE;
	if (skb->encapsulation && skb->ip_summed == CHECKSUM_PARTIAL)
		return SWIB_BAD_OFFLOAD;
	if (skb_is_gso(skb) &&
	    (!skb_is_gso_tcp(skb) || skb->ip_summed != CHECKSUM_PARTIAL ||
	     skb->len > MAX_LSO_BYTES ||
	     tcp_headers(skb) > min_t(u32, skb_headlen(skb), SWIB_MAX_HEADER)))
		return SWIB_BAD_OFFLOAD;
	return 0;
}

/* It never refuses a packet, and rings the doorbell only for the last of a burst. */
int swib_rings_send(struct net_device *dev, struct sk_buff *skb, struct ib_ah *ah, u32 dqpn)
{
	struct swib_engine *engine = to_engine(dev);
	enum swib_counter broken = broken_rule(engine, skb, ah);
	u32 bytes = max_t(u32, skb->len, ETH_ZLEN), packets = 1, segments;
	struct engine_channel *channel;
	struct engine_sent *sent;
	struct swib_send *send;
	struct swib_sq *sq;
	int mappings;

	if (unlikely(broken)) {
		engine_violation(engine, broken);
		dev_kfree_skb_any(skb);
		return NETDEV_TX_OK;
	}
	channel = &engine->rings->channels[skb_get_queue_mapping(skb)];
	sq = &channel->qp.sq;
	send = swib_sq_entry(sq, channel->posted);
	send->opcode = IB_WC_SEND;
	send->ah = NULL;
	send->status = IB_WC_SUCCESS;
	send->flags = skb->ip_summed == CHECKSUM_PARTIAL ? IB_SEND_IP_CSUM : 0;
	send->av = to_ah(ah)->av;
	send->dqpn = dqpn & SWIB_24_BITS;
	send->qkey = READ_ONCE(engine->send_qkey);
	send->pkey_index = engine->qp->pkey_index;
	send->mss = skb_shinfo(skb)->gso_size;
	send->header_len = 0;
	if (send->mss) {
		send->header_len = tcp_headers(skb);
		memcpy(swib_send_header(sq, send), skb->data, send->header_len);
		packets = skb_shinfo(skb)->gso_segs;
		bytes = skb->len + (packets - 1) * send->header_len;
	}
	send->len = skb->len - send->header_len;

	mappings = map_send(channel, send, skb);
	if (unlikely(mappings < 0)) {
		channel->stats->tx_dropped++;
		dev_kfree_skb_any(skb);
		ring_doorbell(channel);
		return NETDEV_TX_OK;
	}
	send->pieces = mappings;
	if (unlikely(skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP))
		skb_shinfo(skb)->tx_flags |= SKBTX_IN_PROGRESS;
	channel->stats->packets[ENGINE_TX] += packets;
	channel->stats->bytes[ENGINE_TX] += bytes;

	segments = FIXED_SEGMENTS + DIV_ROUND_UP(send->header_len, SEGMENT_BYTES) + mappings;
	sent = &channel->sent[channel->posted & sq->mask];
	*sent = (struct engine_sent){ skb, bytes, DIV_ROUND_UP(segments, BLOCK_SEGMENTS) };
	WRITE_ONCE(channel->posted, channel->posted + 1);
	WRITE_ONCE(channel->blocks_posted, channel->blocks_posted + sent->blocks);
	if (unlikely(!has_room(channel))) {
		netif_tx_stop_queue(channel->txq);
		channel->stats->tx_stopped++;
	}
	if (__netdev_tx_sent_queue(channel->txq, bytes, netdev_xmit_more()))
		ring_doorbell(channel);
	return NETDEV_TX_OK;
}

static void retire_sends(struct engine_channel *channel, u32 count, int budget)
{
	struct swib_sq *sq = &channel->qp.sq;
	u32 bytes = 0, blocks = 0, i;

	for (i = 0; i < count; i++, sq->tail++) {
		const struct engine_sent *sent = &channel->sent[sq->tail & sq->mask];
		const struct swib_send *send = swib_sq_entry(sq, sq->tail);

		unmap_send(channel, send, send->pieces);
		if (unlikely(skb_shinfo(sent->skb)->tx_flags & SKBTX_HW_TSTAMP))
			skb_tstamp_tx(sent->skb, &(struct skb_shared_hwtstamps){
				.hwtstamp = ktime_get_real(),
			});
		bytes += sent->bytes;
		blocks += sent->blocks;
		napi_consume_skb(sent->skb, budget);
	}
	/* The sender may use these slots as soon as it sees this. */
	smp_store_release(&channel->blocks_done, channel->blocks_done + blocks);
	netdev_tx_completed_queue(channel->txq, count, bytes);
}

/* Receiving */

/* Buffers go back in bulk, once a quarter of the ring is used. Returns false without memory. */
static bool refill(struct engine_channel *channel)
{
	const struct engine_rings *rings = channel->rings;
	u32 size = rings->params.rx_size, filled = channel->filled, i;
	u32 end = channel->cqs[ENGINE_RX].cq.tail + size;

	if (end - filled < size / 4)
		return true;
	for (; filled != end; filled++) {
		struct engine_buffer *buffer = &channel->buffers[filled & (size - 1)];

		for (i = 0; i < rings->nr_pieces; i++) {
			if (!buffer->pieces[i].page)
				buffer->pieces[i].page = swib_pool_take(channel->pool,
									&buffer->pieces[i].offset,
									rings->pieces[i].stride);
			if (unlikely(!buffer->pieces[i].page))
				goto out;
		}
	}
out:
	/* Pairs with the card's look at it. */
	smp_store_release(&channel->filled, filled);
	return filled == end;
}

static struct page *take_piece(struct engine_channel *channel, struct engine_buffer *buffer, u32 i)
{
	struct page *page = buffer->pieces[i].page;

	buffer->pieces[i].page = NULL;
	swib_pool_let_go(channel->pool, page);
	return page;
}

static void sync_piece(struct engine_channel *channel, const struct engine_buffer *buffer, u32 i)
{
	dma_sync_single_range_for_cpu(channel->dma, page_pool_get_dma_addr(buffer->pieces[i].page),
				      buffer->pieces[i].offset, channel->rings->pieces[i].stride,
				      DMA_FROM_DEVICE);
}

/* The packet stays where the card put it: the first piece becomes the linear part. */
static struct sk_buff *build_packet(struct engine_channel *channel, struct engine_buffer *buffer)
{
	const struct engine_rings *rings = channel->rings;
	u32 len = min(buffer->len, rings->pieces[0].len), left = buffer->len - len, i;
	struct sk_buff *skb;

	sync_piece(channel, buffer, 0);
	skb = napi_build_skb(page_address(buffer->pieces[0].page) + buffer->pieces[0].offset,
			     rings->nr_pieces == 1 ? WITH_SHINFO(HEADROOM + len) :
						     rings->pieces[0].stride);
	if (unlikely(!skb))
		return NULL;
	take_piece(channel, buffer, 0);
	skb_reserve(skb, HEADROOM);
	skb_put(skb, len);
	skb_mark_for_recycle(skb);
	for (i = 1; left; i++, left -= len) {
		len = min(left, rings->pieces[i].len);
		sync_piece(channel, buffer, i);
		skb_add_rx_frag(skb, i - 1, take_piece(channel, buffer, i),
				buffer->pieces[i].offset, len, rings->pieces[i].stride);
	}
	return skb;
}

/* Nothing is left of the sender's identity: the pseudo header even overwrites the GRH's end. */
static void receive(struct engine_channel *channel, struct engine_buffer *buffer)
{
	struct swib_engine *engine = swib_engine_find(channel->engine->adapter, buffer->dqpn);
	struct sk_buff *skb = engine ? build_packet(channel, buffer) : NULL;
	const struct ib_grh *grh;
	struct net_device *dev;

	if (unlikely(!skb))
		return;
	dev = engine->dev;
	grh = (void *)skb->data;
	if (buffer->has_grh) {
		if (buffer->sqpn == buffer->dqpn &&
		    !memcmp(&grh->sgid, dev->dev_addr + 4, sizeof(grh->sgid))) {
			dev_kfree_skb_any(skb);
			return;
		}
		if (grh->dgid.raw[0] == 0xff)
			skb->pkt_type = memcmp(&grh->dgid, dev->broadcast + 4, sizeof(grh->dgid)) ?
					PACKET_MULTICAST : PACKET_BROADCAST;
	}
	skb_pull(skb, sizeof(*grh));
	skb->protocol = *(__be16 *)skb->data;
	if (dev->features & NETIF_F_RXCSUM) {
		skb->ip_summed = CHECKSUM_COMPLETE;
		skb->csum = buffer->sum;
	}
	if (unlikely(engine->stamps.rx_filter))
		skb_hwtstamps(skb)->hwtstamp = buffer->stamp;
	skb_record_rx_queue(skb, channel->index);
	if (dev->features & NETIF_F_RXHASH)
		skb_set_hash(skb, buffer->hash, buffer->hash_type);
	memset(skb_push(skb, ENGINE_PSEUDO_HEADER), 0, ENGINE_PSEUDO_HEADER);
	skb_reset_mac_header(skb);
	skb_pull(skb, ENGINE_PSEUDO_HEADER + SWIB_ENCAP_LEN);
	skb->dev = dev;

	engine->stats[channel->index].packets[ENGINE_RX]++;
	engine->stats[channel->index].bytes[ENGINE_RX] += buffer->len;
	napi_gro_receive(&channel->napi, skb);
}

/* Polling */

static void interrupt(struct ib_cq *ib, void *context)
{
	struct engine_cq *cq = context;

	cq->events++;
	napi_schedule(&cq->channel->napi);
}

static void moderate(struct engine_cq *cq, struct dim_cq_moder moderation)
{
	spin_lock_irq(&swib_lock);
	cq->cq.moderation_usecs = moderation.usec;
	cq->cq.moderation_count = moderation.pkts;
	spin_unlock_irq(&swib_lock);
}

static void adapt_moderation(struct work_struct *work)
{
	struct engine_cq *cq = container_of(work, struct engine_cq, dim.work);
	struct dim *dim = &cq->dim;

	if (cq == &cq->channel->cqs[ENGINE_RX])
		moderate(cq, net_dim_get_rx_moderation(dim->mode, dim->profile_ix));
	else
		moderate(cq, net_dim_get_tx_moderation(dim->mode, dim->profile_ix));
	dim->state = DIM_START_MEASURE;
}

static void arm(struct engine_channel *channel)
{
	struct swib_qp *qp = &channel->qp;
	struct dim_sample sample = {};
	unsigned long flags;
	int i;

	for (i = 0; i < ENGINE_DIRECTIONS; i++) {
		if (!channel->rings->params.moderation[i].adaptive)
			continue;
		dim_update_sample(channel->cqs[i].events, channel->stats->packets[i],
				  channel->stats->bytes[i], &sample);
		ipoib_net_dim(&channel->cqs[i].dim, &sample);
	}
	spin_lock_irqsave(&swib_lock, flags);
	/* mlx5 restarts a ring that has failed, and tells nobody. */
	if (unlikely(qp->state == IB_QPS_SQE) && qp->sq.next == qp->sq.head)
		qp->state = IB_QPS_RTS;
	for (i = 0; i < ENGINE_DIRECTIONS; i++)
		swib_cq_arm(&channel->cqs[i].cq);
	spin_unlock_irqrestore(&swib_lock, flags);
}

static int poll(struct napi_struct *napi, int budget)
{
	struct engine_channel *channel = container_of(napi, struct engine_channel, napi);
	u32 next = channel->cqs[ENGINE_RX].cq.tail, mask = channel->rings->params.rx_size - 1;
	u32 sends, receives, i;
	unsigned long flags;
	bool busy;

	swib_meter_note(channel->engine->adapter);
	spin_lock_irqsave(&swib_lock, flags);
	sends = swib_cq_take(&channel->cqs[ENGINE_TX].cq, TX_BUDGET);
	receives = swib_cq_take(&channel->cqs[ENGINE_RX].cq, budget);
	spin_unlock_irqrestore(&swib_lock, flags);

	if (sends) {
		retire_sends(channel, sends, budget);
		if (netif_tx_queue_stopped(channel->txq) && has_room(channel))
			netif_tx_wake_queue(channel->txq);
	}
	if (unlikely(!budget))
		return 0;
	rcu_read_lock();
	for (i = 0; i < receives; i++)
		receive(channel, &channel->buffers[(next + i) & mask]);
	rcu_read_unlock();

	busy = channel->pool && !refill(channel);
	if (busy || sends == TX_BUDGET || receives == budget)
		return budget;
	if (napi_complete_done(napi, receives))
		arm(channel);
	return receives;
}

/* Making and freeing */

/* A packet that fits a page, with what a socket buffer needs, has one piece. */
static void lay_out_buffers(struct engine_rings *rings)
{
	u32 left = rings->params.mtu + ENGINE_OVERHEAD, len = left, i;

	if (WITH_SHINFO(HEADROOM + left) > PAGE_SIZE)
		len = SKB_WITH_OVERHEAD(PIECE_BYTES - HEADROOM);
	rings->pieces[0].headroom = HEADROOM;
	rings->pieces[0].len = len;
	rings->pieces[0].stride = roundup_pow_of_two(WITH_SHINFO(HEADROOM + len));
	for (i = 1; (left -= len); i++) {
		len = min_t(u32, left, PIECE_BYTES);
		rings->pieces[i].len = len;
		rings->pieces[i].stride = roundup_pow_of_two(len);
	}
	rings->nr_pieces = i;
}

static int create_cq(struct engine_channel *channel, int direction, u32 entries)
{
	struct engine_cq *cq = &channel->cqs[direction];
	const struct engine_params *params = &channel->rings->params;
	struct dim_cq_moder moderation = {
		.usec = params->moderation[direction].usecs,
		.pkts = params->moderation[direction].frames,
	};
	int err;

	cq->cq.ib.device = channel->engine->rn.hca;
	cq->cq.ib.comp_handler = interrupt;
	cq->cq.ib.cq_context = cq;
	err = swib_cq_init(&cq->cq, entries, channel->index);
	if (err)
		return err;

	cq->channel = channel;
	INIT_WORK(&cq->dim.work, adapt_moderation);
	cq->dim.mode = direction == ENGINE_RX ? DIM_CQ_PERIOD_MODE_START_FROM_CQE :
						DIM_CQ_PERIOD_MODE_START_FROM_EQE;
	if (params->moderation[direction].adaptive)
		moderation = direction == ENGINE_RX ? net_dim_get_def_rx_moderation(cq->dim.mode) :
						      net_dim_get_def_tx_moderation(cq->dim.mode);
	moderate(cq, moderation);
	return 0;
}

static int create_receive_ring(struct engine_channel *channel)
{
	u32 size = channel->rings->params.rx_size;
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV | SWIB_POOL_FRAGMENTS,
		.pool_size = size,
		.nid = NUMA_NO_NODE,
		.dev = channel->dma,
		.dma_dir = DMA_FROM_DEVICE,
		.max_len = PAGE_SIZE,
#if IPOIB_HAS_POOL_OF_NAPI
		.napi = &channel->napi,
#endif
	};
	struct page_pool *pool = page_pool_create(&params);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	channel->pool = pool;
	channel->buffers = kvcalloc(size, sizeof(*channel->buffers), GFP_KERNEL);
	return channel->buffers && refill(channel) ? 0 : -ENOMEM;
}

static int create_channel(struct swib_engine *engine, struct engine_rings *rings, u32 index)
{
	const struct ib_qp_cap cap = {
		.max_send_wr = rings->params.tx_size / MIN_BLOCKS,
		.max_send_sge = MAX_SKB_FRAGS + 1,
	};
	struct engine_channel *channel = &rings->channels[index];
	struct swib_qp *qp = &channel->qp;

	channel->engine = engine;
	channel->rings = rings;
	channel->index = index;
	channel->stats = &engine->stats[index];
	channel->dma = engine->rn.hca->dma_device;
	channel->txq = netdev_get_tx_queue(engine->dev, index);
	swib_napi_add(engine->dev, &channel->napi, poll);

	swib_qp_init(qp);
	qp->ib.device = engine->rn.hca;
	qp->ib.qp_type = IB_QPT_UD;
	qp->ib.qp_num = engine->qp->ib.qp_num;
	qp->ib.send_cq = &channel->cqs[ENGINE_TX].cq.ib;
	qp->ib.recv_cq = qp->ib.send_cq;
	qp->port = engine->qp->port;
	qp->engine = engine;
	qp->signal_all = true;
	qp->state = IB_QPS_RTS;

	channel->sent = kvcalloc(cap.max_send_wr, sizeof(*channel->sent), GFP_KERNEL);
	if (!channel->sent)
		return -ENOMEM;
	return swib_sq_init(&qp->sq, &cap, true) ?:
	       create_cq(channel, ENGINE_TX, cap.max_send_wr) ?:
	       create_cq(channel, ENGINE_RX, rings->params.rx_size) ?:
	       (engine->is_child ? 0 : create_receive_ring(channel));
}

/* The channel may be only partly made. */
static void free_channel(struct engine_channel *channel)
{
	u32 i, j;

	for (i = 0; i < ENGINE_DIRECTIONS; i++) {
		if (!channel->cqs[i].channel)
			continue;
		cancel_work_sync(&channel->cqs[i].dim.work);
		swib_cq_exit(&channel->cqs[i].cq);
	}
	for (i = 0; channel->buffers && i < channel->rings->params.rx_size; i++)
		for (j = 0; j < ENGINE_MAX_PIECES; j++)
			if (channel->buffers[i].pieces[j].page)
				page_pool_put_full_page(channel->pool,
							channel->buffers[i].pieces[j].page, false);
	page_pool_destroy(channel->pool);
	swib_napi_del(&channel->napi);
	kvfree(channel->buffers);
	kvfree(channel->sent);
	kvfree(channel->qp.sq.ring);
}

static void free_rings(struct engine_rings *rings)
{
	u32 i;

	for (i = 0; i < rings->params.channels && rings->channels[i].engine; i++)
		free_channel(&rings->channels[i]);
	kvfree(rings);
}

struct engine_rings *swib_rings_create(struct swib_engine *engine,
				       const struct engine_params *params)
{
	struct engine_rings *rings;
	u32 i;

	rings = kvzalloc(struct_size(rings, channels, params->channels), GFP_KERNEL);
	if (!rings)
		return NULL;
	rings->params = *params;
	INIT_DELAYED_WORK(&rings->watchdog, check_doorbells);
	lay_out_buffers(rings);
	for (i = 0; i < params->channels; i++) {
		if (create_channel(engine, rings, i)) {
			free_rings(rings);
			return NULL;
		}
	}
	return rings;
}

void swib_rings_start(struct swib_engine *engine, struct engine_rings *rings)
{
	u32 i;

	for (i = 0; i < rings->params.channels; i++) {
		netdev_tx_reset_queue(rings->channels[i].txq);
		swib_napi_enable(&rings->channels[i].napi);
		arm(&rings->channels[i]);
	}
	spin_lock_irq(&swib_lock);
	engine->rings = rings;
	engine->qp->state = IB_QPS_RTS;
	spin_unlock_irq(&swib_lock);
	schedule_delayed_work(&rings->watchdog, HZ);
	netif_tx_start_all_queues(engine->dev);
}

/* Frees the rings too, and what they have not sent. */
void swib_rings_stop(struct swib_engine *engine)
{
	struct engine_rings *rings = engine->rings;
	u32 i;

	/* The polls end first, since they would wake the queues again. */
	for (i = 0; i < rings->params.channels; i++)
		swib_napi_disable(&rings->channels[i].napi);
	netif_tx_disable(engine->dev);
	cancel_delayed_work_sync(&rings->watchdog);
	spin_lock_irq(&swib_lock);
	engine->rings = NULL;
	engine->qp->state = IB_QPS_RESET;
	spin_unlock_irq(&swib_lock);

	for (i = 0; i < rings->params.channels; i++) {
		struct engine_channel *channel = &rings->channels[i];
		u32 tail = channel->qp.sq.tail;

		swib_qp_quiesce(&channel->qp);
		channel->qp.sq.tail = tail;
		retire_sends(channel, channel->posted - tail, 0);
	}
	free_rings(rings);
}
