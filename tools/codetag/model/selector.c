// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <strings.h>

#include "model/selector.h"
#include "util/text.h"
#include "util/units.h"

/* The bytes of a label that the kernel keeps. */
#define LABEL_KEPT 127

static const char *const keywords[NR_SELECTORS] = {
	[SELECT_FILE] = "file",
	[SELECT_LINE] = "line",
	[SELECT_FUNC] = "func",
	[SELECT_MODULE] = "module",
	[SELECT_NAME] = "name",
	[SELECT_KIND] = "kind",
};

static int find_keyword(const char *word)
{
	for (int key = 0; key < NR_SELECTORS; key++)
		if (strcasecmp(word, keywords[key]) == 0)
			return key;
	return -1;
}

bool selector_is_keyword(const char *word)
{
	return find_keyword(word) >= 0;
}

static int set_value(struct selector *selector, enum selector_key key, const char *value)
{
	if (selector->values[key])
		return fail("the selector '%s' is given twice; use one glob", keywords[key]);
	selector->values[key] = value;
	return 0;
}

int selector_add(struct selector *selector, const char *keyword, char *value)
{
	int key = find_keyword(keyword);
	const char *expected, *lines;

	if (key < 0)
		return fail("'%s' is not a selector"
			    CURE("expected file, line, func, module, name or kind"),
			    keyword);
	if (!value)
		return fail("the selector '%s' needs a value after it", keyword);
	expected = glob_unquote(value);
	lines = key == SELECT_FILE && !expected ? glob_cut_lines(value) : NULL;
	/* selector_compile() says more about these two. */
	if (!expected && key != SELECT_LINE && key != SELECT_KIND)
		expected = glob_tidy(value, key);
	if (expected)
		return fail("bad %s '%s'" CURE("expected %s"), keywords[key], value, expected);
	return set_value(selector, key, value) ?:
	       lines ? set_value(selector, SELECT_LINE, lines) : 0;
}

static bool parse_lines(struct selector *selector, const char *text)
{
	text = scan_u64(text, &selector->first_line);
	selector->last_line = selector->first_line;
	if (text && *text == '-')
		text = scan_u64(text + 1, &selector->last_line);
	return text && !*text && selector->first_line <= selector->last_line;
}

bool kind_matches(const char *glob, const char *kind)
{
	return fnmatch(glob, kind, FNM_CASEFOLD) == 0;
}

u64 kinds_matching(const char *glob)
{
	u64 kinds = 0;

	for (int i = 0; kind_names[i]; i++)
		kinds |= kind_matches(glob, kind_names[i]) ? KIND_BIT(i) : 0;
	return kinds;
}

static int refuse_kind(const char *glob)
{
	struct strbuf known = {};

	for (const char *const *kind = kind_names; *kind; kind++)
		strbuf_printf(&known, "%s%s", !known.len ? "" : kind[1] ? ", " : " or ", *kind);
	set_failure("no kind matches '%s'; expected %s", glob, known.data);
	strbuf_release(&known);
	return -1;
}

int selector_compile(struct selector *selector)
{
	const char *lines = selector->values[SELECT_LINE], *glob = selector->values[SELECT_KIND];

	if (lines && !parse_lines(selector, lines))
		return fail("bad line '%s'; expected N or N-M", lines);
	return glob && !kinds_matching(glob) ? refuse_kind(glob) : 0;
}

int selector_parse(struct selector *selector, char *text)
{
	char *rest, *keyword;

	for (; (keyword = strtok_r(text, " \t", &rest)); text = NULL)
		if (selector_add(selector, keyword, strtok_r(NULL, " \t", &rest)))
			return -1;
	return selector_compile(selector);
}

bool selector_is_empty(const struct selector *selector)
{
	for (int key = 0; key < NR_SELECTORS; key++)
		if (selector->values[key])
			return false;
	return true;
}

static void decode(struct strbuf *out, const char *text, enum selector_key key)
{
	bool in_brackets = false;

	text_decode(out, text, DECODE_BYTES);
	for (size_t i = 0; key == SELECT_MODULE && i < out->len; i++) {
		if (out->data[i] == '[' || out->data[i] == ']')
			in_brackets = out->data[i] == '[';
		else if (out->data[i] == '-' && !in_brackets)
			out->data[i] = '_';
	}
}

