// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <asm/local64.h>

static inline bool probe(local64_t *counter, s64 *old)
{
	return local64_try_cmpxchg(counter, old, 0);
}
