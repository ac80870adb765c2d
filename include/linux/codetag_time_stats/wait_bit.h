/* SPDX-License-Identifier: GPL-2.0 */
/* Times wait_on_bit*() by the caller's line; see wait.h beside this file. */
#ifndef _LINUX_CODETAG_TIME_STATS_WAIT_BIT_H
#define _LINUX_CODETAG_TIME_STATS_WAIT_BIT_H

#ifdef CODE_TAG_WAIT_WRAPPERS

/*
 * Repeats the inline function's own test, so that a bit that is free costs no
 * clock read. As in a call, each argument is evaluated once either way.
 */
#define __code_tag_bit_wait(busy, word, bit, action, mode, timeout, call)	\
({										\
	unsigned long *__bw_word = (word);					\
	int __bw_bit = (bit);							\
	wait_bit_action_f *__bw_action __maybe_unused = (action);		\
	unsigned int __bw_mode = (mode);					\
	unsigned long __bw_timeout __maybe_unused = (timeout);			\
										\
	might_sleep();								\
	busy(__bw_bit, __bw_word) ? code_tag_wait_call(__bw_mode, call) : 0;	\
})

#define __code_tag_bit_plain(busy, wait, word, bit, mode)			\
	__code_tag_bit_wait(busy, word, bit, NULL, mode, 0,			\
			    wait(__bw_word, __bw_bit, __bw_mode))
#define __code_tag_bit_action(busy, wait, word, bit, action, mode)		\
	__code_tag_bit_wait(busy, word, bit, action, mode, 0,			\
			    wait(__bw_word, __bw_bit, __bw_action, __bw_mode))

#define wait_on_bit(args...)							\
	__code_tag_bit_plain(test_bit_acquire, wait_on_bit, args)
#define wait_on_bit_io(args...)							\
	__code_tag_bit_plain(test_bit_acquire, wait_on_bit_io, args)
#define wait_on_bit_lock(args...)						\
	__code_tag_bit_plain(test_and_set_bit, wait_on_bit_lock, args)
#define wait_on_bit_lock_io(args...)						\
	__code_tag_bit_plain(test_and_set_bit, wait_on_bit_lock_io, args)
#define wait_on_bit_action(args...)						\
	__code_tag_bit_action(test_bit_acquire, wait_on_bit_action, args)
#define wait_on_bit_lock_action(args...)					\
	__code_tag_bit_action(test_and_set_bit, wait_on_bit_lock_action, args)
#define wait_on_bit_timeout(word, bit, mode, timeout)				\
	__code_tag_bit_wait(test_bit_acquire, word, bit, NULL, mode, timeout,	\
		wait_on_bit_timeout(__bw_word, __bw_bit, __bw_mode, __bw_timeout))

/* A few callers go straight to the functions beneath. */
#define __wait_on_bit(head, entry, action, mode)				\
	__code_tag_wait_in_state(mode, __wait_on_bit(head, entry, action, __wait_state))
#define __wait_on_bit_lock(head, entry, action, mode)				\
	__code_tag_wait_in_state(mode, __wait_on_bit_lock(head, entry, action, __wait_state))
#define out_of_line_wait_on_bit(word, bit, action, mode)			\
	__code_tag_wait_in_state(mode, out_of_line_wait_on_bit(word, bit, action, __wait_state))
#define out_of_line_wait_on_bit_lock(word, bit, action, mode)			\
	__code_tag_wait_in_state(mode,						\
		out_of_line_wait_on_bit_lock(word, bit, action, __wait_state))
#define out_of_line_wait_on_bit_timeout(word, bit, action, mode, timeout)	\
	__code_tag_wait_in_state(mode,						\
		out_of_line_wait_on_bit_timeout(word, bit, action, __wait_state, timeout))

#endif
#endif /* _LINUX_CODETAG_TIME_STATS_WAIT_BIT_H */
