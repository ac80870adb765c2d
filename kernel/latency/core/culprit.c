// SPDX-License-Identifier: GPL-2.0
#include "../host/symbols.h"
#include "cgroup.h"
#include "culprit.h"
#include "event.h"

/* For a kind whose source knows the culprit by the time that it records. */
const struct tstat_blame *tstat_blame_as_given(const struct tstat_event *event,
					       struct tstat_blame *room)
{
	return event->culprit;
}

static bool put_function(struct seq_buf *out, unsigned long function)
{
	struct tstat_symbol symbol;

	if (!function || !tstat_symbol_at(function - 1, &symbol))
		return false;
	seq_buf_puts(out, symbol.name);
	return true;
}

/*
 * Appends a blame, unescaped, in any context. For a blame that
 * names a cgroup, @cgroup is that or NULL, and @depth how much of its path to give.
 */
void tstat_put_blame(struct seq_buf *out, enum tstat_blame_type type,
		     const union tstat_name *name, struct cgroup *cgroup, u32 depth)
{
	static const char *const prefixes[] = {
		[TSTAT_BLAME_UNKNOWN] = "unknown",
		[TSTAT_BLAME_TASK] = "task:",
		[TSTAT_BLAME_WORK] = "work:",
		[TSTAT_BLAME_IRQ] = "irq:",
		[TSTAT_BLAME_SOFTIRQ] = "softirq:",
		[TSTAT_BLAME_TIMER] = "timer",
		[TSTAT_BLAME_QUOTA] = "quota:",
		[TSTAT_BLAME_IDLE] = "idle",
		[TSTAT_BLAME_CGROUP] = "cgroup:",
		[TSTAT_BLAME_DISK] = "disk:",
		[TSTAT_BLAME_OBJECT] = "",
		[TSTAT_BLAME_RT_LIMIT] = "rt-limit",
		[TSTAT_BLAME_OTHER] = "other",
	};
	size_t start = seq_buf_used(out);
	bool known = true;

	seq_buf_puts(out, prefixes[type]);
	if (type == TSTAT_BLAME_WORK)
		known = put_function(out, name->function);
	else if (tstat_blames_a_cgroup(type))
		known = tstat_put_cgroup_path(out, cgroup, depth);
	else
		tstat_put(out, name->text, strnlen(name->text, sizeof(name->text)));

	if (!known) {
		out->len = start;
		seq_buf_puts(out, prefixes[TSTAT_BLAME_UNKNOWN]);
	}
}

/* Escapes what tstat_put_blame() made. A task's name may be empty, like any text. */
void tstat_put_blame_text(struct seq_buf *out, const char *blame)
{
	tstat_put_escaped(out, blame);
	if (!strcmp(blame, "task:"))
		tstat_put_escaped(out, "");
}
