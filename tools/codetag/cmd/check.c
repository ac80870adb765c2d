// SPDX-License-Identifier: GPL-2.0
#include "check/check.h"
#include "cmd/commands.h"
#include "output/to-json.h"

static const char *const verdict_names[NR_VERDICTS] = { "ok", "wrong", "missing", "not staged" };

struct findings {
	FILE *out;
	struct json_object *list;	/* NULL for text */
	unsigned int counts[NR_VERDICTS];
};

static void add_finding(void *context, const struct finding *finding)
{
	struct findings *findings = context;
	struct json_object *object;

	findings->counts[finding->verdict]++;
	if (findings->list) {
		object = put_object(findings->list, NULL);
		put_text(object, "name", finding->name);
		put_text(object, "verdict", verdict_names[finding->verdict]);
		put_text(object, "text", finding->text);
		put_number(object, "tries", finding->nr_takes);
		put_text(object, "doubt", finding->doubt);
		return;
	}
	fprintf(findings->out, "%-10s  %-10s  %s\n", verdict_names[finding->verdict], finding->name,
		finding->text);
	if (finding->doubt)
		fprintf(findings->out, "# An earlier try differed: %s\n", finding->doubt);
	fflush(findings->out);
}

static void print_counts(const struct findings *findings)
{
	for (int verdict = 0; verdict < NR_VERDICTS; verdict++)
		fprintf(findings->out, "%s %u %s", verdict ? "," : "#", findings->counts[verdict],
			verdict_names[verdict]);
	fputs(".\n", findings->out);
}

static int run_check(struct options *opts)
{
	const char *format = opts->format ?: "text";
	struct findings findings = { opts->out };
	struct json_object *json = NULL;

	if (streq(format, "json")) {
		json = must(json_object_new_object());
		put_number(json, "version", 1);
		findings.list = put_array(json, "checks");
	} else if (!streq(format, "text")) {
		return fail("there is no format '%s'; expected text or json", format);
	}
	if (check_kernel(opts->proc, &(struct finding_observer){ add_finding, &findings })) {
		json_object_put(json);
		return -1;
	}
	if (json) {
		print_json(opts->out, json);
		fputc('\n', opts->out);
	} else {
		print_counts(&findings);
	}
	return findings.counts[VERDICT_WRONG] ? EXIT_REGRESSION : 0;
}

const struct command cmd_check = {
	.name = "check",
	.summary = "Stage a small stall of each kind, and check the kernel's answers",
	.options = BIT(OPT_FORMAT) | BIT(OPT_OUTPUT) | BIT(OPT_PROC),
	.no_selectors = true,
	.run = run_check,
};
