// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

#include "symbols/debug-info.h"
#include "symbols/user-files.h"
#include "util/map.h"
#include "util/text.h"

#define MIB		(1024 * 1024ULL)
#define MAX_KEPT	(8 * MIB)
#define ENTRY_BYTES	128
/* A busy machine can make a sound file late, so the first pause is short. */
#define FIRST_PAUSE_NS	(5 * NSEC_PER_SEC)
#define CRASH_PAUSE_NS	(320 * NSEC_PER_SEC)
#define LAST_PAUSE_NS	(86400 * NSEC_PER_SEC)
#define PAUSE_GROWTH	8
#define FORGIVE_NS	(3600 * NSEC_PER_SEC)
#define ABSENT_NS	(60 * NSEC_PER_SEC)
#define MIN_LIFE_NS	(300 * NSEC_PER_SEC)

DEFINE_SANDBOX_JOB(live_files, .serve = file_reader_serve, .max_memory = 768 * MIB,
		   .max_answer = MAX_ANSWER);
DEFINE_SANDBOX_JOB(recorded_files, .serve = file_reader_serve, .max_memory = 6144 * MIB,
		   .max_answer = MAX_ANSWER);

static const struct limits {
	const struct sandbox_job *job;
	u64 timeout_ns;
	u64 max_table;		/* of one file's CFI, symbols or DWARF */
	u64 full;		/* the child's memory */
	bool fetches;
} limits_of[] = {
	[FILES_LIVE] = { &live_files, 5 * NSEC_PER_SEC, 64 * MIB, 128 * MIB },
	[FILES_RECORDED] = { &recorded_files, 20 * NSEC_PER_SEC, 2048 * MIB, 1024 * MIB, true },
};

/* What has failed is left alone for a time, which grows if it fails again. */
struct pause {
	u64 until_ns, length_ns;
	const char *why;
};

/* Bad DWARF costs a file its lines, and no more. */
struct part {
	u64 child;		/* the one that has read it */
	struct pause pause;
};

struct user_file {
	u64 number;
	struct file_identity identity;
	struct part program, lines;
	u64 absent_until_ns;	/* but a process that lives has it mapped */
	bool has_lines, was_needed;
	size_t nr_segments;
	struct segment segments[MAX_SEGMENTS];
	char build_id[BUILD_ID_TEXT];
};

struct sources {
	size_t count;
	struct user_source list[];
};

struct user_files {
	const struct limits *limits;
	struct sandbox box;
	u64 child;		/* counts them, from 1 */
	u64 born_ns, memory;
	struct pause unavailable;
	u64 deadline_ns;
	struct map files, sources;
	struct arena arena;
	size_t kept;		/* about how many bytes those three have */
	struct strbuf request, answer, text;
};

struct user_files *user_files_open(enum user_files_use use)
{
	struct user_files *files = zalloc(sizeof(*files));

	files->limits = &limits_of[use];
	files->box.job = files->limits->job;
	files->child = 1;
	return files;
}

static void forget_child(struct user_files *files)
{
	files->child++;
	files->memory = 0;
}

static void forget_all(struct user_files *files)
{
	sandbox_stop(&files->box);
	forget_child(files);
	map_release(&files->files);
	map_release(&files->sources);
	arena_release(&files->arena);
	files->kept = 0;
}

void user_files_close(struct user_files *files)
{
	forget_all(files);
	strbuf_release(&files->request);
	strbuf_release(&files->answer);
	strbuf_release(&files->text);
	free(files);
}

static bool is_full(const struct user_files *files)
{
	return files->memory > files->limits->full;
}

void user_files_begin(struct user_files *files, u64 deadline_ns)
{
	/* If what is in use does not fit, the service is not to read it anew in each round. */
	bool is_young = !files->limits->fetches && monotonic_ns() < files->born_ns + MIN_LIFE_NS;

	files->deadline_ns = deadline_ns;
	if (files->kept > MAX_KEPT) {
		forget_all(files);
	} else if (files->memory > (is_young ? 2 : 1) * files->limits->full ||
		   (files->box.pid && !sandbox_is_waiting(&files->box))) {
		sandbox_stop(&files->box);
		forget_child(files);
	}
}

struct mapped_file user_files_get(struct user_files *files, const struct raw_stack *stack,
				  struct raw_map *map)
{
	struct strbuf *key = &files->text;
	struct user_file *file;

