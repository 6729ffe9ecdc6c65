// SPDX-License-Identifier: GPL-2.0
/* The kinds of adapter: single limits and quirks, and the cards that are made of them. */
#include <linux/kernel.h>
#include <linux/parser.h>

#include "swib.h"

#define MELLANOX	0x02c9	/* an OUI, where the others give their PCI vendor */
#define INTEL		0x8086
#define BROADCOM	0x14e4

#define MLX		"dma,offload,noloop,nomissed,recv_sge=32,srq_sge=31,"
#define MLX5		MLX "send_sge=30,groups=2097152,tailsum,"

/*
 * The quirks are those of mlx4, mlx5, irdma and bnxt_re in Linux 6.12. Where a
 * driver asks the firmware for a number, the one here is only a likely answer.
 */
static const struct card {
	const char *name, *options;
	struct swib_identity identity;
} cards[] = {
	{ "connectx3", MLX "send_sge=32,groups=8192,vectors=8,noinline",
	  { "2.42.5000", MELLANOX, 0x1003, 0x63, RDMA_DRIVER_MLX4 } },
	{ "connectx4", MLX5 "vectors=16",
	  { "12.28.2006", MELLANOX, 0x1013, 0x68, RDMA_DRIVER_MLX5 } },
	{ "connectx6", MLX5 "vectors=16,enhanced",
	  { "20.43.1014", MELLANOX, 0x101b, 0x68, RDMA_DRIVER_MLX5 } },
	{ "vf", MLX5 "vectors=2,guid=0,grh,virtual",
	  { "12.28.2006", MELLANOX, 0x1014, 0x68, RDMA_DRIVER_MLX5 } },
	{ "e810", "dma,sge=13,nosrq,noreuse,nosqe,nomoderation,groups=8192,vectors=4,inline=101",
	  { "1.72", INTEL, 0x1592, 0x10006 } },
	{ "nomcast", "dma,sge=6,noattach,nomoderation,vectors=4,inline=96",
	  { "227.0.134.0", BROADCOM, 0x16d7, 0x03 } },
};

enum {
	OPT_PORTS, OPT_SGE, OPT_SEND_SGE, OPT_RECV_SGE, OPT_SRQ_SGE, OPT_VECTORS, OPT_GROUPS,
	OPT_MTU, OPT_NOSRQ, OPT_OFFLOAD, OPT_DMA, OPT_BOUNCE, OPT_NOLOOP, OPT_NOMISSED,
	OPT_NOREUSE, OPT_NOSQE, OPT_NOMODERATION, OPT_NOATTACH, OPT_NOGUID, OPT_GRH, OPT_TAILSUM,
	OPT_ENHANCED, OPT_FOR_STOCK, OPT_FOR_OURS, OPT_INLINE, OPT_NOINLINE, OPT_VFS, OPT_VIRTUAL,
	OPT_PLAIN, OPT_UNKNOWN,
};

static const match_table_t options = {
	{ OPT_PORTS, "ports=%u" },
	{ OPT_SGE, "sge=%u" },
	{ OPT_SEND_SGE, "send_sge=%u" },
	{ OPT_RECV_SGE, "recv_sge=%u" },
	{ OPT_SRQ_SGE, "srq_sge=%u" },
	{ OPT_VECTORS, "vectors=%u" },
	{ OPT_GROUPS, "groups=%u" },
	{ OPT_MTU, "mtu=%u" },
	{ OPT_NOSRQ, "nosrq" },
	{ OPT_OFFLOAD, "offload" },
	{ OPT_DMA, "dma" },
	{ OPT_BOUNCE, "bounce" },
	{ OPT_NOLOOP, "noloop" },
	{ OPT_NOMISSED, "nomissed" },
	{ OPT_NOREUSE, "noreuse" },
	{ OPT_NOSQE, "nosqe" },
	{ OPT_NOMODERATION, "nomoderation" },
	{ OPT_NOATTACH, "noattach" },
	{ OPT_NOGUID, "guid=0" },
	{ OPT_GRH, "grh" },
	{ OPT_TAILSUM, "tailsum" },
	{ OPT_ENHANCED, "enhanced" },
	{ OPT_FOR_STOCK, "enhanced=stock" },
	{ OPT_FOR_OURS, "enhanced=ours" },
	{ OPT_INLINE, "inline=%u" },
	{ OPT_NOINLINE, "noinline" },
	{ OPT_VFS, "vfs=%u" },
	{ OPT_VIRTUAL, "virtual" },
	{ OPT_PLAIN, "plain" },
	{ OPT_UNKNOWN, NULL },
};

static int parse_number(substring_t *text, u32 *value, u32 min, u32 max)
{
	return match_uint(text, value) || *value < min || *value > max ? -EINVAL : 0;
}

