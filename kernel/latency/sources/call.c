// SPDX-License-Identifier: GPL-2.0
/* call: one call of a function that "probe" has named, timed by a return probe. */
#include <linux/kprobes.h>
#include <linux/latency_pool.h>
#include <linux/slab.h>

#include "../blame/account.h"
#include "../core/describe.h"
#include "../host/build.h"
#include "../host/symbols.h"
#include "../record/record.h"
#include "call.h"
#include "kinds.h"

#ifdef CONFIG_CODETAG_TIME_STATS_CALLS
/* Calls of one function that may be under way at once. More are counted as lost. */
#define MAX_ACTIVE	2048

/**
 * struct target - a probed function
 * @link: in the list, which changes under both tstat_mutex and targets_lock
 * @probe: registered while @armed
 * @armed: false while its module is away
 * @users: the rules that name it
 * @counted: the probe's misses that lost_calls has already
 * @name: FUNC or MODULE:FUNC
 */
struct target {
	struct list_head link;
	struct kretprobe probe;
	bool armed;
	unsigned int users;
	unsigned long counted;
	char name[];
};

static LIST_HEAD(targets);
/* For status, which must not wait for tstat_mutex. */
static DEFINE_RAW_SPINLOCK(targets_lock);

static int call_entry(struct kretprobe_instance *call, struct pt_regs *regs)
{
	tstat_account_span_begins();
	*(u64 *)call->data = tstat_now();
	return 0;
}

static int call_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(call);
	u64 start = *(u64 *)call->data;
	struct tstat_event event;

	guard(preempt_notrace)();
	event = tstat_event_between(start, __tstat_now(), instruction_pointer(regs));
	/* It may be one of the scheduler's functions. */
	event.locked = in_task() && irqs_disabled();
	if (probe && tstat_stamp_is_current(&tstat_call_kind, start))
		tstat_record_word(&tstat_call_kind, (unsigned long)probe->kp.addr + 1, &event);
	tstat_account_span_ends(start);
	return 0;
}

/* The kernel counts a call that found no instance, and one from inside another probe. */
static void count_lost(void)
{
	struct target *target;
	unsigned long missed;

	raw_spin_lock(&targets_lock);
	list_for_each_entry(target, &targets, link) {
		missed = READ_ONCE(target->probe.nmissed) + READ_ONCE(target->probe.kp.nmissed);
		tstat_count_many(TSTAT_LOST_CALLS, missed - target->counted);
		target->counted = missed;
	}
	raw_spin_unlock(&targets_lock);
}

static size_t probe_size(void)
{
	return MAX_ACTIVE * (sizeof(struct kretprobe_instance) + sizeof(u64));
}

static int arm(struct target *target)
{
	int err;

	scoped_guard(raw_spinlock, &targets_lock) {
		target->counted = 0;
		target->probe = (struct kretprobe){
			.kp.symbol_name = target->name,
			.entry_handler = call_entry,
			.handler = call_return,
			.data_size = sizeof(u64),
			.maxactive = MAX_ACTIVE,
		};
	}
	err = register_kretprobe(&target->probe);
	target->armed = !err;
	if (!err)
		latency_memory_charge(probe_size());
	return err;
}

static void disarm(struct target *target)
{
	if (!target->armed)
		return;
	unregister_kretprobe(&target->probe);
	target->armed = false;
	latency_memory_uncharge(probe_size());
	count_lost();
}

static int count_namesakes(const char *name)
{
	const char *colon = strchr(name, ':');
	char module[MODULE_NAME_LEN];

	if (!colon)
		return tstat_count_functions(NULL, name);
	if (colon == name || colon - name >= sizeof(module))
		return 0;
	strscpy(module, name, colon - name + 1);
	return tstat_count_functions(module, colon + 1);
}

bool tstat_target_is_away(const char *name)
{
	return strchr(name, ':') && !count_namesakes(name);
}

static struct target *find_target(const char *name)
{
	struct target *target;

	list_for_each_entry(target, &targets, link)
		if (!strcmp(target->name, name))
			return target;
	return NULL;
}

static int add_target(const char *name, struct seq_buf *error)
{
	struct target *target = find_target(name);
	int namesakes, err;

	if (target) {
		target->users++;
		return 0;
	}
	if (system_state == SYSTEM_BOOTING)
		return tstat_refuse(error, name, "a probe after boot, since kprobes start later");
	namesakes = count_namesakes(name);
	if (namesakes < 0)
		return namesakes;
	/* Whether it may wait for its module has been settled with the writer. */
	if (!namesakes && !strchr(name, ':'))
		return tstat_refuse(error, name,
				    "a known function, as MODULE:FUNC if it is a module's; "
				    "this one is unknown or inlined");
	if (namesakes > 1)
		return tstat_refuse(error, name,
				    "a name that only one function has; this one is ambiguous");

	target = kzalloc(struct_size(target, name, strlen(name) + 1), GFP_KERNEL);
	if (!target)
		return -ENOMEM;
	memcpy(target->name, name, strlen(name));
	target->users = 1;
	err = namesakes ? arm(target) : 0;
	if (err) {
		kfree(target);
		tstat_refuse(error, name,
			     "a function that can be traced; this one cannot be probed");
		seq_buf_printf(error, " (%pe)", ERR_PTR(err));
		return -EINVAL;
	}
	scoped_guard(raw_spinlock, &targets_lock)
		list_add(&target->link, &targets);
	return 0;
}

static void remove_target(const char *name)
{
	struct target *target = find_target(name);

	if (--target->users)
		return;
	disarm(target);
	scoped_guard(raw_spinlock, &targets_lock)
		list_del(&target->link);
	kfree(target);
}

/* Like any rule, a probe stays in force for a module that comes later, or again. */
static void module_changed(struct module *mod, bool going)
{
	struct target *target;

	list_for_each_entry(target, &targets, link) {
		size_t len = str_has_prefix(target->name, module_name(mod));

		if (!len || target->name[len] != ':')
			continue;
		if (going)
			disarm(target);
		else if (!target->armed && (count_namesakes(target->name) != 1 || arm(target)))
			pr_warn("latency_stats: cannot probe %s: unknown, ambiguous or forbidden\n",
				target->name);
	}
}
#else
/* The kind is refused before this could be called. */
static int add_target(const char *name, struct seq_buf *error) { return -EINVAL; }
#endif

struct tstat_kind tstat_call_kind = {
	.name = "call",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_CALLS),
	.flags = TSTAT_ENCLOSES,
	.describe = tstat_describe_function,
	.add_target = add_target,
#ifdef CONFIG_CODETAG_TIME_STATS_CALLS
	.remove_target = remove_target,
	.module_changed = module_changed,
	.count_lost = count_lost,
#endif
};
