// SPDX-License-Identifier: GPL-2.0
#include "explain/whereabouts.h"
#include "explain/words.h"
#include "output/to-json.h"
#include "output/user-stacks.h"
#include "symbols/user-stacks.h"
#include "util/text.h"

#define LEAST_SAMPLES	4
#define LEAST_PERCENT	10

struct whereabouts {
	struct run_samples run;
	struct label syscall;
	/* The commonest place in the commonest function, and the program's call of that. */
	const struct user_frame *function, *caller;
	u64 in_function, nr_places;
	const struct user_stack *during;
};

static bool is_in_call(const struct spot *spot, const struct run_samples *run)
{
	if (spot->in_user)
		return false;
	return !run->in_syscall || (spot->syscall == run->syscall && spot->abi == run->abi);
}

static void find_commonest_call(struct run_samples *run, const struct spot_count *spots,
				size_t count)
{
	struct arena arena = {};
	struct map by_call = {};

	for (size_t i = 0; i < count; i++) {
		const struct spot *spot = spots[i].spot;
		const u64 call[] = { spot->syscall, spot->abi };
		u64 *sum;

		run->nr_samples += spots[i].count;
		run->in_user += spot->in_user ? spots[i].count : 0;
		if (spot->in_user || spot->syscall < 0)
			continue;
		map_get_or_add(&by_call, call, sizeof(call), &arena, sum);
		*sum += spots[i].count;
		if (*sum <= run->in_syscall)
			continue;
		run->in_syscall = *sum;
		run->syscall = spot->syscall;
		run->abi = spot->abi;
	}
	map_release(&by_call);
	arena_release(&arena);
}

/* Each sample counts for its stack, and for that of each of its callers. */
static void find_shared_stack(struct run_samples *run, const struct spot_count *spots, size_t count)
{
	u64 whole = run->in_syscall ?: run->nr_samples - run->in_user;
	struct arena arena = {};
	struct map by_stack = {};
	struct frame frame;

	for (size_t i = 0; i < count; i++) {
		const char *rest = is_in_call(spots[i].spot, run) ? spots[i].spot->stack : NULL;

		while (next_frame(&rest, &frame)) {
			size_t len = strlen(frame.symbol);
			u64 *sum;

			map_get_or_add(&by_stack, frame.symbol, len, &arena, sum);
			*sum += spots[i].count;
			if (*sum > whole / 2 && len > strlen(or_empty(run->stack)))
				run->stack = frame.symbol;
		}
	}
	map_release(&by_stack);
	arena_release(&arena);
}

/* Of a trace's samples, what the kernel makes of an outlier's. */
static struct run_samples sum_spots(const struct cause_list *causes)
{
	struct run_samples run = {};
	struct spot_count *spots = NULL;
	size_t count = 0;

	for (size_t i = 0; i < causes->count; i++)
		for (size_t j = 0; j < causes->causes[i]->nr_spots; j++)
			*push(spots, count) = *causes->causes[i]->spots[j];
	find_commonest_call(&run, spots, count);
	find_shared_stack(&run, spots, count);
	free(spots);
	return run;
}

static bool is_same_file(const struct user_frame *a, const struct user_frame *b)
{
	return streq(or_empty(a->path), or_empty(b->path));
}

/* Places without a name go by their file. */
static u64 samples_in_function(const struct user_stack *places, const struct user_frame *place)
{
	u64 count = 0;

	for (size_t i = 0; i < places->nr_places; i++)
		if (is_same_file(places->places[i], place) &&
		    streq(or_empty(places->places[i]->func), or_empty(place->func)))
			count = add_sat(count, places->places[i]->count);
	return count;
}

static void find_function(struct whereabouts *where, const struct user_stack *places)
{
	for (size_t i = 0; places && i < places->nr_places; i++) {
		const struct user_frame *place = places->places[i];
		u64 count = samples_in_function(places, place);

		where->nr_places = add_sat(where->nr_places, place->count);
		if (where->function && (compare_u64(count, where->in_function) ?:
					compare_u64(place->count, where->function->count)) <= 0)
			continue;
		where->function = place;
		where->in_function = count;
	}
	/* The name of a stripped program says no more than that it is the program. */
	if (where->nr_places < LEAST_SAMPLES ||
	    (!where->function->func && !user_frame_is_in_library(where->function)))
		where->function = NULL;
}

