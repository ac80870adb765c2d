// SPDX-License-Identifier: GPL-2.0
/* cgroup2 never renames a group, so its ancestors' names can be read without a lock. */
#include <linux/slab.h>

#include "cgroup.h"

static const char *name_at(struct cgroup *cgroup, int level)
{
	return kernfs_node_name(cgroup->ancestors[level]->kn);
}

/* Whether @cgroup is at or below @path. By name, so that it outlives any one cgroup. */
bool tstat_cgroup_holds(const char *path, struct cgroup *cgroup)
{
	const char *name;
	int level;

	for (level = 1; path[0] && path[1]; level++) {
		if (level > cgroup->level)
			return false;
		name = name_at(cgroup, level);
		for (path++; *name && *name == *path; path++)
			name++;
		if (*name || (*path && *path != '/'))
			return false;
	}
	return true;
}

/* Appends at most @depth levels, unescaped. Refuses a v1 group. */
bool tstat_put_cgroup_path(struct seq_buf *out, struct cgroup *cgroup, u32 depth)
{
	u32 level;

	if (!cgroup || cgroup->root->hierarchy_id)
		return false;

	guard(preempt_notrace)();
	depth = min_t(u32, depth, cgroup->level);
	if (!depth)
		seq_buf_puts(out, "/");
	for (level = 1; level <= depth; level++) {
		seq_buf_puts(out, "/");
		seq_buf_puts(out, name_at(cgroup, level));
	}
	return true;
}

struct cgroup *tstat_cgroup_tryget(struct cgroup *cgroup)
{
	return cgroup && cgroup_tryget(cgroup) ? cgroup : NULL;
}

/* NULL if it has been removed. For a worker, whose cgroup namespace holds them all. */
struct cgroup *tstat_cgroup_get(u64 id)
{
	struct cgroup *cgroup = cgroup_get_from_id(id);

	return IS_ERR(cgroup) ? NULL : cgroup;
}

void tstat_cgroup_put(struct cgroup *cgroup)
{
	if (cgroup)
		cgroup_put(cgroup);
}

/* Turns a path in the caller's cgroup namespace into the true one, for kfree(). */
char *tstat_cgroup_resolve(const char *path)
{
	struct cgroup *cgroup = cgroup_get_from_path(path);
	struct seq_buf text;
	char *buf, *resolved = NULL;

	if (IS_ERR(cgroup))
		return ERR_PTR(-ENOENT);
	buf = kmalloc(PATH_MAX, GFP_KERNEL);
	if (buf) {
		text = tstat_text_in(buf, PATH_MAX);
		tstat_put_cgroup_path(&text, cgroup, U32_MAX);
		resolved = seq_buf_has_overflowed(&text) ? ERR_PTR(-ENOENT) :
							   kstrdup(buf, GFP_KERNEL);
	}
	kfree(buf);
	cgroup_put(cgroup);
	return resolved ?: ERR_PTR(-ENOMEM);
}
