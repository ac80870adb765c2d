/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CORE_TEXT_H
#define _LATENCY_CORE_TEXT_H

#include <linux/gfp_types.h>
#include <linux/seq_buf.h>
#include <linux/string.h>

#include "../host/compat.h"

/* For the holder of tstat_mutex, which must not wait for I/O or the OOM killer. */
#define TSTAT_GFP_LOCKED	(GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN)

/* Its buffer is a string at all times, also once it has overflowed. */
static inline struct seq_buf tstat_text_in(char *buffer, size_t size)
{
	buffer[0] = '\0';
	return (struct seq_buf){ .buffer = buffer, .size = size };
}

void tstat_put(struct seq_buf *text, const void *data, size_t len);
void tstat_put_digits(struct seq_buf *text, u64 number);
void tstat_put_escaped(struct seq_buf *text, const char *string);
void tstat_put_word(struct seq_buf *text, const char *string);
void tstat_put_field(struct seq_buf *text, const char *key, const char *value);
int tstat_refuse(struct seq_buf *error, const char *word, const char *expected);
const char *tstat_text_seal(struct seq_buf *text, size_t start);
size_t tstat_tidy_path(char *path);

/* For what each row has many of: it takes a fraction of seq_buf_printf()'s time. */
static inline void tstat_put_number(struct seq_buf *text, const char *before, u64 number)
{
	tstat_put(text, before, strlen(before));
	tstat_put_digits(text, number);
}

char *tstat_keep_text(const char *string);
void tstat_free_text(char *string);

#endif /* _LATENCY_CORE_TEXT_H */
