// SPDX-License-Identifier: GPL-2.0
/*
 * We may be killed before we can remove the instance. So we keep the
 * instance's free_buffer open. When that closes, the kernel stops the trace and
 * frees its buffers. Until then it refuses to remove the instance, so anybody
 * may try to remove them all, and gets only those of the dead.
 */
#include <errno.h>
#include <fcntl.h>
#include <tracefs.h>
#include <unistd.h>

#include "proc/tasks.h"
#include "timeline/instance.h"
#include "util/lines.h"
#include "util/units.h"

#define PREFIX			"codetag-"
#define CREATE_TRIES		10

static int remove_if_leftover(const char *name, void *folder)
{
	u64 pid;

	if (parse_u64(or_empty(after_prefix(name, PREFIX)), &pid))
		rmdir(filename_of("%s/%s", (const char *)folder, name).text);
	return 0;
}

/* Until it is held, another run may take it for a leftover. */
static bool create_and_hold(struct instance *instance, const char *name)
{
	for (int tries = 0; tries < CREATE_TRIES; tries++) {
		instance->fs = tracefs_instance_create(name);
		if (!instance->fs)
			return false;
		instance->hold = tracefs_instance_file_open(instance->fs, "free_buffer",
							    O_WRONLY | O_CLOEXEC);
		if (instance->hold >= 0)
			return true;
		tracefs_instance_free(instance->fs);
		instance->fs = NULL;
	}
	return false;
}

int instance_create(struct instance *instance)
{
	struct label name = label_of(PREFIX "%d", getpid());
	struct filename path;

	if (!tasks_have_host_pids())
		return fail("the trace has the host's pids, and this is another pid namespace"
			    CURE("run codetag on the host"));
	if (!tracefs_tracing_dir())
		return fail("there is no tracefs"
			    CURE("mount it as root, on a kernel with CONFIG_EVENT_TRACING"));
	path = filename_of("%s/instances", tracefs_tracing_dir());
	if (faccessat(AT_FDCWD, path.text, W_OK, AT_EACCESS))
		return fail("cannot create %s/%s: %s; run as root", path.text, name.text,
			    strerror(errno));
	tracefs_instances_walk(remove_if_leftover, path.text);
	if (!create_and_hold(instance, name.text) ||
	    tracefs_instance_file_write(instance->fs, "options/disable_on_free", "1") < 0)
		return fail("cannot create %s/%s: %s; see the kernel's log", path.text, name.text,
			    strerror(errno));
	return 0;
}

void instance_close(struct instance *instance)
{
	if (!instance->fs)
		return;
	close(instance->hold);
	/* Another run may have taken it for a leftover by now. */
	if (tracefs_instance_destroy(instance->fs) && errno != ENOENT && errno != ENODEV)
		warn("warning: cannot remove the trace instance %s: %s; the next run will",
		     tracefs_instance_get_name(instance->fs), strerror(errno));
	tracefs_instance_free(instance->fs);
}
