// SPDX-License-Identifier: GPL-2.0
/* Sorts rows by callsite, and sums the copies and the parts of each. */
#include <linux/minmax.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/string.h>

#include "parts.h"
#include "rules.h"
#include "snapshot.h"

#define compare(a, b)	(((a) > (b)) - ((a) < (b)))

struct snapshot {
	const struct tstat_view *view;
	struct tstat_text parts;	/* pointers to those of the current row */
	struct tstat_text part_lines;
	struct latency_summary row, part, other;
};

void tstat_index_add(struct code_tag_row *row, void *arg)
{
	struct tstat_index *index = arg;
	struct tstat_entry entry = { .row = row, .offset = index->texts.len };
	const char *text, *colon;

	tstat_row_describe(&index->texts, row);
	tstat_put(&index->texts, "", 1);
	if (index->texts.failed)
		return;

	if (!tstat_row_is_keyed(row)) {
		text = index->texts.buf + entry.offset;
		for (colon = strchr(text, ' '); *colon != ':'; colon--)
			;
		entry.file_len = colon - text;
		entry.line = tstat_row_site(row)->ct.lineno;
	}
	tstat_put(&index->entries, &entry, sizeof(entry));
	cond_resched();
}

static int compare_callsites(const struct tstat_entry *a, const struct tstat_entry *b)
{
	enum code_tag_kind a_kind = tstat_row_kind(a->row), b_kind = tstat_row_kind(b->row);

	if (!a->file_len || !b->file_len)
		return compare(!a->file_len, !b->file_len) ?:
		       strcmp(tstat_kind_names[a_kind], tstat_kind_names[b_kind]) ?:
		       strcmp(a->callsite, b->callsite);

	return memcmp(a->callsite, b->callsite, min(a->file_len, b->file_len)) ?:
	       compare(a->file_len, b->file_len) ?: compare(a->line, b->line) ?:
	       strcmp(a->callsite, b->callsite) ?: compare(a_kind, b_kind);
}

static int compare_entries(const void *left, const void *right)
{
	const struct tstat_entry *a = left, *b = right;

	return compare_callsites(a, b) ?: compare(a->row->id, b->row->id);
}

static size_t index_size(const struct tstat_index *index)
{
	return index->entries.len / sizeof(struct tstat_entry);
}

/* Returns false, and leaves the index empty, if memory ran out while it was filled. */
bool tstat_index_sort(struct tstat_index *index)
{
	struct tstat_entry *entries = (void *)index->entries.buf;
	size_t i;

	if (index->entries.failed || index->texts.failed) {
		index->entries.len = 0;
		return false;
	}
	for (i = 0; i < index_size(index); i++)
		entries[i].callsite = index->texts.buf + entries[i].offset;
	sort(entries, index_size(index), sizeof(*entries), compare_entries, NULL);
	return true;
}

/* Steps @group, which starts out zeroed, to the next callsite. */
bool tstat_index_next(const struct tstat_index *index, struct tstat_group *group)
{
	struct tstat_entry *entries = (void *)index->entries.buf;
	struct tstat_entry *end = entries + index_size(index);

	group->entries = group->entries ? group->entries + group->count : entries;
	group->count = 0;
	while (group->entries + group->count < end &&
	       (!group->count || !compare_callsites(group->entries, group->entries + group->count)))
		group->count++;
	cond_resched();
	return group->count;
}

void tstat_index_free(struct tstat_index *index)
{
	tstat_text_free(&index->entries);
	tstat_text_free(&index->texts);
}

/* A cgroup that is made again has a new id, but its path is what users know. */
static int compare_keys(const struct tstat_part *a, const struct tstat_part *b)
{
	if (a->path || b->path)
		return strcmp(a->path ?: "", b->path ?: "");
	return compare(a->key, b->key);
}

/* Among equal keys the youngest task comes first, and then the oldest part. */
static int compare_parts(const void *left, const void *right)
{
	const struct tstat_part *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_keys(a, b) ?: compare(b->born, a->born) ?: compare(a->since, b->since);
}

