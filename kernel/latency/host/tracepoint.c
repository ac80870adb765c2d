// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>
#include <linux/string.h>

#include "tracepoint.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void take_if_named(struct tracepoint *tracepoint, void *arg)
{
	struct search *search = arg;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

static struct tracepoint *find(const struct tstat_tracepoint *entry)
{
	struct search search = { entry->name };

	if (IS_ENABLED(CONFIG_TRACEPOINTS) && entry->probe)
		for_each_kernel_tracepoint(take_if_named, &search);
	return search.found;
}

const char *tstat_tracepoint_missing(const struct tstat_tracepoint *list)
{
	while (list->name && find(list))
		list++;
	return list->name;
}

static int switch_probe(const struct tstat_tracepoint *entry, bool attach)
{
	struct tracepoint *found = find(entry);

	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !found)
		return -ENOENT;
	if (!attach)
		return tracepoint_probe_unregister(found, entry->probe, NULL);
	return tracepoint_probe_register(found, entry->probe, NULL);
}

int tstat_tracepoints_attach(const struct tstat_tracepoint *list, const char **failed)
{
	const struct tstat_tracepoint *entry;
	int err;

	for (entry = list; entry->name; entry++) {
		err = switch_probe(entry, true);
		if (!err)
			continue;
		*failed = entry->name;
		while (entry-- > list)
			switch_probe(entry, false);
		return err;
	}
	return 0;
}

void tstat_tracepoints_detach(const struct tstat_tracepoint *list)
{
	for (; list->name; list++)
		switch_probe(list, false);
}
