// SPDX-License-Identifier: GPL-2.0
/* Causes the kinds of trouble that must fail a run of scripts/vm. */
#include <linux/module.h>

static bool warn, oops;
module_param(warn, bool, 0);
module_param(oops, bool, 0);

static int __init trouble_init(void)
{
	int *nowhere = NULL;

	WARN_ON(warn);
	OPTIMIZER_HIDE_VAR(nowhere);
	if (oops)
		WRITE_ONCE(*nowhere, 1);
	return 0;
}
module_init(trouble_init);

MODULE_DESCRIPTION("Warns or oopses on request");
MODULE_LICENSE("GPL");
