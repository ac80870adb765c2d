/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Latency statistics by callsite, listed in /proc/latency_stats.
 *
 * These macros work wherever a tracepoint may, NMI included, but not in noinstr
 * code or where RCU is not watching. They take no lock, allocate nothing and
 * never sleep. While the feature is disabled or not built, their arguments are
 * type-checked but may not be evaluated.
 */
#ifndef _LINUX_CODETAG_TIME_STATS_H
#define _LINUX_CODETAG_TIME_STATS_H

#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/types.h>

#ifdef CONFIG_CODETAG_TIME_STATS

#include <linux/codetag_time_stats/tag.h>
#include <linux/jump_label.h>

DECLARE_STATIC_KEY_MAYBE(CONFIG_CODETAG_TIME_STATS_DEFAULT_ON, code_tag_time_stats_key);

u64 __code_tag_time_stats_now(void);
void __code_tag_time_stats_finish(struct code_tag_site *site, u64 start);
void __code_tag_time_stats_record(struct code_tag_site *site, s64 ns);

#define __code_tag_enabled()	static_branch_likely(&code_tag_time_stats_key)
#define __code_tag_now()	(__code_tag_enabled() ? __code_tag_time_stats_now() : 0)

static __always_inline void __code_tag_finish(struct code_tag_site *site, u64 start)
{
	if (start && !(READ_ONCE(site->row.settings) & CODE_TAG_OFF))
		__code_tag_time_stats_finish(site, start);
}

#define __code_tag_record(site, ns)						\
do {										\
	if (__code_tag_enabled())						\
		__code_tag_time_stats_record(site, ns);				\
} while (0)

struct code_tag_scope {
	struct code_tag_site *site;
	u64 start;
};

static __always_inline void __code_tag_scope_leave(struct code_tag_scope *scope)
{
	__code_tag_finish(scope->site, scope->start);
}

#define __code_tag_span_site(name...)						\
({										\
	__CODE_TAG_SITE(__span_site, CODE_TAG_SPAN, name);			\
	&__span_site;								\
})

#define __code_tag_scope(name...)						\
	struct code_tag_scope __UNIQUE_ID(scope)				\
	__cleanup(__code_tag_scope_leave) = {					\
		__code_tag_span_site(name), __code_tag_now()			\
	}

#else /* !CONFIG_CODETAG_TIME_STATS */

static inline void __code_tag_check_types(const char *name, s64 value) { }

#define __code_tag_now()		0
#define __code_tag_span_site(name...)	("" name)
#define __code_tag_finish(site, start)	__code_tag_record(site, start)
#define __code_tag_scope(name...)	static_assert(sizeof("" name))

#define __code_tag_record(site, ns)						\
do {										\
	if (0)									\
		__code_tag_check_types(site, ns);				\
} while (0)

#endif /* CONFIG_CODETAG_TIME_STATS */

/**
 * code_tag_time_stats_now() - take a stamp
 *
 * For a span that ends in another function, on another CPU or in another
 * context. The stamp is opaque: compare it with nothing but 0.
 *
 * Return: a stamp, or 0 for "not started" while the feature is disabled.
 */
static __always_inline u64 code_tag_time_stats_now(void)
{
	return __code_tag_now();
}

/**
 * code_tag_time_stats_start() - declare a stamp and take it
 * @stamp: name of the u64 to declare
 */
#define code_tag_time_stats_start(stamp)	u64 stamp = code_tag_time_stats_now()

/**
 * code_tag_time_stats_finish() - tally the time since a stamp at this line
 * @stamp: a u64 stamp. It is left unchanged, and 0 records nothing.
 * @name: optional string literal that names the callsite
 */
#define code_tag_time_stats_finish(stamp, name...)				\
do {										\
	static_assert(__same_type(stamp, u64), "a stamp is a u64");		\
	__code_tag_finish(__code_tag_span_site(name), stamp);			\
} while (0)

/**
 * code_tag_time_stats_scope() - tally the time until this block is left
 * @name: optional string literal that names the callsite
 *
 * This is a declaration with a cleanup handler: never jump past it into the
 * block.
 */
#define code_tag_time_stats_scope(name...)	__code_tag_scope(name)

/**
 * code_tag_time_stats_record() - tally a duration that was measured elsewhere
 * @ns: an s64 in nanoseconds. A negative one counts only as lost_negative.
 * @name: optional string literal that names the callsite
 */
#define code_tag_time_stats_record(ns, name...)					\
	__code_tag_record(__code_tag_span_site(name), ns)

#endif /* _LINUX_CODETAG_TIME_STATS_H */
