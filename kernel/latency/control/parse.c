// SPDX-License-Identifier: GPL-2.0
/* The grammar of /proc/latency/control: from text to commands, and back. */
#include <linux/ctype.h>
#include <linux/glob.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/threads.h>
#include <linux/time64.h>

#include "../core/kind.h"
#include "later.h"
#include "parse.h"
#include "words.h"

#define WORD_SHOWN	64

struct parser {
	char *rest;		/* of the command */
	char *word;		/* the current one, or NULL at the end */
	const char *previous;
	bool at_start;
	struct seq_buf *error;
};

struct unit {
	const char *name;
	u64 size;
};

/* Rules read back in the first four. A bare "m" is too close to "ms" to mean minutes. */
static const struct unit time_units[] = {
	{ "s", NSEC_PER_SEC }, { "ms", NSEC_PER_MSEC }, { "us", NSEC_PER_USEC }, { "ns", 1 },
	{ "sec", NSEC_PER_SEC }, { "msec", NSEC_PER_MSEC }, { "usec", NSEC_PER_USEC },
	{ "nsec", 1 }, { "\302\265s", NSEC_PER_USEC }, { "\316\274s", NSEC_PER_USEC },
	{ "min", 60ULL * NSEC_PER_SEC }, { "h", 3600ULL * NSEC_PER_SEC }, { }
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
	p->word = tstat_cut_word(&p->rest);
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
	seq_buf_puts(p->error, p->word ? "at '" : "after '");
	tstat_put_escaped(p->error, shown);
	seq_buf_printf(p->error, "': expected %s", what);
	return -EINVAL;
}

