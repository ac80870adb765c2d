// SPDX-License-Identifier: GPL-2.0
/*
 * A rule follows its cgroup or its module by name, so it can do without one for a time.
 * It is refused for that all the same, as a likely typo, unless it says "later".
 */
#include <linux/slab.h>

#include "../core/cgroup.h"
#include "../sources/call.h"
#include "../sources/probe.h"
#include "later.h"

static int refuse_path(const char *path, const char *cure, struct seq_buf *error)
{
	seq_buf_puts(error, "expected the path of an existing cgroup2 group at '");
	tstat_put_escaped(error, path);
	seq_buf_printf(error, "'; %s", cure);
	return -EINVAL;
}

/* Where @path will be, for a writer whose cgroup namespace may have a root of its own. */
static char *path_to_come(const char *path)
{
	char *root = tstat_cgroup_resolve("/"), *joined;

	if (IS_ERR(root))
		return root;
	joined = kasprintf(GFP_KERNEL, "%s%s", root[1] ? root : "", path);
	kfree(root);
	return joined ?: ERR_PTR(-ENOMEM);
}

/* Gives the rule the path that the host sees. */
int tstat_find_cgroup(struct tstat_rule *rule, enum tstat_when when, struct seq_buf *error)
{
	char *typed = rule->value.path;
	char *path = when == TSTAT_AFTER_START ? ERR_PTR(-ENOENT) : tstat_cgroup_resolve(typed);

	if (path == ERR_PTR(-ENOENT)) {
		if (strpbrk(typed, "*?'\"") || strstarts(typed, "/.."))
			return refuse_path(typed, "it takes no glob and no stray quote", error);
		if (when == TSTAT_NOW)
			return refuse_path(typed, "add 'later' if it is yet to be made", error);
		if (when == TSTAT_AFTER_START)
			return 0;
		path = path_to_come(typed);
	}
	if (IS_ERR(path))
		return PTR_ERR(path);
	rule->value.path = path;
	kfree(typed);
	return 0;
}

static bool is_away(const char *target)
{
	return *target == '/' ? !tstat_program_probe_is_placed(target) :
				tstat_target_is_away(target);
}

int tstat_find_target(const struct tstat_rule *rule, struct seq_buf *error)
{
	return !is_away(rule->target) ? 0 :
	       tstat_refuse(error, rule->target, *rule->target == '/' ?
			    "a probe that has its places; codetag probe finds those" :
			    "a known function; this one is unknown or inlined; "
			    "add 'later' if its module is yet to be loaded");
}

/* Whether it would take "later" to write this rule now. May sleep. */
bool tstat_is_for_later(const struct tstat_rule *rule)
{
	char *path;

	if (rule->target)
		return is_away(rule->target);
	if (!rule->value.path)
		return false;
	path = tstat_cgroup_resolve(rule->value.path);
	if (!IS_ERR(path))
		kfree(path);
	return IS_ERR(path);
}
