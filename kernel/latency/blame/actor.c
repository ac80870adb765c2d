// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "../core/counters.h"
#include "../core/row.h"
#include "../core/settings.h"
#include "actor.h"

#define CHAIN_BITS	12
/* With half of the numbers' places free, a few tries find one. */
#define MAX_ACTORS	(ARRAY_SIZE(tstat_actors) / 2)
#define MAX_TRIES	32
/* Of those, the ones with TSTAT_ON_OBJECT: a walk over many files must crowd out no culprit. */
#define MAX_OBJECTS	(MAX_ACTORS / 4)
#define SERIAL_MASK	(TSTAT_ON_DISK - 1)

struct tstat_actor __rcu *tstat_actors[1 << TSTAT_ACTOR_BITS];
struct tstat_actor tstat_nameless[TSTAT_NR_BLAME_TYPES] __read_mostly;
u32 tstat_actor_epoch __read_mostly;

static struct tstat_node __rcu *chains[1 << CHAIN_BITS];
static LLIST_HEAD(unlabelled);
static atomic_t nr_actors, nr_objects, last_id = ATOMIC_INIT(TSTAT_NR_BLAME_TYPES);
/* Users choose the names of objects, and must not find two with one hash. */
static siphash_key_t secret __read_mostly;
/* Labels the new ones, and makes room. */
static struct latency_work *sweeper;

static struct latency_pool actor_pool = {
	.name = "latency_actor",
	.size = sizeof(struct tstat_actor),
	.depth = 1024,
};

static struct latency_pool name_pool = {
	.name = "latency_name",
	.size = TSTAT_OBJECT_SIZE,
	.depth = 128,
};

static struct tstat_actor *to_actor(const struct tstat_node *node)
{
	return container_of(node, struct tstat_actor, node);
}

static struct tstat_node __rcu **chain_of(const struct tstat_blame *blame)
{
	return &chains[hash_64(blame->name.words[0] + 3 * blame->name.words[1] + blame->cgroup +
			       blame->disk + ((u64)blame->object << 16), CHAIN_BITS)];
}

static __always_inline bool matches(const struct tstat_node *node, const void *arg)
{
	const struct tstat_blame *a = &to_actor(node)->blame, *b = arg;

	return a->type == b->type && a->disk == b->disk && a->object == b->object &&
	       a->cgroup == b->cgroup && tstat_same_name(&a->name, &b->name);
}

static __always_inline u32 look_up(const struct tstat_blame *blame)
{
	struct tstat_node *node = tstat_chain_find(chain_of(blame), matches, blame);

	if (!node)
		return TSTAT_NOBODY;
	if (READ_ONCE(to_actor(node)->used) != READ_ONCE(tstat_actor_epoch))
		WRITE_ONCE(to_actor(node)->used, READ_ONCE(tstat_actor_epoch));
	return to_actor(node)->id;
}

static bool take_number(struct tstat_actor *actor, u32 flags)
{
	unsigned int tries;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		actor->wanted = atomic_inc_return(&last_id);
		actor->id = (actor->wanted & SERIAL_MASK) | flags;
		/* Publishes it to the dereference in tstat_actor(). */
		if (actor->id >= TSTAT_NR_BLAME_TYPES &&
		    !cmpxchg(tstat_actor_place(actor->id), NULL, RCU_INITIALIZER(actor)))
			return true;
	}
	return false;
}

/* Makes one after @model, whose cgroup is the one that its blame names, if it names one. */
static noinline u32 add(const struct tstat_actor *model)
{
	const struct tstat_blame *blame = &model->blame;
	bool of_object = blame->object || blame->type == TSTAT_BLAME_OBJECT;
	struct tstat_actor *actor = NULL;
	struct tstat_node *winner;

	if (!READ_ONCE(sweeper))
		return TSTAT_NOBODY;
	if (!of_object || tstat_objects_are_crowded())
		latency_work_ask(sweeper);
	if (atomic_read(&nr_actors) < MAX_ACTORS &&
	    (!of_object || atomic_read(&nr_objects) < MAX_OBJECTS))
		actor = latency_pool_take(&actor_pool);
	if (actor) {
		*actor = *model;
		actor->used = READ_ONCE(tstat_actor_epoch);
		actor->cgroup = tstat_cgroup_tryget(model->cgroup);
	}
	if (!actor || !take_number(actor, (blame->disk ? TSTAT_ON_DISK : 0) |
					  (of_object ? TSTAT_ON_OBJECT : 0))) {
		if (actor) {
			tstat_cgroup_put(actor->cgroup);
			latency_pool_untake(&actor_pool, actor);
		}
		tstat_count(of_object ? TSTAT_LOST_NAMES : TSTAT_LOST_CULPRITS);
		return TSTAT_NOBODY;
	}

	atomic_inc(&nr_actors);
	if (of_object)
		atomic_inc(&nr_objects);
	winner = tstat_chain_add(chain_of(blame), &actor->node, matches, blame);
	/* Another CPU may be looking at its place, so one that lost waits for its eviction. */
	if (winner != &actor->node)
		WRITE_ONCE(actor->node.next_removed, &actor->node);
	if (!of_object && !blame->disk)
		llist_add(&actor->unlabelled, &unlabelled);
	return to_actor(winner)->id;
}

