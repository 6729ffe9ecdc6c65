/* SPDX-License-Identifier: GPL-2.0 */
/* Found only on kernels before 6.15. OFED has such a stand-in too, so the rest is in compat.h. */
#include <linux/netdevice.h>
