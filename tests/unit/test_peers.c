// SPDX-License-Identifier: GPL-2.0

#include "../../core/path.c"
#include "../../core/wait.c"
#include "../../eth/peer.c"
#include "../../ipoib_neigh.c"
#include "eth/gateway/private.h"
#include "link.h"

#define LID 7

static const struct ipoib_addr old_addr = { { { 0xfe, 0x80, [15] = 1 } }, 0x48 };
static const struct ipoib_addr new_addr = { { { 0xfe, 0x80, [15] = 1 } }, 0x49 };

/* No peer here has a path or a connection. */

void ipoib_query_end(struct ipoib_path_query **query)
{
}

struct ipoib_ah *ipoib_ah_create(struct ipoib_port *port, struct rdma_ah_attr *attr)
{
	return ERR_PTR(-ENETDOWN);
}

void ipoib_ah_replace(struct ipoib_ah __rcu **slot, struct ipoib_ah *ah)
{
}

struct ipoib_conn *ipoib_cm_connect(struct ipoib_link *link, const struct ipoib_addr *peer,
				    struct sa_path_rec *path, const struct in6_addr *ip,
				    u32 load)
{
	return ERR_PTR(-ENETDOWN);
}

void ipoib_cm_close(struct ipoib_conn *conn)
{
}

void ipoib_cm_close_all(struct ipoib_link *link, const struct ipoib_addr *peer)
{
}

void ipoib_send_resume_peer(struct ipoib_waitq *queue, struct sk_buff *skb)
{
}

void ipoib_lanes_start(struct ipoib_conn *first, const struct sa_path_rec *path)
{
}

void ipoib_lanes_leave(struct ipoib_link *link)
{
}

void ipoib_lanes_stop(struct ipoib_conn *first)
{
}

void ipoib_switch_ask_for_queues(struct ipoib_peer *peer)
{
}

void ipoib_switch_hello(struct ipoib_peer *peer, bool ask)
{
}

static struct {
	struct kunit *test;
	struct ipoib_peer *peer;
	unsigned int looks;
} dying;

/* Each binding's event comes just before its station is freed. It looks as a reader would. */
static void look(struct ipoib_link *link, enum ipoib_cmd cmd, enum ipoib_event event,
		 const void *object)
{
	struct ipoib_peer *peer = dying.peer;

	if (!peer || cmd != IPOIB_CMD_BINDING_GET || event != IPOIB_EVENT_DEL)
		return;
	dying.looks++;
	KUNIT_EXPECT_NULL(dying.test,
			  rhashtable_lookup(&link->peers->table.hash, &peer->addr, by_addr));
	KUNIT_EXPECT_NULL(dying.test, ipoib_peer_find_lid(link, LID, peer->addr.qpn));
	KUNIT_EXPECT_FALSE(dying.test, ipoib_peer_station(peer)->entry.gone);
}

static void do_nothing(struct ipoib_work *work)
{
}

static unsigned int usual_limit;

static int peers_init(struct kunit *test)
{
	static const struct ipoib_fabric_ops fabric;
	static const struct ipoib_face face = {
		.peer_size = sizeof(struct ipoib_eth_peer),
		.peer_add = ipoib_eth_peer_add,
		.peer_del = ipoib_eth_peer_del,
	};
	struct ipoib_segment *seg;

	usual_limit = max_peers;
	test_link_create(test);
	seg = test->priv;
	seg->eth->iface.face = &face;
	seg->eth->iface.fabric.ops = &fabric;
	seg->eth->iface.notify = look;
	ipoib_work_init(&seg->qpn_change_work, seg->port->wq, do_nothing);
	ipoib_waits_init(&seg->link->waits, seg->port);
	seg->link->peers = ipoib_peers_create(seg->link);
	if (!seg->link->peers)
		return -ENOMEM;

	/* The test is the worker. */
	ipoib_work_init(&seg->link->peer_work, seg->port->wq, do_nothing);
	return 0;
}

static void peers_exit(struct kunit *test)
{
	struct ipoib_segment *seg = test->priv;

	if (seg) {
		ipoib_peers_destroy(seg->link);
		ipoib_work_cancel(&seg->link->waits.work);
	}
	max_peers = usual_limit;
	test_link_destroy(test);
}

