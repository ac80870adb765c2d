// SPDX-License-Identifier: GPL-2.0
/* hardirq: one run of a handler. The key is its name, which may be freed with it. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "../blame/interrupts.h"
#include "../host/build.h"
#include "../record/record.h"
#include "kinds.h"

#define NAME_SIZE	64

/**
 * struct handlers - those that a CPU is in
 * @depth: of the innermost. Probes that come during a handler put it off, to no harm.
 * @began: their stamps, by depth; 0 once they have returned
 */
struct handlers {
	unsigned int depth;
	u64 began[TSTAT_HANDLER_DEPTH];
};

static DEFINE_PER_CPU(struct handlers, cpu_handlers);

static void handler_entry(void *unused, int irq, struct irqaction *action)
{
	struct handlers *handlers = raw_cpu_ptr(&cpu_handlers);

	handlers->began[++handlers->depth % TSTAT_HANDLER_DEPTH] = __tstat_now();
}

static void handler_exit(void *unused, int irq, struct irqaction *action, int result)
{
	struct handlers *handlers = raw_cpu_ptr(&cpu_handlers);
	u64 *began = &handlers->began[handlers->depth-- % TSTAT_HANDLER_DEPTH], start = *began;
	struct tstat_event event = tstat_event_between(start, __tstat_now(), _RET_IP_);
	unsigned long key[NAME_SIZE / sizeof(long)] = { };
	ssize_t len;

	*began = 0;
	if (!tstat_stamp_is_current(&tstat_hardirq_kind, start))
		return;
	len = strscpy((char *)key, action->name ?: "", sizeof(key));
	tstat_record_keyed(&tstat_hardirq_kind, key,
			   len < 0 ? ARRAY_SIZE(key) : len / sizeof(long) + 1, &event);
}

static void describe(struct tstat_callsite *callsite, const unsigned long *key, unsigned int len,
		     struct seq_buf *scratch)
{
	size_t start = seq_buf_used(scratch);

	seq_buf_puts(scratch, "name:");
	tstat_put_escaped(scratch, (const char *)key);
	callsite->fields[TSTAT_SITE] = tstat_text_seal(scratch, start);
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(irq_handler_entry, handler_entry),
	TSTAT_TRACEPOINT(irq_handler_exit, handler_exit),
	{ }
};

static struct tstat_probes probes = { .tracepoints = tracepoints };

struct tstat_kind tstat_hardirq_kind = {
	.name = "hardirq",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_STALLS),
	.probes = { &probes },
	.describe = describe,
};
