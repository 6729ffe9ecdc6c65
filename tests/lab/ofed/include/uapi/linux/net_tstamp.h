/* SPDX-License-Identifier: GPL-2.0 */
/* A header in this place hides the kernel's <linux/net_tstamp.h>, as OFED's does. */
#include_next <uapi/linux/net_tstamp.h>
