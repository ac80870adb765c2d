// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/minmax.h>

#include "../blame/history.h"
#include "../outliers/store.h"
#include "keyed.h"
#include "mutex.h"
#include "parts.h"
#include "row.h"
#include "settings.h"
#include "shadow.h"
#include "sites.h"

u32 (*tstat_row_policy)(const struct code_tag_row *row) __ro_after_init;
const struct tstat_value __rcu *tstat_slots[TSTAT_NR_SLOTS] __read_mostly;
u64 tstat_thresholds[TSTAT_NR_SLOTS] __read_mostly = { U64_MAX };

u32 tstat_new_id(void)
{
	static atomic_t last;

	return atomic_inc_return(&last);
}

/* The time, made unique, so that one word serves as generation and start. */
u64 tstat_new_generation(void)
{
	static u64 last;

	lockdep_assert_held(&tstat_mutex);
	last = max(last + 1, ktime_get_ns());
	return last;
}

/* An empty buffer for the holder of the lock, which lasts until the next call. */
struct seq_buf tstat_locked_scratch(void)
{
	static char buf[TSTAT_SCRATCH_SIZE];

	lockdep_assert_held(&tstat_mutex);
	return tstat_text_in(buf, sizeof(buf));
}

struct tstat_kind *tstat_row_kind(const struct code_tag_row *row)
{
	if (tstat_row_is_keyed(row))
		return tstat_keyed_kind(row);
	return tstat_tag_kinds[READ_ONCE(row->settings) & CODE_TAG_KIND_MASK];
}

/* The callsite lasts as long as both the row and @scratch do. */
void tstat_row_describe(const struct code_tag_row *row, struct tstat_callsite *callsite,
			struct seq_buf *scratch)
{
	if (tstat_row_is_keyed(row))
		tstat_keyed_describe(row, callsite, scratch);
	else
		tstat_site_describe(container_of(row, struct code_tag_site, row), callsite,
				    scratch);
}

/* No event may have been let into the row for a grace period. */
void tstat_row_clear(struct code_tag_row *row)
{
	tstat_parts_fold(row);
	latency_tally_clear(&row->tally);
}

void tstat_visit_rows(tstat_row_fn *fn, void *arg)
{
	tstat_visit_sites(fn, arg);
	tstat_visit_keyed(fn, arg);
}

static void clear_if_doomed(struct code_tag_row *row, void *generation)
{
	if (!(row->settings & TSTAT_DOOMED))
		return;
	tstat_row_clear(row);
	row->since = *(u64 *)generation;
}

/*
 * Empties the rows that have been marked TSTAT_DOOMED for a grace period, and frees
 * the keyed ones among them. The others keep their mark.
 */
void tstat_rows_reap(void)
{
	struct tstat_node *entries = tstat_keyed_remove_doomed();
	struct tstat_node *longest = tstat_longest_remove_doomed();
	struct tstat_node *shadows = tstat_shadows_remove_doomed();
	u64 generation = tstat_new_generation();

	if (entries)
		tstat_histories_forget_rows();
	if (entries || longest || shadows)
		synchronize_rcu();
	tstat_outliers_freeze();
	tstat_longest_free(longest);
	tstat_shadows_free(shadows);
	tstat_keyed_free(entries);
	tstat_visit_rows(clear_if_doomed, &generation);
}

int __init tstat_rows_init(void)
{
	guard(mutex)(&tstat_mutex);
	tstat_keyed_init();
	return tstat_sites_add(NULL);
}

void tstat_row_doom(struct code_tag_row *row, void *unused)
{
	tstat_set_settings(&row->settings, CODE_TAG_OFF | TSTAT_GONE);
}

void tstat_rows_exit(void)
{
	scoped_guard(mutex, &tstat_mutex) {
		tstat_visit_rows(tstat_row_doom, NULL);
		synchronize_rcu();
		tstat_rows_reap();
		tstat_sites_remove_all();
	}
	tstat_outliers_exit();
	tstat_parts_exit();
	tstat_shadows_exit();
	tstat_keyed_exit();
}
