/* SPDX-License-Identifier: GPL-2.0 */
/* Files and mounts under RCU alone. */
#ifndef _LATENCY_HOST_FILES_H
#define _LATENCY_HOST_FILES_H

#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/uaccess.h>

#include "compat.h"

/* A reference to the file that *@place points to, or NULL. */
static inline struct file *tstat_get_file(struct file __rcu **place)
{
#ifndef TSTAT_HAVE_GET_FILE_ACTIVE
	struct file *file = rcu_dereference_raw(*place);

	return file && get_file_rcu(file) ? file : NULL;
#else
	/* Unlike get_file_rcu(), it does not wait for a closed file to leave its place. */
	return get_file_active((struct file __force **)place);
#endif
}

#ifndef TSTAT_HAVE_FILE_USER_PATH
#define file_user_path(file)	(&(file)->f_path)
#endif

static inline u64 tstat_mtime_ns(const struct inode *inode)
{
#ifdef TSTAT_HAVE_INODE_GET_MTIME
	struct timespec64 time = inode_get_mtime(inode);
#else
	struct timespec64 time = inode->i_mtime;
#endif

	return timespec64_to_ns(&time);
}

/* What tells one content of a file from the next. */
struct tstat_file_version {
	struct inode *inode;
	u64 size;
	u64 mtime_ns;
};

static inline bool tstat_file_is_unchanged(const struct tstat_file_version *version)
{
	return i_size_read(version->inode) == version->size &&
	       tstat_mtime_ns(version->inode) == version->mtime_ns;
}

#ifdef MODULE
/* Of the private struct mount, as it has been since Linux 3.3. Each use checks that. */
struct mount {
	struct hlist_node mnt_hash;
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

#define TSTAT_KNOWS_MOUNTS	(!IS_ENABLED(CONFIG_RANDSTRUCT))
#else
#include "../../../fs/mount.h"

#define TSTAT_KNOWS_MOUNTS	true
#endif

/* Moves @at to where its mount is mounted. Returns 1; or 0 at the top, and -1 if unknown. */
static inline int tstat_leave_mount(struct path *at)
{
	struct mount *mount = container_of(at->mnt, struct mount, mnt), *parent;
	struct super_block *of_point, *of_parent;
	struct dentry *point;

	if (!TSTAT_KNOWS_MOUNTS)
		return -1;
	parent = READ_ONCE(mount->mnt_parent);
	point = READ_ONCE(mount->mnt_mountpoint);
	if (parent == mount)
		return 0;
	if (get_kernel_nofault(of_point, &point->d_sb) ||
	    get_kernel_nofault(of_parent, &parent->mnt.mnt_sb) || of_point != of_parent)
		return -1;
	*at = (struct path){ .mnt = &parent->mnt, .dentry = point };
	return 1;
}

#endif /* _LATENCY_HOST_FILES_H */
