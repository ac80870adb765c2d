/* SPDX-License-Identifier: GPL-2.0 */
/* What the libFuzzer targets share. */
#ifndef CODETAG_FUZZ_FUZZ_H
#define CODETAG_FUZZ_FUZZ_H

#include <sys/mman.h>
#include <unistd.h>

#include "util/lines.h"

int fuzz_one(const char *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

static inline void lines_from_memory(struct lines *lines, const char *data, size_t size)
{
	int fd = memfd_create("fuzz", 0);

	if (fd < 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	lines_init(lines, fd, "input");
}

#endif
