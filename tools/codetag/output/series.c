// SPDX-License-Identifier: GPL-2.0
#include "model/interval.h"
#include "output/series.h"
#include "util/text.h"

enum extra_label { LABEL_LINE, LABEL_STACK, LABEL_TASK, LABEL_CPU, NR_EXTRA_LABELS };

static const char *const extra_names[NR_EXTRA_LABELS] = { "line", "stack", "task", "cpu" };

/* A histogram that asks for a place within the limit. */
struct candidate {
	const char *labels;
	u64 weight, since_ns;
	bool is_idle, is_part, admitted;
};

struct collector {
	const struct series_options *options;
	const struct view *view;
	struct series_set *set;
	struct candidate **candidates;
	size_t nr_candidates;
	struct map by_labels;
	struct arena arena;
	struct strbuf labels;
};

static const struct row other_part = { .key = "other" };

int series_parse_labels(const struct word_list *words, unsigned int *labels)
{
	*labels = 0;
	for (size_t i = 0; i < words->count; i++) {
		int label = 0;

		while (label < NR_EXTRA_LABELS && !streq(words->words[i], extra_names[label]))
			label++;
		if (label == NR_EXTRA_LABELS)
			return fail("'%s' is not a label; expected line, stack, task or cpu",
				    words->words[i]);
		*labels |= BIT(label);
	}
	return 0;
}

void put_label(struct strbuf *out, const char *name, const char *text)
{
	struct strbuf value = {};

	text_decode(&value, or_empty(text), DECODE_PRINTABLE);
	strbuf_printf(out, "%s%s=\"", out->len ? "," : "", name);
	for (size_t i = 0; i < value.len; i++) {
		if (value.data[i] == '"' || value.data[i] == '\\')
			strbuf_putc(out, '\\');
		strbuf_putc(out, value.data[i]);
	}
	strbuf_putc(out, '"');
	strbuf_release(&value);
}

/* A row without a file goes by its innermost symbol, less what changes with each build. */
static struct callsite stable_callsite(struct arena *arena, const struct callsite *at)
{
	struct callsite stable = *at;
	const char *stack = at->site;
	struct frame frame;

	if (!callsite_has_symbols(at)) {
		stable.name = at->name ?: after_prefix(or_empty(at->site), "name:") ?: at->site;
	} else if (next_frame(&stack, &frame)) {
		stable.func = arena_strndup(arena, frame.symbol, frame_source_name_len(&frame));
		if (frame.module)
			stable.module = arena_strndup(arena, frame.module, frame.module_len);
	}
	return stable;
}

/* What follows "@prefix" in the key of a part, or "other" for the rest of such a split. */
static const char *part_label(const struct row *row, const struct row *part, const char *prefix)
{
	const char *rest = after_prefix(or_empty(part->key), prefix);

	if (rest && *rest == ':')
		return rest + 1;
	return part->key && after_prefix(or_empty(row->split), prefix) ? "other" : NULL;
}

static void put_label_if(struct strbuf *out, const char *name, const char *text)
{
	if (text)
		put_label(out, name, text);
}

static void make_labels(struct collector *collector, const struct row *row, const struct row *part)
{
	const struct callsite at = stable_callsite(&collector->arena, &row->at);
	u64 nr_resets = collector->view->snap->nr_resets;
	unsigned int extra = collector->options->labels;
	struct strbuf *labels = &collector->labels;

	strbuf_reset(labels);
	put_label(labels, "kind", at.kind);
	put_label(labels, "module", at.module);
	put_label(labels, "file", at.file);
	put_label(labels, "func", at.func);
	put_label(labels, "name", at.name);
	put_label(labels, "cgroup", part_label(row, part, "cgroup"));
	put_label_if(labels, "type", at.type);
	put_label_if(labels, "blame", part_label(row, part, "blame"));
	if (extra & BIT(LABEL_LINE))
		put_label(labels, "line", at.file ? format_count(at.line).text : NULL);
	if (extra & BIT(LABEL_STACK)) {
		put_label(labels, "stack", callsite_has_symbols(&at) ? at.site : NULL);
		put_label_if(labels, "via", at.via);
	}
	if (extra & BIT(LABEL_TASK)) {
		put_label(labels, "task", part->comm ?: part_label(row, part, "comm"));
		put_label(labels, "pid", part_label(row, part, "task"));
	}
	if (extra & BIT(LABEL_CPU))
		put_label(labels, "cpu", part_label(row, part, "cpu"));
	/* A reset may take a share out of any sum, so without a history it starts new series. */
	if (nr_resets && !collector->options->history)
		put_label(labels, "resets", format_count(nr_resets).text);
}

