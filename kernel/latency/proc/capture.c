// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "../blame/ledger.h"
#include "../core/keyed.h"
#include "../core/parts.h"
#include "../core/program_rows.h"
#include "../core/sites.h"
#include "../core/table.h"
#include "../host/build.h"
#include "capture.h"

/* What captures of each content have taken of late, so that the next one usually fits. */
static size_t usual_size[TSTAT_NR_CONTENTS];

struct parts_copy {
	struct tstat_capture *capture;
	struct tstat_items parts;
};

/* Once this has failed, it goes on failing, and the capture is made again. */
static void *take_room(struct tstat_capture *capture, size_t size)
{
	void *room = (void *)capture->room + capture->used;

	size = ALIGN(size, sizeof(*capture->room));
	capture->full |= size > capture->size - capture->used;
	if (capture->full)
		return NULL;
	capture->used += size;
	return room;
}

static void *add_item(struct tstat_capture *capture, struct tstat_items *items, size_t size)
{
	struct tstat_item *item = take_room(capture, size);

	if (!item)
		return NULL;
	memset(item, 0, size);
	item->next = items->first;
	items->first = item;
	items->count++;
	return item;
}

static const char *copy_text(struct tstat_capture *capture, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;
	char *room = text ? take_room(capture, size) : NULL;

	return room ? memcpy(room, text, size) : NULL;
}

/* Moves what has been summed up into the capture. */
static struct latency_packed *pack_sum(struct tstat_capture *capture)
{
	struct latency_packed *packed = take_room(capture, latency_packed_size(&capture->sum));

	if (packed)
		latency_summary_pack(packed, &capture->sum);
	latency_summary_clear(&capture->sum);
	return packed;
}

/* Returns where the reader's events of @row are, or NULL, and sets its @settings. */
static struct code_tag_row *as_watched(const struct tstat_capture *capture,
				       struct code_tag_row *row, u32 *settings)
{
	const u32 threshold = TSTAT_SLOT_MASK(TSTAT_THRESHOLD);
	struct tstat_shadow *shadow;
	bool own_tally;
	u32 own;

	*settings = row->settings;
	if (!capture->watcher || !(*settings & TSTAT_SHADOWED))
		return row;
	own = tstat_settings_for(row, capture->watcher, &own_tally);
	*settings = own_tally ? own : (*settings & ~threshold) | (own & threshold);
	if (!own_tally)
		return row;
	shadow = tstat_shadow_find(row, capture->watcher);
	return shadow ? &shadow->row : NULL;
}

static struct tstat_row_copy *copy_row(struct tstat_capture *capture, struct code_tag_row *row)
{
	struct tstat_row_copy *copy = add_item(capture, &capture->items, sizeof(*copy));
	struct tstat_callsite callsite;
	struct seq_buf scratch;
	void *room;

	if (!copy)
		return NULL;
	if (tstat_row_is_keyed(row))
		tstat_keyed_keep_name(row, NULL);
	scratch = tstat_locked_scratch();
	tstat_row_describe(row, &callsite, &scratch);
	room = take_room(capture, tstat_callsite_size(&callsite));
	if (room)
		copy->callsite = tstat_callsite_copy(room, &callsite);
	copy->id = row->id;
	copy->since = (as_watched(capture, row, &copy->settings) ?: row)->since;
	cond_resched();
	return copy;
}

static void copy_site(struct code_tag_row *row, void *capture)
{
	copy_row(capture, row);
}

static void copy_programs_tag(struct code_tag_row *row, void *capture)
{
	if (container_of(row, struct tstat_program_row, row)->callsite.fields[TSTAT_FILE])
		copy_row(capture, row);
}

static void sum_part(struct tstat_part *part, void *sum)
{
	latency_summary_add_tally(sum, &part->tally);
}

