// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/stage.h"

#define PATIENCE_NS	(5 * NSEC_PER_SEC)
#define POLL_NS		(2 * NSEC_PER_MSEC)

atomic_int stage_interruption;
unsigned int stage_retakes;

/* A task that only a timer wakes has nobody to pass its blame on to. So all of them poll. */
static void nap(u64 ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

struct stage *stage_open(void)
{
	struct stage *stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(stage == MAP_FAILED ? NULL : stage);
	memset(stage->fds, -1, sizeof(stage->fds));
	return stage;
}

void become(enum role role, pid_t parent)
{
	static const char *const names[] = { LATE_NAME, CULPRIT_NAME, HELPER_NAME };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(0);
	prctl(PR_SET_NAME, names[role]);
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){});
}

int stage_cast(struct stage *stage, enum role role, part_t part, const char *cgroup)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		return fail("cannot start a task: %s", strerror(errno));
	if (pid) {
		stage->pids[role] = pid;
		return cgroup ? cgroup_write(cgroup, "cgroup.procs", format_count(pid).text) : 0;
	}
	become(role, parent);
	await_cue(stage, CUE_START);
	part(stage);
	if (role == ROLE_LATE)
		stage->cue = CUE_OVER;
	for (;;)
		pause();
}

int stage_play(struct stage *stage)
{
	u64 deadline = monotonic_ns() + PATIENCE_NS;

	stage->cue = CUE_START;
	while (stage->cue != CUE_OVER && !stage->has_failed) {
		if (stage_interruption || monotonic_ns() > deadline)
			return fail("its tasks did not finish within %s",
				    format_duration(PATIENCE_NS).text);
		nap(5 * POLL_NS);
	}
	return stage->has_failed ? fail("%s", stage->excuse) : 0;
}

/* A task may be stuck behind another one, or behind a descriptor, so waiting comes last. */
void stage_close(struct stage *stage)
{
	for (int role = 0; role < NR_ROLES; role++)
		if (stage->pids[role])
			kill(stage->pids[role], SIGKILL);
	for (size_t i = 0; i < ARRAY_SIZE(stage->fds); i++)
		if (stage->fds[i] >= 0)
			close(stage->fds[i]);
	for (int role = 0; role < NR_ROLES; role++)
		if (stage->pids[role])
			TEMP_FAILURE_RETRY(waitpid(stage->pids[role], NULL, 0));
	munmap(stage, sizeof(*stage));
}

void give_up(struct stage *stage, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!stage->has_failed)
		vsnprintf(stage->excuse, sizeof(stage->excuse), format, args);
	va_end(args);
	stage->has_failed = true;
	_exit(0);
}

void insist(struct stage *stage, bool worked, const char *call)
{
	if (!worked)
		give_up(stage, "%s failed: %s", call, strerror(errno));
}

void await_cue(struct stage *stage, enum cue cue)
{
	while (stage->cue < cue)
		nap(POLL_NS);
}

/* Returns 0 unless the task is in @state. */
static u64 count_sleeps(struct stage *stage, enum role role, char state)
{
	static const char key[] = "\nvoluntary_ctxt_switches:";
	char status[16 * 1024];
	const char *sleeps;

	read_start(filename_of("/proc/%d/status", stage->pids[role]).text, status, sizeof(status));
	sleeps = strstr(status, key);
	if (!sleeps)
		give_up(stage, "/proc does not show its tasks");
	if (!strstr(status, label_of("\nState:\t%c", state).text))
		return 0;
	return strtoull(sleeps + strlen(key), NULL, 10) + 1;
}

/* A task shows its state a little before it leaves the CPU, so one look is not enough. */
u64 await_sleep(struct stage *stage, enum role role, char state)
{
	u64 earlier, sleeps = 0;

	do {
		earlier = sleeps;
		nap(POLL_NS / 4);
		sleeps = count_sleeps(stage, role, state);
	} while (!sleeps || sleeps != earlier);
	return sleeps;
}

u64 count_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

void stall_begin(struct stage *stage)
{
	stage->before = monotonic_ns();
	stage->cue = CUE_WANTED;
}

void stall_end(struct stage *stage)
{
	stage->after = monotonic_ns();
	if (!stage->least_ns)
		give_up(stage, "the task was not held up");
}

void keep_waiting(struct stage *stage, char state)
{
	u64 sleeps, from, to;

	await_cue(stage, CUE_WANTED);
	do {
		sleeps = await_sleep(stage, ROLE_LATE, state);
		from = monotonic_ns();
		nap(HOLD_NS);
		to = monotonic_ns();
	} while (count_sleeps(stage, ROLE_LATE, state) != sleeps);
	stage->least_ns = to - from;
}
