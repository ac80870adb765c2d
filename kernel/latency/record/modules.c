// SPDX-License-Identifier: GPL-2.0
/* Takes on a module's tags, and lets go of them and of its code before they are freed. */
#include <linux/module.h>

#include "../blame/actor.h"
#include "../core/keyed.h"
#include "../core/mutex.h"
#include "../core/parts.h"
#include "../core/shadow.h"
#include "../core/sites.h"
#include "../core/table.h"
#include "../outliers/store.h"
#include "../stack/walk.h"
#include "modules.h"
#include "reap.h"

static void tell_kinds(struct module *mod, bool going)
{
	struct tstat_kind *kind;

	for_each_kind(kind)
		if (kind->module_changed)
			kind->module_changed(mod, going);
}

static void module_going(struct module *mod)
{
	tstat_visit_module_sites(mod, tstat_row_doom);
	tell_kinds(mod, true);
	/* An event that is under way may yet make a row for the module's code. */
	synchronize_rcu();
	if (tstat_keyed_doom_module(mod))
		synchronize_rcu();
	tstat_rows_reap();
	tstat_visit_rows(tstat_parts_forget_module, mod);
	tstat_visit_shadows(tstat_parts_forget_module, mod);
	tstat_actors_forget_module(mod);
	tstat_sites_remove(mod);
}

/* Its init text is about to be freed. */
static void module_live(struct module *mod)
{
	tstat_outliers_freeze();
	tstat_keyed_forget_init(mod);
	tell_kinds(mod, false);
}

static int module_notify(struct notifier_block *nb, unsigned long state, void *mod)
{
	int err;

	if (state == MODULE_STATE_COMING) {
		if (mutex_lock_killable(&tstat_mutex))
			return notifier_from_errno(-EINTR);
		err = tstat_sites_add(mod);
		mutex_unlock(&tstat_mutex);
		return notifier_from_errno(err);
	}

	/* Not killable: the memory is freed next, whatever we say. */
	guard(mutex)(&tstat_mutex);
	if (state == MODULE_STATE_GOING)
		module_going(mod);
	else
		module_live(mod);
	tstat_walk_forget(mod);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = module_notify };

int __init tstat_modules_init(void)
{
	return register_module_notifier(&notifier);
}

void tstat_modules_exit(void)
{
	unregister_module_notifier(&notifier);
}
