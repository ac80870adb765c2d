// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out a write to /proc/latency/control, or the boot parameter, whole or
 * not at all: whatever can fail comes before the first change.
 */
#define pr_fmt(fmt) "latency_stats: " fmt

#include <linux/cgroup.h>
#include <linux/init.h>
#include <linux/latency_pool.h>
#include <linux/moduleparam.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "parts.h"
#include "rules.h"

/**
 * struct plan - the state that a write leads to
 * @rules: the rules
 * @enabled: the master switch
 * @limit: the command that sets the memory cap, if any
 * @resets: how many reset commands there are
 * @error: why it is refused
 */
struct plan {
	struct tstat_rules rules;
	bool enabled;
	const struct tstat_rule *limit;
	unsigned int resets;
	struct tstat_text error;
};

static char last_error[512] = "none";
static char *boot_commands;
core_param(latency_stats, boot_commands, charp, 0);

const char *tstat_last_error(void)
{
	return last_error;
}

static int refuse_missing(struct plan *plan, const char *word, const char *option)
{
	tstat_puts(&plan->error, "at '");
	tstat_put_escaped(&plan->error, word);
	tstat_printf(&plan->error, "': expected a kernel built with %s", option);
	return -EINVAL;
}

/* A glob that also matches kinds that this kernel has is taken to mean those. */
static int check_kinds(struct plan *plan, const struct tstat_selector *selector)
{
	const char *option = NULL;
	unsigned int kind;

	for_each_set_bit(kind, &selector->kinds, CODE_TAG_NR_KINDS) {
		option = tstat_kind_missing_option(kind);
		if (!option)
			return 0;
	}
	return refuse_missing(plan, selector->globs[TSTAT_GLOB_KIND], option);
}

static int check_cgroup(struct plan *plan, const struct tstat_rule *rule)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup;

	/* The boot parameter can only name cgroups that are yet to be made. */
	if (!rule->path || system_state == SYSTEM_BOOTING)
		return 0;
	cgroup = cgroup_get_from_path(rule->path);
	if (!IS_ERR(cgroup)) {
		cgroup_put(cgroup);
		return 0;
	}
	tstat_puts(&plan->error, "expected the path of an existing cgroup2 group at '");
	tstat_put_escaped(&plan->error, rule->path);
	tstat_puts(&plan->error, "'");
	return -EINVAL;
#else
	return refuse_missing(plan, "cgroup", "CONFIG_CGROUPS");
#endif
}

/* A thread's id stands for its process. */
static void widen_to_process(struct tstat_rule *rule)
{
	struct task_struct *task;

	guard(rcu)();
	task = find_task_by_pid_ns(rule->pid, &init_pid_ns);
	if (task)
		rule->pid = task->tgid;
}

/* Drops the rules that @command replaces or forgets. */
static void drop_rules(struct tstat_rules *rules, const struct tstat_rule *command)
{
	unsigned int i, kept = 0;

	for (i = 0; i < rules->count; i++) {
		struct tstat_rule *rule = rules->list[i];

		if (!tstat_same_selector(&rule->selector, &command->selector) ||
		    (command->action != TSTAT_FORGET && command->action != rule->action))
			rules->list[kept++] = rule;
	}
	rules->count = kept;
}

static int plan_rule(struct plan *plan, struct tstat_rule *rule)
{
	int err = 0;

	if (rule->action == TSTAT_ON && !rule->off)
		err = check_kinds(plan, &rule->selector);
	else if (rule->by == TSTAT_BY_CGROUP)
		err = check_cgroup(plan, rule);
	else if (rule->pid)
		widen_to_process(rule);
	if (err)
		return err;

	drop_rules(&plan->rules, rule);
	if (plan->rules.count == TSTAT_MAX_RULES) {
		tstat_printf(&plan->error,
			     "too many rules: expected at most the limit of %d, so forget one before '",
			     TSTAT_MAX_RULES);
		tstat_put_rule(&plan->error, rule);
		tstat_puts(&plan->error, "'");
		return -EINVAL;
	}
	plan->rules.list[plan->rules.count++] = rule;
	return 0;
}