/* A peer with one guest behind it. */
static struct ipoib_peer *add_peer(struct kunit *test, const struct ipoib_addr *addr, const u8 *mac,
				   const char *guest)
{
	struct in6_addr *ip = ip_of(test, guest);
	struct ipoib_segment *seg = test->priv;
	struct ipoib_station *station = NULL;
	struct ipoib_peer *peer;

	ipoib_datapath_enter();
	peer = ipoib_peer_get(seg->link, addr);
	if (peer) {
		ipoib_peer_set_lid(peer, LID);
		station = ipoib_station_remote(seg, mac, 0, peer);
	}
	if (!IS_ERR_OR_NULL(station))
		ipoib_binding_claim(seg, ip, station, IPOIB_ROLE_HOST, jiffies);
	ipoib_datapath_exit();
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, station);
	return peer;
}

static void destroy_watched(struct kunit *test, struct ipoib_peer *peer)
{
	dying = (typeof(dying)){ test, peer };
	ipoib_peer_destroy(peer);
	dying.peer = NULL;
	KUNIT_EXPECT_EQ(test, dying.looks, 1);
}

/* RCU keeps an object only for readers that began before it was freed, so order matters. */
static void peer_is_hidden_before_its_stations_are_freed(struct kunit *test)
{
	destroy_watched(test, add_peer(test, &old_addr, mac_a, "192.0.2.1"));
}

static void inherited_station_is_freed_last_too(struct kunit *test)
{
	struct ipoib_peer *former = add_peer(test, &old_addr, mac_a, "192.0.2.1");
	struct ipoib_peer *successor = add_peer(test, &new_addr, mac_b, "192.0.2.2");

	ipoib_eth_peer(former)->successor = successor;
	destroy_watched(test, former);
	destroy_watched(test, successor);
}

static void peer_that_was_lost_is_asked_only_once_more(struct kunit *test)
{
	struct ipoib_peer former = { .unanswered = IPOIB_PEER_LOST };
	struct ipoib_qpn_change change = { .started = jiffies - ANSWER_TIME };

	KUNIT_EXPECT_TRUE(test, may_still_answer(&former, &change));
	change.rounds = 1;
	KUNIT_EXPECT_FALSE(test, may_still_answer(&former, &change));

	former.unanswered = IPOIB_PEER_SILENT;
	change.started -= PROBE_ROUNDS * PROBE_GAP;
	KUNIT_EXPECT_TRUE(test, may_still_answer(&former, &change));
	change.rounds = PROBE_ROUNDS;
	KUNIT_EXPECT_FALSE(test, may_still_answer(&former, &change));
}

static struct ipoib_addr addr_of(unsigned int number)
{
	struct ipoib_addr addr = old_addr;

	addr.gid.global.interface_id = cpu_to_be64(number);
	return addr;
}

/* It was last heard and used @age ago. */
static struct ipoib_peer *meet(struct kunit *test, unsigned int number, bool overheard,
			       unsigned long age)
{
	struct ipoib_segment *seg = test->priv;
	struct ipoib_addr addr = addr_of(number);
	struct ipoib_peer *peer;

	ipoib_datapath_enter();
	peer = peer_get(seg->link, &addr, overheard);
	ipoib_datapath_exit();
	KUNIT_ASSERT_NOT_NULL(test, peer);
	peer->heard = jiffies - age;
	peer->used = peer->heard;
	return peer;
}

static bool is_known(struct kunit *test, unsigned int number)
{
	struct ipoib_segment *seg = test->priv;
	struct ipoib_addr addr = addr_of(number);

	return rhashtable_lookup_fast(&seg->link->peers->table.hash, &addr, by_addr);
}

static void peers_go_in_the_order_of_their_worth(struct kunit *test)
{
	enum { OVERHEARD = 1, IDLE, NEW, ROUTER, IN_USE };
	struct ipoib_segment *seg = test->priv;
	unsigned int next;

	meet(test, IN_USE, false, 0)->stale = true;
	meet(test, ROUTER, false, 100 * HZ)->routes = true;
	meet(test, NEW, false, 0);
	meet(test, IDLE, false, 50 * HZ);
	meet(test, OVERHEARD, true, 2 * HZ);

	for (next = OVERHEARD; next < IN_USE; next++) {
		max_peers = IN_USE - next;
		KUNIT_EXPECT_TRUE(test, evict_one(seg->link));
		KUNIT_EXPECT_FALSE(test, is_known(test, next));
		KUNIT_EXPECT_FALSE(test, evict_one(seg->link));
	}
	KUNIT_EXPECT_TRUE(test, is_known(test, IN_USE));
}

