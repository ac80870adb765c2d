// SPDX-License-Identifier: GPL-2.0
#include <linux/audit.h>
#include <sys/prctl.h>

#include "symbols/user-files.h"
#include "symbols/user-stacks.h"

#define X86_RCX	2
#define X86_RIP	16

struct unwinder {
	struct user_files *live, *recorded;
};

/* Each lies in a mapping of code, so wrong CFI cannot pass the stack's data off as one. */
struct addresses {
	u64 list[MAX_USER_FRAMES];
	size_t count;
};

struct unwinder *unwinder_open(void)
{
	struct unwinder *unwinder = zalloc(sizeof(*unwinder));

	unwinder->live = user_files_open(FILES_LIVE);
	unwinder->recorded = user_files_open(FILES_RECORDED);
	return unwinder;
}

void unwinder_close(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	user_files_close(unwinder->live);
	user_files_close(unwinder->recorded);
	free(unwinder);
}

static u64 offset_in(const struct raw_map *map, u64 address)
{
	return address - map->start + map->offset;
}

static struct registers first_registers(const struct raw_stack *stack)
{
	const struct architecture *architecture = architecture_of(stack->abi);
	struct registers registers = { .pc = stack->ip };

	for (size_t i = 0; i < min_u64(stack->regs.count, NR_REGISTERS); i++) {
		registers.values[i] = stack->regs.values[i];
		registers.known |= 1ULL << i;
	}
	if (architecture) {
		registers.values[architecture->sp] = stack->sp;
		registers.known |= 1ULL << architecture->sp;
	}
	/* The CFI of a PLT asks for it. */
	if (stack->abi == AUDIT_ARCH_X86_64) {
		registers.values[X86_RIP] = stack->ip;
		registers.known |= 1ULL << X86_RIP;
	}
	return registers;
}

/* Walks through the mapping in which @walk stands. Returns NULL, or why it cannot. */
static const char *walk_map(struct user_files *files, const struct raw_stack *stack,
			    struct raw_map *map, struct walk *walk, struct walked *walked)
{
	u64 address = registers_address(&walk->registers), in_file = 0;
	struct mapped_file at;
	const char *why;

	if (!map->path)
		return "generated-code";
	if (!architecture_of(stack->abi))
		return "unknown-abi";
	at = user_files_get(files, stack, map);
	why = user_files_address(files, &at, offset_in(map, address), &in_file);
	walk->start = map->start;
	walk->end = map->end;
	walk->bias = address - in_file;
	why = why ?: user_files_walk(files, &at, walk, walked);
	if (why || !walked->count || walked->count > MAX_USER_FRAMES)
		return why ?: "bad-file";
	for (size_t i = 0; i < walked->count; i++)
		if (walked->addresses[i] < map->start || walked->addresses[i] >= map->end)
			return "bad-file";
	return NULL;
}

/* Returns NULL, or why the stack is cut. */
static const char *find_frames(struct user_files *files, const struct raw_stack *stack,
			       struct addresses *frames)
{
	struct walk walk = {
		.abi = stack->abi, .registers = first_registers(stack),
		.sp = stack->sp, .len = stack->bytes.len,
	};
	struct walked walked;

	if (!stack->nr_maps)
		return "no-maps";
	while (frames->count < MAX_USER_FRAMES) {
		u64 address = registers_address(&walk.registers);
		struct raw_map *map = raw_stack_map(stack, address);
		const char *why;

		if (!map)
			return frames->count ? "no-unwind-info" : "no-maps";
		why = walk_map(files, stack, map, &walk, &walked);
		if (why) {
			frames->list[frames->count++] = address;
			return why;
		}
		for (size_t i = 0; i < walked.count; i++) {
			if (frames->count == MAX_USER_FRAMES)
				return "too-deep";
			frames->list[frames->count++] = walked.addresses[i];
		}
		if (walked.end == WALK_COMPLETE)
			return NULL;
		if (walked.end != WALK_LEFT_FILE)
			return walked.end == WALK_TOO_DEEP ? "too-deep" : "no-unwind-info";
		walk.registers = walked.registers;
	}
	return "too-deep";
}

