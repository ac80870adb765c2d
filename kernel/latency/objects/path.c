// SPDX-License-Identifier: GPL-2.0
/* d_path() takes locks when it meets a rename. This gives up instead. */
#include <linux/dcache.h>
#include <linux/uaccess.h>

#include "../host/files.h"
#include "path.h"

#define PREFIX		"file:"
#define CUT		"..."
#define DELETED		" (deleted)"
#define MAX_STEPS	256
#define MAX_TRIES	3

/* Text that grows from its end. */
struct tail {
	char *limit;
	char *start;
};

static void prepend(struct tail *tail, const char *text, size_t len)
{
	tail->start -= len;
	memcpy(tail->start, text, len);
}

/* Returns false if it does not fit. A rename may give it another's length, and so garbage. */
static bool prepend_name(struct tail *tail, const struct dentry *dentry)
{
	/* Pairs with the release in __d_alloc(). */
	const char *name = smp_load_acquire(&dentry->d_name.name);
	u32 len = READ_ONCE(dentry->d_name.len);

	if (len >= tail->start - tail->limit ||
	    copy_from_kernel_nofault(tail->start - len, name, len))
		return false;
	tail->start -= len;
	prepend(tail, "/", 1);
	return true;
}

/* Returns false if a mount could not be crossed. */
static bool prepend_path(struct tail *tail, struct path at)
{
	const char *end = tail->start;
	unsigned int steps;
	int crossed;

	for (steps = 0; steps < MAX_STEPS; steps++) {
		if (at.dentry != READ_ONCE(at.mnt->mnt_root)) {
			/* It has been moved out of its bind mount. */
			if (IS_ROOT(at.dentry))
				return false;
			if (!prepend_name(tail, at.dentry))
				break;
			at.dentry = READ_ONCE(at.dentry->d_parent);
			continue;
		}
		crossed = tstat_leave_mount(&at);
		if (crossed > 0)
			continue;
		if (tail->start == end)
			prepend(tail, "/", 1);
		return !crossed;
	}
	prepend(tail, CUT, strlen(CUT));
	return true;
}

/* Not through read_seqbegin(), which waits for a writer that we may have interrupted. */
static unsigned int count_renames(void)
{
	return READ_ONCE(rename_lock.seqcount.seqcount.sequence);
}

bool tstat_name_path(char *name, size_t size, const struct path *path)
{
	const struct dentry_operations *operations = path->dentry->d_op;
	unsigned int tries, renames;
	struct tail tail;
	bool whole;

	/* An eventfd or the like, which is in no directory. */
	if (operations && operations->d_dname)
		return false;
	for (tries = 0; tries < MAX_TRIES; tries++) {
		renames = count_renames();
		/* This and the next pair with the barriers of write_seqlock() and its unlock. */
		smp_rmb();
		tail = (struct tail){ name + strlen(PREFIX CUT), name + size };
		prepend(&tail, "", 1);
		if (d_unlinked(path->dentry))
			prepend(&tail, DELETED, strlen(DELETED));
		whole = prepend_path(&tail, *path);
		/* See above. */
		smp_rmb();
		if (renames & 1 || renames != count_renames())
			continue;
		prepend(&tail, PREFIX, strlen(PREFIX));
		memmove(name, tail.start, name + size - tail.start);
		return whole;
	}
	return false;
}
