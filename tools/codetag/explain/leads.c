// SPDX-License-Identifier: GPL-2.0
#include "explain/leads.h"
#include "explain/verdicts.h"
#include "model/cgroup.h"

#define PLAIN_IN_A_SHELL \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-@:+,"

const char *service_name(const struct holdups *holdups, const char *cgroup)
{
	const char *name = strrchr(cgroup, '/');

	if (!name || !strchr(++name, '.'))
		return cgroup;
	for (size_t i = 0; i < holdups->nr_services; i++)
		if (cgroup_matches(name, holdups->services[i].cgroup) &&
		    !cgroup_matches(cgroup, holdups->services[i].cgroup))
			return cgroup;
	return name;
}

/* A party is the causes that differ only in the stack, or in which task of a cgroup it was. */
u64 format_main_cause(struct strbuf *out, const struct reasons *reasons,
		      const struct holdup *holdup, bool is_incident)
{
	struct cause_list *party, main = {};
	struct strbuf key = {};
	struct map parties = {};
	struct arena arena = {};

	for (size_t i = 0; i < holdup->causes.count; i++) {
		struct cause *cause = holdup->causes.causes[i];

		/* Those make no incident, unless they are all there is to it. */
		if (is_incident && charge_is_idle_cpu(cause->charge) &&
		    holdup->stalled_ns > holdup->causes.total_ns / 10)
			continue;
		strbuf_reset(&key);
		if (!format_disk_party(&key, cause)) {
			format_reason(&key, reasons, &cause->path);
			strbuf_puts(&key, cause->culprit.cgroup ?: or_empty(cause->charge->blame));
		}
		map_get_or_add(&parties, key.data, key.len, &arena, party);
		cause_list_add(&arena, party, cause);
		if (party->total_ns > main.total_ns)
			main = *party;
	}
	if (main.count)
		format_causes(out, reasons, &main);
	strbuf_release(&key);
	map_release(&parties);
	arena_release(&arena);
	return main.total_ns;
}

static void put_option(struct strbuf *out, const char *option, const char *value)
{
	const char *quote = *value && !value[strspn(value, PLAIN_IN_A_SHELL)] ? "" : "'";

	strbuf_printf(out, " %s %s", option, quote);
	for (; *value; value++) {
		if (*value == '\'')
			strbuf_puts(out, "'\\''");
		else
			strbuf_putc(out, *value);
	}
	strbuf_puts(out, quote);
}

/* Whole seconds are shorter, and will do for all but the choice of one snapshot. */
static void put_window(struct strbuf *out, struct window window)
{
	u64 until_ms = window.until_ns / NSEC_PER_MSEC + !!(window.until_ns % NSEC_PER_MSEC);

	if (window.since_ns)
		strbuf_printf(out, " --since @%llu", window.since_ns / NSEC_PER_SEC);
	if (window.until_ns == window.since_ns)
		strbuf_printf(out, " --until @%llu.%03llu", until_ms / 1000, until_ms % 1000);
	else if (window.until_ns != U64_MAX)
		strbuf_printf(out, " --until @%llu", (until_ms + 999) / 1000);
}

void format_command(struct strbuf *out, const struct options *opts, const char *words,
		    const char *cgroup, struct window window)
{
	strbuf_printf(out, "codetag why%s%s", *words ? " " : "", words);
	if (cgroup)
		put_option(out, "--cgroup", cgroup);
	if (has_option(opts, OPT_INPUT) || (opts->input && window_is_all(window)))
		put_option(out, "-i", opts->input);
	else if (has_option(opts, OPT_PROC))
		put_option(out, "--proc", opts->proc);
	if (opts->input)
		put_window(out, window);
}
