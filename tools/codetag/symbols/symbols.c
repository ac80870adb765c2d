// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "symbols/symbols.h"
#include "util/text.h"

/* vmlinux or a module. */
struct object {
	struct build build;
	struct debug_info *info;
	bool searched;
	bool changed;		/* snapshots of two builds were seen, and their offsets mix */
	struct map places;
	struct object *next;
};

struct symbols {
	const char *given;	/* --vmlinux, if it is a file */
	struct object vmlinux;	/* the modules follow it */
	struct map modules;
	struct debug_search search;
	struct arena arena;
	struct strbuf remark;
};

static int open_given(struct symbols *symbols, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct object *vmlinux = &symbols->vmlinux;

	if (fd < 0)
		return fail("cannot open %s: %s; give --vmlinux the vmlinux of the kernel's build",
			    path, strerror(errno));
	symbols->given = path;
	vmlinux->searched = true;
	vmlinux->info = debug_info_open(fd, path);
	if (!vmlinux->info || debug_info_load(vmlinux->info))
		return fail("%s has no debug information (%s)"
			    CURE("give the vmlinux of a build with CONFIG_DEBUG_INFO"),
			    path, failure());
	return 0;
}

int symbols_open(struct symbols **result, const char *path)
{
	struct symbols *symbols = zalloc(sizeof(*symbols));
	struct stat st;

	*result = symbols;
	if (path && (stat(path, &st) || !S_ISDIR(st.st_mode)))
		return open_given(symbols, path);
	symbols->search.folder = path;
	return 0;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (struct object *object = &symbols->vmlinux; object; object = object->next) {
		debug_info_close(object->info);
		map_release(&object->places);
	}
	map_release(&symbols->modules);
	debug_search_release(&symbols->search);
	arena_release(&symbols->arena);
	strbuf_release(&symbols->remark);
	free(symbols);
}

static struct object *find_object(struct symbols *symbols, const char *module, size_t len)
{
	struct object *object;

	if (!module)
		return &symbols->vmlinux;
	if (map_get_or_add(&symbols->modules, module, len, &symbols->arena, object)) {
		object->build.module = arena_strndup(&symbols->arena, module, len);
		object->next = symbols->vmlinux.next;
		symbols->vmlinux.next = object;
	}
	return object;
}

static int check_given(const struct symbols *symbols, const struct build *build)
{
	const char *id = debug_info_build_id(symbols->vmlinux.info);

	if (streq(id, build->id))
		return 0;
	return fail("%s is of another build: its build id is %s, and the kernel's is %s"
		    CURE("give --vmlinux the vmlinux of %s, or leave it out"),
		    symbols->given, *id ? id : "missing", build->id,
		    build->release ?: "that kernel");
}

int symbols_identify(struct symbols *symbols, const struct snapshot *snap)
{
	for (size_t i = 0; symbols && i < snap->nr_builds; i++) {
		const struct build *build = &snap->builds[i];
		struct object *object = find_object(symbols, build->module,
						    strlen(or_empty(build->module)));

		if (symbols->given && !build->module && check_given(symbols, build))
			return -1;
		if (object->build.id) {
			object->changed |= !streq(object->build.id, build->id);
			continue;
		}
		object->build.id = arena_strdup(&symbols->arena, build->id);
		object->build.release = arena_strdup(&symbols->arena, build->release);
	}
	return 0;
}

/* There is one remark, and one about vmlinux says the most. */
static void remark_on(struct symbols *symbols, const struct object *object)
{
	const char *release = symbols->vmlinux.build.release, *module = object->build.module;
	struct strbuf *remark = &symbols->remark;

	if (module && remark->len)
		return;
	strbuf_reset(remark);
	if (object->info && !object->build.id)
		strbuf_puts(remark, "No build id is on record, so --vmlinux was not checked.");
	else if (object->changed)
		strbuf_printf(remark, "No source lines for %s, of which there was a second build.",
			      module ?: "vmlinux");
	else if (module && symbols->vmlinux.info)
		strbuf_printf(remark,
			      "For source lines in %s, give --vmlinux a folder with its debug information.",
			      module);
	else
		strbuf_printf(remark,
			      "For source lines, install linux-image-%s-dbg, or see --vmlinux.",
			      release ?: "VERSION");
}

static bool has_lines(struct symbols *symbols, struct object *object, bool wanted)
{
	if (!object->searched && object->build.id && !object->changed) {
		object->searched = true;
		object->info = debug_search(&symbols->search, &object->build,
					    symbols->vmlinux.build.release);
	}
	if (object->build.id ? wanted && (!object->info || object->changed) : !!object->info)
		remark_on(symbols, object);
	return object->info && !object->changed;
}

static struct place *new_place(struct symbols *symbols, struct object *object,
			       const struct frame *frame)
{
	const char *plus = frame->symbol + frame->symbol_len;
	struct place place = debug_info_locate(object->info, frame->symbol, frame->symbol_len,
					       *plus == '+' ? strtoull(plus + 1, NULL, 16) : 0);
	struct strbuf escaped = {};

	if (place.file) {
		text_escape(&escaped, place.file, strlen(place.file), " \\");
		place.file = arena_strdup(&symbols->arena, escaped.data);
		strbuf_release(&escaped);
	}
	return arena_copy(&symbols->arena, &place, sizeof(place));
}

static bool has_offset(const struct frame *frame)
{
	return frame->symbol[frame->symbol_len] == '+';
}

static struct place locate(struct symbols *symbols, const struct frame *frame)
{
	struct object *object = find_object(symbols, frame->module, frame->module_len);
	void **slot;

	/* A function's name says enough, so only an offset calls for a remark. */
	if (!has_lines(symbols, object, has_offset(frame)))
		return (struct place){};
	slot = map_slot(&object->places, frame->symbol, frame->len);
	if (!*slot)
		*slot = new_place(symbols, object, frame);
	return *(struct place *)*slot;
}

struct place symbols_locate(struct symbols *symbols, const struct frame *frame)
{
	return symbols && has_offset(frame) ? locate(symbols, frame) : (struct place){};
}

void symbols_resolve(struct symbols *symbols, struct callsite *at)
{
	const char *site = at->site;
	struct frame frame;
	struct place place;

	/* The frames of a sleep's stack have no offsets. */
	if (!symbols || !callsite_has_symbols(at) || kind_is_sleep(at->kind) ||
	    !next_frame(&site, &frame))
		return;
	if (at->module) {
		frame.module = at->module;
		frame.module_len = strlen(at->module);
	}
	place = locate(symbols, &frame);
	at->file = place.file;
	at->line = place.line;
}

void symbols_resolve_rows(struct symbols *symbols, struct snapshot *snap)
{
	for (size_t i = 0; i < snap->nr_rows; i++)
		symbols_resolve(symbols, &snap->rows[i]->at);
	for (size_t i = 0; i < snap->nr_pending; i++)
		symbols_resolve(symbols, &snap->pending[i].at);
	snap->lines_remark = arena_strdup(&snap->arena, symbols_remark(symbols));
}

const char *symbols_remark(const struct symbols *symbols)
{
	return symbols ? symbols->remark.data : NULL;
}
