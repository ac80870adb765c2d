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
	struct seq_buf *out;
	struct latency_summary part, other;
};

/* Copies keep their order, or which of two equal events is the worst would vary between reads. */
static int compare_rows(const void *left, const void *right)
{
	const struct tstat_row_copy *a = *(void *const *)left, *b = *(void *const *)right;

	return tstat_callsite_compare(a->callsite, b->callsite) ?: compare(a->id, b->id) ?:
	       compare(a, b);
}

int tstat_index_init(struct tstat_index *index, const struct tstat_capture *capture)
{
	struct tstat_row_copy **rows = tstat_items_sort(&capture->items, compare_rows);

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

/* Whether @part can go by the key of @first, which sorts as its equal. */
static bool has_key(const struct tstat_part_copy *part, const struct tstat_part_copy *first,
		    enum tstat_by by, bool shares)
{
	/* A cgroup may have gone before it got its name. */
	if (shares)
		return first->label && strstarts(first->label, "cgroup:");
	/* A dead task's pid may be another's now. */
	return part->born == first->born && (by <= TSTAT_BY_TASK || first->label);
}

static void finish_part(struct snapshot *snap, enum tstat_by by, bool share,
			const struct tstat_part_copy *part, struct latency_summary *summary)
{
	/* A share's worst event is not kept up. */
	summary->has_worst &= !share;
	if (summary->count)
		snap->view->part(snap->out, share ? "share" : "part", by, snap->index.group[0],
				 part, summary);
	latency_summary_clear(summary);
}

/* The parts without a key go to @snap->other, and such shares nowhere. */
static int show_parts(struct snapshot *snap, const struct tstat_items *all, enum tstat_by by,
		      bool shares)
{
	struct tstat_part_copy **parts = tstat_items_sort(all, compare_parts), *first = NULL;
	size_t i;

	if (!parts)
		return -ENOMEM;
	for (i = 0; i < all->count; i++) {
		if (!first || compare_keys(first, parts[i])) {
			finish_part(snap, by, shares, first, &snap->part);
			first = parts[i];
		}
		if (has_key(parts[i], first, by, shares))
			latency_summary_add_packed(&snap->part, parts[i]->tally);
		else if (!shares)
			latency_summary_add_packed(&snap->other, parts[i]->tally);
	}
	finish_part(snap, by, shares, first, &snap->part);
	finish_part(snap, by, shares, NULL, &snap->other);
	kvfree(parts);
	return 0;
}

static void sum_copies(const struct tstat_index *index, struct latency_summary *summary)
{
	size_t i;

	for (i = 0; i < index->copies; i++)
		latency_summary_add_packed(summary, index->group[i]->tally);
}

static int show_group(struct snapshot *snap)
{
	const struct tstat_row_copy *row = snap->index.group[0];
	const struct tstat_rule *split = tstat_rule_of(snap->capture, row->settings, TSTAT_SPLIT);
	struct tstat_items parts = all_parts(&snap->index, false);
	struct tstat_items shares = all_parts(&snap->index, true);
	struct tstat_item *item;

	for (item = parts.first; item; item = item->next)
		latency_summary_add_packed(&snap->part,
					   container_of(item, struct tstat_part_copy, item)->tally);
	sum_copies(&snap->index, &snap->part);
	if (snap->part.count)
		snap->view->row(snap->out, snap->capture, row, &snap->part);
	latency_summary_clear(&snap->part);
	if (!split || !snap->view->part)
		return 0;

	sum_copies(&snap->index, &snap->other);
	return show_parts(snap, &parts, split->value.by, false) ?:
	       show_parts(snap, &shares, TSTAT_BY_BLAME_CGROUP, true);
}

/* Appends every row that has events. */
int tstat_snapshot(struct seq_buf *out, const struct tstat_capture *capture,
		   const struct tstat_view *view)
{
	struct snapshot *snap = kvzalloc(sizeof(*snap), GFP_KERNEL_ACCOUNT);
	int err;

	if (!snap)
		return -ENOMEM;
	snap->capture = capture;
	snap->view = view;
	snap->out = out;

	err = tstat_index_init(&snap->index, capture);
	while (!err && !seq_buf_has_overflowed(out) && tstat_index_next(&snap->index))
		err = fatal_signal_pending(current) ? -EINTR : show_group(snap);

	tstat_index_free(&snap->index);
	kvfree(snap);
	return err;
}
