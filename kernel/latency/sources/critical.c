// SPDX-License-Identifier: GPL-2.0
/*
 * irqsoff, preemptoff and critical. The probes use only raw_ and
 * _notrace primitives, and turn both interrupts and preemption off, so that
 * nothing that they call can fire these tracepoints again.
 */
#include <linux/cpu.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>
#include <linux/stacktrace.h>
#include <asm/sections.h>

#include "../core/describe.h"
#include "../host/build.h"
#include "../record/record.h"
#include "kinds.h"

#ifdef CONFIG_CODETAG_TIME_STATS_CRITICAL
#include <trace/events/preemptirq.h>

static struct tstat_kind *const section_kinds[] = {
	&tstat_irqsoff_kind, &tstat_preemptoff_kind, &tstat_critical_kind,
};

/* A bit for each of those. */
#define IRQS		BIT(0)
#define PREEMPT		BIT(1)
#define EITHER		BIT(2)

/* Reaches past the probe, the tracepoint and nested lock functions. */
#define LOCK_WALK_DEPTH	10

/**
 * struct section - a section that is open on a CPU
 * @start: its stamp, or 0 if none is open
 * @ip: where it began
 * @in_interrupt: it began in, or on the way into, an interrupt
 */
struct section {
	u64 start;
	unsigned long ip;
	bool in_interrupt;
};

struct cpu_sections {
	/* IRQS and PREEMPT, while they are off. */
	unsigned long off;
	struct section of[ARRAY_SIZE(section_kinds)];
};

static DEFINE_PER_CPU(struct cpu_sections, sections);

/* Interrupts enter before the preempt count shows them, but from noinstr code. */
static bool is_entry_code(unsigned long ip)
{
	return ip >= (unsigned long)__noinstr_text_start &&
	       ip < (unsigned long)__noinstr_text_end && !cpu_in_idle(ip);
}

static noinline unsigned long walk_to_lock_caller(unsigned long ip)
{
	unsigned long frames[LOCK_WALK_DEPTH];
	unsigned int i = 0, len = stack_trace_save(frames, ARRAY_SIZE(frames), 0);

	while (i < len && frames[i] != ip)
		i++;
	while (i < len && in_lock_functions(frames[i]))
		i++;
	return i < len ? frames[i] : ip;
}

/* @parent is 0 without frame pointers. */
static unsigned long lock_caller(unsigned long ip, unsigned long parent)
{
	if (!in_lock_functions(ip))
		return ip;
	return parent && !in_lock_functions(parent) ? parent : walk_to_lock_caller(ip);
}

static void open_sections(struct cpu_sections *cpu, unsigned long kinds, unsigned long ip,
			  unsigned long parent)
{
	struct section section = { };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(section_kinds); i++) {
		if (!(kinds & BIT(i)) || !tstat_kind_is_on(section_kinds[i]))
			continue;
		if (!section.start) {
			section.ip = lock_caller(ip, parent);
			section.in_interrupt = !in_task() || is_entry_code(ip);
			section.start = __tstat_now();
		}
		cpu->of[i] = section;
	}
}

static void record_section(struct tstat_kind *kind, unsigned long began, struct tstat_event *event,
			   unsigned long ip, unsigned long parent)
{
	struct code_tag_row *row;

	if (!tstat_kind_wants(kind, event))
		return;
	row = tstat_keyed_row_of_word(kind, began);
	/* Only an outlier shows where it ended, and that may take a walk. */
	if (READ_ONCE(row->settings) & TSTAT_SLOT_MASK(TSTAT_THRESHOLD))
		event->end_ip = event->end_ip ?: lock_caller(ip, parent);
	if (!tstat_try_record(row, event->ns, NULL))
		tstat_record(kind, row, event);
}

