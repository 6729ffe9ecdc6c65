// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: packet_cost ping|udp FROM_NAMESPACE TO_NAMESPACE TO_ADDRESS COUNT SAMPLES
 *
 * Prints nanoseconds per packet, one sample a line. One process plays both ends,
 * so that no task switch dilutes the cost of the network. A lost packet is an error.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/ip_icmp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LEN		64
#define UDP_PORT	5300
#define UDP_BURST	16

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
	return sock;
}

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static double sample(int from, int to, int burst, int count)
{
	/* An echo request with its checksum. UDP does not mind what it carries. */
	static const unsigned char packet[LEN] = { ICMP_ECHO, 0, 0xff - ICMP_ECHO, 0xff };
	double start = nanoseconds();
	char buffer[2 * LEN];
	int done, i;

	for (done = 0; done < count; done += burst) {
		for (i = 0; i < burst; i++)
			if (send(from, packet, LEN, 0) != LEN)
				err(1, "send");
		for (i = 0; i < burst; i++)
			if (recv(to, buffer, sizeof(buffer), 0) < LEN)
				err(1, "a packet was lost");
	}
	return (nanoseconds() - start) / done;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(UDP_PORT) };
	int from, to, burst, i;

	if (argc != 7 || inet_pton(AF_INET, argv[4], &address.sin_addr) != 1 || atoi(argv[5]) < 1)
		errx(2, "usage: packet_cost ping|udp FROM TO ADDRESS COUNT SAMPLES");

	if (!strcmp(argv[1], "ping")) {
		burst = 1;
		from = socket_in(argv[2], SOCK_RAW, IPPROTO_ICMP);
		to = from;
	} else {
		burst = UDP_BURST;
		from = socket_in(argv[2], SOCK_DGRAM, 0);
		to = socket_in(argv[3], SOCK_DGRAM, 0);
		if (bind(to, (struct sockaddr *)&address, sizeof(address)))
			err(1, "bind");
	}
	if (connect(from, (struct sockaddr *)&address, sizeof(address)))
		err(1, "connect");

	/* The first one only warms up. */
	sample(from, to, burst, atoi(argv[5]));
	for (i = 0; i < atoi(argv[6]); i++)
		printf("%.0f\n", sample(from, to, burst, atoi(argv[5])));
	return 0;
}
