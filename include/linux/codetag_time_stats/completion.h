/* SPDX-License-Identifier: GPL-2.0 */
/* Times wait_for_completion*() by the caller's line; see wait.h beside this file. */
#ifndef _LINUX_CODETAG_TIME_STATS_COMPLETION_H
#define _LINUX_CODETAG_TIME_STATS_COMPLETION_H

#ifdef CODE_TAG_WAIT_WRAPPERS

#define __code_tag_wait(call)	code_tag_wait_call(0, call)
#define __code_tag_iwait(call)	code_tag_wait_call(CODE_TAG_IWAIT_STATES, call)

#define wait_for_completion(args...)					\
	__code_tag_wait(wait_for_completion(args))
#define wait_for_completion_timeout(args...)				\
	__code_tag_wait(wait_for_completion_timeout(args))
#define wait_for_completion_io(args...)					\
	__code_tag_wait(wait_for_completion_io(args))
#define wait_for_completion_io_timeout(args...)				\
	__code_tag_wait(wait_for_completion_io_timeout(args))
#define wait_for_completion_killable(args...)				\
	__code_tag_wait(wait_for_completion_killable(args))
#define wait_for_completion_killable_timeout(args...)			\
	__code_tag_wait(wait_for_completion_killable_timeout(args))
#define wait_for_completion_interruptible(args...)			\
	__code_tag_iwait(wait_for_completion_interruptible(args))
#define wait_for_completion_interruptible_timeout(args...)		\
	__code_tag_iwait(wait_for_completion_interruptible_timeout(args))
#define wait_for_completion_state(x, state)				\
	__code_tag_wait_in_state(state, wait_for_completion_state(x, __wait_state))

#endif
#endif /* _LINUX_CODETAG_TIME_STATS_COMPLETION_H */
