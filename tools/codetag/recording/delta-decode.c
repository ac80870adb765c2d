// SPDX-License-Identifier: GPL-2.0
#include "proc/parse.h"
#include "recording/delta-decode.h"

struct decoder {
	struct delta *delta;
	struct cursor *streams;
	const struct line_sink *sink;
	struct template *previous;
	struct strbuf line;
};

static int fail_to_decode(void)
{
	return fail("its changes make no sense");
}

static void take_number_change(struct decoder *decoder, struct template *template, unsigned int nr)
{
	unsigned int tag = take_fixed(&decoder->streams[STREAM_TAGS], 1);
	u64 base = delta_base(template, nr, tag >> TAG_BASE_SHIFT), distance = tag % TAG_NEGATIVE;

	if (distance >= TAG_SMALL)
		distance = take_fixed(&decoder->streams[STREAM_DIGITS], distance - TAG_SMALL + 1);
	delta_set_number(template, nr, tag & TAG_NEGATIVE ? base - distance : base + distance);
}

static int take_bucket_changes(struct decoder *decoder, struct template *template, bool restart)
{
	const struct figures *old = &template->figures;
	unsigned int j = restart ? old->nr_buckets : 0, count = 0, place = 0;
	struct bucket merged[NR_BUCKETS];
	u64 distance;

	while ((distance = take_varint(&decoder->streams[STREAM_PLACES]))) {
		struct bucket bucket = { .count = take_varint(&decoder->streams[STREAM_COUNTS]) };

		if (distance > NR_BUCKETS - place)
			return fail_to_decode();
		place += distance;
		bucket.index = place - 1;
		while (j < old->nr_buckets && old->buckets[j].index < bucket.index)
			merged[count++] = old->buckets[j++];
		if (j < old->nr_buckets && old->buckets[j].index == bucket.index)
			bucket.count += old->buckets[j++].count;
		merged[count++] = bucket;
	}
	while (j < old->nr_buckets)
		merged[count++] = old->buckets[j++];
	delta_set_buckets(decoder->delta, template, merged, count);
	return 0;
}

static int hand_on(struct decoder *decoder, struct template *template)
{
	const struct line_sink *sink = decoder->sink;
	struct strbuf *line = &decoder->line;
	int ret = template->taken && sink->take_again ?
		  sink->take_again(sink->context, template->index) : 1;

	if (ret <= 0)
		return ret;
	template->taken = true;
	strbuf_reset(line);
	pattern_join(line, template->pattern, &template->figures);
	return sink->take(sink->context, template->index, line->data, line->len);
}

static int decode_line(struct decoder *decoder, struct template *template, u64 mask)
{
	u64 numbers = mask >> MASK_NUMBERS_SHIFT;

	if (!template || numbers >> template->figures.nr_numbers ||
	    decoder->delta->bytes > SNAPSHOT_LIMIT)
		return fail_to_decode();
	for (; numbers; numbers &= numbers - 1)
		take_number_change(decoder, template, __builtin_ctzll(numbers));
	if ((mask & BUCKETS_GROW) && take_bucket_changes(decoder, template, mask & BUCKETS_RESTART))
		return -1;
	decoder->previous->expected = template;
	decoder->previous = template;
	if (mask)
		template->taken = false;
	return decoder->sink ? hand_on(decoder, template) : 0;
}

static struct template *take_template(struct decoder *decoder, enum delta_step step, u64 value)
{
	struct delta *delta = decoder->delta;
	const char *pattern;

	if (step == STEP_KNOWN)
		return value < delta->nr_templates ? delta->templates[value] : NULL;
	pattern = value && value <= LINE_LIMIT ?
		  take_bytes(&decoder->streams[STREAM_PATTERNS], value) : NULL;
	return pattern ? delta_add_template(delta, pattern, value) : NULL;
}

static int decode_step(struct decoder *decoder)
{
	struct cursor *steps = &decoder->streams[STREAM_STEPS];
	u64 value = take_varint(steps);
	enum delta_step step = value % BIT(STEP_BITS);

	value >>= STEP_BITS;
	if (step == STEP_EXPECTED)
		return decode_line(decoder, decoder->previous->expected, value);
	if (step != STEP_SAME)
		return decode_line(decoder, take_template(decoder, step, value),
				   take_varint(steps));
	if (value > decoder->delta->nr_templates)
		return fail_to_decode();
	while (value--)
		if (decode_line(decoder, decoder->previous->expected, 0))
			return -1;
	return 0;
}

int delta_decode(struct delta *delta, struct cursor streams[NR_STREAMS],
		 const struct line_sink *sink)
{
	struct decoder decoder = { delta, streams, sink, &delta->start };
	int ret = 0;

	while (!ret && streams[STREAM_STEPS].left)
		ret = decode_step(&decoder);
	for (int i = 0; i < NR_STREAMS && !ret; i++)
		if (streams[i].left || streams[i].overrun)
			ret = fail_to_decode();
	strbuf_release(&decoder.line);
	return ret;
}
