// SPDX-License-Identifier: GPL-2.0
/* An answer of /proc/latency/user_stacks. Whatever it holds, the frames are printable. */
#include "fuzz.h"
#include "symbols/user-stacks.h"

int fuzz_one(const char *data, size_t size)
{
	struct unwinder *unwinder = unwinder_open();
	char *answer = must(strndup(data, size));
	struct strbuf out = {};

	/* The time is up, so that no path that the fuzzer makes up is opened. */
	unwinder_unwind(unwinder, answer, 0, &out);
	for (const char *text = strbuf_text(&out); *text; text++)
		if (*text != '\n' && (*text < ' ' || *text > '~'))
			abort();
	strbuf_release(&out);
	free(answer);
	unwinder_close(unwinder);
	return 0;
}
