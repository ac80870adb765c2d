/* SPDX-License-Identifier: GPL-2.0 */
/* How the child of a sandbox gives up its privilege. */
#ifndef CODETAG_CONFINE_H
#define CODETAG_CONFINE_H

#include "util/util.h"

/* All that it starts with, and it can close neither. */
enum confined_fd {
	CONFINED_SOCKET,
	CONFINED_LIFELINE,	/* it is killed when the other end is shut down or closed */
	NR_CONFINED_FDS,
};

/* For a process with one thread. It can then allocate @max_memory more. */
int confine(size_t max_memory);

#endif