static int plan_command(struct plan *plan, struct tstat_rule *command)
{
	switch (command->action) {
	case TSTAT_FORGET:
		drop_rules(&plan->rules, command);
		return 0;
	case TSTAT_RESET:
		plan->resets++;
		return 0;
	case TSTAT_ENABLE:
	case TSTAT_DISABLE:
		plan->enabled = command->action == TSTAT_ENABLE;
		return 0;
	case TSTAT_DEFAULTS:
		plan->rules.count = 0;
		return 0;
	case TSTAT_LIMIT:
		plan->limit = command;
		return 0;
	default:
		return plan_rule(plan, command);
	}
}

static unsigned long kinds_to_probe(const struct plan *plan)
{
	unsigned long kinds = 0;
	enum code_tag_kind kind;

	for_each_keyed_kind(kind)
		if (!(tstat_settings_under(&plan->rules, kind, NULL) & CODE_TAG_OFF))
			kinds |= BIT(kind);
	return plan->enabled ? kinds : 0;
}

static int start_pools(const struct plan *plan, unsigned long kinds)
{
	unsigned int i;
	int err = kinds ? tstat_keyed_start() : 0;

	for (i = 0; i < plan->rules.count && !err; i++)
		if (plan->rules.list[i]->action == TSTAT_SPLIT && !plan->rules.list[i]->off)
			return tstat_parts_start();
	return err;
}

static int carry_out(struct plan *plan, struct list_head *commands)
{
	unsigned long kinds = kinds_to_probe(plan);
	int err = start_pools(plan, kinds) ?: tstat_kinds_attach(kinds);

	if (err)
		return err;

	if (!plan->enabled)
		static_branch_disable(&code_tag_time_stats_key);
	tstat_kinds_detach(kinds);
	tstat_rules_commit(&plan->rules, commands);

	if (plan->limit)
		latency_memory_set_limit(plan->limit->bytes);
	else if (plan->resets)
		latency_pool_refill();
	while (plan->resets--)
		tstat_count(TSTAT_RESETS);
	if (plan->enabled && !static_key_enabled(&code_tag_time_stats_key))
		static_branch_enable(&code_tag_time_stats_key);
	return 0;
}

static int plan_and_carry_out(struct plan *plan, char *input, size_t len)
{
	struct tstat_rule *command, *next;
	LIST_HEAD(commands);
	int err = tstat_parse(input, len, &commands, &plan->error);

	list_for_each_entry(command, &commands, link)
		err = err ?: plan_command(plan, command);
	err = err ?: carry_out(plan, &commands);

	list_for_each_entry_safe(command, next, &commands, link)
		tstat_rule_free(command);
	return err;
}

/* Destroys @input, which is @len bytes and a NUL unless @len is too great. */
int tstat_control_write(char *input, size_t len)
{
	/* Too big for the stack, and under the lock like the rules themselves. */
	static char error[sizeof(last_error)];
	static struct plan plan;
	int err = -E2BIG;

	tstat_lock();
	plan = (struct plan){
		.rules = tstat_rules,
		.enabled = static_key_enabled(&code_tag_time_stats_key),
		.error = tstat_text_fixed(error, sizeof(error)),
	};

	if (len > TSTAT_MAX_WRITE)
		tstat_printf(&plan.error, "a write of %zu bytes: expected at most %d", len,
			     TSTAT_MAX_WRITE);
	else
		err = plan_and_carry_out(&plan, input, len);

	if (err && !plan.error.len)
		tstat_printf(&plan.error, "could not carry out the commands: %pe", ERR_PTR(err));
	if (err)
		strscpy(last_error, error);
	tstat_unlock();
	return err;
}

void __init tstat_control_init(void)
{
	if (boot_commands && tstat_control_write(boot_commands, strlen(boot_commands)))
		pr_err("boot parameter ignored: %s\n", last_error);
}
