// SPDX-License-Identifier: GPL-2.0
#include "recording/memos.h"

static bool is_pooled(const struct parsed_line *line)
{
	return line->type != LINE_OTHER && line->type != LINE_SKIPPED;
}

static int take(void *context, size_t nr, char *text, size_t len)
{
	struct memos *memos = context;
	int ret = parse_line(memos->parser, &(struct lines){ .text = text, .len = len });

	while (memos->count <= nr) {
		memos->by_template =
			grow(memos->by_template, memos->count, sizeof(*memos->by_template));
		memos->by_template[memos->count++] = (struct parsed_line){};
	}
	memos->by_template[nr] = memos->parser->latest;
	memos->nr_parsed += is_pooled(&memos->by_template[nr]);
	memos->nr_used += is_pooled(&memos->by_template[nr]);
	return ret;
}

static int take_again(void *context, size_t nr)
{
	struct memos *memos = context;

	if (nr >= memos->count || memos->by_template[nr].type == LINE_OTHER)
		return 1;
	memos->nr_used += is_pooled(&memos->by_template[nr]);
	return parse_again(memos->parser, &memos->by_template[nr]);
}

struct line_sink memos_begin(struct memos *memos, struct parser *parser)
{
	if (memos->nr_parsed > POOL_SNAPSHOTS * memos->nr_used)
		memos_release(memos);
	if (!memos->pool)
		memos->pool = row_pool_get(zalloc(sizeof(*memos->pool)));
	parser->snap->pool = row_pool_get(memos->pool);
	memos->parser = parser;
	memos->nr_used = 0;
	return (struct line_sink){ take, memos, take_again };
}

void memos_release(struct memos *memos)
{
	row_pool_put(memos->pool);
	free(memos->by_template);
	*memos = (struct memos){};
}
