// SPDX-License-Identifier: GPL-2.0
#include "output/to-json.h"
#include "output/user-stacks.h"
#include "util/text.h"

struct wording {
	const char *word, *text;
};

static const struct wording moments[] = {
	{ "waited", "waited in" },
	{ "let-go", "let go in" },
	{ "ran", "ran in" },
	{ "end", "came to the end in" },
	{ "asked", "is in" },
	{ NULL, "was in" },
};

static const struct wording cuts[] = {
	{ "gone", "the kernel keeps one for only about 20 s; a recorder keeps it longer" },
	{ "no-permission", "reading one takes root, or CAP_SYS_PTRACE too" },
	{ "copy", "a copy of /proc/latency has none" },
	{ "not-recorded", "the recording lacks it" },
	{ "unreadable", "the kernel's answer could not be read" },
	{ "no-file", "no file of that build was found" },
	{ "bad-file", "that file is damaged" },
	{ "generated-code", "that code was generated" },
	{ "no-unwind-info", "that code has no unwind information" },
	{ "no-maps", "the task's mappings were locked" },
	{ "too-deep", "the stack is deeper than is kept" },
	{ "time-limit", "unwinding ran out of time" },
	{ "unknown-abi", "the program is of another architecture" },
	{ "no-sandbox", "the unwinder could not shed its privilege" },
	{},
};

static const char *text_for(const struct wording *wordings, const char *word)
{
	while (wordings->word && !streq(wordings->word, or_empty(word)))
		wordings++;
	return wordings->text ?: word;
}

/* Names in C++ and Rust have spaces. */
static void print_decoded(FILE *out, int indent, const char *before, const char *text)
{
	struct strbuf plain = {};

	text_decode(&plain, text, DECODE_PRINTABLE);
	fprintf(out, "%*s%s%s\n", indent, "", before, strbuf_text(&plain));
	strbuf_release(&plain);
}

static void print_own_frames(FILE *out, int indent, const struct user_stack *stack, u64 most)
{
	struct frame_range own = user_stack_own_part(stack);
	size_t count = own.end - own.first;
	struct strbuf line = {};

	for (size_t i = 0; i < min_u64(count, most); i++) {
		strbuf_reset(&line);
		user_frame_format(&line, stack->frames[own.first + i], false);
		if (!i && own.first) {
			strbuf_puts(&line, ", calling ");
			user_frame_format_name(&line, stack->frames[own.first - 1]);
		}
		print_decoded(out, indent, "", line.data);
	}
	if (count > most)
		fprintf(out, "%*s(and %llu more)\n", indent, "", count - most);
	else if (stack->cut && own.end == stack->nr_frames)
		fprintf(out, "%*s(ends here: %s)\n", indent, "", text_for(cuts, stack->cut));
	strbuf_release(&line);
}

void print_user_stack(FILE *out, int indent, const struct user_stack *stack, u64 most)
{
	if (!stack)
		return;
	if (!stack->nr_frames) {
		fprintf(out, "%*s(no user stack: %s)\n", indent, "",
			text_for(cuts, stack->cut ?: "unreadable"));
		return;
	}
	fprintf(out, "%*s%s (pid %llu) %s\n", indent, "", stack->comm ?: "?", stack->pid,
		text_for(moments, stack->taken));
	print_own_frames(out, indent + 2, stack, most);
}

char *user_stack_text(const struct user_stack *stack)
{
	char *text;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	print_user_stack(out, 0, stack, USER_FRAMES_SHOWN);
	fclose(out);
	return text;
}

void print_label(FILE *out, const struct outlier *outlier)
{
	if (outlier->label)
		print_decoded(out, 2, "label: ", outlier->label);
}

void fold_user_stack(struct strbuf *out, const struct user_stack *stack)
{
	struct frame_range own = stack ? user_stack_own_part(stack) : (struct frame_range){};
	struct strbuf frame = {}, plain = {};

	while (own.end-- > own.first) {
		strbuf_reset(&frame);
		strbuf_reset(&plain);
		user_frame_format(&frame, stack->frames[own.end], false);
		text_decode(&plain, frame.data, DECODE_BYTES);
		text_escape(out, plain.data, plain.len, ";\\");
		strbuf_putc(out, ';');
	}
	strbuf_release(&frame);
	strbuf_release(&plain);
}

void put_user_stack_text(struct json_object *object, const struct user_stack *stack)
{
	struct json_object *array = json_object_object_get(object, "user_stacks");
	char *text;

	if (!stack)
		return;
	text = user_stack_text(stack);
	if (json_object_array_add(array ?: put_array(object, "user_stacks"),
				  must(json_object_new_string(text))))
		must(NULL);
	free(text);
}
