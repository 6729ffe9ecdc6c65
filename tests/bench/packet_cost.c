// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: packet_cost KIND FROM_NAMESPACE TO_NAMESPACE TO_ADDRESS COUNT SAMPLES
 *
 * Prints nanoseconds per packet, or for the kind "gso" Mbit/s, one sample a line. One
 * process plays both ends, so that no task switch dilutes the cost of the network.
 * A lost packet is an error.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LEN		64
#define UDP_PORT	5300
#define UDP_BURST	16
#define BATCH		32
#define SEGMENT		1400
#define SEGMENTS	46

/* An echo request with its checksum. UDP does not mind what it carries. */
static unsigned char packet[SEGMENT * SEGMENTS] = { ICMP_ECHO, 0, 0xff - ICMP_ECHO, 0xff };
static char buffer[65536];
static int from, to;

static void set_option(int sock, int level, int name, int value)
{
	if (setsockopt(sock, level, name, &value, sizeof(value)))
		err(1, "setsockopt");
}

static int socket_in(const char *namespace, int type, int protocol)
{
	struct timeval patience = { .tv_sec = 5 };
	int ns, sock;

	ns = open(namespace, O_RDONLY);
	if (ns < 0 || setns(ns, CLONE_NEWNET))
		err(1, "%s", namespace);
	close(ns);

	sock = socket(AF_INET, type, protocol);
	if (sock < 0 || setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		err(1, "socket");
	set_option(sock, SOL_SOCKET, SO_RCVBUFFORCE, 1 << 20);
	return sock;
}

/* Each of these moves some packets, and returns how many. */

static int one_by_one(int count)
{
	int i;

	for (i = 0; i < count; i++)
		if (send(from, packet, LEN, 0) != LEN)
			err(1, "send");
	for (i = 0; i < count; i++)
		if (recv(to, buffer, sizeof(buffer), 0) < LEN)
			err(1, "a packet was lost");
	return count;
}

static int ping(void)
{
	return one_by_one(1);
}

static int udp(void)
{
	return one_by_one(UDP_BURST);
}

static int batch(void)
{
	static struct iovec data = { packet, LEN };
	static struct mmsghdr messages[BATCH];
	int i;

	for (i = 0; i < BATCH; i++) {
		messages[i].msg_hdr.msg_iov = &data;
		messages[i].msg_hdr.msg_iovlen = 1;
	}
	if (sendmmsg(from, messages, BATCH, 0) != BATCH)
		err(1, "send");
	if (recvmmsg(to, messages, BATCH, 0, NULL) != BATCH)
		err(1, "a packet was lost");
	return BATCH;
}

static int gso(void)
{
	ssize_t left = sizeof(packet), len;

	if (send(from, packet, left, 0) != left)
		err(1, "send");
	for (; left > 0; left -= len) {
		len = recv(to, buffer, sizeof(buffer), 0);
		if (len <= 0)
			err(1, "a packet was lost");
	}
	return SEGMENTS;
}

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static double sample(int (*round)(void), int count)
{
	double start = nanoseconds(), each;
	int done = 0;

	while (done < count)
		done += round();
	each = (nanoseconds() - start) / done;
	return round == gso ? SEGMENT * 8 * 1000 / each : each;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(UDP_PORT) };
	int (*round)(void);
	int i;

	if (argc != 7 || inet_pton(AF_INET, argv[4], &address.sin_addr) != 1 || atoi(argv[5]) < 1)
		errx(2, "usage: packet_cost ping|udp|batch|gso FROM TO ADDRESS COUNT SAMPLES");

	if (!strcmp(argv[1], "ping")) {
		round = ping;
		from = socket_in(argv[2], SOCK_RAW, IPPROTO_ICMP);
		to = from;
	} else {
		round = !strcmp(argv[1], "gso") ? gso : !strcmp(argv[1], "batch") ? batch : udp;
		from = socket_in(argv[2], SOCK_DGRAM, 0);
		to = socket_in(argv[3], SOCK_DGRAM, 0);
		if (bind(to, (struct sockaddr *)&address, sizeof(address)))
			err(1, "bind");
	}
	if (round == gso) {
		set_option(from, SOL_UDP, UDP_SEGMENT, SEGMENT);
		set_option(to, SOL_UDP, UDP_GRO, 1);
	}
	if (connect(from, (struct sockaddr *)&address, sizeof(address)))
		err(1, "connect");

	/* The first one only warms up. */
	sample(round, atoi(argv[5]));
	for (i = 0; i < atoi(argv[6]); i++)
		printf("%.0f\n", sample(round, atoi(argv[5])));
	return 0;
}
