// SPDX-License-Identifier: GPL-2.0
/*
 * Records known values into shared sites from every context, and keeps a ledger
 * of them. The ledger takes no lock and no barrier, which could hide a missing
 * one in the code under test, so it may only be read while the load is stopped.
 */
#include <linux/codetag_time_stats.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "../../guest/modules/timing.h"

#define NR_VALUES	40
#define TASK_BURST	64
#define INTERRUPT_BURST	8
#define TIMER_NS	(300 * NSEC_PER_USEC)

/* In the order of interrupt_context_level(). */
static const char *const context_names[] = { "task", "softirq", "hardirq", "nmi" };
#define NR_CONTEXTS	ARRAY_SIZE(context_names)

/* The driver resets the sites of group b while it holds group a to the ledger. */
enum site { a_hot, b_hot, a_warm, b_warm, a_cold, b_cold, a_tasks, b_constant, NR_SITES };

#define DEFINE_SITE(name)				\
	static void record_##name(s64 ns)		\
	{						\
		code_tag_time_stats_record(ns, #name);	\
	}

DEFINE_SITE(a_hot)
DEFINE_SITE(b_hot)
DEFINE_SITE(a_warm)
DEFINE_SITE(b_warm)
DEFINE_SITE(a_cold)
DEFINE_SITE(b_cold)
DEFINE_SITE(a_tasks)
DEFINE_SITE(b_constant)

#define SITE(name)	{ #name, record_##name }

static const struct {
	const char *name;
	void (*record)(s64 ns);
} sites[NR_SITES] = {
	[a_hot] = SITE(a_hot),
	[b_hot] = SITE(b_hot),
	[a_warm] = SITE(a_warm),
	[b_warm] = SITE(b_warm),
	[a_cold] = SITE(a_cold),
	[b_cold] = SITE(b_cold),
	[a_tasks] = SITE(a_tasks),
	[b_constant] = SITE(b_constant),
};

struct ledger {
	unsigned long bursts[NR_CONTEXTS];
	unsigned long events[NR_CONTEXTS][NR_SITES][NR_VALUES];
};

struct recorder {
	struct task_struct *task;
	struct hrtimer hard, soft;
};

static struct ledger __percpu *ledger;
static DEFINE_PER_CPU(u32, draws);
static struct recorder *recorders;
static unsigned int nr_recorders;
static unsigned long started;

/* One to the octave, outwards from the middle, so that each is a new min or max. */
static u64 value_of(unsigned int index)
{
	unsigned int octave = index & 1 ? NR_VALUES / 2 - 1 - index / 2 : NR_VALUES / 2 + index / 2;

	return BIT_ULL(octave) + octave;
}

static enum site pick_site(u8 draw)
{
	if (draw < 160)
		return a_hot + (draw & 1);
	if (draw < 200)
		return b_constant;
	if (draw < 230)
		return in_task() ? a_tasks : b_constant;
	return (draw < 254 ? a_warm : a_cold) + (draw & 1);
}

static void record_burst(unsigned int events)
{
	/* Values keep appearing, so that storage is needed all through a run. */
	unsigned int spread = min_t(unsigned long, 1 + (jiffies - started) * 20 / HZ, NR_VALUES);
	unsigned int context = interrupt_context_level();

	code_tag_time_stats_scope("a_burst");

	while (events--) {
		u32 draw = jhash_1word(this_cpu_inc_return(draws), 0);
		enum site site = pick_site(draw);
		unsigned int index = site == b_constant ? 0 : (draw >> 8) % spread;

		sites[site].record(value_of(index));
		this_cpu_inc(ledger->events[context][site][index]);
	}
	this_cpu_inc(ledger->bursts[context]);
}

#ifdef CONFIG_X86_LOCAL_APIC
static DEFINE_PER_CPU(atomic_t, nmi_owed);

static int recording_nmi(unsigned int type, struct pt_regs *regs)
{
	atomic_t *owed = this_cpu_ptr(&nmi_owed);

	if (!atomic_read(owed))
		return NMI_DONE;
	record_burst(INTERRUPT_BURST);
	/* Pairs with await_nmis(): the ledger is up to date. */
	atomic_set_release(owed, 0);
	return NMI_HANDLED;
}

/* A CPU stays on line for a grace period after it has stopped being active. */
static void send_nmi(void)
{
	unsigned int cpu;

	guard(preempt)();
	cpu = cpumask_next(smp_processor_id(), cpu_active_mask);
	if (cpu >= nr_cpu_ids)
		cpu = cpumask_first(cpu_active_mask);
	/* NMIs that overlap are merged. */
	if (!atomic_xchg(per_cpu_ptr(&nmi_owed, cpu), 1))
		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
}

static void await_nmis(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		while (atomic_read_acquire(per_cpu_ptr(&nmi_owed, cpu)))
			nap();
}

static int claim_nmis(void)
{
	return register_nmi_handler(NMI_LOCAL, recording_nmi, 0, KBUILD_MODNAME);
}

static void release_nmis(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
static void send_nmi(void) { }
static void await_nmis(void) { }
static int claim_nmis(void) { return 0; }
static void release_nmis(void) { }
#endif

static enum hrtimer_restart recording_timer(struct hrtimer *timer)
{
	record_burst(INTERRUPT_BURST);
	return HRTIMER_NORESTART;
}

/* Only its thread rearms a timer, so interrupts cannot swamp a slow machine. */
static void rearm(struct hrtimer *timer, enum hrtimer_mode mode)
{
	if (!hrtimer_active(timer))
		hrtimer_start(timer, TIMER_NS, mode);
}

static int recorder_main(void *arg)
{
	struct recorder *self = arg;

	set_user_nice(current, 5);
	start_timer(&self->hard, recording_timer, TIMER_NS, HRTIMER_MODE_REL_PINNED_HARD);
	start_timer(&self->soft, recording_timer, TIMER_NS, HRTIMER_MODE_REL_PINNED_SOFT);
	while (!kthread_should_stop()) {
		record_burst(TASK_BURST);
		send_nmi();
		rearm(&self->hard, HRTIMER_MODE_REL_PINNED_HARD);
		rearm(&self->soft, HRTIMER_MODE_REL_PINNED_SOFT);
		/* Taking a kprobe or a tracer away waits for every task to pass here. */
		cond_resched_tasks_rcu_qs();
	}
	hrtimer_cancel(&self->hard);
	hrtimer_cancel(&self->soft);
	return 0;
}

static void stop_load(void)
{
	while (nr_recorders)
		kthread_stop(recorders[--nr_recorders].task);
	await_nmis();
}

static int start_load(void)
{
	struct task_struct *task;
	int cpu;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(ledger, cpu), 0, sizeof(struct ledger));
	started = jiffies;

	for (; nr_recorders < num_possible_cpus(); nr_recorders++) {
		task = kthread_run(recorder_main, &recorders[nr_recorders], "torture");
		if (IS_ERR(task)) {
			stop_load();
			return PTR_ERR(task);
		}
		recorders[nr_recorders].task = task;
	}
	return 0;
}

/* The lock of the module's parameters serialises the commands. */
static int run_command(const char *command, const struct kernel_param *unused)
{
	if (!recorders)
		return -EAGAIN;
	if (sysfs_streq(command, "start"))
		return nr_recorders ? -EBUSY : start_load();

	if (sysfs_streq(command, "stop"))
		stop_load();
	else if (sysfs_streq(command, "burst"))
		record_burst(TASK_BURST);
	else
		return -EINVAL;
	return 0;
}

module_param_call(command, run_command, NULL, NULL, 0200);
MODULE_PARM_DESC(command, "start (with an empty ledger), stop, or burst (in the writer's task)");

static u64 sum_over_cpus(unsigned long __percpu *counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += *per_cpu_ptr(counter, cpu);
	return sum;
}

static void show_value(struct seq_file *file, enum site site, unsigned int index)
{
	unsigned int context;
	u64 events = 0;

	for (context = 0; context < NR_CONTEXTS; context++)
		events += sum_over_cpus(&ledger->events[context][site][index]);
	seq_printf(file, "%s %llu %llu\n", sites[site].name, value_of(index), events);
}

/* Prints "bursts CONTEXT COUNT" and "SITE VALUE COUNT" lines. */
static int show_ledger(struct seq_file *file, void *unused)
{
	unsigned int context, site, index;

	for (context = 0; context < NR_CONTEXTS; context++)
		seq_printf(file, "bursts %s %llu\n", context_names[context],
			   sum_over_cpus(&ledger->bursts[context]));
	for (site = 0; site < NR_SITES; site++)
		for (index = 0; index < (site == b_constant ? 1 : NR_VALUES); index++)
			show_value(file, site, index);
	return 0;
}

static int __init load_init(void)
{
	int err = -ENOMEM;

	ledger = alloc_percpu(struct ledger);
	recorders = kcalloc(num_possible_cpus(), sizeof(*recorders), GFP_KERNEL);
	if (!ledger || !recorders || !proc_create_single(KBUILD_MODNAME, 0400, NULL, show_ledger))
		goto free;
	err = claim_nmis();
	if (!err)
		return 0;

	remove_proc_entry(KBUILD_MODNAME, NULL);
free:
	kfree(recorders);
	free_percpu(ledger);
	return err;
}
module_init(load_init);

static void __exit load_exit(void)
{
	stop_load();
	release_nmis();
	remove_proc_entry(KBUILD_MODNAME, NULL);
	kfree(recorders);
	free_percpu(ledger);
}
module_exit(load_exit);

MODULE_DESCRIPTION("Records known latencies from every context");
MODULE_LICENSE("GPL");
