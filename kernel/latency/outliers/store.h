/* SPDX-License-Identifier: GPL-2.0 */
/* The latest events over their threshold, the longest of late, and the longest of each row. */
#ifndef _LATENCY_OUTLIERS_STORE_H
#define _LATENCY_OUTLIERS_STORE_H

#include "../core/culprit.h"
#include "../core/event.h"
#include "../host/chain.h"

struct code_tag_row;

/* In the order in which they are listed. */
enum tstat_kept_as {
	TSTAT_PEAK,
	TSTAT_LATEST,
	TSTAT_LONGEST,
};

/**
 * struct tstat_outlier_text - an outlier as a reader gets it
 * @kept_as: why it is still there
 * @id: of its row
 * @seq: its number
 * @ns: its duration
 * @text: the rest of its line after the type, and the lines of its causes
 */
struct tstat_outlier_text {
	enum tstat_kept_as kept_as;
	u32 id;
	u64 seq;
	u64 ns;
	const char *text;
};

typedef void tstat_outlier_fn(const struct tstat_outlier_text *outlier, void *arg);

/* For the record path. @blame is NULL for a kind that has none, and so may @held be. */
void tstat_outlier_add(struct code_tag_row *row, const struct tstat_event *event,
		       const struct tstat_blame *blame, const char *held);

/* These need tstat_mutex. */
int tstat_outliers_start(void);
void tstat_outliers_freeze(void);
void tstat_visit_outliers(tstat_outlier_fn *fn, void *arg);
struct tstat_node *tstat_longest_remove_doomed(void);
void tstat_longest_free(struct tstat_node *removed);

void tstat_outliers_exit(void);
extern const size_t tstat_outliers_static_size;

#endif /* _LATENCY_OUTLIERS_STORE_H */
