// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fts.h>
#include <sys/stat.h>

#include "proc/tasks.h"
#include "util/lines.h"
#include "util/units.h"

/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

bool tasks_have_host_pids(void)
{
	struct stat st;

	return stat("/proc/self/ns/pid", &st) || st.st_ino == INITIAL_PID_NAMESPACE;
}

size_t task_read_file(int pid, const char *name, char *text, size_t size)
{
	return read_start(filename_of("/proc/%d/%s", pid, name).text, text, size);
}

/* "stat" would be shorter, but waits for a task that is stuck in exec. */
bool task_status_read(int pid, struct task_status *status)
{
	const char *state, *tgid;
	char text[512];
	size_t len;
	u64 value;

	*status = (struct task_status){ .pid = pid };
	task_read_file(pid, "status", text, sizeof(text));
	state = strstr(text, "\nState:\t");
	tgid = strstr(text, "\nTgid:\t");
	if (!state || !tgid || !scan_u64(tgid + strlen("\nTgid:\t"), &value))
		return false;
	status->tgid = (int)value;
	status->state = state[strlen("\nState:\t")];
	len = task_read_file(pid, "comm", text, sizeof(text));
	memcpy(status->comm, text, min_u64(sub_sat(len, strlen("\n")), COMM_SIZE - 1));
	task_read_file(pid, "wchan", status->wchan, sizeof(status->wchan));
	if (streq(status->wchan, "0"))
		*status->wchan = 0;
	return true;
}

/* Closes @dir at its end, and then returns 0. */
static int next_pid(DIR *dir)
{
	const struct dirent *entry;
	u64 pid;

	if (!dir)
		return 0;
	while ((entry = readdir(dir)))
		if (parse_u64(entry->d_name, &pid))
			return (int)pid;
	closedir(dir);
	return 0;
}

void tasks_visit_all(task_visitor *visit, void *context)
{
	DIR *processes = opendir("/proc");
	struct task_status status;

	for (int tgid; (tgid = next_pid(processes));) {
		DIR *threads = opendir(filename_of("/proc/%d/task", tgid).text);

		for (int pid; (pid = next_pid(threads));)
			if (task_status_read(pid, &status))
				visit(context, &status);
	}
}

static void visit_members(const char *folder, void (*visit)(void *context, int pid), void *context)
{
	struct lines lines;
	u64 pid;

	if (lines_open_in(&lines, folder, "cgroup.threads"))
		return;
	while (lines_next(&lines) > 0)
		if (parse_u64(lines.text, &pid))
			visit(context, (int)pid);
	lines_close(&lines);
}

void tasks_visit_cgroup(const char *folder, void (*visit)(void *context, int pid), void *context)
{
	char *const roots[] = { (char *)folder, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	const FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_D)
			visit_members(entry->fts_path, visit, context);
	fts_close(tree);
}
