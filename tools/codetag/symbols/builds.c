// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "symbols/builds.h"
#include "util/lines.h"
#include "util/text.h"

struct note_header {
	uint32_t name_size, size, type;
};

const char *build_id_format(struct arena *arena, const unsigned char *bytes, size_t len)
{
	char *text = arena_alloc(arena, 2 * len + 1);

	for (size_t i = 0; i < len; i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x", bytes[i]);
	return text;
}

size_t build_id_parse(const char *text, unsigned char bytes[BUILD_ID_BYTES])
{
	size_t len = strspn(text, "0123456789abcdef") / 2;

	if (text[2 * len] || len > BUILD_ID_BYTES)
		return 0;
	for (size_t i = 0; i < len; i++) {
		char digits[] = { text[2 * i], text[2 * i + 1], 0 };

		bytes[i] = strtoul(digits, NULL, 16);
	}
	return len;
}

static size_t padded(uint32_t size)
{
	return ((size_t)size + 3) & ~(size_t)3;
}

/* Adds @build with the id in the ELF notes at @path, if they hold one. */
static void add_build(struct snapshot *snap, struct build build, const char *path)
{
	FILE *file = fopen(path, "re");
	struct note_header note;
	unsigned char body[1024];

	while (file && !build.id && fread(&note, sizeof(note), 1, file)) {
		size_t size = padded(note.name_size) + padded(note.size);

		if (size > sizeof(body) || fread(body, 1, size, file) != size)
			break;
		if (note.type == NT_GNU_BUILD_ID && note.name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(body, ELF_NOTE_GNU, note.name_size) && note.size)
			build.id = build_id_format(&snap->arena, body + note.name_size, note.size);
	}
	if (file)
		fclose(file);
	if (build.id)
		*arena_push(&snap->arena, snap->builds, snap->nr_builds) = build;
}

static void add_vmlinux(struct snapshot *snap)
{
	struct strbuf release = {};
	struct utsname system;

	if (uname(&system))
		return;
	text_escape(&release, system.release, strlen(system.release), " \\");
	add_build(snap, (struct build){ .release = arena_strdup(&snap->arena, release.data) },
		  "/sys/kernel/notes");
	strbuf_release(&release);
}

static void add_module(struct snapshot *snap, struct map *seen, const char *name, size_t len)
{
	void **slot = map_slot(seen, name, len);

	if (*slot)
		return;
	*slot = arena_strndup(&snap->arena, name, len);
	add_build(snap, (struct build){ .module = *slot },
		  filename_of("/sys/module/%.*s/notes/.note.gnu.build-id", (int)len, name).text);
}

static void add_callsite(struct snapshot *snap, struct map *seen, const struct callsite *at)
{
	if (at->module && !at->file)
		add_module(snap, seen, at->module, strlen(at->module));
}

static void add_frames(struct snapshot *snap, struct map *seen, const char *frames)
{
	struct frame frame;

	while (next_frame(&frames, &frame))
		if (frame.module)
			add_module(snap, seen, frame.module, frame.module_len);
}

static void add_outliers(struct snapshot *snap, struct map *seen, const struct outlier *outliers,
			 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		add_callsite(snap, seen, &outliers[i].at);
		add_frames(snap, seen, outliers[i].frames);
		add_frames(snap, seen, outliers[i].end);
	}
}

bool is_running_kernel(const char *dir)
{
	struct statfs fs;

	return !statfs(dir, &fs) && fs.f_type == PROC_SUPER_MAGIC;
}

void builds_read(struct snapshot *snap, const char *dir)
{
	struct map seen = {};

	if (!is_running_kernel(dir))
		return;
	add_vmlinux(snap);
	for (size_t i = 0; i < snap->nr_rows; i++)
		add_callsite(snap, &seen, &snap->rows[i]->at);
	for (size_t i = 0; i < snap->nr_pending; i++) {
		add_callsite(snap, &seen, &snap->pending[i].at);
		add_frames(snap, &seen, snap->pending[i].at.site);
	}
	add_outliers(snap, &seen, snap->outliers, snap->nr_outliers);
	add_outliers(snap, &seen, snap->longest, snap->nr_longest);
	map_release(&seen);
}
