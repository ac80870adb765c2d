/* SPDX-License-Identifier: GPL-2.0 */
/* The stretch of time that -d or "-- COMMAND" asks for. Ctrl-C ends it early. */
#ifndef CODETAG_RUN_H
#define CODETAG_RUN_H

#include <signal.h>

#include "input/options.h"

struct run {
	char **argv;		/* COMMAND, or NULL */
	pid_t pid;		/* of COMMAND while it lives, else 0 */
	int barrier;		/* a socket: a byte lets COMMAND go, and a failed exec answers */
	int status;		/* COMMAND's, as a shell would give it */
	u64 duration_ns, deadline_ns;
	bool interrupted;
	sigset_t signals, saved_mask;
};

/* Holds back signals until run_finish(). */
void run_prepare(struct run *run, const struct options *opts);
/* For a caller that needs COMMAND's pid before it starts. */
int run_hold_command(struct run *run);
int run_start(struct run *run);
/* Sleeps until the monotonic time @until_ns. Returns false as soon as the run is over. */
bool run_wait(struct run *run, u64 until_ns);
/* Waits for COMMAND. Returns the caller's @ret, or -1 if COMMAND could not be run. */
int run_finish(struct run *run, int ret);

#endif
