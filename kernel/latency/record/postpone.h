/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Looking up a symbol takes microseconds, so none is looked up while a runqueue is locked.
 * The few events that need names before they are read wait for the interrupt that comes as
 * soon as that lock is dropped: the first of a new row, and those that are traced.
 */
#ifndef _LATENCY_RECORD_POSTPONE_H
#define _LATENCY_RECORD_POSTPONE_H

#include "../core/culprit.h"
#include "../core/event.h"

struct code_tag_row;
struct tstat_kind;

/**
 * struct tstat_postponed - an event, with all that it points to
 * @resume: goes on with it
 * @kind: its kind
 * @event: it is no longer locked
 * @culprit: room for the event's
 * @stack: likewise, if the caller takes that
 * @row: for @resume, as are the rest
 * @outlier: see there
 * @wanted: see there
 * @key: see there
 * @len: see there
 */
struct tstat_postponed {
	void (*resume)(struct tstat_postponed *postponed);
	struct tstat_kind *kind;
	struct tstat_event event;
	struct tstat_blame culprit;
	struct tstat_stack stack;
	struct code_tag_row *row;
	bool outlier;
	bool wanted;
	unsigned long key[2];
	unsigned int len;
};

/* For an event that is locked. Returns NULL if the caller has to go on by itself. */
struct tstat_postponed *tstat_postpone(struct tstat_kind *kind, const struct tstat_event *event,
				       void (*resume)(struct tstat_postponed *postponed));
/* A locked event that must keep its place among them has to be postponed too. */
bool tstat_has_postponed(void);
/* After a grace period, this waits for the events that were under way before. */
void tstat_postponed_flush(void);

int tstat_postpone_init(void);
void tstat_postpone_exit(void);

#endif /* _LATENCY_RECORD_POSTPONE_H */