/* A place has no callers. The one stack that there is speaks for it if it ends in the same file. */
static const struct user_frame *caller_of(const struct user_frame *function,
					  const struct user_stack *during)
{
	if (!function || !user_frame_is_in_library(function) || !during || !during->nr_frames ||
	    !is_same_file(during->frames[0], function))
		return NULL;
	for (size_t i = 0; i < during->nr_frames; i++)
		if (!user_frame_is_in_library(during->frames[i]))
			return during->frames[i];
	return NULL;
}

static bool has_frame(const char *stack, const char *prefix)
{
	struct frame frame;

	while (next_frame(&stack, &frame))
		if (after_prefix(frame.symbol, prefix))
			return true;
	return false;
}

/* libc's fork() is a clone, but so is the start of a thread. */
static struct label name_call(const struct run_samples *run)
{
	struct strbuf name = {};
	struct label label;

	syscall_name(&name, run->abi, run->syscall);
	if (after_prefix(name.data, "clone") &&
	    (has_frame(run->stack, "dup_mm") || has_frame(run->stack, "copy_page_range")))
		label = label_of("fork");
	else
		label = label_of("%.39s", name.data);
	strbuf_release(&name);
	return label;
}

/* That samples share the way into the kernel says nothing. */
static bool is_only_entry(const char *stack)
{
	static const char *const entries[] = {
		"entry_", "do_syscall_", "x64_sys_call", "ia32_sys_call", "el0", "do_el0_",
		"invoke_syscall", "ret_from_fork", "?",
	};

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (after_prefix(stack, entries[i]))
			return true;
	return !*stack;
}

static bool find_whereabouts(struct whereabouts *where, const struct cause_list *causes)
{
	const struct user_side *user = &causes->causes[0]->user;
	struct run_samples *run = &where->run;

	*where = (struct whereabouts){
		.run = user->run ? *user->run : sum_spots(causes),
		.during = user->during,
	};
	if (run->nr_samples < LEAST_SAMPLES)
		return false;
	if (run->in_syscall)
		where->syscall = name_call(run);
	if (is_only_entry(or_empty(run->stack)))
		run->stack = NULL;
	find_function(where, user->places);
	where->caller = caller_of(where->function, user->during);
	return true;
}

static u64 elsewhere_in_kernel(const struct run_samples *run)
{
	return sub_sat(run->nr_samples, add_sat(run->in_user, run->in_syscall));
}

static void format_in(struct strbuf *out, u64 count, u64 whole)
{
	strbuf_puts(out, count > whole / 2 ? ", in " : ", partly in ");
}

static void format_program(struct strbuf *out, const struct whereabouts *where)
{
	const struct run_samples *run = &where->run;
	u64 share = round_sat((double)share_of(where->in_function, where->nr_places) *
			      (double)run->in_user / (double)run->nr_samples);

	/* That a program runs its own code goes without saying. */
	if (!where->function || share < WHOLE / 4)
		return;
	format_in(out, share, WHOLE);
	user_frame_format_name(out, where->function);
	if (!where->caller)
		return;
	strbuf_puts(out, ", called by ");
	user_frame_format_name(out, where->caller);
}

void format_whereabouts(struct strbuf *out, const struct cause_list *causes)
{
	struct whereabouts where;
	const struct run_samples *run = &where.run;
	struct strbuf words = {};
	u64 elsewhere;

	if (!find_whereabouts(&where, causes))
		return;
	elsewhere = elsewhere_in_kernel(run);
	if (run->in_syscall >= max_u64(run->in_user, run->nr_samples / 4 + 1)) {
		format_in(&words, run->in_syscall, run->nr_samples);
		strbuf_printf(&words, "the system call %s", where.syscall.text);
	} else if (run->in_user >= run->in_syscall + elsewhere) {
		format_program(&words, &where);
	} else {
		strbuf_puts(&words, ", in the kernel");
	}
	text_decode(out, strbuf_text(&words), DECODE_PRINTABLE);
	strbuf_release(&words);
}