	if (map->file)
		return (struct mapped_file){ stack, map, map->file };
	/* Anybody can give a file another's build id, so that alone is no key. */
	strbuf_reset(key);
	strbuf_printf(key, "%llu %llu %llu %llu %s %s", stack ? stack->abi : 0, map->ino, map->size,
		      map->mtime_ns, or_empty(map->build_id), or_empty(map->path));
	if (map_get_or_add(&files->files, key->data, key->len, &files->arena, file)) {
		file->number = files->files.count;
		file->identity = (struct file_identity){ map->ino, map->size, map->mtime_ns };
		snprintf(file->identity.build_id, BUILD_ID_TEXT, "%s", or_empty(map->build_id));
		memcpy(file->build_id, file->identity.build_id, BUILD_ID_TEXT);
		files->kept += sizeof(*file) + key->len + ENTRY_BYTES;
	}
	map->file = file;
	return (struct mapped_file){ stack, map, file };
}

const char *user_file_build_id(const struct user_file *file)
{
	return *file->build_id ? file->build_id : NULL;
}

static const char *pause_reason(const struct pause *pause)
{
	return monotonic_ns() < pause->until_ns ? pause->why : NULL;
}

static const char *pause_start(struct pause *pause, u64 least_ns, const char *why)
{
	u64 now_ns = monotonic_ns();
	u64 last_ns = now_ns > pause->until_ns + FORGIVE_NS ? 0 : pause->length_ns;

	pause->length_ns = clamp_u64(last_ns * PAUSE_GROWTH, least_ns, LAST_PAUSE_NS);
	pause->until_ns = now_ns + pause->length_ns;
	pause->why = why;
	return why;
}

static const char *obstacle(const struct user_files *files, const struct part *part)
{
	if (monotonic_ns() >= files->deadline_ns)
		return "time-limit";
	return pause_reason(&files->unavailable) ?: pause_reason(&part->pause);
}

/* A failure is that of @part. */
static const char *ask(struct user_files *files, struct part *part,
		       const struct sandbox_request *request)
{
	const char *why = obstacle(files, part);
	pid_t before = files->box.pid;
	enum sandbox_result result;

	if (why)
		return why;
	result = sandbox_ask(&files->box, request, files->limits->timeout_ns, &files->answer);
	if (before && files->box.pid != before)
		forget_child(files);
	if (files->box.pid != before)
		files->born_ns = monotonic_ns();
	switch (result) {
	case SANDBOX_ANSWERED:
		return NULL;
	case SANDBOX_REFUSED:
		return "no-file";
	case SANDBOX_DIED:
		return pause_start(&part->pause, CRASH_PAUSE_NS, "bad-file");
	case SANDBOX_TIMED_OUT:
		return pause_start(&part->pause, FIRST_PAUSE_NS, "time-limit");
	default:
		files->unavailable.length_ns = 0;
		if (!files->unavailable.why)
			warn("user stacks lack their frames: %s", failure());
		return pause_start(&files->unavailable, FIRST_PAUSE_NS, "no-sandbox");
	}
}

static const char *take_answer(struct user_files *files, struct part *part, void *to, size_t size)
{
	if (files->answer.len != size)
		return pause_start(&part->pause, CRASH_PAUSE_NS, "bad-file");
	memcpy(to, files->answer.data, size);
	return NULL;
}

/* One file that the child is to read, and what it says about that. */
struct reading {
	struct part *part;
	struct read_request asked;
	struct read_summary summary;
};

static void reading_init(struct reading *reading, const struct user_files *files,
			 struct user_file *file, enum read_op op)
{
	memset(reading, 0, sizeof(*reading));
	reading->part = op == READ_PROGRAM ? &file->program : &file->lines;
	reading->asked.op = op;
	reading->asked.file = file->number;
	reading->asked.max_bytes = files->limits->max_table;
	reading->asked.identity = file->identity;
	/* A debug file has only that in common with its program. */
	memcpy(reading->asked.identity.build_id, file->build_id, BUILD_ID_TEXT);
}

static const char *read_from(struct user_files *files, struct reading *reading,
			     struct sandbox_request *request)
{
	struct read_summary *summary = &reading->summary;
	unsigned char bytes[BUILD_ID_BYTES];
	const char *why;

