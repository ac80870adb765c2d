// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU drops its translation of some code before it stores to that code. A CPU that
 * translates in between keeps the breakpoint that text_poke_bp() is taking out, and
 * the guest dies of "Oops: int3". One that is really in memory is left to do that.
 */
#include <linux/kdebug.h>
#include <linux/module.h>

#include <asm/text-patching.h>

static unsigned int mended;
module_param(mended, uint, 0444);

/* Any store has QEMU translate again. write_cr0() would not let go of WP. */
static void store_same_byte(u8 *code)
{
	unsigned long cr0 = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*code) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "cc", "memory");
}

static int unclaimed_trap(struct notifier_block *block, unsigned long why, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (why != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	store_same_byte(code);
	regs->ip = (unsigned long)code;
	data_race(mended++);	/* only for the curious */
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = unclaimed_trap };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

static void __exit stale_int3_exit(void)
{
	unregister_die_notifier(&notifier);
}
module_exit(stale_int3_exit);

MODULE_DESCRIPTION("Survives a breakpoint that only the emulator still sees");
MODULE_LICENSE("GPL");
