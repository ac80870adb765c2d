// SPDX-License-Identifier: GPL-2.0
#include "model/interval.h"
#include "model/shares.h"
#include "prometheus/series.h"
#include "util/text.h"

#define RETIRED_LIMIT 2000

enum extra_label { LABEL_LINE, LABEL_STACK, LABEL_TASK, LABEL_CPU, NR_EXTRA_LABELS };

static const char *const extra_names[NR_EXTRA_LABELS] = { "line", "stack", "task", "cpu" };

struct row_list {
	const struct row **rows;
	size_t count;
};

struct collector {
	const struct series_options *options;
	const struct view *view;
	const struct series_state *state;	/* NULL unless this export goes on from it */
	struct series_set *set;
	struct row_list totals, changes;
	struct snapshot change, shares;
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

/* An iwait row mixes the events that are held up with those that are not. */
static const char *held_of(const struct row *row)
{
	return kind_is_sleep(row->at.kind) ? row->at.held : NULL;
}

/* A row without a file goes by its innermost symbol, less what changes with each build. */
static struct callsite stable_callsite(struct arena *arena, const struct callsite *at)
{
	struct callsite stable = *at;
	const char *stack = at->site;
	struct frame frame;

	if (callsite_program(at)) {
		stable.file = at->site;
	} else if (!callsite_has_symbols(at)) {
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
	put_label_if(labels, "op", at.op);
	put_label_if(labels, "uid", kind_is_request(at.kind) ? format_count(at.uid).text : NULL);
	put_label_if(labels, "held", held_of(row));
	put_label_if(labels, "blame", part_label(row, part, "blame"));
	if (extra & BIT(LABEL_LINE))
		put_label(labels, "line", row->at.file ? format_count(at.line).text : NULL);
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
	/* A reset may take a share out of any sum, so without a state it starts new series. */
	if (nr_resets && !collector->options->state)
		put_label(labels, "resets", format_count(nr_resets).text);
}

struct series *series_get(struct series_set *set, const char *labels)
{
	struct series *series;

	if (map_get_or_add(&set->by_labels, labels, strlen(labels), &set->arena, series)) {
		series->labels = arena_strdup(&set->arena, labels);
		*arena_push(&set->arena, set->series, set->count) = series;
	}
	return series;
}

const struct series *series_find(const struct series_set *set, const char *labels)
{
	return map_get(&set->by_labels, labels, strlen(labels));
}

void series_release(struct series_set *set)
{
	budget_release(&set->budget);
	map_release(&set->by_labels);
	arena_release(&set->arena);
}

static void add_tally(struct series_sums *sums, const struct tally *tally)
{
	sums->count = add_sat(sums->count, tally->count);
	sums->total_ns = add_sat(sums->total_ns, tally->total);
	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		u64 bound = sub_sat(bucket_octave(tally->buckets[i].index) + 1, FIRST_POWER);

		if (bound < NR_BOUNDS)
			sums->in_octave[bound] = add_sat(sums->in_octave[bound],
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

static void list_row(struct collector *collector, struct row_list *list, const struct row *row)
{
	const struct series_options *options = collector->options;

	if (!options->task_names && !(options->labels & BIT(LABEL_TASK)))
		row = row_without_names(&collector->arena, row);
	*arena_push(&collector->arena, list->rows, list->count) = row;
}

/* A sum of totals falls when one of them is reset or evicted. A sum of changes cannot. */
static void list_changes(struct collector *collector)
{
	const struct snapshot *before = &collector->state->snap;
	struct snapshot *change = &collector->change;
	const struct view *view = collector->view;

	interval_add(change, before, view->snap, NULL);
	shares_of_interval(change, &collector->shares, before, view->snap);
	for (size_t i = 0; i < change->nr_rows; i++)
		if (view_matches(view, &change->rows[i]->at))
			list_row(collector, &collector->changes, change->rows[i]);
}

static const struct series *known_before(const struct collector *collector, const char *labels)
{
	const struct series_state *state = collector->state;

	return state ? series_find(&state->set, labels) : NULL;
}

static struct candidate *nominate(struct collector *collector, const struct row *row,
				  const struct row *part)
{
	struct candidate *candidate;
	const struct series *before;

	make_labels(collector, row, part);
	candidate = budget_get(&collector->set->budget, collector->labels.data);
	before = known_before(collector, candidate->labels);
	candidate->kind = row->at.kind;
	candidate->is_idle = kind_is_idle(row->at.kind) && !held_of(row);
	candidate->has_place = before && !before->retired;
	return candidate;
}

static void weigh(struct candidate *candidate, const struct row *figures, bool is_change)
{
	u64 *ns = is_change ? &candidate->change_ns : &candidate->total_ns;

	*ns = add_sat(*ns, figures->tally.total);
	if (!is_change)
		candidate->since_ns = min_u64(candidate->since_ns, figures->since_ns);
}

static void nominate_rows(struct collector *collector, const struct row_list *list, bool is_change)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct row *row = list->rows[i];
		struct candidate *whole = nominate(collector, row, rest_of(row));

		weigh(whole, row, is_change);
		for (size_t j = 0; j < row->nr_parts; j++) {
			struct candidate *part = nominate(collector, row, row->parts[j]);

			if (part == whole)
				continue;
			part->is_part = true;
			weigh(part, row->parts[j], is_change);
		}
	}
}

/* Without a state the oldest win, since "other" would fall when a histogram grew out of it. */
static void admit(struct collector *collector)
{
	const struct series_state *state = collector->state;
	struct series_set *set = collector->set;

	nominate_rows(collector, &collector->totals, false);
	nominate_rows(collector, &collector->changes, true);
	budget_weigh(&set->budget, state ? &state->set.budget : NULL,
		     collector->view->snap->now_ns - (state ? state->snap.now_ns : 0));
	set->nr_folded = budget_admit(&set->budget, collector->options->limit,
				      collector->options->state);
}

static bool is_admitted(struct collector *collector, const struct row *row, const struct row *part)
{
	const struct candidate *candidate;

	make_labels(collector, row, part);
	candidate = budget_find(&collector->set->budget, collector->labels.data);
	return candidate && candidate->admitted;
}

/* A part's own histogram, or else its row's "other", or else its kind's. */
static struct series *place_of(struct collector *collector, const struct row *row,
			       const struct row *part)
{
	const struct row kind = {
		.at.kind = row->at.kind,
		.at.site = "other",
		.at.held = held_of(row) ? "other" : NULL,
		.at.uid = row->at.uid,
	};

	if (!is_admitted(collector, row, part) && !is_admitted(collector, row, rest_of(row)))
		make_labels(collector, &kind, &kind);
	return series_get(collector->set, collector->labels.data);
}

static void continue_row(struct collector *collector, const struct row *row)
{
	for (size_t i = 0; i < nr_pieces(row); i++) {
		struct series *series = place_of(collector, row, piece(row, i));
		const struct series *before = known_before(collector, series->labels);

		if (before) {
			series->sums = before->sums;
			series->continued = true;
		}
	}
}

/* Takes up the figures that were printed last, unless all rows of a histogram were reset. */
static void continue_series(struct collector *collector)
{
	const struct snapshot *before = &collector->state->snap;
	bool any_reset = before->nr_resets != collector->view->snap->nr_resets;
	struct map lasting = {};

	for (size_t i = 0; i < before->nr_rows; i++) {
		const u64 identity[] = { before->rows[i]->id, before->rows[i]->gen };

		*map_slot(&lasting, identity, sizeof(identity)) = before->rows[i];
	}
	for (size_t i = 0; i < collector->totals.count; i++) {
		const struct row *row = collector->totals.rows[i];
		const u64 identity[] = { row->id, row->gen };

		if (!any_reset || map_get(&lasting, identity, sizeof(identity)))
			continue_row(collector, row);
	}
	/* An interval can have a rest that the totals lack. */
	for (size_t i = 0; !any_reset && i < collector->changes.count; i++)
		continue_row(collector, collector->changes.rows[i]);
	map_release(&lasting);
}

static void add_rows(struct collector *collector, const struct row_list *list, bool is_change)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct row *row = list->rows[i];

