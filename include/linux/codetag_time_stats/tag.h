/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The static struct behind a timed callsite. <linux/wait.h> includes this, so
 * it can include next to nothing, and an edit rebuilds the whole kernel.
 */
#ifndef _LINUX_CODETAG_TIME_STATS_TAG_H
#define _LINUX_CODETAG_TIME_STATS_TAG_H

#include <linux/codetag.h>
#include <linux/latency_tally_types.h>

enum code_tag_kind {
	CODE_TAG_SPAN,
	CODE_TAG_WAIT,
	CODE_TAG_IWAIT,
	CODE_TAG_REQUEST,
	CODE_TAG_NONE,	/* a row without a tag */
};

/* Bits of code_tag_row.settings; kernel/latency/core/settings.h has the others. */
#define CODE_TAG_KIND_MASK	0x07
#define CODE_TAG_NAMED		0x10
#define CODE_TAG_OFF		0x20

/**
 * struct code_tag_row - what is counted for one callsite
 * @settings: kind and rules in one word, so that one load reads them whole
 * @id: the row's number in /proc and in tracepoints; 0 until it is registered
 * @tally: its events, except those in @parts
 * @since: when it began to count; doubles as its generation
 * @parts: the parts of a split, once there are any
 */
struct code_tag_row {
	u32 settings;
	u32 id;
	struct latency_tally tally;
	u64 since;
	struct code_tag_parts *parts;
};

/**
 * struct code_tag_site - an entry of the time_stats_tags section
 * @ct: where it is; with CODE_TAG_NAMED, the name follows the file name's NUL,
 *	which saves the many sites without one a pointer
 * @row: what happened there
 */
struct code_tag_site {
	struct codetag ct;
	struct code_tag_row row;
} __aligned(8);

/* Not __used: a callsite that the compiler drops takes its tag along. */
#define __CODE_TAG_SITE(_site, _kind, _name...)					\
	static struct code_tag_site _site __aligned(8)				\
	__section("time_stats_tags") = {					\
		.ct.modname = CT_MODULE_NAME,					\
		.ct.function = __func__,					\
		.ct.filename = __builtin_choose_expr(sizeof(#_name) > 1,	\
					__FILE__ "\0" _name, __FILE__),		\
		.ct.lineno = __LINE__,						\
		.row.settings = (_kind) | (sizeof(#_name) > 1) * CODE_TAG_NAMED, \
	}

#endif /* _LINUX_CODETAG_TIME_STATS_TAG_H */
