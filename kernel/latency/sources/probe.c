// SPDX-License-Identifier: GPL-2.0
/*
 * Setting and removing a breakpoint waits for the address space of each process that has the
 * file. One that hangs must not hold up the rules, so none of that is done under tstat_mutex.
 */
#include <linux/file.h>
#include <linux/path.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../blame/open_request.h"
#include "../core/clock.h"
#include "../core/program_rows.h"
#include "kinds.h"
#include "probe.h"
#include "probe_hit.h"

/* Processes go on running a build that an upgrade has replaced. */
#define MAX_BUILDS	4

/**
 * struct build - a probe's places in one file
 * @link: in its probe's list, the oldest first
 * @path: keeps the file
 * @version: what that was like
 * @count: how many of @places are set
 * @places: see there
 */
struct build {
	struct list_head link;
	struct path path;
	struct tstat_file_version version;
	unsigned int count;
	struct tstat_probe_place places[];
};

/**
 * struct probe - what a rule names
 * @link: in the list, which changes under list_lock. A probe leaves it under both locks.
 * @users: the rules that name it
 * @builds: under builds_mutex
 * @nr_builds: likewise, for writing
 * @row: see there
 * @name: /PATH:FUNC or /PATH:PROVIDER:START..END
 */
struct probe {
	struct list_head link;
	unsigned int users;
	struct list_head builds;
	unsigned int nr_builds;
	struct tstat_probe_row row;
	char name[];
};

static LIST_HEAD(probes);
static DEFINE_SPINLOCK(list_lock);
static DEFINE_MUTEX(builds_mutex);

/* Under builds_mutex: steps through the list, from NULL to NULL. */
static struct probe *next_probe(struct probe *probe)
{
	struct list_head *next;

	spin_lock(&list_lock);
	next = probe ? probe->link.next : probes.next;
	spin_unlock(&list_lock);
	return next == &probes ? NULL : list_entry(next, struct probe, link);
}

static struct probe *find_probe(const char *name)
{
	struct probe *probe;

	lockdep_assert_held(&list_lock);
	list_for_each_entry(probe, &probes, link)
		if (!probe->row.gone && !strcmp(probe->name, name))
			return probe;
	return NULL;
}

static void free_build(struct build *build)
{
	while (build->count)
		tstat_uprobe_remove(&build->places[--build->count].uprobe, build->version.inode);
	tstat_uprobes_sync();
	path_put(&build->path);
	kvfree(build);
}

static void drop_builds(struct probe *probe, bool (*may_go)(const struct build *build))
{
	struct build *build, *next;

	list_for_each_entry_safe(build, next, &probe->builds, link) {
		if (!READ_ONCE(probe->row.gone) && probe->nr_builds <= MAX_BUILDS && !may_go(build))
			continue;
		list_del(&build->link);
		WRITE_ONCE(probe->nr_builds, probe->nr_builds - 1);
		free_build(build);
	}
}

/* The kernel keeps a copy of the old instruction for as long as any probe is at its place. */
static bool is_outdated(const struct build *build)
{
	struct inode *inode = build->version.inode;

	return !tstat_file_is_unchanged(&build->version) ||
	       (!READ_ONCE(inode->i_nlink) && !mapping_mapped(inode->i_mapping));
}

static void tidy_up(void)
{
	struct probe *probe, *next;

	lockdep_assert_held(&builds_mutex);
	for (probe = next_probe(NULL); probe; probe = next) {
		drop_builds(probe, is_outdated);
		next = next_probe(probe);
		if (!READ_ONCE(probe->row.gone) || probe->nr_builds)
			continue;
		scoped_guard(spinlock, &list_lock)
			list_del(&probe->link);
		kfree(probe->row.callsite);
		kfree(probe);
	}
}

static void do_tidy_up(struct work_struct *work)
{
	guard(mutex)(&builds_mutex);
	tidy_up();
}

static DECLARE_WORK(tidy_work, do_tidy_up);

static struct tstat_callsite *describe(const char *name)
{
	char *path __free(kfree) = kstrdup(name, GFP_KERNEL), *what;
	struct tstat_callsite callsite = { &tstat_request_kind };
	struct seq_buf site = tstat_locked_scratch();
	void *room;

	if (!path)
		return NULL;
	what = strchr(path, ':');
	*what++ = '\0';
	tstat_put_escaped(&site, path);
	callsite.fields[TSTAT_SITE] = site.buffer;
	callsite.fields[TSTAT_MODULE] = kbasename(path);
	callsite.fields[strchr(what, ':') && strstr(what, "..") ? TSTAT_NAME : TSTAT_FUNC] = what;
	room = kmalloc(tstat_callsite_size(&callsite), GFP_KERNEL);
	return room ? tstat_callsite_copy(room, &callsite) : NULL;
}

