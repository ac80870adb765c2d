// SPDX-License-Identifier: GPL-2.0
/*
 * A glob that cannot match is worse than an error, since nobody notices. So what has
 * one meaning is rewritten, and the rest is refused. The tool's model/glob.c agrees.
 */
#include <linux/ctype.h>
#include <linux/kallsyms.h>
#include <linux/string_helpers.h>

#include "words.h"

#define LINE_ENDS	"\r\n"
#define QUOTES		"'\""

/* In UTF-8: no-break, narrow no-break, thin and zero-width spaces, and the byte order mark. */
static const char *const blanks[] = {
	" ", "\t", "\v", "\f", "\302\240", "\342\200\257", "\342\200\211", "\342\200\213",
	"\357\273\277", NULL
};

/* What word processors and markup put in place of a quote. */
static const char *const false_quotes[] = {
	"`", "\302\253", "\302\264", "\302\273", "\342\200\230", "\342\200\231",
	"\342\200\232", "\342\200\234", "\342\200\235", "\342\200\236", NULL
};

/* Returns the length of the one that @s starts with, or 0. */
static size_t has_one_of(const char *s, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (strstarts(s, *prefixes))
			return strlen(*prefixes);
	return 0;
}

static char *skip_blanks(char *s)
{
	size_t len;

	while ((len = has_one_of(s, blanks)))
		s += len;
	return s;
}

static bool is_quote(char c)
{
	return c && strchr(QUOTES, c);
}

static bool ends_command(char c)
{
	return !c || strchr(";#" LINE_ENDS, c);
}

/* Only a word's first character opens a quotation, so that "can't" is plain text. */
static char *skip_word(char *s)
{
	char *close = is_quote(*s) ? strnchr(s + 1, strcspn(s + 1, LINE_ENDS), *s) : NULL;

	for (s = close ?: s; !ends_command(*s) && !has_one_of(s, blanks); s++)
		;
	return s;
}

char *tstat_cut_command(char **text)
{
	char *command = *text, *end = command, *next;

	if (!command)
		return NULL;
	while (!ends_command(*end))
		end = skip_word(skip_blanks(end));
	next = *end == '#' ? end + strcspn(end, LINE_ENDS) : end;
	*text = *next ? next + 1 : NULL;
	*end = '\0';
	return command;
}

char *tstat_cut_word(char **command)
{
	char *word = skip_blanks(*command), *end = skip_word(word);

	*command = skip_blanks(end);
	*end = '\0';
	return *word ? word : NULL;
}

static bool is_octal_escape(const char *s)
{
	return s[1] >= '0' && s[1] <= '3' && isodigit(s[2]) && isodigit(s[3]) &&
	       !strstarts(s, "\\000");
}

/* systemd's \x2d is no escape to us: those four characters are in the cgroup's name. */
static bool is_systemd_escape(const char *s)
{
	return s[1] == 'x' && isxdigit(s[2]) && isxdigit(s[3]);
}

/* Takes off the quotes and the escapes. */
const char *tstat_decode_value(char *word)
{
	size_t len = strlen(word);
	const char *s;

	if (has_one_of(word, false_quotes))
		return "plain quotes, ' or \", or none";
	if (is_quote(*word)) {
		if (strchr(word + 1, *word) != word + len - 1)
			return "a closing quote at the end of the value";
		memmove(word, word + 1, len - 2);
		word[len - 2] = '\0';
	}
	if (!strcmp(word, "\\000"))
		*word = '\0';
	for (s = word; (s = strchr(s, '\\')); s++)
		if (!is_octal_escape(s) && !is_systemd_escape(s))
			return "octal digits from 001 to 377 after a backslash";

	string_unescape_inplace(word, UNESCAPE_OCTAL);
	return NULL;
}

void tstat_encode_value(struct seq_buf *out, const char *value)
{
	if (is_quote(*value) || *value == '`') {
		seq_buf_printf(out, "\\%03o", *value++);
		if (!*value)
			return;
	}
	tstat_put_word(out, value);
}

