// SPDX-License-Identifier: GPL-2.0
/* Starts the parts in order and stops them in reverse. No other file knows them all. */
#define pr_fmt(fmt) "latency_stats: " fmt

#include <linux/latency_pool.h>
#include <linux/latency_tally.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "blame/history.h"
#include "blame/samples.h"
#include "control/control.h"
#include "control/rules.h"
#include "core/clock.h"
#include "core/mutex.h"
#include "host/build.h"
#include "proc/files.h"
#include "record/modules.h"
#include "record/postpone.h"
#include "record/reap.h"
#include "record/trace.h"
#include "sources/kinds.h"
#include "sources/off_cpu.h"
#include "sources/request.h"
#include "stack/walk.h"

/* The default memory cap is the lesser of these. */
#define DEFAULT_LIMIT		SZ_128M
#define DEFAULT_SHARE_OF_RAM	8

static int __init kinds_init(void)
{
#define TSTAT_KIND(name)	tstat_kind_register(&tstat_##name##_kind)
#include "sources/list.h"
#undef TSTAT_KIND
	tstat_blame_register(tstat_blame_probes);
	tstat_row_policy = tstat_settings_of_new_row;
	tstat_shadow_policy = tstat_settle_shadow;
	return 0;
}

static int __init memory_init(void)
{
	latency_memory_set_limit(min(totalram_pages() / DEFAULT_SHARE_OF_RAM,
				     (unsigned long)DEFAULT_LIMIT / PAGE_SIZE) * PAGE_SIZE);
	return latency_tally_init();
}

struct step {
	enum tstat_phase phase;
	const char *what;
	int (*init)(void);
	void (*exit)(void);
};

/* An init that fails has undone itself. One without @what has also said why. */
static const struct step steps[] __refconst = {
	{ TSTAT_EARLY, "the kernel's symbols", tstat_host_init, tstat_host_exit },
	{ TSTAT_EARLY, "stack walks", tstat_walk_init },
	{ TSTAT_EARLY, "kinds", kinds_init },
	{ TSTAT_EARLY, "a workqueue", latency_work_init, latency_work_exit },
	{ TSTAT_EARLY, "requests", tstat_requests_init, tstat_requests_exit },
	{ TSTAT_EARLY, "tallies", memory_init, latency_tally_exit },
	{ TSTAT_EARLY, "histories", NULL, tstat_histories_exit },
	{ TSTAT_EARLY, "samples", NULL, tstat_samples_exit },
	{ TSTAT_EARLY, "the tasks' state", tstat_tasks_init, tstat_storage_exit },
	{ TSTAT_EARLY, "rows", tstat_rows_init, tstat_rows_exit },
	{ TSTAT_EARLY, "tracepoints", tstat_trace_init, tstat_trace_exit },
	{ TSTAT_EARLY, "postponed events", tstat_postpone_init, tstat_postpone_exit },
	{ TSTAT_EARLY, "modules", tstat_modules_init, tstat_modules_exit },
	{ TSTAT_EARLY, "programs", NULL, tstat_request_exit },
	{ TSTAT_EARLY, NULL, tstat_control_init, tstat_control_exit },
	{ TSTAT_LATE, "the clock", tstat_clock_init, tstat_clock_exit },
	{ TSTAT_LATE, "/proc/latency", tstat_files_init, tstat_files_exit },
};

static unsigned int nr_done;

void tstat_stop(void)
{
	while (nr_done)
		if (steps[--nr_done].exit)
			steps[nr_done].exit();
}

int __init tstat_start(enum tstat_phase phase)
{
	for (; nr_done < ARRAY_SIZE(steps) && steps[nr_done].phase == phase; nr_done++) {
		int err = steps[nr_done].init ? steps[nr_done].init() : 0;

		if (!err)
			continue;
		if (steps[nr_done].what)
			pr_err("could not set up %s: %pe\n", steps[nr_done].what, ERR_PTR(err));
		static_branch_disable(&code_tag_time_stats_key);
		tstat_stop();
		return err;
	}
	return 0;
}
