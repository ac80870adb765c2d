// SPDX-License-Identifier: GPL-2.0
/* Events for the kinds hardirq and softirq, and the bare probe that call is held against. */
#include <linux/hardirq.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/kprobes.h>

#include "bench.h"

static int irq;

static irqreturn_t handle_nothing(int number, void *unused)
{
	return IRQ_HANDLED;
}

/* Enters the interrupt's context as a device would, at a moment of our choice. */
void bench_hardirq(void)
{
	guard(irqsave)();
	__irq_enter_raw();
	generic_handle_irq(irq);
	__irq_exit_raw();
}

static void run_nothing(struct tasklet_struct *unused)
{
}

static DECLARE_TASKLET(tasklet, run_nothing);

void bench_softirq(void)
{
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
}

static int probe_nothing(struct kretprobe_instance *call, struct pt_regs *regs)
{
	return 0;
}

static struct kretprobe probe;
static bool probed;

static void remove_probe(void)
{
	if (probed)
		unregister_kretprobe(&probe);
	probed = false;
}

static int bare_probe_set(const char *text, const struct kernel_param *param)
{
	bool wanted;
	int err;

	if (!bench_is_ready())
		return -EBUSY;
	err = kstrtobool(text, &wanted);
	if (err)
		return err;

	remove_probe();
	if (!wanted)
		return 0;
	probe = (struct kretprobe){
		.kp.symbol_name = KBUILD_MODNAME ":bench_target_kprobe",
		.entry_handler = probe_nothing,
		.handler = probe_nothing,
	};
	err = register_kretprobe(&probe);
	probed = !err;
	return err;
}

static const struct kernel_param_ops bare_probe_ops = {
	.set = bare_probe_set,
	.get = param_get_bool,
};
module_param_cb(bare_probe, &bare_probe_ops, &probed, 0600);
MODULE_PARM_DESC(bare_probe, "Put a return probe with empty handlers on the method kprobe");

int bench_sources_init(void)
{
	int err;

	/* With no owner, since request_irq() would pin that module. */
	irq = __irq_alloc_descs(-1, 0, 1, NUMA_NO_NODE, NULL, NULL);
	if (irq < 0)
		return irq;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(irq, IRQ_NOREQUEST);
	err = request_irq(irq, handle_nothing, IRQF_NO_THREAD, KBUILD_MODNAME, NULL);
	if (err)
		irq_free_desc(irq);
	return err;
}

void bench_sources_exit(void)
{
	remove_probe();
	tasklet_kill(&tasklet);
	free_irq(irq, NULL);
	irq_free_desc(irq);
}
