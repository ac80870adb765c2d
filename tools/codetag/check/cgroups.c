// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "util/strbuf.h"

#define REMOVAL_PATIENCE_NS (2 * NSEC_PER_SEC)

static const char *const cgroups[] = { LATE_CGROUP, PROGRAM_CGROUP, CULPRIT_CGROUP, QUOTA_CGROUP };
static struct filename root;
static struct strbuf why_absent;

struct filename cgroup_file(const char *cgroup, const char *name)
{
	return filename_of("%s%s/%s", root.text, cgroup, name);
}

static int find_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	while (mounts && !*root.text && (mount = getmntent(mounts)))
		if (streq(mount->mnt_type, "cgroup2"))
			root = filename_of("%s", mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return *root.text ? 0 : fail("cgroup2 is not mounted");
}

/* A task that has been killed takes a moment to leave. */
void cgroups_remove(void)
{
	u64 deadline = monotonic_ns() + REMOVAL_PATIENCE_NS;

	for (size_t i = 0; *root.text && i < ARRAY_SIZE(cgroups); i++)
		while (rmdir(cgroup_file(cgroups[i], "").text) && errno == EBUSY &&
		       monotonic_ns() < deadline)
			usleep(10000);
}

void cgroups_make(void)
{
	int ret = find_root();

	cgroups_remove();
	for (size_t i = 0; !ret && i < ARRAY_SIZE(cgroups); i++)
		if (mkdir(cgroup_file(cgroups[i], "").text, 0755))
			ret = fail("cannot make %s%s: %s", root.text, cgroups[i], strerror(errno));
	if (ret)
		strbuf_puts(&why_absent, failure());
}

int cgroups_need(const char *controller)
{
	char list[256], *rest = list, *word;

	if (why_absent.len)
		return fail("%s", why_absent.data);
	read_start(cgroup_file(LATE_CGROUP, "cgroup.controllers").text, list, sizeof(list));
	while ((word = strsep(&rest, "\n ")))
		if (!*controller || streq(word, controller))
			return 0;
	return fail("no %s controller is enabled in %s/cgroup.subtree_control", controller,
		    root.text);
}

int cgroup_write(const char *cgroup, const char *name, const char *text)
{
	struct filename path = cgroup_file(cgroup, name);
	int fd = open(path.text, O_WRONLY | O_CLOEXEC), ret = 0;

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		ret = fail("cannot write %s: %s", path.text, strerror(errno));
	if (fd >= 0)
		close(fd);
	return ret;
}

bool cgroup_is_named(const char *cgroup, const char *text)
{
	return streq(or_empty(strrchr(or_empty(text), '/')), cgroup);
}
