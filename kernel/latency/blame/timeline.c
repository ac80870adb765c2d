// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/string.h>

#include "../core/clock.h"
#include "timeline.h"

/* A block that is shorter than this takes in whatever follows it. */
#define GRAIN_NS	(4 * NSEC_PER_MSEC)
/* Shares are fractions of this. */
#define WHOLE_BITS	16
#define WHOLE		BIT(WHOLE_BITS)
/* Blocks that differ by no more than this part are joined before there is a need. */
#define ALIKE		32
/* By how much an error counts more where a span begins, and how large it is at least. */
#define SPAN_WEIGHT	32
#define SPAN_ERROR	(WHOLE / 256)
/* The same where the task last got work: whoever gave it that may be waiting since. */
#define WORK_WEIGHT	8

static const union tstat_cause running = { .what = TSTAT_RUNNING };

static __always_inline void join(struct tstat_block *older, const struct tstat_block *newer)
{
	const struct tstat_portion *portion, *end = newer->of + newer->used;

	older->ns += newer->ns;
	older->rest += newer->rest;
	for (portion = newer->of; portion != end; portion++)
		tstat_add_portion(older, portion->cause, portion->ns);
}

static __always_inline void copy_block(struct tstat_block *to, const struct tstat_block *from)
{
	const struct tstat_portion *portion;

	to->ns = from->ns;
	to->lead = from->lead;
	to->rest = from->rest;
	to->error = from->error;
	to->used = from->used;
	to->spans = from->spans;
	for_each_portion(portion, from)
		to->of[portion - from->of] = *portion;
}

/* Turns times into shares of a block, for one division. */
struct scale {
	unsigned int shift;
	u64 factor;
};

static struct scale scale_of(u64 ns)
{
	unsigned int shift = max(fls64(ns) - 30, 0);

	return (struct scale){ shift, div_u64(BIT_ULL(30 + WHOLE_BITS), ns >> shift) };
}

static u32 share(struct scale scale, u64 ns)
{
	return (ns >> scale.shift) * scale.factor >> 30;
}

/* How much time a window that begins between two blocks could get wrong, once they are one. */
static u64 error_of_joining(const struct tstat_block *a, const struct tstat_block *b)
{
	struct scale of_a = scale_of(a->ns), of_b = scale_of(b->ns);
	u64 a_ran = a->ns - a->rest, b_ran = b->ns - b->rest;
	u32 common = min(share(of_a, a->rest), share(of_b, b->rest));
	const struct tstat_portion *in_a, *in_b;

	for_each_portion(in_a, a)
		a_ran -= in_a->ns;
	for_each_portion(in_b, b) {
		b_ran -= in_b->ns;
		for_each_portion(in_a, a) {
			if (!tstat_same_cause(in_a->cause, in_b->cause))
				continue;
			common += min(share(of_a, in_a->ns), share(of_b, in_b->ns));
			break;
		}
	}
	common += min(share(of_a, a_ran), share(of_b, b_ran));
	return mul_u64_u32_shr(min(a->ns, b->ns), WHOLE - min_t(u32, common, WHOLE), WHOLE_BITS);
}

static __always_inline u64 error_before(struct tstat_block *block)
{
	if (!block->error)
		block->error = error_of_joining(block - 1, block) + 1;
	return block->error - 1;
}

static __always_inline bool is_mostly_idle(const struct tstat_block *block)
{
	const struct tstat_portion *portion;

	for_each_portion(portion, block)
		if (portion->ns > block->ns / 2)
			return portion->cause.what == TSTAT_IDLE_ISLEEP;
	return false;
}

/* The older block at @place has been joined to the one before. */
static __always_inline void drop_block(struct tstat_timeline *timeline, unsigned int place)
{
	timeline->older[place - 1].error = 0;
	timeline->nr_older--;
	if (timeline->got_work >= place)
		timeline->got_work = timeline->got_work > place ? timeline->got_work - 1 : 0;
}

/* Joins the two blocks for which the error is the least part of the time since. */
static noinline void join_least_telling(struct tstat_timeline *timeline, u64 age)
{
	struct tstat_block *last = timeline->older + timeline->nr_older - 1, *block, *best = last;
	u64 error, least = U64_MAX;

	for (block = last; block > timeline->older; block--) {
		age += block->ns;
		error = div64_u64(error_before(block) << WHOLE_BITS, age);
		if (block->spans)
			error = (error + SPAN_ERROR) * SPAN_WEIGHT;
		else if (block == timeline->older + timeline->got_work)
			error *= WORK_WEIGHT;
		if (error <= least) {
			least = error;
			best = block;
		}
	}
	join(best - 1, best);
	for (block = best; block < last; block++)
		copy_block(block, block + 1);
	best->error = 0;
	drop_block(timeline, best - timeline->older);
}

