/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on the kernel's tracepoints, found by name since few of them are exported. */
#ifndef _LATENCY_HOST_TRACEPOINT_H
#define _LATENCY_HOST_TRACEPOINT_H

#include <linux/tracepoint.h>

struct tstat_tracepoint {
	const char *name;
	void *probe;
};

#ifdef CONFIG_TRACEPOINTS
/* The call under sizeof checks the probe's type against the tracepoint's. */
#define TSTAT_TRACEPOINT(event, function) {						\
	.name = &#event[0 * sizeof((check_trace_callback_type_##event(function), 0))], \
	.probe = function,							\
}
#else
#define TSTAT_TRACEPOINT(event, function)	{ #event, function }
#endif

/* @list ends in an empty entry. All are attached or none, and *@failed says which. */
int tstat_tracepoints_attach(const struct tstat_tracepoint *list, const char **failed);
void tstat_tracepoints_detach(const struct tstat_tracepoint *list);

#endif /* _LATENCY_HOST_TRACEPOINT_H */
