/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a reader has been told of the rows, as a hash for each id. Two sets of marks tell
 * which rows have changed, so the record path need not note that, nor know of readers.
 *
 * A row is marked before it is copied. So a copy is never older than its mark, and an
 * event that it has only in part is found again the next time.
 */
#ifndef _LATENCY_PROC_MARKS_H
#define _LATENCY_PROC_MARKS_H

#include <linux/overflow.h>
#include <linux/siphash.h>

#include "../core/row.h"

/**
 * struct tstat_mark - the rows that have one id
 * @id: 0 in a free slot
 * @name: a hash of their callsite. Rows with one callsite are shown as one, so those with
 *	  one hash change together.
 * @name_lasts: it need not be worked out again
 * @changed: since the marks before
 * @shown: the reader has a row of this id
 * @state: a hash of all else that is shown of them
 */
struct tstat_mark {
	u32 id;
	u32 name:29;
	u32 name_lasts:1;
	u32 changed:1;
	u32 shown:1;
	u64 state;
};

/* A hash table without pointers, which may be copied. */
struct tstat_marks {
	siphash_key_t secret;
	u64 seed;
	u32 count;
	u32 nr_slots;
	struct tstat_mark slots[];
};

/* Free slots too, which are all zeroes. */
#define for_each_mark(mark, marks)	\
	for (mark = (marks)->slots; mark < (marks)->slots + (marks)->nr_slots; mark++)

size_t tstat_marks_size_for(size_t count);
struct tstat_marks *tstat_marks_new(void);
struct tstat_mark *tstat_mark_of(struct tstat_marks *marks, u32 id);

static inline size_t tstat_marks_size(const struct tstat_marks *marks)
{
	return struct_size(marks, slots, marks->nr_slots);
}

/* In this order, and under tstat_mutex. Each room is of tstat_marks_size_for() its count. */
struct tstat_marks *tstat_marks_begin(void *room, size_t count, const struct tstat_marks *before,
				      u64 generation, u64 watcher);
bool tstat_marks_add(struct tstat_marks *marks, struct tstat_marks *before,
		     struct code_tag_row *row, struct code_tag_row *events,
		     struct code_tag_row *shares);
void tstat_marks_compare(struct tstat_marks *marks, struct tstat_marks *before, void *room);

#endif /* _LATENCY_PROC_MARKS_H */
