// SPDX-License-Identifier: GPL-2.0
/* softirq: one run of a handler. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "../blame/interrupts.h"
#include "../host/build.h"
#include "../record/record.h"
#include "kinds.h"

static DEFINE_PER_CPU(u64, began);

static void softirq_entry(void *unused, unsigned int number)
{
	raw_cpu_write(began, __tstat_now());
}

static void softirq_exit(void *unused, unsigned int number)
{
	u64 start = raw_cpu_read(began);

	if (tstat_stamp_is_current(&tstat_softirq_kind, start))
		tstat_record_since(&tstat_softirq_kind, number, start);
}

static void describe(struct tstat_callsite *callsite, const unsigned long *key, unsigned int len,
		     struct seq_buf *scratch)
{
	size_t start = seq_buf_used(scratch);

	seq_buf_printf(scratch, "name:%s", tstat_softirq_name(key[0]));
	callsite->fields[TSTAT_SITE] = tstat_text_seal(scratch, start);
}

static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(softirq_entry, softirq_entry),
	TSTAT_TRACEPOINT(softirq_exit, softirq_exit),
	{ }
};

static struct tstat_probes probes = { .tracepoints = tracepoints };

struct tstat_kind tstat_softirq_kind = {
	.name = "softirq",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_STALLS),
	.probes = { &probes },
	.describe = describe,
};
