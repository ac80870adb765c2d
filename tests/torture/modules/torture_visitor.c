// SPDX-License-Identifier: GPL-2.0
/* Comes and goes, and records at the awkward moments of a module's life. */
#include <linux/codetag_time_stats.h>
#include <linux/module.h>

/* Enough to make the site hot, so that a worker still has it as the module goes. */
#define EVENTS		2100
#define DURATION_NS	777

static bool fail;
module_param(fail, bool, 0);
MODULE_PARM_DESC(fail, "make the init function fail");

static void visit(void)
{
	int i;

	for (i = 0; i < EVENTS; i++)
		code_tag_time_stats_record(DURATION_NS, "visit");
}

static int visit_early(const char *value, const struct kernel_param *unused)
{
	visit();
	return strcmp(value, "fail") ? 0 : -ENODEV;
}

module_param_call(early, visit_early, NULL, NULL, 0);
MODULE_PARM_DESC(early, "record before the tags are registered; \"fail\" then ends the load");

static int __init visitor_init(void)
{
	visit();
	return fail ? -ENODEV : 0;
}
module_init(visitor_init);

static void __exit visitor_exit(void)
{
	visit();
}
module_exit(visitor_exit);

MODULE_DESCRIPTION("Records latencies while it is loaded and unloaded");
MODULE_LICENSE("GPL");
