// SPDX-License-Identifier: GPL-2.0
/* Measures one interface's traffic by peer and by guest. */

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/iface.h"
#include "kernel/retry.h"
#include "kernel/rtnl.h"
#include "show/rates.h"

#define WEIGH_MS	1000
#define MAX_ENDPOINTS	262144	/* in a round; the packets of further ones are not counted */

int rate_compare_parties(const void *left, const void *right)
{
	const struct rate *a = left, *b = right;

	return (int)a->party - (int)b->party ?: a->vlan - b->vlan ?:
	       node_compare(&a->node, &b->node) ?: memcmp(&a->end, &b->end, sizeof(a->end));
}

static struct rate *rate_find(struct meter *meter, const struct rate *key)
{
	struct rate **found = tfind(key, &meter->tree, rate_compare_parties);

	return found ? *found : NULL;
}

static struct rate *rate_get(struct meter *meter, const struct rate *key)
{
	struct rate *rate = rate_find(meter, key);

	if (rate)
		return rate;
	rate = memcpy(xrealloc(NULL, sizeof(*rate)), key, sizeof(*rate));
	if (!tsearch(rate, &meter->tree, rate_compare_parties))
		exit(fail("out of memory"));
	meter->rates = array_grow(meter->rates, meter->count, sizeof(*meter->rates));
	meter->rates[meter->count++] = rate;
	return rate;
}

static void forget_rates(struct meter *meter)
{
	tdestroy(meter->tree, free);
	free(meter->rates);
	meter->tree = NULL;
	meter->rates = NULL;
	meter->count = 0;
}

static struct rate key_of_peer(const struct record *record)
{
	return (struct rate){ PARTY_PEER, record_uint(record, IPOIB_A_VLAN), record_node(record) };
}

void traffic_add(struct traffic *to, const struct traffic *from, double weight)
{
	for (int way = 0; way < NR_DIRECTIONS; way++) {
		to->packets[way] += from->packets[way] * weight;
		to->bytes[way] += from->bytes[way] * weight;
	}
}

double traffic_load(const struct traffic *traffic)
{
	return traffic->bytes[SENT] + traffic->bytes[RECEIVED];
}

static void count_sample(struct meter *meter, const struct sample *sample, enum party party)
{
	struct rate key = { party, sample->vlan }, *rate;
	enum direction way = sample->outgoing ? SENT : RECEIVED;

	key.end = party == PARTY_GUEST ? sample->near : sample->far;
	rate = meter->count < MAX_ENDPOINTS ? rate_get(meter, &key) : rate_find(meter, &key);
	if (!rate)
		return;
	rate->sampled.packets[way]++;
	rate->sampled.bytes[way] += sample->len;
}

static void take_samples(struct meter *meter, int64_t deadline_ms)
{
	struct sample sample;
	double weight;

	while (tap_read(&meter->tap, deadline_ms, &sample)) {
		if (sample.vlan > MAX_VLAN ||
		    (meter->scope.vlan != ANY_VLAN && sample.vlan != meter->scope.vlan))
			continue;
		if (meter->ethernet)
			count_sample(meter, &sample, PARTY_GUEST);
		count_sample(meter, &sample, PARTY_FAR_END);
	}

	weight = tap_weigh(&meter->tap);
	for (size_t i = 0; i < meter->count; i++) {
		traffic_add(&meter->rates[i]->traffic, &meter->rates[i]->sampled, weight);
		meter->rates[i]->sampled = (struct traffic){};
	}
}

static void move_to_peer(struct meter *meter, struct rate *rate, const struct rate *key)
{
	traffic_add(&rate_get(meter, key)->traffic, &rate->traffic, 1);
	rate->traffic = (struct traffic){};
}

/*
 * Moves a remote MAC's traffic to its peer. A MAC on this host's side counts only if it has sent,
 * or if the driver knows it as local.
 */
static enum status attribute_mac(struct meter *meter, struct rate *rate)
{
	struct scope scope = { meter->scope.ifindex, rate->vlan };
	struct records answers = {};
	struct rate key;

