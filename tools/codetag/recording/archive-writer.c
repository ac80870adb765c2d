// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/archive-writer.h"
#include "recording/archive.h"

/* Room is made a file at a time, so none may be more than this share of the whole. */
#define LEAST_FILES 4

int archive_writer_open(struct archive_writer *writer)
{
	/*
	 * The figures need privilege to read, so the files are private. On a frozen file system,
	 * mkdir() would wait even for a directory that is there.
	 */
	if (access(writer->dir, F_OK) && mkdir(writer->dir, 0700) && errno != EEXIST)
		return fail("cannot make %s: %s" CURE("check its parent and the permissions"),
			    writer->dir, strerror(errno));
	writer->dir_fd = open(writer->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (writer->dir_fd < 0 || access(writer->dir, W_OK))
		return fail("cannot write in %s: %s" CURE("give --dir a directory of yours"),
			    writer->dir, strerror(errno));
	if (flock(writer->dir_fd, LOCK_EX | LOCK_NB))
		return fail("another codetag records to %s" CURE("stop it, or give another --dir"),
			    writer->dir);
	return 0;
}

static struct archive_file choose_file(const struct archive_writer *writer, struct archive *archive,
				       u64 day)
{
	struct archive_file file = { .day = day, .part = 1 };

	for (size_t i = 0; i < archive->count; i++)
		if (archive->files[i].day == day)
			file = archive->files[i];
	if (file.size > writer->max_size / LEAST_FILES)
		file = (struct archive_file){ .day = day, .part = file.part + 1 };
	file.path = archive_path(archive, writer->dir, day, file.part);
	return file;
}

struct dated_file {
	const struct archive_file *file;
	u64 end_ns;		/* in steady time */
};

static int compare_ends(const void *left, const void *right)
{
	const struct dated_file *a = left, *b = right;

	return compare_u64(a->end_ns, b->end_ns) ?: (a->file > b->file) - (a->file < b->file);
}

static u64 first_day_kept(const struct archive_writer *writer, u64 now_ns)
{
	return sub_sat(now_ns, writer->max_age_ns) / NSEC_PER_DAY;
}

/* The calendar has a veto, in case a file from a wrong clock has misled the steady time. */
static bool has_expired(const struct archive_writer *writer, const struct dated_file *dated,
			const struct stamp *now)
{
	if (dated->file->day >= first_day_kept(writer, now->unix_ns) &&
	    dated->file->day <= now->unix_ns / NSEC_PER_DAY)
		return false;
	return dated->end_ns / NSEC_PER_DAY < first_day_kept(writer, stamp_steady_ns(now));
}

static int make_room(struct archive_writer *writer, struct archive *archive,
		     const struct archive_file *current, const struct stamp *now)
{
	struct dated_file *dated = arena_alloc(&archive->arena, archive->count * sizeof(*dated));
	u64 total = writer->block.len;

	for (size_t i = 0; i < archive->count; i++) {
		const struct archive_file *file = &archive->files[i];

		dated[i] = (struct dated_file){ file, ages_end_of(&writer->ages, file) };
		total += file->size;
	}
	sort(dated, archive->count, sizeof(*dated), compare_ends);
	for (size_t i = 0; i < archive->count; i++) {
		const struct archive_file *file = dated[i].file;

		if (streq(file->path, current->path) ||
		    (total <= writer->max_size && !has_expired(writer, &dated[i], now)))
			continue;
		if (unlink(file->path) && errno != ENOENT)
			return fail("cannot remove %s: %s" CURE("remove it by hand"), file->path,
				    strerror(errno));
		total -= file->size;
	}
	return 0;
}

/* What led up to a crash matters most, so each snapshot goes to the disk at once. */
static int append(struct archive_writer *writer, const struct archive_file *file)
{
	int fd = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	int ret = 0;

	if (fd < 0 || write_fully(fd, writer->block.data, writer->block.len) || fdatasync(fd) ||
	    (!file->size && fsync(writer->dir_fd))) {
		ret = fail("cannot write %s: %s" CURE("check the disk and its free space"),
			   file->path, strerror(errno));
		if (fd >= 0 && (file->size ? ftruncate(fd, (off_t)file->size) : unlink(file->path)))
			warn("%s may end in part of a snapshot", file->path);
	}
	if (fd >= 0)
		close(fd);
	return ret;
}

static void pack(struct archive_writer *writer, const struct spooled *snapshot,
		 const struct stamp *stamp,
		 const struct archive_file *file)
{
	struct recording_writer plain = { .packed = true, .note = snapshot->note };

	plain.note.leap_ns = stamp->leap_ns;
	spooled_put(&plain.text, snapshot);
	recording_seal(&plain);
	if (!streq(file->path, strbuf_text(&writer->path)) || file->size != writer->size)
		packer_release(&writer->packer);
	packer_add(&writer->packer, plain.text.data, stamp->unix_ns, &writer->block);
	strbuf_reset(&writer->path);
	strbuf_puts(&writer->path, file->path);
	writer->size = file->size + writer->block.len;
	strbuf_release(&plain.text);
}

static enum stored add_to(struct archive_writer *writer, struct archive *archive,
			  const struct spooled *snapshot)
{
	struct stamp stamp = snapshot->stamp;
	struct archive_file file = choose_file(writer, archive, stamp.unix_ns / NSEC_PER_DAY);

	ages_follow(&writer->ages, archive, &stamp);
	pack(writer, snapshot, &stamp, &file);
	if (writer->size > writer->max_size) {
		set_failure("a snapshot of %zu bytes is too large for --max-size"
			    CURE("raise that, or give selectors"), writer->block.len);
		return STORE_REFUSED;
	}
	if (make_room(writer, archive, &file, &stamp) || append(writer, &file))
		return STORE_LATER;
	file.size = writer->size;
	ages_written(&writer->ages, &file, &stamp);
	return STORED;
}

/* The directory is read each time, since anyone may move or remove its files meanwhile. */
enum stored archive_writer_add(struct archive_writer *writer, const struct spooled *snapshot)
{
	struct archive archive = {};
	enum stored result = archive_list(&archive, writer->dir) ? STORE_LATER :
			     add_to(writer, &archive, snapshot);

	archive_release(&archive);
	return result;
}

void archive_writer_close(struct archive_writer *writer)
{
	if (writer->dir_fd > 0)
		close(writer->dir_fd);
	ages_release(&writer->ages);
	packer_release(&writer->packer);
	strbuf_release(&writer->block);
	strbuf_release(&writer->path);
}
