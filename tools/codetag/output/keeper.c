// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/archive.h"
#include "output/keeper.h"

/* Room is made a file at a time, so none may be more than this share of the whole. */
#define LEAST_FILES 4

int keeper_open(struct keeper *keeper)
{
	/* The figures need privilege to read, so the files are private. */
	if (mkdir(keeper->dir, 0700) && errno != EEXIST)
		return fail("cannot make %s: %s" CURE("check its parent and the permissions"),
			    keeper->dir, strerror(errno));
	keeper->dir_fd = open(keeper->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (keeper->dir_fd < 0 || access(keeper->dir, W_OK))
		return fail("cannot write in %s: %s" CURE("give --dir a directory of yours"),
			    keeper->dir, strerror(errno));
	if (flock(keeper->dir_fd, LOCK_EX | LOCK_NB))
		return fail("another codetag records to %s" CURE("stop it, or give another --dir"),
			    keeper->dir);
	return 0;
}

static struct archive_file choose_file(const struct keeper *keeper, struct archive *archive,
				       u64 day)
{
	struct archive_file file = { .day = day, .part = 1 };

	for (size_t i = 0; i < archive->count; i++)
		if (archive->files[i].day == day)
			file = archive->files[i];
	if (file.size > keeper->max_size / LEAST_FILES)
		file = (struct archive_file){ .day = day, .part = file.part + 1 };
	file.path = archive_path(archive, keeper->dir, day, file.part);
	return file;
}

/* A clock that leaps years ahead by mistake must not cost all that was recorded. */
static u64 first_day_kept(struct keeper *keeper, const struct snapshot *snap)
{
	s64 step_ns = (s64)((u64)snap->wall_offset_ns - (u64)keeper->wall_offset_ns);

	if (keeper->path.len && step_ns > (s64)NSEC_PER_DAY)
		keeper->trust_clock_ns = add_sat(snap->now_ns, NSEC_PER_DAY);
	keeper->wall_offset_ns = snap->wall_offset_ns;
	if (snap->now_ns < keeper->trust_clock_ns)
		return 0;
	return sub_sat(snapshot_unix_ns(snap, snap->now_ns), keeper->max_age_ns) / NSEC_PER_DAY;
}

static int make_room(struct keeper *keeper, const struct archive *archive,
		     const struct archive_file *current, u64 first_day)
{
	u64 total = keeper->block.len;

	if (current->size + total > keeper->max_size)
		return fail("a snapshot of %zu bytes is too large for --max-size"
			    CURE("raise that, or give selectors"), keeper->block.len);
	for (size_t i = 0; i < archive->count; i++)
		total += archive->files[i].size;
	for (size_t i = 0; i < archive->count; i++) {
		const struct archive_file *file = &archive->files[i];

		if (streq(file->path, current->path) ||
		    (file->day >= first_day && total <= keeper->max_size))
			continue;
		if (unlink(file->path) && errno != ENOENT)
			return fail("cannot remove %s: %s" CURE("remove it by hand"), file->path,
				    strerror(errno));
		total -= file->size;
	}
	return 0;
}

/* What led up to a crash matters most, so each snapshot goes to the disk at once. */
static int append(struct keeper *keeper, const struct archive_file *file)
{
	int fd = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	int ret = 0;

	if (fd < 0 || write_fully(fd, keeper->block.data, keeper->block.len) || fdatasync(fd) ||
	    (!file->size && fsync(keeper->dir_fd))) {
		ret = fail("cannot write %s: %s" CURE("check the disk and its free space"),
			   file->path, strerror(errno));
		if (fd >= 0 && (file->size ? ftruncate(fd, (off_t)file->size) : unlink(file->path)))
			warn("%s may end in part of a snapshot", file->path);
	}
	if (fd >= 0)
		close(fd);
	return ret;
}

/* The directory is read each time, since anyone may move or remove its files meanwhile. */
int keeper_add(struct keeper *keeper, const char *text, const struct snapshot *snap)
{
	u64 unix_ns = snapshot_unix_ns(snap, snap->now_ns);
	u64 first_day = first_day_kept(keeper, snap);
	struct archive archive = {};
	struct archive_file file;
	int ret;

	if (archive_list(&archive, keeper->dir))
		return -1;
	file = choose_file(keeper, &archive, unix_ns / NSEC_PER_DAY);
	if (!streq(file.path, strbuf_text(&keeper->path)) || file.size != keeper->size)
		packer_release(&keeper->packer);
	packer_add(&keeper->packer, text, unix_ns, &keeper->block);
	strbuf_reset(&keeper->path);
	strbuf_puts(&keeper->path, file.path);
	keeper->size = file.size + keeper->block.len;
	ret = make_room(keeper, &archive, &file, first_day) ?: append(keeper, &file);
	archive_release(&archive);
	return ret;
}

void keeper_close(struct keeper *keeper)
{
	if (keeper->dir_fd > 0)
		close(keeper->dir_fd);
	packer_release(&keeper->packer);
	strbuf_release(&keeper->block);
	strbuf_release(&keeper->path);
}
