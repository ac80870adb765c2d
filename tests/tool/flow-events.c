// SPDX-License-Identifier: GPL-2.0
#include "flow-events.h"
#include "util/units.h"

static const char *const type_names[] = {
	[FLOW_LATENCY] = "latency",
	[FLOW_SWITCH_OUT] = "out",
	[FLOW_SWITCH_IN] = "in",
	[FLOW_FORK] = "fork",
	[FLOW_EXEC] = "exec",
	[FLOW_EXIT] = "exit",
};

static int add_line(struct flow *flow, const char *text)
{
	struct flow_event event = {};
	u64 pid;
	u64 *const numbers[] = { &event.time_ns, &pid, &event.start_ns, &event.duration_ns };
	const char *end;

	while (!after_prefix(text, type_names[event.type]))
		if (++event.type == ARRAY_SIZE(type_names))
			return -1;
	text = skip_word(text);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		text = scan_u64(skip_blanks(text), numbers[i]);
		if (!text)
			return -1;
	}
	text = skip_blanks(text);
	end = skip_word(text);
	event.pid = (int)pid;
	event.child_pid = (int)event.start_ns;
	event.is_thread = event.duration_ns;
	if (event.type == FLOW_LATENCY)
		event.site = flow_site(flow, text, end - text, skip_blanks(end), strlen(end));
	else if (*text)
		event.comm = flow_comm(flow, text, strlen(text));
	flow_add(flow, &event);
	return 0;
}

int flow_read_events(struct flow *flow, struct lines *lines)
{
	int ret;

	while ((ret = lines_next(lines)) > 0)
		if (add_line(flow, lines->text))
			return fail("bad event: %s", lines->text);
	return ret;
}
