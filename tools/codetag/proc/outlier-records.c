// SPDX-License-Identifier: GPL-2.0
#include "proc/charges.h"
#include "proc/fields.h"
#include "proc/outlier-records.h"

#define OUTLIER(member)	offsetof(struct outlier, member)
#define HOP(member)	offsetof(struct hop, member)
#define RUN(member)	offsetof(struct run_samples, member)

static const struct field outlier_fields[] = {
	{ "seq",		FIELD_NUMBER,	OUTLIER(seq), true },
	{ "id",			FIELD_NUMBER,	OUTLIER(id) },
	{ "start_ns",		FIELD_NUMBER,	OUTLIER(start_ns), true },
	{ "duration_ns",	FIELD_NUMBER,	OUTLIER(duration_ns), true },
	{ "cpu",		FIELD_NUMBER,	OUTLIER(cpu) },
	{ "pid",		FIELD_NUMBER,	OUTLIER(pid) },
	{ "comm",		FIELD_TEXT,	OUTLIER(comm), true },
	{ "cgroup",		FIELD_TEXT,	OUTLIER(cgroup) },
	{ "prio",		FIELD_SIGNED,	OUTLIER(prio) },
	{ "kind",		FIELD_TEXT,	OUTLIER(at.kind), true },
	{ "site",		FIELD_TEXT,	OUTLIER(at.site) },
	{ "via",		FIELD_TEXT,	OUTLIER(at.via) },
	{ "file",		FIELD_TEXT,	OUTLIER(at.file) },
	{ "line",		FIELD_NUMBER,	OUTLIER(at.line) },
	{ "module",		FIELD_TEXT,	OUTLIER(at.module) },
	{ "func",		FIELD_TEXT,	OUTLIER(at.func) },
	{ "name",		FIELD_TEXT,	OUTLIER(at.name) },
	{ "type",		FIELD_TEXT,	OUTLIER(at.type) },
	{ "held",		FIELD_TEXT,	OUTLIER(at.held) },
	{ "op",			FIELD_TEXT,	OUTLIER(at.op) },
	{ "uid",		FIELD_NUMBER,	OUTLIER(at.uid) },
	{ "stack",		FIELD_TEXT,	OUTLIER(stack) },
	{ "frames",		FIELD_TEXT,	OUTLIER(frames) },
	{ "blame",		FIELD_TEXT,	OUTLIER(blame) },
	{ "on",			FIELD_TEXT,	OUTLIER(on) },
	{ "disk",		FIELD_TEXT,	OUTLIER(disk) },
	{ "queued_ns",		FIELD_NUMBER,	OUTLIER(queued_ns) },
	{ "device_ns",		FIELD_NUMBER,	OUTLIER(device_ns) },
	{ "end",		FIELD_TEXT,	OUTLIER(end) },
	{ "holder_pid",		FIELD_NUMBER,	OUTLIER(holder_pid) },
	{ "holder_comm",	FIELD_TEXT,	OUTLIER(holder_comm) },
	{ "holder_stack",	FIELD_TEXT,	OUTLIER(holder_stack) },
	{ "label",		FIELD_TEXT,	OUTLIER(label) },
	{ "user_stack",		FIELD_NUMBER,	OUTLIER(user_stack) },
};

static const struct field hop_fields[] = {
	{ "seq",		FIELD_NUMBER,	HOP(seq), true },
	{ "hop",		FIELD_NUMBER,	HOP(hop), true },
	{ "pid",		FIELD_NUMBER,	HOP(pid) },
	{ "comm",		FIELD_TEXT,	HOP(comm), true },
	{ "kind",		FIELD_TEXT,	HOP(at.kind), true },
	{ "duration_ns",	FIELD_NUMBER,	HOP(duration_ns), true },
	{ "site",		FIELD_TEXT,	HOP(at.site), true },
	{ "via",		FIELD_TEXT,	HOP(at.via) },
	{ "held",		FIELD_TEXT,	HOP(at.held) },
	{ "blame",		FIELD_TEXT,	HOP(blame) },
	{ "on",			FIELD_TEXT,	HOP(on) },
	{ "disk",		FIELD_TEXT,	HOP(disk) },
};

static const struct field run_fields[] = {
	{ "at",			FIELD_TEXT,	RUN(at) },
	{ "samples",		FIELD_NUMBER,	RUN(nr_samples), true },
	{ "in_user",		FIELD_NUMBER,	RUN(in_user) },
	{ "in_syscall",		FIELD_NUMBER,	RUN(in_syscall) },
	{ "syscall",		FIELD_SIGNED,	RUN(syscall) },
	{ "abi",		FIELD_HEX,	RUN(abi) },
	{ "stack",		FIELD_TEXT,	RUN(stack) },
	{ "places",		FIELD_NUMBER,	RUN(places) },
	{ "user_stack",		FIELD_NUMBER,	RUN(user_stack) },
};

static int parse_hop(struct arena *arena, struct outlier *outlier, const char *text)
{
	struct hop hop = {};

	if (fields_parse(arena, &hop, text, hop_fields, ARRAY_SIZE(hop_fields)))
		return -1;
	/* Version 1.0 of "record" repeats the causes of outliers that it has left out. */
	if (!outlier || outlier->seq != hop.seq)
		return 0;
	*arena_push(arena, outlier->hops, outlier->nr_hops) = hop;
	return 1;
}

int parse_outlier_record(struct snapshot *snap, struct outlier **latest, const char *text)
{
	struct arena *arena = &snap->arena;
	const char *fields, *longest = after_word(text, "longest");

	text = after_prefix(text, "peak_") ?: text;
	fields = longest ?: after_word(text, "outlier");
	if (fields) {
		*latest = longest ? arena_push(arena, snap->longest, snap->nr_longest) :
				    arena_push(arena, snap->outliers, snap->nr_outliers);
		return fields_parse(arena, *latest, fields, outlier_fields,
				    ARRAY_SIZE(outlier_fields)) ?: 1;
	}
	fields = after_word(text, "cause");
	if (fields)
		return parse_hop(arena, *latest, fields);
	fields = *latest ? after_word(text, "ran") : NULL;
	if (fields)
		return fields_parse(arena, arena_push(arena, (*latest)->runs, (*latest)->nr_runs),
				    fields, run_fields, ARRAY_SIZE(run_fields)) ?: 1;
	fields = *latest ? after_word(text, "account_site") : NULL;
	if (fields)
		return parse_account_site(arena, *latest, fields) ?: 1;
	fields = *latest ? after_word(text, "account") : NULL;
	return fields ? parse_account(arena, *latest, fields) ?: 1 : 0;
}
