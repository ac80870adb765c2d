// SPDX-License-Identifier: GPL-2.0
#include "explain/losses.h"
#include "model/cgroup.h"

/* Room for so many more sums than the kernel has had entries at one time. */
#define SPARE_SUMS 1024
/* Of those, so many may go to objects. */
#define OBJECT_SUMS 256

static struct victim *add_victim(struct losses *losses, const char *cgroup, size_t len)
{
	struct victim *victim;

	if (map_get_or_add(&losses->victims, cgroup, len, &losses->arena, victim))
		victim->cgroup = arena_strndup(&losses->arena, cgroup, len);
	return victim;
}

struct victim *losses_victim(const struct losses *losses, const char *cgroup)
{
	return map_get(&losses->victims, cgroup, strlen(cgroup));
}

static const struct charge *add_charge(struct losses *losses, const struct charge *charge)
{
	struct charge *kept;

	charge_key(&losses->key, charge);
	if (map_get_or_add(&losses->charges, losses->key.data, losses->key.len, &losses->arena,
			   kept))
		*kept = charge_copy(&losses->arena, charge);
	return kept;
}

static const struct charge *add_whole(struct losses *losses, struct charge charge)
{
	if (!charge.on)
		return NULL;
	charge.on = NULL;
	return add_charge(losses, &charge);
}

static struct loss *add_to(struct losses *losses, struct victim *victim,
			   const struct charge *charge, u64 ns)
{
	struct loss *loss, both = { victim, add_charge(losses, charge) };

	if (map_get_or_add(&losses->by_both, &both, offsetof(struct loss, ns), &losses->arena,
			   loss)) {
		*loss = both;
		loss->whole = add_whole(losses, *charge);
		*push(losses->list, losses->count) = loss;
	}
	loss->ns = add_sat(loss->ns, ns);
	return loss;
}

struct loss *losses_add(struct losses *losses, const char *cgroup, const struct charge *charge,
			u64 ns)
{
	return add_to(losses, add_victim(losses, cgroup, strlen(cgroup)), charge, ns);
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = *(struct loss *const *)left, *b = *(struct loss *const *)right;

	return compare_u64(b->ns, a->ns);
}

/* Its ancestors come along, for others to be folded into. */
static struct victim *move_victim(struct losses *to, const struct losses *from, const char *cgroup)
{
	for (size_t len = strlen(cgroup); len && !map_get(&to->victims, cgroup, len);
	     len = cgroup_parent_len(cgroup, len)) {
		const struct victim *old = map_get(&from->victims, cgroup, len);
		struct victim *victim = add_victim(to, cgroup, len);

		if (old)
			victim->habit = old->habit;
	}
	return losses_victim(to, cgroup);
}

static void move_episode(struct losses *to, const struct losses *from, struct episode *episode)
{
	episode->habit = &move_victim(to, from, victim_of(episode->habit)->cgroup)->habit;
	for (size_t i = 0; i < episode->nr_causes; i++) {
		struct episode_cause *cause = &episode->causes[i];

		cause->whole = add_whole(to, *cause->charge);
		cause->charge = add_charge(to, cause->charge);
	}
}

/* The smaller objects go first, since their time keeps its culprit. It leaves the list sorted. */
static void fold_objects(struct losses *losses)
{
	size_t nr_objects = 0;

	sort(losses->list, losses->count, sizeof(struct loss *), compare_losses);
	for (size_t i = 0; i < losses->count; i++) {
		struct loss *loss = losses->list[i];

		if (loss->whole && ++nr_objects > OBJECT_SUMS) {
			add_to(losses, loss->victim, loss->whole, loss->ns);
			loss->ns = 0;
		}
	}
	sort(losses->list, losses->count, sizeof(struct loss *), compare_losses);
	while (losses->count && !losses->list[losses->count - 1]->ns)
		losses->count--;
}

/* As the kernel does: the same state, under the nearest cgroup that is left. */
static void fold(struct losses *losses, const struct loss *loss)
{
	struct charge coarse = { loss->charge->what, .blame = "other" };
	const char *cgroup = loss->victim->cgroup;
	size_t len = strlen(cgroup);

	while (!map_get(&losses->victims, cgroup, len) && cgroup_parent_len(cgroup, len))
		len = cgroup_parent_len(cgroup, len);
	if (charge_is_idle_cpu(loss->charge))
		coarse.blame = loss->charge->blame;
	losses->nr_folded += len != strlen(cgroup) ||
			     !streq(or_empty(loss->charge->blame), coarse.blame);
	add_to(losses, add_victim(losses, cgroup, len), &coarse, loss->ns);
}

void losses_trim(struct losses *losses, size_t nr_entries, struct incidents *incidents)
{
	size_t nr_kept = nr_entries + SPARE_SUMS;
	struct losses old = *losses;

	losses->limit = max_u64(losses->limit, nr_kept + nr_kept / 2);
	if (losses->count <= losses->limit)
		return;
	*losses = (struct losses){ .nr_folded = old.nr_folded };
	fold_objects(&old);
	for (size_t i = 0; incidents && i < incidents->count; i++)
		move_episode(losses, &old, incidents->episodes[i]);
	for (size_t i = 0; i < old.count; i++) {
		const struct loss *loss = old.list[i];

		if (i < nr_kept)
			add_to(losses, move_victim(losses, &old, loss->victim->cgroup),
			       loss->charge, loss->ns);
		else
			fold(losses, loss);
	}
	losses->limit = losses->count + nr_kept / 2;
	losses_release(&old);
}

u64 losses_not_told_apart(const struct losses *losses, const struct snapshot *table)
{
	return add_sat(losses->nr_folded, add_sat(snapshot_counter(table, "lost_ledger"),
						  snapshot_counter(table, "lost_culprits")));
}

void losses_release(struct losses *losses)
{
	free(losses->list);
	map_release(&losses->victims);
	map_release(&losses->charges);
	map_release(&losses->by_both);
	arena_release(&losses->arena);
	strbuf_release(&losses->key);
}
