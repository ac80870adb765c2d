/* SPDX-License-Identifier: GPL-2.0 */
/* What older kernels lack. Kbuild includes this ahead of each of the module's files. */
#ifndef _LATENCY_HOST_MODULE_BACKPORTS_H
#define _LATENCY_HOST_MODULE_BACKPORTS_H

#ifndef TSTAT_HAVE_SLAB_NO_MERGE
/* One of the flags that keep a cache from being merged. */
#define SLAB_NO_MERGE	SLAB_NOLEAKTRACE
#endif

#ifndef TSTAT_HAVE_LOCAL64_TRY_CMPXCHG
#define local64_try_cmpxchg(counter, old, new)					\
({										\
	s64 __seen = local64_cmpxchg(counter, *(old), new);			\
	bool __swapped = __seen == *(old);					\
										\
	*(old) = __seen;							\
	__swapped;								\
})
#endif

#endif /* _LATENCY_HOST_MODULE_BACKPORTS_H */
