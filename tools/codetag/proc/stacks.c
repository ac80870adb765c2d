// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/stacks.h"
#include "proc/tasks.h"
#include "util/lines.h"

#define PATIENCE_MS	1000
#define TEXT_SIZE	8192

static void serve(int fd)
{
	char text[TEXT_SIZE];
	int pid;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (recv(fd, &pid, sizeof(pid), 0) == sizeof(pid))
		send(fd, text, task_read_file(pid, "stack", text, sizeof(text)) + 1, MSG_NOSIGNAL);
	_exit(0);
}

static bool start(struct stack_reader *reader)
{
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	child = fork();
	if (!child) {
		close(ends[0]);
		serve(ends[1]);
	}
	close(ends[1]);
	if (child < 0)
		close(ends[0]);
	else
		*reader = (struct stack_reader){ child, ends[0] };
	return child > 0;
}

void stack_reader_stop(struct stack_reader *reader)
{
	if (!reader->child)
		return;
	close(reader->socket);
	kill(reader->child, SIGKILL);
	waitpid(reader->child, NULL, 0);
	reader->child = 0;
}

static bool ask(struct stack_reader *reader, int pid, char *text)
{
	struct pollfd answer = { .fd = reader->socket, .events = POLLIN };

	return send(answer.fd, &pid, sizeof(pid), MSG_NOSIGNAL) > 0 &&
	       poll(&answer, 1, PATIENCE_MS) > 0 && recv(answer.fd, text, TEXT_SIZE, 0) > 0;
}

/* From lines such as "[<0>] foo_drain+0x1a/0x40 [foo]". */
void stack_read(struct stack_reader *reader, int pid, struct strbuf *frames, bool with_offsets)
{
	char text[TEXT_SIZE], *rest = text;

	if ((!reader->child && !start(reader)) || !ask(reader, pid, text)) {
		stack_reader_stop(reader);
		return;
	}
	while (rest) {
		const char *symbol = skip_blanks(skip_word(strsep(&rest, "\n")));
		const char *module = skip_blanks(skip_word(symbol));

		if (*symbol)
			strbuf_printf(frames, "%s%.*s%s", frames->len ? ";" : "",
				      (int)strcspn(symbol, with_offsets ? "/ " : "+ "), symbol,
				      module);
	}
}
