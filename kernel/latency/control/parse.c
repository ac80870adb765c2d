// SPDX-License-Identifier: GPL-2.0
/* The grammar of /proc/latency/control: from text to commands, and back. */
#include <linux/ctype.h>
#include <linux/glob.h>
#include <linux/kallsyms.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>
#include <linux/threads.h>
#include <linux/time64.h>

#include "../core/kind.h"
#include "parse.h"

#define BLANKS		" \t\r\v\f"
#define WORD_SHOWN	64

struct parser {
	char *rest;		/* of the command */
	char *word;		/* the current one, or NULL at the end */
	const char *previous;
	struct tstat_text *error;
};

struct unit {
	const char *name;
	u32 size;
};

static const struct unit time_units[] = {
	{ "s", NSEC_PER_SEC }, { "ms", NSEC_PER_MSEC }, { "us", NSEC_PER_USEC }, { "ns", 1 }, { }
};

static const struct unit size_units[] = {
	{ "", 1 }, { "B", 1 },
	{ "K", SZ_1K }, { "KB", SZ_1K }, { "KiB", SZ_1K },
	{ "M", SZ_1M }, { "MB", SZ_1M }, { "MiB", SZ_1M },
	{ "G", SZ_1G }, { "GB", SZ_1G }, { "GiB", SZ_1G }, { }
};

static const char *const glob_names[TSTAT_NR_GLOBS] = {
	[TSTAT_GLOB_FILE] = "file",
	[TSTAT_GLOB_FUNC] = "func",
	[TSTAT_GLOB_MODULE] = "module",
	[TSTAT_GLOB_NAME] = "name",
	[TSTAT_GLOB_KIND] = "kind",
};

static void advance(struct parser *p)
{
	p->previous = p->word;
	do {
		p->word = strsep(&p->rest, BLANKS);
	} while (p->word && !*p->word);
}

/* Steps over the current word if it is @keyword. */
static bool accept(struct parser *p, const char *keyword)
{
	if (!p->word || strcasecmp(p->word, keyword))
		return false;
	advance(p);
	return true;
}

static int syntax_error(struct parser *p, const char *what)
{
	char shown[WORD_SHOWN];

	strscpy(shown, p->word ?: p->previous, sizeof(shown));
	tstat_puts(p->error, p->word ? "at '" : "after '");
	tstat_put_escaped(p->error, shown);
	tstat_printf(p->error, "': expected %s", what);
	return -EINVAL;
}

static bool is_escape(const char *s)
{
	return s[0] == '\\' && s[1] >= '0' && s[1] <= '3' && isodigit(s[2]) && isodigit(s[3]);
}

/* Decodes the current word in place, as a value. */
static int decode(struct parser *p, const char *what)
{
	const char *s;

	if (!p->word)
		return syntax_error(p, what);
	if (!strcmp(p->word, "\\000")) {
		p->word[0] = '\0';
		return 0;
	}
	for (s = p->word; (s = strchr(s, '\\')); s++)
		if (!is_escape(s) || strstarts(s, "\\000"))
			return syntax_error(p, "octal digits from 001 to 377 after a backslash");

	string_unescape_inplace(p->word, UNESCAPE_OCTAL);
	return 0;
}

/* Reads decimal digits, and nothing else that kstrtou64() would take. */
static bool scan_digits(const char **s, u64 *value)
{
	const char *start = *s;

	for (*value = 0; isdigit(**s); (*s)++)
		if (check_mul_overflow(*value, 10ULL, value) ||
		    check_add_overflow(*value, (u64)**s - '0', value))
			return false;
	return *s != start;
}

static int parse_number(struct parser *p, u64 least, u64 most, u64 *value, const char *what)
{
	int err = decode(p, what);
	const char *s = p->word;

	if (err)
		return err;
	if (!scan_digits(&s, value) || *s || *value < least || *value > most)
		return syntax_error(p, what);
	advance(p);
	return 0;
}

/* Reads "10ms" or "1.5s". What is finer than the least unit is cut off. */
static bool scan_quantity(const char *s, const struct unit *unit, u64 *value)
{
	u32 fraction = 0, scale = 1;

	if (!scan_digits(&s, value))
		return false;
	if (*s == '.' && isdigit(s[1])) {
		for (s++; isdigit(*s); s++) {
			if (scale == NSEC_PER_SEC)
				continue;
			fraction = fraction * 10 + *s - '0';
			scale *= 10;
		}
	}
	while (unit->name && strcasecmp(s, unit->name))
		unit++;
	return unit->name && !check_mul_overflow(*value, (u64)unit->size, value) &&
	       !check_add_overflow(*value, div_u64((u64)fraction * unit->size, scale), value);
}

