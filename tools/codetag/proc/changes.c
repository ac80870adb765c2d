// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>

#include "proc/changes.h"
#include "proc/fields.h"
#include "symbols/builds.h"
#include "util/units.h"

static void empty_row(struct kept_row *row)
{
	strbuf_reset(&row->text);
	row->nr_lines = 0;
}

static void release_row(struct kept_row *row)
{
	strbuf_release(&row->text);
	free(row->lines);
}

static void keep_line(struct kept_row *row, const char *text, size_t len)
{
	strbuf_add(&row->text, text, len + 1);
	*push(row->lines, row->nr_lines) = (struct kept_line){ len };
}

/* Returns the row that the line names, without its lines; or NULL if it names none. */
static struct kept_row *take_row(struct changes *changes, const char *text)
{
	const char *field = strstr(text, " id=");
	struct kept_row *row;
	void **slot;
	u64 id;

	if (!field || !scan_u64(field + strlen(" id="), &id))
		return NULL;
	slot = map_slot(&changes->by_id, &id, sizeof(id));
	if (!*slot) {
		row = zalloc(sizeof(*row));
		row->id = id;
		*push(changes->rows, changes->nr_rows) = row;
		*slot = row;
	}
	empty_row(*slot);
	return *slot;
}

static void drop_gone_rows(struct changes *changes)
{
	size_t count = changes->nr_rows;

	map_release(&changes->by_id);
	changes->nr_rows = 0;
	for (size_t i = 0; i < count; i++) {
		struct kept_row *row = changes->rows[i];

		if (row->nr_lines) {
			changes->rows[changes->nr_rows++] = row;
			*map_slot(&changes->by_id, &row->id, sizeof(row->id)) = row;
		} else {
			release_row(row);
			free(row);
		}
	}
}

/* The two files have one version. */
static bool read_version(struct changes *changes)
{
	const char *version;

	lines_seek(&changes->file, 0);
	if (lines_next(&changes->file) <= 0)
		return false;
	version = after_prefix(changes->file.text, "latency_changes");
	if (!version)
		return false;
	empty_row(&changes->head);
	strbuf_printf(&changes->head.text, "latency_%s%s%c", proc_file_names[PROC_HISTOGRAMS],
		      version, '\0');
	*push(changes->head.lines, changes->head.nr_lines) =
		(struct kept_line){ changes->head.text.len - 1 };
	return true;
}

static bool read_changes(struct changes *changes)
{
	struct kept_row *row = &changes->head;
	struct lines *file = &changes->file;
	bool any_gone = false;
	int ret;

	if (!read_version(changes))
		return false;
	while ((ret = lines_next(file)) > 0) {
		bool is_gone = after_word(file->text, "gone");

		if (is_gone || after_word(file->text, "row"))
			row = take_row(changes, file->text);
		if (!row)
			return false;
		if (is_gone)
			row = &changes->head;
		else
			keep_line(row, file->text, file->len);
		any_gone |= is_gone;
	}
	if (any_gone)
		drop_gone_rows(changes);
	return !ret;
}

bool changes_update(struct changes *changes, const char *dir)
{
	struct filename path = filename_of("%s/changes", dir);
	int fd;

	if (changes->file.name && read_changes(changes))
		return true;
	/* A file dies with its module. A new one begins with all rows. */
	changes_release(changes);
	fd = is_running_kernel(dir) ? open(path.text, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	lines_init(&changes->file, fd, path.text);
	if (read_changes(changes))
		return true;
	changes_release(changes);
	return false;
}

static void renew_stale_pool(struct changes *changes)
{
	u64 nr_lines = 0;

	for (size_t i = 0; i < changes->nr_rows; i++)
		nr_lines += changes->rows[i]->nr_lines;
	if (changes->pool && changes->nr_parsed <= POOL_SNAPSHOTS * nr_lines)
		return;
	row_pool_put(changes->pool);
	changes->pool = row_pool_get(zalloc(sizeof(*changes->pool)));
	changes->nr_parsed = 0;
	for (size_t i = 0; i < changes->nr_rows; i++)
		for (size_t j = 0; j < changes->rows[i]->nr_lines; j++)
			changes->rows[i]->lines[j].parsed.type = LINE_OTHER;
}

static int replay_row(struct changes *changes, struct kept_row *row, struct parser *parser,
		      const struct line_observer *observer)
{
	struct lines line = { .text = row->text.data };

	for (size_t i = 0; i < row->nr_lines; i++, line.text += line.len + 1) {
		struct parsed_line *parsed = &row->lines[i].parsed;

		line.len = row->lines[i].len;
		if (parsed->type != LINE_OTHER) {
			if (parse_again(parser, parsed))
				return -1;
		} else {
			if (parse_line(parser, &line))
				return -1;
			*parsed = parser->latest;
			changes->nr_parsed += parsed->type != LINE_OTHER;
		}
		if (observer)
			observer->observe(observer->context, parser, &line);
	}
	return 0;
}

int changes_replay(struct changes *changes, struct parser *parser,
		   const struct line_observer *observer)
{
	int ret;

	renew_stale_pool(changes);
	/* Only now, so that the files before this one leave nothing in it. */
	parser->snap->pool = row_pool_get(changes->pool);
	ret = replay_row(changes, &changes->head, parser, observer);
	for (size_t i = 0; i < changes->nr_rows && !ret; i++)
		ret = replay_row(changes, changes->rows[i], parser, observer);
	if (ret || parse_finish(parser, BIT(PROC_HISTOGRAMS)))
		return fail("%s: %s", changes->file.name, failure());
	return 0;
}

void changes_release(struct changes *changes)
{
	if (changes->file.name)
		lines_close(&changes->file);
	release_row(&changes->head);
	for (size_t i = 0; i < changes->nr_rows; i++)
		empty_row(changes->rows[i]);
	drop_gone_rows(changes);
	free(changes->rows);
	row_pool_put(changes->pool);
	*changes = (struct changes){};
}
