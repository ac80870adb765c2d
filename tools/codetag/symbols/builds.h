/* SPDX-License-Identifier: GPL-2.0 */
/* The build ids of the running kernel and its modules, which name their debug information. */
#ifndef CODETAG_BUILDS_H
#define CODETAG_BUILDS_H

#include "model/snapshot.h"

#define BUILD_ID_BYTES 64
#define BUILD_ID_TEXT (2 * BUILD_ID_BYTES + 1)

/* False for a copy of /proc/latency, which may come from any kernel. */
bool is_running_kernel(const char *dir);
/* For the running kernel, adds the builds of vmlinux and of the modules that @snap names. */
void builds_read(struct snapshot *snap, const char *dir);

const char *build_id_format(struct arena *arena, const unsigned char *bytes, size_t len);
/* Returns the number of bytes, or 0 if @text is no build id. */
size_t build_id_parse(const char *text, unsigned char bytes[BUILD_ID_BYTES]);

#endif