/* Returns the ']' if a class starts at @s, as glob_match() reads it. */
static char *class_end(char *s)
{
	if (*s++ != '[')
		return NULL;
	s += *s == '!' || *s == '^';
	return *s ? strchr(s + 1, ']') : NULL;
}

static void cut_suffix(char *s, const char *suffix)
{
	size_t len = strlen(s), cut = strlen(suffix);

	if (len > cut && !strcmp(s + len - cut, suffix))
		s[len - cut] = '\0';
}

static void cut_module_suffix(char *s)
{
	cut_suffix(s, ".ko");
	cut_suffix(s, ".ko.gz");
	cut_suffix(s, ".ko.xz");
	cut_suffix(s, ".ko.zst");
}

static bool is_in_name(char c, const char *others)
{
	return (isascii(c) && isalnum(c)) || strchr(others, c);
}

/* Of a character outside brackets. A site's name is any text. */
static const char *check_character(char c, char next, enum tstat_glob which)
{
	if (which == TSTAT_GLOB_NAME)
		return NULL;
	if (strchr(",|{}", c))
		return "one glob, not a list; write a rule for each";
	if (which == TSTAT_GLOB_FUNC && !is_in_name(c, "_.$*?"))
		return "a function's name or a glob, such as vfs_*, with no module or offset";
	if (which == TSTAT_GLOB_MODULE && (!is_in_name(c, "_.+*?") || (c == '.' && next == '*')))
		return "a module's name as lsmod prints it, a program's, or a glob";
	if (which == TSTAT_GLOB_FILE && strchr(":" QUOTES, c))
		return "a file's path or a glob, and perhaps :LINE";
	return NULL;
}

/* The result is its own tidy form, so a rule reads back as it is. */
const char *tstat_tidy_glob(char *glob, enum tstat_glob which)
{
	const char *expected = NULL;
	char *c, *end;

	if (which == TSTAT_GLOB_FUNC)
		cut_suffix(glob, "()");
	if (which == TSTAT_GLOB_MODULE)
		cut_module_suffix(glob);
	while (which == TSTAT_GLOB_FILE && strstarts(glob, "./"))
		memmove(glob, glob + 2, strlen(glob + 2) + 1);

	if (!*glob && which != TSTAT_GLOB_NAME)
		return "a glob that is not empty";
	if (which == TSTAT_GLOB_FILE && !*kbasename(glob))
		return "a file; for all in a folder, add *";
	end = class_end(glob);
	if (which == TSTAT_GLOB_MODULE && end && !end[1])
		return "a module's name without the brackets";

	for (c = glob; *c && !expected; c = (end ?: c) + 1) {
		end = class_end(c);
		if (!end && *c == '-' && which == TSTAT_GLOB_MODULE)
			*c = '_';
		if (!end)
			expected = check_character(*c, c[1], which);
		else if (end[-1] == ':' && strnchr(c + 1, end - c, '['))
			expected = "a range such as [0-9], not a named class";
		else if (c[1] == '^')
			c[1] = '!';
	}
	return expected;
}

static bool is_name(const char *s, const char *others)
{
	const char *start = s;

	while (*s && is_in_name(*s, others))
		s++;
	return s > start && !*s;
}

const char *tstat_tidy_target(char *target)
{
	static const char expected[] = "one function, as FUNC or MODULE:FUNC, and no glob";
	char *func = strchr(target, ':');
	bool good = true;
	size_t len;

	if (*target == '/')
		return func && func[1] && func[-1] != '/' ? NULL :
		       "/PATH:FUNC or /PATH:PROVIDER:START..END";
	if (func) {
		*func++ = '\0';
		cut_module_suffix(target);
		strreplace(target, '-', '_');
		good = is_name(target, "_");
		len = strlen(target);
		target[len++] = ':';
		func = memmove(target + len, func, strlen(func) + 1);
	} else {
		func = target;
	}
	cut_suffix(func, "()");
	return good && is_name(func, "_.$") && strlen(target) < KSYM_SYMBOL_LEN ? NULL : expected;
}
