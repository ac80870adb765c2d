// SPDX-License-Identifier: GPL-2.0
#include "output/chrome.h"

struct chrome chrome_begin(FILE *out)
{
	fputs("{\"traceEvents\":[", out);
	return (struct chrome){ .out = out };
}

struct json_object *chrome_event(int tgid, int pid, const char *phase, const char *name)
{
	struct json_object *event = must(json_object_new_object());

	put_text(event, "ph", phase);
	put_text(event, "name", name);
	put_number(event, "pid", tgid);
	put_number(event, "tid", pid);
	return event;
}

void chrome_put_time(struct json_object *event, const char *key, u64 ns)
{
	double value = (double)ns / NSEC_PER_USEC;
	struct label exact = label_of("%llu.%03llu", ns / NSEC_PER_USEC, ns % NSEC_PER_USEC);

	json_object_object_add(event, key, must(json_object_new_double_s(value, exact.text)));
}

void chrome_print(struct chrome *chrome, struct json_object *event)
{
	fputs(chrome->nr_events++ ? ",\n" : "\n", chrome->out);
	print_json(chrome->out, event);
}

void chrome_name(struct chrome *chrome, int tgid, int pid, const char *what, const char *name)
{
	struct json_object *event = chrome_event(tgid, pid, "M", what);

	put_text(put_object(event, "args"), "name", name);
	chrome_print(chrome, event);
}

void chrome_end(struct chrome *chrome, u64 nr_lost)
{
	fprintf(chrome->out,
		"\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"lost_events\":%llu}}\n", nr_lost);
}
