// SPDX-License-Identifier: GPL-2.0

#include "../../core/recv.c"
#include "link.h"

/* A message's bytes follow from its sender and their place. */
struct message {
	u32 sender;
	u16 id;
	u16 total;
};

static struct ipoib_link *link_of(struct kunit *test)
{
	return ((struct ipoib_segment *)test->priv)->link;
}

static u8 byte_at(const struct message *msg, unsigned int offset)
{
	return (offset + msg->sender) % 251;
}

/* Returns whether this piece completed @msg, which must then be intact. */
static bool add_piece(struct kunit *test, struct message msg, u16 offset, u16 len)
{
	struct sk_buff *skb = alloc_skb(PIECE_HLEN + len, GFP_KERNEL);
	static struct napi_struct polls[2];
	struct ipoib_ext_piece *piece;
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, skb);
	ipoib_cb(skb)->rx.from.qpn = msg.sender;
	/* The first piece comes by another queue, whose poll may be running elsewhere later. */
	ipoib_cb(skb)->rx.napi = &polls[!!offset];
	piece = skb_put_zero(skb, PIECE_HLEN) + IPOIB_ENCAP_LEN;
	piece->id = htons(msg.id);
	piece->offset = htons(offset);
	piece->total = htons(msg.total);
	for (i = 0; i < len; i++)
		skb_put_u8(skb, byte_at(&msg, offset + i));
	KUNIT_ASSERT_EQ(test, ipoib_ext_check_piece(piece, sizeof(*piece) + len), 0);

	ipoib_datapath_enter();
	skb = reasm_add(link_of(test), skb);
	ipoib_datapath_exit();
	if (!skb)
		return false;

	for (i = 0; i < skb->len && skb->data[i] == byte_at(&msg, i); i++)
		;
	KUNIT_EXPECT_EQ(test, i, msg.total);
	KUNIT_EXPECT_EQ(test, skb->len, msg.total);
	KUNIT_EXPECT_EQ(test, ipoib_cb(skb)->rx.from.qpn, msg.sender);
	KUNIT_EXPECT_TRUE(test, ipoib_cb(skb)->rx.napi == &polls[!!offset]);
	kfree_skb(skb);
	return true;
}

static u64 drops(struct kunit *test)
{
	return test_link_counter(test, IPOIB_C_rx_drop_reassembly);
}

static void message_survives_any_cut(struct kunit *test)
{
	struct dice dice = { 1 };
	u16 id, offset, len;

	for (id = 0; id < 20; id++) {
		struct message msg = { 2, id, id ? 4 + roll(&dice, 4000) : IPOIB_SPLIT_MAX };

		for (offset = 0; offset < msg.total; offset += len) {
			len = 4 + roll(&dice, 1020);
			len = min_t(u16, len, msg.total - offset);
			KUNIT_ASSERT_EQ(test, add_piece(test, msg, offset, len),
					offset + len == msg.total);
		}
	}
	KUNIT_EXPECT_EQ(test, drops(test), 0);
}

static void piece_that_does_not_continue_the_message_is_dropped(struct kunit *test)
{
	struct message msg = { 2, 1, 300 };

	add_piece(test, msg, 0, 100);
	KUNIT_EXPECT_FALSE(test, add_piece(test, msg, 200, 100));
	KUNIT_EXPECT_FALSE(test, add_piece(test, msg, 50, 250));
	KUNIT_EXPECT_FALSE(test, add_piece(test, (struct message) { 3, 1, 300 }, 100, 200));
	KUNIT_EXPECT_FALSE(test, add_piece(test, (struct message) { 2, 2, 300 }, 100, 200));
	KUNIT_EXPECT_FALSE(test, add_piece(test, (struct message) { 2, 1, 9000 }, 100, 8900));
	KUNIT_EXPECT_EQ(test, drops(test), 5);
	KUNIT_EXPECT_TRUE(test, add_piece(test, msg, 100, 200));
}

static void sender_that_never_finishes_holds_one_slot(struct kunit *test)
{
	struct message msg = { 2, 1, 200 };
	u16 id;

	add_piece(test, msg, 0, 100);
	for (id = 0; id <= 2 * REASM_SLOTS; id++)
		add_piece(test, (struct message) { 3, id, 200 }, 0, 100);
	KUNIT_EXPECT_EQ(test, drops(test), 2 * REASM_SLOTS);
	KUNIT_EXPECT_TRUE(test, add_piece(test, msg, 100, 100));
}

static void one_sender_too_many_costs_the_oldest_message(struct kunit *test)
{
	struct message msg = { .total = 200 };

	for (msg.sender = 0; msg.sender <= REASM_SLOTS; msg.sender++)
		add_piece(test, msg, 0, 100);
	for (msg.sender = 0; msg.sender <= REASM_SLOTS; msg.sender++)
		KUNIT_EXPECT_EQ(test, add_piece(test, msg, 100, 100), msg.sender > 0);
}

static void unfinished_message_expires(struct kunit *test)
{
	struct message old = { 2, 1, 200 }, fresh = { 3, 1, 200 };
	struct ipoib_link *link = link_of(test);

	add_piece(test, old, 0, 100);
	add_piece(test, fresh, 0, 100);
	link->reasm->slots[0].started = jiffies - REASM_TIME - 1;
	link->reasm->slots[1].started = jiffies + 60 * HZ;
	ipoib_reasm_expire(link, false);

	KUNIT_EXPECT_FALSE(test, add_piece(test, old, 100, 100));
	KUNIT_EXPECT_TRUE(test, add_piece(test, fresh, 100, 100));
}

static struct kunit_case reasm_cases[] = {
	KUNIT_CASE(message_survives_any_cut),
	KUNIT_CASE(piece_that_does_not_continue_the_message_is_dropped),
	KUNIT_CASE(sender_that_never_finishes_holds_one_slot),
	KUNIT_CASE(one_sender_too_many_costs_the_oldest_message),
	KUNIT_CASE(unfinished_message_expires),
	{}
};

static struct kunit_suite reasm_suite = {
	.name = "ipoib_reasm",
	.init = test_link_create,
	.exit = test_link_destroy,
	.test_cases = reasm_cases,
};

kunit_test_suite(reasm_suite);
