// SPDX-License-Identifier: GPL-2.0
#include "proc/charges.h"
#include "proc/fields.h"
#include "proc/outlier-records.h"
#include "proc/parse.h"
#include "proc/user-records.h"
#include "util/units.h"

#define KNOWN_MAJOR 1
#define VECTOR_SIZE 16

const char *const proc_file_names[NR_PROC_FILES] = {
	[PROC_SITES] = "sites",
	[PROC_OUTLIERS] = "outliers",
	[PROC_PENDING] = "pending",
	[PROC_LEDGER] = "ledger",
	[PROC_HISTOGRAMS] = "histograms",
	[PROC_STATUS] = "status",
	[PROC_BUILDS] = "builds",
	[PROC_RECORDER] = "recorder",
	[PROC_FRAMES] = "frames",
};

#define SNAP(member)	offsetof(struct snapshot, member)
#define ROW(member)	offsetof(struct row, member)
#define BUILD(member)	offsetof(struct build, member)

static const struct field boot_fields[] = {
	{ "id",			FIELD_TEXT,	SNAP(boot_id), true },
	{ "now_ns",		FIELD_NUMBER,	SNAP(now_ns), true },
	{ "wall_offset_ns",	FIELD_SIGNED,	SNAP(wall_offset_ns) },
};

/* For "row", "part" and "share". */
static const struct field row_fields[] = {
	{ "id",			FIELD_NUMBER,	ROW(id), true },
	{ "kind",		FIELD_TEXT,	ROW(at.kind) },
	{ "site",		FIELD_TEXT,	ROW(at.site) },
	{ "via",		FIELD_TEXT,	ROW(at.via) },
	{ "file",		FIELD_TEXT,	ROW(at.file) },
	{ "line",		FIELD_NUMBER,	ROW(at.line) },
	{ "module",		FIELD_TEXT,	ROW(at.module) },
	{ "func",		FIELD_TEXT,	ROW(at.func) },
	{ "name",		FIELD_TEXT,	ROW(at.name) },
	{ "type",		FIELD_TEXT,	ROW(at.type) },
	{ "op",			FIELD_TEXT,	ROW(at.op) },
	{ "uid",		FIELD_NUMBER,	ROW(at.uid) },
	{ "held",		FIELD_TEXT,	ROW(at.held) },
	{ "held_worst",		FIELD_TEXT,	ROW(at.held) },
	{ "threshold_ns",	FIELD_SETTING,	ROW(threshold) },
	{ "split",		FIELD_SETTING,	ROW(split) },
	{ "filter",		FIELD_SETTING,	ROW(filter) },
	{ "gen",		FIELD_NUMBER,	ROW(gen), true },
	{ "since_ns",		FIELD_NUMBER,	ROW(since_ns) },
	{ "count",		FIELD_NUMBER,	ROW(tally.count), true },
	{ "total_ns",		FIELD_NUMBER,	ROW(tally.total), true },
	{ "min_ns",		FIELD_NUMBER,	ROW(tally.min), true },
	{ "max_ns",		FIELD_NUMBER,	ROW(tally.max), true },
	{ "unbucketed",		FIELD_NUMBER,	ROW(tally.unbucketed) },
	{ "saturated",		FIELD_NUMBER,	ROW(tally.saturated) },
	{ "worst_ns",		FIELD_NUMBER,	ROW(tally.worst.ns) },
	{ "worst_time_ns",	FIELD_NUMBER,	ROW(tally.worst.time_ns) },
	{ "worst_cpu",		FIELD_NUMBER,	ROW(tally.worst.cpu) },
	{ "worst_pid",		FIELD_NUMBER,	ROW(tally.worst.pid) },
	{ "worst_comm",		FIELD_TEXT,	ROW(tally.worst.comm) },
	{ "buckets",		FIELD_BUCKETS,	ROW(tally), true },
	{ "key",		FIELD_TEXT,	ROW(key) },
	{ "tgid",		FIELD_NUMBER,	ROW(tgid) },
	{ "comm",		FIELD_TEXT,	ROW(comm) },
};

static const struct field site_fields[] = {
	{ "kind",		FIELD_TEXT,	ROW(at.kind), true },
	{ "file",		FIELD_TEXT,	ROW(at.file), true },
	{ "line",		FIELD_NUMBER,	ROW(at.line) },
	{ "module",		FIELD_TEXT,	ROW(at.module) },
	{ "func",		FIELD_TEXT,	ROW(at.func) },
	{ "name",		FIELD_TEXT,	ROW(at.name) },
	{ "threshold_ns",	FIELD_SETTING,	ROW(threshold) },
	{ "split",		FIELD_SETTING,	ROW(split) },
	{ "state",		FIELD_SETTING,	ROW(state) },
};

