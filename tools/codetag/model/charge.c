// SPDX-License-Identifier: GPL-2.0
#include "model/charge.h"

static void add_site(struct strbuf *key, const struct callsite *at)
{
	if (at) {
		strbuf_puts(key, at->kind);
		callsite_format(key, at);
	}
	strbuf_putc(key, '\n');
}

void charge_key(struct strbuf *key, const struct charge *charge)
{
	const char *const words[] = {
		charge->what, charge->at, charge->at_cgroup, charge->blame, charge->blame_cgroup,
		charge->via, charge->on, charge->disk,
	};

	strbuf_reset(key);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		strbuf_puts(key, or_empty(words[i]));
		strbuf_putc(key, '\n');
	}
	add_site(key, charge->site);
	add_site(key, charge->via_site);
}

static const struct callsite *copy_site(struct arena *arena, const struct callsite *at)
{
	struct callsite copy;

	if (!at)
		return NULL;
	copy = callsite_copy(arena, at);
	return arena_copy(arena, &copy, sizeof(copy));
}

struct charge charge_copy(struct arena *arena, const struct charge *charge)
{
	return (struct charge){
		.what = arena_strdup(arena, charge->what),
		.at = arena_strdup(arena, charge->at),
		.at_cgroup = arena_strdup(arena, charge->at_cgroup),
		.blame = arena_strdup(arena, charge->blame),
		.blame_cgroup = arena_strdup(arena, charge->blame_cgroup),
		.via = arena_strdup(arena, charge->via),
		.site = copy_site(arena, charge->site),
		.via_site = copy_site(arena, charge->via_site),
		.on = arena_strdup(arena, charge->on),
		.disk = arena_strdup(arena, charge->disk),
	};
}
