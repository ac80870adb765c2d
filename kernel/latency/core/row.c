// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/minmax.h>

#include "mutex.h"
#include "row.h"
#include "settings.h"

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

void tstat_row_doom(struct code_tag_row *row, void *unused)
{
	tstat_set_settings(&row->settings, CODE_TAG_OFF | TSTAT_GONE);
}
