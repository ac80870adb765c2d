// SPDX-License-Identifier: GPL-2.0
#include <kbuffer.h>

#include "timeline/page.h"

/* Up to KBUFFER_TYPE_PADDING, @type is the words of a record, or 0 if @more has its size. */
struct entry {
	unsigned int type : 5;
	unsigned int delta_ns : TS_SHIFT;
	unsigned int more;
};

#define WORD sizeof(unsigned int)

void page_open(struct page *page, struct kbuffer *parser, void *data)
{
	/* Not kbuffer_start_of_data(), which is past any time that comes first. */
	page->rest = (char *)data + kbuffer_curr_offset(parser) - kbuffer_curr_index(parser);
	page->end = page->rest + kbuffer_subbuffer_size(parser);
	page->time_ns = kbuffer_subbuf_timestamp(parser, data);
	page_next(page);
}

void page_next(struct page *page)
{
	while (page->rest + sizeof(struct entry) <= page->end) {
		const struct entry *entry = (const void *)page->rest;
		const char *body = page->rest + WORD;
		size_t size = entry->type * WORD;

		page->time_ns += entry->delta_ns;
		if (entry->type > KBUFFER_TYPE_PADDING) {
			if (entry->type == KBUFFER_TYPE_TIME_STAMP)
				page->time_ns = entry->delta_ns;
			page->time_ns += (u64)entry->more << TS_SHIFT;
			page->rest += sizeof(*entry);
			continue;
		}
		if (!entry->type || entry->type == KBUFFER_TYPE_PADDING) {
			body += WORD;
			size = entry->more - WORD;
		}
		if (size > (size_t)(page->end - body))
			break;
		page->rest = body + size;
		if (entry->type != KBUFFER_TYPE_PADDING) {
			page->record = body;
			return;
		}
		/* Without a time, it stands for the rest of the page. */
		if (!entry->delta_ns)
			break;
	}
	page->record = NULL;
}
