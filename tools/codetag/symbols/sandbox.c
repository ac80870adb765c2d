// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/confine.h"
#include "symbols/sandbox.h"
#include "util/lines.h"
#include "util/units.h"

#define CHILD_NAME	"codetag-sandbox"
#define MAX_REFUSAL	1024
#define MAX_STUCK	64
#define EXIT_WAIT_MS	100

/* Before each request and each answer. A child that has started answers once unasked. */
struct header {
	u64 len;
	u64 refused;
};

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(SANDBOX_MAX_FDS * sizeof(int))];
};

/* Children that were killed, but sleep on in a file system that hangs. */
static pthread_mutex_t stuck_lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t *stuck;
static size_t nr_stuck;

static void child_send(const void *data, size_t len)
{
	while (len) {
		ssize_t sent = send(CONFINED_SOCKET, data, len, MSG_NOSIGNAL);

		if (sent < 0)
			_exit(0);
		data = (const char *)data + sent;
		len -= sent;
	}
}

static void child_answer(int status, const struct strbuf *answer)
{
	struct header header = { status ? strlen(failure()) : answer->len, status != 0 };
	struct strbuf all = {};

	/* In one piece, it wakes the parent once. */
	strbuf_add(&all, (const char *)&header, sizeof(header));
	strbuf_add(&all, status ? failure() : strbuf_text(answer), header.len);
	child_send(all.data, all.len);
	strbuf_release(&all);
}

static void child_receive(void *data, size_t len, struct sandbox_request *request)
{
	while (len) {
		union rights rights;
		struct iovec part = { data, len };
		struct msghdr message = {
			.msg_iov = &part, .msg_iovlen = 1,
			.msg_control = &rights, .msg_controllen = sizeof(rights),
		};
		ssize_t got = recvmsg(CONFINED_SOCKET, &message, 0);

		if (got <= 0)
			_exit(0);
		if (message.msg_controllen) {
			request->nr_fds = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
			memcpy(request->fds, CMSG_DATA(&rights.header),
			       request->nr_fds * sizeof(int));
		}
		data = (char *)data + got;
		len -= got;
	}
}

static void child_serve(const struct sandbox_job *job, struct strbuf *answer)
{
	struct sandbox_request request = {};
	struct header header;
	void *data;
	int status;

	child_receive(&header, sizeof(header), &request);
	data = zalloc(header.len + 1);
	child_receive(data, header.len, &request);
	request.data = data;
	request.len = header.len;
	strbuf_reset(answer);
	status = job->serve(&request, answer);
	for (size_t i = 0; i < request.nr_fds; i++)
		close(request.fds[i]);
	child_answer(status, answer);
	free(data);
}

void sandbox_enter(const struct sandbox_job *job, char **argv)
{
	struct strbuf answer = {};
	int status;

	if (!streq(or_empty(argv[0]), CHILD_NAME) || !streq(or_empty(argv[1]), job->name))
		return;
	prctl(PR_SET_NAME, CHILD_NAME);
	status = confine(job->max_memory);
	child_answer(status, &answer);
	if (status)
		_exit(EXIT_ERROR);
	for (;;)
		child_serve(job, &answer);
}

/* Adds @pid unless it is 0, and returns how many are still stuck. */
static size_t reap(pid_t pid)
{
	size_t left = 0;

	pthread_mutex_lock(&stuck_lock);
	if (pid)
		*push(stuck, nr_stuck) = pid;
	for (size_t i = 0; i < nr_stuck; i++)
		if (!waitpid(stuck[i], NULL, WNOHANG))
			stuck[left++] = stuck[i];
	nr_stuck = left;
	pthread_mutex_unlock(&stuck_lock);
	return left;
}

static void await_exit(pid_t pid)
{
	struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };

	poll(&ended, 1, EXIT_WAIT_MS);
	close(ended.fd);
	reap(pid);
}

