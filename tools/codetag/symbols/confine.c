// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/confine.h"
#include "util/lines.h"
#include "util/units.h"

#define NOBODY		65534
#define MAX_FDS		32
#define MAX_STACK	(8UL << 20)
#define STATM_DATA	5

/* Without CAP_KILL, no signal of the parent's reaches another user's process. */
static int tie_to_lifeline(void)
{
	return fcntl(CONFINED_LIFELINE, F_SETOWN, getpid()) ||
	       fcntl(CONFINED_LIFELINE, F_SETSIG, SIGKILL) ||
	       fcntl(CONFINED_LIFELINE, F_SETFL, O_ASYNC);
}

static int lower_limit(int resource, u64 value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return -1;
	limit.rlim_cur = min_u64(limit.rlim_cur, value);
	limit.rlim_max = limit.rlim_cur;
	return setrlimit(resource, &limit);
}

static int lower_limits(size_t max_memory)
{
	char text[256];
	const char *field = text;
	u64 pages;

	read_start("/proc/self/statm", text, sizeof(text));
	for (int i = 0; i < STATM_DATA; i++)
		field = skip_blanks(skip_word(field));
	return !scan_u64(field, &pages) ||
	       lower_limit(RLIMIT_DATA, pages * getpagesize() + max_memory) ||
	       lower_limit(RLIMIT_STACK, MAX_STACK) || lower_limit(RLIMIT_NOFILE, MAX_FDS) ||
	       lower_limit(RLIMIT_CORE, 0);
}

static int become_nobody(void)
{
	return setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
	       setresuid(NOBODY, NOBODY, NOBODY);
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	return (int)syscall(SYS_capset, &header, none);
}

static int allow_if(void *filter, int call, unsigned int arg, u64 mask, u64 value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
				SCMP_CMP(arg, SCMP_CMP_MASKED_EQ, mask, value));
}

static int allow_calls(void *filter)
{
	static const int calls[] = {
		SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(lseek), SCMP_SYS(fstat),
		SCMP_SYS(recvmsg), SCMP_SYS(sendto), SCMP_SYS(brk), SCMP_SYS(munmap),
		SCMP_SYS(mremap), SCMP_SYS(sysinfo), SCMP_SYS(clock_gettime),
		SCMP_SYS(restart_syscall), SCMP_SYS(exit_group),
	};
	int error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(calls) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	for (u64 bit = NR_CONFINED_FDS; bit < MAX_FDS && !error; bit *= 2)
		error = allow_if(filter, SCMP_SYS(close), 0, bit, bit);
	/* The limit on memory would not count a shared mapping, or one that grows down. */
	return error ?: allow_if(filter, SCMP_SYS(fcntl), 1, U64_MAX, F_GETFD) ?:
	       allow_if(filter, SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH, AT_EMPTY_PATH) ?:
	       seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2,
				SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
				SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0));
}

/* This sets no_new_privs too. */
static int filter_calls(void)
{
	void *filter = must(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
	int error = allow_calls(filter) ?: seccomp_load(filter);

	seccomp_release(filter);
	errno = -error;
	return error;
}

int confine(size_t max_memory)
{
	for (char **variable = environ; *variable; variable++)
		explicit_bzero(*variable, strlen(*variable));
	if (tie_to_lifeline() || chdir("/") || lower_limits(max_memory))
		return fail("cannot limit a parser: %s", strerror(errno));
	if ((!getuid() || !geteuid()) && become_nobody())
		return fail("cannot run a parser as nobody: %s"
			    CURE("root needs CAP_SETUID and CAP_SETGID for that"), strerror(errno));
	/* Other processes of that user are not to read this one, and no core is to be dumped. */
	if (drop_capabilities() || prctl(PR_SET_DUMPABLE, 0) || filter_calls())
		return fail("cannot restrict a parser: %s" CURE("it takes capset() and seccomp()"),
			    strerror(errno));
	return 0;
}