static void copy_part(struct tstat_part *part, void *arg)
{
	struct parts_copy *to = arg;
	struct tstat_part_copy *copy = add_item(to->capture, &to->parts, sizeof(*copy));

	if (!copy)
		return;
	copy->id = part->key.id;
	copy->born = part->by == TSTAT_BY_TASK ? part->key.name.words[0] : 0;
	copy->since = part->since;
	copy->tgid = part->tgid;
	/* The task may be changing its name. */
	data_race(memcpy(copy->comm, part->comm, TASK_COMM_LEN));
	copy->label = copy_text(to->capture,
				part->by == TSTAT_BY_COMM ? part->key.name.text : part->label);
	sum_part(part, &to->capture->sum);
	copy->tally = pack_sum(to->capture);
}

/* Returns where the reader's events of @row are, or NULL if there are none. */
static struct code_tag_row *events_of(const struct tstat_capture *capture, struct code_tag_row *row)
{
	u32 settings;
	struct code_tag_row *events = as_watched(capture, row, &settings);

	if (!events || (!READ_ONCE(events->tally.store) &&
			!atomic64_read(&events->tally.unbucketed) && !READ_ONCE(events->parts)))
		return NULL;
	return events;
}

static struct code_tag_row *shares_of(struct code_tag_row *row, struct code_tag_row *events)
{
	struct tstat_shadow *shadow = events == row ? tstat_shadow_find(row, TSTAT_SHARES) : NULL;

	return shadow ? &shadow->row : NULL;
}

/* Each tally is read once, so the parts add up to the row even under load. */
static void copy_if_used(struct code_tag_row *row, void *arg)
{
	struct tstat_capture *capture = arg;
	struct parts_copy parts = { capture };
	struct parts_copy shares = { capture };
	struct code_tag_row *events = events_of(capture, row), *shadow;
	struct tstat_row_copy *copy = events ? copy_row(capture, row) : NULL;

	if (!copy)
		return;

	if (capture->content != TSTAT_CAPTURE_ROWS) {
		/* First, so that they hold no event that the parts lack. */
		shadow = shares_of(row, events);
		if (shadow)
			tstat_visit_parts(shadow, copy_part, &shares);
		tstat_visit_parts(events, copy_part, &parts);
	} else {
		tstat_visit_parts(events, sum_part, &capture->sum);
	}
	latency_summary_add_tally(&capture->sum, &events->tally);
	copy->tally = pack_sum(capture);
	copy->parts = parts.parts;
	copy->shares = shares.parts;
}

static void count_if_used(struct code_tag_row *row, void *arg)
{
	struct tstat_capture *capture = arg;

	capture->nr_used += !!events_of(capture, row);
}

static void mark_if_used(struct code_tag_row *row, void *arg)
{
	struct tstat_capture *capture = arg;
	struct code_tag_row *events = events_of(capture, row);

	if (events)
		capture->full |= !tstat_marks_add(capture->marks, capture->before, row, events,
						  shares_of(row, events));
}

/* A row that has come since the marks were made is left for the next time. */
static void copy_if_changed(struct code_tag_row *row, void *arg)
{
	struct tstat_capture *capture = arg;

	if (tstat_mark_of(capture->marks, row->id)->changed)
		copy_if_used(row, capture);
}

static void copy_changes(struct tstat_capture *capture)
{
	void *room;

	tstat_visit_rows(count_if_used, capture);
	room = take_room(capture, tstat_marks_size_for(capture->nr_used));
	if (!room)
		return;
	capture->marks = tstat_marks_begin(room, capture->nr_used, capture->before,
					   capture->rules.generation, capture->watcher);
	tstat_visit_rows(mark_if_used, capture);
	room = take_room(capture,
			 tstat_marks_size_for(capture->marks->count + capture->before->count));
	if (!room)
		return;
	tstat_marks_compare(capture->marks, capture->before, room);
	tstat_visit_rows(copy_if_changed, capture);
}

static void copy_outlier(const struct tstat_outlier_text *outlier, void *arg)
{
	struct tstat_capture *capture = arg;
	struct tstat_outlier_copy *copy = add_item(capture, &capture->items, sizeof(*copy));

	if (!copy)
		return;
	copy->outlier = *outlier;
	copy->outlier.text = copy_text(capture, outlier->text);
}

