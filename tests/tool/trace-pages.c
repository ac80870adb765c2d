// SPDX-License-Identifier: GPL-2.0
/* Holds our reader of ring buffer pages against libtraceevent's, and prints how many agreed. */
#include <kbuffer.h>

#include "timeline/page.h"

#define NR_PAGES	2000
#define PAGE_WORDS	1000
#define LONGEST_WORDS	300

struct data {
	u64 time_ns, size;
	unsigned int words[PAGE_WORDS];
};

static void fill(struct data *data)
{
	size_t used = 0, wanted = random() % (PAGE_WORDS - LONGEST_WORDS - 2);

	data->time_ns = random();
	while (used < wanted) {
		unsigned int type = random() % 32, words = type;

		data->words[used++] = type | (1 + random() % (BIT(TS_SHIFT) - 1)) << 5;
		/* No monotonic time outgrows the 59 bits of a stamp. */
		data->words[used] = random() % BIT(20);
		if (type > KBUFFER_TYPE_PADDING) {
			words = 1;
		} else if (!type || type == KBUFFER_TYPE_PADDING) {
			words = 2 + random() % LONGEST_WORDS;
			data->words[used] = words * sizeof(*data->words);
		}
		used += words;
	}
	data->size = used * sizeof(*data->words);
}

int main(void)
{
	struct kbuffer *parser = must(kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE));
	u64 nr_same = 0, nr_different = 0, time_ns;
	static struct data data;
	const char *record;
	struct page page;

	for (int i = 0; i < NR_PAGES; i++) {
		fill(&data);
		kbuffer_load_subbuffer(parser, &data);
		page_open(&page, parser, &data);
		record = kbuffer_read_event(parser, &time_ns);
		while (record && record == page.record && time_ns == page.time_ns) {
			nr_same++;
			record = kbuffer_next_event(parser, &time_ns);
			page_next(&page);
		}
		nr_different += record || page.record;
	}
	kbuffer_free(parser);
	printf("%llu %llu\n", nr_same, nr_different);
	return 0;
}
