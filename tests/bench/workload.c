// SPDX-License-Identifier: GPL-2.0
/*
 * The traffic whose cost the benchmark counts, with the meter of tests/swib/meter.c.
 *
 *	workload KIND SIZE SAMPLES CLIENT SERVER ADDRESS
 *	workload relay GUEST HOST GUEST HOST
 *
 * CLIENT and SERVER are network namespaces, and ADDRESS is the server's. Each sample has new
 * sockets, and is printed as the instructions for one unit of its kind. A lost packet is an error.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#define METER		"/sys/kernel/debug/swib/meter"
#define PORT		"5400"
#define KIB		1024L
#define CHUNK		(128 * KIB)	/* of one call, as in iperf3 */
#define SOCKET_BUFFER	(2048 * KIB)
#define TURN		(512 * KIB)
#define STREAM_UNIT	(64 * KIB)
#define BURST		32
#define FLOWS		64

static char buffer[CHUNK];
static struct addrinfo *address;
static int meter = -1, sock, listener, file, credits[2];
static long size;

static long check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void enter(const char *name)
{
	char path[64];
	int namespace;

	snprintf(path, sizeof(path), "/run/netns/%s", name);
	namespace = check(open(path, O_RDONLY), path);
	check(setns(namespace, CLONE_NEWNET), path);
	close(namespace);
}

static void tell_meter(char command)
{
	check(write(meter, &command, 1), METER);
}

/* A guest's work is nobody's: only the hosts' counts. */
static void join(const char *namespace, char account)
{
	meter = check(open(METER, O_RDWR), METER);
	tell_meter(strncmp(namespace, "guest", 5) ? account : '-');
}

static void set_option(int fd, int level, int name, int value)
{
	check(setsockopt(fd, level, name, &value, sizeof(value)), "setsockopt");
}

/* Left to grow by themselves, the buffers end up different in each sample. */
static int new_socket(int type)
{
	int fd = check(socket(address->ai_family, type, 0), "socket");
	struct timeval patience = { .tv_sec = 20 };

	check(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)), "setsockopt");
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER / 2);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER / 2);
	return fd;
}

static int connected(int type)
{
	int fd = new_socket(type);

	check(connect(fd, address->ai_addr, address->ai_addrlen), "connect");
	return fd;
}

static void put(int fd, long len)
{
	while (len)
		len -= check(write(fd, buffer, len < CHUNK ? len : CHUNK), "write");
}

static void get(int fd, long len)
{
	long got;

	for (; len; len -= got) {
		got = check(read(fd, buffer, len < CHUNK ? len : CHUNK), "read");
		if (!got)
			errx(1, "the other end has gone");
	}
}

/*
 * With a CPU of its own, a receiver frees buffers as fast as they fill. Here it must be given
 * turns, or it would free a whole window at once, which is more than a page pool takes back.
 */
static void take_turns(long sent)
{
	if (sent % TURN == 0)
		sched_yield();
}

/* The two ends of one round of each kind. A stream's size is a multiple of CHUNK. */

static void write_stream(void)
{
	long sent;

	for (sent = CHUNK; sent <= size; sent += CHUNK) {
		put(sock, CHUNK);
		take_turns(sent);
	}
	get(sock, 1);
}

static void send_file(void)
{
	off_t sent = 0;

	while (sent < size) {
		check(sendfile(sock, file, &sent, CHUNK), "sendfile");
		take_turns(sent);
	}
	get(sock, 1);
}

static void read_stream(void)
{
	get(sock, size);
	put(sock, 1);
}

static void request(void)
{
	put(sock, size);
	get(sock, size);
}

static void reply(void)
{
	get(sock, size);
	put(sock, size);
}

static void call(void)
{
	sock = connected(SOCK_STREAM);
	request();
	close(sock);
}

static void answer(void)
{
	sock = check(accept(listener, NULL, NULL), "accept");
	reply();
	check(read(sock, buffer, 1), "read");
	close(sock);
}

/* The receiver asks for the next burst through a pipe, so nothing comes back on the network. */
static void send_burst(void)
{
	int i;

	for (i = 0; i < BURST; i++)
		put(sock, size);
	get(credits[0], 1);
}

static void receive_burst(void)
{
	int i;

	for (i = 0; i < BURST; i++)
		get(listener, size);
	put(credits[1], 1);
}

/* Each flow comes from the next CPU, as those of many programs would. */
static void write_flow(void)
{
	static int flows;
	cpu_set_t cpu;

	CPU_ZERO(&cpu);
	CPU_SET(flows++ % sysconf(_SC_NPROCESSORS_ONLN), &cpu);
	check(sched_setaffinity(0, sizeof(cpu), &cpu), "sched_setaffinity");
	sock = connected(SOCK_STREAM);
	write_stream();
	close(sock);
}

static void read_flow(void)
{
	sock = check(accept(listener, NULL, NULL), "accept");
	read_stream();
	close(sock);
}

