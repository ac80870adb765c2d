// SPDX-License-Identifier: GPL-2.0
/*
 * An exact profile: single-steps a method's call, or a trip between two tasks,
 * several times over. Interrupt handlers run without the trap flag, so they are
 * left out. /proc/latency_bench_steps has a struct step for each instruction.
 */
#include <linux/kdebug.h>
#include <linux/notifier.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <asm/debugreg.h>

#include "bench.h"
#include "steps.h"

#define STEPS_FILE	"latency_bench_steps"
#define MAX_STEPS	131072
/* Stepping makes events long, so the first ones set a new maximum and need new buckets. */
#define SETTLING	8
#define KEPT		5
#define MAX_ATTEMPTS	64

/* The machine before an instruction. host/steps.py reads this. */
struct step {
	u64 attempt;
	u64 gs_base;
	/* The live bytes, after alternatives and jump labels. */
	u8 code[16];
	struct pt_regs regs;
};

static struct step *steps;
static unsigned int nr_steps, nr_kept_steps, nr_kept, nr_attempts;
static bool incomplete;
static int stepped_cpu;
static struct task_struct *stepped_tasks[2];

static int on_debug_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;
	struct step *step = &steps[nr_steps];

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
		return NOTIFY_STOP;
	}
	step->attempt = nr_kept;
	step->gs_base = per_cpu_offset(stepped_cpu);
	step->regs = *args->regs;
	nr_steps++;
	return NOTIFY_STOP;
}

static struct notifier_block trap_notifier = { .notifier_call = on_debug_trap };

void bench_step_tasks(int cpu, struct task_struct *first, struct task_struct *second)
{
	stepped_cpu = cpu;
	stepped_tasks[0] = first;
	stepped_tasks[1] = second;
}

bool bench_next_attempt(void)
{
	if (nr_attempts > SETTLING && !incomplete) {
		nr_kept_steps = nr_steps;
		nr_kept++;
	}
	nr_steps = nr_kept_steps;
	incomplete = false;
	return nr_kept < KEPT && nr_attempts++ < MAX_ATTEMPTS;
}

static void step_call(const struct method *method)
{
	guard(preempt)();
	bench_step_tasks(smp_processor_id(), current, NULL);
	while (bench_next_attempt()) {
		start_stepping();
		method->loop(1);
		stop_stepping();
	}
}

static int read_code(void)
{
	for (struct step *step = steps; step < steps + nr_kept_steps; step++)
		if (copy_from_kernel_nofault(step->code, (void *)step->regs.ip, sizeof(step->code)))
			return -EFAULT;
	return 0;
}

static int step_set(const char *text, const struct kernel_param *param)
{
	const struct method *method = bench_find_method(text);
	int err;

	if (!bench_is_ready())
		return -EBUSY;

	nr_attempts = 0;
	nr_kept = 0;
	nr_kept_steps = 0;
	bench_step_tasks(-1, NULL, NULL);
	err = register_die_notifier(&trap_notifier);
	if (err)
		return err;
	if (method)
		step_call(method);
	else if (*text == '/')
		err = bench_step_request(text);
	else
		err = bench_step_trips(text);
	unregister_die_notifier(&trap_notifier);
	if (err)
		return err;
	return nr_kept == KEPT ? read_code() : -EAGAIN;
}

static const struct kernel_param_ops step_ops = { .set = step_set };
module_param_cb(step, &step_ops, NULL, 0200);
MODULE_PARM_DESC(step, "Write a method, a disk, or a trip and its CPU, and read /proc/" STEPS_FILE);

static ssize_t steps_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	ssize_t result;

	kernel_param_lock(THIS_MODULE);
	result = simple_read_from_buffer(to, size, position, steps, nr_kept_steps * sizeof(*steps));
	kernel_param_unlock(THIS_MODULE);
	return result;
}

int bench_steps_init(void)
{
	static const struct proc_ops ops = { .proc_read = steps_read };

	steps = vcalloc(MAX_STEPS, sizeof(*steps));
	if (steps && proc_create(STEPS_FILE, 0400, NULL, &ops))
		return 0;
	vfree(steps);
	return -ENOMEM;
}

void bench_steps_exit(void)
{
	remove_proc_entry(STEPS_FILE, NULL);
	bench_trips_exit();
	vfree(steps);
}
