/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a parser of somebody else's file in a child that has no privilege, and none of our
 * memory. It can compute, and read, fstat() and map the descriptors that it is given. Other
 * system calls, such as open(), fail with EPERM. Trust its answer no more than the file.
 */
#ifndef CODETAG_SANDBOX_H
#define CODETAG_SANDBOX_H

#include <sys/types.h>

#include "util/strbuf.h"

#define SANDBOX_MAX_FDS 4

struct sandbox_request {
	const void *data;	/* in the child it is aligned, and a NUL follows it */
	size_t len;
	int fds[SANDBOX_MAX_FDS];	/* the child's are closed after serve() */
	size_t nr_fds;
	/*
	 * May add to @fds. It runs in a fork with our privilege and under the time limit, since
	 * even open() and close() can hang on somebody else's mount. It may not take a lock.
	 */
	void (*open_files)(struct sandbox_request *request);
	const void *context;	/* for that */
};

struct sandbox_job {
	const char *name;
	/* Runs in the child. Returns 0, or -1 after fail(), which the parent then repeats. */
	int (*serve)(const struct sandbox_request *request, struct strbuf *answer);
	size_t max_memory;	/* bytes that it may allocate; read-only mappings are free */
	size_t max_answer;
};

/* Does not return if this process was started to be @job's child. */
void sandbox_enter(const struct sandbox_job *job, char **argv);

/* The child is this program, started anew, since a fork would copy our threads' locks. */
#define DEFINE_SANDBOX_JOB(job, ...)						\
	static const struct sandbox_job job = { .name = #job, __VA_ARGS__ };	\
	static __attribute((constructor)) void enter_##job(int argc, char **argv) \
	{									\
		sandbox_enter(&(job), argv);					\
	}

/* Set @job and zero the rest. It is for one thread at a time. */
struct sandbox {
	const struct sandbox_job *job;
	pid_t pid;		/* 0 while there is no child */
	int socket, lifeline;
};

enum sandbox_result {
	SANDBOX_ANSWERED,
	SANDBOX_REFUSED,	/* by serve(); the child lives on */
	SANDBOX_DIED,		/* it crashed, ran out of memory or talked nonsense */
	SANDBOX_TIMED_OUT,
	SANDBOX_UNAVAILABLE,	/* no child could be started and confined */
};

/*
 * Starts a child if there is none, which then keeps its state for later requests. Replaces
 * @answer. All results but the first, which is 0, come after fail().
 */
enum sandbox_result sandbox_ask(struct sandbox *box, const struct sandbox_request *request,
				u64 timeout_ns, struct strbuf *answer);
void sandbox_stop(struct sandbox *box);
/* False if the next request will go to a new child. */
bool sandbox_is_waiting(const struct sandbox *box);
/* The bytes that the child has resident. */
u64 sandbox_memory(const struct sandbox *box);

#endif
