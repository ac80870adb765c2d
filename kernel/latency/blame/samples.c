// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <asm/irq_regs.h>

#include "../core/describe.h"
#include "../host/syscall.h"
#include "cpu_account.h"
#include "history.h"
#include "request_watch.h"
#include "samples.h"

#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
#include <trace/events/codetag.h>
#endif

/* So the ring reaches back 2 s when all CPUs are busy. No more are read for one event. */
#define SAMPLES_PER_CPU	256
/* A shorter run outside a request is no part of any long one. */
#define LEAST_RUN_NS	NSEC_PER_MSEC

#define IN_USER		(-2)
#define NOT_IN_CALL	(-1)

/**
 * struct sample - see above
 * @number: counts them from 1, and is 0 while this one changes
 * @before: the number of the task's last one
 * @pid: the task's
 * @syscall: its number, NOT_IN_CALL or IN_USER
 * @abi: of that
 * @len: how many of @frames there are
 * @at: a stamp
 * @frames: outermost first; or the one address in the program
 */
struct sample {
	u32 number;
	u32 before;
	pid_t pid;
	int syscall;
	u32 abi;
	u32 len;
	u64 at;
	unsigned long frames[TSTAT_SAMPLE_DEPTH];
};

DEFINE_PER_CPU(unsigned long, tstat_sampled_at);

static struct sample *ring __read_mostly;
static u32 ring_size __read_mostly;
static atomic_t last_number;

/* Keeps the frames from the one that the interrupt came in. */
static void walk_interrupted(struct tstat_stack *stack, unsigned long ip)
{
	unsigned int skip = 0;

	tstat_walk_current(stack, TSTAT_STACK_DEPTH);
	while (skip < stack->len && stack->frames[skip] - ip > 1)
		skip++;
	stack->len -= skip;
	memmove(stack->frames, stack->frames + skip, stack->len * sizeof(*stack->frames));
	stack->frames[0] = ip + 1;
}

static noinline void trace_sample(const struct sample *sample, const struct tstat_stack *stack)
{
#ifdef CONFIG_CODETAG_TIME_STATS_SCHED
	char room[512];
	struct seq_buf text = tstat_text_in(room, sizeof(room));

	if (!trace_latency_run_enabled())
		return;
	if (stack->len)
		tstat_put_stack(&text, stack->frames, stack->len, false);
	trace_latency_run(sample->pid, sample->syscall == IN_USER,
			  max(sample->syscall, NOT_IN_CALL), sample->abi, room);
#endif
}

static void look(struct sample *sample, struct tstat_stack *stack, struct pt_regs *regs)
{
	bool has_calls = !(current->flags & (PF_KTHREAD | PF_IO_WORKER));

	stack->len = 0;
	sample->abi = syscall_get_arch(current);
	if (user_mode(regs)) {
		sample->syscall = IN_USER;
		sample->frames[0] = instruction_pointer(regs);
		return;
	}
	sample->syscall = has_calls ? max_t(int, syscall_get_nr(current, task_pt_regs(current)),
					    NOT_IN_CALL) : NOT_IN_CALL;
	walk_interrupted(stack, instruction_pointer(regs));
	for (; sample->len < min_t(u32, stack->len, TSTAT_SAMPLE_DEPTH); sample->len++)
		sample->frames[sample->len] = stack->frames[stack->len - 1 - sample->len];
}

void tstat_take_sample(void)
{
	struct tstat_sched_state *state = tstat_sched_state_find(current);
	struct tstat_stack stack __uninitialized;
	struct pt_regs *regs = get_irq_regs();
	struct tstat_history *history;
	struct sample sample = { }, *place;
	u32 number;

	raw_cpu_write(tstat_sampled_at, jiffies);
	if (!state || !regs || is_idle_task(current))
		return;
	sample.at = __tstat_now();
	if (!(state->requests && tstat_look_for_request(state, sample.at)) &&
	    sample.at < tstat_running_since() + LEAST_RUN_NS)
		return;
	history = tstat_history_of(state) ?: tstat_history_make(state);
	if (!history)
		return;
	sample.pid = current->pid;
	sample.before = history->last_sample;
	look(&sample, &stack, regs);
	trace_sample(&sample, &stack);

	number = atomic_inc_return(&last_number);
	place = &ring[number & (ring_size - 1)];
	WRITE_ONCE(place->number, 0);
	/* Pairs with smp_rmb() in next_sample(). */
	smp_wmb();
	/* A reader that sees half of this throws it away. */
	data_race(*place = sample);
	/* Pairs with the acquire in next_sample(). */
	smp_store_release(&place->number, number);
	WRITE_ONCE(history->last_sample, number);
}

struct cursor {
	pid_t pid;
	u32 next;
	unsigned int left;
	u64 from;
	u64 to;
	struct sample sample;
};

