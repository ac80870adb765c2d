// SPDX-License-Identifier: GPL-2.0
#include "explain/verdicts.h"

static int compare_verdicts(const void *left, const void *right)
{
	const struct verdict *a = *(struct verdict *const *)left;
	const struct verdict *b = *(struct verdict *const *)right;

	return compare_u64(b->causes.total_ns, a->causes.total_ns) ?: strcmp(a->text, b->text);
}

struct verdicts verdicts_gather(const struct reasons *reasons, const struct cause_list *causes,
				typeof(format_cause) *format)
{
	struct verdicts verdicts = {};
	struct strbuf text = {};
	struct map by_text = {};

	for (size_t i = 0; i < causes->count; i++) {
		struct cause *cause = causes->causes[i];
		struct verdict *verdict;

		strbuf_reset(&text);
		format(&text, reasons, cause);
		if (map_get_or_add(&by_text, text.data, text.len, &verdicts.arena, verdict)) {
			verdict->text = arena_strdup(&verdicts.arena, text.data);
			*arena_push(&verdicts.arena, verdicts.list, verdicts.count) = verdict;
		}
		cause_list_add(&verdicts.arena, &verdict->causes, cause);
	}
	sort(verdicts.list, verdicts.count, sizeof(struct verdict *), compare_verdicts);
	strbuf_release(&text);
	map_release(&by_text);
	return verdicts;
}