static noinline struct tstat_block *begin_block(struct tstat_timeline *timeline,
						const struct tstat_block *new)
{
	struct tstat_block *block = timeline->older + timeline->nr_older;

	if (timeline->nr_older && is_mostly_idle(block - 1))
		timeline->got_work = timeline->nr_older;
	if (timeline->nr_older > 1 && !block[-1].spans &&
	    error_before(block - 1) <= block[-1].ns / ALIKE) {
		join(block - 2, block - 1);
		drop_block(timeline, timeline->nr_older - 1);
	} else if (timeline->nr_older == TSTAT_OLDER_BLOCKS) {
		join_least_telling(timeline, new->ns);
	}

	block = &timeline->older[timeline->nr_older++];
	copy_block(block, new);
	block->error = 0;
	return block;
}

/* @last is the latest of the older blocks, or NULL. Returns which is that afterwards. */
static __always_inline struct tstat_block *retire(struct tstat_timeline *timeline,
						  struct tstat_block *last,
						  struct tstat_block *block)
{
	if (likely(last && last->ns < GRAIN_NS && block->lead < GRAIN_NS && !block->spans))
		join(last, block);
	else if (block->ns)
		last = begin_block(timeline, block);
	tstat_block_empty(block);
	return last;
}

/* Moves the latest stay among the older blocks. */
void tstat_timeline_retire(struct tstat_timeline *timeline)
{
	struct tstat_block *last = timeline->nr_older ? timeline->older + timeline->nr_older - 1 :
							NULL;

	/* Its portions are not yet the task's own. */
	if (unlikely(timeline->passed_ns)) {
		tstat_timeline_restart(timeline, timeline->end);
		return;
	}
	last = retire(timeline, last, &timeline->blocked);
	retire(timeline, last, &timeline->runnable);
}

/* From the latest to the oldest, and then NULL. */
static __always_inline struct tstat_block *before(const struct tstat_timeline *timeline,
						  const struct tstat_block *block)
{
	if (block == &timeline->runnable)
		block = &timeline->blocked;
	else if (block == &timeline->blocked)
		block = timeline->nr_older ? &timeline->older[timeline->nr_older - 1] : NULL;
	else
		block = block == timeline->older ? NULL : block - 1;
	return (struct tstat_block *)block;
}

bool tstat_timeline_has_open_span(const struct tstat_timeline *timeline)
{
	const struct tstat_block *block = &timeline->runnable;

	while (block && !block->spans)
		block = before(timeline, block);
	return block;
}

/* The span that began at stamp @start has ended. */
void tstat_timeline_close_span(struct tstat_timeline *timeline, u64 start)
{
	struct tstat_block *block = &timeline->runnable;
	u64 begins = timeline->end;

	for (; block; block = before(timeline, block)) {
		begins -= block->ns;
		if (begins > start)
			continue;
		if (block->spans && start <= begins + block->lead)
			block->spans--;
		break;
	}
}

/* Adds @ns of what follows the block's lead. Returns how much of that the task ran. */
static __always_inline u64 read_body(const struct tstat_block *block, u64 ns,
				     struct tstat_account *account)
{
	u64 body = block->ns - block->lead, whole = 0, given = 0, due;
	const struct tstat_portion *portion;

	/* By the running sum, so that rounding loses nothing. */
	for_each_portion(portion, block) {
		whole += portion->ns;
		due = ns == body ? whole : mul_u64_u64_div_u64(whole, ns, body);
		if (due != given)
			tstat_add_portion(account, portion->cause, due - given);
		given = due;
	}
	due = block->rest ? mul_u64_u64_div_u64(whole + block->rest, ns, body) : given;
	account->rest += due - given;
	return ns - due;
}

/* Adds the time from stamp @from to @to, which must not lie past the timeline's end. */
void tstat_timeline_read(const struct tstat_timeline *timeline, u64 from, u64 to,
			 struct tstat_account *account)
{
	const struct tstat_block *block = &timeline->runnable;
	u64 end = timeline->end, ran = 0, start, ns;

	for (; block && end > from; block = before(timeline, block), end = start) {
		start = end - block->ns;
		ns = tstat_overlap(start + block->lead, end, from, to);
		if (ns && block == &timeline->blocked && unlikely(timeline->passed_ns))
			tstat_add_portion(account, (union tstat_cause){ }, ns);
		else if (ns)
			ran += read_body(block, ns, account);
		ran += tstat_overlap(start, start + block->lead, from, to);
	}
	if (ran)
		tstat_add_portion(account, running, ran);
	if (min(end, to) > from)
		tstat_add_portion(account, (union tstat_cause){ }, min(end, to) - from);
}