static int parse_quantity(struct parser *p, const struct unit *units, u64 most, u64 *value,
			  const char *what)
{
	int err = decode(p, what);

	if (err)
		return err;
	if (!scan_quantity(p->word, units, value) || *value > most)
		return syntax_error(p, what);
	advance(p);
	return 0;
}

static int parse_lines(struct parser *p, struct tstat_selector *selector)
{
	static const char what[] = "a line number or a rising range, such as 88 or 80-99";
	int err = decode(p, what);
	const char *s = p->word;
	u64 first, last;

	if (err)
		return err;
	if (!scan_digits(&s, &first))
		return syntax_error(p, what);
	last = first;
	if (*s == '-') {
		s++;
		if (!scan_digits(&s, &last))
			return syntax_error(p, what);
	}
	if (*s || !last || first > last || last > U32_MAX)
		return syntax_error(p, what);

	selector->first_line = max(first, 1ULL);
	selector->last_line = last;
	advance(p);
	return 0;
}

/* Module names have '_' for '-'. In a bracket, '-' makes a range. */
static void fold_dashes(char *glob)
{
	bool in_bracket = false;

	for (; *glob; glob++) {
		if (*glob == '[' || *glob == ']')
			in_bracket = *glob == '[';
		else if (*glob == '-' && !in_bracket)
			*glob = '_';
	}
}

static unsigned long match_kinds(char *glob)
{
	unsigned long kinds = 0;
	struct tstat_kind *kind;
	char *c;

	for (c = glob; *c; c++)
		*c = tolower(*c);
	for_each_kind(kind)
		if (glob_match(glob, kind->name))
			kinds |= BIT(kind->index);
	return kinds;
}

static int unknown_kind(struct parser *p)
{
	int err = syntax_error(p, "a kind:");
	struct tstat_kind *kind;

	for_each_kind(kind)
		tstat_printf(p->error, " %s", kind->name);
	return err;
}

static int parse_glob(struct parser *p, struct tstat_selector *selector, enum tstat_glob which)
{
	int err = decode(p, "a glob");
	char *glob;

	if (err)
		return err;
	glob = kstrdup(p->word, GFP_KERNEL);
	if (!glob)
		return -ENOMEM;
	selector->globs[which] = glob;

	if (which == TSTAT_GLOB_MODULE)
		fold_dashes(glob);
	if (which == TSTAT_GLOB_KIND)
		selector->kinds = match_kinds(glob);
	if (!selector->kinds)
		return unknown_kind(p);
	advance(p);
	return 0;
}

/* Returns how many there were. */
static int parse_selectors(struct parser *p, struct tstat_selector *selector)
{
	int count, which, err;

	selector->kinds = ULONG_MAX;
	for (count = 0; p->word; count++) {
		bool is_line = !strcasecmp(p->word, "line");

		for (which = 0; which < TSTAT_NR_GLOBS; which++)
			if (!strcasecmp(p->word, glob_names[which]))
				break;
		if (!is_line && which == TSTAT_NR_GLOBS)
			break;
		if (is_line ? selector->last_line : !!selector->globs[which])
			return syntax_error(p, "each selector at most once");

		advance(p);
		err = is_line ? parse_lines(p, selector) : parse_glob(p, selector, which);
		if (err)
			return err;
	}
	return count;
}

static int parse_cpus(struct parser *p, struct tstat_rule *rule)
{
	static const char what[] = "a list of this machine's CPUs, such as 0-3,8";
	int err = decode(p, what);
	struct cpumask *cpus;

	if (err)
		return err;
	cpus = kzalloc(cpumask_size(), GFP_KERNEL);
	if (!cpus)
		return -ENOMEM;
	rule->value.cpus = cpus;
	if (p->word[strspn(p->word, "0123456789,-")] || cpulist_parse(p->word, cpus) ||
	    cpumask_empty(cpus) || !cpumask_subset(cpus, cpu_possible_mask))
		return syntax_error(p, what);
	advance(p);
	return 0;
}

/* People leave out the first slash, or paste the path under the usual mount. */
static int parse_cgroup_path(struct parser *p, struct tstat_rule *rule)
{
	static const char mount[] = "/sys/fs/cgroup";
	int err = decode(p, "a cgroup's path");
	const char *path = p->word;

	if (err)
		return err;
	if (strstarts(path, mount) && strchr("/", path[strlen(mount)]))
		path += strlen(mount);
	rule->value.path = kasprintf(GFP_KERNEL, "/%s", path);
	if (!rule->value.path)
		return -ENOMEM;
	tstat_tidy_path(rule->value.path);
	advance(p);
	return 0;
}

