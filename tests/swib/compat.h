/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SWIB_COMPAT_H
#define SWIB_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>

#define KERNEL_BEFORE(major, minor) \
	(LINUX_VERSION_MAJOR * 256 + LINUX_VERSION_PATCHLEVEL < (major) * 256 + (minor))

#if !KERNEL_BEFORE(6, 4)
#include <linux/hex.h>
#endif

#if KERNEL_BEFORE(6, 11)
#define SWIB_CREATE_CQ_DATA struct ib_udata
#else
#define SWIB_CREATE_CQ_DATA struct uverbs_attr_bundle
#endif

#if KERNEL_BEFORE(6, 13)
#define hrtimer_setup swib_hrtimer_setup
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#if KERNEL_BEFORE(6, 17)
#define SWIB_REG_MR_DATA struct ib_udata *udata
#else
#define SWIB_REG_MR_DATA struct ib_dmah *dmah, struct ib_udata *udata
#endif

#endif
