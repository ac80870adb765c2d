// SPDX-License-Identifier: GPL-2.0
#include "model/reasons.h"
#include "util/text.h"
#include "util/units.h"

/* What the priorities of the built-in table mean. The rest say what is waited for. */
enum { PRIORITY_ACTIVITY = 1, PRIORITY_MECHANISM = 2 };

struct reason {
	u64 priority;
	const char *text;
};

static const char built_in[] = {
#include "reasons.trans.inc"
	0
};

static const char *printable_copy(struct arena *arena, const char *raw)
{
	struct strbuf escaped = {}, printable = {};
	const char *copy;

	text_escape(&escaped, raw, strlen(raw), "\\");
	text_decode(&printable, escaped.data, DECODE_PRINTABLE);
	copy = arena_strdup(arena, strbuf_text(&printable));
	strbuf_release(&escaped);
	strbuf_release(&printable);
	return copy;
}

static int add_line(struct reasons *reasons, const char *line)
{
	const char *function, *end, *text;
	struct reason reason;
	void **slot;

	if (!*line || *line == '#')
		return 0;
	end = scan_u64(line, &reason.priority);
	if (!end || !is_blank(*end))
		return fail("expected a priority, a function and a text, with white space between");
	function = skip_blanks(end);
	end = skip_word(function);
	text = skip_blanks(end);
	if (!*text)
		return fail("expected a text after the function");
	/* latencytop's mark for a function that is no reason. */
	if (streq(text, "."))
		return 0;
	if (reasons->by_function.count == REASONS_LIMIT)
		return fail("the table is over the limit of %d functions", REASONS_LIMIT);

	slot = map_slot(&reasons->by_function, function, end - function);
	if (*slot && ((struct reason *)*slot)->priority >= reason.priority)
		return 0;
	reason.text = printable_copy(&reasons->arena, text);
	*slot = arena_copy(&reasons->arena, &reason, sizeof(reason));
	return 0;
}

int reasons_read(struct reasons *reasons, struct lines *lines)
{
	int ret;

	while ((ret = lines_next(lines)) > 0)
		if (add_line(reasons, lines->text))
			return fail("%s:%llu: %s; correct or remove that line", lines->name,
				    lines->number, failure());
	if (!ret && !reasons->by_function.count)
		return fail("%s names no function; give --trans a file like latencytop.trans",
			    lines->name);
	return ret;
}

int reasons_read_built_in(struct reasons *reasons)
{
	char *rest = arena_strdup(&reasons->arena, built_in);

	while (rest)
		if (add_line(reasons, strsep(&rest, "\n")))
			return -1;
	return 0;
}

static const struct reason *find_entry(const struct reasons *reasons, const char *prefix,
				       const char *name, size_t len)
{
	char key[128];
	int key_len;

	if (!*prefix)
		return map_get(&reasons->by_function, name, len);
	key_len = snprintf(key, sizeof(key), "%s%.*s", prefix, (int)len, name);
	return key_len < (int)sizeof(key) ? map_get(&reasons->by_function, key, key_len) : NULL;
}

static const struct reason *find_word(const struct reasons *reasons, const char *prefix,
				      const char *word)
{
	return word ? find_entry(reasons, prefix, word, strlen(word)) : NULL;
}

/* For the first frame of @stack. */
static const struct reason *find_reason(const struct reasons *reasons, const char *prefix,
					const char *stack)
{
	const struct reason *reason;
	const char *syscall;
	struct frame frame;
	size_t len;

	if (!next_frame(&stack, &frame))
		return NULL;
	len = frame_source_name_len(&frame);
	reason = find_entry(reasons, prefix, frame.symbol, len);
	syscall = memmem(frame.symbol, len, "_sys_", strlen("_sys_"));
	/* __x64_sys_pause and __do_sys_pause are sys_pause. */
	if (reason || !syscall || !after_prefix(frame.symbol, "__"))
		return reason;
	syscall++;
	return find_entry(reasons, prefix, syscall, frame.symbol + len - syscall);
}

struct finding {
	const struct reason *reason;
	struct frame frame;	/* that gave it; zeroed for a via */
	const char *outer;	/* the frames beyond that one */
};

static struct finding search(const struct reasons *reasons, const char *via, const char *stack,
			     bool idle)
{
	struct finding best = { .reason = find_reason(reasons, "", via), .outer = stack };
	struct frame frame;

	for (bool innermost = true; next_frame(&stack, &frame); innermost = false) {
		const struct reason *reason = find_reason(reasons, "", frame.symbol);

		if (!reason && idle)
			reason = find_reason(reasons, "idle:", frame.symbol);
		if (reason && (best.reason ? reason->priority > best.reason->priority :
					   innermost || reason->priority))
			best = (struct finding){ reason, frame, stack };
	}
	return best;
}

const char *reasons_explain(const struct reasons *reasons, const char *stack)
{
	const struct reason *reason = search(reasons, NULL, stack, false).reason;

	return reason ? reason->text : NULL;
}

/* Without the offset and the compiler's suffixes, which would split one reason into several. */
static void put_frame(struct strbuf *out, const char *before, const struct frame *frame)
{
	strbuf_printf(out, "%s%.*s", before, (int)frame_source_name_len(frame), frame->symbol);
	if (frame->module)
		strbuf_printf(out, "[%.*s]", (int)frame->module_len, frame->module);
}

static bool find_driver(const char *stack, struct frame *frame)
{
	while (next_frame(&stack, frame))
		if (frame->module)
			return true;
	return false;
}

