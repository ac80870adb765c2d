// SPDX-License-Identifier: GPL-2.0
/* hardirq: one run of a handler. The key is its name, which may be freed with it. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "../core/record.h"
#include "../host/build.h"
#include "kinds.h"

#define NAME_SIZE	64

static DEFINE_PER_CPU(u64, began);

static void handler_entry(void *unused, int irq, struct irqaction *action)
{
	raw_cpu_write(began, __tstat_now());
}

static void handler_exit(void *unused, int irq, struct irqaction *action, int result)
{
	u64 start = raw_cpu_read(began);
	struct tstat_event event = tstat_event_since(start, _RET_IP_);
	unsigned long key[NAME_SIZE / sizeof(long)] = { };
	ssize_t len;

	if (!tstat_stamp_is_current(&tstat_hardirq_kind, start))
		return;
	len = strscpy((char *)key, action->name ?: "", sizeof(key));
	tstat_record_keyed(&tstat_hardirq_kind, key,
			   len < 0 ? ARRAY_SIZE(key) : len / sizeof(long) + 1, &event);
}

static void describe(struct tstat_callsite *callsite, const unsigned long *key, unsigned int len,
		     struct tstat_text *scratch)
{
	size_t start = scratch->len;

	tstat_puts(scratch, "name:");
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
