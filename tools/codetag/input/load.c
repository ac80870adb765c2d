// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "input/borrowed-rules.h"
#include "input/load.h"
#include "input/run.h"
#include "input/windowing.h"
#include "recording/archive.h"
#include "recording/recording.h"
#include "util/units.h"

/* A window that begins so soon after midnight may need the last snapshot of the day before. */
#define LOOK_BACK_NS (3600 * NSEC_PER_SEC)

struct replay {
	struct windowing windowing;
	bool in_archive;
	char *damage;		/* the first that may have cost the window a snapshot */
};

static void take_damage(struct replay *replay, struct recording *rec, bool matters)
{
	if (matters && !replay->damage)
		replay->damage = rec->damage;
	else
		free(rec->damage);
	rec->damage = NULL;
}

/* At most three snapshots and their sum are held, however long the recording is. */
static int read_recording(struct replay *replay, struct recording *rec)
{
	struct windowing *windowing = &replay->windowing;
	struct snapshot next = {};
	int ret;

	rec->window = windowing->window;
	rec->files_unwanted = ~windowing->source->files & BIT(PROC_LEDGER);
	if (!windowing->source->shows_user_stacks)
		rec->files_unwanted |= BIT(PROC_FRAMES);
	rec->in_archive = replay->in_archive;
	rec->wants_next = windowing->follows_a_wait;
	while ((ret = recording_next(rec, &next)) > 0) {
		u64 unix_ns = snapshot_unix_ns(&next, next.now_ns);

		take_damage(replay, rec, windowing_awaits(windowing) &&
			    unix_ns >= windowing->window.since_ns);
		ret = windowing_add(windowing, &next);
		if (ret)
			break;
		rec->wants_next = windowing->follows_a_wait;
	}
	take_damage(replay, rec, windowing_awaits(windowing));
	snapshot_release(&next);
	return ret;
}

static int read_file(struct replay *replay, const char *path)
{
	struct recording rec;
	struct lines lines;
	int ret;

	if (lines_open(&lines, path))
		return -1;
	if (replay->in_archive)
		recording_open_packed(&rec, &lines);
	else if (recording_open(&rec, &lines))
		return -1;
	ret = read_recording(replay, &rec);
	recording_close(&rec);
	return ret;
}

static int read_archive(struct replay *replay, const struct archive *archive)
{
	struct window window = replay->windowing.window;
	u64 first_day = sub_sat(window.since_ns, LOOK_BACK_NS) / NSEC_PER_DAY;

	for (size_t i = 0; i < archive->count; i++) {
		const struct archive_file *file = &archive->files[i];

		if (file->day > window.until_ns / NSEC_PER_DAY &&
		    !windowing_awaits(&replay->windowing) &&
		    !replay->windowing.follows_a_wait)
			break;
		if (file->day >= first_day && read_file(replay, file->path))
			return -1;
	}
	return 0;
}

/* To say which times there are takes the oldest file, the newest, and the last before. */
static int survey_archive(struct replay *replay, const struct archive *archive)
{
	u64 day = sub_sat(replay->windowing.window.since_ns, LOOK_BACK_NS) / NSEC_PER_DAY;

	replay->windowing.only_looking = true;
	for (size_t i = 0; i < archive->count; i++) {
		const struct archive_file *file = &archive->files[i];

		if ((!i || i + 1 == archive->count || (file->day < day && file[1].day >= day)) &&
		    read_file(replay, file->path))
			return -1;
	}
	return 0;
}

static int replay_archive(struct replay *replay, const char *dir)
{
	struct archive archive = {};
	int ret = archive_list(&archive, dir) ?: read_archive(replay, &archive);

	if (!ret && !windowing_has_answer(&replay->windowing))
		ret = survey_archive(replay, &archive);
	archive_release(&archive);
	return ret;
}

int replay(struct source *source, const char *path, struct window window)
{
	struct stat st;
	bool in_archive = streq(path, ARCHIVE_DIR) ||
			  (!streq(path, "-") && !stat(path, &st) && S_ISDIR(st.st_mode));
	struct replay replay = {
		.windowing = { source, window, .as_it_comes = !in_archive &&
			     window_is_all(window) },
		.in_archive = in_archive,
	};
	int ret;

	if (window.since_ns > window.until_ns)
		return fail("--since %s is after --until %s"
			    CURE("a time without a date is of today"),
			    format_wall_second(window.since_ns).text,
			    format_wall_second(window.until_ns).text);
	ret = in_archive ? replay_archive(&replay, path) : read_file(&replay, path);
	if (!ret && replay.damage && !windowing_has_answer(&replay.windowing))
		ret = fail("%s, and no whole snapshot is left of that time"
			   CURE("copy it again, or ask for another time"), replay.damage);
	ret = ret ?:
	      windowing_finish(&replay.windowing, streq(path, "-") ? "standard input" : path);
	if (!ret && replay.damage) {
		warn("%s"
		     CURE("used its %llu whole snapshot%s: for the rest, copy or record it again"),
		     replay.damage, source->nr_snapshots, plural(source->nr_snapshots));
		source->exit_status = EXIT_DAMAGED;
	}
	windowing_release(&replay.windowing);
	free(replay.damage);
	return ret;
}

static int load_interval(struct source *source, const struct options *opts)
{
	u64 step_ns = source->sampled ? opts->interval_ns : U64_MAX;
	bool running = true;
	struct run run;
	int ret;

	if (rules_borrow_enabled(opts))
		return -1;
	run_prepare(&run, opts);
	ret = source_sample(source, opts) ?: run_start(&run);
	while (!ret && running) {
		running = run_wait(&run, add_sat(monotonic_ns(), step_ns));
		ret = source_sample(source, opts);
	}
	ret = run_finish(&run, ret);
	rules_return();
	source->change.around_command = opts->argv;
	source->exit_status = run.status;
	return ret;
}

int source_load(struct source *source, const struct options *opts)
{
	int ret;

	if (has_option(opts, OPT_LAST) && !opts->input)
		return fail("--last is for recordings; give one with -i");
	if (borrowing_option(opts) && !wants_interval(opts))
		return fail("%s needs time to collect events; add -d TIME or -- COMMAND",
			    borrowing_option(opts));
	source->cumulative |= has_option(opts, OPT_LAST);
	if (symbols_open(&source->symbols, opts->vmlinux))
		return -1;
	if (source->shows_user_stacks)
		source->stacks = stack_finder_open(opts->input ? NULL : opts->proc);

	if (opts->input)
		ret = replay(source, opts->input, options_window(opts));
	else if (wants_interval(opts))
		ret = load_interval(source, opts);
	else
		ret = source_sample(source, opts);
	if (ret)
		return ret;
	interval_finish(&source->change);
	symbols_resolve_rows(source->symbols, source->table);
	source->table->gaps = opts->input ? &source->gaps : NULL;
	return 0;
}