static void overheard_peer_stays_once_it_is_spoken_to(struct kunit *test)
{
	struct ipoib_segment *seg = test->priv;
	unsigned int i;

	meet(test, 1, true, 3 * HZ)->stale = true;
	for (i = 2; i <= 4 * MAX_OVERHEARD; i++) {
		meet(test, i, true, 0);
		test_clock_advance(1);
		while (evict_one(seg->link))
			;
	}
	KUNIT_EXPECT_TRUE(test, is_known(test, 1));
	KUNIT_EXPECT_FALSE(test, is_known(test, 2));
	KUNIT_EXPECT_EQ(test, ipoib_peers_count(seg->link), MAX_OVERHEARD + 1);
	for (i = 0; i < MAX_OVERHEARD / 8; i++)
		KUNIT_ASSERT_TRUE(test, is_known(test, 4 * MAX_OVERHEARD - i));
}

static void pending_retry_does_not_delay_eviction(struct kunit *test)
{
	struct ipoib_link *link = ((struct ipoib_segment *)test->priv)->link;

	ipoib_work_init(&link->peer_work, link->port->wq, peers_work);
	ipoib_work_after(&link->peer_work, IPOIB_REQUEST_RETRY);
	max_peers = 1;
	meet(test, 1, false, 50 * HZ);
	meet(test, 2, false, 0);
	test_run_work();
	KUNIT_EXPECT_FALSE(test, is_known(test, 1));
}

/* Packets would wait for it until they expire. */
static void late_wish_for_an_established_connection_is_dropped(struct kunit *test)
{
	struct ipoib_peer *peer = meet(test, 1, false, 0);
	struct ipoib_conn *conn = kunit_kzalloc(test, sizeof(*conn), GFP_KERNEL);

	peer->link->iface->settings.connected = true;
	ipoib_peer_note(peer, IPOIB_PEER_ACCEPTS_CONNS);
	peer->conn = conn;
	RCU_INIT_POINTER(peer->established, conn);
	peer->want_conn = true;
	ipoib_path_converge(peer);
	KUNIT_EXPECT_FALSE(test, peer->want_conn);
}

static bool may_wait(struct ipoib_waitq *queue)
{
	struct sk_buff *skb = alloc_skb(SZ_64K, GFP_KERNEL);
	bool taken;

	local_bh_disable();
	taken = skb && !ipoib_waitq_add(queue, skb);
	local_bh_enable();
	if (!taken)
		kfree_skb(skb);
	return taken;
}

static void long_queues_leave_room_for_a_newcomer(struct kunit *test)
{
	struct ipoib_peer *dead = meet(test, 1, false, 0), *newcomer = meet(test, 2, false, 0);

	while (may_wait(&dead->waiting))
		;
	KUNIT_ASSERT_LT(test, ipoib_waitq_len(&dead->waiting), IPOIB_WAIT_PACKETS);
	while (may_wait(&newcomer->waiting))
		;
	KUNIT_EXPECT_EQ(test, ipoib_waitq_len(&newcomer->waiting), IPOIB_WAIT_FIRST);
}

static struct kunit_case peers_cases[] = {
	KUNIT_CASE(peer_is_hidden_before_its_stations_are_freed),
	KUNIT_CASE(inherited_station_is_freed_last_too),
	KUNIT_CASE(peer_that_was_lost_is_asked_only_once_more),
	KUNIT_CASE(peers_go_in_the_order_of_their_worth),
	KUNIT_CASE(overheard_peer_stays_once_it_is_spoken_to),
	KUNIT_CASE(pending_retry_does_not_delay_eviction),
	KUNIT_CASE(late_wish_for_an_established_connection_is_dropped),
	KUNIT_CASE(long_queues_leave_room_for_a_newcomer),
	{}
};

static struct kunit_suite peers_suite = {
	.name = "ipoib_peers",
	.init = peers_init,
	.exit = peers_exit,
	.test_cases = peers_cases,
};

kunit_test_suite(peers_suite);
