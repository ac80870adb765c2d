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
/* A tracepoint whose arguments differ gets no probe, and only its kinds suffer. */
#define TSTAT_TRACEPOINT(event, function) {						\
	.name = #event,									\
	.probe = __builtin_types_compatible_p(typeof(check_trace_callback_type_##event), \
					      void(typeof(function) *)) ? (function) : NULL, \
}
#else
#define TSTAT_TRACEPOINT(event, function)	{ #event, function }
#endif

/* The first of @list that this kernel lacks, or has in another form; or NULL. */
const char *tstat_tracepoint_missing(const struct tstat_tracepoint *list);
/* @list ends in an empty entry. All are attached or none, and *@failed says which. */
int tstat_tracepoints_attach(const struct tstat_tracepoint *list, const char **failed);
void tstat_tracepoints_detach(const struct tstat_tracepoint *list);

#endif /* _LATENCY_HOST_TRACEPOINT_H */
