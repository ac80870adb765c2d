// SPDX-License-Identifier: GPL-2.0
/*
 * Finds who holds up a program: its tracer, the holder of its file lock or its mutex, or
 * the pipe that it cannot write to. The arguments of its system call are only used as the
 * call itself would use them, and nothing here waits for a lock that a hung task may have.
 */
#include <linux/fdtable.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/unistd.h>
#include <uapi/linux/futex.h>

#include "../host/compat.h"
#include "../objects/socket.h"
#include "owner.h"

static unsigned long channel_of(struct file *file, fmode_t mode)
{
	if (!(file->f_mode & mode))
		return 0;
	return S_ISFIFO(file_inode(file)->i_mode) ? (unsigned long)file_inode(file) :
						    tstat_socket_channel(file, mode == FMODE_WRITE);
}

/* 0 unless a read of @file would drain a pipe or a socket. */
unsigned long tstat_channel_read_by(struct file *file)
{
	return channel_of(file, FMODE_READ);
}

/* Whoever has a lock that somebody waits for; 0 if several do, and any may be the one. */
static pid_t file_lock_holder(struct file *file, const struct tstat_blocked *blocked)
{
	/* Pairs with the cmpxchg in locks_get_lock_context(). */
	struct file_lock_context *context = smp_load_acquire(&file_inode(file)->i_flctx);
	bool whole_file = blocked->call.nr == __NR_flock;
	struct file_lock_core *lock;
	struct list_head *locks;
	pid_t holder = 0;

	if (!context)
		return 0;
	locks = whole_file ? &context->flc_flock : &context->flc_posix;
	spin_lock(&context->flc_lock);
	list_for_each_entry(lock, locks, flc_list) {
		if (list_empty(&lock->flc_blocked_requests) || lock->flc_owner == file ||
		    lock->flc_owner == blocked->task->files)
			continue;
		if (holder && holder != lock->flc_pid) {
			holder = 0;
			break;
		}
		holder = lock->flc_pid;
	}
	spin_unlock(&context->flc_lock);
	return holder;
}

/* Of the file that the call writes to or locks. An open() gives one that is out of range. */
static unsigned int descriptor_of(const struct tstat_syscall *call)
{
#ifdef __NR_msgsnd
	if (call->nr == __NR_msgsnd)
		return UINT_MAX;
#endif
	return call->args[call->nr == __NR_splice ? 2 : call->nr == __NR_tee];
}

static void look_at_file(struct tstat_obstacle *obstacle, const struct tstat_blocked *blocked)
{
	struct task_struct *task = blocked->task;
	struct file *file;

	task_lock(task);
	if (task->files) {
		spin_lock(&task->files->file_lock);
		file = files_lookup_fd_locked(task->files, descriptor_of(&blocked->call));
		if (file && blocked->held == TSTAT_HELD_WRITE)
			obstacle->channel = channel_of(file, FMODE_WRITE);
		else if (file)
			obstacle->owner = file_lock_holder(file, blocked);
		spin_unlock(&task->files->file_lock);
	}
	task_unlock(task);
}

/* Returns 0 if that would take a fault or a wait. */
static u32 read_user_word(struct task_struct *task, unsigned long address)
{
	struct mm_struct *mm = address % sizeof(u32) ? NULL : get_task_mm(task);
	struct page *page;
	u32 word = 0;

	if (!mm)
		return 0;
	if (mmap_read_trylock(mm)) {
		if (tstat_get_user_page(mm, address, FOLL_NOFAULT, &page) == 1) {
			memcpy_from_page((char *)&word, page, offset_in_page(address),
					 sizeof(word));
			put_page(page);
		}
		mmap_read_unlock(mm);
	}
	mmput_async(mm);
	return word;
}

static u32 read_futex_at(const struct tstat_blocked *blocked, size_t offset)
{
	return read_user_word(blocked->task, blocked->call.args[0] + offset);
}

bool tstat_is_in_timedlock(const struct tstat_blocked *blocked)
{
	struct tstat_user_mutex mutex = { };

	if (!IS_ENABLED(CONFIG_MMU) || !tstat_may_be_timedlock(&blocked->call))
		return false;
	scoped_guard(preempt)
		if (tstat_meaning_of(&blocked->stack) != TSTAT_IN_FUTEX)
			return false;
	mutex.owner = read_futex_at(blocked, offsetof(struct tstat_user_mutex, owner));
	mutex.users = read_futex_at(blocked, offsetof(struct tstat_user_mutex, users));
	return tstat_mutex_is_taken(&mutex, blocked->task, &blocked->call);
}

static pid_t mutex_owner(const struct tstat_blocked *blocked)
{
	const struct tstat_syscall *call = &blocked->call;
	bool plain = tstat_may_be_timedlock(call) ||
		     ((u32)call->args[2] == 2 &&
		      ((int)call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT);
	u32 word = read_futex_at(blocked, plain ? offsetof(struct tstat_user_mutex, owner) : 0);
	struct pid_namespace *namespace;
	struct task_struct *owner;

	guard(preempt)();
	guard(rcu)();
	namespace = task_active_pid_ns(blocked->task);
	if (!namespace)
		return 0;
	owner = pid_task(find_pid_ns(plain ? word : word & FUTEX_TID_MASK, namespace), PIDTYPE_PID);
	/* Another library may keep any number there. */
	return owner && (!plain || same_thread_group(owner, blocked->task)) ? owner->pid : 0;
}

static pid_t tracer_of(struct task_struct *task)
{
	struct task_struct *tracer;

	guard(preempt)();
	guard(rcu)();
	tracer = pid_alive(task) ? ptrace_parent(task) : NULL;
	return tracer ? tracer->pid : 0;
}

/* A file lock keeps the id of the process that took it, even if that has passed it on. */
static bool lives(pid_t pid)
{
	guard(preempt)();
	guard(rcu)();
	return tstat_task_by_pid(pid);
}

void tstat_find_user_obstacle(struct tstat_obstacle *obstacle, const struct tstat_blocked *blocked)
{
	switch (blocked->held) {
	case TSTAT_HELD_WRITE:
	case TSTAT_HELD_FILE_LOCK:
		/* A kernel thread is in no system call. */
		if (!(blocked->task->flags & PF_KTHREAD))
			look_at_file(obstacle, blocked);
		if (obstacle->owner && !lives(obstacle->owner))
			obstacle->owner = 0;
		break;
	case TSTAT_HELD_MUTEX:
		obstacle->owner = IS_ENABLED(CONFIG_MMU) ? mutex_owner(blocked) : 0;
		break;
	case TSTAT_HELD_TRACED:
		obstacle->owner = tracer_of(blocked->task);
		break;
	default:
		break;
	}
}
