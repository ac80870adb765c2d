// SPDX-License-Identifier: GPL-2.0
/*
 * The frame around snapshots, in both formats. The checksums keep mutations out of the rest: see
 * proc.c and delta.c.
 */
#include "fuzz.h"
#include "input/load.h"

#define SOME_TIME_NS (1800000013 * NSEC_PER_SEC)

static void replay_within(const struct lines *lines, struct window window)
{
	struct source source = { .files = BIT(PROC_OUTLIERS) | BIT(PROC_LEDGER) };
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", lines->fd);
	source_finish(&source, replay(&source, path, window));
}

int fuzz_one(const char *data, size_t size)
{
	struct window second = { SOME_TIME_NS, SOME_TIME_NS + NSEC_PER_SEC };
	struct lines lines;

	lines_from_memory(&lines, data, size);
	replay_within(&lines, ALL_TIME);
	replay_within(&lines, second);
	lines_close(&lines);
	return 0;
}
