/* SPDX-License-Identifier: GPL-2.0 */
/* A tracefs instance of our own, which disturbs no other tracer and stops when we end. */
#ifndef CODETAG_INSTANCE_H
#define CODETAG_INSTANCE_H

#include "util/util.h"

struct instance {
	struct tracefs_instance *fs;	/* NULL if there is none */
	int hold;			/* a descriptor, if there is one */
};

/* Also removes those that killed runs have left. instance_close() follows, on failure too. */
int instance_create(struct instance *instance);
void instance_close(struct instance *instance);

#endif
