// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "recording/archive.h"
#include "util/strbuf.h"
#include "util/units.h"

#define SEC_PER_DAY 86400

/* 2027-01-15.rec, and then 2027-01-15_02.rec, which a shell also sorts after it. */
const char *archive_path(struct archive *archive, const char *dir, u64 day, u64 part)
{
	time_t seconds = (time_t)(day * SEC_PER_DAY);
	struct strbuf text = {};
	const char *path;
	char date[32];
	struct tm tm;

	strftime(date, sizeof(date), "%F", gmtime_r(&seconds, &tm));
	strbuf_printf(&text, "%s/%s", dir, date);
	if (part > 1)
		strbuf_printf(&text, "_%02llu", part);
	strbuf_puts(&text, ".rec");
	path = arena_strdup(&archive->arena, text.data);
	strbuf_release(&text);
	return path;
}

static void add_if_ours(struct archive *archive, const char *dir, const char *name)
{
	struct archive_file file = { .part = 1 };
	struct tm tm = {};
	const char *rest = strptime(name, "%Y-%m-%d", &tm);
	struct stat st;

	if (!rest || timegm(&tm) < 0 || (*rest == '_' && !scan_u64(rest + 1, &file.part)))
		return;
	file.day = timegm(&tm) / SEC_PER_DAY;
	file.path = archive_path(archive, dir, file.day, file.part);
	if (!streq(file.path + strlen(dir) + 1, name) || stat(file.path, &st) ||
	    !S_ISREG(st.st_mode))
		return;
	file.size = st.st_size;
	*arena_push(&archive->arena, archive->files, archive->count) = file;
}

static int compare_files(const void *left, const void *right)
{
	const struct archive_file *a = left, *b = right;

	return compare_u64(a->day, b->day) ?: compare_u64(a->part, b->part);
}

int archive_list(struct archive *archive, const char *dir)
{
	DIR *entries = opendir(dir);
	const struct dirent *entry;

	if (!entries && errno == ENOENT)
		return fail("there is no %s"
			    CURE("run systemctl enable --now codetag, or use -i FILE"),
			    dir);
	if (!entries)
		return fail("cannot read %s: %s" CURE("run as root, or check its permissions"), dir,
			    strerror(errno));
	while ((entry = readdir(entries)))
		add_if_ours(archive, dir, entry->d_name);
	closedir(entries);
	sort(archive->files, archive->count, sizeof(*archive->files), compare_files);
	return 0;
}

void archive_release(struct archive *archive)
{
	arena_release(&archive->arena);
	*archive = (struct archive){};
}