static noinline u32 add_plain(const struct tstat_blame *blame, u32 home, bool in_kernel,
			      struct cgroup *cgroup)
{
	return add(&(struct tstat_actor){
		.blame = *blame,
		.home = home,
		.in_kernel = in_kernel,
		.cgroup = cgroup,
	});
}

u32 tstat_find_actor(enum tstat_blame_type type, const char *name)
{
	struct tstat_blame blame = { .type = type };

	strscpy_pad(blame.name.text, name, sizeof(blame.name.text));
	return look_up(&blame) ?: add_plain(&blame, TSTAT_NOBODY, true, NULL);
}

/* For each request, so @name has to be padded with zeroes already. */
u32 tstat_find_disk_actor(const char name[TSTAT_NAME_SIZE])
{
	struct tstat_blame blame = { .type = TSTAT_BLAME_DISK };

	memcpy(blame.name.text, name, sizeof(blame.name.text));
	return look_up(&blame) ?: add_plain(&blame, TSTAT_NOBODY, true, NULL);
}

static u32 look_up_object(const struct tstat_blame *blame)
{
	u32 id = look_up(blame);

	if (id)
		WRITE_ONCE(tstat_actor(id)->wanted, atomic_read(&last_id));
	return id;
}

u32 tstat_find_object_actor(const char *name)
{
	struct tstat_actor model = { .blame.type = TSTAT_BLAME_OBJECT, .pool = &name_pool };
	u32 id;

	model.blame.name.words[0] = __siphash_unaligned(name, strlen(name), &secret);
	id = look_up_object(&model.blame);
	if (id)
		return id;
	model.state = latency_pool_take(&name_pool);
	if (!model.state) {
		tstat_count(TSTAT_LOST_NAMES);
		return TSTAT_NOBODY;
	}
	strscpy(model.state, name, TSTAT_OBJECT_SIZE);
	id = add(&model);
	if (!id)
		latency_pool_untake(&name_pool, model.state);
	return id;
}

static noinline u32 derive(const struct tstat_actor *base, const struct tstat_blame *blame)
{
	return add(&(struct tstat_actor){
		.blame = *blame,
		.home = tstat_cgroup_of_actor(base->id),
		.base = base->id,
		.in_kernel = base->in_kernel,
	}) ?: base->id;
}

u32 tstat_find_actor_on_disk(u32 id, u32 disk)
{
	const struct tstat_actor *base = tstat_actor(id);
	struct tstat_blame blame = base->blame;

	blame.disk = disk;
	return look_up(&blame) ?: derive(base, &blame);
}

u32 tstat_find_actor_on_object(u32 id, u32 object)
{
	const struct tstat_actor *base = tstat_actor(tstat_without_object(id));
	struct tstat_blame blame = base->blame;

	blame.object = object;
	return look_up_object(&blame) ?: derive(base, &blame);
}

/* Returns false if it has had to settle for an ancestor. */
static bool find_cgroup(struct cgroup *cgroup, u32 *id)
{
	struct tstat_blame blame = { .type = TSTAT_BLAME_CGROUP };
	struct cgroup *each = NULL;
	u32 level, found;

	*id = TSTAT_ROOT_CGROUP;
	if (!cgroup || tstat_cgroup_at(cgroup, 0) == cgroup)
		return true;
	for (level = 1; each != cgroup; level++) {
		each = tstat_cgroup_at(cgroup, level);
		blame.name.cgroup = cgroup_id(each);
		found = look_up(&blame) ?: add_plain(&blame, *id, false, each);
		if (!found)
			return false;
		*id = found;
	}
	return true;
}

u32 tstat_find_cgroup_actor(struct cgroup *cgroup)
{
	u32 id;

	find_cgroup(cgroup, &id);
	return id;
}

