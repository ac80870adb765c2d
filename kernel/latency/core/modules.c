// SPDX-License-Identifier: GPL-2.0
/* Lets go of a module's tags and code before they are freed. */
#include <linux/module.h>

#include "latency.h"

static void retire_site(struct code_tag_row *row, void *unused)
{
	WRITE_ONCE(row->settings, (row->settings & TSTAT_IDENTITY) | CODE_TAG_OFF | TSTAT_GONE);
}

static void clear_site(struct code_tag_row *row, void *unused)
{
	tstat_row_clear(row);
}

static void module_going(struct module *mod)
{
	tstat_visit_module_sites(mod, retire_site);
	tstat_waits_forget_module(mod);
	synchronize_rcu();
	tstat_outliers_freeze();
	tstat_visit_module_sites(mod, clear_site);
	tstat_keyed_remove_module(mod);
}

/* lib/codetag.c's unload callback misses a load that fails early; this does not. */
static int module_notify(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_COMING)
		return NOTIFY_DONE;

	tstat_lock();
	if (state == MODULE_STATE_GOING) {
		module_going(mod);
	} else {
		/* The module is live, and its init text is about to be freed. */
		tstat_outliers_freeze();
		tstat_keyed_forget_init(mod);
	}
	tstat_unlock();
	return NOTIFY_OK;
}

void __init tstat_watch_modules(void)
{
	static struct notifier_block notifier = { .notifier_call = module_notify };

	register_module_notifier(&notifier);
}
