// SPDX-License-Identifier: GPL-2.0
#include "../core/keyed.h"
#include "actor.h"
#include "cause.h"

/* When room is short, how much more a cause is worth than the name of its object. */
#define CULPRIT_WEIGHT	8

static bool differ_in_object(union tstat_cause a, union tstat_cause b)
{
	a.blame = tstat_without_object(a.blame);
	b.blame = tstat_without_object(b.blame);
	return tstat_same_cause(a, b);
}

/* The time that would lose its object if the two were joined. */
static u64 named_ns(const struct tstat_portion *a, const struct tstat_portion *b)
{
	return (a->cause.blame & TSTAT_ON_OBJECT ? a->ns : 0) +
	       (b->cause.blame & TSTAT_ON_OBJECT ? b->ns : 0);
}

/* Makes room for @new by joining two that differ only in their object. It may be one of them. */
static noinline bool give_up_objects(struct tstat_portion *of, unsigned int size,
				     struct tstat_portion new, u64 else_lost_ns)
{
	struct tstat_portion *a, *b, *other, *kept = NULL, *joined = NULL;

	for (a = of; a < of + size; a++) {
		for (b = a + 1; b <= of + size; b++) {
			other = b < of + size ? b : &new;
			if (!differ_in_object(a->cause, other->cause) ||
			    (kept && named_ns(a, other) >= named_ns(kept, joined)))
				continue;
			kept = a;
			joined = other;
		}
	}
	if (!kept || named_ns(kept, joined) / CULPRIT_WEIGHT > else_lost_ns)
		return false;
	kept->cause.blame = tstat_without_object(kept->cause.blame);
	kept->ns += joined->ns;
	*joined = new;
	return true;
}

u64 tstat_displace_least(struct tstat_portion *of, unsigned int size, union tstat_cause cause,
			 u64 ns)
{
	struct tstat_portion *least = of, *portion;
	u32 any = cause.blame;

	for (portion = of; portion < of + size; portion++) {
		any |= portion->cause.blame;
		if (portion->ns < least->ns)
			least = portion;
	}
	if (unlikely(any & TSTAT_ON_OBJECT) &&
	    give_up_objects(of, size, (struct tstat_portion){ cause, ns }, min(least->ns, ns)))
		return 0;
	if (least->ns < ns) {
		least->cause = cause;
		swap(least->ns, ns);
	}
	return ns;
}

/* Its fields, each after a space. */
void tstat_put_cause(struct seq_buf *out, union tstat_cause cause)
{
	static const char *const names[TSTAT_NR_WHATS] = {
		[TSTAT_UNKNOWN] = "unknown",
		[TSTAT_RUNNING] = "running",
		[TSTAT_WAKEUP] = "wakeup",
		[TSTAT_PREEMPTED] = "preempted",
		[TSTAT_THROTTLED] = "throttled",
		[TSTAT_SLEEP] = "sleep",
		[TSTAT_HELD_ISLEEP] = "isleep",
		[TSTAT_IDLE_ISLEEP] = "isleep",
		[TSTAT_LOCK] = "lock",
		[TSTAT_RECLAIM] = "reclaim",
		[TSTAT_REST] = "other",
	};

	tstat_put_field(out, "what", names[cause.what]);
	if (cause.row)
		tstat_put_number(out, " row=", cause.row);
	tstat_put_actor(out, "at", cause.at);
	tstat_put_actor_path(out, "at_cgroup", tstat_actor(cause.at)->home);
	tstat_put_actor(out, "blame", cause.blame);
	tstat_put_actor_path(out, "blame_cgroup", tstat_actor(cause.blame)->home);
	if (cause.via)
		tstat_put_field(out, "via", names[cause.via]);
	if (cause.via_row)
		tstat_put_number(out, " via_row=", cause.via_row);
	tstat_put_on(out, tstat_blame_of(cause.blame));
}

/* The record that starts with @type and says what a cause's row is, unless that is gone. */
void tstat_put_site(struct seq_buf *out, const char *type, u32 id)
{
	struct code_tag_row *row = id ? tstat_keyed_row_by_id(id) : NULL;
	struct tstat_callsite callsite;
	struct seq_buf scratch;

	if (!row)
		return;
	tstat_keyed_keep_name(row, NULL);
	scratch = tstat_locked_scratch();
	tstat_keyed_describe(row, &callsite, &scratch);
	seq_buf_printf(out, "%s id=%u kind=%s", type, id, callsite.kind->name);
	tstat_put_callsite_fields(out, &callsite);
	seq_buf_puts(out, "\n");
}
