// SPDX-License-Identifier: GPL-2.0
/* /proc/latency/user_stacks: the one stack that its reader has asked for. */
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "../core/event.h"
#include "../core/text.h"
#include "../user/maps.h"
#include "../user/store.h"
#include "user_stacks.h"

int tstat_parse_question(struct tstat_question *question, char *text)
{
	*question = (struct tstat_question){ };
	text = strim(text);
	if (strstarts(text, "id "))
		return kstrtou64(skip_spaces(text + strlen("id ")), 10, &question->id);
	if (strstarts(text, "pid "))
		return kstrtoint(skip_spaces(text + strlen("pid ")), 10, &question->pid);
	return -EINVAL;
}

static struct task_struct *get_task(pid_t pid)
{
	guard(preempt)();
	guard(rcu)();
	return get_pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
}

static int put_stack_of(struct seq_buf *out, struct task_struct *task)
{
	struct tstat_user_copy *copy = kvzalloc(sizeof(*copy), GFP_KERNEL_ACCOUNT);
	struct mm_struct *mm;
	char *maps;

	if (!copy)
		return -ENOMEM;
	copy->taken = TSTAT_TAKEN_ASKED;
	mm = tstat_copy_stack_of(copy, task);
	if (mm) {
		maps = tstat_describe_maps(copy, mm);
		mmput_async(mm);
		tstat_put_user_copy(out, 0, copy);
		if (!IS_ERR(maps)) {
			seq_buf_puts(out, maps);
			kfree(maps);
		}
	}
	kvfree_sensitive(copy, sizeof(*copy));
	return 0;
}

int tstat_show_user_stack(struct seq_buf *out, const struct tstat_question *question)
{
	struct task_struct *task = question->pid > 0 ? get_task(question->pid) : NULL;
	int err;

	if (!task)
		return question->id ? tstat_put_user_stack(out, question->id) : 0;
	err = put_stack_of(out, task);
	put_task_struct(task);
	return err;
}