struct series *series_get(struct series_set *set, const char *labels)
{
	void **slot = map_slot(&set->by_labels, labels, strlen(labels));
	struct series *series = *slot;

	if (!series) {
		series = arena_alloc(&set->arena, sizeof(*series));
		series->labels = arena_strdup(&set->arena, labels);
		set->series = arena_grow(&set->arena, set->series, set->count,
					 sizeof(struct series *));
		set->series[set->count++] = series;
		*slot = series;
	}
	return series;
}

void series_release(struct series_set *set)
{
	map_release(&set->by_labels);
	arena_release(&set->arena);
}

static void add_tally(struct series *series, const struct tally *tally)
{
	series->count = add_sat(series->count, tally->count);
	series->total_ns = add_sat(series->total_ns, tally->total);
	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		u64 bound = sub_sat(bucket_octave(tally->buckets[i].index) + 1, FIRST_POWER);

		if (bound < NR_BOUNDS)
			series->in_octave[bound] = add_sat(series->in_octave[bound],
							   tally->buckets[i].count);
	}
}

/* A row is its parts if it has any. */
static size_t nr_pieces(const struct row *row)
{
	return max_u64(row->nr_parts, 1);
}

static const struct row *piece(const struct row *row, size_t index)
{
	return row->nr_parts ? row->parts[index] : row;
}

/* Where the parts go that have no histogram of their own. */
static const struct row *rest_of(const struct row *row)
{
	return row->nr_parts ? &other_part : row;
}

static struct candidate *nominate(struct collector *collector, const struct row *row,
				  const struct row *part, const struct row *figures)
{
	struct candidate *candidate;
	void **slot;

	make_labels(collector, row, part);
	slot = map_slot(&collector->by_labels, collector->labels.data, collector->labels.len);
	candidate = *slot;
	if (!candidate) {
		candidate = arena_alloc(&collector->arena, sizeof(*candidate));
		candidate->labels = arena_strdup(&collector->arena, collector->labels.data);
		candidate->since_ns = figures->since_ns;
		candidate->is_idle = kind_is_idle(row->at.kind);
		collector->candidates = arena_grow(&collector->arena, collector->candidates,
						   collector->nr_candidates,
						   sizeof(struct candidate *));
		collector->candidates[collector->nr_candidates++] = candidate;
		*slot = candidate;
	}
	candidate->weight = add_sat(candidate->weight, figures->tally.total);
	candidate->since_ns = min_u64(candidate->since_ns, figures->since_ns);
	return candidate;
}

static void nominate_row(struct collector *collector, const struct row *row)
{
	const struct candidate *whole = nominate(collector, row, rest_of(row), row);

	for (size_t i = 0; i < row->nr_parts; i++) {
		struct candidate *part = nominate(collector, row, row->parts[i], row->parts[i]);

		part->is_part = part != whole;
	}
}

static const struct series *printed_before(const struct collector *collector, const char *labels)
{
	const struct series_history *history = collector->options->history;

	return history ? map_get(&history->set.by_labels, labels, strlen(labels)) : NULL;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return a->is_idle - b->is_idle ?: a->is_part - b->is_part ?:
	       compare_u64(b->weight, a->weight) ?: strcmp(a->labels, b->labels);
}

/*
 * Rows come before parts, and idle tasks, whose totals dwarf all others, last.
 * With a history the largest win, and one that has a place counts double, so
 * that places seldom change hands. Without, the oldest win, since "other" would
 * fall when a histogram grew out of it.
 */
