// SPDX-License-Identifier: GPL-2.0
#include "recording/ages.h"
#include "recording/recording.h"

/*
 * A wrong clock looks just like a machine that was off or asleep. A night is taken on trust,
 * since that can cost no more than a day.
 */
#define TRUSTED_STEP_NS NSEC_PER_DAY

struct file_end {
	u64 size;
	struct stamp stamp;
};

struct stamp stamp_of(const struct snapshot *snap)
{
	struct stamp stamp = {
		.now_ns = snap->now_ns,
		.unix_ns = snapshot_unix_ns(snap, snap->now_ns),
		.leap_ns = snap->recorder.leap_ns,
	};

	snprintf(stamp.boot_id, sizeof(stamp.boot_id), "%s", snap->boot_id);
	return stamp;
}

static struct stamp read_last_stamp(const struct archive_file *file)
{
	u64 day_end_ns = (file->day + 1) * NSEC_PER_DAY - 1;
	struct stamp stamp = { .unix_ns = day_end_ns };
	struct snapshot snap = {};
	struct recording rec;
	struct lines lines;

	if (lines_open(&lines, file->path))
		return stamp;
	recording_open_packed(&rec, &lines);
	rec.in_archive = true;
	rec.window.since_ns = U64_MAX;
	while (recording_next(&rec, &snap) > 0)
		stamp = stamp_of(&snap);
	snapshot_release(&snap);
	recording_close(&rec);
	/* Somebody may have given it another name. */
	stamp.unix_ns = min_u64(stamp.unix_ns, day_end_ns);
	return stamp;
}

static struct file_end *find_end(struct ages *ages, const char *path)
{
	struct file_end *end;

	if (map_get_or_add(&ages->by_path, path, strlen(path), &ages->arena, end))
		end->size = U64_MAX;
	return end;
}

static const struct stamp *last_stamp(struct ages *ages, const struct archive_file *file)
{
	struct file_end *end = find_end(ages, file->path);

	if (end->size != file->size)
		*end = (struct file_end){ file->size, read_last_stamp(file) };
	return &end->stamp;
}

/* A name alone counts only for want of any snapshot, and never if it lies ahead. */
static struct stamp find_latest(struct ages *ages, const struct archive *archive,
				const struct stamp *now)
{
	struct stamp latest = {}, named = *now;

	for (size_t i = 0; i < archive->count; i++) {
		const struct stamp *stamp = last_stamp(ages, &archive->files[i]);

		if (!*stamp->boot_id && archive->files[i].day <= now->unix_ns / NSEC_PER_DAY)
			named = *stamp;
		if (*stamp->boot_id &&
		    (!*latest.boot_id || stamp_steady_ns(stamp) > stamp_steady_ns(&latest)))
			latest = *stamp;
	}
	return *latest.boot_id ? latest : named;
}

void ages_follow(struct ages *ages, const struct archive *archive, struct stamp *stamp)
{
	struct stamp before = *ages->latest.boot_id ? ages->latest :
			      find_latest(ages, archive, stamp);
	u64 passed_ns = sub_sat(stamp->now_ns,
				streq(before.boot_id, stamp->boot_id) ? before.now_ns : 0);
	u64 step_ns = stamp->unix_ns - before.unix_ns - passed_ns;

	if (min_u64(step_ns, -step_ns) <= TRUSTED_STEP_NS)
		step_ns = 0;
	stamp->leap_ns = (s64)((u64)before.leap_ns + step_ns);
}

u64 ages_end_of(struct ages *ages, const struct archive_file *file)
{
	return stamp_steady_ns(last_stamp(ages, file));
}

void ages_written(struct ages *ages, const struct archive_file *file, const struct stamp *stamp)
{
	*find_end(ages, file->path) = (struct file_end){ file->size, *stamp };
	ages->latest = *stamp;
}

void ages_release(struct ages *ages)
{
	map_release(&ages->by_path);
	arena_release(&ages->arena);
}
