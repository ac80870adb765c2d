// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "proc/ask-stack.h"
#include "proc/control.h"
#include "proc/live.h"
#include "symbols/builds.h"
#include "util/units.h"

#define STACKS_FILE "user_stacks"

/* A holder's "off" takes nothing from others. */
bool user_stacks_are_on(const char *dir)
{
	struct listed_rule rule;
	struct lines lines;
	bool on = false;

	if (live_open_lines(&lines, dir, "control"))
		return false;
	while (control_next(&lines, &rule) > 0) {
		if (streq(rule.command, "user_stacks on"))
			on = true;
		else if (streq(rule.command, "user_stacks off") && !rule.held_pid)
			on = false;
	}
	lines_close(&lines);
	return on;
}

static int converse(int fd, struct stack_question *question)
{
	struct label request = question->id ? label_of("id %llu\n", question->id) :
					      label_of("pid %llu\n", question->pid);
	char chunk[16 * 1024];
	ssize_t len;

	if (write_fully(fd, request.text, strlen(request.text)))
		return -1;
	while ((len = pread(fd, chunk, sizeof(chunk), (off_t)question->answer.len)) > 0)
		strbuf_add(&question->answer, chunk, len);
	return (int)len;
}

/* Returns NULL, or an excuse. A file that stayed open would be useless after a reload. */
static const char *ask(struct stack_question *question, const char *dir)
{
	int fd, ret;

	if (!is_running_kernel(dir))
		return question->id || live_has(dir, STACKS_FILE) ? "copy" : "gone";
	fd = open(filename_of("%s/" STACKS_FILE, dir).text, O_RDWR | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return "gone";
	if (fd < 0)
		return errno == EACCES || errno == EPERM ? "no-permission" : "unreadable";
	ret = converse(fd, question);
	close(fd);
	if (ret)
		return "unreadable";
	return strstr(strbuf_text(&question->answer), "\nstack ") ? NULL : "gone";
}

bool stack_ask(struct stack_question *question, const char *dir)
{
	question->excuse = ask(question, dir);
	return !question->excuse;
}

void stack_unwind(struct stack_question *question, struct unwinder *unwinder, u64 deadline_ns,
		  struct strbuf *lines)
{
	const char *excuse = question->excuse;

	if (!excuse && unwinder_unwind(unwinder, question->answer.data, deadline_ns, lines))
		excuse = "unreadable";
	if (excuse && question->id)
		strbuf_printf(lines, "user_stack id=%llu cut=%s\n", question->id, excuse);
	else if (excuse && !streq(excuse, "gone"))
		strbuf_printf(lines, "user_stack id=0 pid=%llu cut=%s\n", question->pid, excuse);
	strbuf_release(&question->answer);
}
