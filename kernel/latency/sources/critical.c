// SPDX-License-Identifier: GPL-2.0
/*
 * The source of irqsoff, preemptoff and critical. The probes use only raw_ and
 * _notrace primitives, and turn both interrupts and preemption off, so that
 * nothing that they call can fire these tracepoints again.
 */
#include <linux/cpu.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>
#include <linux/stacktrace.h>
#include <asm/sections.h>
#include <trace/events/preemptirq.h>

#include "record.h"

#define IRQS		BIT(CODE_TAG_IRQSOFF)
#define PREEMPT		BIT(CODE_TAG_PREEMPTOFF)
#define EITHER		BIT(CODE_TAG_CRITICAL)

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
	struct section of[3];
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
	unsigned int kind;

	for (kind = CODE_TAG_IRQSOFF; kind <= CODE_TAG_CRITICAL; kind++) {
		if (!(kinds & BIT(kind)) || !tstat_kind_is_on(kind))
			continue;
		if (!section.start) {
			section.ip = lock_caller(ip, parent);
			section.in_interrupt = !in_task() || is_entry_code(ip);
			section.start = __tstat_now();
		}
		cpu->of[kind - CODE_TAG_IRQSOFF] = section;
	}
}

static void close_sections(struct cpu_sections *cpu, unsigned long kinds, unsigned long ip,
			   unsigned long parent)
{
	struct tstat_event event = { .cpu = raw_smp_processor_id(), .caller = ip };
	unsigned int kind;

	for (kind = CODE_TAG_IRQSOFF; kind <= CODE_TAG_CRITICAL; kind++) {
		struct section *section = &cpu->of[kind - CODE_TAG_IRQSOFF];

		if (!(kinds & BIT(kind)))
			continue;
		if (tstat_stamp_is_current(kind, section->start)) {
			event.end = event.end ?: __tstat_now();
			event.ns = event.end - section->start;
			event.task = section->in_interrupt ? NULL : tstat_context_task();
			/* Only an outlier shows where it ended, and that may take a walk. */
			if (READ_ONCE(tstat_kind_settings[kind]) & TSTAT_SLOT_MASK(TSTAT_THRESHOLD))
				event.end_ip = event.end_ip ?: lock_caller(ip, parent);
			tstat_record_keyed(kind, section->ip, &event);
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

struct tstat_probe tstat_critical_probes[] = {
	TSTAT_PROBE(irq_enable, irqs_on, IRQS | PREEMPT | EITHER),
	TSTAT_PROBE(irq_disable, irqs_off, IRQS | PREEMPT | EITHER),
#ifdef CONFIG_TRACE_PREEMPT_TOGGLE
	TSTAT_PROBE(preempt_enable, preemption_on, PREEMPT | EITHER),
	TSTAT_PROBE(preempt_disable, preemption_off, PREEMPT | EITHER),
#endif
	{ }
};