/* The instruction leaves its return address in %rcx. What follows it may be another line's. */
static bool is_in_syscall(const struct raw_stack *stack)
{
	return stack->abi == AUDIT_ARCH_X86_64 && stack->regs.count > X86_RCX &&
	       stack->regs.values[X86_RCX] == stack->ip &&
	       raw_stack_map(stack, stack->ip - 1) == raw_stack_map(stack, stack->ip);
}

static void put_text(struct strbuf *out, const char *key, const char *text)
{
	if (!text)
		return;
	strbuf_puts(out, key);
	strbuf_puts(out, text);
}

/* Appends a line for each of at most @most functions at @address. Each begins with @start. */
static void put_address(struct user_files *files, const struct raw_stack *stack, u64 address,
			const char *start, size_t most, struct strbuf *out)
{
	struct raw_map *map = raw_stack_map(stack, address);
	const struct user_source *sources = NULL;
	const char *build_id = NULL;
	bool is_offset = false;
	size_t count = 0;

	if (map->path) {
		struct mapped_file at = user_files_get(files, stack, map);

		address = offset_in(map, address);
		is_offset = user_files_address(files, &at, address, &address);
		if (!is_offset)
			count = user_files_sources(files, &at, address, &sources);
		build_id = user_file_build_id(at.file);
	}
	for (size_t i = 0; i < clamp_u64(count, 1, most); i++) {
		strbuf_printf(out, "%s %s=0x%llx", start, is_offset ? "offset" : "address",
			      address);
		put_text(out, " build_id=", build_id);
		put_text(out, " path=", map->path);
		put_text(out, " func=", count ? sources[i].func : NULL);
		if (count && sources[i].file)
			strbuf_printf(out, " file=%s line=%d", sources[i].file, sources[i].line);
		strbuf_putc(out, '\n');
	}
}

static int compare_places(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

static void put_places(struct user_files *files, struct raw_stack *stack, struct strbuf *out)
{
	u64 *places = stack->places.values;
	char start[80];

	sort(places, stack->places.count, sizeof(*places), compare_places);
	for (size_t first = 0, end = 0; first < stack->places.count; first = end) {
		while (end < stack->places.count && places[end] == places[first])
			end++;
		snprintf(start, sizeof(start), "user_place id=%llu count=%zu", stack->id,
			 end - first);
		if (raw_stack_map(stack, places[first]))
			put_address(files, stack, places[first], start, 1, out);
	}
}

static void put_stack(struct user_files *files, struct raw_stack *stack, struct strbuf *out)
{
	struct addresses frames = {};
	const char *cut = stack->ip ? find_frames(files, stack, &frames) : NULL;
	char start[80];

	if (frames.count && is_in_syscall(stack))
		frames.list[0] = stack->ip - 1;
	strbuf_printf(out, "user_stack id=%llu pid=%llu comm=%s taken=%s", stack->id, stack->pid,
		      stack->comm, stack->taken);
	put_text(out, " cut=", cut);
	strbuf_putc(out, '\n');
	snprintf(start, sizeof(start), "user_frame id=%llu", stack->id);
	for (size_t i = 0; i < frames.count; i++)
		put_address(files, stack, frames.list[i], start, MAX_INLINED, out);
	put_places(files, stack, out);
}

int unwinder_unwind(struct unwinder *unwinder, const char *answer, u64 deadline_ns,
		    struct strbuf *out)
{
	struct raw_stack stack;
	int status;

	/* From now on, a core dump would hold other people's secrets. */
	prctl(PR_SET_DUMPABLE, 0);
	status = raw_stack_parse(&stack, answer);
	if (!status && stack.present) {
		user_files_begin(unwinder->live, deadline_ns);
		put_stack(unwinder->live, &stack, out);
	}
	arena_release(&stack.arena);
	return status;
}

size_t unwinder_locate(struct unwinder *unwinder, const struct user_address *at,
		       const struct user_source **sources)
{
	struct raw_map map = { .build_id = at->build_id, .path = at->path };
	struct user_files *files = unwinder->recorded;
	unsigned char bytes[BUILD_ID_BYTES];
	struct mapped_file mapped;
	u64 address = at->address;

	if (!at->build_id || !build_id_parse(at->build_id, bytes))
		return 0;
	user_files_begin(files, U64_MAX);
	mapped = user_files_get(files, NULL, &map);
	if (at->is_offset && user_files_address(files, &mapped, at->address, &address))
		return 0;
	return user_files_sources(files, &mapped, address, sources);
}
