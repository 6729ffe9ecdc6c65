/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SWIB_COMPAT_H
#define SWIB_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
#include <linux/hex.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define SWIB_CREATE_CQ_DATA struct ib_udata
#else
#define SWIB_CREATE_CQ_DATA struct uverbs_attr_bundle
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup swib_hrtimer_setup
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define SWIB_REG_MR_DATA struct ib_udata *udata
#else
#define SWIB_REG_MR_DATA struct ib_dmah *dmah, struct ib_udata *udata
#endif

#endif
