// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "../core/keyed.h"
#include "../core/parts.h"
#include "../core/program_rows.h"
#include "../core/table.h"
#include "marks.h"

struct row_state {
	const struct tstat_marks *marks;
	u64 hash;
};

/* At most half full, with some room for the rows that come while it is filled. */
static size_t slots_for(size_t count)
{
	return 2 * count + 32;
}

size_t tstat_marks_size_for(size_t count)
{
	struct tstat_marks *marks;

	return struct_size(marks, slots, slots_for(count));
}

static struct tstat_marks *empty_marks(void *room, size_t count)
{
	struct tstat_marks *marks = memset(room, 0, tstat_marks_size_for(count));

	marks->nr_slots = slots_for(count);
	return marks;
}

/* Those of a reader that knows nothing yet, for kvfree(); or NULL. */
struct tstat_marks *tstat_marks_new(void)
{
	struct tstat_marks *marks = kvmalloc(tstat_marks_size_for(0), GFP_KERNEL_ACCOUNT);

	if (marks)
		get_random_bytes(&empty_marks(marks, 0)->secret, sizeof(marks->secret));
	return marks;
}

/* Returns the free slot that it would take, if there is none. */
struct tstat_mark *tstat_mark_of(struct tstat_marks *marks, u32 id)
{
	u32 slot = reciprocal_scale(hash_32(id, 32), marks->nr_slots);

	while (marks->slots[slot].id && marks->slots[slot].id != id)
		if (++slot == marks->nr_slots)
			slot = 0;
	return &marks->slots[slot];
}

/* Under other rules or for another watcher, each row may read differently. */
struct tstat_marks *tstat_marks_begin(void *room, size_t count, const struct tstat_marks *before,
				      u64 generation, u64 watcher)
{
	struct tstat_marks *marks = empty_marks(room, count);

	marks->secret = before->secret;
	marks->seed = siphash_2u64(generation, watcher, &marks->secret);
	return marks;
}

static void name_mark(struct tstat_mark *mark, struct code_tag_row *row)
{
	bool keyed = tstat_row_is_keyed(row);
	struct tstat_callsite callsite;
	struct seq_buf scratch;

	if (keyed)
		tstat_keyed_keep_name(row, NULL);
	scratch = tstat_locked_scratch();
	tstat_row_describe(row, &callsite, &scratch);
	mark->name = tstat_hash_callsite(&callsite);
	mark->name_lasts = !keyed || tstat_keyed_kept_name(row);
}

/* A task's name changes only before an event, but a label may come at any time. */
static void add_part(struct tstat_part *part, void *arg)
{
	struct row_state *state = arg;

	state->hash += siphash_4u64((unsigned long)part, part->since, !part->label,
				    latency_tally_progress(&part->tally), &state->marks->secret);
}

/* @events and @shares, which may be NULL, are where the reader's are. Fails if it is full. */
bool tstat_marks_add(struct tstat_marks *marks, struct tstat_marks *before,
		     struct code_tag_row *row, struct code_tag_row *events,
		     struct code_tag_row *shares)
{
	struct tstat_mark *mark = tstat_mark_of(marks, row->id), *old;
	struct row_state state = { marks };

	if (!mark->id) {
		if (marks->count >= marks->nr_slots / 4 * 3)
			return false;
		marks->count++;
		old = tstat_mark_of(before, row->id);
		*mark = (struct tstat_mark){ row->id, old->name, old->name_lasts };
		if (!mark->name_lasts)
			name_mark(mark, row);
	}
	if (shares)
		tstat_visit_parts(shares, add_part, &state);
	tstat_visit_parts(events, add_part, &state);
	mark->state += siphash_4u64(marks->seed, events->since, state.hash,
				    latency_tally_progress(&events->tally), &marks->secret);
	cond_resched();
	return true;
}

/* No name is taken for a free slot. */
static u32 name_as_id(const struct tstat_mark *mark)
{
	return mark->name + 1;
}

/* Adds the names of those among @marks that @others lacks, or has otherwise. */
static void note_differences(struct tstat_marks *names, struct tstat_marks *marks,
			     struct tstat_marks *others)
{
	struct tstat_mark *mark, *other;

	for_each_mark(mark, marks) {
		if (!mark->id)
			continue;
		other = tstat_mark_of(others, mark->id);
		if (!other->id || other->name != mark->name || other->state != mark->state)
			tstat_mark_of(names, name_as_id(mark))->id = name_as_id(mark);
	}
}

/* Sets @changed, or else keeps @shown. The count for @room is that of both sets together. */
void tstat_marks_compare(struct tstat_marks *marks, struct tstat_marks *before, void *room)
{
	struct tstat_marks *names = empty_marks(room, marks->count + before->count);
	struct tstat_mark *mark;

	note_differences(names, marks, before);
	note_differences(names, before, marks);
	for_each_mark(mark, marks) {
		if (!mark->id)
			continue;
		mark->changed = !!tstat_mark_of(names, name_as_id(mark))->id;
		mark->shown = !mark->changed && tstat_mark_of(before, mark->id)->shown;
	}
}
