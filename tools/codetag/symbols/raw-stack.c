// SPDX-License-Identifier: GPL-2.0
/* No message quotes the answer, which holds secrets. */
#include "symbols/builds.h"
#include "symbols/raw-stack.h"
#include "util/units.h"

#define FIRST_LINE "latency_user_stacks - version: 1."

struct key {
	const char *name;
	/* Returns the end of the value, or NULL if it is bad. */
	const char *(*scan)(struct arena *arena, const char *text, void *value);
	size_t offset;
};

/* One more than each digit is worth. */
static const unsigned char digits[256] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	['a'] = 11, 12, 13, 14, 15, 16,
};

static int digit(char c)
{
	return digits[(unsigned char)c] - 1;
}

static const char *scan_number(struct arena *arena, const char *text, void *value)
{
	const char *start = after_prefix(text, "0x");
	u64 *number = value;

	if (!start)
		return scan_u64(text, number);
	*number = 0;
	for (text = start; digit(*text) >= 0 && text < start + 16; text++)
		*number = *number << 4 | digit(*text);
	return text > start ? text : NULL;
}

/* A file may be dated before 1970. */
static const char *scan_time(struct arena *arena, const char *text, void *value)
{
	const char *end = scan_u64(text + (*text == '-'), value);

	if (*text == '-')
		*(u64 *)value = -*(u64 *)value;
	return end;
}

static const char *scan_numbers(struct arena *arena, const char *text, void *value)
{
	struct numbers *list = value;

	do {
		text = scan_number(arena, text, arena_push(arena, list->values, list->count));
	} while (text && *text == ',' && text++);
	return text;
}

static const char *scan_bytes(struct arena *arena, const char *text, void *value)
{
	size_t len = min_u64(strcspn(text, "\n ") / 2, MAX_STACK_BYTES);
	unsigned char *data = arena_alloc(arena, len);

	for (size_t i = 0; i < len; i++, text += 2) {
		int high = digit(text[0]), low = digit(text[1]);

		if (high < 0 || low < 0)
			return NULL;
		data[i] = high << 4 | low;
	}
	*(struct bytes *)value = (struct bytes){ data, len };
	return text;
}

static const char *scan_text(struct arena *arena, const char *text, void *value)
{
	size_t len = 0;

	while (text[len] > ' ' && text[len] <= '~')
		len++;
	*(const char **)value = arena_strndup(arena, text, len);
	return len ? text + len : NULL;
}

static const char *scan_build_id(struct arena *arena, const char *text, void *value)
{
	unsigned char bytes[BUILD_ID_BYTES];

	text = scan_text(arena, text, value);
	return build_id_parse(*(const char **)value, bytes) ? text : NULL;
}

#define KEY(type, member, scan) { #member "=", scan, offsetof(struct type, member) }

static const struct key stack_keys[] = {
	KEY(raw_stack, id, scan_number),
	KEY(raw_stack, pid, scan_number),
	KEY(raw_stack, tgid, scan_number),
	KEY(raw_stack, comm, scan_text),
	KEY(raw_stack, taken, scan_text),
	KEY(raw_stack, abi, scan_number),
	KEY(raw_stack, ip, scan_number),
	KEY(raw_stack, sp, scan_number),
	KEY(raw_stack, regs, scan_numbers),
	KEY(raw_stack, places, scan_numbers),
	KEY(raw_stack, bytes, scan_bytes),
	{}
};

static const struct key map_keys[] = {
	KEY(raw_map, start, scan_number),
	KEY(raw_map, end, scan_number),
	KEY(raw_map, offset, scan_number),
	KEY(raw_map, ino, scan_number),
	KEY(raw_map, size, scan_number),
	KEY(raw_map, mtime_ns, scan_time),
	KEY(raw_map, build_id, scan_build_id),
	KEY(raw_map, path, scan_text),
	{}
};

/* Moves *@line to its end. */
static int parse_fields(struct arena *arena, const char **line, const struct key *keys,
			void *record)
{
	const char *text = *line + strcspn(*line, " ");

	while (*text == ' ') {
		const struct key *key = keys;

		text++;
		while (key->name && !after_prefix(text, key->name))
			key++;
		if (key->name)
			text = key->scan(arena, text + strlen(key->name),
					 (char *)record + key->offset);
		else
			text += strcspn(text, "\n ");
		if (!text || !strchr("\n ", *text))
			return fail("a user stack has a bad value after %s", key->name);
	}
	*line = text;
	return 0;
}

int raw_stack_parse(struct raw_stack *stack, const char *answer)
{
	struct arena *arena = &stack->arena;
	int status = 0;

	*stack = (struct raw_stack){};
	if (!after_prefix(answer, FIRST_LINE))
		return fail("user stacks come in an unknown format" CURE("upgrade codetag"));
	while (!status && (answer = strchr(answer, '\n'))) {
		answer++;
		if (after_prefix(answer, "stack ")) {
			status = stack->present ? fail("an answer has two user stacks") :
				 parse_fields(arena, &answer, stack_keys, stack);
			stack->present = true;
		} else if (after_prefix(answer, "map ")) {
			status = parse_fields(arena, &answer, map_keys,
					      arena_push(arena, stack->maps, stack->nr_maps));
		}
	}
	if (!status && stack->present && (!stack->comm || !stack->taken))
		return fail("a user stack lacks comm or taken");
	return status;
}

struct raw_map *raw_stack_map(const struct raw_stack *stack, u64 address)
{
	for (size_t i = 0; i < stack->nr_maps; i++)
		if (address >= stack->maps[i].start && address < stack->maps[i].end)
			return &stack->maps[i];
	return NULL;
}
