// SPDX-License-Identifier: GPL-2.0
/* latencytop.trans. Whatever the table holds, a cause is printable. */
#include "fuzz.h"
#include "model/reasons.h"

int fuzz_one(const char *data, size_t size)
{
	struct causes causes = {};
	struct lines lines;
	const char *text;

	lines_from_memory(&lines, data, size);
	causes_read(&causes, &lines);
	text = or_empty(causes_explain(&causes, "msleep;vfs_read.cold[m];__x64_sys_pause"));
	for (; *text; text++)
		if ((unsigned char)*text < ' ')
			abort();
	lines_close(&lines);
	causes_release(&causes);
	return 0;
}