	request->data = &reading->asked;
	request->len = sizeof(reading->asked);
	why = ask(files, reading->part, request) ?:
	      take_answer(files, reading->part, summary, sizeof(*summary));
	if (why || summary->outcome != READ_DONE) {
		*summary = (struct read_summary){ .outcome = why ? READ_ABSENT : summary->outcome };
		return why;
	}
	files->memory = sandbox_memory(&files->box);
	summary->shared_path[MAX_NAME - 1] = '\0';
	summary->build_id[BUILD_ID_TEXT - 1] = '\0';
	if (!build_id_parse(summary->build_id, bytes))
		memset(summary->build_id, 0, BUILD_ID_TEXT);
	return NULL;
}

/* Takes over @fd, which may be -1. */
static const char *read_fd(struct user_files *files, struct reading *reading, int fd)
{
	struct sandbox_request request = { .fds = { fd }, .nr_fds = 1 };
	const char *why;

	if (fd < 0)
		return NULL;
	why = read_from(files, reading, &request);
	close(fd);
	return why;
}

static const char *read_vdso(struct user_files *files, struct reading *reading, u64 abi)
{
	int fd = abi == seccomp_arch_native() ? vdso_open() : -1;
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status))
		identity_set_inode(&reading->asked.identity, &status);
	return read_fd(files, reading, fd);
}

static const char *read_mapped(struct user_files *files, struct reading *reading,
			       const struct mapped_file *at)
{
	struct file_search search;
	struct sandbox_request request = { .open_files = file_search_open, .context = &search };

	if (at->stack && streq(at->map->path, "[vdso]"))
		return read_vdso(files, reading, at->stack->abi);
	file_search_init(&search, &reading->asked.identity, at->stack, at->map);
	return search.nr_paths ? read_from(files, reading, &request) : NULL;
}

/* Unless @reading has its file already. */
static const char *read_fetched(struct user_files *files, struct reading *reading,
				enum fetched what)
{
	if (!files->limits->fetches || reading->summary.outcome == READ_DONE)
		return NULL;
	return read_fd(files, reading, debug_info_fetch(reading->asked.identity.build_id, what));
}

static bool lives(const struct raw_stack *stack)
{
	return stack && !access(filename_of("/proc/%llu", stack->tgid).text, F_OK);
}

/* A debug file will do for lines, so the program is fetched only if we @must_have it. */
static const char *read_program(struct user_files *files, const struct mapped_file *at,
				bool must_have)
{
	struct user_file *file = at->file;
	struct reading reading;
	const char *why;

	if (file->program.child == files->child)
		return NULL;
	if (must_have && !file->was_needed)
		file->absent_until_ns = 0;
	file->was_needed |= must_have;
	why = obstacle(files, &file->program);
	if (why || (monotonic_ns() < file->absent_until_ns && !lives(at->stack)))
		return why ?: "no-file";
	reading_init(&reading, files, file, READ_PROGRAM);
	why = read_mapped(files, &reading, at) ?:
	      must_have ? read_fetched(files, &reading, FETCH_PROGRAM) : NULL;
	if (why)
		return why;
	if (reading.summary.outcome == READ_CORRUPT)
		return pause_start(&file->program.pause, CRASH_PAUSE_NS, "bad-file");
	if (reading.summary.outcome != READ_DONE) {
		file->absent_until_ns = monotonic_ns() + ABSENT_NS;
		if (lives(at->stack))
			file->program.pause = (struct pause){ monotonic_ns() + FIRST_PAUSE_NS, 0,
							      "no-file" };
		return "no-file";
	}
	file->program.child = files->child;
	file->has_lines = reading.summary.has_lines;
	file->nr_segments = min_u64(reading.summary.nr_segments, MAX_SEGMENTS);
	memcpy(file->segments, reading.summary.segments, sizeof(file->segments));
	if (!*file->build_id)
		memcpy(file->build_id, reading.summary.build_id, BUILD_ID_TEXT);
	return NULL;
}

/* The path is the child's word, and must lead to no file but a debug package's. */
static int open_shared(const struct read_summary *summary)
{
	int fd = debug_info_installed(summary->build_id);

	if (fd < 0 && after_prefix(summary->shared_path, DEBUG_FOLDER ".dwz/") &&
	    !strstr(summary->shared_path, "/.."))
		fd = open(summary->shared_path, O_RDONLY | O_CLOEXEC);
	return fd;
}

