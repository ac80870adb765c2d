/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux 6.1 lacks. Kbuild includes this ahead of each of the module's files. */
#ifndef _LATENCY_HOST_MODULE_BACKPORTS_H
#define _LATENCY_HOST_MODULE_BACKPORTS_H

#include <linux/version.h>

#if LINUX_VERSION_MAJOR == 6 && LINUX_VERSION_PATCHLEVEL == 1
/* One of the flags that keep a cache from being merged. */
#define SLAB_NO_MERGE	SLAB_NOLEAKTRACE

#define local64_try_cmpxchg(counter, old, new)					\
({										\
	s64 __seen = local64_cmpxchg(counter, *(old), new);			\
	bool __swapped = __seen == *(old);					\
										\
	*(old) = __seen;							\
	__swapped;								\
})

#define ftrace_regs_get_argument(fregs, n)	regs_get_kernel_argument(&(fregs)->regs, n)
#endif

#endif /* _LATENCY_HOST_MODULE_BACKPORTS_H */
