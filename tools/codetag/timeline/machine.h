/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tasks and CPUs of a traced machine, each with its track.
 *
 * When a task is woken, its sleep becomes a copy of its waker's track over
 * that time, with one step put in front. So every track is a critical path.
 * A copy can only begin where some task's track now ends. Between those cuts
 * the order of pieces does not matter, and machine_tidy() sums them: memory
 * depends on the number of tasks, and not on the length of the run.
 */
#ifndef CODETAG_MACHINE_H
#define CODETAG_MACHINE_H

#include "explain/account.h"
#include "proc/tasks.h"
#include "timeline/track.h"

#define NR_SOFTIRQS	10
#define TASK_MARKS	16
#define QUEUED_WORKS	256
#define MAX_SHARES	32

enum task_state {
	TASK_UNSEEN,		/* since the trace began, or since a gap in it */
	TASK_RUNNING,
	TASK_RUNNABLE,
	TASK_BLOCKED,
	TASK_DEAD,
};

/* A work item that an interrupt has queued. */
struct queued_work {
	u64 work, time_ns;
	const struct name *blame;	/* NULL if there is none */
};

/* A stretch that a followed task spent outside the cgroup. Until it is back, it has no end. */
struct absence {
	u64 from_ns, until_ns;
};

struct task {
	int pid, tgid;
	enum task_state state;
	char comm[COMM_SIZE];
	const struct name *name, *blame;
	struct track track;
	struct task *parent;		/* has the track before ours, or NULL */
	struct cpu *cpu;		/* that it runs on, or waits for */

	struct path off_cpu;		/* its step meanwhile */
	int owner;			/* the pid that has what it waits for, or 0 */
	u64 slept_ns, woken_ns;		/* the ends of its latest sleep */
	u64 gap_ns;			/* the first gap in the trace during that sleep, or 0 */
	bool woken_early;		/* before it had left the CPU */
	/* Its latest changes of state, back to which the kernel's events may describe it. */
	u64 marks[TASK_MARKS], summed_ns;
	unsigned int nr_marks;

	const struct name *work, *softirq;
	bool in_own_softirq;
	struct queued_work queued;	/* the work item that it runs */

	bool followed;
	u64 followed_ns;
	bool listed;			/* by machine_follow(), in this round */
	struct absence *absences;
	size_t nr_absences;
};

/* Whose requests a disk served while a task slept. They come just before the sleep's event. */
struct disk_shares {
	int pid;
	size_t count;
	struct disk_share {
		const struct name *blame, *disk;
		u64 ns;
	} of[MAX_SHARES];
};

struct cpu {
	struct task *current;		/* NULL if not known */
	struct task idle;
	struct track track;		/* only the blame of each path is set */
	const struct name *irq;
	bool in_timer;
	int raised_by[NR_SOFTIRQS];	/* a pid, 0 for nobody, -1 for an interrupt or for many */
	struct disk_shares shares;
};

enum following {
	FOLLOW_COMMAND,		/* one thread of a process at a time, until the last has ended */
	FOLLOW_THREADS,
	FOLLOW_DESCENDANTS,
};

struct machine {
	enum following following;
	size_t budget;			/* of pieces, before they are summed */
	u64 origin_ns, now_ns;
	u64 end_ns;			/* of the account. Later events only explain it */
	u64 gap_end_ns;			/* of the latest gap in the trace */
	u64 summed_ns;			/* when pieces were last summed, or 0 */
	struct paths paths;
	struct account account;
	const struct name *timer, *unknown;

	struct task **tasks;		/* parents before their children */
	struct cpu *cpus;
	size_t nr_tasks, nr_cpus;
	struct id_map by_pid, sites_by_id;
	struct queued_work queued[QUEUED_WORKS];
	size_t nr_added, nr_kept;
};

/* Nothing is known before @origin_ns. */
void machine_init(struct machine *machine, size_t nr_cpus, u64 origin_ns);
void machine_release(struct machine *machine);

/* Its track is empty, and starts at @start_ns. A task with that pid is taken to be dead. */
struct task *machine_add(struct machine *machine, int pid, u64 start_ns);
void machine_rename(struct machine *machine, struct task *task, const char *comm, size_t len);
void task_free(struct task *task);
/* Accounts for it if it is followed. */
void machine_bury(struct machine *machine, struct task *task);

/* The step of a task that is off the CPU. */
struct path machine_off_cpu(const struct task *task);
/* Brings the track of a task up to now, unless that depends on who will wake it. */
void machine_settle(struct machine *machine, struct task *task);
/* Ends the sleep of @task with what @waker has been doing. */
void machine_follow_waker(struct machine *machine, struct task *task, struct task *waker);

/* Accounts for a task from @from_ns on, which must not be in the past. */
void machine_follow(struct machine *machine, int pid, u64 from_ns);
/* Ends a round of those calls. The tasks that it did not name are left out from @from_ns on. */
void machine_follow_only_listed(struct machine *machine, u64 from_ns);

/* Sums the tracks and forgets the dead. */
void machine_tidy(struct machine *machine);
/* Accounts for the followed tasks that still live. */
void machine_finish(struct machine *machine);

static inline struct task *machine_find(const struct machine *machine, int pid)
{
	struct task *task = id_map_get(&machine->by_pid, pid);

	return task && task->state != TASK_DEAD && task->pid == pid ? task : NULL;
}

static inline void machine_set_state(struct machine *machine, struct task *task,
				     enum task_state state)
{
	if (task->state == TASK_RUNNING && task->cpu->current == task)
		task->cpu->current = NULL;
	task->state = state;
	task->marks[task->nr_marks++ % TASK_MARKS] = machine->now_ns;
}

static inline struct absence *task_open_absence(const struct task *task)
{
	struct absence *last = task->nr_absences ? &task->absences[task->nr_absences - 1] : NULL;

	return last && last->until_ns == U64_MAX ? last : NULL;
}

/* As of the end of its track. */
static inline bool task_is_followed(const struct task *task)
{
	const struct absence *absence = task_open_absence(task);

	return task->followed && (!absence || track_end(&task->track) < absence->from_ns);
}

/* A step with only the task and @what filled in. */
static inline struct path machine_step(const struct task *task, enum activity what)
{
	return (struct path){
		.task = task->work ?: task->name,
		.what = what,
		.followed = task_is_followed(task),
	};
}

static __always_inline void machine_extend(struct machine *machine, struct task *task, u64 end_ns,
					   const struct path *path)
{
	track_add(&task->track, end_ns, path);
	machine->nr_added++;
}

/* The latest has @age 0. */
static inline u64 task_mark(const struct task *task, unsigned int age)
{
	return task->marks[(task->nr_marks - 1 - age) % TASK_MARKS];
}

#endif
