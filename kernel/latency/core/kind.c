// SPDX-License-Identifier: GPL-2.0
/* The kinds that are registered, and the attaching of their probes. */
#include <linux/err.h>

#include "clock.h"
#include "kind.h"
#include "mutex.h"
#include "task.h"
#include "text.h"

#define MAX_ATTACHED	(2 * TSTAT_MAX_KINDS)

struct tstat_kind *tstat_kinds[TSTAT_MAX_KINDS + 1] __ro_after_init;
struct tstat_kind *tstat_tag_kinds[CODE_TAG_NONE] __ro_after_init;
unsigned long tstat_off_cpu_kinds[TSTAT_NR_OFF_CPU_TYPES] __read_mostly;

static struct tstat_probes *const *blame_probes __ro_after_init;
/* Oldest first, so that they can go in the reverse order. */
static struct tstat_probes *attached[MAX_ATTACHED];
static unsigned int nr_attached;
static unsigned long attached_kinds;
static bool blame_attached;

/* Returns what this kernel lacks for them, or NULL. */
static const char * __init check(struct tstat_probes *probes)
{
	const char *missing;

	if (!probes->checked) {
		probes->checked = true;
		missing = probes->tracepoints ?
			  tstat_tracepoint_missing(probes->tracepoints) : NULL;
		if (missing)
			snprintf(probes->needs, sizeof(probes->needs),
				 "the tracepoint %s as we know it", missing);
		else if (probes->check)
			strscpy(probes->needs, probes->check() ?: "", sizeof(probes->needs));
	}
	return *probes->needs ? probes->needs : NULL;
}

void __init tstat_kind_register(struct tstat_kind *kind)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kind->probes) && kind->probes[i]; i++) {
		tstat_per_task_register(kind->probes[i]->per_task);
		if (!i || !(kind->flags & TSTAT_SECOND_IS_EXTRA))
			kind->needs = kind->needs ?: check(kind->probes[i]);
	}
	while (tstat_kinds[kind->index])
		kind->index++;
	if (WARN_ON(kind->index == TSTAT_MAX_KINDS))
		return;
	tstat_kinds[kind->index] = kind;
	if (kind->flags & (TSTAT_TAGGED | TSTAT_OF_PROGRAMS))
		tstat_tag_kinds[kind->tag] = kind;
	kind->common = CODE_TAG_OFF;
	kind->since = U64_MAX;
	kind->other.settings = CODE_TAG_NONE;
}

/* @probes ends in NULL. They are attached while a rule asks who is to blame, if they can be. */
void __init tstat_blame_register(struct tstat_probes *const *probes)
{
	blame_probes = probes;
	while (*probes)
		check(*probes++);
}

static int attach(struct tstat_probes *probes, const char **failed)
{
	int err;

	if (!probes || *probes->needs)
		return 0;
	probes->needed = true;
	if (probes->since)
		return 0;

	err = probes->attach ? probes->attach(failed) : 0;
	if (err)
		return err;
	err = probes->tracepoints ? tstat_tracepoints_attach(probes->tracepoints, failed) : 0;
	if (err) {
		synchronize_rcu();
		if (probes->detach)
			probes->detach();
		return err;
	}
	WRITE_ONCE(probes->since, tstat_now());
	attached[nr_attached++] = probes;
	return 0;
}

/* Attaches what is missing, and marks what is needed. */
static int attach_all(unsigned long kinds, bool blame, const char **failed)
{
	struct tstat_kind *kind;
	unsigned int i;
	int err = 0;

	lockdep_assert_held(&tstat_mutex);
	for (i = 0; i < nr_attached; i++)
		attached[i]->needed = false;
	for_each_kind(kind)
		for (i = 0; kinds & BIT(kind->index) && i < ARRAY_SIZE(kind->probes); i++)
			err = err ?: attach(kind->probes[i], failed);
	for (i = 0; blame && blame_probes[i]; i++)
		err = err ?: attach(blame_probes[i], failed);
	return err;
}

static void switch_kinds(unsigned long kinds)
{
	unsigned long off_cpu_kinds[TSTAT_NR_OFF_CPU_TYPES] = { };
	struct tstat_kind *kind;
	unsigned int type;

	for_each_kind(kind) {
		bool on = kinds & BIT(kind->index);

		if (!on || kind->since == U64_MAX)
			WRITE_ONCE(kind->since, on ? tstat_now() : U64_MAX);
		for (type = 0; on && type < TSTAT_NR_OFF_CPU_TYPES; type++)
			if (kind->off_cpu & BIT(type))
				off_cpu_kinds[type] |= BIT(kind->index);
	}
	for (type = 0; type < TSTAT_NR_OFF_CPU_TYPES; type++)
		WRITE_ONCE(tstat_off_cpu_kinds[type], off_cpu_kinds[type]);
	attached_kinds = kinds;
}

/* Adds the probes of @kinds, and with @blame those that find culprits: all or none. */
int tstat_kinds_attach(unsigned long kinds, bool blame, struct seq_buf *error)
{
	const char *failed = "a probe";
	int err = attach_all(kinds, blame, &failed);

	if (err) {
		tstat_kinds_detach(attached_kinds, blame_attached);
		seq_buf_printf(error, "could not attach to %s: %pe", failed, ERR_PTR(err));
		return err;
	}
	switch_kinds(attached_kinds | kinds);
	blame_attached |= blame;
	return 0;
}

/* @keep and @blame must be attached already. */
void tstat_kinds_detach(unsigned long keep, bool blame)
{
	unsigned int i, kept = 0;
	bool waited = false;

	switch_kinds(keep);
	blame_attached = blame;
	attach_all(keep, blame, NULL);

	for (i = nr_attached; i--; ) {
		if (attached[i]->needed)
			continue;
		WRITE_ONCE(attached[i]->since, 0);
		if (attached[i]->tracepoints)
			tstat_tracepoints_detach(attached[i]->tracepoints);
	}
	for (i = nr_attached; i--; ) {
		if (attached[i]->needed || !attached[i]->detach)
			continue;
		if (!waited)
			synchronize_rcu();
		waited = true;
		attached[i]->detach();
	}
	for (i = 0; i < nr_attached; i++)
		if (attached[i]->needed)
			attached[kept++] = attached[i];
	nr_attached = kept;
}
