// SPDX-License-Identifier: GPL-2.0
/* latencytop.trans. Whatever the table holds, a cause is printable. */
#include "fuzz.h"
#include "model/reasons.h"

int fuzz_one(const char *data, size_t size)
{
	struct reasons reasons = {};
	struct lines lines;
	const char *text;

	lines_from_memory(&lines, data, size);
	reasons_read(&reasons, &lines);
	text = or_empty(reasons_explain(&reasons, "msleep;vfs_read.cold[m];__x64_sys_pause"));
	for (; *text; text++)
		if ((unsigned char)*text < ' ')
			abort();
	lines_close(&lines);
	reasons_release(&reasons);
	return 0;
}
