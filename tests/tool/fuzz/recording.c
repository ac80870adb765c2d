// SPDX-License-Identifier: GPL-2.0
/* The frame around snapshots. The checksums keep mutations out of the rest: see proc.c. */
#include "fuzz.h"
#include "input/recording.h"
#include "input/source.h"

int fuzz_one(const char *data, size_t size)
{
	struct source source = {};
	struct snapshot next = {};
	struct recording rec;
	struct lines lines;

	lines_from_memory(&lines, data, size);
	if (recording_open(&rec, &lines))
		return 0;
	while (recording_next(&rec, &next) > 0)
		source_advance(&source, &next);
	recording_close(&rec);
	snapshot_release(&next);
	return source_finish(&source, 0);
}