void sandbox_stop(struct sandbox *box)
{
	if (!box->pid)
		return;
	/* The signal is for a child that is not yet confined. */
	kill(box->pid, SIGKILL);
	shutdown(box->lifeline, SHUT_RDWR);
	close(box->lifeline);
	close(box->socket);
	await_exit(box->pid);
	box->pid = 0;
}

/* What follows a send or a receive that moved nothing. Returns 0 to try again. */
static enum sandbox_result await(int socket, short event, ssize_t moved, u64 deadline_ns)
{
	u64 left_ms = sub_sat(deadline_ns, monotonic_ns()) / NSEC_PER_MSEC;
	struct pollfd ready = { .fd = socket, .events = event };

	if (!moved || errno != EAGAIN)
		return SANDBOX_DIED;
	return poll(&ready, 1, (int)min_u64(left_ms, INT_MAX)) ? 0 : SANDBOX_TIMED_OUT;
}

static enum sandbox_result send_all(int socket, struct msghdr *message, size_t left,
				    u64 deadline_ns)
{
	enum sandbox_result result = 0;

	while (left && !result) {
		ssize_t sent = sendmsg(socket, message, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent <= 0) {
			result = await(socket, POLLOUT, sent, deadline_ns);
			continue;
		}
		left -= sent;
		message->msg_controllen = 0;
		for (struct iovec *part = message->msg_iov; left && sent; part++) {
			size_t done = min_u64(sent, part->iov_len);

			part->iov_base = (char *)part->iov_base + done;
			part->iov_len -= done;
			sent -= (ssize_t)done;
		}
	}
	return result;
}

static enum sandbox_result send_request(int socket, const struct sandbox_request *request,
					u64 deadline_ns)
{
	size_t size = request->nr_fds * sizeof(int);
	struct header header = { .len = request->len };
	struct iovec parts[] = {
		{ &header, sizeof(header) }, { (void *)request->data, request->len }
	};
	union rights rights = { .space = {} };
	struct msghdr message = {
		.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts),
		.msg_control = &rights, .msg_controllen = size ? CMSG_SPACE(size) : 0,
	};

	rights.header.cmsg_len = CMSG_LEN(size);
	rights.header.cmsg_level = SOL_SOCKET;
	rights.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.header), request->fds, size);
	return send_all(socket, &message, sizeof(header) + request->len, deadline_ns);
}

static enum sandbox_result receive(int socket, void *data, size_t len, u64 deadline_ns)
{
	enum sandbox_result result = 0;

	while (len && !result) {
		ssize_t got = recv(socket, data, len, MSG_DONTWAIT);

		if (got <= 0) {
			result = await(socket, POLLIN, got, deadline_ns);
			continue;
		}
		data = (char *)data + got;
		len -= got;
	}
	return result;
}

static enum sandbox_result receive_answer(const struct sandbox *box, u64 deadline_ns,
					  struct strbuf *answer)
{
	struct header header;
	enum sandbox_result result = receive(box->socket, &header, sizeof(header), deadline_ns);

	strbuf_reset(answer);
	if (result)
		return result;
	if (header.len > (header.refused ? MAX_REFUSAL : box->job->max_answer))
		return SANDBOX_DIED;
	strbuf_pad(answer, 0, header.len);
	result = receive(box->socket, answer->data, header.len, deadline_ns);
	if (result || !header.refused)
		return result;
	set_failure("%s", strbuf_text(answer));
	return SANDBOX_REFUSED;
}

