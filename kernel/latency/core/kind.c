// SPDX-License-Identifier: GPL-2.0
/* The kinds of events, and the probes that feed those that are off by default. */
#include <linux/tracepoint.h>

#include "record.h"

const char *const tstat_kind_names[CODE_TAG_NR_KINDS] = {
	[CODE_TAG_SPAN] = "span",
	[CODE_TAG_WAIT] = "wait",
	[CODE_TAG_IWAIT] = "iwait",
	[CODE_TAG_SLEEP] = "sleep",
	[CODE_TAG_ISLEEP] = "isleep",
	[CODE_TAG_WAKEUP] = "wakeup",
	[CODE_TAG_IRQSOFF] = "irqsoff",
	[CODE_TAG_PREEMPTOFF] = "preemptoff",
	[CODE_TAG_CRITICAL] = "critical",
	[CODE_TAG_TIMER] = "timer",
};

/* The settings word that all rows of a keyed kind share. */
u32 tstat_kind_settings[CODE_TAG_NR_KINDS] __read_mostly = {
	[TSTAT_FIRST_KEYED ... CODE_TAG_NR_KINDS - 1] = CODE_TAG_OFF,
};

/*
 * When all of a kind's probes were in place. An older stamp has missed its end.
 * Never 0, so that the same comparison rejects a stamp that is not set, and
 * U64_MAX while any probe may be missing, so that it rejects them all.
 */
u64 tstat_kind_attached[CODE_TAG_NR_KINDS] __read_mostly = {
	[0 ... CODE_TAG_NR_KINDS - 1] = U64_MAX,
};

static struct tstat_probe *const sources[] = {
#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
	tstat_sleep_probes,
	tstat_wakeup_probes,
#endif
#ifdef CONFIG_CODETAG_TIME_STATS_CRITICAL
	tstat_critical_probes,
#endif
#ifdef CONFIG_CODETAG_TIME_STATS_TIMERS
	tstat_timer_probes,
#endif
	NULL
};

static unsigned long attached_kinds;

#define UNLESS(option)	(IS_ENABLED(CONFIG_##option) ? NULL : "CONFIG_" #option)

/* Returns the Kconfig option that a kind lacks, or NULL if it is available. */
const char *tstat_kind_missing_option(enum code_tag_kind kind)
{
	switch (kind) {
	case CODE_TAG_WAIT:
	case CODE_TAG_IWAIT:
		return UNLESS(CODETAG_TIME_STATS_WAITS);
	case CODE_TAG_SLEEP:
	case CODE_TAG_ISLEEP:
	case CODE_TAG_WAKEUP:
		return UNLESS(CODETAG_TIME_STATS_SCHED);
	case CODE_TAG_IRQSOFF:
	case CODE_TAG_CRITICAL:
		return UNLESS(CODETAG_TIME_STATS_CRITICAL);
	case CODE_TAG_PREEMPTOFF:
		return UNLESS(CODETAG_TIME_STATS_CRITICAL) ?: UNLESS(PREEMPTION);
	case CODE_TAG_TIMER:
		return UNLESS(CODETAG_TIME_STATS_TIMERS);
	default:
		return NULL;
	}
}

static int switch_probe(struct tstat_probe *probe, bool attach)
{
	if (!probe->key && attach)
		return tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
	if (!probe->key)
		return tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);

	if (attach)
		static_branch_enable(probe->key);
	else
		static_branch_disable(probe->key);
	return 0;
}

/* Attaches the probes that @kinds need, or detaches those that they do not. */
static int switch_probes(unsigned long kinds, bool attach)
{
	struct tstat_probe *const *source, *probe;
	int err;

	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return 0;

	for (source = sources; *source; source++) {
		for (probe = *source; probe->kinds; probe++) {
			if (probe->attached == attach || !!(probe->kinds & kinds) != attach)
				continue;
			err = switch_probe(probe, attach);
			if (err)
				return err;
			probe->attached = attach;
		}
	}
	return 0;
}

/* Adds the probes of @kinds, all or none. */
int tstat_kinds_attach(unsigned long kinds)
{
	unsigned long added = kinds & ~attached_kinds;
	int err = switch_probes(kinds, true);
	unsigned int kind;

	if (err) {
		switch_probes(attached_kinds, false);
		return err;
	}
	for_each_set_bit(kind, &added, CODE_TAG_NR_KINDS)
		WRITE_ONCE(tstat_kind_attached[kind], tstat_now());
	attached_kinds |= kinds;
	return 0;
}

void tstat_kinds_detach(unsigned long keep)
{
	unsigned long removed = attached_kinds & ~keep;
	unsigned int kind;

	for_each_set_bit(kind, &removed, CODE_TAG_NR_KINDS)
		WRITE_ONCE(tstat_kind_attached[kind], U64_MAX);
	attached_kinds &= keep;
	switch_probes(attached_kinds, false);
}
