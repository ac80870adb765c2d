// SPDX-License-Identifier: GPL-2.0
#include "../blame/actor.h"
#include "../blame/disk.h"
#include "../blame/ledger.h"
#include "../core/kind.h"
#include "../core/mutex.h"
#include "../outliers/store.h"
#include "sweep.h"

static void sweep(struct work_struct *work);
static DEFINE_LATENCY_WORK(sweep_work, sweep, HZ / 20);

static void evict_actors(void)
{
	struct tstat_kind *kind;

	tstat_outliers_freeze();
	tstat_ledger_keep_actors();
	for_each_kind(kind)
		if (kind->keep_actors)
			kind->keep_actors();
	tstat_actors_evict();
}

static void sweep(struct work_struct *work)
{
	static unsigned long aged = INITIAL_JIFFIES;
	bool crowded = tstat_actors_are_crowded();
	static bool was_crowded;

	latency_work_start(&sweep_work);
	guard(mutex)(&tstat_mutex);
	tstat_actors_label();
	tstat_ledger_make_room(false);
	if (tstat_objects_are_crowded()) {
		tstat_outliers_freeze();
		tstat_objects_evict();
	}
	/* Those in use need some time to show it. */
	if (time_in_range(jiffies, aged, aged + (crowded ? HZ : 60 * HZ)))
		return;
	/* If it did not help the last time, it is the ledger that has them. */
	if (crowded && was_crowded)
		tstat_ledger_make_room(true);
	if (crowded)
		evict_actors();
	was_crowded = crowded && !was_crowded;
	tstat_actors_age();
	aged = jiffies;
}

void tstat_sweep_all(void)
{
	if (!tstat_actors_exist())
		return;
	tstat_actors_age();
	evict_actors();
}

int tstat_sweep_start(void)
{
	return tstat_actors_start(&sweep_work) ?: tstat_ledger_start(&sweep_work);
}

void tstat_sweep_exit(void)
{
	latency_work_stop(&sweep_work);
	guard(mutex)(&tstat_mutex);
	tstat_ledger_exit();
	tstat_actors_exit();
	tstat_disks_exit();
}