int tstat_program_probe_add(const char *name, struct seq_buf *error)
{
	static u32 last_number;
	struct probe *probe;

	spin_lock(&list_lock);
	probe = find_probe(name);
	spin_unlock(&list_lock);
	if (probe) {
		probe->users++;
		return 0;
	}
	probe = kzalloc(struct_size(probe, name, strlen(name) + 1), GFP_KERNEL);
	if (!probe)
		return -ENOMEM;
	probe->row.callsite = describe(name);
	if (!probe->row.callsite) {
		kfree(probe);
		return -ENOMEM;
	}
	probe->row.hash = tstat_hash_callsite(probe->row.callsite);
	probe->row.number = ++last_number;
	probe->users = 1;
	INIT_LIST_HEAD(&probe->builds);
	memcpy(probe->name, name, strlen(name));
	WRITE_ONCE(tstat_nr_program_probes, tstat_nr_program_probes + 1);

	spin_lock(&list_lock);
	list_add_tail(&probe->link, &probes);
	spin_unlock(&list_lock);
	return 0;
}

void tstat_program_probe_remove(const char *name)
{
	struct probe *probe;

	spin_lock(&list_lock);
	probe = find_probe(name);
	if (!--probe->users) {
		WRITE_ONCE(probe->row.gone, true);
		WRITE_ONCE(tstat_probed_since, tstat_now());
		WRITE_ONCE(tstat_nr_program_probes, tstat_nr_program_probes - 1);
		queue_work(system_long_wq, &tidy_work);
	}
	spin_unlock(&list_lock);
}

bool tstat_program_probe_is_placed(const char *name)
{
	struct probe *probe;
	bool placed;

	spin_lock(&list_lock);
	probe = find_probe(name);
	placed = probe && READ_ONCE(probe->nr_builds);
	spin_unlock(&list_lock);
	return placed;
}

static int set_place(struct build *build, const struct probe *probe,
		     const struct code_tag_place __user *from)
{
	struct tstat_probe_place *place = &build->places[build->count];
	struct code_tag_place given;
	int err;

	if (copy_from_user(&given, from, sizeof(given)))
		return -EFAULT;
	if (given.role > CODE_TAG_EXIT || given.reserved || given.offset >= build->version.size ||
	    given.semaphore >= build->version.size)
		return -EINVAL;
	place->role = given.role;
	place->row = &probe->row;
	place->version = &build->version;
	tstat_probe_place_init(place);
	err = tstat_uprobe_set(&place->uprobe, build->version.inode, given.offset, given.semaphore);
	build->count += !err;
	return err;
}

/* The ends go in first, so that no request begins that could not end. */
static int set_places(struct build *build, const struct probe *probe,
		      const struct code_tag_placement *placement, bool ends)
{
	const struct code_tag_place __user *place = u64_to_user_ptr(placement->places);
	unsigned int i;
	int err = 0;
	u32 role;

	for (i = 0; i < placement->count && build->count < placement->count && !err; i++) {
		err = get_user(role, &place[i].role);
		if (!err && ends == (role == CODE_TAG_MARK_END || role == CODE_TAG_EXIT))
			err = set_place(build, probe, &place[i]);
	}
	return err;
}

static int add_build(struct probe *probe, struct file *file,
		     const struct code_tag_placement *placement)
{
	struct tstat_file_version version = {
		d_real_inode(file->f_path.dentry), placement->size, placement->mtime_ns
	};
	struct build *build;
	int err;

	if (!S_ISREG(version.inode->i_mode))
		return -EINVAL;
	if (!tstat_file_is_unchanged(&version))
		return -ESTALE;
	list_for_each_entry(build, &probe->builds, link)
		if (build->version.inode == version.inode)
			return 0;

	build = kvzalloc(struct_size(build, places, placement->count), GFP_KERNEL);
	if (!build)
		return -ENOMEM;
	build->version = version;
	build->path = file->f_path;
	path_get(&build->path);
	err = set_places(build, probe, placement, true) ?:
	      set_places(build, probe, placement, false);
	if (err) {
		free_build(build);
		return err;
	}
	list_add_tail(&build->link, &probe->builds);
	WRITE_ONCE(probe->nr_builds, probe->nr_builds + 1);
	return 0;
}

static int place_in(struct file *file, const char *name, const struct code_tag_placement *placement)
{
	struct probe *probe;
	int err;

	if (mutex_lock_killable(&builds_mutex))
		return -EINTR;
	tidy_up();
	scoped_guard(spinlock, &list_lock)
		probe = find_probe(name);
	err = probe ? add_build(probe, file, placement) : -ENOENT;
	tidy_up();
	mutex_unlock(&builds_mutex);
	return err;
}

long tstat_program_probe_place(const struct code_tag_placement __user *from)
{
	struct code_tag_placement placement;
	struct file *file;
	char *name;
	int err;

	if (copy_from_user(&placement, from, sizeof(placement)))
		return -EFAULT;
	if (!placement.count || placement.count > CODE_TAG_MAX_PLACES)
		return -EINVAL;
	name = strndup_user(u64_to_user_ptr(placement.probe), PATH_MAX);
	if (IS_ERR(name))
		return PTR_ERR(name);
	file = fget(placement.fd);
	err = file ? place_in(file, name, &placement) : -EBADF;
	if (file)
		fput(file);
	kfree(name);
	return err;
}

/* Once the rules are gone. */
void tstat_program_probes_exit(void)
{
	flush_work(&tidy_work);
}