static const struct field kind_fields[] = {
	{ "name",		FIELD_TEXT,	ROW(at.kind), true },
	{ "threshold_ns",	FIELD_SETTING,	ROW(threshold) },
	{ "split",		FIELD_SETTING,	ROW(split) },
	{ "state",		FIELD_SETTING,	ROW(state) },
	{ "available",		FIELD_TEXT,	ROW(available) },
	{ "reason",		FIELD_TEXT,	ROW(reason) },
};

static const struct field build_fields[] = {
	{ "id",			FIELD_TEXT,	BUILD(id), true },
	{ "module",		FIELD_TEXT,	BUILD(module) },
	{ "release",		FIELD_TEXT,	BUILD(release) },
};

static const struct field recorder_fields[] = {
	{ "interval_ns",	FIELD_NUMBER,	SNAP(recorder.interval_ns) },
	{ "leap_ns",		FIELD_SIGNED,	SNAP(recorder.leap_ns) },
	{ "first",		FIELD_NUMBER,	SNAP(recorder.first) },
	{ "missed",		FIELD_NUMBER,	SNAP(recorder.missed) },
	{ "unread",		FIELD_NUMBER,	SNAP(recorder.unread) },
};

struct holder_record {
	u64 pid;
	const char *kinds;
};

static const struct field holder_fields[] = {
	{ "pid",		FIELD_NUMBER,	offsetof(struct holder_record, pid), true },
	{ "kinds",		FIELD_TEXT,	offsetof(struct holder_record, kinds), true },
};

/* Each snapshot gives a row its own parts, so it cannot be the one in the pool. */
static int place_row(struct parser *parser, struct row *row)
{
	struct snapshot *snap = parser->snap;

	if (snap->pool)
		row = arena_copy(&snap->arena, row, sizeof(*row));
	*arena_push(&snap->arena, snap->rows, snap->nr_rows) = row;
	if (!row->at.kind || (!row->at.file && !row->at.site))
		return fail("a row has no kind or no callsite");
	row->key = NULL;
	row->row_since_ns = row->since_ns;
	if (snap->nr_rows == 1 || row->since_ns < snap->oldest_row_ns)
		snap->oldest_row_ns = row->since_ns;
	snap->nr_events = add_sat(snap->nr_events, row->tally.count);
	parser->subject = &row->at;
	return 0;
}

static int place_part(struct parser *parser, struct row *part, bool is_share, bool is_new)
{
	struct snapshot *snap = parser->snap;
	struct row *row;

	if (!snap->nr_rows)
		return fail("a part comes before any row");
	row = snap->rows[snap->nr_rows - 1];
	if (!part->key || part->id != row->id)
		return fail("a part has no key, or does not follow its row");
	if (is_share)
		*arena_push(&snap->arena, row->shares, row->nr_shares) = part;
	else
		*arena_push(&snap->arena, row->parts, row->nr_parts) = part;
	if (is_new) {
		part->at = row->at;
		part->row_since_ns = row->since_ns;
	}
	parser->subject = &row->at;
	return 0;
}

static int place_entry(struct snapshot *snap, struct ledger_entry *entry)
{
	struct ledger *ledger = &snap->ledger;

	if (ledger->nr_entries && entry->serial <= ledger->entries[ledger->nr_entries - 1]->serial)
		return fail("the entries of the ledger are out of order");
	*arena_push(&snap->arena, ledger->entries, ledger->nr_entries) = entry;
	return 0;
}

static int place_frame(struct snapshot *snap, struct user_frame *frame, bool is_place)
{
	struct user_stack *stack;

	if (!snap->nr_user_stacks)
		return fail("a frame comes before any user stack");
	stack = snap->user_stacks[snap->nr_user_stacks - 1];
	if (is_place)
		*arena_push(&snap->arena, stack->places, stack->nr_places) = frame;
	else
		*arena_push(&snap->arena, stack->frames, stack->nr_frames) = frame;
	return 0;
}

