// SPDX-License-Identifier: GPL-2.0
#include <linux/audit.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/pipe_fs_i.h>
#include <linux/unistd.h>

#include "../host/files.h"
#include "object.h"
#include "path.h"
#include "socket.h"

/* Of the descriptors or the mappings that a search looks at. */
#define MAX_SEARCHED	4096

enum means { BY_NOTHING, BY_DESCRIPTOR, BY_POLLING, BY_FUTEX };

static bool is_native(struct task_struct *task)
{
	return !(syscall_get_arch(task) & __AUDIT_ARCH_64BIT) == !IS_ENABLED(CONFIG_64BIT);
}

/* How the call says what it waits on. For a descriptor, that is argument *@arg. */
static enum means means_of(const struct tstat_waiter *waiter, unsigned int *arg)
{
	*arg = 0;
	switch (is_native(waiter->task) ? waiter->call->nr : -1) {
	case __NR_read: case __NR_readv: case __NR_pread64: case __NR_preadv: case __NR_preadv2:
	case __NR_write: case __NR_writev: case __NR_pwrite64: case __NR_pwritev:
	case __NR_pwritev2: case __NR_fsync: case __NR_fdatasync: case __NR_fallocate:
	case __NR_ftruncate: case __NR_getdents64: case __NR_flock: case __NR_fcntl:
	case __NR_ioctl: case __NR_connect: case __NR_sendto: case __NR_sendmsg:
	case __NR_sendmmsg: case __NR_recvfrom: case __NR_recvmsg:
#ifdef __NR_sync_file_range
	case __NR_sync_file_range:
#endif
		return BY_DESCRIPTOR;
	/* These have two, and only a full one says which it is. */
	case __NR_splice:
		*arg = 2;
		fallthrough;
	case __NR_sendfile:
		return waiter->held == TSTAT_HELD_WRITE ? BY_DESCRIPTOR : BY_NOTHING;
#ifdef __NR_epoll_wait
	case __NR_epoll_wait: case __NR_poll: case __NR_select:
#endif
	case __NR_epoll_pwait: case __NR_epoll_pwait2: case __NR_ppoll: case __NR_pselect6:
		return BY_POLLING;
	case __NR_futex:
		return BY_FUTEX;
	default:
		return BY_NOTHING;
	}
}

/* Returns a reference, since another thread may close it; or NULL. */
static struct file *file_at(struct task_struct *task, unsigned int fd)
{
	struct fdtable *table = rcu_dereference_raw(task->files->fdt);

	if (fd >= table->max_fds)
		return NULL;
	return tstat_get_file(&table->fd[array_index_nospec(fd, table->max_fds)]);
}

static unsigned int nr_descriptors(struct task_struct *task)
{
	return rcu_dereference_raw(task->files->fdt)->max_fds;
}

static bool is_pipe(struct file *file)
{
	return file_inode(file)->i_sb->s_magic == PIPEFS_MAGIC;
}

/* Whether somebody polls it, and has just been given something to read. */
static bool ends_a_poll(struct file *file)
{
	struct pipe_inode_info *pipe = file->private_data;

	if (!is_pipe(file))
		return tstat_socket_ends_a_poll(file);
	/* The poller is still queued, and nobody is woken on the strength of this. */
	if (!(file->f_mode & FMODE_READ) || !waitqueue_active(&pipe->rd_wait))
		return false;
	return READ_ONCE(pipe->head) != READ_ONCE(pipe->tail);
}

/* Nothing records which one it was, so it is known only where no other could have been. */
static struct file *file_that_ended_poll(struct task_struct *task)
{
	unsigned int fd, count = nr_descriptors(task);
	struct file *file, *found = NULL;

	for (fd = 0; fd < count && count <= MAX_SEARCHED; fd++) {
		file = file_at(task, fd);
		if (!file)
			continue;
		if (file == found || !ends_a_poll(file)) {
			fput(file);
		} else if (!found) {
			found = file;
		} else {
			fput(file);
			fput(found);
			return NULL;
		}
	}
	return found;
}

static struct file *if_cached_in(struct file *file, const void *mapping)
{
	if (!file || file->f_mapping == mapping)
		return file;
	fput(file);
	return NULL;
}

/* A file that the task has open or mapped, and whose cache is @mapping. */
static struct file *file_cached_in(struct task_struct *task, const void *mapping)
{
	VMA_ITERATOR(areas, task->mm, 0);
	struct vm_area_struct *area;
	struct file *file = NULL;
	unsigned int i;

	for (i = 0; !file && i < min_t(unsigned int, nr_descriptors(task), MAX_SEARCHED); i++)
		file = if_cached_in(file_at(task, i), mapping);
	/* Only then are they freed by RCU. */
	if (!IS_ENABLED(CONFIG_PER_VMA_LOCK))
		return file;
	for (i = 0; !file && i < MAX_SEARCHED && (area = vma_next(&areas)); i++)
		file = if_cached_in(tstat_get_file((struct file __rcu __force **)&area->vm_file),
				    mapping);
	return file;
}

static bool is_in_iowait(struct task_struct *task)
{
	/* Another task may wake up at any time, which its reader allows for. */
	return data_race(!!task->in_iowait);
}

const struct tstat_io_hint *tstat_awaited_io(struct task_struct *task)
{
	const struct tstat_history *history = tstat_history_find(task);

	return history && is_in_iowait(task) && tstat_hint_is_fresh(&history->io, task) ?
	       &history->io : NULL;
}

static struct file *awaited_file(const struct tstat_waiter *waiter, enum means means,
				 unsigned int arg)
{
	const struct tstat_io_hint *hint = tstat_awaited_io(waiter->task);
	const void *mapping = hint && !READ_ONCE(hint->dirtied) ? READ_ONCE(hint->mapping) : NULL;

	if (means == BY_DESCRIPTOR)
		return file_at(waiter->task, waiter->call->args[arg]);
	if (mapping)
		return file_cached_in(waiter->task, mapping);
	return means == BY_POLLING && waiter->woken ? file_that_ended_poll(waiter->task) : NULL;
}

static bool name_file(char *name, struct file *file)
{
	struct seq_buf text = tstat_text_in(name, TSTAT_OBJECT_SIZE);

	if (S_ISSOCK(file_inode(file)->i_mode))
		return tstat_put_socket(&text, file);
	if (!is_pipe(file))
		return tstat_name_path(name, TSTAT_OBJECT_SIZE, file_user_path(file));
	tstat_put_number(&text, "pipe:", file_inode(file)->i_ino);
	return true;
}

bool tstat_name_object(char name[TSTAT_OBJECT_SIZE], const struct tstat_waiter *waiter)
{
	struct task_struct *task = waiter->task;
	struct file *file;
	enum means means;
	unsigned int arg;
	bool known;

	/* Their registers are of no call, or of one that is over. */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) || !task->files || !task->mm ||
	    waiter->held == TSTAT_HELD_STOPPED || waiter->held == TSTAT_HELD_TRACED)
		return false;

	guard(rcu)();
	means = means_of(waiter, &arg);
	if (means == BY_FUTEX && !is_in_iowait(task))
		return snprintf(name, TSTAT_OBJECT_SIZE, "futex:%#lx", waiter->call->args[0]);
	file = awaited_file(waiter, means, arg);
	if (!file)
		return false;
	known = name_file(name, file);
	fput(file);
	return known;
}
