// SPDX-License-Identifier: GPL-2.0
#include <linux/fdtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "../sources/owner.h"
#include "pipe_readers.h"

/**
 * struct reader - the likeliest so far of those that have a channel open
 * @writer: a process that waits for it
 * @pid: the reader, or 0
 * @rank: see rank_of()
 */
struct reader {
	pid_t writer;
	pid_t pid;
	int rank;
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

/* Among equals the latest wins, since shells and init keep copies for their children. */
static int rank_of(struct task_struct *task, const struct reader *reader)
{
	if (task->tgid == reader->writer)
		return 0;
	return 1 + !!(READ_ONCE(task->__state) &
		      (__TASK_STOPPED | __TASK_TRACED | TASK_UNINTERRUPTIBLE));
}

static int offer_file(const void *arg, struct file *file, unsigned int fd)
{
	unsigned long channel = tstat_channel_read_by(file);
	const struct offer *offer = arg;
	struct reader *reader = channel ? xa_load(offer->readers, index_of(channel)) : NULL;
	int rank = reader ? rank_of(offer->task, reader) : 0;

	if (rank && rank >= reader->rank) {
		reader->rank = rank;
		reader->pid = offer->task->pid;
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
