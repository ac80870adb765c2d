// SPDX-License-Identifier: GPL-2.0
#include "model/blame.h"
#include "model/interval.h"
#include "model/overwritten.h"
#include "output/culprits.h"
#include "output/disks.h"
#include "output/print.h"
#include "output/user-stacks.h"

#define BAR_WIDTH	36

void format_since(struct strbuf *out, const struct snapshot *snap)
{
	u64 start_ns = snapshot_start(snap);

	if (start_ns)
		strbuf_printf(out, "Since %s%s",
			      format_wall_second(snapshot_unix_ns(snap, start_ns)).text,
			      snap->nr_resets ? " or a later reset" : "");
	else
		strbuf_puts(out, "Since boot or reset");
}

void print_window(FILE *out, const struct snapshot *snap)
{
	struct label end = format_wall_second(snapshot_unix_ns(snap, snap->now_ns));
	struct strbuf since = {};

	format_since(&since, snap);
	if (snap->is_interval)
		fprintf(out, "# The %s up to %s.\n", format_duration(snap->duration_ns).text,
			end.text);
	else
		fprintf(out, "# %s, up to %s.\n", since.data, end.text);
	strbuf_release(&since);
	if (snap->around_command)
		fputs("# This is the whole machine while the command ran, not the command alone.\n",
		      out);
}

static void print_gap(FILE *out, const struct gap *gap)
{
	struct label from = format_wall_second(gap->from_unix_ns);
	struct label to = format_wall_second(gap->to_unix_ns);
	struct strbuf off = {};

	kinds_format(&off, gap->kinds_off, ", ");
	if (gap->type == GAP_CLOCK)
		fprintf(out,
			"# The clock leapt from %s to %s: it was set, or the machine slept.\n",
			from.text, to.text);
	else if (gap->type == GAP_UNKNOWN)
		fprintf(out, "# Gap from %s to %s: nothing is known of it.\n", from.text,
			to.text);
	else
		fprintf(out, "# Gap from %s to %s: no snapshots, %s%s.\n",
			from.text, to.text,
			off.len ? "and the sums lack the kinds that were off: " :
				  "but what the kernel counted is in the sums", strbuf_text(&off));
	strbuf_release(&off);
}

void print_recording_gaps(FILE *out, const struct gaps *gaps)
{
	for (u64 i = 0; i < min_u64(gaps->count, GAPS_KEPT); i++)
		print_gap(out, &gaps->first[i]);
	if (gaps->count > GAPS_KEPT)
		fprintf(out, "# The first %d of %llu gaps; a shorter window shows others.\n",
			GAPS_KEPT, gaps->count);
	if (gaps->nr_outliers_lost)
		fprintf(out, "# Lost: " OVERWRITTEN " %llu.\n", gaps->nr_outliers_lost);
}

/* Whether they are lost depends on whether anybody has recorded them. */
static void print_overwritten(FILE *out, const struct snapshot *live)
{
	u64 count = live->nr_outliers ? outliers_lost_after(live, 0) : 0;

	if (count)
		fprintf(out,
			"# The kernel no longer holds %llu older outlier%s; a recording may.\n",
			count, plural(count));
}

void print_losses(FILE *out, const struct snapshot *snap)
{
	u64 filtered = snapshot_counter(snap, "filtered");
	bool any_lost = false;

	if (snap->gaps)
		print_recording_gaps(out, snap->gaps);
	else
		print_overwritten(out, snap);
	if (snap->lines_remark)
		fprintf(out, "# %s\n", snap->lines_remark);
	if (snap->disabled)
		fputs("# The master switch is off; codetag enable turns it on.\n", out);
	if (filtered)
		fprintf(out, "# Filters left out %llu event%s.\n", filtered, plural(filtered));
	for (size_t i = 0; i < snap->nr_counters; i++) {
		const char *reason = after_prefix(snap->counters[i].name, "lost_");

		if (reason && snap->counters[i].value) {
			fprintf(out, "%s %s %llu", any_lost ? "," : "# Lost:", reason,
				snap->counters[i].value);
			any_lost = true;
		}
	}
	if (any_lost)
		fputs(".\n", out);
	if (snap->nr_restarts)
		fprintf(out,
			"# %llu row%s reset or unloaded, losing the events since the snapshot before.\n",
			snap->nr_restarts, snap->nr_restarts == 1 ? " was" : "s were");
	if (snap->nr_parts_merged)
		fprintf(out, "# Rows keep their %d largest parts; %llu smaller went into other.\n",
			PARTS_LIMIT, snap->nr_parts_merged);
	if (snap->nr_reboots)
		fprintf(out,
			"# The boot id changed %llu time%s; each new boot counts from its start.\n",
			snap->nr_reboots, plural(snap->nr_reboots));
}

