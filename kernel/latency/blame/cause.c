// SPDX-License-Identifier: GPL-2.0
#include "../core/keyed.h"
#include "actor.h"
#include "cause.h"

/* When room is short, how much more a cause is worth than the name of its object. */
#define CULPRIT_WEIGHT	8

/* The portion that is @cause but for its object: one without any, or else the least. */
static struct tstat_portion *find_twin(struct tstat_portion *of, unsigned int size,
				       union tstat_cause cause)
{
	u32 blame = tstat_without_object(cause.blame);
	struct tstat_portion *portion, *twin = NULL;

	for (portion = of; portion < of + size; portion++) {
		cause.blame = portion->cause.blame;
		if (!tstat_same_cause(portion->cause, cause))
			continue;
		if (cause.blame == blame)
			return portion;
		if (tstat_without_object(cause.blame) == blame && (!twin || portion->ns < twin->ns))
			twin = portion;
	}
	return twin;
}

/* A cause that has no room may only have to give up its object. Returns the time that is lost. */
static noinline u64 join_twin(struct tstat_portion *of, unsigned int size, union tstat_cause cause,
			      u64 ns)
{
	struct tstat_portion *twin = find_twin(of, size, cause);

	if (!twin || (twin->cause.blame & TSTAT_ON_OBJECT && twin->ns / CULPRIT_WEIGHT > ns))
		return ns;
	twin->cause.blame = tstat_without_object(twin->cause.blame);
	twin->ns += ns;
	return 0;
}

u64 tstat_displace_least(struct tstat_portion *of, unsigned int size, union tstat_cause cause,
			 u64 ns)
{
	struct tstat_portion *least = of, *portion;

	for (portion = of + 1; portion < of + size; portion++)
		if (portion->ns < least->ns)
			least = portion;
	if (least->ns < ns) {
		swap(least->cause, cause);
		swap(least->ns, ns);
	}
	return unlikely(cause.blame & TSTAT_ON_OBJECT) ? join_twin(of, size, cause, ns) : ns;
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
