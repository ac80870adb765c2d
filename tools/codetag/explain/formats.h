/* SPDX-License-Identifier: GPL-2.0 */
/* An account of where the time went, in each of the formats of "why". */
#ifndef CODETAG_FORMATS_H
#define CODETAG_FORMATS_H

#include "explain/account.h"
#include "model/reasons.h"
#include "symbols/symbols.h"

#define WHY_JSON_VERSION 1

struct json_object;

enum why_format { WHY_TEXT, WHY_JSON, WHY_FOLDED, WHY_TRACE, NR_WHY_FORMATS };

struct why_report {
	const struct account *account;
	const struct reasons *reasons;
	const char *subject;	/* the command, the process or the cgroup; escaped */
	u64 duration_ns, nr_lost;
	u64 top;		/* of the text; 0 for all */
	bool raw_ns;
	struct symbols *symbols;
	enum why_format format;
	struct json_object *json_keys;	/* more for the top level, or NULL */
};

void print_why_text(FILE *out, const struct why_report *report);
/* The part of that for one list, under the caller's heading. @whole_ns is its 100%. */
void print_causes(FILE *out, const struct why_report *report, const struct cause_list *list,
		  u64 whole_ns);
/* How many frames of a user stack the text has. */
u64 why_user_frames(const struct why_report *report);
/* The columns before a cause's words. Returns their width. */
int print_figures(FILE *out, const struct why_report *report, u64 ns, u64 whole_ns);

/* Adds the array "causes" to @object. */
void put_causes(struct json_object *object, const struct why_report *report,
		const struct cause_list *list);
void print_why_json(FILE *out, const struct why_report *report);
void print_why_folded(FILE *out, const struct why_report *report);
void print_why_trace(FILE *out, const struct why_report *report);

static inline void print_why(FILE *out, const struct why_report *report)
{
	static typeof(print_why_text) *const printers[NR_WHY_FORMATS] = {
		print_why_text, print_why_json, print_why_folded, print_why_trace,
	};

	printers[report->format](out, report);
}

/* Remarks would spoil the other formats. */
static inline FILE *why_remarks(FILE *out, const struct why_report *report)
{
	return report->format == WHY_TEXT ? out : stderr;
}

#endif