void print_hidden_idle(FILE *out, size_t count)
{
	if (count)
		fprintf(out,
			"# Idle waits (iwait, isleep) are hidden: %zu. --all or a selector shows them.\n",
			count);
}

void print_more_parts(FILE *out, u64 shown, size_t count)
{
	if (shown < count)
		fprintf(out, "# The first %llu of %zu parts; --parts %zu shows all.\n", shown,
			count, count);
}

/* An empty table most often means that the kind was never on. */
static void print_no_rows(FILE *out, const struct view *view)
{
	u64 off = kinds_matching(or_empty(view->selector.values[SELECT_KIND])) & ~kinds_with_file();
	const char *kind = off ? kind_names[__builtin_ctzll(off)] : NULL;

	fprintf(out, "# No events%s.\n", selector_is_empty(&view->selector) ? "" : " match");
	if (kind && streq(kind, "call"))
		fputs("# call counts only probed functions: see --probe, or codetag probe.\n", out);
	else if (kind)
		fprintf(out, "# %s is off by default: see --enable, or codetag on kind %s.\n", kind,
			kind);
}

static void format_hang(struct strbuf *out, const struct pending *wait)
{
	struct label age = format_duration(wait->age_ns);

	if (pending_is_io(wait)) {
		format_requests(out, wait);
		strbuf_printf(out, ", in flight for %s", age.text);
		return;
	}
	strbuf_printf(out, "%s (pid %llu) has been waiting for %s in ", wait->comm, wait->pid,
		      wait->age_known ? age.text : "an unknown time");
	callsite_format(out, &wait->at);
	format_on(out, ", for ", wait->on, wait->disk);
}

/* A wait is an event only once it ends, so the worst stall of all is in no row. */
static void print_hangs(FILE *out, const struct view *view)
{
	const struct pending *oldest = NULL;
	struct strbuf hang = {};
	size_t count = 0;

	for (size_t i = 0; i < view->latest->nr_pending; i++) {
		const struct pending *wait = &view->latest->pending[i];

		if (!pending_is_held_up(wait) || !view_matches(view, &wait->at) ||
		    (wait->age_known ? wait->age_ns < HANG_NS : view->count))
			continue;
		count++;
		if (!oldest || wait->age_ns > oldest->age_ns)
			oldest = wait;
	}
	if (!oldest)
		return;
	format_hang(&hang, oldest);
	fprintf(out, "# STUCK: %s\n", hang.data);
	fprintf(out, "# %zu such wait%s not ended, which no row counts; see codetag pending.\n",
		count, count == 1 ? " has" : "s have");
	strbuf_release(&hang);
}

void print_remarks(FILE *out, const struct view *view, size_t shown)
{
	if (!view->count)
		print_no_rows(out, view);
	if (view->latest)
		print_hangs(out, view);
	if (shown < view->count)
		fprintf(out, "# The first %zu of %zu rows; --top 0 shows all.\n", shown,
			view->count);
	print_window(out, view->snap);
	print_hidden_idle(out, view->nr_idle);
	print_losses(out, view->snap);
}

void print_callsite(FILE *out, const struct callsite *at)
{
	struct strbuf text = {};

	callsite_key(&text, at);
	fputs(text.data, out);
	strbuf_release(&text);
}

void print_frames(FILE *out, const char *indent, const char *frames, struct symbols *symbols)
{
	struct frame frame;

	while (next_frame(&frames, &frame)) {
		struct place place = symbols_locate(symbols, &frame);

		fputs(indent, out);
		if (place.file)
			fprintf(out, "%s:%d ", place.file, place.line);
		fprintf(out, "%.*s\n", (int)frame.len, frame.symbol);
	}
}

void print_stack(FILE *out, const char *stack)
{
	print_frames(out, "    ", stack, NULL);
}

void print_outlier_stack(FILE *out, const struct outlier *outlier, struct symbols *symbols)
{
	const char *frames = outlier->frames;
	struct frame frame;

	/* That is only the way by which a program reports the end. */
	if (kind_is_request(outlier->at.kind))
		return;
	while (next_frame(&frames, &frame)) {
		if (symbols_locate(symbols, &frame).file) {
			print_frames(out, "    ", outlier->frames, symbols);
			return;
		}
	}
	print_stack(out, outlier->stack);
}

