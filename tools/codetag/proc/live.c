// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "proc/live.h"
#include "symbols/builds.h"

static bool latencytop_is_beside(const char *dir)
{
	char start[32];

	read_start(filename_of("%s_stats", dir).text, start, sizeof(start));
	return is_latencytop(start);
}

static void explain_open_failure(const char *dir, const char *path, int flags, int error)
{
	if (error == EACCES || error == EPERM)
		set_failure("no permission to open %s"
			    CURE("run as root or with %s, outside any user namespace and lockdown"),
			    path, flags == O_RDONLY ? "CAP_PERFMON" : "CAP_SYS_ADMIN");
	else if (error == ENOENT && streq(basename(path), proc_file_names[PROC_LEDGER]) &&
		 live_has(dir, proc_file_names[PROC_STATUS]))
		set_failure("%s has no ledger, so the kernel's side is older than this codetag"
			    CURE("update the module, and load it again"), dir);
	else if (error != ENOENT || access(dir, F_OK) == 0)
		set_failure("cannot open %s: %s"
			    CURE("check that %s is /proc/latency or a whole copy of it"),
			    path, strerror(error), dir);
	else if (latencytop_is_beside(dir))
		set_failure("%s_stats is LATENCYTOP's file, and there is no %s" CURE("%s"),
			    dir, dir, how_to_load(streq(dir, PROC_DIR)));
	else
		set_failure("there is no %s" CURE("%s; or use -i FILE"), dir,
			    how_to_load(streq(dir, PROC_DIR)));
}

int live_open(const char *dir, const char *name, int flags)
{
	struct filename path = filename_of("%s/%s", dir, name);
	int fd = open(path.text, flags | O_CLOEXEC);

	if (fd < 0)
		explain_open_failure(dir, path.text, flags, errno);
	return fd;
}

bool live_has(const char *dir, const char *name)
{
	return access(filename_of("%s/%s", dir, name).text, F_OK) == 0;
}

int live_open_lines(struct lines *lines, const char *dir, const char *name)
{
	int fd = live_open(dir, name, O_RDONLY);

	if (fd < 0)
		return -1;
	lines_init(lines, fd, filename_of("%s/%s", dir, name).text);
	return 0;
}

static int explain_bad_line(const struct parser *parser, const struct lines *lines)
{
	if (parser->too_new)
		return fail("%s: %s", lines->name, failure());
	if (lines->len && is_latencytop(lines->text))
		return fail("%s is LATENCYTOP's file; read it with latencytop, and give codetag %s",
			    lines->name, PROC_DIR);
	return fail("%s:%llu: %s; if this is a copy, copy it again", lines->name, lines->number,
		    failure());
}

static int read_file(struct lines *lines, enum proc_file file, struct snapshot *snap,
		     const struct line_observer *observer)
{
	struct parser parser = { .snap = snap };
	int ret;

	while ((ret = lines_next(lines)) > 0) {
		if (parse_line(&parser, lines))
			return explain_bad_line(&parser, lines);
		if (observer)
			observer->observe(observer->context, &parser, lines);
	}
	if (!ret && parse_finish(&parser, BIT(file)))
		return fail("%s: %s; if this is a copy, copy it again", lines->name, failure());
	return ret;
}

int live_read_often(struct changes *changes, const char *dir, unsigned int files,
		    struct snapshot *snap, const struct line_observer *observer)
{
	int ret = 0;

	snapshot_release(snap);
	for (int file = 0; file < NR_PROC_FILES && !ret; file++) {
		struct lines lines;

		if (!(files & BIT(file)))
			continue;
		if (file == PROC_HISTOGRAMS && changes && changes_update(changes, dir)) {
			ret = changes_replay(changes, &(struct parser){ .snap = snap }, observer);
			continue;
		}
		if (live_open_lines(&lines, dir, proc_file_names[file]))
			return -1;
		ret = read_file(&lines, file, snap, observer);
		lines_close(&lines);
	}
	if (!ret)
		builds_read(snap, dir);
	return ret;
}

int live_read(const char *dir, unsigned int files, struct snapshot *snap,
	      const struct line_observer *observer)
{
	return live_read_often(NULL, dir, files, snap, observer);
}
