/* SPDX-License-Identifier: GPL-2.0 */
/* A hold-up in one line, and the command that tells more of it. All of these append to @out. */
#ifndef CODETAG_LEADS_H
#define CODETAG_LEADS_H

#include "explain/holdups.h"

/* The name of its systemd unit, if that means no other of the @holdups; else its path. */
const char *service_name(const struct holdups *holdups, const char *cgroup);
/* The words for the culprit that took the most. Returns its time. */
u64 format_main_cause(struct strbuf *out, const struct reasons *reasons,
		      const struct holdup *holdup, bool is_incident);
/*
 * "codetag why", the @words, --cgroup unless @cgroup is NULL, and what reads the source of @opts.
 * @window is left out for a live kernel.
 */
void format_command(struct strbuf *out, const struct options *opts, const char *words,
		    const char *cgroup, struct window window);

#endif