static int place(struct parser *parser, const struct parsed_line *parsed, bool is_new)
{
	struct snapshot *snap = parser->snap;

	switch (parsed->type) {
	case LINE_ROW:
		return place_row(parser, parsed->row);
	case LINE_PART:
	case LINE_SHARE:
		return place_part(parser, parsed->row, parsed->type == LINE_SHARE, is_new);
	case LINE_ENTRY:
		return place_entry(snap, parsed->entry);
	case LINE_SITE:
		*arena_push(&snap->arena, snap->ledger.sites, snap->ledger.nr_sites) = parsed->site;
		return 0;
	case LINE_USER_STACK:
		append_user_stack(snap, parsed->stack);
		return 0;
	case LINE_USER_FRAME:
	case LINE_USER_PLACE:
		return place_frame(snap, parsed->frame, parsed->type == LINE_USER_PLACE);
	default:
		return 0;
	}
}

static struct arena *lasting_arena(struct snapshot *snap)
{
	return snap->pool ? &snap->pool->arena : &snap->arena;
}

static int parse_row(struct parser *parser, const char *text, enum line_type type)
{
	struct snapshot *snap = parser->snap;
	struct arena *arena = lasting_arena(snap);
	struct row *row = arena_alloc(arena, sizeof(*row));

	if (snap->pool)
		row->shared_mark = arena_alloc(arena, sizeof(*row->shared_mark));
	if (fields_parse(arena, row, text, row_fields, ARRAY_SIZE(row_fields)))
		return -1;
	if (row->tally.count && row->tally.min > row->tally.max)
		return fail("min_ns is above max_ns");
	parser->latest = (struct parsed_line){ type, .row = row };
	return place(parser, &parser->latest, true);
}

int parse_again(struct parser *parser, const struct parsed_line *parsed)
{
	parser->bytes += sizeof(*parsed->row);
	if (parser->bytes > SNAPSHOT_LIMIT)
		return fail("the snapshot is over the limit of 1 GiB");
	return place(parser, parsed, false);
}

static int parse_histograms(struct parser *parser, const char *text)
{
	const char *fields = after_word(text, "row");

	if (fields)
		return parse_row(parser, fields, LINE_ROW);
	fields = after_word(text, "part");
	if (fields)
		return parse_row(parser, fields, LINE_PART);
	fields = after_word(text, "share");
	if (fields)
		return parse_row(parser, fields, LINE_SHARE);
	fields = after_word(text, "boot");
	if (fields)
		return fields_parse(&parser->snap->arena, parser->snap, fields, boot_fields,
				    ARRAY_SIZE(boot_fields));
	return 0;
}

static int parse_ledger(struct parser *parser, const char *text)
{
	static const char *const words[] = {
		[LEDGER_HELD] = "held", [LEDGER_SLOW] = "slow", [LEDGER_SLOW_COUNT] = "slow_count",
	};
	struct parsed_line *latest = &parser->latest;
	struct snapshot *snap = parser->snap;
	const char *fields;

	for (size_t type = 0; type < ARRAY_SIZE(words); type++) {
		fields = after_word(text, words[type]);
		if (!fields)
			continue;
		latest->entry = parse_ledger_entry(lasting_arena(snap), fields, type);
		latest->type = latest->entry ? LINE_ENTRY : LINE_OTHER;
		return latest->entry ? place(parser, latest, true) : -1;
	}
	fields = after_word(text, "site");
	if (fields) {
		latest->site = parse_charge_site(lasting_arena(snap), fields);
		latest->type = latest->site ? LINE_SITE : LINE_OTHER;
		return latest->site ? place(parser, latest, true) : -1;
	}
	fields = after_word(text, "ledger");
	return fields ? parse_ledger_state(&snap->arena, &snap->ledger, fields) : 0;
}

static int parse_frames(struct parser *parser, const char *text)
{
	const char *stack = after_word(text, "user_stack"), *frame = after_word(text, "user_frame");
	const char *fields = frame ?: after_word(text, "user_place");
	struct arena *arena = lasting_arena(parser->snap);
	struct parsed_line *latest = &parser->latest;

	if (stack) {
		latest->stack = parse_user_stack(arena, stack);
		latest->type = latest->stack ? LINE_USER_STACK : LINE_OTHER;
	} else if (fields) {
		latest->frame = parse_user_frame(arena, fields);
		if (latest->frame)
			latest->type = frame ? LINE_USER_FRAME : LINE_USER_PLACE;
	} else {
		return 0;
	}
	return latest->type == LINE_OTHER ? -1 : place(parser, latest, true);
}

static int parse_sites(struct parser *parser, const char *text)
{
	const char *site = after_word(text, "site"), *kind = after_word(text, "kind");
	struct snapshot *snap = parser->snap;
	struct row *row;

	if (!site && !kind)
		return 0;
	row = append_row(&snap->arena, &snap->sites, &snap->nr_sites);
	if (site)
		return fields_parse(&snap->arena, row, site, site_fields, ARRAY_SIZE(site_fields));
	return fields_parse(&snap->arena, row, kind, kind_fields, ARRAY_SIZE(kind_fields));
}

