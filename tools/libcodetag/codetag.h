/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Reports a program's requests to the kernel's latency statistics; see codetag.h(3).
 *
 *	code_tag_time_stats_start(t);
 *	code_tag_time_stats_label(t, trace_id);
 *	handle(query);
 *	code_tag_time_stats_finish(t, "query");
 *
 * Names that begin with two underscores are private, but part of the library's ABI.
 */
#ifndef CODETAG_H
#define CODETAG_H

#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One for each finish, in the section time_stats_tags. */
struct __code_tag {
	const char *file;
	const char *func;
	const char *name;
	uint32_t line;
	uint32_t reserved;
	uint64_t row;
};

#pragma GCC visibility push(default)

/* The time() at which the kernel last took no requests, or 0 while it does. */
extern long __code_tag_refused_at;

uint64_t __code_tag_now(void);
uint64_t __code_tag_start(uint64_t *guard);
void __code_tag_label(uint64_t stamp, const char *text);
void __code_tag_finish(uint64_t stamp, struct __code_tag *tag);
void __code_tag_leave(uint64_t stamp);

#pragma GCC visibility pop

static inline int __code_tag_off(void)
{
	long second = __atomic_load_n(&__code_tag_refused_at, __ATOMIC_RELAXED);

	return second && second == time(NULL);
}

static inline void __code_tag_cleanup(uint64_t *guard)
{
	if (*guard)
		__code_tag_leave(*guard);
}

/* Returns a stamp that opens no request, or 0 while nothing is recorded. */
static inline uint64_t code_tag_time_stats_now(void)
{
	return __code_tag_off() ? 0 : __code_tag_now();
}

/*
 * Declares the uint64_t @stamp, and opens a request until its finish or the end of the block.
 * The guard is a copy, so that the program may change the stamp.
 */
#define code_tag_time_stats_start(stamp)						\
	uint64_t __code_tag_guard_##stamp __attribute__((__cleanup__(__code_tag_cleanup))) =	\
		__code_tag_off() ? 0 : __code_tag_start(&__code_tag_guard_##stamp),	\
		stamp = __code_tag_guard_##stamp

/* Copies @text, which may be NULL, for this thread's finishes of @stamp. */
static inline void code_tag_time_stats_label(uint64_t stamp, const char *text)
{
	if (stamp)
		__code_tag_label(stamp, text);
}

/* Takes a stamp and, optionally, a string literal that names the callsite. 0 records nothing. */
#define code_tag_time_stats_finish(...)	__code_tag_finish_here(__VA_ARGS__, "", 0)

#define __code_tag_finish_here(stamp, name, ...)					\
do {											\
	uint64_t __code_tag_stamp = (stamp);						\
											\
	if (__code_tag_stamp) {								\
		__code_tag_define_here("" name);					\
		__code_tag_finish(__code_tag_stamp, __code_tag_here);			\
	}										\
} while (0)

#if !defined(__cplusplus) || defined(__clang__)
#define __code_tag_placed	__attribute__((__section__("time_stats_tags"), __aligned__(8)))
/*
 * g++ ignores that attribute in a template, and refuses it in a file that has it both in an
 * inline function and in another. So there the assembler makes the tag, if we know how to take
 * its address. Elsewhere it is ordinary data, which works as well.
 */
#elif defined(__LP64__) && defined(__x86_64__) && !defined(__code_model_large__)
#define __code_tag_address	"lea {1f(%%rip), %0|%0, 1f[rip]}"
#define __code_tag_symbol	"i"
#elif defined(__LP64__) && defined(__aarch64__)
#define __code_tag_address	"adrp %0, 1f\n\tadd %0, %0, :lo12:1f"
#define __code_tag_symbol	"S"
#else
#define __code_tag_placed	__attribute__((__aligned__(8)))
#endif

#ifdef __code_tag_placed
#define __code_tag_define_here(name)							\
	static struct __code_tag __code_tag_here[1] __code_tag_placed = {		\
		{ __FILE__, __func__, name, __LINE__, 0, 0 }				\
	}
#else
/* With "?", the linker drops the tag when it drops a duplicate of the function. */
#define __code_tag_define_here(name)							\
	struct __code_tag *__code_tag_here;						\
	__asm__(__code_tag_address "\n\t"						\
		".pushsection time_stats_tags, \"aw?\", %%progbits\n\t"			\
		".balign 8\n"								\
		"1:\t.quad %c1, %c2, %c3\n\t"						\
		".long %c4, 0\n\t"							\
		".quad 0\n\t"								\
		".popsection"								\
		: "=r" (__code_tag_here)						\
		: __code_tag_symbol(__FILE__), __code_tag_symbol(__func__),		\
		  __code_tag_symbol(name), "i" (__LINE__))
#endif

#ifdef __cplusplus
}
#endif

#endif /* CODETAG_H */
