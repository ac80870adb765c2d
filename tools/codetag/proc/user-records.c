// SPDX-License-Identifier: GPL-2.0
#include "proc/fields.h"
#include "proc/user-records.h"

#define STACK(member)	offsetof(struct user_stack, member)
#define FRAME(member)	offsetof(struct user_frame, member)

static const struct field stack_fields[] = {
	{ "id",			FIELD_NUMBER,	STACK(id), true },
	{ "pid",		FIELD_NUMBER,	STACK(pid) },
	{ "comm",		FIELD_TEXT,	STACK(comm) },
	{ "taken",		FIELD_TEXT,	STACK(taken) },
	{ "cut",		FIELD_TEXT,	STACK(cut) },
};

/* For "user_frame" and "user_place". */
static const struct field frame_fields[] = {
	{ "count",		FIELD_NUMBER,	FRAME(count) },
	{ "address",		FIELD_HEX,	FRAME(address) },
	{ "offset",		FIELD_HEX,	FRAME(offset) },
	{ "build_id",		FIELD_TEXT,	FRAME(build_id) },
	{ "path",		FIELD_TEXT,	FRAME(path) },
	{ "func",		FIELD_TEXT,	FRAME(func) },
	{ "file",		FIELD_TEXT,	FRAME(file) },
	{ "line",		FIELD_NUMBER,	FRAME(line) },
};

struct user_stack *parse_user_stack(struct arena *arena, const char *text)
{
	struct user_stack *stack = arena_alloc(arena, sizeof(*stack));
	int ret = fields_parse(arena, stack, text, stack_fields, ARRAY_SIZE(stack_fields));

	return ret ? NULL : stack;
}

struct user_frame *parse_user_frame(struct arena *arena, const char *text)
{
	struct user_frame *frame = arena_alloc(arena, sizeof(*frame));
	int ret = fields_parse(arena, frame, text, frame_fields, ARRAY_SIZE(frame_fields));

	return ret ? NULL : frame;
}