static void close_sections(struct cpu_sections *cpu, unsigned long kinds, unsigned long ip,
			   unsigned long parent)
{
	struct tstat_event event = { .cpu = raw_smp_processor_id(), .caller = ip };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(section_kinds); i++) {
		struct section *section = &cpu->of[i];

		if (!(kinds & BIT(i)))
			continue;
		if (tstat_stamp_is_current(section_kinds[i], section->start)) {
			event.end = event.end ?: __tstat_now();
			event.ns = event.end - section->start;
			event.task = section->in_interrupt ? NULL : tstat_context_task();
			record_section(section_kinds[i], section->ip, &event, ip, parent);
		}
		section->start = 0;
	}
}

static void toggle(struct cpu_sections *cpu, unsigned long what, bool off, unsigned long ip,
		   unsigned long parent)
{
	/*
	 * The idle loop keeps preemption off throughout. Only an interrupt's entry
	 * opens sections there, and its exit closes them all. So does the end of
	 * the switch to idle, for those that the last task began.
	 */
	if (is_idle_task(current) && in_task()) {
		if (what != IRQS || (off && !is_entry_code(ip)))
			return;
		what = IRQS | PREEMPT;
	}

	cpu->off &= ~what;
	if (off) {
		open_sections(cpu, what | (cpu->off ? 0 : EITHER), ip, parent);
		cpu->off |= what;
	} else {
		close_sections(cpu, what | (cpu->off ? 0 : EITHER), ip, parent);
	}
}

static __always_inline void probe(unsigned long what, bool off, unsigned long ip,
				  unsigned long parent)
{
	unsigned long flags;

	/* An NMI reports its entry, but not always its exit. */
	if (in_nmi() || !rcu_is_watching())
		return;

	raw_local_irq_save(flags);
	preempt_disable_notrace();
	toggle(raw_cpu_ptr(&sections), what, off, ip, parent);
	preempt_enable_no_resched_notrace();
	raw_local_irq_restore(flags);
}

static void irqs_off(void *unused, unsigned long ip, unsigned long parent)
{
	probe(IRQS, true, ip, parent);
}

static void irqs_on(void *unused, unsigned long ip, unsigned long parent)
{
	probe(IRQS, false, ip, parent);
}

#ifdef CONFIG_TRACE_PREEMPT_TOGGLE
static void preemption_off(void *unused, unsigned long ip, unsigned long parent)
{
	probe(PREEMPT, true, ip, parent);
}

static void preemption_on(void *unused, unsigned long ip, unsigned long parent)
{
	probe(PREEMPT, false, ip, parent);
}
#endif

static const struct tstat_tracepoint irq_tracepoints[] = {
	TSTAT_TRACEPOINT(irq_enable, irqs_on),
	TSTAT_TRACEPOINT(irq_disable, irqs_off),
	{ }
};

static const struct tstat_tracepoint preempt_tracepoints[] = {
#ifdef CONFIG_TRACE_PREEMPT_TOGGLE
	TSTAT_TRACEPOINT(preempt_enable, preemption_on),
	TSTAT_TRACEPOINT(preempt_disable, preemption_off),
#endif
	{ }
};
#else
#define irq_tracepoints		NULL
#define preempt_tracepoints	NULL
#endif

static struct tstat_probes irq_probes = { .tracepoints = irq_tracepoints };
static struct tstat_probes preempt_probes = { .tracepoints = preempt_tracepoints };

#define NEEDS	TSTAT_NEEDS_PATCHES(CODETAG_TIME_STATS_CRITICAL)

struct tstat_kind tstat_irqsoff_kind = {
	.name = "irqsoff",
	.needs = NEEDS,
	.probes = { &irq_probes },
	.describe = tstat_describe_place,
};

struct tstat_kind tstat_preemptoff_kind = {
	.name = "preemptoff",
	.needs = IS_ENABLED(CONFIG_CODETAG_TIME_STATS_CRITICAL) ? TSTAT_NEEDS(PREEMPTION) : NEEDS,
	.probes = { &irq_probes, &preempt_probes },
	.describe = tstat_describe_place,
};

struct tstat_kind tstat_critical_kind = {
	.name = "critical",
	.needs = NEEDS,
	.probes = { &irq_probes, &preempt_probes },
	.describe = tstat_describe_place,
};
