/* SPDX-License-Identifier: GPL-2.0 */
/* Where events happen. All text is escaped (see text.h), and NULL where absent. */
#ifndef CODETAG_CALLSITE_H
#define CODETAG_CALLSITE_H

#include "model/frames.h"
#include "util/arena.h"
#include "util/strbuf.h"

struct callsite {
	const char *kind;
	const char *file, *module, *func, *name;
	/* A stack, a symbol, a probed program's path, class:C, name:N, dev:N or "other". */
	const char *site;
	const char *via;	/* of a sleep: the outermost scheduler frame */
	const char *type;	/* of a lock */
	const char *held;	/* why an isleep or an iwait is held up */
	const char *op;		/* of an io */
	u64 line;
	u64 uid;		/* of a request: each user has rows of their own */
};

#define NR_KINDS 19

extern const char *const kind_names[NR_KINDS + 1];

/* Its place among those, or -1. */
int kind_number(const char *kind);
/* Its events are interruptible, and mostly wait for work. */
bool kind_is_idle(const char *kind);
bool kind_is_sleep(const char *kind);
/* The task wants a CPU. */
bool kind_is_runnable(const char *kind);
/* These kinds start on. In the module build, a wait has a symbol in place of its file. */
bool kind_has_file(const char *kind);
bool kind_has_blame(const char *kind);
/* Its events are a disk's requests. Their task is the owner, who need not be waiting. */
bool kind_is_io(const char *kind);
/* Its events are a program's, and so is the text of its callsites. */
bool kind_is_request(const char *kind);

bool callsite_has_symbols(const struct callsite *at);
/* The file of a probed program, or NULL. */
const char *callsite_program(const struct callsite *at);
/* The disk of an io, or NULL. */
const char *callsite_disk(const struct callsite *at);
/* It waits for work, and so is no stall. The kernel decides that. */
bool callsite_is_idle(const struct callsite *at);

/* The form that the kernel's tables use, without the kind, which @at must have. */
void callsite_parse(struct arena *arena, struct callsite *at, const char *text);
void callsite_format(struct strbuf *out, const struct callsite *at);
void callsite_format_short(struct strbuf *out, const struct callsite *at);
/* Replaces @key with text that is equal only for equal callsites. */
void callsite_key(struct strbuf *key, const struct callsite *at);

struct callsite callsite_copy(struct arena *arena, const struct callsite *at);
int callsite_compare(const struct callsite *a, const struct callsite *b);

#endif
