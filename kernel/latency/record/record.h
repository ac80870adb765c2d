/* SPDX-License-Identifier: GPL-2.0 */
/* The one path by which every source records. All of it needs preemption off. */
#ifndef _LATENCY_RECORD_RECORD_H
#define _LATENCY_RECORD_RECORD_H

#include <linux/instruction_pointer.h>
#include <linux/latency_tally.h>

#include "../core/counters.h"
#include "../core/event.h"
#include "../core/keyed.h"
#include "../core/parts.h"
#include "../core/settings.h"
#include "trace.h"

/* The settings that tstat_try_record() may be able to honour. */
#define TSTAT_ROUTINE	\
	(TSTAT_IDENTITY | TSTAT_SLOT_MASK(TSTAT_THRESHOLD) | TSTAT_SLOT_MASK(TSTAT_SPLIT))

void tstat_record_site_slow(struct code_tag_row *row, s64 ns, u64 start, unsigned long caller);
void tstat_record(struct tstat_kind *kind, struct code_tag_row *row,
		  const struct tstat_event *event);
bool tstat_try_add_with_share(struct code_tag_row *row, struct tstat_part *part, s64 ns,
			      const struct tstat_blame *culprit);
bool tstat_admits(u32 common, const struct tstat_event *event);

/*
 * Adds an event that needs nothing but its tally, or does nothing. That is the tally
 * of its part if the row is split by blame, and the caller knows the @culprit.
 */
static __always_inline bool tstat_try_record(struct code_tag_row *row, s64 ns,
					     const struct tstat_blame *culprit)
{
	u32 settings = tstat_load_settings(&row->settings);
	struct latency_tally *tally = &row->tally;
	struct tstat_part *part;

	if (settings & ~TSTAT_IDENTITY) {
		if (unlikely(settings & ~TSTAT_ROUTINE || tstat_crosses_threshold(settings, ns)))
			return false;
		if (settings & TSTAT_SLOT_MASK(TSTAT_SPLIT)) {
			if (!culprit || tstat_value_of(settings, TSTAT_SPLIT)->by != TSTAT_BY_BLAME)
				return false;
			part = tstat_part_find(row, culprit->type, &culprit->name);
			if (unlikely(!part))
				return false;
			if (tstat_blame_has_cgroup(culprit))
				return !tstat_tracing() &&
				       tstat_try_add_with_share(row, part, ns, culprit);
			tally = &part->tally;
		}
	}
	return !tstat_tracing() && likely(latency_tally_try_add(tally, ns));
}

/*
 * Records an event of the current context at a tag. @start is its stamp, or 0 if it
 * was measured elsewhere and ends now. Inline this into the function that the
 * callsite calls, whose return address then starts an outlier's stack.
 */
static __always_inline void tstat_record_site(struct code_tag_site *site, s64 ns, u64 start)
{
	if (unlikely(!tstat_try_record(&site->row, ns, NULL)))
		tstat_record_site_slow(&site->row, ns, start, _RET_IP_);
}

/* Whether any row of @kind could take @event. If none could, that is counted. */
static __always_inline bool tstat_kind_wants(const struct tstat_kind *kind,
					     const struct tstat_event *event)
{
	u32 common = tstat_load_settings(&kind->common);

	return likely(!common) || tstat_admits(common, event);
}

bool tstat_try_record_keyed(struct tstat_kind *kind, const unsigned long *key, unsigned int len,
			    s64 ns);
bool tstat_try_record_word(struct tstat_kind *kind, unsigned long key, s64 ns);
void tstat_record_keyed_slow(struct tstat_kind *kind, const unsigned long *key, unsigned int len,
			     const struct tstat_event *event);

/* Records an event in the row of @kind that @key identifies. */
static __always_inline void tstat_record_keyed(struct tstat_kind *kind, const unsigned long *key,
					       unsigned int len, const struct tstat_event *event)
{
	/* Only a copy is passed on, so that a routine event is never filled in. */
	if (unlikely(READ_ONCE(kind->common) || !tstat_try_record_keyed(kind, key, len, event->ns)))
		tstat_record_keyed_slow(kind, key, len, (struct tstat_event[]){ *event });
}

/* The same for a key of one word. */
static __always_inline void tstat_record_word(struct tstat_kind *kind, unsigned long key,
					      const struct tstat_event *event)
{
	if (unlikely(READ_ONCE(kind->common) || !tstat_try_record_word(kind, key, event->ns)))
		tstat_record_keyed_slow(kind, (unsigned long[]){ key }, 1,
					(struct tstat_event[]){ *event });
}

void tstat_record_since_slow(struct tstat_kind *kind, unsigned long key, u64 start, u64 end,
			     unsigned long caller);

/* The same for an event of the current context that began at stamp @start. */
static __always_inline void tstat_record_since(struct tstat_kind *kind, unsigned long key,
					       u64 start)
{
	u64 now = __tstat_now();

	if (unlikely(READ_ONCE(kind->common) || !tstat_try_record_word(kind, key, now - start)))
		tstat_record_since_slow(kind, key, start, now, _RET_IP_);
}

#endif /* _LATENCY_RECORD_RECORD_H */
