// SPDX-License-Identifier: GPL-2.0
/* Scheduler events that make no sense together, as after a loss that went unnoticed. */
#include "../why-events.h"
#include "fuzz.h"

int fuzz_one(const char *data, size_t size)
{
	struct machine machine = {
		.following = size % 3,
		.budget = size % 7,
		.account.keeps_slices = true,
	};
	struct reasons reasons = {};
	struct why_report report = { &machine.account, &reasons, "it", .top = size % 2 };
	struct lines lines;

	lines_from_memory(&lines, data, size);
	why_read_events(&machine, &lines);
	print_why_text(stdout, &report);
	print_why_json(stdout, &report);
	print_why_folded(stdout, &report);
	print_why_trace(stdout, &report);
	machine_release(&machine);
	lines_close(&lines);
	return 0;
}
