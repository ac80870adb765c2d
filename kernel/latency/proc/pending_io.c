// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "../blame/actor.h"
#include "../sources/io.h"
#include "../sources/kinds.h"
#include "pending_io.h"

struct group {
	struct hlist_node node;
	struct tstat_in_flight oldest;
	unsigned int requests;
	unsigned int issued;
};

struct groups {
	DECLARE_HASHTABLE(table, 8);
	bool out_of_memory;
	char scratch[PATH_MAX];
};

static struct group *find_group(struct groups *groups, const struct tstat_in_flight *flight)
{
	u64 key = (u64)flight->disk << 32 | flight->owner.actor;
	struct group *group;

	hash_for_each_possible(groups->table, group, node, key)
		if (group->oldest.disk == flight->disk && group->oldest.op == flight->op &&
		    group->oldest.owner.actor == flight->owner.actor)
			return group;
	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (group)
		hash_add(groups->table, &group->node, key);
	return group;
}

static void add_flight(const struct tstat_in_flight *flight, void *arg)
{
	struct groups *groups = arg;
	struct group *group = find_group(groups, flight);

	groups->out_of_memory |= !group;
	if (!group)
		return;
	if (!group->requests++ || flight->start < group->oldest.start)
		group->oldest = *flight;
	group->issued += !!flight->issued;
}

static void put_group(struct seq_buf *text, const struct group *group, char *room, size_t size)
{
	const struct tstat_in_flight *flight = &group->oldest;
	struct tstat_callsite callsite = { &tstat_io_kind };
	struct seq_buf scratch = tstat_text_in(room, size);
	struct tstat_payer payer;

	guard(preempt)();
	payer = tstat_payer_of_io(flight);
	seq_buf_printf(text, "%d ", payer.pid);
	tstat_put_escaped(text, payer.comm);
	seq_buf_printf(text, " %s ", tstat_io_kind.name);
	tstat_describe_io(&callsite, *tstat_actor_name(flight->disk) ?
				     tstat_actor_name(flight->disk) : "?", flight->op, &scratch);
	tstat_put_callsite(text, &callsite);
	seq_buf_printf(text, " requests:%u issued:%u", group->requests, group->issued);

	scratch = tstat_text_in(room, size);
	tstat_put_actor_now(&scratch, tstat_cgroup_of_actor(flight->owner.actor));
	if (strstarts(room, "cgroup:") && !seq_buf_has_overflowed(&scratch)) {
		seq_buf_puts(text, " ");
		tstat_put_escaped(text, room);
	}
}

int tstat_visit_io_lines(struct seq_buf room, tstat_io_line_fn *fn, void *arg)
{
	struct groups *groups = kzalloc(sizeof(*groups), GFP_KERNEL_ACCOUNT);
	struct hlist_node *next;
	struct seq_buf text;
	struct group *group;
	int bucket, err;

	if (!groups)
		return -ENOMEM;
	tstat_visit_flights(add_flight, groups);
	hash_for_each_safe(groups->table, bucket, next, group, node) {
		text = tstat_text_in(room.buffer, room.size);
		put_group(&text, group, groups->scratch, sizeof(groups->scratch));
		fn(group->oldest.start, &text, arg);
		kfree(group);
	}
	err = groups->out_of_memory ? -ENOMEM : 0;
	kfree(groups);
	return err;
}
