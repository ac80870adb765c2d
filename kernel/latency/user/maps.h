/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_USER_MAPS_H
#define _LATENCY_USER_MAPS_H

#include "copy.h"

#define TSTAT_MAPS_SIZE	SZ_16K

/*
 * The "map" records of the code into which @copy points, for kfree(). May sleep, but waits for
 * nobody: it returns -EBUSY if @mm is locked.
 */
char *tstat_describe_maps(const struct tstat_user_copy *copy, struct mm_struct *mm);

#endif /* _LATENCY_USER_MAPS_H */
