// SPDX-License-Identifier: GPL-2.0
#include <linux/fdtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "../sources/owner.h"
#include "pipe_readers.h"

enum rank {
	NO_READER,
	KEEPS_A_COPY,	/* for its children, as shells and init do */
	COULD_READ,
	CANNOT_RUN,
};

/**
 * struct reader - the likeliest so far of those that have a channel open
 * @writer: a process that waits for it
 * @pid: the reader; 0 if there is none, or several are as likely
 * @rank: how likely
 */
struct reader {
	pid_t writer;
	pid_t pid;
	enum rank rank;
};

struct offer {
	struct xarray *readers;
	struct task_struct *task;
};

static unsigned long index_of(unsigned long channel)
{
	return channel / sizeof(long);
}

/* Without memory, the reader is only unknown. */
void tstat_want_reader(struct xarray *readers, unsigned long channel, pid_t writer)
{
	struct reader *reader = kzalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);

	if (!reader)
		return;
	reader->writer = writer;
	if (xa_insert(readers, index_of(channel), reader, GFP_KERNEL_ACCOUNT))
		kfree(reader);
}

static enum rank rank_of(struct task_struct *task)
{
	if (READ_ONCE(task->__state) & (__TASK_STOPPED | __TASK_TRACED | TASK_UNINTERRUPTIBLE))
		return CANNOT_RUN;
	/* No wake-up depends on this look at the queue. */
	if (is_global_init(task) || waitqueue_active(&task->signal->wait_chldexit))
		return KEEPS_A_COPY;
	return COULD_READ;
}

static int offer_file(const void *arg, struct file *file, unsigned int fd)
{
	unsigned long channel = tstat_channel_read_by(file);
	const struct offer *offer = arg;
	struct reader *reader = channel ? xa_load(offer->readers, index_of(channel)) : NULL;
	pid_t pid = offer->task->pid;
	enum rank rank;

	if (!reader || pid == reader->writer || pid == reader->pid)
		return 0;
	rank = rank_of(offer->task);
	if (rank >= reader->rank) {
		reader->pid = rank > reader->rank ? pid : 0;
		reader->rank = rank;
	}
	return 0;
}

void tstat_offer_reader(struct xarray *readers, struct task_struct *task)
{
	struct offer offer = { readers, task };

	if (!thread_group_leader(task))
		return;
	task_lock(task);
	iterate_fd(task->files, 0, offer_file, &offer);
	task_unlock(task);
}

pid_t tstat_reader_of(struct xarray *readers, unsigned long channel)
{
	struct reader *reader = xa_load(readers, index_of(channel));

	return reader ? reader->pid : 0;
}

void tstat_readers_free(struct xarray *readers)
{
	struct reader *reader;
	unsigned long index;

	xa_for_each(readers, index, reader)
		kfree(reader);
	xa_destroy(readers);
}
