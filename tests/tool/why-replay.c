// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: why-replay command|threads|descendants text|json|folded|trace BUDGET <EVENTS
 * Work items are named from ./kallsyms. The format "size" prints what is held at the end.
 */
#include "timeline/work-names.h"
#include "util/units.h"
#include "why-events.h"

static void print_size(const struct machine *machine)
{
	size_t pieces = 0;

	for (size_t i = 0; i < machine->nr_tasks; i++)
		pieces += machine->tasks[i]->track.capacity;
	for (size_t i = 0; i < machine->nr_cpus; i++)
		pieces += machine->cpus[i].track.capacity;
	printf("{\"pieces\":%zu,\"tasks\":%zu,\"pids\":%zu,\"paths\":%zu}\n", pieces,
	       machine->nr_tasks, machine->by_pid.count, machine->paths.by_value.count);
}

int main(int argc, char **argv)
{
	struct machine machine = {};
	struct reasons reasons = {};
	struct why_report report = { &machine.account, &reasons, "it", .top = 10 };
	struct lines lines;
	u64 budget;

	if (argc != 4 || !parse_u64(argv[3], &budget) || lines_open(&lines, "-"))
		return EXIT_ERROR;
	machine.budget = budget;
	machine.following = streq(argv[1], "threads") ? FOLLOW_THREADS :
			    streq(argv[1], "descendants") ? FOLLOW_DESCENDANTS : FOLLOW_COMMAND;
	machine.account.keeps_slices = streq(argv[2], "trace");
	if (reasons_read_built_in(&reasons) || why_read_events(&machine, &lines)) {
		warn("%s", failure());
		return EXIT_ERROR;
	}
	works_name_from(&machine.paths, "kallsyms");
	report.duration_ns = machine.now_ns;
	if (streq(argv[2], "size"))
		print_size(&machine);
	else if (streq(argv[2], "json"))
		print_why_json(stdout, &report);
	else if (streq(argv[2], "folded"))
		print_why_folded(stdout, &report);
	else if (streq(argv[2], "trace"))
		print_why_trace(stdout, &report);
	else
		print_why_text(stdout, &report);
	lines_close(&lines);
	machine_release(&machine);
	reasons_release(&reasons);
	return 0;
}
