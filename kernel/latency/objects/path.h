/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_OBJECTS_PATH_H
#define _LATENCY_OBJECTS_PATH_H

#include <linux/path.h>
#include <linux/types.h>

/* Under RCU. Writes "file:" and the path, or as much of its end as fits. */
bool tstat_name_path(char *name, size_t size, const struct path *path);

#endif /* _LATENCY_OBJECTS_PATH_H */
