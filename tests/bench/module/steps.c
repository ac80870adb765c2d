// SPDX-License-Identifier: GPL-2.0
/*
 * An exact profile: single-steps one timed call, or one round trip between two
 * tasks, and lists each instruction that ran in /proc/latency_bench_steps.
 * Interrupt handlers run without the trap flag, so they are left out.
 */
#include <linux/completion.h>
#include <linux/cpu.h>
#include <linux/kdebug.h>
#include <linux/kthread.h>
#include <linux/notifier.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>
#include <linux/wait.h>
#include <asm/debugreg.h>

#include "bench.h"

#define STEPS_FILE	"latency_bench_steps"
#define MAX_STEPS	32768
#define WARM_UP_TRIPS	2000
#define ATTEMPTS	16

static unsigned long steps[MAX_STEPS], kept[MAX_STEPS];
static unsigned int nr_steps, nr_kept;
static bool incomplete;
static int stepped_cpu;
static struct task_struct *stepped_tasks[2];

static int on_debug_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;

	/* For this event, err is the address of a copy of DR6. */
	if (event != DIE_DEBUG || user_mode(args->regs) ||
	    raw_smp_processor_id() != stepped_cpu ||
	    !(*(unsigned long *)args->err & DR_STEP))
		return NOTIFY_DONE;

	/* The flag survives a context switch, but must not reach a stranger. */
	if (nr_steps == MAX_STEPS ||
	    (current != stepped_tasks[0] && current != stepped_tasks[1])) {
		args->regs->flags &= ~X86_EFLAGS_TF;
		incomplete = true;
	} else {
		steps[nr_steps++] = args->regs->ip;
	}
	return NOTIFY_STOP;
}

static struct notifier_block trap_notifier = { .notifier_call = on_debug_trap };

static __always_inline void start_stepping(void)
{
	nr_steps = 0;
	incomplete = false;
	asm volatile("pushfq; orq %0, (%%rsp); popfq" : : "i" (X86_EFLAGS_TF) : "memory", "cc");
}

static __always_inline void stop_stepping(void)
{
	asm volatile("pushfq; andq %0, (%%rsp); popfq" : : "i" (~X86_EFLAGS_TF) : "memory", "cc");
}

/*
 * Stepping makes events long, so the first ones set a new maximum and need new
 * buckets. The shortest attempt is the path that a settled row takes.
 */
static void keep_if_shortest(void)
{
	if (incomplete || (nr_kept && nr_kept <= nr_steps))
		return;
	memcpy(kept, steps, nr_steps * sizeof(*steps));
	nr_kept = nr_steps;
}

static void step_call(const struct method *method)
{
	guard(preempt)();
	stepped_cpu = smp_processor_id();
	stepped_tasks[0] = current;
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		start_stepping();
		method->loop(1);
		stop_stepping();
		keep_if_shortest();
	}
}

static DECLARE_WAIT_QUEUE_HEAD(turn_changed);
static DECLARE_COMPLETION(trips_done);
static unsigned int turn;

static noinline void pass_turn(unsigned int self)
{
	WRITE_ONCE(turn, !self);
	wake_up(&turn_changed);
	wait_event(turn_changed, READ_ONCE(turn) == self || kthread_should_stop());
}

static int lead_trips(void *unused)
{
	/* One call for all trips, because a sleep's row goes by its stack. */
	for (int trip = -WARM_UP_TRIPS; trip < ATTEMPTS; trip++) {
		/* The rows turn hot only once a worker has run. */
		if (trip == -1)
			schedule_timeout_uninterruptible(HZ / 5);
		if (trip >= 0)
			start_stepping();
		/* Keeps the compiler from making a copy of the call for each case. */
		OPTIMIZER_HIDE_VAR(trip);
		pass_turn(0);
		stop_stepping();
		if (trip >= 0)
			keep_if_shortest();
	}
	complete(&trips_done);
	return 0;
}

static int follow_trips(void *unused)
{
	while (!kthread_should_stop())
		pass_turn(1);
	return 0;
}

static struct task_struct *create_stepped_task(int (*function)(void *))
{
	struct task_struct *task = kthread_create(function, NULL, KBUILD_MODNAME);

	if (IS_ERR(task))
		return NULL;
	kthread_bind(task, stepped_cpu);
	/* At one real-time priority, each runs until it blocks. */
	sched_set_fifo(task);
	return get_task_struct(task);
}

static int step_round_trip(void)
{
	int err = -ENOMEM;

	guard(cpus_read_lock)();
	stepped_cpu = cpumask_first(cpu_online_mask);
	stepped_tasks[0] = create_stepped_task(lead_trips);
	stepped_tasks[1] = create_stepped_task(follow_trips);
	if (stepped_tasks[0] && stepped_tasks[1]) {
		wake_up_process(stepped_tasks[1]);
		wake_up_process(stepped_tasks[0]);
		wait_for_completion(&trips_done);
		err = 0;
	}
	for (int i = 0; i < ARRAY_SIZE(stepped_tasks); i++) {
		if (stepped_tasks[i])
			kthread_stop_put(stepped_tasks[i]);
	}
	return err;
}

static int step_set(const char *text, const struct kernel_param *param)
{
	const struct method *method = bench_find_method(text);
	int err;

	if (!bench_is_ready())
		return -EBUSY;
	if (!method && !sysfs_streq(text, "round_trip"))
		return -EINVAL;

	nr_kept = 0;
	stepped_cpu = -1;
	err = register_die_notifier(&trap_notifier);
	if (err)
		return err;
	if (method)
		step_call(method);
	else
		err = step_round_trip();
	unregister_die_notifier(&trap_notifier);
	memset(stepped_tasks, 0, sizeof(stepped_tasks));
	if (err)
		return err;
	return nr_kept ? 0 : -EAGAIN;
}

static const struct kernel_param_ops step_ops = { .set = step_set };
module_param_cb(step, &step_ops, NULL, 0200);
MODULE_PARM_DESC(step, "Write a method, or round_trip, and read /proc/" STEPS_FILE);

/* The bytes are the live ones, after alternatives and jump labels. */
static int steps_show(struct seq_file *file, void *unused)
{
	kernel_param_lock(THIS_MODULE);
	for (unsigned int i = 0; i < nr_kept; i++) {
		void *address = (void *)kept[i];
		u8 code[8];

		if (copy_from_kernel_nofault(code, address, sizeof(code)))
			seq_printf(file, "? %pS\n", address);
		else
			seq_printf(file, "%8phN %pS\n", code, address);
	}
	kernel_param_unlock(THIS_MODULE);
	return 0;
}

int bench_steps_init(void)
{
	return proc_create_single(STEPS_FILE, 0400, NULL, steps_show) ? 0 : -ENOMEM;
}

void bench_steps_exit(void)
{
	remove_proc_entry(STEPS_FILE, NULL);
}