u32 tstat_find_task_actor(struct task_struct *task, unsigned long work)
{
	struct cgroup *cgroup = tstat_cgroup_of(task);
	struct tstat_blame blame = {
		.type = work ? TSTAT_BLAME_WORK : TSTAT_BLAME_TASK,
		.cgroup = cgroup ? cgroup_id(cgroup) : 0,
		.name.words = { work },
	};
	bool in_kernel = task->flags & PF_KTHREAD;
	u32 id, home;

	if (!work)
		tstat_copy_comm(blame.name.text, task);
	id = look_up(&blame);
	if (id || !find_cgroup(cgroup, &home))
		return id;
	/* A kernel thread belongs to no service, unless it has been moved into one. */
	return add_plain(&blame, in_kernel && home == TSTAT_ROOT_CGROUP ? TSTAT_NOBODY : home,
			 in_kernel, NULL);
}

u32 tstat_find_limit_actor(struct cgroup *cgroup)
{
	struct tstat_blame blame = { .type = TSTAT_BLAME_QUOTA };

	if (!cgroup)
		return TSTAT_NOBODY;
	blame.name.cgroup = cgroup_id(cgroup);
	return look_up(&blame) ?: add_plain(&blame, TSTAT_NOBODY, false, cgroup);
}

/* A label takes memory and a symbol's name, so the record path leaves it for later. */
void tstat_actors_label(void)
{
	struct tstat_actor *actor, *next;
	struct cgroup *cgroup;
	struct seq_buf text;

	llist_for_each_entry_safe(actor, next, llist_del_all(&unlabelled), unlabelled) {
		text = tstat_locked_scratch();
		tstat_put_blame(&text, actor->blame.type, &actor->blame.name, actor->cgroup,
				TSTAT_OWN_CGROUP);
		cgroup = actor->cgroup;
		/* Pairs with the dependent loads in tstat_put_actor_now(). */
		smp_store_release(&actor->label, tstat_keep_text(text.buffer));
		/* Pairs with the acquire there, which so sees one of the two. */
		smp_store_release(&actor->cgroup, NULL);
		tstat_cgroup_put(cgroup);
		cond_resched();
	}
}

/* Those of its work functions keep their labels, and match no more. */
void tstat_actors_forget_module(struct module *mod)
{
	struct tstat_node __rcu **chain;
	struct tstat_blame *blame;
	struct tstat_node *node;

	tstat_actors_label();
	for_each_table_node(node, chain, chains) {
		blame = &to_actor(node)->blame;
		if (blame->type == TSTAT_BLAME_WORK && within_module(blame->name.function, mod))
			WRITE_ONCE(blame->name.function, 0);
	}
}

bool tstat_actors_exist(void)
{
	return atomic_read(&nr_actors);
}

bool tstat_actors_are_crowded(void)
{
	return atomic_read(&nr_actors) - atomic_read(&nr_objects) >
	       (latency_memory_spare_is_low() ? MAX_ACTORS / 32 : MAX_ACTORS * 5 / 8);
}

static u32 room_for_objects(void)
{
	return latency_memory_spare_is_low() ? MAX_OBJECTS / 16 : MAX_OBJECTS;
}

bool tstat_objects_are_crowded(void)
{
	return atomic_read(&nr_objects) > room_for_objects() * 3 / 4;
}

/* Spares it, and those that it refers to, at the next eviction. */
void tstat_actor_keep(u32 id)
{
	struct tstat_actor *actor;

	for (; id >= TSTAT_NR_BLAME_TYPES; id = actor->base ?: actor->home) {
		actor = tstat_actor(id);
		WRITE_ONCE(actor->used, tstat_actor_epoch);
		if (actor->blame.disk)
			WRITE_ONCE(tstat_actor(actor->blame.disk)->used, tstat_actor_epoch);
	}
}

static bool is_unused(const struct tstat_actor *actor)
{
	return READ_ONCE(actor->used) != tstat_actor_epoch;
}

static bool is_old_object(const struct tstat_actor *actor)
{
	return actor->id & TSTAT_ON_OBJECT &&
	       (u32)atomic_read(&last_id) - READ_ONCE(actor->wanted) > room_for_objects() / 2;
}

/* Those that @may_go, or all if that is NULL. */
static void free_actors(bool (*may_go)(const struct tstat_actor *actor))
{
	struct tstat_node *node, *removed = NULL;
	struct tstat_node __rcu **chain;
	struct tstat_actor *actor;
	unsigned int i;

	for_each_table_node(node, chain, chains)
		if (!may_go || may_go(to_actor(node)))
			tstat_chain_remove(chain, node, &removed);
	for (i = 0; i < ARRAY_SIZE(tstat_actors); i++) {
		actor = rcu_dereference_raw(tstat_actors[i]);
		if (!actor || READ_ONCE(actor->node.next_removed) != &actor->node)
			continue;
		actor->node.next_removed = removed;
		removed = &actor->node;
	}
	for (node = removed; node; node = node->next_removed)
		RCU_INIT_POINTER(*tstat_actor_place(to_actor(node)->id), NULL);
	if (!removed)
		return;

	synchronize_rcu();
	tstat_actors_label();
	for_each_removed_node(node, removed) {
		actor = to_actor(node);
		if (actor->id & TSTAT_ON_OBJECT)
			atomic_dec(&nr_objects);
		if (actor->state)
			latency_pool_free(actor->pool, actor->state);
		tstat_free_text(actor->label);
		latency_pool_free(&actor_pool, actor);
		atomic_dec(&nr_actors);
	}
}

