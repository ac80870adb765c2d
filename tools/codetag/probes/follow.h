/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the probes of programs placed while their files come, change and are replaced. */
#ifndef CODETAG_FOLLOW_H
#define CODETAG_FOLLOW_H

#include "probes/place.h"
#include "proc/control.h"

#define FOLLOW_INTERVAL_NS NSEC_PER_SEC

/* Set @dir and zero the rest. */
struct follower {
	const char *dir;
	pid_t only_held_by, child;
	struct followed_probe *probes;
	size_t count;
};

/* Call it once in each interval. It warns of what it cannot place, once for each reason. */
void follower_check(struct follower *follower, int control);
/* Spares it the work for a build that the kernel has been given. */
void follower_note(struct follower *follower, const struct placement *placement);
/* Has a child do the checks, for only the probes that we hold through @held. */
void follower_start(struct follower *follower, int held);
void follower_release(struct follower *follower);

/* The name that a rule has for a program's probe. It is empty for any other rule. */
struct filename probe_of_rule(const struct listed_rule *rule);
/* Whether some codetag hold is running. */
bool probes_are_followed(const char *dir);

#endif
