// SPDX-License-Identifier: GPL-2.0
/* Spans in interrupts, under a raw lock, and in many tasks at once. */
#include <linux/completion.h>
#include <linux/slab.h>
#ifdef CONFIG_X86_LOCAL_APIC
#include <linux/nmi.h>
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "spans.h"
#include "timing.h"

static struct hrtimer timer;

s64 second_copy(const struct call *call)
{
	record_inline(call->arg[0]);
	return 0;
}

void (*const second_namesake)(void) = namesake;

static u64 timer_stamp;
static bool timer_done;

static enum hrtimer_restart finishing_timer(struct hrtimer *unused)
{
	code_tag_time_stats_finish(timer_stamp, "in_timer");
	/* Pairs with nap_until(). */
	smp_store_release(&timer_done, true);
	return HRTIMER_NORESTART;
}

/* Arguments: the timer's delay, and whether it runs in softirq context. */
s64 finish_in_timer(const struct call *call)
{
	timer_done = false;
	timer_stamp = code_tag_time_stats_now();
	start_timer(&timer, finishing_timer, call->arg[0],
		    call->arg[1] ? HRTIMER_MODE_REL_SOFT : HRTIMER_MODE_REL_HARD);
	nap_until(&timer_done);
	hrtimer_cancel(&timer);
	return 0;
}

s64 under_raw_lock(const struct call *call)
{
	static DEFINE_RAW_SPINLOCK(lock);

	guard(raw_spinlock_irqsave)(&lock);
	code_tag_time_stats_scope("locked");

	spin_ns(call->arg[0]);
	return 0;
}

#define TASK_NS		100
#define INTERRUPT_NS	101
#define PERIOD_NS	(500 * NSEC_PER_USEC)

static atomic_t interrupts_left;

static noinline void record_shared(s64 ns)
{
	code_tag_time_stats_record(ns, "shared");
}

static void record_interrupt(void)
{
	record_shared(INTERRUPT_NS);
	atomic_dec(&interrupts_left);
}

static enum hrtimer_restart recording_timer(struct hrtimer *self)
{
	record_interrupt();
	hrtimer_forward_now(self, PERIOD_NS);
	return atomic_read(&interrupts_left) ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static s64 record_while_interrupted(void)
{
	s64 events = 0;

	for (; atomic_read(&interrupts_left); events++)
		record_shared(TASK_NS);
	return events;
}

#ifdef CONFIG_X86_LOCAL_APIC
static atomic_t nmi_sent;
static int nmi_cpu;

static int recording_nmi(unsigned int type, struct pt_regs *regs)
{
	if (raw_smp_processor_id() != nmi_cpu || !atomic_read(&nmi_sent))
		return NMI_DONE;
	record_interrupt();
	atomic_set_release(&nmi_sent, 0);
	return NMI_HANDLED;
}

/* One at a time, since NMIs that overlap are merged. */
static void send_nmis(struct work_struct *work)
{
	while (atomic_read(&interrupts_left)) {
		atomic_set(&nmi_sent, 1);
		scoped_guard(preempt)
			apic->send_IPI_mask(cpumask_of(nmi_cpu), NMI_VECTOR);
		while (atomic_read_acquire(&nmi_sent))
			cpu_relax();
		nap();
	}
}

static s64 record_under_nmis(void)
{
	static DECLARE_WORK(sender, send_nmis);
	s64 events;

	if (register_nmi_handler(NMI_LOCAL, recording_nmi, 0, KBUILD_MODNAME))
		return -EBUSY;
	nmi_cpu = raw_smp_processor_id();
	schedule_work_on(cpumask_any_but(cpu_online_mask, nmi_cpu), &sender);
	events = record_while_interrupted();
	flush_work(&sender);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return events;
}
#else
static s64 record_under_nmis(void)
{
	return -EOPNOTSUPP;
}
#endif

/*
 * Arguments: the number of interrupts, and whether they are NMIs. The caller
 * is bound to one CPU. Returns the number of events in task context.
 */
s64 interrupt_tally(const struct call *call)
{
	s64 events;

	atomic_set(&interrupts_left, call->arg[0]);
	if (call->arg[1])
		return record_under_nmis();

	start_timer(&timer, recording_timer, PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
	events = record_while_interrupted();
	hrtimer_cancel(&timer);
	return events;
}

static DECLARE_COMPLETION(crowd_gate);
static atomic_t crowd_inside;

static int crowd_member(void *paced)
{
	code_tag_time_stats_start(entered);

	atomic_inc(&crowd_inside);
	wait_for_completion_state(&crowd_gate, TASK_IDLE);
	code_tag_time_stats_finish(entered, "crowd");
	if (paced)
		nap();
	complete(&crowd_gate);
	atomic_dec(&crowd_inside);

	sleep_until_stopped();
	return 0;
}

/*
 * Puts threads inside one span at once. They leave it one by one, and none
 * exits before all have. Arguments: how many, and whether they leave slowly
 * enough for storage to be refilled. Returns how many could be started.
 */
s64 crowd(const struct call *call)
{
	struct task_struct **members;
	int count;

	members = kvcalloc(call->arg[0], sizeof(*members), GFP_KERNEL);
	if (!members)
		return -ENOMEM;

	reinit_completion(&crowd_gate);
	for (count = 0; count < call->arg[0]; count++) {
		members[count] = kthread_run(crowd_member, (void *)(long)call->arg[1], "crowd");
		if (IS_ERR(members[count]))
			break;
	}
	while (atomic_read(&crowd_inside) < count)
		nap();
	complete(&crowd_gate);
	while (atomic_read(&crowd_inside))
		nap();

	for (int i = 0; i < count; i++)
		kthread_stop(members[i]);
	kvfree(members);
	return count;
}
