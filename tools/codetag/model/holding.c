// SPDX-License-Identifier: GPL-2.0
#include "model/callsite.h"
#include "model/holding.h"

u64 kinds_parse(const char *names)
{
	u64 kinds = 0;

	for (size_t len; *names; names += len + !!names[len]) {
		len = strcspn(names, ",");
		for (int i = 0; kind_names[i]; i++)
			if (strlen(kind_names[i]) == len && !memcmp(names, kind_names[i], len))
				kinds |= KIND_BIT(i);
	}
	return kinds;
}

u64 kinds_with_file(void)
{
	u64 kinds = 0;

	for (int i = 0; kind_names[i]; i++)
		kinds |= kind_has_file(kind_names[i]) ? KIND_BIT(i) : 0;
	return kinds;
}

void kinds_format(struct strbuf *out, u64 kinds, const char *separator)
{
	for (int i = 0; kind_names[i]; i++)
		if (kinds & KIND_BIT(i))
			strbuf_printf(out, "%s%s", kinds % KIND_BIT(i) ? separator : "",
				      kind_names[i]);
}

u64 kinds_let_go(const struct holding *before, size_t nr_before, const struct holding *after,
		 size_t nr_after)
{
	u64 held = 0, throughout = 0;

	for (size_t i = 0; i < nr_before; i++)
		held |= before[i].kinds;
	for (size_t j = 0; j < nr_after; j++) {
		held |= after[j].kinds;
		for (size_t i = 0; i < nr_before; i++)
			if (before[i].pid == after[j].pid)
				throughout |= before[i].kinds & after[j].kinds;
	}
	return held & ~throughout;
}
