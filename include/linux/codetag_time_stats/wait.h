/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times waits by the caller's file and line. Included at the end of
 * <linux/wait.h>, after the functions that it wraps in macros of their own
 * names. Code that implements those functions defines __NO_WAIT_WRAPPERS.
 */
#ifndef _LINUX_CODETAG_TIME_STATS_WAIT_H
#define _LINUX_CODETAG_TIME_STATS_WAIT_H

/* The EFI stub and the decompressors have no section for tags. */
#if defined(CONFIG_CODETAG_TIME_STATS_WAITS) && !defined(__DISABLE_EXPORTS)

#include <linux/codetag_time_stats/tag.h>
#include <linux/const.h>

/* In wait_queue_entry::flags from the first prepare_to_wait() to finish_wait(). */
#define WQ_FLAG_TIMED		0x00010000

/* TASK_INTERRUPTIBLE | TASK_NOLOAD, which <linux/sched.h> defines too late. */
#define CODE_TAG_IWAIT_STATES	0x401

struct code_tag_wait;

struct code_tag_wait *__code_tag_wait_begin(struct code_tag_site *site);
void __code_tag_wait_end(struct code_tag_wait *wait);
struct wait_queue_entry *__code_tag_wait_prepare(struct wait_queue_entry *entry,
						 struct code_tag_site *site);
void __code_tag_wait_finish(struct wait_queue_entry *entry);

static __always_inline void __code_tag_wait_leave(struct code_tag_wait **wait)
{
	if (*wait)
		__code_tag_wait_end(*wait);
}

static __always_inline void code_tag_wait_finish(struct wait_queue_entry *entry)
{
	if (entry->flags & WQ_FLAG_TIMED)
		__code_tag_wait_finish(entry);
}

/* A tag for each kind. Where @state is a constant, the compiler drops the other. */
#define __code_tag_wait_site(state)						\
({										\
	__CODE_TAG_SITE(__wait_site, CODE_TAG_WAIT);				\
	__CODE_TAG_SITE(__iwait_site, CODE_TAG_IWAIT);				\
	(state) & CODE_TAG_IWAIT_STATES ? &__iwait_site : &__wait_site;		\
})

/* Times the rest of the block as one wait in task state @state. */
#define code_tag_wait_scope(state)						\
	struct code_tag_wait *__timed_wait __cleanup(__code_tag_wait_leave) =	\
		__code_tag_wait_begin(__code_tag_wait_site(state))

/* Times @call as one wait, and has its value. */
#define code_tag_wait_call(state, call)						\
({										\
	code_tag_wait_scope(state);						\
	call;									\
})

#ifndef __NO_WAIT_WRAPPERS
#define CODE_TAG_WAIT_WRAPPERS

/* For a @call that takes the state too: it names __wait_state, evaluated once. */
#define __code_tag_wait_in_state(state, call)					\
({										\
	unsigned int __wait_state = (state);					\
	code_tag_wait_call(__wait_state, call);					\
})

#define __code_tag_prepare(prepare, head, entry, state)				\
({										\
	int __wait_state = (state);						\
	prepare(head, __code_tag_wait_prepare(entry, __code_tag_wait_site(__wait_state)), \
		__wait_state);							\
})

#define prepare_to_wait(head, entry, state)					\
	__code_tag_prepare(prepare_to_wait, head, entry, state)
#define prepare_to_wait_exclusive(head, entry, state)				\
	__code_tag_prepare(prepare_to_wait_exclusive, head, entry, state)
#define prepare_to_wait_event(head, entry, state)				\
	__code_tag_prepare(prepare_to_wait_event, head, entry, state)
#define wait_woken(entry, state, timeout)					\
	__code_tag_wait_in_state(state, wait_woken(entry, __wait_state, timeout))
#endif

#else

#define code_tag_wait_scope(...)	do { } while (0)
#define code_tag_wait_call(state, call)	(call)

static inline void code_tag_wait_finish(struct wait_queue_entry *entry) { }

#endif
#endif /* _LINUX_CODETAG_TIME_STATS_WAIT_H */