static bool matches(const struct selector *selector, enum selector_key key, const char *text)
{
	struct strbuf glob = {}, plain = {};
	bool match;

	if (!text)
		return false;
	decode(&glob, selector->values[key], key);
	decode(&plain, text, key);
	match = fnmatch(strbuf_text(&glob), strbuf_text(&plain), FNM_NOESCAPE) == 0;
	strbuf_release(&glob);
	strbuf_release(&plain);
	return match;
}

static bool stack_matches(const struct selector *selector, enum selector_key key,
			  const char *stack)
{
	struct strbuf word = {};
	struct frame frame;
	bool match = false;

	while (!match && next_frame(&stack, &frame)) {
		strbuf_reset(&word);
		if (key == SELECT_FUNC)
			strbuf_add(&word, frame.symbol, frame.symbol_len);
		else if (frame.module)
			strbuf_add(&word, frame.module, frame.module_len);
		if (!word.len)
			continue;
		match = matches(selector, key, word.data);
		/* The compiler's foo.isra.0 is the source's foo. */
		*strchrnul(word.data, '.') = '\0';
		match = match || matches(selector, key, word.data);
	}
	strbuf_release(&word);
	return match;
}

static bool key_matches(const struct selector *selector, enum selector_key key,
			const struct callsite *at, const char *stack)
{
	const char *file = at->file ?: callsite_program(at), *slash;

	switch (key) {
	case SELECT_FILE:
		slash = strrchr(or_empty(file), '/');
		return matches(selector, key, file) || (slash && matches(selector, key, slash + 1));
	case SELECT_LINE:
		return at->file && at->line >= selector->first_line &&
		       at->line <= selector->last_line;
	case SELECT_NAME:
		return matches(selector, key,
			       at->name ?: after_prefix(or_empty(at->site), "name:"));
	case SELECT_KIND:
		return kind_matches(selector->values[key], at->kind);
	default:
		return matches(selector, key, key == SELECT_FUNC ? at->func : at->module) ||
		       (callsite_has_symbols(at) && stack_matches(selector, key, at->site)) ||
		       stack_matches(selector, key, at->via) || stack_matches(selector, key, stack);
	}
}

static bool all_match(const struct selector *selector, const struct callsite *at,
		      const char *stack)
{
	for (int key = 0; key < NR_SELECTORS; key++)
		if (selector->values[key] && !key_matches(selector, key, at, stack))
			return false;
	return true;
}

bool selector_matches(const struct selector *selector, const struct callsite *at)
{
	return all_match(selector, at, NULL);
}

bool outlier_matches(const struct selector *selector, const struct outlier *outlier)
{
	return all_match(selector, &outlier->at, outlier->stack);
}

bool outlier_has_label(const struct outlier *outlier, const char *label)
{
	struct strbuf bytes = {}, shown = {};
	bool match;

	if (!label || !outlier->label)
		return !label;
	text_decode(&bytes, outlier->label, DECODE_BYTES);
	text_decode(&shown, outlier->label, DECODE_PRINTABLE);
	match = !strncmp(label, strbuf_text(&bytes), LABEL_KEPT) ||
		streq(label, strbuf_text(&shown));
	strbuf_release(&bytes);
	strbuf_release(&shown);
	return match;
}

/* One argument stays one word, and cannot start a second command. */
void control_word(struct strbuf *out, const char *word)
{
	text_escape(out, word, strlen(word), " ;#");
	strbuf_putc(out, ' ');
}

void selector_format(struct strbuf *out, const struct selector *selector)
{
	for (int key = 0; key < NR_SELECTORS; key++) {
		const char *value = selector->values[key];

		if (!value)
			continue;
		control_word(out, keywords[key]);
		/* A quote that is still here belongs to the value. */
		text_escape(out, value, strlen(value), " ;#'\"`");
		strbuf_putc(out, ' ');
	}
}