static const char *read_shared(struct user_files *files, struct user_file *file,
			       const struct read_summary *summary)
{
	struct reading reading;

	if (!*summary->build_id)
		return NULL;
	reading_init(&reading, files, file, READ_SHARED);
	memcpy(reading.asked.identity.build_id, summary->build_id, BUILD_ID_TEXT);
	return read_fd(files, &reading, open_shared(summary)) ?:
	       read_fetched(files, &reading, FETCH_DEBUG_INFO);
}

static void read_lines(struct user_files *files, const struct mapped_file *at)
{
	struct user_file *file = at->file;
	const char *why = NULL;
	struct reading reading;

	if (file->lines.child == files->child || obstacle(files, &file->lines) || is_full(files))
		return;
	reading_init(&reading, files, file, READ_LINES);
	if (file->has_lines)
		why = read_mapped(files, &reading, at);
	if (!why && reading.summary.outcome != READ_DONE && *file->build_id)
		why = read_fd(files, &reading, debug_info_installed(file->build_id)) ?:
		      read_fetched(files, &reading, FETCH_DEBUG_INFO);
	if (!why && !read_shared(files, file, &reading.summary))
		file->lines.child = files->child;
}

const char *user_files_address(struct user_files *files, const struct mapped_file *at, u64 offset,
			       u64 *address)
{
	const struct user_file *file = at->file;
	const char *why = file->nr_segments ? NULL : read_program(files, at, true);

	for (size_t i = 0; i < file->nr_segments; i++) {
		if (offset - file->segments[i].offset < file->segments[i].size) {
			*address = offset - file->segments[i].offset + file->segments[i].address;
			return NULL;
		}
	}
	return why ?: "no-unwind-info";
}

const char *user_files_walk(struct user_files *files, const struct mapped_file *at,
			    const struct walk *walk, struct walked *walked)
{
	struct read_request asked = { .op = READ_WALK, .file = at->file->number };
	struct part *part = &at->file->program;
	struct sandbox_request request = {};

	strbuf_reset(&files->request);
	strbuf_add(&files->request, (const char *)&asked, sizeof(asked));
	strbuf_add(&files->request, (const char *)walk, sizeof(*walk));
	if (walk->len)
		strbuf_add(&files->request, (const char *)at->stack->bytes.data, walk->len);
	request.data = files->request.data;
	request.len = files->request.len;
	return read_program(files, at, true) ?: ask(files, part, &request) ?:
	       take_answer(files, part, walked, sizeof(*walked));
}

static const char *keep_text(struct user_files *files, const char raw[MAX_NAME])
{
	if (!*raw)
		return NULL;
	strbuf_reset(&files->text);
	text_escape(&files->text, raw, strnlen(raw, MAX_NAME), " \\");
	files->kept += files->text.len;
	return arena_strdup(&files->arena, files->text.data);
}

static struct sources *keep_sources(struct user_files *files)
{
	const struct read_source *said = (const void *)files->answer.data;
	size_t count = files->answer.len / sizeof(*said);
	struct sources *sources;

	sources = arena_alloc(&files->arena, sizeof(*sources) + count * sizeof(*sources->list));
	files->kept += ENTRY_BYTES + count * sizeof(*sources->list);
	for (size_t i = 0; i < count; i++) {
		struct user_source source = { .func = keep_text(files, said[i].func) };

		if (said[i].line && said[i].line <= INT_MAX)
			source.file = keep_text(files, said[i].file);
		source.line = source.file ? (int)said[i].line : 0;
		if (source.func || source.file)
			sources->list[sources->count++] = source;
	}
	return sources;
}

size_t user_files_sources(struct user_files *files, const struct mapped_file *at, u64 address,
			  const struct user_source **list)
{
	struct user_file *file = at->file;
	struct read_request asked = { READ_SOURCES, file->number, .address = address };
	struct sandbox_request request = { &asked, sizeof(asked) };
	const u64 key[] = { file->number, address };
	struct sources *sources = map_get(&files->sources, key, sizeof(key));
	bool has_program, with_lines;

	if (!sources) {
		read_program(files, at, false);
		read_lines(files, at);
		with_lines = file->lines.child == files->child;
		/* The lines may have cost the child its life. */
		has_program = !read_program(files, at, false);
		if ((!has_program && !with_lines) ||
		    ask(files, with_lines ? &file->lines : &file->program, &request))
			return 0;
		files->memory = sandbox_memory(&files->box);
		sources = keep_sources(files);
		if (with_lines && (has_program || sources->count))
			*map_slot(&files->sources, key, sizeof(key)) = sources;
	}
	*list = sources->list;
	return sources->count;
}
