// SPDX-License-Identifier: GPL-2.0
/* Callsites as the tracepoint gives them, and events that make no sense together. */
#include "../flow-events.h"
#include "fuzz.h"

int fuzz_one(const char *data, size_t size)
{
	struct selector everything = {};
	struct flow flow = {
		.selector = &everything,
		.command_pid = 1,
		.own_pid = -1,
		.system_wide = size % 2,
	};
	struct lines lines;

	lines_from_memory(&lines, data, size);
	flow_read_events(&flow, &lines);
	flow_build(&flow);
	print_flow_trees(stdout, &flow, false);
	print_flow_summary(stdout, &flow, false);
	print_flow_json(stdout, &flow, 0);
	flow_release(&flow);
	lines_close(&lines);
	return 0;
}