		for (size_t j = 0; j < nr_pieces(row); j++) {
			struct series *series = place_of(collector, row, piece(row, j));

			if (is_change ? !series->from_totals : !series->continued) {
				add_tally(&series->sums, &piece(row, j)->tally);
				series->from_totals = !is_change;
			}
		}
	}
}

/* A series that comes back must neither fall nor jump, so the latest to go are kept. */
static void retire_series(struct series_set *set, const struct series_set *before)
{
	size_t limit = set->count + RETIRED_LIMIT;

	for (size_t i = 0; i < before->count && set->count < limit; i++) {
		struct series *series;

		if (series_find(set, before->series[i]->labels))
			continue;
		series = series_get(set, before->series[i]->labels);
		series->sums = before->series[i]->sums;
		series->retired = true;
	}
}

const struct series_state *series_state_for(const struct snapshot *snap,
					    const struct series_options *options)
{
	const struct series_state *state = options->state;

	return state && state->snap.boot_id && streq(state->snap.boot_id, snap->boot_id) &&
	       state->snap.now_ns <= snap->now_ns ? state : NULL;
}

static int compare_series(const void *a, const void *b)
{
	return strcmp((*(struct series *const *)a)->labels, (*(struct series *const *)b)->labels);
}

void series_finish(struct series_set *set, const struct series_set *before)
{
	sort(set->series, set->count, sizeof(struct series *), compare_series);
	if (before)
		retire_series(set, before);
}

void series_collect(struct series_set *set, const struct view *view,
		    const struct series_options *options)
{
	struct collector collector = { .options = options, .view = view, .set = set };

	collector.state = series_state_for(view->snap, options);
	for (size_t i = 0; i < view->count; i++)
		list_row(&collector, &collector.totals, view->entries[i].row);
	if (collector.state)
		list_changes(&collector);
	admit(&collector);
	if (collector.state)
		continue_series(&collector);
	add_rows(&collector, &collector.totals, false);
	add_rows(&collector, &collector.changes, true);
	series_finish(set, collector.state ? &collector.state->set : NULL);
	snapshot_release(&collector.change);
	snapshot_release(&collector.shares);
	arena_release(&collector.arena);
	strbuf_release(&collector.labels);
}