static void copy_ledger(struct tstat_capture *capture)
{
	capture->text = tstat_text_in((char *)capture->room, capture->size);
	tstat_put_ledger(&capture->text);
	capture->full = seq_buf_has_overflowed(&capture->text);
	capture->used = seq_buf_used(&capture->text);
}

static void fill(struct tstat_request *request)
{
	struct tstat_capture *capture = container_of(request, struct tstat_capture, request);
	struct tstat_kind *kind;
	struct tstat_rule *rule;
	unsigned int i;

	capture->rules = *tstat_rules_in_force();
	tstat_rules_get(&capture->rules);
	for_each_rule(rule, i, &capture->rules)
		if (rule->slot)
			capture->slots[rule->slot] = rule;
	capture->watcher = tstat_watcher_of(&capture->rules, &capture->reader);
	for_each_kind(kind)
		as_watched(capture, &kind->other, &capture->kinds[kind->index]);
	capture->boot_id = tstat_boot_id();
	capture->now = ktime_get_ns();

	switch (capture->content) {
	case TSTAT_CAPTURE_CHANGES:
		copy_changes(capture);
		break;
	case TSTAT_CAPTURE_SITES:
		tstat_visit_sites(copy_site, capture);
		tstat_visit_program_rows(copy_programs_tag, capture);
		break;
	case TSTAT_CAPTURE_OUTLIERS:
		tstat_visit_outliers(copy_outlier, capture);
		break;
	case TSTAT_CAPTURE_LEDGER:
		copy_ledger(capture);
		break;
	default:
		tstat_visit_rows(copy_if_used, capture);
	}
}

static void free_capture(struct tstat_request *request)
{
	struct tstat_capture *capture = container_of(request, struct tstat_capture, request);

	tstat_rules_put(&capture->rules);
	kvfree(capture);
}

/* Takes an error too. */
void tstat_capture_put(struct tstat_capture *capture)
{
	if (!IS_ERR(capture))
		tstat_request_put(&capture->request);
}

static struct tstat_capture *take_capture(enum tstat_content content,
					  const struct tstat_marks *before)
{
	size_t given = before ? tstat_marks_size(before) : 0;
	size_t size = max(READ_ONCE(usual_size[content]) / 4 * 5, given) + SZ_16K;
	struct tstat_capture *capture;
	int err;

	for (;; size *= 2) {
		capture = kvmalloc(sizeof(*capture) + size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!capture)
			return ERR_PTR(-ENOMEM);
		memset(capture, 0, sizeof(*capture));
		capture->content = content;
		capture->size = size;
		/* A copy, since the worker may outlive a reader that is killed. */
		if (before)
			capture->before = memcpy(take_room(capture, given), before, given);
		tstat_reader_is_current(&capture->reader);
		tstat_request_init(&capture->request, fill, free_capture);

		err = tstat_request_run(&capture->request);
		if (!err && !capture->full)
			break;
		tstat_capture_put(capture);
		if (err)
			return ERR_PTR(err);
	}
	tstat_note_size(&usual_size[content], capture->used);
	return capture;
}

/* Both return -ENOMEM, or -EINTR if the caller is being killed. */
struct tstat_capture *tstat_capture(enum tstat_content content)
{
	return take_capture(content, NULL);
}

struct tstat_capture *tstat_capture_changes(const struct tstat_marks *before)
{
	return take_capture(TSTAT_CAPTURE_CHANGES, before);
}

void *tstat_items_sort(const struct tstat_items *items, cmp_func_t compare)
{
	struct tstat_item **array, *item;
	size_t i = 0;

	array = kvmalloc_array(items->count, sizeof(*array), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!array)
		return NULL;
	for (item = items->first; item; item = item->next)
		array[i++] = item;
	sort(array, items->count, sizeof(*array), compare, NULL);
	return array;
}
