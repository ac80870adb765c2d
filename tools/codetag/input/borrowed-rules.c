// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "input/borrowed-rules.h"
#include "probes/follow.h"
#include "proc/control.h"
#include "proc/kallsyms.h"
#include "proc/live.h"

/* What we have borrowed, and from what kernel. */
static struct {
	const char *dir;		/* NULL before the first loan */
	struct snapshot found;		/* the settings before ours */
	int holder;			/* our rules last while this is open; -1 if not allowed */
	struct follower follower;
} loan;

static int begin_loan(const char *dir)
{
	if (loan.dir)
		return 0;
	loan.dir = dir;
	loan.holder = -1;
	loan.follower.dir = dir;
	if (live_read(dir, TABLE_FILES | BIT(PROC_SITES), &loan.found, NULL))
		return -1;
	if (!control_is_writable(dir))
		return 0;
	loan.holder = control_hold(dir);
	return loan.holder < 0 ? -1 : 0;
}

void rules_return(void)
{
	if (loan.dir && loan.holder >= 0)
		close(loan.holder);
	loan.dir = NULL;
	follower_release(&loan.follower);
	snapshot_release(&loan.found);
}

static int lend(const char *kind, const char *action)
{
	struct strbuf rule = {};
	int ret;

	strbuf_printf(&rule, "kind %s %s\n", kind, action);
	ret = control_write_to(loan.holder, loan.dir, rule.data);
	strbuf_release(&rule);
	return ret;
}

/* The "kind" record of "sites", or NULL. */
static const struct row *find_kind(const char *kind)
{
	for (size_t i = 0; i < loan.found.nr_sites; i++)
		if (!loan.found.sites[i]->at.file && streq(loan.found.sites[i]->at.kind, kind))
			return loan.found.sites[i];
	return NULL;
}

static bool is_available(const char *kind)
{
	const struct row *record = find_kind(kind);

	return record ? !streq(or_empty(record->available), "0") : kind_has_file(kind);
}

static const char *split_among(struct row **rows, size_t count, const char *kind, const char *but)
{
	for (size_t i = 0; i < count; i++)
		if (rows[i]->split && streq(rows[i]->at.kind, kind) && !streq(rows[i]->split, but))
			return rows[i]->split;
	return NULL;
}

/* A row has one split, so ours would cost somebody else these parts. */
static const char *split_in_the_way(const char *kind, const char *ours)
{
	return split_among(loan.found.sites, loan.found.nr_sites, kind, ours) ?:
	       split_among(loan.found.rows, loan.found.nr_rows, kind, ours);
}

int rules_borrow(const char *dir, const char *kind, bool split_by_task)
{
	const struct row *record;
	const char *split;

	if (begin_loan(dir))
		return -1;
	split = split_by_task ? split_in_the_way(kind, "task") : NULL;
	if (split)
		return fail("%s is split by %s, and those parts would be lost"
			    CURE("first run codetag split off kind %s"), kind, split, kind);
	if (loan.holder >= 0)
		return lend(kind, "on") ?: split_by_task ? lend(kind, "split task") : 0;
	/* A reader with only CAP_PERFMON can use what is on. */
	record = find_kind(kind);
	if (record && record->state && (!split_by_task || record->split))
		return 0;
	return fail("no permission to turn %s on" CURE("run as root or with CAP_SYS_ADMIN"), kind);
}

int rules_borrow_if_available(const char *dir, const char *kind)
{
	if (begin_loan(dir))
		return -1;
	return is_available(kind) ? rules_borrow(dir, kind, false) : 0;
}

int rules_borrow_ledger(const char *dir)
{
	if (begin_loan(dir))
		return -1;
	if (loan.holder < 0 || !live_has(dir, "ledger"))
		return 0;
	return control_write_to(loan.holder, dir, "ledger on\n");
}

/* Reclaim has no blame, but the cgroup of the stalled task tells whose limit it met. */
static int split_by_culprit(const char *kind, bool asked_for)
{
	bool by_cgroup = streq(kind, "reclaim");
	const char *split = split_in_the_way(kind, by_cgroup ? "cgroup" : "blame");

	if ((!by_cgroup && !kind_has_blame(kind)) || loan.holder < 0)
		return 0;
	if (!split)
		return lend(kind, by_cgroup ? "split cgroup" : "split blame");
	if (asked_for && !after_prefix(split, by_cgroup ? "cgroup" : "blame"))
		warn("warning: %s stays split by %s, so it names no culprit", kind, split);
	return 0;
}

