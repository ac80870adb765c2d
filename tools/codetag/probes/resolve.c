// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include "probes/exits.h"
#include "probes/marks.h"
#include "probes/resolve.h"
#include "probes/return-probe.h"
#include "symbols/builds.h"
#include "symbols/sandbox.h"
#include "util/lines.h"

#define TIMEOUT_NS (30 * NSEC_PER_SEC)

static int add_places(struct program *program, enum code_tag_role role, const u64 *addresses,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (program_add_place(program, role, addresses[i], 0))
			return -1;
	return 0;
}

/* A return probe comes second even where it is safe, since it cuts user stacks short. */
static int place_function(struct program *program, const char *name)
{
	struct entries entries = {};
	struct exits exits = {};

	if (function_find(program, name, &entries) || exits_find(program, &entries, &exits))
		return -1;
	if (!exits.doubt)
		return add_places(program, CODE_TAG_ENTRY, entries.addresses, entries.count) ?:
		       add_places(program, CODE_TAG_EXIT, exits.addresses, exits.count);
	if (return_probe_check(program))
		return fail("%s, and a return probe could crash %s"
			    CURE("probe a function that it calls, or its caller"), exits.doubt,
			    failure());
	return add_places(program, CODE_TAG_CALL, entries.addresses, entries.count);
}

static int answer_build_id(const struct program *program, struct strbuf *answer)
{
	const void *id;
	ssize_t len = dwelf_elf_gnu_build_id(program->elf, &id);

	if (len > 0 && len <= BUILD_ID_BYTES)
		strbuf_add(answer, id, len);
	return 0;
}

static int answer_places(struct program *program, const char *name, struct strbuf *answer)
{
	if (names_marks(name) ? marks_place(program, name) : place_function(program, name))
		return -1;
	strbuf_add(answer, (char *)program->places, program->nr_places * sizeof(*program->places));
	return 0;
}

/* Without a name, the question is for the build id: only the parent can open the debug file. */
static int serve(const struct sandbox_request *request, struct strbuf *answer)
{
	struct program program;
	int ret = program_open(&program, request->fds[0]);

	if (!ret && request->nr_fds > 1)
		program_add_debug_file(&program, request->fds[1]);
	if (!ret)
		ret = request->len ? answer_places(&program, request->data, answer) :
				     answer_build_id(&program, answer);
	program_close(&program);
	return ret;
}

DEFINE_SANDBOX_JOB(probe_job, .serve = serve, .max_memory = 512 << 20,
		   .max_answer = CODE_TAG_MAX_PLACES * sizeof(struct code_tag_place));

static int ask(struct sandbox *box, const struct sandbox_request *request, struct strbuf *answer)
{
	enum sandbox_result result = sandbox_ask(box, request, TIMEOUT_NS, answer);

	if (result == SANDBOX_DIED)
		return fail("the file is damaged, or too large to parse" CURE("try readelf on it"));
	return result ? -1 : 0;
}

static int open_debug_file(const struct strbuf *build_id)
{
	struct arena arena = {};
	const char *id;
	int fd;

	if (!build_id->len || build_id->len > BUILD_ID_BYTES)
		return -1;
	id = build_id_format(&arena, (const unsigned char *)build_id->data, build_id->len);
	fd = open(filename_of("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2).text,
		  O_RDONLY | O_CLOEXEC);
	arena_release(&arena);
	return fd;
}

int probe_resolve(int fd, const char *name, struct probe_places *places)
{
	struct sandbox_request request = { .data = "", .fds = { fd, -1 }, .nr_fds = 1 };
	struct sandbox box = { .job = &probe_job };
	struct strbuf answer = {};
	int ret = ask(&box, &request, &answer);

	if (!ret) {
		request.data = name;
		request.len = strlen(name);
		request.fds[1] = open_debug_file(&answer);
		request.nr_fds += request.fds[1] >= 0;
		ret = ask(&box, &request, &answer);
	}
	places->count = ret ? 0 : answer.len / sizeof(*places->list);
	memcpy(places->list, strbuf_text(&answer), places->count * sizeof(*places->list));
	if (request.fds[1] >= 0)
		close(request.fds[1]);
	sandbox_stop(&box);
	strbuf_release(&answer);
	return ret;
}
