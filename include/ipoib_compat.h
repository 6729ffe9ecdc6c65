/* SPDX-License-Identifier: GPL-2.0 */
/* The only place that tests the kernel's version. */
#ifndef _IPOIB_COMPAT_H
#define _IPOIB_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#define ipoib_path_count_t unsigned int
#else
#define ipoib_path_count_t int
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 10)
#include <net/gso.h>
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

#endif
