// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sort.h>

#include "../core/event.h"
#include "watchers.h"

void tstat_reader_is_current(struct tstat_reader *reader)
{
	struct task_struct *task = current;
	unsigned int i;

	guard(preempt)();
	guard(rcu)();
	*reader = (struct tstat_reader){ .session = pid_nr(task_session(current)) };
	for (i = 0; i < ARRAY_SIZE(reader->lineage) && task->tgid && pid_alive(task); i++) {
		reader->lineage[i] = task->tgid;
		task = rcu_dereference(task->real_parent);
	}
}

static pid_t session_of(pid_t pid)
{
	struct task_struct *task;

	guard(rcu)();
	task = tstat_task_by_pid(pid);
	return task ? pid_nr(task_session(task)) : -1;
}

/* The higher, the closer; 0 for a stranger. */
static unsigned int kinship(const struct tstat_holder *holder, const struct tstat_reader *reader)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(reader->lineage); i++)
		if (reader->lineage[i] == holder->pid)
			return ARRAY_SIZE(reader->lineage) + 1 - i;
	return session_of(holder->pid) == reader->session;
}

u64 tstat_watcher_of(const struct tstat_rules *rules, const struct tstat_reader *reader)
{
	unsigned int i, kin, closest = 1;
	struct tstat_rule *rule;
	u64 watcher = 0;

	for_each_rule(rule, i, rules) {
		kin = rule->holder.id ? kinship(&rule->holder, reader) : 0;
		if (kin > closest || (kin == closest && rule->holder.id > watcher)) {
			closest = kin;
			watcher = rule->holder.id;
		}
	}
	return watcher;
}

static int compare_ids(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Fills in @rules->watchers. */
void tstat_list_watchers(struct tstat_rules *rules)
{
	struct tstat_watchers *watchers = &rules->watchers;
	struct tstat_rule *rule;
	unsigned int i;

	watchers->count = 0;
	for_each_rule(rule, i, rules)
		if (rule->holder.id && !tstat_is_watcher(rules, rule->holder.id))
			watchers->ids[watchers->count++] = rule->holder.id;
	sort(watchers->ids, watchers->count, sizeof(*watchers->ids), compare_ids, NULL);
}