	if (driver_trace(scope, NULL, rate->end.bytes, &answers))
		return STATUS_FAILED;
	key = key_of_peer(answers.at[0]);
	if (record_attr(answers.at[0], IPOIB_A_CARRIED))
		key.vlan = 0;

	if (rate->party == PARTY_FAR_END)
		move_to_peer(meter, rate, &key);
	else if (!rate->traffic.packets[SENT] &&
		 record_uint(answers.at[0], IPOIB_A_FATE) != IPOIB_FATE_LOCAL)
		rate->traffic = (struct traffic){};
	records_free(&answers);
	return STATUS_OK;
}

/* We take a packet to have come from the node that would be sent the reply. */
static struct node sender_of(unsigned int holder, const struct endpoint *source)
{
	struct ip ip = { source->len };
	struct rtnl_neighbour neighbour;

	memcpy(ip.bytes, source->bytes, ip.len);
	neighbour = rtnl_get_neighbour(holder, &ip);
	if (!neighbour.len) {
		ip = rtnl_get_route(&ip, holder).gateway;
		if (ip.len)
			neighbour = rtnl_get_neighbour(holder, &ip);
	}
	return neighbour.len == HWADDR_LEN ? node_of_hwaddr(neighbour.address) : (struct node){};
}

/* For the InfiniBand face. @holder has the neighbours: it is the interface, or its bond. */
static void attribute_address(struct meter *meter, struct rate *rate, unsigned int holder)
{
	struct rate key = { PARTY_PEER };

	if (rate->end.len == HWADDR_LEN)
		key.node = node_of_hwaddr(rate->end.bytes);
	else if (rate->end.len)
		key.node = sender_of(holder, &rate->end);
	if (!ip_is_unicast(&key.node.gid))
		key.node = (struct node){};
	move_to_peer(meter, rate, &key);
}

static enum status attribute_samples(struct meter *meter)
{
	struct rtnl_device device = rtnl_get_device(meter->scope.ifindex);
	unsigned int holder = device.is_port ? device.master : meter->scope.ifindex;

	for (size_t i = 0, sampled = meter->count; i < sampled; i++) {
		if (!meter->ethernet)
			attribute_address(meter, meter->rates[i], holder);
		else if (attribute_mac(meter, meter->rates[i]))
			return STATUS_FAILED;
	}
	return STATUS_OK;
}

/* Each connection carries one direction, and a peer may have several for each. */
static void count_connections(struct meter *meter, const struct records *all, double weight)
{
	for (size_t i = 0; i < all->count; i++) {
		enum direction way = record_attr(all->at[i], IPOIB_A_OUTBOUND) ? SENT : RECEIVED;
		struct rate key = key_of_peer(all->at[i]), *rate = rate_get(meter, &key);

		rate->connections += all != &meter->before;
		rate->traffic.packets[way] += record_uint(all->at[i], IPOIB_A_PACKETS) * weight;
		rate->traffic.bytes[way] += record_uint(all->at[i], IPOIB_A_BYTES) * weight;
	}
}

/* Chooses the address to show: IPv4 is preferred, and a link-local address is the last choice. */
void rate_offer_ip(struct rate *rate, const struct ip *ip)
{
	if (ip->len && (!rate->ip.len || ip->len < rate->ip.len ||
			(ip_is_link_local(&rate->ip) && !ip_is_link_local(ip))))
		rate->ip = *ip;
}

static enum status find_ips(struct meter *meter, enum ipoib_cmd cmd)
{
	struct records all;
	struct ip ip;

	if (driver_dump(cmd, (struct scope){ meter->scope.ifindex, ANY_VLAN }, &all))
		return STATUS_FAILED;
	for (size_t i = 0; i < all.count; i++) {
		const struct record *record = all.at[i];
		struct rate key = key_of_peer(record), *rate;

		if (!record_ip(record, IPOIB_A_IP, &ip))
			continue;
		if (cmd == IPOIB_CMD_BINDING_GET) {
			key = (struct rate){ PARTY_GUEST, key.vlan, .end.len = MAC_LEN };
			if (!record_mac(record, IPOIB_A_MAC, key.end.bytes) ||
			    record_uint(record, IPOIB_A_PREFIX_LEN) != 8U * ip.len)
				continue;
		}
		rate = rate_find(meter, &key);
		if (rate)
			rate_offer_ip(rate, &ip);
	}
	records_free(&all);
	return STATUS_OK;
}