static int spawn(struct sandbox *box, int socket, int lifeline)
{
	char *const argv[] = { CHILD_NAME, (char *)box->job->name, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int error;

	posix_spawn_file_actions_init(&files);
	posix_spawnattr_init(&attributes);
	error = posix_spawn_file_actions_adddup2(&files, socket, CONFINED_SOCKET) ?:
		posix_spawn_file_actions_adddup2(&files, lifeline, CONFINED_LIFELINE) ?:
		posix_spawn_file_actions_addclosefrom_np(&files, NR_CONFINED_FDS) ?:
		posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID) ?:
		posix_spawn(&box->pid, "/proc/self/exe", &files, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return error;
}

static int fail_to_start(int error)
{
	return fail("cannot start a parser: %s" CURE("check the limits on processes and files"),
		    strerror(error));
}

static int start(struct sandbox *box, u64 deadline_ns, struct strbuf *answer)
{
	int talk[2] = { -1, -1 }, life[2] = { -1, -1 }, error;
	enum sandbox_result result;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, life))
		error = errno;
	else
		error = spawn(box, talk[1], life[1]);
	close(talk[1]);
	close(life[1]);
	if (error) {
		close(talk[0]);
		close(life[0]);
		return fail_to_start(error);
	}
	box->socket = talk[0];
	box->lifeline = life[0];
	result = receive_answer(box, deadline_ns, answer);
	if (!result)
		return 0;
	sandbox_stop(box);
	if (result == SANDBOX_REFUSED)
		return -1;
	return fail_to_start(result == SANDBOX_TIMED_OUT ? ETIMEDOUT : ECHILD);
}

/* The files go straight to the child, so that we never have to close one. */
static void open_and_send(int socket, struct sandbox_request request, u64 deadline_ns)
{
	int highest = socket;

	for (size_t i = 0; i < request.nr_fds; i++)
		highest = request.fds[i] > highest ? request.fds[i] : highest;
	/* If this gets stuck, it is not to keep our rules, locks and pipes. */
	closefrom(highest + 1);
	for (int fd = 0; fd < highest; fd++) {
		bool needed = fd == socket;

		for (size_t i = 0; i < request.nr_fds; i++)
			needed |= fd == request.fds[i];
		if (!needed)
			close(fd);
	}
	request.open_files(&request);
	_exit(send_request(socket, &request, deadline_ns));
}

static enum sandbox_result exchange(struct sandbox *box, const struct sandbox_request *request,
				    u64 deadline_ns, struct strbuf *answer)
{
	enum sandbox_result result;
	pid_t opener;

	if (!request->open_files)
		return send_request(box->socket, request, deadline_ns) ?:
		       receive_answer(box, deadline_ns, answer);
	if (reap(0) >= MAX_STUCK) {
		set_failure("too many parsers are stuck" CURE("look for a mount that hangs"));
		return SANDBOX_UNAVAILABLE;
	}
	opener = fork();
	if (!opener)
		open_and_send(box->socket, *request, deadline_ns);
	if (opener < 0) {
		fail_to_start(errno);
		return SANDBOX_UNAVAILABLE;
	}
	result = receive_answer(box, deadline_ns, answer);
	kill(opener, SIGKILL);
	await_exit(opener);
	return result;
}

/* Between requests it has nothing to say, and its end is not the next file's fault. */
bool sandbox_is_waiting(const struct sandbox *box)
{
	struct pollfd said = { .fd = box->socket, .events = POLLIN };

	return box->pid && poll(&said, 1, 0) <= 0;
}

enum sandbox_result sandbox_ask(struct sandbox *box, const struct sandbox_request *request,
				u64 timeout_ns, struct strbuf *answer)
{
	u64 deadline_ns = add_sat(monotonic_ns(), timeout_ns);
	enum sandbox_result result = SANDBOX_UNAVAILABLE;

	if (!sandbox_is_waiting(box))
		sandbox_stop(box);
	if (box->pid || !start(box, deadline_ns, answer))
		result = exchange(box, request, deadline_ns, answer);
	if (result)
		strbuf_reset(answer);
	if (result == SANDBOX_DIED)
		set_failure("its parser crashed, or ran out of memory");
	else if (result == SANDBOX_TIMED_OUT)
		set_failure("reading it took over %s", format_duration(timeout_ns).text);
	else
		return result;
	sandbox_stop(box);
	return result;
}

u64 sandbox_memory(const struct sandbox *box)
{
	char text[256];
	u64 pages;

	read_start(filename_of("/proc/%d/statm", box->pid).text, text, sizeof(text));
	return scan_u64(skip_blanks(skip_word(text)), &pages) ? pages * getpagesize() : 0;
}
