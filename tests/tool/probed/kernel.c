// SPDX-License-Identifier: GPL-2.0
/* Preloaded, it takes CODE_TAG_PLACE in the kernel's stead, and adds a line to "placed". */
#include <linux/codetag_request.h>
#include <stdio.h>

int ioctl(int fd, unsigned long command, const struct code_tag_placement *placement)
{
	const struct code_tag_place *places;
	FILE *log;

	if (command != CODE_TAG_PLACE)
		return -1;
	places = (void *)placement->places;
	log = fopen("placed", "a");
	for (unsigned int i = 0; i < placement->count; i++)
		fprintf(log, "%u,%llu,%llu ", places[i].role, places[i].offset,
			places[i].semaphore);
	fprintf(log, "%s\n", (char *)placement->probe);
	return fclose(log);
}
