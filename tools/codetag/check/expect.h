/* SPDX-License-Identifier: GPL-2.0 */
/* Compares the kernel's answers with a stage. Each adds to the take's text, or fails. */
#ifndef CODETAG_CHECK_EXPECT_H
#define CODETAG_CHECK_EXPECT_H

#include "check/scene.h"

#define CULPRIT_BLAME "task:" CULPRIT_NAME

/* The stall as an outlier of the right length, which its row has too; or NULL. */
const struct outlier *expect_event(struct take *take);
int expect_length(struct take *take, u64 ns, u64 least_ns, u64 most_ns);
/* @got may be NULL. */
int expect_text(struct take *take, const char *what, const char *got, const char *planted);
/* The account adds up, and at least @least_ns of it go to @blame. */
int expect_account(struct take *take, const struct outlier *event, const char *blame, u64 least_ns);
/* The event's blame and its account name the culprit of keep_waiting(). */
int expect_culprit(struct take *take, const struct outlier *event);

/* The count, total and maximum of the take's own rows whose site has @word in it. */
struct tally sum_rows(const struct take *take, const char *word);

#endif