struct bar {
	u64 low, high, count;
};

/* An octave without events keeps its line, since the gap is part of the picture. */
static size_t make_bars(const struct tally *tally, bool fine, struct bar *bars)
{
	unsigned int first = bucket_octave(tally->buckets[0].index);
	size_t count = 0;

	for (unsigned int i = 0; i < tally->nr_buckets; i++) {
		const struct bucket *bucket = &tally->buckets[i];

		if (fine) {
			bars[count++] = (struct bar){ bucket_low(bucket->index),
						      bucket_high(bucket->index), bucket->count };
			continue;
		}
		while (first + count <= bucket_octave(bucket->index)) {
			u64 power = 1ULL << (first + count);

			bars[count++] = (struct bar){ power & ~1ULL, power + (power - 1), 0 };
		}
		bars[count - 1].count = add_sat(bars[count - 1].count, bucket->count);
	}
	return count;
}

static void print_histogram(FILE *out, const struct tally *tally, bool fine)
{
	u64 total = tally_bucketed(tally), tallest = 1, so_far = 0;
	struct bar *bars = zalloc(NR_BUCKETS * sizeof(*bars));
	size_t count = make_bars(tally, fine, bars);

	for (size_t i = 0; i < count; i++)
		tallest = max_u64(tallest, bars[i].count);
	fprintf(out, "  %7s    %-7s %10s %7s\n", "from", "to", "count", "up to");
	for (size_t i = 0; i < count; i++) {
		u64 len = share_of(bars[i].count, tallest) * BAR_WIDTH / WHOLE;

		so_far = add_sat(so_far, bars[i].count);
		fprintf(out, "  %7s .. %-7s %10llu %7s |", format_duration(bars[i].low).text,
			format_duration(bars[i].high).text, bars[i].count,
			format_share(share_of(so_far, total)).text);
		/* One slow event among millions still gets a mark. */
		for (len = max_u64(len, !!bars[i].count); len; len--)
			fputc('#', out);
		fputc('\n', out);
	}
	free(bars);
}

static void print_figures(FILE *out, const struct snapshot *snap, const struct row *row,
			  const char *const *names)
{
	struct columns columns = {};

	columns_add_all(&columns, names);
	for (size_t i = 0; i < columns.count; i++) {
		const struct column *column = &columns.list[i];

		fprintf(out, "  %s %s", column->name.text,
			column_format(column, column_value(column, snap, row, 0), false).text);
	}
	fputc('\n', out);
}

static void print_task(FILE *out, u64 pid, const char *comm)
{
	if (pid)
		fprintf(out, "%s (pid %llu)", comm, pid);
	else
		fputs("no task", out);
}

void print_worst(FILE *out, const struct snapshot *snap, const struct worst_event *worst)
{
	if (!worst->comm)
		return;
	fprintf(out, "  worst %s at %s on CPU %llu, ", format_duration(worst->ns).text,
		format_wall_milli(snapshot_unix_ns(snap, worst->time_ns)).text, worst->cpu);
	print_task(out, worst->pid, worst->comm);
	fputc('\n', out);
}

void print_row_detail(FILE *out, const struct snapshot *snap, const struct row *row, bool fine)
{
	static const char *const sums[] = { "count", "rate", "total", "mean", "stddev", NULL };
	static const char *const ranks[] = { "min", "p50", "p90", "p99", "p99.9", "max", NULL };
	struct strbuf title = {};

	callsite_key(&title, &row->at);
	if (row->key) {
		strbuf_puts(&title, " part ");
		format_part(&title, row);
	}
	format_marks(&title, row);
	fprintf(out, "%s\n", title.data);
	strbuf_release(&title);

	print_figures(out, snap, row, sums);
	print_figures(out, snap, row, ranks);
	print_worst(out, snap, &row->tally.worst);
	print_culprits(out, row, "  ");
	if (row->tally.nr_buckets)
		print_histogram(out, &row->tally, fine);
}

static void print_blame(FILE *out, const char *before, const struct callsite *at, const char *blame)
{
	struct strbuf words = {};

	if (!blame)
		return;
	blame_describe(&words, at, blame);
	fprintf(out, "%s%s\n", before, strbuf_text(&words));
	strbuf_release(&words);
}

static void print_on(FILE *out, const char *before, const char *on, const char *disk)
{
	struct strbuf words = {};

	format_on(&words, before, on, disk);
	if (words.len)
		fprintf(out, "%s\n", words.data);
	strbuf_release(&words);
}

