// SPDX-License-Identifier: GPL-2.0
#include <linux/list.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/string.h>

#include "../host/symbols.h"
#include "mutex.h"
#include "settings.h"
#include "sites.h"

static_assert(sizeof(struct code_tag_site) <= 96);

/* The section of vmlinux or of one module. */
struct section {
	struct list_head link;
	struct module *mod;
	struct code_tag_site *sites;
	size_t count;
};

static LIST_HEAD(sections);
static size_t nr_sites;

/* Needs no lock. */
size_t tstat_nr_sites(void)
{
	return READ_ONCE(nr_sites);
}

static void visit(struct section *section, tstat_row_fn *fn, void *arg)
{
	size_t i;

	for (i = 0; i < section->count; i++)
		fn(&section->sites[i].row, arg);
}

void tstat_visit_sites(tstat_row_fn *fn, void *arg)
{
	struct section *section;

	lockdep_assert_held(&tstat_mutex);
	list_for_each_entry(section, &sections, link)
		visit(section, fn, arg);
}

static struct section *section_of(struct module *mod)
{
	struct section *section;

	lockdep_assert_held(&tstat_mutex);
	list_for_each_entry(section, &sections, link)
		if (section->mod == mod)
			return section;
	return NULL;
}

void tstat_visit_module_sites(struct module *mod, tstat_row_fn *fn)
{
	struct section *section = section_of(mod);

	if (section)
		visit(section, fn, NULL);
}

void tstat_site_describe(const struct code_tag_site *site, struct tstat_callsite *callsite,
			 struct seq_buf *scratch)
{
	const char *file = site->ct.filename;
	size_t start = seq_buf_used(scratch);

	seq_buf_puts(scratch, file);
	if (!seq_buf_has_overflowed(scratch))
		scratch->len = start + tstat_tidy_path(scratch->buffer + start);
	*callsite = (struct tstat_callsite){
		.kind = tstat_tag_kinds[READ_ONCE(site->row.settings) & CODE_TAG_KIND_MASK],
		.line = site->ct.lineno,
		.fields[TSTAT_FILE] = tstat_text_seal(scratch, start),
		.fields[TSTAT_MODULE] = site->ct.modname,
		.fields[TSTAT_FUNC] = site->ct.function,
	};
	if (READ_ONCE(site->row.settings) & CODE_TAG_NAMED)
		callsite->fields[TSTAT_NAME] = file + strlen(file) + 1;
}

/* Any order will do that brings copies together, so the cheapest field comes first. */
static int compare_sites(const void *left, const void *right)
{
	const struct code_tag_site *a = *(void *const *)left, *b = *(void *const *)right;
	struct tstat_callsite first, second;
	struct seq_buf scratch;

	if (a->ct.lineno != b->ct.lineno)
		return a->ct.lineno < b->ct.lineno ? -1 : 1;
	scratch = tstat_locked_scratch();
	tstat_site_describe(a, &first, &scratch);
	tstat_site_describe(b, &second, &scratch);
	return tstat_callsite_compare(&first, &second);
}

/* The copies of a callsite, as of an inline function, share an id. */
static int give_ids(struct section *section)
{
	struct code_tag_site **sorted = kvcalloc(section->count, sizeof(*sorted), GFP_KERNEL);
	u32 id = 0;
	size_t i;

	if (!sorted)
		return -ENOMEM;
	for (i = 0; i < section->count; i++)
		sorted[i] = &section->sites[i];
	sort(sorted, section->count, sizeof(*sorted), compare_sites, NULL);
	for (i = 0; i < section->count; i++) {
		if (!i || compare_sites(&sorted[i - 1], &sorted[i]))
			id = tstat_new_id();
		WRITE_ONCE(sorted[i]->row.id, id);
	}
	kvfree(sorted);
	return 0;
}

static void adopt(struct code_tag_row *row, void *generation)
{
	row->since = *(u64 *)generation;
	tstat_set_settings(&row->settings, tstat_row_policy(row));
}

/* @mod is NULL for vmlinux. */
int tstat_sites_add(struct module *mod)
{
	u64 generation = tstat_new_generation();
	struct code_tag_site *sites;
	size_t count = tstat_find_tags(mod, &sites);
	struct section *section;

	if (!count)
		return 0;
	section = kmalloc(sizeof(*section), GFP_KERNEL);
	if (!section)
		return -ENOMEM;
	*section = (struct section){ .mod = mod, .sites = sites, .count = count };
	if (give_ids(section)) {
		kfree(section);
		return -ENOMEM;
	}

	visit(section, adopt, &generation);
	list_add_tail(&section->link, &sections);
	WRITE_ONCE(nr_sites, nr_sites + count);
	return 0;
}

/* Its rows must have been reaped. */
void tstat_sites_remove(struct module *mod)
{
	struct section *section = section_of(mod);

	if (!section)
		return;
	WRITE_ONCE(nr_sites, nr_sites - section->count);
	list_del(&section->link);
	kfree(section);
}

void tstat_sites_remove_all(void)
{
	while (!list_empty(&sections))
		tstat_sites_remove(list_first_entry(&sections, struct section, link)->mod);
}