static int parse_split(struct parser *p, struct tstat_value *split)
{
	u64 depth = TSTAT_OWN_CGROUP;
	int err = 0;

	if (accept(p, "cpu"))
		split->by = TSTAT_BY_CPU;
	else if (accept(p, "task"))
		split->by = TSTAT_BY_TASK;
	else if (accept(p, "comm"))
		split->by = TSTAT_BY_COMM;
	else if (accept(p, "cgroup"))
		split->by = TSTAT_BY_CGROUP;
	else if (accept(p, "blame"))
		split->by = accept(p, "cgroup") ? TSTAT_BY_BLAME_CGROUP : TSTAT_BY_BLAME;
	else
		return syntax_error(p, "cpu, task, comm, cgroup, blame or off");

	if (p->word && tstat_is_by_cgroup(split))
		err = parse_number(p, 0, INT_MAX, &depth, "a depth, or nothing more");
	split->depth = depth;
	return err;
}

static int parse_target(struct parser *p, struct tstat_rule *rule)
{
	static const char what[] = "a function, as FUNC or MODULE:FUNC";
	int err = decode(p, what);
	char *c;

	if (err)
		return err;
	if (!*p->word || strlen(p->word) >= KSYM_SYMBOL_LEN)
		return syntax_error(p, what);
	rule->target = kstrdup(p->word, GFP_KERNEL);
	if (!rule->target)
		return -ENOMEM;
	for (c = rule->target; strchr(c, ':'); c++)
		if (*c == '-')
			*c = '_';
	advance(p);
	return 0;
}

static int parse_filter(struct parser *p, struct tstat_rule *rule)
{
	u64 pid = 0;
	int err;

	if (accept(p, "cpu")) {
		rule->value.by = TSTAT_BY_CPU;
		return parse_cpus(p, rule);
	}
	if (accept(p, "cgroup")) {
		rule->value.by = TSTAT_BY_CGROUP;
		return parse_cgroup_path(p, rule);
	}
	if (!accept(p, "pid"))
		return syntax_error(p, "pid, cgroup, cpu or off");

	rule->value.by = TSTAT_BY_TASK;
	err = parse_number(p, 1, PID_MAX_LIMIT, &pid, "a pid");
	rule->value.pid = pid;
	return err;
}

static const char *const action_names[] = {
	[TSTAT_ON] = "on",
	[TSTAT_THRESHOLD] = "threshold",
	[TSTAT_SPLIT] = "split",
	[TSTAT_FILTER] = "filter",
	[TSTAT_FORGET] = "forget",
	[TSTAT_RESET] = "reset",
	[TSTAT_ENABLE] = "enable",
	[TSTAT_DISABLE] = "disable",
	[TSTAT_DEFAULTS] = "defaults",
	[TSTAT_LIMIT] = "limit",
	[TSTAT_PROBE] = "probe",
	[TSTAT_UNPROBE] = "unprobe",
	[TSTAT_HOLD] = "hold",
};

#define SELECTOR_WORDS	"file, line, func, module, name, kind, "
#define SETTING_WORDS	"on, off, threshold, split, filter, "
#define ROW_WORDS	(SELECTOR_WORDS SETTING_WORDS "forget or reset")
#define SWITCH_WORDS	"enable, disable, defaults, limit, probe, unprobe or hold"
#define ALL_WORDS	(SELECTOR_WORDS SETTING_WORDS "forget, reset, " SWITCH_WORDS)

static int parse_action(struct parser *p, struct tstat_rule *rule, bool has_selectors)
{
	unsigned int nr_actions = has_selectors ? TSTAT_ENABLE : ARRAY_SIZE(action_names);

	rule->action = TSTAT_ON;
	rule->off = accept(p, "off");
	if (rule->off)
		return 0;

	while (!accept(p, action_names[rule->action]))
		if (++rule->action == nr_actions)
			return syntax_error(p, has_selectors ? ROW_WORDS : ALL_WORDS);

	if (rule->action > TSTAT_ON && rule->action < TSTAT_NR_SETTINGS && accept(p, "off")) {
		rule->off = true;
		return 0;
	}

	switch (rule->action) {
	case TSTAT_THRESHOLD:
		return parse_quantity(p, time_units, S64_MAX, &rule->value.ns,
				      "a duration with its unit (ns, us, ms or s), such as 10ms, or off");
	case TSTAT_SPLIT:
		return parse_split(p, &rule->value);
	case TSTAT_FILTER:
		return parse_filter(p, rule);
	case TSTAT_PROBE:
	case TSTAT_UNPROBE:
		return parse_target(p, rule);
	case TSTAT_LIMIT:
		if (!accept(p, "memory"))
			return syntax_error(p, "memory");
		return parse_quantity(p, size_units, LONG_MAX, &rule->bytes,
				      "a size in bytes or with K, M or G, such as 64M");
	}
	return 0;
}