static const struct kind {
	const char *name;
	void (*client)(void);
	void (*server)(void);
	int type, warm_rounds, rounds;
	int units;		/* in a round; 0 for one in each 64 KiB */
	bool connects_itself, unmetered;
} kinds[] = {
	{ "write", write_stream, read_stream, SOCK_STREAM, 1, 2, 0, false, false },
	{ "sendfile", send_file, read_stream, SOCK_STREAM, 1, 2, 0, false, false },
	{ "request", request, reply, SOCK_STREAM, 200, 300, 1, false, false },
	{ "connect", call, answer, SOCK_STREAM, 50, 100, 1, true, false },
	{ "udp", send_burst, receive_burst, SOCK_DGRAM, 20, 30, BURST, false, false },
	{ "flows", write_flow, read_flow, SOCK_STREAM, 0, FLOWS, 0, true, true },
};

static void repeat(void (*round)(void), int count)
{
	while (count--)
		round();
}

static void serve(const struct kind *kind, const char *namespace)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	enter(namespace);
	if (!kind->unmetered)
		join(namespace, 'b');
	listener = new_socket(kind->type);
	check(bind(listener, address->ai_addr, address->ai_addrlen), "bind");
	if (kind->type == SOCK_STREAM)
		check(listen(listener, 8), "listen");
	put(credits[1], 1);
	if (kind->type == SOCK_STREAM && !kind->connects_itself)
		sock = check(accept(listener, NULL, NULL), "accept");
	if (kind->server == reply)
		set_option(sock, IPPROTO_TCP, TCP_NODELAY, 1);
	repeat(kind->server, kind->warm_rounds + kind->rounds);
	/* It stays until the count has ended. */
	pause();
}

static void print_costs(const struct kind *kind)
{
	double units = kind->rounds * (kind->units ?: (double)size / STREAM_UNIT), a, b, both;
	char text[64] = "";

	check(pread(meter, text, sizeof(text) - 1, 0), METER);
	if (sscanf(text, "%lf %lf %lf", &a, &b, &both) != 3)
		errx(1, "the meter says %s", text);
	printf("a:%.0f b:%.0f sum:%.0f\n", (a + both / 2) / units, (b + both / 2) / units,
	       (a + b + both) / units);
	fflush(stdout);
}

static void sample(const struct kind *kind, const char *server)
{
	pid_t child;

	check(pipe(credits), "pipe");
	child = check(fork(), "fork");
	if (!child)
		serve(kind, server);
	close(credits[1]);
	get(credits[0], 1);
	if (!kind->connects_itself)
		sock = connected(kind->type);
	if (kind->client == request)
		set_option(sock, IPPROTO_TCP, TCP_NODELAY, 1);

	repeat(kind->client, kind->warm_rounds);
	if (!kind->unmetered)
		tell_meter('0');
	repeat(kind->client, kind->rounds);
	if (!kind->unmetered)
		print_costs(kind);

	if (!kind->connects_itself)
		close(sock);
	close(credits[0]);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

/* Attaches to tap0, with the offloads of a guest's virtio-net. */
static int open_tap(const char *namespace)
{
	struct ifreq tap = { .ifr_name = "tap0", .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int fd;

	enter(namespace);
	fd = check(open("/dev/net/tun", O_RDWR | O_NONBLOCK), "/dev/net/tun");
	check(ioctl(fd, TUNSETIFF, &tap), "tap0");
	check(ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6), "tap0");
	return fd;
}

/* Joins each guest's tap to its host's, as vhost would. Only the host's side is counted. */
static void relay(char **namespaces)
{
	static const char accounts[] = "-a-b";
	struct pollfd taps[4];
	long len;
	int i;

	for (i = 0; i < 4; i++)
		taps[i] = (struct pollfd){ open_tap(namespaces[i]), POLLIN, 0 };
	join("guest", '-');
	while (check(poll(taps, 4, -1), "poll")) {
		for (i = 0; i < 4; i++) {
			while (taps[i].revents) {
				tell_meter(accounts[i]);
				len = read(taps[i].fd, buffer, sizeof(buffer));
				if (len < 0)
					break;
				tell_meter(accounts[i ^ 1]);
				check(write(taps[i ^ 1].fd, buffer, len), "write");
			}
		}
		tell_meter('-');
	}
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	const struct kind *kind = kinds, *end = kinds + sizeof(kinds) / sizeof(*kinds);
	int samples;

	/* On one CPU, an end that ran at every wake-up would never have a batch. */
	check(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}), "sched_setscheduler");
	if (argc == 6 && !strcmp(argv[1], "relay"))
		relay(argv + 2);
	while (argc == 7 && kind < end && strcmp(kind->name, argv[1]))
		kind++;
	if (argc != 7 || kind == end || getaddrinfo(argv[6], PORT, &hints, &address))
		errx(2, "usage: workload KIND SIZE SAMPLES CLIENT SERVER ADDRESS");
	size = atol(argv[2]);

	memset(buffer, 0x5a, sizeof(buffer));
	if (kind->client == send_file) {
		file = check(memfd_create("data", 0), "memfd_create");
		put(file, size);
	}
	enter(argv[4]);
	if (!kind->unmetered)
		join(argv[4], 'a');
	for (samples = atoi(argv[3]); samples > 0; samples--)
		sample(kind, argv[5]);
	return 0;
}
