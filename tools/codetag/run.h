/* SPDX-License-Identifier: GPL-2.0 */
/* The stretch of time that -d or "-- COMMAND" asks for. Ctrl-C ends it early. */
#ifndef CODETAG_RUN_H
#define CODETAG_RUN_H

#include <signal.h>

#include "options.h"

struct run {
	const char *name;
	pid_t pid;		/* of COMMAND while it lives, else 0 */
	int gate;		/* COMMAND waits on this socket until it is started */
	int status;		/* COMMAND's, as a shell would give it */
	u64 duration_ns, deadline_ns;
	bool interrupted;
	sigset_t signals, saved_mask;
};

/* Holds back signals, and forks for COMMAND. If it succeeds, run_finish() must follow. */
int run_prepare(struct run *run, const struct options *opts);
int run_start(struct run *run);
/* Sleeps until the monotonic time @until_ns. Returns false as soon as the run is over. */
bool run_wait(struct run *run, u64 until_ns);
/* A COMMAND that has not ended is waited for. */
void run_finish(struct run *run);

#endif