/* Of all that have been neither asked for nor kept since they were last aged. */
void tstat_actors_evict(void)
{
	struct tstat_node __rcu **chain;
	struct tstat_node *node;

	for_each_table_node(node, chain, chains)
		if (!is_unused(to_actor(node)))
			tstat_actor_keep(to_actor(node)->id);
	free_actors(is_unused);
}

/* Of the half that has been asked for the least lately. */
void tstat_objects_evict(void)
{
	free_actors(is_old_object);
}

void tstat_actors_age(void)
{
	WRITE_ONCE(tstat_actor_epoch, tstat_actor_epoch + 1);
}

static const struct tstat_actor *plain_actor(u32 id)
{
	id = tstat_without_object(id);
	return tstat_actor(id & TSTAT_ON_DISK ? tstat_actor(id)->base : id);
}

void tstat_put_actor_now(struct seq_buf *out, u32 id)
{
	const struct tstat_actor *actor = plain_actor(id);
	/* Pairs with the release in tstat_actors_label(). RCU keeps the cgroup. */
	struct cgroup *cgroup = smp_load_acquire(&actor->cgroup);
	const char *label = id == TSTAT_ROOT_CGROUP ? "cgroup:/" : READ_ONCE(actor->label);

	if (label)
		seq_buf_puts(out, label);
	else
		tstat_put_blame(out, actor->blame.type, &actor->blame.name, cgroup,
				TSTAT_OWN_CGROUP);
}

void tstat_put_blame_now(struct seq_buf *out, const struct tstat_blame *blame)
{
	tstat_put_actor_now(out, look_up(blame));
}

void tstat_put_on(struct seq_buf *out, const struct tstat_blame *blame)
{
	if (*tstat_actor_name(blame->object))
		tstat_put_field(out, "on", tstat_actor_name(blame->object));
	if (*tstat_actor_name(blame->disk))
		tstat_put_field(out, "disk", tstat_actor_name(blame->disk));
}

void tstat_put_actor(struct seq_buf *out, const char *key, u32 id)
{
	const struct tstat_actor *actor = plain_actor(id);
	char room[16];
	struct seq_buf text = tstat_text_in(room, sizeof(room));

	if (actor->id < TSTAT_NR_BLAME_TYPES)
		tstat_put_blame(&text, actor->blame.type, &actor->blame.name, NULL, 0);
	if (!actor->id || !(actor->label || *room))
		return;
	seq_buf_printf(out, " %s=", key);
	tstat_put_blame_text(out, actor->label ?: room);
}

/* The actor of @cgroup or an ancestor whose path is known. */
u32 tstat_nearest_path(u32 cgroup)
{
	const struct tstat_actor *actor = tstat_actor(cgroup);

	while (actor->home && !(actor->label && strstarts(actor->label, "cgroup:")))
		actor = tstat_actor(actor->home);
	return actor->home ? actor->id : TSTAT_ROOT_CGROUP;
}

void tstat_put_actor_path(struct seq_buf *out, const char *key, u32 id)
{
	const char *label = id == TSTAT_ROOT_CGROUP ? "cgroup:/" : tstat_actor(id)->label;
	size_t prefix = label ? str_has_prefix(label, "cgroup:") : 0;

	if (prefix)
		tstat_put_field(out, key, label + prefix);
}

int tstat_actors_start(struct latency_work *sweep)
{
	int err = latency_pool_start(&actor_pool) ?: latency_pool_start(&name_pool);
	u32 id;

	if (err || sweeper)
		return err;
	for (id = 0; id < TSTAT_NR_BLAME_TYPES; id++) {
		tstat_nameless[id] = (struct tstat_actor){ .id = id, .blame.type = id };
		rcu_assign_pointer(*tstat_actor_place(id), &tstat_nameless[id]);
	}
	get_random_bytes(&secret, sizeof(secret));
	WRITE_ONCE(sweeper, sweep);
	return 0;
}

/* Under tstat_mutex, once nothing makes any. */
void tstat_actors_exit(void)
{
	free_actors(NULL);
	latency_pool_stop(&name_pool);
	latency_pool_stop(&actor_pool);
}

const size_t tstat_actors_static_size = sizeof(tstat_actors) + sizeof(chains);
