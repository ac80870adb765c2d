// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "snapshot.h"

#define compare(a, b)	(((a) > (b)) - ((a) < (b)))

struct snapshot {
	const struct tstat_capture *capture;
	const struct tstat_view *view;
	struct tstat_index index;
	struct tstat_text part_lines;
	struct latency_summary row, part, other;
};

static int compare_rows(const void *left, const void *right)
{
	const struct tstat_row_copy *a = *(void *const *)left, *b = *(void *const *)right;

	return tstat_callsite_compare(a->callsite, b->callsite) ?: compare(a->id, b->id);
}

int tstat_index_init(struct tstat_index *index, const struct tstat_capture *capture, gfp_t gfp)
{
	struct tstat_row_copy **rows = tstat_items_sort(&capture->items, gfp, compare_rows);

	*index = (struct tstat_index){ rows, capture->items.count, rows };
	return rows ? 0 : -ENOMEM;
}

bool tstat_index_next(struct tstat_index *index)
{
	struct tstat_row_copy **group = index->group + index->copies;
	size_t left = index->rows + index->count - group;

	index->group = group;
	for (index->copies = !!left; index->copies < left; index->copies++)
		if (tstat_callsite_compare(group[0]->callsite, group[index->copies]->callsite))
			break;
	cond_resched();
	return left;
}

void tstat_index_free(struct tstat_index *index)
{
	kvfree(index->rows);
}

/* A cgroup that is made again has a new id, but its path is what users know. */
static int compare_keys(const struct tstat_part_copy *a, const struct tstat_part_copy *b)
{
	if (a->label && b->label)
		return strcmp(a->label, b->label);
	return compare(!a->label, !b->label) ?: compare(a->id, b->id);
}

/* Among equal keys the youngest task comes first, and then the oldest part. */
static int compare_parts(const void *left, const void *right)
{
	const struct tstat_part_copy *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_keys(a, b) ?: compare(b->born, a->born) ?: compare(a->since, b->since);
}

static void finish_part(struct snapshot *snap, const char *type, enum tstat_by by,
			const struct tstat_part_copy *part, struct latency_summary *summary)
{
	if (summary->count)
		snap->view->part(&snap->part_lines, type, by, snap->index.group[0], part, summary);
	latency_summary_clear(summary);
}

/* Joins the lists of the group's copies. */
static struct tstat_items all_parts(const struct tstat_index *index, bool shares)
{
	struct tstat_items all = { };
	struct tstat_item *item, *next;
	size_t i;

	for (i = 0; i < index->copies; i++) {
		item = shares ? index->group[i]->shares.first : index->group[i]->parts.first;
		for (; item; item = next) {
			next = item->next;
			item->next = all.first;
			all.first = item;
			all.count++;
		}
	}
	return all;
}

static int sum_by_parts(struct snapshot *snap, enum tstat_by by)
{
	struct tstat_items all = all_parts(&snap->index, false);
	struct tstat_part_copy **parts, *first = NULL;
	size_t i;

	parts = tstat_items_sort(&all, snap->part_lines.gfp, compare_parts);
	if (!parts)
		return -ENOMEM;
	for (i = 0; i < snap->index.copies; i++)
		latency_summary_add_packed(&snap->other, snap->index.group[i]->tally);

	for (i = 0; i < all.count; i++) {
		bool keyless;

		if (!first || compare_keys(first, parts[i])) {
			finish_part(snap, "part", by, first, &snap->part);
			first = parts[i];
		}
		/* A dead task whose pid is another's now, or a part without its label. */
		keyless = parts[i]->born != first->born || (by > TSTAT_BY_TASK && !first->label);
		latency_summary_add_packed(keyless ? &snap->other : &snap->part, parts[i]->tally);
		latency_summary_add_packed(&snap->row, parts[i]->tally);
	}
	finish_part(snap, "part", by, first, &snap->part);
	finish_part(snap, "part", by, NULL, &snap->other);
	kvfree(parts);
	return 0;
}

static void finish_share(struct snapshot *snap, const struct tstat_part_copy *share)
{
	/* Its worst event is not kept up. */
	snap->part.has_worst = false;
	finish_part(snap, "share", TSTAT_BY_BLAME_CGROUP, share, &snap->part);
}

static int sum_by_shares(struct snapshot *snap)
{
	struct tstat_items all = all_parts(&snap->index, true);
	struct tstat_part_copy **shares, *first = NULL;
	size_t i;

	shares = tstat_items_sort(&all, snap->part_lines.gfp, compare_parts);
	if (!shares)
		return -ENOMEM;
	for (i = 0; i < all.count && shares[i]->label; i++) {
		if (!first || compare_keys(first, shares[i])) {
			finish_share(snap, first);
			first = shares[i];
		}
		/* A cgroup may have gone before it got its name. */
		if (strstarts(first->label, "cgroup:"))
			latency_summary_add_packed(&snap->part, shares[i]->tally);
	}
	finish_share(snap, first);
	kvfree(shares);
	return 0;
}

static int show_group(struct snapshot *snap, struct tstat_text *out)
{
	const struct tstat_row_copy *row = snap->index.group[0];
	const struct tstat_rule *split = tstat_rule_of(snap->capture, row->settings, TSTAT_SPLIT);
	int err = 0;
	size_t i;

	if (split && snap->view->part)
		err = sum_by_parts(snap, split->value.by) ?: sum_by_shares(snap);
	for (i = 0; i < snap->index.copies; i++)
		latency_summary_add_packed(&snap->row, snap->index.group[i]->tally);
	if (snap->row.count)
		snap->view->row(out, snap->capture, row, &snap->row);
	tstat_put(out, snap->part_lines.buf, snap->part_lines.len);
	snap->part_lines.len = 0;
	latency_summary_clear(&snap->row);
	return snap->part_lines.failed ? -ENOMEM : err;
}

/* Appends every row that has events. */
int tstat_snapshot(struct tstat_text *out, const struct tstat_capture *capture,
		   const struct tstat_view *view)
{
	struct snapshot *snap = kvzalloc(sizeof(*snap), out->gfp);
	int err;

	if (!snap)
		return -ENOMEM;
	snap->capture = capture;
	snap->view = view;
	snap->part_lines.gfp = out->gfp;

	err = tstat_index_init(&snap->index, capture, out->gfp);
	while (!err && tstat_index_next(&snap->index))
		err = fatal_signal_pending(current) ? -EINTR : show_group(snap, out);

	tstat_index_free(&snap->index);
	tstat_text_free(&snap->part_lines);
	kvfree(snap);
	return err;
}
