/* SPDX-License-Identifier: GPL-2.0 */
/* Chrome's trace event format, which Perfetto opens. */
#ifndef CODETAG_CHROME_H
#define CODETAG_CHROME_H

#include "output/to-json.h"

struct chrome {
	FILE *out;
	u64 nr_events;
};

struct chrome chrome_begin(FILE *out);
struct json_object *chrome_event(int tgid, int pid, const char *phase, const char *name);
void chrome_put_time(struct json_object *event, const char *key, u64 ns);
/* Prints and frees @event. */
void chrome_print(struct chrome *chrome, struct json_object *event);
/* @what is "process_name" or "thread_name". */
void chrome_name(struct chrome *chrome, int tgid, int pid, const char *what, const char *name);
void chrome_end(struct chrome *chrome, u64 nr_lost);

#endif