static void admit(struct collector *collector)
{
	u64 room = collector->options->limit;

	for (size_t i = 0; i < collector->nr_candidates; i++) {
		struct candidate *candidate = collector->candidates[i];

		if (!collector->options->history)
			candidate->weight = U64_MAX - candidate->since_ns;
		else if (printed_before(collector, candidate->labels))
			candidate->weight = add_sat(candidate->weight, candidate->weight);
	}
	sort(collector->candidates, collector->nr_candidates, sizeof(struct candidate *),
	     compare_candidates);
	for (size_t i = 0; i < min_u64(room, collector->nr_candidates); i++)
		collector->candidates[i]->admitted = true;
	collector->set->nr_folded = sub_sat(collector->nr_candidates, room);
}

static bool is_admitted(struct collector *collector, const struct row *row, const struct row *part)
{
	const struct candidate *candidate;

	make_labels(collector, row, part);
	candidate = map_get(&collector->by_labels, collector->labels.data, collector->labels.len);
	return candidate && candidate->admitted;
}

/* A part's own histogram, or else its row's "other", or else its kind's. */
static struct series *place_of(struct collector *collector, const struct row *row,
			       const struct row *part)
{
	const struct row kind = { .at.kind = row->at.kind, .at.site = "other" };

	if (!is_admitted(collector, row, part) && !is_admitted(collector, row, rest_of(row)))
		make_labels(collector, &kind, &kind);
	return series_get(collector->set, collector->labels.data);
}

/* Takes up the figures that were printed before, unless all rows of a histogram began anew. */
static void continue_series(struct collector *collector)
{
	const struct snapshot *before = &collector->options->history->snap;
	struct map lasting = {};

	for (size_t i = 0; i < before->nr_rows; i++) {
		const u64 identity[] = { before->rows[i]->id, before->rows[i]->gen };

		*map_slot(&lasting, identity, sizeof(identity)) = before->rows[i];
	}
	for (size_t i = 0; i < collector->view->count; i++) {
		const struct row *row = collector->view->entries[i].row;
		const u64 identity[] = { row->id, row->gen };

		if (!map_get(&lasting, identity, sizeof(identity)))
			continue;
		for (size_t j = 0; j < nr_pieces(row); j++) {
			struct series *series = place_of(collector, row, piece(row, j));
			const struct series *printed = printed_before(collector, series->labels);
			const char *labels = series->labels;

			if (printed) {
				*series = *printed;
				series->labels = labels;
				series->continued = true;
			}
		}
	}
	map_release(&lasting);
}

static void add_row(struct collector *collector, const struct row *row, bool is_change)
{
	for (size_t i = 0; i < nr_pieces(row); i++) {
		struct series *series = place_of(collector, row, piece(row, i));

		if (series->continued == is_change)
			add_tally(series, &piece(row, i)->tally);
	}
}

/* A sum of totals falls when one of them is reset or evicted. A sum of changes cannot. */
static void add_changes(struct collector *collector)
{
	const struct snapshot *before = &collector->options->history->snap;
	const struct view *view = collector->view;
	struct snapshot change = {};

	if (!before->boot_id || !streq(before->boot_id, view->snap->boot_id) ||
	    before->now_ns > view->snap->now_ns)
		return;
	continue_series(collector);
	interval_add(&change, before, view->snap, NULL);
	for (size_t i = 0; i < change.nr_rows; i++)
		if (view_matches(view, &change.rows[i]->at))
			add_row(collector, change.rows[i], true);
	snapshot_release(&change);
}

static int compare_series(const void *a, const void *b)
{
	return strcmp((*(struct series *const *)a)->labels, (*(struct series *const *)b)->labels);
}

void series_collect(struct series_set *set, const struct view *view,
		    const struct series_options *options)
{
	struct collector collector = { .options = options, .view = view, .set = set };

	for (size_t i = 0; i < view->count; i++)
		nominate_row(&collector, view->entries[i].row);
	admit(&collector);
	if (options->history)
		add_changes(&collector);
	for (size_t i = 0; i < view->count; i++)
		add_row(&collector, view->entries[i].row, false);
	sort(set->series, set->count, sizeof(struct series *), compare_series);
	map_release(&collector.by_labels);
	arena_release(&collector.arena);
	strbuf_release(&collector.labels);
}
