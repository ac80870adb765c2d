// SPDX-License-Identifier: GPL-2.0
#include "recording/delta-encode.h"
#include "util/varint.h"

struct encoder {
	struct delta *delta;
	struct strbuf *streams;
	struct template *previous;
	u64 nr_same;		/* lines whose step is not written yet */
	struct strbuf line, pattern;
	struct figures figures;
};

static void end_same_lines(struct encoder *encoder)
{
	if (encoder->nr_same)
		put_varint(&encoder->streams[STREAM_STEPS],
			   encoder->nr_same << STEP_BITS | STEP_SAME);
	encoder->nr_same = 0;
}

static void put_step(struct encoder *encoder, enum delta_step step, u64 value)
{
	end_same_lines(encoder);
	put_varint(&encoder->streams[STREAM_STEPS], value << STEP_BITS | step);
}

static void put_number_change(struct encoder *encoder, struct template *template, unsigned int nr)
{
	u64 value = encoder->figures.numbers[nr], best = U64_MAX;
	unsigned int tag = 0;

	for (int base = 0; base < NR_BASES; base++) {
		u64 up = value - delta_base(template, nr, base), distance = min_u64(up, -up);

		/* A base that is only a little nearer would make the tags less regular. */
		if (base && (best <= 1 || distance > best / 16))
			continue;
		best = distance;
		tag = base << TAG_BASE_SHIFT | (distance == up ? 0 : TAG_NEGATIVE);
	}
	if (best >= TAG_SMALL) {
		unsigned int bytes = sizeof(best) - __builtin_clzll(best) / 8;

		put_fixed(&encoder->streams[STREAM_DIGITS], best, bytes);
		best = TAG_SMALL - 1 + bytes;
	}
	put_fixed(&encoder->streams[STREAM_TAGS], tag | best, 1);
	delta_set_number(template, nr, value);
}

static u64 buckets_mask(const struct figures *old, const struct figures *new)
{
	bool grown = old->nr_buckets != new->nr_buckets;
	unsigned int j = 0;

	for (unsigned int i = 0; i < old->nr_buckets; i++) {
		const struct bucket *bucket = &old->buckets[i];

		while (j < new->nr_buckets && new->buckets[j].index < bucket->index)
			j++;
		if (j == new->nr_buckets || new->buckets[j].index != bucket->index ||
		    new->buckets[j].count < bucket->count)
			return BUCKETS_GROW | BUCKETS_RESTART;
		grown |= new->buckets[j].count != bucket->count;
	}
	return grown ? BUCKETS_GROW : 0;
}

static void put_bucket_changes(struct encoder *encoder, struct template *template, bool restart)
{
	const struct figures *old = &template->figures, *new = &encoder->figures;
	unsigned int j = restart ? old->nr_buckets : 0, place = 0;

	for (unsigned int i = 0; i < new->nr_buckets; i++) {
		struct bucket more = new->buckets[i];

		if (j < old->nr_buckets && old->buckets[j].index == more.index)
			more.count -= old->buckets[j++].count;
		if (!more.count)
			continue;
		put_varint(&encoder->streams[STREAM_PLACES], more.index + 1 - place);
		put_varint(&encoder->streams[STREAM_COUNTS], more.count);
		place = more.index + 1;
	}
	put_varint(&encoder->streams[STREAM_PLACES], 0);
	delta_set_buckets(encoder->delta, template, new->buckets, new->nr_buckets);
}

static struct template *find_template(struct encoder *encoder)
{
	struct template *previous = encoder->previous, *expected = previous->expected;
	struct strbuf *pattern = &encoder->pattern;
	size_t len = pattern->len;
	void **slot;

	if (expected && streq(expected->pattern, pattern->data))
		return expected;
	/* The causes of a row's longest outlier stay, while the like of them come and go. */
	if (after_prefix(pattern->data, "cause ") || after_prefix(pattern->data, "account"))
		put_varint(pattern, previous->index);
	slot = map_slot(&encoder->delta->by_pattern, pattern->data, pattern->len);
	if (*slot) {
		put_step(encoder, STEP_KNOWN, ((struct template *)*slot)->index);
		return *slot;
	}
	*slot = delta_add_template(encoder->delta, pattern->data, len);
	put_step(encoder, STEP_NEW, len);
	strbuf_add(&encoder->streams[STREAM_PATTERNS], pattern->data, len);
	return *slot;
}

/* Returns the mask of what differs from @template. */
static u64 put_changes(struct encoder *encoder, struct template *template)
{
	const struct figures *figures = &encoder->figures;
	u64 mask = buckets_mask(&template->figures, figures);

	for (unsigned int i = 0; i < figures->nr_numbers; i++) {
		if (figures->numbers[i] == template->figures.numbers[i])
			continue;
		mask |= 1ULL << (MASK_NUMBERS_SHIFT + i);
		put_number_change(encoder, template, i);
	}
	if (mask & BUCKETS_GROW)
		put_bucket_changes(encoder, template, mask & BUCKETS_RESTART);
	return mask;
}

static void encode_line(struct encoder *encoder, const char *text, size_t len)
{
	struct template *template = encoder->previous->expected;
	u64 mask = 0;

	/* Most lines stand still, and need not be taken apart to see that. */
	if (!template || template->line.len != len || memcmp(template->line.data, text, len) != 0) {
		strbuf_reset(&encoder->line);
		strbuf_add(&encoder->line, text, len);
		pattern_split(encoder->line.data, &encoder->pattern, &encoder->figures);
		template = find_template(encoder);
		mask = put_changes(encoder, template);
		strbuf_reset(&template->line);
		strbuf_add(&template->line, text, len);
	}

	if (template != encoder->previous->expected)
		put_varint(&encoder->streams[STREAM_STEPS], mask);
	else if (mask)
		put_step(encoder, STEP_EXPECTED, mask);
	else if (++encoder->nr_same == encoder->delta->nr_templates)
		end_same_lines(encoder);
	encoder->previous->expected = template;
	encoder->previous = template;
}

void delta_encode(struct delta *delta, const char *text, struct strbuf streams[NR_STREAMS])
{
	struct bucket buckets[NR_BUCKETS];
	u64 numbers[PATTERN_NUMBERS];
	struct encoder encoder = {
		.delta = delta,
		.streams = streams,
		.previous = &delta->start,
		.figures = { numbers, buckets },
	};

	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		encode_line(&encoder, text, end - text);
	end_same_lines(&encoder);
	strbuf_release(&encoder.line);
	strbuf_release(&encoder.pattern);
}
