// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "probes/place.h"

struct filename probe_path(const char *probe)
{
	return filename_of("%.*s", (int)strcspn(probe, ":"), probe);
}

/* Links stay as they are, since an upgrade may point one elsewhere. */
struct filename probe_made_absolute(const char *probe)
{
	char folder[PATH_MAX];

	if (*probe == '/' || !getcwd(folder, sizeof(folder)))
		return filename_of("%s", probe);
	return filename_of("%s/%s", streq(folder, "/") ? "" : folder,
			   after_prefix(probe, "./") ?: probe);
}

bool probe_lacks_program(const char *probe)
{
	return access(probe_path(probe).text, F_OK) && errno == ENOENT;
}

static int explain_open_failure(void)
{
	if (errno == ENOENT)
		return fail("there is no such file" CURE("check the path, which ends at a colon"));
	return fail("cannot open the file: %s" CURE("check its path and who may read it"),
		    strerror(errno));
}

/* Its owner may put a device or a pipe there at any time, which we must not open. */
static int open_program(struct placement *placement)
{
	int handle = open(probe_path(placement->probe).text, O_PATH | O_CLOEXEC), ret = 0;

	if (handle < 0)
		return explain_open_failure();
	if (fstat(handle, &placement->file) || !S_ISREG(placement->file.st_mode)) {
		ret = fail("that is not a file" CURE("name a program or a shared library"));
	} else {
		placement->fd = open(filename_of("/proc/self/fd/%d", handle).text,
				     O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (placement->fd < 0)
			ret = explain_open_failure();
	}
	close(handle);
	return ret;
}

static int name_the_probe(const struct placement *placement)
{
	return fail("cannot probe %s: %s", placement->probe, failure());
}

int placement_find(struct placement *placement, const char *probe)
{
	const char *colon = strchr(probe, ':');

	*placement = (struct placement){ .probe = probe, .fd = -1 };
	if (!colon || !colon[1])
		set_failure("it lacks a name"
			    CURE("write /PATH:FUNC or /PATH:PROVIDER:START..END"));
	else if (!open_program(placement) &&
		 !probe_resolve(placement->fd, colon + 1, &placement->places))
		return 0;
	return name_the_probe(placement);
}

int placement_give(const struct placement *placement, int control)
{
	const struct stat *file = &placement->file;
	struct code_tag_placement request = {
		.probe = (uintptr_t)placement->probe,
		.places = (uintptr_t)placement->places.list,
		.size = file->st_size,
		.mtime_ns = file->st_mtim.tv_sec * NSEC_PER_SEC + file->st_mtim.tv_nsec,
		.fd = placement->fd,
		.count = placement->places.count,
	};
	int error = ioctl(control, CODE_TAG_PLACE, &request) ? errno : 0;

	if (!error)
		return 0;
	if (error == ESTALE)
		set_failure("the file is being written" CURE("wait until it is whole"));
	else
		set_failure("the kernel refused its places: %s"
			    CURE("see last_error in its status"), strerror(error));
	name_the_probe(placement);
	return -error;
}

void placement_release(struct placement *placement)
{
	if (placement->fd >= 0)
		close(placement->fd);
}
