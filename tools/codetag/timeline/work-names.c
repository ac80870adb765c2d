// SPDX-License-Identifier: GPL-2.0
/*
 * With kptr_restrict=2 every address in kallsyms reads as zero, for root too. A
 * hist trigger names the functions all the same, and is far shorter to read. So
 * kallsyms is only for a kernel without CONFIG_HIST_TRIGGERS.
 */
#include "timeline/work-names.h"
#include "util/lines.h"

#define EVENT "events/workqueue/workqueue_execute_start/"

void works_watch(struct trace *trace)
{
	trace_set(trace, EVENT "trigger", "hist:keys=function.sym");
}

/* From lines such as "{ function: [ffffffffc0a01230] foo_work [foo] } hitcount: 2". */
static void name_from_histogram(struct paths *paths, char *text)
{
	while (text) {
		const char *key = after_prefix(strsep(&text, "\n"), "{ function: [");

		if (key)
			paths_name_work(paths, strtoull(key, NULL, 16),
					skip_blanks(skip_word(key)));
	}
}

void works_name_from(struct paths *paths, const char *kallsyms)
{
	struct lines lines;

	if (!paths->nr_unnamed_works || lines_open(&lines, kallsyms))
		return;
	while (paths->nr_unnamed_works && lines_next(&lines) > 0)
		paths_name_work(paths, strtoull(lines.text, NULL, 16),
				skip_blanks(skip_word(skip_blanks(skip_word(lines.text)))));
	lines_close(&lines);
}

void works_name(struct paths *paths, struct trace *trace)
{
	char *text = trace_get(trace, EVENT "hist");

	name_from_histogram(paths, text);
	free(text);
	works_name_from(paths, "/proc/kallsyms");
}