static int compare_loads(const void *left, const void *right)
{
	const struct rate *a = *(struct rate *const *)left, *b = *(struct rate *const *)right;
	double more = traffic_load(&b->traffic) - traffic_load(&a->traffic);

	return (int)a->party - (int)b->party ?: (more > 0) - (more < 0) ?:
	       rate_compare_parties(a, b);
}

static void drop_idle_rates(struct meter *meter)
{
	size_t kept = 0;

	for (size_t i = 0; i < meter->count; i++) {
		struct traffic *traffic = &meter->rates[i]->traffic;

		/*
		 * The difference is negative if a connection has closed, since its counters are
		 * gone.
		 */
		for (int way = 0; way < NR_DIRECTIONS; way++) {
			if (traffic->packets[way] <= 0 || traffic->bytes[way] <= 0) {
				traffic->packets[way] = 0;
				traffic->bytes[way] = 0;
			}
		}
		if (traffic_load(traffic) > 0)
			meter->rates[kept++] = meter->rates[i];
	}
	meter->count = kept;
	if (kept)
		qsort(meter->rates, kept, sizeof(*meter->rates), compare_loads);
}

static enum status dump_connections(const struct meter *meter, struct records *all)
{
	/* A carried VLAN's frames use the connections of the untagged link. */
	return driver_dump(IPOIB_CMD_CONN_GET, (struct scope){
		meter->scope.ifindex, meter->tapped ? ANY_VLAN : meter->scope.vlan }, all);
}

static void scale_to_a_second(struct meter *meter)
{
	for (size_t i = 0; i < meter->count; i++) {
		struct traffic counted = meter->rates[i]->traffic;

		meter->rates[i]->traffic = (struct traffic){};
		traffic_add(&meter->rates[i]->traffic, &counted, 1000.0 / meter->elapsed_ms);
	}
}

/* Measures for one round, which begins where the last one ended. */
enum status meter_run(struct meter *meter, unsigned int interval_ms)
{
	int64_t deadline_ms = now_ms() + interval_ms;
	struct records now;

	forget_rates(meter);
	if (!meter->tapped)
		usleep(interval_ms * 1000);
	while (meter->tapped && now_ms() < deadline_ms)
		take_samples(meter, MIN(now_ms() + WEIGH_MS, deadline_ms));
	meter->elapsed_ms = MAX(now_ms() - meter->began_ms, 1);
	meter->began_ms += meter->elapsed_ms;
	if (attribute_samples(meter) || dump_connections(meter, &now))
		return STATUS_FAILED;

	count_connections(meter, &now, !meter->tapped);
	count_connections(meter, &meter->before, -!meter->tapped);
	records_free(&meter->before);
	meter->before = now;

	scale_to_a_second(meter);
	drop_idle_rates(meter);
	if (!meter->count)
		return STATUS_OK;
	return find_ips(meter, IPOIB_CMD_PEER_GET) ?: find_ips(meter, IPOIB_CMD_BINDING_GET);
}

/* @meter must be stopped, also after a failure. */
enum status meter_start(struct meter *meter, struct scope scope)
{
	struct records ports;
	int err;

	*meter = (struct meter){ scope };
	if (driver_dump(IPOIB_CMD_PORT_GET, scope, &ports))
		return STATUS_FAILED;
	meter->ethernet = ports.count && port_has_guests(ports.at[0]);
	records_free(&ports);

	err = tap_open(&meter->tap, scope.ifindex, meter->ethernet);
	if (err)
		complain("only connections can be counted, since packets cannot be sampled: %s",
			 err == -EPERM ? "that needs CAP_NET_RAW" : strerror(-err));
	meter->tapped = !err;
	meter->began_ms = now_ms();
	return dump_connections(meter, &meter->before);
}

void meter_stop(struct meter *meter)
{
	if (meter->tapped)
		close(meter->tap.fd);
	forget_rates(meter);
	records_free(&meter->before);
}
