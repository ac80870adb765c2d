// SPDX-License-Identifier: GPL-2.0
/* Usage: flow-replay PID text|json <EVENTS */
#include "flow-events.h"
#include "util/units.h"

int main(int argc, char **argv)
{
	struct selector everything = {};
	struct flow flow = { .selector = &everything, .own_pid = -1 };
	struct lines lines;
	u64 pid;

	if (argc != 3 || !parse_u64(argv[1], &pid) || lines_open(&lines, "-") ||
	    flow_read_events(&flow, &lines)) {
		warn("usage: flow-replay PID text|json <EVENTS; %s", failure());
		return EXIT_ERROR;
	}
	lines_close(&lines);
	flow.command_pid = (int)pid;
	flow_build(&flow);
	if (streq(argv[2], "json")) {
		print_flow_json(stdout, &flow, 0);
	} else {
		print_flow_trees(stdout, &flow, true);
		print_flow_summary(stdout, &flow, true);
	}
	flow_release(&flow);
	return 0;
}