static int parse_outliers(struct parser *parser, const char *text)
{
	int ret = parse_outlier_record(parser->snap, &parser->outlier, text);

	if (ret > 0)
		parser->subject = &parser->outlier->at;
	return ret < 0 ? ret : 0;
}

static const char *take_word(struct arena *arena, const char **text)
{
	const char *word = *text, *end = skip_word(word);

	*text = skip_blanks(end);
	return arena_strndup(arena, word, end - word);
}

/* The words after a callsite that tell more of the wait. */
static int parse_pending_marks(struct arena *arena, struct pending *wait, const char *text)
{
	const struct {
		const char *prefix;
		u64 *value;
	} numbers[] = {
		{ "approx:", &wait->approx }, { "frozen:", &wait->frozen },
		{ "owner:", &wait->owner }, { "requests:", &wait->nr_requests },
		{ "issued:", &wait->nr_issued },
	};
	const struct {
		const char *prefix, **value;
	} words[] = {
		{ "lock:", &wait->lock }, { "on:", &wait->on }, { "disk:", &wait->disk },
		{ "cgroup:", &wait->cgroup },
	};

	for (text = skip_blanks(text); *text; text = skip_blanks(skip_word(text))) {
		const char *value;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			value = after_prefix(text, words[i].prefix);
			if (value)
				*words[i].value = take_word(arena, &value);
		}
		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
			value = after_prefix(text, numbers[i].prefix);
			if (value && scan_u64(value, numbers[i].value) != skip_word(value))
				return fail("bad value after %s", numbers[i].prefix);
		}
	}
	return 0;
}

static int parse_pending(struct parser *parser, const char *text)
{
	struct snapshot *snap = parser->snap;
	const char *age = take_word(&snap->arena, &text);
	const char *pid = take_word(&snap->arena, &text);
	struct pending *wait;

	wait = arena_push(&snap->arena, snap->pending, snap->nr_pending);
	wait->comm = take_word(&snap->arena, &text);
	wait->at.kind = take_word(&snap->arena, &text);
	wait->age_known = parse_u64(age, &wait->age_ns);
	if ((!wait->age_known && !streq(age, "-")) || !parse_u64(pid, &wait->pid) || !*text)
		return fail("expected an age, a pid, a task, a kind and a callsite");
	callsite_parse(&snap->arena, &wait->at, text);
	parser->subject = &wait->at;
	return parse_pending_marks(&snap->arena, wait, skip_word(text));
}

static u64 *status_number(struct snapshot *snap, const char *name)
{
	const char *kind = after_prefix(name, "since_ns_");

	if (kind && kind_number(kind) >= 0)
		return &snap->kind_since_ns[kind_number(kind)];
	if (streq(name, "probes_limit"))
		return &snap->probes_limit;
	if (streq(name, "resets"))
		return &snap->nr_resets;
	return streq(name, "outliers") ? &snap->nr_outliers_ever : NULL;
}

static int parse_status(struct parser *parser, const char *text)
{
	struct snapshot *snap = parser->snap;
	const char *name = take_word(&snap->arena, &text);
	u64 value;

	if (streq(name, "state")) {
		snap->disabled = streq(text, "disabled");
	} else if (streq(name, "last_error")) {
		snap->last_error = arena_strdup(&snap->arena, text);
	} else if (streq(name, "build")) {
		snap->build = arena_strdup(&snap->arena, text);
	} else if (status_number(snap, name)) {
		if (!parse_u64(text, status_number(snap, name)))
			return fail("bad value of %s", name);
	} else if (after_prefix(name, "lost_") || streq(name, "filtered")) {
		if (!parse_u64(text, &value))
			return fail("bad value of %s", name);
		snapshot_count(snap, streq(name, "lost_" OVERWRITTEN) ? OVERWRITTEN : name, value);
	}
	return 0;
}

static int parse_builds(struct parser *parser, const char *text)
{
	struct snapshot *snap = parser->snap;

	text = after_word(text, "build");
	if (!text)
		return 0;
	return fields_parse(&snap->arena, arena_push(&snap->arena, snap->builds, snap->nr_builds),
			    text, build_fields, ARRAY_SIZE(build_fields));
}

static int parse_holder(struct snapshot *snap, const char *text)
{
	struct holder_record record = {};

	if (fields_parse(&snap->arena, &record, text, holder_fields, ARRAY_SIZE(holder_fields)))
		return -1;
	*append_holding(snap) = (struct holding){ record.pid, kinds_parse(record.kinds) };
	return 0;
}

