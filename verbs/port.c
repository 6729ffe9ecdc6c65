// SPDX-License-Identifier: GPL-2.0
/* What the QPs of one interface share: a protection domain, queues, counters and the worker. */
#include "verbs/port.h"

#define DEFAULT_RING		256U
#define DEFAULT_RC_RING		128

/* A queue that has connections takes 9 MiB, so only a machine with this much gets over 8. */
#define MANY_QUEUES_PAGES	(16UL * (SZ_1G / PAGE_SIZE))

/* Made so far. Each starts one vector on, or all their first queues would share a CPU. */
static atomic_t interfaces;

/* A power of two. A send ring and a receive ring share one CQ. */
unsigned int ipoib_max_ring(const struct ib_device *ibdev)
{
	int limit = min3(IPOIB_MAX_RING, ibdev->attrs.max_qp_wr, ibdev->attrs.max_cqe / 2);

	return rounddown_pow_of_two(max(limit, 1));
}

unsigned int ipoib_max_queues(const struct ib_device *ibdev)
{
	int wanted = max_t(int, num_possible_cpus(), ibdev->num_comp_vectors);

	return min(wanted, IPOIB_MAX_QUEUES);
}

/* Adapters give their first interrupt vectors to these CPUs. */
static unsigned int cpus_near(struct ib_device *ibdev)
{
	int node = ibdev_to_node(ibdev);

	return (node == NUMA_NO_NODE ? 0 : cpumask_weight(cpumask_of_node(node))) ?:
	       num_online_cpus();
}

static unsigned int default_queues(const struct ipoib_port *port)
{
	unsigned int most = totalram_pages() < MANY_QUEUES_PAGES ? 8 : IPOIB_MAX_QUEUES;
	unsigned int vectors = max(port->ibdev->num_comp_vectors, 1);

	return port->bounces ? 1 : min3(cpus_near(port->ibdev), vectors, most);
}

/* Queues stay on the adapter's NUMA node, unless there are more of them than CPUs there. */
unsigned int ipoib_queue_vector(const struct ipoib_queue *queue)
{
	const struct ipoib_port *port = queue->port;
	unsigned int span = max(port->ibdev->num_comp_vectors, 1);

	if (ibdev_to_node(port->ibdev) != NUMA_NO_NODE)
		span = clamp_t(unsigned int, cpus_near(port->ibdev),
			       min_t(unsigned int, ipoib_setting(port, queues), span), span);
	return (port->first_vector + queue->index) % span;
}

/* Under RTNL, or before the device is registered. The caller restarts the interface. */
int ipoib_port_set_queues(struct ipoib_port *port, unsigned int count)
{
	struct net_device *dev = port->dev;
	unsigned int old = port->settings.queues;
	int err;

	/* Linux must get no packet that names a queue which it does not have. */
	if (count < old) {
		WRITE_ONCE(port->settings.queues, count);
		synchronize_net();
	}
	err = netif_set_real_num_rx_queues(dev, count) ?: netif_set_real_num_tx_queues(dev, count);
	if (err)
		netif_set_real_num_rx_queues(dev, old);
	WRITE_ONCE(port->settings.queues, err ? old : count);
	return err;
}

/* The kernel limits a mapping's size only if it goes through bounce buffers. */
static bool uses_bounce_buffers(struct ib_device *ibdev)
{
	return !ib_uses_virt_dma(ibdev) && dma_max_mapping_size(ibdev->dma_device) != SIZE_MAX;
}

int ipoib_port_init(struct ipoib_port *port, struct net_device *dev, struct ib_device *ibdev,
		    u32 num, unsigned int worker_flags)
{
	unsigned int i;
	int err;

	if (ipoib_max_ring(ibdev) < IPOIB_MIN_RING || ibdev->attrs.max_send_sge < 2 ||
	    ibdev->attrs.max_recv_sge < 2)
		return -EOPNOTSUPP;

	port->dev = dev;
	port->ibdev = ibdev;
	port->num = num;
	port->first_vector = atomic_fetch_inc(&interfaces);
	port->bounces = uses_bounce_buffers(ibdev);
	port->hash_seed = get_random_u32();
	port->settings.ud_ring = min(DEFAULT_RING, ipoib_max_ring(ibdev));
	port->settings.tx_ring = port->settings.ud_ring;
	port->settings.rc_ring = DEFAULT_RC_RING;
	port->adaptive = ibdev->ops.modify_cq;
	mutex_init(&port->qps_lock);
	INIT_LIST_HEAD(&port->qps);
	INIT_LIST_HEAD(&port->outdated_qps);

	err = ipoib_port_set_queues(port, default_queues(port));
	if (err)
		return err;
	port->pd = ib_alloc_pd(ibdev, 0);
	if (IS_ERR(port->pd))
		return PTR_ERR(port->pd);

	port->stats = alloc_percpu(struct ipoib_stats);
	port->queues = kvzalloc_node(array_size(dev->num_tx_queues, sizeof(*port->queues)),
				     GFP_KERNEL, ibdev_to_node(ibdev));
	if (port->stats && port->queues)
		port->wq = alloc_ordered_workqueue("ipoib_eth/%s/%u", worker_flags,
						   dev_name(&ibdev->dev), num);
	if (!port->wq) {
		kvfree(port->queues);
		free_percpu(port->stats);
		ib_dealloc_pd(port->pd);
		return -ENOMEM;
	}

	for (i = 0; i < dev->num_tx_queues; i++)
		ipoib_queue_init(port, i);
	ipoib_stats_init(dev);
	return 0;
}

/* No QP is left. */
void ipoib_port_fini(struct ipoib_port *port)
{
	unsigned int i;

	for (i = 0; i < port->dev->num_tx_queues; i++)
		ipoib_moderation_fini(&port->queues[i]);

	/* Address handles go through RCU and then the workqueue. */
	rcu_barrier();
	destroy_workqueue(port->wq);

	for (i = 0; i < port->dev->num_tx_queues; i++)
		ipoib_queue_fini(&port->queues[i]);

	/* A busy poller may still be looking at a NAPI context. */
	synchronize_net();
	kvfree(port->queues);
	free_percpu(port->stats);
	ib_dealloc_pd(port->pd);
}
