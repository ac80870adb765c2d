/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps through a page of the kernel's ring buffer, as tracefs' events/header_event describes
 * it. kbuffer_next_event() does that for any machine's, and takes 250 instructions a record.
 */
#ifndef CODETAG_TIMELINE_PAGE_H
#define CODETAG_TIMELINE_PAGE_H

#include "util/util.h"

struct kbuffer;

struct page {
	const char *record;	/* NULL after the last */
	u64 time_ns;
	const char *rest, *end;
};

/* Goes to the first record of @data, which @parser has loaded. */
void page_open(struct page *page, struct kbuffer *parser, void *data);
void page_next(struct page *page);

#endif
