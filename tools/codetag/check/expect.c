// SPDX-License-Identifier: GPL-2.0
#include "check/expect.h"
#include "util/lines.h"

/* The kernel may go by the scheduler's clock, which NTP does not steer. */
static u64 slack_of(u64 ns)
{
	return ns / 50 + 50 * NSEC_PER_USEC;
}

/* The kernel's times are those outside any time namespace. */
static u64 clock_offset_ns(void)
{
	char text[128], *rest;
	s64 seconds;

	if (!read_start("/proc/self/timens_offsets", text, sizeof(text)))
		return 0;
	seconds = strtoll(skip_word(text), &rest, 10);
	return seconds * NSEC_PER_SEC + strtoull(rest, NULL, 10);
}

static const struct outlier *find_event(const struct take *take)
{
	u64 offset = clock_offset_ns(), most = 0;
	const struct outlier *found = NULL;

	for (size_t i = 0; i < take->later.nr_outliers; i++) {
		const struct outlier *event = &take->later.outliers[i];
		u64 start = event->start_ns + offset;
		u64 overlap = sub_sat(min_u64(start + event->duration_ns, take->stage->after),
				      max_u64(start, take->stage->before));

		if (overlap > most && streq(event->at.kind, take->scene->kind) &&
		    streq(or_empty(event->comm), LATE_NAME)) {
			most = overlap;
			found = event;
		}
	}
	return found;
}

static int expect_in_row(const struct take *take, const struct outlier *event)
{
	for (size_t i = 0; i < take->later.nr_rows; i++) {
		const struct row *row = take->later.rows[i];

		if (row->id == event->id && row->tally.max >= event->duration_ns &&
		    row->tally.total >= event->duration_ns)
			return 0;
	}
	return fail("an outlier of %s came, which its row lacks",
		    format_duration(event->duration_ns).text);
}

int expect_length(struct take *take, u64 ns, u64 least_ns, u64 most_ns)
{
	if (ns + slack_of(least_ns) < least_ns || ns > most_ns + slack_of(most_ns))
		return fail("it took %s to %s, and the kernel says %s",
			    format_duration(least_ns).text, format_duration(most_ns).text,
			    format_duration(ns).text);
	strbuf_printf(take->text, ": %s", format_duration(ns).text);
	return 0;
}

const struct outlier *expect_event(struct take *take)
{
	u64 least_ns = take->stage->least_ns, most_ns = take->stage->after - take->stage->before;
	const struct outlier *event = find_event(take);

	if (!event)
		set_failure("it took %s to %s, and no outlier came", format_duration(least_ns).text,
			    format_duration(most_ns).text);
	else if (!expect_length(take, event->duration_ns, least_ns, most_ns) &&
		 !expect_in_row(take, event))
		return event;
	return NULL;
}

int expect_text(struct take *take, const char *what, const char *got, const char *planted)
{
	if (!streq(or_empty(got), planted))
		return fail("expected %s %s, and the kernel says %s", what, planted,
			    got ?: "nothing");
	strbuf_printf(take->text, ", %s %s", what, got);
	return 0;
}

int expect_account(struct take *take, const struct outlier *event, const char *blame, u64 least_ns)
{
	u64 total = 0, share = 0;

	for (size_t i = 0; i < event->nr_account; i++) {
		const struct charged_time *time = &event->account[i];

		total += time->ns;
		if (streq(or_empty(time->charge.at), blame) ||
		    streq(or_empty(time->charge.blame), blame))
			share += time->ns;
	}
	if (total != event->duration_ns)
		return fail("the account of %llu ns adds up to %llu ns", event->duration_ns, total);
	if (share < least_ns)
		return fail("expected at least %s for %s in the account, and the kernel says %s",
			    format_duration(least_ns).text, blame, format_duration(share).text);
	return 0;
}

/* On a busy machine, the rest may go to whoever kept the culprit from a CPU. */
int expect_culprit(struct take *take, const struct outlier *event)
{
	return (kind_has_blame(event->at.kind) ?
		expect_text(take, "blame", event->blame, CULPRIT_BLAME) : 0) ?:
	       expect_account(take, event, CULPRIT_BLAME, HOLD_NS / 2);
}

struct tally sum_rows(const struct take *take, const char *word)
{
	struct tally sum = {};

	for (size_t i = 0; i < take->later.nr_rows; i++) {
		const struct row *row = take->later.rows[i];

		if (!streq(row->at.kind, take->scene->kind) ||
		    !strstr(or_empty(row->at.site), word))
			continue;
		sum.count += row->tally.count;
		sum.total += row->tally.total;
		sum.max = max_u64(sum.max, row->tally.max);
	}
	return sum;
}
