// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A thread's requests. A pair makes one system call, and every instruction here counts. */
#include <pthread.h>

#include "codetag.h"
#include "connection.h"
#include "labels.h"

#define unlikely(condition)	__builtin_expect(!!(condition), 0)
#define out_of_line		__attribute__((noinline))

struct thread {
	struct code_tag_thread shared;
	uint64_t last_stamp;
	/* No later stamp has a label. */
	uint64_t last_labelled;
	/* The address of the guard of shared.open. */
	uintptr_t guard;
	/* That in which the kernel was told of @shared. */
	unsigned int epoch;
};

static __thread struct thread self __attribute__((tls_model("initial-exec")));

static out_of_line bool watch(void)
{
	self.epoch = __code_tag_watch(&self.shared);
	return self.epoch;
}

static inline bool forgotten(void)
{
	return unlikely(self.epoch != __atomic_load_n(&__code_tag_epoch, __ATOMIC_RELAXED));
}

static inline bool watched(void)
{
	return !forgotten() || watch();
}

/* A stamp also tells requests apart, however coarse the clock is. */
static inline uint64_t new_stamp(void)
{
	struct timespec now;
	uint64_t stamp;

	clock_gettime(CLOCK_MONOTONIC, &now);
	stamp = now.tv_sec * 1000000000ULL + now.tv_nsec;
	if (unlikely(stamp <= self.last_stamp))
		stamp = self.last_stamp + 1;
	self.last_stamp = stamp;
	return stamp;
}

uint64_t __code_tag_now(void)
{
	return watched() ? new_stamp() : 0;
}

/* A longjmp() runs no cleanup. It shows in a guard that is used again, or is below the stack. */
static inline bool abandoned(uint64_t *new_guard)
{
	return self.guard == (uintptr_t)new_guard || self.guard < (uintptr_t)__builtin_dwarf_cfa();
}

uint64_t __code_tag_start(uint64_t *guard)
{
	uint64_t stamp;

	if (!watched())
		return 0;
	stamp = new_stamp();
	if (!self.shared.open || abandoned(guard)) {
		self.shared.open = stamp;
		self.guard = (uintptr_t)guard;
	}
	return stamp;
}

void __code_tag_label(uint64_t stamp, const char *text)
{
	if (stamp > self.last_labelled)
		self.last_labelled = stamp;
	__code_tag_keep_label(stamp, text ?: "", self.shared.open);
}

static inline void close_request(uint64_t stamp)
{
	if (self.shared.open == stamp)
		self.shared.open = 0;
}

/* A failure in an unchanged epoch was about this request, and would come again. */
static out_of_line void finish_again(void)
{
	unsigned int before = self.epoch;

	if (watch() && self.epoch != before)
		tell_kernel(CODE_TAG_FINISH, &self.shared);
	close_request(self.shared.start);
}

static inline void finish(uint64_t stamp, struct __code_tag *tag, const char *label)
{
	struct code_tag_thread *shared = &self.shared;
	uint64_t row = __atomic_load_n(&tag->row, __ATOMIC_RELAXED);

	shared->start = stamp;
	shared->row = row;
	shared->label = (uintptr_t)label;
	shared->file = (uintptr_t)tag->file;
	shared->func = (uintptr_t)tag->func;
	shared->name = (uintptr_t)tag->name;
	shared->line = tag->line;
	if (unlikely(tell_kernel(CODE_TAG_FINISH, shared))) {
		finish_again();
		return;
	}
	/* All threads read the tag, so it is written only to change it. */
	if (unlikely(shared->row != row))
		__atomic_store_n(&tag->row, shared->row, __ATOMIC_RELAXED);
	close_request(stamp);
}

/* The kernel believes a long request only of a thread that it watches, whoever started it. */
static out_of_line void finish_slowly(uint64_t stamp, struct __code_tag *tag)
{
	if (watched())
		finish(stamp, tag, __code_tag_release_label(stamp));
	else
		close_request(stamp);
}

void __code_tag_finish(uint64_t stamp, struct __code_tag *tag)
{
	if (unlikely(stamp <= self.last_labelled) || forgotten())
		finish_slowly(stamp, tag);
	else
		finish(stamp, tag, NULL);
}

void __code_tag_leave(uint64_t stamp)
{
	close_request(stamp);
	if (unlikely(stamp <= self.last_labelled))
		__code_tag_release_label(stamp);
}

/* A child is not in its parent's request. */
static void forked(void)
{
	self.shared.open = 0;
	__code_tag_forked();
}

static void __attribute__((constructor)) follow_forks(void)
{
	pthread_atfork(NULL, NULL, forked);
}
