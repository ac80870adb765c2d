// SPDX-License-Identifier: GPL-2.0
#include "../blame/ledger.h"
#include "../core/evict.h"
#include "../core/keyed.h"
#include "../core/mutex.h"
#include "../core/parts.h"
#include "../core/program_rows.h"
#include "../core/shadow.h"
#include "../core/sites.h"
#include "../core/table.h"
#include "../outliers/store.h"
#include "postpone.h"
#include "reap.h"
#include "sweep.h"

static void clear_if_doomed(struct code_tag_row *row, void *generation)
{
	if (!(row->settings & TSTAT_DOOMED))
		return;
	tstat_row_clear(row);
	row->since = *(u64 *)generation;
}

/*
 * Empties the rows that have been marked TSTAT_DOOMED for a grace period, and frees
 * those among them that are no tags. The others keep their mark.
 */
void tstat_rows_reap(void)
{
	struct tstat_node *entries = tstat_keyed_remove_doomed();
	struct tstat_node *programs = tstat_program_rows_remove_doomed();
	struct tstat_node *longest = tstat_longest_remove_doomed();
	struct tstat_node *shadows = tstat_shadows_remove_doomed();
	u64 generation = tstat_new_generation();

	if (entries || programs || longest || shadows)
		synchronize_rcu();
	tstat_postponed_flush();
	tstat_outliers_freeze();
	tstat_ledger_drop_doomed();
	tstat_longest_free(longest);
	tstat_shadows_free(shadows);
	tstat_keyed_free(entries);
	tstat_program_rows_free(programs);
	tstat_visit_rows(clear_if_doomed, &generation);
}

int __init tstat_rows_init(void)
{
	guard(mutex)(&tstat_mutex);
	tstat_keyed_init();
	tstat_program_rows_init();
	return tstat_sites_add(NULL);
}

void tstat_rows_exit(void)
{
	scoped_guard(mutex, &tstat_mutex) {
		tstat_visit_rows(tstat_row_doom, NULL);
		synchronize_rcu();
		tstat_rows_reap();
		tstat_sites_remove_all();
	}
	tstat_sweep_exit();
	tstat_outliers_exit();
	tstat_evict_exit();
	tstat_parts_exit();
	tstat_shadows_exit();
	tstat_keyed_exit();
}
