// SPDX-License-Identifier: GPL-2.0
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/smp.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include "../core/event.h"
#include "../core/text.h"
#include "../host/syscall.h"
#include "copy.h"

#define MAX_TRIES	4

bool tstat_has_user_stack(struct task_struct *task)
{
	return TSTAT_USER_ABI && READ_ONCE(task->mm) && syscall_get_arch(task) == TSTAT_USER_ABI &&
	       !(READ_ONCE(task->flags) & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) &&
	       user_stack_pointer(task_pt_regs(task));
}

static void copy_regs(struct tstat_user_copy *copy, struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);

	copy->pid = task->pid;
	copy->tgid = task->tgid;
	tstat_copy_comm(copy->comm, task);
	copy->ip = instruction_pointer(regs);
	copy->sp = user_stack_pointer(regs);
	tstat_read_user_regs(copy->regs, regs);
	copy->size = 0;
}

/* On x86, a return probe has put its trampoline where the unwinder looks for the caller. */
static void undo_return_probes(struct tstat_user_copy *copy, struct task_struct *task)
{
#if defined(CONFIG_UPROBES) && defined(CONFIG_X86)
	struct return_instance *call = task->utask ? task->utask->return_instances : NULL;

	for (; call; call = call->next)
		if (call->stack - copy->sp < copy->size)
			copy->words[(call->stack - copy->sp) / sizeof(long)] = call->orig_ret_vaddr;
#endif
}

/* Up to the end of its page, since the next may be missing. */
static size_t next_piece(const struct tstat_user_copy *copy)
{
	return min_t(size_t, PAGE_SIZE - offset_in_page(copy->sp + copy->size),
		     sizeof(copy->words) - copy->size);
}

void tstat_copy_own_stack(struct tstat_user_copy *copy)
{
	size_t size;

	copy_regs(copy, current);
	while ((size = next_piece(copy)) &&
	       !copy_from_user_nofault((void *)copy->words + copy->size,
				       (void __user *)copy->sp + copy->size, size))
		copy->size += size;
	undo_return_probes(copy, current);
}

struct visit {
	struct task_struct *task;
	struct tstat_user_copy *copy;
	bool done;
};

static void copy_if_here(void *arg)
{
	struct visit *visit = arg;

	visit->done = current == visit->task && tstat_has_user_stack(current);
	if (visit->done)
		tstat_copy_own_stack(visit->copy);
}

static void copy_pages(struct tstat_user_copy *copy, struct mm_struct *mm)
{
	struct page *page;
	size_t size;

	/* The task may hang with that lock, and so may whoever would serve a fault. */
	if (!mmap_read_trylock(mm))
		return;
	while ((size = next_piece(copy)) &&
	       tstat_get_user_page(mm, copy->sp + copy->size, FOLL_NOFAULT, &page) == 1) {
		memcpy_from_page((void *)copy->words + copy->size, page,
				 offset_in_page(copy->sp + copy->size), size);
		put_page(page);
		copy->size += size;
	}
	mmap_read_unlock(mm);
}

static unsigned long count_switches(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* Under its pi_lock, as in tstat_walk_task(): whether it has not run since @switches. */
static bool has_stood_still(struct task_struct *task, unsigned long switches)
{
	return !(READ_ONCE(task->__state) & (TASK_DEAD | TASK_NEW)) && !tstat_is_on_cpu(task) &&
	       count_switches(task) == switches;
}

static bool copy_off_cpu(struct tstat_user_copy *copy, struct task_struct *task,
			 struct mm_struct *mm)
{
	unsigned long switches = count_switches(task), flags;
	bool still;

	raw_spin_lock_irqsave(&task->pi_lock, flags);
	still = has_stood_still(task, switches) && tstat_has_user_stack(task);
	if (still)
		copy_regs(copy, task);
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	if (!still)
		return false;
	copy_pages(copy, mm);

	raw_spin_lock_irqsave(&task->pi_lock, flags);
	still = has_stood_still(task, switches);
	/* That lock keeps only a blocked task from running, and from freeing these. */
	if (still && !task_is_running(task))
		undo_return_probes(copy, task);
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	return still;
}

struct mm_struct *tstat_copy_stack_of(struct tstat_user_copy *copy, struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	struct visit visit = { task, copy };
	unsigned int tries;

	if (!mm)
		return NULL;
	for (tries = 0; tries < MAX_TRIES && !visit.done; tries++) {
		if (tstat_is_on_cpu(task))
			smp_call_function_single(task_cpu(task), copy_if_here, &visit, true);
		else
			visit.done = copy_off_cpu(copy, task, mm);
	}
	if (visit.done && READ_ONCE(task->mm) == mm)
		return mm;
	mmput_async(mm);
	return NULL;
}

static void put_addresses(struct seq_buf *out, const char *key, const unsigned long *addresses,
			  unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		seq_buf_printf(out, "%s0x%lx", i ? "," : key, addresses[i]);
}

void tstat_put_user_copy(struct seq_buf *out, u64 id, const struct tstat_user_copy *copy)
{
	static const char *const moments[] = {
		[TSTAT_TAKEN_WAITED] = "waited",
		[TSTAT_TAKEN_LET_GO] = "let-go",
		[TSTAT_TAKEN_RAN] = "ran",
		[TSTAT_TAKEN_END] = "end",
		[TSTAT_TAKEN_ASKED] = "asked",
	};
	size_t done;

	seq_buf_printf(out, "stack id=%llu pid=%d tgid=%d", id, copy->pid, copy->tgid);
	tstat_put_field(out, "comm", copy->comm);
	seq_buf_printf(out, " taken=%s abi=0x%x ip=0x%lx sp=0x%lx", moments[copy->taken],
		       TSTAT_USER_ABI, copy->ip, copy->sp);
	put_addresses(out, " regs=", copy->regs, TSTAT_NR_USER_REGS);
	put_addresses(out, " places=", copy->places, copy->nr_places);
	seq_buf_puts(out, " bytes=");
	/* That format takes 64 bytes at most. */
	for (done = 0; done < copy->size; done += 64)
		seq_buf_printf(out, "%*phN", (int)min_t(size_t, copy->size - done, 64),
			       (const void *)copy->words + done);
	seq_buf_puts(out, "\n");
}
