// SPDX-License-Identifier: GPL-2.0
/* The tags of vmlinux and of modules, as lib/codetag.c lists them. */
#include <linux/cleanup.h>
#include <linux/latency_compat.h>
#include <linux/module.h>
#include <linux/string.h>

#include "rules.h"
#include "snapshot.h"

#define SECTION		"time_stats_tags"

static_assert(sizeof(struct code_tag_site) <= 96);

static struct codetag_type *site_type;

void tstat_sites_lock(void)
{
	codetag_lock_module_list(site_type);
}

void tstat_sites_unlock(void)
{
	codetag_unlock_module_list(site_type);
}

void tstat_visit_sites(tstat_row_fn *fn, void *arg)
{
	struct codetag_iterator iter = codetag_get_ct_iter(site_type);
	struct code_tag_site *site;
	struct codetag *ct;

	while ((ct = codetag_next_ct(&iter))) {
		site = container_of(ct, struct code_tag_site, ct);
		if (!(site->row.settings & TSTAT_GONE))
			fn(&site->row, arg);
	}
}

#ifdef CONFIG_MODULES
/* Unlike the above, this includes sites that are gone, and may visit one twice. */
void tstat_visit_module_sites(struct module *mod, tstat_row_fn *fn)
{
	struct codetag_iterator iter = codetag_get_ct_iter(site_type);
	struct code_tag_site *site, *end;
	struct codetag *ct;

	while ((ct = codetag_next_ct(&iter)))
		if (within_module((unsigned long)ct, mod))
			fn(&container_of(ct, struct code_tag_site, ct)->row, NULL);

	/*
	 * A load that failed early never reached lib/codetag.c, yet its parameter
	 * setters may have recorded. Such a module still has all of its symbols.
	 */
	site = (void *)find_kallsyms_symbol_value(mod, "__start_" SECTION);
	end = (void *)find_kallsyms_symbol_value(mod, "__stop_" SECTION);
	for (; site && site < end; site++)
		fn(&site->row, NULL);
}
#endif

const char *tstat_site_name(const struct code_tag_site *site)
{
	const char *file = site->ct.filename;

	return READ_ONCE(site->row.settings) & CODE_TAG_NAMED ? file + strlen(file) + 1 : NULL;
}

/*
 * Drops ".", "dir/.." and surplus slashes, in place, since one header has as many
 * spellings as ways to include it. Returns the new length.
 */
size_t tstat_tidy_path(char *path)
{
	char *root = path + (*path == '/'), *floor = root, *to = root, *end;
	const char *from;

	for (from = root; *from; from = end + !!*end) {
		size_t len;
		bool up;

		end = strchrnul(from, '/');
		len = end - from;
		up = len == 2 && !memcmp(from, "..", 2);
		if (!len || (len == 1 && *from == '.'))
			continue;
		if (up && to > floor) {
			while (to > floor && *--to != '/')
				;
			continue;
		}
		if (to > root)
			*to++ = '/';
		memmove(to, from, len);
		to += len;
		if (up)
			floor = to;
	}
	*to = '\0';
	return to - path;
}

void tstat_site_describe(struct tstat_text *out, const struct code_tag_site *site)
{
	const char *name = tstat_site_name(site);
	size_t start = out->len;

	tstat_put_escaped(out, site->ct.filename);
	if (!out->failed)
		out->len = start + tstat_tidy_path(out->buf + start);
	tstat_printf(out, ":%u", site->ct.lineno);
	if (site->ct.modname) {
		tstat_puts(out, " [");
		tstat_put_escaped(out, site->ct.modname);
		tstat_puts(out, "]");
	}
	tstat_puts(out, " func:");
	tstat_put_escaped(out, site->ct.function);
	if (name) {
		tstat_puts(out, " name:");
		tstat_put_escaped(out, name);
	}
}

static void index_if_new(struct code_tag_row *row, void *index)
{
	if (!row->id)
		tstat_index_add(row, index);
}

static void adopt_if_new(struct code_tag_row *row, void *generation)
{
	if (row->since)
		return;
	if (!row->id)
		WRITE_ONCE(row->id, tstat_new_id());
	row->since = *(u64 *)generation;
	tstat_rules_adopt(tstat_row_site(row));
}

/* Without memory for the index, the only loss is that copies differ in their ids. */
static void adopt_new_sites(void)
{
	struct tstat_index index = TSTAT_INDEX_INIT(GFP_KERNEL);
	struct tstat_group group = { };
	u64 generation;
	size_t i;

	guard(mutex)(&tstat_mutex);
	tstat_visit_sites(index_if_new, &index);
	tstat_index_sort(&index);
	while (tstat_index_next(&index, &group)) {
		u32 id = tstat_new_id();

		for (i = 0; i < group.count; i++)
			WRITE_ONCE(group.entries[i].row->id, id);
	}
	tstat_index_free(&index);

	generation = tstat_new_generation();
	tstat_visit_sites(adopt_if_new, &generation);
}

/* Never fails: lib/codetag.c would not roll the other types back. */
static CODETAG_LOAD_RESULT sites_loaded(CODETAG_LOAD_ARGS)
{
	/* For vmlinux this is called before registration has returned the type. */
	if (site_type)
		adopt_new_sites();
	return (CODETAG_LOAD_RESULT)0;
}

int __init tstat_sites_init(void)
{
	static const struct codetag_type_desc desc __initconst = {
		.section = SECTION,
		.tag_size = sizeof(struct code_tag_site),
		.module_load = sites_loaded,
	};
	struct codetag_type *type = codetag_register_type(&desc);

	if (IS_ERR(type))
		return PTR_ERR(type);

	site_type = type;
	tstat_sites_lock();
	adopt_new_sites();
	tstat_sites_unlock();
	return 0;
}