static void start_reading(struct cursor *cursor, struct task_struct *task, u64 from, u64 to)
{
	const struct tstat_history *history = tstat_history_find(task);

	cursor->pid = task->pid;
	cursor->next = history && ring ? READ_ONCE(history->last_sample) : 0;
	cursor->left = SAMPLES_PER_CPU;
	cursor->from = from;
	cursor->to = to;
}

/* From the latest to the oldest, and then NULL. */
static const struct sample *next_sample(struct cursor *cursor)
{
	struct sample *sample = &cursor->sample, *place;

	while (cursor->next && cursor->left--) {
		place = &ring[cursor->next & (ring_size - 1)];
		/* Pairs with the release in tstat_take_sample(). */
		if (smp_load_acquire(&place->number) != cursor->next)
			break;
		/* The second look at the number tells if it was torn. */
		*sample = data_race(*place);
		/* Pairs with smp_wmb() in tstat_take_sample(). */
		smp_rmb();
		if (READ_ONCE(place->number) != cursor->next || sample->pid != cursor->pid ||
		    sample->at < cursor->from)
			break;
		cursor->next = sample->before;
		if (sample->at <= cursor->to)
			return sample;
	}
	return NULL;
}

#define for_each_sample(sample, cursor, task, from, to)	\
	for (start_reading(cursor, task, from, to); (sample = next_sample(cursor)); )

/* Boyer and Moore's vote: if any value has a majority, it is the one that is left. */
struct vote {
	unsigned long value;
	unsigned int lead;
};

static void cast(struct vote *vote, unsigned long value)
{
	if (!vote->lead)
		vote->value = value;
	vote->lead += vote->value == value ? 1 : -1;
}

/* The frames that most samples in @syscall share, and the function that the last of those calls. */
static void find_common_stack(struct tstat_ran *ran, struct task_struct *task, u64 from, u64 to,
			      int syscall)
{
	unsigned int agree[TSTAT_SAMPLE_DEPTH] = { }, count = 0, i;
	struct vote votes[TSTAT_SAMPLE_DEPTH] = { };
	unsigned long next[TSTAT_SAMPLE_DEPTH] = { };
	const struct sample *sample;
	struct cursor cursor;

	for_each_sample(sample, &cursor, task, from, to)
		for (i = 0; sample->syscall == syscall && i < sample->len; i++)
			cast(&votes[i], sample->frames[i]);
	for_each_sample(sample, &cursor, task, from, to) {
		if (sample->syscall != syscall)
			continue;
		count++;
		for (i = 0; i < sample->len; i++) {
			next[i] = sample->frames[i];
			if (sample->frames[i] != votes[i].value)
				break;
			agree[i]++;
		}
	}
	for (i = 0; i < TSTAT_SAMPLE_DEPTH && agree[i] > count / 2; i++)
		;
	if (i && i < TSTAT_SAMPLE_DEPTH && next[i])
		ran->frames[ran->len++] = next[i];
	while (i--)
		ran->frames[ran->len++] = votes[i].value;
}

void tstat_sum_samples(struct tstat_ran *ran, struct task_struct *task, u64 from, u64 to)
{
	const struct sample *sample;
	struct vote vote = { };
	struct cursor cursor;

	*ran = (struct tstat_ran){ .syscall = NOT_IN_CALL };
	for_each_sample(sample, &cursor, task, from, to) {
		ran->samples++;
		if (sample->syscall == IN_USER)
			ran->in_user++;
		else
			cast(&vote, sample->syscall);
	}
	if (ran->in_user == ran->samples)
		return;
	ran->syscall = vote.value;
	for_each_sample(sample, &cursor, task, from, to) {
		if (sample->syscall != ran->syscall || sample->syscall == NOT_IN_CALL)
			continue;
		ran->in_syscall++;
		ran->abi = sample->abi;
	}
	find_common_stack(ran, task, from, to, ran->syscall);
}

/* Spread evenly, if there are too many. */
void tstat_find_places(struct tstat_places *places, struct task_struct *task, u64 from, u64 to)
{
	unsigned int count = 0, stride;
	const struct sample *sample;
	struct cursor cursor;

	for_each_sample(sample, &cursor, task, from, to)
		count += sample->syscall == IN_USER;
	stride = DIV_ROUND_UP(count, TSTAT_MAX_PLACES);
	places->count = 0;
	count = 0;
	for_each_sample(sample, &cursor, task, from, to)
		if (stride && sample->syscall == IN_USER && !(count++ % stride) &&
		    places->count < TSTAT_MAX_PLACES)
			places->of[places->count++] = sample->frames[0];
}

/* Before accounts are kept. */
int tstat_samples_start(void)
{
	ring_size = roundup_pow_of_two(SAMPLES_PER_CPU * num_possible_cpus());
	if (!ring)
		WRITE_ONCE(ring, kvcalloc(ring_size, sizeof(*ring), GFP_KERNEL));
	return ring ? 0 : -ENOMEM;
}

void tstat_samples_exit(void)
{
	kvfree(ring);
}

size_t tstat_samples_size(void)
{
	return READ_ONCE(ring) ? ring_size * sizeof(*ring) : 0;
}