static int parse_command(char *text, struct list_head *commands, struct tstat_text *error)
{
	struct parser p = { .rest = text, .error = error };
	struct tstat_rule *rule;
	int selectors, err;

	advance(&p);
	if (!p.word)
		return 0;

	rule = kzalloc(sizeof(*rule), GFP_KERNEL);
	if (!rule)
		return -ENOMEM;
	kref_init(&rule->users);
	list_add_tail(&rule->link, commands);

	selectors = parse_selectors(&p, &rule->selector);
	if (selectors < 0)
		return selectors;
	err = parse_action(&p, rule, selectors);
	if (!err && p.word)
		return syntax_error(&p, "the end of the command; separate commands with ';'");
	return err;
}

/*
 * Parses the @len bytes before @input's NUL, and destroys them. The caller puts
 * @commands, also on failure. -EINVAL comes with its reason in @error.
 */
int tstat_parse(char *input, size_t len, struct list_head *commands, struct tstat_text *error)
{
	char *line, *command;
	int err;

	if (strlen(input) != len) {
		tstat_printf(error, "at byte %zu: expected text, not a NUL", strlen(input));
		return -EINVAL;
	}
	input += str_has_prefix(input, "\xef\xbb\xbf");

	while ((line = strsep(&input, "\n"))) {
		*strchrnul(line, '#') = '\0';
		while ((command = strsep(&line, ";"))) {
			err = parse_command(command, commands, error);
			if (err)
				return err;
		}
	}
	return 0;
}

static void put_selector(struct tstat_text *out, const struct tstat_selector *selector)
{
	int which;

	for (which = 0; which < TSTAT_NR_GLOBS; which++) {
		if (selector->globs[which]) {
			tstat_printf(out, "%s ", glob_names[which]);
			tstat_put_word(out, selector->globs[which]);
			tstat_puts(out, " ");
		}
		if (which != TSTAT_GLOB_FILE || !selector->last_line)
			continue;
		tstat_printf(out, "line %u", selector->first_line);
		if (selector->last_line != selector->first_line)
			tstat_printf(out, "-%u", selector->last_line);
		tstat_puts(out, " ");
	}
}

static void put_duration(struct tstat_text *out, u64 ns)
{
	const struct unit *unit;
	u64 count;
	u32 rest;

	for (unit = time_units; ; unit++) {
		count = div_u64_rem(ns, unit->size, &rest);
		if (!rest)
			break;
	}
	tstat_printf(out, "%llu%s", count, unit->name);
}

/* The value of a split or filter, with @separator between its words. */
void tstat_put_value(struct tstat_text *out, const struct tstat_rule *rule, char separator)
{
	static const char *const split_names[] = {
		[TSTAT_BY_CPU] = "cpu",
		[TSTAT_BY_TASK] = "task",
		[TSTAT_BY_CGROUP] = "cgroup",
		[TSTAT_BY_COMM] = "comm",
		[TSTAT_BY_BLAME] = "blame",
		[TSTAT_BY_BLAME_CGROUP] = "blame",
	};
	const struct tstat_value *value = &rule->value;

	if (rule->action == TSTAT_SPLIT) {
		tstat_puts(out, split_names[value->by]);
		if (value->by == TSTAT_BY_BLAME_CGROUP)
			tstat_printf(out, "%ccgroup", separator);
		if (value->depth != TSTAT_OWN_CGROUP)
			tstat_printf(out, "%c%u", separator, value->depth);
	} else if (value->by == TSTAT_BY_CPU) {
		tstat_printf(out, "cpu%c%*pbl", separator, cpumask_pr_args(value->cpus));
	} else if (value->by == TSTAT_BY_TASK) {
		tstat_printf(out, "pid%c%d", separator, value->pid);
	} else {
		tstat_printf(out, "cgroup%c", separator);
		tstat_put_word(out, value->path);
	}
}

/* Writes a command that tstat_parse() turns into the same rule. */
void tstat_put_rule(struct tstat_text *out, const struct tstat_rule *rule)
{
	put_selector(out, &rule->selector);
	if (rule->action == TSTAT_ON) {
		tstat_puts(out, rule->off ? "off" : "on");
		return;
	}

	tstat_printf(out, "%s ", action_names[rule->action]);
	if (rule->off)
		tstat_puts(out, "off");
	else if (rule->target)
		tstat_put_word(out, rule->target);
	else if (rule->action == TSTAT_THRESHOLD)
		put_duration(out, rule->value.ns);
	else
		tstat_put_value(out, rule, ' ');
}