/* Decodes the current word in place, as a value. */
static int decode(struct parser *p, const char *what)
{
	const char *expected = p->word ? tstat_decode_value(p->word) : what;

	return expected ? syntax_error(p, expected) : 0;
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

/* Returns the billionths in ".25", if that is what follows. */
static u32 scan_fraction(const char **s)
{
	u32 fraction = 0, scale = NSEC_PER_SEC;

	if (**s != '.' || !isdigit((*s)[1]))
		return 0;
	for ((*s)++; isdigit(**s); (*s)++) {
		scale /= 10;
		fraction += scale * (**s - '0');
	}
	return fraction;
}

/* Reads "10ms" or "1.5 s". What is finer than the least unit is cut off. */
static int parse_quantity(struct parser *p, const struct unit *unit, u64 most, u64 *value,
			  const char *what)
{
	int err = decode(p, what);
	const char *s = p->word;
	u32 fraction;

	if (err)
		return err;
	if (!scan_digits(&s, value))
		return syntax_error(p, what);
	fraction = scan_fraction(&s);
	if (!*s && *p->rest) {
		advance(p);
		s = p->word;
	}
	while (unit->name && strcasecmp(s + strspn(s, " "), unit->name))
		unit++;
	if (!unit->name || check_mul_overflow(*value, unit->size, value) ||
	    check_add_overflow(*value, mul_u64_u32_div(unit->size, fraction, NSEC_PER_SEC),
			       value) || *value > most)
		return syntax_error(p, what);
	advance(p);
	return 0;
}

/* Reads @s, which is the current word or its end. */
static int read_lines(struct parser *p, const char *s, struct tstat_selector *selector)
{
	static const char what[] = "a line number or a rising range, such as 88 or 80-99";
	u64 first, last;

	if (selector->last_line)
		return syntax_error(p, "each selector at most once");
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
	return 0;
}

static int parse_lines(struct parser *p, struct tstat_selector *selector)
{
	int err = decode(p, "a line number") ?: read_lines(p, p->word, selector);

	advance(p);
	return err;
}

/* "foo.c:12", as tables print it, is a file and a line. */
static int cut_lines(struct parser *p, char *glob, struct tstat_selector *selector)
{
	char *colon = strrchr(glob, ':');

	if (!colon || colon[1 + strspn(colon + 1, "0123456789-")])
		return 0;
	*colon = '\0';
	return read_lines(p, colon + 1, selector);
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
		seq_buf_printf(p->error, " %s", kind->name);
	return err;
}

static int parse_glob(struct parser *p, struct tstat_selector *selector, enum tstat_glob which)
{
	int err = decode(p, "a glob");
	const char *expected;
	char *glob;

	if (err)
		return err;
	glob = kstrdup(p->word, GFP_KERNEL);
	if (!glob)
		return -ENOMEM;
	selector->globs[which] = glob;

	if (which == TSTAT_GLOB_FILE && cut_lines(p, glob, selector))
		return -EINVAL;
	expected = tstat_tidy_glob(glob, which);
	if (expected)
		return syntax_error(p, expected);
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

static int need_cgroups(struct parser *p)
{
	return IS_ENABLED(CONFIG_CGROUPS) ? 0 :
	       tstat_refuse(p->error, "cgroup", "a kernel built with CONFIG_CGROUPS");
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

/* People leave out the first slash, or paste from the usual mount or /proc/PID/cgroup. */
static int parse_cgroup_path(struct parser *p, struct tstat_rule *rule)
{
	static const char mount[] = "/sys/fs/cgroup";
	int err = decode(p, "a cgroup's path");
	const char *path = p->word;
	enum tstat_when when;

	if (err)
		return err;
	path += str_has_prefix(path, "0::");
	if (strstarts(path, mount) && strchr("/", path[strlen(mount)]))
		path += strlen(mount);
	rule->value.path = kasprintf(GFP_KERNEL, "/%s", path);
	if (!rule->value.path)
		return -ENOMEM;
	tstat_tidy_path(rule->value.path);
	advance(p);
	when = accept(p, "later") ? TSTAT_LATER : TSTAT_NOW;
	return tstat_find_cgroup(rule, p->at_start ? TSTAT_AFTER_START : when, p->error);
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
	return err ?: tstat_is_by_cgroup(split) ? need_cgroups(p) : 0;
}

static int parse_target(struct parser *p, struct tstat_rule *rule)
{
	int err = decode(p, "a function, as FUNC or MODULE:FUNC");
	const char *expected;

	if (err)
		return err;
	rule->target = kstrdup(p->word, GFP_KERNEL);
	if (!rule->target)
		return -ENOMEM;
	expected = tstat_tidy_target(rule->target);
	if (expected)
		return syntax_error(p, expected);
	advance(p);
	if (rule->action == TSTAT_UNPROBE || accept(p, "later"))
		return 0;
	return tstat_find_target(rule, p->error);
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
		return need_cgroups(p) ?: parse_cgroup_path(p, rule);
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
	[TSTAT_LEDGER] = "ledger",
	[TSTAT_USER_STACKS] = "user_stacks",
};

#define SELECTOR_WORDS	"file, line, func, module, name, kind, "
#define SETTING_WORDS	"on, off, threshold, split, filter, "
#define ROW_WORDS	(SELECTOR_WORDS SETTING_WORDS "forget or reset")
#define SWITCH_WORDS	"enable, disable, defaults, limit, probe, unprobe, hold, ledger or user_stacks"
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
				      "a duration with its unit (ns, us, ms, s, min or h), or off");
	case TSTAT_SPLIT:
		return parse_split(p, &rule->value);
	case TSTAT_FILTER:
		return parse_filter(p, rule);
	case TSTAT_PROBE:
	case TSTAT_UNPROBE:
		return parse_target(p, rule);
	case TSTAT_LEDGER:
	case TSTAT_USER_STACKS:
		rule->off = accept(p, "off");
		return rule->off || accept(p, "on") ? 0 : syntax_error(p, "on or off");
	case TSTAT_LIMIT:
		if (!accept(p, "memory"))
			return syntax_error(p, "memory");
		return parse_quantity(p, size_units, LONG_MAX, &rule->bytes,
				      "a size in bytes or with K, M or G, such as 64M");
	}
	return 0;
}

