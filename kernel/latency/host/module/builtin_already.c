// SPDX-License-Identifier: GPL-2.0
/* All of the module, for a kernel that has the framework built in. */
#include <linux/module.h>

static int __init refuse(void)
{
	pr_err("latency_stats: not loaded: this kernel has it built in; see /proc/latency/\n");
	return -EALREADY;
}
module_init(refuse);

MODULE_DESCRIPTION("Latency statistics by callsite");
MODULE_LICENSE("GPL");