static void collect_part(struct tstat_part *part, void *parts)
{
	tstat_put(parts, &part, sizeof(part));
}

static void finish_part(struct snapshot *snap, const struct tstat_entry *entry,
			const struct tstat_part *part, struct latency_summary *summary)
{
	if (summary->count)
		snap->view->part(&snap->part_lines, entry, part, summary);
	latency_summary_add(&snap->row, summary);
	latency_summary_clear(summary);
}

/* Each tally is read once, so the parts add up to the row even under load. */
static void sum_by_parts(struct snapshot *snap, const struct tstat_group *group, enum tstat_by by)
{
	struct tstat_part **parts, *first = NULL;
	size_t i, count;

	snap->parts.len = 0;
	for (i = 0; i < group->count; i++) {
		latency_summary_add_tally(&snap->other, &group->entries[i].row->tally);
		tstat_visit_parts(group->entries[i].row, collect_part, &snap->parts);
	}
	parts = (void *)snap->parts.buf;
	count = snap->parts.len / sizeof(*parts);
	sort(parts, count, sizeof(*parts), compare_parts, NULL);

	for (i = 0; i < count; i++) {
		bool keyless;

		if (!first || compare_keys(first, parts[i])) {
			finish_part(snap, group->entries, first, &snap->part);
			first = parts[i];
		}
		/* A dead task whose pid is another's now, or a cgroup without its path. */
		keyless = parts[i]->born != first->born || (by == TSTAT_BY_CGROUP && !first->path);
		latency_summary_add_tally(keyless ? &snap->other : &snap->part, &parts[i]->tally);
	}
	finish_part(snap, group->entries, first, &snap->part);
	finish_part(snap, group->entries, NULL, &snap->other);
}

static void sum_part(struct tstat_part *part, void *summary)
{
	latency_summary_add_tally(summary, &part->tally);
}

static void show_group(struct snapshot *snap, struct tstat_text *out,
		       const struct tstat_group *group)
{
	const struct tstat_rule *split;
	size_t i;

	split = tstat_rule_of(tstat_row_settings(group->entries->row), TSTAT_SPLIT);
	if (split && snap->view->part) {
		sum_by_parts(snap, group, split->by);
	} else {
		for (i = 0; i < group->count; i++) {
			latency_summary_add_tally(&snap->row, &group->entries[i].row->tally);
			tstat_visit_parts(group->entries[i].row, sum_part, &snap->row);
		}
	}

	if (snap->row.count)
		snap->view->row(out, group->entries, &snap->row);
	tstat_put(out, snap->part_lines.buf, snap->part_lines.len);
	snap->part_lines.len = 0;
	latency_summary_clear(&snap->row);
}

static void index_if_used(struct code_tag_row *row, void *index)
{
	if (READ_ONCE(row->tally.store) || atomic64_read(&row->tally.unbucketed) ||
	    READ_ONCE(row->parts))
		tstat_index_add(row, index);
}

/* Appends every row that has events. A lack of memory shows in @out. */
void tstat_snapshot(struct tstat_text *out, const struct tstat_view *view)
{
	struct snapshot *snap = kvzalloc(sizeof(*snap), out->gfp);
	struct tstat_index index = TSTAT_INDEX_INIT(out->gfp);
	struct tstat_group group = { };

	if (!snap) {
		out->failed = true;
		return;
	}
	snap->view = view;
	snap->parts.gfp = out->gfp;
	snap->part_lines.gfp = out->gfp;

	tstat_visit_rows(index_if_used, &index);
	out->failed |= !tstat_index_sort(&index);
	while (tstat_index_next(&index, &group))
		show_group(snap, out, &group);
	out->failed |= snap->parts.failed || snap->part_lines.failed;

	tstat_index_free(&index);
	tstat_text_free(&snap->parts);
	tstat_text_free(&snap->part_lines);
	kvfree(snap);
}
