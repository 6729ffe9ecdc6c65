// SPDX-License-Identifier: GPL-2.0
/*
 * Datagrams from nowhere, written to a port's "inject" file, one a line:
 *
 *	SLID SQPN DQPN PKEY QKEY SGID DGID PAYLOAD
 *
 * With "-" for both GIDs there is no GRH. The payload is hex, or "-" for none.
 */
#include <linux/inet.h>
#include <linux/uaccess.h>

#include "swib.h"

#define MAX_LINE (2 * SWIB_MAX_MTU + 256)

struct injector {
	struct mutex mutex;	/* writers may share an open file */
	struct swib_port *port;
	size_t len;
	char text[MAX_LINE];
	u8 payload[SWIB_MAX_MTU];
};

static char *next_word(char **line)
{
	return strsep(line, " ") ?: "";
}

static int parse_grh(struct swib_packet *packet, const char *source, const char *destination)
{
	struct swib_av av = {};
	union ib_gid sgid;

	if (!strcmp(source, "-") && !strcmp(destination, "-"))
		return 0;
	if (!in6_pton(source, -1, sgid.raw, -1, NULL) ||
	    !in6_pton(destination, -1, av.dgid.raw, -1, NULL))
		return -EINVAL;
	swib_packet_set_grh(packet, &sgid, &av);
	if (av.dgid.raw[0] == 0xff)
		packet->dlid = SWIB_LID_MULTICAST;
	return 0;
}

static int inject_line(struct injector *injector, char *line)
{
	struct kvec vec = { injector->payload };
	struct swib_port *port = injector->port;
	struct swib_packet packet = { .dlid = be16_to_cpu(port->info.lid), .vec = &vec };
	const char *sgid, *dgid;

	if (kstrtou16(next_word(&line), 0, &packet.slid) ||
	    kstrtou32(next_word(&line), 0, &packet.sqpn) ||
	    kstrtou32(next_word(&line), 0, &packet.dqpn) ||
	    kstrtou16(next_word(&line), 0, &packet.pkey) ||
	    kstrtou32(next_word(&line), 0, &packet.qkey) ||
	    packet.sqpn > SWIB_24_BITS || packet.dqpn > SWIB_24_BITS)
		return -EINVAL;
	sgid = next_word(&line);
	dgid = next_word(&line);
	if (!line)
		return -EINVAL;
	if (strcmp(line, "-")) {
		packet.len = DIV_ROUND_UP(strlen(line), 2);
		if (packet.len > SWIB_MAX_MTU || hex2bin(injector->payload, line, packet.len))
			return -EINVAL;
	}
	vec.iov_len = packet.len;
	if (parse_grh(&packet, sgid, dgid))
		return -EINVAL;

	/* Enabling softirqs lets the receiver poll before the next packet comes. */
	local_bh_disable();
	spin_lock_irq(&swib_lock);
	swib_capture(&packet);
	if (swib_port_state(port) >= IB_PORT_ARMED)
		swib_ud_receive(port, &packet);
	spin_unlock_irq(&swib_lock);
	local_bh_enable();
	cond_resched();
	return 0;
}

/* Injects the complete lines, and keeps the rest for the next write. */
static int inject_lines(struct injector *injector)
{
	char *line = injector->text, *limit = line + injector->len, *end;

	injector->len = 0;
	while ((end = memchr(line, '\n', limit - line))) {
		*end = '\0';
		if (inject_line(injector, line))
			return -EINVAL;
		line = end + 1;
	}
	if (limit - line == MAX_LINE)
		return -E2BIG;
	injector->len = limit - line;
	memmove(injector->text, line, injector->len);
	return 0;
}

static ssize_t inject_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct injector *injector = file->private_data;
	size_t done, step;
	int err = 0;

	mutex_lock(&injector->mutex);
	for (done = 0; done < len && !err; done += step) {
		step = min_t(size_t, len - done, MAX_LINE - injector->len);
		if (copy_from_user(injector->text + injector->len, from + done, step)) {
			err = -EFAULT;
			break;
		}
		injector->len += step;
		err = inject_lines(injector);
	}
	mutex_unlock(&injector->mutex);
	return err ?: (ssize_t)len;
}

static int inject_open(struct inode *inode, struct file *file)
{
	struct injector *injector = kvzalloc(sizeof(*injector), GFP_KERNEL);

	if (!injector)
		return -ENOMEM;
	mutex_init(&injector->mutex);
	injector->port = inode->i_private;
	file->private_data = injector;
	return 0;
}

static int inject_release(struct inode *inode, struct file *file)
{
	kvfree(file->private_data);
	return 0;
}

const struct file_operations swib_inject_fops = {
	.owner = THIS_MODULE,
	.open = inject_open,
	.write = inject_write,
	.release = inject_release,
};
