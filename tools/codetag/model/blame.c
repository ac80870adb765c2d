// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"

static const struct culprit_type {
	const char *prefix, *words;
	bool can_hold;		/* a lock or a CPU */
} culprit_types[] = {
	{ "task:",	"",			true },
	{ "work:",	"work item ",		true },
	{ "cgroup:",	"cgroup ",		true },
	{ "irq:",	"woken by interrupt " },
	{ "softirq:",	"woken by softirq " },
	{ "disk:",	"waiting for disk " },
};

/* Reclaim has no blame, but a task stalls in class:memcg only for a limit that is over it. */
static const char *limited_cgroup(const struct row *part)
{
	if (!streq(or_empty(part->at.site), "class:memcg"))
		return NULL;
	return after_prefix(or_empty(part->key), "cgroup:");
}

const char *or_a_parent(const char *cgroup)
{
	return strrchr(cgroup, '/') == cgroup ? "" : " or a parent";
}

bool blame_suits_disk(const char *blame)
{
	static const char *const prefixes[] = { "task:", "work:", "cgroup:", "quota:", "disk:" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (after_prefix(or_empty(blame), prefixes[i]))
			return true;
	return false;
}

bool row_has_blame(const struct row *row)
{
	for (size_t i = 0; i < row->nr_parts; i++)
		if (part_blame(row->parts[i]) || limited_cgroup(row->parts[i]))
			return true;
	return false;
}

static const char *relation(const struct callsite *at)
{
	if (streq(at->kind, "lock"))
		return "held by ";
	return kind_is_runnable(at->kind) ? "CPU taken by " : "waiting for ";
}

void blame_describe(struct strbuf *out, const struct callsite *at, const char *blame)
{
	const char *limited = after_prefix(blame, "quota:");

	for (size_t i = 0; i < ARRAY_SIZE(culprit_types); i++) {
		const struct culprit_type *type = &culprit_types[i];
		const char *name = after_prefix(blame, type->prefix);

		if (name) {
			strbuf_printf(out, "%s%s%s", type->can_hold ? relation(at) : "",
				      type->words, name);
			return;
		}
	}
	if (limited && kind_is_runnable(at->kind))
		strbuf_printf(out, "CPU quota of %s", limited);
	else if (limited)
		strbuf_printf(out, "I/O limit of %s%s", limited, or_a_parent(limited));
	else if (streq(blame, "timer"))
		strbuf_puts(out, "woken by a timer");
	else if (streq(blame, "idle"))
		strbuf_puts(out, "waiting for an idle CPU to wake up");
	else if (streq(blame, "rt-limit"))
		strbuf_puts(out, "kept from the CPU by the real-time limit");
	else
		strbuf_puts(out, blame);
}

bool part_describe(struct strbuf *out, const struct row *part)
{
	const char *blame = part_blame(part), *cgroup = limited_cgroup(part);

	if (blame)
		blame_describe(out, &part->at, blame);
	else if (cgroup)
		strbuf_printf(out, "memory limit of %s%s", cgroup, or_a_parent(cgroup));
	return blame || cgroup;
}

void blame_append(struct strbuf *out, const struct callsite *at, const char *blame)
{
	if (!blame || streq(blame, "unknown"))
		return;
	strbuf_puts(out, ", ");
	blame_describe(out, at, blame);
}