static int parse_command(struct parser *p, struct list_head *commands)
{
	struct tstat_rule *rule;
	int selectors, err;

	advance(p);
	if (!p->word)
		return 0;

	rule = kzalloc(sizeof(*rule), GFP_KERNEL);
	if (!rule)
		return -ENOMEM;
	kref_init(&rule->users);
	list_add_tail(&rule->link, commands);

	selectors = parse_selectors(p, &rule->selector);
	if (selectors < 0)
		return selectors;
	err = parse_action(p, rule, selectors);
	if (!err && p->word)
		return syntax_error(p, "the end of the command; separate commands with ';'");
	return err;
}

/*
 * Parses the @len bytes before @input's NUL, and destroys them. Cgroups are looked up
 * as the caller sees them, unless these are the commands @at_start. The caller puts
 * @commands, also on failure. -EINVAL comes with its reason in @error.
 */
int tstat_parse(char *input, size_t len, bool at_start, struct list_head *commands,
		struct seq_buf *error)
{
	struct parser p = { .at_start = at_start, .error = error };
	int err = 0;

	if (strlen(input) != len) {
		seq_buf_printf(error, "at byte %zu: expected text, not a NUL as in UTF-16",
			       strlen(input));
		return -EINVAL;
	}
	while (!err && (p.rest = tstat_cut_command(&input)))
		err = parse_command(&p, commands);
	return err;
}

static void put_selector(struct seq_buf *out, const struct tstat_selector *selector)
{
	int which;

	for (which = 0; which < TSTAT_NR_GLOBS; which++) {
		if (selector->globs[which]) {
			seq_buf_printf(out, "%s ", glob_names[which]);
			tstat_encode_value(out, selector->globs[which]);
			seq_buf_puts(out, " ");
		}
		if (which != TSTAT_GLOB_FILE || !selector->last_line)
			continue;
		seq_buf_printf(out, "line %u", selector->first_line);
		if (selector->last_line != selector->first_line)
			seq_buf_printf(out, "-%u", selector->last_line);
		seq_buf_puts(out, " ");
	}
}

static void put_duration(struct seq_buf *out, u64 ns)
{
	const struct unit *unit;
	u64 count;
	u32 rest;

	for (unit = time_units; ; unit++) {
		count = div_u64_rem(ns, unit->size, &rest);
		if (!rest)
			break;
	}
	seq_buf_printf(out, "%llu%s", count, unit->name);
}

/* The value of a split or filter, with @separator between its words. */
void tstat_put_value(struct seq_buf *out, const struct tstat_rule *rule, char separator)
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
		seq_buf_puts(out, split_names[value->by]);
		if (value->by == TSTAT_BY_BLAME_CGROUP)
			seq_buf_printf(out, "%ccgroup", separator);
		if (value->depth != TSTAT_OWN_CGROUP)
			seq_buf_printf(out, "%c%u", separator, value->depth);
	} else if (value->by == TSTAT_BY_CPU) {
		seq_buf_printf(out, "cpu%c%*pbl", separator, cpumask_pr_args(value->cpus));
	} else if (value->by == TSTAT_BY_TASK) {
		seq_buf_printf(out, "pid%c%d", separator, value->pid);
	} else {
		seq_buf_printf(out, "cgroup%c", separator);
		tstat_put_word(out, value->path);
	}
}

/* Writes a command that tstat_parse() turns into the same rule. May sleep. */
void tstat_put_rule(struct seq_buf *out, const struct tstat_rule *rule)
{
	put_selector(out, &rule->selector);
	if (rule->action == TSTAT_ON) {
		seq_buf_puts(out, rule->off ? "off" : "on");
		return;
	}

	seq_buf_printf(out, "%s ", action_names[rule->action]);
	if (rule->off)
		seq_buf_puts(out, "off");
	else if (rule->action >= TSTAT_LEDGER)
		seq_buf_puts(out, "on");
	else if (rule->target)
		tstat_put_word(out, rule->target);
	else if (rule->action == TSTAT_THRESHOLD)
		put_duration(out, rule->value.ns);
	else
		tstat_put_value(out, rule, ' ');
	if (tstat_is_for_later(rule))
		seq_buf_puts(out, " later");
}
