/* SPDX-License-Identifier: GPL-2.0 */
/* Plays all scenes on the running kernel, and leaves nothing behind. */
#ifndef CODETAG_CHECK_H
#define CODETAG_CHECK_H

#include "check/scene.h"

/* The text lasts until the observer returns. */
struct finding {
	const char *name;
	enum verdict verdict;
	const char *text;
	unsigned int nr_takes;
	const char *doubt;	/* a wrong answer that did not come again, or NULL */
};

struct finding_observer {
	void (*observe)(void *context, const struct finding *finding);
	void *context;
};

/* Fails if nothing can be checked. A signal ends the process, once all is cleaned up. */
int check_kernel(const char *dir, const struct finding_observer *observer);

#endif
