// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "check/cgroups.h"
#include "check/check.h"
#include "check/take.h"
#include "proc/control.h"
#include "proc/live.h"
#include "symbols/builds.h"
#include "util/text.h"

/* A host may stop a virtual CPU between any two readings of a clock, but not time and again. */
#define WRONG_TAKES	3
#define MOST_TAKES	8
#define SCENE_PATIENCE_NS (10 * NSEC_PER_SEC)

static const struct scene *const scenes[] = {
	&scene_wait, &scene_iwait, &scene_sleep, &scene_isleep, &scene_wakeup, &scene_preempted,
	&scene_throttled, &scene_lock, &scene_reclaim, &scene_io, &scene_disk_wait, &scene_hardirq,
	&scene_softirq, &scene_timer, &scene_call, &scene_request, &scene_probe, &scene_user_stack,
	&scene_ledger, &scene_span, &scene_irqsoff, &scene_preemptoff, &scene_critical,
};

static const int ending_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };

/* The kernel's reason names the cure. */
static bool is_missing(const struct snapshot *kernel, const char *kind, struct strbuf *text)
{
	for (size_t i = 0; kind && i < kernel->nr_sites; i++) {
		const struct row *site = kernel->sites[i];

		if (!streq(site->at.kind, kind) || !streq(or_empty(site->available), "0"))
			continue;
		text_decode(text, site->reason ?: "the kernel does not say why", DECODE_PRINTABLE);
		return true;
	}
	return false;
}

static void try_scene(const struct scene *scene, const char *dir, struct finding *finding,
		      struct strbuf *text, struct strbuf *doubt)
{
	u64 deadline = monotonic_ns() + SCENE_PATIENCE_NS;
	unsigned int nr_wrong = 0;

	do {
		stage_retakes = finding->nr_takes++;
		finding->verdict = take_scene(scene, dir, text);
		if (finding->verdict == VERDICT_WRONG && ++nr_wrong < WRONG_TAKES) {
			strbuf_reset(doubt);
			strbuf_puts(doubt, text->data);
		} else if (finding->verdict != VERDICT_NOT_STAGED || !scene->parts[ROLE_LATE] ||
			   finding->nr_takes >= MOST_TAKES || monotonic_ns() > deadline) {
			break;
		}
	} while (!stage_interruption);
	if (finding->verdict != VERDICT_WRONG)
		finding->doubt = doubt->data;
}

static void check_scene(const struct scene *scene, const char *dir, const struct snapshot *kernel,
			const struct finding_observer *observer)
{
	struct finding finding = { scene->name, VERDICT_MISSING };
	struct strbuf text = {}, doubt = {};

	if (!is_missing(kernel, scene->kind, &text))
		try_scene(scene, dir, &finding, &text, &doubt);
	finding.text = strbuf_text(&text);
	if (!stage_interruption)
		observer->observe(observer->context, &finding);
	strbuf_release(&text);
	strbuf_release(&doubt);
}

static void name_if_unknown(const struct row *site, const struct finding_observer *observer)
{
	struct finding finding = {
		site->at.kind, VERDICT_NOT_STAGED, "this codetag is older than the kind"
	};

	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++)
		if (streq(or_empty(scenes[i]->kind), site->at.kind))
			return;
	if (site->available)
		observer->observe(observer->context, &finding);
}

/*
 * The rows go by the rules of the first holder. This one comes before those of the takes, and
 * has no filter, so everybody else still gets all events. The ledger gives accounts their
 * reasons, and keeps most probes attached between takes. Its own scene tells if it is refused.
 */
static int hold_first(const char *dir)
{
	int control = control_hold(dir), ret;

	if (control < 0)
		return -1;
	/* Two checks would take each other's cgroups. */
	ret = flock(control, LOCK_EX | LOCK_NB);
	if (ret && errno == EWOULDBLOCK) {
		warn("waiting for another codetag check to end");
		flock(control, LOCK_EX);
	}
	if (control_write_to(control, dir, "ledger on\n") &&
	    control_write_to(control, dir, "name codetag-check on\n")) {
		close(control);
		return -1;
	}
	return control;
}

static void note_signal(int number)
{
	stage_interruption = number;
}

static void check_scenes(const char *dir, const struct snapshot *kernel,
			 const struct finding_observer *observer)
{
	sighandler_t handlers[ARRAY_SIZE(ending_signals)];

	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++) {
		handlers[i] = signal(ending_signals[i], note_signal);
		if (handlers[i] == SIG_IGN)
			signal(ending_signals[i], SIG_IGN);
	}
	cgroups_make();
	for (size_t i = 0; i < ARRAY_SIZE(scenes) && !stage_interruption; i++)
		check_scene(scenes[i], dir, kernel, observer);
	cgroups_remove();
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		signal(ending_signals[i], handlers[i]);
	if (stage_interruption)
		raise(stage_interruption);
}

static int read_kernel(const char *dir, struct snapshot *kernel)
{
	if (!live_has(dir, "."))
		return fail("there is no %s" CURE("%s"), dir, how_to_load(streq(dir, PROC_DIR)));
	if (!is_running_kernel(dir))
		return fail("%s is a copy" CURE("only a running kernel can be checked"), dir);
	if (live_read(dir, BIT(PROC_SITES) | BIT(PROC_STATUS), kernel, NULL))
		return -1;
	if (kernel->disabled)
		return fail("the statistics are switched off" CURE("run codetag enable"));
	return 0;
}

int check_kernel(const char *dir, const struct finding_observer *observer)
{
	struct snapshot kernel = {};
	int control = read_kernel(dir, &kernel) ?: hold_first(dir);

	if (control >= 0) {
		check_scenes(dir, &kernel, observer);
		for (size_t i = 0; i < kernel.nr_sites; i++)
			name_if_unknown(kernel.sites[i], observer);
		close(control);
	}
	snapshot_release(&kernel);
	return control < 0 ? -1 : 0;
}