int rules_borrow_blamed(const char *dir, const char *kind)
{
	return rules_borrow(dir, kind, false) ?: split_by_culprit(kind, false);
}

static int need_permission(const char *option)
{
	return loan.holder >= 0 ? 0 :
	       fail("no permission for %s" CURE("run as root or with CAP_SYS_ADMIN"), option);
}

static int borrow_lateness(void)
{
	static const char *const kinds[] = {
		"wait", "iwait", "sleep", "wakeup", "preempted", "throttled", "lock", "reclaim"
	};

	if (need_permission("--blame"))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!is_available(kinds[i]))
			warn("warning: this kernel cannot time %s", kinds[i]);
		/* Waits are on, but for those that somebody turned off. */
		else if ((!kind_has_file(kinds[i]) && lend(kinds[i], "on")) ||
			 split_by_culprit(kinds[i], true))
			return -1;
	}
	return rules_borrow_ledger(loan.dir);
}

/* A glob means the kinds that this kernel has. For a name, the kernel says why it lacks it. */
static int borrow_matching(const char *glob, bool blamed)
{
	struct selector selector = { .values[SELECT_KIND] = glob };
	bool is_glob = strpbrk(glob, "*?["), found = false;

	if (selector_compile(&selector))
		return -1;
	for (const char *const *kind = kind_names; *kind; kind++) {
		if (!kind_matches(glob, *kind) || (is_glob && !is_available(*kind)))
			continue;
		found = true;
		if (blamed ? rules_borrow_blamed(loan.dir, *kind) :
			     rules_borrow(loan.dir, *kind, false))
			return -1;
	}
	return found ? 0 : fail("this kernel has no kind that matches '%s'"
				CURE("see %s/sites"), glob, loan.dir);
}

static int lend_probe(const char *name)
{
	return control_write_probe(loan.holder, loan.dir, "probe", name, is_program_probe(name));
}

/* Not every function can be probed, so a glob fails only if none can. */
static int probe_functions(const struct functions *found, const char *pattern)
{
	size_t nr_refused = 0;

	if (!found->count)
		return fail("no function matches '%s'" CURE("see /proc/kallsyms"), pattern);
	if (found->count > loan.found.probes_limit)
		return fail("'%s' matches %zu functions, and the kernel takes %llu probes"
			    CURE("narrow it"), pattern, found->count, loan.found.probes_limit);
	for (size_t i = 0; i < found->count; i++) {
		if (!lend_probe(found->names[i]))
			continue;
		if (++nr_refused == found->count)
			return -1;
		warn("warning: %s is not probed: %s", found->names[i], failure());
	}
	return 0;
}

static int borrow_program_probe(const char *name)
{
	struct filename probe = probe_made_absolute(name);
	struct placement placement;
	int ret = placement_find(&placement, probe.text) ?: lend_probe(probe.text) ?:
		  placement_give(&placement, loan.holder);

	if (!ret)
		follower_note(&loan.follower, &placement);
	placement_release(&placement);
	return ret;
}

static int borrow_kernel_probes(const char *pattern)
{
	struct functions found = {};
	int ret = functions_find(&found, loan.dir, pattern) ?: probe_functions(&found, pattern);

	functions_release(&found);
	return ret;
}

static int borrow_probes(const struct word_list *probes)
{
	int ret = need_permission("--probe");

	for (size_t i = 0; !ret && i < probes->count; i++)
		ret = is_program_probe(probes->words[i]) ? borrow_program_probe(probes->words[i]) :
							   borrow_kernel_probes(probes->words[i]);
	if (!ret && loan.follower.count)
		follower_start(&loan.follower, loan.holder);
	return ret;
}

int rules_borrow_enabled(const struct options *opts)
{
	bool blamed = opts->command->shows_blame || has_option(opts, OPT_BLAME);
	int ret = borrowing_option(opts) ? begin_loan(opts->proc) : 0;

	for (size_t i = 0; !ret && i < opts->enable.count; i++)
		ret = borrow_matching(opts->enable.words[i], blamed);
	if (!ret && opts->probes.count)
		ret = borrow_probes(&opts->probes);
	return ret ?: has_option(opts, OPT_BLAME) ? borrow_lateness() : 0;
}
