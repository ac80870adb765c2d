// SPDX-License-Identifier: GPL-2.0
#include "../hooks.h"

static int finish_attaching(struct tstat_hook *hook, int err)
{
	err = err ?: register_ftrace_function(&hook->ops);
	hook->attached = !err;
	if (err)
		ftrace_free_filter(&hook->ops);
	return err;
}

/* A freed filter is only marked as such, so each attachment starts from nothing. */
static void start_attaching(struct tstat_hook *hook)
{
	*hook = (struct tstat_hook)TSTAT_HOOK_INIT(hook->ops.func);
}

int tstat_hook_attach(struct tstat_hook *hook, void *const *functions, unsigned int count)
{
	int err = 0;

	start_attaching(hook);
	while (count-- && !err)
		err = ftrace_set_filter_ip(&hook->ops, (unsigned long)functions[count], 0, 0);
	return finish_attaching(hook, err);
}

int tstat_hook_attach_by_name(struct tstat_hook *hook, const char *name)
{
	char glob[64];

	start_attaching(hook);
	strscpy(glob, name, sizeof(glob));
	return finish_attaching(hook, ftrace_set_filter(&hook->ops, glob, strlen(glob), 1));
}

void tstat_hooks_detach(struct tstat_hook *hooks, unsigned int count)
{
	while (count--) {
		if (!hooks[count].attached)
			continue;
		WARN_ON(unregister_ftrace_function(&hooks[count].ops));
		ftrace_free_filter(&hooks[count].ops);
		hooks[count].attached = false;
	}
}
