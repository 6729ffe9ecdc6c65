/* SPDX-License-Identifier: GPL-2.0 */
/* Found only on kernels before 6.15, where no driver's operations need more than RTNL. */
#include <linux/netdevice.h>

#define netdev_lock_ops(...) do {} while (0)
#define netdev_unlock_ops(...) do {} while (0)
