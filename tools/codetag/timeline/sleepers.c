// SPDX-License-Identifier: GPL-2.0
#include "proc/live.h"
#include "proc/stacks.h"
#include "timeline/machine-events.h"
#include "timeline/sleepers.h"

struct survey {
	struct machine *machine;
	struct snapshot snap;
	struct map held_up;		/* a line of "pending", by pid */
	struct stack_reader stacks;
	struct strbuf callsite;
};

static int begin_survey(struct survey *survey, const char *proc)
{
	if (live_read(proc, BIT(PROC_PENDING), &survey->snap, NULL))
		return -1;
	for (size_t i = 0; i < survey->snap.nr_pending; i++) {
		struct pending *line = &survey->snap.pending[i];
		int pid = (int)line->pid;
		void **slot;

		if (callsite_is_idle(&line->at) || pending_is_io(line))
			continue;
		/* A sleep is inside any wait of the same task. */
		slot = map_slot(&survey->held_up, &pid, sizeof(pid));
		if (!*slot || kind_is_sleep(line->at.kind))
			*slot = line;
	}
	return 0;
}

static int end_survey(struct survey *survey, int ret)
{
	stack_reader_stop(&survey->stacks);
	strbuf_release(&survey->callsite);
	map_release(&survey->held_up);
	snapshot_release(&survey->snap);
	return ret;
}

static void format_place(struct survey *survey, const struct task_status *status,
			 const struct pending *line)
{
	struct strbuf *text = &survey->callsite;

	if (line && kind_is_sleep(line->at.kind)) {
		callsite_format(text, &line->at);
		return;
	}
	stack_read(&survey->stacks, status->pid, text, false);
	if (!text->len)
		strbuf_puts(text, status->wchan);
	if (text->len && line && line->at.held)
		strbuf_printf(text, " held:%s", line->at.held);
}

static void describe(void *context, const struct task_status *status)
{
	struct survey *survey = context;
	const struct pending *line = map_get(&survey->held_up, &status->pid, sizeof(status->pid));
	struct sleep_status sleep = {
		/* To the scheduler, a frozen cgroup only sleeps interruptibly. */
		.uninterruptible = status->state == 'D' || (line && line->frozen),
		.owner = line ? (int)line->owner : 0,
		.on = line ? line->on : NULL,
		.disk = line ? line->disk : NULL,
	};

	strbuf_reset(&survey->callsite);
	if (status->state != 'R')
		format_place(survey, status, line);
	sleep.callsite = strbuf_text(&survey->callsite);
	machine_describe(survey->machine, status, &sleep);
}

int sleepers_describe_all(struct machine *machine, const char *proc)
{
	struct survey survey = { machine };
	int ret = begin_survey(&survey, proc);

	if (!ret)
		tasks_visit_all(describe, &survey);
	return end_survey(&survey, ret);
}

static void describe_pid(struct survey *survey, int pid)
{
	struct task_status status;

	if (pid && machine_find(survey->machine, pid) && task_status_read(pid, &status))
		describe(survey, &status);
}

int sleepers_describe_followed(struct machine *machine, const char *proc)
{
	struct survey survey = { machine };
	int ret = begin_survey(&survey, proc);

	for (size_t i = 0; !ret && i < machine->nr_tasks; i++)
		if (machine->tasks[i]->followed)
			describe_pid(&survey, machine->tasks[i]->pid);
	for (size_t i = 0; !ret && i < survey.snap.nr_pending; i++)
		describe_pid(&survey, (int)survey.snap.pending[i].owner);
	return end_survey(&survey, ret);
}
