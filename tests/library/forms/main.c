// SPDX-License-Identifier: GPL-2.0
/* Runs every form, and prints the tags of its own ELF file. */
#include <stdio.h>

#include "forms.h"

int main(void)
{
	plain();
	more();
	for (struct __code_tag *tag = __start_time_stats_tags; tag < __stop_time_stats_tags;
	     tag++)
		printf("%s:%u %s %s\n", tag->file, tag->line, tag->func, tag->name);
	return 0;
}
