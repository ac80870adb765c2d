// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "model/glob.h"
#include "util/text.h"

#define QUOTES "'\""

/* What word processors and markup put in place of a quote. */
static const char *const false_quotes[] = {
	"`", "\u00ab", "\u00b4", "\u00bb", "\u2018", "\u2019", "\u201a", "\u201c", "\u201d",
	"\u201e"
};

/* A shell does not split words at these. */
static const char *const unseen[] = { "\u00a0", "\u202f", "\u2009", "\u200b", "\ufeff" };

static const char *const module_suffixes[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };

static void cut_prefixes(char *text, const char *prefix)
{
	const char *rest;

	while ((rest = after_prefix(text, prefix)))
		memmove(text, rest, strlen(rest) + 1);
}

static void cut_suffix(char *text, const char *suffix)
{
	size_t len = strlen(text), cut = strlen(suffix);

	if (len > cut && streq(text + len - cut, suffix))
		text[len - cut] = '\0';
}

const char *glob_unquote(char *text)
{
	size_t len;

	for (size_t i = 0; i < ARRAY_SIZE(unseen); i++) {
		cut_prefixes(text, unseen[i]);
		cut_suffix(text, unseen[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(false_quotes); i++)
		if (after_prefix(text, false_quotes[i]))
			return "plain quotes, ' or \", or none";
	if (!*text || !strchr(QUOTES, *text))
		return NULL;
	len = strlen(text);
	if (strchr(text + 1, *text) != text + len - 1)
		return "a closing quote at the end of the value";
	memmove(text, text + 1, len - 2);
	text[len - 2] = '\0';
	return NULL;
}

char *glob_cut_lines(char *file)
{
	char *colon = strrchr(file, ':');

	if (!colon || colon[1 + strspn(colon + 1, "0123456789-")])
		return NULL;
	*colon = '\0';
	return colon + 1;
}

/* Returns the ']' if a class starts at @text. */
static const char *class_end(const char *text)
{
	if (*text++ != '[')
		return NULL;
	text += *text == '!' || *text == '^';
	return *text ? strchr(text + 1, ']') : NULL;
}

static bool is_in_name(char c, const char *others)
{
	return (isascii(c) && isalnum(c)) || strchr(others, c);
}

/* Of a character outside brackets. A site's name is any text. */
static const char *check_character(char c, char next, enum selector_key key)
{
	if (key == SELECT_NAME)
		return NULL;
	if (strchr(",|{}", c))
		return "one glob, not a list";
	if (key == SELECT_FUNC && !is_in_name(c, "_.$*?"))
		return "a function's name or a glob, such as vfs_*, with no module or offset";
	if (key == SELECT_MODULE && (!is_in_name(c, "_-.+*?") || (c == '.' && next == '*')))
		return "a module's name as lsmod prints it, a program's, or a glob";
	if (key == SELECT_FILE && strchr(":" QUOTES, c))
		return "a file's path or a glob, and perhaps :LINE";
	return NULL;
}

static const char *check(const char *glob, enum selector_key key)
{
	const char *end = class_end(glob), *expected = NULL;

	if (!*glob)
		return key == SELECT_NAME ? NULL : "a glob that is not empty";
	if (key == SELECT_FILE && glob[strlen(glob) - 1] == '/')
		return "a file; for all in a folder, add *";
	if (key == SELECT_MODULE && end && !end[1])
		return "a module's name without the brackets";
	for (const char *c = glob; *c && !expected; c = (end ?: c) + 1) {
		end = class_end(c);
		if (!end)
			expected = check_character(*c, c[1], key);
		else if (end[-1] == ':' && memchr(c + 1, '[', end - c))
			expected = "a range such as [0-9], not a named class";
	}
	return expected;
}

const char *glob_tidy(char *glob, enum selector_key key)
{
	struct strbuf plain = {};
	const char *expected;

	if (key == SELECT_FUNC)
		cut_suffix(glob, "()");
	for (size_t i = 0; key == SELECT_MODULE && i < ARRAY_SIZE(module_suffixes); i++)
		cut_suffix(glob, module_suffixes[i]);
	if (key == SELECT_FILE)
		cut_prefixes(glob, "./");
	text_decode(&plain, glob, DECODE_BYTES);
	expected = check(strbuf_text(&plain), key);
	strbuf_release(&plain);
	return expected;
}
