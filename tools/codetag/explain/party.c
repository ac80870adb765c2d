// SPDX-License-Identifier: GPL-2.0
#include "explain/charged.h"
#include "explain/party.h"
#include "model/cgroup.h"

static const char *word_for(const struct charge *charge, const char *task)
{
	static const char *const words[] = { "idle", "timer", "rt-limit", "other" };
	const char *blame = or_empty(charge->blame);

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (streq(blame, words[i]))
			return blame;
	if (after_prefix(blame, "irq:") || after_prefix(blame, "softirq:"))
		return "interrupt";
	/* A kernel thread is in nobody's cgroup. */
	if (task)
		return "kernel";
	if (streq(charge->what, "running"))
		return "self";
	return streq(charge->what, "other") ? "other" : "unknown";
}

void format_party(struct strbuf *out, const struct charge *charge, const char *victim)
{
	/* Whoever woke the task at which a path ended is no culprit, in an account either. */
	const struct late_task late = { .cgroup = victim, .is_service = !charge->at };
	const struct culprit culprit = charge_culprit(&late, charge);
	const char *blame = or_empty(charge->blame), *limit = after_prefix(blame, "quota:");

	if (after_prefix(blame, "disk:") || (limit && cgroup_matches(limit, victim)))
		strbuf_puts(out, blame);
	else if (!culprit.cgroup)
		strbuf_puts(out, word_for(charge, culprit.task));
	else if (streq(culprit.cgroup, victim))
		strbuf_puts(out, "self");
	else
		strbuf_printf(out, "cgroup:%s", culprit.cgroup);
}
