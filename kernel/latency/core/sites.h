/* SPDX-License-Identifier: GPL-2.0 */
/* The tags of vmlinux and of modules. All that takes a module needs tstat_mutex. */
#ifndef _LATENCY_CORE_SITES_H
#define _LATENCY_CORE_SITES_H

#include "row.h"

int tstat_sites_add(struct module *mod);
void tstat_sites_remove(struct module *mod);
void tstat_sites_remove_all(void);
void tstat_visit_sites(tstat_row_fn *fn, void *arg);
void tstat_visit_module_sites(struct module *mod, tstat_row_fn *fn);
size_t tstat_nr_sites(void);
void tstat_site_describe(const struct code_tag_site *site, struct tstat_callsite *callsite,
			 struct seq_buf *scratch);

#endif /* _LATENCY_CORE_SITES_H */
