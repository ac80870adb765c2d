/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the lines of the kernel's files into a snapshot: see Documentation/abi.rst. */
#ifndef CODETAG_PARSE_H
#define CODETAG_PARSE_H

#include "model/snapshot.h"
#include "util/lines.h"

#define SNAPSHOT_LIMIT (1024ULL * 1024 * 1024)

/* In the order of reading. The counters come last, to cover all that was read. */
enum proc_file {
	PROC_SITES,
	PROC_OUTLIERS,
	PROC_PENDING,
	PROC_LEDGER,
	PROC_HISTOGRAMS,
	PROC_STATUS,
	PROC_BUILDS,		/* these are only in recordings */
	PROC_RECORDER,
	PROC_FRAMES,
	NR_PROC_FILES
};

extern const char *const proc_file_names[NR_PROC_FILES];

enum line_type {
	LINE_OTHER,
	LINE_SKIPPED,
	LINE_ROW,
	LINE_PART,
	LINE_SHARE,
	LINE_ENTRY,
	LINE_SITE,
	LINE_USER_STACK,
	LINE_USER_FRAME,
	LINE_USER_PLACE,
};

/* A line of "histograms", "ledger" or "frames". What it says lies in the pool, if there is one. */
struct parsed_line {
	enum line_type type;
	union {
		struct row *row;
		struct ledger_entry *entry;
		struct charge_site *site;
		struct user_stack *stack;
		struct user_frame *frame;
	};
};

/* Set the first two and zero the rest. */
struct parser {
	struct snapshot *snap;
	unsigned int files_unwanted;	/* a bit for each proc_file to skip */
	const struct callsite *subject;	/* what the last line was about, if anything */
	struct outlier *outlier;	/* the latest "outlier" or "longest" record */
	struct parsed_line latest;
	bool too_new;			/* the failure was a newer format */
	unsigned int files_seen;	/* a bit for each proc_file */
	int (*parse_record)(struct parser *parser, const char *text);
	u64 bytes;
};

/* Sees each line once it is parsed. */
struct line_observer {
	void (*observe)(void *context, const struct parser *parser, const struct lines *lines);
	void *context;
};

enum version {
	VERSION_NONE,		/* not that version line */
	VERSION_KNOWN,
	VERSION_NEWER,		/* the failure is set */
};

enum version parse_version(const char *text, const char *format);
bool is_plain_text(const char *text, size_t len);
bool is_latencytop(const char *first_line);

/* A version line selects the file that the lines after it belong to. */
int parse_line(struct parser *parser, const struct lines *lines);
/* The same for a line that an earlier snapshot with the same pool had. */
int parse_again(struct parser *parser, const struct parsed_line *parsed);
/* Checks that the @files, a bit for each, were there and whole. */
int parse_finish(const struct parser *parser, unsigned int files);

#endif
