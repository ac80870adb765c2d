// SPDX-License-Identifier: GPL-2.0
/* Finds the debug information of a build. A name only nominates a file; its build id decides. */
#include <fcntl.h>
#include <fts.h>

#include "symbols/builds.h"
#include "symbols/debug-info.h"
#include "util/lines.h"

#define VMLINUX "vmlinux"

struct candidate {
	const char *path;
	struct candidate *next;
};

/* Files are listed as the kernel names what they hold: dm-delay.ko.xz as dm_delay. */
static void nominate(struct debug_search *search, const char *path)
{
	const char *base = basename(path), *suffix = strstr(base, ".ko");
	struct candidate *candidate;
	char name[NAME_MAX + 1];
	void **slot;

	if (suffix && (!suffix[3] || suffix[3] == '.'))
		snprintf(name, sizeof(name), "%.*s", (int)(suffix - base), base);
	else if (streq(base, VMLINUX) || after_prefix(base, VMLINUX "-"))
		snprintf(name, sizeof(name), VMLINUX);
	else
		return;
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	slot = map_slot(&search->by_name, name, strlen(name));
	candidate = arena_alloc(&search->arena, sizeof(*candidate));
	candidate->path = arena_strdup(&search->arena, path);
	candidate->next = *slot;
	*slot = candidate;
}

static void list_tree(struct debug_search *search, const char *path)
{
	char *const roots[] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	const FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_F)
			nominate(search, entry->fts_path);
	fts_close(tree);
}

/* Those of a kernel that was built at home, and those of DKMS, may not be stripped. */
static void list_installed_modules(struct debug_search *search, const char *release)
{
	struct filename folder = filename_of("/lib/modules/%s", release);
	struct lines lines;

	if (lines_open_in(&lines, folder.text, "modules.dep"))
		return;
	while (lines_next(&lines) > 0)
		nominate(search, filename_of("%s/%s", folder.text, strsep(&lines.text, ":")).text);
	lines_close(&lines);
}

/* What is listed last is tried first. */
static void list_candidates(struct debug_search *search, const char *release)
{
	static const struct {
		const char *before, *after;
	} trees[] = {
		{ "/lib/modules/", "/build/" VMLINUX },
		{ "/boot/" VMLINUX "-", "" },
		{ "/usr/lib/debug/boot/" VMLINUX "-", "" },
		{ "/usr/lib/debug/lib/modules/", "" },
	};

	/* The release may come from a recording. */
	if (release && *release && *release != '.' && !strchr(release, '/')) {
		list_installed_modules(search, release);
		for (size_t i = 0; i < ARRAY_SIZE(trees); i++)
			list_tree(search, filename_of("%s%s%s", trees[i].before, release,
						      trees[i].after).text);
	}
	if (search->folder)
		list_tree(search, search->folder);
	search->listed = true;
}

static struct debug_info *try_file(int fd, const char *name, const char *build_id)
{
	struct debug_info *info = fd < 0 ? NULL : debug_info_open(fd, name);

	if (info && streq(debug_info_build_id(info), build_id) && !debug_info_load(info))
		return info;
	debug_info_close(info);
	return NULL;
}

static struct debug_info *try_path(const char *path, const char *build_id)
{
	return try_file(open(path, O_RDONLY | O_CLOEXEC), path, build_id);
}

struct debug_info *debug_search(struct debug_search *search, const struct build *build,
				const char *release)
{
	const char *name = build->module ?: VMLINUX;
	const struct candidate *candidate;
	unsigned char bytes[BUILD_ID_BYTES];
	struct debug_info *info;

	if (!build_id_parse(build->id, bytes))
		return NULL;
	info = try_file(debug_info_installed(build->id), name, build->id);
	if (!info && !search->listed)
		list_candidates(search, release);
	candidate = map_get(&search->by_name, name, strlen(name));
	for (; candidate && !info; candidate = candidate->next)
		info = try_path(candidate->path, build->id);
	return info ?: try_file(debug_info_fetch(build->id, FETCH_DEBUG_INFO), name, build->id);
}

void debug_search_release(struct debug_search *search)
{
	map_release(&search->by_name);
	arena_release(&search->arena);
}