static void print_request(FILE *out, const struct outlier *request)
{
	struct strbuf words = {};

	format_owner(&words, request->pid, request->comm, request->cgroup);
	strbuf_puts(&words, "\n  ");
	format_stages(&words, request);
	fprintf(out, "for %s\n", words.data);
	strbuf_release(&words);
}

static void print_hop(FILE *out, const struct hop *hop)
{
	fprintf(out, "  cause %llu: ", hop->hop);
	print_task(out, hop->pid, hop->comm);
	fprintf(out, " spent %s in ", format_duration(hop->duration_ns).text);
	print_callsite(out, &hop->at);
	fputc('\n', out);
	print_blame(out, "    ", &hop->at, hop->blame);
	print_on(out, "    on: ", hop->on, hop->disk);
}

/* The late task's, and that of the largest cause which has one. */
static void print_user_stacks(FILE *out, const struct snapshot *snap, const struct outlier *outlier,
			      struct stack_finder *stacks)
{
	const struct user_stack *own = find_user_stack(stacks, snap, outlier->user_stack), *other;
	u64 id = 0;

	print_user_stack(out, 2, own, USER_FRAMES_SHOWN);
	for (size_t i = 0; i < outlier->nr_account && !id; i++)
		id = outlier->account[i].at_stack ?: outlier->account[i].blame_stack;
	other = find_user_stack(stacks, snap, id);
	/* One excuse will do. */
	if (other && (other->nr_frames || !own || own->nr_frames))
		print_user_stack(out, 2, other, USER_FRAMES_SHOWN);
	stack_finder_forget(stacks);
}

void print_outlier(FILE *out, const struct snapshot *snap, const struct outlier *outlier,
		   struct symbols *symbols, struct stack_finder *stacks)
{
	fprintf(out, "%s ", format_duration(outlier->duration_ns).text);
	print_callsite(out, &outlier->at);
	fprintf(out, "\n  #%llu began %s, CPU %llu, ", outlier->seq,
		format_wall_time(snapshot_unix_ns(snap, outlier->start_ns)).text, outlier->cpu);
	if (kind_is_io(outlier->at.kind)) {
		print_request(out, outlier);
		return;
	}
	print_task(out, outlier->pid, outlier->comm);
	if (outlier->pid)
		fprintf(out, ", prio %lld", outlier->prio);
	fputc('\n', out);
	print_label(out, outlier);
	print_blame(out, "  blame: ", &outlier->at, outlier->blame);
	print_on(out, "  on: ", outlier->on, outlier->disk);
	print_outlier_stack(out, outlier, symbols);
	print_frames(out, "  ended at ", outlier->end, symbols);
	print_user_stacks(out, snap, outlier, stacks);
	if (outlier->holder_comm) {
		fputs("  the CPU was held by ", out);
		print_task(out, outlier->holder_pid, outlier->holder_comm);
		fputc('\n', out);
		print_stack(out, outlier->holder_stack);
	}
	for (size_t i = 0; i < outlier->nr_hops; i++)
		print_hop(out, &outlier->hops[i]);
}

static void format_pending_marks(struct strbuf *out, const struct pending *wait)
{
	if (wait->lock && wait->owner)
		strbuf_printf(out, " (%s held by pid %llu)", wait->lock, wait->owner);
	else if (wait->lock)
		strbuf_printf(out, " (%s, holder unknown)", wait->lock);
	if (wait->frozen)
		strbuf_puts(out, " (frozen)");
	format_on(out, " for ", wait->on, wait->disk);
	if (pending_is_io(wait))
		strbuf_printf(out, " (%llu in flight, %llu at the device%s%s)", wait->nr_requests,
			      wait->nr_issued, wait->cgroup ? ", of " : "", or_empty(wait->cgroup));
}

struct label format_age(const struct pending *wait, const char *unknown)
{
	return label_of("%s%.30s", wait->approx ? "~" : "",
			wait->age_known ? format_duration(wait->age_ns).text : unknown);
}

void format_pending(struct strbuf *out, const struct pending *wait, bool brief)
{
	strbuf_printf(out, "%7s %7llu %-15s %-5s ", format_age(wait, "-").text, wait->pid,
		      pending_is_io(wait) ? comm_if_any(wait->comm) ?: "-" : wait->comm,
		      wait->at.kind);
	if (brief)
		callsite_format_short(out, &wait->at);
	else
		callsite_format(out, &wait->at);
	format_pending_marks(out, wait);
}
