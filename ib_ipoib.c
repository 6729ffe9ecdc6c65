// SPDX-License-Identifier: GPL-2.0
/*
 * A second module, with the name and the parameters of Linux's ib_ipoib ("stock"). While it is
 * loaded, ipoib_eth has the InfiniBand face. So whatever loads, unloads or looks for stock does
 * the same to us. tools/ipoib-switch chooses which of the two modules modprobe finds.
 */
#include <linux/log2.h>
#include <linux/module.h>
#include <net/rtnetlink.h>

#include "ipoib_standin.h"

/* Stock's defaults and limits. */
#define DEFAULT_SEND	128
#define DEFAULT_RECV	256
#define LEAST_RECV	2
#define LARGEST_QUEUE	8192

static int send_queue_size = DEFAULT_SEND;
module_param(send_queue_size, int, 0444);
MODULE_PARM_DESC(send_queue_size, "Entries in a send ring");

static int recv_queue_size = DEFAULT_RECV;
module_param(recv_queue_size, int, 0444);
MODULE_PARM_DESC(recv_queue_size, "Buffers to receive into");

/* Only OFED's ib_ipoib has this one. */
static int ipoib_enhanced = 1;
module_param(ipoib_enhanced, int, 0444);
MODULE_PARM_DESC(ipoib_enhanced, "0: do not use the card's datagram engine");

static int max_nonsrq_conn_qp = 128;
module_param(max_nonsrq_conn_qp, int, 0444);
MODULE_PARM_DESC(max_nonsrq_conn_qp, "Has no effect: see max_accepted of ipoib_eth");

static int debug_level;
module_param(debug_level, int, 0644);
MODULE_PARM_DESC(debug_level, "Has no effect: see ipoibctl monitor");

static int mcast_debug_level;
module_param(mcast_debug_level, int, 0644);
MODULE_PARM_DESC(mcast_debug_level, "Has no effect: see ipoibctl monitor");

static int data_debug_level;
module_param(data_debug_level, int, 0644);
MODULE_PARM_DESC(data_debug_level, "Has no effect: see ipoibctl trace");

static int cm_data_debug_level;
module_param(cm_data_debug_level, int, 0644);
MODULE_PARM_DESC(cm_data_debug_level, "Has no effect: see ipoibctl trace");

static int __init standin_init(void)
{
	struct ipoib_standin_options options = { .no_engine = !ipoib_enhanced };

	send_queue_size = roundup_pow_of_two(clamp(send_queue_size, DEFAULT_SEND, LARGEST_QUEUE));
	recv_queue_size = roundup_pow_of_two(clamp(recv_queue_size, LEAST_RECV, LARGEST_QUEUE));

	/* Our own defaults are at least as large as stock's. */
	if (send_queue_size != DEFAULT_SEND)
		options.send_queue_size = send_queue_size;
	if (recv_queue_size != DEFAULT_RECV)
		options.recv_queue_size = recv_queue_size;
	return ipoib_eth_standin_attach(&options);
}

static void __exit standin_exit(void)
{
	ipoib_eth_standin_detach();
}

module_init(standin_init);
module_exit(standin_exit);

MODULE_ALIAS_RTNL_LINK("ipoib");
MODULE_DESCRIPTION("IP over InfiniBand: turns on the InfiniBand face of ipoib_eth");
MODULE_LICENSE("GPL");
