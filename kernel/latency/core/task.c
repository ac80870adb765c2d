// SPDX-License-Identifier: GPL-2.0
#include "task.h"

static struct tstat_per_task *rooms __ro_after_init;
static size_t total_size __initdata;

/* Sources may share a room. */
void __init tstat_per_task_register(struct tstat_per_task *room)
{
	struct tstat_per_task *known = rooms;

	while (known && known != room)
		known = known->next;
	if (!room || known)
		return;
	room->offset = total_size;
	total_size += ALIGN(room->size, sizeof(u64));
	room->next = rooms;
	rooms = room;
}

static void release(void *storage)
{
	struct tstat_per_task *room;

	for (room = rooms; room; room = room->next)
		if (room->release)
			room->release(storage + room->offset);
}

/* Once all have registered. Built in, struct code_tag_task has to hold them. */
int __init tstat_tasks_init(void)
{
	return WARN_ON(total_size > TSTAT_STORAGE_ROOM) ? -ENOSPC :
							  tstat_storage_init(total_size, release);
}
