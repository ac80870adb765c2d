// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "callsite.h"
#include "kind.h"

static const char *const field_names[TSTAT_NR_FIELDS] = {
	[TSTAT_FILE] = "file",
	[TSTAT_SITE] = "site",
	[TSTAT_MODULE] = "module",
	[TSTAT_FUNC] = "func",
	[TSTAT_NAME] = "name",
	[TSTAT_VIA] = "via",
	[TSTAT_TYPE] = "type",
	[TSTAT_OP] = "op",
	[TSTAT_HELD] = "held",
	[TSTAT_UID] = "uid",
};

/* The room that tstat_callsite_copy() needs. */
size_t tstat_callsite_size(const struct tstat_callsite *callsite)
{
	size_t size = sizeof(*callsite);
	enum tstat_field field;

	for (field = 0; field < TSTAT_NR_FIELDS; field++)
		if (callsite->fields[field])
			size += strlen(callsite->fields[field]) + 1;
	return size;
}

/* The copy has its text with it, and so outlives the row and its module. */
struct tstat_callsite *tstat_callsite_copy(void *room, const struct tstat_callsite *callsite)
{
	struct tstat_callsite *copy = room;
	char *text = room + sizeof(*copy);
	enum tstat_field field;
	size_t size;

	*copy = *callsite;
	for (field = 0; field < TSTAT_NR_FIELDS; field++) {
		if (!callsite->fields[field])
			continue;
		size = strlen(callsite->fields[field]) + 1;
		copy->fields[field] = memcpy(text, callsite->fields[field], size);
		text += size;
	}
	return copy;
}

static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !!a - !!b;
}

/* By file and line. Rows without a file follow, by the name of their kind. */
int tstat_callsite_compare(const struct tstat_callsite *a, const struct tstat_callsite *b)
{
	const char *a_file = a->fields[TSTAT_FILE], *b_file = b->fields[TSTAT_FILE];
	int by_kind = a->kind == b->kind ? 0 : strcmp(a->kind->name, b->kind->name), order;
	enum tstat_field field;

	if (a_file && b_file)
		order = strcmp(a_file, b_file) ?: (a->line > b->line) - (a->line < b->line);
	else
		order = (!a_file - !b_file) ?: by_kind;
	for (field = TSTAT_SITE; field < TSTAT_NR_FIELDS && !order; field++)
		order = compare_text(a->fields[field], b->fields[field]);
	return order ?: by_kind;
}

/* As tables show it. Safe on the record path. */
void tstat_put_callsite(struct seq_buf *out, const struct tstat_callsite *callsite)
{
	enum tstat_field field;

	for (field = 0; field < TSTAT_NR_FIELDS; field++) {
		const char *text = callsite->fields[field];

		if (!text)
			continue;
		if (field == TSTAT_SITE) {
			tstat_put(out, text, strlen(text));
		} else if (field == TSTAT_FILE) {
			tstat_put_escaped(out, text);
			seq_buf_printf(out, ":%u", callsite->line);
		} else if (field == TSTAT_MODULE) {
			seq_buf_puts(out, " [");
			tstat_put_escaped(out, text);
			seq_buf_puts(out, "]");
		} else {
			seq_buf_printf(out, " %s:", field_names[field]);
			tstat_put_escaped(out, text);
		}
	}
}

/* As records show it. */
void tstat_put_callsite_fields(struct seq_buf *out, const struct tstat_callsite *callsite)
{
	enum tstat_field field;

	for (field = 0; field < TSTAT_NR_FIELDS; field++) {
		const char *text = callsite->fields[field];

		if (!text)
			continue;
		if (field == TSTAT_SITE) {
			seq_buf_puts(out, " site=");
			seq_buf_puts(out, text);
		} else {
			tstat_put_field(out, field_names[field], text);
		}
		if (field == TSTAT_FILE)
			tstat_put_number(out, " line=", callsite->line);
	}
}
