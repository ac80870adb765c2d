/* SPDX-License-Identifier: GPL-2.0 */
/* Gives the kernel the places of a probe /PATH:NAME, in the build that is at PATH now. */
#ifndef CODETAG_PLACE_H
#define CODETAG_PLACE_H

#include <sys/stat.h>

#include "probes/resolve.h"
#include "util/lines.h"

struct placement {
	const char *probe;
	int fd;
	struct stat file;	/* from before it was read */
	struct probe_places places;
};

/* As opposed to a function of the kernel. The path may be relative. */
static inline bool is_program_probe(const char *probe)
{
	return probe[strcspn(probe, "/:")] == '/';
}

struct filename probe_path(const char *probe);
/* As a rule needs it. */
struct filename probe_made_absolute(const char *probe);
bool probe_lacks_program(const char *probe);

/* A failure of these names the probe. Release the placement in any case. */
int placement_find(struct placement *placement, const char *probe);
/* Fails with a negative errno, which is ENOENT unless the probe has a rule. */
int placement_give(const struct placement *placement, int control);
void placement_release(struct placement *placement);

#endif