/* Samples are too few for decimals. */
static u64 percent_of(u64 count, u64 whole)
{
	return (share_of(min_u64(count, whole), whole) + PERCENT / 2) / PERCENT;
}

static void describe_kernel(struct strbuf *out, const char *stack)
{
	if (!stack)
		return;
	strbuf_puts(out, ", most of them in ");
	format_calls(out, stack);
}

static void describe_program(struct strbuf *out, const struct whereabouts *where)
{
	strbuf_puts(out, "in the program");
	if (!where->function)
		return;
	strbuf_printf(out, ", %llu%% of them in ",
		      percent_of(where->in_function, where->nr_places));
	if (where->function->func && !where->caller)
		user_frame_format(out, where->function, false);
	else
		user_frame_format_name(out, where->function);
	if (!where->caller)
		return;
	strbuf_puts(out, ", called by ");
	user_frame_format(out, where->caller, false);
}

struct share {
	u64 count;
	struct strbuf place;
};

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return compare_u64(b->count, a->count) ?: strcmp(a->place.data, b->place.data);
}

static void print_share(FILE *out, int indent, const struct share *share, u64 whole)
{
	u64 percent = percent_of(share->count, whole);
	struct strbuf plain = {};

	text_decode(&plain, share->place.data, DECODE_PRINTABLE);
	if (percent >= LEAST_PERCENT)
		fprintf(out, "%*s%llu%% of %llu samples %s\n", indent, "", percent, whole,
			plain.data);
	strbuf_release(&plain);
}

void print_whereabouts(FILE *out, int indent, const struct cause_list *causes)
{
	enum { CALL, KERNEL, PROGRAM, NR_SHARES };
	struct whereabouts where;
	const struct run_samples *run = &where.run;
	struct share shares[NR_SHARES] = {};

	if (!find_whereabouts(&where, causes))
		return;
	shares[CALL].count = run->in_syscall;
	shares[KERNEL].count = elsewhere_in_kernel(run);
	shares[PROGRAM].count = run->in_user;
	strbuf_printf(&shares[CALL].place, "in %s", where.syscall.text);
	strbuf_printf(&shares[KERNEL].place, "%sin the kernel",
		      run->in_syscall ? "elsewhere " : "");
	describe_kernel(&shares[run->in_syscall ? CALL : KERNEL].place, run->stack);
	describe_program(&shares[PROGRAM].place, &where);
	sort(shares, NR_SHARES, sizeof(*shares), compare_shares);
	for (int i = 0; i < NR_SHARES; i++) {
		print_share(out, indent, &shares[i], run->nr_samples);
		strbuf_release(&shares[i].place);
	}
}

static void put_frame(struct json_object *object, const char *key, const struct user_frame *frame)
{
	struct strbuf text = {};

	if (frame)
		user_frame_format(&text, frame, true);
	put_text(object, key, text.data);
	strbuf_release(&text);
}

void put_whereabouts(struct json_object *object, const struct cause_list *causes)
{
	struct whereabouts where;

	if (!find_whereabouts(&where, causes))
		return;
	object = put_object(object, "ran");
	put_number(object, "samples", where.run.nr_samples);
	put_number(object, "in_user", where.run.in_user);
	put_number(object, "in_syscall", where.run.in_syscall);
	put_text(object, "syscall", where.run.in_syscall ? where.syscall.text : NULL);
	put_text(object, "stack", where.run.stack);
	put_frame(object, "function", where.function);
	put_frame(object, "caller", where.caller);
	if (where.function) {
		put_number(object, "places", where.nr_places);
		put_number(object, "in_function", where.in_function);
	}
	put_user_stack(object, "user_stack", where.during);
}