static int parse_recorder(struct parser *parser, const char *text)
{
	const char *holder = after_word(text, "holder");

	if (holder)
		return parse_holder(parser->snap, holder);
	text = after_word(text, "recorder");
	if (!text)
		return 0;
	return fields_parse(&parser->snap->arena, parser->snap, text, recorder_fields,
			    ARRAY_SIZE(recorder_fields));
}

static int skip_record(struct parser *parser, const char *text)
{
	parser->latest.type = LINE_SKIPPED;
	return 0;
}

static int (*const record_parsers[NR_PROC_FILES])(struct parser *, const char *) = {
	[PROC_SITES] = parse_sites,
	[PROC_OUTLIERS] = parse_outliers,
	[PROC_PENDING] = parse_pending,
	[PROC_LEDGER] = parse_ledger,
	[PROC_HISTOGRAMS] = parse_histograms,
	[PROC_STATUS] = parse_status,
	[PROC_BUILDS] = parse_builds,
	[PROC_RECORDER] = parse_recorder,
	[PROC_FRAMES] = parse_frames,
};

enum version parse_version(const char *text, const char *format)
{
	const char *number = after_prefix(or_empty(after_prefix(text, format)), " - version: ");
	const char *end;
	u64 major;

	end = number ? scan_u64(number, &major) : NULL;
	if (!end || *end != '.' || major < KNOWN_MAJOR)
		return VERSION_NONE;
	if (major == KNOWN_MAJOR)
		return VERSION_KNOWN;
	set_failure("format version %.20s is newer than the %d.x that this codetag reads"
		    CURE("update codetag"),
		    number, KNOWN_MAJOR);
	return VERSION_NEWER;
}

bool is_latencytop(const char *first_line)
{
	return after_prefix(first_line, "Latency Top version");
}

static int begin_file(struct parser *parser, const char *name)
{
	/* A later recording may hold files that are not known here. */
	parser->parse_record = skip_record;
	for (int file = 0; file < NR_PROC_FILES; file++) {
		enum version version = parser->files_unwanted & BIT(file) ? VERSION_NONE :
				       parse_version(name, proc_file_names[file]);

		parser->too_new = version == VERSION_NEWER;
		if (parser->too_new)
			return -1;
		if (version == VERSION_KNOWN) {
			parser->parse_record = record_parsers[file];
			parser->files_seen |= BIT(file);
			break;
		}
	}
	return 0;
}

static unsigned char is_odd_byte(char c)
{
	return ((unsigned char)(c - ' ') > '~' - ' ') & (c != '\t');
}

bool is_plain_text(const char *text, size_t len)
{
	unsigned char odd = 0;

	/* Compilers make vector code of a loop with a fixed count and no way out. */
	for (; len >= VECTOR_SIZE; text += VECTOR_SIZE, len -= VECTOR_SIZE)
		for (size_t i = 0; i < VECTOR_SIZE; i++)
			odd |= is_odd_byte(text[i]);
	for (size_t i = 0; i < len; i++)
		odd |= is_odd_byte(text[i]);
	return !odd;
}

int parse_line(struct parser *parser, const struct lines *lines)
{
	const char *text = lines->text, *name = after_prefix(text, "latency_");

	parser->subject = NULL;
	parser->latest.type = LINE_OTHER;
	parser->bytes += lines->len;
	if (parser->bytes > SNAPSHOT_LIMIT)
		return fail("the snapshot is over the limit of 1 GiB");
	if (*text == '#')
		return 0;
	if (!is_plain_text(text, lines->len))
		return fail("a byte is not printable ASCII");
	if (name && strstr(name, " - version: "))
		return begin_file(parser, name);
	if (!parser->parse_record)
		return fail("the version line is missing");
	return parser->parse_record(parser, text);
}

int parse_finish(const struct parser *parser, unsigned int files)
{
	for (int file = 0; file < NR_PROC_FILES; file++)
		if (files & ~parser->files_seen & BIT(file))
			return fail("the version line of %s is missing", proc_file_names[file]);
	if ((files & BIT(PROC_HISTOGRAMS)) && !parser->snap->boot_id)
		return fail("the boot record is missing");
	if ((parser->files_seen & BIT(PROC_LEDGER)) && !parser->snap->ledger.is_known)
		return fail("the ledger record is missing");
	ledger_sort_sites(&parser->snap->ledger);
	return 0;
}
