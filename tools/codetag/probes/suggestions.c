// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "probes/suggestions.h"
#include "util/strbuf.h"

#define MOST_EDITS 2
#define COMPARED_BYTES 128
#define TEXT_BYTES 400

struct suggestion {
	size_t distance;
	const char *name;
};

static size_t edit_distance(const char *a, const char *b)
{
	size_t len = strnlen(b, COMPARED_BYTES), row[COMPARED_BYTES + 1];

	for (size_t j = 0; j <= len; j++)
		row[j] = j;
	for (size_t i = 0; i < COMPARED_BYTES && a[i]; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < len; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)a[i]) !=
						      tolower((unsigned char)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = min_u64(replaced, min_u64(row[j], diagonal) + 1);
		}
	}
	return row[len];
}

void suggest(struct suggestions *suggestions, const char *name)
{
	*arena_push(suggestions->arena, suggestions->list, suggestions->count) =
		(struct suggestion){
			edit_distance(suggestions->wanted, name),
			arena_strndup(suggestions->arena, name, strnlen(name, TEXT_BYTES)),
		};
}

void suggest_if_near(struct suggestions *suggestions, const char *name)
{
	const char *wanted = suggestions->wanted;

	if (strcasestr(name, wanted) || (strlen(name) <= strlen(wanted) + MOST_EDITS &&
					 edit_distance(wanted, name) <= MOST_EDITS))
		suggest(suggestions, name);
}

static int compare_suggestions(const void *left, const void *right)
{
	const struct suggestion *a = left, *b = right;

	return compare_u64(a->distance, b->distance) ?: strcmp(a->name, b->name);
}

const char *suggestions_text(struct suggestions *suggestions)
{
	const struct suggestion *list = suggestions->list;
	struct strbuf text = {};
	size_t nr_left_out = 0;
	const char *copy;

	sort(suggestions->list, suggestions->count, sizeof(*list), compare_suggestions);
	for (size_t i = 0; i < suggestions->count; i++) {
		if (i && streq(list[i].name, list[i - 1].name))
			continue;
		if (nr_left_out || text.len + strlen(list[i].name) > TEXT_BYTES)
			nr_left_out++;
		else
			strbuf_printf(&text, "%s%s", i ? ", " : "", list[i].name);
	}
	if (nr_left_out)
		strbuf_printf(&text, " and %zu more", nr_left_out);
	copy = arena_strdup(suggestions->arena, strbuf_text(&text));
	strbuf_release(&text);
	return copy;
}
