// SPDX-License-Identifier: GPL-2.0
#include "kinds.h"
#include "off_cpu.h"

void tstat_describe_class(struct tstat_callsite *callsite, const unsigned long *key,
			  unsigned int len, struct seq_buf *scratch)
{
	static const char *const names[] = { "class:deadline", "class:rt", "class:fair" };

	callsite->fields[TSTAT_SITE] = names[key[0]];
}

/* The event for a part of a stay. */
struct tstat_event tstat_off_cpu_event(const struct tstat_off_cpu *stay, s64 ns, u64 end)
{
	return (struct tstat_event){
		.ns = ns,
		.end = end,
		.task = stay->task,
		.caller = stay->caller,
		.stack = stay->stack,
		.quota = stay->throttled.ns ? stay->throttled.cgroup : NULL,
		.cpu = raw_smp_processor_id(),
		.off_cpu = true,
		.locked = !stay->stack,
	};
}

bool tstat_off_cpu_is_admitted(const struct tstat_off_cpu *stay, const struct tstat_kind *kind)
{
	struct tstat_event event = tstat_off_cpu_event(stay, 0, stay->now);

	return tstat_kind_wants(kind, &event);
}

void tstat_off_cpu_record_slow(const struct tstat_off_cpu *stay, struct tstat_kind *kind,
			       struct code_tag_row *row, s64 ns, u64 end,
			       const struct tstat_blame *culprit)
{
	struct tstat_event event = tstat_off_cpu_event(stay, ns, end);

	event.culprit = culprit;
	/* That is the limit on its CPU time. */
	if (culprit->disk)
		event.quota = NULL;
	event.held = kind->held ? stay->held : NULL;
	event.displaces = kind == &tstat_wakeup_kind;
	if (kind == &tstat_preempted_kind)
		event.part_of_wait = TSTAT_PREEMPTED;
	else if (kind == &tstat_throttled_kind)
		event.part_of_wait = TSTAT_THROTTLED;
	tstat_record(kind, row, &event);
}
