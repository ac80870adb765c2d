// SPDX-License-Identifier: GPL-2.0
/* What the suites share: writing to control, and reading rows and files. */
#include <linux/latency_pool.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "../core/mutex.h"
#include "../core/parts.h"
#include "../core/sites.h"
#include "../core/table.h"
#include "helpers.h"

struct search {
	struct latency_summary *summary;
	const char *name;
};

static unsigned long saved_limit;

int tstat_test_write(const char *commands)
{
	struct tstat_writer writer = { };
	char *copy = kstrdup(commands, GFP_KERNEL);
	int err = copy ? tstat_control_write(&writer, copy, strlen(copy)) : -ENOMEM;

	tstat_control_close(&writer);
	kfree(copy);
	return err;
}

const char *tstat_test_error(void)
{
	static char error[TSTAT_ERROR_SIZE];

	tstat_last_error(error);
	return error;
}

int tstat_test_init(struct kunit *test)
{
	saved_limit = latency_memory_limit();
	return tstat_test_write("enable; defaults; reset");
}

void tstat_test_exit(struct kunit *test)
{
	latency_memory_set_limit(saved_limit);
	KUNIT_EXPECT_EQ(test, tstat_test_write("enable; defaults"), 0);
}

static void sum_part(struct tstat_part *part, void *summary)
{
	latency_summary_add_tally(summary, &part->tally);
}

static void sum_if_named(struct code_tag_row *row, void *arg)
{
	struct seq_buf scratch = tstat_locked_scratch();
	struct tstat_callsite callsite;
	struct search *search = arg;
	const char *name;

	if (!(row->settings & CODE_TAG_NAMED))
		return;
	tstat_row_describe(row, &callsite, &scratch);
	name = callsite.fields[TSTAT_NAME];
	if (strcmp(name, search->name))
		return;
	latency_summary_add_tally(search->summary, &row->tally);
	tstat_visit_parts(row, sum_part, search->summary);
}

/* Replaces @summary by the events of the sites called @name. */
void tstat_test_sum(struct latency_summary *summary, const char *name)
{
	struct search search = { summary, name };

	latency_summary_clear(summary);
	guard(mutex)(&tstat_mutex);
	tstat_visit_sites(sum_if_named, &search);
}

struct latency_summary *tstat_test_row(struct kunit *test, const char *name)
{
	struct latency_summary *summary = kunit_kzalloc(test, sizeof(*summary), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, summary);
	tstat_test_sum(summary, name);
	return summary;
}

/* Returns a file's text, without its version line. */
char *tstat_test_render(struct kunit *test, int (*show)(struct seq_buf *out))
{
	static char buffer[SZ_512K];
	struct seq_buf text = tstat_text_in(buffer, sizeof(buffer));
	char *copy;

	KUNIT_EXPECT_EQ(test, show(&text), 0);
	KUNIT_ASSERT_FALSE(test, seq_buf_has_overflowed(&text));
	copy = kunit_kmalloc(test, text.len + 1, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, copy);
	return memcpy(copy, buffer, text.len + 1);
}

bool tstat_test_is_ordered(const struct latency_summary *summary)
{
	static const unsigned int permilles[] = { 500, 900, 990, 999 };
	u64 last = summary->min;
	unsigned int i;

	for (i = 0; summary->count && i < ARRAY_SIZE(permilles); i++) {
		u64 quantile = latency_summary_quantile(summary, permilles[i]);

		if (quantile < last)
			return false;
		last = quantile;
	}
	return last <= summary->max;
}
