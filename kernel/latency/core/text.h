/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CORE_TEXT_H
#define _LATENCY_CORE_TEXT_H

#include <linux/gfp_types.h>
#include <linux/string.h>
#include <linux/types.h>

/* For the holder of tstat_mutex, which must not wait for I/O or the OOM killer. */
#define TSTAT_GFP_LOCKED	(GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN)

/**
 * struct tstat_text - a buffer to append to
 * @buf: the content, followed by a NUL; NULL if a growing one is still empty
 * @len: its length
 * @size: of @buf
 * @gfp: how to grow it, or 0 if it is fixed and cuts off what does not fit
 * @failed: something did not fit
 */
struct tstat_text {
	char *buf;
	size_t len;
	size_t size;
	gfp_t gfp;
	bool failed;
};

struct tstat_text tstat_text_fixed(char *buf, size_t size);
void tstat_text_free(struct tstat_text *text);
void tstat_put(struct tstat_text *text, const void *data, size_t len);
void tstat_put_digits(struct tstat_text *text, u64 number);
__printf(2, 3) void tstat_printf(struct tstat_text *text, const char *format, ...);
void tstat_put_escaped(struct tstat_text *text, const char *string);
void tstat_put_word(struct tstat_text *text, const char *string);
void tstat_put_field(struct tstat_text *text, const char *key, const char *value);
const char *tstat_text_seal(struct tstat_text *text, size_t start);
size_t tstat_tidy_path(char *path);

static inline void tstat_puts(struct tstat_text *text, const char *string)
{
	tstat_put(text, string, strlen(string));
}

/* For what each row has many of: it takes a fraction of tstat_printf()'s time. */
static inline void tstat_put_number(struct tstat_text *text, const char *before, u64 number)
{
	tstat_puts(text, before);
	tstat_put_digits(text, number);
}

char *tstat_keep_text(const char *string);
void tstat_free_text(char *string);

#endif /* _LATENCY_CORE_TEXT_H */