/* The kernel's MAD layer needs two. */
static int parse_sge(substring_t *text, u32 *value)
{
	return parse_number(text, value, 2, SWIB_MAX_SGE);
}

static int add_engine(struct swib_variant *variant, u32 users)
{
	variant->engine_users = users;
	variant->offload = true;
	variant->dma = true;
	return 0;
}

static int parse_option(char *option, struct swib_variant *variant)
{
	substring_t args[MAX_OPT_ARGS];

	switch (match_token(option, options, args)) {
	case OPT_PORTS:
		return parse_number(args, &variant->ports, 1, SWIB_MAX_PORTS);
	case OPT_SGE:
		return parse_sge(args, &variant->send_sge) ?: parse_sge(args, &variant->recv_sge) ?:
		       parse_sge(args, &variant->srq_sge);
	case OPT_SEND_SGE:
		return parse_sge(args, &variant->send_sge);
	case OPT_RECV_SGE:
		return parse_sge(args, &variant->recv_sge);
	case OPT_SRQ_SGE:
		return parse_sge(args, &variant->srq_sge);
	case OPT_VECTORS:
		return parse_number(args, &variant->vectors, 1, SWIB_MAX_VECTORS);
	case OPT_GROUPS:
		return parse_number(args, &variant->groups, 0, SZ_2M);
	case OPT_MTU:
		if (parse_number(args, &variant->mtu, 256, SWIB_MAX_MTU))
			return -EINVAL;
		return is_power_of_2(variant->mtu) ? 0 : -EINVAL;
	case OPT_NOSRQ:
		variant->srq = false;
		return 0;
	case OPT_OFFLOAD:
		variant->offload = true;
		return 0;
	case OPT_BOUNCE:
		variant->bounce = true;
		fallthrough;
	case OPT_DMA:
		variant->dma = true;
		return 0;
	case OPT_NOLOOP:
		variant->blocks_loopback = true;
		return 0;
	case OPT_NOMISSED:
		variant->no_missed_events = true;
		return 0;
	case OPT_NOREUSE:
		variant->no_reuse = true;
		return 0;
	case OPT_NOSQE:
		variant->no_sqe = true;
		return 0;
	case OPT_NOMODERATION:
		variant->no_moderation = true;
		return 0;
	case OPT_NOATTACH:
		variant->no_attach = true;
		variant->groups = 0;
		return 0;
	case OPT_NOGUID:
		variant->no_guid = true;
		return 0;
	case OPT_GRH:
		variant->needs_grh = true;
		return 0;
	case OPT_TAILSUM:
		variant->sums_tails = true;
		return 0;
	case OPT_ENHANCED:
		return add_engine(variant, SWIB_FOR_STOCK | SWIB_FOR_OTHERS);
	case OPT_FOR_STOCK:
		return add_engine(variant, SWIB_FOR_STOCK);
	case OPT_FOR_OURS:
		return add_engine(variant, SWIB_FOR_OTHERS);
	case OPT_INLINE:
		return parse_number(args, &variant->max_inline, 0, SWIB_MAX_INLINE);
	case OPT_NOINLINE:
		variant->ignores_inline = true;
		return 0;
	case OPT_VFS:
		return parse_number(args, &variant->vfs, 0, SWIB_MAX_VFS);
	case OPT_VIRTUAL:
		variant->is_vf = true;
		return 0;
	case OPT_PLAIN:
		return 0;
	}
	return -EINVAL;
}

static int parse_card(const char *name, struct swib_variant *variant)
{
	const struct card *card;
	char *list;
	int err;

	for (card = cards; card < cards + ARRAY_SIZE(cards); card++) {
		if (strcmp(name, card->name))
			continue;
		list = kstrdup(card->options, GFP_KERNEL);
		if (!list)
			return -ENOMEM;
		variant->identity = card->identity;
		err = swib_variant_parse(variant, list);
		kfree(list);
		return err;
	}
	return -EINVAL;
}

void swib_variant_init(struct swib_variant *variant)
{
	*variant = (struct swib_variant){
		.ports = 1,
		.send_sge = 30,
		.recv_sge = 30,
		.srq_sge = 30,
		.vectors = 1,
		.groups = 8192,
		.mtu = SWIB_MAX_MTU,
		.max_inline = SWIB_MAX_INLINE,
		.srq = true,
		.identity.firmware = "",
	};
}

/* @list holds options and cards, between commas. The later ones win. */
int swib_variant_parse(struct swib_variant *variant, char *list)
{
	char *word;
	int err = 0;

	while (!err && (word = strsep(&list, ",")))
		if (parse_option(word, variant))
			err = parse_card(word, variant);
	return err;
}
