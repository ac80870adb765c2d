/* SPDX-License-Identifier: GPL-2.0 */
/* Moments as people type them, in the forms of systemd.time(7). */
#ifndef CODETAG_TIMES_H
#define CODETAG_TIMES_H

#include "util/util.h"

#define NSEC_PER_DAY (86400 * NSEC_PER_SEC)

/* In Unix time, with both ends. */
struct window {
	u64 since_ns, until_ns;
};

#define ALL_TIME ((struct window){ 0, U64_MAX })

static inline bool window_is_all(struct window window)
{
	return !window.since_ns && window.until_ns == U64_MAX;
}

u64 unix_now_ns(void);
/* A moment before 1970 is 0. One that could mean two things is a failure. */
int parse_moment(const char *text, u64 now_ns, u64 *unix_ns);

#endif
