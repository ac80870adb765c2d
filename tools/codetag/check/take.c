// SPDX-License-Identifier: GPL-2.0
#include <sys/sysinfo.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/take.h"
#include "proc/control.h"
#include "proc/live.h"

#define LISTED_OUTLIERS 256

static int cast(struct take *take)
{
	const struct scene *scene = take->scene;
	bool has_cgroups = !cgroups_need("");

	if ((scene->controller && cgroups_need(scene->controller)) ||
	    (scene->prepare && scene->prepare(take)))
		return -1;
	for (int role = 0; role < NR_ROLES; role++) {
		const char *cgroup = role == ROLE_LATE ? scene->cgroup ?: LATE_CGROUP :
							 CULPRIT_CGROUP;

		if (scene->parts[role] &&
		    stage_cast(take->stage, role, scene->parts[role], has_cgroups ? cgroup : NULL))
			return -1;
	}
	return 0;
}

/* With a filter of its own, even one that lets all through, a holder's tallies start empty. */
static int watch_kind(struct take *take)
{
	const struct scene *scene = take->scene;
	struct strbuf rules = {};
	int ret;

	strbuf_printf(&rules, "kind %s on; kind %s filter ", scene->kind, scene->kind);
	if (scene->of_no_task)
		strbuf_printf(&rules, "cpu 0-%d\n", get_nprocs_conf() - 1);
	else
		strbuf_printf(&rules, "pid %d\n", take->stage->pids[ROLE_LATE]);
	if (scene->threshold_ns)
		strbuf_printf(&rules, "kind %s threshold %lluns\n", scene->kind,
			      scene->threshold_ns);
	ret = control_write_to(take->control, take->dir, rules.data);
	strbuf_release(&rules);
	return ret;
}

static int add_rules(struct take *take)
{
	const struct scene *scene = take->scene;

	return (scene->rule ? control_write_to(take->control, take->dir, scene->rule) : 0) ?:
	       (scene->add_probe ? scene->add_probe(take) : 0);
}

/* Of a refusal that is in failure(). */
static bool lacks_room(void)
{
	return strstr(failure(), "too many");
}

static int play(struct take *take)
{
	const struct scene *scene = take->scene;
	unsigned int files = BIT(PROC_STATUS) | scene->files;

	if (live_read(take->dir, files, &take->earlier, NULL) || stage_play(take->stage))
		return -1;
	files |= scene->kind ? BIT(PROC_HISTOGRAMS) : 0;
	files |= scene->threshold_ns ? BIT(PROC_OUTLIERS) : 0;
	return live_read(take->dir, files, &take->later, NULL);
}

/* Other outliers may have come in a flood. */
static bool may_be_overwritten(const struct take *take)
{
	return take->scene->threshold_ns &&
	       take->later.nr_outliers_ever - take->earlier.nr_outliers_ever > LISTED_OUTLIERS;
}

static void name_losses(struct take *take)
{
	for (size_t i = 0; i < take->later.nr_counters; i++) {
		const struct counter *counter = &take->later.counters[i];

		if (after_prefix(counter->name, "lost_") &&
		    counter->value > snapshot_counter(&take->earlier, counter->name))
			strbuf_printf(take->text, "; %s grew", counter->name);
	}
}

static enum verdict conclude(struct take *take, enum verdict verdict)
{
	if (take->is_own_fault)
		verdict = VERDICT_NOT_STAGED;
	strbuf_reset(take->text);
	if (verdict == VERDICT_WRONG)
		strbuf_printf(take->text, "%s: ", take->scene->planted);
	strbuf_puts(take->text, failure());
	if (verdict == VERDICT_WRONG)
		name_losses(take);
	return verdict;
}

static enum verdict perform(struct take *take)
{
	if (cast(take))
		return conclude(take, VERDICT_NOT_STAGED);
	/* Only now, or the tasks would keep the rules in force. */
	take->began_ns = monotonic_ns();
	take->control = control_hold(take->dir);
	if (take->control < 0 || add_rules(take))
		return conclude(take, lacks_room() ? VERDICT_NOT_STAGED : VERDICT_MISSING);
	/* The kernel has said that it has the kind. */
	if (take->scene->kind && watch_kind(take))
		return conclude(take, lacks_room() ? VERDICT_NOT_STAGED : VERDICT_WRONG);
	if (play(take))
		return conclude(take, VERDICT_NOT_STAGED);
	strbuf_reset(take->text);
	strbuf_puts(take->text, take->scene->planted);
	if (!take->scene->judge(take))
		return VERDICT_OK;
	if (take->later.nr_resets != take->earlier.nr_resets)
		set_failure("somebody reset the statistics meanwhile");
	else if (may_be_overwritten(take))
		set_failure("other outliers came too fast" CURE("raise the thresholds in force"));
	else
		return conclude(take, VERDICT_WRONG);
	return conclude(take, VERDICT_NOT_STAGED);
}

enum verdict take_scene(const struct scene *scene, const char *dir, struct strbuf *text)
{
	struct take take = { scene, dir, stage_open(), .control = -1, .text = text };
	enum verdict verdict = perform(&take);

	/* First, since the tasks' last sleep would be an outlier. */
	if (take.control >= 0)
		close(take.control);
	stage_close(take.stage);
	snapshot_release(&take.earlier);
	snapshot_release(&take.later);
	return verdict;
}
