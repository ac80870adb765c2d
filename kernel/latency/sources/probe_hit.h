/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread does at a probe's place. */
#ifndef _LATENCY_SOURCES_PROBE_HIT_H
#define _LATENCY_SOURCES_PROBE_HIT_H

#include <linux/codetag_request.h>

#include "../core/callsite.h"
#include "../host/uprobe.h"

/**
 * struct tstat_probe_row - what a probe's places have in common
 * @number: never used again
 * @gone: its rule is
 * @hash: of @callsite
 * @callsite: that of its rows
 */
struct tstat_probe_row {
	u32 number;
	bool gone;
	u64 hash;
	struct tstat_callsite *callsite;
};

struct tstat_probe_place {
	struct tstat_uprobe uprobe;
	enum code_tag_role role;
	const struct tstat_probe_row *row;
	const struct tstat_file_version *version;
};

/* Fills in its callbacks, by its role. */
void tstat_probe_place_init(struct tstat_probe_place *place);

#endif /* _LATENCY_SOURCES_PROBE_HIT_H */
