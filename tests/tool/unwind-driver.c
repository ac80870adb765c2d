// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps one unwinder, as the service does. Answers each line with its output and a ".":
 *   unwind FILE MILLISECONDS
 *   address|offset NUMBER BUILD_ID PATH
 *   syscall ABI NUMBER
 *   probe try|spin|talk MILLISECONDS	what a job in a sandbox is able to do
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "symbols/confine.h"
#include "symbols/sandbox.h"
#include "symbols/user-stacks.h"
#include "util/lines.h"

#define MEMORY (32UL << 20)

static void note(struct strbuf *answer, const char *what, bool failed)
{
	strbuf_printf(answer, "%s=%s ", what, failed ? strerrorname_np(errno) : "done");
}

static bool cannot_map(size_t size, int protection, int flags)
{
	return mmap(NULL, size, protection, flags | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

static int try_things(const struct sandbox_request *request, struct strbuf *answer)
{
	if (!request->len)
		return 0;
	while (streq(request->data, "spin"))
		;
	if (streq(request->data, "talk")) {
		strbuf_pad(answer, 'x', 4096);
		return 0;
	}
	note(answer, "open", open("/proc/self/exe", O_RDONLY) < 0);
	note(answer, "socket", socket(AF_UNIX, SOCK_STREAM, 0) < 0);
	note(answer, "signal", kill(0, 0));
	note(answer, "untie", close(CONFINED_LIFELINE));
	note(answer, "code", cannot_map(1, PROT_EXEC, MAP_PRIVATE));
	note(answer, "shared", cannot_map(1, PROT_WRITE, MAP_SHARED));
	note(answer, "little", cannot_map(MEMORY / 2, PROT_WRITE, MAP_PRIVATE));
	note(answer, "much", cannot_map(MEMORY * 2, PROT_WRITE, MAP_PRIVATE));
	return 0;
}

DEFINE_SANDBOX_JOB(trial, .serve = try_things, .max_memory = MEMORY, .max_answer = 1024);

static void probe(const char *what, u64 timeout_ms, struct strbuf *out)
{
	struct sandbox_request request = { what, strlen(what) };
	struct sandbox_request warm_up = {};
	struct sandbox box = { &trial };

	if (sandbox_ask(&box, &warm_up, 60 * NSEC_PER_SEC, out) ||
	    sandbox_ask(&box, &request, timeout_ms * NSEC_PER_MSEC, out))
		strbuf_puts(out, failure());
	strbuf_putc(out, '\n');
	sandbox_stop(&box);
}

static void unwind(struct unwinder *unwinder, const char *path, u64 ms, struct strbuf *out)
{
	static char answer[LINE_LIMIT];

	read_start(path, answer, sizeof(answer));
	if (unwinder_unwind(unwinder, answer, monotonic_ns() + ms * NSEC_PER_MSEC, out))
		strbuf_printf(out, "%s\n", failure());
}

static void locate(struct unwinder *unwinder, char **words, struct strbuf *out)
{
	struct user_address at = {
		words[2], words[3], strtoull(words[1], NULL, 0), streq(words[0], "offset")
	};
	const struct user_source *sources;
	size_t count = unwinder_locate(unwinder, &at, &sources);

	for (size_t i = 0; i < count; i++)
		strbuf_printf(out, "%s %s:%d\n", sources[i].func ?: "?", sources[i].file ?: "?",
			      sources[i].line);
}

int main(void)
{
	struct unwinder *unwinder = unwinder_open();
	struct strbuf out = {};
	char line[2 * PATH_MAX];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line, *words[4];

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = strsep(&rest, "\n ");
		if (streq(words[0], "unwind")) {
			unwind(unwinder, words[1], strtoull(words[2], NULL, 0), &out);
		} else if (streq(words[0], "probe")) {
			probe(words[1], strtoull(words[2], NULL, 0), &out);
		} else if (streq(words[0], "syscall")) {
			syscall_name(&out, strtoull(words[1], NULL, 0),
				     strtoull(words[2], NULL, 0));
			strbuf_putc(&out, '\n');
		} else {
			locate(unwinder, words, &out);
		}
		printf("%s.\n", strbuf_text(&out));
		fflush(stdout);
		strbuf_reset(&out);
	}
	strbuf_release(&out);
	unwinder_close(unwinder);
	return 0;
}