/* Names the first frame, and the module that it worked for. */
static void put_place(struct strbuf *out, const char *before, const char *stack,
		      const char *module)
{
	struct frame frame;

	if (!next_frame(&stack, &frame))
		return;
	if (module) {
		frame.module = module;
		frame.module_len = strlen(module);
	}
	put_frame(out, before, &frame);
	if (!frame.module && find_driver(stack, &frame))
		put_frame(out, " < ", &frame);
}

/* Writers take a superblock's lock, which fsfreeze holds, inline in these functions. */
static bool waits_for_thaw(const struct callsite *at, const char *stack)
{
	static const char *const writers[] = {
		"mnt_want_write", "mnt_want_write_file", "vfs_write", "vfs_writev",
		"vfs_iter_write", "vfs_fallocate", "do_ftruncate", "do_sys_ftruncate",
	};
	bool locking = strstr(at->via ?: or_empty(at->type), "percpu");
	struct frame frame = {};

	while (next_frame(&stack, &frame) &&
	       memmem(frame.symbol, frame.symbol_len, "percpu_", strlen("percpu_")))
		locking = true;
	for (size_t i = 0; locking && i < ARRAY_SIZE(writers); i++)
		if (frame.symbol && frame_is_in(&frame, writers[i]))
			return true;
	return false;
}

/* A lock is the reason, whatever its caller would otherwise be waiting for. */
static bool describe_lock(struct strbuf *out, const struct reasons *reasons,
			  const struct callsite *at, const char *stack)
{
	const struct reason *lock = find_reason(reasons, "lock:", stack), *named;
	struct frame frame;

	if (lock)
		next_frame(&stack, &frame);
	lock = lock ?: find_reason(reasons, "lock:", at->via) ?:
	       find_word(reasons, "type:", at->type);
	named = find_reason(reasons, "takes:", stack);
	/* A kernel that gives no via leaves only the state to go by. */
	if (named && (lock ? named->priority > lock->priority :
			     !at->via && streq(at->kind, "sleep"))) {
		strbuf_puts(out, named->text);
		return true;
	}
	if (lock) {
		strbuf_puts(out, lock->text);
		put_place(out, ", in ", stack, at->module);
	}
	return lock;
}

static bool same_module(const struct frame *a, const struct frame *b)
{
	return a->module && b->module && a->module_len == b->module_len &&
	       memcmp(a->module, b->module, a->module_len) == 0;
}

static bool find_driver_below(const char *stack, const struct frame *above, struct frame *driver)
{
	return above->symbol && find_driver(stack, driver) && driver->symbol < above->symbol &&
	       !same_module(driver, above);
}

static const char *place_in(const char *stack)
{
	const char *caller = stack_from_caller(stack);

	return *caller ? caller : stack;
}

/* The less a reason says, the more it needs the place. A driver below it is never left out. */
static void describe_stack(struct strbuf *out, const struct reasons *reasons,
			   const struct callsite *at, const char *stack)
{
	struct finding found = search(reasons, at->via, stack, kind_is_idle(at->kind));
	const struct reason *held = find_word(reasons, "held:", at->held);
	struct frame driver;

	if (held && (!found.reason || held->priority > found.reason->priority))
		found = (struct finding){ .reason = held };
	if (!strchr(stack, ';'))
		found.reason = find_reason(reasons, "alone:", stack) ?: found.reason;
	if (!found.reason) {
		put_place(out, "Waiting in ", place_in(stack), at->module);
		return;
	}
	strbuf_puts(out, found.reason->text);
	if (found.reason->priority == PRIORITY_ACTIVITY && found.frame.symbol != stack)
		put_place(out, ", in ", place_in(stack), NULL);
	else if (find_driver_below(stack, &found.frame, &driver))
		put_frame(out, ", in ", &driver);
	else if (found.reason->priority == PRIORITY_MECHANISM)
		put_place(out, ", in ", stack_from_caller(found.outer), NULL);
}

static void describe_occasion(struct strbuf *out, const struct reasons *reasons, const char *stack)
{
	const struct reason *occasion = NULL;
	struct frame frame;

	while (!occasion && next_frame(&stack, &frame))
		occasion = find_reason(reasons, "during:", frame.symbol);
	if (occasion)
		strbuf_printf(out, ", during %s", occasion->text);
}

void reasons_describe(struct strbuf *out, const struct reasons *reasons, const struct callsite *at)
{
	const char *stack = callsite_has_symbols(at) ? at->site : at->func;
	const char *name = after_prefix(or_empty(at->site), "name:") ?: callsite_disk(at);
	const struct reason *reason = find_word(reasons, "kind:", at->kind);

	if (streq(at->kind, "reclaim"))
		reason = find_word(reasons, "", at->site) ?: reason;
	if (callsite_disk(at))
		reason = find_word(reasons, "op:", at->op) ?: reason;
	if (reason)
		strbuf_printf(out, "%s%s%s", reason->text, name ? " " : "", or_empty(name));
	else if (!stack || !*stack)
		strbuf_puts(out, "Stacks that the kernel had no room for");
	else if (!kind_has_blame(at->kind))
		put_place(out, "In ", stack, at->module);
	else if (waits_for_thaw(at, stack))
		strbuf_puts(out, "Writing to a frozen file system, until fsfreeze -u");
	else if (!describe_lock(out, reasons, at, stack))
		describe_stack(out, reasons, at, stack);
	if (!reason && kind_has_blame(at->kind))
		describe_occasion(out, reasons, stack);
	/* Anywhere else, such a sleep would be a wait for work. */
	if (streq(or_empty(at->held), "request"))
		strbuf_puts(out, ", inside a request");
}

void reasons_release(struct reasons *reasons)
{
	map_release(&reasons->by_function);
	arena_release(&reasons->arena);
}
